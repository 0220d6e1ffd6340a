"""A reply that a framework gives by itself, as the fields of a subject that the rubric's rules can read."""

import re
from typing import Any

from rubric_engine.rubrics.rubric import Rubric

# How models write a call when nothing has parsed it.
_CALL_MARKUP = re.compile(
    r"[<\[][/|\uff5c]?(?:\w{1,20}:)?(?:tools?[_\u2581-]?(?:call|use|code|response|result)|function[_=]|python_tag)"
    r"|<(?:function|invoke|tool)\s{1,9}name=|<tool>|```tool|\bto=functions\.|^Action Input:"
    r"|\A\s*\[?[\w.]+\((?:\w+=|[\"'{)])",
    re.IGNORECASE | re.MULTILINE,
)
_NAME_FIELD = re.compile(r"""["'](?:name|tool|tool_name|function|action)["']\s*:""")
_ARGUMENTS_FIELD = re.compile(r"""["'](?:arguments|args|parameters|params|(?:tool_|action_)?input)["']\s*:""")


def lone_reply(text: str, rubric: Rubric | None) -> dict[str, Any]:
    """For a rule on calls or messages, it is a transcript with no call. If it may hold one, no such rule answers."""
    rules = [leaf.criterion.rule for leaf in rubric.leaves.values()] if rubric else []
    if any(rule and rule.route.root in ("ToolCalls", "Messages") for rule in rules) and not _may_hold_a_call(text):
        return {"Messages": [{"role": "assistant", "content": text}]}
    return {"Text": text}


def _may_hold_a_call(text: str) -> bool:
    return bool(_CALL_MARKUP.search(text) or (_NAME_FIELD.search(text) and _ARGUMENTS_FIELD.search(text)))
