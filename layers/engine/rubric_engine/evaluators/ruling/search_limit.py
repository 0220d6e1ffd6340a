"""A search cannot be interrupted, so one that could take minutes is refused before it starts."""

from rubric_engine import limits
from rubric_engine.errors import LimitExceeded
from rubric_engine.evaluators.ruling.finding import Finding
from rubric_engine.rubrics.pattern_width import search_width
from rubric_engine.rubrics.rule import Rule
from rubric_engine.rubrics.rule_values import spelled

_MOST_WORK = limits.PATTERN_WIDTH * limits.PATTERN_BYTES_AT_FULL_WIDTH


def could_be_too_wide(rule: Rule) -> bool:
    """False for most patterns, which are narrow enough for the largest subject."""
    return rule.pattern is not None and search_width(rule.pattern, is_ascii=False) * limits.SUBJECT_BYTES > _MOST_WORK


def check_search(key: str, rule: Rule, finding: Finding) -> None:
    if rule.pattern is None:
        return
    texts = [each.fullest or spelled(each.value) for each in finding.possible if each.value is not None]
    texts += [call.text for each in finding.possible for call in each.calls]
    size = sum(len(text) if text.isascii() else len(text.encode(errors="replace")) for text in texts)
    if size <= limits.PATTERN_BYTES_AT_FULL_WIDTH:
        return
    width = search_width(rule.pattern, is_ascii=all(text.isascii() for text in texts))
    widest = _MOST_WORK // size
    if width > widest:
        raise LimitExceeded(
            f"{key}: its Pattern could take minutes. It has a width of {width:,}, and on the {size:,} bytes at "
            f"{rule.path} the limit is a width of {widest:,}. "
            "Give it lower counts, fewer alternatives or a narrower Path."
        )
