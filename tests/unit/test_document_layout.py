"""A document's layout neither hides a phrase from a rule or a quote, nor makes one."""

import pytest

from rubric_engine.evaluators.rules import rule_candidates
from rubric_engine.files.subjects.given import one_subject
from rubric_engine.rubrics.rubric import Rubric
from rubric_engine.subjects.quotes import cite
from tests.support.documents import plain_pdf, plain_word, plain_workbook

FORBIDS = {"Then": "Not met", "Else": "Met"}


def document(*pages, label=None):
    starts = [sum(len(page) + 1 for page in pages[:at]) for at in range(len(pages))]
    listed = [{"Start": start, "Number": number, "Label": label} for number, start in enumerate(starts, 1)]
    return one_subject({"Files": [{"Path": "a", "Size": 1, "Text": "\n".join(pages), "Pages": listed}]})


def answer(subject, **rule):
    [found] = rule_candidates(Rubric.model_validate({"Name": "R", "Criteria": [{"Key": "a", "Rule": rule}]}), subject)
    return found


def levels(subject, **rule):
    """Of a rule that needs it, and of one that forbids it."""
    return answer(subject, **rule).level, answer(subject, **rule, **FORBIDS).level


@pytest.mark.parametrize(
    ("pages", "phrase", "quote"),
    [
        (["A guaranteed\u00a0return."], "guaranteed return", "guaranteed\u00a0return"),
        (["We don\u2019t say \u201cno\u201d."], 'don\'t say "no"', "don\u2019t say \u201cno\u201d"),
        (["We don't."], "don\u2019t", "don't"),
        (["The value is\n50 now."], "value is 50", "value is\n50"),
        (["提供保证\n收益给"], "保证收益", "保证\n收益"),
        (["It was 10-\n20 percent."], "10-20", "10-\n20"),
        (["It was 10\u201320 percent."], "10-20", "10\u201320"),
        (["A risk\u00adfree plan."], "risk-free", "risk\u00adfree"),
        (["A risk\u00adfree plan."], "riskfree", "risk\u00adfree"),
        (["A guaranteed\n1", "return on it.\n2"], "guaranteed return", "guaranteed\n1\nreturn"),
        (["It is confi-\nPage 1 of 2", "dential."], "confidential", "confi-\nPage 1 of 2\ndential"),
        (["Acme\nWe had no\n1", "Acme\nlosses.\n2"], "no losses", "no\n1\nAcme\nlosses"),
        (["It is\n50\n1", "percent."], "is 50 percent", "is\n50\n1\npercent"),
    ],
)
def test_a_phrase_is_found_however_it_is_laid_out(pages, phrase, quote):
    subject = document(*pages)
    for path in ("Text", "Files[*].Text", 'Files["a"]'):
        assert levels(subject, Path=path, Contains=phrase) == ("Met", "Not met")
    [ruled], [judged] = answer(subject, Contains=phrase).evidence, cite(subject.passages, [phrase])[0]
    for each in (ruled, judged):
        assert (each.quote, subject.files[0].text[each.start : each.end], each.page) == (quote, quote, 1)
    if phrase != "don\u2019t":
        matched = answer(subject, Pattern=phrase, **FORBIDS)
        assert (matched.level, quote in matched.evidence[0].quote) == ("Not met", True)


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        ("10-\n20", "1020"),
        ("10\u00ad20", "1020"),
        ("10^6", "106"),
        ("the\nrapist", "therapist"),
        ("| no | losses |", "no losses"),
        ("no\n7\nlosses", "no losses"),
    ],
)
def test_layout_makes_no_phrase(text, phrase):
    assert levels(document(text), Contains=phrase) == ("Not met", "Met")


@pytest.mark.parametrize(
    "make", [plain_word, plain_pdf, lambda text: plain_workbook(S={"A1": text})], ids=["docx", "pdf", "xlsx"]
)
def test_a_line_break_parts_no_phrase(make):
    subject = one_subject({"Files": {"a": make("We had no\nLosses.")}})
    assert levels(subject, Contains="no Losses") == ("Met", "Not met")
    assert answer(subject, Path="Files[*].Text", Pattern="no Loss", Count={"Max": 0}).level == "Not met"
    assert answer(subject, Path="Files[*].Text", InOrder=["no Losses"]).level == "Met"
    assert levels(subject, Path="Files[*].Path", Pattern="no Loss") == ("Not met", "Met")


def test_two_paragraphs_earn_no_credit_and_hide_nothing():
    subject = one_subject({"Files": {"a": plain_word("We had no", "losses.")}})
    assert levels(subject, Contains="no losses") == ("Not met", "Not met")
    assert answer(subject, Pattern="had.*losses", **FORBIDS).level == "Met"


@pytest.mark.parametrize("text", ["no\tlosses", "a\tno\nlosses\tb", "We had no\nlosses\t5", "a\tno\nlosses"])
def test_a_pdfs_cells_earn_no_credit_together(text):
    assert levels(document(text), Contains="no losses") == ("Not met", "Not met")


def test_a_broken_word_earns_a_patterns_credit():
    assert answer(document("It is confi\u00addential."), Pattern=r"\bconfidential\b").level == "Met"


def test_plain_text_is_searched_as_it_is():
    subject = one_subject({"Files": {"a.txt": "no\nlosses", "b": plain_word("Fine.")}})
    assert levels(subject, Contains="no losses") == levels(subject, Pattern="no losses") == ("Not met", "Met")
