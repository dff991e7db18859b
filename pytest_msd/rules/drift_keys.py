"""The key `drift`: its limits, and what they cannot be combined with."""

from collections.abc import Iterator

from msgspec import Struct

from pytest_msd.cases.case import Case, Variable
from pytest_msd.cases.kinds import ConfigError, Fields, either, record
from pytest_msd.cases.scalars import number, or_off, or_on, share
from pytest_msd.rules.rule import Key


class DriftLimits(Struct, frozen=True):
    """How far MSD may rise from the best that was accepted."""

    total: float = 0.05
    """As a share of that MSD."""
    group: float | None = 0.25
    """The same for each group. None if groups are not judged."""
    ignore_below: float = 0.0
    """A smaller rise in RMSD is no change. It is in the variable's unit."""


def _keep_set_limits(fields: Fields) -> Fields:
    """Drop what was set to null. A `group` of None is kept, since that is how `off` reads."""
    return {key: value for key, value in fields.items() if key == "group" or value is not None}


RISE = share("a percentage such as 5%, or off", lambda value: value >= 0)
_ALL_LIMITS = record(
    {
        "total": RISE.about("How far the variable's MSD may rise. The default is 5%."),
        "group": or_off(RISE).about("How far a group's MSD may rise. The default is 25%."),
        "ignore_below": number("a size of zero or more", lambda value: value >= 0).about(
            "A smaller rise in RMSD is no change. It is in the variable's unit."
        ),
    },
    "{total: 5%, group: 25%}",
).then(_keep_set_limits)
DRIFT = Key(
    "drift",
    or_off(or_on(either(RISE.then(lambda total: {"total": total}), _ALL_LIMITS)))
    .titled("drift")
    .about("How far MSD may rise above the baseline's."),
    build=lambda fields: DriftLimits(**fields),
    inherited=True,
    looser=(("total", "higher"), ("group", "higher"), ("ignore_below", "higher")),
)


def has_drift(case: Case, variable: Variable) -> bool:
    """Tell whether a variable is judged against a baseline."""
    return DRIFT.name in variable.rules


def find_conflicts(case: Case, variable: Variable) -> Iterator[ConfigError]:
    """Refuse a floor in the variable's unit where RMSD is in another."""
    if variable.transform and DRIFT.required(variable).ignore_below:
        yield ConfigError(
            f"'ignore_below' is in the variable's unit, and after {variable.transform.kind} its "
            "RMSD is not. Remove 'transform', or set `ignore_below: 0` for this variable.",
            "drift",
            "ignore_below",
        )


def find_case_conflicts(case: Case) -> Iterator[ConfigError]:
    """Refuse weights for a stochastic model."""
    if case.weights and case.members:
        yield ConfigError(
            "the test of drift against the members' noise counts all points equally. Remove "
            "'weights', or set `drift: off`.",
            "weights",
        )
