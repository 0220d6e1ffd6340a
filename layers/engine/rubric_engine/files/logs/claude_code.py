"""Claude Code's session files with their sub-agents' files, and what `--output-format stream-json` prints."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from rubric_engine.files.log_formats import first_records
from rubric_engine.files.logs.claude_session import Session
from rubric_engine.files.logs.folder import LogFolder, Runs
from rubric_engine.files.logs.records import Damaged, Record, decoded, object_in, records_in, text_in
from rubric_engine.files.logs.run import Run


def read(files: list[Path], folder: LogFolder) -> Runs:
    """A sub-agent's file is a run of its own only if its session is not there."""
    return folder.each(sorted(files, key=_is_a_sub_agents), partial(_runs, _SubAgentFiles(folder), folder))


def _is_a_sub_agents(path: Path) -> bool:
    return path.name.startswith("agent-") and ".jsonl" in path.suffixes


def _runs(sub_agents: "_SubAgentFiles", folder: LogFolder, path: Path) -> Iterator[Run]:
    session = Session(path, folder)
    for place, record in records_in(path):
        if not isinstance(record, Damaged) and session.is_over_before(record):
            yield session.finished()
            session = Session(path, folder)
        session.add(place, record)

    for file in [] if _is_a_sub_agents(path) else sub_agents.of(path, list(session.ids)):
        folder.used.add(file)
        name = file.name.partition(".")[0]
        session.add_sub_agent(
            name.removeprefix("agent-"), file, _description(file.with_name(f"{name}.meta.json"), folder)
        )
    yield session.finished()


def _description(path: Path, folder: LogFolder) -> Record:
    return object_in(decoded(folder.content(path) or b"{}", str(path)))


class _SubAgentFiles:
    """They are in `SESSION/subagents/` at any depth, or beside the session with its id inside."""

    def __init__(self, folder: LogFolder) -> None:
        self._folder = folder
        self._beside: dict[Path, dict[str, list[Path]]] = {}

    def of(self, path: Path, sessions: list[str]) -> list[Path]:
        names = dict.fromkeys([path.name.partition(".")[0], *filter(_is_a_plain_name, sessions)])
        found = [file for name in names for file in self._folder.files(path.parent / name / "subagents")]
        if path.parent not in self._beside:
            self._beside[path.parent] = self._by_session(path.parent)
        found += [file for session in sessions for file in self._beside[path.parent].get(session, ())]
        return list(dict.fromkeys(filter(None, map(self._folder.inside, filter(_is_a_sub_agents, found)))))

    def _by_session(self, parent: Path) -> dict[str, list[Path]]:
        files = defaultdict(list)
        beside = sorted([*parent.glob("agent-*.jsonl*"), *parent.glob("subagents/agent-*.jsonl*")])
        for file in filter(None, map(self._folder.inside, beside)):
            sessions = (text_in(record.get("sessionId")) for record in first_records(file))
            files[next(filter(None, sessions), "")].append(file)
        return files


def _is_a_plain_name(name: str) -> bool:
    return name.replace("-", "").replace("_", "").isalnum()
