"""Bulky data for a page, packed so that the browser unpacks only what it needs. `shelf.js` reads it."""

import base64
import hashlib
import json
import zlib
from typing import TextIO

_BOX_BYTES = 512 * 1024

Place = tuple[int, int]
"""A box, and an index in it."""


class Shelf:
    """JSON values in deflated boxes, each written to the page as it fills. Equal values are kept once."""

    def __init__(self, file: TextIO) -> None:
        self.bytes_held = 0
        self._file = file
        self._boxes_written = 0
        self._open: list[bytes] = []
        self._open_bytes = 0
        self._places: dict[bytes, Place] = {}

    def add(self, value: object) -> Place:
        encoded = json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")
        key = hashlib.sha256(encoded).digest()
        if key not in self._places:
            if self._open_bytes >= _BOX_BYTES:
                self.end_box()
            self._places[key] = (self._boxes_written, len(self._open))
            self._open.append(encoded)
            self._open_bytes += len(encoded)
            self.bytes_held += len(encoded)
        return self._places[key]

    def end_box(self) -> None:
        """Call it last, and between values that are not needed together. A box is a JSON list, deflated, in Base64."""
        packed = base64.b64encode(zlib.compress(b"[" + b",".join(self._open) + b"]")).decode()
        self._file.write(f'<script type="text/plain" id="box-{self._boxes_written}">{packed}</script>\n')
        self._boxes_written += 1
        self._open, self._open_bytes = [], 0
