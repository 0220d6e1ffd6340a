"""About the most that an alignment would cost. What it asks depends on the answers, so this takes the dearest way."""

from collections.abc import Collection, Sequence
from pathlib import Path

from rubric_engine.judging.call import Call
from rubric_engine.judging.prompt_run import Message
from rubric_engine.rubrics.rubric import Rubric
from rubric_engine.service.align.judge import PathJudge
from rubric_engine.service.evaluate.estimate import CostEstimate, estimate_cost
from rubric_engine.stats.alignment.halves import Halves
from rubric_engine.stats.alignment.learning import PROMPT_FOLDS, Method, with_examples
from rubric_engine.stats.alignment.rated import Rated
from rubric_engine.stats.alignment.teaching import LONGEST_SHOWN, MOST_CASES


def estimate_alignment(
    judge: PathJudge, rubric: Rubric, keys: Sequence[str], halves: Halves, methods: Collection[Method], cache: Path
) -> CostEstimate:
    learning, held_out = halves.learning, halves.held_out

    def cost_of(asked: Rubric, rated: Sequence[Rated], stored: Path | None = None) -> CostEstimate:
        return estimate_cost(judge.batch(asked, rated), None, stored)

    parts = [cost_of(rubric, [*learning, *held_out], cache)]
    longest = rubric
    if "guidance" in methods:
        parts += [cost_of(rubric, learning), _drafts(judge, rubric, keys, learning)]
    if "examples" in methods:
        longest = rubric.with_leaves(with_examples([rubric.leaves[key] for key in keys], learning, {}))
        parts.append(cost_of(longest, learning))
    if set(methods) - {"cuts"}:
        parts.append(cost_of(longest, [*learning, *held_out] if "cuts" in methods else held_out))
    return CostEstimate.sum_of(parts)


def _drafts(judge: PathJudge, rubric: Rubric, keys: Sequence[str], learning: Sequence[Rated]) -> CostEstimate:
    """One for each fold and one at the end, each on the longest subjects that it could be shown."""
    texts = sorted(("".join(each.subject.parts.values())[:LONGEST_SHOWN] for each in learning), key=len)
    cases = Message(role="user", content="".join(texts[-MOST_CASES:]))
    drafts = CostEstimate(evaluations=0, counted=True)
    for key in [*keys] * (PROMPT_FOLDS + 1):
        drafts.add(Call(id="", model=judge.writer(rubric), messages=[cases], keys=(key,)))
    return drafts
