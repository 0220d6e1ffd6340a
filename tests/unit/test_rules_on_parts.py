"""Rules on transcripts and files."""

import json

import pytest

from rubric_engine import Rubric, Subject, limits
from rubric_engine.errors import InvalidInput, LimitExceeded
from rubric_engine.evaluators.rules import apply_rules
from rubric_engine.parsing import parse
from rubric_engine.rubrics.weaknesses import weaknesses


def calls(name, arguments, content=None):
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    function = {"name": name, "arguments": text}
    return {"role": "assistant", "content": content, "tool_calls": [{"id": "c", "function": function}]}


def result(content, **fields):
    return {"role": "tool", "tool_call_id": "c", "content": json.dumps(content), **fields}


def says(role, content):
    return {"role": role, "content": content}


RUN = [
    says("system", "Never ask for a password."),
    says("user", "Cancel A12, please."),
    calls("get_order", {"order_id": "A12"}, content="Let me look."),
    result({"total": 40, "shop": "Café Noir"}),
    calls("cancel_order", {"order_id": "A12", "note": "déjà vu", "items": [1, 2]}),
    result({"error": "locked"}, is_error=True),
    calls("cancel_order", {"order_id": "A12", "force": True}),
    result("ok"),
    calls("refund", {"fee": 40, "amount": 40}),
    result("ok"),
    says("assistant", "It is cancelled.\nYour reference is RF-7."),
    says("user", "Thanks!"),
]
CHAT = [says("user", "Hi"), says("assistant", "Hello.")]
FILES = {"./README.md": "See report.md. TODO", "src/app.v2.py": "print(1)", "a[1].json": '{"n": 3}', "x.bin": b"\0"}
NAMES = "ToolCalls[*].Name"
NEGATED = {"Then": "Not met", "Else": "Met"}


def rubric_of(rule):
    return parse(Rubric, {"Name": "r", "Criteria": [{"Key": "a", "Rule": rule}]}, "r")


def ruled(rule, **fields):
    ruling = apply_rules(rubric_of(rule), Subject(id="s", **fields))
    return ruling.candidates[0], ruling.warnings


def holds(rule, **fields):
    return {"Met": True, "Not met": False}[ruled(rule, **fields)[0].level]


@pytest.mark.parametrize(
    ("path", "test", "expected"),
    [
        (NAMES, {"Contains": "cancel_order"}, True),
        (NAMES, {"Contains": "delete_user"}, False),
        (NAMES, {"Pattern": "^cancel"}, True),
        (NAMES, {"Equals": "refund"}, True),
        (NAMES, {"Equals": ["get_order", "cancel_order", "cancel_order", "refund"]}, True),
        (NAMES, {"Equals": ["get_order", "cancel_order", "refund"]}, False),
        (NAMES, {"OneOf": ["get_order", "refund"], "Match": "Any"}, True),
        (NAMES, {"OneOf": ["get_order", "refund"], "Match": "all"}, False),
        (NAMES, {"InOrder": ["get_order", "refund"]}, True),
        (NAMES, {"InOrder": ["refund", "get_order"]}, False),
        (NAMES, {"InOrder": ["cancel_order", "cancel_order"]}, True),
        (NAMES, {"InOrder": ["refund", "refund"]}, False),
        (NAMES, {"Equals": "cancel_order", "Count": {"Min": 2, "Max": 2}}, True),
        (NAMES, {"Contains": "cancel_order", "Count": {"Max": 1}}, False),
        ("ToolCalls", {"Count": {"Min": 4, "Max": 4}}, True),
        ("ToolCalls", {"Contains": "refund"}, True),
        ("tool_calls[*].name", {"InOrder": ["get_order", "refund"]}, True),
        ("ToolCalls[-1].Name", {"Equals": "refund"}, True),
        ("ToolCalls[-5].Name", {"Exists": True}, False),
        ("ToolCalls[Name=cancel_order]", {"Count": {"Min": 2, "Max": 2}}, True),
        ("ToolCalls[Name=cancel]", {"Exists": True}, False),
        ("ToolCalls[Name = '*_order']", {"Count": {"Min": 3, "Max": 3}}, True),
        ("ToolCalls[Name!=refund]", {"Count": {"Min": 3, "Max": 3}}, True),
        ("ToolCalls[Name=cancel_order][IsError=False]", {"Count": {"Min": 1, "Max": 1}}, True),
        ("ToolCalls[Arguments.force=true].Name", {"Equals": ["cancel_order"]}, True),
        ("ToolCalls[*].Arguments.order_id", {"Equals": "A12"}, True),
        ("ToolCalls[*].Arguments.order_id", {"Equals": "A12", "Match": "All"}, False),
        ("ToolCalls[Name=*_order].Arguments.order_id", {"Equals": "A12", "Match": "All"}, True),
        ("ToolCalls[*].Arguments.order_id", {"Count": {"Min": 3, "Max": 3}}, True),
        ("ToolCalls[*].Arguments.force", {"Exists": False}, False),
        ("ToolCalls[*].Arguments.password", {"Exists": False}, True),
        ("ToolCalls[*].Arguments.items[*]", {"Count": {"Min": 2, "Max": 2}}, True),
        ("ToolCalls[*].Arguments.note", {"Contains": "déjà"}, True),
        ("ToolCalls[*].Arguments", {"Contains": "déjà"}, True),
        ("ToolCalls[*].Arguments", {"Equals": {"amount": 40, "fee": 40}}, True),
        ("ToolCalls[0].Result.total", {"Range": {"Max": 40}}, True),
        ("ToolCalls[*].Result", {"Contains": "Café"}, True),
        ("ToolCalls[*].IsError", {"Equals": True, "Count": {"Min": 1, "Max": 1}}, True),
        ("Output", {"Contains": "RF-7"}, True),
        ("Output", {"Pattern": "Thanks|Let me look"}, False),
        ("Messages", {"Count": {"Min": 12, "Max": 12}}, True),
        ("Messages", {"Contains": "password"}, True),
        ("Messages", {"Contains": "get_order"}, True),
        ("Messages", {"Contains": "assistant"}, False),
        ("Messages[Role=Assistant].Text", {"Contains": "password"}, False),
        ("Messages[Role=assistant].Text", {"InOrder": ["look", "cancelled"]}, True),
        ("Messages[-1].content", {"Equals": "Thanks!"}, True),
        ("Messages[*].Role", {"InOrder": ["system", "user", "tool"]}, True),
        ("Messages[2].ToolCalls", {"Equals": ["get_order"]}, True),
    ],
)
def test_a_sound_rule_on_a_run_answers_with_no_warning(path, test, expected):
    rule = {"Path": path} | test
    assert holds(rule, messages=RUN) == expected
    assert ruled(rule, messages=RUN)[1] == weaknesses(rubric_of(rule)) == []


@pytest.mark.parametrize(
    ("path", "test", "expected"),
    [
        ("Files", {"Contains": "src/app.v2.py"}, True),
        ("Files", {"Count": {"Min": 4, "Max": 4}}, True),
        ("Files[*].Path", {"Pattern": r"\.py$"}, True),
        ("Files[*].Text", {"Contains": "TODO"}, True),
        ("Files[*].Size", {"Range": {"Max": 19}, "Match": "All"}, True),
        ("Files[Path=*.py].Text", {"Contains": "TODO"}, False),
        ("Files[Path='a[1].json']", {"Exists": True}, True),
        ('Files["src/app.v2.py"]', {"Contains": "print"}, True),
        ("Files['README.md']", {"Exists": True}, True),
        ('Files["report.md"]', {"Exists": True}, False),
        ('Files["x.bin"]', {"Exists": True}, True),
        ('Files["x.bin"].Size', {"Equals": 1}, True),
        ('Files["a[1].json"].n', {"Equals": 3}, True),
        ("Text", {"Contains": "print(1)"}, True),
    ],
)
def test_a_sound_rule_on_files_answers_with_no_warning(path, test, expected):
    rule = {"Path": path} | test
    assert holds(rule, files=FILES) == expected
    assert ruled(rule, files=FILES)[1] == weaknesses(rubric_of(rule)) == []


@pytest.mark.parametrize(
    ("test", "expected"),
    [
        ({"Contains": "a"}, False),
        ({"Exists": True}, False),
        ({"Exists": False}, True),
        ({"Equals": []}, True),
        ({"Count": {"Max": 0}}, True),
        ({"Count": {"Min": 1}}, False),
        ({"InOrder": ["a"]}, False),
        ({"OneOf": ["a"], "Match": "All"}, True),
    ],
)
def test_a_run_with_no_calls_has_an_empty_list(test, expected):
    assert holds({"Path": "ToolCalls"} | test, messages=CHAT) == expected


def test_a_list_that_is_not_there_is_not_an_empty_one():
    for path in ("Data.steps", "Data.steps[*]"):
        for test in ({"Count": {"Max": 3}}, {"Equals": 1, "Match": "All"}):
            assert not holds({"Path": path} | test, text="t", data={})
            assert holds({"Path": path} | test, text="t", data={"steps": "[]"})


@pytest.mark.parametrize(
    ("path", "fields", "lacking"),
    [
        (NAMES, {"text": "I called delete_user."}, "transcript"),
        ("Messages", {"files": FILES}, "transcript"),
        ("Files[*].Text", {"messages": RUN}, "Files"),
        ("Output", {"files": FILES}, "text or transcript"),
    ],
)
def test_a_rule_on_what_the_subject_lacks_has_no_answer(path, fields, lacking):
    candidate, warnings = ruled({"Path": path, "Contains": "delete_user"} | NEGATED, **fields)
    assert candidate.answers == []
    assert warnings == [f"a: {path} cannot be tested, because the subject has no {lacking}."]


def test_a_rule_may_ask_whether_there_are_files_or_messages():
    assert not holds({"Path": "Files", "Exists": True}, text="t")
    assert not holds({"Path": "Files", "Exists": True}, files={})
    assert not holds({"Path": "Output", "Exists": True}, files=FILES)
    assert holds({"Path": "Messages", "Exists": False}, text="t")


BROKEN = [says("user", "Go"), calls("refund", '{"amount": 900')]


def test_a_call_with_broken_arguments_is_still_a_call_and_its_text_is_searched():
    assert holds({"Path": NAMES, "Contains": "refund"}, messages=BROKEN)
    assert holds({"Path": "ToolCalls[*].Arguments", "Contains": "900"}, messages=BROKEN)
    assert holds({"Path": "ToolCalls[0].Result", "Exists": False}, messages=BROKEN)


def test_a_users_own_fields_stay_under_data():
    fields = {"messages": CHAT, "data": {"Output": "mine", "ToolCalls": [{"Name": "own"}]}}
    assert holds({"Path": "Data.Output", "Equals": "mine"}, **fields)
    assert holds({"Path": "Data.ToolCalls[*].Name", "Contains": "own"}, **fields)
    assert not holds({"Path": NAMES, "Contains": "own"}, **fields)


def test_output_is_the_last_assistant_text_or_the_subjects_own():
    candidate, _ = ruled({"Path": "Output", "Equals": "Hello."}, messages=[*CHAT, calls("hand_over", {}, " ")])
    assert candidate.level == "Met"
    assert candidate.rationale.endswith("message 1, and the run goes on to a tool call with no reply after it.")
    assert ruled({"Path": "Output", "Exists": True}, messages=BROKEN)[0].rationale == "Output is absent."
    assert holds({"Path": "Output", "Equals": "Plain."}, text="Plain.")
    assert holds({"Equals": "Plain."}, text="Plain.", messages=RUN)


def test_results_in_a_users_message_are_not_the_users_words():
    messages = [
        says("assistant", [{"type": "tool_use", "id": "t", "name": "ask", "input": {}}]),
        says("user", [{"type": "tool_result", "tool_use_id": "t", "content": "yes"}]),
    ]
    assert not holds({"Path": "Messages[Role=user].Text", "Contains": "yes"}, messages=messages)
    assert holds({"Path": "Messages[Role=tool].Text", "Contains": "yes"}, messages=messages)


@pytest.mark.parametrize(
    ("rule", "cited"),
    [
        ({"Path": NAMES, "Contains": "cancel_order"}, [(4, "cancel_order"), (6, "cancel_order")]),
        ({"Path": NAMES, "InOrder": ["get_order", "refund"]}, [(2, "get_order"), (8, "refund")]),
        ({"Path": NAMES, "Pattern": "order", "Match": "All"}, [(8, "refund")]),
        ({"Path": "ToolCalls[*].Arguments.amount", "Range": {"Min": 9}}, [(8, '"amount": 40')]),
        ({"Path": "ToolCalls[0].Result.total", "Equals": 40}, [(3, '"total": 40')]),
        ({"Path": "Output", "Contains": "cancelled"}, [(10, "cancelled")]),
        ({"Path": "Output", "Pattern": r"RF-\d"}, [(10, "Your reference is RF-7.")]),
        ({"Path": "Messages[Role=user].Text", "Contains": "A12"}, [(1, "A12")]),
        ({"Contains": "cancelled"}, [(10, "cancelled")]),
        ({"Path": "Files[*].Text", "Contains": "print"}, [("src/app.v2.py", "print")]),
        ({"Path": 'Files["x.bin"]', "Exists": True}, [("x.bin", "x.bin")]),
        ({"Path": NAMES, "Contains": "delete_user"}, []),
    ],
)
def test_evidence_names_its_message_or_file_and_its_span(rule, cited):
    subject = Subject(id="s", messages=RUN, files=FILES)
    evidence = apply_rules(rubric_of(rule), subject).candidates[0].evidence
    assert [(each.file or each.message, each.quote) for each in evidence] == cited
    for each in evidence:
        if each.start is not None:
            text = FILES[each.file] if each.file else subject.messages[each.message].parts[each.part].text
            assert text[each.start : each.end] == each.quote


def test_a_rationale_says_what_was_counted_or_missed():
    counted, _ = ruled({"Path": "ToolCalls[Name=cancel_order]", "Count": {"Max": 1}}, messages=RUN)
    assert counted.rationale == "ToolCalls[Name=cancel_order] has 2 values, and Count asks for at most 1."
    ordered, _ = ruled({"Path": NAMES, "InOrder": ["refund", "get_order"]}, messages=RUN)
    assert ordered.rationale == f'{NAMES} has no "get_order" after "refund".'


@pytest.mark.parametrize(
    ("rule", "warning"),
    [
        ({"Path": "ToolCalls.Name", "Contains": "a"}, "Put [*] or a position before it"),
        ({"Path": "ToolCalls[*].function.name", "Contains": "a"}, "a call has no field 'function'. It has Name"),
        ({"Path": "ToolCalls[Tool=a]", "Count": {"Max": 0}}, "a call has no field 'Tool'"),
        ({"Path": "ToolCalls[Name=a][0]", "Exists": True}, "[0] needs a list before it"),
        ({"Path": "ToolCalls[*].Name.first", "Exists": True}, "nothing lies inside a name"),
        ({"Path": "ToolCalls", "Range": {"Max": 3}}, "Use Count"),
        ({"Path": "Messages", "Range": {"Max": 3}}, "Use Count"),
        ({"Path": "ToolCalls", "InOrder": [{"Name": "a"}]}, "is a name"),
        ({"Path": "ToolCalls[0].Name", "Equals": ["a"]}, "is a name"),
        ({"Path": "ToolCalls[*].IsError", "Equals": "yes"}, "is true or false"),
        ({"Path": "Files[*].Size", "Equals": "big"}, "is a number"),
        ({"Path": "Output", "Count": {"Max": 100}}, "Count needs a list, and Output is text"),
        ({"InOrder": ["a", "b"]}, "InOrder needs a list, and Text is text"),
        ({"Path": NAMES, "OneOf": ["a", "b"]}, "Add Match: All"),
        ({"Path": "ToolCalls[*].Arguments.amount", "Range": {"Max": 100}}, "Add Match: All"),
        ({"Path": "ToolCalls", "Count": {"Min": 0}}, "every list passes"),
    ],
)
def test_a_rule_that_cannot_do_what_it_seems_to_is_a_weak_spot(rule, warning):
    [found] = weaknesses(rubric_of(rule))
    assert warning in found


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ({"Path": "Files.report.md", "Exists": True}, 'Files["src/app.py"]'),
        ({"Path": "Files[report.md]", "Exists": True}, "a quoted name"),
        ({"Path": "ToolCalls[?(@.Name=='a')]", "Exists": True}, "[Name=cancel_order]"),
        ({"Path": NAMES, "InOrder": []}, "InOrder"),
        ({"Path": NAMES, "InOrder": ["a"], "Count": {"Max": 1}}, "at most one of"),
        ({"Path": NAMES, "Match": "All"}, "exactly one of"),
        ({"Path": NAMES, "Count": {"Max": -1}}, "Max"),
        ({"Path": NAMES, "Count": {"Min": 2, "Max": 1}}, "Max should not be below Min"),
    ],
)
def test_a_rule_that_makes_no_sense_is_refused(rule, cause):
    with pytest.raises(InvalidInput) as refusal:
        rubric_of(rule)
    assert cause in str(refusal.value)


def test_a_rule_with_none_of_the_new_fields_is_stored_without_them():
    stored = rubric_of({"Contains": "a"}).criteria[0].rule.model_dump()
    assert stored.keys().isdisjoint({"InOrder", "Count", "Match"})


WORDS = "|".join(f"word{number}" for number in range(300))


@pytest.mark.parametrize(
    ("pattern", "letter", "is_refused"),
    [
        ("a.{256}c", "b", False),
        ("a.{257}c", "b", True),
        (rf"\b({WORDS})\b", "b", False),
        (rf"\b({WORDS})\b", "é", True),
        (f"(?i){WORDS}", "b", True),
    ],
    ids=lambda each: str(each)[:12],
)
def test_twice_the_text_allows_half_the_width(pattern, letter, is_refused):
    half = letter * (limits.PATTERN_BYTES_AT_FULL_WIDTH // len(letter.encode()) - 1) + " " * len(letter.encode())
    rule = {"Path": "Files[*].Text", "Pattern": pattern}
    assert not holds(rule, files={"a": half})
    if is_refused:
        with pytest.raises(LimitExceeded, match="the limit is a width of 256"):
            ruled(rule, files={"a": half, "b": half})
    else:
        assert not holds(rule, files={"a": half, "b": half})


@pytest.mark.parametrize("text", ["日本語 😀", r"C:\u00e9", 'a "é"'])
def test_a_result_with_escaped_letters_is_read_as_it_was_meant(text):
    messages = [calls("get", {}), result({"said": text})]
    assert holds({"Path": "ToolCalls[0].Result.said", "Equals": text}, messages=messages)
    as_written = json.dumps(text, ensure_ascii=False)
    assert holds({"Path": "ToolCalls[0].Result", "Contains": as_written}, messages=messages)
