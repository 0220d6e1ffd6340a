"""Telling a matrix's levels from the columns of other text beside them."""

import re
from collections.abc import Mapping

from rubric_engine.errors import InvalidRubric, suggestion
from rubric_engine.files.importers.conversion import Conversion
from rubric_engine.files.tables.columns import plain
from rubric_engine.spelling import spell

BEST = re.compile(r"excellent|exemplary|outstanding|exceed|advanced|distinguished|master|strong|best", re.IGNORECASE)
WORST = re.compile(r"poor|weak|beginn|novice|inadequate|unsatisf|unaccept|fail|needs|below|not |worst", re.IGNORECASE)
_OTHER_LEVELS = re.compile(
    r"\d|\b(good|great|superior|exceptional|expert|accomplished|proficient|competent|skilled|satisfactory|adequate"
    r"|acceptable|sufficient|fair|average|ok|okay|moderate|intermediate|basic|developing|emerging|approach\w*|meets?"
    r"|met|partial\w*|partly|full|fully|complete|incomplete|limited|minimal|marginal|insufficient|bad|high|medium|low"
    r"|pass|merit|distinction|yes|no|none|absent|missing|miss|always|usually|often|sometimes|rarely|never|level)\b",
    re.IGNORECASE,
)


def level_columns(conversion: Conversion, headings: Mapping[int, str], scored: list[int]) -> list[int]:
    """Where most headings are plainly levels, an unknown one before or after them all is not one."""
    known = [index for index, heading in headings.items() if index in scored or _names_a_level(heading)]
    unknown = [index for index in headings if index not in known]
    if len(known) > max(1, len(unknown)):
        outside = [index for index in unknown if not known[0] < index < known[-1]]
    else:
        outside = []

    if outside:
        conversion.note(
            f"Not taken for levels: {_listed(headings, outside)}. "
            f"If that is wrong, name each level with {spell('level')}."
        )
    doubtful = [index for index in unknown if index not in outside]
    if doubtful and known:
        conversion.note(
            f"Taken for levels: {_listed(headings, doubtful)}. If that is wrong, name each level with {spell('level')}."
        )
    return [index for index in headings if index not in outside]


def named_columns(conversion: Conversion, header: list[str]) -> list[int]:
    """The columns that the user has named as the levels, from left to right."""
    by_name = {plain(heading): index for index, heading in enumerate(header) if heading}
    for name in conversion.levels:
        if plain(name) not in by_name:
            raise InvalidRubric(f"{conversion.path}: there is no column {name!r}. {suggestion(name, header)}")
    return sorted({by_name[plain(name)] for name in conversion.levels})


def _names_a_level(heading: str) -> bool:
    return bool(BEST.search(heading) or WORST.search(heading) or _OTHER_LEVELS.search(heading))


def _listed(headings: Mapping[int, str], indexes: list[int]) -> str:
    return ", ".join(repr(headings[index][:40]) for index in indexes)
