"""Bulky data for the page, packed so that the browser unpacks only what is opened."""

import base64
import hashlib
import json
import zlib

_BOX_BYTES = 512 * 1024

Place = tuple[int, int]
"""A box, and an index in it."""


class Shelf:
    """JSON values in deflated boxes. Equal values, such as a prompt sent 10,000 times, are kept once."""

    def __init__(self) -> None:
        self._boxes: list[str] = []
        self._open: list[bytes] = []
        self._open_bytes = 0
        self._places: dict[bytes, Place] = {}

    def add(self, value: object) -> Place:
        encoded = json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")
        key = hashlib.sha256(encoded).digest()
        if key not in self._places:
            if self._open_bytes >= _BOX_BYTES:
                self._close_box()
            self._places[key] = (len(self._boxes), len(self._open))
            self._open.append(encoded)
            self._open_bytes += len(encoded)
        return self._places[key]

    def boxes(self) -> list[str]:
        """Each is a JSON list, deflated and then in Base64."""
        self._close_box()
        return self._boxes

    def _close_box(self) -> None:
        self._boxes.append(base64.b64encode(zlib.compress(b"[" + b",".join(self._open) + b"]")).decode())
        self._open, self._open_bytes = [], 0
