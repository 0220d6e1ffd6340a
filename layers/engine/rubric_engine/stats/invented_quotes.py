"""Whether a judge invented so many of its quotes that its answers cannot be relied on."""

from dataclasses import dataclass

from rubric_engine.judging.evaluation import Evaluation

UNRELIABLE = "This judge cannot be relied on"
FEWEST_INVENTED = 10


@dataclass
class QuoteCount:
    """The quotes of a run, and those of them that are not in their subjects."""

    given: int = 0
    invented: int = 0

    def add(self, evaluation: Evaluation) -> None:
        """A record that counts only its dropped quotes gives no share, and is left out."""
        if evaluation.quotes and not evaluation.is_retired:
            self.given += evaluation.quotes
            self.invented += evaluation.dropped_quotes

    @property
    def finding(self) -> str | None:
        """None unless most are invented, and too many to be chance. It holds no users' text."""
        if self.invented < FEWEST_INVENTED or 2 * self.invented <= self.given:
            return None
        return f"{self.invented:,} of its {self.given:,} quotes are not in the subjects. Try a more capable model."

    @property
    def verdict(self) -> str | None:
        return self.finding and f"{UNRELIABLE}: {self.finding}"
