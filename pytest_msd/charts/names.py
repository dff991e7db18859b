"""Names that must fit in a figure, and still differ from each other."""

import textwrap
import unicodedata
from collections.abc import Sequence

from pytest_msd.text import printable

_WIDE_LETTER = 1.7
"""A Chinese, Japanese or Korean letter, in the widths of an average Latin one."""
_ELLIPSIS = "\N{HORIZONTAL ELLIPSIS}"
_LETTERS_OF_CONTEXT = 3


def measure_width(text: str) -> float:
    """Return about how wide a text is, in average Latin letters."""
    if text.isascii():
        return len(text)
    return sum(_WIDE_LETTER if unicodedata.east_asian_width(each) in "WF" else 1 for each in text)


def fit_name(name: str, width: float) -> str:
    """Make a name printable, and cut out its middle if it is wider than `width`."""
    name = printable(name)
    if measure_width(name) <= width:
        return name
    half = (width - _WIDE_LETTER) / 2
    return _take_start(name, half) + _ELLIPSIS + _take_start(name[::-1], half)[::-1]


def fit_names_apart(names: Sequence[str], width: float) -> list[str]:
    """Fit names into a width, so that those that differ still do.

    Names that a cut would make alike show the part in which they differ, or else get a number.
    """
    fitted = [fit_name(name, width) for name in names]
    indices_by_text: dict[str, list[int]] = {}
    for index, text in enumerate(fitted):
        indices_by_text.setdefault(text, []).append(index)
    for alike in indices_by_text.values():
        if len(alike) > 1:
            parts = _keep_differences([printable(names[index]) for index in alike])
            for index, part in zip(alike, parts, strict=True):
                fitted[index] = fit_name(part, width)
    if len(set(fitted)) < len(set(names)):
        return [fit_name(f"{place}: {name}", width) for place, name in enumerate(names, start=1)]
    return fitted


def wrap_text(text: str, width: int) -> list[str]:
    """Break a text into lines of a width, which hold fewer letters if those are wide."""
    columns = width
    lines = textwrap.wrap(text, columns)
    while any(measure_width(line) > width for line in lines):
        columns -= 1
        lines = textwrap.wrap(text, columns)
    return lines


def _keep_differences(names: list[str]) -> list[str]:
    """Drop the start and the end that some names share, but for a few letters."""
    if len(set(names)) == 1:
        return names
    start = _count_shared_letters(names) - _LETTERS_OF_CONTEXT
    if start > 0:
        names = [_ELLIPSIS + name[start:] for name in names]
    end = _count_shared_letters([name[::-1] for name in names]) - _LETTERS_OF_CONTEXT
    if end > 0:
        names = [name[:-end] + _ELLIPSIS for name in names]
    return names


def _count_shared_letters(names: list[str]) -> int:
    """Count the letters with which all the names start."""
    for place, letters in enumerate(zip(*names, strict=False)):
        if len(set(letters)) > 1:
            return place
    return min(map(len, names))


def _take_start(text: str, width: float) -> str:
    start = text[: int(width)]
    while measure_width(start) > width:
        start = start[:-1]
    return start
