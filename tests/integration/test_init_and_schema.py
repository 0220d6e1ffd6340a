import json
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft202012Validator

from rubric_engine.files.documents import load_rubric
from rubric_engine.files.subjects.checked import checked_subjects
from rubric_engine.files.subjects.rows import SubjectColumns
from rubric_engine.rubrics.weaknesses import weaknesses
from tests.support.cli import rubric

SCHEMAS = Path(__file__).parents[2] / "schemas"


def validator(kind):
    return Draft202012Validator(json.loads((SCHEMAS / f"{kind}.schema.json").read_text()))


def test_init_writes_files_that_work_and_never_overwrites(tmp_path):
    assert rubric("init", cwd=tmp_path).returncode == 0
    assert weaknesses(load_rubric(tmp_path / "rubric.yaml").rubric) == []
    assert validator("rubric").is_valid(yaml.safe_load((tmp_path / "rubric.yaml").read_text()))
    with checked_subjects(tmp_path / "subjects.jsonl", SubjectColumns()) as subjects:
        assert (len(subjects), subjects.notes) == (3, [])

    (tmp_path / "rubric.yaml").unlink()
    (tmp_path / "subjects.jsonl").write_text("mine")
    assert rubric("init", tmp_path).returncode == 2
    assert ((tmp_path / "subjects.jsonl").read_text(), (tmp_path / "rubric.yaml").exists()) == ("mine", False)


@pytest.mark.parametrize("kind", ["rubric", "request"])
def test_the_published_schema_is_current(kind):
    Draft202012Validator.check_schema(validator(kind).schema)
    cure = f"Run: rubric schema {kind} > schemas/{kind}.schema.json"
    assert json.loads(rubric("schema", kind).stdout) == validator(kind).schema, cure


def test_schemas_take_numbers_as_text_and_catch_mistakes():
    typed = yaml.safe_load("{Name: 2024, Scales: {S: {Levels: {1: 0, 2: 1}}}, Criteria: [{Key: 1, Anchors: {1: 0}}]}")
    assert validator("rubric").is_valid(typed | {"$schema": "rubric.schema.json"})
    assert not validator("rubric").is_valid(typed | {"PassTreshold": 0.5})
    assert not validator("rubric").is_valid(typed | {"PassThreshold": 70})
    request = {"Rubric": typed, "Subject": {"ID": 4812, "S3Key": "subjects/a"}}
    assert validator("request").is_valid(request)
    assert not validator("request").is_valid(request | {"Settings": {"MaxReasks": 99}})
