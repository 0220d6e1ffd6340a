"""Images within a page, each once, so that it stays one file. `image.js` shows them."""

import base64
from collections import Counter
from collections.abc import Iterable
from typing import Literal, TextIO

from rubric_engine.subjects.images import Image, LoadImage

MOST_BYTES = 48_000_000
LARGEST_BYTES = 12_000_000

Lack = Literal["missing", "no-room"]


def write_images(file: TextIO, images: Iterable[Image], load: LoadImage) -> Counter[Lack]:
    """Those that matter most come first. Gives how many were left out, by cause."""
    lacking: Counter[Lack] = Counter()
    room = MOST_BYTES
    for image in {each.hash: each for each in images}.values():
        fits = image.size <= min(room, LARGEST_BYTES)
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
