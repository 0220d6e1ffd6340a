"""`rubric evaluators`"""

from rubric_engine.cli.terminal import note, say_table
from rubric_engine.evaluators.registry import broken_plugins, registered_evaluators


def run() -> None:
    """List each evaluator's name and type, and whether the engine runs it."""
    rows = [
        (kind.evaluator_name, kind.evaluator_type, "yes" if kind.is_automated else "no")
        for kind in registered_evaluators()
    ]
    say_table(["Name", "Type", "Automated"], rows)
    for fault in broken_plugins():
        note(f"Warning: {fault}")
