"""Several panels in rows on one Matplotlib figure."""

import io
import math
from collections.abc import Callable, Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

_PANEL_WIDTH_INCHES = 4.2
_PANEL_HEIGHT_INCHES = 3.8
_TALL_PANEL_HEIGHT_INCHES = 5.0
_MOST_COLUMNS = 3


class NotebookFigure(Figure):
    """A figure that a notebook shows even if pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png")
        return buffer.getvalue()


def lay_out_panels(
    panels: Sequence[tuple[str, Callable[[Axes], None]]], tall: Sequence[int]
) -> Figure:
    """Return a figure with one plot for each title, drawn by the function that comes with it.

    Args:
        panels: The titles and the functions.
        tall: The positions of those that need room for a caption.
    """
    columns = _count_columns(len(panels))
    heights = [_PANEL_HEIGHT_INCHES] * max(1, math.ceil(len(panels) / columns))
    for position in tall:
        heights[position // columns] = _TALL_PANEL_HEIGHT_INCHES
    size = (_PANEL_WIDTH_INCHES * columns, sum(heights))
    figure = NotebookFigure(figsize=size, layout="constrained")
    grid = figure.add_gridspec(len(heights), columns)
    for position, (title, draw) in enumerate(panels):
        axes = figure.add_subplot(grid[position])
        axes.set_title(title)
        draw(axes)
    return figure


def _count_columns(panels: int) -> int:
    # Four panels look better as a square than as three and one.
    if panels == 4:
        return 2
    return max(1, min(panels, _MOST_COLUMNS))
