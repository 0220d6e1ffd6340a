"""What could not be read never counts towards a pass, on both drivers."""

from tests.support.drivers import simple

SOUND = {"Place": "Messages: message 1", "Reason": "sound is not read"}


def run(reply="Sorry, it is late.", **fields):
    messages = [{"role": "user", "content": "Where is it?"}, {"role": "assistant", "content": reply}]
    return {"ID": "s", "Messages": messages, "Unread": [SOUND]} | fields


def test_a_subject_with_an_unread_part_cannot_pass_unless_that_is_allowed(driver, model):
    model.script = lambda asked: asked.answer(lambda key: {"level": "Met"})
    finished = driver.evaluate(simple("a"), [run()])
    assert [finished.one[name] for name in ("Outcome", "Passed", "Unread")] == ["Incomplete", False, [SOUND]]
    assert "sound is not read" in finished.criteria["a"]["Unseen"]
    assert "AllowUnread" in finished.process.stdout + finished.process.stderr

    allowed = driver.evaluate(simple("a"), [run()], "--set", "AllowUnread=true").one
    assert [allowed[name] for name in ("Outcome", "Unread")] == ["Passed", [SOUND]]


def test_it_can_still_fail_on_what_was_read(driver, model):
    model.script = lambda asked: asked.answer(lambda key: {"level": "Not met"})
    assert driver.evaluate(simple("a"), [run()]).one["Outcome"] == "BelowThreshold"


def test_an_answer_that_is_all_unread_is_not_scored_as_an_empty_one(driver, model):
    finished = driver.evaluate(simple("a"), [run(reply="")])
    assert (finished.one["Outcome"], finished.one["NormalizedScore"], model.calls) == ("Incomplete", None, 0)
    assert "capable model" not in finished.process.stdout + finished.process.stderr


def test_a_rule_passes_only_if_the_unread_part_could_not_change_its_answer(driver, model):
    def outcome(rule, *flags):
        rubric = simple({"Key": "a", "Description": "A rule.", "Rule": rule})
        return driver.evaluate(rubric, [run(Data={"n": 1})], *flags).one["Outcome"]

    forbidding = {"Contains": "password", "Then": "Not met", "Else": "Met"}
    assert outcome(forbidding) == "Incomplete"
    assert outcome(forbidding, "--set", "AllowUnread=true") == "Passed"
    assert outcome({"Contains": "Sorry"}) == outcome({"Path": "Data.n", "Equals": 1}) == "Passed"
