"""The details under a variable's headline: its account, its counts, and where its errors lie."""

from collections.abc import Iterator

from pytest_msd.errors import plural
from pytest_msd.report.account import (
    describe_change,
    has_output_moved,
    summarise_groups,
)
from pytest_msd.report.digest import has_total_drifted, shorten_apart
from pytest_msd.report.special_points import describe_special_points
from pytest_msd.results import (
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
    shorten,
    wrap,
)

_MOST_GROUPS = 3
_LONGEST_LABEL = 30
_SMALLEST_CHANGE = 0.0005
"""A smaller change would be printed as 0.0%."""
_TRIAL_PARTS = {
    "mean": "sb",
    "genotype": "msd_genotype",
    "environment": "msd_environment",
    "interaction": "msd_interaction",
}


def details(
    variable: VariableResult,
    titles: tuple[str, str] = ("baseline", "now"),
    *,
    with_classes: bool = True,
) -> list[str]:
    """Return the account, the counts, the breakdown of MSD, and the worst groups and point.

    Args:
        variable: A variable that failed or passed.
        titles: The headings of the baseline's column and of today's.
        with_classes: Whether the account has its table of classes.
    """
    lines = describe_change(variable, with_classes=with_classes)
    if variable.failures and variable.drift and not has_output_moved(variable.drift):
        # Where some points have no output, nothing is known of those.
        is_partial = _has_failed(variable, "unmatched") or _has_failed(variable, "lost_points")
        scope = " at the points that are left" if is_partial else ""
        lines.append(f"Baseline: the output has not changed{scope}.")
    if variable.counts:
        for sentence in _describe_matching(variable, variable.counts):
            lines += wrap(sentence, most=2)
    lines += describe_special_points(variable)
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
    return has_same_points and has_output_moved(drift)


def _describe_matching(variable: VariableResult, counts: Counts) -> list[str]:
    """Say how many points were matched, and whether the measurements have changed."""
    if counts.rows == counts.points:
        total = plural(counts.points, "measurement")
    else:
        replicates = describe_replicates(counts, "-")
        total = f"{plural(counts.points, 'point')} ({counts.rows} rows, {replicates})"
    matched = f"Matched {counts.matched} of {total}"
    pairing = describe_pairing(counts)
    if pairing:
        matched += f" ({pairing})"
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


def describe_pairing(counts: Counts) -> str:
    """Say how many points have no row of their own, as in '12 interpolated, 3 held'."""
    ways = {"resampled": counts.resampled, "interpolated": counts.interpolated, "held": counts.held}
    parts = [f"{count:,} {way}" for way, count in ways.items() if count]
    if counts.nearest:
        farthest = f"{number(counts.farthest_km)} km from {counts.farthest_station}"
        parts.append(f"the farthest cell is {farthest}")
    if counts.incomplete:
        parts.append(f"without {plural(counts.incomplete, 'incomplete period')}")
    return ", ".join(parts)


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
    summary = summarise_groups(variable) if drift else ""
    if summary:
        yield "Groups:", summary
    groups = _describe_worst_groups(variable, drift)
    if groups:
        yield "Worst groups:", groups
    if variable.worst_points:
        point = _describe_point(variable.worst_points[0], variable.dated)
        if variable.transform:
            point += f" (after {variable.transform})"
        yield "Worst point:", point


def _describe_worst_groups(variable: VariableResult, drift: Drift | None) -> str:
    """List the groups that drifted most, or else those with the largest MSD, in one line."""
    if drift:
        named = {
            failure.group for failure in merge_drifted_groups(variable) if failure.rule == "drift"
        }
        if named.issuperset(label for label, _ in drift.worst_groups):
            return ""
        sizes = {
            label: percent(change)
            for label, change in drift.worst_groups
            if change >= _SMALLEST_CHANGE
        }
    else:
        scored = [group for group in variable.groups if group.statistics["n"]]
        scored.sort(key=lambda group: -group.statistics["msd"])
        sizes = {
            group.label: f"MSD {number(group.statistics['msd'], 3)}"
            for group in scored[:_MOST_GROUPS]
        }
    labels = shorten_apart(list(sizes), _LONGEST_LABEL)
    entries = [f"{label} {size}" for label, size in zip(labels, sizes.values(), strict=True)]
    while len(entries) > 1 and len(", ".join(entries)) > WIDTH - LABEL_WIDTH:
        entries.pop()
    return ", ".join(entries)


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
    if point.never:
        parts[-1] = f"{list(values)[-1]} never"
    if point.was_never and "was" in values:
        parts[1] = "was never"
    if point.censored:
        parts[0] = parts[0].replace(" ", f" {point.censored}", 1)
    return f"{shorten(point.key, 60)}  {', '.join(parts)}"


def _count_digits_to_differ(values: set[float]) -> int:
    """Return the fewest significant digits, from three up, at which no two values look alike."""
    for digits in range(3, 16):
        if len({number(value, digits) for value in values}) == len(values):
            return digits
    return 3


def _has_failed(variable: VariableResult, rule: str) -> bool:
    return any(failure.rule == rule for failure in variable.failures)


def merge_drifted_groups(variable: VariableResult) -> list[Failure]:
    """Return the failures, with one in place of the drifted groups that need not be named."""
    groups = [each for each in variable.failures if each.rule == "drift" and each.group is not None]
    # If the total has drifted too, the line of the worst groups is enough.
    named = 0 if has_total_drifted(variable) else _MOST_GROUPS
    if len(groups) < named + 2:
        return variable.failures
    more = " more" if named else ""
    count = Failure(
        rule="drift", text=f"{len(groups) - named}{more} groups are past their limit too"
    )
    failures = []
    merged = {failure.group for failure in groups[named + 1 :]}
    for failure in variable.failures:
        if failure is groups[named]:
            failures.append(count)
        elif failure.rule != "drift" or failure.group not in merged:
            failures.append(failure)
    return failures
