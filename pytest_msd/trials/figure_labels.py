"""Names beside the points of a biplot, placed so that none covers another."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.lines import Line2D
from matplotlib.path import Path
from matplotlib.transforms import IdentityTransform

from pytest_msd.tables.table import Array, Floats
from pytest_msd.text import shorten

MOST_LABELS = 60
LONGEST = 22
# Distances are in points. Beyond the first ring, a line joins a name to its marker.
MARKER_RADIUS = 3.0
RINGS = (3.8, 9.0, 15.0, 23.0)
DIRECTIONS = np.array(
    [(1, 0), (-1, 0), (0, 1), (0, -1), (0.7, 0.7), (-0.7, 0.7), (0.7, -0.7), (-0.7, -0.7)]
)


class Label(NamedTuple):
    """A name, and the marker or the region that it belongs to."""

    text: str
    place: Floats
    """The x and y of a marker, or the corners of a region."""
    colour: str
    bold: bool = False


class Labeller(Artist):
    """Places names when the figure is drawn, since only then is its size on the page known.

    Earlier labels choose first, and one that finds no room is left out. Where it can, a name also
    keeps off the outlines of the polygons that the axes already have.
    """

    def __init__(self, axes: Axes, labels: Sequence[Label], markers: Floats) -> None:
        super().__init__()
        self._frame, self._labels, self._markers = axes, labels[:MOST_LABELS], markers
        outlines = [patch.get_path().interpolated(40).vertices for patch in axes.patches]
        self._edges = np.vstack([np.empty((0, 2)), *outlines])
        self._texts = [
            axes.annotate(
                shorten(label.text, LONGEST),
                tuple(label.place.reshape(-1, 2).mean(axis=0)),
                xytext=(0, 0),
                textcoords="offset points",
                ha="center",
                va="center",
                size=8 if label.bold else 7,
                weight="bold" if label.bold else "normal",
                color=label.colour,
                parse_math=False,
                in_layout=False,
                zorder=5,
            )
            for label in self._labels
        ]
        # Below the texts, so that it is drawn before they are.
        self.set(zorder=2, in_layout=False)
        axes.add_artist(self)

    def draw(self, renderer: RendererBase) -> None:
        """Move each name to the best free place, and draw the lines to the distant ones."""
        point = self._frame.figure.dpi / 72
        to_page = self._frame.transData.transform
        markers = _boxes(to_page(self._markers), MARKER_RADIUS * point)
        edges = _boxes(to_page(self._edges), 0.0)
        written = np.empty((0, 4))
        for label, text in zip(self._labels, self._texts, strict=True):
            text.set_visible(True)
            half = np.array(text.get_window_extent(renderer).size) / 2 + 0.4 * point
            anchor = to_page(text.xy)
            if label.place.ndim == 1:
                gaps = np.concatenate([ring * point * DIRECTIONS for ring in RINGS])
                centres = anchor + gaps + np.sign(gaps) * half
                costs = np.repeat(np.arange(len(RINGS)) * 2.0, len(DIRECTIONS))
                leaders = _boxes(anchor + gaps / 2, np.abs(gaps) / 2)
                blocked = (costs > 0) & _touch(leaders, written)
            else:
                centres = _places_within(to_page(label.place), anchor)
                # Next to a marker, a region's name would be read as the marker's.
                costs = 0.5 * _touch(_boxes(centres, half + 16 * point), markers)
                blocked = np.zeros(len(centres), bool)
            boxes = _boxes(centres, half)
            blocked |= self._outside(boxes) | _touch(boxes, np.vstack([markers, written]))
            text.set_visible(not blocked.all())
            if blocked.all():
                continue
            best = int(np.where(blocked, np.inf, costs + _touch(boxes, edges)).argmin())
            text.set_position(tuple((centres[best] - anchor) / point))
            written = np.vstack([written, boxes[best]])
            if label.place.ndim == 1 and costs[best] > 0:
                written = np.vstack([written, leaders[best]])
                x, y = np.array([anchor, anchor + gaps[best]]).T
                line = Line2D(x, y, color=label.colour, linewidth=0.4)
                line.set_transform(IdentityTransform())
                line.draw(renderer)

    def _outside(self, boxes: Floats) -> Array:
        frame = self._frame.bbox
        return np.asarray(((boxes[:, :2] < frame.min) | (boxes[:, 2:] > frame.max)).any(axis=1))


def _boxes(centres: Floats, half: Floats | float) -> Floats:
    return np.hstack([centres - half, centres + half])


def _touch(boxes: Floats, others: Floats) -> Array:
    """Tell which boxes overlap any of the others."""
    left, bottom, right, top = boxes.T[..., None]
    across = (left < others[:, 2]) & (right > others[:, 0])
    return np.asarray((across & (bottom < others[:, 3]) & (top > others[:, 1])).any(axis=1))


def _places_within(corners: Floats, centre: Floats) -> Floats:
    """Return points of a convex region, from its centre outwards."""
    low, high = corners.min(axis=0), corners.max(axis=0)
    steps = np.linspace(0, 1, 17)[1:-1]
    grid = low + np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2) * (high - low)
    grid = np.vstack([centre, grid[Path(corners).contains_points(grid)]])
    return grid[np.argsort((((grid - centre) / (high - low)) ** 2).sum(axis=1), kind="stable")]
