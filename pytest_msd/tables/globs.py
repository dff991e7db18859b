"""Several files as one table. In a pattern, braces capture part of each path as a column."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from pytest_msd.errors import InputError
from pytest_msd.spelling import fold_spelling
from pytest_msd.tables.cells import BadCell, objects
from pytest_msd.tables.column import Column, Conventions
from pytest_msd.tables.options import ReadOptions
from pytest_msd.tables.source import PiecewiseTable, Request
from pytest_msd.tables.table import Labels, Table

Opener = Callable[[Path, str, ReadOptions], Table]

_TOKEN = re.compile(r"(\{[^{}/]+\}|\*\*/|\*+|\?|\[!?[^\]/]+\])")


def open_pattern(
    pattern: str, origin: str, options: ReadOptions, folder: Path, open_one: Opener
) -> Table:
    """Open the files that match, in the order of their paths."""
    pattern = PurePath(pattern).as_posix()
    tokens = _TOKEN.split(pattern)
    captures = [token[1:-1] for token in tokens[1::2] if token[0] == "{"]
    names = list(dict.fromkeys(captures))
    wild = "".join("?*" if at % 2 and t[0] == "{" else t for at, t in enumerate(tokens))
    exact = "".join(_regex(t) if at % 2 else re.escape(t) for at, t in enumerate(tokens))
    members: dict[str, list[str]] = {}
    for path in _matches(wild, folder):
        found = re.fullmatch(exact, path, re.I | re.DOTALL)
        if found:
            values = dict(zip(captures, found.groups(), strict=True))
            if [values[name] for name in captures] == list(found.groups()):
                members[path] = [values[name] for name in names]
    if not members:
        raise InputError(f"{origin} matches no file. Looked in {folder.resolve()}")
    return JoinedTable(
        origin, options, names, members, lambda path: open_one(folder / path, path, options)
    )


def _matches(wild: str, folder: Path) -> list[str]:
    anchor = PurePath(wild).anchor
    # pathlib takes two stars only as a whole folder's name.
    rest = re.sub(r"(?<=[^/])\*{2,}|\*{2,}(?!/)", "*", wild[len(anchor) :])
    found = (path for path in (folder / anchor).glob(rest) if path.is_file())
    # Systems and Office leave files such as '._a.csv' and '~$a.xlsx' beside the data.
    kept = (path for path in found if not path.name.startswith((".", "~$")))
    return sorted((path if anchor else path.relative_to(folder)).as_posix() for path in kept)


def _regex(token: str) -> str:
    # The file system has matched the path already, so a class needs no more than its width.
    return {"{": "([^/]+?)", "*": "(?:.*/)?" if token == "**/" else "[^/]*"}.get(token[0], ".")


class JoinedTable(PiecewiseTable):
    """The rows of one file after another. Files are opened in turn, so that few are in memory."""

    def __init__(
        self,
        origin: str,
        options: ReadOptions,
        captured: Sequence[str],
        members: dict[str, list[str]],
        open_member: Callable[[str], Any],
    ) -> None:
        super().__init__()
        self.origin, self.captured, self.open_member = origin, list(captured), open_member
        self.members = members
        self._conventions = Conventions(date_format=options.date_format)
        self.names, self.units = tuple(captured), {}
        self._stated: dict[str, dict[str, str]] = {}
        for path in members:
            table = open_member(path)
            if clash := [name for name in captured if table.find(name)]:
                raise InputError(
                    f"{path} has its own column {clash[0]!r}, which {origin} also captures. "
                    "Capture it by another name, or write * instead."
                )
            self.format = table.format
            known = set(map(fold_spelling, self.names))
            self.names += tuple(name for name in table.names if fold_spelling(name) not in known)
            self.derived |= table.derived
            for name, unit in table.units.items():
                self._stated.setdefault(self.find(name) or name, {}).setdefault(unit, path)
        self.units = {name: next(iter(units)) for name, units in self._stated.items()}

    def is_large(self) -> bool:
        return True

    def converted(self, requests: Sequence[Request]) -> Iterator[tuple[int, dict[Request, Any]]]:
        for name, role in requests:
            if role == "numbers" and len(self._stated.get(name, ())) > 1:
                (one, here), (other, there), *_ = self._stated[name].items()
                raise InputError(
                    f"Column {name!r} is in {one} in {here}, and in {other} in {there}. "
                    "Give the files one unit, or make a case for each."
                )
        captured = {r: self._captures(r) for r in requests if r[0] in self.captured}
        for member, path in enumerate(self.members):
            table = self.open_member(path)
            own = {r: self._own(table, r) for r in requests if r not in captured}
            for size, columns in table.converted([r for r in own.values() if r]):
                piece = {r: columns[o] if o else _absent(r, size) for r, o in own.items()}
                for request, values in captured.items():
                    if isinstance(values, Labels):
                        code = values.codes[member]
                        piece[request] = Labels(
                            np.full(size, min(code, 0), np.int32), values.values[code : code + 1]
                        )
                    else:
                        piece[request] = values[member : member + 1].repeat(size)
                yield size, piece

    def place(self, row: int) -> str:
        for path in self.members:
            table: Table = self.open_member(path)
            if row < (size := table.read().size):
                return table.place(row)
            row -= size
        return self.origin

    def _captures(self, request: Request) -> Any:
        """Return a captured column with one row for each file, so that all get one type."""
        name, role = request
        cells = [values[self.captured.index(name)] for values in self.members.values()]
        try:
            return getattr(Column(name, self._conventions, list), role)(cells)
        except BadCell as bad:
            path = list(self.members)[bad.row]
            raise InputError(f"{path}: column {name!r}: {bad.problem}") from None

    def _own(self, table: Any, request: Request) -> Request | None:
        name, role = request
        # A simulator's files list only what was measured, but a gap in a plain one may be a typo.
        if role == "labels" or (role == "numbers" and table.plain):
            return table.require(name), role
        return (found, role) if (found := table.find(name)) else None


def _absent(request: Request, size: int) -> Any:
    return objects([""] * size) if request[1] == "text" else np.full(size, np.nan)
