"""Which column of a ratings table holds what."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from difflib import get_close_matches

from rubric_engine.errors import InvalidInput, near_matches
from rubric_engine.files.option_errors import OptionError
from rubric_engine.files.tables.columns import find_column, plain, require_column
from rubric_engine.files.tables.rows import INDEX, PANDAS_INDEX
from rubric_engine.spreadsheets import as_text, from_text

SUBJECT_ID, RATER = "SubjectID", "Rater"

# What `rubric sheet` writes for raters to read.
_READING = re.compile(r"(Instructions|Input|Reference|Data|Text|.* \((guide|to read)\))( \(part \d+\))?", re.DOTALL)
_COMMENT_ON_A_KEY = re.compile(r"(.+)[(\uff08]comments?[)\uff09]", re.IGNORECASE | re.DOTALL)
# What Label Studio and pandas add to a table. None of them is a misspelt key.
LABEL_STUDIO_MARK = "annotation_id"
_BOOKKEEPING = {LABEL_STUDIO_MARK, "created_at", "updated_at", "lead_time", "id", INDEX, PANDAS_INDEX}
# A table with one of these has its raters' names, so the file's name must not stand in for them.
_LIKE_A_RATER = re.compile(r"(rater|annotator|reviewer|grader|labell?er|evaluator|expert|judge|worker|user)(id|name)?")


@dataclass(frozen=True)
class RatingLayout:
    subject_id: str
    rater: str | None
    keys: dict[str, str]
    comments: dict[str, str]
    comment: str | None
    unused: list[str]
    unknown: list[str]


@dataclass(frozen=True)
class GivenNames:
    """What the user named, and the file's own name if it is no pipe."""

    id_column: str | None
    rater_column: str | None
    rater: str | None
    file: str | None


def layout_of(columns: Collection[str], names: GivenNames, keys: Collection[str], where: str) -> RatingLayout:
    id_name = names.id_column or SUBJECT_ID
    if id_name == SUBJECT_ID and not find_column(id_name, columns, where):
        id_name = find_column("ID", [name for name in columns if name not in keys], where) or id_name
    subject_id = require_column(id_name, columns, where, "--id-column")
    rater = _rater_column(columns, names, keys, where)
    rest = dict.fromkeys(name for name in columns if name not in (subject_id, rater))
    found = {key: name for key in keys for name in (key, as_text(key)) if name in rest}
    free = [name for name in rest if from_text(name) not in found]
    for key in keys:
        if key not in found and (column := find_column(key, free, where)):
            if alike := [other for other in keys if other != key and other not in found and plain(other) == plain(key)]:
                raise InvalidInput(f"{where}: the column {column!r} could be {key!r} or {alike[0]!r}. Rename it.")
            found[key] = column
            free.remove(column)
    comments = _comment_columns(keys, free)
    comment = next((name for name in free if plain(name) in ("comment", "comments")), None)
    taken = {comment, *comments.values()}
    unused = [name for name in free if name not in taken and not _READING.fullmatch(name)]
    unknown = [name for name in unused if name not in _BOOKKEEPING]
    absent = [key for key in keys if key not in found]
    if unknown and absent:
        key, near = next(((key, near) for key in absent if (near := near_matches(key, unknown))), (absent[0], unknown))
        raise InvalidInput(
            f"{where}: there is no column for the key {key!r}, and the column {near[0][:80]!r} is not a key. "
            f"Correct its name, or add an empty column {key!r} to leave that criterion unanswered."
        )
    in_order = {key: found[key] for key in keys if key in found}
    return RatingLayout(subject_id, rater, in_order, comments, comment, unused, unknown)


def _rater_column(columns: Collection[str], names: GivenNames, keys: Collection[str], where: str) -> str | None:
    """None if a name may stand in for it."""
    if names.rater_column or find_column(RATER, columns, where):
        return require_column(names.rater_column or RATER, columns, where, "--rater-column")
    if names.rater:
        return None
    key_spellings = set(map(plain, keys))
    likely = [name for name in columns if plain(name) not in key_spellings and _may_name_raters(plain(name))]
    if names.file and not likely:
        return None
    near = f" Did you mean {likely[0][:40]!r}?" if likely else ""
    cure = "Name the one to use with --rater-column. If one person gave all these ratings, name them with --rater."
    raise OptionError(f"{where}: there is no column {RATER!r}.{near} {cure}", "--rater-column")


def _may_name_raters(spelling: str) -> bool:
    return bool(_LIKE_A_RATER.fullmatch(spelling) or get_close_matches(spelling[:80], [plain(RATER)], cutoff=0.8))


def _comment_columns(keys: Collection[str], free: Collection[str]) -> dict[str, str]:
    """By key. A heading that is spelled like two keys goes to neither, unless it is exactly one's."""
    found = {}
    for name in free:
        if heading := _COMMENT_ON_A_KEY.fullmatch(from_text(name)):
            named = heading[1].strip()
            meant = [named] if named in keys else [key for key in keys if plain(key) == plain(named)]
            if len(meant) == 1:
                found[meant[0]] = name
    return found
