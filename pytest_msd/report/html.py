"""One HTML file that opens offline: the verdict, then each variable's tables and figures."""

import base64
import hashlib
import io
import warnings
from collections import Counter
from collections.abc import Sequence
from importlib import resources
from typing import TYPE_CHECKING, NamedTuple

from pytest_msd import __version__, text
from pytest_msd.catalogue import STATISTICS
from pytest_msd.charts.chart import Chart
from pytest_msd.charts.style import Panel, require_extra, sheet
from pytest_msd.charts.svg import render_chart, render_swatch
from pytest_msd.report import account, digest, tables
from pytest_msd.report.digest import ReportEntry
from pytest_msd.report.figures import chart_variable, list_trial_panels, sketch_variable
from pytest_msd.report.figures.bars import COMPONENT_COLOURS, chart_models
from pytest_msd.report.overview import build_overview
from pytest_msd.report.tables import HtmlTable
from pytest_msd.results import RunResult, VariableResult

if TYPE_CHECKING:
    from jinja2 import Environment, Template

PAGE_BYTES = 9_000_000
"""Variables get all their figures, in the order of the page, while it stays under this size."""
LEAST_BYTES = 2_000_000
"""What the first variables may add to a page that is over that size with one figure for each."""
MOST_TRIALS = 12
"""Matplotlib draws their figures, at about a second a trial."""
_BRIEF_ROWS = 5
_FEW_ENTRIES = 3
"""A page with no more entries than this starts with all of them unfolded."""
_LONGEST_TEXT = 2000
_SECTIONS = {
    "Failures": ("error", "failed"),
    "Expected failures": ("xfail",),
    "Improved": ("improved",),
    "Passed": ("accepted", "tolerated", "passed", "empty"),
    "Outputs": ("scored",),
}


class _ModelRanking(NamedTuple):
    """The outputs that were compared for one variable."""

    variable: str
    table: HtmlTable
    chart: Chart


def render_html(run: RunResult) -> str:
    """Return the report as one page."""
    require_extra()
    templates = _load_templates()
    entries = digest.list_entries(run)
    variables = [entry.variable for entry in entries if entry.variable]
    cards = _render_cards(entries, templates.get_template("card.html"))
    script = _read_asset("page.js") + _read_asset("figures.js")
    return templates.get_template("page.html").render(
        run=run,
        verdict=digest.name_verdict(run, entries).capitalize(),
        summary=digest.summarise_run(run, entries),
        overview=build_overview(run),
        sections=_sort_into_sections(entries, cards),
        counts=Counter(entry.status for entry in entries),
        rankings=_build_rankings(run, variables),
        glossary=_build_glossary(variables),
        version=__version__,
        style=_read_asset("page.css") + _read_asset("figures.css"),
        script=script,
        # The page's security policy lets only the script with this hash run.
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _sort_into_sections(entries: Sequence[ReportEntry], cards: list[str]) -> dict[str, list[str]]:
    """Return the cards under the title of each section that has any."""
    sections: dict[str, list[str]] = {}
    for title, statuses in _SECTIONS.items():
        for entry, card in zip(entries, cards, strict=True):
            if entry.status in statuses:
                sections.setdefault(title, []).append(card)
    return sections


def _build_rankings(run: RunResult, variables: Sequence[VariableResult]) -> list[_ModelRanking]:
    units = {variable.name: digest.format_unit(variable, "msd") for variable in variables}
    rankings = []
    for name, models in run.models.items():
        table = tables.tabulate_scores("Best first", "model", models)
        rankings.append(_ModelRanking(name, table, chart_models(models, units.get(name, ""))))
    return rankings


def _build_glossary(variables: Sequence[VariableResult]) -> HtmlTable:
    """Return the meanings of the statistics that the page shows."""
    used = {name for variable in variables for name in variable.statistics}
    rows = [(name, statistic.meaning) for name, statistic in STATISTICS.items() if name in used]
    return HtmlTable("Statistics", header=(), rows=rows, kind="words")


def _render_cards(entries: Sequence[ReportEntry], template: "Template") -> list[str]:
    """Render each entry in brief, and then again in full for as long as there is room."""

    def render(entry: ReportEntry, *, full: bool, with_trial: bool) -> str:
        opened = entry.fails_run or entry is entries[0] or len(entries) <= _FEW_ENTRIES
        if entry.variable is None:
            return template.render(entry=entry, opened=opened)
        contents = _build_card_contents(entry.variable, full=full, with_trial=with_trial)
        return template.render(entry=entry, opened=opened, **contents)

    cards = [render(entry, full=False, with_trial=False) for entry in entries]
    room = max(PAGE_BYTES - sum(len(card.encode()) for card in cards), LEAST_BYTES)
    trials = 0
    for index, entry in enumerate(entries):
        if entry.variable and entry.variable.trial:
            trials += 1
        full_card = render(entry, full=True, with_trial=trials <= MOST_TRIALS)
        room -= len(full_card.encode()) - len(cards[index].encode())
        if room < 0:
            break
        cards[index] = full_card
    return cards


def _build_card_contents(
    variable: VariableResult, *, full: bool, with_trial: bool
) -> dict[str, object]:
    """Return the values that card.html shows of a variable.

    Args:
        variable: The variable of the card.
        full: Whether it gets all its charts and long tables, or one chart and short tables.
        with_trial: Whether to draw the figures of its trial, if it has one.
    """
    most_rows = tables.MOST_ROWS if full else _BRIEF_ROWS
    trial_panels = list_trial_panels(variable) if with_trial else []
    has_trial_figures = variable.trial is not None and variable.trial.plot is not None
    return {
        "most_rows": most_rows,
        "statements": account.list_statements(variable.drift),
        "group_summary": account.summarise_groups(variable),
        "evidence": tables.tabulate_evidence(variable, most_rows),
        "statistics": tables.tabulate_statistics(variable),
        "groups": tables.tabulate_groups(variable, most_rows),
        "charts": chart_variable(variable) if full else sketch_variable(variable),
        "trial_pictures": [_render_picture(panel) for panel in trial_panels],
        "omits_figures": not full or (has_trial_figures and not with_trial),
    }


def _render_picture(panel: Panel) -> tuple[str, str]:
    """Return a panel's title, and its SVG in base64: as an image it cannot restyle the page."""
    from matplotlib import rc_context

    title, draw = panel
    buffer = io.StringIO()
    # With a fixed salt and no metadata, the same run gives the same page.
    settings = rc_context({"svg.fonttype": "none", "svg.hashsalt": "msd"})
    no_metadata = {"Date": None, "Creator": None, "Format": None, "Type": None}
    with settings, warnings.catch_warnings():
        # The browser sets the text, in fonts that have more letters than Matplotlib's.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        sheet([("", draw)]).savefig(buffer, format="svg", metadata=no_metadata)
    # XML has no way to write a control character.
    svg = "\n".join(text.printable(line) for line in buffer.getvalue().split("\n"))
    return title, base64.b64encode(svg.encode()).decode()


def _load_templates() -> "Environment":
    from jinja2 import Environment, FunctionLoader, StrictUndefined

    templates = Environment(
        loader=FunctionLoader(_read_asset),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(
        number=text.number,
        percent=text.percent,
        plain=lambda value: text.shorten(value, _LONGEST_TEXT),
        headline=digest.headline,
        svg=render_chart,
        swatch=render_swatch,
    )
    templates.globals.update(
        status_words=digest.STATUS_WORDS,
        has_output_moved=account.has_output_moved,
        format_unit=digest.format_unit,
        describe_omission=digest.describe_omission,
        colours=COMPONENT_COLOURS,
    )
    return templates


def _read_asset(name: str) -> str:
    return (resources.files("pytest_msd.report") / "templates" / name).read_text("utf-8")
