"""A page: the front end with its data inside, as one file that needs no network and may run no other script."""

import base64
import hashlib
import html
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from importlib.resources import files
from typing import Literal, TextIO

from pydantic_core import to_json

from rubric_engine.records import Record
from rubric_engine.subjects.images import Image, LoadImage
from rubric_engine.texts import spelled_out

MOST_IMAGE_BYTES = 48_000_000
LARGEST_IMAGE_BYTES = 12_000_000

Lack = Literal["missing", "no-room"]
Place = tuple[int, int]
"""A chunk, and an index in it."""

_CHUNK_BYTES = 512 * 1024
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-{script}'"
_HEAD = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<title>{title}</title>
<style>{style}</style>
</head>
<body>
<noscript>This page needs JavaScript.</noscript>
"""


@contextmanager
def writing_page(file: TextIO, title: str) -> Iterator[Callable[[Record], None]]:
    """The block writes its chunks and images to the file, and then hands the page's record to the function given."""
    bundle = files("rubric_engine.rendering") / "bundle"
    script, style = (bundle.joinpath(name).read_text("utf-8") for name in ("app.js", "app.css"))
    policy = _POLICY.format(script=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode())

    def write_record(record: Record) -> None:
        text = record.model_dump_json().replace("<", "\\u003c")  # So that nothing can end its element.
        file.write(f'<script type="application/json" id="data">{text}</script>\n')

    file.write(_HEAD.format(policy=policy, title=html.escape(spelled_out(title)), style=style))
    yield write_record
    file.write(f"<script>{script}</script>\n</body>\n</html>\n")


class CompressedChunks:
    """A page's bulky values, packed so that the browser unpacks only what it needs. Equal values are kept once."""

    def __init__(self, file: TextIO) -> None:
        self.bytes_held = 0
        self._file = file
        self._chunks_written = 0
        self._open: list[bytes] = []
        self._open_bytes = 0
        self._places: dict[bytes, Place] = {}

    def add(self, value: object) -> Place:
        """Takes a record or a JSON value, or a list of them. A chunk is written to the page when it is full."""
        encoded = to_json(value, inf_nan_mode="null")
        key = hashlib.sha256(encoded).digest()
        if key not in self._places:
            if self._open_bytes >= _CHUNK_BYTES:
                self.end_chunk()
            self._places[key] = (self._chunks_written, len(self._open))
            self._open.append(encoded)
            self._open_bytes += len(encoded)
            self.bytes_held += len(encoded)
        return self._places[key]

    def end_chunk(self) -> None:
        """Call it last, and between values that are not needed together. A chunk is a JSON list, deflated."""
        if not self._open:
            return
        packed = base64.b64encode(zlib.compress(b"[" + b",".join(self._open) + b"]")).decode()
        self._file.write(f'<script type="text/plain" id="box-{self._chunks_written}">{packed}</script>\n')
        self._chunks_written += 1
        self._open, self._open_bytes = [], 0


def write_images(file: TextIO, images: Iterable[Image], load: LoadImage) -> Counter[Lack]:
    """Writes each once, so give those that matter most first. Gives how many were left out, by cause."""
    lacking: Counter[Lack] = Counter()
    room = MOST_IMAGE_BYTES
    for image in {each.hash: each for each in images}.values():
        fits = image.size <= min(room, LARGEST_IMAGE_BYTES)
        data = load(image) if fits else None
        if data is None or len(data) != image.size:
            lack: Lack = "missing" if fits else "no-room"
            lacking[lack] += 1
            file.write(f'<template id="image-{image.hash}" data-lack="{lack}" data-path="{image.path}"></template>\n')
            continue
        room -= image.size
        address = f"data:{image.media_type};base64,{base64.b64encode(data).decode()}"
        file.write(f'<script type="text/plain" id="image-{image.hash}">{address}</script>\n')
    return lacking
