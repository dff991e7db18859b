"""What figures show of the output's own time: when each season starts, and the whole curves."""

import numpy as np

from pytest_msd.pairing.point_scores import PointScores
from pytest_msd.pairing.rows import PairedRows
from pytest_msd.pairing.timeline import Timeline
from pytest_msd.plotdata import CROWDED, Curve, Packed, PlotData
from pytest_msd.stats.plot_series import thin_rows
from pytest_msd.stats.scales import apply_transform
from pytest_msd.tables.table import Floats, Labels

_MOST_OUTPUT_ROWS = 2_000_000
"""A longer output is not read again for a figure, since its series would be held in memory."""
_MOST_CURVE_POINTS = 400
_MOST_CURVES = 60
_LONGEST_SEASON = 550
"""In days. Sugarcane takes a year and a half."""
_DAYS_IN_YEAR = 366
_ROUNDING = 1e-6


def read_timeline(paired: PairedRows, scores: PointScores, series_count: int) -> Timeline | None:
    """Return the output as series, if it has more to show than its values at the points."""
    variable = paired.variable
    is_output_as_scored = not (paired.case.aggregate or paired.dated or variable.wrap)
    is_sparse = len(scores.simulated) <= CROWDED * series_count
    rows = paired.count_not_finite().whole
    if is_output_as_scored and is_sparse and scores.raw.size < rows <= _MOST_OUTPUT_ROWS:
        return paired.timeline()
    return None


def count_season_days(
    times: Floats, series: Labels, output_starts: Floats | None
) -> tuple[str, Floats] | None:
    """Return the name and the values of an axis of days from the start of each point's series.

    Args:
        times: Each point's date, in days.
        series: Each point's series.
        output_starts: When the output of each point's series starts, if that is known.

    Returns:
        None unless the series are seasons: short, and mostly at different times.
    """
    firsts = np.full(len(series.values), np.inf)
    lasts = np.full(len(series.values), -np.inf)
    np.minimum.at(firsts, series.codes, times)
    np.maximum.at(lasts, series.codes, times)
    # Many seasons are measured only at harvest.
    lengths = (lasts - firsts)[lasts > firsts]
    longest = min(_LONGEST_SEASON, (lasts.max() - firsts.min()) / 2)
    if len(lengths) == 0 or np.median(lengths) > longest:
        return None
    first_measured = firsts[series.codes]
    # An output that starts years earlier is spinning up, and its start is not the season's.
    if output_starts is not None and (first_measured - output_starts <= _DAYS_IN_YEAR).all():
        return "days since the output starts", times - output_starts
    return "days since the first measurement", times - first_measured


def trace_whole_outputs(
    data: PlotData,
    paired: PairedRows,
    timeline: Timeline,
    times: Floats,
    series: Labels | None,
) -> dict[str, Curve]:
    """Return the output between the measurements, for the series that the figures draw.

    Args:
        data: Names those series.
        paired: The variable.
        timeline: Its output.
        times: Of each scored point.
        series: Each one's series, if there are several.
    """
    scores = paired.scores
    assert scores is not None
    labels = [*data.series_labels, *(curve.series for curve in data.group_curves)]
    curves = {}
    for label in list(dict.fromkeys(labels))[:_MOST_CURVES]:
        rows = np.arange(len(times))
        if series is not None:
            rows = np.flatnonzero((series.values == label)[series.codes])
        if len(rows) == 0:
            continue
        x, y = timeline.read_series(paired.column, int(scores.sample.points[rows[0]]))
        y = _convert_as_scored(y, paired)
        if len(x) > len(rows) and _passes_through(x, y, times[rows], scores.simulated[rows]):
            curves[label] = _trim_curve(x, y, times[rows], timeline.dated)
    return curves


def _convert_as_scored(values: Floats, paired: PairedRows) -> Floats:
    values = paired.variable.conversion.apply(values)
    values = apply_transform(paired.variable.transform, values)
    return np.where(np.isfinite(values), values, np.nan)


def _passes_through(x: Floats, y: Floats, times: Floats, simulated: Floats) -> bool:
    """Tell whether a curve has the scored values. A file may have been written again since."""
    is_on_a_row = np.isin(times, x)
    on_curve = y[x.searchsorted(times[is_on_a_row])]
    tolerance = _ROUNDING * np.abs(simulated).max()
    return bool((np.abs(on_curve - simulated[is_on_a_row]) <= tolerance).all())


def _trim_curve(x: Floats, y: Floats, times: Floats, dated: bool) -> Curve:
    """Thin a curve, and leave out any part so far from the measurements that it would hide them."""
    reach = float(np.ptp(times))
    if dated or reach == 0:
        reach = max(reach, _DAYS_IN_YEAR)
    is_near = (x >= times.min() - 2 * reach) & (x <= times.max() + 2 * reach)
    rows = thin_rows(np.flatnonzero(is_near), [y], _MOST_CURVE_POINTS)
    return Curve(Packed.of(x[rows]), Packed.of(y[rows]))
