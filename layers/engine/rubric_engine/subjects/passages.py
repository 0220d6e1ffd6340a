"""The passages of a subject: each stretch of it that a judge may cite, with its place."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from operator import attrgetter

from rubric_engine.rubrics.results import Evidence
from rubric_engine.subjects.parts import ChatMessage, File, ImagePart, Page, ToolCallPart, ToolResultPart, pages_of
from rubric_engine.subjects.roles import normal_role

_RANKS = {None: 0, "assistant": 0, "tool": 1, "user": 2}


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
