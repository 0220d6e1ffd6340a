"""One link's counts for one UTC day."""

from datetime import date

from rubric_engine.records import Record


class DayOfTraffic(Record):
    """`Judged` and `Failed` count attempts. `NotSampled` leaves out what a client dropped before sending.

    `ReservedUSD` is set aside for evaluations that are under way.
    """

    day: date
    judged: int = 0
    failed: int = 0
    not_sampled: int = 0
    over_budget: int = 0
    spent_usd: float = 0.0
    reserved_usd: float = 0.0
