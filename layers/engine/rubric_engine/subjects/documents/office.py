"""DOCX, PPTX and XLSX: the order in which each one's parts are read."""

import re

from docx.oxml import parse_xml
from lxml import etree

from rubric_engine.subjects.documents.document import Reading, Unreadable
from rubric_engine.subjects.documents.markup import Element, local_name, relationship_of
from rubric_engine.subjects.documents.package import ROOT, Package
from rubric_engine.subjects.documents.workbook import read_workbook

_HEADING = re.compile(r"Heading ([1-9])")


def read_office_file(data: bytes, reading: Reading) -> None:
    package = Package(data, reading)
    main = package.related(ROOT, "officeDocument")
    if main is None:
        raise Unreadable("it is an archive, or is damaged")
    if main.endswith(".bin"):
        raise Unreadable("it is a binary workbook (XLSB)")
    root = package.tree(main)
    read = {"document": _read_text, "presentation": _read_slides, "workbook": read_workbook}.get(local_name(root.tag))
    if read is None:
        raise Unreadable("it is an Office file of a kind that is not read")
    read(package, main, root)
    package.read_rest()


def _read_text(package: Package, main: str, root: Element) -> None:
    """It has no pages until a program lays it out."""
    if name := package.related(main, "styles"):
        with package.part(name):
            package.prefixes = _prefixes(etree.tostring(package.tree(name)))
    package.read(main, root, "body", keeps_empty=True)


def _prefixes(styles: bytes) -> dict[str, str]:
    """Headings and list items, as in Markdown. A style's id is in the author's language, and its name in English."""
    root = parse_xml(styles)
    if not hasattr(root, "style_lst"):
        return {}
    names = {style.styleId: style.name_val or "" for style in root.style_lst}
    prefixes = {key: "- " for key, name in names.items() if name.startswith(("List Bullet", "List Number"))}
    headings = {key: _HEADING.fullmatch(name.capitalize()) for key, name in names.items()}
    return prefixes | {key: f"{'#' * int(level[1])} " for key, level in headings.items() if level}


def _read_slides(package: Package, main: str, root: Element) -> None:
    reading, relationships = package.reading, package.relationships(main)
    slides = root.findall("{*}sldIdLst/{*}sldId")
    reading.spend(len(slides), "pages")
    for number, listed in enumerate(slides, 1):
        reading.turn_to(number)
        found = relationships.get(relationship_of(listed) or "")
        name = found.target if found else f"/slide {number}"
        with package.part(name):
            slide = package.tree(name)
            package.read(
                name, slide, "hidden slide" if slide.get("show") in ("0", "false") else "slide", keeps_empty=True
            )
    reading.turn_to(None)

    used = list(package.layouts)
    for layout in used:
        package.follow(layout)
    package.read(main, root, "presentation")
    followed = len(used)
    while followed < len(package.layouts):
        waiting = list(package.layouts)[followed:]
        followed += len(waiting)
        for layout in waiting:
            if layout.kind == "slideLayout" and not layout.is_external:
                package.pass_over_pictures(layout.target)  # No slide shows them.
            package.follow(layout)
