"""The trend page, in a real browser."""

import pytest
from playwright.sync_api import expect

from rubric_engine.analysis.trends import RunsTrend
from rubric_engine.local.run_folder import RunFolder
from rubric_engine.monitoring.links import DayOfTraffic
from rubric_engine.monitoring.notices import Notice
from rubric_engine.rendering.trend_page.page import write_page
from tests.support.browser import IN_A_BROWSER, MARKUP, VISIBLE_FAULTS, page_at, tab  # noqa: F401
from tests.support.timed_runs import START, traffic

pytestmark = IN_A_BROWSER


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    """A link's page, with a fall, a new judge, and markup wherever a user's text goes."""
    folder = tmp_path_factory.mktemp("trend")
    run = traffic(600, 300, polite=MARKUP, insult=MARKUP, fields=lambda number: {"models": [str(number < 500)]})
    source = RunsTrend([RunFolder(run.write(folder / "run"))])
    trend = source.trend(None)
    day = DayOfTraffic(day=START.date(), judged=12_000, not_sampled=1_080_000, over_budget=35_000, spent_usd=125)
    notice = Notice(id="n", kind="Quality Dropped", link=MARKUP, found_at=START, alarms=trend.alarms)
    with (folder / "trend.html").open("w", encoding="utf-8") as file:
        assert write_page(trend.replace(name=MARKUP, stack="prod", days=[day], notices=[notice]), source, file) == []
    return folder / "trend.html"


@pytest.mark.parametrize(("width", "scheme"), [(390, "light"), (1440, "dark")])
def test_an_alarm_leads_to_its_examples_and_its_chart(tab, page, width, scheme):  # noqa: F811
    tab.emulate_media(color_scheme=scheme)
    with page_at(tab, page) as visit:
        visit("", width)
        expect(tab.locator("h1")).to_have_text("Quality dropped: 1 alarm")
        expect(tab.locator(".alarm h2")).to_have_text(MARKUP)

        example = tab.locator("#example-1-2")
        example.locator("summary").click()
        expect(example.locator(".reason")).to_contain_text(f"It opens with: {MARKUP}")
        example.locator(".quote").click()
        expect(example.locator("mark.active")).to_have_text(MARKUP)

        chart = tab.locator(tab.get_by_text("See its chart").get_attribute("href"))
        area, span, change = (chart.locator(each).bounding_box() for each in (".area", ".alarm-span", ".change"))
        assert (span["x"] - area["x"]) / area["width"] == pytest.approx(300 / 600, abs=0.03)
        assert (change["x"] - area["x"]) / area["width"] == pytest.approx(500 / 600, abs=0.01)
        chart.locator(".area").hover(position={"x": 1, "y": 20})
        expect(chart.locator(".reading")).to_contain_text("From 2026-11-02 00:00")
        chart.locator(".plot").press("ArrowRight")
        expect(chart.locator(".reading")).to_contain_text("From 2026-11-02 06:00")

        expect(tab.locator("figure", has_text="lower is better").locator("h4")).to_have_text("leak")
        expect(tab.locator("#days td")).to_have_text(["12,000", "0", "1,080,000", "35,000", "$125.00"])
        assert tab.locator("main img").count() == 0
        assert tab.evaluate(VISIBLE_FAULTS) == []
