"""Chooses, by cross-validation, what each criterion adopts. It is never given the held-out half."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal, Protocol

from rubric_engine.rubrics.rubric import Choice, Criterion, Example, Leaf, Rubric
from rubric_engine.rubrics.scoring import PLACES, level_at
from rubric_engine.stats.alignment.examples import cases_to_learn_from, choose_examples
from rubric_engine.stats.alignment.halves import folds
from rubric_engine.stats.alignment.ratings import Answers, Levels, Matches, Opinion, Rated

Method = Literal["cuts", "examples", "guidance"]
Plan = tuple[Method, ...]
"""What one criterion adopts: a change to its prompt, cut points, both or neither."""

METHODS: tuple[Method, ...] = ("cuts", "examples", "guidance")
PROMPT_METHODS: tuple[Method, ...] = ("examples", "guidance")
# Each fold of a change to the prompt needs its own draft. Cut points cost nothing to fit again.
PROMPT_FOLDS = 3
CUT_FOLDS = 10
# What a plan has to add to kappa to displace a simpler one.
LEAST_GAIN = 0.05


class AlignableJudge(Protocol):
    def answers(self, rubric: Rubric, rated: Sequence[Rated]) -> Answers: ...

    def drafts(self, rubric: Rubric, cases: Mapping[str, str]) -> Mapping[str, str]:
        """Guidance for each key, from its cases. A key whose draft was unusable has no entry."""


@dataclass(frozen=True)
class Adjustments:
    """`tried` gives, by key, each plan's kappa under cross-validation."""

    rubric: Rubric
    cuts: dict[str, dict[Choice, float]]
    adopted: dict[str, Plan]
    tried: dict[str, dict[Plan, float]]


def learn(
    rubric: Rubric,
    keys: Sequence[str],
    half: Sequence[Rated],
    plain: Answers,
    judge: AlignableJudge,
    methods: Collection[Method],
) -> Adjustments:
    """`plain` are the judge's answers for this half, before any change."""
    trials = _PromptTrials(rubric, judge, plain)
    by_prompt: dict[Plan, Answers] = {(): plain}
    for method in PROMPT_METHODS:
        if method in methods:
            by_prompt[(method,)] = trials.try_out(method, keys, half)

    tried = {key: _kappa_of_each_plan(rubric.leaves[key], half, by_prompt, "cuts" in methods) for key in keys}
    chosen = {key: _simplest_good(kappas) for key, kappas in tried.items()}

    changed: dict[str, Criterion] = {}
    for method in PROMPT_METHODS:
        changed |= trials.changes(method, [key for key in keys if method in chosen[key]], half)
    taught = rubric.with_leaves(changed)
    with_cuts = [key for key in keys if "cuts" in chosen[key]]
    cuts = _final_cuts(taught, with_cuts, half, trials.answers_with(changed, half)) if with_cuts else {}

    def was_made(key: str, method: Method) -> bool:
        return key in (cuts if method == "cuts" else changed)

    adopted = {key: tuple(method for method in plan if was_made(key, method)) for key, plan in chosen.items()}
    return Adjustments(taught, cuts, adopted, tried)


@dataclass(frozen=True)
class _PromptTrials:
    rubric: Rubric
    judge: AlignableJudge
    plain: Answers

    def try_out(self, method: Method, keys: Sequence[str], half: Sequence[Rated]) -> Answers:
        """Each subject's answers under a prompt that was made without its fold."""
        answers: dict[str, Mapping[str, Opinion]] = {}
        for fold, rest in folds(half, PROMPT_FOLDS):
            answers |= self.answers_with(self.changes(method, keys, rest), fold)
        return answers

    def answers_with(self, changed: Mapping[str, Criterion], rated: Sequence[Rated]) -> Answers:
        """With no change the judge is not asked again, since that would pay once more for each unusable reply."""
        if changed:
            return self.judge.answers(self.rubric.with_leaves(changed), rated)
        return {each.id: self.plain.get(each.id, {}) for each in rated}

    def changes(self, method: Method, keys: Sequence[str], rated: Sequence[Rated]) -> dict[str, Criterion]:
        """What the rubric has already stays, and the new comes after it."""
        leaves = [self.rubric.leaves[key] for key in keys]
        if method == "examples":
            return with_examples(leaves, rated, self.plain)
        cases = {leaf.key: cases_to_learn_from(leaf, rated, self.plain) for leaf in leaves}
        cases = {key: text for key, text in cases.items() if text}
        drafts = self.judge.drafts(self.rubric, cases) if cases else {}
        return {key: _with_guidance(self.rubric.leaves[key].criterion, draft) for key, draft in drafts.items()}


def with_examples(leaves: Sequence[Leaf], rated: Sequence[Rated], answers: Answers) -> dict[str, Criterion]:
    def extended(criterion: Criterion, examples: tuple[Example, ...]) -> Criterion:
        return criterion.replace(examples=tuple(dict.fromkeys([*criterion.examples, *examples])))

    chosen = {leaf: choose_examples(leaf, rated, answers) for leaf in leaves}
    return {leaf.key: extended(leaf.criterion, examples) for leaf, examples in chosen.items() if examples}


def _with_guidance(criterion: Criterion, draft: str) -> Criterion:
    return criterion.replace(guidance="\n".join(filter(None, [criterion.guidance, draft])))


def _kappa_of_each_plan(
    leaf: Leaf, half: Sequence[Rated], by_prompt: Mapping[Plan, Answers], with_cuts: bool
) -> dict[Plan, float]:
    """Simplest first. A prompt under which the judge leaves more unanswered is out, however well it does the rest."""
    levels = Levels(leaf.scale)
    kappas: dict[Plan, float] = {}
    answered_plainly = len(_answered(leaf.key, half, by_prompt[()]))
    for plan, answers in by_prompt.items():
        answered = _answered(leaf.key, half, answers)
        if len(answered) < answered_plainly:
            continue
        pairs = [(answers[each.id][leaf.key].choice, levels.consensus(each.opinions[leaf.key])) for each in answered]
        kappas[plan] = Matches.of(pairs, levels).kappa or 0.0
        if with_cuts:
            kappas[(*plan, "cuts")] = _matches_with_cuts(leaf, answered, answers).kappa or 0.0
    return kappas


def _matches_with_cuts(leaf: Leaf, answered: Sequence[Rated], answers: Answers) -> Matches:
    levels = Levels(leaf.scale)
    total = Matches()
    for fold, rest in folds(answered, CUT_FOLDS):
        cuts = fit_cuts(_scores_and_levels(leaf, rest, answers), levels)
        if cuts:
            pairs = [(level_at(score, cuts), level) for score, level in _scores_and_levels(leaf, fold, answers)]
            total += Matches.of(pairs, levels)
    return total


def _simplest_good(kappas: Mapping[Plan, float]) -> Plan:
    """Nothing is adopted that does no better than chance."""
    best: Plan = ()
    for plan, kappa in kappas.items():
        if kappa >= max(0.0, kappas[best]) + LEAST_GAIN:
            best = plan
    return best


def _final_cuts(
    rubric: Rubric, keys: Sequence[str], half: Sequence[Rated], answers: Answers
) -> dict[str, dict[Choice, float]]:
    """Fitted to the prompts as they will be used. A subject that is now an example is left out: it is too easy."""
    cuts = {}
    for key in keys:
        leaf = rubric.leaves[key]
        shown = {example.text for example in leaf.criterion.examples}
        unseen = [each for each in _answered(key, half, answers) if each.subject.parts["Text"] not in shown]
        cuts[key] = fit_cuts(_scores_and_levels(leaf, unseen, answers), Levels(leaf.scale))
    return {key: fitted for key, fitted in cuts.items() if len(fitted) > 1}


def _answered(key: str, rated: Sequence[Rated], answers: Answers) -> list[Rated]:
    return [each for each in rated if key in each.opinions and key in answers.get(each.id, ())]


def _scores_and_levels(leaf: Leaf, rated: Sequence[Rated], answers: Answers) -> list[tuple[float, Choice]]:
    levels = Levels(leaf.scale)
    return [(answers[each.id][leaf.key].expected, levels.consensus(each.opinions[leaf.key])) for each in rated]


def fit_cuts(pairs: Sequence[tuple[float, Choice]], levels: Levels) -> dict[Choice, float]:
    """Each pair is an expected score and the people's level. Gives each level the lowest score that earns it.

    This is equipercentile matching. Least error would pull a weak judge towards one level for all, and with few
    ratings the cuts of highest kappa follow the noise.
    """
    scores = sorted(round(score, PLACES) for score, _ in pairs)
    given = sorted((levels.coarse(level) for _, level in pairs), key=levels.step)
    cuts: dict[Choice, float] = {}
    rank = 0
    for score, equals in groupby(scores):
        count = len(list(equals))
        level = given[rank + (count - 1) // 2]
        cuts.setdefault(level, _between(scores[rank - 1], score) if rank else 0.0)
        rank += count
    return cuts


def _between(lower: float, upper: float) -> float:
    halfway = round((lower + upper) / 2, PLACES)
    return halfway if halfway > lower else upper
