"""The explanation of a failure: what, by how much, where, why, and what to do, on one screen."""

from collections.abc import Iterator

from pytest_msd.errors import plural
from pytest_msd.results import (
    Cause,
    CheckResult,
    Counts,
    Drift,
    Failure,
    Point,
    Statistics,
    VariableResult,
)
from pytest_msd.text import (
    LABEL_WIDTH,
    WIDTH,
    breakdown,
    days_to_date,
    number,
    percent,
    printable,
    shorten,
    wrap,
)

HEIGHT = 25
"""The lines of one screen."""
_LINES_FOR_FAILURES = 5
"""If the details leave fewer lines than this for the failures, they lose their blank lines."""
_MOST_GROUPS = 3
_SMALLEST_CHANGE = 0.0005
"""A smaller change would be printed as 0.0%."""
_SIGNIFICANCE = 0.05
_TRIAL_PARTS = {
    "mean": "sb",
    "genotype": "msd_genotype",
    "environment": "msd_environment",
    "interaction": "msd_interaction",
}


def explain_check(check: CheckResult) -> str:
    """Explain every variable that failed, or else why the check could not be made."""
    if check.error is not None:
        return "\n".join(printable(line) for line in check.error.splitlines())
    failed = [variable for variable in check.variables if not variable.passed]
    return "\n\n".join(explain_variable(check, variable) for variable in failed)


def explain_variable(check: CheckResult, variable: VariableResult) -> str:
    """Explain one failed variable on one screen.

    The details are always shown. The failures get the lines that are left, and
    the notes get any that the failures do not need.

    Args:
        check: The check that the variable belongs to.
        variable: A variable with at least one failure.
    """
    body = details(variable)
    if HEIGHT - len(body) < _LINES_FOR_FAILURES:
        body = [line for line in body if line]
    room = HEIGHT - len(body)

    name = f"{check.title}/{variable.name}" if check.title else variable.name
    failures = _list_failures(shorten(name, 60), _merge_drifted_groups(variable), room)
    notes = [line for note in variable.notes for line in wrap(note, most=3)]
    room_for_notes = max(0, room - len(failures))
    return "\n".join(failures + notes[:room_for_notes] + body)


def headline(failure: Failure) -> str:
    """Return the words that follow a variable's name, such as 'is less accurate: MSD +9%'."""
    # The rules bring in numpy, which a process that only reports passes need not load.
    from pytest_msd.rules.table import find_rule

    return f"{find_rule(failure.rule).headline}: {failure.text}"


def has_total_drifted(variable: VariableResult) -> bool:
    """Tell whether the variable failed drift as a whole, and not only in some groups."""
    return any(failure.rule == "drift" and failure.group is None for failure in variable.failures)


def _has_failed(variable: VariableResult, rule: str) -> bool:
    return any(failure.rule == rule for failure in variable.failures)


def _merge_drifted_groups(variable: VariableResult) -> list[Failure]:
    """Return the failures. If the total has drifted, one stands for all the groups that have."""
    groups, others = [], []
    for failure in variable.failures:
        if failure.rule == "drift" and failure.group is not None:
            groups.append(failure)
        else:
            others.append(failure)
    if len(groups) < 2 or not has_total_drifted(variable):
        return variable.failures
    return [*others, Failure(rule="drift", text=f"{len(groups)} groups are past their limit too")]


def _list_failures(name: str, failures: list[Failure], room: int) -> list[str]:
    """Describe as many failures as fit in `room` lines, and count the rest in a last line."""
    first, *waiting = failures

    def room_before_count(left: int) -> int:
        """Keep a line for the count, unless no failure is left to be counted."""
        return room - 1 if left else room

    lines = wrap(f"{name} {headline(first)}", most=min(6, room_before_count(len(waiting))))
    while waiting:
        entry = wrap(headline(waiting[0]), "  and ", most=4)
        if len(lines) + len(entry) > room_before_count(len(waiting) - 1):
            break
        lines += entry
        del waiting[0]
    if waiting:
        rules = dict.fromkeys(failure.rule for failure in waiting)
        lines += wrap(f"{len(waiting)} more: {', '.join(rules)}", "  and ", most=1)
    return lines


def details(variable: VariableResult, titles: tuple[str, str] = ("baseline", "now")) -> list[str]:
    """Return the cause, the counts, the breakdown of MSD, and the worst groups and point.

    Args:
        variable: A variable that failed or passed.
        titles: The headings of the baseline's column and of today's.
    """
    lines = []
    if variable.drift and variable.drift.cause:
        lines += wrap(_describe_cause(variable.drift.cause), most=3)
    if variable.counts:
        for sentence in _describe_matching(variable, variable.counts):
            lines += wrap(sentence, most=2)
    if not variable.statistics:
        return lines

    drift = variable.drift if _should_show_drift(variable) else None
    missed_a_limit = any(not limit.passed for limit in variable.limits)
    if variable.calibration and (drift is None or missed_a_limit):
        judged = plural(int(variable.statistics["n"]), "point")
        lines.append(f"Limits and tests judge the {judged} not used for calibration.")
    components = breakdown(
        drift.now if drift else variable.statistics,
        drift.baseline if drift else None,
        variable.scored_unit,
        verdict="FAIL" if has_total_drifted(variable) else "",
        titles=titles,
        dated=variable.dated,
    )
    lines += ["", *components, ""]
    for label, text in _locate_errors(variable, drift):
        lines += wrap(text, label.ljust(LABEL_WIDTH), most=2)
    return lines


def _should_show_drift(variable: VariableResult) -> bool:
    """Tell whether to show the score against the baseline, instead of the one that limits judge.

    The two can differ, since drift covers the calibration points too. The one that failed is shown.
    """
    drift = variable.drift
    if drift is None:
        return False
    if not variable.failures or _has_failed(variable, "drift"):
        return True
    has_same_points = drift.now["n"] == variable.statistics["n"]
    return has_same_points and drift.status != "unchanged"


def _describe_cause(cause: Cause) -> str:
    # An output that has not changed has the kind 'unclear' too, but its text does not say so.
    is_unchanged = cause.kind == "unclear" and "unclear" not in cause.text
    label = "Baseline" if is_unchanged else "Likely cause"
    return f"{label}: {cause.text}."


def _describe_matching(variable: VariableResult, counts: Counts) -> list[str]:
    """Say how many points were matched, and whether the measurements have changed."""
    if counts.rows == counts.points:
        total = plural(counts.points, "measurement")
    else:
        replicates = describe_replicates(counts, "-")
        total = f"{plural(counts.points, 'point')} ({counts.rows} rows, {replicates})"
    matched = f"Matched {counts.matched} of {total}"
    scored = sum(score["n"] for score in (variable.statistics, variable.calibration) if score)
    if 0 < scored < counts.matched:
        matched += f", scored as {plural(int(scored), 'point')}"

    # Without output at some points, whether their measurements changed is not known.
    if variable.drift is None or _has_failed(variable, "unmatched"):
        return [f"{matched}."]
    state = variable.drift.measurements or "unchanged"
    one_sentence = f"{matched}; measurements {state}."
    if len(one_sentence) <= WIDTH:
        return [one_sentence]
    return [f"{matched}.", f"Measurements {state}."]


def describe_replicates(counts: Counts, separator: str) -> str:
    """Return '3 replicates', or a range such as '2-3 replicates' if the points differ."""
    if counts.min_replicates == counts.max_replicates:
        return f"{counts.min_replicates} replicates"
    return f"{counts.min_replicates}{separator}{counts.max_replicates} replicates"


def describe_trial_split(statistics: Statistics) -> str:
    """Return the shares of a trial's MSD in the mean, the two main effects and the interaction.

    If the statistics lack those parts, or MSD is zero, the text is empty.
    """
    has_parts = all(name in statistics for name in _TRIAL_PARTS.values())
    if not has_parts or statistics["msd"] == 0:
        return ""
    msd = statistics["msd"]
    return ", ".join(f"{part} {statistics[name] / msd:.0%}" for part, name in _TRIAL_PARTS.items())


def _locate_errors(variable: VariableResult, drift: Drift | None) -> Iterator[tuple[str, str]]:
    """Yield a label and a text for each line under the breakdown. `drift` is the one shown."""
    split = describe_trial_split(variable.statistics)
    if variable.trial and split:
        yield "Split of MSD:", split
    groups = _describe_worst_groups(variable, drift)
    if groups:
        yield "Worst groups:", groups
    if variable.worst_points:
        point = _describe_point(variable.worst_points[0], variable.dated)
        if variable.transform:
            point += f" (after {variable.transform})"
        yield "Worst point:", point
    if drift and drift.paired:
        if drift.paired.method == "too few":
            yield "Paired test:", "too few points to tell whether it is worse on new data"
        else:
            yield "Paired test:", _interpret_paired_test(drift.paired.p, drift.change)


def _describe_worst_groups(variable: VariableResult, drift: Drift | None) -> str:
    """List the groups that drifted most, or else those with the largest MSD, in one line."""
    entries = []
    if drift:
        for label, change in drift.worst_groups:
            if change < _SMALLEST_CHANGE:
                continue
            entries.append(f"{shorten(label, 30)} {percent(change)}")
    else:
        scored = [group for group in variable.groups if group.statistics["n"]]
        scored.sort(key=lambda group: -group.statistics["msd"])
        for group in scored[:_MOST_GROUPS]:
            entries.append(f"{shorten(group.label, 30)} MSD {number(group.statistics['msd'], 3)}")
    while len(entries) > 1 and len(", ".join(entries)) > WIDTH - LABEL_WIDTH:
        entries.pop()
    return ", ".join(entries)


def _interpret_paired_test(p: float, change: float) -> str:
    p_value = f"p = {number(p, 2)}"
    if change > 0 and p < _SIGNIFICANCE:
        return f"{p_value}: it would likely be worse on new data too"
    if change > 0:
        return f"{p_value}: worse on these data, and uncertain on others"
    return f"{p_value} for a rise; the total MSD did not rise"


def _describe_point(point: Point, dated: bool) -> str:
    if point.baseline is None or point.baseline == point.simulated:
        values = {"measured": point.measured, "simulated": point.simulated}
    else:
        values = {"measured": point.measured, "was": point.baseline, "now": point.simulated}
    if dated:
        parts = [f"{word} {days_to_date(days):%Y-%m-%d}" for word, days in values.items()]
    else:
        digits = _count_digits_to_differ(set(values.values()))
        parts = [f"{word} {number(value, digits)}" for word, value in values.items()]
    return f"{shorten(point.key, 60)}  {', '.join(parts)}"


def _count_digits_to_differ(values: set[float]) -> int:
    """Return the fewest significant digits, from three up, at which no two values look alike."""
    for digits in range(3, 16):
        if len({number(value, digits) for value in values}) == len(values):
            return digits
    return 3
