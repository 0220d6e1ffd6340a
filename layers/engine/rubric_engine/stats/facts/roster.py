"""The subjects of one or two runs under one numbering, so that their figures line up."""

from collections.abc import Sequence

import numpy as np

from rubric_engine.stats.facts.columns import Codes, Flags, Integers
from rubric_engine.stats.facts.run import RunFacts


class Roster:
    """The first run's subjects come first, in its order. `groups` numbers each subject's group, from 0.

    Two subjects that any of the runs relates are of one group, so a run that lacks their texts splits none.
    """

    def __init__(self, runs: Sequence[RunFacts]) -> None:
        ids: Codes[str] = Codes()
        self._places: dict[RunFacts, Integers] = {}
        for run in runs:
            codes = np.array([ids.code(each) for each in run.subjects.values], dtype=np.int32)
            self._places[run] = codes[run.rows["subject"]]
        self.ids = ids.values
        self.groups = self._joined_groups()

    def __len__(self) -> int:
        return len(self.ids)

    def places(self, run: RunFacts) -> Integers:
        """The subject of each of the run's rows."""
        return self._places[run]

    def counts(self, run: RunFacts, chosen: Flags | slice = slice(None)) -> Integers:
        """How many of the chosen rows each subject has."""
        return np.bincount(self.places(run)[chosen], minlength=len(self))

    def some(self, subjects: Integers) -> str:
        """A number of subjects, with the first as an example."""
        first = self.ids[subjects[0]]
        return f"1 subject ({first!r})" if len(subjects) == 1 else f"{len(subjects):,} subjects (such as {first!r})"

    def _joined_groups(self) -> Integers:
        """Each subject takes the lowest number in any of its groups, until that changes nothing."""
        lowest, before = np.arange(len(self)), None
        while before is None or (lowest != before).any():
            before = lowest.copy()
            for run, places in self._places.items():
                of_group = np.full(len(places), len(self))
                np.minimum.at(of_group, run.rows["group"], lowest[places])
                lowest[places] = of_group[run.rows["group"]]
            lowest = lowest[lowest]
        return np.unique(lowest, return_inverse=True)[1]
