"""Explain the step from one recorded version to another."""

import argparse
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from pytest_msd.cli.history import name_entries, name_other_change
from pytest_msd.errors import InputError, listing, suggestion
from pytest_msd.options import VERBOSE_HELP, declare_options
from pytest_msd.text import breakdown, number, number_pair, percent, shorten, wrap

if TYPE_CHECKING:
    from pytest_msd.cases.case import Case
    from pytest_msd.results import RunResult, VariableResult
    from pytest_msd.store.baseline import Baseline
    from pytest_msd.store.history import Entry, RecordedOutputs

EXAMPLES = """\
pytest-msd diff 1.0 1.1              every case
pytest-msd diff 1.0 2.0 catchment    one case"""

_TITLE_WIDTH = 10
_MOST_NAMES = 6


class _Release(NamedTuple):
    """One variable in one of the two versions."""

    label: str
    entry: "Entry"
    outputs: "RecordedOutputs"


class _VariableStep(NamedTuple):
    """One variable from the older version to the newer."""

    entry: "Entry"
    result: "VariableResult"
    lines: list[str]
    is_same: bool = False


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("older", metavar="A", help="the label of one version")
    parser.add_argument("newer", metavar="B", help="the label of another")
    parser.add_argument("case", nargs="?", metavar="CASE", help="the case to show (default: all)")
    declare_options(parser.add_argument, only=("config",))
    parser.add_argument("-v", "--verbose", action="store_true", help=VERBOSE_HELP)


def run(options: argparse.Namespace) -> int:
    from pytest_msd.cli.project import config_path, read_versions
    from pytest_msd.config import load_config
    from pytest_msd.store.files import display_path
    from pytest_msd.store.history import RecordedOutputs

    versions = {version.label: version for version in read_versions(options.config, options.case)}
    for label in (options.older, options.newer):
        if label not in versions:
            raise InputError(f"no version {label!r} is recorded. {suggestion(label, versions)}")
    older = {entry.key: entry for entry in versions[options.older].entries}
    newer = {entry.key: entry for entry in versions[options.newer].entries}
    if not older and not newer:
        raise InputError(
            f"neither {options.older} nor {options.newer} has the case {options.case!r}. "
            "See which versions do with pytest-msd history."
        )
    older_outputs = RecordedOutputs(versions[options.older])
    newer_outputs = RecordedOutputs(versions[options.newer])
    path = config_path(options.config)
    cases = load_config(path, display_path(path)).cases

    steps = []
    blocks = []
    for key, name in sorted(name_entries(list((older | newer).values())).items()):
        if key in older and key in newer:
            old = _Release(options.older, older[key], older_outputs)
            new = _Release(options.newer, newer[key], newer_outputs)
            steps.append(_measure_step(name, cases.get(new.entry.case), old, new))
    for label, own, other in [(options.older, older, newer), (options.newer, newer, older)]:
        names = sorted(name_entries([own[key] for key in own if key not in other]).values())
        if names:
            verb = "is" if len(names) == 1 else "are"
            shown = listing(names, len(names) if options.verbose else _MOST_NAMES)
            blocks.append("\n".join(wrap(f"{shown} {verb} recorded only in {label}.")))
    print("\n\n".join(blocks + _describe_steps(steps, options.verbose)))
    return 0


def _describe_steps(steps: Sequence[_VariableStep], verbose: bool) -> list[str]:
    """Return the explanations of the largest changes, and then the overview."""
    from pytest_msd.report.digest import weigh_change
    from pytest_msd.report.failure import MOST_EXPLAINED
    from pytest_msd.report.overview import SMALL_RUN, build_overview, format_overview

    def rank_largest_first(step: _VariableStep) -> tuple[bool, float]:
        assert step.result.drift is not None
        change = weigh_change(step.result.drift)
        return change <= 0, -abs(change)

    is_whole = verbose or len(steps) <= SMALL_RUN
    overview = build_overview(_gather_run(steps), verbose=verbose)
    # Without a row for each, the unchanged variables keep their own lines.
    told = [step for step in steps if not step.is_same or (is_whole and not overview.rows)]
    told.sort(key=rank_largest_first)
    shown = told if is_whole else told[:MOST_EXPLAINED]
    blocks = ["\n".join(step.lines).rstrip() for step in shown]
    if len(shown) < len(told):
        blocks.append(f"Those are {len(shown)} of {len(told)} changes; -v explains all.")
    lines = format_overview(overview)
    if lines:
        blocks.append("\n".join(lines))
    return blocks


def _gather_run(steps: Sequence[_VariableStep]) -> "RunResult":
    """Return the steps as a run without a gate, in which the older version is the baseline."""
    from pytest_msd.overall import measure_overall
    from pytest_msd.results import CheckResult, RunResult

    checks: dict[tuple[str, str], CheckResult] = {}
    for step in steps:
        entry = step.entry
        blank = CheckResult(name=entry.case, title=entry.title, config=entry.case, gated=False)
        checks.setdefault((entry.case, entry.title), blank).variables.append(step.result)
    cases = list(checks.values())
    return RunResult(passed=True, overall=measure_overall(cases), cases=cases)


def _measure_step(name: str, case: "Case | None", old: _Release, new: _Release) -> _VariableStep:
    """Compare one variable's two outputs. `case` is None if msd.yaml no longer has it."""
    from pytest_msd.engine.replay import replay
    from pytest_msd.report.account import has_output_moved
    from pytest_msd.report.details import details

    old_msd = old.entry.statistics["msd"]
    new_msd = new.entry.statistics["msd"]
    before = old.outputs.read_baseline(old.entry)
    after = new.outputs.read_baseline(new.entry)
    other_change = name_other_change(old.entry, new.entry)
    if not other_change and _are_same_output(before, after):
        lines = wrap(f"{name} is unchanged: MSD {number(new_msd)}.")
        result = _compare_as_recorded(old.entry, new.entry, None)
        return _VariableStep(new.entry, result, lines, is_same=True)
    recorded = number_pair(old_msd, new_msd, 4)
    lines = wrap(f"{name}, {old.label} to {new.label}: MSD {recorded}, as recorded.")
    if other_change:
        lines += wrap(f"The {other_change} changed in between, so that is not the model's alone.")

    titles = (shorten(old.label, _TITLE_WIDTH), shorten(new.label, _TITLE_WIDTH))
    replayed = replay(case, new.entry, before, after) if case else None
    if replayed and replayed.drift:
        change = percent(replayed.drift.change)
        lines += wrap(f"Against today's measurements, the model's own change is MSD {change}.")
        if has_output_moved(replayed.drift):
            lines += details(replayed, titles)
        return _VariableStep(new.entry, replayed, lines)
    lines += ["No cause can be named, since the two outputs cannot be scored again.", ""]
    lines += breakdown(new.entry.statistics, old.entry.statistics, new.entry.unit, titles=titles)
    caveat = f"as recorded, with other {other_change}" if other_change else "as recorded"
    return _VariableStep(new.entry, _compare_as_recorded(old.entry, new.entry, caveat), lines)


def _compare_as_recorded(old: "Entry", new: "Entry", caveat: str | None) -> "VariableResult":
    """Return a result from recorded statistics. `caveat` is None if the output is the same."""
    from pytest_msd.accountdata import Cause
    from pytest_msd.results import Drift, VariableResult
    from pytest_msd.rules.drift import relative_change

    change = relative_change(old.statistics["msd"], new.statistics["msd"])
    drift = Drift(
        change=change, limit=0, status="unchanged", baseline=old.statistics, now=new.statistics
    )
    if caveat:
        drift.cause = Cause(kind="unclear", text=caveat)
    if caveat and change:
        drift.status = "tolerated" if change > 0 else "improved"
    return VariableResult(name=new.variable, statistics=new.statistics, drift=drift)


def _are_same_output(before: "Baseline", after: "Baseline") -> bool:
    """Compare what two outputs hold, since their files differ if their formats do."""
    import numpy as np

    from pytest_msd.store.statistics_text import format_statistics

    if before.statistics["msd"] != after.statistics["msd"]:
        return False
    if (before.points is None) != (after.points is None):
        # Only one has groups, and only the other values.
        return format_statistics(before.statistics) == format_statistics(after.statistics)
    if before.points is None or after.points is None:
        samples = {baseline.sample.digest for baseline in (before, after) if baseline.sample}
        return len(samples) < 2 and _format_scores(before) == _format_scores(after)
    old, new = before.points.table, after.points.table
    return np.array_equal(old.values[old.mark_matched()], new.values[new.mark_matched()])


def _format_scores(baseline: "Baseline") -> list[str]:
    """Return the stored statistics as text, in which an undefined one equals itself."""
    from pytest_msd.store.statistics_text import format_groups

    return format_groups({"": baseline.statistics} | baseline.groups)
