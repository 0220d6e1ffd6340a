"""Fits cut points, so that the judge gives each level about as often as people do."""

from collections.abc import Sequence
from itertools import groupby

from rubric_engine.rubrics.rubric import Choice
from rubric_engine.rubrics.scoring import PLACES
from rubric_engine.stats.alignment.rated import Ladder


def fit_cuts(pairs: Sequence[tuple[float, Choice]], ladder: Ladder) -> dict[Choice, float]:
    """Each pair is an expected score and the people's level. Gives each level the lowest score that earns it.

    This is equipercentile matching. Least error would pull a weak judge towards one level for all, and with few
    ratings the cuts of highest kappa follow the noise.
    """
    scores = sorted(round(score, PLACES) for score, _ in pairs)
    levels = sorted((ladder.coarse(level) for _, level in pairs), key=ladder.step)
    cuts: dict[Choice, float] = {}
    rank = 0
    for score, equals in groupby(scores):
        count = len(list(equals))
        level = levels[rank + (count - 1) // 2]
        cuts.setdefault(level, _between(scores[rank - 1], score) if rank else 0.0)
        rank += count
    return cuts


def _between(lower: float, upper: float) -> float:
    halfway = round((lower + upper) / 2, PLACES)
    return halfway if halfway > lower else upper
