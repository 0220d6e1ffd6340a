"""Whether `rank`'s ranges and intervals hold, by seeded simulation, and what a million votes cost."""

import os
import sys
import tempfile
from collections.abc import Callable
from itertools import combinations
from pathlib import Path

import numpy as np
from scipy.special import expit, ndtr

from rubric_engine.stats.facts.columns import Flags, Floats, Integers
from rubric_engine.stats.ranking.bradley_terry import Pairs, strengths, strengths_at_equal_length
from rubric_engine.stats.ranking.scores import clear_leads
from tools.bench.measure import measure

TRIALS = 400
SYSTEMS = (4, 10, 20)
GROUPS = {"15 subjects": (15, 1), "100 subjects": (100, 1), "12 groups of 1 to 10": (12, 10), "40 of 1 to 5": (40, 5)}

_SHARED_IN_A_GROUP = 0.8

Simulation = Callable[[Floats, Integers, np.random.Generator], Flags]
"""From the systems' true qualities and the subjects' groups, who is found to be clearly ahead of whom."""

LENGTH_JUDGES: dict[str, Callable[[Floats, Floats], Floats]] = {
    "always the longer": lambda a, b: (np.sign(a - b) + 1) / 2,
    "the longer, 4 times in 5": lambda a, b: 0.5 + 0.3 * np.sign(a - b),
    "by the ratio": lambda a, b: expit(2 * np.log(a / b)),
    "by the difference": lambda a, b: expit((a - b) / 300),
    "by the share of both": lambda a, b: a / (a + b),
    "by a ratio that levels off": lambda a, b: expit(2 * np.tanh(2 * np.log(a / b))),
}


def _answers(qualities: Floats, groups: Integers, random: np.random.Generator) -> Floats:
    """How good each system's answer to each subject is. Most of its luck is the same all through a group."""
    shared = random.normal(size=(len(qualities), groups.max() + 1))[:, groups]
    own = random.normal(size=shared.shape)
    answers: Floats = qualities[:, None] + np.sqrt(_SHARED_IN_A_GROUP) * shared + np.sqrt(1 - _SHARED_IN_A_GROUP) * own
    return answers


def _every_pair(systems: int, subjects: int) -> tuple[Integers, Integers, Integers]:
    a, b = np.tile(np.array(list(combinations(range(systems), 2))).T, subjects)
    return a, b, np.repeat(np.arange(subjects), len(a) // subjects)


def by_votes(qualities: Floats, groups: Integers, random: np.random.Generator, kept: float = 1.0) -> Flags:
    """Close answers tie. The first subject keeps all its pairs, which connects the systems."""
    answers, (a, b, subject) = _answers(qualities, groups, random), _every_pair(len(qualities), len(groups))
    lead = answers[a, subject] - answers[b, subject]
    pairs = Pairs(len(qualities), a, b, np.where(np.abs(lead) < 0.2, 0.5, lead > 0), groups[subject])
    return strengths(pairs.only((random.random(len(a)) < kept) | (subject == 0))).is_ahead


def by_scores(qualities: Floats, groups: Integers, random: np.random.Generator) -> Flags:
    return clear_leads(np.floor(5 * ndtr(_answers(qualities, groups, random))).clip(0, 4) / 4, groups)


SOURCES: dict[str, Simulation] = {
    "votes on every pair": by_votes,
    "votes on a fifth": lambda qualities, groups, random: by_votes(qualities, groups, random, kept=0.2),
    "scores": by_scores,
}


def coverage(source: Simulation, qualities: Floats, groups: tuple[int, int], trials: int) -> tuple[float, float]:
    """The share of trials whose ranges hold all true ranks, and the share of true leads that are found.

    Equal systems may stand in any order, so each one's range has to hold all the ranks that they share.
    """
    random, (count, largest) = np.random.default_rng([7, len(qualities), *groups]), groups
    is_better = np.subtract.outer(qualities, qualities) > 0
    covered = found = 0
    for _ in range(trials):
        ahead = source(qualities, np.repeat(np.arange(count), random.integers(1, largest + 1, count)), random)
        covered += all((ahead.sum(axis) <= is_better.sum(axis)).all() for axis in (0, 1))
        found += (ahead & is_better).sum()
    return covered / trials, found / trials / max(1, int(is_better.sum()))


def padding(judge: str, subjects: int, trials: int, merit: float = 0.0) -> tuple[float, float]:
    """How often the rating of a system that pads is clearly above zero, and how often it is not zero at equal length.

    With `merit`, that share of its pairs are won whatever the lengths.
    """
    random = np.random.default_rng([7, subjects])
    a, b, subject = _every_pair(3, subjects)
    leads = controlled_leads = 0
    for _ in range(trials):
        lengths = 400 * np.exp(random.normal(0, 0.4, subjects) + random.normal(0, 0.4, (3, subjects)))
        lengths[0] *= 2
        of_a, of_b = np.ceil(lengths[a, subject]), np.ceil(lengths[b, subject])
        wins = (random.random(len(a)) < LENGTH_JUDGES[judge](of_a, of_b)) | ((a == 0) & (random.random(len(a)) < merit))
        pairs = Pairs(3, a, b, wins.astype(float), subject)
        controlled = strengths_at_equal_length(pairs, of_a, of_b)
        low, high = controlled.bounds[0] if controlled else (None, None)
        leads += (strengths(pairs).bounds[0][0] or 0) > 0
        controlled_leads += low is None or high is None or not low <= 0 <= high
    return leads / trials, controlled_leads / trials


def write_votes(path: Path, votes: int, systems: int) -> None:
    """Each vote has a subject of its own, which takes the most memory."""
    random = np.random.default_rng(7)
    a = random.integers(systems, size=votes)
    b = (a + random.integers(1, systems, size=votes)) % systems
    winners = np.where(random.random(votes) < expit((a - b) / 20), a, b)
    rows = np.column_stack([np.arange(votes), a, b, winners, *random.integers(50, 3000, (2, votes))])
    header = "SubjectID,A,B,Winner,LengthA,LengthB"
    np.savetxt(path, rows, "question-%d,model-%d,model-%d,model-%d,%d,%d", header=header, comments="")


def scale() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_votes(folder / "votes.csv", 1_000_000, 50)
        command = [str(Path(sys.executable).with_name("rubric")), "rank", "votes.csv", "--json", "--out", "rank.html"]
        print("1,000,000 votes among 50 systems, with the page:", measure(command, os.environ, folder))


def ranges(trials: int = TRIALS) -> None:
    print(f"All true ranks covered (and true leads found), for {SYSTEMS} systems, {trials} trials")
    for name, source in SOURCES.items():
        for title, groups in GROUPS.items():
            equal = [coverage(source, np.zeros(each), groups, trials)[0] for each in SYSTEMS]
            in_twos = [
                coverage(source, np.array([at // 2 * 0.4 for at in range(each)]), groups, trials) for each in SYSTEMS
            ]
            cells = [
                *(f"{each:6.1%}" for each in equal),
                "| equal in twos",
                *(f"{c:6.1%} ({f:3.0%})" for c, f in in_twos),
            ]
            print(f"  {name:20} {title:21} all equal", *cells, flush=True)


def lengths(trials: int = TRIALS) -> None:
    print(f"A system that only pads leads (and does at equal length), on 50 and 500 subjects, {trials} trials")
    for judge in LENGTH_JUDGES:
        found = [padding(judge, subjects, trials) for subjects in (50, 500)]
        print(f"  {judge:28}", *(f"{plain:6.1%} ({controlled:5.1%})" for plain, controlled in found), flush=True)


def run() -> None:
    ranges()
    lengths()
    scale()
