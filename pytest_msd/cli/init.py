"""Set up a gate from two files: msd.yaml, a test and baselines.

It works out the keys, replicates and variables, says what it assumed, and
overwrites nothing. Where a guess would not be safe, it stops and names the
option that settles it.
"""

import argparse
import math
import os
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_msd.cli.pairing_flags import add_pairing_flags
from pytest_msd.errors import InputError
from pytest_msd.options import some_text
from pytest_msd.text import number, printable, wrap

if TYPE_CHECKING:
    from pytest_msd.cli.guessing.case import Guess
    from pytest_msd.cli.guessing.grids import GridGuess
    from pytest_msd.outcome import Outcome
    from pytest_msd.results import CheckResult

EXAMPLES = """\
pytest-msd init data/plots.csv out/run.csv
pytest-msd init UFGA8201.MZT PlantGro.OUT --name maize
pytest-msd init "obs/{site}.csv" "out/{site}.txt" --variables Q=runoff
pytest-msd init trial.xlsx out.csv --measured-with sheet=2012"""

_CONFIG, _TEST = Path("msd.yaml"), Path("test_msd.py")
_TEST_TEXT = """\
def test_model(msd, msd_case):
    # This judges the file that msd.yaml names, so run the model before pytest.
    # Or run it here, as in msd.check(msd_case, simulate()), and remove that file's
    # path from msd.yaml.
    msd.check(msd_case)
"""
_SUSPECT_RATIO = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for side, text in (("measured", "the measurements"), ("simulated", "the model's output")):
        parser.add_argument(
            side, type=some_text, metavar=side.upper(), help=f"{text}: a file or a quoted pattern"
        )
    parser.add_argument("--name", type=some_text, help="the case's name (default: from MEASURED)")
    add_pairing_flags(parser)


def run(options: argparse.Namespace) -> int:
    from pytest_msd.cli.guessing.case import assumptions, guess_case
    from pytest_msd.cli.guessing.writing import PREAMBLE, case_text
    from pytest_msd.cli.project import case_name

    name = options.name or case_name(options.measured)
    guess = guess_case(
        options, _portable(options.measured), _portable(options.simulated), gate=True
    )
    outcome = _first_check(name, guess)
    guess.assumed += _doubts(outcome.result)
    if guess.assumed:
        print("Assumed:", *assumptions(guess), "", sep="\n")
    if not outcome.result.passed:
        print(*_explained(outcome.result), sep="\n")
        return 1
    case = case_text(name, guess.mapping, outcome.result)
    if os.path.lexists(_CONFIG):
        print(*map(printable, case.splitlines()), "", sep="\n", flush=True)
        raise InputError(
            f"{_CONFIG} exists, and init overwrites nothing. To add this case, paste the\n"
            f"lines above under 'cases', and run: pytest-msd check {shlex.quote(name)} --accept"
        )
    _write(outcome, PREAMBLE + case)
    return 0


def _portable(path: str) -> str:
    """Return a path that also works in another checkout, where it can."""
    full, here = Path(os.path.normpath(Path(path).absolute())), Path.cwd()
    inside = Path(path).is_absolute() and full.is_relative_to(here)
    return (full.relative_to(here) if inside else Path(path)).as_posix()


def _first_check(name: str, guess: "Guess | GridGuess") -> "Outcome":
    """Check the guessed case, excusing the measurements that have no row of output.

    A `where` would hide later measurements. With `min_matched` they are still due, and the
    baselines keep any point that is matched today from being lost.
    """
    from pytest_msd.cli.guessing.coverage import describe_gaps
    from pytest_msd.cli.guessing.grids import GridGuess
    from pytest_msd.cli.guessing.writing import PREAMBLE, case_text
    from pytest_msd.config import parse_config
    from pytest_msd.engine.check import run_check
    from pytest_msd.outcome import Request

    def check() -> "Outcome":
        text = (PREAMBLE + case_text(name, guess.mapping)).encode()
        case = parse_config(text, _CONFIG.absolute(), "the new msd.yaml").cases[name]
        return run_check(case, None, Request(accept=True), baseline_of=lambda name, path: None)

    outcome = check()
    if isinstance(guess, GridGuess):
        # Grids that overlap in part are more often misaligned than meant to.
        return outcome
    share = _matched_share(outcome.result)
    if not 0 < share < 100 or {"min_matched", "interpolate"} & guess.mapping.keys():
        return outcome
    gaps, plain = describe_gaps(guess.files, guess.keys, guess.join)
    # Few and scattered matches are the mark of a wrong key.
    if not gaps or not (plain or share >= 50):
        return outcome
    guess.mapping["min_matched"] = f"{share:g}%"
    guess.assumed.append(
        f"The output need not cover all measurements (min_matched: {share:g}%). It lacks {gaps}."
    )
    return check()


def _matched_share(result: "CheckResult") -> float:
    """Return the least percentage of any variable, rounded down."""
    counts = [variable.counts for variable in result.variables if variable.counts]
    share = min((100 * count.matched / count.points for count in counts), default=0)
    return math.floor(share) or math.floor(1000 * share) / 1000


def _doubts(result: "CheckResult") -> Iterator[str]:
    """Point out a fit so poor that the columns or their units are probably wrong."""
    for variable in result.variables:
        if not (statistics := variable.statistics):
            continue
        simulated, measured = (
            math.hypot(statistics[f"mean_{side}"], statistics[f"sd_{side}"])
            for side in ("simulated", "measured")
        )
        if max(simulated, measured) > _SUSPECT_RATIO * min(simulated, measured):
            yield (
                f"Both sides of {variable.name} have one unit, although it is about "
                f"{number(measured, 2)} as measured and {number(simulated, 2)} as simulated. If "
                "they do not, give it a 'scale' in msd.yaml."
            )


def _explained(result: "CheckResult") -> Iterator[str]:
    from pytest_msd.report.failure import explain_variable

    failed = [v for v in result.variables if any(f.rule != "no_baseline" for f in v.failures)]
    for variable in failed:
        variable.failures = [f for f in variable.failures if f.rule != "no_baseline"]
        variable.notes = []
        yield from (explain_variable(result, variable), "")
    yield "Nothing was written. Correct the output, or change what is paired:"
    yield "  --keys, --variables    name the columns"
    yield "  --max-gap GAP          interpolate the output between its times"
    yield "  --min-matched SHARE    excuse measurements that have no row of output"


def _write(outcome: "Outcome", config: str) -> None:
    from pytest_msd.report.summary import summary_lines
    from pytest_msd.results import RunResult
    from pytest_msd.store.files import display_path, write_whole

    files = {Path(write.path): write.text or "" for write in outcome.writes}
    folder = display_path(next(iter(files)).parent)
    files |= {_TEST: _TEST_TEXT, _CONFIG: config}
    if taken := next(filter(os.path.lexists, files), None):
        raise InputError(
            f"{display_path(taken)} exists, and init overwrites nothing. Move it away."
        )
    written = []
    try:
        for path, text in files.items():
            write_whole(path, text.encode())
            written.append(path)
    except InputError:
        # Half a gate would stop the next attempt.
        for path in written:
            path.unlink()
        raise
    for variable in outcome.result.variables:
        variable.accepted = None
    print(*summary_lines(RunResult(passed=True, cases=[outcome.result]), "--"), "", sep="\n")
    print(*wrap(f"Wrote {_CONFIG}, {_TEST} and the baselines in {folder}."), sep="\n")
    print("Read msd.yaml, and commit them. After each run of the model, gate with either:")
    print("  pytest\n  pytest-msd check")
