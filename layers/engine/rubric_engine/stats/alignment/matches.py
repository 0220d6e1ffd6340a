"""How closely levels match people's, kept as sums so that a group can be taken out again."""

from collections.abc import Iterable
from dataclasses import astuple, dataclass
from operator import add, sub
from typing import Self

from rubric_engine.rubrics.rubric import Choice
from rubric_engine.stats.alignment.rated import Ladder


@dataclass(frozen=True)
class Matches:
    count: float = 0
    ours: float = 0
    theirs: float = 0
    squares: float = 0
    squared_gaps: float = 0
    errors: float = 0

    @classmethod
    def of(cls, pairs: Iterable[tuple[Choice, Choice]], ladder: Ladder) -> Self:
        """Each pair is a level, and the people's."""
        rows = []
        for level, consensus in pairs:
            ours, theirs = ladder.step(level), ladder.step(consensus)
            error = abs(ladder.scale.normalize(level) - ladder.scale.normalize(consensus))
            rows.append((1, ours, theirs, ours**2 + theirs**2, (ours - theirs) ** 2, error))
        return cls(*map(sum, zip(*rows, strict=True)))

    def __add__(self, other: Self) -> Self:
        return type(self)(*map(add, astuple(self), astuple(other)))

    def __sub__(self, other: Self) -> Self:
        return type(self)(*map(sub, astuple(self), astuple(other)))

    @property
    def kappa(self) -> float | None:
        """Cohen's, with quadratic weights. None if both sides gave one level to all."""
        by_chance = self.count * self.squares - 2 * self.ours * self.theirs
        return 1 - self.count * self.squared_gaps / by_chance if by_chance else None

    @property
    def mean_error(self) -> float | None:
        """In scores, which run from 0 to 1."""
        return self.errors / self.count if self.count else None
