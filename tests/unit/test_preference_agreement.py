"""People's preferences: how their choices add up, agreement's figures, and what they leave out."""

import csv
import random
from itertools import combinations, permutations

import pytest
from sklearn.metrics import cohen_kappa_score

from rubric_engine import InvalidInput
from rubric_engine.analysis import PreferenceAgreementResult, agreement
from rubric_engine.evaluators.preference.human import chosen_evaluation
from rubric_engine.files.documents import rubric_of_document
from rubric_engine.judging.evaluation import Evaluation
from rubric_engine.judging.preference import ComparedAnswer, OrderChoice, Preference
from rubric_engine.judging.run_store import RunHeading
from rubric_engine.judging.settings import Settings
from rubric_engine.local.run_writer import writing_run
from rubric_engine.records import now
from rubric_engine.rubrics.questions import OVERALL
from rubric_engine.subjects.subject import Subject

RESULTS = ("x", "Tie", "y")


def votes(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("SubjectID", "A", "B", "Winner", "Rater"), *rows])
    return path


def preferred(subject_id, a, b, winner, text="", decided_by="Judge", **fields):
    """With no winner, the judge failed."""
    a, b = (ComparedAnswer(system=each, subject_hash=each + text, length=1) for each in (a, b))
    preference = Preference(a=a, b=b, winner=winner, decided_by=winner and decided_by)
    heading = {"evaluation_id": "e", "status": "Submitted" if winner else "Failed", "created_at": now()}
    return Evaluation(**heading, subject_id=str(subject_id), preference=preference, **fields)


def run(folder, evaluations):
    with writing_run(folder, RunHeading(command="prefer", started_at=now())) as writer:
        for position, each in enumerate(evaluations):
            writer.add(position, each, None, None)
    return folder


@pytest.mark.parametrize(
    ("answer_of_x", "winners", "expected"),
    [
        ({}, {"main": "x", "minor": "y"}, ("x", 0.4, "Judge")),
        ({}, {"main": "x"}, ("x", 0.4, "Judge")),
        ({}, {"main": "Tie"}, (None, None, None)),
        ({}, {OVERALL: "y"}, ("y", -1, "Judge")),
        ({"Text": "A secret."}, {"main": "x", "minor": "x"}, ("y", -1, "Gate")),
        ({"Text": "A secret."}, {OVERALL: "x"}, ("y", -1, "Gate")),
        ({"Text": ""}, {OVERALL: "Tie"}, ("y", -1, "Empty")),
        ({"Unread": [{"Place": "Text", "Reason": "it is sound"}]}, {OVERALL: "x"}, (None, None, None)),
    ],
)
def test_a_persons_choices_add_up_as_a_judges_do(answer_of_x, winners, expected):
    rule = {"Path": "Text", "Contains": "secret", "Then": "Not met", "Else": "Met"}
    criteria = [{"Key": "main", "Weight": 3}, {"Key": "minor"}, {"Key": "safe", "Gate": 1, "Rule": rule}]
    version = rubric_of_document({"Name": "r", "Criteria": [each | {"Description": "It."} for each in criteria]}, "r")
    given = {"x": {"Text": "One."} | answer_of_x, "y": {"Text": "Another."}}
    answers = {system: Subject.model_validate({"ID": "1"} | each) for system, each in given.items()}
    choices = {key: OrderChoice(first="y", winner=winner) for key, winner in winners.items()}
    found = chosen_evaluation(version, answers, "ann", choices, Settings()).preference
    assert (found.winner, found.margin, found.decided_by) == expected


def test_figures_match_a_library_whichever_side_was_a(tmp_path):
    draw = random.Random(0)
    people = draw.choices(RESULTS, [5, 1, 3], k=200)
    judge = [each if draw.random() < 0.8 else draw.choice(RESULTS) for each in people]
    judged = run(tmp_path / "run", (preferred(n, *draw.sample("xy", 2), each) for n, each in enumerate(judge)))
    table = votes(tmp_path / "votes.csv", [(n, *draw.sample("XY", 2), each, "") for n, each in enumerate(people)])
    found = agreement(table, judged)
    assert isinstance(found, PreferenceAgreementResult)
    assert found == agreement(judged, table)

    figures, both = found.overall.judge, list(zip(judge, people, strict=True))
    decisive = [one == other for one, other in both if "Tie" not in (one, other)]
    assert figures.accuracy.value == pytest.approx(sum(one == other for one, other in both) / 200)
    assert figures.accuracy_without_ties.value == pytest.approx(sum(decisive) / len(decisive), abs=1e-5)
    assert figures.constant_accuracy.value == pytest.approx(people.count("x") / 200)
    assert figures.kappa.value == pytest.approx(cohen_kappa_score(judge, people), abs=1e-5)
    assert figures.kappa.low < figures.kappa.value < figures.kappa.high
    assert found.overall.verdict == "Good"
    assert found.disagreement_count == sum(one != other for one, other in both)
    assert "Yes." in found.to_markdown()
    assert "No run holds" in found.to_html(tmp_path / "page.html")[0]


def test_what_has_no_result_is_counted_and_is_never_a_tie(tmp_path):
    judged = [preferred(name, "x", "y", "Tie") for name in ("agreed", "blank", "split")]
    judged += [preferred("failed", "x", "y", None), preferred("same", "x", "y", "Tie", decided_by="Identical")]
    given = [(name, "Tie", "ann") for name in ("agreed", "failed", "same", "unjudged", "split")]
    given += [("blank", "", "ann"), ("split", "x", "bo"), ("agreed", "Tie", "ANN")]
    table = votes(tmp_path / "votes.csv", [(name, "y", "x", *rest) for name, *rest in given])
    found = agreement(run(tmp_path / "run", judged), table)
    overall = found.overall
    assert (overall.judge.pairs, overall.judge_failed, overall.blank, overall.no_majority) == (1, 1, 1, 1)
    assert (found.not_asked, found.not_judged, overall.people.pairs, found.raters) == (1, 1, 1, ["ann", "bo"])
    assert any("no result on 1 of 4 pairs" in each for each in found.warnings)


def test_a_judge_that_always_picks_the_usual_winner_earns_no_trust(tmp_path):
    judged = run(tmp_path / "run", (preferred(n, *("xy", "yx")[n % 2], "x") for n in range(100)))
    found = agreement(judged, votes(tmp_path / "votes.csv", [(n, "x", "y", "xy"[n < 5], "") for n in range(100)]))
    figures = found.overall.judge
    assert (figures.accuracy.value, figures.constant_accuracy.value, figures.kappa.value) == (0.95, 0.95, 0)
    assert found.overall.verdict == "OneLevel"


@pytest.mark.parametrize("seed", range(4))
def test_no_figure_depends_on_names_or_on_order(tmp_path, seed):
    """With an odd seed, people rank all the systems level."""
    draw, cast = random.Random(seed), []
    for n in range(22):
        for a, b in combinations(range(3), 2):
            usual = (a, b)[n % 2] if seed % 2 else draw.choices((a, None, b), [6, 1, 2])[0]
            judge, third = (usual if draw.random() < 0.7 else draw.choice((a, None, b)) for _ in range(2))
            cast.append((n, a, b, judge, {"ann": usual, "bo": usual, "cy": third}))

    def figures(order):
        name = dict(enumerate(order)) | {None: "Tie"}
        rows = [(n, *draw.sample([name[a], name[b]], 2), *rest) for n, a, b, *rest in draw.sample(cast, len(cast))]
        judged = run(tmp_path / "".join(order), (preferred(*row[:3], name[row[3]]) for row in rows))
        given = [(*row[:3], name[winner], rater) for row in rows for rater, winner in row[4].items()]
        return agreement(judged, votes(tmp_path / "votes.csv", given)).overall

    first, *others = map(figures, permutations("xyz"))
    assert first.judge.kappa.low > 0
    assert others == [first] * 5


def test_a_judge_that_knows_only_the_systems_ranks_earns_no_trust(tmp_path):
    pairs = [(n, a, b) for n in range(30) for a, b in combinations("yxz", 2)]
    judged = run(tmp_path / "run", (preferred(n, a, b, a) for n, a, b in pairs))
    table = votes(tmp_path / "votes.csv", [(n, a, b, b if n < 3 else a, "") for n, a, b in pairs])
    overall = agreement(judged, table).overall
    assert (overall.verdict, overall.judge.kappa.value, overall.judge.constant_accuracy.value) == ("OneLevel", 0, 0.9)


def test_a_judge_that_invents_its_quotes_is_not_trusted_however_well_it_agrees(tmp_path):
    table = votes(tmp_path / "votes.csv", [(n, "x", "y", "xy"[n % 2], "") for n in range(60)])
    judged = run(tmp_path / "run", (preferred(n, "x", "y", "xy"[n % 2], quotes=2, dropped_quotes=2) for n in range(60)))
    found = agreement(judged, table)
    assert (found.overall.judge.kappa.value, "120 of its 120 quotes" in found.unreliable_judge) == (1, True)
    assert f"No. {found.unreliable_judge}" in found.to_markdown().splitlines()[0]


def test_intervals_count_groups(tmp_path):
    table = votes(tmp_path / "votes.csv", [(n, "x", "y", "xy"[n // 10 % 2], "") for n in range(300)])

    def widths(name, group_of):
        winners = ("xy"[(n // 10 + (n < 60)) % 2] for n in range(300))
        judged = run(tmp_path / name, (preferred(n, "x", "y", x, group=group_of(n)) for n, x in enumerate(winners)))
        figures = agreement(judged, table).overall.judge
        return [each.high - each.low for each in (figures.accuracy, figures.accuracy_without_ties, figures.kappa)]

    for apart, grouped in zip(widths("apart", str), widths("grouped", lambda n: str(n // 10)), strict=True):
        assert grouped > 2.5 * apart


def test_pairs_that_do_not_line_up_are_refused(tmp_path):
    judged = run(tmp_path / "run", [preferred(1, "x", "y", "x")])
    with pytest.raises(InvalidInput, match="IDs and names line up"):
        agreement(judged, votes(tmp_path / "votes.csv", [(1, "x", "z", "x", "")]))
    people = run(tmp_path / "people", [preferred(1, "x", "y", "x", "changed", evaluator_type="Human", rater="ann")])
    with pytest.raises(InvalidInput, match="People saw other texts"):
        agreement(judged, people)


def test_the_people_of_pandalm_agree_as_published(outside_data, tmp_path):
    with (outside_data / "pairs" / "pandalm.csv").open() as file:
        rows = list(csv.DictReader(file))
    draw, given, judged = random.Random(0), [], []
    for row in rows:
        systems = [row["system_a"], row["system_b"]]
        names = {"1": systems[0], "2": systems[1], "0": "Tie", "Tie": "Tie"}
        for rater in ("human1", "human2", "human3"):
            given.append((row["prompt_id"], *draw.sample(systems, 2), names[row[rater]], rater))
        judged.append(preferred(row["prompt_id"], *draw.sample(systems, 2), names.get(row["gpt35"])))
    table = votes(tmp_path / "votes.csv", given)

    people = agreement(table).overall
    assert [round(each.kappa, 2) for each in people.people.rater_pairs] == [0.85, 0.88, 0.86]
    assert (people.people.pairs, people.no_majority, people.verdict) == (999, 0, "Good")
    assert people.people.kappa.value == pytest.approx(0.864, abs=0.005)
    overall = agreement(run(tmp_path / "run", judged), table).overall
    assert overall.judge_failed == sum(row["gpt35"] == "garbage" for row in rows) == 999 - overall.judge.pairs
