"""Set up a gate from two files or a folder: msd.yaml, a test and baselines.

It works out the keys, replicates and variables, says what it assumed, and
overwrites nothing. Where a guess would not be safe, it stops and names the
option that settles it.
"""

import argparse
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_msd.cli.pairing_flags import add_pairing_flags, list_given_flags
from pytest_msd.cli.source_flags import advise_side_flags, ask_user
from pytest_msd.errors import InputError
from pytest_msd.options import some_text
from pytest_msd.shell import join_words
from pytest_msd.text import printable, wrap

if TYPE_CHECKING:
    from pytest_msd.cli.guessing.guessed_case import GuessedCase
    from pytest_msd.engine.check import Check
    from pytest_msd.results import CheckResult

EXAMPLES = """\
pytest-msd init data/plots.csv out/run.csv
pytest-msd init UFGA8201.MZT PlantGro.OUT --name maize
pytest-msd init DSSAT48/Maize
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
    parser.add_argument(
        "measured",
        type=some_text,
        metavar="MEASURED",
        help="the measurements: a file, a quoted pattern, or a folder of DSSAT's or STICS's",
    )
    parser.add_argument(
        "simulated",
        type=some_text,
        nargs="?",
        metavar="SIMULATED",
        help="the model's output, likewise. A folder's is by default in that folder",
    )
    parser.add_argument("--name", type=some_text, help="the case's name (default: from MEASURED)")
    add_pairing_flags(parser)


def run(options: argparse.Namespace) -> int:
    from pytest_msd.formats.opening import keep_patterns

    with keep_patterns():
        return _set_up_gate(options)


def _set_up_gate(options: argparse.Namespace) -> int:
    from pytest_msd.cli.guessing.case import format_assumptions
    from pytest_msd.cli.guessing.conversions import refuse_unit_slips
    from pytest_msd.cli.guessing.first_check import run_first_check
    from pytest_msd.cli.guessing.writing import PREAMBLE, format_case

    measured = _make_portable(options.measured)
    simulated = _make_portable(options.simulated or options.measured)
    is_folder = Path(measured).is_dir()
    if is_folder:
        guesses = _guess_from_folder(options, Path(measured), Path(simulated))
    else:
        guesses = _guess_from_files(options, measured, simulated)

    results = []
    baselines: dict[Path, bytes] = {}
    cases_text = ""
    for name, guess in guesses.items():
        with advise_side_flags(measured, simulated):
            check, own_baselines = run_first_check(name, guess, _CONFIG.absolute())
        result = check.outcome.result
        # A folder takes no --scale, and its simulator keeps both sides in one unit.
        if result.passed and not is_folder:
            refuse_unit_slips(guess, result)
        if guess.assumed:
            heading = f"Assumed for {printable(name)}:" if len(guesses) > 1 else "Assumed:"
            print(heading, *format_assumptions(guess), "", sep="\n")
        if not result.passed:
            print(*_explain_failures(check), sep="\n")
            return 1
        results.append(result)
        baselines |= own_baselines
        cases_text += format_case(name, guess.mapping, result)

    if os.path.lexists(_CONFIG):
        print(*map(printable, cases_text.splitlines()), "", sep="\n", flush=True)
        these = "this case" if len(guesses) == 1 else "these cases"
        raise InputError(
            f"{_CONFIG} exists, and init overwrites nothing. To add {these}, paste the\n"
            f"lines above under 'cases', and run: pytest-msd check {join_words(guesses)} --accept"
        )
    _write_all_or_none(
        {**baselines, _TEST: _TEST_TEXT.encode(), _CONFIG: (PREAMBLE + cases_text).encode()}
    )
    _print_summary(results, Path(os.path.commonpath([path.parent for path in baselines])))
    return 0


def _guess_from_files(
    options: argparse.Namespace, measured: str, simulated: str
) -> dict[str, "GuessedCase"]:
    from pytest_msd.cli.guessing.case import guess_case
    from pytest_msd.cli.project import case_name

    if options.simulated is None:
        raise InputError(
            f"{printable(measured)} is no folder, so its output must be named too:\n"
            "  pytest-msd init MEASURED SIMULATED"
        )
    name = options.name or case_name(options.measured)
    return {name: guess_case(options, measured, simulated, gate=True)}


def _guess_from_folder(
    options: argparse.Namespace, folder: Path, output_folder: Path
) -> dict[str, "GuessedCase"]:
    from pytest_msd.cli.guessing.folders import guess_folder

    if not output_folder.is_dir():
        raise ask_user(
            f"{folder} is a folder, and {output_folder} is not. Name two folders, or two files."
        )
    given = list_given_flags(options)
    if given:
        raise ask_user(
            f"{given[0]} says how two files pair, and {folder} is a folder. Leave it out and edit "
            "msd.yaml afterwards, or name the files."
        )
    guesses, remarks = guess_folder(folder, output_folder)
    for remark in remarks:
        print(*wrap(remark), sep="\n")
    if not options.name:
        return guesses
    if len(guesses) == 1:
        return {options.name: next(iter(guesses.values()))}
    return {f"{options.name}_{name}": guess for name, guess in guesses.items()}


def _make_portable(argument: str) -> str:
    """Make a path inside the working folder relative, so that it works in another checkout."""
    path = Path(argument)
    if path.is_absolute():
        normalised = Path(os.path.normpath(path))
        if normalised.is_relative_to(Path.cwd()):
            path = normalised.relative_to(Path.cwd())
    return path.as_posix()


def _explain_failures(check: "Check") -> Iterator[str]:
    from pytest_msd.cli.guessing.advice import advise_on_unmatched
    from pytest_msd.report.failure import explain_variable

    result = check.outcome.result
    for variable in result.variables:
        # Nothing has a baseline yet, so that is no news.
        variable.failures = [
            failure for failure in variable.failures if failure.rule != "no_baseline"
        ]
        if variable.failures:
            variable.notes = []
            yield explain_variable(result, variable)
            yield ""
    yield "Nothing was written."
    yield from advise_on_unmatched([check])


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


def _print_summary(results: list["CheckResult"], baseline_folder: Path) -> None:
    from pytest_msd.report.summary import summary_lines
    from pytest_msd.results import RunResult
    from pytest_msd.store.files import display_path

    print(*summary_lines(RunResult(passed=True, cases=results), verbose=True), "", sep="\n")
    folder = display_path(baseline_folder)
    print(*wrap(f"Wrote {_CONFIG}, {_TEST} and the baselines in {folder}."), sep="\n")
    print("Read msd.yaml, and commit them. After each run of the model, gate with either:")
    print("  pytest\n  pytest-msd check")
