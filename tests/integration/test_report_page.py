"""The HTML report in headless Chromium, offline."""

import re

import pytest
from playwright.sync_api import expect

from rubric_engine.judging.prompt_run import Error, Usage
from rubric_engine.rendering.report import calls, selection
from rubric_engine.rubrics.results import Candidate, Evidence
from rubric_engine.subjects.subject import Subject
from tests.support import browser
from tests.support.browser import IN_A_BROWSER, MARKUP, VISIBLE_FAULTS, WIDTHS
from tests.support.made_runs import MadeRun, quoted, version
from tests.support.report_runs import LONG_TEXT, support_run

pytestmark = IN_A_BROWSER
show, tab = browser.show, browser.tab


def expect_listed(page, *subjects):
    expect(page.locator("#rows .open")).to_have_text(list(subjects))


def expect_chips(page, *labels):
    expect(page.locator("#chips .filter")).to_have_text(list(labels))


def link(page, name):
    return page.get_by_role("link", name=name, exact=True)


@pytest.mark.parametrize("width", WIDTHS)
def test_it_opens_on_the_verdict_and_leads_to_the_evidence(show, width):
    page = show(support_run(), width=width, MinPassRate=0.9)
    expect(page.locator("#verdict.bad .title")).to_have_text("Missed the required pass rate")
    expect(page.locator("#verdict")).to_contain_text("69.7% passed (23 of 33), and 90% is required.")
    expect(page.locator("#verdict")).to_contain_text("The judge failed on 1 evaluation.")
    expect(page.locator("#weakest .name")).to_have_text(["Courtesy", "Next step"])
    expect(page.locator("#weakest h2")).to_be_in_viewport()

    link(page, "See the 7 failing").click()
    expect_listed(page, "s0", "s5", "s10", "s15", "s20", "s25", "s3")
    link(page, "s3").click()
    expect(page.locator(".result").first).to_contain_text(re.compile("Courtesy.*Gate failed.*It sneers"))
    page.click(".quote")
    expect(page.locator("mark.active")).to_have_text("We will")
    expect(page.locator("mark.active")).to_be_in_viewport()


def test_it_leads_to_a_failed_gate_with_no_score_and_to_the_cause_of_an_incomplete(show):
    refusal = {"status": "Failed", "error": Error(code="Refused", message="It will not.")}
    run = support_run().add("refused", {"tone_v2": "Miss"}, quotes=40, dropped_quotes=30, **refusal)
    page = show(run, MinPassRate=0.5)
    expect(page.locator("#verdict.warn .title")).to_have_text("This judge cannot be relied on")
    expect(page.locator("#verdict")).to_contain_text("The judge failed on 2 evaluations. Of those, 1 failed a gate")
    for name in ("Gate failed 2", "Gate failed in 2"):
        link(page, name).click()
        expect_listed(page, "s3", "refused")
        page.go_back()
    page.locator("#doubts a", has_text="Judge failed: Refused").click()
    link(page, "refused").click()
    expect(page.locator("#judgement")).to_contain_text("The failed gate stands. Refused: It will not.")
    page.keyboard.press("Escape")

    link(page, "Incomplete 1").click()
    expect(page.locator("#rows")).to_contain_text("no usable answer for: Courtesy")
    link(page, "partial").click()
    expect(page.locator("#judgement")).to_contain_text("no usable answer for: Courtesy. Try a more capable model")


@pytest.mark.parametrize("width", WIDTHS)
def test_the_address_holds_the_place_through_reload_back_and_forward(show, width):
    page = show(support_run(), width=width)
    link(page, "odd").click()
    link(page, "Not met: 6").click()
    page.locator("#search").press_sequentially("write")
    expect_listed(page, "s15", "s25")
    link(page, "s25").click()
    assert page.url.endswith("#tag=odd&level=step_v2%3A+Not+met&q=write&subject=s25")

    page.reload()
    expect(page.locator("#name")).to_have_text("s25")
    expect(page.locator("#place")).to_have_text("2 of 2")
    page.go_back()
    expect(page.locator("dialog")).to_be_hidden()
    expect(page.locator("#search")).to_have_value("write")
    page.go_back()
    expect(page.locator("#search")).to_have_value("")
    expect_listed(page, "s5", "s15", "s25")
    page.go_back()
    expect_chips(page, "Tag: odd")
    expect(page.locator("#count")).to_have_text("1–15 of 15")
    page.go_forward()
    expect_chips(page, "Tag: odd", "Next step: Not met")
    expect_listed(page, "s5", "s15", "s25")


@pytest.mark.parametrize("width", WIDTHS)
def test_all_is_readable_in_light_and_dark(show, width):
    subject = Subject(id="w" * 200, text="x" * 900, tags=["a-rather-long-tag-for-a-phone" * 3, "two", "three", "four"])
    run = support_run().add(subject, {"tone_v2": "Partial", "step_v2": "Not met"}, rater="Rater " * 9)
    page = show(run, "#flag=split&q=write", width=width, MinPassRate=0.9)
    report = page.url.partition("#")[0]
    for address, shown in [("#flag=split&q=write", "s7"), ("#", "w" * 200), ("#subject=s3", "It sneers")]:
        page.goto(report + address)
        expect(page.get_by_text(shown).first).to_be_visible()
        for scheme in ("dark", "light"):
            page.emulate_media(color_scheme=scheme)
            assert page.evaluate(VISIBLE_FAULTS) == []


def test_a_long_text_folds_around_its_evidence(show):
    page = show(support_run(), "#subject=s5", width=390)
    expect(page.locator("mark")).to_have_text("A zeppelin")
    assert page.locator(".result").first.bounding_box()["y"] < 1.5 * 844
    for _ in range(2):
        page.locator(".unfold").first.click()
    assert page.text_content(".judged .text") == LONG_TEXT
    page.click("#to-judgement")
    expect(page.locator(".result").first).to_be_in_viewport()
    page.click("#next")
    expect(page.locator("#name")).to_have_text("s10")
    expect(page.locator(".part").first).to_be_in_viewport()


def test_search_covers_whole_texts_reasons_criteria_and_errors(show):
    page = show(support_run())
    for words, found in [("ZEPPELIN", "s5"), ("sneers", "s3"), ("timedout", "timeout"), ("cut prompt", "s9")]:
        page.fill("#search", words)
        expect_listed(page, found)
    page.fill("#search", "zeppelin")
    expect(page.locator("#rows .hit")).to_have_text("zeppelin")
    page.fill("#search", "courtesy")
    expect(page.locator("#count")).to_have_text("1–25 of 33")
    page.select_option("#scope", "subject")
    expect(page.locator("#count")).to_have_text("No evaluation matches")
    page.fill("#search", "(.*")
    expect(page.locator("#count")).to_have_text("No evaluation matches")


def test_filters_combine_and_each_can_be_removed(show):
    page = show(support_run())
    link(page, "odd").click()
    link(page, "Gate failed 1").click()
    expect_listed(page, "s3")
    page.select_option("#add-filter", label="Below threshold")
    expect(page.locator("#chips")).to_have_text("Tag: oddandGate failedorBelow thresholdClear all")
    expect_listed(page, "s5", "s15", "s25", "s3")
    page.get_by_label("Remove the filter Tag: odd").click()
    expect(page.locator("#count")).to_have_text("1–7 of 7")
    expect(page.locator("#chips .filter").first).to_be_focused()
    page.click("#clear")
    expect(page.locator("#count")).to_have_text("1–25 of 33")


def test_disagreement_and_warnings_are_counted_marked_and_filterable(show):
    page = show(support_run())
    expect(page.locator("#doubts .line")).to_have_text(
        ["Judge failed: TimedOut1", "Incomplete1", "Samples disagree2", "Has a warning1"]
    )
    expect(page.locator("#doubts")).to_contain_text("The prompt was cut.")
    link(page, "Samples disagree: 2").click()
    expect_listed(page, "s7", "s8")
    expect(page.locator("#rows .chip.warn")).to_have_text(["Samples disagree"] * 2)
    link(page, "s7").click()
    expect(page.locator(".result", has_text="Courtesy")).to_contain_text("Samples disagree")


def test_focus_and_scroll_follow_the_keyboard(show):
    page = show(support_run())
    link(page, "Passed 23").press("Enter")
    expect(page.locator("#list-heading")).to_be_focused()
    expect(page.locator("#rows .row").first).to_be_in_viewport()
    page.locator("#clear").press("Enter")
    page.locator("#next-page").press("Enter")
    expect(page.locator("#count")).to_have_text("26–33 of 33")
    expect(page.locator("#list-heading")).to_be_focused()

    page.locator("#rows .open").first.press("Enter")
    expect(page.locator("#name")).to_be_focused()
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#place")).to_have_text("25 of 33")
    page.keyboard.press("Escape")
    expect(page.locator("#rows .open").nth(24)).to_be_focused()
    expect(page.locator("#rows .open").nth(24)).to_be_in_viewport()
    assert "subject" not in page.url
    page.keyboard.press("/")
    expect(page.locator("#search")).to_be_focused()
    expect(page.locator("#search")).to_be_in_viewport()


def test_it_uses_one_name_and_plain_words(show):
    page = show(support_run(), "#short=tone_v2&subject=s3")
    expect(page.locator(".result").first).to_contain_text("Gate: must be Partial or better")
    expect(page.locator("#cost")).to_contain_text("Unknown 2 calls, 0 tokens For 1 evaluation, the model has no Prices")
    assert "_v2" not in page.inner_text("main") + page.inner_text("dialog")


def test_selecting_text_does_not_open_the_row(show):
    page = show(support_run(), "#gate=tone_v2")
    excerpt = page.locator(".excerpt")
    excerpt.dblclick(position={"x": 10, "y": 8})
    page.wait_for_timeout(400)
    assert (page.evaluate("String(getSelection())"), "subject" in page.url) == ("Reply", False)
    excerpt.click(position={"x": 120, "y": 8})
    expect(page.locator("#name")).to_have_text("s3")


def test_the_summary_keeps_failures_apart_from_low_scores(show):
    run = MadeRun.of("5541").add("failed", usage=Usage(calls=2, cost_usd=0.5)).add("partial", {})
    page = show(run.add("old", {"quality": "1"}, status="Withdrawn"))
    expect(page.locator("#pass-rate")).to_contain_text("50.0% 95% interval 18.8% to 81.2% 3 of all 6 evaluations")
    expect(page.locator("#mean .figure")).to_have_text("0.688")
    expect(page.locator("#unjudged")).to_contain_text("1 judge failure, 1 incomplete")
    expect(page.locator("#cost .figure")).to_have_text("$0.5000")
    expect(page.locator("#facts")).to_contain_text("1 superseded or withdrawn")
    expect(page.locator("#criteria .legend a")).to_have_text(["1: 1", "4: 1", "5: 2"])
    page.select_option("#sort", "lowest")
    expect_listed(page, "s3", "s2", "s0", "s1", "failed", "partial")
    page.select_option("#sort", "highest")
    expect_listed(page, "s0", "s1", "s2", "s3", "failed", "partial")


def test_quotes_are_highlighted_by_code_point_even_where_they_overlap(show):
    text = "🙂🙂 Return it\r\nwithin 30 days 👍 please"
    stale = Evidence(quote="other", start=0, end=5)
    answers = {
        "a": Candidate(key="a", level="Met", evidence=[quoted(text, "within 30"), stale]),
        "b": Candidate(key="b", level="Not met", evidence=[quoted(text, "30 days 👍")]),
    }
    page = show(MadeRun(version({"Key": "a"}, {"Key": "b"})).add(Subject(id="s", text=text), answers), "#subject=s")
    expect(page.locator("mark")).to_have_count(3)
    assert page.locator("mark").all_text_contents() == ["within ", "30", " days 👍"]
    assert page.text_content(".judged .text") == text
    quote = page.locator(".quote", has_text="30 days")
    quote.press("Enter")
    assert page.locator("mark.active").all_text_contents() == ["30", " days 👍"]
    page.keyboard.press("Enter")
    expect(quote).to_be_focused()


def test_an_evaluation_shows_its_votes_its_routing_and_only_its_own_prompts(show):
    run, long = MadeRun(), "long " * 200_000
    run.call("An earlier run's prompt", "Hello", "{}")
    ids = [run.call("Judge it.", long, '{"level": "4"}'), run.call("Judge it.", "Hello", "{}", sample=2)]
    votes = {"sample_levels": ["4", None], "sample_models": ["small", "large"]}
    answer = Candidate(key="quality", level="4", rationale="Clear.", answered_by="large", routing_reason="Low", **votes)
    page = show(run.add("s", {"quality": answer}, prompt_run_ids=ids).add("next"), "#sort=input&subject=s")
    for said in ("Clear.", "small: 4", "large: no answer", "Answered by large", "Low", "does not hold the subject's"):
        expect(page.locator("#panes")).to_contain_text(said)
    expect(page.locator(".call")).to_have_count(2)
    page.locator(".call summary").last.click()
    expect(page.locator("pre")).to_have_text(["Judge it.", "Hello", "{}"])
    page.keyboard.press("ArrowRight")
    expect(page.locator("#panes")).to_contain_text("This is not a low score. TimedOut: No reply in 60 s.")


def test_the_address_tells_apart_two_evaluations_of_one_subject(show):
    page = show(MadeRun.of("1", rater="first").rate("5", rater="second"))
    page.locator("#rows .open").last.click()
    page.reload()
    expect(page.locator("#standing")).to_contain_text("Rated by second")


def test_an_address_that_fits_nothing_says_so(show):
    page = show(MadeRun.of("15"), "#tag=gone&subject=lost&sort=constructor&in=__proto__&page=x&q=%")
    expect(page.locator("#not-listed")).to_contain_text("“lost”, but this page does not list it")
    expect_chips(page, "tag: gone")
    expect(page.locator("#count")).to_have_text("No evaluation matches")


def test_markup_stays_text_everywhere(show):
    scales = {"Odd": {"Levels": {MARKUP: 0, "Fine": 1}}}
    run = MadeRun(
        version({"Key": MARKUP, "Description": MARKUP, "Scale": "Odd", "Gate": 0}, Name=MARKUP, Scales=scales)
    )
    answer = Candidate(key=MARKUP, level=MARKUP, rationale=MARKUP, evidence=[quoted(MARKUP, "<img src=x")])
    subject = Subject(id=MARKUP, text=MARKUP, input=MARKUP, tags=[MARKUP])
    fields = {"rater": MARKUP, "models": [MARKUP], "warnings": [MARKUP], "prompt_run_ids": [run.call(*[MARKUP] * 3)]}
    run.add(subject, {MARKUP: answer}, **fields).add("failed", error=Error(code=MARKUP, message=MARKUP))
    page = show(run, Stopped={"Code": MARKUP, "Message": MARKUP})
    for place in ("#tags a", "#criteria .legend a", "#weakest a"):
        page.click(place)
    page.fill("#search", MARKUP)
    page.click("#rows .open")
    page.reload()
    page.click(".call summary")
    for place in ("h1", "#tags a", "#rows .open", "#name", ".judged .text", ".result > .text", "pre >> nth=2"):
        expect(page.locator(place)).to_have_text(MARKUP)
    expect_chips(page, f"Tag: {MARKUP}", f"{MARKUP}: {MARKUP}", f"Fell short on {MARKUP}")
    expect(page.locator("img")).to_have_count(0)


def test_subjects_own_rubrics_keep_their_criteria_apart_and_show_the_unfloored_mean(show):
    run = MadeRun()
    for number in range(70):
        rubric = version({"Key": "c1", "Description": f"Point {number}."}, {"Key": "c2", "Weight": -1})
        answers = {"c1": "Met", "c2": "Not met"} if number % 5 else {"c1": "Not met", "c2": "Met"}
        run.add(f"s{number}", answers, rubric)
    page = show(run)
    expect(page.locator("#mean .figure")).to_have_text("0.800")
    expect(page.locator("#mean")).to_contain_text("0.600 if penalties")
    expect(page.locator("#pass-rate")).to_contain_text("No pass threshold")
    expect(page.locator("#criteria header")).to_contain_text("The 60 most used of 71.")
    expect(page.locator("#criteria .table-row", has_text="Penalty").locator("a")).to_have_text(
        ["Met: 14", "Not met: 56"]
    )
    page.locator("#weakest a", has_text="Point 5.").click()
    expect_listed(page, "s5")


def test_a_page_that_leaves_rows_out_says_so_and_keeps_every_kind_of_trouble(show, monkeypatch):
    monkeypatch.setattr(selection, "MOST_ROWS", 8)
    page = show(support_run())
    expect_listed(page, "s0", "s5", "s3", "timeout", "partial", "draft", "s7", "s9")
    expect(page.locator("#left-out")).to_contain_text("This page lists 8 of 33 evaluations.")
    expect(page.locator("#left-out")).to_contain_text("Left out: Passed 21; Below threshold 4.")
    expect(page.locator("#pass-rate")).to_contain_text("23 of all 33")
    link(page, "Below threshold 6").click()
    expect(page.locator("#count")).to_have_text("1–2 of 2, among the 8 that this page lists")


def test_prompts_for_which_there_is_no_room_are_those_of_the_passes(show, monkeypatch):
    monkeypatch.setattr(calls, "MOST_BYTES", 10)
    run = MadeRun()
    for name, level in (("good", "5"), ("bad", "1")):
        run.add(name, {"quality": level}, prompt_run_ids=[run.call("Judge it.", name, "{}")])
    page = show(run, "#subject=bad")
    expect(page.locator(".call")).to_have_count(1)
    page.click("#next")
    expect(page.locator("#judgement")).to_contain_text("This page had no room for them.")


@pytest.mark.parametrize(("run", "count"), [(MadeRun(), "No evaluation matches"), (MadeRun().add("s"), "1–1 of 1")])
def test_a_run_with_no_scores_still_reports(show, run, count):
    page = show(run)
    expect(page.locator("#verdict.warn .title")).to_have_text("No verdict: nothing was scored")
    expect(page.locator("#mean")).to_contain_text("No evaluation has a score")
    expect(page.locator("#count")).to_have_text(count)
