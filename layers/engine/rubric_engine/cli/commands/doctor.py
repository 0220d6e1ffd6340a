"""`rubric doctor`"""

import typer

from rubric_engine.cli import options
from rubric_engine.cli.flags import settings_from
from rubric_engine.cli.terminal import QUALITY_GATE_FAILED, say
from rubric_engine.service.doctor.checks import examine_here
from rubric_engine.service.sources import open_catalog


def run(
    stack: options.DefaultStack = None, catalog: options.CatalogFolder = None, models: options.Models = None
) -> None:
    """Check a stack, or with none this machine's settings, ending with one tiny model call. Exit 1 on a fault."""
    settings = settings_from(None, None, models)
    if stack and catalog is None:
        from rubric_engine.service.doctor.on_stack import examine

        findings = examine(stack, settings)
    else:
        findings = examine_here(open_catalog(catalog, None), settings)
    healthy = True
    for finding in findings:
        say(f"{'ok  ' if finding.ok else 'FAIL'}  {finding.topic}: {finding.detail}")
        healthy &= finding.ok
    if not healthy:
        raise typer.Exit(QUALITY_GATE_FAILED)
