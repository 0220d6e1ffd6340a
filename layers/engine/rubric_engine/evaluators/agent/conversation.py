"""An agent's conversation so far, as the messages of its next call. No call is larger than `ContextTokens`."""

from dataclasses import dataclass, field, replace

from rubric_engine import limits
from rubric_engine.errors import LimitExceeded
from rubric_engine.evaluators.agent.moves import Look
from rubric_engine.evaluators.agent.seen import Shown
from rubric_engine.evaluators.agent.tokens import most_tokens
from rubric_engine.evaluators.agent.tools import Result, Tools, error
from rubric_engine.judging.job import Job
from rubric_engine.judging.prompt_run import Message
from rubric_engine.prompts.turns import Told, turn_text

# What is left beside the rubric goes to the outline, the newest results, and as many older ones as fit.
_SHARE_OF_THE_OPENING = 0.2
_SHARE_OF_A_TURN = 0.5
_SHARE_OF_A_WHOLE_SUBJECT = 0.85
_LEAST_TO_GO_ON = 800
_AROUND_A_TURN = 150
_MOST_FOR_THE_OPENING = 2_500
_LEAST_ROOM = 1_200
_AROUND_A_MESSAGE = 8
_AROUND_A_RESULT = 70
_SMALLEST_USUAL_RESULT = 3_000


@dataclass(frozen=True)
class _Exchange:
    """What the agent said, and what it was told: its actions' results, or what was wrong with its reply."""

    said: str
    results: list[Result] = field(default_factory=list)
    complaint: str = ""


class Conversation:
    def __init__(self, job: Job, tools: Tools, system: Message) -> None:
        self._job = job
        self._tools = tools
        self._system = system
        self._exchanges: list[_Exchange] = []
        self._underestimate = 1.0
        self._size_of_the_rubric = _size(system)
        if self._room < _LEAST_ROOM:
            raise LimitExceeded(
                f"ContextTokens is {job.settings.context_tokens:,}, and this rubric needs at least "
                f"{self._size_of_the_rubric + _LEAST_ROOM:,}. Raise it, or set Mode to PerCriterion."
            )
        to_view = (limits.IMAGE_TOKENS + _AROUND_A_TURN) * bool(job.subject.images)
        whole = tools.whole(min(int(self._room * _SHARE_OF_A_WHOLE_SUBJECT), self._room - _LEAST_TO_GO_ON - to_view))
        self._is_whole = whole is not None
        for_the_outline = min(_MOST_FOR_THE_OPENING, int(self._room * _SHARE_OF_THE_OPENING))
        self._opening = [whole] if whole else tools.opening(for_the_outline)
        self.shown: list[Shown] = [each for result in self._opening for each in result.shown]
        self.has_looked = self._is_whole

    def counted(self, messages: list[Message], input_tokens: int | None) -> None:
        """If the model's own count of a call was above the estimate, later calls allow for that."""
        if input_tokens and input_tokens > _LEAST_ROOM:
            self._underestimate = min(2.0, max(self._underestimate, input_tokens / sum(map(_size, messages))))

    def look(self, look: Look) -> None:
        """Actions share the turn's room, and what one leaves goes to those after it."""
        said = look.as_said
        beside_the_opening = self._room - _size(self._told([each.told for each in self._opening], None, True))
        for_the_turn = min(int(self._room * _SHARE_OF_A_TURN), beside_the_opening - _AROUND_A_TURN)
        left = for_the_turn - most_tokens(said) - _AROUND_A_RESULT * len(look.actions)
        largest = max(_SMALLEST_USUAL_RESULT, self._room // 8)
        results = []
        for position, action in enumerate(look.actions):
            share = min(largest, left // (len(look.actions) - position))
            is_an_image = action.get("tool") == "view"
            results.append(self._tools.run(action, min(largest, left) if is_an_image else share))
            left -= results[-1].tokens
        self._add(_Exchange(said, [*results, *([error("TooMany")] if look.has_more else [])]))

    def complain(self, said: str, complaint: str) -> None:
        self._add(_Exchange(said[: int(self._room * _SHARE_OF_THE_OPENING)], complaint=complaint))

    def messages(self, turns_left: int) -> list[Message]:
        """Old results give way to a note of what they showed, and then the oldest turns go."""
        opening = self._told([each.told for each in self._opening], None if self._exchanges else turns_left, True)
        if not self._exchanges:
            return [self._system, opening]

        *older, newest = self._exchanges
        last = self._pair(newest, turns_left=turns_left)
        left = self._room - _size(opening, *last)
        pairs = [self._pair(exchange, is_recalled=True) for exchange in older]
        while pairs and sum(_size(*pair) for pair in pairs) > left:
            del pairs[0]
        left -= sum(_size(*pair) for pair in pairs)
        for back in range(1, len(pairs) + 1):
            whole = self._pair(older[-back])
            left -= _size(*whole) - _size(*pairs[-back])
            if left < 0:
                break
            pairs[-back] = whole
        return [self._system, opening, *(message for pair in (*pairs, last) for message in pair)]

    @property
    def _room(self) -> int:
        return int(self._job.settings.context_tokens / self._underestimate) - self._size_of_the_rubric

    def _add(self, exchange: _Exchange) -> None:
        """A reply that would crowd out its own results is recalled only by its start."""
        opening = self._told([each.told for each in self._opening], None, True)
        while exchange.said and _size(opening, *self._pair(exchange, turns_left=1)) > self._room:
            exchange = replace(exchange, said=exchange.said[: len(exchange.said) // 2])
        self._exchanges.append(exchange)
        self.shown += [each for result in exchange.results for each in result.shown]
        self.has_looked |= any("Error" not in result.facts for result in exchange.results)

    def _pair(self, exchange: _Exchange, is_recalled: bool = False, turns_left: int | None = None) -> list[Message]:
        results = [each.recalled if is_recalled else each.told for each in exchange.results]
        answer = self._told(results, turns_left, complaint=exchange.complaint)
        return [Message(role="assistant", content=exchange.said.strip() or "{}"), answer]

    def _told(
        self, results: list[Told], turns_left: int | None, is_opening: bool = False, complaint: str = ""
    ) -> Message:
        job = self._job
        text = turn_text(job.setup.prompts["Turn"], job.nonce, results, is_opening, turns_left, self._is_whole)
        return Message.showing(f"{complaint}\n{text}".strip(), job.subject.images, job.nonce)


def _size(*messages: Message) -> int:
    images = sum(len(message.images) for message in messages)
    texts = sum(most_tokens(message.content or "") + _AROUND_A_MESSAGE for message in messages)
    return texts + images * limits.IMAGE_TOKENS
