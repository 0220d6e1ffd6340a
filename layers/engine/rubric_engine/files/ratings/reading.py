"""Many raters' files as one list of ratings: tables, and what the rating page saves."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from rubric_engine.errors import InvalidInput
from rubric_engine.files.ratings.rating import Rating
from rubric_engine.files.ratings.saved import SavedAnswer, is_saved_by_a_page, newest_ratings, read_saved_answers
from rubric_engine.files.ratings.table import read_ratings, spelling_warnings
from rubric_engine.judging.raters import RaterNames, rater_key
from rubric_engine.rubrics.version import RubricVersion
from rubric_engine.spelling import spell

# What browsers and file managers add to the name of a second copy.
_COPY = re.compile(r"( ?\(\d+\)|( -)? copy( \d+)?)+$", re.IGNORECASE)


@dataclass(frozen=True)
class TableOptions:
    """`rater` stands in for a missing column."""

    id_column: str | None = None
    rater_column: str | None = None
    sheet: str | None = None
    rater: str | None = None


def read_rating_files(
    paths: Sequence[Path], version: RubricVersion, options: TableOptions, warn: Callable[[str], None]
) -> list[Rating]:
    """One rating for each subject and rater, whatever the order of the files and however often one is given."""
    tables: dict[Path, list[Rating]] = {}
    saved: list[SavedAnswer] = []
    for path in dict.fromkeys(paths):
        if path.suffix.lower() in (".html", ".htm"):
            raise InvalidInput(
                f"{path}: a page holds no ratings. Ask the rater for the file that its Save button gives."
            )
        if is_saved_by_a_page(path):
            saved += read_saved_answers(path, version.rubric, warn)
        else:
            columns = (options.id_column, options.rater_column)
            tables[path] = read_ratings(path, version, *columns, options.sheet, warn, options.rater)

    _refuse_other_texts(saved)
    _refuse_like_names(tables)
    placed = [(path, rating) for path, ratings in tables.items() for rating in ratings]
    names = RaterNames(sorted({each.rater for each in saved} | {each.rater for _, each in placed}))
    placed = [(path, replace(each, rater=names.spelling(each.rater))) for path, each in placed]
    from_pages = newest_ratings((replace(each, rater=names.spelling(each.rater)) for each in saved), warn)
    placed += [(rating.page.file, rating) for rating in from_pages if rating.page]
    ratings = list(_each_once(placed))
    if not any(rating.candidates for rating in ratings):
        raise InvalidInput(f"{paths[0]}: there are no ratings. It was saved before anything was rated.")

    told = {warning for each in tables.values() for warning in spelling_warnings(each)}
    for warning in spelling_warnings(ratings):
        if warning not in told:
            warn(warning)
    others = sorted({rating.rater for rating in ratings if rater_key(rating.rater) != rater_key(options.rater)})
    if options.rater and others:
        warn(f"{spell('rater')} stands in only where a file names no rater, so {others[0]!r} keeps that name.")
    return ratings


def _each_once(placed: Sequence[tuple[Path, Rating]]) -> Iterator[Rating]:
    """What one file says is unread holds for every rating of that subject."""
    unread = {rating.subject_id: rating.unread for _, rating in placed if rating.unread}
    seen: dict[tuple[str, str], tuple[Path, Rating]] = {}
    for path, rating in placed:
        first_path, first = seen.setdefault((rating.subject_id, rating.rater), (path, rating))
        if first is rating:
            yield replace(rating, unread=rating.unread or unread.get(rating.subject_id, ()))
        elif (first.candidates, first.comment) != (rating.candidates, rating.comment):
            raise InvalidInput(
                f"{first_path} and {path} differ in how {rating.rater!r} rated {rating.subject_id!r}, and a table does "
                "not say when. Score the older file first and then the newer, which replaces it."
            )


def _refuse_other_texts(answers: Iterable[SavedAnswer]) -> None:
    seen: dict[str, SavedAnswer] = {}
    for answer in answers:
        first = seen.setdefault(answer.subject_id, answer)
        if first.mark.text_hash != answer.mark.text_hash:
            raise InvalidInput(
                f"{first.mark.file} and {answer.mark.file} rate different texts under the ID {answer.subject_id!r}. "
                "Score them into separate folders."
            )


def _refuse_like_names(tables: Mapping[Path, list[Rating]]) -> None:
    """`ratings.csv` and `ratings (1).csv` could be two raters' files, or one rater's file twice."""
    seen: dict[str, Path] = {}
    for path, ratings in tables.items():
        if not ratings[0].is_named_after_its_file:
            continue
        first = seen.setdefault(rater_key(_COPY.sub("", ratings[0].rater)), path)
        if not first.samefile(path):
            raise InvalidInput(
                f"{first} and {path} name no rater, and could be by one person or by two. "
                "Name each file after its rater, or score each with ",
                spell("rater"),
                ".",
            )
