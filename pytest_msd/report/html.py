"""One HTML file that opens offline: the run at a glance, then a card for each variable."""

import base64
import hashlib
import math
from collections import Counter
from collections.abc import Sequence
from functools import cache
from importlib import resources
from typing import TYPE_CHECKING, NamedTuple

from pytest_msd import __version__, text
from pytest_msd.catalogue import STATISTICS
from pytest_msd.charts.chart import Chart
from pytest_msd.charts.names import fit_names_apart
from pytest_msd.charts.style import require_extra
from pytest_msd.charts.svg import render_chart, render_swatch
from pytest_msd.errors import plural
from pytest_msd.report import account, anchors, change_grid, digest
from pytest_msd.report.cards import Card, CardDeck
from pytest_msd.report.digest import ReportEntry
from pytest_msd.report.figures.bars import COMPONENT_COLOURS, chart_models
from pytest_msd.report.overview import build_page_overview, has_news
from pytest_msd.report.score_tables import tabulate_ranking
from pytest_msd.report.tables import HtmlTable
from pytest_msd.results import RunResult, Statistics, VariableResult

if TYPE_CHECKING:
    from jinja2 import Environment

PAGE_BYTES = 9_000_000
"""Cards gain tables and figures while the page stays under this size."""
LEAST_BYTES = 500_000
"""What the first cards may add to a page that reaches that size in words alone."""
MOST_BYTES_IN_WORDS = 9_000_000
"""Beyond this size, the last cards lose their words and keep only their headings."""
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
    grids, omitted_grids = change_grid.build_change_grids(entries)
    label_lists, label_list_of = _share_label_lists(entries)
    script = _read_asset("page.js") + _read_asset("figures.js")
    contents = {
        "run": run,
        "verdict": digest.name_verdict(run, entries).capitalize(),
        "summary": digest.summarise_run(run, entries),
        "failed_tests": digest.group_failed_tests(run),
        "overview": build_page_overview(entries, run.overall),
        "grids": grids,
        "omitted_grids": omitted_grids,
        "label_lists": label_lists,
        "label_list_of": label_list_of,
        "statuses": _count_statuses(entries),
        "rankings": _build_rankings(run, variables),
        "glossary": _build_glossary(variables),
        "version": __version__,
        "style": _read_asset("page.css") + _read_asset("figures.css"),
        "script": script,
        # The page's security policy lets only the script with this hash run.
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    }

    def render_page(cards: Sequence[Card]) -> str:
        page = templates.get_template("page.html")
        return page.render(contents, cards=cards, sections=_sort_into_sections(cards))

    deck = CardDeck(entries, templates)
    size_in_words = len(render_page(deck.cards).encode(errors="backslashreplace"))
    deck.empty_last_cards(size_in_words - MOST_BYTES_IN_WORDS)
    deck.fill(max(PAGE_BYTES - size_in_words, LEAST_BYTES), grids)
    return render_page(deck.cards)


def _sort_into_sections(cards: Sequence[Card]) -> dict[str, list[Card]]:
    """Return the cards under the title of each section that has any."""
    sections: dict[str, list[Card]] = {}
    for title, statuses in _SECTIONS.items():
        for card in cards:
            if card.entry.status in statuses:
                sections.setdefault(title, []).append(card)
    return sections


def _share_label_lists(entries: Sequence[ReportEntry]) -> tuple[str, list[int]]:
    """Return a line for each distinct list of group labels, and for each entry that of its own.

    The filter searches them. Most variables of a run have the same, so they are written once.
    """
    positions: dict[tuple[str, ...], int] = {}
    position_of_entry = []
    for entry in entries:
        labels = anchors.list_group_labels(entry.variable) if entry.variable else []
        position_of_entry.append(positions.setdefault(tuple(labels), len(positions)))
    # A label that was made printable holds neither separator.
    lines = ["\t".join(map(text.format_cell, labels)) for labels in positions]
    return "\n".join(lines), position_of_entry


def _count_statuses(entries: Sequence[ReportEntry]) -> Counter[digest.Status]:
    """Count what each choice of the filter shows. 'failed' takes in what was not checked."""
    counts = Counter(entry.status for entry in entries)
    if counts["error"]:
        counts["failed"] += counts["error"]
    return Counter({status: counts[status] for status in digest.STATUSES if status in counts})


def _build_rankings(run: RunResult, variables: Sequence[VariableResult]) -> list[_ModelRanking]:
    units = {variable.name: digest.format_unit(variable, "msd") for variable in variables}
    return [
        _ModelRanking(name, tabulate_ranking(models), chart_models(models, units.get(name, "")))
        for name, models in run.models.items()
    ]


def _format_rmsd(variable: VariableResult) -> str:
    """Write the RMSD with its unit, after the baseline's if the output has moved."""
    drift = variable.drift
    if drift and account.has_output_moved(drift):
        value = text.number_pair(math.sqrt(drift.baseline["msd"]), math.sqrt(drift.now["msd"]), 3)
        points = digest.name_points(variable, "drift")
    elif variable.statistics:
        value = text.number(variable.statistics["rmsd"], 3)
        points = digest.name_points(variable, "limits")
    else:
        return ""
    value = value.replace("->", "\N{RIGHTWARDS ARROW}")
    return digest.qualify_label(text.with_unit(value, digest.format_unit(variable, "rmsd")), points)


def _list_shares(score: Statistics) -> list[tuple[str, float]]:
    """Return the colour of each component and its percentage of MSD, if MSD splits into them."""
    # Directions have no SD, and so no SDSD.
    if not score["msd"] > 0 or math.isnan(score["sdsd"]):
        return []
    return [
        (colour, 100 * score[name] / score["msd"]) for name, colour in COMPONENT_COLOURS.items()
    ]


def _build_glossary(variables: Sequence[VariableResult]) -> HtmlTable:
    """Return the meanings of the statistics that the page shows."""
    used = {name for variable in variables for name in variable.statistics}
    rows = [(name, statistic.meaning) for name, statistic in STATISTICS.items() if name in used]
    return HtmlTable("Statistics", header=(), rows=rows, kind="words")


@cache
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
        shorten=text.shorten,
        fit_apart=fit_names_apart,
        plural=plural,
        rmsd=_format_rmsd,
        shares=_list_shares,
        anchor=anchors.name_card_anchor,
        headline=digest.headline,
        drop_grouping=digest.drop_grouping,
        svg=render_chart,
        swatch=render_swatch,
    )
    templates.globals.update(
        status_words=digest.STATUS_WORDS,
        has_output_moved=account.has_output_moved,
        has_news=has_news,
        summarise_variation=account.summarise_variation,
        name_group_anchors=anchors.name_group_anchors,
        name_points=digest.name_points,
        qualify_label=digest.qualify_label,
        headline_statistics=text.headline_statistics,
        legend=change_grid.LEGEND,
        describe_omission=digest.describe_omission,
        colours=COMPONENT_COLOURS,
    )
    return templates


def _read_asset(name: str) -> str:
    return (resources.files("pytest_msd.report") / "templates" / name).read_text("utf-8")
