"""The levels of a criterion, along which two ratings lie near or far apart."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from rubric_engine.rubrics.rubric import Choice
from rubric_engine.rubrics.scale import Scale
from rubric_engine.stats.facts.columns import Floats, Integers
from rubric_engine.stats.outcomes import label

_BANDS = ("0-0.2", "0.2-0.4", "0.4-0.6", "0.6-0.8", "0.8-1")


@dataclass(frozen=True)
class Axis:
    """A criterion's levels, lowest first, and their scores. With none, ratings are plain scores from 0 to 1."""

    levels: tuple[Choice, ...] = ()
    scores: tuple[float, ...] = field(default=(), compare=False)

    @classmethod
    def of(cls, scale: Scale) -> "Axis":
        choices: Sequence[Choice] = scale.labels or scale.steps
        levels = tuple(sorted(choices, key=scale.normalize))
        return cls(levels, tuple(map(scale.normalize, levels)))

    @property
    def labels(self) -> list[str]:
        return [label(each) for each in self.levels or _BANDS]

    def steps(self, scores: Floats, label_codes: Integers, labels: Sequence[str | None]) -> Integers:
        """Each rating's place among the levels, or its score in hundredths."""
        if not self.levels:
            return np.rint(scores * 100).astype(int)
        if isinstance(self.levels[0], str):
            # Two labels may share a score, so the label decides.
            used, places = np.unique(label_codes, return_inverse=True)
            return np.array([self.levels.index(labels[code]) for code in used], dtype=int)[places]
        halfway = (np.array(self.scores[1:]) + np.array(self.scores[:-1])) / 2
        return np.searchsorted(halfway, scores)

    def ranks(self, scores: Floats, steps: Integers) -> Floats:
        return steps.astype(float) if self.levels else scores

    def cells(self, scores: Floats, steps: Integers) -> Integers:
        """Each rating's place among the labels. The edge of a band belongs to the band above it."""
        if self.levels:
            return steps
        bands: Integers = np.minimum((scores * len(_BANDS) + 1e-9).astype(int), len(_BANDS) - 1)
        return bands
