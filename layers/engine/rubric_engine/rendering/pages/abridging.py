"""What a page keeps of a subject that is too large for it: its start, its end, and what surrounds the evidence."""

from bisect import bisect_left
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

ShownPassage = dict[str, Any]
"""As `viewer.js` takes it. One that was cut has `stretches` in place of `text`."""

Span = tuple[int, int]

MOST_CHARACTERS = 2_000_000

_AROUND_A_QUOTE = 1_000
_LEAST_OF_A_TEXT = 800
_SHARE_OF_THE_ENDING = 0.25
_NEIGHBOURS = 3
_CHARACTERS_OF_A_HEADING = 60


def size_of(passages: Iterable[ShownPassage]) -> int:
    return sum(_heading_size(each) + len(each.get("text", "")) for each in passages)


def abridged(
    parts: Sequence[list[ShownPassage]], cited: Mapping[str, list[Span]], room: int
) -> list[list[ShownPassage]]:
    """Each part's passages that are kept. `cited` is by passage id, and what it names is kept whatever the room.

    Long texts are cut first. If that is not enough, the passages that lie farthest from any evidence or end go.
    """
    passages = [each for part in parts for each in part]
    room_for_text = room - sum(map(_heading_size, passages))
    sizes = [len(each.get("text", "")) for each in passages]
    share = max(_LEAST_OF_A_TEXT, fair_share(sizes, room_for_text))
    distances = [distance for part in parts for distance in _distances(part, cited)]
    kept = {}
    for position in sorted(range(len(passages)), key=distances.__getitem__):
        passage = passages[position]
        room -= _heading_size(passage) + min(sizes[position], share)
        if room < 0 and distances[position] > _NEIGHBOURS:
            break
        kept[passage["id"]] = cut(passage, share, cited.get(passage["id"], ()))
    return [[kept[each["id"]] for each in part if each["id"] in kept] for part in parts]


def fair_share(sizes: Collection[int], room: int) -> int:
    """The most that each may take, if the small ones are whole and the large ones share what they leave."""
    for position, size in enumerate(sorted(sizes)):
        share = room // (len(sizes) - position)
        if size > share:
            return share
        room -= size
    return max(sizes, default=0)


def cut(passage: ShownPassage, most: int, quoted: Collection[Span] = ()) -> ShownPassage:
    """About `most` characters from the two ends of its text, and the quotes with their surroundings."""
    text = passage.get("text", "")
    if len(text) <= most:
        return passage
    ending = int(most * _SHARE_OF_THE_ENDING)
    surroundings = [(max(0, start - _AROUND_A_QUOTE), min(len(text), end + _AROUND_A_QUOTE)) for start, end in quoted]
    spans = _merged([(0, most - ending), *surroundings, (len(text) - ending, len(text))])
    if len(spans) == 1:
        return passage

    next_starts = [*(start for start, _ in spans[1:]), len(text)]
    stretches = [
        {"start": start, "text": text[start:end], "leftOutAfter": following - end}
        for (start, end), following in zip(spans, next_starts, strict=True)
    ]
    return {name: value for name, value in passage.items() if name != "text"} | {"stretches": stretches}


def _heading_size(passage: ShownPassage) -> int:
    return _CHARACTERS_OF_A_HEADING + len(passage.get("name", ""))


def _distances(part: list[ShownPassage], cited: Collection[str]) -> list[int]:
    """How many passages lie between each and the nearest that is cited, first or last."""
    anchors = [0, *(position for position, each in enumerate(part) if each["id"] in cited), len(part) - 1]

    def distance(position: int) -> int:
        after = bisect_left(anchors, position)
        return min(anchors[after] - position, position - anchors[max(0, after - 1)])

    return [distance(position) for position in range(len(part))]


def _merged(spans: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged
