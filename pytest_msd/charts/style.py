"""The look that all figures share, and the way into Matplotlib, which is an optional extra."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from pytest_msd.errors import InputError

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from pytest_msd.charts.readout import Readout

Panel = tuple[str, Callable[["Axes"], None]]
"""A title, and the function that draws under it."""


@dataclass
class TallDrawing:
    """A drawing function that needs room for a caption, and what a page says of its points."""

    draw: Callable[["Axes"], None]
    readout: "Readout"

    def __call__(self, axes: "Axes") -> None:
        """Draw it."""
        self.draw(axes)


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

_MATPLOTLIB_SETTINGS: dict[Any, Any] = {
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


def require_extra() -> None:
    """Raise an InputError unless Matplotlib and Jinja2 are installed. This imports neither."""
    missing = [name for name in ("matplotlib", "Jinja2") if find_spec(name.lower()) is None]
    if missing:
        raise InputError(
            f"figures and HTML reports need {' and '.join(missing)}, from the [report] extra. "
            "Install it with: python -m pip install matplotlib Jinja2"
        )


def sheet(panels: Sequence[Panel]) -> "Figure":
    """Draw panels in this style on one Matplotlib figure, which pyplot knows nothing of."""
    require_extra()
    from matplotlib import rc_context

    from pytest_msd.charts.sheet import lay_out_panels

    tall = [place for place, (_, draw) in enumerate(panels) if isinstance(draw, TallDrawing)]
    with rc_context(_MATPLOTLIB_SETTINGS):
        return lay_out_panels(panels, tall)
