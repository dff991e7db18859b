"""Charts on Matplotlib, for notebooks and papers."""

import io
import textwrap
from collections.abc import Iterable
from functools import partial

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from pytest_msd.charts.chart import Boxes, Chart, Dots, Layer, Tag
from pytest_msd.charts.style import INK, MUTED, Panel
from pytest_msd.text import printable


class Sheet(Figure):
    """A figure that a notebook shows even if pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png")
        return buffer.getvalue()


def panels(charts: Iterable[Chart]) -> list[Panel]:
    """Return charts in the form that `style.sheet` takes."""
    return [(printable(chart.title), partial(_draw, chart)) for chart in charts]


def _draw(chart: Chart, axes: Axes) -> None:
    artists = [_layer(layer, axes, depth) for depth, layer in enumerate(chart.layers, 1)]
    for tag in chart.tags:
        _tag(tag, axes, len(artists) + 1)
    for side, axis in ((axes.xaxis, chart.x), (axes.yaxis, chart.y)):
        side.set_label_text(printable(axis.label))
        if not axis.numeric:
            side.set_ticks([at for at, _ in axis.ticks], [printable(t) for _, t in axis.ticks])
    if chart.slanted and not chart.x.numeric:
        for label in axes.get_xticklabels():
            label.set(rotation=40, horizontalalignment="right", rotation_mode="anchor")
    axes.set(xlim=(chart.x.low, chart.x.high), ylim=(chart.y.low, chart.y.high))
    if chart.square:
        axes.set_aspect("equal", anchor="W")
    axes.set_title(printable(chart.title), pad=20)
    if chart.legend:
        axes.legend(
            [artist for artist, layer in zip(artists, chart.layers, strict=True) if layer.name],
            [layer.name for layer in chart.legend],
            loc="lower left",
            bbox_to_anchor=(0, 1),
            ncols=len(chart.legend),
            borderaxespad=0,
            columnspacing=0.9,
            handlelength=1.4,
            handletextpad=0.4,
        )
    if chart.notes:
        axes.annotate(
            "\n".join(textwrap.fill(printable(note), 56) for note in chart.notes),
            (0, 0),
            xycoords=("axes fraction", axes.xaxis.label),
            xytext=(0, -5),
            textcoords="offset points",
            verticalalignment="top",
            fontsize=7.5,
            color=MUTED,
        )


def _layer(layer: Layer, axes: Axes, depth: int) -> Artist:
    if isinstance(layer, Boxes):
        x = np.stack([layer.left, layer.right, layer.right, layer.left], axis=1)
        y = np.stack([layer.bottom, layer.bottom, layer.top, layer.top], axis=1)
        corners = list(np.stack([x, y], axis=2))
        return axes.add_collection(
            PolyCollection(corners, color=layer.colour, alpha=layer.opacity, lw=0, zorder=depth)
        )
    if isinstance(layer, Dots):
        marker = "s" if layer.square else "o"
        return axes.scatter(
            layer.x, layer.y, layer.size**2, layer.colour, marker=marker, lw=0, zorder=depth
        )
    dashes = "--" if layer.dashed else "-"
    return axes.plot(layer.x, layer.y, dashes, color=layer.colour, lw=layer.width, zorder=depth)[0]


def _tag(tag: Tag, axes: Axes, depth: int) -> None:
    if tag.ring:
        axes.plot(tag.x, tag.y, "o", markersize=9, fillstyle="none", color=INK, zorder=depth)
    axes.annotate(
        tag.text,
        (tag.x, tag.y),
        xytext=(9 * tag.side, -3 if tag.side else 7 if tag.ring else 3),
        textcoords="offset points",
        horizontalalignment="center",
        fontsize=8,
        zorder=depth,
    )
