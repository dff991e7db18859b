"""Merge saved results into one verdict, and make reports of them.

The YAML file says which cases are due. A missing or repeated one is an error.
"""

import argparse
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_msd.errors import InputError
from pytest_msd.options import REPORT_OPTIONS, VERBOSE_HELP, declare_options, read_options

if TYPE_CHECKING:
    from pytest_msd.results import CheckResult, RunResult
    from pytest_msd.run.coverage import Suite

EXAMPLES = """\
pytest-msd report results.json --html report.html
pytest-msd report shard-*.json --json all.json --markdown summary.md"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("results", nargs="+", metavar="RESULTS.json", help="from --msd-json")
    declare_options(parser.add_argument, only=("config", *REPORT_OPTIONS))
    parser.add_argument("-v", "--verbose", action="store_true", help=VERBOSE_HELP)


def run(options: argparse.Namespace) -> int:
    from pytest_msd.cli.shards import NO_CHECKS, read_shards

    flags = read_options(options)
    # This withdraws earlier reports before the slow imports, in which a run can die too.
    shards = read_shards(options.results, flags)

    from pytest_msd.cli.project import finish_reports
    from pytest_msd.overall import measure_overall
    from pytest_msd.report.failure import explain_run
    from pytest_msd.report.summary import summary_lines
    from pytest_msd.results import RunResult
    from pytest_msd.run.advice import advise_on_improvements
    from pytest_msd.run.coverage import describe_gaps
    from pytest_msd.run.outputs import prepare_outputs
    from pytest_msd.run.verdict import exit_code, give_verdict

    prepare_outputs(flags, Path.cwd())
    result = RunResult(passed=False, cases=[])
    for name, shard in zip(options.results, shards, strict=True):
        _add_shard(result, shard, name)
    result.title = _join_distinct(shard.title for shard in shards)
    result.label = _join_distinct(shard.label for shard in shards)
    if not result.cases:
        result.errors.append(NO_CHECKS)
    result.cases.sort(key=lambda check: check.identity)
    result.overall = measure_overall(result.cases)
    incomplete = list(_describe_repeats(result.cases))
    # The results of `compare` have no YAML file, and cover no case.
    gated = [check for check in result.cases if check.gated]
    if gated or options.config or not result.cases:
        suites = _gather_suites(gated, options.config)
        incomplete += describe_gaps(suites)
        if not incomplete:
            result.errors += [
                error for error in _check_overall(suites) if error not in result.errors
            ]
    result.errors += incomplete
    give_verdict(result)

    for block in explain_run(result, verbose=options.verbose):
        print(block, end="\n\n")
    lines = summary_lines(result, verbose=options.verbose)
    if result.passed:
        lines += advise_on_improvements(result, "msd-", is_whole=True)
    print("\n".join([*lines, _describe_verdict(result)]))
    finish_reports(result, flags)
    return exit_code(result, unusable=bool(incomplete))


def _add_shard(result: "RunResult", shard: "RunResult", name: str) -> None:
    from pytest_msd.results import OLD_OUTPUT

    result.notes += [
        note for note in shard.notes if note.startswith(OLD_OUTPUT) and note not in result.notes
    ]
    result.cases += shard.cases
    result.models |= shard.models
    result.failed_tests += [test for test in shard.failed_tests if test not in result.failed_tests]
    result.errors += [error for error in shard.errors if error not in result.errors]
    is_explained = shard.errors or not all(check.passed or check.xfail for check in shard.cases)
    # A shard that was given no test of ours has nothing to pass, and nothing to fail.
    if shard.cases and not shard.passed and not is_explained:
        result.errors.append(f"{name} did not pass.")


def _join_distinct(names: Iterable[str | None]) -> str | None:
    """Keep every name that the shards have, so that a mixture of versions shows."""
    return ", ".join(sorted({name for name in names if name})) or None


def _describe_verdict(result: "RunResult") -> str:
    if not result.passed:
        return "Failed."
    if any(check.gated for check in result.cases):
        return "Passed."
    return "Scored, with no gate."


def _describe_repeats(checks: Sequence["CheckResult"]) -> Iterator[str]:
    counts = Counter(check.identity for check in checks)
    for identity, check in {check.identity: check for check in checks}.items():
        if counts[identity] > 1:
            yield f"{check.title} is in the results more than once. Give each shard once."


def _check_overall(suites: Sequence["Suite"]) -> Iterator[str]:
    from pytest_msd.overall import check_overall

    for suite in suites:
        limit = suite.config.overall_drift
        if limit is not None:
            yield from check_overall(
                suite.checks, limit, suite.place, lambda _, variable: variable.was_excused
            )


def _gather_suites(gated: Sequence["CheckResult"], given: str | None) -> list["Suite"]:
    """Find the YAML files of some checks, and any others that are due. `given` is --config."""
    from pytest_msd.cli.project import config_path
    from pytest_msd.config import configs_below
    from pytest_msd.run.coverage import gather_suites

    names = sorted({check.config for check in gated}) or [""]
    if len(names) > 1 and given:
        raise InputError(
            f"the results come from {len(names)} YAML files. Leave out --config, and run this "
            "in pytest's rootdir."
        )
    if len(names) > 1 or (not given and Path(names[0]).is_file()):
        paths = {name: Path.cwd() / name for name in names}
    else:
        paths = {names[0]: config_path(given)}
    due = list(paths.values())
    if not given and all(path.name == "msd.yaml" for path in due):
        # A shard that is missing may have been the only one to use its YAML file.
        due += configs_below(Path.cwd())
    return gather_suites([(paths[check.config], check) for check in gated], due)
