"""What a rule declares, what it is shown, and what it may find."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, Literal, NamedTuple, TypeVar

from pytest_msd.cases.case import Case, Variable
from pytest_msd.cases.kinds import ConfigError, Kind
from pytest_msd.cases.loosening import describe_changed_setting
from pytest_msd.results import Failure, Statistics, VariableResult

if TYPE_CHECKING:
    from pytest_msd.change.difference import Difference
    from pytest_msd.pairing.extra_columns import ExtraColumn
    from pytest_msd.pairing.point_scores import PointScores
    from pytest_msd.pairing.protocol import Paired, Scores
    from pytest_msd.pairing.rows import PairedRows

T = TypeVar("T")


def _as_written(value: Any) -> Any:
    return value


@dataclass(frozen=True)
class Key(Generic[T]):
    """A key of a variable in msd.yaml.

    Attributes:
        kind: Reads its value, and states its schema.
        build: Turns that value into the rule's settings.
        inherited: Whether a case and `defaults` may set it too. Its value is then a mapping, and
            the three are merged entry by entry.
        looser: For each of the settings that is a bound, the direction in which it lets more pass.
            `audit` lists any change of the others.
    """

    name: str
    kind: Kind[Any]
    build: Callable[[Any], T] = _as_written
    inherited: bool = False
    looser: tuple[tuple[str, Literal["higher", "lower"]], ...] = ()

    def of(self, variable: Variable) -> T | None:
        """Return a variable's settings, or None if the key is absent or off."""
        settings: T | None = variable.rules.get(self.name)
        return settings

    def required(self, variable: Variable) -> T:
        """Return the settings of a variable that is known to have them."""
        settings: T = variable.rules[self.name]
        return settings


class Need(Enum):
    """What a rule needs of the paired data."""

    NOTHING = "It runs even if no point could be scored."
    SUMS = "It works on the statistics of the total and of groups, which either backend gives."
    POINTS = "It works on the points themselves, so a large grid is read as rows for it."


@dataclass
class Evidence:
    """All that a rule sees of one variable.

    Attributes:
        paired: The output beside the measurements.
        result: What the rules before this one have found. A rule does not change it.
        scores: Of the points that limits and tests judge: those not used for calibration. None if
            no point could be scored.
        baseline_name: Where a baseline that is absent belongs, from the YAML file's folder.
        baseline_points: How many points its baseline has. None if there is no baseline.
        difference: From that baseline. None if there is none, or if no point could be scored.
    """

    paired: "Paired"
    result: VariableResult
    scores: "Scores | None" = None
    baseline_name: str = ""
    baseline_points: int | None = None
    difference: "Difference | None" = None

    @property
    def case(self) -> Case:
        """The case that is checked."""
        return self.paired.case

    @property
    def variable(self) -> Variable:
        """The variable that is judged."""
        return self.paired.variable

    def as_points(self) -> tuple["PairedRows", "PointScores"]:
        """Return `paired` and `scores` with their points, for a rule that has `Need.POINTS`."""
        from pytest_msd.pairing.point_scores import PointScores
        from pytest_msd.pairing.rows import PairedRows

        assert isinstance(self.paired, PairedRows)
        assert isinstance(self.scores, PointScores)
        return self.paired, self.scores


class Note(NamedTuple):
    """Something that the user should know, which fails nothing."""

    text: str


class NewStatistics(NamedTuple):
    """Statistics to report, which limits can then bound."""

    statistics: Statistics


class Reported(NamedTuple):
    """The value for a field of the variable's result, such as 'f_test'."""

    field: Literal["drift", "f_test", "equivalence", "regression", "trial", "groups", "limits"]
    value: object


class Rescored(NamedTuple):
    """The scores that later rules judge, in place of those against the plain measurements."""

    scores: "Scores"


class ForFigures(NamedTuple):
    """Findings that only figures need, and that are made only if some are drawn."""

    find: Callable[[], Iterable["Finding"]]


Finding = Failure | Note | NewStatistics | Reported | Rescored | ForFigures


def add_finding(result: VariableResult, finding: Finding) -> None:
    """Write a finding into a result. `Rescored` and `ForFigures` are for the engine alone."""
    if isinstance(finding, Failure):
        result.failures.append(finding)
    elif isinstance(finding, Note):
        result.notes.append(finding.text)
    elif isinstance(finding, NewStatistics):
        result.statistics = result.statistics | finding.statistics
    elif isinstance(finding, Reported):
        setattr(result, finding.field, finding.value)


def _nothing(*_: object) -> tuple[()]:
    return ()


@dataclass(frozen=True, kw_only=True)
class Rule:
    """One way in which a variable is judged.

    Attributes:
        name: What its failures are called in the results.
        headline: The words between a variable's name and a failure's text.
        judge: Yields the findings, and changes nothing.
        keys: Its keys in msd.yaml.
        applies_if: Tells whether it judges a variable. By default it does where one of its keys is
            set, and always if it has no keys.
        is_gate: Whether setting one of its keys gives a variable something to check.
        lifted_by: The option that stores the output in spite of its failures, if any does.
        needs: Of the backend. The default is the safe one, at the cost of speed on large grids.
        setting_that_needs_points: For a rule that usually needs only sums: returns the name of a
            setting that needs more, if the variable has one.
        columns: Yields the further columns that it will ask for.
        conflicts: Yields what keeps it from judging a variable. Paths start at the variable.
        case_conflicts: The same for the keys of a case, where the paths start.
        loosened: Given the old case and a variable's old and new settings, yields how it was made
            easier to pass. The default goes by the `looser` of its keys.
    """

    name: str
    headline: str = ""
    judge: Callable[[Evidence], Iterable[Finding]]
    keys: tuple[Key[Any], ...] = ()
    applies_if: Callable[[Case, Variable], bool] | None = None
    is_gate: bool = True
    lifted_by: Literal["accept", "accept-worse"] | None = None
    needs: Need = Need.POINTS
    setting_that_needs_points: Callable[[Variable], str | None] | None = None
    columns: Callable[[Variable], Iterable["ExtraColumn"]] = _nothing
    conflicts: Callable[[Case, Variable], Iterable[ConfigError]] = _nothing
    case_conflicts: Callable[[Case], Iterable[ConfigError]] = _nothing
    loosened: Callable[[Case, Variable, Variable], Iterable[str]] | None = None

    @cached_property
    def _key_names(self) -> frozenset[str]:
        return frozenset(key.name for key in self.keys)

    def is_set(self, variable: Variable) -> bool:
        """Tell whether a variable has any of its keys."""
        return not self._key_names.isdisjoint(variable.rules)

    def applies(self, case: Case, variable: Variable) -> bool:
        """Tell whether it judges a variable."""
        if self.applies_if:
            return self.applies_if(case, variable)
        return not self.keys or self.is_set(variable)

    def key_that_needs_points(self, variable: Variable) -> str | None:
        """Return the key for which a variable that it judges must be paired as rows, if any."""
        if self.needs is Need.POINTS:
            return self.keys[0].name if self.keys else self.name
        if self.setting_that_needs_points:
            return self.setting_that_needs_points(variable)
        return None

    def describe_loosening(self, case: Case, old: Variable, new: Variable) -> Iterable[str]:
        """Yield how it was made easier to pass, for a variable that it used to judge."""
        if self.loosened:
            return self.loosened(case, old, new)
        return describe_loosened_keys(self.keys, old, new)


def describe_loosened_keys(keys: Iterable[Key[Any]], old: Variable, new: Variable) -> Iterator[str]:
    """Yield each change of these keys that is not plainly tighter."""
    for key in keys:
        yield from describe_changed_setting(key.name, key.of(old), key.of(new), dict(key.looser))
