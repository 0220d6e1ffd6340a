"""A page: the front end with its data inside, as one file that needs no network and may run no other script."""

import base64
import hashlib
import html
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.resources import files
from typing import TextIO

from rubric_engine.records import Record
from rubric_engine.texts import spelled_out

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
