"""What a run folder and a link have in common, as the source of a trend."""

from pathlib import Path
from typing import Protocol

from rubric_engine.errors import InvalidInput
from rubric_engine.rendering.trend_page.examples import ExampleSource
from rubric_engine.rendering.trend_page.page import write_page
from rubric_engine.spelling import spell
from rubric_engine.stats.trend.figures import Trend
from rubric_engine.whole_files import replacing


class TrendSource(ExampleSource, Protocol):
    def trend(self, min_drop: float | None) -> Trend:
        """None stands for the source's own default."""


def measure_trend(source: TrendSource, min_drop: float | None, out: Path | None) -> tuple[Trend, list[str]]:
    """Writes the page if there is an `out`, and gives a note for each thing that it leaves out."""
    if min_drop is not None and not 0 <= min_drop < 1:
        raise InvalidInput(spell("min_drop"), f" {min_drop:g}: should be at least 0 and under 1, such as 0.05.")
    if out and out.suffix.lower() not in {".html", ".htm"}:
        raise InvalidInput(f"{out}: the name should end in .html. For the figures, use ", spell("json"), ".")
    trend = source.trend(min_drop)
    if out is None:
        return trend, []
    out.parent.mkdir(parents=True, exist_ok=True)
    with replacing(out) as file:
        return trend, write_page(trend, source, file)
