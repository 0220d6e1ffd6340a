import pytest

from rubric_engine.subjects.citations import cite
from rubric_engine.subjects.passages import Passage
from rubric_engine.subjects.quotes import exact_span


def found(text, quote):
    spans, dropped = cite([Passage(text)], [quote])
    assert len(spans) + dropped == 1
    assert all(text[span.start : span.end] == span.quote for span in spans)
    return spans[0].quote if spans else None


@pytest.mark.parametrize(
    ("text", "quote", "span"),
    [
        ("So. We’ll refund it.", "We'll refund", "We’ll refund"),
        ("We'll refund", "We’ll refund", "We'll refund"),
        ("He said “no”.", 'said "no"', "said “no”"),
        ("Send an e\u2011mail — today", "e-mail - today", "e\u2011mail — today"),
        ("Un cafe\u0301 noir", "café", "cafe\u0301"),
        ("Un café noir", "cafe\u0301 noir", "café noir"),
        ("\u1112\u1161\u11ab\u1100\u1173\u11af", "한글", "\u1112\u1161\u11ab\u1100\u1173\u11af"),
        ("We **will** refund it", "We will refund", "We **will** refund"),
        ("**Note:** _soon_, run `make`.", "Note: soon, run make.", "Note:** _soon_, run `make`."),
        ("We will refund", "We **will** refund", "We will refund"),
        ("我们**退款**了", "我们退款了", "我们**退款**了"),
        ("See [the policy](https://x.test/a_b) now", "See the policy now", "See [the policy](https://x.test/a_b) now"),
        ("## Steps\n- Call\n- Wait", "Steps Call Wait", "Steps\n- Call\n- Wait"),
        ("Steps:\n- Call\n- Wait", "Steps: - Call - Wait", "Steps:\n- Call\n- Wait"),
        ("a re\u00adfund \u200b \u00a0soon…", "refund soon...", "re\u00adfund \u200b \u00a0soon…"),
        ("We will refund it", "“We will refund…”", "We will refund"),
        (r"so \frac{1}{2} \times 4", "\frac{1}{2} \times 4", r"\frac{1}{2} \times 4"),
        ("No such letter", "e", "e"),
        ("3-5 days", "5 days", "5 days"),
        ("It is 10. Pay now", "It is 10", "It is 10"),
        ("我们会退款给您", "退款", "退款"),
    ],
)
def test_a_faithful_quote_gives_the_subjects_own_span(text, quote, span):
    assert found(text, quote) == span


@pytest.mark.parametrize(
    ("text", "quote"),
    [
        ("We’ll refund", "We'll not refund"),
        ("in 15 days", "5 days"),
        ("in 1.5 days", "5 days"),
        ("at -5 degrees", "5 degrees"),
        ("costs $10,000", "costs $10"),
        ("costs $10,000", "costs $10,"),
        ("It is illegal", "legal"),
        ("We can’t", "We can"),
        ("We can't", "We can'"),
        ("re\u00adfund", "fund"),
        ("Un cafe\u0301", "cafe"),
        ("Un café", "cafe"),
        ("한", "하"),
        ("x² + ½", "x2"),
        ("2*3", "23"),
        ("2 * 3", "2 3"),
        ("2*-3", "2-3"),
        ("1 000", "1000"),
        ("max_tokens", "maxtokens"),
        ("We ~~never~~ refund", "We refund"),
        ("We ~~never~~ refund", "We never refund"),
        ("We will not refund", "We will ... refund"),
        ("a b", "**"),
    ],
)
def test_other_words_or_digits_never_match(text, quote):
    assert found(text, quote) is None


def test_the_whole_number_is_found_after_a_longer_one():
    [span], _ = cite([Passage("15 days or 5 days")], ["5 days"])
    assert span.start == 11


def test_a_rule_may_match_within_a_word():
    assert exact_span("refunds", "refund", whole_words=False) == (0, 6)
