"""Charts on Matplotlib, for notebooks and papers."""

import math
from functools import partial

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis as MatplotlibAxis
from matplotlib.collections import PolyCollection

from pytest_msd.charts.axis import Axis
from pytest_msd.charts.chart import Boxes, Chart, Dots, Layer, Tag
from pytest_msd.charts.names import fit_names_apart, wrap_text
from pytest_msd.charts.style import INK, MUTED, Panel
from pytest_msd.text import printable

_NOTE_COLUMNS = 56
_TITLE_COLUMNS = 40
_LEGEND_LETTERS = 60
"""What a row of the legend holds, where an entry's swatch counts as five."""
_MOST_TABLE_ROWS = 18


def convert_to_panels(chart: Chart) -> list[Panel]:
    """Return a chart, and any table of its numbers, in the form that `style.sheet` takes."""
    title = printable(chart.title)
    panels: list[Panel] = [(title, partial(_draw_chart, chart))]
    if chart.numbers:
        panels.append((f"{title}: the numbers", partial(_draw_numbers, chart.numbers)))
    return panels


def _draw_numbers(numbers: list[list[str]], axes: Axes) -> None:
    heading, *rows = numbers
    rows = rows[-_MOST_TABLE_ROWS:]
    names = fit_names_apart([row[0] for row in rows], 14)
    cells = [[name, *row[1:]] for name, row in zip(names, rows, strict=True)]
    axes.set_axis_off()
    table = axes.table(cells, colLabels=heading, loc="upper left", edges="open", colLoc="right")
    table.auto_set_font_size(False)
    table.set_fontsize(8)


def _draw_chart(chart: Chart, axes: Axes) -> None:
    legend_artists = []
    for depth, layer in enumerate(chart.layers, start=1):
        artist = _draw_layer(layer, axes, depth)
        if layer.name:
            legend_artists.append(artist)
    for tag in chart.tags:
        _draw_tag(tag, axes, depth=len(chart.layers) + 1)

    _label_axis(chart.x, axes.xaxis)
    _label_axis(chart.y, axes.yaxis)
    if chart.needs_slanted_ticks and not chart.x.numeric:
        for label in axes.get_xticklabels():
            label.set(rotation=40, horizontalalignment="right", rotation_mode="anchor")
    axes.set(xlim=(chart.x.low, chart.x.high), ylim=(chart.y.low, chart.y.high))
    if chart.square:
        axes.set_aspect("equal", anchor="W")

    names = [layer.name for layer in chart.legend]
    legend_rows = max(1, math.ceil(sum(len(name) + 5 for name in names) / _LEGEND_LETTERS))
    # The padding leaves room for the legend, between the title and the plot.
    title = "\n".join(wrap_text(printable(chart.title), _TITLE_COLUMNS))
    axes.set_title(title, pad=8 + 12 * legend_rows)
    if legend_artists:
        _draw_legend(legend_artists, names, legend_rows, axes)
    if chart.notes:
        _draw_notes(chart.notes, axes)


def _label_axis(axis: Axis, target: MatplotlibAxis) -> None:
    target.set_label_text(printable(axis.label))
    # Plain numbers are left to Matplotlib, whose ticks follow a user's later changes.
    if not axis.numeric:
        places = [tick.place for tick in axis.ticks]
        target.set_ticks(places, [printable(tick.text) for tick in axis.ticks])


def _draw_layer(layer: Layer, axes: Axes, depth: int) -> Artist:
    if isinstance(layer, Boxes):
        x = np.stack([layer.left, layer.right, layer.right, layer.left], axis=1)
        y = np.stack([layer.bottom, layer.bottom, layer.top, layer.top], axis=1)
        corners = list(np.stack([x, y], axis=2))
        boxes = PolyCollection(corners, color=layer.colour, alpha=layer.opacity, lw=0, zorder=depth)
        return axes.add_collection(boxes)
    if isinstance(layer, Dots):
        marker = "s" if layer.square else "o"
        return axes.scatter(
            layer.x, layer.y, s=layer.size**2, c=layer.colour, marker=marker, lw=0, zorder=depth
        )
    dashes = "--" if layer.dashed else "-"
    (line,) = axes.plot(layer.x, layer.y, dashes, color=layer.colour, lw=layer.width, zorder=depth)
    line.set_alpha(layer.opacity)
    return line


def _draw_tag(tag: Tag, axes: Axes, depth: int) -> None:
    if tag.ring:
        axes.plot(tag.x, tag.y, "o", markersize=9, fillstyle="none", color=INK, zorder=depth)
    rise = 7 if tag.ring else 3
    offsets = {"left": (-9, -3), "above": (0, rise), "right": (9, -3)}
    axes.annotate(
        tag.text,
        (tag.x, tag.y),
        xytext=offsets[tag.side],
        textcoords="offset points",
        horizontalalignment="center",
        fontsize=8,
        zorder=depth,
    )


def _draw_legend(artists: list[Artist], names: list[str], rows: int, axes: Axes) -> None:
    """Put the legend above the plot, where it hides no data."""
    axes.legend(
        artists,
        names,
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=math.ceil(len(names) / rows),
        borderaxespad=0,
        columnspacing=0.9,
        handlelength=1.4,
        handletextpad=0.4,
    )


def _draw_notes(notes: list[str], axes: Axes) -> None:
    """Put the notes under the label of the x axis, from the left edge of the plot."""
    axes.annotate(
        "\n".join(line for note in notes for line in wrap_text(printable(note), _NOTE_COLUMNS)),
        (0, 0),
        xycoords=("axes fraction", axes.xaxis.label),
        xytext=(0, -5),
        textcoords="offset points",
        verticalalignment="top",
        fontsize=7.5,
        color=MUTED,
    )
