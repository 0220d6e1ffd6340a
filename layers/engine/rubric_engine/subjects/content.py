"""Which of a document's text is its content."""

from collections.abc import Iterator, Sequence

from rubric_engine.subjects.layout import stretches
from rubric_engine.subjects.parts import Page

# A new file has these before anyone writes in it: a default title, sheets' names and what its template holds.
_NO_CONTENT = {"properties", "sheet", "hidden sheet", "hidden rows and columns", "slide layout", "building blocks"}
_NO_CONTENT |= {"settings", "words in number formats"}


def content_of(text: str, pages: Sequence[Page]) -> Iterator[str]:
    """Its stretches of text, and a word for each that has a picture. A text with no pages is all content."""
    for page, stretch in stretches(text, pages, 0, len(text)):
        if page is None or page.label not in _NO_CONTENT:
            yield "picture" if page and page.images else stretch
