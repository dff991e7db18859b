"""Several files as one table. In a pattern, braces capture part of each path as a column."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from pytest_msd.errors import InputError
from pytest_msd.spelling import fold_spelling
from pytest_msd.tables.cells import BadCell, objects
from pytest_msd.tables.column import Column
from pytest_msd.tables.conventions import Conventions
from pytest_msd.tables.files import CompanionFileError
from pytest_msd.tables.options import ReadOptions
from pytest_msd.tables.piecewise import ColumnRequest, ConvertedPiece, PiecewiseTable
from pytest_msd.tables.table import Array, Labels, Table
from pytest_msd.tables.times.timing import Timing, join_timings
from pytest_msd.text import format_cell, printable
from pytest_msd.units import is_same_unit

Opener = Callable[[Path, str, ReadOptions], Table]
"""Opens one file, given its path, what messages call it, and the options."""

_WILDCARD = re.compile(r"(\{[^{}/]+\}|\*\*/|\*+|\?|\[!?[^\]/]+\])")


class _PathPattern:
    """A pattern such as 'obs/{site}/*.csv', for the file system and for its captures."""

    def __init__(self, pattern: str) -> None:
        self._captures: list[str] = []
        self._glob = ""
        self._regex = ""
        # Splitting leaves plain text at the even positions, and wildcards at the odd ones.
        for position, token in enumerate(_WILDCARD.split(PurePath(pattern).as_posix())):
            if position % 2 == 0:
                self._glob += token
                self._regex += re.escape(token)
            elif token.startswith("{"):
                self._captures.append(token[1:-1])
                self._glob += "?*"
                self._regex += "([^/]+?)"
            else:
                self._glob += token
                self._regex += _translate_wildcard(token)
        self.names = list(dict.fromkeys(self._captures))

    def find_paths(self, folder: Path) -> list[str]:
        """Return the files that the file system matches, in order."""
        anchor = PurePath(self._glob).anchor
        # pathlib takes two stars only as a whole folder's name.
        glob = re.sub(r"(?<=[^/])\*{2,}|\*{2,}(?!/)", "*", self._glob[len(anchor) :])
        paths = []
        for path in (folder / anchor).glob(glob):
            # Systems and Office leave files such as '._a.csv' and '~$a.xlsx' beside the data.
            if path.is_file() and not path.name.startswith((".", "~$")):
                shown = path if anchor else path.relative_to(folder)
                paths.append(shown.as_posix())
        return sorted(paths)

    def capture(self, path: str) -> list[str] | None:
        """Return a path's text for each of the names, or None if the path does not match."""
        match = re.fullmatch(self._regex, path, re.IGNORECASE | re.DOTALL)
        if not match:
            return None
        texts: dict[str, str] = {}
        for name, text in zip(self._captures, match.groups(), strict=True):
            # A name that is captured twice must stand for the same text both times.
            if texts.setdefault(name, text) != text:
                return None
        return list(texts.values())


def _translate_wildcard(wildcard: str) -> str:
    if wildcard == "**/":
        return "(?:.*/)?"
    if wildcard.startswith("*"):
        return "[^/]*"
    # The file system has matched the path already, so a class needs no more than its width.
    return "."


def open_pattern(
    pattern: str, origin: str, options: ReadOptions, folder: Path, open_one: Opener
) -> Table:
    """Open the files that match, in the order of their paths."""
    parsed = _PathPattern(pattern)
    members = {}
    for path in parsed.find_paths(folder):
        texts = parsed.capture(path)
        if texts is not None:
            members[path] = texts
    if not members:
        raise InputError(f"{origin} matches no file. Looked in {folder.resolve()}")
    table = JoinedTable(
        origin,
        options,
        parsed.names,
        members,
        lambda path: open_one(folder / path, printable(path), options),
    )
    table.paths = [folder / path for path in members]
    table.require_linked_files()
    return table


class JoinedTable(PiecewiseTable):
    """The rows of one file after another. Files are opened in turn, so that few are in memory.

    Args:
        origin: The pattern, as the user wrote it.
        options: What the user has said about reading the files.
        captured: The names of the columns that come from the paths.
        members: The text of each captured column, by the path of each file.
        open_member: Opens the file at one of those paths.
    """

    def __init__(
        self,
        origin: str,
        options: ReadOptions,
        captured: Sequence[str],
        members: dict[str, list[str]],
        open_member: Callable[[str], Any],
    ) -> None:
        super().__init__()
        self.origin = origin
        self.captured = list(captured)
        self.members: dict[str, list[str]] = {}
        self._open_file = open_member
        self._amendments: list[Callable[[Table], Table]] = []
        self._amended: dict[str, Table] = {}
        self.names = tuple(captured)
        self._conventions = Conventions(date_format=options.date_format)
        self._stated_units: dict[str, dict[str, str]] = {}
        """For each column, the first file that states each unit."""
        self._file_counts: Counter[str] = Counter()
        """How many files have each name, with its spelling folded."""
        self._add_members(members)
        self.partial_names = frozenset(
            name
            for name in self.names
            if 0 < self._file_counts[fold_spelling(name)] < len(self.members)
        )
        self.units = {name: next(iter(units)) for name, units in self._stated_units.items()}

    def open_member(self, path: str) -> Any:
        """Open one of the files, with what the companion files of the pattern say of it."""
        if not self._amendments:
            return self._open_file(path)
        if path not in self._amended:
            table = self._open_file(path)
            for amend in self._amendments:
                table = amend(table)
            self._amended[path] = table
        return self._amended[path]

    def is_large(self) -> bool:
        return True

    def convert_pieces(self, requests: Sequence[ColumnRequest]) -> Iterator[ConvertedPiece]:
        for request in requests:
            if request.role == "numbers":
                self._require_one_unit(request.name)
        from_paths = {
            request: self._convert_captured(request)
            for request in requests
            if request.name in self.captured
        }
        from_files = [request for request in requests if request not in from_paths]
        for member, path in enumerate(self.members):
            table = self.open_member(path)
            for piece in _convert_member(table, from_files):
                for name in table.columns_with_hour_24:
                    self.columns_with_hour_24 |= {self.find(name) or name}
                for request, column in from_paths.items():
                    piece.columns[request] = _repeat_row(column, member, piece.size)
                yield piece

    def read_ahead(self, names: Sequence[str]) -> None:
        first: Table = self.open_member(next(iter(self.members)))
        requests = [ColumnRequest(name, "labels") for name in self.captured]
        # A fault is reported when its column is asked for, which it may never be.
        with suppress(InputError):
            in_every_file = [name for name in names if name not in self.partial_names]
            own_names = [name for name in in_every_file if name not in self.captured]
            for name, values in first.columns(own_names).items():
                if values.dtype.kind != "f":
                    requests.append(ColumnRequest(name, "labels"))
                if values.dtype.kind in "if":
                    requests.append(ColumnRequest(name, "numbers"))
            self._read_whole(requests + [ColumnRequest(name, "apparent") for name in names])

    def list_date_parts(self) -> list[str]:
        first: Table = self.open_member(next(iter(self.members)))
        return first.list_date_parts()

    def find_timing(self, time: str, columns: Sequence[str]) -> Timing | None:
        if not self.states_periods:
            return None
        timings = []
        for path in self.members:
            table: Table = self.open_member(path)
            own_time = table.find(time)
            own_columns = [name for name in map(table.find, columns) if name]
            if own_time:
                timings.append((printable(path), table.find_timing(own_time, own_columns)))
        return join_timings(timings)

    def find_calendar(self, time: str) -> str:
        first: Table = self.open_member(next(iter(self.members)))
        own_time = first.find(time)
        return first.find_calendar(own_time) if own_time else "standard"

    def place(self, row: int) -> str:
        for path in self.members:
            table: Table = self.open_member(path)
            size = table.read().size
            if row < size:
                return table.place(row)
            row -= size
        return self.origin

    def _add_members(self, members: dict[str, list[str]]) -> None:
        refusal = None
        for path, texts in members.items():
            try:
                table = self._open_file(path)
            except CompanionFileError as error:
                refusal = refusal or error
                if error.amend:
                    self._amendments.append(error.amend)
            else:
                self.members[path] = texts
                self._add_columns(path, table)
        if refusal and not self.members:
            raise refusal

    def _add_columns(self, path: str, table: Table) -> None:
        """Take note of the names and units that one file has."""
        for name in self.captured:
            if table.find(name):
                raise InputError(
                    f"{printable(path)} has its own column {name!r}, which {self.origin} also "
                    "captures. "
                    "Capture it by another name, or write * instead."
                )
        self.format = table.format
        folded = [fold_spelling(name) for name in table.names]
        for name, spelling in zip(table.names, folded, strict=True):
            if spelling not in self._file_counts:
                self.names += (name,)
        self._file_counts.update(set(folded))
        self.derived |= table.derived
        self.linked_files = {**self.linked_files, **table.linked_files}
        self.states_periods |= table.states_periods
        for name, unit in table.units.items():
            paths_by_unit = self._stated_units.setdefault(self.find(name) or name, {})
            if not any(is_same_unit(unit, other) for other in paths_by_unit):
                paths_by_unit[unit] = printable(path)

    def _require_one_unit(self, name: str) -> None:
        paths = self._stated_units.get(name, {})
        if len(paths) > 1:
            one, other = list(paths)[:2]
            raise InputError(
                f"Column {name!r} is in {format_cell(one)} in {paths[one]}, and in "
                f"{format_cell(other)} in {paths[other]}. "
                "Give the files one unit, or make a case for each."
            )

    def _convert_captured(self, request: ColumnRequest) -> Array | Labels:
        """Return a captured column with one row for each file, so that all get one type."""
        position = self.captured.index(request.name)
        cells = [texts[position] for texts in self.members.values()]
        try:
            return Column(request.name, self._conventions).convert(cells, request.role)
        except BadCell as bad:
            path = list(self.members)[bad.row]
            raise bad.explain(printable(path), request.name, self.origin) from None


def _convert_member(
    table: PiecewiseTable, requests: Sequence[ColumnRequest]
) -> Iterator[ConvertedPiece]:
    """Yield one file's pieces. A column that it may lack, and does, is empty."""
    as_named_here = {}
    for request in requests:
        # A simulator's files list only what was measured, but a gap in a plain one may be a typo.
        is_variable = request.role in ("numbers", "limits")
        is_required = request.role == "labels" or (is_variable and table.plain)
        name = table.require(request.name) if is_required else table.find(request.name)
        if name:
            as_named_here[request] = ColumnRequest(name, request.role)
    for piece in table.convert_pieces(list(as_named_here.values())):
        columns = {}
        for request in requests:
            if request in as_named_here:
                columns[request] = piece.columns[as_named_here[request]]
            elif request.role == "text":
                columns[request] = objects([""] * piece.size)
            else:
                columns[request] = np.full(piece.size, np.nan)
        yield ConvertedPiece(piece.size, columns)


def _repeat_row(column: Array | Labels, row: int, size: int) -> Array | Labels:
    """Return a column that has this row's value in each of its rows."""
    if not isinstance(column, Labels):
        return column[row : row + 1].repeat(size)
    code = column.codes[row]
    if code < 0:
        return Labels(np.full(size, -1, np.int32), column.values[:0])
    return Labels(np.zeros(size, np.int32), column.values[code : code + 1])
