"""Where a command finds its catalog, its rubric and its stack. boto3 is imported only if there is a stack."""

from __future__ import annotations

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rubric_engine.errors import InvalidInput, InvalidRubric, unknown_name
from rubric_engine.files.documents import load_rubric, rubric_of_document
from rubric_engine.files.folder_catalog import load_catalog
from rubric_engine.judging.catalog import KINDS, Catalog, Kind, MemoryCatalog
from rubric_engine.rubrics.rubric import Rubric
from rubric_engine.rubrics.version import RubricVersion
from rubric_engine.spelling import spell

if TYPE_CHECKING:
    from rubric_engine.aws.client.stack_client import StackClient

GivenRubric = RubricVersion | Rubric | Mapping[str, Any] | str | PathLike[str] | None


def connect(stack: str) -> StackClient:
    from rubric_engine.aws.client.stack_client import StackClient
    from rubric_engine.aws.stack import Stack

    return StackClient(Stack.named(stack).check_release())


def open_catalog(folder: Path | None, client: StackClient | None) -> Catalog:
    """A folder, else the stack's table, else only the shipped prompts."""
    if folder is not None:
        return load_catalog(folder)
    return client.catalog if client else MemoryCatalog()


def browse(folder: Path | None, stack: str | None) -> Catalog:
    return open_catalog(folder, connect(stack) if stack and folder is None else None)


def rubric_from(given: GivenRubric, has_catalog: bool) -> RubricVersion | str | None:
    """The rubric itself, a name to look up, or None for `-`: the link's, or each subject's own."""
    if given is None or given == "-":
        return None
    if isinstance(given, RubricVersion):
        return given
    if isinstance(given, Rubric):
        return RubricVersion(rubric=given)
    if isinstance(given, Mapping):
        return rubric_of_document(given, "rubric")
    if not isinstance(given, str | PathLike) or not str(given).isprintable():
        raise InvalidRubric("rubric: should be a path, a name in the catalog, a dict or a Rubric")
    path = Path(given).expanduser()
    is_file = path.suffix.lower() in {".yaml", ".yml", ".json"} or path.is_file()
    return given if isinstance(given, str) and has_catalog and not is_file else load_rubric(path)


def one_rubric(given: str, folder: Path | None, client: StackClient | None) -> RubricVersion:
    """The rubric of a sheet, of ratings or of a rescore, where no subject's own can stand in."""
    named = rubric_from(given, bool(folder or client))
    catalog = open_catalog(folder, client)
    if named is None:
        raise InvalidInput("Name the rubric: a file, or a name in the catalog.")
    return catalog.rubric(named) if isinstance(named, str) else named


def kind_argument(given: str) -> Kind:
    for kind in KINDS:
        if given.lower() in {kind, f"{kind}s"}:
            return kind
    raise unknown_name("kind of record", given, KINDS)


def require_stack(stack: str | None) -> StackClient:
    if not stack:
        raise InvalidInput("Name a stack with ", spell("stack"), ", or a run folder with ", spell("run"), ".")
    return connect(stack)
