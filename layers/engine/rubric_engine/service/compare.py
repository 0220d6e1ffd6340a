"""Comparing two run folders, and deciding whether the new one may be released."""

from pathlib import Path

from rubric_engine.errors import InvalidInput
from rubric_engine.local.run_folder import RunFolder
from rubric_engine.rendering.comparison import comparison_markdown
from rubric_engine.spelling import spell
from rubric_engine.stats.comparison.changes import compare
from rubric_engine.stats.comparison.release_gate import Conditions, ReleaseDecision, decide
from rubric_engine.stats.facts.run import facts_of
from rubric_engine.whole_files import replacing


def compare_runs(
    base: Path, new: Path, conditions: Conditions, seed: int = 0, out: Path | None = None
) -> ReleaseDecision:
    """`out` gets a Markdown summary, whatever the decision."""
    if out is not None and out.suffix.lower() != ".md":
        raise InvalidInput(
            f"{out}: the summary is Markdown, so the name should end in .md. For JSON, use ", spell("json"), "."
        )
    folders = [RunFolder(base), RunFolder(new)]
    before, after = map(facts_of, folders)
    decision = decide(compare(before, after, seed, conditions.criteria), conditions)
    if out is not None:
        out.parent.mkdir(parents=True, exist_ok=True)
        with replacing(out) as file:
            file.write(comparison_markdown(decision, before.name, after.name))
    return decision
