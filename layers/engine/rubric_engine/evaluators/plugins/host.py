"""The evaluation that a plug-in is working on. Every call that the plug-in makes belongs to it."""

from contextvars import ContextVar
from dataclasses import dataclass

from rubric_engine.judging.caller import Caller
from rubric_engine.judging.history import CallHistory
from rubric_engine.judging.prompt_run import Error


@dataclass
class Host:
    """`stopped` is set once the plug-in has been denied a call. Whatever it then returns is no score."""

    history: CallHistory
    caller: Caller
    stopped: Error | None = None


current_host: ContextVar[Host | None] = ContextVar("current_host", default=None)
"""Set while `evaluate_rubric` runs, so that even a runner of the plug-in's own obeys the cap and the budget."""
