"""The rating page, in Chromium, and `score` on what it saves."""

import base64
import json
import os
import re
import zlib
from pathlib import Path

import pytest
from playwright.sync_api import expect

from rubric_engine import RunFolder
from rubric_engine.analysis.pages import images
from rubric_engine.analysis.rating_page import page as rating_page
from rubric_engine.analysis.rating_page.page import write_rating_page
from rubric_engine.errors import LimitExceeded
from rubric_engine.files.documents import rubric_of_document
from rubric_engine.files.ratings.reading import TableOptions, read_rating_files
from rubric_engine.subjects.subject import Subject
from tests.support.browser import IN_A_BROWSER, MARKUP, VISIBLE_FAULTS
from tests.support.browser import tab as tab
from tests.support.cli import rubric
from tests.support.rater import Rater
from tests.support.swatches import data_uri, picture

pytestmark = IN_A_BROWSER

RUBRIC = {
    "Name": "Support replies",
    "Instructions": "Judge the reply as the customer would read it.",
    "PassThreshold": 0.6180339,
    "Criteria": [
        {
            "Key": "accuracy",
            "Name": "Accuracy",
            "Description": "The reply states the refund policy correctly.",
            "Guidance": "Check each figure against the reference.",
            "Scale": "MeetsPartialMiss",
            "Anchors": {"Miss": "A claim is wrong.", "Partial": "Right, with a gap.", "Meets": "Right and complete."},
            "Weight": 3.1415926,
            "Gate": 0.2718281,
            "Tags": ["criterion-tag"],
            "EvidenceRequired": True,
        },
        {"Key": "tone", "Name": "Tone", "Scale": "Likert5", "NotApplicablePolicy": "NotAllowed"},
        {"Key": "share", "Name": "Share of points addressed", "Scale": "Percentage", "Anchors": {"100": "Every one."}},
    ],
}
REPLY = "Sorry 😀👩‍👩‍👧 about that!\r\nYour refund is on its way. Again: your refund takes 5 days."
CALL = {"id": "c", "type": "function", "function": {"name": "find_order", "arguments": '{"order": "🧾 4812"}'}}
SUBJECTS = [
    {
        "ID": "baseline-text",
        "Text": REPLY,
        "Input": "Where is my money?",
        "Reference": "Five days.",
        "Tags": ["old-ai"],
    },
    {
        "ID": "baseline-chat",
        "Messages": [
            {"role": "user", "content": "My parcel 📦 came broken."},
            {"role": "assistant", "content": "Let me look.", "tool_calls": [CALL]},
            {"role": "tool", "tool_call_id": "c", "content": "Delivered on Monday."},
            {"role": "assistant", "content": "A new one is on its way."},
        ],
        "Images": [data_uri(picture("teal"))],
    },
    {"ID": "tuned-files", "Files": {"notes/a.md": "𝒳 marks the spot", "b.txt": "word " * 2000 + "the very end"}},
]
TEXT, CHAT, FILES = (each["ID"] for each in SUBJECTS)
FULL = {"accuracy": "Meets", "tone": "4", "share": 80}
BLANK = dict.fromkeys(FULL)


def written(path, document=RUBRIC, subjects=SUBJECTS):
    write_rating_page(rubric_of_document(document, "r"), map(Subject.model_validate, subjects), path)
    return path


def read(*paths, document=RUBRIC):
    ratings = read_rating_files(paths, rubric_of_document(document, "r"), TableOptions(), lambda _: None)
    return {rating.subject_id: {each.key: each for each in rating.candidates} for rating in ratings}


@pytest.fixture
def new_tab(tab):
    """Tabs of one browser with empty storage. A script error, or a request beyond the page, fails the test."""
    context = tab.context.browser.new_context(offline=True, has_touch=True, viewport={"width": 1440, "height": 900})
    context.set_default_timeout(15_000)
    faults = []
    context.on("weberror", lambda error: faults.append(error.error))
    context.on("console", lambda message: faults.append(message.text))
    context.on("request", lambda request: request.url.startswith("file:") or faults.append(request.url))
    yield context.new_page
    context.close()
    assert not faults


@pytest.fixture
def page(tmp_path):
    return written(tmp_path / "rate.html")


def test_two_raters_rate_reload_and_save_and_their_files_are_scored(new_tab, tmp_path):
    (tmp_path / "r.json").write_text(json.dumps(RUBRIC))
    (tmp_path / "s.jsonl").write_text("\n".join(map(json.dumps, SUBJECTS)))
    assert rubric("sheet", "r.json", "s.jsonl", "--out", "rate.html", cwd=tmp_path).returncode == 0

    rater = Rater(new_tab(), tmp_path / "rate.html").start("First")
    rater.rate(TEXT, FULL | {"tone": "1"}, {"tone": "Too chatty."}).quote("accuracy", "refund")
    early = rater.save(tmp_path, "ratings (1).json")
    assert rater.reload().answers() == {"accuracy": "Meets", "tone": "1", "share": "80"}
    rater.rate_all(lambda _: FULL).go_to(CHAT).quote("accuracy", "4812", "Delivered")
    rater.go_to(FILES).quote("tone", " marks").quote("tone", "very end")
    first = rater.save(tmp_path, "ratings.json")

    assert rater.start("Second").go_to(TEXT).answers() == BLANK
    second = rater.rate_all(lambda _: FULL | {"accuracy": "N/A"}).reload().save(tmp_path)
    assert second.name == "ratings-Second.json"
    assert rater.start(" first ").go_to(TEXT).answers()["accuracy"] == "Meets"

    done = rubric("score", "r.json", first, early, second, first, "--subjects", "s.jsonl", "--out", "o", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    evaluations = {(each.rater, each.subject_id): each for each in RunFolder(tmp_path / "o").evaluations()}
    assert len(evaluations) == 6
    text, chat, files = (evaluations["First", each] for each in (TEXT, CHAT, FILES))
    assert [(each.level or each.value, each.rationale) for each in text.criteria] == [
        ("Meets", None),
        ("4", "Too chatty."),
        (80, None),
    ]
    assert [(each.quote, each.start) for each in text.evidence] == [("refund", REPLY.rindex("refund"))]
    assert [(each.quote, each.message, each.part, each.start) for each in chat.evidence] == [
        ('4812"}', 1, 1, 13),
        ("Delivered", 2, 0, 0),
    ]
    assert [(each.file, each.start, each.end) for each in files.evidence] == [
        ("notes/a.md", 2, 7),
        ("b.txt", 10_004, 10_012),
    ]
    agreement = rubric("agreement", "o", cwd=tmp_path)
    assert (agreement.returncode, "tone" in agreement.stdout) == (0, True)


def test_the_page_holds_nothing_of_the_scoring_or_of_who_wrote_a_subject(page, tmp_path):
    content = page.read_text()
    boxes = re.findall(r'id="box-\d+">([^<]*)', content)
    content += "".join(zlib.decompress(base64.b64decode(box)).decode() for box in boxes)
    assert "Where is my money?" in content
    for secret in ("6180339", "1415926", "2718281", "criterion-tag", "old-ai", "baseline-", "tuned-"):
        assert secret not in content
    reweighted = [each | {"Weight": 7, "Gate": 1} for each in RUBRIC["Criteria"]]
    other = written(tmp_path / "other.html", RUBRIC | {"PassThreshold": 0.1, "Criteria": reweighted})
    assert other.read_bytes() == page.read_bytes()


def test_keys_alone_rate_a_subject(new_tab, page, tmp_path):
    rater = Rater(new_tab(), page).start("keys")
    keyboard = rater.tab.keyboard
    keyboard.type("2x5150")
    assert "Not counted" in rater.card("share").inner_text()
    expect(rater.tab.locator("#progress")).to_have_text("0 of 3 rated")
    keyboard.press("Control+a")
    keyboard.type("7,5\ncnext 1")
    keyboard.press("Escape")
    keyboard.type("ux3k")
    keyboard.press("Delete")
    saved = read(rater.save(tmp_path))
    first, second = (saved[each] for each in rater.ids[:2])
    assert [each.answers for each in first.values()] == [["Partial"], ["5"], [7.5]]
    assert first["share"].rationale == "next 1"
    assert {key: each.answers for key, each in second.items()} == {"accuracy": ["N/A"]}


def test_words_selected_with_the_mouse_are_added_by_key_but_context_is_no_evidence(new_tab, page, tmp_path):
    rater = Rater(new_tab(), page).start("mouse").go_to(TEXT)
    for part in (".context", ".judged"):
        rater.tab.locator(f"{part} .text").first.dblclick(position={"x": 25, "y": 16})
        rater.tab.keyboard.press("e")
    assert [each.brief() for each in read(rater.save(tmp_path))[TEXT]["accuracy"].evidence] == [
        {"Quote": "Sorry", "Start": 0, "End": 5}
    ]


def test_two_tabs_share_their_work_and_another_page_has_its_own(new_tab, page, tmp_path):
    one, two = (Rater(new_tab(), page).start("same").go_to(TEXT) for _ in range(2))
    one.rate(TEXT, {"tone": "2"})
    expect(two.card("tone").locator(":checked")).to_have_value("2")
    two.rate(TEXT, {}, {"tone": "Curt."}).rate(CHAT, {"tone": "3"})
    expect(one.card("tone").locator("textarea")).to_have_value("Curt.")
    other = Rater(two.tab, written(tmp_path / "other.html", subjects=SUBJECTS[:1])).start("same")
    assert other.answers() == BLANK
    other.rate(TEXT, {"tone": "5"})
    saved = read(one.reload().save(tmp_path))
    assert [(each["tone"].level, each["tone"].rationale) for each in saved.values()] == [("3", None), ("2", "Curt.")]


@pytest.mark.parametrize(
    ("script", "words"),
    [
        (
            "Object.defineProperty(window, 'localStorage', {get() { throw new DOMException('', 'SecurityError') }})",
            "let",
        ),
        ("for (let n = 2 ** 23; n >= 1; n /= 2) try { localStorage['f' + n] = 'x'.repeat(n) } catch {}", "is full"),
    ],
    ids=["forbidden", "full"],
)
def test_without_storage_the_page_says_so_and_still_saves(new_tab, page, tmp_path, script, words):
    rater = Rater(new_tab(), page)
    rater.tab.evaluate(f"() => {{ {script} }}")
    rater.start("a").rate(TEXT, {"tone": "2"})
    expect(rater.tab.get_by_role("alert")).to_contain_text(words)
    is_held_back = "() => !dispatchEvent(new Event('beforeunload', {cancelable: true}))"
    assert rater.tab.evaluate(is_held_back)
    assert read(rater.save(tmp_path))[TEXT]["tone"].level == "2"
    assert not rater.tab.evaluate(is_held_back)


def test_a_saved_file_reopens_without_undoing_later_work_and_only_on_its_own_page(new_tab, page, tmp_path):
    rater = Rater(new_tab(), page).start("a").rate(TEXT, {"accuracy": "Miss", "tone": "2"})
    saved = rater.save(tmp_path)
    assert "Kept 1 answer that you changed" in rater.rate(TEXT, {"tone": "5"}).reopen(saved)
    assert rater.answers()["tone"] == "5"
    assert "another rater's" in rater.start("b").reopen(saved)
    (tmp_path / "cut.json").write_text(saved.read_text()[:-20])
    assert "damaged" in rater.reopen(tmp_path / "cut.json")

    rater.tab.evaluate("() => { localStorage.clear(); sessionStorage.clear() }")
    assert "Added 2 answers" in Rater(rater.tab, page).reopen(saved)
    assert rater.go_to(TEXT).answers() == {"accuracy": "Miss", "tone": "2", "share": None}

    reworded = RUBRIC | {"Criteria": [each | {"Description": "New."} for each in RUBRIC["Criteria"]]}
    assert "another wording of “Accuracy”" in Rater(rater.tab, written(tmp_path / "w.html", reworded)).reopen(saved)
    rewritten = written(tmp_path / "t.html", subjects=[SUBJECTS[0] | {"Text": "New."}])
    assert "1 subject that this page lacks" in Rater(rater.tab, rewritten).reopen(saved)


def test_hostile_text_stays_text(new_tab, tmp_path):
    leaf = {"Key": "__proto__", "Name": MARKUP, "Description": MARKUP, "Scale": "s", "Anchors": {MARKUP: MARKUP}}
    scales = {"s": {"Levels": {"constructor": 0, MARKUP: 1}}}
    document = {"Name": MARKUP, "Instructions": MARKUP, "Scales": scales, "Criteria": [leaf]}
    page = written(tmp_path / "h.html", document, [{"ID": MARKUP, "Text": MARKUP}])
    rater = Rater(new_tab(), page).start(MARKUP).rate(MARKUP, {"__proto__": MARKUP}, {"__proto__": MARKUP})
    saved = rater.quote("__proto__", MARKUP).reload().save(tmp_path)
    assert "already has all" in rater.reopen(saved)
    assert (rater.tab.locator("img").count(), rater.tab.inner_text("#subject .text")) == (0, MARKUP)
    given = read(saved, document=document)[MARKUP]["__proto__"]
    assert (given.level, given.rationale, given.evidence[0].quote) == (MARKUP, MARKUP, MARKUP)


def test_all_of_a_large_subject_can_be_read_and_quoted(new_tab, tmp_path):
    text = "😀 line\n" + "a line of text\n" * 10_000 + "the last words"
    filler = {"role": "tool", "content": "x" * 3_000_000}
    page = written(tmp_path / "l.html", subjects=[{"ID": "l", "Text": text, "Messages": [filler]}])
    rater = Rater(new_tab(), page).start("a")
    for _ in range(2):
        rater.tab.click(".unfold")
    rater.select("last words").tab.tap("#quote")
    assert rater.tab.locator(".left-out, #subject .notice").count() == 0
    assert read(rater.save(tmp_path))["l"]["accuracy"].evidence[0].start == text.index("last words")


@pytest.mark.parametrize(
    ("module", "limit"),
    [
        (rating_page, "MOST_SUBJECTS"),
        (rating_page, "MOST_TEXT_BYTES"),
        (images, "MOST_BYTES"),
        (images, "LARGEST_BYTES"),
    ],
)
def test_what_does_not_fit_is_refused_and_never_cut(tmp_path, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 2)
    with pytest.raises(LimitExceeded, match="rating page"):
        written(tmp_path / "rate.html")
    assert not list(tmp_path.iterdir())


def test_it_is_legible_on_a_phone_and_a_desktop_in_light_and_dark(new_tab, page):
    """Set SCREENSHOTS to a folder to look at it."""
    rater = Rater(new_tab(), page)

    def check(name):
        for width, scheme in [(390, "light"), (390, "dark"), (1440, "dark"), (1440, "light")]:
            rater.tab.set_viewport_size({"width": width, "height": 900})
            rater.tab.emulate_media(color_scheme=scheme)
            if folder := os.environ.get("SCREENSHOTS"):
                rater.tab.screenshot(path=Path(folder, f"{name}-{width}-{scheme}.png"))
            assert rater.tab.evaluate(VISIBLE_FAULTS) == [], (name, width, scheme)

    check("welcome")
    rater.start("rater-1").rate(TEXT, FULL, {"accuracy": "The figure is right."}).quote("accuracy", "takes 5 days")
    check("text")
    rater.go_to(CHAT).select("A new one").tab.locator("#quoting").wait_for()
    check("chat")
    assert not re.search(
        r"- (button|textbox|radio|radiogroup|combobox)(:|$)", rater.tab.locator("main").aria_snapshot(), re.M
    )
    rater.tab.click("#menu")
    check("help")
