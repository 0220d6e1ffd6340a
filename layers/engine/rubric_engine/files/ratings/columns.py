"""Which column of a ratings table holds what."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from difflib import get_close_matches

from rubric_engine.errors import InvalidInput, near_matches
from rubric_engine.files.tables.columns import find_column, plain, require_column
from rubric_engine.files.tables.rows import INDEX, PANDAS_INDEX
from rubric_engine.spelling import spell
from rubric_engine.texts import as_text, from_text

SUBJECT_ID, RATER = "SubjectID", "Rater"
UNREAD = "Unread (to read)"

# What `rubric sheet` writes for raters to read.
_READING = re.compile(
    r"(Instructions|Input|Context|Reference|Data|Text|.* \((guide|to read)\))( \(part \d+\))?", re.DOTALL
)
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
    subject_id = _id_column(columns, names, keys, where)
    rater = _rater_column(columns, names, keys, where)
    rest = [name for name in columns if name not in (subject_id, rater)]
    by_key, free = _key_columns(rest, keys, where)

    comments = _comment_columns(keys, free)
    comment = next((name for name in free if plain(name) in ("comment", "comments")), None)
    taken = {comment, *comments.values()}
    unused = [name for name in free if name not in taken and not _READING.fullmatch(name)]
    unknown = [name for name in unused if name not in _BOOKKEEPING]
    _refuse_a_misspelt_key([key for key in keys if key not in by_key], unknown, where)
    return RatingLayout(subject_id, rater, by_key, comments, comment, unused, unknown)


def _id_column(columns: Collection[str], names: GivenNames, keys: Collection[str], where: str) -> str:
    """`ID` stands in for `SubjectID`, unless it is a key."""
    wanted = names.id_column or SUBJECT_ID
    if wanted == SUBJECT_ID and not find_column(wanted, columns, where):
        wanted = find_column("ID", [name for name in columns if name not in keys], where) or wanted
    return require_column(wanted, columns, where, "id_column")


def _key_columns(columns: list[str], keys: Collection[str], where: str) -> tuple[dict[str, str], list[str]]:
    """Each key's column, in the keys' order, and the columns that are left. Exact spellings are taken first."""
    headings = set(columns)
    found = {key: name for key in keys for name in (key, as_text(key)) if name in headings}
    free = [name for name in columns if from_text(name) not in found]
    for key in keys:
        column = None if key in found else find_column(key, free, where)
        if not column:
            continue
        alike = [other for other in keys if other != key and other not in found and plain(other) == plain(key)]
        if alike:
            raise InvalidInput(f"{where}: the column {column!r} could be {key!r} or {alike[0]!r}. Rename it.")
        found[key] = column
        free.remove(column)
    return {key: found[key] for key in keys if key in found}, free


def _refuse_a_misspelt_key(absent: list[str], unknown: list[str], where: str) -> None:
    """A key with no column, beside a column that is no key. The message names a pair that look alike, if any do."""
    if not (absent and unknown):
        return
    key = next((each for each in absent if near_matches(each, unknown)), absent[0])
    column, *_ = near_matches(key, unknown) or unknown
    raise InvalidInput(
        f"{where}: there is no column for the key {key!r}, and the column {column[:80]!r} is not a key. "
        f"Correct its name, or add an empty column {key!r} to leave that criterion unanswered."
    )


def _rater_column(columns: Collection[str], names: GivenNames, keys: Collection[str], where: str) -> str | None:
    """None if a name may stand in for it."""
    if names.rater_column or find_column(RATER, columns, where):
        return require_column(names.rater_column or RATER, columns, where, "rater_column")
    if names.rater:
        return None
    key_spellings = set(map(plain, keys))
    likely = [name for name in columns if plain(name) not in key_spellings and _may_name_raters(plain(name))]
    if names.file and not likely:
        return None
    near = f" Did you mean {likely[0][:40]!r}?" if likely else ""
    raise InvalidInput(
        f"{where}: there is no column {RATER!r}.{near} Name the one to use with ",
        spell("rater_column"),
        ". If one person gave all these ratings, name them with ",
        spell("rater"),
        ".",
    )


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
