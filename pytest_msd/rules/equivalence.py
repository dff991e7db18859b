"""The rule `equivalence`: the data must show that the model's true error is below a tolerance."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

import numpy as np
from msgspec import Struct

from pytest_msd.cases.case import Case, Variable
from pytest_msd.cases.kinds import ConfigError, record, without_nulls
from pytest_msd.cases.scalars import choice, number, or_off, share
from pytest_msd.errors import InputError
from pytest_msd.rules import significance
from pytest_msd.rules.rule import (
    Evidence,
    Finding,
    Key,
    NewStatistics,
    Reported,
    Rule,
    describe_loosened_keys,
)
from pytest_msd.tables.labels import number_values
from pytest_msd.tables.table import Floats

if TYPE_CHECKING:
    from pytest_msd.pairing.sample import Sample


class EquivalenceSettings(Struct, frozen=True):
    """The largest true RMS error that is acceptable, and how sure the test must be of it."""

    tolerance: float
    alpha: float = 0.05
    variance: Literal["equal", "unequal"] | None = None
    """None if it was not given, which is taken as unequal."""


_SETTINGS = record(
    {
        "tolerance": number("a number above zero", lambda value: value > 0).about(
            "The largest true RMS error that is acceptable."
        ),
        "alpha": share("a probability under 0.5, such as 0.05", lambda value: 0 < value < 0.5),
        "variance": choice("equal", "unequal").about("Of the replicates."),
    },
    "{tolerance: 0.5, alpha: 0.05}",
    required=("tolerance",),
)
EQUIVALENCE = Key(
    "equivalence",
    or_off(_SETTINGS).about("Pass only on evidence that the error is small."),
    build=lambda fields: EquivalenceSettings(**without_nulls(fields)),
    looser=(("tolerance", "higher"), ("alpha", "higher")),
)


def check_equivalence(evidence: Evidence) -> Iterator[Finding]:
    """Report the test and the corrected MSD, and fail unless the verdict is 'equivalent'."""
    from pytest_msd.stats.equivalence import equivalence, equivalence_failure

    settings = EQUIVALENCE.required(evidence.variable)
    _, scores = evidence.as_points()
    sample = scores.sample
    blocks = sample.case.blocks
    try:
        test = equivalence(
            scores.simulated,
            sample.replicates,
            tolerance=settings.tolerance,
            alpha=settings.alpha,
            variance=settings.variance or "unequal",
            sd=sample.known_sd(),
            table=significance.values_by_block(sample) if blocks else _lay_out_replicates(sample),
            blocks=blocks,
        )
    except InputError as error:
        yield from significance.fail_as_incomputable("equivalence", error)
        return
    yield Reported("equivalence", test)
    yield NewStatistics({"msd_corrected": test.msd_corrected})
    yield from significance.fail_with("equivalence", equivalence_failure(test))


def _lay_out_replicates(sample: "Sample") -> Floats | None:
    """Return the measurements as points by named replicates, if those could be blocks."""
    from pytest_msd.stats.possible_blocks import could_be_blocks

    if sample.replicate is None:
        return None
    columns, names = number_values(sample.replicate)
    points = len(sample.points)
    # Asked first, since plots that each have their own name would make a vast, empty table.
    if not could_be_blocks(points, len(names), len(sample.values)):
        return None
    table = np.full((points, len(names)), np.nan)
    table[sample.owner, columns] = sample.values
    return table


def _find_conflicts(case: Case, variable: Variable) -> Iterator[ConfigError]:
    variance = EQUIVALENCE.required(variable).variance
    yield from significance.conflicts_with_weights(case, "equivalence")
    yield from significance.conflicts_over_error(case, variable, "equivalence", variance)


def _describe_loosening(case: Case, old: Variable, new: Variable) -> Iterator[str]:
    yield from significance.describe_changed_error(old, new)
    yield from describe_loosened_keys([EQUIVALENCE], old, new)


RULE = Rule(
    name="equivalence",
    headline="fails the equivalence test",
    judge=check_equivalence,
    keys=(EQUIVALENCE,),
    conflicts=_find_conflicts,
    loosened=_describe_loosening,
)
