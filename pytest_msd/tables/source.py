"""The tables that formats return. A format finds the cells, and these give them their types."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, Literal

import numpy as np

from pytest_msd.errors import InputError
from pytest_msd.tables.cells import BadCell, Raw, cells_at, join_labels, join_values
from pytest_msd.tables.column import Column, Conventions
from pytest_msd.tables.column_names import Derived, header_of
from pytest_msd.tables.options import ReadOptions
from pytest_msd.tables.sentinels import Watch
from pytest_msd.tables.table import Array, Batch, Labels, Table

Role = Literal["labels", "numbers", "apparent", "text"]
Request = tuple[str, Role]
Piece = tuple[int, Mapping[int, Raw]]
"""A number of consecutive rows, and some of their columns by position."""
_FEW_ROWS = 1000
"""What is kept of a table this short is too little to count."""


class PiecewiseTable(Table):
    """What all tables share: converting their pieces, joining them, and keeping the result."""

    def __init__(self) -> None:
        self._kept: dict[Request, Any] = {}
        self._size: int | None = None
        self.kept_bytes = 0

    @abstractmethod
    def converted(self, requests: Sequence[Request]) -> Iterator[tuple[int, dict[Request, Any]]]:
        """Yield the size and the columns of each piece. There is at least one."""

    def read(self, labels: Sequence[str] = (), numbers: Sequence[str] = ()) -> Batch:
        size = self._keep(_requests(labels, numbers))
        return _batch(0, size, self._kept, labels, numbers)

    def batches(self, labels: Sequence[str] = (), numbers: Sequence[str] = ()) -> Iterator[Batch]:
        if not self.is_large():
            yield self.read(labels, numbers)
            return
        start = 0
        for size, columns in self.converted(_requests(labels, numbers)):
            yield _batch(start, size, columns, labels, numbers)
            start += size

    def is_large(self) -> bool:
        """Tell whether the table is better streamed than kept."""
        return False

    def column(self, name: str) -> Array:
        return self.columns([name])[name]

    def columns(self, names: Sequence[str]) -> dict[str, Array]:
        self._keep([(name, "apparent") for name in names])
        return {name: self._kept[name, "apparent"] for name in names}

    def text(self, name: str) -> Array:
        self._keep([(name, "text")])
        spelt: Array = self._kept[name, "text"]
        return spelt

    def _keep(self, requests: Sequence[Request]) -> int:
        wanted = [request for request in dict.fromkeys(requests) if request not in self._kept]
        if wanted or self._size is None:
            (size, columns), *others = self.converted(wanted)
            if others:
                sizes, pieces = zip((size, columns), *others, strict=True)
                columns = {r: self._joined(r, [p.pop(r) for p in pieces], sizes) for r in wanted}
                size = sum(sizes)
            self._size = size
            self._kept.update(columns)
            if self._size > _FEW_ROWS:
                self.kept_bytes += sum(map(_bytes, columns.values()))
        return self._size

    def _joined(self, request: Request, parts: list[Any], sizes: Sequence[int]) -> Any:
        name, role = request
        if role == "labels":
            kinds = [part.zoned if len(part.values) else None for part in parts]
            if not {True, False} <= set(kinds):
                return join_labels(parts)
            odd, fault = False, "only some times have a zone. Give all of them one, or none"
        elif (whole := join_values(parts)) is not None:
            return whole
        elif role == "apparent":
            return self.text(name)
        else:
            kinds = [part.dtype.kind == "M" for part in parts]
            odd, fault = not kinds[0], "it holds both dates and numbers. Correct one of them"
        raise InputError(f"{self.place(sum(sizes[: kinds.index(odd)]))}: column {name!r}: {fault}.")


class SourceTable(PiecewiseTable):
    """A table over one source. A subclass says how to get its raw columns, and where a row is.

    `units` and `derived` go by the file's names. `codes` are the format's own for no value. A
    `plain` table is of no particular program, so it gets a date from its parts and units from its
    names. One that is plain or has codes is `watched` for stray ones.
    """

    def __init__(
        self,
        origin: str,
        format: str,
        names: Sequence[str],
        options: ReadOptions,
        *,
        units: Mapping[str, str] | None = None,
        codes: Sequence[str] = (),
        derived: Mapping[str, Derived] | None = None,
        plain: bool = False,
        watched: bool = True,
    ) -> None:
        super().__init__()
        self.origin, self.format, self.plain = origin, format, plain
        try:
            header = header_of(
                tuple(names), tuple(derived.items()) if derived else (), options.rename, plain
            )
        except InputError as error:
            raise InputError(f"{origin} {error}") from None
        self._header, self.names = header, tuple(header.offered)
        self.units, self.derived = header.units, header.derived
        if units:
            stated = {header.renamed.get(name, name): unit for name, unit in units.items() if unit}
            self.units = {**header.units, **stated}
        self.conventions = Conventions(
            options.missing, tuple(codes), options.date_format, options.decimal
        )
        self._watched = bool(plain or codes) and watched and "none" not in options.missing

    @abstractmethod
    def pieces(self, roles: Mapping[int, Collection[Role]]) -> Iterable[Piece]:
        """Yield the columns at these positions, in at least one piece. Roles are only a hint."""

    def converted(self, requests: Sequence[Request]) -> Iterator[tuple[int, dict[Request, Any]]]:
        roles: dict[int, set[Role]] = {}
        readers, watches = {}, {}
        for request in requests:
            readers[request] = self._reader(*request, roles)
            if self._watched and request[1] in ("numbers", "apparent"):
                watches[request] = Watch()
        start = 0
        try:
            for size, raw in self.pieces(roles):
                columns = {}
                for request, reader in readers.items():
                    columns[request] = reader(raw)
                    if request in watches:
                        watches[request].see(columns[request], start)
                yield size, columns
                start += size
            start = 0
            for request in watches:
                watches[request].finish()
        except BadCell as bad:
            where = self.place(start + bad.row)
            raise InputError(f"{where}: column {request[0]!r}: {bad.problem}") from None

    def _reader(
        self, name: str, role: Role, roles: dict[int, set[Role]]
    ) -> Callable[[Mapping[int, Raw]], Any]:
        """Return what converts a piece to this column, and add what it needs to `roles`."""
        header = self._header
        if name in header.repeated and role in ("labels", "numbers"):
            raise InputError(
                f"{self.origin} has more than one column called {name!r}. Choose one with "
                f"'rename', which knows the second as '{name} (2)'."
            )
        source = header.offered[name if name in header.offered else self.require(name)]
        if isinstance(source, int):
            roles.setdefault(source, set()).add(role)
            convert = getattr(self._column(name, source), role)
            return lambda raw: convert(raw[source])
        for own in source.sources:
            roles.setdefault(header.own[own], set()).add("numbers")
        convert = getattr(Column(name, Conventions(), list), role)
        # Without their names, parts such as a DATE of 2012366 stay numbers.
        parts = [(at, self._column("", at)) for at in map(header.own.__getitem__, source.sources)]
        return lambda raw: convert(source.compute(*(part.part(raw[at]) for at, part in parts)))

    def _column(self, name: str, position: int) -> Column:
        return Column(name, self.conventions, partial(self._survey, position))

    def _survey(self, position: int) -> Iterator[Sequence[str]]:
        role: Role = "text"
        for _, raw in self.pieces({position: [role]}):
            cells = raw[position]
            cells = cells.values if isinstance(cells, Labels) else cells
            if not isinstance(cells, np.ndarray):
                yield cells
            elif cells.dtype.kind == "O":
                yield cells.tolist()


class ArrayTable(SourceTable):
    """A table over whole columns, of equal length. `fetch` returns the one at a position."""

    def __init__(
        self,
        origin: str,
        format: str,
        names: Sequence[str],
        options: ReadOptions,
        size: int,
        fetch: Callable[[int], Raw],
        place: Callable[[int], str] | None = None,
        **facts: Any,
    ) -> None:
        super().__init__(origin, format, names, options, **facts)
        self._size, self._fetch, self._place = size, fetch, place

    def pieces(self, roles: Mapping[int, Collection[Role]]) -> Iterable[Piece]:
        return [(self._size or 0, {position: self._fetch(position) for position in roles})]

    def place(self, row: int) -> str:
        return self._place(row) if self._place else f"{self.origin}, row {row + 1}"


class CellTable(ArrayTable):
    """A table over rows of text cells, and the line number of each row.

    The keywords are those of SourceTable:
    `CellTable(file.origin, "dssat", names, file.options, rows, lines, codes=["-99"])`.
    """

    def __init__(
        self,
        origin: str,
        format: str,
        names: Sequence[str],
        options: ReadOptions,
        rows: Sequence[Sequence[str]],
        lines: Sequence[int],
        **facts: Any,
    ) -> None:
        super().__init__(
            origin,
            format,
            names,
            options,
            len(rows),
            partial(cells_at, rows),
            lambda row: f"{origin}:{lines[row]}",
            **facts,
        )


def _requests(labels: Sequence[str], numbers: Sequence[str]) -> list[Request]:
    requests: list[Request] = [(name, "labels") for name in labels]
    return requests + [(name, "numbers") for name in numbers]


def _batch(
    start: int,
    size: int,
    columns: Mapping[Request, Any],
    labels: Sequence[str],
    numbers: Sequence[str],
) -> Batch:
    return Batch(
        start,
        size,
        {name: columns[name, "labels"] for name in labels},
        {name: columns[name, "numbers"] for name in numbers},
    )


def _bytes(values: Array | Labels) -> int:
    if isinstance(values, Labels):
        return values.codes.nbytes + _bytes(values.values)
    return values.size * 64 if values.dtype.kind == "O" else values.nbytes
