"""The tables of statistics: of a variable, of its groups, and of ranked models."""

import math
from collections.abc import Mapping, Sequence

from pytest_msd.catalogue import STATISTICS
from pytest_msd.report.digest import (
    describe_omission,
    format_label,
    format_unit,
    measure_group_change,
    name_points,
    pick_worst_groups,
    qualify_label,
)
from pytest_msd.report.ranking import explain_ranking, list_ranking_cells
from pytest_msd.report.tables import MOST_ROWS, HtmlTable
from pytest_msd.results import (
    GroupResult,
    Statistics,
    VariableResult,
)
from pytest_msd.text import number, percent

_MAIN_STATISTICS = ("n", "rmsd", "bias", "nse", "msd", "sb", "sdsd", "lcs")
_SECTION_BY_KIND = {"error": "Error", "signed": "Error", "skill": "Skill"}
"""The table that a statistic is in, by its kind in the catalogue. The rest are 'Description'."""


def tabulate_statistics(variable: VariableResult) -> list[HtmlTable]:
    """Return every statistic that the variable has, beside those of its other scores."""
    scores = _collect_scores(variable)
    sections: dict[str, list[list[str]]] = {"Error": [], "Skill": [], "Description": []}
    for name, statistic in STATISTICS.items():
        if name in variable.statistics:
            cells = [_format_statistic(score, name) for score in scores.values()]
            section = _SECTION_BY_KIND.get(statistic.kind, "Description")
            sections[section].append([_label_statistic(variable, name), *cells])

    tables = []
    for section, rows in sections.items():
        note = ""
        if section == "Error" and any(heading.startswith("now") for heading in scores):
            note = "'now' and 'baseline' are what drift compares: all the points that they share."
        if rows:
            tables.append(HtmlTable(section, ["statistic", *scores], rows, note))
    return tables


def _collect_scores(variable: VariableResult) -> dict[str, Statistics]:
    """Return each score of the variable, by the heading of its column."""
    if variable.calibration:
        scores = {"validation": variable.statistics, "calibration": variable.calibration}
    else:
        scores = {"value": variable.statistics}
    if variable.trial and variable.trial.raw:
        scores["against raw means"] = variable.trial.raw
    drift = variable.drift
    if drift:
        points = name_points(variable, "drift")
        if variable.calibration or drift.now["msd"] != variable.statistics.get("msd"):
            scores[qualify_label("now", points)] = drift.now
        scores[qualify_label("baseline", points)] = drift.baseline
    return scores


def tabulate_groups(variable: VariableResult, most: int = MOST_ROWS) -> list[HtmlTable]:
    """Return the groups as drift judges them, and as limits do if that is another score."""
    as_scored = name_points(variable, "limits")
    if variable.drift is None or not variable.drift.groups:
        tables = [_tabulate_some_groups(variable, variable.groups, as_scored, most)]
    else:
        shared = name_points(variable, "drift") or "points shared with the baseline"
        tables = [
            _tabulate_some_groups(variable, variable.drift.groups, shared, most),
            _tabulate_some_groups(variable, variable.groups, as_scored or "all points", most),
        ]
    return [table for table in tables if table.rows]


def _tabulate_some_groups(
    variable: VariableResult, groups: Sequence[GroupResult], points: str, most: int
) -> HtmlTable:
    """Return the main statistics of each group, or of the worst if there are many."""
    shown = pick_worst_groups(variable, groups, most)
    has_baseline = any(group.baseline for group in shown)
    header = ["group", *(_label_statistic(variable, name) for name in _MAIN_STATISTICS)]
    if has_baseline:
        header += ["baseline's msd", "change"]
    rows = []
    for group in shown:
        row = _format_score_row(group.label, group.statistics)
        if has_baseline:
            change = measure_group_change(group)
            row.append(_format_statistic(group.baseline or {}, "msd"))
            row.append("" if change is None else percent(change))
        rows.append(row)
    note = describe_omission(len(shown), len(groups), "groups, the worst,")
    return HtmlTable(qualify_label("Groups", points), header, rows, note)


def tabulate_ranking(models: Mapping[str, Statistics]) -> HtmlTable:
    """Return the models of one variable, which are given best first."""
    header, *rows = list_ranking_cells(models)
    return HtmlTable("Best first", header, rows, explain_ranking(models))


def tabulate_scores(caption: str, heading: str, scores: Mapping[str, Statistics]) -> HtmlTable:
    """Return the main statistics of several scores. `heading` stands above their labels."""
    rows = [_format_score_row(label, score) for label, score in scores.items()]
    return HtmlTable(caption, [heading, *_MAIN_STATISTICS], rows)


def _format_score_row(label: str, score: Statistics) -> list[str]:
    return [label, *(_format_statistic(score, name) for name in _MAIN_STATISTICS)]


def _label_statistic(variable: VariableResult, name: str) -> str:
    return format_label(name, format_unit(variable, name))


def _format_statistic(score: Statistics, name: str) -> str:
    """Write one statistic, or nothing if the score lacks it, as a stored baseline's may."""
    if name not in score:
        return ""
    value = score[name]
    if name != "n":
        return number(value)
    return "" if math.isnan(value) else f"{value:,.0f}"
