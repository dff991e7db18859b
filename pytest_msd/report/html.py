"""One HTML file that opens offline: the verdict, then each variable's tables and figures."""

import base64
import hashlib
import io
import warnings
from collections import Counter
from collections.abc import Sequence
from importlib import resources
from typing import TYPE_CHECKING

from pytest_msd import __version__, text
from pytest_msd.catalogue import STATISTICS
from pytest_msd.charts.extra import require_extra
from pytest_msd.charts.style import Panel, sheet
from pytest_msd.report import digest, tables
from pytest_msd.report.digest import Entry
from pytest_msd.report.failure import headline
from pytest_msd.results import RunResult

if TYPE_CHECKING:
    from jinja2 import Environment, Template

PAGE_BYTES = 9_000_000
"""Variables get all their figures, in the order of the page, while it stays under this size."""
LEAST_BYTES = 2_000_000
"""What the first variables may add to a page that is over that size with one figure for each."""
MOST_TRIALS = 12
"""Matplotlib draws their figures, at about a second a trial."""
_BRIEF_ROWS = 5
_FEW = 3


def render_html(run: RunResult) -> str:
    """Return the report."""
    require_extra()
    from pytest_msd.report.figures.bars import model_chart

    found = digest.entries(run)
    word, summary = digest.verdict(run, found)
    templates = _templates()
    script = _asset("page.js")
    sections = list(zip(found, _cards(found, templates.get_template("card.html")), strict=True))
    used = {name for entry in found if entry.variable for name in entry.variable.statistics}
    meanings = [(name, row.meaning) for name, row in STATISTICS.items() if name in used]
    units = {e.variable.name: digest.unit_of(e.variable, "msd") for e in found if e.variable}
    rankings = [
        (
            name,
            tables.scores_table("Best first", "model", ranked),
            model_chart(ranked, units.get(name, "")),
        )
        for name, ranked in run.models.items()
    ]
    return templates.get_template("page.html").render(
        run=run,
        verdict=word.capitalize(),
        summary=summary,
        sections=sections,
        counts=Counter(entry.status for entry in found),
        rankings=rankings,
        glossary=tables.Grid("Statistics", (), meanings, kind="words"),
        version=__version__,
        style=_asset("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _cards(found: Sequence[Entry], template: "Template") -> list[str]:
    """Render each entry in brief, and then again in full for as long as there is room."""
    from pytest_msd.report.figures import variable as figures

    def card(entry: Entry, full: bool, with_trial: bool = False) -> str:
        parts: dict[str, object] = {}
        if variable := entry.variable:
            most = tables.MOST_ROWS if full else _BRIEF_ROWS
            parts = {
                "most": most,
                "tables": tables.variable_tables(variable, most),
                "statistics": tables.statistics_tables(variable),
                "groups": tables.groups_table(variable, most),
                "charts": figures.charts(variable) if full else figures.sketch(variable),
                "trial": [_picture(panel) for panel in figures.trial_panels(variable) * with_trial],
                "cut": not full or (variable.trial and variable.trial.plot and not with_trial),
            }
        opened = entry.bad or entry is found[0] or len(found) <= _FEW
        return template.render(entry=entry, opened=opened, **parts)

    cards = [card(entry, full=False) for entry in found]
    room = max(PAGE_BYTES - sum(len(brief.encode()) for brief in cards), LEAST_BYTES)
    trials = 0
    for place, entry in enumerate(found):
        trials += bool(entry.variable and entry.variable.trial)
        full = card(entry, full=True, with_trial=trials <= MOST_TRIALS)
        room -= len(full.encode()) - len(cards[place].encode())
        if room < 0:
            break
        cards[place] = full
    return cards


def _picture(panel: Panel) -> tuple[str, str]:
    """Return a panel's title, and its SVG in base64: as an image it cannot restyle the page."""
    from matplotlib import rc_context

    title, draw = panel
    buffer = io.StringIO()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "msd"}), warnings.catch_warnings():
        # The browser sets the text, in fonts that have more letters than Matplotlib's.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        metadata = dict.fromkeys(("Date", "Creator", "Format", "Type"))
        sheet([("", draw)]).savefig(buffer, format="svg", metadata=metadata)
    # XML has no way to write a control character.
    svg = "\n".join(map(text.printable, buffer.getvalue().split("\n")))
    return title, base64.b64encode(svg.encode()).decode()


def _templates() -> "Environment":
    from jinja2 import Environment, FunctionLoader, StrictUndefined

    from pytest_msd.charts.svg import swatch, to_svg
    from pytest_msd.report.figures.bars import COMPONENTS

    templates = Environment(
        loader=FunctionLoader(_asset),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(
        number=text.number,
        percent=text.percent,
        plain=lambda value: text.shorten(value, 2000),
        headline=headline,
        svg=to_svg,
        swatch=swatch,
    )
    templates.globals.update(
        words=digest.WORDS, unit_of=digest.unit_of, rest=digest.rest, components=COMPONENTS
    )
    return templates


def _asset(name: str) -> str:
    return (resources.files("pytest_msd.report") / "templates" / name).read_text("utf-8")
