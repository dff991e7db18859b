"""Reading the results that `report` merges, and keeping its own output from replacing one."""

import os
from collections.abc import Sequence
from pathlib import Path

from pytest_msd.errors import InputError
from pytest_msd.options import Options
from pytest_msd.results import SCHEMA, RunResult
from pytest_msd.run.outputs import list_reports, withdraw_reports
from pytest_msd.store.files import read_versioned

NO_CHECKS = "None of the merged results holds a check."
_UNFINISHED = "pytest-msd report did not finish, so there is no verdict. See its log."


def read_shards(names: Sequence[str], flags: Options) -> list[RunResult]:
    """Read some results, and withdraw the reports of an earlier merge even if that fails.

    Args:
        names: The files to merge.
        flags: They name the reports of the merge.

    Raises:
        InputError: If a file is unusable, or --json names the results of a shard.
    """
    withdraw_reports(flags._replace(json=None), Path.cwd(), _UNFINISHED)
    shards = []
    errors = []
    for name in names:
        try:
            shards.append(_read_results(Path(name)))
        except InputError as error:
            errors.append(error)

    for report in list_reports(Options(json=flags.json), Path.cwd()):
        if os.path.realpath(report.path) in map(os.path.realpath, names):
            raise InputError(
                f"{report.name} is among the results to merge, so it is not replaced. "
                "Give --json another path, or leave that file out."
            )
        if _is_another_shard(report.path, shards):
            raise InputError(
                f"{report.name} holds the results of another shard, so it is not replaced. "
                "Was the value of --json forgotten? Give it another path, or delete the file."
            )
    withdraw_reports(Options(json=flags.json), Path.cwd(), _UNFINISHED)
    if errors:
        raise errors[0]
    return shards


def _read_results(path: Path) -> RunResult:
    return read_versioned(path, RunResult, "schema", SCHEMA)


def _is_another_shard(path: Path, shards: Sequence[RunResult]) -> bool:
    """Tell whether a file holds results that cannot be an earlier merge of these shards."""
    if not path.is_file():
        return False
    try:
        earlier = _read_results(path)
    except InputError:
        # Whether this may be replaced is settled as for any report.
        return False
    if not earlier.cases:
        return not {NO_CHECKS, _UNFINISHED}.intersection(earlier.errors)
    merged = {check.identity for shard in shards for check in shard.cases}
    if not merged:
        # Nothing tells the two apart, and a pass must not outlive shards that all died.
        return not earlier.passed
    # Shards never share a check, whereas two merges of one suite do.
    return merged.isdisjoint(check.identity for check in earlier.cases)
