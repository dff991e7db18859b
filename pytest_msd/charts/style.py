"""The look that all figures share."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from pytest_msd.charts.extra import require_extra

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Panel = tuple[str, Callable[["Axes"], None]]
"""A title, and the function that draws under it."""

# The palette of Okabe and Ito, which colour-blind readers can tell apart.
BLUE = "#0072b2"
ORANGE = "#e69f00"
GREEN = "#009e73"
VERMILION = "#d55e00"
SKY = "#56b4e9"
PURPLE = "#cc79a7"
YELLOW = "#f0e442"
INK = "#222222"
MUTED = "#555555"
GREY = "#777777"
SILVER = "#b0b0b0"
FAINT = "#e6e6e6"
PALETTE = (BLUE, ORANGE, GREEN, VERMILION, SKY, PURPLE, YELLOW)

PANEL_INCHES = (4.2, 3.8)
COLUMNS = 3

RC: dict[Any, Any] = {
    # Names and labels are the user's text: a pair of dollar signs must not start a formula.
    "text.parse_math": False,
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.axisbelow": True,
    "text.color": INK,
    "axes.labelcolor": INK,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "figure.facecolor": "white",
    "axes.facecolor": "white",
}


def sheet(panels: Sequence[Panel]) -> "Figure":
    """Draw panels in rows on one Matplotlib figure, which pyplot knows nothing of."""
    require_extra()
    from matplotlib import rc_context

    from pytest_msd.charts.paper import Sheet

    columns = 2 if len(panels) == 4 else max(1, min(len(panels), COLUMNS))
    rows = max(1, -(-len(panels) // columns))
    width, height = PANEL_INCHES
    with rc_context(RC):
        figure = Sheet(figsize=(width * columns, height * rows), layout="constrained")
        for place, (title, draw) in enumerate(panels, 1):
            axes = figure.add_subplot(rows, columns, place)
            axes.set_title(title)
            draw(axes)
    return figure
