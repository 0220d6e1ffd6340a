"""The steps of a run, whichever convention or log they were read from."""

from dataclasses import dataclass, field

from rubric_engine.files.traces.pieces import Message, Piece


@dataclass(kw_only=True, eq=False)
class Step:
    """`place` names it for the user. `agent` is the name of the agent that took it.

    `is_a_check` says that it lies within a guardrail or an evaluator.
    """

    place: str
    start: int = 0
    end: int = 0
    agent: str | None = None
    is_a_check: bool = False


@dataclass(kw_only=True, eq=False)
class ModelCall(Step):
    """`is_all_new` says that the provider keeps the history, so that `sent` repeats none of it.

    `settings` stands for a logged request's model, tools and format of reply.
    """

    sent: list[Message]
    received: list[Message]
    is_all_new: bool = False
    has_failed: bool = False
    settings: str = ""


@dataclass(kw_only=True, eq=False)
class ToolRun(Step):
    """`result` is None if it was not captured."""

    call: Piece
    result: Piece | None


@dataclass(kw_only=True, eq=False)
class AgentRun(Step):
    """What an agent or a whole application was asked and answered.

    `has_model_calls` says that the model calls within it were captured, and tell its story better.
    `data` is what it returned as a list or an object, apart from any messages.
    """

    sent: list[Message] = field(default_factory=list)
    received: list[Message] = field(default_factory=list)
    has_model_calls: bool = False
    data: object = None
