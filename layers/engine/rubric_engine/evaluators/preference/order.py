"""One order of a pair: what the judge is shown, and where in the two answers its quotes are."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

from rubric_engine.evaluators.preference.masking import MaskedAnswer
from rubric_engine.judging.job import Job
from rubric_engine.judging.preference import AnswerEvidence
from rubric_engine.judging.prompt_run import Message
from rubric_engine.prompts.renderer import context_frame, pair_frame
from rubric_engine.records import digest
from rubric_engine.rubrics.results import Evidence
from rubric_engine.subjects.layout import image_tag
from rubric_engine.subjects.passages import Passage
from rubric_engine.subjects.quotes import cite

PLACES = ("A", "B")

_NAMES_ITS_PLACE = re.compile(r"\s*(?:[Rr]esponse )?([AB]):\s*(.+)", re.DOTALL)


class Order:
    """`systems` and `subjects` are in the order shown. `sign` is 1 if that is the pair's own order, or else -1."""

    def __init__(self, job: Job, systems: Sequence[str], sign: int) -> None:
        self.job, self.sign = job, sign
        self.systems, self.subjects = systems[::sign], job.subjects[::sign]

    @cached_property
    def message(self) -> Message:
        """What the two have in common is shown once. The second answer's images are numbered on from the first's."""
        job, nonce = self.job, self.job.nonce
        first, second = (each.shown.shown_lines(nonce) for each in self._masked)
        images = [image for each in self.subjects for image in each.images]
        offset = self._image_offsets[1]
        renumbered = {image_tag(nonce, at - offset): image_tag(nonce, at) for at in range(offset, len(images))}
        lines: dict[str, list[str]] = {name: first[name] for name in ("Input", "Reference") if name in first}
        lines |= {"A": first["Text"], "B": [renumbered.get(line, line) for line in second["Text"]]}
        for name in ("Data", "Context"):
            is_shared = first.get(name) == second.get(name)
            places = {name: first} if is_shared else {f"{name}A": first, f"{name}B": second}
            lines |= {slot: shown[name] for slot, shown in places.items() if name in shown}

        passages = lines.pop("Context", None)
        pieces = pair_frame(job.setup.prompts["Pair"], lines, nonce)
        if passages:
            pieces = [*context_frame(job.prompt("Context"), passages, nonce), "\n\n", *pieces]
        return Message.showing("".join([self._guide, *pieces]), images, nonce)

    @cached_property
    def hash(self) -> str:
        """Of the message, less the nonce."""
        about_context = self.job.prompt("Context").template if self.subjects[0].context else None
        return digest(self.job.setup.prompts["Pair"].template, self._guide, about_context, self._fingerprints)

    @property
    def shows_one_answer_twice(self) -> bool:
        return self._fingerprints[0] == self._fingerprints[1]

    def located(self, quotes: Iterable[object]) -> tuple[list[AnswerEvidence], int]:
        """The evidence, and how many quotes are in neither answer. Words that are in both are cited in both."""
        found = [self._located(quote) for quote in quotes]
        return list(dict.fromkeys(span for spans in found for span in spans)), found.count([])

    def _located(self, quote: object) -> list[AnswerEvidence]:
        spans = [span for place in (0, 1) for span in self._in_answer(place, quote)]
        if not spans and isinstance(quote, str) and (named := _NAMES_ITS_PLACE.fullmatch(quote)):
            spans = self._in_answer(PLACES.index(named[1]), named[2])
        return [span for span in spans if span.context is None] or spans

    def _in_answer(self, place: int, quote: object) -> list[AnswerEvidence]:
        readings = (cite(self._passages[place], [each])[0] for each in [quote, *self._masked[place].unmasked(quote)])
        spans: list[Evidence] = next(filter(None, readings), [])
        return [self._as_stored(place, span) for span in spans]

    def _as_stored(self, place: int, span: Evidence) -> AnswerEvidence:
        """An image gets back the number that it has in its own subject."""
        if span.image is not None:
            image = span.image - self._image_offsets[place]
            span = span.replace(image=image, quote=f"image {image}" if span.quote != span.file else span.quote)
        is_shared = span.context is not None and self.subjects[0].context == self.subjects[1].context
        return AnswerEvidence(**dict(span), system=None if is_shared else self.systems[place])

    @cached_property
    def _passages(self) -> list[list[Passage]]:
        return [
            [each if each.image is None else replace(each, image=each.image + offset) for each in subject.quotable]
            for subject, offset in zip(self.subjects, self._image_offsets, strict=True)
        ]

    @property
    def _image_offsets(self) -> tuple[int, int]:
        return 0, len(self.subjects[0].images)

    @property
    def _guide(self) -> str:
        return "" if all(each.is_plain for each in self.subjects) else f"{self.job.guide_to_parts}\n"

    @cached_property
    def _fingerprints(self) -> list[str]:
        return [digest(each.shown.fingerprint, *each.shown.message_marks) for each in self._masked]

    @cached_property
    def _masked(self) -> list[MaskedAnswer]:
        return list(map(MaskedAnswer, self.subjects, self.systems, reversed(self.subjects)))
