"""The mapping of a case, from two tables and whatever the user has said."""

import re
from argparse import Namespace
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from pytest_msd.cli.guessing.keys import Candidates, Pairing, kind_of, replicate_of
from pytest_msd.config import parse_source
from pytest_msd.errors import InputError, listing, plural
from pytest_msd.pairing.labels import texts
from pytest_msd.readers import ReadOptions, open_table
from pytest_msd.table import Table, fold

_DECORATION = re.compile(
    r"\s*[\[(].*|^(obs|observed|meas|measured|sim|simulated|pred|predicted|model)[\W_]+"
    r"|[\W_]*(obs|observed|meas|measured|sim|simulated|pred|predicted|model|mod)$"
)
_WIDE = re.compile(r"(rep|replicate|plot|block|r)[\W_]*\d+", re.I)
_MEMBERS = re.compile(r"seed|member|ensemble|reali[sz]ation", re.I)
_MOST_GROUPS = 100


class Guess:
    """`mapping` is the case as it would be written, and `assumed` says what was not given."""

    def __init__(self, options: Namespace, simulated: str) -> None:
        self.mapping: dict[str, Any] = {
            "measured": {"path": options.measured, **_settings(options.measured_with)},
            "simulated": {"path": simulated, **_settings(options.simulated_with)},
        }
        self.assumed: list[str] = []
        self.measured, self.simulated = self._open("measured"), self._open("simulated")
        self._name_dates_alike()
        self._shared = self._shared_columns()
        given = dict(self._pair(text) for text in options.variables or ())
        told = [self.measured.require(name) for name in options.keys or ()]
        for name in told:
            self.simulated.require(name)
        possible = {k: v for k, v in self._shared.items() if k not in given}
        self._candidates = Candidates(self.measured, self.simulated, possible, self._rows(given))
        self.keys = told or self._guessed_keys()
        self.mapping["keys"] = self.keys
        if options.replicate:
            self.mapping["replicate"] = options.replicate
        if options.groups:
            self.mapping["groups"] = options.groups
        self.variables: dict[str, dict[str, Any]] = {
            name: {"simulated_column": own} if fold(own) != fold(name) else {}
            for name, own in given.items()
        } or self._guessed_variables()
        self.mapping["variables"] = self.variables

    def complete(self) -> None:
        """Also guess the replicates, members and groups, and leave out what was never simulated."""
        if not set(self.keys) <= set(self._candidates.ours):
            return
        pairing, mapping = self._candidates.pairing(self.keys), self.mapping
        if "replicate" not in mapping and self._repeats(pairing):
            others = [name for name in self.measured.names if name not in self._shared]
            name = replicate_of(self.measured, self._candidates.rows, pairing.points, others)
            mapping["replicate"] = name
            told = "nothing tells them apart" if name == "rows" else f"{name!r} tells them apart"
            self.assumed.append(f"Rows with the same keys are replicates; {told}.")
        members = [
            n for n in self.simulated.names if _MEMBERS.fullmatch(n) and n not in self._shared
        ]
        if pairing.rows_per_point.max() > 1 and members:
            mapping["members"] = members[0]
            self.assumed.append(f"{members[0]!r} tells apart the runs of a stochastic model.")
        if "groups" not in mapping and (groups := list(self._groups())):
            mapping["groups"] = groups
            self.assumed.append(f"Drift is also judged in each group of: {', '.join(groups)}.")
        if pairing.matched.any() and not pairing.matched.all():
            self._narrow(pairing)

    def _open(self, side: str) -> Table:
        source = parse_source(self.mapping[side])
        return open_table(source.path, ReadOptions.of(source))

    def _pair(self, text: str) -> tuple[str, str]:
        name, _, own = (text, "", "") if self.measured.find(text) else text.partition("=")
        return self.measured.require(name), self.simulated.require(own or name)

    def _shared_columns(self) -> dict[str, str]:
        exact = set(self.measured.names) & set(self.simulated.names)
        found = {name: self.simulated.find(name) for name in self.measured.names}
        return {
            name: own for name, own in found.items() if own and (name in exact or own not in exact)
        }

    def _name_dates_alike(self) -> None:
        ours, theirs = (
            [name for name in table.names if _kind(table, name) == "M"]
            for table in (self.measured, self.simulated)
        )
        alone = len(ours) == len(theirs) == 1
        if alone and not (self.simulated.find(ours[0]) or self.measured.find(theirs[0])):
            self.mapping["simulated"].setdefault("rename", {})[theirs[0]] = ours[0]
            self.simulated = self._open("simulated")
            self.assumed.append(f"The output's {theirs[0]!r} is the measurements' {ours[0]!r}.")

    def _rows(self, variables: Sequence[str] | dict[str, str]) -> np.ndarray:
        """Return the rows that have a measurement, as far as that can be told yet."""
        table = self.measured
        names = list(variables) or [name for name in table.names if _kind(table, name) == "f"]
        values = table.read(numbers=names)
        filled = [column == column for column in values.numbers.values()]
        rows = np.flatnonzero(np.any(filled, axis=0)) if filled else np.arange(values.size)
        if not len(rows):
            raise InputError(f"{table.origin} has no measurements.")
        return rows

    def _guessed_keys(self) -> list[str]:
        if not (keys := self._candidates.choose()):
            raise InputError(
                f"no column pairs the rows of {self.measured.origin} "
                f"({listing(self.measured.names)}) with those of {self.simulated.origin} "
                f"({listing(self.simulated.names)}). Name the keys with --keys, and any that the "
                "output calls otherwise with --simulated-with rename=ITS_NAME:OUR_NAME."
            )
        self.assumed.append(f"Rows are paired on: {', '.join(keys)}.")
        return keys

    def _guessed_variables(self) -> dict[str, dict[str, Any]]:
        taken = {*self.keys, self.mapping.get("replicate")}
        shared = [name for name in self._shared if name not in taken and self._is_scored(name)]
        usable = set(self.keys) <= set(self._candidates.ours)
        differing = [
            name for name in shared if not (usable and self._candidates.agree(name, self.keys))
        ]
        variables: dict[str, dict[str, Any]] = {name: {} for name in differing}
        variables |= self._named_otherwise(alone=not variables, taken=taken)
        variables = variables or {n: {} for n in shared if _kind(self.measured, n) != "M"}
        if not variables:
            raise InputError(
                f"no measured column ({listing(self.measured.names)}) has the name of a simulated "
                f"one ({listing(self.simulated.names)}). Pair them: --variables MEASURED=SIMULATED"
            )
        names = [
            f"{name} (as {own['simulated_column']})" if "simulated_column" in own else name
            for name, own in variables.items()
        ]
        self.assumed.append(f"The variables are: {', '.join(names)}.")
        return variables

    def _is_scored(self, name: str) -> bool:
        """Tell whether a shared column holds measurements. A slip in one is an error."""
        if "O" in (_kind(self.measured, name), _kind(self.simulated, self._shared[name])):
            if "f" not in (_kind(self.measured, name), _kind(self.simulated, self._shared[name])):
                return False
            self.simulated.read(numbers=[self._shared[name]])
        values = self.measured.read(numbers=[name]).numbers[name]
        return bool((values == values).any())

    def _named_otherwise(self, alone: bool, taken: set[str | None]) -> dict[str, dict[str, Any]]:
        """Pair such columns as Q_obs and Q_sim or, if there is nothing else, the only two left."""
        used = {*self._shared, *self._shared.values(), *taken}
        ours, theirs = (
            [name for name in table.names if name not in used and _kind(table, name) in "fi?"]
            for table in (self.measured, self.simulated)
        )
        stems = {_DECORATION.sub("", fold(name)): name for name in theirs}
        pairs = {n: stems[stem] for n in ours if (stem := _DECORATION.sub("", fold(n))) in stems}
        if len(set(pairs.values())) < len(pairs):
            return {}
        if alone and not pairs and len(theirs) == 1:
            if len(wide := list(filter(_WIDE.fullmatch, ours))) > 1:
                return {theirs[0]: {"measured_column": wide}}
            pairs = dict.fromkeys(ours, theirs[0]) if len(ours) == 1 else {}
        return {name: {"simulated_column": own} for name, own in pairs.items()}

    def _repeats(self, pairing: Pairing) -> bool:
        names = [own.get("measured_column", [name])[0] for name, own in self.variables.items()]
        for values in self.measured.read(numbers=names).numbers.values():
            own = values[self._candidates.rows]
            if np.bincount(pairing.points.of_row[own == own]).max(initial=0) > 1:
                return True
        return False

    def _groups(self) -> Iterator[str]:
        for name in self.keys:
            values = self._candidates.ours[name].values
            if values.dtype.kind == "M":
                name, values = f"year({name})", np.unique(values.astype("datetime64[Y]"))
            elif len(self.keys) == 1 or self._candidates.kinds[name] == "f":
                continue
            if 1 < len(values) <= min(_MOST_GROUPS, len(self._candidates.rows) / 8):
                yield name

    def _narrow(self, pairing: Pairing) -> None:
        """Select the treatments and the period that were simulated."""
        where: dict[str, Any] = {}
        for name in self.keys:
            labels = self._candidates.ours[name]
            run, names = np.unique(labels.codes[pairing.matched]).tolist(), texts(labels)
            if labels.values.dtype.kind == "M" or len(run) > _MOST_GROUPS // 5:
                if labels.values.dtype.kind != "O" and (run[0], run[-1]) != (0, len(names) - 1):
                    where[name] = {"from": names[run[0]], "to": names[run[-1]]}
            elif self._candidates.pairing([name]).matched.sum() < len(labels.codes):
                where[name] = [names[code] for code in run]
            if name in where and self._explains(pairing, name, run):
                where = {name: where[name]}
                break
        if where:
            self.mapping["measured"]["where"] = where
            self.assumed.append(
                f"The output has no row for {plural(int((~pairing.matched).sum()), 'measured row')}"
                f", so 'where' keeps only the {' and '.join(where)} that it covers."
            )

    def _explains(self, pairing: Pairing, name: str, run: list[int]) -> bool:
        return not np.isin(self._candidates.ours[name].codes[~pairing.matched], run).any()


def _kind(table: Table, name: str) -> str:
    try:
        return kind_of(table, name)
    except InputError:
        return "?"


def _settings(pairs: Sequence[str] | None) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for pair in pairs or ():
        key, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f"{pair!r} is not KEY=VALUE, as in missing=-99 or sheet=2012.")
        if key == "rename":
            settings.setdefault(key, {}).update([value.rpartition(":")[::2]])
        elif key == "missing":
            settings.setdefault(key, []).append(value)
        else:
            settings[key.replace("-", "_")] = value
    return settings
