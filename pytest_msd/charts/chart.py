"""A chart as plain shapes. svg.py draws it in a page, and paper.py draws it on Matplotlib."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pytest_msd.charts.axis import Axis
from pytest_msd.charts.names import measure_width
from pytest_msd.charts.readout import Readout
from pytest_msd.tables.table import Floats

TagSide = Literal["left", "above", "right"]


class Dots(NamedTuple):
    """Markers. A layer with a name appears in the legend."""

    x: Floats
    y: Floats
    colour: str
    name: str = ""
    square: bool = False

    @property
    def size(self) -> float:
        """The width of a marker in points, which shrinks as they crowd."""
        if len(self.x) <= 100:
            return 5.0
        if len(self.x) <= 500:
            return 3.5
        return 2.2


class Line(NamedTuple):
    """A line, which breaks at each NaN."""

    x: Floats
    y: Floats
    colour: str
    name: str = ""
    dashed: bool = False
    width: float = 1.0
    opacity: float = 1.0


class Boxes(NamedTuple):
    """Filled rectangles: parts of bars, or cells of a density."""

    left: Floats
    right: Floats
    bottom: Floats
    top: Floats
    colour: str
    name: str = ""
    opacity: float = 1.0


class Tag(NamedTuple):
    """A short text above a place, or beside a ring around it."""

    x: float
    y: float
    text: str
    ring: bool = False
    side: TagSide = "above"


Layer = Dots | Line | Boxes


@dataclass
class Chart:
    """Layers, from the back to the front, between two axes."""

    title: str
    x: Axis
    y: Axis
    layers: list[Layer]
    tags: list[Tag] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    square: bool = False
    """Whether a unit must be as long on one axis as on the other."""
    groups: tuple[str, ...] = ()
    """The labels of the groups whose own curve it shows, as in the variable's results."""
    readout: Readout | None = None
    zooms: bool = False
    """Whether it is a long series, of which a page can show a part. It has no boxes."""
    numbers: list[list[str]] = field(default_factory=list)
    """A table to set under it, with its heading first."""

    @property
    def legend(self) -> list[Layer]:
        """The layers that have a name."""
        return [layer for layer in self.layers if layer.name]

    @property
    def needs_slanted_ticks(self) -> bool:
        """Whether the texts along the x axis would collide if they stood side by side."""
        ticks = self.x.ticks
        if len(ticks) < 2:
            return False
        letters_along_axis = 33 if self.square else 46
        share_of_axis = (ticks[1].place - ticks[0].place) / (self.x.high - self.x.low)
        letters_needed = max(measure_width(tick.text) for tick in ticks) + len(" ")
        return letters_needed > share_of_axis * letters_along_axis
