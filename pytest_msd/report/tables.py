"""The tables of a report, as cells of text, and their HTML. They need no extra."""

import math
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from html import escape
from typing import NamedTuple

from pytest_msd.catalogue import LIMITS, STATISTICS
from pytest_msd.errors import listing
from pytest_msd.report.digest import rest, scope, titled, unit_of, worst_groups
from pytest_msd.report.failure import describe_trial_split
from pytest_msd.results import Counts, Statistics, VariableResult
from pytest_msd.text import apart, number, percent, shorten

MOST_ROWS = 40
FAIL = "FAIL"
_HEADLINE = ("n", "rmsd", "bias", "nse", "msd", "sb", "sdsd", "lcs")
_SECTIONS = {"error": "Error", "signed": "Error", "skill": "Skill"}
_LONGEST_CELL = 200


class Grid(NamedTuple):
    """A table. The first cell of a row is its heading."""

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    kind: str = "numbers"
    """Its class in the page, which sets the alignment."""

    def html(self) -> str:
        """Return the table, with every cell escaped."""
        lines = [f'<table class="{self.kind}"><caption>{_text(self.caption)}</caption>']
        if self.header:
            cells = "".join(f"<th>{_text(cell)}</th>" for cell in self.header)
            lines.append(f"<thead><tr>{cells}</tr></thead>")
        for heading, *row in self.rows:
            cells = "".join(f"<td>{_text(cell)}</td>" for cell in row)
            start = '<tr class="bad">' if self.kind == "limits" and FAIL in row else "<tr>"
            lines.append(f"{start}<th>{_text(heading)}</th>{cells}</tr>")
        return "".join(lines) + "</table>" + (f"<p>{_text(self.note)}</p>" if self.note else "")


def variable_tables(variable: VariableResult, most: int = MOST_ROWS) -> list[Grid]:
    """Return the tables that a verdict rests on, with at most `most` rows for groups."""
    tests = Grid("Points and tests", (), list(_tests(variable)), kind="words")
    grids = [_limits(variable, most), tests, _worst(variable), _winners(variable, most)]
    return [grid for grid in grids if grid.rows]


def statistics_tables(variable: VariableResult) -> list[Grid]:
    """Return every statistic, beside those of the fitted points and of the baseline."""
    columns = {"validation" if variable.calibration else "value": variable.statistics}
    if variable.calibration:
        columns["calibration"] = variable.calibration
    if variable.trial and variable.trial.raw:
        columns["against raw means"] = variable.trial.raw
    note = ""
    if drift := variable.drift:
        if variable.calibration or drift.now["msd"] != variable.statistics.get("msd"):
            columns["now"] = drift.now
            note = "'now' and 'baseline' are what drift compares: all the points that they share."
        columns["baseline"] = drift.baseline
    rows: dict[str, list[list[str]]] = {}
    for name, statistic in STATISTICS.items():
        if name in variable.statistics:
            cells = (_cell(column, name) for column in columns.values())
            row = [titled(name, unit_of(variable, name)), *cells]
            rows.setdefault(_SECTIONS.get(statistic.kind, "Description"), []).append(row)
    return [
        Grid(section, ["statistic", *columns], rows[section], note if section == "Error" else "")
        for section in ("Error", "Skill", "Description")
        if section in rows
    ]


def groups_table(variable: VariableResult, most: int = MOST_ROWS) -> Grid:
    """Return the components of each group, or of the worst if there are many."""
    groups = worst_groups(variable, variable.groups, most)
    header = ["group", *(titled(name, unit_of(variable, name)) for name in _HEADLINE)]
    rows = [[g.label, *(_cell(g.statistics, name) for name in _HEADLINE)] for g in groups]
    if any(group.baseline for group in groups):
        header.append("baseline's msd")
        for row, group in zip(rows, groups, strict=True):
            row.append(_cell(group.baseline or {}, "msd"))
    note = rest(len(groups), len(variable.groups), "groups, the worst,")
    return Grid("Groups", header, rows, f"{scope(variable)} {note}".strip())


def scores_table(caption: str, heading: str, scores: Mapping[str, Statistics]) -> Grid:
    """Return the main statistics of several scores, in the order given."""
    rows = [[label, *(_cell(score, name) for name in _HEADLINE)] for label, score in scores.items()]
    return Grid(caption, [heading, *_HEADLINE], rows)


def _limits(variable: VariableResult, most: int) -> Grid:
    rows = []
    if drift := variable.drift:
        failed = any(f.rule == "drift" and f.group is None for f in variable.failures)
        excused = drift.status == "worse" and variable.accepted
        result = FAIL if failed else "accepted" if excused else "pass"
        room = drift.limit - drift.change
        margin = percent(room) if math.isfinite(room) else "none"
        cells = [percent(drift.limit), percent(drift.change), margin, result]
        rows.append(["drift of MSD", *cells])
    whole = [limit for limit in variable.limits if limit.group is None]
    grouped = [limit for limit in variable.limits if limit.group is not None]
    if len(grouped) > most:
        grouped.sort(key=lambda limit: (limit.passed, limit.margin / (abs(limit.bound) or 1)))
    for limit in whole + grouped[:most]:
        name = titled(limit.name, unit_of(variable, LIMITS[limit.name].name))
        value = apart(limit.value, limit.bound)
        cells = [number(limit.bound, 10), value, number(limit.margin, 3, "+")]
        place = f" in {limit.group}" if limit.group else ""
        rows.append([name + place, *cells, "pass" if limit.passed else FAIL])
    note = rest(min(most, len(grouped)), len(grouped), "limits on groups, the tightest,")
    if variable.calibration and variable.limits:
        note = f"Limits and tests judge the validation points only. {note}".strip()
    return Grid("Limits", ["limit", "bound", "value", "margin", "result"], rows, note, "limits")


def _tests(variable: VariableResult) -> Iterator[tuple[str, str]]:
    if variable.counts:
        yield "Matched", _matched(variable.counts)
    if (drift := variable.drift) is not None:
        yield "Measurements", drift.measurements or "unchanged"
        if drift.paired and drift.paired.method == "too few":
            yield "Paired test", "too few points"
        elif drift.paired:
            test = drift.paired
            yield "Paired test", f"{_p(test.p)} for 'worse than the baseline' ({test.method})"
    if fit := variable.f_test:
        if fit.variance == "known":
            text = f"\N{GREEK SMALL LETTER CHI}\N{SUPERSCRIPT TWO}({number(fit.df1)})"
            text += f" = {number(fit.f * fit.df1, 3)}, {_p(fit.p)}; known variance"
        else:
            kind = "with blocks" if fit.variance == "blocks" else f"{fit.variance} variance"
            text = f"{_f(fit.f, fit.df1, fit.df2, fit.p)}; {kind}"
        text += _parts(bias=fit.p_bias, pattern=fit.p_pattern) + _left_out(fit.left_out)
        yield "Lack of fit", text
    if line := variable.regression:
        text = _f(line.f, line.df1, line.df2, line.p)
        yield "Slope 1, intercept 0", text + _parts(slope=line.p_slope, intercept=line.p_intercept)
    if near := variable.equivalence:
        ends = " to ".join(number(math.sqrt(max(end, 0)), 3) for end in (near.low, near.high))
        tolerance = titled(number(near.tolerance), unit_of(variable, "rmsd"))
        text = f"{near.verdict} at tolerance {tolerance}, {_p(near.p)}; true RMS error {ends}"
        yield "Equivalence", f"{text} ({1 - 2 * near.alpha:.0%} interval){_left_out(near.left_out)}"
    if "msd_genotype" in variable.statistics and variable.statistics["msd"]:
        yield "Split of MSD", describe_trial_split(variable.statistics)
    if variable.trial and variable.trial.denoised:
        used = f"limits and statistics use the {variable.trial.denoised} fit"
        yield "Denoised", f"{used}; drift, tests and single points use the raw means"


def _matched(counts: Counts) -> str:
    text = f"{counts.matched:,} of {counts.points:,} points"
    if counts.rows == counts.points:
        return text
    replicates = " to ".join(map(str, sorted({counts.min_replicates, counts.max_replicates})))
    return f"{text}, from {counts.rows:,} rows with {replicates} replicates"


def _worst(variable: VariableResult) -> Grid:
    def cell(value: float | None) -> str:
        if value is None or not variable.dated:
            return "" if value is None else number(value)
        return (datetime(1970, 1, 1) + timedelta(days=value)).date().isoformat()

    points = variable.worst_points
    width = 4 if any(point.baseline is not None for point in points) else 3
    rows = [[p.key, *map(cell, (p.measured, p.simulated, p.baseline))][:width] for p in points]
    grew = any(
        p.baseline is not None and abs(p.simulated - p.measured) > abs(p.baseline - p.measured)
        for p in points
    )
    title = "Points whose error grew most" if grew else "Worst points"
    caption = titled(title, "" if variable.dated else unit_of(variable, "bias"))
    return Grid(caption, ["point", "measured", "simulated", "baseline"][:width], rows)


def _winners(variable: VariableResult, most: int) -> Grid:
    wrong = variable.trial.wrong_winners if variable.trial else []
    rows = [
        [w.environment, listing(w.simulated, 3), listing(w.measured, 3), number(w.loss, 3)]
        for w in sorted(wrong, key=lambda winner: -winner.loss)[:most]
    ]
    header = ["environment", "simulated", "measured", titled("loss", variable.unit or "")]
    return Grid("Wrong winners", header, rows, rest(len(rows), len(wrong), "environments"))


def _f(f: float, df1: float, df2: float, p: float) -> str:
    return f"F({number(df1, 3)}, {number(df2, 3)}) = {number(f, 3)}, {_p(p)}"


def _p(p: float) -> str:
    return "p < 0.0001" if p < 1e-4 else f"p = {number(p, 2)}"


def _parts(**tests: float | None) -> str:
    return "".join(f"; {name} {_p(p)}" for name, p in tests.items() if p is not None)


def _left_out(count: int) -> str:
    return f"; {count:,} with one replicate left out" if count else ""


def _cell(statistics: Statistics, name: str) -> str:
    if name not in statistics or (name == "n" and math.isnan(statistics[name])):
        return ""
    return f"{statistics[name]:,.0f}" if name == "n" else number(statistics[name])


def _text(cell: str) -> str:
    return escape(shorten(cell, _LONGEST_CELL))
