"""Names beside the points of a biplot, placed so that none covers another.

A box is a row of four numbers, in pixels: its left, bottom, right and top.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.lines import Line2D
from matplotlib.path import Path
from matplotlib.text import Annotation
from matplotlib.transforms import IdentityTransform

from pytest_msd.charts.names import fit_names_apart, wrap_text
from pytest_msd.tables.table import Floats, Mask
from pytest_msd.trials.figure_data import CAPTION_COLUMNS, NameTag, list_names

_MOST_NAMES = 60
_LONGEST_NAME = 22
_LINES_OF_LEFT_OUT = 3

# Distances are in points.
_POINTS_IN_AN_INCH = 72
_MARKER_RADIUS = 3.0
_PADDING = 0.4
# Nearer than this to a marker, a region's name could be read as the marker's.
_REGION_CLEARANCE = 16

# A marker's name lies on one of these rings. Beyond the first, a line joins the two.
_RINGS = (3.8, 9.0, 15.0, 23.0)
_DIRECTIONS = np.array(
    [(1, 0), (-1, 0), (0, 1), (0, -1), (0.7, 0.7), (-0.7, 0.7), (0.7, -0.7), (-0.7, -0.7)]
)
# A region's name lies on a lattice that divides the region's extent into so many steps.
_LATTICE_STEPS = 16
_POINTS_ALONG_AN_EDGE = 40

# A name takes the free place that costs least.
_COST_OF_A_RING = 2.0
_COST_OF_AN_OUTLINE = 1.0
_COST_OF_A_NEAR_MARKER = 0.5


class _Placements(NamedTuple):
    """The places where one name could go."""

    centres: Floats
    costs: Floats
    line_ends: Floats
    """The step from the marker to the end of the line that leads to each place."""
    needs_line: Mask


class Labeller(Artist):
    """Places names when the figure is drawn, since only then is its size on the page known.

    Earlier names choose first, and one that finds no room is listed in the caption instead. Where
    it can, a name also keeps off the outlines of the polygons that the axes already have.
    """

    def __init__(
        self, axes: Axes, tags: Sequence[NameTag], markers: Floats, caption: Annotation
    ) -> None:
        super().__init__()
        self._caption = caption
        self._caption_start = caption.get_text()
        # These lines keep room in the layout for the names that are left out.
        caption.set_text(self._caption_start + "\n" * _LINES_OF_LEFT_OUT)
        self._names = fit_names_apart([tag.text for tag in tags], _LONGEST_NAME)
        self._frame = axes
        self._tags = tags[:_MOST_NAMES]
        self._markers = markers
        outlines = [
            patch.get_path().interpolated(_POINTS_ALONG_AN_EDGE).vertices for patch in axes.patches
        ]
        self._outlines = np.vstack([np.empty((0, 2)), *outlines])
        self._texts = [
            _add_text(axes, tag, name) for tag, name in zip(self._tags, self._names, strict=False)
        ]
        # Below the texts, so that it is drawn, and moves them, before they are drawn.
        self.set(zorder=2, in_layout=False)

    def draw(self, renderer: RendererBase) -> None:
        """Move each name to the best free place, and draw the lines to the distant ones."""
        point = self._frame.figure.dpi / _POINTS_IN_AN_INCH
        to_page = self._frame.transData.transform
        markers = _make_boxes(to_page(self._markers), _MARKER_RADIUS * point)
        outlines = _make_boxes(to_page(self._outlines), 0.0)
        written = np.empty((0, 4))
        for tag, text in zip(self._tags, self._texts, strict=True):
            # A text that an earlier drawing hid would have no extent.
            text.set_visible(True)
            half_size = np.array(text.get_window_extent(renderer).size) / 2 + _PADDING * point
            anchor = to_page(text.xy)
            if tag.is_region:
                clearance = half_size + _REGION_CLEARANCE * point
                places = _list_places_within(to_page(tag.place), anchor, clearance, markers)
            else:
                places = _list_places_around(anchor, half_size, point)

            boxes = _make_boxes(places.centres, half_size)
            lines = _make_boxes(anchor + places.line_ends / 2, np.abs(places.line_ends) / 2)
            blocked = self._mark_outside(boxes) | _mark_overlaps(
                boxes, np.vstack([markers, written])
            )
            blocked |= places.needs_line & _mark_overlaps(lines, written)
            if blocked.all():
                text.set_visible(False)
                continue

            costs = places.costs + _COST_OF_AN_OUTLINE * _mark_overlaps(boxes, outlines)
            best = int(np.where(blocked, np.inf, costs).argmin())
            text.set_position(tuple((places.centres[best] - anchor) / point))
            written = np.vstack([written, boxes[best]])
            if places.needs_line[best]:
                written = np.vstack([written, lines[best]])
                _draw_line(renderer, anchor, anchor + places.line_ends[best], tag.colour)
        self._list_left_out()

    def _list_left_out(self) -> None:
        names = [text.get_text() for text in self._texts if not text.get_visible()]
        names += self._names[_MOST_NAMES:]
        lines = []
        if names:
            sentence = f"No room for the names of: {list_names(names)}."
            lines = wrap_text(sentence, CAPTION_COLUMNS)
        lines += [""] * (_LINES_OF_LEFT_OUT - len(lines))
        self._caption.set_text("\n".join([self._caption_start, *lines]))

    def _mark_outside(self, boxes: Floats) -> Mask:
        frame = self._frame.bbox
        sticks_out = (boxes[:, :2] < frame.min) | (boxes[:, 2:] > frame.max)
        return np.asarray(sticks_out.any(axis=1))


def _add_text(axes: Axes, tag: NameTag, name: str) -> Annotation:
    """Write a name on its marker, or in the middle of its region."""
    anchor = tag.place.mean(axis=0) if tag.is_region else tag.place
    return axes.annotate(
        name,
        tuple(anchor),
        xytext=(0, 0),
        textcoords="offset points",
        ha="center",
        va="center",
        size=8 if tag.bold else 7.2,
        weight="bold" if tag.bold else "normal",
        color=tag.colour,
        parse_math=False,
        in_layout=False,
        zorder=5,
    )


def _list_places_around(marker: Floats, half_size: Floats, point: float) -> _Placements:
    """Return the places on the rings around a marker. `point` is the size of one, in pixels."""
    gaps = np.concatenate([radius * point * _DIRECTIONS for radius in _RINGS])
    rings = np.repeat(np.arange(len(_RINGS)), len(_DIRECTIONS))
    return _Placements(
        centres=marker + gaps + np.sign(gaps) * half_size,
        costs=rings.astype(np.float64) * _COST_OF_A_RING,
        line_ends=gaps,
        needs_line=rings > 0,
    )


def _list_places_within(
    corners: Floats, middle: Floats, clearance: Floats, markers: Floats
) -> _Placements:
    """Return the places within a convex region, from its middle outwards."""
    low = corners.min(axis=0)
    extent = corners.max(axis=0) - low
    steps = np.linspace(0, 1, _LATTICE_STEPS + 1)[1:-1]
    lattice = low + np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2) * extent
    centres = np.vstack([middle, lattice[Path(corners).contains_points(lattice)]])
    distances = (((centres - middle) / extent) ** 2).sum(axis=1)
    centres = centres[np.argsort(distances, kind="stable")]
    is_near_marker = _mark_overlaps(_make_boxes(centres, clearance), markers)
    return _Placements(
        centres=centres,
        costs=np.where(is_near_marker, _COST_OF_A_NEAR_MARKER, 0.0),
        line_ends=np.zeros_like(centres),
        needs_line=np.zeros(len(centres), bool),
    )


def _draw_line(renderer: RendererBase, start: Floats, end: Floats, colour: str) -> None:
    line = Line2D([start[0], end[0]], [start[1], end[1]], color=colour, linewidth=0.4)
    line.set_transform(IdentityTransform())
    line.draw(renderer)


def _make_boxes(centres: Floats, half_size: Floats | float) -> Floats:
    return np.hstack([centres - half_size, centres + half_size])


def _mark_overlaps(boxes: Floats, others: Floats) -> Mask:
    """Mark the boxes that overlap any of the others."""
    left, bottom, right, top = boxes.T[..., None]
    other_left, other_bottom, other_right, other_top = others.T
    across = (left < other_right) & (right > other_left)
    upwards = (bottom < other_top) & (top > other_bottom)
    return np.asarray((across & upwards).any(axis=1))
