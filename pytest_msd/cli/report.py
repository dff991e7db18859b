"""Merge saved results into one verdict, and make reports of them.

The YAML file says which cases are due. A missing or repeated one is an error.
"""

import argparse
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_msd.errors import InputError
from pytest_msd.options import declare_options, read_options

if TYPE_CHECKING:
    from pytest_msd.results import CheckResult, RunResult

EXAMPLES = """\
pytest-msd report results.json --html report.html
pytest-msd report shard-*.json --json all.json --markdown summary.md"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("results", nargs="+", metavar="RESULTS.json", help="from --msd-json")
    declare_options(parser.add_argument, only=("config", "json", "markdown", "html"))


def run(options: argparse.Namespace) -> int:
    from pytest_msd.cli.project import write_reports
    from pytest_msd.report.failure import explain_check
    from pytest_msd.report.summary import summary_lines
    from pytest_msd.results import RunResult
    from pytest_msd.run.outputs import prepare_outputs

    prepare_outputs(flags := read_options(options), Path.cwd())
    shards = [_read(name) for name in options.results]
    checks = sorted((check for shard in shards for check in shard.cases), key=lambda c: c.identity)
    incomplete = [*_repeated(checks), *_missing(checks, options.config)]
    errors = [*dict.fromkeys(error for shard in shards for error in shard.errors), *incomplete]
    # A shard that was given no test of ours has nothing to pass, and nothing to fail.
    passed = all(shard.passed for shard in shards if shard.cases) and all(c.passed for c in checks)
    result = RunResult(passed=passed and bool(checks) and not errors, errors=errors, cases=checks)
    result.models = {name: models for shard in shards for name, models in shard.models.items()}
    for check in checks:
        if not check.passed:
            print(explain_check(check), end="\n\n")
    verdict = "Passed." if any(check.gated for check in checks) else "Scored, with no gate."
    print("\n".join([*summary_lines(result, "--msd-"), verdict if result.passed else "Failed."]))
    write_reports(result, flags)
    unusable = incomplete or any(check.error is not None for check in checks)
    return 2 if unusable else 0 if result.passed else 1


def _read(name: str) -> "RunResult":
    from pytest_msd.results import SCHEMA, RunResult
    from pytest_msd.store.files import read_versioned

    return read_versioned(Path(name), RunResult, "schema", SCHEMA)


def _repeated(checks: Sequence["CheckResult"]) -> Iterator[str]:
    counts = Counter(check.identity for check in checks)
    for identity, check in {check.identity: check for check in checks}.items():
        if counts[identity] > 1:
            yield f"{check.title} is in the results more than once. Give each shard once."


def _missing(checks: Sequence["CheckResult"], given: str | None) -> Iterator[str]:
    from pytest_msd.cli.project import config_path
    from pytest_msd.config import configs_below
    from pytest_msd.run.coverage import uncovered

    # The results of `compare` have no YAML file, and cover no case.
    gated = [check for check in checks if check.gated]
    if checks and not gated and not given:
        return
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
    yield from uncovered([(paths[check.config], check) for check in gated], due)
