"""The explanation of a failure: what, by how much, where, why, and what to do, on one screen."""

import shlex
from collections.abc import Iterator
from datetime import datetime, timedelta

from pytest_msd.errors import plural
from pytest_msd.results import (
    NEED_A_REASON,
    CheckResult,
    Failure,
    Point,
    Statistics,
    VariableResult,
)
from pytest_msd.text import WIDTH, breakdown, number, percent, printable, shorten, wrap

HEIGHT = 25
VERBS = {
    "drift": "is less accurate",
    "lost_points": "has lost points",
    "no_baseline": "needs a baseline",
    "settings": "cannot be set against its baseline",
    "unmatched": "has unmatched points",
    "domain": "cannot be transformed",
    "realism": "is not realistic",
    "f_test": "fails the F-test",
    "equivalence": "fails the equivalence test",
    "regression_test": "fails the regression test",
}
"""What the headline says of a variable, by rule. Any other rule is a limit."""
_LEAD = 14
_COMMAND_LINES = 4
_SOURCES = {
    "mean": "sb",
    "genotype": "msd_genotype",
    "environment": "msd_environment",
    "interaction": "msd_interaction",
}


def explain_check(check: CheckResult, command: str = "") -> str:
    """Explain every variable that failed, or else why the check could not be made."""
    if check.error is not None:
        return "\n".join(map(printable, check.error.splitlines()))
    failed = [variable for variable in check.variables if not variable.passed]
    return "\n\n".join(explain_variable(check, variable, command) for variable in failed)


def explain_variable(check: CheckResult, variable: VariableResult, command: str = "") -> str:
    """Explain one failed variable.

    `command` repeats the check, and ends where a flag's name begins: 'pytest test_a.py --msd-'.
    """
    name = shorten(f"{check.title}/{variable.name}" if check.title else variable.name, 60)
    body = [*details(variable), *_way_out(variable, command)]
    first, *others = _folded(variable.failures)
    if len(body) > HEIGHT - 5:
        body = [line for line in body if line]
    room = HEIGHT - len(body)
    lines = wrap(f"{name} {headline(first)}", most=min(6, room - bool(others)))
    for shown, failure in enumerate(others):
        entry = wrap(headline(failure), "  and ", most=4)
        if len(lines) + len(entry) + (shown < len(others) - 1) > room:
            rules = dict.fromkeys(failure.rule for failure in others[shown:])
            lines += wrap(f"{len(others) - shown} more: {', '.join(rules)}", "  and ", most=1)
            break
        lines += entry
    notes = [line for note in variable.notes for line in wrap(note, most=3)]
    notes = notes[: max(0, room - len(lines))]
    return "\n".join([*lines, *notes, *body])


def _folded(failures: list[Failure]) -> list[Failure]:
    """Where the total has drifted too, one line stands for all the groups that have."""
    groups = [f for f in failures if f.rule == "drift" and f.group is not None]
    if len(groups) < 2 or not _total_drifted(failures):
        return failures
    text = f"{len(groups)} groups are past their limit too"
    others = [f for f in failures if f.rule != "drift" or f.group is None]
    return [*others, Failure(rule="drift", text=text)]


def _total_drifted(failures: list[Failure]) -> bool:
    return any(failure.rule == "drift" and failure.group is None for failure in failures)


def headline(failure: Failure) -> str:
    """Return what follows a variable's name."""
    return f"{VERBS.get(failure.rule, 'misses a limit')}: {failure.text}"


def details(variable: VariableResult, titles: tuple[str, str] = ("baseline", "now")) -> list[str]:
    """Return the cause, the counts, the breakdown, and the worst groups and points."""
    drift, lines = variable.drift, []
    if drift and drift.cause:
        unmoved = drift.cause.kind == "unclear" and "unclear" not in drift.cause.text
        lines += wrap(f"{'Baseline' if unmoved else 'Likely cause'}: {drift.cause.text}.", most=3)
    if variable.counts:
        lines += [line for sentence in _matched(variable) for line in wrap(sentence, most=2)]
    if not variable.statistics:
        return lines
    # A limit judges the independent points, and drift all of them: show those that failed.
    moved = drift and (
        any(failure.rule == "drift" for failure in variable.failures)
        or not variable.failures
        or (drift.status != "unchanged" and drift.now["n"] == variable.statistics["n"])
    )
    now, old = (drift.now, drift.baseline) if drift and moved else (variable.statistics, None)
    verdict = "FAIL" * _total_drifted(variable.failures)
    if variable.calibration and (not moved or any(not limit.passed for limit in variable.limits)):
        judged = plural(int(variable.statistics["n"]), "point")
        lines.append(f"Limits and tests judge the {judged} not used for calibration.")
    unit, dated = variable.scored_unit, variable.dated
    lines += ["", *breakdown(now, old, unit, verdict=verdict, titles=titles, dated=dated), ""]
    for lead, text in _places(variable, bool(moved)):
        lines += wrap(text, f"{lead:<{_LEAD}}", most=2)
    return lines


def _matched(variable: VariableResult) -> list[str]:
    counts, drift = variable.counts, variable.drift
    assert counts is not None
    text = f"Matched {counts.matched} of "
    if counts.rows == counts.points:
        text += plural(counts.points, "measurement")
    else:
        replicates = "-".join(map(str, sorted({counts.min_replicates, counts.max_replicates})))
        text += f"{plural(counts.points, 'point')} ({counts.rows} rows, {replicates} replicates)"
    scored = sum(part["n"] for part in (variable.statistics, variable.calibration) if part)
    if 0 < scored < counts.matched:
        text += f", scored as {plural(int(scored), 'point')}"
    # Without output at some points, whether their measurements changed is not known.
    if not drift or any(failure.rule == "unmatched" for failure in variable.failures):
        return [f"{text}."]
    state = drift.measurements or "unchanged"
    both = f"{text}; measurements {state}."
    return [both] if len(both) <= WIDTH else [f"{text}.", f"Measurements {state}."]


def trial_split(statistics: Statistics) -> str:
    """Return the shares of a trial's MSD in the mean, the two main effects and the interaction."""
    msd = statistics["msd"]
    return ", ".join(f"{word} {statistics[name] / msd:.0%}" for word, name in _SOURCES.items())


def _places(variable: VariableResult, moved: bool) -> Iterator[tuple[str, str]]:
    drift, statistics = variable.drift, variable.statistics
    if variable.trial and statistics["msd"]:
        yield "Split of MSD:", trial_split(statistics)
    if drift and moved:
        groups = [
            f"{shorten(label, 30)} {percent(share)}"
            for label, share in drift.worst_groups
            if not share < 0.0005
        ]
    else:
        scored = [group for group in variable.groups if group.statistics["n"]]
        worst = sorted(scored, key=lambda group: -group.statistics["msd"])[:3]
        groups = [f"{shorten(g.label, 30)} MSD {number(g.statistics['msd'], 3)}" for g in worst]
    while len(", ".join(groups)) > WIDTH - _LEAD and len(groups) > 1:
        groups.pop()
    if groups:
        yield "Worst groups:", ", ".join(groups)
    if variable.worst_points:
        scale = f" (after {variable.transform})" if variable.transform else ""
        yield "Worst point:", _point(variable.worst_points[0], variable.dated) + scale
    if drift and moved and drift.paired:
        test = drift.paired
        if test.method == "too few":
            yield "Paired test:", "too few points to tell whether it is worse on new data"
        elif drift.change > 0:
            if test.p < 0.05:
                reading = "it would likely be worse on new data too"
            else:
                reading = "worse on these data, and uncertain on others"
            yield "Paired test:", f"p = {number(test.p, 2)}: {reading}"
        else:
            yield "Paired test:", f"p = {number(test.p, 2)} for a rise; the total MSD did not rise"


def _point(point: Point, dated: bool) -> str:
    values = [point.measured, point.simulated]
    if point.baseline is not None and point.baseline != point.simulated:
        values.insert(1, point.baseline)
    if dated:
        texts = [f"{datetime(1970, 1, 1) + timedelta(days=value):%Y-%m-%d}" for value in values]
    else:
        digits = next(
            (d for d in range(3, 16) if len({number(v, d) for v in values}) == len(set(values))), 3
        )
        texts = [number(value, digits) for value in values]
    words = ("measured", "simulated") if len(values) == 2 else ("measured", "was", "now")
    pairs = ", ".join(f"{word} {text}" for word, text in zip(words, texts, strict=True))
    return f"{shorten(point.key, 60)}  {pairs}"


def _way_out(variable: VariableResult, command: str) -> list[str]:
    rules = {failure.rule for failure in variable.failures}
    if not command or rules - NEED_A_REASON - {"no_baseline"}:
        return []
    if rules & NEED_A_REASON:
        lead, ending = "Intended?", 'accept-worse="reason"'
    else:
        lead, ending = "To store it:", "accept"
    full = printable(command + ending)
    if _LEAD + len(full) <= WIDTH:
        return [f"{lead:<{_LEAD}}{full}"]
    *words, prefix = shlex.split(printable(command))
    lines = [full] if len(full) <= WIDTH else _continued(words, prefix + ending)
    if len(lines) > _COMMAND_LINES:
        return [f"{lead:<{_LEAD}}run it again with {prefix}{ending}"]
    return [lead, *lines]


def _continued(words: list[str], flag: str) -> list[str]:
    """Break a command so that it can still be pasted.

    A shell joins lines that end in a backslash, but not within quotes: each piece has its own.
    """
    pieces = []
    for word in words:
        start = 0
        for end in range(1, len(word)):
            if len(shlex.quote(word[start : end + 1])) > WIDTH - 2:
                pieces.append(shlex.quote(word[start:end]))
                start = end
        pieces.append(f"{shlex.quote(word[start:])} ")
    lines = [""]
    for piece in (*pieces, flag):
        if len(lines[-1] + piece) >= WIDTH:
            lines[-1:] = [f"{lines[-1]}\\", ""]
        lines[-1] += piece
    return lines
