"""Keeps the tests, and every Python process that they start, on this machine. A breach is refused and noted."""

import ipaddress
import os
import sys


def _is_local(host):
    host = host.decode() if isinstance(host, bytes) else host
    try:
        return host in (None, "", "localhost") or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _guard(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.bind") and isinstance(arguments[1], tuple):
        host = arguments[1][0] or "0.0.0.0"
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    else:
        return
    if not _is_local(host):
        with open(os.environ["TEST_NETWORK_LOG"], "a") as log:  # noqa: PTH123
            log.write(f"{event} {host} by {sys.argv[0]}\n")
        raise PermissionError(f"A test tried to reach {host}")


sys.addaudithook(_guard)
