"""The roles of a transcript's messages, and the other names that logs give them."""

from functools import lru_cache

from rubric_engine.rubrics.scale import visible

_OTHER_NAMES = {
    "system": ("systemmessage", "systemprompt"),
    "developer": (),
    "user": ("human", "humanmessage", "customer", "prompter"),
    "assistant": (
        *("agent", "ai", "aimessage", "bot", "chatbot", "llm", "model", "functioncall"),
        *("bard", "bing", "chatgpt", "claude", "gemini", "gpt"),
    ),
    "tool": (
        *("function", "functionresponse", "functionresult", "ipython", "observation"),
        *("toolmessage", "tooloutput", "toolresponse", "toolresult"),
    ),
}
_BY_NAME = {name: role for role, names in _OTHER_NAMES.items() for name in (role, *names)}
_SEPARATORS = str.maketrans("", "", " _-")

ROLES = tuple(_OTHER_NAMES)

SUB_AGENT = "subagent"
"""An import gives this role to a sub-agent's words that come after the main agent's last."""
POSSIBLE_ANSWER, GUARDRAIL = "possible_answer", "guardrail"
RECORDS = ("trace", "log", POSSIBLE_ANSWER, GUARDRAIL)
"""An import gives these roles to what its source recorded beside the messages."""


@lru_cache(maxsize=256)
def normal_role(given: str) -> str:
    """One of `ROLES`, or else the name in lower case. A stored message keeps its spelling, which is in its hash."""
    return _BY_NAME.get(visible(given).translate(_SEPARATORS), given.lower())
