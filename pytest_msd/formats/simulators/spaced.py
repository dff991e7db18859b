"""Tables whose values are set apart by blanks, or only by their place under the header."""

import re
from collections.abc import Callable

import numpy as np

from pytest_msd.formats.simulators.lines import Lines, Spans
from pytest_msd.tables.table import Array

_QUOTED = re.compile(r'"[^"\n]*"')


class Spaced:
    """The words of every line, up to any comment."""

    def __init__(self, lines: Lines, comments: bool, quotes: bool = False) -> None:
        self._lines = lines
        past = len(lines.text)
        ink = np.zeros(past + 3, bool)
        np.greater(lines.letters, ord(" "), out=ink[1:-2])
        # A last word lies beyond every line, so that any word has a next one.
        ink[-2] = True
        if quotes and '"' in lines.text:
            for found in _QUOTED.finditer(lines.text):
                ink[found.start() + 1 : found.end() + 1] = True
        self._edges = np.flatnonzero(ink[1:] != ink[:-1])
        self._starts, self._ends = self._edges[::2], self._edges[1::2]
        bounds = self._edges.searchsorted(np.append(lines.starts, past)) >> 1
        self._first, self.counts = bounds[:-1], np.diff(bounds)
        self.leads = lines.letters[np.minimum(self._starts[self._first], lines.ends)]
        """The first character of each line that is not blank."""
        self._stops = lines.ends
        if comments and "!" in lines.text:
            marks = np.append(lines.find("!"), past)
            self._stops = np.minimum(marks[marks.searchsorted(lines.starts)], lines.ends)
            self.counts = ((self._edges.searchsorted(self._stops) + 1) >> 1) - self._first
        self.counts[self.leads == ord("!")] = 0

    def header(self, row: int) -> list[tuple[int, int]]:
        """Return where in its line each word starts and ends."""
        first, start = self._first[row], self._lines.starts[row]
        edges = np.minimum(
            self._edges[2 * first : 2 * (first + self.counts[row])], self._stops[row]
        )
        places = (edges - start).tolist()
        return list(zip(places[::2], places[1::2], strict=True))

    def widths(self, rows: Array) -> Array:
        """Return how far into each line its last word ends."""
        ends = self._ends[self._first[rows] + self.counts[rows] - 1]
        widths: Array = np.minimum(ends, self._stops[rows]) - self._lines.starts[rows]
        return widths

    def spans(
        self, rows: Array, places: list[tuple[int, int]], by_place: bool = False
    ) -> Callable[[int], Spans]:
        """Find the cells under names at these places.

        A row with a word for each name is read word by word, however it is aligned. In any other
        row, or in all if `by_place`, a word belongs to the name that it stands under.
        """
        placed = by_place | (self.counts[rows] != len(places))

        def spans(column: int) -> Spans:
            word = self._first[rows] + column
            starts, ends = self._starts.take(word, mode="clip"), self._ends.take(word, mode="clip")
            if placed.any():
                odd = rows[placed]
                starts[placed] = self._cuts(odd, places, column - 1)[1]
                ends[placed] = self._cuts(odd, places, column)[0]
            stops = self._stops[rows]
            return np.minimum(starts, stops), np.minimum(ends, stops)

        return spans

    def _cuts(self, rows: Array, places: list[tuple[int, int]], column: int) -> Spans:
        """Return where a column's cells end, and where those of the next column start."""
        origin, first = self._lines.starts[rows], self._first[rows]
        if column < 0:
            return origin, self._starts[first]
        edge, last = places[column][1], first + self.counts[rows]
        # The middle of the gap between two names. After the last name, the gap is a usual one.
        middle = (edge + (places[column + 1][0] if column + 1 < len(places) else edge + 2)) / 2
        word = self._word_at(origin + int(middle), last)
        word += (word < last) & (self._starts[word] + self._ends[word] <= 2 * (origin + middle))
        before = np.where(word > first, self._ends[word - 1], origin)
        after = self._starts[word]
        # Values that fill their fields touch, and make one word that ends under a later name.
        word = self._word_at(origin + edge, last)
        if (touching := (self._starts[word] < origin + edge) & (word < last)).any():
            touching &= np.isin(self._ends[word] - origin, [end for _, end in places[column + 1 :]])
            before[touching] = after[touching] = origin[touching] + edge
        return before, after

    def _word_at(self, positions: Array, last: Array) -> Array:
        """Return the first word that ends after each position, but none beyond `last`."""
        words: Array = np.minimum(self._edges.searchsorted(positions, "right") >> 1, last)
        return words
