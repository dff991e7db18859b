"""Tables whose values are set apart by blanks, or only by their place under the header."""

import re
from collections.abc import Sequence
from functools import partial

import numpy as np

from pytest_msd.formats.simulators.lines import CellSpans, RowBlock, TextLines
from pytest_msd.tables.table import Array

NameSpan = tuple[int, int]
"""How far into its line a name starts and ends."""

_QUOTED = re.compile(r'"[^"\n]*"')
_USUAL_GAP = 2


class SpacedWords:
    """The words of every line. A word is known by its index among those of the whole text.

    Args:
        lines: The text. A line that starts with '!' is a comment, and has no words.
        has_end_comments: Whether a '!' further on starts a comment too.
        has_quotes: Whether quoted text is one word.
    """

    def __init__(self, lines: TextLines, has_end_comments: bool, has_quotes: bool = False) -> None:
        self._lines = lines
        self._edges = _find_word_edges(lines, has_quotes)
        self._starts = self._edges[0::2]
        self._ends = self._edges[1::2]
        bounds = self._edges.searchsorted(np.append(lines.starts, len(lines.text))) // 2
        self._first_word = bounds[:-1]
        self.counts = np.diff(bounds)
        """The number of words in each line."""
        self.first_letters = lines.letters[np.minimum(self._starts[self._first_word], lines.ends)]
        """The first character of each line that is not a blank."""
        self._stops = lines.ends
        """The position of each line's comment, or else of its end."""
        if has_end_comments and "!" in lines.text:
            signs = np.append(lines.find_letter("!"), len(lines.text))
            self._stops = np.minimum(signs[signs.searchsorted(lines.starts)], lines.ends)
            words_started = (self._edges.searchsorted(self._stops) + 1) // 2
            self.counts = words_started - self._first_word
        self.counts[self.first_letters == ord("!")] = 0

    def locate_names(self, header: int) -> list[NameSpan]:
        """Return the span of each word of a line."""
        words = slice(self._first_word[header], self._first_word[header] + self.counts[header])
        line_start = self._lines.starts[header]
        starts = self._starts[words] - line_start
        ends = np.minimum(self._ends[words], self._stops[header]) - line_start
        return list(zip(starts.tolist(), ends.tolist(), strict=True))

    def measure_lines(self, lines: Array) -> Array:
        """Return how far into each line its last word ends."""
        ends = self._ends[self._first_word[lines] + self.counts[lines] - 1]
        widths: Array = np.minimum(ends, self._stops[lines]) - self._lines.starts[lines]
        return widths

    def make_block(
        self, names: Sequence[str], spans: list[NameSpan], rows: Array, by_place: bool = False
    ) -> RowBlock:
        """Return the cells of some rows, under names with these spans.

        A row with a word for each name is read word by word, however it is aligned. In any other
        row, or in all if `by_place`, a word belongs to the name that it stands under.
        """
        is_by_place = by_place | (self.counts[rows] != len(spans))
        return RowBlock(names, rows, partial(self._locate_column, rows, spans, is_by_place))

    def _locate_column(
        self, rows: Array, spans: list[NameSpan], is_by_place: Array, column: int
    ) -> CellSpans:
        words = self._first_word[rows] + column
        starts = self._starts.take(words, mode="clip")
        ends = self._ends.take(words, mode="clip")
        if is_by_place.any():
            placed = rows[is_by_place]
            if column == 0:
                starts[is_by_place] = self._starts[self._first_word[placed]]
            else:
                _, starts[is_by_place] = self._find_gap_after(placed, spans, column - 1)
            ends[is_by_place], _ = self._find_gap_after(placed, spans, column)
        stops = self._stops[rows]
        return CellSpans(np.minimum(starts, stops), np.minimum(ends, stops))

    def _find_gap_after(
        self, rows: Array, spans: list[NameSpan], column: int
    ) -> tuple[Array, Array]:
        """Return where a column's cells end, and where those of the next column start."""
        line_starts = self._lines.starts[rows]
        first_word = self._first_word[rows]
        past_last_word = first_word + self.counts[rows]
        name_end = spans[column][1]
        later_spans = spans[column + 1 :]
        next_name_start = later_spans[0][0] if later_spans else name_end + _USUAL_GAP

        # A word belongs to the side of the gap between the two names on which its middle lies.
        middle = (name_end + next_name_start) / 2
        word = self._find_word_ending_after(line_starts + int(middle), past_last_word)
        is_left = (self._starts[word] + self._ends[word]) / 2 <= line_starts + middle
        next_word = np.where(is_left & (word < past_last_word), word + 1, word)
        gap_starts = np.where(next_word > first_word, self._ends[next_word - 1], line_starts)
        gap_ends = self._starts[next_word]

        # Values that fill their fields touch, and make one word that ends under a later name.
        field_ends = line_starts + name_end
        word = self._find_word_ending_after(field_ends, past_last_word)
        touches = (self._starts[word] < field_ends) & (word < past_last_word)
        if touches.any():
            touches &= np.isin(self._ends[word] - line_starts, [end for _, end in later_spans])
            gap_starts[touches] = field_ends[touches]
            gap_ends[touches] = field_ends[touches]
        return gap_starts, gap_ends

    def _find_word_ending_after(self, positions: Array, limits: Array) -> Array:
        """Return the first word that ends after each position, but none beyond its limit."""
        words: Array = np.minimum(self._edges.searchsorted(positions, "right") // 2, limits)
        return words


def _find_word_edges(lines: TextLines, has_quotes: bool) -> Array:
    """Return the positions at which words start and end, in turn."""
    # The text gets a blank before it. After it comes one more word, so that any word has a next.
    in_word = np.zeros(len(lines.text) + 3, bool)
    in_text = in_word[1:-2]
    np.greater(lines.letters, ord(" "), out=in_text)
    in_word[-2] = True
    if has_quotes and '"' in lines.text:
        for quoted in _QUOTED.finditer(lines.text):
            in_text[quoted.start() : quoted.end()] = True
    return np.flatnonzero(in_word[1:] != in_word[:-1])
