"""DSSAT's A and T files, its time-series outputs, Summary.OUT and Evaluate.OUT."""

import re
from collections import defaultdict

import numpy as np

from pytest_msd.errors import InputError
from pytest_msd.formats.simulators.dssat_dates import add_dates
from pytest_msd.formats.simulators.lines import Block, Lines, rows_under
from pytest_msd.formats.simulators.spaced import Spaced
from pytest_msd.formats.simulators.stack import Stack
from pytest_msd.tables.cells import objects
from pytest_msd.tables.files import File, Format
from pytest_msd.tables.table import Array, Labels, Table

_TITLE = re.compile(r"\s*(?:\*EXPT?[.:] ?(?:DATA|DETAILS)|\*DSSAT Cropping System Model)")
_HEADER = re.compile(r"@ *(?:TRNO|YEAR[ \t]+DOY|RUN(?:NO)?|DATE +(?:CDAY|DA[PSY]))\s", re.I)
_MEASURED = re.compile(r"@ *TRNO\b", re.I)
_OVERFLOWED_ROW = re.compile(r"\*{3,} +\w.*\d")
_HEADING = {
    # Each pattern's group is the value. A treatment above 999 shows only at the end of *RUN.
    "RUNNO": re.compile(r"^\*RUN *(\d+)", re.M),
    "TRNO": re.compile(r"^ TREATMENT *(\d+)|^\*RUN.* (\d{4,5}) *$(?=[^@]* TREATMENT\*)", re.M),
    "EXNAME": re.compile(r"^ EXPERIMENT[ :]+(\S+)", re.M),
}
_CODES = ("-99", "-99.", "-99.0")


def _recognise(file: File) -> bool:
    text = file.head_text
    header = text.find("\n@") + 1 if not text.startswith("@") else 0
    return bool(_HEADER.match(text, header) or _TITLE.match(text) or "\n*DSSAT Cropping" in text)


def _open(file: File) -> Table:
    lines = Lines(file.origin, _aligned(file.text))
    headers = (lines.letters[lines.starts] == ord("@")).nonzero()[0].tolist()
    if not headers or not _HEADER.match(lines[headers[0]] + " "):
        raise InputError(
            f"{file.origin} has no DSSAT table headed @TRNO, @YEAR DOY or @RUN. Use an A or T "
            "file, a time series such as PlantGro.OUT, Summary.OUT or Evaluate.OUT."
        )
    measured = bool(_MEASURED.match(lines[headers[0]]))
    words = Spaced(lines, comments=measured)
    titles = _titles(lines)
    blocks = _blocks(lines, words, headers, titles)
    stack = Stack(file, lines, blocks, _CODES)
    _check_all_rows_read(lines, words, stack.rows)
    if measured:
        # DSSAT finds these files by name, and the code in their title is often wrong.
        stack.put_constant("EXNAME", file.path.name.partition(".")[0])
    else:
        _check_complete(lines, words, headers[-1], stack.rows[-1])
        _add_keys(stack, lines, titles)
    add_dates(stack, file, measured)
    return stack.table("dssat")


def _aligned(text: str) -> str:
    """Make each character take the place that it had for whoever wrote the file."""
    text = text.expandtabs() if "\t" in text else text
    if text.isascii():
        return text
    lines, header = text.replace("\xa0", " ").split("\n"), ""
    for row, line in enumerate(lines):
        if line.startswith("@"):
            header = line.rstrip()
        elif not line.isascii():
            # Fortran pads a name to a number of bytes, and UTF-8 takes several for a letter.
            stored = line.rstrip().encode(errors="replace")
            if ".." in header and abs(len(stored) - len(header)) < len(header) - len(line.rstrip()):
                edge = f"{header} ".find(" ", len(stored.rstrip(bytes(range(128)))))
                name, rest = (
                    part.decode(errors="ignore") for part in (stored[:edge], stored[edge:])
                )
                lines[row] = name.ljust(edge) + rest
    return "\n".join(lines)


def _titles(lines: Lines) -> list[int]:
    """Return the lines that start a section, and so end a table."""
    lead = lines.letters[lines.starts]
    starred = ((lead == ord("*")) | (lead == ord("$"))).nonzero()[0].tolist()
    return [row for row in starred if not _OVERFLOWED_ROW.match(lines[row])]


def _blocks(lines: Lines, words: Spaced, headers: list[int], titles: list[int]) -> list[Block]:
    marks = np.array(sorted([*headers, *titles, len(lines.starts)]))
    alike: dict[str, list[int]] = defaultdict(list)
    for row in headers:
        alike[lines[row]].append(row)
    filled, blocks = words.counts.nonzero()[0], []
    for header, at in alike.items():
        rows = rows_under(at, marks[marks.searchsorted(at, "right")].tolist(), filled)
        places = [(max(start, 1), end) for start, end in words.header(at[0]) if end > 1]
        spelt = [header[start:end] for start, end in places]
        # Dots mark a field of text, which may hold blanks. An editor heads spare columns with -99.
        names = ["" if name in _CODES else name.rstrip(".") for name in spelt]
        if len(places) > 1 and names[0].upper() == "TRNO":
            names = [name.upper() for name in names]
        by_place = any(name.endswith("..") for name in spelt)
        if not by_place:
            _check_aligned(lines, words, rows, places)
        blocks.append(Block(names, rows, words.spans(rows, places, by_place)))
    return blocks


def _check_aligned(lines: Lines, words: Spaced, rows: Array, places: list[tuple[int, int]]) -> None:
    """Refuse a row that has too few or too many values, and does not show which by its spacing."""
    odd = rows[words.counts[rows] != len(places)]
    if len(odd) and places:
        for row, cell in zip(odd, lines.cells(*words.spans(odd, places)(0)), strict=True):
            if " " in cell:
                raise lines.miscounted(row, words.counts[row], len(places))


def _check_all_rows_read(lines: Lines, words: Spaced, rows: Array) -> None:
    stray = (words.leads >= ord("0")) & (words.leads <= ord("9"))
    stray[rows] = False
    if stray.any():
        raise InputError(
            f"{lines.place(int(stray.argmax()))}: this row has no @ header above it in its "
            "section. Add one, or start comments with '!'."
        )


def _check_complete(lines: Lines, words: Spaced, header: int, last: int) -> None:
    """Refuse output that stops inside a row, where the last number may have lost digits."""
    if not lines.closed and last == len(lines.starts) - 1:
        width, full = words.widths(np.array([last, max(last - 1, header)]))
        if width < full:
            raise InputError(f"{lines.place(last)}: the file is cut short. Run DSSAT again.")


def _add_keys(stack: Stack, lines: Lines, titles: list[int]) -> None:
    """Give every output the keys of Summary.OUT, from other columns or from its runs' headings."""
    stack.alias("TRNO", "TN")
    stack.alias("RUNNO", "RUN")
    if "EXCODE" in stack and "EXNAME" not in stack:
        stack.put("EXNAME", lambda: [code.strip()[:8] for code in stack.cells("EXCODE")])
    runs = [row for row in titles if lines[row].startswith("*RUN")]
    starts = lines.starts[runs].tolist()
    for name, pattern in _HEADING.items():
        if runs and name not in stack:

            def of_runs(pattern: re.Pattern[str] = pattern) -> Labels:
                values = []
                for start, end in zip(starts, [*starts[1:], len(lines.text)], strict=True):
                    header = lines.text.find("\n@", start, end)
                    found = pattern.search(lines.text, start, end if header < 0 else header)
                    values.append(found[found.lastindex or 0] if found else "")
                return Labels(np.searchsorted(runs, stack.rows) - 1, objects(values))

            stack.put(name, of_runs)


FORMAT = Format("dssat", _recognise, _open)
