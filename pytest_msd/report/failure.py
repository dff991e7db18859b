"""The explanation of a failure: what, by how much, where, why, and what to do, on one screen."""

import sys
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from pytest_msd.errors import plural
from pytest_msd.report.account import (
    describe_change,
    find_cause,
    has_output_moved,
    summarise_groups,
)
from pytest_msd.report.digest import (
    ReportEntry,
    find_rule_words,
    has_total_drifted,
    headline,
    list_entries,
    list_grounds,
    rank_worst_first,
)
from pytest_msd.report.overview import build_row, format_rows
from pytest_msd.report.special_points import describe_special_points
from pytest_msd.results import (
    CheckResult,
    Counts,
    Drift,
    Failure,
    Point,
    RunResult,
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
_FEWEST_LINES_FOR_FAILURES = 3
"""If they still leave fewer than this, they lose the table of classes."""
MOST_EXPLAINED = 3
"""How many variables of a run a command explains."""
_MOST_GROUPS = 3
_SMALLEST_CHANGE = 0.0005
"""A smaller change would be printed as 0.0%."""
_TRIAL_PARTS = {
    "mean": "sb",
    "genotype": "msd_genotype",
    "environment": "msd_environment",
    "interaction": "msd_interaction",
}


def explain_check(check: CheckResult, *, verbose: bool = False) -> str:
    """Explain the worst variable that failed, or else why the check could not be made.

    Args:
        check: A check that did not pass. Its other failed variables get a line each.
        verbose: Whether to explain every variable that failed, with nothing left out.
    """
    if check.error is not None:
        return _quote_error(check.error)
    entries = list_entries(RunResult(passed=False, cases=[check]))
    failed = [entry for entry in entries if entry.variable and entry.has_failed]
    if verbose or len(failed) < 2:
        return "\n\n".join(_explain_entries(failed, verbose))
    worst, *others = failed
    rows = format_rows((build_row(entry) for entry in others), most=1)
    heading = f"{plural(len(others), 'more variable')} failed; -v explains each."
    return "\n".join([*_explain_entries([worst], verbose), "", heading, *rows])


def explain_run(run: RunResult, *, verbose: bool = False) -> list[str]:
    """Return the message of each error, and the explanations of the worst failures.

    Args:
        run: The finished run. Its overview is to follow, and stands for the other failures.
        verbose: Whether to explain every failure, with nothing left out.
    """
    # Cases that share a file fail with the same words.
    errors = dict.fromkeys(
        _quote_error(check.error) for check in run.cases if check.error and not check.xfail
    )
    failed = [entry for entry in list_entries(run) if entry.status == "failed"]
    if verbose:
        return [*errors, *_explain_entries(failed, verbose)]
    blocks = [*errors, *_explain_entries(failed[:MOST_EXPLAINED], verbose)]
    if len(failed) > MOST_EXPLAINED:
        blocks.append(
            f"Those are the worst {MOST_EXPLAINED} of {len(failed)} failures; -v explains all."
        )
    return blocks


def _quote_error(error: str) -> str:
    return "\n".join(printable(line) for line in error.splitlines())


def _explain_entries(entries: Sequence[ReportEntry], verbose: bool) -> list[str]:
    """Explain some failed variables. A note that several have is given with the first."""
    blocks = []
    said: set[str] = set()
    for entry in entries:
        assert entry.variable is not None
        notes = [note for note in entry.variable.notes if note not in said]
        said.update(notes)
        variable = replace(entry.variable, notes=notes)
        blocks.append(explain_variable(entry.check, variable, verbose=verbose))
    return blocks


def explain_variable(check: CheckResult, variable: VariableResult, *, verbose: bool = False) -> str:
    """Explain one failed variable on one screen.

    The details are always shown. The failures get the lines that are left, and
    the notes get any that the failures do not need.

    Args:
        check: The check that the variable belongs to.
        variable: A variable with at least one failure.
        verbose: Whether to list every failure and note, however long that makes it.
    """
    height = sys.maxsize if verbose else HEIGHT
    body = details(variable)
    if height - len(body) < _LINES_FOR_FAILURES:
        body = [line for line in body if line]
    if height - len(body) < _FEWEST_LINES_FOR_FAILURES:
        body = [line for line in details(variable, with_classes=False) if line]
    room = max(height - len(body), _FEWEST_LINES_FOR_FAILURES)

    name = f"{check.title}/{variable.name}" if check.title else variable.name
    failures = variable.failures if verbose else _merge_drifted_groups(variable)
    # New points are less news than anything that went wrong with the others.
    failures = sorted(failures, key=lambda failure: failure.rule == "no_baseline")
    lines = _list_failures(shorten(name, 60), variable, failures, room)
    notes = [line for note in dict.fromkeys(variable.notes) for line in wrap(note, most=3)]
    room_for_notes = max(0, room - len(lines))
    return "\n".join(lines + notes[:room_for_notes] + body).rstrip()


def explain_pass(entry: ReportEntry) -> str:
    """Give the account of a variable that passed although its output moved."""
    assert entry.variable is not None
    assert entry.drift is not None
    lines = wrap(f"{shorten(entry.name, 60)} passes: MSD {percent(entry.drift.change)}")
    return "\n".join(lines + describe_change(entry.variable))


def list_moved_passes(entries: Sequence[ReportEntry]) -> list[ReportEntry]:
    """Return the entries that passed and have an account of a change, with the worst first."""
    moved = [entry for entry in entries if not entry.has_failed and find_cause(entry.drift)]
    return sorted(moved, key=rank_worst_first)


def _has_failed(variable: VariableResult, rule: str) -> bool:
    return any(failure.rule == rule for failure in variable.failures)


def _merge_drifted_groups(variable: VariableResult) -> list[Failure]:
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


def _list_failures(
    name: str, variable: VariableResult, failures: list[Failure], room: int
) -> list[str]:
    """Describe as many failures as fit in `room` lines, and count the rest in a last line."""
    first, *waiting = failures

    def room_before_count(left: int) -> int:
        """Keep a line for the count, unless no failure is left to be counted."""
        return room - 1 if left else room

    lines = wrap(f"{name} {headline(first)}", most=min(6, room_before_count(len(waiting))))
    said = find_rule_words(first)
    while waiting:
        failure = waiting[0]
        # 'is less accurate' is said once for the total and all of its groups.
        words = find_rule_words(failure)
        text = failure.text if words == said else headline(failure)
        said = words
        entry = wrap(text, "  and ", most=4)
        if len(lines) + len(entry) > room_before_count(len(waiting) - 1):
            break
        lines += entry
        del waiting[0]
    if waiting:
        grounds = list_grounds(variable, waiting)
        lines += wrap(f"{len(waiting)} more: {', '.join(grounds)}", "  and ", most=1)
    return lines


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
    entries = []
    if drift:
        named = {
            failure.group for failure in _merge_drifted_groups(variable) if failure.rule == "drift"
        }
        if named.issuperset(label for label, _ in drift.worst_groups):
            return ""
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
