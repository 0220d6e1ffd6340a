import json

import pytest

from rubric_engine.errors import InvalidInput
from rubric_engine.files.importers import autorubric, matrix, promptfoo
from rubric_engine.files.importers.benchmarks import (
    convert_biggen,
    convert_healthbench,
    convert_paperbench,
    convert_prometheus,
)
from rubric_engine.files.importers.conversion import Conversion
from rubric_engine.rubrics.results import Candidate
from rubric_engine.rubrics.scoring import RubricScoring
from rubric_engine.rubrics.version import RubricVersion

CANVAS = (
    "Rubric Name,Criteria Name,Criteria Description,Criteria Enable Range"
    + ",Rating Name,Rating Description,Rating Points" * 3
    + "\nEssay,Thesis,Has one,true,Full,Clear,6,Half,Vague,3,None,Absent,0\nEssay,Sources,Cites,false,Yes,,2,No,,0\n"
)


@pytest.fixture
def source(tmp_path):
    def source(name, content, **options):
        (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
        return Conversion(tmp_path / name, options.pop("title", None), **options)

    return source


def score(rubric, *levels):
    candidates = [Candidate(key=key, level=level) for key, level in zip(rubric.leaves, levels, strict=True)]
    return RubricScoring.score(RubricVersion(rubric=rubric), candidates)


def test_autorubric_sections_carry_no_weight(source):
    options = [{"label": "Low", "value": 0}, {"label": "Mid", "value": 0.5}, {"label": "Skip", "na": True}]
    first = [{"name": "a", "requirement": "A"}, {"requirement": "B", "weight": 30, "options": options, "x": 1}]
    sections = [{"name": "One", "criteria": first}, {"criteria": [{"name": "a", "requirement": "C", "weight": -5}]}]
    conversion = source("r.json", {"rubric": {"sections": sections}})
    rubric = autorubric.convert(conversion)
    assert [(node.key, node.tags) for node in rubric.criteria] == [("a", ("One",)), ("c2", ("One",)), ("a-2", ())]
    assert score(rubric, "Met", "Mid", "Met").normalized_score == (10 + 15 - 5) / 40
    skip, renamed, unused = conversion.notes
    assert ("'Skip'" in skip, "'a-2'" in renamed, unused) == (True, True, "Fields not carried over: x.")


def test_paperbench_weights_are_relative_to_siblings(source):
    def task(name, weight, *below):
        return {"id": name, "requirements": name, "weight": weight, "sub_tasks": below, "task_category": "Code"}

    conversion = source("r.json", task("root", 1, task("a", 3, task("a1", 1), task("a2", 1)), task("b", 1)))
    rubric = convert_paperbench(conversion)
    assert [node.key for node, _ in rubric.walk()] == ["root", "a", "a1", "a2", "b"]
    assert score(rubric, "Met", "Not met", "Met").normalized_score == (3 * 0.5 + 1) / 4
    assert conversion.notes == ["Fields not carried over: task_category (5)."]


def test_prometheus_descriptions_become_anchors(source):
    data = {"criteria": "Is it kind?"} | {f"score{n}_description": f"Level {n}" for n in range(1, 6)}
    rubric = convert_prometheus(source("r.json", data))
    assert (rubric.criteria[0].description, rubric.criteria[0].anchors["4"]) == ("Is it kind?", "Level 4")
    assert score(rubric, 4).normalized_score == 0.75
    assert len(convert_prometheus(source("r.jsonl", f"{json.dumps(data)}\n" * 2)).leaves) == 2
    with pytest.raises(InvalidInput, match="score1_description is required"):
        convert_prometheus(source("r.json", {"criteria": "Is it kind?"}))


def test_promptfoo_sets_become_groups_and_the_rest_is_reported(source):
    config = """
    description: Replies
    providers: [echo]
    defaultTest:
      threshold: 0.6
      assert:
        - {type: llm-rubric, value: Is polite, weight: 3, metric: tone, provider: other}
        - {type: latency, threshold: 500}
        - {type: llm-rubric, value: "file://more.txt"}
    tests:
      - assert:
          - type: assert-set
            threshold: 0.5
            assert: [{type: llm-rubric, value: "Names {{topic}}"}, {type: llm-rubric, value: Is short}]
      - file://tests.csv
    """
    conversion = source("p.yaml", config)
    rubric = promptfoo.convert(conversion)
    assert (rubric.name, rubric.pass_threshold, rubric.criteria[0].key) == ("Replies", 0.6, "tone")
    assert score(rubric, "Met", "Met", "Not met").normalized_score == (3 + 0.5) / 4
    assert score(rubric, "Met", "Not met", "Not met").outcome == "GateFailed"
    reported = ("latency", "file://more.txt", "file://tests.csv", "{{variables}}", "provider, providers", "Gate")
    notes = " ".join(conversion.notes).replace("providers, provider.", "provider, providers")
    assert [each for each in reported if each not in notes] == []


def test_promptfoo_with_nothing_to_judge_says_why(source):
    with pytest.raises(InvalidInput, match=r"no criteria to import. Left out the contains assertion 'x'"):
        promptfoo.convert(source("p.yaml", "- {type: contains, value: x}"))


def test_healthbench_keeps_negative_scores_and_reports_what_does_not_join(source):
    items = [{"criterion": "Good", "points": 4, "tags": ["axis:accuracy"]}, {"criterion": "Bad", "points": -6}]
    rows = [{"prompt_id": n, "prompt": [{"role": "user", "content": "q"}], "rubrics": items} for n in "ab"]
    conversion = source("h.jsonl", "\n".join(map(json.dumps, rows)))
    [subject] = convert_healthbench(conversion, {"a": "Rest.", "z": "Stray."})
    assert (subject.id, subject.parts) == ("a", {"Input": "user: q", "Text": "Rest."})
    assert score(subject.rubric, "Met", "Met").unfloored_score == (4 - 6) / 4
    assert score(subject.rubric, "N/A", "Met").unfloored_score == -6 / 4
    assert [note.rpartition(": ")[2] for note in conversion.notes] == ["1, the first 'b'.", "1, the first 'z'."]
    with pytest.raises(InvalidInput, match="no prompt_id is the ID of a response"):
        list(convert_healthbench(conversion, {"z": "Stray."}))


@pytest.mark.parametrize(
    ("table", "levels", "weight"),
    [
        ("Criteria,Gold,Silver,Tin\nA,x,y,z", {"Gold": 1, "Silver": 0.5, "Tin": 0}, 1),
        ("Essay rubric\n\n;Poor;Fair;Good\nA;x;y;z", {"Poor": 0, "Fair": 0.5, "Good": 1}, 1),
        ("Aspect,Low (1 pt),High (4 pts),Remarks\nA,x,y,ok\nTotal,,5,", {"Low (1 pt)": 0.25, "High (4 pts)": 1}, 4),
        ("Criteria,Weight,Good,Bad\nPoints,,2,1\nA,30%,x,y", {"Good": 1, "Bad": 0.5}, 30),
        ("Criteria,Category,Good,Fair,Bad,Tags\nA,Style,x,y,z,t", {"Good": 1, "Fair": 0.5, "Bad": 0}, 1),
        ("Category,Good,Bad\nA,x,y", {"Good": 1, "Bad": 0}, 1),
        ('Criteria,Good,Bad\nA,"2,5",0', {"Good": 1, "Bad": 0}, 2.5),
        (
            "criterion,rating_description_1,rating_points_1,rating_description_2,rating_points_2\nA,Sí,4.0,No,1.0",
            {"Sí": 1, "No": 0.25},
            4,
        ),
    ],
)
def test_matrix_shapes(source, table, levels, weight):
    [leaf] = matrix.convert(source("m.csv", table)).leaves.values()
    assert (leaf.key, leaf.scale.levels, leaf.criterion.weight) == ("A", levels, weight)


def test_matrix_says_which_order_it_took_and_can_be_told(source):
    conversion = source("m.csv", "Criteria,Tin,Gold\nA,x,y")
    assert matrix.convert(conversion).criteria[0].anchors == {"Tin": "x", "Gold": "y"}
    assert "'Tin' 1, 'Gold' 0. If that is backwards, add `worst_first`" in conversion.notes[0]
    told = matrix.convert(source("m.csv", "Criteria,Tin,Gold\nA,x,y", worst_first=True))
    assert told.leaves["A"].scale.levels == {"Tin": 0, "Gold": 1}


def test_canvas_scores_points_earned_over_points_possible(source):
    conversion = source("m.csv", CANVAS)
    rubric = matrix.convert(conversion)
    assert (rubric.name, rubric.criteria[0].anchors["Half"]) == ("Essay", "Vague")
    assert score(rubric, "Half", "Yes").normalized_score == (3 + 2) / 8
    assert conversion.notes[0].startswith("Thesis: ranges of points")


def test_canvas_with_two_rubrics_needs_a_name(source):
    table = CANVAS + "Lab,Method,,false,Yes,,1,No,,0\n"
    assert list(matrix.convert(source("m.csv", table, title="Lab")).leaves) == ["Method"]
    with pytest.raises(InvalidInput, match=r"Choose one with `name`. Known: Essay, Lab"):
        matrix.convert(source("m.csv", table))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (CANVAS.replace("Vague,3", "Vague,"), "row 2: give every level its points"),
        (CANVAS.replace("Vague,3", "Vague,lots"), "row 2: 'lots' should be a number"),
        (CANVAS.replace("Half", "Full"), "row 2: two levels are called 'Full'"),
        ("Criteria,Good\nA,x", "two or more of levels"),
        ("Criteria,Good,Bad\n,x,y", "row 2: the criterion has no name"),
    ],
)
def test_a_doubtful_matrix_is_refused(source, table, message):
    with pytest.raises(InvalidInput, match=message):
        matrix.convert(source("m.csv", table))


@pytest.mark.parametrize(
    ("header", "told", "levels", "note"),
    [
        ("Why it matters,Good,Fair,Poor", (), ["Good", "Fair", "Poor"], "Not taken for levels: 'Why it matters'"),
        ("Good (2),Fair (1),Poor (0),Tips", (), ["Good (2)", "Fair (1)", "Poor (0)"], "Not taken for levels: 'Tips'"),
        ("Good,So-so,Fair,Poor", (), ["Good", "So-so", "Fair", "Poor"], "Taken for levels: 'So-so'"),
        ("Consejos,Bueno,Regular,Malo", (), ["Consejos", "Bueno", "Regular", "Malo"], "with `level`"),
        ("Consejos,Bueno,Regular,Malo", ("bueno", "Malo"), ["Bueno", "Malo"], "Left out column 2, 'Consejos'"),
    ],
)
def test_a_matrix_says_what_it_made_of_an_unknown_column(source, header, told, levels, note):
    conversion = source("m.csv", f"Criteria,{header}\nA,w,x,y,z", levels=told)
    assert list(matrix.convert(conversion).leaves["A"].scale.levels) == levels
    assert note in " ".join(conversion.notes)


def test_healthbench_ideal_completions_become_references(source):
    row = {"prompt": "q", "rubrics": [{"criterion": "Good", "points": 4}]}
    ideals = {"a": {"ideal_completion": "Rest.", "ideal_completions_group": "Group 1"}, "b": None}
    rows = [row | {"prompt_id": name, "ideal_completions_data": ideal} for name, ideal in ideals.items()]
    assert [each.reference for each in convert_healthbench(source("h.json", rows), None)] == ["Rest.", None]


def biggen_record(question):
    score_rubric = {"criteria": question} | {f"score{n}_description": f"Level {n}" for n in range(1, 6)}
    return {"input": "q", "system_prompt": "s", "response": "a", "reference_answer": "r", "score_rubric": score_rubric}


@pytest.mark.parametrize("keyed", [True, False])
def test_biggen_records_become_subjects_with_their_own_rubrics(source, keyed):
    records = {"t1": biggen_record("Kind?"), "t2": biggen_record("True?")}
    data = records if keyed else [record | {"id": name} for name, record in records.items()]
    subjects = list(convert_biggen(source("b.json", data), None))
    assert [(each.id, each.rubric.criteria[0].description) for each in subjects] == [("t1", "Kind?"), ("t2", "True?")]
    assert subjects[0].parts == {"Input": "system: s\nuser: q", "Reference": "r", "Text": "a"}
    assert score(subjects[1].rubric, 4).normalized_score == 0.75
    with pytest.raises(InvalidInput, match=r"End `out` with \.jsonl"):
        convert_prometheus(source("b.json", data))


def test_what_a_source_says_about_an_example_is_its_meta(source):
    record = biggen_record("Kind?") | {"id": "t1", "capability": "safety", "task": "honesty"}
    [subject] = convert_biggen(source("b.json", [record]), None)
    assert subject.meta == {"capability": "safety", "task": "honesty"}

    test = {"assert": [{"type": "llm-rubric", "value": "Is polite"}], "metadata": {"tier": "gold", "level": 2}}
    [subject] = promptfoo.convert_tests(source("p.json", {"tests": [test]}), None)
    assert subject.meta == {"tier": "gold", "level": 2}


TEMPLATES = """
assertionTemplates:
  polite: {type: llm-rubric, value: Is polite, metric: tone}
  loop: {type: assert-set, assert: [{$ref: "#/assertionTemplates/loop"}]}
"""


def test_promptfoo_references_are_resolved(source):
    tests = """tests:
      - assert: [{$ref: "#/assertionTemplates/polite"}, {type: is-json, value: {$ref: "#/$defs/a"}}]
      - assert: [{$ref: "#/assertionTemplates/polite"}, {type: contains, value: x}]
    """
    rubric = promptfoo.convert(source("p.yaml", TEMPLATES + tests))
    assert rubric.brief()["Criteria"] == [{"Key": "tone", "Description": "Is polite"}]


@pytest.mark.parametrize(
    ("pointer", "message"),
    [
        ("#/assertionTemplates/polit", "names nothing in the file. Did you mean 'polite'"),
        ("#/assertionTemplates/loop", "leads back to itself"),
        ("other.yaml#/a", "is in another file"),
    ],
)
def test_a_promptfoo_reference_that_leads_nowhere_is_refused(source, pointer, message):
    with pytest.raises(InvalidInput, match=message):
        promptfoo.convert(source("p.yaml", f'{TEMPLATES}assert: [{{$ref: "{pointer}"}}]'))


def test_promptfoo_tests_that_differ_become_subjects_and_never_one_rubric(source):
    config = f"""{TEMPLATES}prompts: ["Tell me of {{{{ city }}}}"]
defaultTest: {{threshold: 0.5, assert: [{{$ref: "#/assertionTemplates/polite"}}]}}
tests:
  - {{vars: {{city: Paris}}, providerOutput: Lovely., assert: [{{type: llm-rubric, value: "Names {{{{city}}}}"}}]}}
  - vars: {{city: Rome}}
    threshold: 1
    options: {{disableDefaultAsserts: true}}
    assert: [{{type: llm-rubric, value: Is short}}]
"""
    first, second = promptfoo.convert_tests(source("p.yaml", config), None)
    assert (first.id, first.input, first.text, first.data) == ("1", "Tell me of Paris", "Lovely.", {"city": "Paris"})
    assert [node.description for node in first.rubric.criteria] == ["Is polite", "Names Paris"]
    assert [(node.key, node.description) for node in second.rubric.criteria] == [("c1", "Is short")]
    assert (first.rubric.pass_threshold, second.rubric.pass_threshold) == (0.5, 1)
    assert [each.text for each in promptfoo.convert_tests(source("p.yaml", config), {"2": "Old."})] == ["Old."]
    with pytest.raises(InvalidInput, match=r"different assertions.*End `out` with \.jsonl"):
        promptfoo.convert(source("p.yaml", config))
