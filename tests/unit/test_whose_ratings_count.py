"""What `agreement` and `align` take from a run: each rater once, and the answers beside a failed gate."""

from rubric_engine.rubrics.results import Candidate
from rubric_engine.service.align.people import opinions_in, read_people
from rubric_engine.stats.agreement.measure import among_raters, judge_against_people
from rubric_engine.subjects.subject import Subject
from tests.support.made_runs import LIKERT, MadeRun, version

GATED = version({"Key": "both", "Criteria": [{"Key": "safe", "Gate": 1}, {"Key": "kind"}]})


def test_stored_spellings_of_a_name_are_one_rater_whose_later_rating_counts(tmp_path):
    run = MadeRun.of(["1", "2"], rater="Ann Lee").rate(["1", "5"], rater="ann  lee")
    found = among_raters(run.facts())
    assert (found.raters, found.overall.subjects, found.overall.alpha_ordinal) == (["Ann Lee"], 0, None)
    [rated] = read_people(run.write(tmp_path / "people"), LIKERT, [Subject(id="s1", text="t")]).rated
    assert [each.choice for each in rated.opinions["quality"]] == ["5"]


def test_a_failed_gate_with_no_score_counts_on_its_leaf_and_on_no_group():
    whole, partial = {"safe": "Met", "kind": "Met"}, {"safe": "Not met"}
    for by_judge, by_person in [(partial, whole), (whole, partial)]:
        judge = MadeRun(GATED).add("s0", by_judge).add("s1", whole)
        people = MadeRun(GATED).add("s0", by_person, rater="a").add("s1", whole, rater="a")
        found = judge_against_people(judge.facts("judge"), people.facts("people"))
        assert {key: each.subjects for key, each in found.criteria.items()} == {"both": 1, "safe": 2, "kind": 1}
        assert (found.overall.subjects, found.disagreement_counts["safe"], found.unusable) == (1, 1, 0)
        assert any("have answers and no score" in each for each in found.warnings) == (by_judge is partial)


def test_a_rules_failed_gate_is_no_answer_from_the_judge_that_is_being_aligned():
    run = MadeRun(GATED).add("s0", {"safe": Candidate(key="safe", level="Not met", answered_by="Rule")})
    run.add("s1", {"safe": "Not met"})
    assert [list(opinions_in(evaluation)) for evaluation, *_ in run.entries] == [[], ["safe"]]
