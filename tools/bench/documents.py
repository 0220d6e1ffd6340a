"""Large documents, and documents that are made to be costly, each given to the real command under a cap of 1 GB.

The rule is `Contains`, so no model is asked. CPU time and peak memory include the process that reads the document.
"""

import json
import random
import struct
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterable
from io import BytesIO
from itertools import chain, repeat
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import docx
from fpdf import FPDF
from openpyxl import Workbook
from PIL import Image

from tools.bench.measure import measure

MB = 1_000_000
RUBRIC = Path(sys.executable).with_name("rubric")
RULED = "Name: r\nPassThreshold: 1\nCriteria: [{Key: a, Rule: {Contains: finally}}]\n"

_CAPPED = 'ulimit -v 1000000; "$@" >said 2>&1; true'
_WORDS = ["the", "report", "finds", "that", "revenue", "grew", "in", "every", "region", "except", "northern", "stores"]
_BODY = '<w:document xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"><w:body>'
_SPREADSHEET = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
_SHEET = f"<worksheet {_SPREADSHEET}><sheetData>"


def _saved(document: Any) -> bytes:
    file = BytesIO()
    document.save(file)
    return file.getvalue()


def _report(pages: int) -> bytes:
    """Each page has 50 full lines and the same logo."""
    chance, logo, made = random.Random(0), Image.effect_noise((200, 80), 60), FPDF()
    made.set_font("helvetica", size=10)
    for _ in range(pages):
        made.add_page()
        made.image(logo, 10, 5, 30)
        for line in range(50):
            made.text(10, 25 + 5 * line, " ".join(chance.choices(_WORDS, k=16)))
    made.text(10, 285, "finally")
    return bytes(made.output())


def _scans(pages: int) -> bytes:
    """A4 at 150 dots to the inch."""
    images = [Image.effect_noise((155, 219), 20 + page).resize((1240, 1754)) for page in range(pages)]
    file = BytesIO()
    images[0].save(file, "PDF", save_all=True, append_images=images[1:], resolution=150, quality=30)
    return file.getvalue()


def _figures(rows: int) -> bytes:
    """Ten cells to a row: texts, numbers and a formula."""
    chance, made = random.Random(0), Workbook(write_only=True)
    sheet = made.create_sheet()
    for row in range(1, rows + 1):
        texts = [f"{chance.choice(_WORDS)} {row}" for _ in range(4)]
        sheet.append([*texts, *(round(chance.random() * 1000, 2) for _ in range(5)), f"=SUM(E{row}:I{row})"])
    made.create_sheet("finally")
    return _saved(made)


def _one_far_cell() -> bytes:
    made = Workbook()
    made.worksheets[0]["XFD1048576"] = "finally"
    return _saved(made)


def _with_parts(blank: Any, parts: dict[str, Iterable[bytes]]) -> bytes:
    file = BytesIO()
    with ZipFile(BytesIO(_saved(blank))) as before, ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as after:
        for name, pieces in ({name: [before.read(name)] for name in before.namelist()} | parts).items():
            with after.open(name, "w") as part:
                part.writelines(pieces)
    return file.getvalue()


def _word(piece: str, times: int, start: str = "") -> bytes:
    body = chain([f"{start}{_BODY}".encode()], repeat(piece.encode(), times), [b"</w:body></w:document>"])
    return _with_parts(docx.Document(), {"word/document.xml": body})


def _sheet(row: str, times: int, text: str = "a") -> bytes:
    rows = chain([_SHEET.encode()], repeat(row.encode(), times), [b"</sheetData></worksheet>"])
    texts = f"<sst {_SPREADSHEET}><si><t>{text}</t></si></sst>".encode()
    listed = (
        '<Relationship Id="rId1" Type="/worksheet" Target="s.xml"/><Relationship Type="/sharedStrings" Target="t.xml"/>'
    )
    listing = f"<Relationships>{listed}</Relationships>".encode()
    return _with_parts(Workbook(), {"xl/s.xml": rows, "xl/t.xml": [texts], "xl/_rels/workbook.xml.rels": [listing]})


def _huge_picture() -> bytes:
    """Only its header says so."""
    file = BytesIO()
    Image.new("L", (64, 64)).save(file, "PNG")
    header = b"IHDR" + struct.pack(">II", 60_000, 60_000) + file.getvalue()[24:29]
    picture = file.getvalue()[:12] + header + zlib.crc32(header).to_bytes(4) + file.getvalue()[33:]
    return _with_parts(docx.Document(), {"word/media/huge.png": [picture]})


def _entities() -> bytes:
    levels = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(9))
    return _word("<w:p><w:r><w:t>&e9;</w:t></w:r></w:p>", 1, f'<!DOCTYPE d [<!ENTITY e0 "ha">{levels}]>')


def _pdf(page: str, *objects: bytes, pages: int = 1) -> bytes:
    """Further objects are numbered from 4."""
    bodies = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Kids[%b]/Count %d>>" % (b"3 0 R " * pages, pages),
        f"<</Type/Page/Parent 2 0 R{page}>>".encode(),
        *objects,
    ]
    numbered = b"".join(b"%d 0 obj\n%b\nendobj\n" % pair for pair in enumerate(bodies, 1))
    return b"%PDF-1.7\n" + numbered + b"trailer\n<</Root 1 0 R>>\n%%EOF\n"


def _stream(piece: bytes, times: int = 1, entries: str = "", packings: int = 1) -> bytes:
    packer = zlib.compressobj(1)
    packed = b"".join([*map(packer.compress, repeat(piece, times)), packer.flush()])
    packed = zlib.compress(packed) if packings > 1 else packed
    heading = f"<</Filter[{'/FlateDecode' * packings}]/Length {len(packed)}{entries}>>"
    return b"%b\nstream\n%b\nendstream" % (heading.encode(), packed)


def _forms_in_forms() -> bytes:
    form = "/Subtype/Form/BBox[0 0 9 9]/Resources<</XObject<</X {} 0 R>>>>"
    forms = [_stream(b"/X Do ", 10, form.format(number + 1)) for number in range(5, 14)]
    last = _stream(b"0 0 9 9 re f", entries=form.format(3))
    return _pdf("/Contents 4 0 R/Resources<</XObject<</X 5 0 R>>>>", _stream(b"/X Do"), *forms, last)


def _pdf_with_a_huge_image() -> bytes:
    image = "/Subtype/Image/Width 30000/Height 30000/ColorSpace/DeviceGray/BitsPerComponent 8"
    page = "/Contents 4 0 R/Resources<</XObject<</X 5 0 R>>>>"
    return _pdf(page, _stream(b"500 0 0 500 0 0 cm /X Do"), _stream(bytes(15_000) + b"\xff" * 15_000, 30_000, image))


_SHARED = '<c t="s"><v>0</v></c>'
DOCUMENTS: list[tuple[str, str, Callable[[], bytes]]] = [
    ("A PDF of 1 page", "pdf", lambda: _report(1)),
    ("A PDF of 300 pages", "pdf", lambda: _report(300)),
    ("A PDF of 60 scanned pages", "pdf", lambda: _scans(60)),
    ("A workbook of 100,000 cells", "xlsx", lambda: _figures(10_000)),
    (
        "A DOCX of 20,000 paragraphs",
        "docx",
        lambda: _word(f"<w:p>{'<w:r><w:t>finally </w:t></w:r>' * 8}</w:p>", 20_000),
    ),
    ("One cell, at XFD1048576", "xlsx", _one_far_cell),
    ("A DOCX that unpacks to 1 GB", "docx", lambda: _word(" " * MB, 1000)),
    ("A DOCX of 5 million paragraphs", "docx", lambda: _word("<w:p/>" * 1000, 5000)),
    ("A DOCX just within the limit of tags", "docx", lambda: _word("<w:p/>" * 1000, 1490)),
    ("A DOCX of 50,000 parts", "docx", lambda: _with_parts(docx.Document(), {f"{n}": [] for n in range(50_000)})),
    ("A DOCX with XML entities", "docx", _entities),
    ("A picture of 60,000 pixels square", "docx", _huge_picture),
    ("A sheet of 1.2 million cells", "xlsx", lambda: _sheet(f"<row>{'<c><v>1</v></c>' * 100}</row>", 12_000)),
    ("A row of 5 million cells", "xlsx", lambda: _sheet(f"<row>{'<c/>' * 5 * MB}</row>", 1)),
    ("One long text in 500,000 cells", "xlsx", lambda: _sheet(f"<row>{_SHARED * 100}</row>", 5000, "a" * 32_000)),
    ("A PDF of 100,000 pages", "pdf", lambda: _pdf("", pages=100_000)),
    (
        "A PDF page of 30 km square",
        "pdf",
        lambda: _pdf("/MediaBox[0 0 85000000 85000000]/Contents 4 0 R", _stream(b"0 0 40000000 40000000 re f")),
    ),
    ("A PDF that unpacks to 1 GB", "pdf", lambda: _pdf("/Contents 4 0 R", _stream(b" " * MB, 1000))),
    ("That PDF, packed twice", "pdf", lambda: _pdf("/Contents 4 0 R", _stream(b" " * MB, 1000, packings=2))),
    ("A PDF of a billion forms in forms", "pdf", _forms_in_forms),
    ("A PDF image of 30,000 pixels square", "pdf", _pdf_with_a_huge_image),
]


def run() -> None:
    for name, ending, make in DOCUMENTS:
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            (folder / "r.yaml").write_text(RULED)
            (folder / "s").mkdir()
            (folder / "s" / f"a.{ending}").write_bytes(make())
            command: list[str | Path] = [
                RUBRIC,
                "evaluate",
                "r.yaml",
                "s",
                "--evaluator",
                "Deterministic",
                "--out",
                "run",
            ]
            cost = measure(["/bin/sh", "-c", _CAPPED, "sh", *command], {}, folder)
            print(f"{name:38}{cost}  {_outcome(folder)[:150]}", flush=True)


def _outcome(folder: Path) -> str:
    stored = folder / "run" / "evaluations.jsonl"
    if not stored.exists():
        return f"NOT JUDGED: {(folder / 'said').read_text()[-130:]}"
    evaluation = json.loads(stored.read_text())
    return ": ".join([evaluation["Outcome"], *(each["Reason"] for each in evaluation.get("Unread", []))])
