"""Agreement on preferences as words and tables, and as the page that `web/src/agreement/preferences.tsx` shows."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, TextIO

from rubric_engine.judging.evaluation import Evaluation
from rubric_engine.judging.preference import AnswerEvidence
from rubric_engine.records import Record
from rubric_engine.rendering.agreement_page import AgreementLimits
from rubric_engine.rendering.agreement_words import VERDICTS, Phrase
from rubric_engine.rendering.labels import criterion_labels
from rubric_engine.rendering.markdown import Document, Markup, inert
from rubric_engine.rendering.page import CompressedChunks, Place, write_images, writing_page
from rubric_engine.rendering.report.excerpts import excerpt_of
from rubric_engine.rendering.viewer import MOST_CHARACTERS, shown_subject
from rubric_engine.stats.agreement.ballots import Ballot, Ballots, Key, PairID
from rubric_engine.stats.agreement.preferences import ChoiceFigures, Kappa, PairDisagreement, PreferenceAgreement
from rubric_engine.stats.intervals import IntervalEstimate
from rubric_engine.subjects.images import Image
from rubric_engine.subjects.subject import Subject
from rubric_engine.texts import plural

_LONGEST_REMARK = 600
_MOST_BALLOTS_OF_A_PAIR = 25
_CHARACTERS_OF_ALL_ANSWERS = 40_000_000
_ON_THE_WHOLE = {"Good": "Yes", "Fair": "Only roughly", "Untested": "Too early to say", "TooFew": "Too early to say"}


def question(found: PreferenceAgreement) -> str:
    return "Can I trust this judge's preferences?" if found.judge else "Do people prefer the same answers?"


def answer(found: PreferenceAgreement) -> Phrase:
    """A plain yes needs the overall result and every criterion to be good, with no warning."""
    words, tone = _ON_THE_WHOLE.get(found.overall.verdict, "No"), VERDICTS[found.overall.verdict].tone
    doubtful = sum(each.verdict != "Good" for each in found.criteria.values())
    if tone == "good" and doubtful:
        return Phrase(f"Yes overall, but not on {doubtful:,} of {len(found.criteria):,} criteria.", "warn")
    if tone == "good" and found.warnings:
        return Phrase("Yes by the figures, but read the warnings.", "warn")
    return Phrase(f"{words}.", tone)


def left_out(found: PreferenceAgreement) -> list[str]:
    """What the overall figures do not count."""
    counts = [
        (found.overall.judge_failed, "pair", "with no result from the judge"),
        (found.overall.no_majority if found.judge else 0, "pair", "with no majority of people"),
        (found.overall.blank, "vote", "with no result"),
        (found.not_asked, "pair", "settled with no call"),
        (found.not_judged, "pair", "that the judge's run lacks"),
        (found.other_answers, "pair", "with other answers"),
        (found.retired, "evaluation", "superseded or withdrawn"),
    ]
    return [f"{plural(count, noun)} {why}" for count, noun, why in counts if count]


def tables(found: PreferenceAgreement) -> Iterator[tuple[str, list[str], list[list[object]]]]:
    """The title, headers and rows of each that has a figure. A row starts with its key."""
    rows: list[tuple[str, ChoiceFigures]] = [(Markup("Overall"), found.overall), *found.criteria.items()]
    if found.judge:
        headers = ["Verdict", "Pairs", "Accuracy", "Without ties", "Kappa", "Constant's accuracy"]
        yield "The judge against people's majority", headers, [[key, *_judge_cells(each)] for key, each in rows]
    among: list[list[object]] = [
        [key, each.people.pairs, _spelled(each.people.agreement), _spelled(each.people.kappa)]
        for key, each in rows
        if each.people
    ]
    if among:
        yield "People among themselves", ["Pairs", "Agreement", "Kappa"], among


def _judge_cells(figures: ChoiceFigures) -> list[object]:
    verdict, judge = Markup(VERDICTS[figures.verdict].words), figures.judge
    if judge is None:
        return [verdict, 0, None, None, None, None]
    estimates = (judge.accuracy, judge.accuracy_without_ties, judge.kappa)
    return [verdict, judge.pairs, *map(_spelled, estimates), judge.constant_accuracy.value]


def _spelled(figure: IntervalEstimate | Kappa | None) -> Markup | None:
    if figure is None:
        return None
    return Markup(f"{figure.value:.3f}" + ("" if figure.low is None else f" ({figure.low:.2f} to {figure.high:.2f})"))


def markdown(found: PreferenceAgreement) -> str:
    document = Document()
    document.heading(f"{question(found)} {answer(found).words}")
    for title, headers, rows in tables(found):
        document.heading(title, 3)
        document.table(["Criterion", *headers], rows)
    for title, remarks in [("Left out", left_out(found)), ("Warnings", found.warnings)]:
        if remarks:
            document.heading(title, 3)
            document.bullets(inert(each, _LONGEST_REMARK) for each in remarks)
    return document.render()


class ChoiceReason(Record):
    """What one side said on one question. `First` is the system that it saw as A, if that is known."""

    key: str | None
    rater: str | None
    is_judge: bool
    winner: str | None
    first: str | None = None
    rationale: str | None = None
    evidence: list[AnswerEvidence] = []


class PairCase(Record):
    """`Reasons` leads to a list of `ChoiceReason`, and `Answers` to each system's `ShownSubject`, if it is held."""

    disagreement: PairDisagreement
    reasons: Place
    answers: list[Place | None]
    excerpt: str | None


class PreferenceAgreementPage(Record):
    """`Agreement` lacks its disagreements, which are the `Cases`. `Criteria` has each key with its name."""

    page: Literal["PreferenceAgreement"] = "PreferenceAgreement"
    agreement: PreferenceAgreement
    title: str
    question: str
    answer: Phrase
    left_out: list[str]
    criteria: list[tuple[str, str]]
    cases: list[PairCase]
    notes: list[str]
    verdict_words: dict[str, Phrase] = dict(VERDICTS.items())
    limits: AgreementLimits = AgreementLimits()


def write_page(found: PreferenceAgreement, people: Ballots, judge: Ballots | None, file: TextIO) -> list[str]:
    """Gives a note for each thing that the page leaves out, and says so."""
    sides = [judge, people] if judge else [people]
    rubrics = (each.rubric for side in sides if side.run for each in side.run.rubric_versions())
    labels = criterion_labels(rubrics, found.criteria)
    title = f"{found.judge} against {found.people}" if found.judge else f"Raters in {found.people}"
    with writing_page(file, f"{title} · rubric agreement") as write_record:
        cases, notes = _write_cases(file, found.disagreements, sides, judge)
        if len(cases) < found.disagreement_count:
            notes.insert(0, f"The page lists the worst {len(cases):,} of {found.disagreement_count:,} disagreements.")
        page = PreferenceAgreementPage(
            agreement=found.replace(disagreements=[]),
            title=title,
            question=question(found),
            answer=answer(found),
            left_out=left_out(found),
            criteria=[(key, labels[key].name) for key in found.criteria],
            cases=cases,
            notes=notes,
        )
        write_record(page)
    return notes


def _write_cases(
    file: TextIO, disagreements: Sequence[PairDisagreement], sides: Sequence[Ballots], judge: Ballots | None
) -> tuple[list[PairCase], list[str]]:
    pairs = [PairID(each.subject_id, *each.systems) for each in disagreements]
    reasons: dict[PairID, list[ChoiceReason]] = {pair: [] for pair in pairs}
    hashes: dict[PairID, Mapping[str, str]] = {}
    for side in sides:
        cast = [(pair, each) for pair in pairs for each in side.pairs[pair][:_MOST_BALLOTS_OF_A_PAIR]]
        positions = {each.position for _, each in cast if each.position is not None}
        evaluations = dict(side.run.evaluations_at(positions)) if side.run else {}
        for pair, ballot in cast:
            evaluation = None if ballot.position is None else evaluations[ballot.position]
            reasons[pair] += _reasons(ballot, evaluation, is_judge=side is judge)
            hashes[pair] = hashes.get(pair) or ballot.hashes or {}

    runs = [side.run for side in sides if side.run]
    wanted = {each for by_system in hashes.values() for each in by_system.values()}
    subjects = {each.content_hash: each for run in runs for each in run.subjects() if each.content_hash in wanted}
    room = min(MOST_CHARACTERS, _CHARACTERS_OF_ALL_ANSWERS // max(1, 2 * len(pairs)))
    chunks, cases = CompressedChunks(file), []

    def place_of(subject: Subject | None, pair: PairID, system: str) -> Place | None:
        quotes = [span for each in reasons[pair] for span in each.evidence if span.system in (system, None)]
        return chunks.add(shown_subject(subject, quotes, room)) if subject else None

    for pair, disagreement in zip(pairs, disagreements, strict=True):
        answers = {system: subjects.get(hashes[pair].get(system, "")) for system in disagreement.systems}
        places = [place_of(subject, pair, system) for system, subject in answers.items()]
        excerpt = next((excerpt_of(each) for each in answers.values() if each), None)
        said = chunks.add(reasons[pair])
        cases.append(PairCase(disagreement=disagreement, reasons=said, answers=places, excerpt=excerpt))
    chunks.end_chunk()

    def image_data(image: Image) -> bytes | None:
        return next(filter(None, (run.image_data(image) for run in runs)), None)

    lacking = write_images(file, (image for each in subjects.values() for image in each.images), image_data).total()
    without_text = sum(None in each.answers for each in cases)
    notes = [f"No run holds the answers of {plural(without_text, 'pair')}."] if without_text else []
    return cases, notes + ([f"The page lacks {plural(lacking, 'image')}."] if lacking else [])


def _reasons(ballot: Ballot, evaluation: Evaluation | None, is_judge: bool) -> Iterator[ChoiceReason]:
    """A judge has a reason for each order, and a person for the one that they saw."""

    def reason(key: Key) -> ChoiceReason:
        return ChoiceReason(key=key, rater=ballot.rater, is_judge=is_judge, winner=ballot.winners[key])

    yield reason(None).replace(rationale=evaluation.rationale if evaluation else ballot.reason)
    for criterion in evaluation.preference.criteria if evaluation and evaluation.preference else ():
        if criterion.key in ballot.winners:
            for order in criterion.orders:
                said = {name: getattr(order, name) for name in ("winner", "first", "rationale", "evidence")}
                yield reason(criterion.key).replace(**said)
