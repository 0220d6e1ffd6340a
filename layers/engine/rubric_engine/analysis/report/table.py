"""The CSV report: a row for each evaluation."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TextIO

from rubric_engine import limits
from rubric_engine.analysis.incomplete import incomplete_message
from rubric_engine.analysis.outcomes import answer
from rubric_engine.analysis.report.source import ReportedRun
from rubric_engine.judging.evaluation import Evaluation
from rubric_engine.rubrics.rubric import Rubric
from rubric_engine.spreadsheets import as_text, spelled_out

_MARK_FOR_EXCEL = "\ufeff"
_HEADERS = (
    *("EvaluationID", "SubjectID", "Rater", "Tags", "Rubric", "Status", "Outcome", "Passed", "NormalizedScore"),
    *("UnflooredScore", "ExpectedScore", "Band", "Completeness", "Confidence", "Calls", "InputTokens"),
    *("OutputTokens", "CostUSD", "ErrorCode", "ErrorMessage", "Rationale"),
)


def write_csv(run: ReportedRun, file: TextIO) -> list[str]:
    keys = criterion_keys(_rubrics_used(run))
    with_coverage = run.has_coverage()
    file.write(_MARK_FOR_EXCEL)
    writer = csv.writer(file)
    writer.writerow(map(_harmless, _headers(keys, with_coverage)))
    entries = ((each, run.rubric(each), run.tags(each)) for each in run.evaluations())
    for row in report_rows(entries, keys, with_coverage):
        writer.writerow(map(_harmless, row.values()))
    return []


def report_rows(
    entries: Iterable[tuple[Evaluation, Rubric | None, Sequence[str]]], keys: list[str] | None, with_coverage: bool
) -> Iterator[dict[str, Any]]:
    """Each evaluation comes with its rubric and tags. Failures have blank scores, so that nobody averages them in."""
    headers = _headers(keys, with_coverage)
    for evaluation, rubric, tags in entries:
        cells = (*_fixed_cells(evaluation, rubric, ", ".join(tags) or None), *_criterion_cells(evaluation, keys))
        coverage = [evaluation.coverage] if with_coverage else []
        yield dict(zip(headers, (*cells, *coverage), strict=True))


def criterion_keys(rubrics: Iterable[Rubric]) -> list[str] | None:
    """None if subjects' own rubrics have more keys between them than a spreadsheet has columns."""
    keys: dict[str, None] = {}
    for count, rubric in enumerate(rubrics, 1):
        keys |= dict.fromkeys(node.key for node, _ in rubric.walk())
        if count > 1 and len(keys) > limits.RUBRIC_LEAVES:
            return None
    return list(keys)


def _rubrics_used(run: ReportedRun) -> Iterator[Rubric]:
    seen = set()
    for evaluation in run.evaluations():
        if evaluation.rubric is None or evaluation.rubric.content_hash in seen:
            continue
        seen.add(evaluation.rubric.content_hash)
        rubric = run.rubric(evaluation)
        if rubric:
            yield rubric


def _harmless(cell: object) -> object:
    return as_text(spelled_out(cell)) if isinstance(cell, str) else cell


def _headers(keys: list[str] | None, with_coverage: bool) -> list[str]:
    criteria = ["Criteria"] if keys is None else [f"Criteria.{key}" for key in keys]
    return [*_HEADERS, *criteria, *(["Coverage"] if with_coverage else [])]


def _fixed_cells(each: Evaluation, rubric: Rubric | None, tags: str | None) -> tuple[object, ...]:
    scores = (each.normalized_score, each.unfloored_score, each.expected_score, each.band)
    return (
        *(each.evaluation_id, each.subject_id, each.rater, tags),
        *(each.rubric and each.rubric.name, each.status, each.outcome, each.passed),
        *(value if each.is_scored else None for value in scores),
        *(each.completeness, each.confidence),
        *(each.usage.calls, each.usage.input_tokens, each.usage.output_tokens, each.usage.cost_usd),
        *((each.error.code, each.error.message) if each.error else (None, incomplete_message(each, rubric))),
        each.rationale,
    )


def _criterion_cells(each: Evaluation, keys: list[str] | None) -> list[object]:
    answers = {
        result.key: result.value if result.value is not None else answer(result) or result.normalized_score
        for result in each.criteria
        if each.is_scored or answer(result) is not None
    }
    if keys is None:
        return ["\n".join(f"{key}: {given}" for key, given in answers.items() if given is not None)]
    return [answers.get(key) for key in keys]
