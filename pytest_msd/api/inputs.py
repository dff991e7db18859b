"""Arrays as callers pass them, turned into pairs of finite float64 values."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pytest_msd.api.labels import LabelColumn, PointGroups, missing_label
from pytest_msd.api.values import (
    are_same_labels,
    as_array,
    is_pandas,
    is_xarray,
    name_places,
    spread_over_points,
    to_floats,
)
from pytest_msd.errors import InputError, plural
from pytest_msd.grids.unread import read_if_unread
from pytest_msd.pairing.matching import TABLE_POLICY, XARRAY_POLICY, to_measured_precision
from pytest_msd.stats.replicates import Replicates, summarise_replicate_table
from pytest_msd.tables.table import Array, Floats, Mask

NOTHING_MEASURED = "there is nothing to compare: measured is empty, or all NaN or masked."
BAD_WEIGHTS = (
    "weights must be finite and not negative at every measured point. "
    "To leave a point out, give it the weight 0."
)
NO_WEIGHT = "there is nothing to compare: the weights are 0 at every measured point."
NO_GROUP = "`by` is NaN at every measured point, so there is no group. Check it."


class Pairs(NamedTuple):
    """The measured points, flattened, each with its simulated value."""

    simulated: Floats
    measured: Floats
    """The mean, where there are replicates."""
    replicates: Floats | None
    """Points by replicates, padded with NaN."""
    alongside: dict[str, Array]
    """The other arrays at these points, in their own types. `to_floats` makes floats of one."""
    kept: Array
    """Which of the caller's points were measured, in their shape."""
    dated: bool
    axes: Sequence[Any]
    """The labels along each axis, if the measurements have them."""
    summary: Replicates | None
    """The summary of the replicates, if there are any."""
    groups: PointGroups | None = None
    """The groups of `by`, if it was given."""

    def name(self, point: int) -> str:
        """Name the point at a position, as the caller would index it."""
        place = np.flatnonzero(self.kept)[point : point + 1]
        return name_places(place, self.kept.shape, self.axes)

    @property
    def cells(self) -> Replicates:
        """The mean, variance and count of each point's replicates."""
        return self.summary or summarise_replicate_table(self.measured[:, None])


class _InMeasuredOrder(NamedTuple):
    """The arguments of `pair_arrays`, once they pair by position."""

    measured: Any
    others: dict[str, Any]
    axes: Sequence[Any] = ()
    lacks_group: Mask | None = None
    """The labels that a pandas `by` has no row for."""


def pair_arrays(simulated: Any, measured: Any, by: Any = None, **alongside: Any) -> Pairs:
    """Pair by position, or by label if both sides have labels, and drop what was not measured.

    Args:
        simulated: A value for each point.
        measured: The same shape, or one more last axis for replicates.
        by: Each point's group, or None.
        **alongside: Arrays with a value for every point, or one value for all, or None. A point
            whose `weights` is zero is dropped too, whatever was simulated there.

    Raises:
        InputError: If the two do not pair, or a measured point has no finite simulated value.
    """
    simulated, measured = read_if_unread(simulated), read_if_unread(measured)
    policy = XARRAY_POLICY if is_xarray(measured) or is_xarray(simulated) else TABLE_POLICY
    if policy is TABLE_POLICY:
        refuse_column_name("by", by)
        for name in ("cluster", "site"):
            refuse_column_name(name, alongside.get(name))
    group_column = LabelColumn("by", by)
    optional = {"by": group_column.to_pair, **alongside}
    given = {
        name: read_if_unread(values) for name, values in optional.items() if values is not None
    }
    ordered = _put_in_measured_order(measured, {"simulated": simulated, **given})
    pairs = _pair_by_position(ordered.measured, ordered.others, ordered.axes)
    if by is None:
        return pairs

    if ordered.lacks_group is not None and (ordered.lacks_group & pairs.kept).any():
        raise missing_label("by")
    groups = group_column.groups(pairs.alongside["by"], policy)
    if not groups.labels:
        raise InputError(NO_GROUP)
    return pairs._replace(groups=groups)


def refuse_column_name(name: str, labels: Any) -> None:
    """Refuse one text for the labels of all points, which would put them all in one group."""
    if isinstance(labels, str):
        raise InputError(
            f"{name} is {labels!r}, but only xarray objects have coordinates to name. Give each "
            f"point's label, as in {name}=table[{labels!r}]."
        )


def count_from_start_of_year(pairs: Pairs) -> Pairs:
    """Turn dates into days of the measured date's year, as a case does. Numbers are kept."""
    if not pairs.dated:
        return pairs
    from pytest_msd.tables.times.origins import choose_first_month, find_day_zero

    first_month = choose_first_month(
        pairs.measured if pairs.replicates is None else pairs.replicates
    )
    day_zero = find_day_zero(pairs.measured, first_month)
    measured = pairs.measured - day_zero
    summary = pairs.summary
    if summary is not None:
        summary = Replicates(measured, summary.variance, summary.count)
    return pairs._replace(
        simulated=pairs.simulated - day_zero,
        measured=measured,
        replicates=None if pairs.replicates is None else pairs.replicates - day_zero[:, None],
        summary=summary,
    )


def _put_in_measured_order(measured: Any, given: dict[str, Any]) -> _InMeasuredOrder:
    """Match the labels of the arguments that have them with those of the measurements."""
    if is_xarray(measured) or is_xarray(given["simulated"]):
        from pytest_msd.api.labelled import read_labelled

        return _InMeasuredOrder(*read_labelled(measured, given))
    if not is_pandas(measured):
        return _InMeasuredOrder(measured, given)

    others = dict(given)
    lacks_group = None
    for name, values in given.items():
        if is_pandas(values) and not all(map(are_same_labels, values.axes, measured.axes)):
            # It brings in the readers of tables, which equal indexes have no use for.
            from pytest_msd.api.indexes import reindex_like_measured

            others[name], absent = reindex_like_measured(values, measured, name)
            if name == "by":
                lacks_group = absent
    return _InMeasuredOrder(measured, others, measured.axes, lacks_group)


def _pair_by_position(measured: Any, given: dict[str, Any], axes: Sequence[Any]) -> Pairs:
    others = dict(given)
    x, y, dated = _read_sides(others.pop("simulated"), measured, axes)
    replicates, summary = None, None
    if y.ndim > x.ndim:
        replicates = y.reshape(x.size, y.shape[-1])
        summary = summarise_replicate_table(replicates)
        kept = np.asarray(summary.count.reshape(x.shape) > 0)
    else:
        kept = np.asarray(~np.isnan(y))
    if not kept.any():
        raise InputError(NOTHING_MEASURED)

    if "weights" in others:
        weights = spread_over_points(others["weights"], x.shape, "weights")
        others["weights"] = to_floats(weights, "weights")
        kept = kept & (others["weights"] != 0)
        if not kept.any():
            raise InputError(NO_WEIGHT)
    lost = kept & ~np.isfinite(x)
    if lost.any():
        places = name_places(np.flatnonzero(lost), x.shape, axes)
        raise missing_simulated(int(lost.sum()), int(kept.sum()), places)

    # A slice copies nothing.
    chosen = slice(None) if kept.all() else kept.reshape(-1)
    if replicates is not None and summary is not None:
        replicates = replicates[chosen]
        summary = summary.take(chosen)
    return Pairs(
        simulated=x.reshape(-1)[chosen],
        measured=summary.mean if summary else y.reshape(-1)[chosen],
        replicates=replicates,
        alongside={
            name: spread_over_points(values, x.shape, name).reshape(-1)[chosen]
            for name, values in others.items()
        },
        kept=kept,
        dated=dated,
        axes=axes,
        summary=summary,
    )


def _read_sides(simulated: Any, measured: Any, axes: Sequence[Any]) -> tuple[Floats, Floats, bool]:
    """Return both sides as floats whose shapes pair, and whether they were dates."""
    x, y = as_array(simulated, "simulated"), as_array(measured, "measured")
    dated = y.dtype.kind == "M"
    if dated != (x.dtype.kind == "M"):
        raise InputError("only one of simulated and measured holds dates. Give both as dates.")
    x, y = to_floats(x, "simulated"), to_floats(y, "measured")
    if x.shape not in (y.shape, y.shape[:-1]):
        raise other_shapes(x.shape, y.shape)
    if np.isinf(y).any():
        raise infinite_measured(name_places(np.flatnonzero(np.isinf(y)), y.shape, axes))
    if dated:
        x = to_measured_precision(x, y)
    return x, y, dated


def as_plain_arrays(simulated: Any, measured: Any) -> tuple[Array, Array] | None:
    """Return numeric arrays of one shape, if the two are that and have no labels to pair by."""
    if type(simulated) is not np.ndarray or type(measured) is not np.ndarray:
        both_have_labels = is_pandas(simulated) and is_pandas(measured)
        if both_have_labels and (
            measured.ndim > 1 or not are_same_labels(simulated.index, measured.index)
        ):
            return None
        simulated, measured = _unwrap(simulated, "simulated"), _unwrap(measured, "measured")
        if type(simulated) is not np.ndarray or type(measured) is not np.ndarray:
            return None
    are_plain = (
        simulated.shape == measured.shape
        and simulated.size > 0
        and simulated.dtype.kind in "fiu"
        and measured.dtype.kind in "fiu"
    )
    return (simulated, measured) if are_plain else None


def _unwrap(values: Any, name: str) -> Any:
    if isinstance(values, list | tuple):
        return as_array(values, name)
    return values.values if is_pandas(values) else values


def other_shapes(simulated: tuple[int, ...], measured: tuple[int, ...]) -> InputError:
    """Return the error for shapes that do not pair."""
    return InputError(
        f"simulated has shape {simulated} and measured has {measured}. They must be equal, or "
        "measured may have one more axis, last, for replicates."
    )


def infinite_measured(places: str) -> InputError:
    """Return the error for measurements that are infinite."""
    return InputError(
        f"measured is infinite at {places}. Use NaN for a value that was not measured."
    )


def missing_simulated(lost: int, measured: int, places: str) -> InputError:
    """Return the error for measured points that have no simulated value."""
    return InputError(
        f"simulated is missing, NaN or infinite at {lost} of {plural(measured, 'measured point')}: "
        f"{places}. Every measured point needs a finite simulated value."
    )
