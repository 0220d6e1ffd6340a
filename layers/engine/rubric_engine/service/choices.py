"""Scoring people's choices between two answers into a run folder, as preferences like a judge's."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from rubric_engine.errors import InvalidInput
from rubric_engine.evaluators.preference.human import chosen_evaluation
from rubric_engine.files.ratings.saved import SavedChoice, read_saved_choices
from rubric_engine.files.subjects.rows import SubjectColumns
from rubric_engine.judging.evaluation import Evaluation
from rubric_engine.judging.preference import TIE, OrderChoice, Preference
from rubric_engine.judging.raters import RaterNames, rater_key
from rubric_engine.judging.run_store import RunHeading
from rubric_engine.judging.settings import Settings
from rubric_engine.local.run_folder import EVALUATIONS, RUBRICS, SCORE, SUBJECTS, read_records
from rubric_engine.local.run_writer import writing_run
from rubric_engine.records import now
from rubric_engine.rubrics.questions import OVERALL, SIDES
from rubric_engine.rubrics.version import RubricVersion
from rubric_engine.service.prefer import AnswerIndex, named_by_stem
from rubric_engine.spelling import renamed, spell
from rubric_engine.stats.preference_summary import PreferenceSummary, PreferenceTally
from rubric_engine.subjects.blinding import answer_mark
from rubric_engine.subjects.subject import Subject
from rubric_engine.texts import plural


@dataclass(frozen=True)
class AnswerFiles:
    """Several systems' answers, as `prefer` takes them."""

    paths: Sequence[Path]
    columns: SubjectColumns
    system_column: str | None = None

    @contextmanager
    def opened(self, check: Callable[[Subject], None] = lambda _: None) -> Iterator[AnswerIndex]:
        sources = {str(path): path for path in self.paths} if self.system_column else named_by_stem(self.paths)
        with ExitStack() as held:
            yield AnswerIndex.of(held, sources, self.columns, self.system_column, check)


class _Place(NamedTuple):
    """One rater's say on one pair. `systems` are in order of name, whichever was shown first."""

    subject_id: str
    systems: tuple[str, ...]
    rater: str

    @classmethod
    def of(cls, evaluation: Evaluation, preference: Preference) -> "_Place":
        systems = tuple(sorted((preference.a.system, preference.b.system)))
        return cls(evaluation.subject_id or "", systems, rater_key(evaluation.rater))


@dataclass
class _Chosen:
    """The latest choice on each question, by key, and when the last of them was made."""

    rater: str
    at: datetime
    choices: dict[str, OrderChoice] = field(default_factory=dict)


def score_choices(
    version: RubricVersion,
    paths: Sequence[Path],
    files: AnswerFiles,
    out: Path,
    tell: Callable[[str], None],
    batch_id: str | None = None,
    allow_unread: bool = False,
) -> PreferenceSummary:
    """Add one evaluation for each pair and rater to the folder, in place of that rater's earlier one.

    The saved files name no system. Each answer is found again among the `files`, by a hash of its text and its system.
    """
    saved = [each for path in dict.fromkeys(paths) for each in read_saved_choices(path, version.rubric, tell)]
    if not saved:
        raise InvalidInput(f"{paths[0]}: there are no choices. It was saved before anything was chosen.")
    if not files.paths:
        raise InvalidInput(
            f"{paths[0]}: choices are blind, so name each system's answers with ", spell("subjects"), ", as sheet had."
        )
    with renamed(id_column="subjects_id_column", sheet="subjects_sheet"), files.opened() as index:
        chosen = _latest(saved, index, tell)
        answers = {subject_id: index.subjects(subject_id) for subject_id in {each.subject_id for each in chosen}}

    tally, settings, names = PreferenceTally(), Settings(allow_unread=allow_unread), RaterNames()
    heading = RunHeading(command=SCORE, batch_id=batch_id, started_at=now())
    with writing_run(out, heading, lambda: _check_folder(out, version, answers)) as writer:
        kept = list(_earlier_that_stay(out, version, chosen, names, tell))
        versions = {each.ref.content_hash: each for each in read_records(out / RUBRICS, RubricVersion)}
        for position, evaluation in enumerate(kept):
            its_version = versions.get(evaluation.rubric.content_hash) if evaluation.rubric else None
            tally.add(position, writer.add(position, evaluation, None, its_version))
        for position, subject in enumerate(read_records(out / SUBJECTS, Subject)):
            writer.add_subject(position, subject)
        standing = sorted((place, each) for place, each in chosen.items() if _says_something(each))
        for position, (place, each) in enumerate(standing, len(kept)):
            pair = {system: answers[place.subject_id][system] for system in place.systems}
            evaluation = chosen_evaluation(version, pair, names.spelling(each.rater), each.choices, settings)
            evaluation = evaluation.replace(batch_id=batch_id, created_at=each.at, finished_at=each.at)
            tally.add(position, writer.add(position, evaluation, None, version))
            for subject in pair.values():
                writer.add_subject(position, subject)
    summary = tally.summary()
    if any(cause.code == "Unread" for cause in summary.incomplete_causes):
        tell(f"Unread material leaves some pairs with no result. Add {spell('allow_unread')} to accept it.")
    return summary


def _says_something(chosen: _Chosen) -> bool:
    return any(each.winner or each.rationale for each in chosen.choices.values())


def _latest(saved: Sequence[SavedChoice], index: AnswerIndex, tell: Callable[[str], None]) -> dict[_Place, _Chosen]:
    """Where a rater's files differ on a question, the choice that was made last counts."""
    whose = {
        answer_mark(system, subject): (subject_id, system)
        for subject_id in index.answers
        for system, subject in index.subjects(subject_id).items()
    }
    chosen: dict[_Place, _Chosen] = {}
    sources: dict[tuple[_Place, str], SavedChoice] = {}
    outdated = 0
    for each in sorted(saved, key=lambda each: each.at):
        subject_id, systems = _systems_shown(each, whose)
        place = _Place(subject_id, tuple(sorted(systems)), rater_key(each.rater))
        winner = {**dict(zip(SIDES, systems, strict=True)), TIE: TIE}.get(each.answer or "")
        choice = OrderChoice(first=systems[0], winner=winner, rationale=each.comment)
        so_far = chosen.setdefault(place, _Chosen(each.rater, each.at))
        if so_far.choices.get(each.key, choice).winner != winner:
            if (earlier := sources[place, each.key]).at == each.at:
                raise InvalidInput(
                    f"{earlier.file} and {each.file} differ on {each.key!r} for {subject_id!r}, with the same time, "
                    "so one was edited by hand. Give only the right one."
                )
            outdated += 1
        # A rater's one overall choice and their choices on the criteria replace each other.
        alike = {key: kept for key, kept in so_far.choices.items() if (key == OVERALL) == (each.key == OVERALL)}
        so_far.choices, so_far.at, sources[place, each.key] = alike | {each.key: choice}, each.at, each
    if outdated:
        tell(f"Files by the same rater differ in {plural(outdated, 'choice')}. For each, the one made last counts.")
    return chosen


def _systems_shown(choice: SavedChoice, whose: Mapping[str, tuple[str, str]]) -> tuple[str, list[str]]:
    """The pair's subject, and the systems that were A and B."""
    found = [whose[mark] for mark in choice.marks if mark in whose]
    if len(set(found)) == len(SIDES) and found[0][0] == found[1][0]:
        return found[0][0], [system for _, system in found]
    which = f"the answer to {found[0][0]!r} beside that of {found[0][1]!r}" if found else "answers"
    raise InvalidInput(
        f"{choice.file}: {choice.rater!r} saw {which} that the files of ",
        spell("subjects"),
        " lack, or have with another text or under another system's name. Give the files and column options that "
        "the page was made with.",
    )


def _check_folder(folder: Path, version: RubricVersion, answers: Mapping[str, Mapping[str, Subject]]) -> None:
    for evaluation in read_records(folder / EVALUATIONS, Evaluation):
        preference, given = evaluation.preference, answers.get(evaluation.subject_id or "", {})
        if preference is None or evaluation.evaluator_type != "Human":
            fault = "holds a judge's run or ratings, and not people's choices"
        elif not evaluation.rubric or evaluation.rubric.scoring_hash != version.ref.scoring_hash:
            fault = "holds choices under a rubric that scores differently"
        elif any(
            x.system in given and given[x.system].content_hash != x.subject_hash for x in (preference.a, preference.b)
        ):
            fault = f"holds choices between other answers to {evaluation.subject_id!r}"
        else:
            continue
        raise InvalidInput(f"{folder}: {fault}. Choose another ", spell("out"), ".")


def _earlier_that_stay(
    folder: Path, version: RubricVersion, chosen: dict[_Place, _Chosen], names: RaterNames, tell: Callable[[str], None]
) -> Iterator[Evaluation]:
    """Takes from `chosen` what the folder outdates. The rest gains the choices that were made on another device."""
    outdated = 0
    for evaluation in read_records(folder / EVALUATIONS, Evaluation):
        if evaluation.preference is None:
            continue
        names.spelling(evaluation.rater or "")
        place = _Place.of(evaluation, evaluation.preference)
        if place not in chosen:
            yield evaluation
        elif evaluation.created_at > chosen[place].at:
            del chosen[place]
            outdated += 1
            yield evaluation
        elif evaluation.rubric == version.ref and not evaluation.is_retired and OVERALL not in chosen[place].choices:
            earlier = {each.key: each.orders[0] for each in evaluation.preference.criteria if each.orders}
            chosen[place].choices = earlier | chosen[place].choices
    if outdated:
        tell(f"Left out the choices on {plural(outdated, 'pair')}, since the folder has later ones by the same raters.")
