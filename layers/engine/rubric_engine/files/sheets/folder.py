"""The folder beside a sheet, for what no cell can hold: images, and texts too long to read in cells."""

from pathlib import Path

from rubric_engine import limits
from rubric_engine.files.sheets.subject_text import fields_to_read
from rubric_engine.records import digest
from rubric_engine.subjects.images import Image
from rubric_engine.subjects.subject import Subject
from rubric_engine.whole_files import replacing_bytes

IMAGES = "Images (to read)"

_MOST_OF_A_TEXT = 4 * limits.MIB
_MOST_OF_OTHER_SUBJECTS = 160_000


class SheetFolder:
    """Files are named by their content, so a sheet written again leaves those of an older one as they were."""

    def __init__(self, sheet: Path) -> None:
        self.path = sheet.with_name(f"{sheet.stem}-files")
        self.is_used = False

    def cells_of(self, subject: Subject) -> dict[str, str]:
        """By heading. Whatever goes into the folder is named in its cell."""
        most = _MOST_OF_A_TEXT if subject.is_plain else _MOST_OF_OTHER_SUBJECTS
        fields = fields_to_read(subject)
        cells = {field: text if len(text) <= most else self._long_text(text) for field, text in fields.items()}
        return cells | {IMAGES: "\n".join(self._image(*each) for each in enumerate(subject.images))}

    def _long_text(self, text: str) -> str:
        place = self._keep(f"{digest(text)[:16]}.txt", text.encode())
        return f"This has {len(text):,} characters, too many for a sheet. Read it in {place}"

    def _image(self, position: int, image: Image) -> str:
        role = "" if image.is_judged else f" ({image.place})"
        return f"Image {position}{role}: {self._keep(Path(image.path).name, image.require_data())}"

    def _keep(self, name: str, data: bytes) -> str:
        self.path.mkdir(parents=True, exist_ok=True)
        with replacing_bytes(self.path / name, flushed=False) as file:
            file.write(data)
        self.is_used = True
        return f"{self.path.name}/{name}"
