"""A chart as SVG, for a page.

Matplotlib takes hundreds of times as long over a chart, and about ten times the space. At that
price a large report could show the figures of only a few variables.
"""

import json
from collections.abc import Iterator, Sequence
from html import escape
from typing import TypeVar

import numpy as np

from pytest_msd.charts.axis import Axis
from pytest_msd.charts.chart import Boxes, Chart, Dots, Layer, Line, Tag
from pytest_msd.charts.names import fit_name, measure_width
from pytest_msd.charts.readout import Readout
from pytest_msd.tables.table import Floats
from pytest_msd.text import printable

Places = TypeVar("Places", float, Floats)

# Units are small enough for whole numbers, which keeps paths short. figures.css sets the font.
_PICTURE_WIDTH = 900
_LOOK_WITHOUT_STYLES = 'width="420" font-size="27" text-anchor="middle"'
"""Some CI viewers drop a page's styles, so attributes set what a chart needs to be read."""
_PLOT_HEIGHT = 540
_TOP_MARGIN = 16
_RIGHT_MARGIN = 24
_UNITS_PER_POINT = 3.0
_LETTER_WIDTH = 16
_TICK_LENGTH = 9
_HALF_LETTER_HEIGHT = 9
"""Text that is lowered by this much is centred on its place."""
_Y_LABEL_WIDTH = 66
_X_LABEL_HEIGHT = 50
_TICK_TEXT_HEIGHT = 40
# How far a slanted text reaches down and to the left, as shares of its length.
_SLANT_DOWN = 0.7
_SLANT_LEFT = 0.8
_LONGEST_Y_LABEL = 40
_LONGEST_X_LABEL = 48
_JSON = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False)
_ZOOM_DECIMALS = (2, 1)
"""Of the places along and up a chart that zooms."""


class _PlotArea:
    """Where the axes of a chart lie in its picture. In SVG, y runs from the top down."""

    def __init__(self, chart: Chart) -> None:
        self.chart = chart
        self.x_decimals, self.y_decimals = _ZOOM_DECIMALS if chart.zooms else (0, 0)
        self.is_slanted = chart.needs_slanted_ticks
        longest_y_text = max((len(tick.text) for tick in chart.y.ticks), default=0)
        self.left = _Y_LABEL_WIDTH + _LETTER_WIDTH * max(longest_y_text, 3)
        self.bottom = _TOP_MARGIN + _PLOT_HEIGHT
        self.picture_height = self.bottom + _TICK_TEXT_HEIGHT + _X_LABEL_HEIGHT
        if self.is_slanted:
            self._make_room_for_slanted_ticks()
        if chart.square:
            self.right = self.left + _PLOT_HEIGHT
        else:
            self.right = _PICTURE_WIDTH - _RIGHT_MARGIN

    def _make_room_for_slanted_ticks(self) -> None:
        axis = self.chart.x
        longest_text = max(measure_width(tick.text) for tick in axis.ticks)
        self.picture_height += int(_SLANT_DOWN * _LETTER_WIDTH * longest_text)
        # The first text must not leave the picture. The axis spans about 70% of the width.
        first = axis.ticks[0]
        from_y_axis = (first.place - axis.low) / (axis.high - axis.low) * 0.7 * _PICTURE_WIDTH
        overhang = int(_SLANT_LEFT * _LETTER_WIDTH * measure_width(first.text) - from_y_axis)
        self.left = max(self.left, overhang)

    def locate_x(self, values: Places) -> Places:
        """Convert values of the x axis to units of the picture."""
        return _rescale(values, self.chart.x, self.left, self.right)

    def locate_y(self, values: Places) -> Places:
        """Convert values of the y axis to units of the picture."""
        return _rescale(values, self.chart.y, self.bottom, _TOP_MARGIN)


def _rescale(values: Places, axis: Axis, start: int, end: int) -> Places:
    return start + (values - axis.low) / (axis.high - axis.low) * (end - start)


def _round_places(places: Floats, decimals: int = 0) -> list[float]:
    """Return places in the picture as numbers that print briefly."""
    rounded = places.round(decimals) if decimals else np.rint(places).astype(int)
    listed: list[float] = rounded.tolist()
    return listed


def render_chart(chart: Chart) -> str:
    """Return the axes and the layers. The page sets the title, the legend and the notes as text."""
    area = _PlotArea(chart)
    box = [area.left, area.right, area.bottom, _TOP_MARGIN]
    ranges = [chart.x.low, chart.x.high, chart.y.low, chart.y.high]
    parts = [
        f'<svg class="chart" viewBox="0 0 {_PICTURE_WIDTH} {area.picture_height}" role="img" '
        f"{_LOOK_WITHOUT_STYLES} "
        f'aria-label="{_escape(chart.title)}"{_render_readout(chart.readout, box, ranges)}>'
    ]
    parts += [_render_path(layer, _trace_layer(layer, area)) for layer in chart.layers]
    parts += _render_axes(area)
    parts += [_render_tag(tag, area) for tag in chart.tags]
    parts.append("</svg>")
    return "".join(parts)


def render_overlay(
    title: str, readout: Readout, shape: float, frame: Sequence[float], ranges: Sequence[float]
) -> str:
    """Return an empty chart to lay over a picture, so that a page can name the picture's points.

    Args:
        title: Of the picture.
        readout: Its points.
        shape: Its height over its width.
        frame: The left, right, bottom and top of its axes, as shares of it from the bottom left.
        ranges: The values at those four sides.
    """
    height = round(shape * _PICTURE_WIDTH)
    left, right, bottom, top = frame
    box = [left * _PICTURE_WIDTH, right * _PICTURE_WIDTH, (1 - bottom) * height, (1 - top) * height]
    attributes = _render_readout(readout, [round(side, 1) for side in box], ranges)
    # figures.css gives it the picture's size. Where styles are blocked, it takes no room.
    return (
        f'<svg class="chart overlay" viewBox="0 0 {_PICTURE_WIDTH} {height}" width="0" height="0" '
        f'role="group" aria-label="Points of {_escape(title)}"{attributes}></svg>'
    )


def _render_readout(readout: Readout | None, box: Sequence[float], ranges: Sequence[float]) -> str:
    """Return the attributes from which figures.js names the points, if there are any.

    `box` has the left, right, bottom and top of the axes, and `ranges` the values there.
    """
    if readout is None:
        return ""
    view = _encode_attribute([box, ranges, readout.x, readout.y])
    attributes = f' tabindex="0" data-view="{view}"'
    if readout.is_borrowed:
        return f'{attributes} data-from="{readout.table.digest}"'
    if readout.table.is_shared:
        attributes += f' data-table="{readout.table.digest}"'
    return f"{attributes} data-points='{_encode_attribute(readout.table.encoded)}'"


def _encode_attribute(value: object) -> str:
    """Return JSON that can stand between single quotes, where its own quotes need no escape."""
    text = _JSON.encode(value)
    return escape(text, quote=False).replace("'", "&#39;")


def render_swatch(layer: Layer) -> str:
    """Return the sample of a layer that stands beside its name in a legend."""
    if isinstance(layer, Dots):
        # With one dot, the marker has its full size however crowded the chart is.
        path = _render_path(layer._replace(x=layer.x[:1]), "M30 18h.1")
    elif isinstance(layer, Line):
        path = _render_path(layer._replace(width=max(layer.width, 1.5)), "M2 18H58")
    else:
        path = _render_path(layer, "M14 2h32v32H14z")
    return f'<svg width="20" viewBox="0 0 60 36" aria-hidden="true">{path}</svg>'


def _render_path(layer: Layer, commands: str) -> str:
    """Return a path element in the colour and style of the layer."""
    if isinstance(layer, Boxes):
        return f'<path fill="{layer.colour}" opacity="{layer.opacity:g}" d="{commands}"/>'
    if isinstance(layer, Dots):
        style = "squares" if layer.square else "dots"
        width = f"{layer.size * _UNITS_PER_POINT:.0f}"
    else:
        style = "dashes" if layer.dashed else "line"
        width = f"{layer.width * _UNITS_PER_POINT:.2g}"
    stroke = f'stroke="{layer.colour}" stroke-width="{width}"'
    if isinstance(layer, Dots):
        stroke += ' stroke-linecap="square"' if layer.square else ' stroke-linecap="round"'
    else:
        stroke += ' fill="none" stroke-dasharray="12 7"' if layer.dashed else ' fill="none"'
    if isinstance(layer, Line) and layer.opacity < 1:
        stroke += f' opacity="{layer.opacity:g}"'
    return f'<path class="{style}" {stroke} d="{commands}"/>'


def _trace_layer(layer: Layer, area: _PlotArea) -> str:
    """Return the commands of the path that draws a layer."""
    if isinstance(layer, Boxes):
        return _trace_boxes(layer, area)
    is_present = np.isfinite(layer.x) & np.isfinite(layer.y)
    xs = _round_places(area.locate_x(layer.x[is_present]), area.x_decimals)
    ys = _round_places(area.locate_y(layer.y[is_present]), area.y_decimals)
    if isinstance(layer, Dots):
        distinct_places = dict.fromkeys(zip(xs, ys, strict=True))
        # The cap of a tiny line is the shortest way to write a marker. A PDF needs some length.
        return "".join(f"M{x} {y}h.1" for x, y in distinct_places)
    if xs and len(xs) == len(is_present):
        return "M" + "L".join([f"{x} {y}" for x, y in zip(xs, ys, strict=True)])
    # 'L' draws a line from the point before, and 'M' starts afresh after a gap.
    follows_a_point = np.append(False, is_present[:-1])
    commands = np.where(follows_a_point[is_present], "L", "M").tolist()
    return "".join(f"{command}{x} {y}" for command, x, y in zip(commands, xs, ys, strict=True))


def _trace_boxes(boxes: Boxes, area: _PlotArea) -> str:
    sides = zip(
        _round_places(area.locate_x(boxes.left)),
        _round_places(area.locate_x(boxes.right)),
        _round_places(area.locate_y(boxes.bottom)),
        _round_places(area.locate_y(boxes.top)),
        strict=True,
    )
    return "".join(f"M{left} {top}H{right}V{bottom}H{left}z" for left, right, bottom, top in sides)


def _render_axes(area: _PlotArea) -> Iterator[str]:
    """Yield the lines of the two axes, the texts of their ticks, and their labels."""
    x_axis = area.chart.x
    y_axis = area.chart.y
    tick_xs = [round(area.locate_x(tick.place)) for tick in x_axis.ticks]
    tick_ys = [round(area.locate_y(tick.place)) for tick in y_axis.ticks]

    commands = [f"M{area.left} {_TOP_MARGIN}V{area.bottom}H{area.right}"]
    commands += [f"M{x} {area.bottom}v{_TICK_LENGTH}" for x in tick_xs]
    commands += [f"M{area.left} {y}h-{_TICK_LENGTH}" for y in tick_ys]
    yield f'<path class="axes" fill="none" stroke="#777" d="{"".join(commands)}"/>'

    for x, tick in zip(tick_xs, x_axis.ticks, strict=True):
        if area.is_slanted:
            turn = f"translate({x + 8} {area.bottom + 30})rotate(-40)"
            yield f'<text text-anchor="end" transform="{turn}">{_escape(tick.text)}</text>'
        else:
            yield _render_text(tick.text, x, area.bottom + 38)
    yield '<g class="end" text-anchor="end">'
    for y, tick in zip(tick_ys, y_axis.ticks, strict=True):
        yield _render_text(tick.text, area.left - 15, y + _HALF_LETTER_HEIGHT)
    yield "</g>"

    x_label = fit_name(x_axis.label, _LONGEST_X_LABEL)
    yield _render_text(x_label, (area.left + area.right) // 2, area.picture_height - 12)
    turn = f"translate(28 {_TOP_MARGIN + _PLOT_HEIGHT // 2})rotate(-90)"
    yield f'<text transform="{turn}">{_escape(fit_name(y_axis.label, _LONGEST_Y_LABEL))}</text>'


def _render_text(text: str, x: int, y: int) -> str:
    return f'<text x="{x}" y="{y}">{_escape(text)}</text>'


def _render_tag(tag: Tag, area: _PlotArea) -> str:
    centre_x = area.locate_x(float(tag.x))
    centre_y = area.locate_y(float(tag.y))
    ring = ""
    if tag.ring:
        centre = f'cx="{centre_x:.{area.x_decimals}f}" cy="{centre_y:.{area.y_decimals}f}"'
        ring = f'<circle {centre} r="14" fill="none" stroke="#222"/>'
    x = round(centre_x)
    y = round(centre_y)
    if tag.side == "above":
        y -= 20 if tag.ring else 10
    else:
        x += 28 if tag.side == "right" else -28
        y += _HALF_LETTER_HEIGHT
    return f'{ring}<text class="tag" x="{x}" y="{y}">{_escape(tag.text)}</text>'


def _escape(text: str) -> str:
    return escape(printable(text))
