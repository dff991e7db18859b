"""A chart as SVG, for a page.

Matplotlib takes hundreds of times as long over a chart, and about ten times the space. At that
price a large report could show the figures of only a few variables.
"""

from collections.abc import Iterator
from html import escape

import numpy as np

from pytest_msd.charts.axis import Axis
from pytest_msd.charts.chart import Boxes, Chart, Dots, Layer, Line, Tag
from pytest_msd.tables.table import Array, Floats
from pytest_msd.text import printable

# Units are small enough for whole numbers, which keeps paths short. page.css sets the font.
WIDTH, HEIGHT = 900, 540
POINT = 3.0
LETTER = 16
_TOP, _RIGHT = 16, 24


class _Frame:
    """Where the axes lie in the picture."""

    def __init__(self, chart: Chart) -> None:
        self.chart = chart
        widest = max((len(text) for _, text in chart.y.ticks), default=0)
        self.left = 66 + LETTER * max(widest, 3)
        self.below = 40
        if chart.slanted:
            self.below += int(0.62 * LETTER * max(len(text) for _, text in chart.x.ticks))
            place, text = chart.x.ticks[0]
            room = (place - chart.x.low) / (chart.x.high - chart.x.low) * 0.7 * WIDTH
            self.left = max(self.left, int(0.75 * LETTER * len(text) - room))
        self.bottom, self.right = _TOP + HEIGHT, WIDTH - _RIGHT
        if chart.square:
            self.right = self.left + HEIGHT

    def x(self, values: Floats | float) -> Array:
        return _place(values, self.chart.x, self.left, self.right)

    def y(self, values: Floats | float) -> Array:
        return _place(values, self.chart.y, self.bottom, _TOP)


def _place(values: Floats | float, axis: Axis, start: int, end: int) -> Array:
    share = (np.asarray(values) - axis.low) / (axis.high - axis.low)
    return np.asarray(start + share * (end - start)).round().astype(int)


def to_svg(chart: Chart) -> str:
    """Return the axes and the layers. The page sets the title, the legend and the notes as text."""
    frame = _Frame(chart)
    height = frame.bottom + frame.below + 50
    parts = [
        f'<svg class="chart" viewBox="0 0 {WIDTH} {height}" role="img" '
        f'aria-label="{_safe(chart.title)}">',
        *(_path(layer, _steps(layer, frame)) for layer in chart.layers),
        *_axes(frame, height),
        *(_tag(tag, frame) for tag in chart.tags),
        "</svg>",
    ]
    return "".join(parts)


def swatch(layer: Layer) -> str:
    """Return the sample of a layer that stands beside its name in a legend."""
    steps = {Dots: "M30 18h.1", Line: "M2 18H58", Boxes: "M14 2h32v32H14z"}[type(layer)]
    if isinstance(layer, Dots):
        layer = layer._replace(x=layer.x[:1])
    return f'<svg viewBox="0 0 60 36" aria-hidden="true">{_path(layer, steps)}</svg>'


def _path(layer: Layer, steps: str) -> str:
    if isinstance(layer, Boxes):
        look = f'fill="{layer.colour}" opacity="{layer.opacity:g}"'
    elif isinstance(layer, Dots):
        # The cap of a tiny line is the shortest way to write a marker. A PDF needs some length.
        look = f'class="{"squares" if layer.square else "dots"}" stroke="{layer.colour}"'
        look += f' stroke-width="{layer.size * POINT:.0f}"'
    else:
        look = f'class="{"dashes" if layer.dashed else "line"}" stroke="{layer.colour}"'
        look += f' stroke-width="{layer.width * POINT:.2g}"'
    return f'<path {look} d="{steps}"/>'


def _steps(layer: Layer, frame: _Frame) -> str:
    if isinstance(layer, Boxes):
        sides = frame.x(layer.left), frame.y(layer.top), frame.x(layer.right), frame.y(layer.bottom)
        boxes = zip(*(side.tolist() for side in sides), strict=True)
        return "".join(f"M{x} {y}H{right}V{bottom}H{x}z" for x, y, right, bottom in boxes)
    present = np.isfinite(layer.x) & np.isfinite(layer.y)
    places = zip(
        frame.x(layer.x[present]).tolist(), frame.y(layer.y[present]).tolist(), strict=True
    )
    if isinstance(layer, Dots):
        return "".join(f"M{x} {y}h.1" for x, y in dict.fromkeys(places))
    moves = np.where(np.append(False, present[:-1])[present], "L", "M").tolist()
    return "".join(f"{move}{x} {y}" for move, (x, y) in zip(moves, places, strict=True))


def _axes(frame: _Frame, height: int) -> Iterator[str]:
    x, y, left, bottom = frame.chart.x, frame.chart.y, frame.left, frame.bottom
    along = frame.x(np.array([place for place, _ in x.ticks])).tolist()
    up = frame.y(np.array([place for place, _ in y.ticks])).tolist()
    marks = "".join([*(f"M{at} {bottom}v9" for at in along), *(f"M{left} {at}h-9" for at in up)])
    yield f'<path class="axes" d="M{left} {_TOP}V{bottom}H{frame.right}{marks}"/>'
    slanted = frame.chart.slanted
    for at, (_, text) in zip(along, x.ticks, strict=True):
        if slanted:
            turn = f"translate({at + 8} {bottom + 30})rotate(-40)"
            yield f'<text class="end" transform="{turn}">{_safe(text)}</text>'
        else:
            yield f'<text x="{at}" y="{bottom + 38}">{_safe(text)}</text>'
    yield '<g class="end">'
    for at, (_, text) in zip(up, y.ticks, strict=True):
        yield f'<text x="{left - 15}" y="{at + 9}">{_safe(text)}</text>'
    yield f'</g><text x="{(left + frame.right) // 2}" y="{height - 12}">{_safe(x.label)}</text>'
    yield f'<text transform="translate(28 {_TOP + HEIGHT // 2})rotate(-90)">{_safe(y.label)}</text>'


def _tag(tag: Tag, frame: _Frame) -> str:
    x, y = int(frame.x(tag.x)), int(frame.y(tag.y))
    ring = f'<circle cx="{x}" cy="{y}" r="14"/>' if tag.ring else ""
    rise = -9 if tag.side else 20 if tag.ring else 10
    return (
        f'{ring}<text class="tag" x="{x + 28 * tag.side}" y="{y - rise}">{_safe(tag.text)}</text>'
    )


def _safe(text: str) -> str:
    return escape(printable(text))
