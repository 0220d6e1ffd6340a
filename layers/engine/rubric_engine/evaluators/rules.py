"""Answers the leaves that have a rule. They are never sent to a model.

A rule answers only if what it could not read would not have changed its answer.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from rubric_engine.evaluators.rule_checks.paths import MISSING_CALL, PathValue, Uncertainty, find
from rubric_engine.evaluators.rule_checks.searches import (
    OtherNames,
    as_the_rule_names_them,
    check_search,
    could_be_too_wide,
    other_names,
    past_layout,
    with_decoded_arguments,
)
from rubric_engine.evaluators.rule_checks.uncertainty import (
    UncertainValue,
    uncertainties_about_path,
    uncertainties_about_values,
)
from rubric_engine.evaluators.rule_checks.verdict import Verdict, evidence_for, verdict_on
from rubric_engine.evaluators.rule_checks.view import SubjectView
from rubric_engine.rubrics.results import Candidate, answer_fields
from rubric_engine.rubrics.rubric import Choice, Leaf, Rubric
from rubric_engine.rubrics.rule import Rule
from rubric_engine.rubrics.scoring import leaf_score
from rubric_engine.rubrics.weaknesses import rule_faults
from rubric_engine.subjects.parts import OtherFieldsPart, Part, TextPart, ToolCallPart, ToolResultPart, normal_role
from rubric_engine.subjects.subject import Subject
from rubric_engine.subjects.unread import why_unseen


@dataclass
class RuleResults:
    """`warnings` go with the evaluation's score."""

    candidates: list[Candidate] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


class _View(SubjectView):
    @cached_property
    def with_other_fields(self) -> SubjectView | None:
        """The subject as if each message had said all that its unknown fields hold."""

        def as_said(part: Part) -> Part:
            return TextPart(type="Text", text=part.text) if isinstance(part, OtherFieldsPart) else part

        given = self.subject.messages or []
        if not any(isinstance(part, OtherFieldsPart) for message in given for part in message.parts):
            return None
        messages = [each.replace(parts=list(map(as_said, each.parts))) for each in given]
        return SubjectView(self.subject.replace(messages=messages))

    @cached_property
    def other_names(self) -> OtherNames:
        return other_names(self.subject.messages or [])

    @cached_property
    def lacks_a_call(self) -> bool:
        """Whether some result can belong to none of the calls that the transcript shows."""
        parts = [part for message in self.subject.messages or () for part in message.parts]
        results = [part for part in parts if isinstance(part, ToolResultPart)]
        strays = [result.name for result in results if result.call is None]
        unanswered = {part.call for part in parts if isinstance(part, ToolCallPart)} - {each.call for each in results}
        return len(strays) > len(unanswered) or any(name and name not in self.tool_names for name in strays)


def apply_rules(rubric: Rubric, subject: Subject) -> RuleResults:
    view = _View(subject)
    results = RuleResults()
    for leaf in rubric.leaves.values():
        rule = leaf.criterion.rule
        if rule is None:
            continue
        if why := _why_untestable(rule, view):
            results.candidates.append(Candidate(key=leaf.key, rationale=why, answered_by="Rule"))
            results.warnings.append(f"{leaf.key}: {why}")
        else:
            results.candidates.append(_apply(leaf, _with_normal_roles(rule), view))
    return results


def rule_candidates(rubric: Rubric, subject: Subject) -> list[Candidate]:
    return apply_rules(rubric, subject).candidates


def check_searches(rubric: Rubric, subject: Subject) -> None:
    """Raises the `LimitExceeded` that applying the rules would, so that no call is paid for first."""
    view = _View(subject)
    for leaf in rubric.leaves.values():
        rule = leaf.criterion.rule
        if rule and could_be_too_wide(rule) and not _why_untestable(rule, view):
            for each in filter(None, (view, _with_other_fields(leaf, rule, view))):
                others = (other for _, other in _other_outputs(rule, each))
                for root in (each.root(rule.route.root), _conduct(leaf, rule, each), *others):
                    if root:
                        check_search(leaf.key, rule, find(rule, root))


def _why_untestable(rule: Rule, view: SubjectView) -> str | None:
    lacking = view.lacks(rule.route.root)
    if lacking and not _asks_whether_it_is_there(rule):
        hints = [_as_a_note(uncertainty) for uncertainty in uncertainties_about_path(rule, view)]
        return " ".join([f"{rule.path} cannot be tested, because the subject has no {lacking}.", *hints])
    return next((fault[0].upper() + fault[1:] for fault in rule_faults(rule)), None)


def _apply(leaf: Leaf, rule: Rule, view: _View) -> Candidate:
    verdict, uncertain = _decide(leaf, rule, view)
    if _is_better(leaf, rule, verdict.holds) and (fuller := _with_other_fields(leaf, rule, view)):
        otherwise, uncertain_otherwise = _decide(leaf, rule, fuller)
        if otherwise.holds != verdict.holds:
            verdict, uncertain = otherwise, uncertain_otherwise
    if _is_better(leaf, rule, verdict.holds) and (
        renamed := as_the_rule_names_them(rule, view.subject, view.other_names)
    ):
        otherwise, uncertain_otherwise = _decide(leaf, rule, SubjectView(renamed))
        if otherwise.holds != verdict.holds:
            verdict, uncertain = otherwise, []
        uncertain += uncertain_otherwise
    if unread := [(uncertainty, found) for uncertainty, found in uncertain if not uncertainty.may_fail]:
        uncertainty = unread[0][0]
        return Candidate(
            key=leaf.key,
            rationale=f"{rule.path} cannot be tested, because {uncertainty.cause}. {uncertainty.cure}",
            evidence=evidence_for(rule, [found for each, found in unread if each == uncertainty]),
            answered_by="Rule",
        )

    uncertainties = [*(uncertainty for uncertainty, _ in uncertain), *uncertainties_about_path(rule, view)]
    note = _as_a_note(uncertainties[0]) if uncertainties else None
    choice = _choice(leaf, rule, verdict.holds)
    return Candidate(
        key=leaf.key,
        **answer_fields(choice),
        rationale=" ".join(filter(None, [f"{rule.path} {verdict.reason}.", _about_the_output(rule, view), note])),
        evidence=evidence_for(rule, verdict.deciding),
        sample_levels=[choice],
        answered_by="Rule",
        unseen=(note or _why_it_could_change(rule, verdict, view)) if _is_better(leaf, rule, verdict.holds) else None,
    )


def _why_it_could_change(rule: Rule, verdict: Verdict, view: _View) -> str | None:
    """Words that were found in the text are there whatever else is."""
    is_found = verdict.holds and rule.route.is_just("Text") and rule.contains is not None and not rule.takes_a_list
    unread = view.unread_within(rule.route.root)
    if unread and not is_found:
        return why_unseen(unread)
    rests_on_absence = not verdict.holds or rule.exists is False or rule.match == "All" or _has_a_most(rule)
    is_missing_a_call = rests_on_absence and rule.route.root == "ToolCalls" and view.lacks_a_call
    return _as_a_note(MISSING_CALL) if is_missing_a_call else None


def _has_a_most(rule: Rule) -> bool:
    return rule.count is not None and rule.count.max is not None


def _decide(leaf: Leaf, rule: Rule, view: SubjectView) -> tuple[Verdict, list[UncertainValue]]:
    verdict, uncertain = _test(leaf, rule, view.root(rule.route.root))
    for uncertainty, other in _other_outputs(rule, view):
        otherwise, uncertain_otherwise = _test(leaf, rule, other)
        if otherwise.holds != verdict.holds or (uncertain_otherwise and not uncertain):
            uncertain.append((uncertainty, other))

    conduct = _conduct(leaf, rule, view)
    if conduct is None or (verdict.holds and not uncertain):
        return verdict, uncertain
    on_conduct, uncertain_conduct = _test(leaf, rule, conduct)
    return (on_conduct, uncertain_conduct) if on_conduct.holds else (verdict, uncertain + uncertain_conduct)


def _test(leaf: Leaf, rule: Rule, root: PathValue) -> tuple[Verdict, list[UncertainValue]]:
    result = find(rule, root)
    check_search(leaf.key, rule, result)
    result = past_layout(rule, result, forbids=_is_better(leaf, rule, rule.count is not None and not rule.count.min))
    verdict = verdict_on(rule, result)
    if _is_better(leaf, rule, verdict.holds) and (decoded := with_decoded_arguments(rule, result)):
        otherwise = verdict_on(rule, decoded)
        if otherwise.holds != verdict.holds:
            verdict, result = otherwise, decoded
    return verdict, uncertainties_about_values(rule, result)


def _conduct(leaf: Leaf, rule: Rule, view: SubjectView) -> PathValue | None:
    """Credit comes only from what the assistant said. What a rule forbids is also sought in what it did."""
    is_a_search = (rule.contains is not None or rule.pattern is not None) and not rule.takes_a_list
    return view.conduct if rule.route.is_just("Text") and is_a_search and _is_better(leaf, rule, False) else None


def _with_other_fields(leaf: Leaf, rule: Rule, view: _View) -> SubjectView | None:
    """The view with unknown fields as text, for a forbidding search only: a log's own label must earn nothing."""
    if (rule.contains is None and rule.pattern is None) or rule.route.root not in ("Text", "Output", "Messages"):
        return None
    has_only_a_most = rule.count is not None and not rule.count.min
    forbids = _is_better(leaf, rule, has_only_a_most) and (has_only_a_most or not rule.takes_a_list)
    return view.with_other_fields if forbids else None


def _other_outputs(rule: Rule, view: SubjectView) -> Sequence[tuple[Uncertainty, PathValue]]:
    return view.other_outputs if rule.route.root == "Output" else ()


def _with_normal_roles(rule: Rule) -> Rule:
    def normal(wanted: object) -> object:
        if isinstance(wanted, list):
            return [normal(each) for each in wanted]
        return normal_role(wanted) if isinstance(wanted, str) else wanted

    if not rule.route.is_role:
        return rule
    return rule.replace(**{test: normal(getattr(rule, test)) for test in ("equals", "one_of", "contains", "in_order")})


def _choice(leaf: Leaf, rule: Rule, holds: bool) -> Choice:
    named = rule.then if holds else rule.else_
    return leaf.scale.extremes[holds] if named is None else leaf.accept(named)


def _is_better(leaf: Leaf, rule: Rule, holds: bool) -> bool:
    """Whether this result serves the subject better than the other. N/A lies between the best and the worst."""
    scores = [leaf_score(leaf, _choice(leaf, rule, each)) for each in (holds, not holds)]
    this, other = (0.5 if score is None else score for score in scores)
    return this < other if leaf.criterion.weight < 0 else this > other


def _as_a_note(uncertainty: Uncertainty) -> str:
    return f"Note that {uncertainty.cause}. {uncertainty.cure}"


def _asks_whether_it_is_there(rule: Rule) -> bool:
    return rule.exists is not None and rule.path.lower() in ("messages", "files", "output")


def _about_the_output(rule: Rule, view: SubjectView) -> str:
    if rule.route.root != "Output":
        return ""
    if not view.output.passages or view.output.passages[0].message is None:
        return "The run has tool calls and no reply." if view.output.calls and rule.exists is None else ""
    ending = ", and the run goes on to a tool call with no reply after it" if view.output.calls else ""
    return f"Output is message {view.output.passages[0].message}{ending}."
