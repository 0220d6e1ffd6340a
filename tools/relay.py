"""Lets a `sam local` container reach the local stack, while every server stays on loopback.

Inside the container, `handler` listens on the same loopback ports and carries each connection out through a Unix
socket in the function's folder. On the host, this module as a program carries it on to those ports and no others.
Docker Desktop cannot share such a socket, and reaches the host's loopback as `host.docker.internal` instead.
"""

import os
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from threading import Thread
from typing import Any


def _copy(source: socket.socket, target: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(65536):
            target.sendall(data)
        target.shutdown(socket.SHUT_WR)


def _serve(listener: socket.socket, connect: Callable[[], socket.socket]) -> None:
    def carry(near: socket.socket) -> None:
        with near, suppress(OSError), connect() as far:
            Thread(target=_copy, args=[near, far], daemon=True).start()
            _copy(far, near)

    while True:
        Thread(target=carry, args=[listener.accept()[0]], daemon=True).start()


def _out_of_the_container(port: int) -> socket.socket:
    way_out = socket.socket(socket.AF_UNIX)
    if way_out.connect_ex(str(Path(__file__).with_name(f"{port}.sock"))) == 0:
        return way_out
    way_out.close()
    return socket.create_connection(("host.docker.internal", port))


@cache
def _real_handler() -> Any:
    for port in map(int, os.environ["RELAY_PORTS"].split()):
        listener = socket.create_server(("127.0.0.1", port))
        Thread(target=_serve, args=[listener, partial(_out_of_the_container, port)], daemon=True).start()
    return import_module(os.environ["RELAY_HANDLER"]).handler


def handler(event: Any, context: Any) -> Any:
    return _real_handler()(event, context)


def main(folder: str, *ports: str) -> None:
    os.chdir(folder)  # A socket's path can be only about 100 bytes long.
    for port in ports:
        listener = socket.create_server(f"{port}.sock", family=socket.AF_UNIX)
        Path(f"{port}.sock").chmod(0o666)
        Thread(target=_serve, args=[listener, partial(socket.create_connection, ("127.0.0.1", int(port)))]).start()


if __name__ == "__main__":
    main(*sys.argv[1:])
