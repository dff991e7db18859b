"""The tables of a report, as cells of text, and their HTML. They need no extra."""

import math
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from typing import NamedTuple

from pytest_msd.catalogue import LIMITS, STATISTICS
from pytest_msd.errors import listing
from pytest_msd.report.account import list_class_cells
from pytest_msd.report.details import describe_pairing, describe_replicates, describe_trial_split
from pytest_msd.report.digest import (
    describe_omission,
    describe_scope,
    format_label,
    format_unit,
    has_total_drifted,
    pick_worst_groups,
)
from pytest_msd.report.special_points import describe_special_points
from pytest_msd.results import (
    Counts,
    Drift,
    Equivalence,
    FitTest,
    LimitResult,
    PairedTest,
    Point,
    RegressionTest,
    Statistics,
    VariableResult,
)
from pytest_msd.text import apart, days_to_date, number, percent, shorten

MOST_ROWS = 40
_FAIL = "FAIL"
_MAIN_STATISTICS = ("n", "rmsd", "bias", "nse", "msd", "sb", "sdsd", "lcs")
_SECTION_BY_KIND = {"error": "Error", "signed": "Error", "skill": "Skill"}
"""The table that a statistic is in, by its kind in the catalogue. The rest are 'Description'."""
_LONGEST_CELL = 200


class HtmlTable(NamedTuple):
    """A table of texts. The first cell of a row is its heading."""

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    kind: str = "numbers"
    """Its class in page.css, which sets the alignment: 'numbers', 'words' or 'limits'."""

    def render(self) -> str:
        """Return the table and its note as HTML, with every text escaped."""
        parts = [f'<table class="{self.kind}">', _render_element("caption", self.caption)]
        if self.header:
            cells = "".join(_render_element("th", cell) for cell in self.header)
            parts.append(f"<thead><tr>{cells}</tr></thead>")
        for heading, *values in self.rows:
            is_missed_limit = self.kind == "limits" and _FAIL in values
            parts.append('<tr class="bad">' if is_missed_limit else "<tr>")
            parts.append(_render_element("th", heading))
            parts += [_render_element("td", value) for value in values]
            parts.append("</tr>")
        parts.append("</table>")
        if self.note:
            parts.append(_render_element("p", self.note))
        return "".join(parts)


def _render_element(tag: str, text: str) -> str:
    return f"<{tag}>{escape(shorten(text, _LONGEST_CELL))}</{tag}>"


def tabulate_evidence(variable: VariableResult, most: int = MOST_ROWS) -> list[HtmlTable]:
    """Return the tables that a verdict rests on, with at most `most` rows for groups."""
    tables = [
        _tabulate_classes(variable),
        _tabulate_limits(variable, most),
        HtmlTable("Points and tests", header=(), rows=list(_list_tests(variable)), kind="words"),
        _tabulate_worst_points(variable),
        _tabulate_wrong_winners(variable, most),
    ]
    return [table for table in tables if table.rows]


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
        if section == "Error" and "now" in scores:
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
        if variable.calibration or drift.now["msd"] != variable.statistics.get("msd"):
            scores["now"] = drift.now
        scores["baseline"] = drift.baseline
    return scores


def tabulate_groups(variable: VariableResult, most: int = MOST_ROWS) -> HtmlTable:
    """Return the main statistics of each group, or of the worst if there are many."""
    groups = pick_worst_groups(variable, variable.groups, most)
    has_baseline = any(group.baseline for group in groups)
    header = ["group", *(_label_statistic(variable, name) for name in _MAIN_STATISTICS)]
    if has_baseline:
        header.append("baseline's msd")
    rows = []
    for group in groups:
        row = _format_score_row(group.label, group.statistics)
        if has_baseline:
            row.append(_format_statistic(group.baseline or {}, "msd"))
        rows.append(row)
    omission = describe_omission(len(groups), len(variable.groups), "groups, the worst,")
    return HtmlTable("Groups", header, rows, note=f"{describe_scope(variable)} {omission}".strip())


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


def _tabulate_classes(variable: VariableResult) -> HtmlTable:
    cells = list_class_cells(variable)
    header = cells[0] if cells else []
    return HtmlTable("Where the output changed", header, cells[1:])


def _tabulate_limits(variable: VariableResult, most: int) -> HtmlTable:
    on_whole = [limit for limit in variable.limits if limit.group is None or limit.median_of]
    on_groups = [limit for limit in variable.limits if limit.group and not limit.median_of]
    note = describe_omission(most, len(on_groups), "limits on groups, the tightest,")
    if len(on_groups) > most:
        on_groups = sorted(on_groups, key=_sort_tightest_first)[:most]
    if variable.calibration and variable.limits:
        note = f"Limits and tests judge the validation points only. {note}".strip()

    rows = [_format_limit_row(variable, limit) for limit in on_whole + on_groups]
    if variable.drift:
        rows.insert(0, _format_drift_row(variable, variable.drift))
    header = ["limit", "bound", "value", "margin", "result"]
    return HtmlTable("Limits", header, rows, note, kind="limits")


def _sort_tightest_first(limit: LimitResult) -> tuple[bool, float]:
    if limit.bound == 0:
        return limit.passed, limit.margin
    return limit.passed, limit.margin / abs(limit.bound)


def _format_drift_row(variable: VariableResult, drift: Drift) -> list[str]:
    if has_total_drifted(variable):
        result = _FAIL
    elif drift.status == "worse" and variable.accepted:
        result = "accepted"
    else:
        result = "pass"
    room = drift.limit - drift.change
    margin = percent(room) if math.isfinite(room) else "none"
    return ["drift of MSD", percent(drift.limit), percent(drift.change), margin, result]


def _format_limit_row(variable: VariableResult, limit: LimitResult) -> list[str]:
    label = format_label(limit.name, format_unit(variable, LIMITS[limit.name].name))
    if limit.median_of:
        label += f" in the {limit.group} of {limit.median_of}"
    elif limit.group:
        label += f" in {limit.group}"
    return [
        label,
        number(limit.bound, 10),
        apart(limit.value, limit.bound),
        number(limit.margin, 3, "+"),
        "pass" if limit.passed else _FAIL,
    ]


def _list_tests(variable: VariableResult) -> Iterator[tuple[str, str]]:
    """Yield a heading and a text for the counts of points, and for each test that was made."""
    if variable.counts:
        yield "Matched", _describe_counts(variable.counts)
    for sentence in describe_special_points(variable):
        yield "Scoring", sentence
    if variable.drift:
        yield "Measurements", variable.drift.measurements or "unchanged"
        if variable.drift.paired:
            yield "Paired test", _describe_paired_test(variable.drift.paired)
    if variable.f_test:
        yield "Lack of fit", _describe_fit_test(variable.f_test)
    if variable.regression:
        yield "Slope 1, intercept 0", _describe_regression_test(variable.regression)
    if variable.equivalence:
        unit = format_unit(variable, "rmsd")
        yield "Equivalence", _describe_equivalence(variable.equivalence, unit)
    split = describe_trial_split(variable.statistics)
    if split:
        yield "Split of MSD", split
    if variable.trial and variable.trial.denoised:
        used = f"limits and statistics use the {variable.trial.denoised} fit"
        yield "Denoised", f"{used}; drift, tests and single points use the raw means"


def _describe_counts(counts: Counts) -> str:
    text = f"{counts.matched:,} of {counts.points:,} points"
    pairing = describe_pairing(counts)
    if pairing:
        text += f" ({pairing})"
    if counts.rows != counts.points:
        text += f", from {counts.rows:,} rows with {describe_replicates(counts, ' to ')}"
    return text


def _describe_paired_test(test: PairedTest) -> str:
    if test.method == "too few":
        return "too few points"
    return f"{_format_p(test.p)} for 'worse than the baseline' ({test.method})"


def _describe_fit_test(test: FitTest) -> str:
    if test.variance == "known":
        symbol = "\N{GREEK SMALL LETTER CHI}\N{SUPERSCRIPT TWO}"
        chi_squared = number(test.f * test.df1, 3)
        text = f"{symbol}({number(test.df1)}) = {chi_squared}, {_format_p(test.p)}"
    else:
        text = _format_f(test)
    text += "; with blocks" if test.variance == "blocks" else f"; {test.variance} variance"
    text += _format_partial_tests(bias=test.p_bias, pattern=test.p_pattern)
    return text + _describe_left_out(test.left_out)


def _describe_regression_test(test: RegressionTest) -> str:
    return _format_f(test) + _format_partial_tests(slope=test.p_slope, intercept=test.p_intercept)


def _describe_equivalence(test: Equivalence, unit: str) -> str:
    tolerance = format_label(number(test.tolerance), unit)
    # The interval is of a mean square less the noise, so an end of it can be negative.
    low = number(math.sqrt(max(test.low, 0)), 3)
    high = number(math.sqrt(max(test.high, 0)), 3)
    return (
        f"{test.verdict} at tolerance {tolerance}, {_format_p(test.p)}; "
        f"true RMS error {low} to {high} ({1 - 2 * test.alpha:.0%} interval)"
        f"{_describe_left_out(test.left_out)}"
    )


def _format_f(test: FitTest | RegressionTest) -> str:
    degrees = f"{number(test.df1, 3)}, {number(test.df2, 3)}"
    return f"F({degrees}) = {number(test.f, 3)}, {_format_p(test.p)}"


def _format_p(p: float) -> str:
    return "p < 0.0001" if p < 1e-4 else f"p = {number(p, 2)}"


def _format_partial_tests(**p_values: float | None) -> str:
    return "".join(f"; {name} {_format_p(p)}" for name, p in p_values.items() if p is not None)


def _describe_left_out(count: int) -> str:
    return f"; {count:,} with one replicate left out" if count else ""


def _tabulate_worst_points(variable: VariableResult) -> HtmlTable:
    def format_value(value: float | None, is_never: bool = False) -> str:
        if is_never:
            return "never"
        if value is None:
            return ""
        return days_to_date(value).isoformat() if variable.dated else number(value)

    points = variable.worst_points
    has_baseline = any(point.baseline is not None for point in points)
    header = ["point", "measured", "simulated"]
    if has_baseline:
        header.append("baseline")
    # Results of release 1.0 may ring other points than they list.
    ringed = [key for _, key in variable.plot.worst] if variable.plot else []
    rows = []
    for point in points:
        name = f"{ringed.index(point.key) + 1}: {point.key}" if point.key in ringed else point.key
        measured = (point.censored or "") + format_value(point.measured)
        row = [name, measured, format_value(point.simulated, point.never)]
        if has_baseline:
            row.append(format_value(point.baseline, point.was_never))
        rows.append(row)

    caption = "Worst points"
    if any(_has_error_grown(point) for point in points):
        caption = "Points whose error grew most"
    if not variable.dated:
        caption = format_label(caption, format_unit(variable, "bias"))
    return HtmlTable(caption, header, rows)


def _has_error_grown(point: Point) -> bool:
    if point.baseline is None:
        return False
    return abs(point.simulated - point.measured) > abs(point.baseline - point.measured)


def _tabulate_wrong_winners(variable: VariableResult, most: int) -> HtmlTable:
    misses = variable.trial.wrong_winners if variable.trial else []
    rows = []
    for miss in sorted(misses, key=lambda miss: -miss.loss)[:most]:
        winners = [listing(miss.simulated, 3), listing(miss.measured, 3)]
        rows.append([miss.environment, *winners, number(miss.loss, 3)])
    header = ["environment", "simulated", "measured", format_label("loss", variable.unit or "")]
    note = describe_omission(len(rows), len(misses), "environments")
    return HtmlTable("Wrong winners", header, rows, note)
