import pytest
from datasets import Dataset, DatasetDict

from rubric_engine import InvalidInput
from tests.support.drivers import simple
from tests.support.marked import RUBRIC, marked_engine

WEIGHTED = simple({"Key": "a", "Description": "Has a.", "Weight": 3}, "b", Instructions="Be fair.")
ROWS = [
    {"answer": "met:a", "input": [{"role": "user", "content": "Why?"}], "rubric": None},
    {"answer": "met:a", "input": [{"role": "user", "content": "How?"}], "rubric": WEIGHTED},
    {"answer": "met:a", "input": None, "rubric": simple("a", "b")},
    {"answer": None, "input": None, "rubric": None},
    {"answer": "http:400", "input": None, "rubric": None},
]
FORMS = {
    "plain": lambda rows: rows,
    "streamed": lambda rows: rows.to_iterable_dataset(),
    "as pandas": lambda rows: rows.with_format("pandas"),
    "as torch": lambda rows: rows.with_format("torch"),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_data_set_is_judged_in_order(model, form):
    rows = FORMS[form](Dataset.from_list(ROWS))
    run = marked_engine(model).evaluate_many(RUBRIC, rows, columns={"text": "answer"}, quiet=True)
    assert [each.score for each in run] == [0.25, 0.75, 0.5, 0, None]
    assert any(">\nWhy?" in each.subject for each in model.asked)
    assert len(Dataset.from_list(run.to_records())) == len(ROWS)


def test_a_selection_keeps_its_own_order(model):
    rows = Dataset.from_dict({"text": ["met:a", "met:ab", "met:abc"]}).select([2, 0])
    assert [each.score for each in marked_engine(model).evaluate_many(RUBRIC, rows, quiet=True)] == [0.75, 0.25]


def test_all_splits_at_once_are_refused(model):
    with pytest.raises(InvalidInput, match="one split"):
        marked_engine(model).evaluate_many(RUBRIC, DatasetDict(train=Dataset.from_list(ROWS)))
