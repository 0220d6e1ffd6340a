"""One file that needs no network. The alarms and charts are rendered here, and the examples by the scripts."""

from typing import TextIO

from rubric_engine.monitoring.notices import alarm_in_words
from rubric_engine.rendering.pages import document
from rubric_engine.rendering.report.wording import dollars
from rubric_engine.rendering.trend_page import words
from rubric_engine.rendering.trend_page.charts import Charts
from rubric_engine.rendering.trend_page.examples import ExampleSource, write_examples
from rubric_engine.stats.trend.figures import Trend, TrendAlarm, TrendSeries
from rubric_engine.texts import plural

MOST_ALARMS = 30
MOST_CHARTS = 102
MOST_DAYS = 92
MOST_NOTICES = 50

_PACKAGE = "rubric_engine.rendering.trend_page"


def write_page(trend: Trend, source: ExampleSource, file: TextIO) -> list[str]:
    """Gives a note for each thing that the page leaves out. The page says the same."""
    alarms = trend.alarms[::-1][:MOST_ALARMS]
    limited = [
        (MOST_ALARMS, len(trend.alarms), "alarms, the latest"),
        (MOST_CHARTS, len(trend.series), "series"),
        (MOST_DAYS, len(trend.days), "days, the latest"),
        (MOST_NOTICES, len(trend.notices), "notices, the latest"),
    ]
    notes = [
        f"The page shows {most} of {count:,} {what}. `rubric trend --json` gives them all."
        for most, count, what in limited
        if count > most
    ]
    styles = document.assets(_PACKAGE, ["trend.css", "charts.css"])
    scripts = document.assets(_PACKAGE, ["examples.js", "charts.js"])
    with document.writing_page(file, f"{trend.name} · rubric trend", styles, scripts):
        examples, on_examples = write_examples(file, alarms, source)
        notes += on_examples
        file.write(_body(trend, alarms, notes))
        document.write_data(file, examples)
    return notes


def _body(trend: Trend, alarms: list[TrendAlarm], notes: list[str]) -> str:
    def importance(series: TrendSeries) -> tuple[bool, bool]:
        return series.kind == "Criterion", not any(each.is_about(series) for each in alarms)

    template = document.templates(_PACKAGE).get_template("trend.html.jinja")
    return template.render(
        trend=trend,
        alarms=alarms,
        all_series=sorted(trend.series, key=importance)[:MOST_CHARTS],
        days=trend.days[::-1][:MOST_DAYS],
        notices=trend.notices[::-1][:MOST_NOTICES],
        notes=notes,
        charts=Charts(trend),
        words=words,
        alarm_in_words=alarm_in_words,
        plural=plural,
        dollars=dollars,
        number="{:,}".format,
    )
