"""The mapping of a case for two grids, from their dimensions alone. No values are read."""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from pytest_msd.cases.sources import parse_source
from pytest_msd.cli.guessing.sides import (
    are_one,
    question,
    self_comparison,
    source_of,
    unit_setting,
)
from pytest_msd.errors import InputError, listing
from pytest_msd.formats import open_table
from pytest_msd.spelling import fold_spelling
from pytest_msd.tables.options import ReadOptions

if TYPE_CHECKING:
    from pytest_msd.grids.table import GridTable

_AXES = {"latitude": "lat", "longitude": "lon", "valid_time": "time", "time_counter": "time"}
_MOST_YEARS = 100


class GridGuess:
    """Like a Guess: `mapping` is the case, and `assumed` says what was not given."""

    def __init__(
        self, sources: dict[str, Any], measured: "GridTable", simulated: "GridTable"
    ) -> None:
        self._measured, self._simulated = measured, simulated
        self.mapping: dict[str, Any] = dict(sources)
        self.assumed: list[str] = []

    def settle(self, options: Namespace, gate: bool) -> "GridGuess":
        """Work out whatever the options leave open."""
        variables = self._named(options.variables or ()) or self._variables()
        self._measured = self._measured.over(list(variables))
        self._simulated = self._simulated.over(list(variables.values()))
        keys = self._named(options.keys or ()) or self._keys()
        self.mapping["keys"] = list(keys)
        for name, own in keys.items():
            if self._simulated.find(name) != own:
                self.mapping["simulated"].setdefault("rename", {})[own] = name
        for key in ("groups", "min_matched"):
            if value := getattr(options, key):
                self.mapping[key] = value
        if gate and not options.groups and (groups := list(self._years(keys))):
            self.mapping["groups"] = groups
            self.assumed.append(f"Drift is also judged in each group of: {', '.join(groups)}.")
        self.mapping["variables"] = {n: self._settings(n, own) for n, own in variables.items()}
        self.assumed.append("All cells count equally. In msd.yaml, 'weights' can name their areas.")
        return self

    def _named(self, texts: Sequence[str]) -> dict[str, str]:
        pairs = (text.partition("=") for text in texts)
        return {
            self._measured.require(name): self._simulated.require(own or name)
            for name, _, own in pairs
        }

    def _variables(self) -> dict[str, str]:
        ours, theirs = _variables(self._measured), _variables(self._simulated)
        found = {name: own for name in ours if (own := self._simulated.find(name))}
        if not found and len(ours) == len(theirs) == 1:
            found = {ours[0]: theirs[0]}
        if not found:
            raise question(
                f"cannot tell which variable of {self._measured.origin} ({listing(ours)}) to score "
                f"against which of {self._simulated.origin} ({listing(theirs)}). Pair them:",
                "  --variables MEASURED=SIMULATED",
            )
        self._say("The variables are", found)
        return found

    def _keys(self) -> dict[str, str]:
        ours, theirs = _axes(self._measured), _axes(self._simulated)
        if lacking := [name for axis, name in ours.items() if axis not in theirs]:
            sizes = self._measured.sizes
            if any(sizes.get(name) != 1 for name in lacking) or len(lacking) == len(ours):
                raise question(
                    f"{self._measured.origin} has the dimensions ({listing(ours.values())}) and "
                    f"{self._simulated.origin} has ({listing(theirs.values())}). Pair them:",
                    "  --keys time lat=y lon=x",
                )
        found = {name: theirs[axis] for axis, name in ours.items() if axis in theirs}
        self._say("Cells are paired on", found)
        return found

    def _say(self, lead: str, pairs: dict[str, str]) -> None:
        names = (
            n + f" (output: {own})" * (fold_spelling(own) != fold_spelling(n))
            for n, own in pairs.items()
        )
        self.assumed.append(f"{lead}: {', '.join(names)}.")

    def _settings(self, name: str, own: str) -> dict[str, Any]:
        if name == own and are_one(self.mapping["measured"], self.mapping["simulated"]):
            raise self_comparison(own)
        settings = {"simulated_column": own} if self._simulated.find(name) != own else {}
        units = self._measured.units.get(name), self._simulated.units.get(own)
        return settings | unit_setting(name, *units, self.assumed)

    def _years(self, keys: dict[str, str]) -> Iterator[str]:
        try:
            for name in keys:
                if (values := self._measured.labels(name).values).dtype.kind == "M":
                    years = len(np.unique(values.astype("datetime64[Y]")))
                    yield from [f"year({name})"] * (1 < years <= _MOST_YEARS)
        finally:
            self._measured.release()


def guess_grids(options: Namespace, measured: str, simulated: str, gate: bool) -> GridGuess | None:
    """Return None unless both files are grids, and not just tables that are kept in NetCDF."""
    if options.replicate or options.members or options.max_gap:
        return None
    sources = {
        "measured": source_of(measured, options.measured_with),
        "simulated": source_of(simulated, options.simulated_with),
    }
    if not ((ours := _grid(sources["measured"])) and (theirs := _grid(sources["simulated"]))):
        return None
    # Any other axis may hold replicates or runs, which only the rows can show.
    maps = all(
        {"lat", "lon"} <= _axes(table).keys() <= {"time", "lat", "lon"} for table in (ours, theirs)
    )
    if not (maps or ours.is_large() or theirs.is_large()):
        return None
    return GridGuess(sources, ours, theirs).settle(options, gate)


def _grid(mapping: dict[str, Any]) -> "GridTable | None":
    """Open a file, or the first that a pattern matches, if it is NetCDF."""
    source = parse_source(mapping)
    try:
        table = open_table(source.path, ReadOptions.of(source))
    except InputError:
        # The guess from rows reports it, with the flag that would help.
        return None
    if table.format != "netcdf":
        return None
    from pytest_msd.grids.table import GridTable
    from pytest_msd.tables.globs import JoinedTable

    if isinstance(table, JoinedTable) and not table.captured:
        table = table.open_member(next(iter(table.members)))
    return table if isinstance(table, GridTable) else None


def _axes(table: "GridTable") -> dict[str, str]:
    """Return the column of each dimension, by what such an axis is usually called."""
    # A dimension's own coordinate comes before any other column along it.
    names = (next(n for n in table.names if table.fields[n].dims == (dim,)) for dim in table.dims)
    return {_AXES.get(fold_spelling(name), fold_spelling(name)): name for name in names}


def _variables(table: "GridTable") -> list[str]:
    return [
        name
        for name in table.names
        if name not in table.coordinates
        and not table.is_bare(name)
        and set(table.fields[name].dims) == set(table.dims)
        and table.fields[name].kind in "fiu"
    ]
