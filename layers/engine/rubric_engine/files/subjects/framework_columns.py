"""A subject's `Context`, `Meta` and `Group`, among the columns that a trainer or a framework passes on."""

import warnings
from collections.abc import Collection

from rubric_engine.errors import InvalidInput, RubricWarning, suggestion
from rubric_engine.files.tables.columns import plain

_FIELDS = ("Context", "Meta", "Group")


def context_and_labels(names: Collection[str], context_column: str | None) -> dict[str, str]:
    """The column of each field. As in a table, one that is not named has to be spelled exactly as its field."""
    columns = {field: field for field in _FIELDS if field in names}
    if context_column is not None:
        if context_column not in names:
            raise InvalidInput(f"context_column: there is no {context_column!r}. {suggestion(context_column, names)}")
        return columns | {"Context": context_column}
    alike = next((name for name in names if plain(str(name)) == plain("Context")), None)
    if alike and "Context" not in columns:
        note = f"The judge is not shown {alike!r}. If it holds retrieved passages, pass context_column={alike!r}."
        warnings.warn(note, RubricWarning, stacklevel=1)
    return columns
