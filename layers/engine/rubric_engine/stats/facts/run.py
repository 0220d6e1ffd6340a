"""A run as `compare` and `agreement` see it: its records are read once, and only numbers are kept."""

import json
import sys
from collections import defaultdict
from collections.abc import Iterable
from math import nan
from typing import NamedTuple

import numpy as np

from rubric_engine.judging.evaluation import Evaluation
from rubric_engine.judging.model import Model
from rubric_engine.judging.raters import RaterNames
from rubric_engine.judging.run_store import RunStore
from rubric_engine.rubrics.version import RubricVersion
from rubric_engine.stats.facts.columns import Codes, Layout, Rows
from rubric_engine.stats.facts.rubric import KeyFacts, PassRules, RubricFacts, key_facts
from rubric_engine.stats.invented_quotes import QuoteCount
from rubric_engine.stats.outcomes import outcome_of
from rubric_engine.subjects.subject import Subject

UNKNOWN = 0
"""In place of the hash of something that the run does not hold."""

# Each `i` is a code, each `q` a hash, and NaN stands for null.
_EVALUATION = Layout(
    subject="i",
    rater="i",
    judge="i",
    outcome="i",
    rubric="i",
    use="i",
    score="d",
    unfloored="d",
    expected="d",
    created="d",
    is_judged="?",
    is_human="?",
    passed="?",
    has_open_gate="?",
    is_reviewed="?",
    is_uniform="?",
    scoring="q",
    subject_hash="q",
    text="q",
    input="q",
    reference="q",
    pass_rules="i",
    wording="q",
    omissions="q",
)
_ANSWER = Layout(row="i", label="i", score="d", expected="d", not_applicable="?", gate_failed="?", by_rule="?")

_NO_RUBRIC = RubricFacts(PassRules(), UNKNOWN, UNKNOWN)
_NO_SUBJECT = (UNKNOWN, UNKNOWN, UNKNOWN)
_UNTIL_RUBRICS_ARE_READ = (0, UNKNOWN, UNKNOWN)
# What these name is recorded beside the settings: the models, the prompts and the pass rules.
_NAMED_ELSEWHERE = {"pass_threshold", "model_id", "decision_model_id"} | {
    f"{role}prompt_{part}" for role in ("", "system_", "criterion_") for part in ("id", "name")
}


_Hashes = tuple[int, int, int]
"""Of a subject's Text, Input and Reference."""


class _Use(NamedTuple):
    """A rubric, and the threshold that a run's settings put in place of its own."""

    content_hash: str | None
    threshold: float | None


class Judge(NamedTuple):
    """Who judged, and how. Each prompt is its name and hash, and `settings` is JSON of those that were set."""

    evaluator: str
    models: tuple[str, ...]
    prompts: tuple[tuple[str, str], ...]
    settings: str

    @classmethod
    def of(cls, evaluation: Evaluation) -> "Judge":
        settings = evaluation.settings
        return cls(
            evaluator=evaluation.evaluator_name or "Judge",
            models=tuple(evaluation.models),
            prompts=tuple((prompt.name, prompt.content_hash) for prompt in evaluation.prompts),
            settings=settings.model_dump_json(exclude_defaults=True, exclude=_NAMED_ELSEWHERE) if settings else "{}",
        )


class RunFacts:
    """`rows` has a row for each evaluation that stands; superseded and withdrawn ones are only counted.

    A row `is_judged` if it has an outcome other than Incomplete. It can be with no score, and though it Failed.
    `answers` holds, by key, the criteria of the judged rows and of people's incomplete ones.
    """

    def __init__(
        self,
        name: str,
        evaluations: Iterable[Evaluation],
        rubrics: Iterable[RubricVersion],
        subjects: Iterable[Subject] = (),
        models: Iterable[Model] = (),
    ) -> None:
        self.name = name
        self.models = {model.name: model for model in models}
        self.retired = 0
        self.quotes = QuoteCount()
        self.warnings: list[str] = []
        self.subjects: Codes[str] = Codes()
        self.raters: Codes[str] = Codes()
        self.judges: Codes[Judge] = Codes()
        self.outcomes: Codes[str] = Codes()
        self.labels: Codes[str | None] = Codes()
        self.pass_rules: Codes[PassRules] = Codes()
        self.rubric_names: Codes[tuple[str, str]] = Codes()
        self.keys: dict[str, KeyFacts] = {}
        self._rater_names = RaterNames()
        self._uses: Codes[_Use] = Codes()
        self._read_evaluations(evaluations, _subject_hashes(subjects))
        self._read_rubrics(rubrics)

    def _read_evaluations(self, evaluations: Iterable[Evaluation], subjects: dict[str | None, _Hashes]) -> None:
        rows = bytearray()
        answers: dict[str, bytearray] = defaultdict(bytearray)
        count = 0
        for evaluation in evaluations:
            if evaluation.is_retired:
                self.retired += 1
                continue
            rows += self._row(evaluation, subjects.get(evaluation.subject_hash, _NO_SUBJECT))
            self._add_answers(answers, count, evaluation)
            self.quotes.add(evaluation)
            count += 1
        self.rows = _EVALUATION.rows(rows)
        self._answers = {key: _ANSWER.rows(packed) for key, packed in answers.items()}

    def _read_rubrics(self, versions: Iterable[RubricVersion]) -> None:
        """After the evaluations, so that a rubric which only retired ones used plays no part."""
        rubrics = dict.fromkeys((use.content_hash for use in self._uses.values), _NO_RUBRIC)
        for version in versions:
            if version.ref.content_hash in rubrics:
                rubrics[version.ref.content_hash] = RubricFacts.of(version.rubric)
                for key, facts in key_facts(version.rubric).items():
                    self.keys.setdefault(key, facts).merge(facts)

        found = []
        for use in self._uses.values:
            rubric = rubrics[use.content_hash]
            pass_rules = PassRules(use.threshold).filled_from(rubric.pass_rules)
            found.append((self.pass_rules.code(pass_rules), rubric.wording, rubric.omissions))
        by_use = np.array(found, dtype=np.int64).reshape(-1, 3)
        self.rows["pass_rules"], self.rows["wording"], self.rows["omissions"] = by_use[self.rows["use"]].T
        if (self.rows["is_judged"] & (self.rows["wording"] == UNKNOWN)).any():
            self.warnings.append(
                f"{self.name} lacks a rubric that its evaluations used, so its threshold, gates and levels are unknown."
            )

    def _row(self, evaluation: Evaluation, subject: _Hashes) -> bytes:
        judge = Judge.of(evaluation)
        ref = evaluation.rubric
        threshold = evaluation.settings.pass_threshold if evaluation.settings else None
        return _EVALUATION.pack(
            # A request that was too broken to name its subject stands under its own id.
            self.subjects.code(sys.intern(evaluation.subject_id or evaluation.evaluation_id)),
            self.raters.code(
                self._rater_names.spelling(evaluation.rater or " ".join([judge.evaluator, *judge.models]))
            ),
            self.judges.code(judge),
            self.outcomes.code(outcome_of(evaluation)),
            self.rubric_names.code((ref.name, ref.scoring_hash) if ref else ("", "")),
            self._uses.code(_Use(ref.content_hash if ref else None, threshold)),
            _or_nan(evaluation.score),
            _or_nan(evaluation.unfloored_score if evaluation.is_scored else None),
            _or_nan(evaluation.expected_score),
            evaluation.created_at.timestamp(),
            _is_judged(evaluation),
            evaluation.evaluator_type == "Human",
            evaluation.passed is True,
            any(each.gate_undecided for each in evaluation.criteria),
            evaluation.review is not None,
            evaluation.review == "Uniform",
            hash(ref.scoring_hash) if ref else UNKNOWN,
            hash(evaluation.subject_hash) if evaluation.subject_hash else UNKNOWN,
            *subject,
            *_UNTIL_RUBRICS_ARE_READ,
        )

    def _add_answers(self, answers: dict[str, bytearray], row: int, evaluation: Evaluation) -> None:
        """A person's blanks take nothing from the criteria that they did rate. A judge's blanks are a failure."""
        is_judged = _is_judged(evaluation)
        if not is_judged and (evaluation.status, evaluation.evaluator_type) != ("Submitted", "Human"):
            return
        for result in evaluation.criteria:
            if is_judged or result.not_applicable or result.level is not None or result.value is not None:
                answers[result.key] += _ANSWER.pack(
                    row,
                    self.labels.code(result.level),
                    _or_nan(result.normalized_score),
                    _or_nan(result.expected_score),
                    result.not_applicable,
                    result.gate_failed,
                    result.answered_by == "Rule",
                )

    @property
    def answered_keys(self) -> list[str]:
        return list(self._answers)

    def answers(self, key: str) -> Rows:
        return self._answers[key] if key in self._answers else _ANSWER.rows(bytearray())


def facts_of(run: RunStore) -> RunFacts:
    subjects = run.subjects(with_image_data=False)
    facts = RunFacts(run.location, run.evaluations(), run.rubric_versions(), subjects, run.heading.models)
    found = len(facts.rows) + facts.retired
    if found != run.heading.evaluations:
        facts.warnings.append(
            f"{run.location} holds {found:,} evaluations, but its run wrote {run.heading.evaluations:,}. "
            "The folder was edited, or copied in part."
        )
    return facts


def _subject_hashes(subjects: Iterable[Subject]) -> dict[str | None, _Hashes]:
    def of(part: object) -> int:
        return hash(json.dumps(part or None, sort_keys=True))

    def with_images(subject: Subject, field: str, value: object) -> object:
        images = [image.hash for image in subject.images if image.place == field]
        return [value, images] if images else value

    def hashes(subject: Subject) -> _Hashes:
        images = [image for image in subject.images if image.is_judged]
        judged = subject.replace(input=None, reference=None, data=None, context=[], images=images)
        return (
            of(subject.text if judged.is_plain else judged.fingerprint),
            of(with_images(subject, "Input", subject.input)),
            of(with_images(subject, "Reference", subject.reference)),
        )

    return {
        each.content_hash: (of(each.text), of(each.input), of(each.reference)) if each.is_plain else hashes(each)
        for each in subjects
    }


def _is_judged(evaluation: Evaluation) -> bool:
    return evaluation.status in {"Submitted", "Failed"} and evaluation.outcome not in {None, "Incomplete"}


def _or_nan(number: float | None) -> float:
    return nan if number is None else number
