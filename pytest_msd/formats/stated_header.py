"""The keys `columns` and `skip` in a text file or a sheet, and the refusals that ask for them."""

from collections.abc import Sequence

from pytest_msd.errors import InputError, plural
from pytest_msd.formats.find_header import TableHeader, find_header
from pytest_msd.formats.patterns import HEADING, TextRow, find_first_row, holds_values
from pytest_msd.tables.options import ReadOptions


def describe_no_header(
    origin: str, lines: Sequence[str], skipped: int, noun: str = "line"
) -> InputError:
    """Return the refusal of a table in which no header was found.

    Args:
        origin: What messages call the table.
        lines: Its top, with any delimiter.
        skipped: How many lines above those were left out.
        noun: What its user calls a line.
    """
    first_row = find_first_row(lines)
    advice = "List the names of its columns under 'columns'"
    if first_row is None:
        advice += f", and set 'skip' to the number of {noun}s above its first row"
    elif _has_text(lines[:first_row]):
        skip = skipped + first_row
        advice += f", and set 'skip: {skip}' if its rows start at {noun} {skip + 1}"
    return InputError(
        f"{origin} has no header that fits its rows. {advice}.", advised_key="columns"
    )


def state_header(
    origin: str, rows: Sequence[TextRow], lines: Sequence[str], options: ReadOptions
) -> TableHeader:
    """Return the header that `columns` gives to some rows, none of which is passed over.

    Args:
        origin: What messages call the table.
        rows: Its top, below what `skip` leaves out.
        lines: The same, with any delimiter.
        options: They have `columns`.

    Raises:
        InputError: If the rows start with a header or a title, and there is no `skip`.
    """
    if options.skip is None:
        skip = _count_lines_above_rows(rows, lines)
        if _has_text(lines[:skip]):
            raise InputError(
                f"{origin} starts with a header or a title, and 'columns' takes every line for a "
                f"row. Set 'skip: {skip}' to leave that out, or 'skip: 0' if it is a row.",
                advised_key="skip",
            )
    return TableHeader(list(options.columns), {}, position=-1, first_row=0)


def describe_miscount(origin: str, name_count: int, cell_count: int) -> InputError:
    """Return the refusal of a list of names that does not fit the rows."""
    return InputError(
        f"{origin} has {plural(cell_count, 'cell')} in a row, and 'columns' has "
        f"{plural(name_count, 'name')}. Give one name for each cell.",
        advised_key="columns",
    )


def describe_long_skip(origin: str, skip: int, noun: str = "line") -> InputError:
    """Return the refusal of a `skip` that leaves nothing."""
    return InputError(
        f"{origin} has nothing below its first {plural(skip, noun)}. Make 'skip' smaller.",
        advised_key="skip",
    )


def _count_lines_above_rows(rows: Sequence[TextRow], lines: Sequence[str]) -> int:
    """Return how many lines look like a title or a header. Among no numbers, none does."""
    first_row = find_first_row(lines)
    if first_row is None:
        return 0
    header = find_header(rows)
    if header is not None:
        return header.first_row
    # Rows that are only shorter or longer than the last are refused, if need be, where they are.
    are_rows = all(holds_values(line) and not HEADING.search(line) for line in lines[:first_row])
    return 0 if are_rows else first_row


def _has_text(lines: Sequence[str]) -> bool:
    return any(line.strip(" \t;,") and not line.startswith("#") for line in lines)
