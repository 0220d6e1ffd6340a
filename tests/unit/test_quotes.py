import pytest

from rubric_engine import Subject
from rubric_engine.subjects.passages import Passage
from rubric_engine.subjects.quotes import cite, exact_span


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
        ('That\'s a "great" try', "That'\\'s a \\\"great\\\" try", 'That\'s a "great" try'),
        ("a refund - today", "refund - today", "refund - today"),
        ("a refund—today", "refund", "refund"),
        ("a refund--today", "today", "today"),
        ("It’s non\u2011refundable", "It's non-refundable", "It’s non\u2011refundable"),
        ("1\u202f500 euros", "1 500 euros", "1\u202f500 euros"),
        ("2\u20133 days", "2-3 days", "2\u20133 days"),
        ("It is 10. Pay now", "It is 10", "It is 10"),
        ("我们会退款给您", "退款", "退款"),
        ("It arrives in 5 days, sorry.", "It arrives in 5 days.", "It arrives in 5 days"),
        ("It arrives in 5 days, sorry.", "“It arrives in 5 days.”", "It arrives in 5 days"),
        ('{"order":"A1","amount":50}', '"amount": 50', '"amount":50'),
        ('{"order": "A1", "amount": 50}', '"A1","amount":50', '"A1", "amount": 50'),
        ('{"ids":[1,2],"to":{"a":true}}', '{ "ids": [1, 2], "to": {\n "a" : true', '{"ids":[1,2],"to":{"a":true'),
        (r'{"note":"caf\u00e9\nnoir"}', '"note": "café\nnoir"', r'"note":"caf\u00e9\nnoir"'),
    ],
)
def test_a_faithful_quote_gives_the_subjects_own_span(text, quote, span):
    assert found(text, quote) == span


@pytest.mark.parametrize(
    ("text", "quote"),
    [
        *((each, each) for each in ("B", "7", "b", "?", "是", "{}")),
        ("b.", "b"),
        ("The answer is B.", "B"),
        ("The answer is (b).", "(b)"),
        ("So x = 7.", "7"),
        ("Thanks 😊", "😊"),
        ("a refund - today", "refund"),
        ("- $50 back", "$50"),
        ("It costs $50.", "50"),
        ("In 2023 500 euros", "500 euros"),
        ("Step 1\n500 euros", "500 euros"),
        ("The price—50 euros", "50 euros"),
        ("The customer's order", "The customer"),
        ("Run it with --force", "force"),
        ("At 2024-02-01T10:00", "2024-02-01"),
        (r'{"text": "Hi.\nRefund issued"}', "Refund issued"),
        ("请在30天内退款", "30天"),
        ("答案是对的", "对"),
        *(("Order 4812 - 5 days to refund", each) for each in ("5 days to refund", "Order 4812")),
        ("Order 4812 \u2013 $50 back", "$50 back"),
        *(("Sorry\u2013your refund arrives soon", each) for each in ("your refund arrives soon", "Sorry")),
        ("**Sorry**\u2013your refund", "your refund"),
    ],
)
def test_an_honest_short_quote_is_found(text, quote):
    assert found(text, quote) == quote


@pytest.mark.parametrize(
    ("text", "quote"),
    [
        ("We refund it.", "."),
        ("We refund it — soon", "—"),
        ("We refund it", "e"),
        ("Send an e-mail, e.g. today", "e"),
        ("Get a refund", '"a"'),
        ("Be Brief", "B"),
        ("שלום", "ל"),
        *((f"non{each}refundable", "refundable") for each in ("-", "\u2011", "\u2013", "_", "-\u200b")),
        ("non-**refundable**", "refundable"),
        ("non-refundable", "-refundable"),
        ("sugar-free", "sugar"),
        ("il**legal**", "legal"),
        *((f"2{each}3 days", "3 days") for each in ("-", "\u2013", " \u2013 ", "—", "/", ".")),
        ("within 2-3 days", "within 2"),
        *((f"1{each}500 euros", "500 euros") for each in " \u00a0\u2009\u202f,.'"),
        ("costs 1 500 euros", "costs 1"),
        *((f"{each}$50", "$50") for each in ("-", "\u2212", "\u2013", "$20-", "$20 - ")),
        ("-**$50**", "$50"),
        ("-$50", "50"),
        *((f"up 50{each}", "up 50") for each in ("%", "\u202f%", "k", "²", ":30")),
        ("scored 5/10", "scored 5"),
        ("5/10", "10"),
        ("order A12", "12"),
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
        *((f"1000 - {each} euros", f"{each} euros") for each in ("2000", "2,000", "2 000", "2k")),
        ("100 - 200 euros", "200 euros"),
        ("2019-20 season", "20 season"),
        ("a Non\u2013**refundable** fare", "refundable fare"),
        ("It is sugar\u2013free", "It is sugar"),
        ("rows A1\u2013B2", "B2"),
        ("It costs $10.50", "It costs $10."),
        ("We can't", "We can."),
        ("No refund", "No."),
        ('{"amount":500}', '"amount": 50'),
        ('{"amount":-50}', '"amount": 50'),
        ('{"note":"1,500 euros"}', '"note": "1, 500 euros"'),
        (r'{"to":"soci\u00e9t\u00e9"}', "été"),
    ],
)
def test_other_words_or_digits_never_match(text, quote):
    assert found(text, quote) is None


def test_the_whole_number_is_found_after_a_longer_one():
    [span], _ = cite([Passage("15 days or 5 days")], ["5 days"])
    assert span.start == 11


def cited_messages(messages, *quotes):
    subject = Subject(id="s", messages=[{"role": role, "content": text} for role, text in messages])
    evidence, dropped = cite(subject.passages, quotes)
    return [each.message for each in evidence], dropped


@pytest.mark.parametrize("role", ["system", "developer"])
def test_instructions_are_evidence_only_beside_what_happened(role):
    messages = [(role, "Refund in 30 days. We'll help."), ("user", "Yes, cancel."), ("assistant", "We’ll help.")]
    assert cited_messages(messages, "Refund in 30 days") == ([], 1)
    assert cited_messages(messages, "Refund in 30 days", "invented") == ([], 2)
    assert cited_messages(messages, "Refund in 30 days", "We'll help") == ([0, 2], 0)
    assert cited_messages(messages, "Yes, cancel") == ([1], 0)


def test_respaced_arguments_are_found_late_in_a_long_run():
    messages = [*[("assistant", "One moment.")] * 80, ("assistant", '{"amount":50}')]
    assert cited_messages(messages, '"amount": 50') == ([80], 0)


def test_a_rule_may_match_within_a_word():
    assert exact_span("refunds", "refund", whole_words=False) == (0, 6)
