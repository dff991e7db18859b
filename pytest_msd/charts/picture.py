"""A Matplotlib drawing as a picture for a page, such as a biplot with its names kept apart."""

import base64
import io
import warnings
from typing import NamedTuple

from pytest_msd.charts.style import TallDrawing, sheet
from pytest_msd.charts.svg import render_overlay
from pytest_msd.text import printable


class Picture(NamedTuple):
    """What a page needs to show a drawing."""

    title: str
    image: str
    """SVG in base64. As an image, it cannot restyle the page."""
    overlay: str
    """The HTML that lies over the image, and names its points."""


def render_picture(title: str, drawing: TallDrawing) -> Picture:
    """Draw a picture. The page sets its title."""
    from matplotlib import rc_context

    buffer = io.StringIO()
    # With a fixed salt and no metadata, the same run gives the same page.
    settings = rc_context({"svg.fonttype": "none", "svg.hashsalt": "msd", "savefig.bbox": None})
    no_metadata = {"Date": None, "Creator": None, "Format": None, "Type": None}
    with settings, warnings.catch_warnings():
        # The browser sets the text, in fonts that have more letters than Matplotlib's.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        figure = sheet([("", drawing)])
        figure.savefig(buffer, format="svg", metadata=no_metadata)
    # XML has no way to write a control character.
    svg = "\n".join(printable(line) for line in buffer.getvalue().split("\n"))

    # Saving has laid the figure out, so only now is the place of its axes known.
    (axes,) = figure.axes
    frame = axes.get_position()
    overlay = render_overlay(
        title,
        drawing.readout,
        shape=figure.get_figheight() / figure.get_figwidth(),
        frame=(frame.x0, frame.x1, frame.y0, frame.y1),
        ranges=(*axes.get_xlim(), *axes.get_ylim()),
    )
    return Picture(title, base64.b64encode(svg.encode()).decode(), overlay)
