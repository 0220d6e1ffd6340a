"""The rubrics that the rows of another framework's data set carry."""

import logging

from rubric_engine.errors import InvalidRubric
from rubric_engine.files.values import plain_value, without_nulls
from rubric_engine.parsing import parse_json
from rubric_engine.rubrics.rubric import Rubric
from rubric_engine.service.engine import RubricEngine
from rubric_engine.service.sources import GivenRubric

_logger = logging.getLogger("rubric_engine")


class RowRubrics:
    """`named` serves each row that has none. It is read once, so that an edit to its file changes no run under way."""

    def __init__(self, engine: RubricEngine, named: GivenRubric) -> None:
        self.named = None if named is None else engine.rubric(named)
        self._engine = engine
        self._has_told_of_override = False

    def own(self, cell: object) -> Rubric | None:
        """A cell holds a dict, JSON text, a path, a name in the catalog, or nothing."""
        given = without_nulls(plain_value(cell))
        if given is None or given == "":
            return None
        if isinstance(given, str) and given.lstrip().startswith("{"):
            given = parse_json(given, "rubric", InvalidRubric)
        version = self._engine.rubric(given)

        if self.named and version.ref.content_hash != self.named.ref.content_hash and not self._has_told_of_override:
            self._has_told_of_override = True
            _logger.warning("The data set's own rubrics override %r.", self.named.rubric.name)
        return version.rubric
