"""DSSAT's A and T files, and its outputs: the time series, the summary and the evaluation."""

import re
from collections import defaultdict
from functools import partial
from itertools import pairwise

import numpy as np

from pytest_msd.errors import InputError
from pytest_msd.formats.simulators.dssat_csv import find_csv_blocks, is_csv_output
from pytest_msd.formats.simulators.dssat_dates import add_dates
from pytest_msd.formats.simulators.lines import RowBlock, TextLines, find_rows_under, soften_spaces
from pytest_msd.formats.simulators.spaced import SpacedWords
from pytest_msd.formats.simulators.stack import BlockStack
from pytest_msd.tables.cells import objects
from pytest_msd.tables.files import File, FileFormat
from pytest_msd.tables.table import Array, Labels, Table

_TITLE = re.compile(r"\s*(?:\*EXPT?[.:] ?(?:DATA|DETAILS)|\*DSSAT Cropping System Model)")
_HEADER = re.compile(r"@ *(?:TRNO|YEAR[ \t]+DOY|RUN(?:NO)?|DATE +(?:CDAY|DA[PSY]))\s", re.I)
_HEADER_OF_MEASUREMENTS = re.compile(r"@ *TRNO\b", re.I)
_OVERFLOWED_ROW = re.compile(r"\*{3,} +\w.*\d")
_KEYS_IN_RUN_HEADING = {
    # Each pattern's group is the value. A treatment above 999 shows only at the end of *RUN.
    "RUNNO": re.compile(r"^\*RUN *(\d+)", re.M),
    "TRNO": re.compile(r"^ TREATMENT *(\d+)|^\*RUN.* (\d{4,5}) *$(?=[^@]* TREATMENT\*)", re.M),
    "EXNAME": re.compile(r"^ EXPERIMENT[ :]+(\S+)", re.M),
}
_CODES = ("-99", "-99.", "-99.0", "-99.9", "-99.9000015")
"""The last is -99.9 in single precision, as the CSV outputs print it."""
_EXPERIMENT_NAME_LENGTH = 8
_ASCII_BYTES = bytes(range(128))


def _is_dssat(file: File) -> bool:
    text = soften_spaces(file.head_text)
    first_header = 0 if text.startswith("@") else text.find("\n@") + 1
    if _HEADER.match(text, first_header) or _TITLE.match(text):
        return True
    return "\n*DSSAT Cropping" in text or is_csv_output(text)


def _open_dssat(file: File) -> Table:
    if is_csv_output(file.head_text):
        return _open_csv(file)
    lines = TextLines(file.origin, _restore_alignment(file.text))
    headers = lines.find_lines_starting("@")
    if not headers or not _HEADER.match(lines[headers[0]] + " "):
        raise InputError(
            f"{file.origin} has no DSSAT table headed @TRNO, @YEAR DOY or @RUN. Use an A or T "
            "file, a time series such as PlantGro.OUT, Summary.OUT or Evaluate.OUT."
        )
    is_measured = bool(_HEADER_OF_MEASUREMENTS.match(lines[headers[0]]))
    words = SpacedWords(lines, has_end_comments=is_measured)
    titles = _find_titles(lines)
    stack = BlockStack(file, lines, _find_blocks(lines, words, headers, titles), _CODES)
    _refuse_headless_rows(lines, words, stack.rows)
    if is_measured:
        # DSSAT finds these files by name, and the code in their title is often wrong.
        stack.add_constant("EXNAME", file.path.name.partition(".")[0])
    else:
        _refuse_cut_row(lines, words, headers[-1], stack.rows[-1])
        _add_keys(stack, [title for title in titles if lines[title].startswith("*RUN")])
    add_dates(stack, is_measured)
    return stack.make_table("dssat")


def _open_csv(file: File) -> Table:
    lines = TextLines(file.origin, file.text)
    stack = BlockStack(file, lines, find_csv_blocks(lines), _CODES)
    _add_keys(stack, runs=[])
    add_dates(stack, is_measured=False)
    return stack.make_table("dssat")


def _restore_alignment(text: str) -> str:
    """Make each character take the place that it had for whoever wrote the file."""
    if "\t" in text:
        text = text.expandtabs()
    if text.isascii():
        return text
    lines = []
    header = ""
    for line in soften_spaces(text).split("\n"):
        if line.startswith("@"):
            header = line.rstrip()
        elif ".." in header and not line.isascii():
            line = _pad_accented_name(line, header)
        lines.append(line)
    return "\n".join(lines)


def _pad_accented_name(line: str, header: str) -> str:
    """Realign a row in which Fortran has padded a name to a number of bytes, and not of letters."""
    stored = line.rstrip().encode(errors="replace")
    fits_as_bytes = abs(len(stored) - len(header)) < len(header) - len(line.rstrip())
    if not fits_as_bytes:
        return line
    last_accent = len(stored.rstrip(_ASCII_BYTES))
    field_end = f"{header} ".find(" ", last_accent)
    name = stored[:field_end].decode(errors="ignore")
    return name.ljust(field_end) + stored[field_end:].decode(errors="ignore")


def _find_titles(lines: TextLines) -> list[int]:
    """Return the lines that start a section, and so end a table."""
    starred = sorted(lines.find_lines_starting("*") + lines.find_lines_starting("$"))
    return [line for line in starred if not _OVERFLOWED_ROW.match(lines[line])]


def _find_blocks(
    lines: TextLines, words: SpacedWords, headers: list[int], titles: list[int]
) -> list[RowBlock]:
    """Return one block for all the tables that have the same header."""
    alike: dict[str, list[int]] = defaultdict(list)
    for header in headers:
        alike[lines[header]].append(header)
    table_ends = np.array(sorted([*headers, *titles, len(lines)]))
    filled = np.flatnonzero(words.counts)
    blocks = []
    for own_headers in alike.values():
        own_ends = table_ends[table_ends.searchsorted(own_headers, "right")].tolist()
        rows = find_rows_under(own_headers, own_ends, filled)
        blocks.append(_make_block(lines, words, own_headers[0], rows))
    return blocks


def _make_block(lines: TextLines, words: SpacedWords, header: int, rows: Array) -> RowBlock:
    # The @ is no part of the first name.
    spans = [(max(start, 1), end) for start, end in words.locate_names(header) if end > 1]
    header_text = lines[header]
    written = [header_text[start:end] for start, end in spans]
    # An editor heads spare columns with -99.
    names = ["" if name in _CODES else name.rstrip(".") for name in written]
    if len(names) > 1 and names[0].upper() == "TRNO":
        names = [name.upper() for name in names]
    # Dots mark a field of text, which may hold blanks.
    has_text = any(name.endswith("..") for name in written)

    odd_rows = rows[words.counts[rows] != len(spans)]
    if len(odd_rows) and spans and not has_text:
        # A row with too few or too many values must show which they are by its spacing.
        first_column = words.make_block(names, spans, odd_rows).locate_column(0)
        for row, cell in zip(odd_rows, lines.cut_cells(first_column), strict=True):
            if " " in cell:
                raise lines.describe_miscount(row, words.counts[row], len(spans))
    return words.make_block(names, spans, rows, by_place=has_text)


def _refuse_headless_rows(lines: TextLines, words: SpacedWords, rows: Array) -> None:
    is_stray = (words.first_letters >= ord("0")) & (words.first_letters <= ord("9"))
    is_stray[rows] = False
    if is_stray.any():
        raise InputError(
            f"{lines.place(int(is_stray.argmax()))}: this row has no @ header above it in its "
            "section. Add one, or start comments with '!'."
        )


def _refuse_cut_row(lines: TextLines, words: SpacedWords, header: int, last_row: int) -> None:
    """Refuse output that stops inside a row, where the last number may have lost digits."""
    if not lines.lacks_line_end(last_row):
        return
    line_above = max(last_row - 1, header)
    width, full_width = words.measure_lines(np.array([last_row, line_above]))
    if width < full_width:
        raise InputError(f"{lines.place(last_row)}: the file is cut short. Run DSSAT again.")


def _add_keys(stack: BlockStack, runs: list[int]) -> None:
    """Give every output the keys of Summary.OUT, from other columns or from its *RUN lines."""
    stack.add_alias("TRNO", "TRTNUM", "TN", "TR")
    stack.add_alias("EXNAME", "EXP")
    stack.add_alias("RUNNO", "RUN")
    if "EXCODE" in stack and stack.is_free("EXNAME"):
        stack.set_column("EXNAME", partial(_read_experiment_names, stack))
    for name, pattern in _KEYS_IN_RUN_HEADING.items():
        if runs and name not in stack:
            stack.set_column(name, partial(_read_run_headings, stack, runs, pattern))


def _read_experiment_names(stack: BlockStack) -> list[str]:
    return [code.strip()[:_EXPERIMENT_NAME_LENGTH] for code in stack.read_cells("EXCODE")]


def _read_run_headings(stack: BlockStack, runs: list[int], pattern: re.Pattern[str]) -> Labels:
    """Give each row the value that a pattern finds in the heading of its run."""
    text = stack.lines.text
    values = []
    for start, end in pairwise([*stack.lines.starts[runs].tolist(), len(text)]):
        header = text.find("\n@", start, end)
        match = pattern.search(text, start, end if header < 0 else header)
        values.append(match[match.lastindex or 0] if match else "")
    return Labels(np.searchsorted(runs, stack.rows) - 1, objects(values))


FORMAT = FileFormat("dssat", _is_dssat, _open_dssat)
