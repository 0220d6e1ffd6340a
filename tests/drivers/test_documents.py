"""Documents, and files that cannot be read, on both drivers."""

import re

from tests.support.agents import decide, look, read, reply, search
from tests.support.documents import as_uri, photo, plain_pdf, plain_workbook
from tests.support.drivers import simple

REPORT = plain_pdf("A summary.", ("Sales fell by a third.", photo()))
RULE = {"Key": "b", "Description": "A rule.", "Rule": {"Contains": "Hidden costs"}}


def citing(*quotes):
    return lambda asked: asked.answer(lambda _: {"level": "Met", "rationale": "So.", "evidence": quotes})


def places(criterion):
    return [(each["File"], each["Page"]) for each in criterion["Evidence"]]


def test_a_documents_evidence_names_its_page_and_a_rerun_pays_nothing(driver, model):
    (driver.folder / "work").mkdir()
    (driver.folder / "work" / "a.pdf").write_bytes(REPORT)
    (driver.folder / "work" / "b.xlsx").write_bytes(plain_workbook(One={}, Two={}, Three={"B2": "Hidden costs"}))
    model.script = citing("fell by a third", "image 0")
    subjects = [{"ID": "d", "Files": "work"}]
    finished = driver.evaluate(simple("a", RULE), subjects)
    [asked] = model.asked
    assert (finished.one["Outcome"], len(asked.images)) == ("Passed", 1)
    assert re.search(r"<page 2 [0-9a-f]{12}>\nSales fell", asked.subject)
    assert [places(finished.criteria[key]) for key in "ab"] == [[("a.pdf", 2)] * 2, [("b.xlsx", 3)]]
    assert (driver.evaluate(simple("a", RULE), subjects).code, model.calls) == (0, 1)


def test_an_agent_sees_the_pages_and_cites_them(driver, model):
    pages = [f"Page {number}. " + "We go over the figures once more. " * 70 for number in range(1, 21)]
    pages[14] += "Sales fell by a third."
    moves = [look(search("sales fell"), read("f0")), decide("Sales fell by a third")]
    model.script = lambda asked: reply(asked, moves[len(asked.body["messages"]) > 2])
    subjects = [{"ID": "d", "Files": {"a.pdf": as_uri(plain_pdf(*pages))}}]
    finished = driver.evaluate(simple("a"), subjects, "--evaluator", "Agent")
    assert places(finished.criteria["a"]) == [("a.pdf", 15)]
    assert re.search(r"<page 15 [0-9a-f]{12}>\n[^<]*Sales fell", model.asked[-1].texts[-1])


def test_a_file_that_cannot_be_read_keeps_its_subject_from_passing_and_the_others_go_on(driver, model):
    model.script = citing()
    locked = as_uri(plain_pdf("Words.", password="secret"))
    subjects = [
        {"ID": "alone", "Files": {"a.pdf": locked}},
        {"ID": "beside", "Files": {"a.pdf": locked, "b.txt": "Words."}},
        {"ID": "stored", "Files": [{"Path": "a.pdf", "Size": 9}, {"Path": "b.txt", "Size": 6, "Text": "Words."}]},
        {"ID": "whole", "Files": {"a.pdf": as_uri(REPORT)}},
    ]
    found = {each["SubjectID"]: each for each in driver.evaluate(simple("a"), subjects).evaluations}
    assert [found[each["ID"]]["Outcome"] for each in subjects] == ["Incomplete"] * 3 + ["Passed"]
    assert found["beside"]["Unread"] == [{"Place": "Files: 'a.pdf'", "Reason": "it is encrypted", "File": "a.pdf"}]
    assert (found["stored"]["Unread"][0]["File"], model.calls) == ("a.pdf", 3)
    assert driver.evaluate(simple("a"), subjects[1:2], "--set", "AllowUnread=true").one["Outcome"] == "Passed"


def test_the_stack_reads_a_document_by_its_key_by_its_path_and_within_a_request(stack, model):
    model.script = citing("fell by a third")
    stack.local.stack.keep_object("subjects/reports/a.pdf", REPORT)
    given = [{"S3Key": "subjects/reports/a.pdf"}, {"Files": "reports/a.pdf"}, {"Files": {"a.pdf": as_uri(REPORT)}}]
    requests = [stack.request(simple("a"), Subject={"ID": "d"} | fields) for fields in given]
    for request in requests:
        stack.send(request)
    for request in requests:
        assert places(stack.result(request["RequestID"])["Criteria"][0]) == [("a.pdf", 2)]
