"""Arrays as callers pass them, turned into pairs of finite float64 values."""

import sys
from collections.abc import Sequence
from datetime import UTC, date
from typing import Any, NamedTuple

import numpy as np

from pytest_msd.errors import InputError, Spoilt, plural
from pytest_msd.grids.dask import compute_if_lazy, is_dask
from pytest_msd.stats.replicates import Replicates, summarise_replicate_table
from pytest_msd.tables.table import Array, Floats
from pytest_msd.tables.times import dates_as_days

NOTHING_MEASURED = "there is nothing to compare: measured is empty, or all NaN or masked."
BAD_WEIGHTS = (
    "weights must be finite and not negative at every measured point. "
    "To leave a point out, give it the weight 0."
)
NO_WEIGHT = "there is nothing to compare: the weights are 0 at every measured point."


class Pairs(NamedTuple):
    """The measured points, flattened, each with its simulated value."""

    simulated: Floats
    measured: Floats
    """The mean, where there are replicates."""
    replicates: Floats | None
    """Points by replicates, padded with NaN."""
    alongside: dict[str, Array]
    """The other arrays at these points, in their own types. `numbers` makes floats of one."""
    kept: Array
    """Which of the caller's points were measured, in their shape."""
    dated: bool
    axes: Sequence[Any]
    """The labels along each axis, if the measurements have them."""
    summary: Replicates | None
    """Of the replicates."""

    def name(self, point: int) -> str:
        """Name the point at a position, as the caller would index it."""
        return name_places(np.flatnonzero(self.kept)[point : point + 1], self.kept.shape, self.axes)

    @property
    def cells(self) -> Replicates:
        """The mean, variance and count of each point's replicates."""
        return self.summary or summarise_replicate_table(self.measured[:, None])


def paired(simulated: Any, measured: Any, **alongside: Any) -> Pairs:
    """Pair by position, or by label if both sides have labels, and drop what was not measured.

    Each array `alongside` has a value for every point, or is one value for all, or is None.
    A point whose `weights` is zero is dropped too, whatever was simulated there.
    """
    given = {"simulated": simulated} | {k: v for k, v in alongside.items() if v is not None}
    axes = measured.axes if _is_pandas(measured) else ()
    if is_xarray(measured) or is_xarray(simulated):
        from pytest_msd.api.labelled import loaded

        measured, given, axes = loaded(measured, given)
    given = {name: _by_label(values, measured, name) for name, values in given.items()}
    x, y = _array(given.pop("simulated"), "simulated"), _array(measured, "measured")
    if (dated := y.dtype.kind == "M") != (x.dtype.kind == "M"):
        raise InputError("only one of simulated and measured holds dates. Give both as dates.")
    x, y = numbers(x, "simulated"), numbers(y, "measured")
    if x.shape not in (y.shape, y.shape[:-1]):
        raise other_shapes(x.shape, y.shape)
    if np.isinf(y).any():
        raise infinite_measured(name_places(np.flatnonzero(np.isinf(y)), y.shape, axes))
    table = y.reshape(x.size, y.shape[-1]) if y.ndim > x.ndim else None
    cells = None if table is None else summarise_replicate_table(table)
    kept = np.asarray(cells.count.reshape(x.shape) > 0 if cells else y == y)
    if not kept.any():
        raise InputError(NOTHING_MEASURED)
    if "weights" in given:
        given["weights"] = numbers(spread(given["weights"], x.shape, "weights"), "weights")
        if not (kept := kept & (given["weights"] != 0)).any():
            raise InputError(NO_WEIGHT)
    if (lost := kept & ~np.isfinite(x)).any():
        places = name_places(np.flatnonzero(lost), x.shape, axes)
        raise missing_simulated(int(lost.sum()), int(kept.sum()), places)
    chosen = slice(None) if kept.all() else kept.reshape(-1)
    others = {name: spread(v, x.shape, name).reshape(-1)[chosen] for name, v in given.items()}
    table, cells = None if table is None else table[chosen], cells and cells.take(chosen)
    means = cells.mean if cells else y.reshape(-1)[chosen]
    return Pairs(x.reshape(-1)[chosen], means, table, others, kept, dated, axes, cells)


def plain_pair(simulated: Any, measured: Any) -> tuple[Array, Array] | None:
    """Return numeric arrays of one shape, if the two are that and have no labels to pair by."""
    if type(simulated) is not np.ndarray or type(measured) is not np.ndarray:
        both = _is_pandas(simulated) and _is_pandas(measured)
        if both and not (measured.ndim == 1 and simulated.index.equals(measured.index)):
            return None
        simulated, measured = _bare(simulated, "simulated"), _bare(measured, "measured")
    plain = (
        type(simulated) is type(measured) is np.ndarray
        and simulated.shape == measured.shape
        and simulated.size > 0
        and simulated.dtype.kind in "fiu"
        and measured.dtype.kind in "fiu"
    )
    return (simulated, measured) if plain else None


def _bare(values: Any, name: str) -> Any:
    if isinstance(values, list | tuple):
        return _array(values, name)
    return values.values if _is_pandas(values) else values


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


def is_xarray(values: Any) -> bool:
    """Tell an xarray object, without importing xarray."""
    xarray = sys.modules.get("xarray")
    return xarray is not None and isinstance(values, xarray.DataArray | xarray.Dataset)


def numbers(values: Any, name: str) -> Floats:
    """Return float64 values, with NaN for what is masked or missing and with dates in days."""
    array = _array(values, name)
    if np.ma.isMaskedArray(array):
        return np.where(np.ma.getmaskarray(array), np.nan, numbers(np.ma.getdata(array), name))
    if array.dtype.kind == "M":
        return dates_as_days(array)
    if array.dtype.kind == "O" and array.size and isinstance(first := array.flat[0], Spoilt):
        raise InputError(first.fault)
    try:
        if array.dtype.kind in "fiubO":
            return array.astype(np.float64, copy=False)
    except (TypeError, ValueError, OverflowError):
        pass
    held = "text" if array.dtype.kind in "UST" else f"{array.dtype} values"
    raise InputError(
        f"{name} must be an array or list of real numbers, but is a {type(values).__name__} "
        f"of {held}. Pass the column of values itself."
    )


def _array(values: Any, name: str) -> Array:
    if _is_pandas(values):
        plain = values.to_numpy()
        values = values.to_numpy(na_value=np.nan) if plain.dtype == object else plain
    elif isinstance(values, list | tuple) and values and np.ma.isMaskedArray(values[0]):
        values = np.ma.array(values)
    elif is_dask(values):
        values = np.asarray(compute_if_lazy(values))
    try:
        array: Array = values if np.ma.isMaskedArray(values) else np.asarray(values)
        if array.dtype == object and any(isinstance(item, date) for item in array.flat[:64]):
            dates = [_naive(item) if item == item else None for item in array.flat]
            return np.array(dates, "datetime64[us]").reshape(array.shape)
    except ValueError:
        raise InputError(
            f"{name} has rows of different lengths or kinds. Pad the shorter ones with NaN."
        ) from None
    return array


def _naive(item: Any) -> Any:
    return item.astimezone(UTC).replace(tzinfo=None) if getattr(item, "tzinfo", None) else item


def spread(values: Any, shape: tuple[int, ...], name: str) -> Array:
    """Return a value for each point, from just those or from one for all."""
    array = _array(values, name)
    if array.ndim == 0:
        return np.broadcast_to(array, shape)
    if array.shape != shape:
        raise InputError(
            f"{name} has shape {array.shape}, but the points have {shape}. Give one for each point."
        )
    return array


def _is_pandas(values: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(values, pandas.Series | pandas.DataFrame)


def _by_label(values: Any, measured: Any, name: str) -> Any:
    """Put a pandas object in the order of the measured one's labels."""
    if not (_is_pandas(values) and _is_pandas(measured)):
        return values
    for axis, (own, wanted) in enumerate(zip(values.axes, measured.axes, strict=False)):
        if own.equals(wanted):
            continue
        if (
            sorted(map(str, own.names)) == sorted(map(str, wanted.names))
            and own.names != wanted.names
        ):
            values = values.reorder_levels(wanted.names, axis=axis)
        for side, labels in ((name, own), ("measured", wanted)):
            if labels.has_duplicates:
                raise InputError(
                    f"{side} has the label {labels[labels.duplicated()][0]} twice, so the two "
                    "cannot be paired by label. Index both by the full key."
                )
        if own.nlevels != wanted.nlevels:
            raise InputError(f"{name} and measured have different index levels. Index both alike.")
        values = values.reindex(wanted, axis=axis)
    return values


def name_places(flat: Array, shape: tuple[int, ...], axes: Sequence[Any]) -> str:
    """Name the first few of these points, by label if the measurements have labels."""
    indices = np.unravel_index(flat[:3], shape or (1,))
    along = [axes[axis][index] if axes else index for axis, index in enumerate(indices)]
    texts = [f"[{', '.join(map(str, place))}]" for place in zip(*along, strict=True)]
    return ", ".join(texts) + (" and more" if len(flat) > 3 else "")
