"""Many files into one folder. tests/integration/test_rating_page.py has files that the page really saved."""

import csv
import json
from itertools import permutations

import pytest

from rubric_engine import RunFolder
from rubric_engine.errors import InvalidInput
from rubric_engine.files.documents import rubric_of_document
from rubric_engine.files.ratings.reading import TableOptions, read_rating_files
from rubric_engine.files.sheet import write_sheet
from rubric_engine.files.subjects.rows import SubjectColumns
from rubric_engine.files.tables.reading import open_table
from rubric_engine.rubrics.questions import instructions_hash, question_hash
from rubric_engine.service.rate import rated_subjects, score_ratings
from rubric_engine.subjects.blinding import masked_id, text_hash
from rubric_engine.subjects.subject import Subject

LEAVES = [{"Key": "a", "Description": "Is right."}, {"Key": "b"}]
RUBRIC = {"Name": "r", "Criteria": LEAVES}
SUBJECT = Subject(id="s", text="😀 It is right.")
QUOTE = {"Quote": "right", "Start": 8, "End": 13}


def answer(key, level, minute=0, **more):
    return {"Key": key, "Answer": level, "At": f"2026-01-01T10:{minute:02}:00.000Z", **more}


@pytest.fixture
def saved(tmp_path):
    def saved(name, *answers, rater="one", subject=SUBJECT):
        rubric = rubric_of_document(RUBRIC, "r").rubric
        rating = {"Subject": masked_id(subject), "SubjectHash": subject.content_hash, "TextHash": text_hash(subject)}
        file = {
            "Format": "rubric-ratings/1",
            "Rubric": "r",
            "Rater": rater,
            "SubjectCount": 2,
            "InstructionsHash": instructions_hash(rubric),
            "Questions": [{"Key": key, "Hash": question_hash(leaf)} for key, leaf in rubric.leaves.items()],
            "Ratings": [rating | {"Answers": answers}],
        }
        (tmp_path / name).write_text(json.dumps(file))
        return tmp_path / name

    return saved


@pytest.fixture
def table(tmp_path):
    def table(name, content):
        (tmp_path / name).write_text(content)
        return tmp_path / name

    return table


@pytest.fixture
def score(tmp_path):
    def score(*paths, document=RUBRIC, subject=None, out="o"):
        score.said = []
        version = rubric_of_document(document, "r")
        ratings = read_rating_files(paths, version, TableOptions(), score.said.append)
        known = {}
        if subject:
            (tmp_path / "s.jsonl").write_bytes(subject.brief_json())
            known = rated_subjects(tmp_path / "s.jsonl", SubjectColumns(), ratings, score.said.append)
        score_ratings(version, ratings, known, tmp_path / out, score.said.append)
        return list(RunFolder(tmp_path / out).evaluations())

    return score


def levels(evaluations):
    return [[each.level for each in evaluation.criteria] for evaluation in evaluations]


def test_what_a_saved_file_carries_never_changes():
    """A rater may send their file back after an upgrade."""
    rubric = rubric_of_document(RUBRIC, "r").rubric
    assert question_hash(rubric.leaves["a"]) == "563ed4f821f9116df1a5bc2535114488"
    assert (text_hash(SUBJECT), masked_id(SUBJECT)[:16]) == ("432d47f266af47e69f2077ccf7481a78", "9jlt41KL1kIPuy29")


def test_a_saved_file_says_what_was_unread(saved, score):
    subject = Subject(ID="s", Text="Hi.", Unread=[{"Place": "Messages: message 1", "Reason": "sound is not read"}])
    file = saved("r.json", answer("a", "Met"), answer("b", "Met"), subject=subject)
    [evaluation] = score(file, document=RUBRIC | {"PassThreshold": 1})
    assert (evaluation.subject_id, evaluation.outcome, evaluation.unread) == ("s", "Incomplete", subject.unread)


@pytest.mark.parametrize("name", ["sheet.csv", "sheet.xlsx"])
def test_a_sheet_says_what_was_unread(tmp_path, score, name):
    document = {"Name": "r", "PassThreshold": 1, "Criteria": LEAVES[:1]}
    subject = Subject(ID="u", Text="Hi.", Unread=[{"Place": "Input", "Reason": "sound is not read"}])
    write_sheet(tmp_path / name, rubric_of_document(document, "r").rubric, [subject, SUBJECT], ["ann"])
    with open_table(tmp_path / name, ["SubjectID"]) as sheet, (tmp_path / "t.csv").open("w") as filled:
        writer = csv.DictWriter(filled, sheet.header)
        writer.writeheader()
        writer.writerows(row.fields | {"a": "Met"} for row in sheet.rows)
    found = [(each.outcome, each.unread) for each in score(tmp_path / "t.csv", document=document)]
    assert found == [("Incomplete", subject.unread), ("Passed", [])]


def test_the_answer_given_last_counts_in_any_order_of_files(saved, score):
    older = saved("ratings (1).json", answer("a", "Met"), answer("b", "Met", 3))
    newer = saved("ratings.json.txt", answer("a", "Not met", 5))
    for number, paths in enumerate(permutations([older, newer, older])):
        assert levels(score(*paths, out=str(number))) == [["Not met", "Met"]]
    assert "differ in 1 answers" in " ".join(score.said)


def test_an_older_file_scored_later_leaves_the_newer_rating_and_a_cleared_one_goes(saved, score):
    score(saved("2.json", answer("a", "Not met", 2)))
    assert levels(score(saved("1.json", answer("a", "Met", 1)))) == [["Not met", None]]
    assert "Left out 1 ratings" in score.said[-1]
    both = saved("3.json", answer("a", None, 3)), saved("other.json", answer("b", "Met"), rater="two")
    assert [each.rater for each in score(*both)] == ["two"]


def test_a_partly_finished_file_keeps_its_comments_evidence_and_the_subjects_hash(saved, score):
    file = saved("r.json", answer("a", "Met", Evidence=[QUOTE]), answer("b", None, Comment=" Unsure. "))
    [rated] = score(file)
    assert (rated.outcome, rated.score, rated.rationale) == ("Incomplete", None, "b: Unsure.")
    assert (rated.subject_hash, rated.evidence[0].start) == (SUBJECT.content_hash, 8)
    assert "has finished 0 of 2 subjects" in score.said[0]
    retagged = SUBJECT.replace(tags=("new",))
    assert [each.subject_hash for each in score(file, subject=retagged)] == [retagged.content_hash]


def test_new_weights_and_a_removed_criterion_are_no_new_wording(saved, score):
    file = saved("r.json", answer("a", "Met"), answer("b", "Not met"))
    assert score(file, document=RUBRIC | {"Criteria": [LEAVES[0] | {"Weight": 3}, LEAVES[1]]})[0].score == 0.75
    assert score(file, document=RUBRIC | {"Criteria": LEAVES[:1]})[0].score == 1


@pytest.mark.parametrize(
    ("given", "options", "message"),
    [
        ({}, {"document": RUBRIC | {"Instructions": "Be strict."}}, "another wording or scale of the Instructions"),
        ({}, {"document": RUBRIC | {"Criteria": [{"Key": "a"}]}}, "another wording or scale of 'a'"),
        ({}, {"document": RUBRIC | {"Criteria": [{"Key": "c"}]}}, "none of its criteria is in this one"),
        ({}, {"subject": Subject(id="s", text="Other.")}, "'one' rated another text of 's'"),
        ({"Answer": "Maybe"}, {}, "subject 's': a: the level is not one of"),
        ({"Evidence": [QUOTE | {"End": 14}]}, {}, "does not fit its Start and End"),
        ({"Evidence": [QUOTE | {"Start": 9, "End": 14}]}, {"subject": SUBJECT}, "'right' is not at its place"),
        ({"Evidence": [QUOTE | {"File": "f"}]}, {"subject": SUBJECT}, "'right' is not at its place"),
        ({"Answer": None}, {}, "there are no ratings"),
    ],
)
def test_a_doubtful_file_is_refused_before_anything_is_written(saved, score, tmp_path, given, options, message):
    with pytest.raises(InvalidInput, match=message):
        score(saved("r.json", answer("a", "Met") | given), **options)
    assert not (tmp_path / "o").exists()


def test_two_texts_under_one_id_never_share_a_folder(saved, score):
    first = saved("1.json", answer("a", "Met"))
    second = saved("2.json", answer("a", "Met"), rater="two", subject=Subject(id="s", text="Other."))
    with pytest.raises(InvalidInput, match="rate different texts under the ID 's'"):
        score(first, second)
    score(first)
    with pytest.raises(InvalidInput, match="another text or other tags than the one that 'one' rated"):
        score(second)


def test_tables_that_could_be_one_raters_or_two_are_refused(table, score):
    rows = "SubjectID,a,b\ns,Met,Met\n"
    assert [each.rater for each in score(table("one.csv", rows), table("two.csv", rows))] == ["one", "two"]
    with pytest.raises(InvalidInput, match="could be by one person or by two"):
        score(table("ratings.csv", rows), table("ratings (1).csv", rows))
    named = "SubjectID,Rater,a,b\ns,one,Met,{}\n".format
    assert len(score(table("1.csv", named("Met")), table("2.csv", named("Met")), out="p")) == 1
    with pytest.raises(InvalidInput, match="differ in how 'one' rated 's'"):
        score(table("1.csv", named("Met")), table("2.csv", named("Not met")))


def test_a_tables_comments_become_rationales_and_change_no_id(table, score):
    [bare] = score(table("1.csv", "SubjectID,Rater,a,b\ns,one,Met,Met\n"))
    [rated] = score(table("2.csv", "SubjectID,Rater,a,b,a (comment),Comment\ns,one,Met,Met,Exact.,Good.\n"))
    assert [each.rationale for each in rated.criteria] == ["Exact.\nGood.", "Good."]
    assert (rated.rationale, rated.evaluation_id) == ("Good.\na: Exact.", bare.evaluation_id)


@pytest.mark.parametrize("other", ["zoë lee", " Zoë\xa0 Lee\u200b", "Zoe\u0308 Lee", "\uff3aoë LEE"])
def test_spellings_of_a_name_are_one_rater_and_keep_the_stored_id(saved, table, score, other):
    first = saved("1.json", answer("a", "Met"), answer("b", "Met"), rater="Zoë Lee")
    second = saved("2.json", answer("a", "Met", 1), answer("b", "Met", 1), rater=other)
    assert len(score(first, second, out="together")) == 1
    [stored] = score(first)
    rows = table("t.csv", f"SubjectID,Rater,a,b\ns,{other},Met,Met\n")
    for again in (second, rows):
        assert [(each.rater, each.evaluation_id) for each in score(again)] == [("Zoë Lee", stored.evaluation_id)]
    assert [each.rater for each in score(table("u.csv", f"SubjectID,Rater,a\nt,{other},Met\n"))] == ["Zoë Lee"] * 2


def test_a_file_from_a_second_device_leaves_the_answers_that_it_does_not_touch(saved, score):
    score(saved("laptop.json", answer("a", "Met", Comment="Exact.", Evidence=[QUOTE])))
    [rated] = score(saved("phone.json", answer("b", "Not met", 5)))
    assert (levels([rated]), rated.rationale, rated.evidence[0].quote) == ([["Met", "Not met"]], "a: Exact.", "right")
    assert levels(score(saved("cleared.json", answer("a", None, 6), answer("b", "Met", 6)))) == [[None, "Met"]]
