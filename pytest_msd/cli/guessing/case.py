"""The mapping of a case, from two files and whatever the user has said."""

from argparse import Namespace
from collections.abc import Iterator
from typing import Any

import numpy as np

from pytest_msd.cli.guessing.grids import GridGuess, guess_grids
from pytest_msd.cli.guessing.joining import NUMBERS, Files
from pytest_msd.cli.guessing.keys import guess_keys, refuse_repeated_output
from pytest_msd.cli.guessing.names import has_role, words
from pytest_msd.cli.guessing.replicates import Repeats
from pytest_msd.cli.guessing.sides import Side, self_comparison, unit_setting
from pytest_msd.cli.guessing.variables import Scored, guess_variables, marked_pairs, summary_columns
from pytest_msd.errors import listing
from pytest_msd.spelling import fold_spelling
from pytest_msd.text import wrap

_MOST_GROUPS = 100
_LEAST_POINTS = 5
"""Drift skips smaller groups."""


def guess_case(
    options: Namespace, measured: str, simulated: str, gate: bool
) -> "Guess | GridGuess":
    """Guess from the dimensions of two grids, or else from the rows of two tables."""
    given = options, measured, simulated, gate
    return guess_grids(*given) or Guess(*given)


def assumptions(guess: "Guess | GridGuess") -> list[str]:
    """Return what was assumed, as lines of a list."""
    return [line for text in guess.assumed for line in wrap(text, "- ")]


class Guess:
    """`mapping` is the case as it would be written, and `assumed` says what was not given.

    Only for a gate does it assume replicates, members and groups, which msd.yaml then shows.
    """

    def __init__(self, options: Namespace, measured: str, simulated: str, gate: bool) -> None:
        self.files = files = Files(
            Side("measured", measured, options.measured_with),
            Side("simulated", simulated, options.simulated_with),
        )
        files.measured.drop_rows_without_values()
        self.assumed: list[str] = []
        self.mapping: dict[str, Any] = {
            "measured": files.measured.source,
            "simulated": files.simulated.source,
            "keys": [],
        }
        for key in ("replicate", "members", "groups", "min_matched"):
            if value := getattr(options, key):
                self.mapping[key] = value
        given = [self._named(text) for text in options.variables or ()]
        marked = given or marked_pairs(files)
        runs = self._runs(gate)
        if options.keys:
            self.keys = {pair.name: pair.simulated for pair in map(self._named, options.keys)}
        else:
            scored = {name for pair in marked for name in (*pair.measured, pair.simulated)}
            self.keys = guess_keys(files, scored, runs)
            self._say("Rows are paired on", [Scored([k], own) for k, own in self.keys.items()])
        self.join = files.join(self.keys)
        refuse_repeated_output(files, self.join, runs)
        self.variables = given or self._guessed_variables(marked)
        self._refuse_self_comparison()
        settings = {pair.name: self._settings(pair) for pair in self.variables}
        self._settle_replicates(settings, gate)
        self._name_keys_alike()
        self._settle_time(options.max_gap)
        if gate and not options.groups and (groups := list(self._groups())):
            self.mapping["groups"] = groups
            self.assumed.append(f"Drift is also judged in each group of: {', '.join(groups)}.")
        self.mapping["variables"] = settings
        if not given:
            self._list_unused()

    def _named(self, text: str) -> Scored:
        """Read NAME, MEASURED=SIMULATED or REP1,REP2=SIMULATED."""
        side = self.files.measured
        left, _, own = (text, "", "") if side.table.find(text) else text.partition("=")
        measured = [left] if side.table.find(left) or not own else left.split(",")
        return Scored(list(map(side.column, measured)), self.files.simulated.column(own or left))

    def _runs(self, gate: bool) -> int:
        """Return how many rows of output a point may have."""
        measured, side = self.files.measured, self.files.simulated
        if "members" in self.mapping:
            return len(side.labels(side.table.require(self.mapping["members"])).values) or 1
        named = (n for n in side.names if has_role(n, "member") and not measured.table.find(n))
        for name in side.of_kind(("whole", "text"), named if gate else ()):
            # Every run has as many rows, which is not so if 'seed' is a yield.
            rows = np.unique(side.labels(name).codes, return_counts=True)[1]
            if len(rows) > 1 and rows.min() == rows.max() > 1:
                self.mapping["members"] = name
                self.assumed.append(f"{name!r} tells apart {len(rows)} runs of a stochastic model.")
                return len(rows)
        return 1

    def _guessed_variables(self, marked: list[Scored]) -> list[Scored]:
        roles = [self.mapping[key] for key in ("replicate", "members") if key in self.mapping]
        taken = self.keys | {name: name for name in roles}
        marked = [pair for pair in marked if pair.name not in taken]
        variables = guess_variables(self.files, self.join, taken, marked, self.assumed)
        self._say("The variables are", variables)
        return variables

    def _say(self, lead: str, pairs: list[Scored]) -> None:
        names = (
            f"{', '.join(measured)} as replicates (output: {own})"
            if len(measured) > 1
            else measured[0]
            + f" (output: {own})" * (fold_spelling(own) != fold_spelling(measured[0]))
            for measured, own in pairs
        )
        self.assumed.append(f"{lead}: {', '.join(names)}.")

    def _refuse_self_comparison(self) -> None:
        for measured, own in self.variables:
            if own in measured and self.files.are_one():
                raise self_comparison(own)

    def _settings(self, pair: Scored) -> dict[str, Any]:
        settings: dict[str, Any] = {}
        if len(pair.measured) > 1:
            settings["measured_column"] = list(pair.measured)
        elif self.files.simulated.table.find(pair.name) != pair.simulated:
            settings["simulated_column"] = pair.simulated
        ours = self.files.measured.table.units.get(pair.measured[0])
        theirs = self.files.simulated.table.units.get(pair.simulated)
        return settings | unit_setting(pair.name, ours, theirs, self.assumed)

    def _settle_replicates(self, settings: dict[str, dict[str, Any]], gate: bool) -> None:
        columns = [name for pair in self.variables for name in pair.measured]
        repeats = Repeats(self.files.measured, self.join.points, columns)
        if not len(repeats.points):
            for pair in self.variables:
                if found := summary_columns(self.files, pair, alone=len(columns) == 1):
                    settings[pair.name] |= found
                    self.assumed.append(
                        f"Each {pair.name} is a mean of {found['count']!r} replicates, with the "
                        f"SD {found['sd']!r}."
                    )
        elif "replicate" not in self.mapping:
            self.mapping["replicate"] = name = repeats.replicate({*self.keys, *columns})
            if not gate:
                raise repeats.error("Name all the keys or, if these are replicates, add:", name)
            self.assumed.append(
                f"Rows with the same keys, at {len(repeats.points)} of {self.join.points.size} "
                f"points, are replicates. {'No column' if name == 'rows' else repr(name)} tells "
                "them apart."
            )

    def _name_keys_alike(self) -> None:
        """A key has one name in a case. A date that was made from its parts keeps its own."""
        measured, simulated = self.files.measured, self.files.simulated
        for name, own in self.keys.items():
            if simulated.table.find(name) != own:
                if own in simulated.table.derived and name not in measured.table.derived:
                    measured.source.setdefault("rename", {})[name] = own
                    name = own
                else:
                    simulated.source.setdefault("rename", {})[own] = name
            self.mapping["keys"].append(name)

    def _settle_time(self, gap: str | None) -> None:
        """Name a time that holds no dates, so that a lag can be seen and gaps bridged."""
        keys, side = self.mapping["keys"], self.files.measured
        named = dict(zip(self.keys, keys, strict=True))
        times = [named[n] for n in side.of_kind(NUMBERS, self.keys) if has_role(n, "moment")]
        if not side.of_kind(["date"], self.keys) and (times or gap):
            self.mapping["time"] = (times or keys)[-1]
            self.assumed.append(f"{self.mapping['time']!r} orders each series in time.")
        if gap:
            self.mapping["interpolate"] = {"max_gap": gap}

    def _groups(self) -> Iterator[str]:
        points = self.join.points
        for name, labels in zip(self.mapping["keys"], points.keys.values(), strict=True):
            values = labels.values
            if values.dtype.kind == "M":
                name, values = f"year({name})", np.unique(values.astype("datetime64[Y]"))
            elif has_role(name, "moment", "calendar") and words(name) != "year":
                continue
            if 1 < len(values) <= min(_MOST_GROUPS, points.size / _LEAST_POINTS):
                yield name

    def _list_unused(self) -> None:
        side, used = self.files.measured, {*self.keys, self.mapping.get("replicate")}
        used |= {name for pair in self.variables for name in (*pair.measured, pair.simulated)}
        for settings in self.mapping["variables"].values():
            used |= {settings.get("sd"), settings.get("count")}
        own = (n for n in side.names if n not in used and not self.files.simulated.table.find(n))
        left = side.of_kind(("text", "whole", "float", "date", "faulty"), own)
        if left := [name for name in left if name not in side.table.derived]:
            self.assumed.append(f"Measured, but not in the output: {listing(left, 20)}.")
