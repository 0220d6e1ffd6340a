"""Leaves requests at each stage of the release's stack, and holds them there until it has been updated."""

from rubric_engine.aws.client.stack_client import StackClient
from rubric_engine.aws.tables.prompt_runs import PromptRuns
from rubric_engine.aws.workflow import Workflow
from tools.local_stack import LocalStack
from tools.upgrade.checks import wait_until
from tools.upgrade.script import CALLS, Script, request_for
from tools.upgrade.stored import send

BATCH = "in-flight"
HELD = ["held-each", "held-plugin"]
# A plug-in has no rounds: it waits inside its worker.
WAITING = [f"waiting-{kind}" for kind in CALLS if kind != "plugin"]
KILLED = ["killed-each"]
PLANNED = [f"planned-{kind}" for kind in CALLS]
QUEUED = [f"queued-{kind}" for kind in CALLS]
STAGES = {
    "in the request queue": QUEUED,
    "with their calls in the call queue": PLANNED,
    "with two replies stored and a call under way": HELD,
    "with two replies stored and a worker killed": KILLED,
    "waiting between rounds": WAITING,
}
EVERY = [name for names in STAGES.values() for name in names]

# In place of the queue's own timeout, for the message of the worker that is killed.
_HIDDEN_SECONDS = 30


def _switch(local: LocalStack, mapping: str, *, on: bool) -> None:
    local.client("lambda").update_event_source_mapping(UUID=local.resources[mapping], Enabled=on)


def leave_in_flight(local: LocalStack, script: Script) -> None:
    send(local, *(request_for(name, BATCH, ModelID="patient") for name in HELD))
    wait_until(lambda: script.held == set(HELD) and _have_two_replies(local, HELD), "calls to be under way")

    send(local, *(request_for(name, BATCH) for name in WAITING))
    wait_until(lambda: _are_between_rounds(local, WAITING), "executions to wait between rounds")

    hidden = {"VisibilityTimeout": str(_HIDDEN_SECONDS)}
    local.client("sqs").set_queue_attributes(QueueUrl=local.resources["CallQueue"], Attributes=hidden)
    send(local, *(request_for(name, BATCH, ModelID="hasty") for name in KILLED))
    wait_until(lambda: _have_two_replies(local, KILLED), "the worker that is to be killed to store its replies")
    script.may_kill.set()
    wait_until(lambda: script.lost, "a worker to be killed")

    _switch(local, "JudgeMapping", on=False)
    send(local, *(request_for(name, BATCH) for name in PLANNED))
    wait_until(lambda: all(_last_event(local, name) for name in PLANNED), "executions to start")

    _switch(local, "IntakeMapping", on=False)
    send(local, *(request_for(name, BATCH) for name in QUEUED))


def statuses(local: LocalStack) -> dict[str, str | None]:
    """None for a request that has no evaluation yet."""
    found = StackClient(local.stack).evaluations.get_many(EVERY)
    return {name: found[name].status if name in found else None for name in EVERY}


def let_go(local: LocalStack, script: Script) -> None:
    script.upgraded.set()
    _switch(local, "IntakeMapping", on=True)
    _switch(local, "JudgeMapping", on=True)


def _have_two_replies(local: LocalStack, names: list[str]) -> bool:
    return len(PromptRuns(local.stack).of(*names)) == 2 * len(names)


def _are_between_rounds(local: LocalStack, names: list[str]) -> bool:
    return all(_last_event(local, name) == "WaitStateEntered" for name in names)


def _last_event(local: LocalStack, name: str) -> str | None:
    stored = StackClient(local.stack).evaluations.get(name)
    workflow = Workflow(local.stack)
    if stored is None or workflow.state(stored) is None:
        return None
    history = local.stack.step_functions.get_execution_history(executionArn=workflow.execution_arn(stored))
    return history["events"][-1]["type"]
