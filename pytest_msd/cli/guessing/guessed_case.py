"""The case that is being guessed, and the steps that tables and grids share."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pytest_msd.cli.guessing.joining import ColumnPairs, RowJoin
from pytest_msd.cli.source_flags import ask_user
from pytest_msd.errors import InputError
from pytest_msd.spelling import fold_spelling


@dataclass(frozen=True)
class VariableColumns:
    """The columns of one variable. Several measured ones are its replicates."""

    measured: Sequence[str]
    simulated: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Keys of msd.yaml that a simulator's conventions call for."""

    @property
    def has_own_output(self) -> bool:
        """Whether its column is in another file than the case's output."""
        return "simulated" in self.settings

    @property
    def name(self) -> str:
        """What the variable is called."""
        return self.measured[0] if len(self.measured) == 1 else self.simulated

    def spell(self) -> str:
        """Name the columns as --variables takes them."""
        if list(self.measured) == [self.simulated]:
            return self.simulated
        return f"{','.join(self.measured)}={self.simulated}"

    def describe(self) -> str:
        """Name the columns for the list of assumptions."""
        if len(self.measured) > 1:
            return f"{', '.join(self.measured)} as replicates (output: {self.simulated})"
        return _describe_pair(self.name, self.simulated)


@dataclass
class GuessedCase:
    """A case, and what was assumed to reach it."""

    mapping: dict[str, Any]
    """The case as msd.yaml would have it. Its keys are written in the order of their adding."""
    assumed: list[str] = field(default_factory=list)
    """A sentence for each choice that the user did not make."""
    join: RowJoin | None = None
    """How the rows pair. None for grids, whose values are not read."""
    stated_units: dict[str, tuple[str | None, str | None]] = field(default_factory=dict)
    """For each variable, the unit that the measurements state and the one that the output does."""
    assumed_scales: dict[str, str] = field(default_factory=dict)
    """For each variable whose `scale` is a guess, the sentence that says so."""
    left_out: dict[str, str] = field(default_factory=dict)
    """For each measured column that cannot be scored, the sentence that says why."""

    def note_pairs(self, lead: str, pairs: ColumnPairs) -> None:
        """Say which columns were paired, after a lead such as 'Rows are paired on'."""
        described = [_describe_pair(name, output_name) for name, output_name in pairs.items()]
        self.assumed.append(f"{lead}: {', '.join(described)}.")

    def assume_groups(self, groups: list[str]) -> None:
        """Add groupings that the user did not ask for, if there are any."""
        if groups:
            self.mapping["groups"] = groups
            self.assumed.append(f"Drift is also judged in each group of: {', '.join(groups)}.")

    def rename_column(self, side: str, old: str, new: str) -> None:
        """Have the 'measured' or the 'simulated' source rename a column."""
        self.mapping[side].setdefault("rename", {})[old] = new


def collect_columns(variables: Iterable[VariableColumns]) -> set[str]:
    """Return the columns of both files that these variables use."""
    return {name for variable in variables for name in (*variable.measured, variable.simulated)}


def explain_self_comparison(name: str) -> InputError:
    """Return the error for a column that is both sides of a variable."""
    return ask_user(
        f"{name!r} would be scored against itself, which can never fail. Name another "
        "file, or pair two columns of this one: --variables MEASURED=SIMULATED"
    )


def _describe_pair(name: str, output_name: str) -> str:
    if fold_spelling(name) == fold_spelling(output_name):
        return name
    return f"{name} (output: {output_name})"
