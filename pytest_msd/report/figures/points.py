"""The graphs of single points that Huang, Yang and Wang (2003) ask for, and two more checks."""

from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from pytest_msd.charts.axis import Axis, key_axis, name_axis, size_axis, value_axis
from pytest_msd.charts.chart import Boxes, Chart, Dots, Layer, Line, Tag
from pytest_msd.charts.style import BLUE, GREY, INK, MUTED, ORANGE, SILVER
from pytest_msd.plotdata import CROWDED, MOST_DOTS, Curve, Density, Packed, PlotAxis, PlotData
from pytest_msd.report.digest import titled, unit_of
from pytest_msd.results import VariableResult
from pytest_msd.tables.table import Codes, Floats
from pytest_msd.text import shorten

_SHADES = 5
_SKETCHED = 200
ERROR = "simulated \N{MINUS SIGN} measured"


class Points:
    """The points of one variable, and their charts."""

    def __init__(self, variable: VariableResult, data: PlotData) -> None:
        self.variable, self.data = variable, data
        self.simulated, self.measured = data.simulated.unpack(), data.measured.unpack()
        self.error = data.error.unpack()
        self.baseline, self.spread = self._column(data.baseline), self._column(data.standard_error)
        # The arrays were packed to seven digits of their range.
        moved = np.abs(self.baseline - self.simulated) > 1e-6 * np.ptp(self.simulated)
        self.changed = bool(moved.any())
        self.series = self._column(data.series, absent=0)
        self.fitted = self._column(data.calibration) == 1
        self.rows: Codes = np.arange(len(self.error))
        """Those that scatter plots show as dots."""
        matched = variable.counts.matched if variable.counts else 0
        self.sampled_from = matched if matched > data.n else None
        self.dense = data.pair_density is not None
        if self.dense:
            self.rows = np.argsort(-np.abs(self.error), kind="stable")[:MOST_DOTS]
        self.time = next((axis for axis in data.axes if axis.name == data.time), None)
        self.unit = "" if variable.dated else unit_of(variable, "bias")
        self.dates = variable.dated
        if self.dates and not self.dense and np.ptp(self.measured) > 366:
            # On an axis of several years, an error of a week cannot be seen.
            years = np.floor(self.measured).astype("M8[D]").astype("M8[Y]")
            for column in (self.simulated, self.baseline, self.measured):
                column -= years.astype("M8[D]").astype(np.float64) - 1
            self.unit, self.dates = "day of the year", False
        self.error_label = titled(ERROR, unit_of(variable, "bias"))

    def charts(self) -> Iterator[Chart]:
        """Yield every chart that the data allow."""
        yield self.one_to_one()
        yield from self._curves()
        x = self._values("simulated", self.simulated, *_edges(self.data.error_density))
        yield self._errors("Errors against simulated", x, self.simulated, self.data.error_density)
        for axis in self.data.axes:
            values = axis.values.unpack()
            if axis.density or len(np.unique(values[np.isfinite(values)])) > 1:
                title = f"Errors against {shorten(axis.name, 24)}"
                yield self._errors(title, _along(axis, values), values, axis.density)
        if self.time:
            if self.data.series_count < self.data.n:
                yield self._trajectories(self.time)
            if curve := self.data.rmsd_by_time:
                yield rmsd_chart(self.time, curve, unit_of(self.variable, "rmsd"))
        if self.data.quantiles:
            yield quantile_chart(self.data.quantiles)

    def one_to_one(self, sketch: bool = False) -> Chart:
        """Return measured against simulated. A sketch has fewer dots, to save space."""
        density, rows, notes = self.data.pair_density, self.rows, self._notes()
        extent = [density.x_edges.unpack(), density.y_edges.unpack()] if density else []
        x = self._values("simulated", self.simulated, self.measured, *extent)
        y = x._replace(label=titled("measured", self.unit))
        if sketch and len(rows) > _SKETCHED:
            step = -(-len(rows) // _SKETCHED)
            rows = np.union1d(rows[::step], np.array([row for row, _ in self.data.worst], int))
            notes.append(f"One point in {step} is drawn, with the worst.")
        ends = np.array([x.low, x.high])
        layers = [
            *_shading(density),
            Line(ends, ends, MUTED, "1:1", dashed=True),
            *self._dots(self.simulated, self.measured, rows),
        ]
        keys = [f"{rank}: {shorten(key, 90)}" for rank, (_, key) in enumerate(self.data.worst, 1)]
        tags = self._tags(self.simulated, self.measured, x, rows)
        notes = ["Largest errors", *keys, *notes] if keys else notes
        return Chart("Measured against simulated", x, y, layers, tags, notes, square=True)

    def _errors(self, title: str, x: Axis, values: Floats, density: Density | None) -> Chart:
        layers = [*_shading(density), _zero(x), *self._dots(values, self.error, self.rows)]
        tags = self._tags(values, self.error, x, self.rows)
        return Chart(title, x, self._error_axis(), layers, tags, self._notes())

    def _curves(self) -> Iterator[Chart]:
        if self.time is None or self.data.series_count == self.data.n:
            if not self.dense:
                rows: Codes = np.lexsort((self.simulated, self.measured))
                ranks = rows.argsort().astype(np.float64) + 1
                x = key_axis("points, from the lowest measurement up", ranks)
                yield self._curve("Output over the measurements", x, ranks, rows, joined=False)
            return
        times, labels = self.time.values.unpack(), self.data.series_labels
        for rank, label in enumerate(labels):
            rows = self._in_order(times, rank)
            title = shorten(label, 38) if label else "Output over the measurements"
            chart = self._curve(title, _along(self.time, times[rows]), times, rows, len(rows) > 1)
            if self.data.series_count > len(labels):
                count = self.data.series_count
                chart.notes.append(f"Series {rank + 1} of {count:,}, from the largest MSD down.")
            chart.notes += self._thinning()
            yield chart
            if rank == 0 and self.data.close_up and not self.sampled_from:
                yield self._close_up(self.time, times)

    def _close_up(self, time: PlotAxis, times: Floats) -> Chart:
        """Return the stretch of a series around its worst point, in which a lag can be seen."""
        near = np.array(self.data.close_up)
        title = "Close-up where the error " + ("grew most" if self.data.grew else "is largest")
        x = _along(replace(time, density=None), times[near])
        chart = self._curve(title, x, times, near, joined=True)
        if label := self.data.series_labels[0]:
            chart.notes.append(f"In {shorten(label, 90)}.")
        return chart

    def _curve(self, title: str, x: Axis, places: Floats, rows: Codes, joined: bool) -> Chart:
        at, measured, simulated = places[rows], self.measured[rows], self.simulated[rows]
        baseline, spread = self.baseline[rows], self.spread[rows]
        low, high, gap = measured - spread, measured + spread, np.full(len(rows), np.nan)
        layers: list[Layer] = []
        notes = []
        if (spread > 0).any():
            ends = np.column_stack([low, high, gap]).ravel()
            layers.append(Line(at.repeat(3), ends, GREY, width=0.9 if len(rows) <= 100 else 0.4))
            notes.append("Bars: \N{PLUS-MINUS SIGN} 1 standard error of the measurement.")
        layers.append(Dots(at, measured, INK, "measured"))
        width = 1.5 if len(rows) <= CROWDED else 0.8
        if self.changed:
            line = Line(at, baseline, ORANGE, "baseline", dashed=True, width=width)
            layers.append(line if joined else Dots(at, baseline, ORANGE, "baseline", square=True))
        same = not self.changed and np.isfinite(baseline).all()
        name = "simulated, as in the baseline" if same else "simulated"
        line = Line(at, simulated, BLUE, name, width=width)
        layers.append(line if joined else Dots(at, simulated, BLUE, name, square=True))
        y = self._values(shorten(self.variable.name, 24), measured, simulated, baseline, low, high)
        # In order of size the measurements form a line, and it is the output that stands out.
        tags = self._tags(places, self.measured if joined else self.simulated, x, rows)
        return Chart(title, x, y, layers, tags, notes)

    def _trajectories(self, time: PlotAxis) -> Chart:
        times, count = time.values.unpack(), self.data.series_count
        rows = np.lexsort((times, self.series))
        if self.dense:
            rows = rows[self.series[rows] < len(self.data.series_labels)]
        x = _along(time, times[rows])
        breaks = np.flatnonzero(np.diff(self.series[rows])) + 1
        at, errors = (np.insert(column[rows], breaks, np.nan) for column in (times, self.error))
        worst = self._in_order(times, 0)
        layers: list[Layer] = [_zero(x)]
        notes = self._thinning()
        if count > 1:
            layers.append(Line(at, errors, SILVER, "other series", width=0.8))
            notes.append(f"The worst series is {shorten(self.data.series_labels[0], 90)}.")
            if self.dense and count > (shown := len(self.data.series_labels)):
                notes.append(f"The worst {shown} of {count:,} series are drawn.")
        name, width = "worst series" * (count > 1), 1.5 if len(worst) <= CROWDED else 0.8
        layers.append(Line(times[worst], self.error[worst], BLUE, name, width=width))
        tags = self._tags(times, self.error, x, rows)
        return Chart("Error trajectories", x, self._error_axis(), layers, tags, notes)

    def _column(self, packed: Packed | None, absent: float = np.nan) -> Floats:
        return packed.unpack() if packed else np.full(len(self.error), absent, np.float64)

    def _in_order(self, times: Floats, rank: int) -> Codes:
        rows = np.flatnonzero(self.series == rank)
        return rows[np.argsort(times[rows], kind="stable")]

    def _values(self, name: str, *columns: Floats) -> Axis:
        return value_axis(titled(name, self.unit), *columns, dates=self.dates)

    def _error_axis(self) -> Axis:
        # One symmetrical range for all charts of errors, so that they can be compared by eye.
        return value_axis(self.error_label, self.error, -self.error)

    def _dots(self, x: Floats, y: Floats, rows: Codes) -> list[Layer]:
        fitted, rest = rows[self.fitted[rows]], rows[~self.fitted[rows]]
        if not len(fitted):
            return [Dots(x[rows], y[rows], BLUE)]
        return [
            Dots(x[fitted], y[fitted], ORANGE, "calibration", square=True),
            Dots(x[rest], y[rest], BLUE, "validation"),
        ]

    def _tags(self, x: Floats, y: Floats, axis: Axis, rows: Codes) -> list[Tag]:
        """Ring and number the worst points, each on its own side in case they lie together."""
        ranked = [
            (x[row], y[row], str(rank))
            for rank, (row, _) in enumerate(self.data.worst, 1)
            if row in rows and np.isfinite(x[row])
        ]
        ranked.sort()
        if len(ranked) == 1:
            sides = [-1 if ranked[0][0] > (axis.low + axis.high) / 2 else 1]
        else:
            sides = [-1, *[0] * (len(ranked) - 2), 1][: len(ranked)]
            if ranked and ranked[0][0] < axis.low + (axis.high - axis.low) / 12:
                sides[0] = 0  # On the left, it would stand among the ticks.
        return [Tag(*tag, ring=True, side=side) for tag, side in zip(ranked, sides, strict=True)]

    def _notes(self) -> list[str]:
        n, sampled = self.data.n, self.sampled_from
        whole = f"a sample of {n:,} of {sampled:,}" if sampled else f"all {n:,}"
        if self.dense:
            return [f"Shading: {whole} points, on a log scale. Dots: the {len(self.rows)} worst."]
        return [f"Drawn: {whole} points, with the worst."] if sampled else []

    def _thinning(self) -> list[str]:
        if self.sampled_from:
            return ["Drawn from a sample of the points."]
        return ["A long series is thinned to its peaks and troughs."] if self.dense else []


def rmsd_chart(time: PlotAxis, curve: Curve, unit: str) -> Chart:
    """Return the RMSD over all series at each time."""
    times, rmsd = curve.x.unpack(), curve.y.unpack()
    x = _along(time, times)
    layers: list[Layer] = [Line(times, rmsd, BLUE), Dots(times, rmsd, BLUE)]
    return Chart(f"RMSD by {x.label}", x, size_axis(titled("RMSD", unit), rmsd), layers)


def quantile_chart(quantiles: Curve) -> Chart:
    """Return the normal QQ plot. Residuals of the stated variance lie on its 1:1 line."""
    expected, found = quantiles.x.unpack(), quantiles.y.unpack()
    x = value_axis("normal quantile", expected)
    ends = np.array([x.low, x.high])
    layers: list[Layer] = [Line(ends, ends, MUTED, "1:1", dashed=True), Dots(expected, found, BLUE)]
    y = value_axis("normalised residual", found, ends)
    note = "Measured \N{MINUS SIGN} simulated, over the SD of the prediction."
    return Chart("Normal QQ plot", x, y, layers, notes=[note])


def _along(axis: PlotAxis, values: Floats) -> Axis:
    label = shorten(axis.name, 24)
    if axis.kind == "text":
        places = np.concatenate([values, [place for place, _ in axis.ticks]])
        last = axis.density.x_edges.unpack()[-1] - 0.5 if axis.density else np.nanmax(places)
        return name_axis(label, axis.ticks, float(last))
    if axis.kind == "date":
        return value_axis(label, values, *_edges(axis.density), dates=True)
    return key_axis(label, values, *_edges(axis.density))


def _edges(density: Density | None) -> list[Floats]:
    return [density.x_edges.unpack()] if density else []


def _zero(x: Axis) -> Line:
    return Line(np.array([x.low, x.high]), np.zeros(2), MUTED, dashed=True)


def _shading(density: Density | None) -> Iterator[Boxes]:
    """Yield a layer for each shade, in which cells that lie on top of each other are one box."""
    if density is None:
        return
    x, y = density.x_edges.unpack(), density.y_edges.unpack()
    counts = density.counts.unpack().reshape(len(x) - 1, len(y) - 1)
    shades = np.ceil(np.log1p(counts) / np.log1p(max(counts.max(), 1)) * _SHADES)
    for shade in range(1, _SHADES + 1):
        steps = np.diff((shades == shade).astype(np.int8), prepend=0, append=0)
        (column, start), (_, end) = (steps == 1).nonzero(), (steps == -1).nonzero()
        yield Boxes(x[column], x[column + 1], y[start], y[end], INK, opacity=0.15 * shade - 0.05)
