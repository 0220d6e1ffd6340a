"""Which model of a chain has a call now."""

from collections.abc import Callable, Sequence

from rubric_engine.judging.call import Call
from rubric_engine.judging.fallbacks.chain import is_outage
from rubric_engine.judging.fallbacks.outages import Outages
from rubric_engine.judging.pacing.retry import next_try_at
from rubric_engine.judging.prompt_run import PromptRun


def route(chain: Sequence[Call], tries_of: Callable[[Call], Sequence[PromptRun]], outages: Outages) -> Call:
    """`tries_of` gives this attempt's tries. A call never goes back up its chain, and the last is always asked."""
    tried = [position for position, call in enumerate(chain) if tries_of(call)]
    for call in chain[max(tried, default=0) : -1]:
        if not _is_given_up(call, tries_of(call), outages):
            return call
    return chain[-1]


def note_health(call: Call, tries: Sequence[PromptRun], outages: Outages) -> None:
    """A model is down from when one call's retries end until it next answers."""
    last = tries[-1]
    if last.reply is not None:
        outages.note_answer(call.model, last.ended_at)
    elif _has_failed_for_good(call, tries, outages):
        outages.note_failure(call.model, last.ended_at)


def _is_given_up(call: Call, tries: Sequence[PromptRun], outages: Outages) -> bool:
    if not tries:
        return outages.health(call.model).is_resting
    note_health(call, tries, outages)  # On the stack, only the planner sees all of a call's tries.
    return _has_failed_for_good(call, tries, outages)


def _has_failed_for_good(call: Call, tries: Sequence[PromptRun], outages: Outages) -> bool:
    if not is_outage(tries[-1]):
        return False
    return outages.health(call.model).is_down or next_try_at(tries, call.model) is None
