"""A document from Python: as a `Path`, and swept by an agent."""

import re

from tests.support.agents import decide, forbidding, look, read, sweeping
from tests.support.documents import photo, plain_pdf
from tests.support.drivers import simple
from tests.support.numbered import engine_for

FAULT = "We hid the losses"


def test_a_sweep_of_a_document_cites_the_page_of_a_fault(model, tmp_path):
    pages = [(f"Page {number}. " + "We go over the figures once more. " * 70,) for number in range(1, 21)]
    pages[2] += (photo(),)
    pages[16] += (f"{FAULT}.",)
    (tmp_path / "a.pdf").write_bytes(plain_pdf(*pages))
    model.script = sweeping(forbidding(FAULT, quotes=True), look(read("a.pdf")), decide())
    gate = simple({"Key": "a", "Description": "Hides nothing.", "Gate": 1})

    evaluation = engine_for(model, evaluator="Agent").evaluate(gate, tmp_path / "a.pdf")

    assert (evaluation.outcome, [each.page for each in evaluation.criteria[0].evidence]) == ("GateFailed", [17])
    assert "Page 1. We go over" in model.asked[1].texts[-1]
    windows = [asked for asked in model.asked if asked.is_window]
    assert any(re.search(rf"<page 17 \w+>\n[^<]*{FAULT}", asked.subject) for asked in windows)
    assert any(asked.images for asked in windows)
