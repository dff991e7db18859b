"""A chart as plain shapes. svg.py draws it in a page, and paper.py draws it on Matplotlib."""

from dataclasses import dataclass, field
from typing import NamedTuple

from pytest_msd.charts.axis import Axis
from pytest_msd.tables.table import Floats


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
        return 5.0 if len(self.x) <= 100 else 3.5 if len(self.x) <= 500 else 2.2


class Line(NamedTuple):
    """A line, which breaks at each NaN."""

    x: Floats
    y: Floats
    colour: str
    name: str = ""
    dashed: bool = False
    width: float = 1.0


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
    side: int = 0
    """-1 to the left, 0 above, 1 to the right."""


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

    @property
    def legend(self) -> list[Layer]:
        """The layers that have a name."""
        return [layer for layer in self.layers if layer.name]

    @property
    def slanted(self) -> bool:
        """Whether the texts along the x axis would collide if they stood side by side."""
        ticks = self.x.ticks
        if len(ticks) < 2:
            return False
        characters = 35 if self.square else 50
        gap = (ticks[1][0] - ticks[0][0]) / (self.x.high - self.x.low)
        return max(len(text) for _, text in ticks) + 1 > gap * characters
