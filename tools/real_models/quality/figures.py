"""A judge's agreement with the crowd, with percentile intervals from 2,000 resamples of the recipes."""

from collections.abc import Callable, Mapping, Sequence
from statistics import fmean

import numpy as np

from rubric_engine.analysis.agreement.coefficients import Figure, kappa, spearman
from rubric_engine.analysis.facts.columns import Floats
from tools.real_models.quality.contenders import Verdict
from tools.real_models.quality.recipes import LEVELS, Recipe

RESAMPLES = 2_000
HEADINGS = ["Judge", "Spearman", "Kappa", "Mean error", "Failed", "Tokens in", "Tokens out"]


def row(name: str, recipes: Sequence[Recipe], verdicts: Mapping[str, Verdict]) -> list[str]:
    """Failures enter no figure but their own count and the tokens."""
    given = [verdicts[each.id] for each in recipes]
    answered = [(verdict, each) for verdict, each in zip(given, recipes, strict=True) if verdict.level is not None]
    scores = np.array([(verdict.score, each.mean) for verdict, each in answered]).reshape(-1, 2)
    levels = np.array([(verdict.level, each.consensus) for verdict, each in answered]).reshape(-1, 2)
    return [
        name,
        _with_interval(scores, lambda pairs: spearman(*pairs.T)),
        _with_interval(levels, lambda pairs: kappa(*pairs.T.astype(int))),
        f"{np.abs(np.diff(levels)).mean() / (len(LEVELS) - 1):.3f}" if answered else "none",
        f"{len(given) - len(answered)} of {len(given)}",
        f"{fmean(each.input_tokens for each in given):,.0f}",
        f"{fmean(each.output_tokens for each in given):,.0f}",
    ]


def _with_interval(pairs: Floats, measure: Callable[[Floats], Figure]) -> str:
    """A resample in which the judge gives one level to all counts as no agreement."""
    value = measure(pairs)
    if isinstance(value, str):
        return "none"
    draws = np.random.default_rng(0).integers(len(pairs), size=(RESAMPLES, len(pairs)))
    figures = [0.0 if isinstance(figure := measure(pairs[draw]), str) else figure for draw in draws]
    low, high = np.percentile(figures, [2.5, 97.5])
    return f"{value:z.2f} ({low:z.2f} to {high:z.2f})"
