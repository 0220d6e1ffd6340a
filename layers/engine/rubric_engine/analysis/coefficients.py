"""Coefficients of agreement. Each gives a number, or the reason why there is none."""

from collections.abc import Sequence
from typing import Literal

import krippendorff
import numpy as np
from scipy.stats import rankdata, spearmanr
from sklearn.metrics import cohen_kappa_score, confusion_matrix

Figure = float | str

TOO_FEW = "fewer than two subjects have two ratings"
_NO_SPREAD = "every rating is the same"
_MOST_ALPHA_CELLS = 5_000_000


def alpha(units: Sequence[Sequence[float]], level: Literal["ordinal", "interval"]) -> Figure:
    """Krippendorff's alpha. A unit is the ratings of one subject."""
    units = [unit for unit in units if len(unit) > 1]
    if len(units) < 2:
        return TOO_FEW
    domain = np.unique(np.concatenate(units))
    if len(domain) < 2:
        return _NO_SPREAD
    if len(units) * len(domain) ** 2 > _MOST_ALPHA_CELLS:
        return alpha_by_variances(units, level)
    counts = np.array([np.bincount(np.searchsorted(domain, unit), minlength=len(domain)) for unit in units])
    return float(krippendorff.alpha(value_counts=counts, value_domain=domain, level_of_measurement=level))


def alpha_by_variances(units: Sequence[Sequence[float]], level: Literal["ordinal", "interval"]) -> float:
    """The same alpha in linear memory. The library needs units x values² cells: gigabytes for fine scores."""
    values = np.concatenate(units)
    if level == "ordinal":
        values = rankdata(values)
    parts = np.split(values, np.cumsum([len(unit) for unit in units])[:-1])
    return float(1 - sum(len(part) * part.var(ddof=1) for part in parts) / (len(values) * values.var(ddof=1)))


def kappa(pairs: Sequence[tuple[int, int]], levels: int) -> Figure:
    """Cohen's quadratic kappa. A level that nobody chose still keeps its neighbours apart."""
    if len(pairs) < 2:
        return TOO_FEW
    if np.ptp(pairs) == 0:
        return _NO_SPREAD
    return float(cohen_kappa_score(*np.transpose(pairs), labels=np.arange(levels), weights="quadratic"))


def spearman(pairs: Sequence[tuple[float, float]]) -> Figure:
    if len(pairs) < 2:
        return TOO_FEW
    if not np.ptp(pairs, axis=0).all():
        return "one side gave every subject the same rating"
    return float(spearmanr(*np.transpose(pairs)).statistic)


def confusion(pairs: Sequence[tuple[int, int]], levels: int) -> list[list[int]]:
    """The first of a pair picks the row."""
    counts: list[list[int]] = confusion_matrix(*np.transpose(pairs), labels=np.arange(levels)).tolist()
    return counts
