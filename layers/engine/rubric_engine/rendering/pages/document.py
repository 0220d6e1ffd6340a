"""A page as one file that needs no network, and that may run no script but its own."""

import base64
import hashlib
import html
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.resources import files
from typing import TextIO

from jinja2 import Environment, PackageLoader, StrictUndefined

from rubric_engine.texts import spelled_out

_PACKAGE = "rubric_engine.rendering.pages"
_STYLES = ("theme.css", "components.css", "viewer.css", "conversation.css")
_SCRIPTS = (
    *("dom.js", "shelf.js", "spans.js", "folding.js", "long-list.js"),
    *("text-part.js", "paged-text.js", "image.js", "conversation.js", "file-tree.js", "viewer.js"),
)
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src"

_HEAD = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<title>{title}</title>
<style>
{style}</style>
</head>
<body>
"""


@contextmanager
def writing_page(file: TextIO, title: str, styles: list[str], scripts: list[str]) -> Iterator[None]:
    """The block writes the body. The page's own styles and scripts follow the shared ones, in one global scope."""
    all_styles = assets(_PACKAGE, _STYLES) + styles
    all_scripts = assets(_PACKAGE, _SCRIPTS) + scripts
    policy = " ".join([_POLICY, *map(_permission_to_run, all_scripts)])
    file.write(_HEAD.format(policy=policy, title=html.escape(spelled_out(title)), style="\n".join(all_styles)))
    yield
    for script in all_scripts:
        file.write(f"<script>{script}</script>\n")
    file.write("</body>\n</html>\n")


def write_data(file: TextIO, data: object) -> None:
    """What `pageData()` gives the scripts. With no `<` in it, nothing can end its element."""
    text = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    file.write(f'<script type="application/json" id="data">{text}</script>\n')


def assets(package: str, names: Iterable[str]) -> list[str]:
    """Files of the package's `assets` folder."""
    return [files(package).joinpath("assets", name).read_text("utf-8") for name in names]


def templates(package: str) -> Environment:
    """The package's `templates` folder. Whatever they print is escaped, and its control characters are spelled out."""
    return Environment(
        loader=PackageLoader(package),
        autoescape=True,
        finalize=lambda value: spelled_out(value) if type(value) is str else value,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def _permission_to_run(script: str) -> str:
    digest = hashlib.sha256(script.encode()).digest()
    return f"'sha256-{base64.b64encode(digest).decode()}'"
