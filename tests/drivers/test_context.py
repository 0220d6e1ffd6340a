"""`Context`, `Meta`, `Group` and `--each-turn`, on both drivers."""

import json

from rubric_engine import RunFolder
from tests.support.drivers import OnStack, simple
from tests.support.swatches import encoded, picture

REQUIRED = simple({"Key": "a", "Description": "Is grounded.", "EvidenceRequired": True})
IMAGE = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{encoded(picture('red'))}"}}
MESSAGES = [
    {"role": "user", "content": [{"type": "text", "text": "Can I return these?"}, IMAGE]},
    {"role": "assistant", "content": "Yes, we take them."},
    {"role": "user", "content": "Until when?"},
    {"role": "assistant", "content": "For a year."},
]


def test_turns_are_checked_against_passages_and_take_new_labels_for_no_call(driver, model):
    model.script = lambda asked: asked.answer(lambda _: {"level": "Met", "evidence": ["30 days", "we take them"]})
    passages = ["Gift cards are final.", "Shoes go back within 30 days."]
    subjects = [
        {"ID": "chat", "Messages": MESSAGES, "Context": passages},
        {"ID": "short", "Text": "Yes, we take them.", "Context": passages},
        {"ID": "large", "Text": "Yes, we take them." + " More." * 20_000, "Context": passages},
    ]
    first = driver.evaluate(REQUIRED, subjects, "--each-turn").evaluations
    assert [(each["SubjectID"], each.get("Group"), each["Outcome"]) for each in first] == [
        ("chat#1", "chat", "Passed"),
        ("chat#2", "chat", "Incomplete"),
        ("short", None, "Passed"),
        ("large", None, "Passed"),
    ]
    assert first[0]["Evidence"][0] == {"Quote": "30 days", "Start": 21, "End": 28, "Context": 1, "Key": "a"}
    assert [each["SubjectHash"] for each in first] == [
        each.content_hash for each in RunFolder(driver.folder / "run").subjects()
    ]

    calls = model.calls
    for labels in ({"Meta": {"model": "=small", "paid": True}, "Group": "ann"}, {"Meta": {"model": 2}}):
        again = driver.evaluate(
            REQUIRED, [each | labels for each in subjects], "--each-turn", "--by", "model", "--json"
        )
        expected = [each | labels for each in first]
        assert (again.evaluations, model.calls) == (expected, calls)
        [only] = json.loads(again.process.stdout)["Slices"]
        assert (only["Value"], only["Evaluations"], only["Passed"]) == (str(labels["Meta"]["model"]), 4, 3)
        if isinstance(driver, OnStack):
            stored = driver.client.evaluations.get_many(driver.client.evaluations.ids("BatchID", driver.batch))
            found = [each.evaluation.model_dump(mode="json") for each in stored.values()]
            assert sorted(found, key=expected.index) == expected
