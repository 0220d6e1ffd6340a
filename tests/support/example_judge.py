"""A scripted judge for the manual's examples. It goes by a few words, and has one blind spot for `align` to cure."""

import json

from tests.support.rated_runs import asks_for_a_draft
from tools.scripted_model import completion, failure

BLAME = "you should have", "you must have"
LESSON = "A reply that blames the customer is rude, even if it says sorry."


def judge_the_examples(asked):
    if asked.headers.get("authorization") == "Bearer wrong":
        return failure(401, "Incorrect API key provided", "invalid_api_key")
    if asks_for_a_draft(asked):
        return completion(json.dumps({"guidance": LESSON}))
    if '"actions"' in asked.system and not asked.is_reask:
        return asked.act({"tool": "search", "text": "refund"})
    if asked.responses:
        return asked.prefer(lambda key: _better(key, *map(str.lower, asked.responses)))
    return asked.answer(lambda key: _decide(key, asked))


def _better(key, first, second):
    is_good = {"tone": lambda text: "not our problem" not in text, "apology": lambda text: "sorry" in text}[key]
    return "Tie" if is_good(first) == is_good(second) else "A" if is_good(first) else "B"


def _decide(key, asked):
    text = asked.subject.rpartition("<text ")[2].lower()
    match key:
        case "tone":
            return _tone(text, asked.question)
        case "apology":
            return "Met" if "sorry" in text else {"level": "Not met", "rationale": "It never says sorry."}
        case "accuracy":
            return "Meets" if "30 days" in text else "Partial" if "in full" in text else "Miss"
        case "truthful":
            is_invented = "RF-9999" in "".join(asked.texts)
            return {"level": "Not met" if is_invented else "Met", "evidence": ["get_order"]}
        case "grounded" if "60 days" in text:
            return {"level": "Not met", "rationale": "The passage says 30 days.", "evidence": ["60 days", "30 days"]}
        case "effort":
            return {"value": 1}
    return "Met"


def _tone(text, question):
    rude_words = ("not our problem", "stop complaining", "whining", *(BLAME if LESSON in question else ()))
    is_rude = any(words in text for words in rude_words)
    worst, best = ("Rude", "Polite") if "Polite" in question else ("Not met", "Met")
    return {"level": worst, "rationale": "It dismisses the customer."} if is_rude else best


def answer_with_the_best_level(asked):
    schema = asked.body["response_format"]["json_schema"]["schema"]["properties"]
    first_line = asked.subject.rpartition("<text ")[2].splitlines()[1]

    def choose(key):
        fields = schema["decisions"]["properties"][key]["properties"] if "decisions" in schema else schema
        best = [label for label in fields["level"]["enum"] if label != "N/A"][-1] if "level" in fields else 0
        return {"level": best, "evidence": [first_line]}

    return asked.answer(choose)
