"""One of the two files, as the guesses see it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from pytest_msd.cases.sources import parse_source
from pytest_msd.cli.guessing.names import is_key_name, words
from pytest_msd.errors import InputError
from pytest_msd.formats import open_table
from pytest_msd.pairing.selection import select_rows
from pytest_msd.tables.labels import sort_labels, take_rows
from pytest_msd.tables.options import ReadOptions
from pytest_msd.tables.table import Floats, Labels
from pytest_msd.tables.times import dates_as_days
from pytest_msd.text import wrap

_SETTING = re.compile(r"\b(missing|date_format|sheet|table|decimal|encoding|format|rename)[':]")


def question(text: str, *lines: str) -> InputError:
    """Return the error for what cannot be guessed safely, with lines that show the way out."""
    wrapped = wrap(f"error: {text}")
    return InputError("\n".join([*wrapped, *lines]).removeprefix("error: "))


def are_one(*sources: dict[str, Any]) -> bool:
    """Tell whether two sources are the same rows of the same file."""
    first, second = (source | {"path": Path(source["path"]).resolve()} for source in sources)
    return first == second


def self_comparison(name: str) -> InputError:
    """Return the error for a column that is both sides of a variable."""
    return question(
        f"{name!r} would be scored against itself, which can never fail. Name another "
        "file, or pair two columns of this one: --variables MEASURED=SIMULATED"
    )


def unit_setting(
    name: str, ours: str | None, theirs: str | None, assumed: list[str]
) -> dict[str, Any]:
    """Return a variable's 'unit' if either file states one, and say so if the two differ."""
    if ours and theirs and ours != theirs:
        assumed.append(
            f"{name} is measured in {ours} and simulated in {theirs}, which are taken to "
            "be one unit. If they are not, give it a 'scale' in msd.yaml."
        )
    return {"unit": unit} if (unit := ours or theirs) else {}


class Side:
    """`name` is 'measured' or 'simulated'. `rows` are those that its `where` keeps."""

    def __init__(self, name: str, path: str, settings: Sequence[str] | None) -> None:
        self.name = name
        self.source = source_of(path, settings)
        source = parse_source(self.source)
        with self._naming_the_flag():
            self.table = table = open_table(source.path, ReadOptions.of(source))
            self.rows = np.arange(table.read().size)
            if source.where:
                self.rows = self.rows[select_rows(table, source.where)]
        self.origin, self.names = table.origin, table.names
        if not len(self.rows):
            raise InputError(f"{self.origin} has no rows of data.")
        self._kinds: dict[str, str] = {}

    def of_kind(self, kinds: Sequence[str], among: Iterable[str]) -> list[str]:
        """Return the columns whose `kind` is one of these."""
        names = list(among)
        with suppress(InputError):
            self.table.columns([name for name in names if name not in self._kinds])  # One pass.
        return [name for name in names if self.kind(name) in kinds]

    def kind(self, name: str) -> str:
        """Return 'text', 'date', 'whole', 'float', 'empty', or 'faulty' if it cannot be typed."""
        if name not in self._kinds:
            self._kinds[name] = self._kind(name)
        return self._kinds[name]

    def labels(self, name: str) -> Labels:
        """Return a column as a key."""
        with self._naming_the_flag():
            return sort_labels(take_rows(self.table.read([name]).labels[name], self.rows))

    def numbers(self, name: str) -> Floats:
        """Return a column as a variable, with dates in days."""
        with self._naming_the_flag():
            return dates_as_days(self.table.read(numbers=[name]).numbers[name])[self.rows]

    def has_few_values(self, name: str) -> bool:
        """Tell whether a column repeats its values as a treatment does, and no measurement."""
        return 2 * len(np.unique(self.numbers(name))) <= len(self.rows)

    def column(self, text: str) -> str:
        """Return the column that the user means, who may leave out its unit."""
        alike = [name for name in self.names if words(name) == words(text)]
        return self.table.find(text) or (alike[0] if len(alike) == 1 else self.table.require(text))

    def drop_rows_without_values(self) -> None:
        """Forget blank rows and remarks, whose keys may be empty."""
        others = (name for name in self.names if not is_key_name(name))
        if names := self.of_kind(("whole", "float", "date"), others):
            columns = self.table.columns(names).values()
            filled = np.any([column == column for column in columns], axis=0)[self.rows]
            self.rows = self.rows[filled] if filled.any() else self.rows

    def _kind(self, name: str) -> str:
        try:
            values = self.table.column(name)
        except InputError:
            return "faulty"
        if values.dtype.kind == "O":
            return "text" if (values != "").any() else "empty"
        if not len(values := values[values == values]):
            return "empty"
        if values.dtype.kind == "M":
            return "date"
        return "whole" if (values == values.round()).all() else "float"

    @contextmanager
    def _naming_the_flag(self) -> Iterator[None]:
        """A reader's way out is a key of msd.yaml, which does not exist yet."""
        try:
            yield
        except InputError as error:
            if not (found := _SETTING.search(str(error))):
                raise
            flag = f"--{self.name}-with {found[1]}={'OLD:NEW' if found[1] == 'rename' else 'VALUE'}"
            raise InputError(f"{error}\nOn the command line, that is: {flag}") from None


def source_of(path: str, pairs: Sequence[str] | None) -> dict[str, Any]:
    """Return a source as msd.yaml would have it, from its path and settings such as sheet=2012."""
    settings: dict[str, Any] = {"path": path}
    for pair in pairs or ():
        key, equals, value = pair.partition("=")
        column, colon, other = value.partition(":")
        if not equals or key == "path" or (key in ("rename", "where") and not colon):
            raise question(
                f"{pair!r} is not a setting such as missing=-99, sheet=2012, rename=OLD:NEW or "
                "where=COLUMN:VALUE."
            )
        if key == "rename":
            settings.setdefault(key, {})[column] = other
        elif key == "where":
            settings.setdefault(key, {}).setdefault(column, []).append(other)
        elif key == "missing":
            settings.setdefault(key, []).append(value)
        else:
            settings[key.replace("-", "_")] = value
    return settings
