"""A judge's agreement with people, with percentile intervals from 2,000 resamples of the groups."""

from collections.abc import Callable, Sequence
from statistics import fmean

import numpy as np

from rubric_engine.stats.agreement.coefficients import Figure, kappa, spearman
from rubric_engine.stats.facts.columns import Floats
from tools.real_models.quality.contenders import Verdict
from tools.real_models.quality.data_sets import DataSet, Item

RESAMPLES = 2_000
HEADINGS = ["Judge", "Spearman", "Kappa", "Mean error", "Failed", "Invented quotes", "Tokens in, out"]

_GROUP, _KEY, _SCORE, _MEAN, _LEVEL, _CONSENSUS = range(6)


def row(name: str, data: DataSet, items: Sequence[Item], verdicts: Sequence[Verdict]) -> list[str]:
    """Each figure is the mean of the criteria's. Failures enter none but their own count and the tokens."""
    groups = list(dict.fromkeys(each.group for each in items))
    answers = np.array(
        [
            (groups.index(each.group), number, said.scores[key], each.mean(key), said.levels[key], each.consensus(key))
            for each, said in zip(items, verdicts, strict=True)
            for number, key in enumerate(data.questions)
            if key in said.levels
        ]
    ).reshape(-1, 6)
    measures: list[Callable[[Floats], Figure]] = [
        lambda rows: spearman(rows[:, _SCORE], rows[:, _MEAN]),
        lambda rows: kappa(rows[:, _LEVEL].astype(int), rows[:, _CONSENSUS].astype(int)),
        lambda rows: float(np.abs(rows[:, _LEVEL] - rows[:, _CONSENSUS]).mean()) / (len(data.levels) - 1),
    ]
    asked = len(items) * len(data.questions)
    quotes = sum(each.quotes or 0 for each in verdicts)
    return [
        name,
        *(_with_interval(answers, measure) if len(answers) else "none" for measure in measures),
        f"{asked - len(answers)} of {asked}",
        f"{sum(each.invented_quotes or 0 for each in verdicts)} of {quotes}" if quotes else "",
        f"{fmean(each.input_tokens for each in verdicts):,.0f}, {fmean(each.output_tokens for each in verdicts):,.0f}",
    ]


def _with_interval(answers: Floats, measure: Callable[[Floats], Figure]) -> str:
    groups = [answers[answers[:, _GROUP] == group] for group in np.unique(answers[:, _GROUP])]
    draws = np.random.default_rng(0).integers(len(groups), size=(RESAMPLES, len(groups)))
    figures = [_over_criteria(np.concatenate([groups[each] for each in draw]), measure) for draw in draws]
    low, high = np.percentile(figures, [2.5, 97.5])
    return f"{_over_criteria(answers, measure):z.2f} ({low:z.2f} to {high:z.2f})"


def _over_criteria(answers: Floats, measure: Callable[[Floats], Figure]) -> float:
    """A criterion on which either side gives one level to all counts as no agreement."""
    figures = (measure(answers[answers[:, _KEY] == key]) for key in np.unique(answers[:, _KEY]))
    return fmean(0.0 if isinstance(figure, str) else figure for figure in figures)
