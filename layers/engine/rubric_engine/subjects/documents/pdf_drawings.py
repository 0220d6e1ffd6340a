"""Telling what a PDF's page draws from the lines and shading of its tables."""

import ctypes
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import pypdfium2 as pdfium
import pypdfium2.raw as raw

# A box with rounded corners has fewer segments than a shape, and a word in outlines more than a drawing.
_SEGMENTS_OF_A_SHAPE = 20
_SEGMENTS_OF_A_DRAWING = 100
_MOST_SEGMENTS_OF_A_GRID = 5000
_CORNERS = 5
_FEWEST_MARKERS = 5
_MOST_BOXES_SEARCHED = 200
# In points.
_THICKEST_RULE = 3
_SHORTEST_LINE = 8


class _Box(NamedTuple):
    left: int
    bottom: int
    right: int
    top: int


class _Point(NamedTuple):
    x: float
    y: float
    is_on_a_curve: bool


class Drawings:
    """`seen` stands for what earlier pages showed, which is passed over. `keys` stand for what this one adds."""

    def __init__(self, seen: set[object]) -> None:
        self.keys: set[object] = set()
        self._seen = seen
        self._segments = 0
        self._has_a_slope = False
        self._markers: set[_Box] = set()
        self._filled: set[_Box] = set()

    def add(self, path: Any) -> None:
        count = raw.FPDFPath_CountSegments(path)
        left, bottom, right, top = path.get_bounds()
        if count <= _SEGMENTS_OF_A_SHAPE and min(right - left, top - bottom) <= _THICKEST_RULE and not path.container:
            return
        outer = _placing(path.container)
        key = (count, *map(round, outer.on_rect(left, bottom, right, top)))
        if key in self._seen or key in self.keys:
            return
        self.keys.add(key)
        if self._is_a_drawing():
            return
        if count > _MOST_SEGMENTS_OF_A_GRID:
            self._segments += count
            return
        outlines = list(_outlines(path, count, path.get_matrix().multiply(outer)))
        if count > _SEGMENTS_OF_A_SHAPE and not all(map(_is_ruling, outlines)):
            self._segments += count
        is_filled = _is_filled(path)
        for outline in outlines:
            box = _box(outline)
            self._has_a_slope |= any(_slopes(*pair) for pair in pairwise(outline))
            if any(point.is_on_a_curve for point in outline) and _sides(box)[1] <= 2 * _SHORTEST_LINE:
                self._markers.add(box)
            elif is_filled and _sides(box)[0] > _THICKEST_RULE:
                self._filled.add(box)

    def boxes_with_no_words(self, characters: Any) -> list[_Box]:
        """Shading has words on it. A bar has at most its value."""
        boxes = sorted(self._filled)[:_MOST_BOXES_SEARCHED]
        return [box for box in boxes if not any(map(str.isalpha, characters.get_text_bounded(*box)))]

    def hold_a_figure(self, boxes: list[_Box]) -> bool:
        lefts, bottoms = {box.left for box in self._markers}, {box.bottom for box in self._markers}
        return self._is_a_drawing() or min(len(lefts), len(bottoms)) >= _FEWEST_MARKERS or _are_bars(boxes)

    def _is_a_drawing(self) -> bool:
        return self._has_a_slope or self._segments > _SEGMENTS_OF_A_DRAWING


def _are_bars(boxes: list[_Box]) -> bool:
    """Bars are equally thick, start from one line and differ in length. A table's cells that line up are alike."""
    lengths: defaultdict[object, set[int]] = defaultdict(set)
    for is_upright, (low, start, high, end) in [
        *((True, box) for box in boxes),
        *((False, (box.bottom, box.left, box.top, box.right)) for box in boxes),
    ]:
        for edge in (start, end):
            for thickness in (high - low, high - low + 1):  # Rounding makes equal bars differ by a point.
                lengths[is_upright, thickness, edge].add(end - start)
    stacked = {(box.left, box.right) for box in boxes}, {(box.bottom, box.top) for box in boxes}
    return min(map(len, stacked)) > 1 and any(max(each) - min(each) > _THICKEST_RULE for each in lengths.values())


def _placing(form: Any) -> Any:
    matrix = pdfium.PdfMatrix()
    while form is not None:
        matrix, form = matrix.multiply(form.get_matrix()), form.container
    return matrix


def _outlines(path: Any, count: int, matrix: Any) -> Iterator[list[_Point]]:
    x, y = ctypes.c_float(), ctypes.c_float()
    outline: list[_Point] = []
    for index in range(count):
        segment = raw.FPDFPath_GetPathSegment(path, index)
        kind = raw.FPDFPathSegment_GetType(segment)
        if kind == raw.FPDF_SEGMENT_MOVETO and outline:
            yield outline
            outline = []
        raw.FPDFPathSegment_GetPoint(segment, x, y)
        across, up = matrix.on_point(x.value, y.value)
        outline.append(_Point(across, up, kind == raw.FPDF_SEGMENT_BEZIERTO))
    if outline:
        yield outline


def _is_filled(path: Any) -> bool:
    """In a colour other than the paper's."""
    mode, is_stroked = ctypes.c_int(), ctypes.c_int()
    red, green, blue, alpha = (ctypes.c_uint() for _ in range(4))
    raw.FPDFPath_GetDrawMode(path, mode, is_stroked)
    raw.FPDFPageObj_GetFillColor(path, red, green, blue, alpha)
    return bool(mode.value) and min(red.value, green.value, blue.value) < 255


def _is_ruling(outline: list[_Point]) -> bool:
    is_straight = len(outline) <= _CORNERS and not any(point.is_on_a_curve for point in outline)
    return is_straight and _sides(_box(outline))[1] > _SHORTEST_LINE


def _slopes(start: _Point, end: _Point) -> bool:
    short, long = sorted((abs(end.x - start.x), abs(end.y - start.y)))
    return not end.is_on_a_curve and short > _THICKEST_RULE and long > 2 * _SHORTEST_LINE


def _box(outline: list[_Point]) -> _Box:
    across, up = [point.x for point in outline], [point.y for point in outline]
    return _Box(round(min(across)), round(min(up)), round(max(across)), round(max(up)))


def _sides(box: _Box) -> list[int]:
    return sorted((box.right - box.left, box.top - box.bottom))
