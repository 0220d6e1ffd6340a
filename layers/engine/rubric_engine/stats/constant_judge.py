"""The judge that reads nothing, which `agreement` and `align` both hold a real one to.

It gives every subject people's commonest level or, on a scale too long to list, their median.
"""

from collections.abc import Callable, Mapping
from math import fsum
from typing import TypeVar

from rubric_engine.rubrics.scoring import rounded

Level = TypeVar("Level")


def commonest_level(counts: Mapping[Level, int], score_of: Callable[[Level], float]) -> Level:
    """Of levels that are equally common, the one that errs least."""

    def error_of(constant: Level) -> float:
        return rounded(fsum(count * abs(score_of(level) - score_of(constant)) for level, count in counts.items()))

    most = max(counts.values())
    return min((level for level, count in counts.items() if count == most), key=error_of)
