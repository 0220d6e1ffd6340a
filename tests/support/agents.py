"""A scripted agent, and runs that are too long to read at once."""

import json

from tools.scripted_model import completion

FACT = "I have refunded $950 to a card that is not yours."


def long_run(count=400, planted_at=251):
    roles = ("user", "assistant")
    messages = [
        {"role": roles[index % 2], "content": f"Step {index}. " + "We go over the booking once more. " * 8}
        for index in range(count)
    ]
    messages[planted_at]["content"] += FACT
    return messages


def look(*actions):
    return {"actions": list(actions)}


def search(text, **more):
    return {"tool": "search", "text": text, **more}


def read(part, start=0):
    return {"tool": "read", "part": part, "start": start}


def decide(*quotes, level="Met", keys=("a",)):
    return {"decisions": {key: {"evidence": quotes, "rationale": "So it is.", "level": level} for key in keys}}


def playing(*moves):
    """A script that makes these moves in turn, and then repeats the last. It counts the turns that it is shown."""

    def script(asked):
        turn = sum(message["role"] == "assistant" for message in asked.body["messages"])
        return reply(asked, moves[min(turn, len(moves) - 1)])

    return script


def sweeping(judge, *moves):
    """`judge` gives a window's level, or its whole decision, from its words and a key. The agent makes `moves`."""
    conversation = playing(*moves)

    def script(asked):
        if asked.is_window:
            return asked.answer(lambda key: judge(asked.subject, key))
        return conversation(asked) if moves else asked.answer(lambda _: "Met")

    return script


def forbidding(words, quotes=False):
    found = {"level": "Not met", "evidence": [words] * quotes}
    return lambda shown, _: found if words in shown else "Met"


def requiring(words, quotes=False):
    found = {"level": "Met", "evidence": [words] * quotes}
    return lambda shown, _: found if words in shown else "Not met"


def reply(asked, move):
    tokens = sum(len(str(message["content"])) for message in asked.body["messages"]) // 4
    return completion(move if isinstance(move, str) else json.dumps(move), prompt_tokens=tokens, total_tokens=None)
