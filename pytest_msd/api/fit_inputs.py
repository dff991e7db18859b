"""The arguments that the tests of fit share, checked and turned into replicates."""

from typing import Any, NamedTuple, get_args

import numpy as np

from pytest_msd.api.inputs import Pairs, pair_arrays
from pytest_msd.api.values import to_floats
from pytest_msd.errors import InputError, plural, suggestion
from pytest_msd.stats.noise import Variance
from pytest_msd.stats.replicates import Replicates, is_valid_count
from pytest_msd.stats.scores import LARGEST, TOO_LARGE
from pytest_msd.tables.table import Floats, Mask


class FitInputs(NamedTuple):
    """The measured points, and what is known of their error."""

    pairs: Pairs
    replicates: Replicates
    variance: Variance
    known_sd: Floats | None
    """Of one measurement at each point, if the caller stated it."""
    block_table: Floats | None
    """Points by blocks, if the caller said that the replicates are blocks."""


def read_fit_inputs(
    simulated: Any,
    measured: Any,
    variance: Variance,
    sd: Any,
    count: Any,
    measurement_error: Any,
    blocks: bool,
) -> FitInputs:
    """Check and pair the arguments that `f_test` describes."""
    _check_options(variance, measurement_error, blocks)
    error_is_share = isinstance(measurement_error, str)
    if error_is_share:
        measurement_error = _parse_percentage(measurement_error)

    pairs = pair_arrays(
        simulated, measured, sd=sd, count=count, measurement_error=measurement_error
    )
    _require_squarable(pairs.simulated)
    _require_squarable(pairs.measured if pairs.replicates is None else pairs.replicates.reshape(-1))
    columns = {name: to_floats(values, name) for name, values in pairs.alongside.items()}

    known_sd = columns.get("measurement_error")
    if known_sd is not None and error_is_share:
        known_sd = known_sd * np.abs(pairs.measured)
    if sd is None and count is None:
        replicates = pairs.cells
    else:
        replicates = _read_summary(pairs, columns.get("sd"), columns.get("count"), known_sd)

    if blocks and (pairs.replicates is None or known_sd is not None or variance == "unequal"):
        raise InputError(
            "the tests for blocks estimate one variance from a column of measured for each "
            "block. Give that table, without measurement_error or variance='unequal'."
        )
    block_table = pairs.replicates if blocks else None
    return FitInputs(pairs, replicates, variance, known_sd, block_table)


def _check_options(variance: Variance, measurement_error: Any, blocks: bool) -> None:
    if variance not in get_args(Variance):
        advice = suggestion(str(variance), get_args(Variance))
        raise InputError(f"unknown variance {variance!r}. {advice}")
    if not isinstance(blocks, bool | np.bool_):
        raise InputError(f"blocks is {blocks!r:.40}. Give True if measured's columns are blocks.")
    if measurement_error is not None and variance != "auto":
        raise InputError("measurement_error states the variance. Remove it, or variance.")


def _parse_percentage(text: str) -> float:
    """Return 0.1 for '10%'."""
    stripped = text.rstrip()
    if stripped.endswith("%"):
        try:
            return float(stripped.removesuffix("%")) / 100
        except ValueError:
            pass
    raise InputError(f"measurement_error is {text!r}. Give an SD as a number, or as in '10%'.")


def _require_squarable(values: Floats) -> None:
    # fmax and fmin pass over the NaN that pads replicates.
    if np.fmax.reduce(values) > LARGEST or np.fmin.reduce(values) < -LARGEST:
        raise InputError(TOO_LARGE)


def _read_summary(
    pairs: Pairs, sd: Floats | None, count: Floats | None, known_sd: Floats | None
) -> Replicates:
    """Take the measurements as the means of `count` replicates, with a sample or a known SD."""
    if pairs.replicates is not None:
        raise InputError(
            "measured holds the replicates, so sd and count are not needed. Drop them."
        )
    if count is None:
        raise InputError(
            "sd needs count, the number of replicates behind each mean. "
            "For a known SD of single measurements, give measurement_error instead."
        )
    if (sd is None) == (known_sd is None):
        raise InputError("count goes with either sd or measurement_error. Give one of the two.")
    if sd is None:
        sd = np.full(len(count), np.nan)
    _refuse_values("count", count, ~is_valid_count(count), "a whole number from 1", pairs)
    # A missing SD is allowed here, since a point with one replicate has none.
    _refuse_values("sd", sd, (sd < 0) | (sd > LARGEST), "finite and not negative", pairs)
    return Replicates.from_summary(pairs.measured, sd, count)


def _refuse_values(name: str, values: Floats, bad: Mask, wanted: str, pairs: Pairs) -> None:
    """Raise an error that names the first bad point, if there is one."""
    if bad.any():
        first = int(bad.argmax())
        raise InputError(
            f"{name} must be {wanted}, and is not at {plural(int(bad.sum()), 'point')}: "
            f"{pairs.name(first)} has {values[first]:g}. Correct it."
        )
