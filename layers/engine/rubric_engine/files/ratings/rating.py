"""A rating, whichever kind of file it came from."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from rubric_engine.rubrics.results import Candidate
from rubric_engine.subjects.unread import Unread


@dataclass(frozen=True)
class PageMark:
    """What a rating page records and a table does not: which text was rated, and when."""

    file: Path
    subject_hash: str
    text_hash: str
    rated_at: datetime


@dataclass(frozen=True)
class Rating:
    """One rater's answers for one subject. A leaf with no candidate is unanswered.

    `comment` is on the subject as a whole. A rating with no candidates is one that the rater took back.
    `cleared` holds the keys that they emptied on a page, which are blank on purpose.
    `unread` is what their page or sheet could not show.
    """

    subject_id: str
    rater: str
    candidates: list[Candidate]
    comment: str | None = None
    page: PageMark | None = None
    is_named_after_its_file: bool = False
    cleared: frozenset[str] = frozenset()
    unread: tuple[Unread, ...] = ()
