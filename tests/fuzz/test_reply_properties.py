"""Any reply gives answers on the scale or a typed error, and a draft is never one of those answers."""

import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rubric_engine import errors
from rubric_engine.judging.prompt_run import Reply
from rubric_engine.subjects.passages import Passage
from tests.support.read_replies import read_reply
from tests.support.tokens import logprobs
from tests.unit.test_replies import DRAFT, LEAVES, answer

FRAGMENTS = [
    "{",
    "}",
    "[",
    "]",
    '"',
    ":",
    ",",
    " ",
    "\\",
    "\\ud800",
    "<think>",
    "</think>",
    "null",
    "true",
    "1e999",
    "4",
    "NaN",
    "<answer>",
    "</x>",
    "<|channel|>",
    "```",
]
FRAGMENTS += [
    f'"{word}"' for word in ("level", "value", "decisions", "key", "a", "n", "Met", "evidence", "probabilities")
]
WORDS = st.sampled_from(
    [
        "level",
        "value",
        "decisions",
        "key",
        "a",
        "n",
        "Met",
        "N/A",
        "evidence",
        "quote",
        "output",
        "probabilities",
        "confidence",
        "rationale",
    ]
)
JSON = st.recursive(
    WORDS | st.none() | st.booleans() | st.floats() | st.integers(-1, 11) | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=4),
)
TEXTS = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=2) | JSON.map(json.dumps), max_size=12).map("".join)


@given(TEXTS | JSON.map(json.dumps), st.booleans())
def test_any_text_gives_answers_on_the_scale_or_a_typed_error(content, keyed):
    with suppress(errors.UnusableReply):
        reading = read_reply(
            Reply(content=content), LEAVES if keyed else {"a": LEAVES["a"]}, [Passage("a Met")], keyed=keyed
        )
        for key, found in reading.answers.items():
            assert LEAVES[key].accept(found.choice) == found.choice
            assert found.confidence is None or 0 <= found.confidence <= 1


@given(st.data(), st.sampled_from(LEAVES["t"].scale.labels), TEXTS)
def test_any_tokenisation_gives_probabilities_that_sum_to_one_or_falls_back(data, label, rationale):
    content = json.dumps({"rationale": rationale, "level": label}, ensure_ascii=data.draw(st.booleans()))
    cuts = sorted(data.draw(st.sets(st.integers(max(1, len(content) - 25), len(content) - 1), max_size=12)))
    others = st.dictionaries(
        st.sampled_from(["Met", " partly", '"', "C", "", "N/A"]) | st.text(max_size=2),
        st.floats(1e-300, 0.1),
        max_size=3,
    )
    texts = [content[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True)]
    pieces = [{text: 1} | data.draw(others) | {text: data.draw(st.floats(1e-300, 1))} for text in texts]
    found = answer(content, "t", logprobs(pieces)[1])
    assert found.choice == label
    assert found.confidence_source is None or sum(found.probabilities.values()) == pytest.approx(1)


@given(JSON)
def test_any_shape_of_logprobs_still_gives_the_level(shape):
    for tokens in (
        shape,
        {"content": shape},
        {"content": [{"token": '{"level":"Met"}', "logprob": shape, "top_logprobs": shape}]},
    ):
        assert answer('{"level":"Met"}', tokens=tokens).choice == "Met"


BLOCKS = [
    "<think>{}</think>",
    "<think>a<think>b</think>{}</think>",
    "<scratchpad>{}</scratchpad>",
    "[THINK]{}[/THINK]",
    "◁think▷{}◁/think▷",
    "<|channel>thought\n{}<channel|>",
    "<|begin_of_thought|>{}<|end_of_thought|>",
    "<|channel|>analysis<|message|>{}<|end|><|start|>assistant<|channel|>final<|message|>",
]
WRAPPERS = [
    "{}",
    "```json\n{}\n```",
    "<answer>{}</answer>",
    "[Answer] {}",
    "{}</s>",
    "<|begin_of_box|>{}<|end_of_box|>",
]
PROSE = st.lists(st.sampled_from(["So. ", "\n", "It's {x} ", "{'a': 1} ", '{"b": "}"} ', "{} ", 'a " ']), max_size=3)
MUSINGS = st.lists(st.sampled_from([DRAFT, DRAFT[:-1], "{", '"', " or ", f"<answer>{DRAFT}</answer>"]), max_size=4)
REASONING = st.lists(st.builds(str.format, st.sampled_from(BLOCKS), MUSINGS.map("".join)), max_size=3).map("".join)


@given(REASONING, PROSE.map("".join), st.sampled_from(WRAPPERS), TEXTS)
def test_the_answer_is_found_after_any_reasoning_and_whatever_its_rationale_holds(reasoning, prose, wrapper, rationale):
    found = answer(reasoning + prose + wrapper.format(json.dumps({"rationale": rationale, "level": "Met"})))
    assert found.choice == "Met"


@given(PROSE.map("".join), REASONING, st.data())
def test_reasoning_that_stops_anywhere_gives_no_answer(prose, reasoning, data):
    with suppress(errors.UnusableReply):
        assert answer(prose + reasoning[: data.draw(st.integers(0, len(reasoning)))]) is None
