"""Set up a gate from two files: msd.yaml, a test and baselines.

It works out the keys, replicates and variables, says what it assumed, and
overwrites nothing. Where a guess would not be safe, it stops and names the
option that settles it.
"""

import argparse
import os
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_msd.cli.pairing_flags import add_pairing_flags
from pytest_msd.cli.source_flags import advise_side_flags
from pytest_msd.errors import InputError
from pytest_msd.options import some_text
from pytest_msd.text import printable, wrap

if TYPE_CHECKING:
    from pytest_msd.results import CheckResult

EXAMPLES = """\
pytest-msd init data/plots.csv out/run.csv
pytest-msd init UFGA8201.MZT PlantGro.OUT --name maize
pytest-msd init "obs/{site}.csv" "out/{site}.txt" --variables Q=runoff
pytest-msd init trial.xlsx out.csv --measured-with sheet=2012"""

_CONFIG = Path("msd.yaml")
_TEST = Path("test_msd.py")
_TEST_TEXT = """\
def test_model(msd, msd_case):
    # This judges the file that msd.yaml names, so run the model before pytest.
    # Or run it here, as in msd.check(msd_case, simulate()), and remove that file's
    # path from msd.yaml.
    msd.check(msd_case)
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for side, text in (("measured", "the measurements"), ("simulated", "the model's output")):
        parser.add_argument(
            side, type=some_text, metavar=side.upper(), help=f"{text}: a file or a quoted pattern"
        )
    parser.add_argument("--name", type=some_text, help="the case's name (default: from MEASURED)")
    add_pairing_flags(parser)


def run(options: argparse.Namespace) -> int:
    from pytest_msd.cli.guessing.case import format_assumptions, guess_case
    from pytest_msd.cli.guessing.first_check import run_first_check
    from pytest_msd.cli.guessing.writing import PREAMBLE, format_case
    from pytest_msd.cli.project import case_name

    name = options.name or case_name(options.measured)
    measured = _make_portable(options.measured)
    simulated = _make_portable(options.simulated)
    guess = guess_case(options, measured, simulated, gate=True)
    with advise_side_flags(measured, simulated):
        result, baselines = run_first_check(name, guess, _CONFIG.absolute())
    if guess.assumed:
        print("Assumed:", *format_assumptions(guess), "", sep="\n")
    if not result.passed:
        print(*_explain_failures(result), sep="\n")
        return 1

    case_text = format_case(name, guess.mapping, result)
    if os.path.lexists(_CONFIG):
        print(*map(printable, case_text.splitlines()), "", sep="\n", flush=True)
        raise InputError(
            f"{_CONFIG} exists, and init overwrites nothing. To add this case, paste the\n"
            f"lines above under 'cases', and run: pytest-msd check {shlex.quote(name)} --accept"
        )
    _write_all_or_none(
        {**baselines, _TEST: _TEST_TEXT.encode(), _CONFIG: (PREAMBLE + case_text).encode()}
    )
    _print_summary(result, baseline_folder=next(iter(baselines)).parent)
    return 0


def _make_portable(argument: str) -> str:
    """Make a path inside the working folder relative, so that it works in another checkout."""
    path = Path(argument)
    if path.is_absolute():
        normalised = Path(os.path.normpath(path))
        if normalised.is_relative_to(Path.cwd()):
            path = normalised.relative_to(Path.cwd())
    return path.as_posix()


def _explain_failures(result: "CheckResult") -> Iterator[str]:
    from pytest_msd.report.failure import explain_variable

    for variable in result.variables:
        # Nothing has a baseline yet, so that is no news.
        variable.failures = [
            failure for failure in variable.failures if failure.rule != "no_baseline"
        ]
        if variable.failures:
            variable.notes = []
            yield explain_variable(result, variable)
            yield ""
    yield "Nothing was written. Correct the output, or change what is paired:"
    yield "  --keys, --variables    name the columns"
    yield "  --max-gap GAP          interpolate the output between its times"
    yield "  --min-matched SHARE    excuse measurements that have no row of output"


def _write_all_or_none(files: Mapping[Path, bytes]) -> None:
    from pytest_msd.store.files import display_path, write_whole

    for path in files:
        if os.path.lexists(path):
            raise InputError(
                f"{display_path(path)} exists, and init overwrites nothing. Move it away."
            )
    written = []
    try:
        for path, data in files.items():
            write_whole(path, data)
            written.append(path)
    except InputError:
        # Half a gate would stop the next attempt.
        for path in written:
            path.unlink()
        raise


def _print_summary(result: "CheckResult", baseline_folder: Path) -> None:
    from pytest_msd.report.summary import summary_lines
    from pytest_msd.results import RunResult
    from pytest_msd.store.files import display_path

    print(*summary_lines(RunResult(passed=True, cases=[result]), verbose=True), "", sep="\n")
    folder = display_path(baseline_folder)
    print(*wrap(f"Wrote {_CONFIG}, {_TEST} and the baselines in {folder}."), sep="\n")
    print("Read msd.yaml, and commit them. After each run of the model, gate with either:")
    print("  pytest\n  pytest-msd check")
