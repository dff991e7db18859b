"""Text in aligned columns, where the position of a word may tell what its count does not."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from pytest_msd.formats.header_rows import has_sure_unit
from pytest_msd.formats.patterns import TEXT, VALUE, find_pattern, holds_values
from pytest_msd.formats.text.splitting import PHRASE, WORD, split_at_blanks

Span = tuple[int, int]
"""How far into its line a word or a column starts and ends."""

_SAMPLE_LINES = 12
_MOST_HEADER_LINES = 5
_PROSE = re.compile(r"\w[,:] \w")
_WORD_OF_REMARK = re.compile(r"[^\W\d]{4}")
_TOUCHING_MINUS = re.compile(r"(?<=[0-9])(?=-[0-9]*\.[0-9])")


class ColumnPlaces(NamedTuple):
    """Where the columns are. Each sequence is empty if the file does not show it."""

    width: int
    names: Sequence[Span] = ()
    edges: Sequence[int] = ()
    """Where each column ends, if all rows have fields of the same widths."""
    has_wide_gaps: bool = False
    """Whether the header has runs of blanks, and so is laid out by position."""


class AlignedTop(NamedTuple):
    """The top of a file, with a cell for each column in the rows of its header."""

    rows: list[list[str]]
    alignment: ColumnPlaces


def split_top(lines: Sequence[str], cell_pattern: re.Pattern[str]) -> AlignedTop:
    """Split lines into words or phrases, and put those just above the data under their columns."""
    rows = [split_at_blanks(line, cell_pattern) for line in lines]
    lowest = [at for at, row in enumerate(rows) if row and not lines[at].startswith("#")]
    lowest = [at for at in lowest[-_SAMPLE_LINES:] if VALUE in find_pattern(rows[at])]
    if not lowest:
        return AlignedTop(rows, ColumnPlaces(0))
    width = Counter(len(rows[at]) for at in reversed(lowest)).most_common(1)[0][0]
    data = [at for at in lowest if len(rows[at]) == width]
    pattern = find_pattern(rows[data[-1]])
    first = next(at for at, row in enumerate(rows) if _is_like_data(row, pattern))
    located = [_locate_cells(lines[at], cell_pattern) for at in data if at >= first]
    columns = [
        (min(start for start, _ in spans), max(end for _, end in spans))
        for spans in zip(*located, strict=False)
    ]
    all_ends = {tuple(end for _, end in spans) for spans in located}
    edges = all_ends.pop() if len(all_ends) == 1 else ()
    phrase_count = len(split_at_blanks(lines[data[-1]], PHRASE))

    names: Sequence[Span] = ()
    above = [at for at in range(first) if rows[at] and not lines[at].startswith("#")]
    for at in above[-_MOST_HEADER_LINES:]:
        line = lines[at]
        if at != above[-1] and _is_title(line, lines[above[above.index(at) + 1]]):
            rows[at] = [line.strip()]
            continue
        spans = _locate_cells(line, cell_pattern)
        # Units such as 'kg N' may have as many words as there are columns.
        units = _place_words(line, names) if at > 0 and len(rows[at - 1]) == width else None
        if units and not units[0]:
            rows[at] = units
            continue
        if len(spans) == width and VALUE not in find_pattern(rows[at]):
            names = spans
        cut = _cut_at_edges(line, edges)
        if cut and "  " in lines[data[-1]] and _may_be_names(cut) and not _PROSE.search(line):
            rows[at] = cut
            names = list(pairwise([0, *edges]))
        # A date and its time are two words under one name, which splitting by phrases mends.
        elif len(spans) != width and (names or not _count_phrases(line) == phrase_count < width):
            placed = _place_words(line, names) or _place_words(line, columns)
            heads_first_columns = placed is not None and placed[: len(spans)] == rows[at]
            if heads_first_columns and 2 * len(spans) > width and not names:
                # The last columns have no names, and hold remarks or faults.
                names = spans
            elif placed:
                rows[at] = placed
    return AlignedTop(rows, ColumnPlaces(width, names or columns, edges))


def order_cell_patterns(lines: Sequence[str]) -> tuple[re.Pattern[str], ...]:
    """Return the patterns of a word and of a phrase, with the one that fits the rows first."""
    lowest = [line for line in lines[-_SAMPLE_LINES:] if holds_values(line)]
    word_counts = {len(line.split()) for line in lowest}
    if len(word_counts) < 2:
        return WORD, PHRASE
    phrase_counts = set(map(_count_phrases, lowest))
    return (PHRASE, WORD) if len(phrase_counts) == 1 and phrase_counts != {1} else (WORD, PHRASE)


def align_with_header(alignment: ColumnPlaces, header: str, width: int) -> ColumnPlaces:
    """Return an alignment that has the positions of the names, once the header is known."""
    if alignment.width != width:
        alignment = ColumnPlaces(width)
    alignment = alignment._replace(has_wide_gaps="  " in header)
    for cell_pattern in (WORD, PHRASE):
        spans = _locate_cells(header, cell_pattern)
        if len(spans) == width and not _cut_at_edges(header, alignment.edges):
            return alignment._replace(names=spans)
    return alignment


def split_aligned(line: str, alignment: ColumnPlaces) -> list[str]:
    """Split a line into one cell for each column, or into words if that cannot be done."""
    width = alignment.width
    words = split_at_blanks(line, WORD)
    if len(words) == width or not words:
        return words
    if len(words) > width and _ends_in_remark(line, alignment):
        return words[:width]
    if len(words) < width:
        # A number that fills its field touches the one before it.
        parted = _TOUCHING_MINUS.sub(" ", line).split()
        if len(parted) != width:
            parted = _cut_at_edges(line, alignment.edges) or []
        if len(parted) == width and _count_texts(parted) < _count_texts(words):
            return parted
    phrases = split_at_blanks(line, PHRASE)
    if len(phrases) == width:
        return phrases
    # Words that single spaces part are in line with the names only by chance.
    if "  " not in line and not alignment.has_wide_gaps:
        return words
    # With a cell left blank, only their positions tell which names the others are under.
    spans = alignment.names
    return _place_cells(line, PHRASE, spans) or _place_cells(line, WORD, spans) or words


def _count_texts(words: list[str]) -> int:
    return find_pattern(words).count(TEXT)


def _count_phrases(line: str) -> int:
    return len(split_at_blanks(line, PHRASE))


def _locate_cells(line: str, cell_pattern: re.Pattern[str]) -> list[Span]:
    return [cell.span() for cell in cell_pattern.finditer(line)]


def _is_like_data(row: list[str], pattern: str) -> bool:
    """Tell whether a row has values in most of the places where this pattern has."""
    if len(row) != len(pattern):
        return False
    letters = [own for own, usual in zip(find_pattern(row), pattern, strict=True) if usual == VALUE]
    return 2 * letters.count(VALUE) > len(letters)


def _is_title(line: str, below: str) -> bool:
    """Tell whether a line is running text, above one that may be the header."""
    if "  " in line.strip() or has_sure_unit(below.split()):
        return False
    # A row of units has no more words than the names above it, or else has a sure one.
    has_more_words = len(below.split()) > len(line.split())
    return bool(_PROSE.search(line)) or ("  " in below.strip() and has_more_words)


def _cut_at_edges(line: str, edges: Sequence[int]) -> list[str] | None:
    """Cut a line into the fields of the rows, if something in it ends exactly where each does."""
    if len(edges) < 2 or len(line.rstrip()) != edges[-1] or '"' in line:
        return None
    if any(line[edge - 1].isspace() for edge in edges):
        return None
    return [line[start:end].strip() for start, end in pairwise([0, *edges])]


def _may_be_names(cells: list[str]) -> bool:
    """Tell names from the pieces of a title, and of a header whose names are not at the edges."""
    return not any("  " in cell or cell.count(" ") > 1 for cell in cells)


def _place_words(line: str, spans: Sequence[Span]) -> list[str] | None:
    """Put the words of a header under the nearest columns, unless it is not laid out that way."""
    if not spans or "  " not in line or "\t" in line:
        return None
    cells = [""] * len(spans)
    for phrase in PHRASE.finditer(line):
        pieces = [phrase]
        if len(_find_overlaps(phrase.span(), spans)) > 1:
            pieces = list(WORD.finditer(line, *phrase.span()))
        taken = {column for column, cell in enumerate(cells) if cell}
        for piece in pieces:
            start, end = piece.span()
            overlaps = [min(end, last) - max(start, first) for first, last in spans]
            column = overlaps.index(max(overlaps))
            if column in taken or overlaps[column] < start - end:
                return None
            cells[column] = " ".join([*cells[column].split(), piece[0].strip('"')])
    # A title has sentences, where a header has gaps.
    is_prose = "  " not in line.strip() and any(" " in cell for cell in cells)
    return None if is_prose else cells


def _ends_in_remark(line: str, alignment: ColumnPlaces) -> bool:
    """Tell whether a whole row is followed by words under no name, such as 'Provisional'."""
    words = list(WORD.finditer(line))
    last, remark = words[alignment.width - 1 : alignment.width + 1]
    if len(alignment.names) != alignment.width or not last[0].rstrip("*#")[-1:].isdigit():
        return False
    start, end = alignment.names[-1]
    is_under_name = last.start() < end and start < last.end()
    is_word = _WORD_OF_REMARK.match(remark[0]) and find_pattern([remark[0]]) == TEXT
    return is_under_name and remark.start() > end and bool(is_word)


def _find_overlaps(cell: Span, spans: Sequence[Span]) -> list[int]:
    return [
        column for column, (start, end) in enumerate(spans) if start < cell[1] and cell[0] < end
    ]


def _place_cells(
    line: str, cell_pattern: re.Pattern[str], spans: Sequence[Span]
) -> list[str] | None:
    """Put each cell under the name that it overlaps, or return None if that is not one to one."""
    cells = [""] * len(spans)
    for cell in cell_pattern.finditer(line):
        columns = _find_overlaps(cell.span(), spans)
        if len(columns) != 1 or cells[columns[0]]:
            return None
        cells[columns[0]] = cell[0].strip('"')
    return cells
