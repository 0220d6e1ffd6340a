import pytest

from rubric_engine import RubricEngine
from tests.support.drivers import scripted, simple


def orders(schema):
    """Of the fields of each decision, wherever it stands."""
    fields = schema.get("properties", {})
    if fields.get("rationale") == {"type": "string"}:
        return {tuple(fields)[:3]}
    return {order for inner in (fields | schema.get("$defs", {})).values() for order in orders(inner)}


@pytest.mark.parametrize("settings", [{}, {"Mode": "PerCriterion"}, {"Mode": "PerCriterion", "ShareSubject": True}])
@pytest.mark.parametrize("keys", [("evidence", "rationale"), tuple(f"k{number}" for number in range(41))])
def test_the_level_is_asked_for_before_the_reasons_only_under_the_setting(model, settings, keys):
    def first_call(**more):
        return RubricEngine(model=scripted(model), settings=settings | more).preview(simple(*keys), "Text.").calls[0]

    call, usual = first_call(LevelFirst=True), first_call()
    assert orders(call.reply_schema) == {("level", "rationale", "evidence")}
    assert orders(usual.reply_schema) == {("evidence", "rationale", "level")}
    assert '{"level": ' in "".join(message.content for message in call.messages)
    assert first_call(LevelFirst=False).id == usual.id != call.id


def test_its_reasons_and_quotes_are_kept(model):
    model.script = lambda asked: asked.answer(lambda _: {"level": "Met", "rationale": "So.", "evidence": ["Text"]})
    found = RubricEngine(model=scripted(model), settings={"LevelFirst": True}).evaluate(simple("a"), "Text.")
    assert (found.score, found.rationale, found.evidence[0].quote) == (1, "a: So.", "Text")
