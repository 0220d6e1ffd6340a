"""The Agent evaluator: what its tools give, how its turns are bounded, and what it records."""

import re

import pytest

from rubric_engine import InvalidInput, RunFolder
from rubric_engine.evaluators.agent.sections import most_tokens
from tests.support.agents import FACT, decide, long_run, look, playing, read, reply, search
from tests.support.drivers import lines, simple
from tests.support.numbered import engine_for
from tests.support.swatches import images_sent, picture, text_of
from tools.scripted_model import failure

RUBRIC = simple("a")
RUN = long_run()
FINDING = (look(search("REFUNDED")), look(read("m251")), decide("refunded $950"))


def agent(model, *moves, cache=None, max_cost=None, **settings):
    model.script = playing(*moves)
    return engine_for(model, evaluator="Agent", settings=settings, cache=cache, max_cost=max_cost)


def told(asked):
    return text_of(asked.body["messages"][-1])


def test_it_searches_reads_and_cites_the_message(model, tmp_path):
    [evaluation] = agent(model, *FINDING).evaluate_many(RUBRIC, [RUN], out=tmp_path)
    [evidence] = evaluation.criteria[0].evidence
    assert (evaluation.score, evaluation.evaluator_type, evidence.message) == (1, "Agent", 251)
    assert RUN[251]["content"][evidence.start : evidence.end] == "refunded $950"
    assert [FACT in told(asked) for asked in model.asked] == [False, True, True]
    assert 0 < evaluation.coverage < 0.05
    assert not evaluation.warnings
    assert [run["Turn"] for run in lines(tmp_path / "prompt-runs.jsonl")] == [1, 2, 3]
    assert [each.coverage for each in RunFolder(tmp_path).evaluations()] == [evaluation.coverage]


def test_coverage_is_the_share_of_characters_shown_each_counted_once(model):
    text = "".join(f"{number:09} " for number in range(10_000))
    evaluation = agent(model, look(read("text"), read("text", 100)), decide()).evaluate(RUBRIC, text)
    furthest = max(map(int, re.findall(r'"start": (\d+)\.', told(model.asked[1]))))
    assert evaluation.coverage == pytest.approx(furthest / len(text), abs=1e-6)


def test_reading_on_from_where_it_is_told_to_shows_everything(model):
    def script(asked):
        onward = re.search(r'goes on at "part": "(.+)", "start": (\d+)', told(asked))
        is_first = len(asked.body["messages"]) == 2
        return reply(asked, look(read("m0-m59")) if is_first else look(read(*onward.groups())) if onward else decide())

    engine = agent(model, MaxTurns=30)
    model.script = script
    assert engine.evaluate(RUBRIC, long_run(60, 5)).coverage == 1
    assert len(model.asked) > 3


def test_a_search_is_plain_text_and_counts_the_hits_that_it_leaves_out(model):
    moves = look(search("step 1")), look(search("step 1", start=110)), look(search("Step .*")), decide()
    agent(model, *moves).evaluate(RUBRIC, RUN)
    first, last, as_a_pattern = map(told, model.asked[1:])
    assert re.search(r"111 hits in all, with 103 further", first)
    assert re.findall(r"<part (m\d+)", last) == ["m199"]
    assert "0 hits" in as_a_pattern


@pytest.mark.parametrize(
    "action",
    [
        {"tool": "shell", "text": "ls"},
        "search",
        search(""),
        search(["a"]),
        search(None),
        search("a" * 500),
        read("m400"),
        read("../../etc/passwd"),
        read("m1", -1),
        read("m1", 10**30),
        read("m1", "end"),
        {"tool": "view", "part": "m1"},
    ],
    ids=lambda action: str(action)[:50],
)
def test_a_bad_action_gets_an_error_and_the_others_still_run(model, action):
    evaluation = agent(model, look(action, search("refunded")), decide(FACT)).evaluate(RUBRIC, RUN)
    assert told(model.asked[1]).count("Error:") == 1
    assert FACT in told(model.asked[1])
    assert evaluation.score == 1


@pytest.mark.parametrize("filler", ["plain words here ", "7f3a9c1e", "予約を確認します。", "🙂"])
def test_no_call_passes_the_context_and_old_results_give_way(model, filler):
    text = filler * (400_000 // len(filler))
    engine = agent(model, ContextTokens=4_000)
    model.script = lambda asked: reply(
        asked, look(*(read("text", 9_000 * len(model.asked) + step) for step in (0, 4_000))) | {"notes": "n" * 5_000}
    )
    engine.evaluate(RUBRIC, text)
    sizes = [sum(most_tokens(text_of(each)) for each in asked.body["messages"]) for asked in model.asked]
    assert len(sizes) == 12
    assert max(sizes) <= 4_000
    assert filler in told(model.asked[-1])
    assert any(filler not in text_of(each) for each in model.asked[-1].body["messages"][3:] if each["role"] == "user")


def test_with_no_decision_by_the_last_turn_it_fails_and_is_no_score(model):
    evaluation = agent(model, look(search("x")), MaxTurns=3).evaluate(RUBRIC, RUN)
    assert (evaluation.status, evaluation.error.code, evaluation.score) == ("Failed", "OutOfTurns", None)
    schemas = [asked.body["response_format"]["json_schema"]["schema"] for asked in model.asked]
    assert ["actions" in schema["properties"] for schema in schemas] == [True, True, False]


def test_decisions_beside_actions_are_a_draft(model):
    evaluation = agent(model, look(search("refunded")) | decide(level="Not met"), decide(FACT)).evaluate(RUBRIC, RUN)
    assert (evaluation.score, len(model.asked)) == (1, 2)


def test_an_unreadable_reply_and_a_missing_criterion_are_asked_for_again(model):
    moves = "Let me think.", look(search("refunded")), decide(FACT), decide(keys=["b"], level="Not met")
    assert agent(model, *moves).evaluate(simple("a", "b"), RUN).score == 0.5


def test_a_subject_that_fits_in_one_call_is_shown_whole(model):
    run = long_run(100, 51)
    evaluation = agent(model, decide(FACT)).evaluate(simple({"Key": "a", "Gate": 1}), {"Messages": run, "Input": "Hi."})
    [asked] = model.asked
    assert all(text in asked.subject for text in ("Hi.", *(each["content"] for each in run)))
    assert (evaluation.outcome, evaluation.coverage, list(evaluation.warnings)) == ("Passed", 1, [])


def test_a_judge_that_never_looks_at_a_long_subject_is_warned_of(model):
    [warning] = agent(model, decide()).evaluate(RUBRIC, RUN).warnings
    assert "neither searched nor read" in warning


def test_an_image_is_sent_only_when_it_is_viewed_and_is_evidence_only_then(model):
    subject = {"Files": {"chart.png": picture("red"), "other.png": picture("blue"), "a.md": "See the chart."}}
    moves = look({"tool": "view", "part": "chart.png"}), decide("image 0", "image 1")
    [criterion] = agent(model, *moves).evaluate(RUBRIC, subject).criteria
    assert [images_sent(asked) for asked in model.asked] == [[], [picture("red")]]
    assert [(each.image, each.file) for each in criterion.evidence] == [(0, "chart.png")]


def test_modes_samples_and_rules_apply_as_for_llm(model):
    rule = {"Key": "rule", "Description": "Mentions a refund.", "Rule": {"Contains": "refunded"}}
    engine = agent(model, Mode="PerCriterion", Samples=2, EarlyStop=False)
    model.script = lambda asked: playing(look(search("refunded")), decide(FACT, keys=asked.keys))(asked)
    assert engine.evaluate(simple("a", "b", rule), "Some words. " * 9_000 + FACT).score == 1
    assert sorted(asked.keys for asked in model.asked) == [["a"]] * 4 + [["b"]] * 4


def test_a_run_that_stopped_between_turns_goes_on_from_there(model, tmp_path):
    engine = agent(model, *FINDING)
    model.script = lambda asked: failure(400) if len(model.asked) == 3 else playing(*FINDING)(asked)
    assert [each.score for each in engine.evaluate_many(RUBRIC, [RUN], out=tmp_path)] == [None]
    assert [each.score for each in engine.evaluate_many(RUBRIC, [RUN], out=tmp_path)] == [1]
    assert [len(asked.body["messages"]) for asked in model.asked] == [2, 4, 6, 6]


def test_the_cache_answers_every_turn_but_not_for_a_subject_that_differs_unseen(model, tmp_path):
    for _ in range(2):
        assert agent(model, *FINDING, cache=tmp_path).evaluate(RUBRIC, RUN).score == 1
    assert len(model.asked) == 3
    changed = [*RUN[:-1], {"role": "assistant", "content": RUN[-1]["content"].replace("once", "ONCE")}]
    agent(model, *FINDING, cache=tmp_path).evaluate(RUBRIC, changed)
    assert len(model.asked) == 6


def test_the_budget_stops_it_between_turns(here, model):
    model.script = playing(look(search("x")))
    done = here.evaluate(RUBRIC, [{"ID": "s", "Messages": RUN}], "--evaluator", "Agent", "--max-cost", "0.009")
    assert done.code == 3
    assert 0 < len(model.asked) < 5


def test_a_context_too_small_for_the_rubric_is_refused_before_any_call(model):
    with pytest.raises(InvalidInput, match="ContextTokens"):
        agent(model, decide(), ContextTokens=2_000).evaluate(simple(*(f"k{number}" for number in range(90))), RUN)
    assert not model.asked


def test_a_subject_too_long_for_the_model_is_never_cut_and_the_error_points_to_agent(model):
    model.script = lambda _: failure(400, "This model's maximum context length is 8192", "context_length_exceeded")
    evaluation = engine_for(model).evaluate(RUBRIC, RUN)
    assert (evaluation.error.code, evaluation.score) == ("ContextTooLong", None)
    assert "Agent" in evaluation.error.message
    assert all(each["content"] in model.asked[0].subject for each in RUN)
