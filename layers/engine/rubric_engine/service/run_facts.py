"""Streaming a run folder into the facts that `compare` and `agreement` need."""

from rubric_engine.local.run_folder import RUBRICS, RunFolder, read_records
from rubric_engine.records import well_formed
from rubric_engine.rubrics.version import RubricVersion
from rubric_engine.stats.facts.run import RunFacts


def facts_of(folder: RunFolder) -> RunFacts:
    rubrics = read_records(folder.path / RUBRICS, RubricVersion)
    name = well_formed(str(folder.path))
    facts = RunFacts(name, folder.evaluations(), rubrics, folder.subjects(), folder.run.models)
    found = len(facts.rows) + facts.retired
    if found != folder.run.evaluations:
        facts.warnings.append(
            f"{name} holds {found:,} evaluations, but its run wrote {folder.run.evaluations:,}. "
            "The folder was edited, or copied in part."
        )
    return facts
