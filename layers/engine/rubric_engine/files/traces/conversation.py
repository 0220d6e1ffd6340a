"""Plays a run's steps in order of time, and gives the conversation with everything in it once."""

import heapq
from collections import Counter, deque
from collections.abc import Hashable
from itertools import takewhile

from rubric_engine.files.traces.answer import AnswerFinder, replies_not_continued
from rubric_engine.files.traces.history import History
from rubric_engine.files.traces.ledger import Entry, Ledger
from rubric_engine.files.traces.outcomes import Gap, Notices, Remark
from rubric_engine.files.traces.pieces import Message
from rubric_engine.files.traces.steps import AgentRun, ModelCall, Step, ToolRun
from rubric_engine.files.traces.tool_pairing import call_that_ran


def conversation_of(steps: list[Step], notices: Notices, is_a_trace: bool) -> list[Entry]:
    """Steps with the same times stay in the order given."""
    player = _Player(notices)
    for step in _in_order(steps):
        player.finish_until(step.start)
        player.start(step)
    player.finish_all()
    if is_a_trace:
        player.answers.end_with_the_answer()
    else:
        player.answers.mark_possible_answers(replies_not_continued(steps))
    return player.ledger.entries


def _in_order(steps: list[Step]) -> list[Step]:
    """Clocks differ between processes, so a tool never runs before the model call that is known to ask for it."""
    places = {
        step: (step.start, -1 if isinstance(step, AgentRun) else step.end, index, 0) for index, step in enumerate(steps)
    }
    asked = [
        (piece.call_id, step)
        for step in steps
        if isinstance(step, ModelCall)
        for message in step.received
        for piece in message
        if piece.is_call and piece.call_id
    ]
    uses = Counter(call_id for call_id, _ in asked)
    askers = {call_id: step for call_id, step in asked if uses[call_id] == 1}
    for step in steps:
        if isinstance(step, ToolRun) and step.call.call_id in askers:
            places[step] = max(places[step], (*places[askers[step.call.call_id]][:3], 1))
    return sorted(steps, key=places.__getitem__)


class _Player:
    def __init__(self, notices: Notices) -> None:
        self.ledger = Ledger()
        self.answers = AnswerFinder(self.ledger, notices)
        self._notices = notices
        self._started = 0
        self._running: list[tuple[int, int, ToolRun | AgentRun, int]] = []
        self._running_calls: dict[ToolRun, Entry] = {}
        self._is_answered: dict[Hashable, bool] = {}
        self._without_result: dict[Entry, str] = {}
        self._last_model_call: ModelCall | None = None
        self._yet_to_say: dict[str, tuple[deque[Message], str | None]] = {}

    def start(self, step: Step) -> None:
        began = len(self.ledger.entries)
        if isinstance(step, ModelCall):
            self._call_model(step)
        elif isinstance(step, ToolRun):
            self._running_calls[step] = self._start_tool(step)
            self._keep_running(step)
        elif isinstance(step, AgentRun):
            self._send(step)
            self._keep_running(step)
            self._expect_calls(step)
        if step.is_a_check:
            self.answers.note_check(began)

    def _expect_calls(self, step: AgentRun) -> None:
        """An agent's span may list all that it said, with no times. Its tools' spans show when it said each."""
        if not step.has_model_calls:
            answer = deque(_answer(step))
            ids = (piece.call_id for message in answer for piece in message if piece.is_call and piece.call_id)
            self._yet_to_say |= dict.fromkeys(ids, (answer, step.agent))

    def _say_up_to(self, call_id: str | None) -> None:
        messages, agent = self._yet_to_say.pop(call_id or "", (deque(), None))
        while messages and messages[0][0].role == "assistant" and not self.ledger.call_with_id(call_id):
            token = object()
            for piece in messages.popleft():
                self.ledger.add(piece, token, agent)

    def _keep_running(self, step: ToolRun | AgentRun) -> None:
        """Of two that end together, the one that started later ends first."""
        self._started += 1
        heapq.heappush(self._running, (step.end, -self._started, step, len(self.ledger.entries)))

    def finish_until(self, time: float) -> None:
        while self._running and self._running[0][0] <= time:
            _, _, step, began = heapq.heappop(self._running)
            if isinstance(step, ToolRun):
                self.ledger.put_aside(since=began)
                self._finish_tool(step, self._running_calls.pop(step))
            else:
                self._finish_agent(step, began)

    def finish_all(self) -> None:
        self.finish_until(float("inf"))
        for call, place in self._without_result.items():
            if call.result is None:
                self._notices.setdefault(Gap.NO_TOOL_CONTENT, place)
        last = self._last_model_call
        if last and last.has_failed and not last.received:
            self._notices.setdefault(Gap.NO_REPLY, last.place)

    def _call_model(self, step: ModelCall) -> None:
        self._last_model_call = step
        self._send(step)
        self._note_answer(step)
        began = len(self.ledger.entries)
        for message in step.received:
            token = object()
            for piece in message:
                entry = self.ledger.add(piece, token, step.agent)
                call = piece.is_result and self.ledger.call_with_id(piece.call_id)
                if call:  # A tool that the provider ran itself.
                    call.result, entry.call, entry.was_sent = entry, call, True
        if not (step.is_a_check or self._running_calls):
            self.answers.note_call(step, self.ledger.entries[began:])

    def _send(self, step: ModelCall | AgentRun) -> None:
        now = len(self.ledger.entries)
        is_all_new = isinstance(step, ModelCall) and step.is_all_new
        history = History(self.ledger, step.sent, step.agent, since=now if is_all_new else 0)
        history.add_what_is_new()
        if history.is_rewritten:
            self._notices.setdefault(Remark.REWRITTEN, step.place)

        if opening := _opening(step):
            if self._is_said_afresh(opening):
                History(self.ledger, step.sent[-1:], step.agent, since=now).add_what_is_new()
            self._is_answered[opening] = False

    def _is_said_afresh(self, opening: Hashable) -> bool:
        """It is if this agent has answered it before, or if a tool hands it to a sub-agent. A retry is not."""
        return self._is_answered.get(opening, bool(self._running_calls))

    def _note_answer(self, step: ModelCall | AgentRun) -> None:
        if step.received:
            self._is_answered[_opening(step)] = True

    def _start_tool(self, step: ToolRun) -> Entry:
        """The call that the model made or, if that was not captured, a new one."""
        self._say_up_to(step.call.call_id)
        call = call_that_ran(self.ledger, step.call)
        if call is None:
            call = self.ledger.add(step.call, object(), step.agent)
            if not step.call.text:
                self._notices.setdefault(Gap.NO_TOOL_CONTENT, step.place)
        call.was_run = True
        return call

    def _finish_tool(self, step: ToolRun, call: Entry) -> None:
        if step.result is None:
            self._without_result[call] = step.place
            return
        call.has_failed = getattr(step.result.part, "is_error", False)
        if call.result is None:
            call.result = self.ledger.add(step.result, object(), step.agent)
            call.result.call = call
        elif not call.result.was_sent:
            call.result.piece = step.result

    def _finish_agent(self, step: AgentRun, began: int) -> None:
        answer, ended = _answer(step), len(self.ledger.entries)
        self._add_answer(step, answer, began)
        if step.is_a_check:
            self.answers.note_check(ended)
        elif not self._running_calls:
            self.answers.note_run(step, list(answer[-1]) if answer else [], began)

    def _add_answer(self, step: AgentRun, answer: list[Message], began: int) -> None:
        """It is added where no model said just that, as when the application changed the reply."""
        if not step.has_model_calls:
            History(self.ledger, answer, step.agent, since=began).add_what_is_new()
            self._note_answer(step)
            return
        replies = (entry.piece for entry in self.ledger.entries[began:] if entry.piece.is_reply)
        said = _without_spaces("".join(piece.text for piece in replies if not piece.is_call))
        token = object()
        for piece in answer[-1] if answer else ():
            if piece.is_reply and not piece.is_call and _without_spaces(piece.text) not in said:
                self.ledger.add(piece, token, step.agent)
                self._notices.setdefault(Remark.OTHER_ANSWER, step.place)


def _answer(step: AgentRun) -> list[Message]:
    return list(takewhile(lambda message: message[0].role != "user", reversed(step.received)))[::-1]


def _opening(step: ModelCall | AgentRun) -> Hashable:
    """Stands for a request that has no history: who is asked, under which instructions, and the last message."""
    pieces = [piece for message in step.sent for piece in message]
    if not pieces or any(piece.is_reply or piece.is_result for piece in pieces):
        return None
    instructions = tuple(piece.key for piece in pieces if piece.is_instruction)
    return step.agent, instructions, tuple(piece.key for piece in step.sent[-1])


def _without_spaces(text: str) -> str:
    return "".join(text.split())
