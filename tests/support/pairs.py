"""Systems' answers for `prefer`, and judges of them for the scripted model."""

import json


def liking(word):
    """A judge that prefers the answer with more of this word, wherever it stands."""

    def script(asked):
        first, second = (each.count(word) for each in asked.responses)
        return asked.prefer(lambda _: "A" if first > second else "B" if second > first else "Tie")

    return script


def rows(answers):
    """An answer is a subject's fields or just its text."""
    fields = (each if isinstance(each, dict) else {"Text": each} for each in answers)
    return [{"ID": f"s{n}", "Input": f"Question {n}?"} | each for n, each in enumerate(fields)]


def prefer_arguments(driver, rubric, systems, *flags):
    (driver.folder / "rubric.json").write_text(json.dumps(rubric))
    files = [driver.folder / f"{name}.jsonl" for name in systems]
    for file, answers in zip(files, systems.values(), strict=True):
        file.write_text("".join(json.dumps(each) + "\n" for each in rows(answers)))
    return ["prefer", driver.folder / "rubric.json", *files, "--out", driver.folder / "run", *driver.flags, *flags]
