"""The passages of a subject: each stretch that a judge may cite, with its place, and those retrieved as `Context`."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Annotated, Any

from pydantic import BeforeValidator, WithJsonSchema

from rubric_engine import limits
from rubric_engine.errors import LimitExceeded
from rubric_engine.records import Json, is_nan
from rubric_engine.rubrics.results import Evidence
from rubric_engine.subjects.layout import tag
from rubric_engine.subjects.parts import (
    ChatMessage,
    File,
    ImagePart,
    Page,
    ToolCallPart,
    ToolResultPart,
    normal_role,
    pages_of,
)
from rubric_engine.subjects.reading.media import holds_media
from rubric_engine.subjects.reading.written import as_text
from rubric_engine.subjects.unread import Unread

_RANKS = {None: 0, "assistant": 0, "tool": 1, "user": 2}

_TEXT_FIELDS = ("page_content", "pageContent", "text", "content", "Text", "Content")
_NOTHING: tuple[object, ...] = (None, "", {}, [])


@dataclass(frozen=True, slots=True)
class Passage:
    """`name` is its tool's or its file's. `offset` is where `text` starts in the part, if it is a piece of that."""

    text: str
    message: int | None = None
    part: int | None = None
    file: str | None = None
    image: int | None = None
    name: str | None = None
    role: str | None = None
    offset: int = 0
    context: int | None = None
    pages: Sequence[Page] = field(default=(), compare=False)
    page: int | None = None
    """That of a document's image."""

    @property
    def rank(self) -> int:
        """Words that stand in several messages are cited where the agent said them, not where it was told them."""
        return _RANKS.get(self.role, len(_RANKS))

    @property
    def is_an_instruction(self) -> bool:
        return self.role in ("system", "developer")

    def cited(self, start: int, end: int) -> Evidence:
        span = {"start": self.offset + start, "end": self.offset + end, "context": self.context}
        span["page"] = self._page_at(self.offset + start)
        return Evidence(quote=self.text[start:end], message=self.message, part=self.part, file=self.file, **span)

    def cited_by_name(self) -> Evidence:
        quote = self.name or f"image {self.image}"
        place = {"message": self.message, "part": self.part, "image": self.image, "page": self.page}
        return Evidence(quote=quote, file=self.file, **place)

    def _page_at(self, position: int) -> int | None:
        before = bisect_right(self.pages, position, key=attrgetter("start"))
        return self.pages[before - 1].number if before else None


def transcript_passages(messages: Sequence[ChatMessage]) -> Iterator[Passage]:
    for index, message in enumerate(messages):
        role = normal_role(message.role)
        for position, part in enumerate(message.parts):
            if isinstance(part, ImagePart):
                yield Passage("", index, position, image=part.image, role=role, page=part.page)
            else:
                name = part.name if isinstance(part, ToolCallPart | ToolResultPart) else None
                yield Passage(part.text, index, position, name=name, role=role, pages=pages_of(part))


def deliverable_passages(files: Sequence[File]) -> Iterator[Passage]:
    """Each file, and after a document its images."""
    for file in files:
        yield file_passage(file)
        for page in file.pages:
            yield from (Passage("", file=file.path, image=image, page=page.number) for image in page.images)


def file_passage(file: File) -> Passage:
    return Passage(file.text or "", file=file.path, image=file.image, name=file.path, pages=file.pages)


def _as_passages(given: Any) -> Any:
    """An empty passage keeps its place, so that the indexes of evidence are those of the user's list."""
    if given is None or is_nan(given) or (isinstance(given, str) and not given.strip()):
        return []
    listed = given if isinstance(given, list | tuple) else [given]
    if len(listed) > limits.CONTEXT_PASSAGES:
        raise LimitExceeded(f"Context has more than the limit of {limits.CONTEXT_PASSAGES:,} passages")
    return [_as_passage(each) for each in listed]


def _as_passage(given: Any) -> Any:
    """LangChain's document is the same passage whether it is an object, its `model_dump()` or its `dumpd()`.

    A search with scores gives each as a pair with its score.
    """
    if isinstance(given, list | tuple) and len(given) == 2 and isinstance(given[1], int | float):
        document = _as_passage(given[0]) if not isinstance(given[0], list | tuple) else None
        if isinstance(document, dict) and "page_content" in document and "score" not in document:
            return document | {"score": given[1]}
    if hasattr(given, "model_dump"):
        given = given.model_dump(mode="json")
    if isinstance(given, dict) and given.keys() == {"lc", "type", "id", "kwargs"}:
        given = given["kwargs"]
    if isinstance(given, dict) and "page_content" in given:
        said = {name: value for name, value in given.items() if name == "page_content" or value not in _NOTHING}
        return {name: value for name, value in said.items() if (name, value) != ("type", "Document")}
    return "" if given is None or is_nan(given) else given


Context = Annotated[
    list[Json], BeforeValidator(_as_passages), WithJsonSchema({"type": ["string", "array", "object", "null"]})
]


def context_passages(context: Sequence[object]) -> list[Passage]:
    return [Passage(_text_of(each), context=index) for index, each in enumerate(context)]


def _text_of(passage: object) -> str:
    """An object's own text comes first and unescaped, so that a quote has the same span there. The rest is JSON."""
    if not isinstance(passage, dict):
        return passage if isinstance(passage, str) else as_text(passage)
    main = next((name for name in _TEXT_FIELDS if isinstance(passage.get(name), str)), None)
    if main is None:
        return as_text(passage)
    rest = {name: value for name, value in passage.items() if name != main}
    return f"{passage[main]}\n{as_text(rest)}" if rest else str(passage[main])


def passage_tag(nonce: str, index: int | None) -> str:
    return tag(nonce, "passage", index)


def context_lines(passages: Sequence[Passage], nonce: str) -> Iterator[str]:
    for passage in passages:
        yield passage_tag(nonce, passage.context)
        yield passage.text


def unread_in(given: Any) -> list[Unread]:
    """A model makes nothing of base64, so a picture in a passage goes unseen."""
    reason = "it holds an image or other media, which is not read in Context"
    return [
        Unread(place=f"Context: passage {index}", reason=reason)
        for index, each in enumerate(_as_passages(given))
        if holds_media(each, as_part=False)
    ]
