"""When two names are one rater's. Records keep the name as it was spelled, since their ids hash it."""

import unicodedata
from collections.abc import Iterable

from rubric_engine.rubrics.scale import visible


def rater_key(name: str | None) -> str:
    """The name without its case, extra spaces, invisible characters and Unicode form. `notebook.js` has the same rule.

    Capitals, with no dot left on an I, make one name of Turkish spellings in either case.
    """
    capitals = visible(unicodedata.normalize("NFKC", name or "")).upper().replace("I\u0307", "I")
    return " ".join(unicodedata.normalize("NFKC", capitals).split())


class RaterNames:
    """Gives each rater one spelling: the first that it meets."""

    def __init__(self, known: Iterable[str] = ()) -> None:
        self._by_key: dict[str, str] = {}
        for name in known:
            self.spelling(name)

    def spelling(self, name: str) -> str:
        return self._by_key.setdefault(rater_key(name), name)
