"""A run in the order in which a reviewer reads it, and the words that all reports share."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple, get_args

from pytest_msd.catalogue import STATISTICS
from pytest_msd.charts.names import fit_names_apart
from pytest_msd.errors import plural
from pytest_msd.overall import LEAST_CHANGE
from pytest_msd.results import (
    CheckResult,
    Drift,
    Failure,
    GroupResult,
    RunResult,
    VariableResult,
)
from pytest_msd.text import shorten, squared

Status = Literal[
    "error", "failed", "xfail", "improved", "accepted", "tolerated", "passed", "scored", "empty"
]
STATUSES: tuple[Status, ...] = get_args(Status)
"""In the order of a report."""
STATUS_WORDS: dict[Status, str] = {
    "error": "not checked",
    "failed": "failed",
    "xfail": "failed as expected (xfail)",
    "improved": "improved",
    "accepted": "accepted as worse",
    "tolerated": "worse within its limit",
    "passed": "passed",
    "scored": "scored",
    "empty": "not measured",
}
_RISE_FROM_ZERO = 9.0
"""Such a rise has no size, so it ranks as a tenfold one, as it does in the overall change."""
_RULES_OF_MISSING_POINTS = ("unmatched", "lost_points", "not_finite", "domain")
_GROUNDS = {
    "no_baseline": "a missing baseline",
    "new_points": "large errors at new points",
    "lost_points": "lost points",
    "unmatched": "unmatched points",
    "not_finite": "values that are not finite",
    "domain": "the transform",
    "settings": "a changed set-up",
}
"""Words for the rules that have no key in msd.yaml, and whose names a user has never written."""


class ReportEntry(NamedTuple):
    """One variable of one check, or a check that ended in an error."""

    title: str
    """Of the check, with its YAML file if another check has the same."""
    status: Status
    check: CheckResult
    variable: VariableResult | None
    place: int = 0
    """Its position in the report, from 0."""

    @property
    def name(self) -> str:
        """Such as 'wheat/biomass'."""
        return f"{self.title}/{self.variable.name}" if self.variable else self.title

    @property
    def drift(self) -> Drift | None:
        """The comparison with its baseline, if there is one."""
        return self.variable.drift if self.variable else None

    @property
    def has_failed(self) -> bool:
        """Whether it did not pass, even if that was expected."""
        return self.fails_run or self.status == "xfail"

    @property
    def fails_run(self) -> bool:
        """Whether it is an error or a failure."""
        return self.status in ("error", "failed")


def list_entries(run: RunResult) -> list[ReportEntry]:
    """Return errors and failures with the worst first, then what improved, then the rest."""
    title_counts = Counter(check.title or check.name for check in run.cases)
    entries = []
    for check in run.cases:
        title = check.title or check.name
        if title_counts[title] > 1:
            title = f"{check.config}: {title}"
        failed_without_variables = not check.passed and not check.variables
        if check.error is not None or failed_without_variables:
            entries.append(ReportEntry(title, "xfail" if check.xfail else "error", check, None))
        for variable in check.variables:
            status = _classify_variable(variable, check)
            entries.append(ReportEntry(title, status, check, variable))
    entries.sort(key=rank_worst_first)
    entries.sort(key=lambda entry: STATUSES.index(entry.status))
    return [entry._replace(place=place) for place, entry in enumerate(entries)]


def rank_worst_first(entry: ReportEntry) -> tuple[int, float]:
    """Return a key that sorts errors, then failures, then passes, each by its rise in MSD."""
    variable = entry.variable
    if entry.status == "xfail":
        tier = 3
    elif variable is None:
        tier = 0
    elif variable.passed:
        tier = 4
    elif all(failure.rule == "no_baseline" for failure in variable.failures):
        tier = 2
    else:
        tier = 1
    change = weigh_change(entry.drift) if entry.drift else 0.0
    return tier, -change


def weigh_change(drift: Drift) -> float:
    """Return the change in MSD as a share that can be ranked."""
    return drift.change if math.isfinite(drift.change) else _RISE_FROM_ZERO


def has_total_drifted(variable: VariableResult) -> bool:
    """Tell whether the variable failed drift as a whole, and not only in some groups."""
    return any(failure.rule == "drift" and failure.group is None for failure in variable.failures)


def has_missing_points(variable: VariableResult) -> bool:
    """Tell whether it failed for values that are gone, which its change in MSD does not cover."""
    return any(failure.rule in _RULES_OF_MISSING_POINTS for failure in variable.failures)


def has_new_points(variable: VariableResult) -> bool:
    """Tell whether it has a baseline, and scores points that the baseline lacks."""
    if variable.drift is None:
        return False
    scored = sum(score["n"] for score in (variable.statistics, variable.calibration) if score)
    return scored > variable.drift.now["n"]


def headline(failure: Failure) -> str:
    """Return the words that follow a variable's name, such as 'is less accurate: MSD +9%'."""
    return f"{find_rule_words(failure)}: {failure.text}"


def list_grounds(variable: VariableResult, failures: Sequence[Failure]) -> list[str]:
    """Return what a variable fails on, once for each rule, such as 'drift' or 'lost points'."""
    grounds = []
    for rule in dict.fromkeys(failure.rule for failure in failures):
        if rule == "no_baseline" and has_new_points(variable):
            grounds.append("new points")
        else:
            grounds.append(_GROUNDS.get(rule, rule))
    return grounds


def name_fault(variable: VariableResult, failure: Failure) -> str:
    """Return a failure in a few words, such as 'has lost points' or 'misses max_rmsd'."""
    if failure.rule == "no_baseline" and has_new_points(variable):
        return "has new points"
    where = f" in {shorten(failure.group, 30)}" if failure.group else ""
    if failure.rule == "drift":
        return f"worse{where}"
    if failure.rule.startswith(("min_", "max_")):
        return f"misses {failure.rule}{where}"
    return find_rule_words(failure) + where


def find_rule_words(failure: Failure) -> str:
    """Return the words of a failure's rule, such as 'is less accurate'."""
    # The rules bring in numpy, which a process that only reports passes need not load.
    from pytest_msd.rules.table import find_rule

    return find_rule(failure.rule).headline


def _classify_variable(variable: VariableResult, check: CheckResult) -> Status:
    drift = variable.drift
    if not variable.passed:
        return "xfail" if check.xfail else "failed"
    if drift is not None:
        if drift.status == "improved":
            return "improved"
        if drift.status == "worse" or drift.reason:
            return "accepted"
        if drift.status == "tolerated":
            return "tolerated"
    elif not variable.statistics:
        return "empty"
    return "passed" if check.gated else "scored"


def name_verdict(run: RunResult, entries: Sequence[ReportEntry]) -> str:
    """Return 'failed', 'passed', or 'compared' for a run that only scored its outputs."""
    if not run.passed or _has_reported_fault(run, entries):
        return "failed"
    if any(entry.status == "scored" for entry in entries):
        return "compared"
    return "passed"


def summarise_run(run: RunResult, entries: Sequence[ReportEntry]) -> str:
    """Return the sentences under the verdict, which count the results by status."""
    counts = Counter(entry.status for entry in entries)
    unchecked = counts.pop("error", 0)
    sentences = []
    if counts:
        parts = [f"{counts[key]} {STATUS_WORDS[key]}" for key in STATUSES if key in counts]
        sentences.append(f"{_count_variables(entries)}: {', '.join(parts)}.")
    if unchecked:
        sentences.append(f"{plural(unchecked, 'case')} could not be checked.")
    if run.errors:
        sentences.append(f"The run as a whole has {plural(len(run.errors), 'error')}.")
    if not entries:
        sentences.append("Nothing was checked.")
    elif not run.passed and not _has_reported_fault(run, entries):
        sentences.append("The cause is outside these checks: see the output of the run.")
    return " ".join(sentences)


def _count_variables(entries: Sequence[ReportEntry]) -> str:
    """Return '3 variables', or '1 variable in 2 outputs' for outputs that were ranked."""
    scored = [(entry.check, entry.variable) for entry in entries if entry.variable]
    outputs = {check.variant for check, _ in scored}
    if len(outputs) == 1 or any(check.gated for check, _ in scored):
        return plural(len(scored), "variable")
    variables = {(check.name, variable.name) for check, variable in scored}
    return f"{plural(len(variables), 'variable')} in {len(outputs)} outputs"


def group_failed_tests(run: RunResult) -> dict[str, list[str]]:
    """Return the tests that failed outside any check, by message: one fault can fail them all."""
    tests: dict[str, list[str]] = {}
    for failed in run.failed_tests:
        tests.setdefault(failed.message, []).append(failed.test)
    return tests


def _has_reported_fault(run: RunResult, entries: Sequence[ReportEntry]) -> bool:
    return bool(run.errors) or any(entry.fails_run for entry in entries)


def pick_worst_groups(
    variable: VariableResult, groups: Sequence[GroupResult], most: int
) -> list[GroupResult]:
    """Pick up to `most` groups: those that failed, then the largest rises, then the largest MSDs.

    They are returned in the order in which they were given.
    """
    failed = {failure.group for failure in variable.failures}

    def sort_worst_first(index: int) -> tuple[bool, float, float]:
        group = groups[index]
        msd = group.statistics["msd"]
        if math.isnan(msd):
            msd = 0
        rise = max(measure_group_change(group) or 0.0, 0.0)
        return group.label not in failed, -rise, -msd

    worst = sorted(range(len(groups)), key=sort_worst_first)[:most]
    return [groups[index] for index in sorted(worst)]


def list_drift_groups(variable: VariableResult) -> list[GroupResult]:
    """Return a variable's groups on the points that drift judges."""
    if variable.drift is None:
        return []
    # With calibration, the variable's own groups are of other points.
    if variable.calibration:
        return variable.drift.groups
    return variable.drift.groups or variable.groups


def drop_grouping(label: str, grouping: str) -> str:
    """Return a group's label for a place that names its grouping, such as 'Ames' or '<5'."""
    if label.startswith((f"{grouping}<", f"{grouping}>")):
        return label.removeprefix(grouping)
    return label.removeprefix(f"{grouping}=")


def measure_group_change(group: GroupResult) -> float | None:
    """Return the change in a group's MSD as a share, or None if it has no baseline."""
    # The rules bring in numpy, which a process that only reports passes need not load.
    from pytest_msd.rules.drift import relative_change

    if not group.baseline or not group.statistics["n"]:
        return None
    change = relative_change(group.baseline["msd"], group.statistics["msd"])
    return change if abs(change) > LEAST_CHANGE else 0.0


def describe_scope(variable: VariableResult) -> str:
    """Say what the statistics describe, unless it is all the points as they were measured."""
    fit = variable.trial.denoised if variable.trial else None
    if variable.calibration and fit:
        return f"Of the validation points only, against the {fit} fit."
    if variable.calibration:
        return "Of the validation points only."
    if fit:
        return f"Against the {fit} fit of the measurements."
    return ""


def name_points(variable: VariableResult, judge: Literal["drift", "limits"]) -> str:
    """Name the points that drift judges, or limits and tests do. Nothing if they are the same."""
    fit = variable.trial.denoised if variable.trial else None
    parts = []
    if variable.calibration:
        parts.append("all points" if judge == "drift" else "validation points")
    if fit:
        parts.append("raw means" if judge == "drift" else f"{fit} fit")
    return ", ".join(parts)


def qualify_label(label: str, points: str) -> str:
    """Add to a label which points it covers, if `name_points` has named any."""
    return f"{label}, {points}" if points else label


def describe_omission(shown: int, total: int, what: str) -> str:
    """Say that a list was cut short, or nothing if it is whole."""
    if shown >= total:
        return ""
    return f"{shown} of {total:,} {what} are shown; the JSON has all."


def shorten_apart(names: Sequence[str], width: int) -> list[str]:
    """Shorten names for a terminal, so that those that differ still do."""
    short_names = [shorten(name, width) for name in names]
    if len(set(short_names)) == len(set(names)):
        return short_names
    # A name may have an ellipsis at each end, and three dots take two more columns than that.
    fitted = fit_names_apart(names, width - 4)
    return [name.replace("\N{HORIZONTAL ELLIPSIS}", "...") for name in fitted]


def format_unit(variable: VariableResult, statistic: str) -> str:
    """Return the unit of one of the variable's statistics, or nothing if it has none."""
    dimension = STATISTICS[statistic].unit
    if dimension == "%":
        return "%"
    if not dimension or not variable.scored_unit:
        return ""
    unit = shorten(variable.scored_unit, 20)
    if dimension == "unit^2":
        return squared(unit).removesuffix("^2") + "\N{SUPERSCRIPT TWO}"
    return unit


def format_label(name: str, unit: str) -> str:
    """Return the label of an axis or a column, such as 'RMSD (g)'."""
    if not unit:
        return name
    # Brackets within brackets are hard to read.
    if "(" in unit:
        return f"{name}, {unit}"
    return f"{name} ({unit})"
