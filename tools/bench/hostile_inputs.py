"""Files that are made to be costly, each given to the real command under a memory cap of 1 GB."""

import random
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from itertools import chain, repeat
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from openpyxl import Workbook

from tools.bench.measure import measure

MB = 1_000_000
RUBRIC = Path(sys.executable).with_name("rubric")
RULED = "Name: r\nCriteria: [{Key: a, Rule: {Contains: x}}]\n"

# The command's status and message go to a file, since a refusal is one of the right results here.
_CAPPED = 'ulimit -v 1000000; "$@" >said 2>&1; echo "exit $?" >>said'
_SHEET = "xl/worksheets/sheet1.xml"
_HEADER = '<row><c t="inlineStr"><is><t>ID</t></is></c><c t="inlineStr"><is><t>Text</t></is></c></row>'

Make = Callable[[Path], None]


def _text(start: str, piece: str, times: int, end: str = "") -> Make:
    def make(path: Path) -> None:
        with path.open("w") as file:
            file.writelines(chain([start], repeat(piece, times), [end]))

    return make


def _workbook(rows: Callable[[], Iterable[str]]) -> Make:
    def make(path: Path) -> None:
        blank = path.with_name("blank.xlsx")
        Workbook().save(blank)
        start = f'<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"><sheetData>{_HEADER}'
        with ZipFile(blank) as before, ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as after:
            for name in set(before.namelist()) - {_SHEET}:
                after.writestr(name, before.read(name))
            with after.open(_SHEET, "w", force_zip64=True) as sheet:
                for piece in chain([start], rows(), ["</sheetData></worksheet>"]):
                    sheet.write(piece.encode())

    return make


def _huge_cell() -> Iterable[str]:
    return chain(['<row><c><v>1</v></c><c t="inlineStr"><is><t>'], repeat("a" * MB, 1000), ["</t></is></c></row>"])


def _far_cells(count: int, content: str) -> Make:
    row = '<row r="{0}"><c><v>{0}</v></c><c><v>1</v></c><c r="XFD{0}" s="0">' + content + "</c></row>"
    return _workbook(lambda: map(row.format, range(2, count + 2)))


def _parquet(texts: str) -> Make:
    """Written by another process, which takes the memory that it needs with it."""
    write = f"import sys, pyarrow as a, pyarrow.parquet as p; p.write_table(a.table({{'Text': {texts}}}), sys.argv[1]"

    def make(path: Path) -> None:
        subprocess.run([sys.executable, "-c", f"{write}, compression='zstd', store_schema=False)", path], check=True)

    return make


def _folder(path: Path) -> None:
    path.mkdir()
    _text("", "a" * MB, 700)(path / "one.txt")


def _merges(count: int) -> Make:
    return _text("Name: r\nCriteria:\n- &a {Key: a}\n- Key: b\n", "  <<: *a\n", count)


def _pattern(pattern: str) -> Make:
    return _text(f"Name: r\nCriteria: [{{Key: a, Rule: {{Pattern: '{pattern}'}}}}]\n", "", 0)


SUBJECTS: list[tuple[str, str, Make]] = [
    ("A JSON line of 700 MB", "s.jsonl", _text('{"ID": "1", "Text": "', "a" * MB, 700, '"}\n')),
    ("A JSON list with an item of 700 MB", "s.json", _text('[{"ID": "1", "Text": "', "a" * MB, 700, '"}]')),
    (
        "A JSON list of 200 MB on one line",
        "s.json",
        _text("[", f'{{"Text": "{"a " * 5000}"}},', 20_000, '{"Text": ""}]'),
    ),
    ("A JSON line of 10 million lists", "s.jsonl", _text('{"Text": "a", "Data": [', "[]," * MB, 10, "[]]}")),
    ("A JSON line just within that limit", "s.jsonl", _text('{"Text": "a", "Data": [', "[]," * 1200, 1000, "[]]}")),
    (
        "A message of 2.4 million parts",
        "s.jsonl",
        _text('{"Messages": [{"role": "user", "content": [', '"a",' * 1000, 2400, '"a"]}]}'),
    ),
    ("A CSV line of 700 MB", "s.csv", _text("ID,Text\n1,", "a" * MB, 700)),
    ("A CSV quote left open for 700 MB", "s.csv", _text('ID,Text\n1,"', ("a" * 999 + "\n") * 1000, 700)),
    ("A CSV row of 10 million cells", "s.csv", _text("ID,Text\n", "ab," * MB, 10)),
    ("A workbook with a cell of 1 GB", "s.xlsx", _workbook(_huge_cell)),
    ("A workbook row of 100 million cells", "s.xlsx", _workbook(lambda: chain(["<row>"], repeat("<c/>" * MB, 100)))),
    ("An empty cell in XFD, 10,000 rows", "s.xlsx", _far_cells(10_000, "")),
    ("An empty cell in XFD, 40,000 rows", "s.xlsx", _far_cells(40_000, "")),
    ("A filled cell in XFD, 10,000 rows", "s.xlsx", _far_cells(10_000, "<v>1</v>")),
    ("A Parquet cell of 300 MB", "s.parquet", _parquet("['a' * 300_000_000]")),
    ("That cell among 1,000 rows", "s.parquet", _parquet("['a'] * 999 + ['a' * 300_000_000]")),
    (
        "Parquet: 20 MB, 1,000 times",
        "s.parquet",
        _parquet("a.DictionaryArray.from_arrays([0] * 1000, ['a' * 20_000_000])"),
    ),
    ("Parquet of 20,000 rows", "s.parquet", _parquet("[f'{n} ' * 200 for n in range(20_000)]")),
    ("A folder with a file of 700 MB", "s", _folder),
]
RUBRICS: list[tuple[str, str, Make]] = [
    ("YAML of 700 MB", "r.yaml", _text("Name: ", "a" * MB, 700)),
    ("YAML with 20,000 merge keys", "r.yaml", _merges(20_000)),
    ("YAML with 80,000 merge keys", "r.yaml", _merges(80_000)),
    ("Broken YAML on a line of 4 MB", "r.yaml", _text("Name: ", "a: b ", 800_000, "{\n- x")),
    ("Pattern: [ab]*a[ab]{3000}c", "r.yaml", _pattern("[ab]*a[ab]{3000}c")),
]


def run() -> None:
    for name, file, make in SUBJECTS:
        _try(name, file, make, ["sheet", "ruled.yaml", file, "--sample", "1", "--out", "sheet.csv"])
    for name, file, make in RUBRICS:
        _try(name, file, make, ["validate", file])
    _try("The widest Pattern allowed, on 4 MB", "r.yaml", _wide_pattern(512, 4 * MB), _RULES_ONLY)
    _try("That Pattern on 50 MB", "r.yaml", _wide_pattern(512, 50 * MB), _RULES_ONLY)
    _try("The widest Pattern allowed on 50 MB", "r.yaml", _wide_pattern(42, 50 * MB), _RULES_ONLY)


_RULES_ONLY = ["evaluate", "r.yaml", "s.csv", "--evaluator", "Deterministic", "--out", "run"]


def _wide_pattern(width: int, size: int) -> Make:
    def make(path: Path) -> None:
        _pattern(f"[ab]*a[ab]{{{width - 1}}}c")(path)
        _text("ID,Text\n1,", "".join(random.Random(0).choices("ab", k=MB)), size // MB)(path.with_name("s.csv"))

    return make


def _try(name: str, file: str, make: Make, arguments: list[str]) -> None:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        (folder / "ruled.yaml").write_text(RULED)
        make(folder / file)
        cost = measure(["/bin/sh", "-c", _CAPPED, "sh", RUBRIC, *arguments], {}, folder)
        *said, status = (folder / "said").read_text().splitlines()
    outcome = next((line for line in said if line.startswith("Wrote")), said[-1] if said else "")
    print(f"{name:38}{cost}  {status}: {outcome[:150]}", flush=True)
