"""The one scorer. Every evaluator's answers become a score here and nowhere else."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from math import fsum
from typing import Any, SupportsFloat, overload

from rubric_engine.errors import ConflictingAnswers, unknown_name
from rubric_engine.rubrics.results import Candidate, CriterionResult, EvidenceRef, Outcome, Scores, answer_fields
from rubric_engine.rubrics.rubric import Choice, Criterion, Leaf, Rollup, Rubric
from rubric_engine.rubrics.scale import NOT_APPLICABLE
from rubric_engine.rubrics.version import RubricVersion

PLACES = 6


@overload
def rounded(number: SupportsFloat) -> float: ...
@overload
def rounded(number: None) -> None: ...
def rounded(number: SupportsFloat | None) -> float | None:
    """A plain float, and never a negative zero."""
    return None if number is None else round(float(number), PLACES) + 0.0


def below(score: float, minimum: float) -> bool:
    """Both are rounded first, so that the error of floating point decides nothing."""
    return round(score, PLACES) < round(minimum, PLACES)


@dataclass
class _Tree:
    """Leaf scores rolled up. A node that is left out has no entry."""

    scores: dict[str, float]
    shares: dict[str, float] = field(default_factory=dict)

    def roll_up(self, nodes: Sequence[Criterion], rollup: Rollup = "WeightedMean") -> float | None:
        """The score of these siblings, before it is floored at zero."""
        for node in nodes:
            score = self.roll_up(node.criteria, node.rollup) if node.criteria else None
            if score is not None:
                self.scores[node.key] = max(0.0, score)
        included = [node for node in nodes if node.key in self.scores and not node.advisory]
        if not included:
            return None
        weights = [node.weight for node in included] if any(n.weight for n in included) else [1.0] * len(included)
        positive = fsum(weight for weight in weights if weight > 0)
        total = positive or -fsum(weights)
        self.shares |= {node.key: weight / total for node, weight in zip(included, weights, strict=True)}
        scores = [self.scores[node.key] for node in included]
        if rollup != "WeightedMean":
            return min(scores) if rollup == "Minimum" else max(scores)
        mean = fsum(weight * score for weight, score in zip(weights, scores, strict=True)) / total
        return mean if positive else 1 + mean

    def effective_weights(self, nodes: Sequence[Criterion], above: float = 1.0) -> dict[str, float]:
        weights = {}
        for node in nodes:
            weights[node.key] = above * self.shares.get(node.key, 0.0)
            weights |= self.effective_weights(node.criteria or (), weights[node.key])
        return weights


class RubricScoring:
    """Turns one candidate per leaf into scores and an outcome."""

    @staticmethod
    def score(version: RubricVersion, candidates: Iterable[Candidate], pass_threshold: float | None = None) -> Scores:
        """`pass_threshold` overrides the rubric's. An answer that is not on its scale raises a typed error."""
        rubric = version.rubric
        given, choices = _accept(rubric, candidates)
        leaf_scores = _known({key: leaf_score(rubric.leaves[key], choice) for key, choice in choices.items()})
        means = _known({key: given[key].expected_score for key in leaf_scores})
        tree, expected_tree = _Tree(dict(leaf_scores)), _Tree(leaf_scores | means)
        unfloored, expected = tree.roll_up(rubric.criteria), expected_tree.roll_up(rubric.criteria)
        score = None if unfloored is None else max(0.0, unfloored)
        weights = tree.effective_weights(rubric.criteria)

        counted = [leaf for leaf in rubric.leaves.values() if not leaf.advisory]
        unanswered = {leaf.key for leaf in counted if leaf.key not in choices}
        answered = sum(leaf.key in leaf_scores for leaf in counted)
        completeness = answered / (answered + len(unanswered)) if unanswered else 1.0
        gates = [node for node, advisory in rubric.walk() if node.gate is not None and not advisory]
        failed_gates = {node.key for node in gates if _gate_fails(node, tree.scores, unanswered)}
        threshold = rubric.pass_threshold if pass_threshold is None else pass_threshold

        outcome: Outcome
        if below(completeness, rubric.minimum_completeness):
            outcome = "Incomplete"
        elif any(leaf.policy == "FailEvaluation" and choices.get(leaf.key) == NOT_APPLICABLE for leaf in counted):
            outcome = "NotApplicableFailure"
        elif score is None:
            outcome = "Incomplete"
        elif failed_gates:
            outcome = "GateFailed"
        elif threshold is not None and below(score, threshold):
            outcome = "BelowThreshold"
        elif _could_fail_by_penalties(rubric, leaf_scores, unanswered, gates, threshold):
            outcome = "Incomplete"
        else:
            outcome = "Scored" if threshold is None else "Passed"
        no_verdict = outcome == "Scored" or (outcome == "Incomplete" and threshold is None and not gates)

        criteria = [
            CriterionResult(
                key=node.key,
                normalized_score=rounded(tree.scores.get(node.key)),
                expected_score=rounded(expected_tree.scores.get(node.key)),
                effective_weight=rounded(weights[node.key]) or 0.0,
                gate_failed=node.key in failed_gates,
                **answer_fields(choices.get(node.key)),
                **_explanation(given.get(node.key)),
            )
            for node, _ in rubric.walk()
        ]
        return Scores(
            normalized_score=rounded(score),
            unfloored_score=rounded(unfloored),
            expected_score=rounded(None if expected is None else max(0.0, expected)),
            outcome=outcome,
            passed=None if no_verdict else outcome == "Passed",
            completeness=rounded(completeness),
            confidence=rounded(_mean_confidence(given.values(), weights)),
            band=_band(rubric, score),
            rationale="\n".join(f"{each.key}: {each.rationale}" for each in criteria if each.rationale),
            evidence=[EvidenceRef(key=each.key, **dict(span)) for each in criteria for span in each.evidence],
            criteria=criteria,
        )


def leaf_score(leaf: Leaf, choice: Choice) -> float | None:
    """None if the leaf is dropped as N/A."""
    if choice == NOT_APPLICABLE:
        return 0.0 if leaf.policy == "CountAsZero" else None
    return leaf.scale.normalize(choice)


def _known(scores: Mapping[str, float | None]) -> dict[str, float]:
    return {key: score for key, score in scores.items() if score is not None}


def _accept(rubric: Rubric, candidates: Iterable[Candidate]) -> tuple[dict[str, Candidate], dict[str, Choice]]:
    given: dict[str, Candidate] = {}
    choices: dict[str, Choice] = {}
    for candidate in candidates:
        leaf = rubric.leaves.get(candidate.key)
        if leaf is None:
            raise unknown_name("leaf", candidate.key, rubric.leaves)
        given.setdefault(leaf.key, candidate)
        for choice in map(leaf.accept, candidate.answers):
            if choices.setdefault(leaf.key, choice) != choice:
                raise ConflictingAnswers(f"{leaf.key}: there are two different answers")
    return given, choices


def _could_fail_by_penalties(
    rubric: Rubric,
    leaf_scores: dict[str, float],
    unanswered: set[str],
    gates: Sequence[Criterion],
    threshold: float | None,
) -> bool:
    """Whether the subject would fail if each unanswered penalty applied in full. Then there is no verdict to give."""
    penalties = [rubric.leaves[key] for key in unanswered if rubric.leaves[key].criterion.weight < 0]
    if not penalties:
        return False
    worst = _Tree(leaf_scores | {leaf.key: leaf.scale.normalize(leaf.scale.extremes[1]) for leaf in penalties})
    score = max(0.0, worst.roll_up(rubric.criteria) or 0.0)
    if threshold is not None and below(score, threshold):
        return True
    return any(_gate_fails(node, worst.scores, unanswered) for node in gates)


def _gate_fails(node: Criterion, scores: Mapping[str, float], unanswered: set[str]) -> bool:
    if node.key in scores:
        return below(scores[node.key], node.gate or 0.0)
    return _holds_any(node, unanswered)


def _holds_any(node: Criterion, keys: set[str]) -> bool:
    return node.key in keys or any(_holds_any(child, keys) for child in node.criteria or ())


def _explanation(candidate: Candidate | None) -> dict[str, Any]:
    if candidate is None:
        return {}
    kept = ("confidence_source", "rationale", "evidence", "sample_levels", "sample_models", "answered_by")
    fields = {name: getattr(candidate, name) for name in (*kept, "routing_reason", "raw_level")}
    return fields | {"confidence": rounded(candidate.confidence)}


def _mean_confidence(candidates: Iterable[Candidate], weights: Mapping[str, float]) -> float | None:
    stated = [(abs(weights[each.key]), each.confidence) for each in candidates if each.confidence is not None]
    total = fsum(share for share, _ in stated)
    return fsum(share * confidence for share, confidence in stated) / total if total else None


def _band(rubric: Rubric, score: float | None) -> str | None:
    reached = [label for label, lowest in rubric.bands.items() if score is not None and not below(score, lowest)]
    return max(reached, key=rubric.bands.__getitem__, default=None)
