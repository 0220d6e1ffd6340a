import json

import pytest

from rubric_engine.files.documents import load_rubric
from rubric_engine.files.subjects.checked import checked_subjects
from rubric_engine.files.subjects.rows import SubjectColumns
from rubric_engine.rubrics.results import Candidate
from rubric_engine.rubrics.scoring import RubricScoring
from tests.support.cli import rubric


@pytest.mark.parametrize("out", ["new/r.yaml", "r.json"])
def test_the_written_rubric_loads_with_its_text_unchanged(tmp_path, out):
    text = "No: cites ticket #12\n  and é "
    (tmp_path / "a.json").write_text(json.dumps([{"name": "007", "requirement": text, "extra": 1}]))
    done = rubric("import", "a.json", "--format", "autorubric", "--out", out, cwd=tmp_path)
    assert (done.returncode, "not carried over: extra" in done.stderr) == (0, True)
    assert load_rubric(tmp_path / out).rubric.brief()["Criteria"] == [{"Key": "007", "Description": text, "Weight": 10}]


def test_a_failed_import_writes_nothing(tmp_path):
    (tmp_path / "a.json").write_text('[{"requirement": "A"}]')
    for source, out in (("paperbench", "r.yaml"), ("autorubric", "a.json")):
        assert rubric("import", "a.json", "--format", source, "--out", out, cwd=tmp_path).returncode == 2
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.json", '[{"requirement": "A"}]')]


def test_healthbench_with_and_without_responses(tmp_path):
    example = {"prompt_id": "p", "prompt": [], "rubrics": [{"criterion": "A", "points": 2}], "example_tags": ["t"]}
    (tmp_path / "h.jsonl").write_text(json.dumps(example))
    (tmp_path / "r.csv").write_text("prompt_id,reply\np,Rest.\n")
    joined = ["--responses", "r.csv", "--id-column", "prompt_id", "--text-column", "reply"]
    for options, text in (([], ""), (joined, "Rest.")):
        done = rubric("import", "h.jsonl", "--format", "healthbench", "--out", "s.jsonl", *options, cwd=tmp_path)
        assert ("every Text is empty" in done.stderr) == (not text)
        with checked_subjects(tmp_path / "s.jsonl", SubjectColumns()) as subjects:
            assert [(s.id, s.text, s.tags, s.rubric.criteria[0].weight) for s in subjects] == [("p", text, ("t",), 2)]


def test_a_response_that_is_more_than_text_is_carried_over_or_refused(tmp_path):
    def imported(**response):
        (tmp_path / "r.jsonl").write_text(json.dumps({"ID": "p", **response}))
        options = ["--format", "healthbench", "--responses", "r.jsonl", "--out", "s.jsonl"]
        return rubric("import", "h.jsonl", *options, cwd=tmp_path)

    example = {"prompt_id": "p", "prompt": [], "rubrics": [{"criterion": "A", "points": 2}]}
    (tmp_path / "h.jsonl").write_text(json.dumps(example))
    assert imported(Text=[{"role": "assistant", "content": "Rest."}]).returncode == 0
    with checked_subjects(tmp_path / "s.jsonl", SubjectColumns()) as [subject]:
        assert [(each.message, each.text) for each in subject.passages] == [(0, "Rest.")]

    refused = imported(Files={"advice.md": "Rest."})
    assert (refused.returncode, "'p' has files or images" in refused.stderr) == (2, True)


def test_paperbench_graded_copy_gives_its_published_score(outside_data, tmp_path):
    def nodes(task):
        return [task, *(node for below in task["sub_tasks"] for node in nodes(below))]

    graded = outside_data / "rubrics" / "paperbench_all_in_one.graded.json"
    rubric("import", graded, "--format", "paperbench", "--out", tmp_path / "r.yaml")
    leaves = [task for task in nodes(json.loads(graded.read_bytes())) if not task["sub_tasks"]]
    candidates = [Candidate(key=task["id"], level="Met" if task["score"] else "Not met") for task in leaves]
    scores = RubricScoring.score(load_rubric(tmp_path / "r.yaml"), candidates)
    assert (len(leaves), len(scores.criteria), scores.normalized_score) == (174, 234, 0.713935)


@pytest.mark.parametrize(
    ("name", "count", "levels"),
    [
        ("iot_sensors_matrix.csv", 2, {"Exemplary": 1, "Adequate": 0.5, "Needs Improvement": 0}),
        ("canvas_uploader_es.csv", 5, {"Excelente": 1, "Bueno": 2 / 3, "Regular": 1 / 3}),
    ],
)
def test_public_matrices_import(outside_data, tmp_path, name, count, levels):
    rubric("import", outside_data / "rubrics" / name, "--format", "matrix", "--out", tmp_path / "r.yaml")
    assert [leaf.scale.levels for leaf in load_rubric(tmp_path / "r.yaml").rubric.leaves.values()] == [levels] * count


@pytest.mark.parametrize("source", ["biggen", "prometheus"])
def test_records_with_their_own_rubrics_are_written_as_subjects(tmp_path, source):
    score_rubric = {"criteria": "Kind?"} | {f"score{n}_description": f"Level {n}" for n in range(1, 6)}
    (tmp_path / "b.json").write_text(json.dumps({"t1": {"input": "q", "response": "a", "score_rubric": score_rubric}}))
    assert rubric("import", "b.json", "--format", source, "--out", "s.jsonl", cwd=tmp_path).returncode == 0
    with checked_subjects(tmp_path / "s.jsonl", SubjectColumns()) as subjects:
        assert [(each.id, each.text, each.rubric.criteria[0].description) for each in subjects] == [
            ("t1", "a", "Kind?")
        ]
