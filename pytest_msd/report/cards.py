"""The cards of the page, each with as much detail as the page's size allows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import TYPE_CHECKING, Literal, NamedTuple

from pytest_msd.charts.chart import Chart
from pytest_msd.charts.picture import render_picture
from pytest_msd.report import account, score_tables, tables
from pytest_msd.report.anchors import name_group_anchors
from pytest_msd.report.change_grid import ChangeGrid
from pytest_msd.report.details import merge_drifted_groups
from pytest_msd.report.digest import ReportEntry
from pytest_msd.report.figures import (
    chart_group,
    chart_variable,
    list_trial_panels,
    sketch_variable,
)
from pytest_msd.report.overview import has_news
from pytest_msd.results import Failure, VariableResult

if TYPE_CHECKING:
    from jinja2 import Environment

MOST_TRIALS = 12
"""Matplotlib draws their figures, at about a second a trial."""

Detail = Literal["words", "brief", "full"]
"""A card has only its findings, or short tables and one figure too, or everything."""
_EMPTY_BODY = '<p class="note">The findings are left out to keep this page small.</p>'
_MOST_ROWS: dict[Detail, int] = {"words": 1, "brief": 5, "full": tables.MOST_ROWS}
_MOST_LIKE_FAILURES = 3


@dataclass
class Card:
    """What the page shows of one entry when it is unfolded.

    Attributes:
        entry: Whose card it is.
        detail: How much it shows.
        body: Its HTML.
        drawn: The groups whose curves it has, in its body or in `curves`.
        tabulated: The groups that have a row in it.
        curves: The HTML of further figures, which cells of a grid lead to.
    """

    entry: ReportEntry
    detail: Detail
    body: str
    drawn: set[str] = field(default_factory=set)
    tabulated: set[str] = field(default_factory=set)
    curves: list[str] = field(default_factory=list)


class _LikeFailures(NamedTuple):
    """The failures of one rule."""

    shown: list[Failure]
    others: int
    """How many more there are."""


class CardDeck:
    """All the cards of a page. They start as words alone, and gain detail while there is room."""

    def __init__(self, entries: Sequence[ReportEntry], templates: "Environment") -> None:
        self._card_template = templates.get_template("card.html")
        self._curve_template = templates.get_template("curve.html")
        trials = [entry.place for entry in entries if entry.variable and entry.variable.trial]
        self._drawn_trials = set(trials[:MOST_TRIALS])
        self._room = 0.0
        self.cards = [self._render_card(entry, "words", {}) for entry in entries]

    def empty_last_cards(self, excess: int) -> None:
        """Take the words out of the last cards, until the page has shrunk by so many bytes."""
        for card in reversed(self.cards):
            if excess <= 0:
                return
            excess -= len(card.body.encode()) - len(_EMPTY_BODY)
            card.body = _EMPTY_BODY

    def fill(self, room: float, grids: Sequence[ChangeGrid]) -> None:
        """Add up to `room` bytes, first to the variables that failed or moved.

        Args:
            room: How much the page may grow.
            grids: Their cells get curves to lead to.
        """
        self._room = room
        entries = sorted((card.entry for card in self.cards), key=lambda entry: not has_news(entry))
        entries = [entry for entry in entries if entry.variable]
        # Each step leaves the next ones a share, so that no kind of content crowds out another.
        self._add_detail(entries, "full", share=0.5)
        self._add_curves(grids, share=0.6)
        self._add_detail(entries, "brief", share=1)
        self._add_detail(entries, "full", share=1)

    def _add_detail(self, entries: Sequence[ReportEntry], detail: Detail, share: float) -> None:
        room_to_keep = self._room * (1 - share)
        for entry in entries:
            old = self.cards[entry.place]
            if old.detail in (detail, "full"):
                continue
            new = self._render_card(entry, detail, name_group_anchors(entry))
            growth = len(new.body.encode()) - len(old.body.encode())
            if self._room - growth < room_to_keep:
                return
            self._room -= growth
            self.cards[entry.place] = new

    def _add_curves(self, grids: Sequence[ChangeGrid], share: float) -> None:
        """Draw the groups of the grids that have no curve yet, from the largest change down."""
        room_to_keep = self._room * (1 - share)
        rows = [row for grid in grids for row in grid.rows]
        anchors = {row.entry.place: name_group_anchors(row.entry) for row in rows}
        cells = [(row.entry, cell) for row in rows for cell in row.cells.values()]
        for entry, cell in sorted(cells, key=lambda pair: pair[1].weight, reverse=True):
            card = self.cards[entry.place]
            label = cell.group.label
            if entry.variable is None or card.detail != "full" or label in card.drawn:
                continue
            chart = chart_group(entry.variable, label)
            if chart is None:
                continue
            curve = self._curve_template.render(chart=chart, anchor=anchors[entry.place][label])
            if self._room - len(curve.encode()) < room_to_keep:
                return
            self._room -= len(curve.encode())
            card.curves.append(curve)
            card.drawn.add(label)
            # An id must be unique, so the group's row gives up the one that it had.
            card.body = card.body.replace(f'<tr id="{anchors[entry.place][label]}">', "<tr>")

    def _render_card(self, entry: ReportEntry, detail: Detail, anchors: dict[str, str]) -> Card:
        """Render a card. `anchors` has the id that each group's curve, or else its row, gets."""
        variable = entry.variable
        if variable is None:
            return Card(entry, detail, self._card_template.render(entry=entry))
        most_rows = _MOST_ROWS[detail]
        findings = {
            "entry": entry,
            "detail": detail,
            "most_rows": most_rows,
            "statements": account.list_statements(variable.drift)[:most_rows],
            "failures": list(_gather_like_failures(variable, most_rows)),
        }
        if detail == "words":
            return Card(entry, detail, self._card_template.render(findings))

        unused = dict(anchors)
        charts = chart_variable(variable) if detail == "full" else sketch_variable(variable)
        figures: list[tuple[Chart, list[str]]] = []
        for chart in charts:
            figures.append(
                (chart, [unused.pop(label) for label in chart.groups if label in unused])
            )
        drawn = anchors.keys() - unused.keys()
        groups = []
        for table in score_tables.tabulate_groups(variable, most_rows):
            labels = [row[0] for row in table.rows if row[0] in unused]
            groups.append((table, {label: unused.pop(label) for label in labels}))

        has_trial_figures = variable.trial is not None and variable.trial.plot is not None
        draws_trial = detail == "full" and entry.place in self._drawn_trials
        panels = list_trial_panels(variable) if draws_trial else []
        body = self._card_template.render(
            findings,
            group_summary=account.summarise_groups(variable),
            evidence=tables.tabulate_evidence(variable, most_rows),
            statistics=score_tables.tabulate_statistics(variable),
            groups=groups,
            figures=figures,
            trial_pictures=[render_picture(title, drawing) for title, drawing in panels],
            omits_figures=detail == "brief" or (has_trial_figures and not draws_trial),
        )
        return Card(entry, detail, body, drawn, tabulated=anchors.keys() - unused.keys() - drawn)


def _gather_like_failures(variable: VariableResult, most_rows: int) -> Iterator[_LikeFailures]:
    """Yield the first failures of each rule. The table of limits has those of many groups."""
    for rule, like in groupby(merge_drifted_groups(variable), key=lambda failure: failure.rule):
        failures = list(like)
        most = most_rows
        if rule != "drift" and all(failure.group for failure in failures):
            most = min(most_rows, _MOST_LIKE_FAILURES)
        yield _LikeFailures(failures[:most], others=len(failures[most:]))
