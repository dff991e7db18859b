"""A table of a report and its HTML, and the tables that a verdict rests on."""

import math
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from types import MappingProxyType
from typing import NamedTuple

from pytest_msd.catalogue import LIMITS
from pytest_msd.errors import listing
from pytest_msd.report.account import list_class_cells
from pytest_msd.report.details import describe_pairing, describe_replicates, describe_trial_split
from pytest_msd.report.digest import (
    describe_omission,
    format_label,
    format_unit,
    has_total_drifted,
    list_drift_groups,
    measure_group_change,
    name_points,
    qualify_label,
)
from pytest_msd.report.special_points import describe_special_points
from pytest_msd.results import (
    Counts,
    Drift,
    Equivalence,
    FitTest,
    LimitResult,
    MissedDrift,
    PairedTest,
    Point,
    RegressionTest,
    VariableResult,
)
from pytest_msd.text import apart, days_to_date, number, percent, shorten

MOST_ROWS = 40
_FAIL = "FAIL"
_LONGEST_CELL = 200


class HtmlTable(NamedTuple):
    """A table of texts. The first cell of a row is its heading."""

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    kind: str = "numbers"
    """Its class in page.css, which sets the alignment: 'numbers', 'words' or 'limits'."""

    def render(self, anchors: Mapping[str, str] = MappingProxyType({})) -> str:
        """Return the table and its note as HTML, with every text escaped.

        Args:
            anchors: The id of each row that a link leads to, by its heading.
        """
        parts = [f'<table class="{self.kind}">', _render_element("caption", self.caption)]
        if self.header:
            cells = "".join(_render_element("th", cell) for cell in self.header)
            parts.append(f"<thead><tr>{cells}</tr></thead>")
        for heading, *values in self.rows:
            is_missed_limit = self.kind == "limits" and _FAIL in values
            if is_missed_limit:
                parts.append('<tr class="bad">')
            elif heading in anchors:
                parts.append(f'<tr id="{escape(anchors[heading])}">')
            else:
                parts.append("<tr>")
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


def _tabulate_classes(variable: VariableResult) -> HtmlTable:
    cells = list_class_cells(variable)
    header = cells[0] if cells else []
    caption = qualify_label("Where the output changed", name_points(variable, "drift"))
    return HtmlTable(caption, header, cells[1:])


def _tabulate_limits(variable: VariableResult, most: int) -> HtmlTable:
    on_whole = [limit for limit in variable.limits if limit.group is None or limit.median_of]
    on_groups = [limit for limit in variable.limits if limit.group and not limit.median_of]
    note = describe_omission(most, len(on_groups), "limits on groups, the tightest,")
    if len(on_groups) > most:
        on_groups = sorted(on_groups, key=_sort_tightest_first)[:most]

    rows = [_format_limit_row(variable, limit) for limit in on_whole + on_groups]
    if variable.drift:
        drifted = _list_drifted_group_rows(variable, variable.drift)
        rows = [_format_drift_row(variable, variable.drift), *rows, *drifted[:most]]
        omission = describe_omission(most, len(drifted), "groups that drifted, the worst,")
        note = f"{note} {omission}".strip()
    header = ["limit", "bound", "value", "margin", "result"]
    return HtmlTable("Limits", header, rows, note, kind="limits")


def _sort_tightest_first(limit: LimitResult) -> tuple[bool, float]:
    if limit.bound == 0:
        return limit.passed, limit.margin
    return limit.passed, limit.margin / abs(limit.bound)


def _format_drift_row(variable: VariableResult, drift: Drift) -> list[str]:
    for missed in drift.missed:
        if missed.group is None:
            result = _FAIL if has_total_drifted(variable) else "accepted"
            return _format_missed_drift(variable, missed, result)
    result = _FAIL if has_total_drifted(variable) else "pass"
    label = qualify_label("drift of MSD", name_points(variable, "drift"))
    return [label, *_format_rise(drift.change, drift.limit), result]


def _list_drifted_group_rows(variable: VariableResult, drift: Drift) -> list[list[str]]:
    """Return a row for each group that is past its limit, with the largest rise first."""
    failed = [each.group for each in variable.failures if each.rule == "drift" and each.group]
    still_failed = set(failed)
    rows = []
    for missed in drift.missed:
        if missed.group is not None:
            result = _FAIL if missed.group in still_failed else "accepted"
            rows.append(_format_missed_drift(variable, missed, result))
    if rows:
        return rows
    # The results of release 1.0 have a group's limit only in the text of its failure.
    changes = {group.label: measure_group_change(group) for group in list_drift_groups(variable)}
    for label in failed:
        change = changes.get(label)
        value = "" if change is None else percent(change)
        rows.append([f"drift of MSD in {label}", "", value, "", _FAIL])
    return rows


def _format_missed_drift(variable: VariableResult, missed: MissedDrift, result: str) -> list[str]:
    label = "drift of MSD"
    if missed.group:
        label += f" in {missed.group}"
    if missed.is_from_best:
        label += " from its best"
    label = qualify_label(label, name_points(variable, "drift"))
    return [label, *_format_rise(missed.change, missed.limit), result]


def _format_rise(change: float, limit: float) -> list[str]:
    """Return the cells of the bound, the value and the margin."""
    room = limit - change
    return [percent(limit), percent(change), percent(room) if math.isfinite(room) else "none"]


def _format_limit_row(variable: VariableResult, limit: LimitResult) -> list[str]:
    label = format_label(limit.name, format_unit(variable, LIMITS[limit.name].name))
    if limit.median_of:
        label += f" in the {limit.group} of {limit.median_of}"
    elif limit.group:
        label += f" in {limit.group}"
    return [
        qualify_label(label, name_points(variable, "limits")),
        number(limit.bound, 10),
        apart(limit.value, limit.bound),
        number(limit.margin, 3, "+"),
        "pass" if limit.passed else _FAIL,
    ]


def _list_tests(variable: VariableResult) -> Iterator[tuple[str, str]]:
    """Yield a heading and a text for the counts of points, and for each test that was made."""
    if variable.counts:
        yield "Matched", _describe_counts(variable.counts)
    judged = "validation points" if variable.calibration else ""
    if variable.calibration:
        fitted = f"{variable.calibration['n']:,.0f} for calibration"
        yield "All points", f"{fitted} and {variable.statistics['n']:,.0f} for validation"
    for sentence in describe_special_points(variable):
        yield "Scoring", sentence
    if variable.drift:
        yield "Measurements", variable.drift.measurements or "unchanged"
        if variable.drift.paired:
            test = _describe_paired_test(variable.drift.paired)
            yield "Paired test", qualify_label(test, name_points(variable, "drift"))
    if variable.f_test:
        yield "Lack of fit", qualify_label(_describe_fit_test(variable.f_test), judged)
    if variable.regression:
        test = _describe_regression_test(variable.regression)
        yield "Slope 1, intercept 0", qualify_label(test, judged)
    if variable.equivalence:
        unit = format_unit(variable, "rmsd")
        yield (
            "Equivalence",
            qualify_label(_describe_equivalence(variable.equivalence, unit), judged),
        )
    split = describe_trial_split(variable.statistics)
    if split:
        yield "Split of MSD", qualify_label(split, judged)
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
    blamed_group = variable.drift.blamed_group if variable.drift else None
    if has_baseline and blamed_group:
        caption = qualify_label(caption, f"in {blamed_group}")
    if variable.calibration:
        # They are set beside the baseline only where drift has chosen them.
        caption = qualify_label(caption, "all points" if has_baseline else "validation points")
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
