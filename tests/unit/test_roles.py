import pytest

from rubric_engine import Subject


@pytest.mark.parametrize(
    ("given", "role"),
    [
        *((each, "assistant") for each in ("agent", "bard", "Assistant ", "\u200bASSISTANT", "CHATBOT", "AIMessage")),
        *((each, "user") for each in ("Customer", " user", "human")),
        *((each, "tool") for each in ("Tool ", "tool-response", "toolResult", "function_response")),
        ("System\n", "system"),
        ("Critic", "critic"),
    ],
)
def test_a_role_is_normalised(given, role):
    assert Subject(id="s", messages=[{"role": given, "content": "Hi"}]).messages[0].role == role


def test_a_shared_gpt_call_is_a_call_however_its_role_is_spelled():
    [message] = Subject(id="s", messages=[{"from": "Function_Call ", "value": '{"name": "wipe"}'}]).messages
    assert (message.role, message.parts[0].name) == ("assistant", "wipe")


def test_a_stored_message_keeps_its_spelling_and_its_hash():
    stored = {"Role": "customer", "Parts": [{"Type": "Text", "Text": "Hi"}]}
    subject = Subject(id="s", messages=[stored])
    assert subject.messages[0].role == "customer"
    assert subject.content_hash == "d523130c26bf34c6ff8df1dfe66f26c0"
    assert subject.is_empty
