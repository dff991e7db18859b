"""A run in the order in which a reviewer reads it. The HTML and the Markdown share this."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple, get_args

from pytest_msd.catalogue import STATISTICS
from pytest_msd.errors import plural
from pytest_msd.results import CheckResult, GroupResult, RunResult, VariableResult
from pytest_msd.text import shorten, squared

Status = Literal[
    "error", "failed", "improved", "accepted", "tolerated", "passed", "scored", "empty"
]
STATUSES: tuple[Status, ...] = get_args(Status)
WORDS: dict[Status, str] = {
    "error": "not checked",
    "failed": "failed",
    "improved": "improved",
    "accepted": "accepted as worse",
    "tolerated": "worse within its limit",
    "passed": "passed",
    "scored": "scored",
    "empty": "not measured",
}


class Entry(NamedTuple):
    """One variable of one check, or a check that ended in an error."""

    name: str
    status: Status
    check: CheckResult
    variable: VariableResult | None

    @property
    def bad(self) -> bool:
        """Whether it fails the run."""
        return self.status in ("error", "failed")


def entries(run: RunResult) -> list[Entry]:
    """Return errors and failures, then what improved, then the rest."""
    titles = Counter(check.title or check.name for check in run.cases)
    found = []
    for check in run.cases:
        title = check.title or check.name
        if titles[title] > 1:
            title = f"{check.config}: {title}"
        if check.error is not None or not (check.passed or check.variables):
            found.append(Entry(title, "error", check, None))
        for variable in check.variables:
            status = _status(variable)
            status = "scored" if status == "passed" and not check.gated else status
            found.append(Entry(f"{title}/{variable.name}", status, check, variable))
    return sorted(found, key=lambda entry: STATUSES.index(entry.status))


def verdict(run: RunResult, found: Sequence[Entry]) -> tuple[str, str]:
    """Return the verdict as one word, and a sentence that counts its results."""
    counts = Counter(entry.status for entry in found)
    errors = counts.pop("error", 0)
    parts = ", ".join(f"{counts[status]} {WORDS[status]}" for status in STATUSES if counts[status])
    sentences = [f"{plural(counts.total(), 'variable')}: {parts}." if counts else ""]
    if errors:
        sentences.append(f"{plural(errors, 'case')} could not be checked.")
    if run.errors:
        sentences.append(f"The run as a whole has {plural(len(run.errors), 'error')}.")
    passed = run.passed and not run.errors and not any(entry.bad for entry in found)
    if not found:
        sentences.append("Nothing was checked.")
    elif not passed and not (run.errors or errors or counts["failed"]):
        sentences.append("The cause is outside these checks: see the output of the run.")
    word = "failed" if not passed else "compared" if counts["scored"] else "passed"
    return word, " ".join(sentences).strip()


def groupings(groups: Sequence[GroupResult]) -> dict[str, list[GroupResult]]:
    """Return the groups of each grouping."""
    found: dict[str, list[GroupResult]] = {}
    for group in groups:
        found.setdefault(group.grouping, []).append(group)
    return found


def worst_groups(
    variable: VariableResult, groups: Sequence[GroupResult], most: int
) -> list[GroupResult]:
    """Return the groups that failed and then those with the largest MSD, in their own order."""
    failed = {failure.group for failure in variable.failures}

    def rank(place: int) -> tuple[bool, float]:
        msd = groups[place].statistics["msd"]
        return groups[place].label not in failed, 0 if math.isnan(msd) else -msd

    return [groups[place] for place in sorted(sorted(range(len(groups)), key=rank)[:most])]


def scope(variable: VariableResult) -> str:
    """Say what the statistics describe, unless it is all the points as they were measured."""
    fit = variable.trial and variable.trial.denoised
    if variable.calibration:
        return f"Of the validation points only{f', against the {fit} fit' if fit else ''}."
    return f"Against the {fit} fit of the measurements." if fit else ""


def unit_of(variable: VariableResult, statistic: str) -> str:
    """Return the unit of one of the variable's statistics."""
    kind, unit = STATISTICS[statistic].unit, shorten(variable.scored_unit or "", 20)
    if kind == "unit^2" and unit:
        return squared(unit).removesuffix("^2") + "\N{SUPERSCRIPT TWO}"
    return {"unit": unit, "%": "%"}.get(kind, "")


def titled(name: str, unit: str) -> str:
    """Return the label of an axis or a column."""
    if not unit:
        return name
    return f"{name}, {unit}" if "(" in unit else f"{name} ({unit})"


def rest(shown: int, total: int, what: str) -> str:
    """Say that a list was cut short, if it was."""
    return f"{shown} of {total:,} {what} are shown; the JSON has all." if shown < total else ""


def _status(variable: VariableResult) -> Status:
    drift = variable.drift
    if not variable.passed:
        return "failed"
    if drift is None:
        return "passed" if variable.statistics else "empty"
    if drift.status == "improved":
        return "improved"
    if drift.status == "worse" or drift.reason:
        return "accepted"
    return "tolerated" if drift.status == "tolerated" else "passed"
