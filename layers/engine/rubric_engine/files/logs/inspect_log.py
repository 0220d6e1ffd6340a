"""Inspect's logs, as `.eval` archives or as JSON. Each epoch of each sample is a run."""

import copy
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, is_zipfile

from rubric_engine import limits
from rubric_engine.errors import InvalidInput
from rubric_engine.files.logs.folder import LogFolder, Runs
from rubric_engine.files.logs.inspect_sample import read_sample
from rubric_engine.files.logs.records import Damaged, Record, decoded, object_in, records_in, too_large
from rubric_engine.files.logs.run import Run
from rubric_engine.files.opening import unpacking_zstd
from rubric_engine.files.traces.outcomes import Broken
from rubric_engine.subjects.reading.written import as_text

_ZIP_ZSTD = 93
_ZIP_FAULTS = (BadZipFile, EOFError, NotImplementedError, RuntimeError, ValueError, OSError, zlib.error)


def read(files: list[Path], folder: LogFolder) -> Runs:
    return folder.each(files, partial(_runs, folder))


def _runs(folder: LogFolder, path: Path) -> Runs:
    if path.suffix.lower() == ".eval" or (path.is_file() and is_zipfile(path)):
        try:
            archive = ZipFile(path)
        except (BadZipFile, NotImplementedError, ValueError):
            raise InvalidInput(f"{path}: the archive is damaged or cut short") from None
        with archive:
            name = "header.json" if "header.json" in archive.namelist() else "_journal/start.json"
            header = object_in(_Entries(archive, path).value(name))
            yield from _samples(path, header, _archived_samples(archive, path), folder)
        return
    for place, log in records_in(path):
        if isinstance(log, Damaged):
            yield Broken(log.error)
        elif not object_in(log, "eval"):
            yield Broken(f"{path}, {place}: this is not an Inspect log, because it has no eval")
        else:
            yield from _samples(path, log, log["samples"] if isinstance(log.get("samples"), list) else [], folder)


def _samples(path: Path, header: Record, samples: Iterable[object], folder: LogFolder) -> Runs:
    about = object_in(header, "eval")
    count = 0
    for count, sample in enumerate(samples, 1):
        if not isinstance(sample, dict):
            yield sample if isinstance(sample, Broken) else Broken(f"{path}, sample {count}: should be a JSON object")
            continue
        group = f"{as_text(about.get('task') or path.stem)}/{as_text(sample.get('id', count))}"
        run = Run(path, f"{group}/{as_text(sample.get('epoch', 1))}", group)
        run.describe(task=about.get("task"), model=about.get("model"), epoch=sample.get("epoch"))
        try:
            read_sample(sample, run)
            run.time = run.time or about.get("created")
            yield run
        except (InvalidInput, RecursionError) as error:
            yield Broken(f"{path}, {run.id[:80]}: {error}")

    expected = object_in(header, "results").get("total_samples")
    if not count:
        yield Broken(f"{path}: the log holds no samples")
    elif header.get("status") != "success":
        folder.notes.append(f"{path}: the evaluation did not run to its end, so some samples may be missing.")
    elif isinstance(expected, int) and count < expected:
        folder.notes.append(f"{path}: the evaluation had {expected:,} samples, and the log holds {count:,}.")


def _archived_samples(archive: ZipFile, path: Path) -> Iterator[object]:
    """A sample is one entry, or a folder of chunks. An entry that was written again replaces the earlier one."""
    chunks: dict[str, list[str]] = defaultdict(list)
    names = [name for name in dict.fromkeys(archive.namelist()) if name.startswith("samples/") and name[-1] != "/"]
    for name in names:
        before, epoch, after = name.rpartition("_epoch_")
        chunks[before + epoch + after.partition("/")[0]].append(name)
    for prefix, entries in chunks.items():
        try:
            read = _Entries(archive, path)
            yield read.value(prefix) if entries == [prefix] else read.chunked(prefix, entries)
        except InvalidInput as error:
            yield Broken(str(error))


class _Entries:
    """Reads the entries of one sample, and holds them to one limit."""

    def __init__(self, archive: ZipFile, path: Path) -> None:
        self._archive = archive
        self._path = path
        self._room = limits.UNPACKED_BYTES
        self._read: set[str] = set()

    def value(self, name: str) -> Any:
        where = f"{self._path}, {name[:120]}"
        self._read.add(name)
        try:
            data = self._unpacked(name, where)
        except KeyError:
            raise InvalidInput(f"{where}: the archive lacks it, so it is damaged or no Inspect log") from None
        except _ZIP_FAULTS:
            raise InvalidInput(
                f"{where}: the archive is damaged, or is packed in a way that Inspect does not"
            ) from None
        value = decoded(data, where)
        if isinstance(value, Damaged):
            raise InvalidInput(value.error)
        return value

    def chunked(self, prefix: str, names: list[str]) -> Record:
        sample = object_in(self.value(f"{prefix}/sample.json"))
        if self._has(f"{prefix}/metadata.json"):
            sample["metadata"] = self.value(f"{prefix}/metadata.json")
        pool, events, attachments = (
            self._sequence(f"{prefix}/{name}") for name in ("messages", "events", "attachments")
        )
        chunks = (name for name in names if Path(name).stem.isdecimal() and Path(name).parent.name != "calls")
        if not events or not self._read.issuperset(chunks):
            raise InvalidInput(f"{self._path}, {prefix[:120]}: a chunk is missing, so the archive is damaged")
        by_number = {str(number): text for number, text in enumerate(attachments)}
        return sample | {"message_pool": pool, "events": events, "attachments": by_number}

    def _sequence(self, prefix: str) -> list[object]:
        """Each chunk is named after the position of its first item."""
        items: list[object] = []
        while self._has(f"{prefix}/{len(items)}.json") and (chunk := self.value(f"{prefix}/{len(items)}.json")):
            items += chunk if isinstance(chunk, list) else [chunk]
        return items

    def _has(self, name: str) -> bool:
        return name in self._archive.NameToInfo

    def _unpacked(self, name: str, where: str) -> bytes:
        entry = self._archive.getinfo(name)
        self._room -= entry.file_size
        if self._room < 0:
            raise too_large(where)
        if entry.compress_type in (ZIP_STORED, ZIP_DEFLATED):
            with self._archive.open(entry) as file:
                return file.read(entry.file_size + 1)
        if entry.compress_type != _ZIP_ZSTD:
            raise NotImplementedError
        # Before Python 3.14, zipfile gives a zstd entry only if it is told that the entry is not packed.
        raw = copy.copy(entry)
        raw.compress_type, raw.file_size = ZIP_STORED, entry.compress_size
        del raw.CRC
        with self._archive.open(raw) as packed, unpacking_zstd(packed) as file:
            data = file.read(entry.file_size + 1)
        if zlib.crc32(data) != entry.CRC:
            raise BadZipFile
        return data
