"""Renders Jinja with strict names and with bounded time and memory.

Jinja's own sandbox bounds neither. So only part of the language is allowed, and every value that a template
builds is charged to a budget: before it is built, wherever it could be far larger than its ingredients.
"""

import json
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache, wraps
from typing import Any

from jinja2 import StrictUndefined, Template, TemplateSyntaxError, meta, nodes, pass_context
from jinja2.runtime import Context, LoopContext
from jinja2.sandbox import SandboxedEnvironment
from jinja2.visitor import NodeTransformer

from rubric_engine import limits
from rubric_engine.errors import InvalidPrompt, LimitExceeded, suggestion
from rubric_engine.prompts.prompt import Prompt
from rubric_engine.records import well_formed

CPU_SECONDS = 2.0
WORKING_BYTES = 32 * limits.MIB

_STATEMENTS = (nodes.Output, nodes.If, nodes.For, nodes.Assign, nodes.With)
_METHODS = {"items", "keys", "values", "get", "lower", "upper", "title", "startswith", "endswith", "splitlines"}
_STOCK_FILTERS = {"abs", "capitalize", "count", "d", "default", "first", "float", "int", "items", "last", "length"}
_STOCK_FILTERS |= {"list", "lower", "map", "max", "min", "reject", "rejectattr", "reverse", "select", "selectattr"}
_STOCK_FILTERS |= {"sort", "string", "title", "unique", "upper"}


@dataclass
class _Budget:
    deadline: float
    left: int = WORKING_BYTES


_budget: ContextVar[_Budget] = ContextVar("budget")


def _spend(size: int) -> None:
    budget = _budget.get()
    budget.left -= size
    if budget.left < 0:
        raise LimitExceeded(f"it builds more than the limit of {WORKING_BYTES // limits.MIB} MiB of values")
    if time.thread_time() > budget.deadline:
        raise LimitExceeded(f"it takes longer than the limit of {CPU_SECONDS:g} s to render")


def _charged(value: Any) -> Any:
    """Charges for the value as it would print, so that a list that holds another many times pays each time."""
    if isinstance(value, Iterator):
        return [_charged(item) for item in value]
    if isinstance(value, int) and abs(value) > 10**30:
        raise LimitExceeded("it computes a number past the limit of 10**30")
    _spend(64 + (len(value) if isinstance(value, str) else 0))
    if isinstance(value, Iterable) and not isinstance(value, str | LoopContext | StrictUndefined):
        for item in value.items() if isinstance(value, Mapping) else value:
            _charged(item)
    return value


def _metered(function: Callable[..., Any]) -> Callable[..., Any]:
    return wraps(function)(lambda *args, **kwargs: _charged(function(*args, **kwargs)))


def _each(_: Context, items: Iterable[Any]) -> Iterator[Any]:
    for item in items:
        _spend(64)
        yield item


def _join(items: Iterable[Any], d: str = "", attribute: str | None = None) -> str:
    texts = [_charged(str(item if attribute is None else item[attribute])) for item in items]
    _spend(len(texts) * len(d))
    return d.join(texts)


def _replace(text: object, old: str, new: str) -> str:
    _spend(str(text).count(old) * len(new))
    return str(text).replace(old, new)


def _indent(text: object, width: int = 4, first: bool = False) -> str:
    _spend(max(0, width) + 1)
    return (" " * width if first else "") + _replace(text, "\n", "\n" + " " * width)


class _Metering(NodeTransformer):
    def generic_visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> nodes.Node:
        if (isinstance(node, nodes.Stmt) and not isinstance(node, _STATEMENTS)) or getattr(node, "recursive", False):
            raise TemplateSyntaxError("only the tags if, for, set (with =) and with are allowed", node.lineno)
        node = super().generic_visit(node)
        if isinstance(node, nodes.For):
            node.iter = _through("_each", node.iter)
        elif isinstance(node, nodes.Concat):
            node.nodes = [_through("_charged", part) for part in node.nodes]
        elif isinstance(node, nodes.Expr) and _builds_a_value(node):
            return _through("_charged", node)
        return node


def _builds_a_value(node: nodes.Expr) -> bool:
    if isinstance(node, nodes.Getitem):
        return isinstance(node.arg, nodes.Slice)
    if isinstance(node, nodes.Tuple):
        return node.ctx == "load"
    return isinstance(node, nodes.List | nodes.Dict | nodes.Call | nodes.Compare)


def _through(name: str, node: nodes.Node) -> nodes.Filter:
    return nodes.Filter(node, name, [], [], None, None, lineno=node.lineno)


class _Environment(SandboxedEnvironment):
    intercepted_binops = frozenset({"+", "-", "*", "/", "//", "%", "**"})

    def __init__(self) -> None:
        super().__init__(undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True, optimized=False)
        filters: dict[str, Callable[..., Any]] = {name: self.filters[name] for name in _STOCK_FILTERS}
        filters |= {"join": _join, "replace": _replace, "indent": _indent, "trim": lambda text: str(text).strip()}
        filters["round"] = lambda number, precision=0: round(float(number), precision)
        filters["tojson"] = lambda value: json.dumps(value, ensure_ascii=False)
        self.filters = {name: _metered(function) for name, function in filters.items()}
        self.filters["_each"] = pass_context(_each)
        self.filters["_charged"] = pass_context(lambda _, value: _charged(value))
        # These three apply % to whatever they are given, and on a string that is formatting of any width.
        tests: dict[str, Any] = {"odd": lambda n: int(n) % 2 == 1, "even": lambda n: int(n) % 2 == 0}
        tests["divisibleby"] = lambda n, by: int(n) % int(by) == 0
        tests = {**self.tests, **tests}
        self.tests = {name: _metered(function) for name, function in tests.items()}
        self.globals = {"range": self.globals["range"]}

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        return (attr in _METHODS or isinstance(obj, LoopContext)) and super().is_safe_attribute(obj, attr, value)

    def wrap_str_format(self, value: Any) -> None:
        return None

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if operator == "**" and abs(right) > 30:
            raise LimitExceeded("it raises a number to a power past the limit of 30")
        if operator == "%" and isinstance(left, str):
            raise TypeError("% works on numbers only")
        if operator == "*":
            for repeated, times in ((left, right), (right, left)):
                if isinstance(repeated, str | list | tuple):
                    _spend(len(repeated) * max(0, times) * 8)
        return _charged(super().call_binop(context, operator, left, right))


_ENVIRONMENT = _Environment()


@contextmanager
def _guarded(prompt: Prompt) -> Iterator[None]:
    token = _budget.set(_Budget(time.thread_time() + CPU_SECONDS))
    try:
        yield
    except LimitExceeded as error:
        raise LimitExceeded(f"Prompt {prompt.name!r}: {error}") from None
    except TemplateSyntaxError as error:
        raise InvalidPrompt(f"Prompt {prompt.name!r}, line {error.lineno}: {error.message}") from None
    except Exception as error:  # noqa: BLE001 - a template is a program, and can raise anything
        raise InvalidPrompt(f"Prompt {prompt.name!r}: {str(error)[:300]}") from None
    finally:
        _budget.reset(token)


@lru_cache(maxsize=64)
def _compile(source: str) -> tuple[Template, frozenset[str]]:
    if len(source.encode()) > limits.PROMPT_SOURCE_BYTES:
        raise LimitExceeded(f"its source is larger than the limit of {limits.PROMPT_SOURCE_BYTES // limits.KIB} KiB")
    tree = _Metering().visit(_ENVIRONMENT.parse(source))
    assert isinstance(tree, nodes.Template)
    tree.set_environment(_ENVIRONMENT)
    return _ENVIRONMENT.from_string(tree), frozenset(meta.find_undeclared_variables(tree))


def check_names(prompt: Prompt, known: Iterable[str]) -> None:
    """Finds a misspelt name even in a branch that a trial does not take."""
    with _guarded(prompt):
        names = sorted(known)
        for name in sorted(_compile(prompt.template)[1].difference(names)):
            raise NameError(f"{name!r} is undefined. {suggestion(name, names)}")


def render(prompt: Prompt, data: Mapping[str, object]) -> str:
    with _guarded(prompt):
        pieces, size = [], 0
        for piece in map(well_formed, _compile(prompt.template)[0].generate(data)):
            pieces.append(piece)
            size += len(piece.encode())
            _spend(0)
            if size > limits.PROMPT_RENDERED_BYTES:
                raise LimitExceeded(f"it renders to more than the limit of {limits.PROMPT_RENDERED_BYTES >> 20} MiB")
        return "".join(pieces).strip()
