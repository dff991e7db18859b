"""Set up a gate from two files: msd.yaml, a test and the first baselines.

It works out the keys, replicates and variables, says what it assumed, and overwrites nothing.
"""

import argparse
import math
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pytest_msd.cli.pairing_flags import add_pairing_flags
from pytest_msd.errors import InputError
from pytest_msd.options import some_text

if TYPE_CHECKING:
    from pytest_msd.cli.guessing.case import Guess
    from pytest_msd.outcome import Outcome
    from pytest_msd.results import CheckResult

EXAMPLES = """\
pytest-msd init data/plots.csv out/run.csv
pytest-msd init UFGA8201.MZT PlantGro.OUT --name maize
pytest-msd init gauge.csv flow.txt --keys date --variables Q=runoff
pytest-msd init trial.xlsx out.csv --measured-with sheet=2012"""

_CONFIG, _TEST = Path("msd.yaml"), Path("test_msd.py")
_TEST_TEXT = '''\
def test_model(msd, msd_case):
    """Judge the output that msd.yaml names. Run the model first, here or before pytest."""
    msd.check(msd_case)
'''
_HEADROOM = 0.1


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("measured", metavar="MEASURED", help="the file of measurements")
    parser.add_argument("simulated", metavar="SIMULATED", help="the file that the model writes")
    parser.add_argument("--name", type=some_text, help="the case's name (default: from MEASURED)")
    add_pairing_flags(parser)


def run(options: argparse.Namespace) -> int:
    from pytest_msd.cli.guessing.case import Guess
    from pytest_msd.report.failure import explain_check
    from pytest_msd.report.summary import summary_lines
    from pytest_msd.report.text import wrap
    from pytest_msd.results import RunResult
    from pytest_msd.store.files import shown, write_whole

    _refuse_to_overwrite([_CONFIG, _TEST])
    options.measured, simulated = (_portable(p) for p in (options.measured, options.simulated))
    name = options.name or Path(options.measured).name.partition(".")[0].strip("*{}") or "model"
    guess = Guess(options, simulated)
    guess.complete()
    outcome = _first_check(name, guess)
    print("\n".join(line for text in guess.assumed for line in wrap(text, "- ")), end="\n\n")
    if not outcome.result.passed:
        print(f"{explain_check(outcome.result)}\n\nNothing was written.")
        return 1
    files = {Path(write.path): write.text or "" for write in outcome.writes}
    files |= {_TEST: _TEST_TEXT, _CONFIG: _yaml(name, guess.mapping, outcome.result)}
    for path, text in files.items():
        write_whole(path, text.encode())
    for variable in outcome.result.variables:
        variable.accepted = None
    print("\n".join(summary_lines(RunResult(passed=True, cases=[outcome.result]), "--")))
    print("", *wrap(f"Wrote {', '.join(map(shown, reversed(files)))}.", most=4), sep="\n")
    print("Check the assumptions above, commit these files, and gate with either:")
    print("  pytest\n  pytest-msd check")
    return 0


def _refuse_to_overwrite(paths: list[Path]) -> None:
    from pytest_msd.store.files import shown

    for path in filter(os.path.lexists, paths):
        raise InputError(
            f"{shown(path)} exists, and init overwrites nothing. Move it away, or add the case to "
            "msd.yaml yourself and run 'pytest-msd check --accept'."
        )


def _portable(path: str) -> str:
    """Return a path that also works in another checkout, where it can."""
    full = Path(os.path.normpath(Path(path).absolute()))
    return (
        full.relative_to(Path.cwd()) if full.is_relative_to(Path.cwd()) else Path(path)
    ).as_posix()


def _first_check(name: str, guess: "Guess") -> "Outcome":
    """Check the guessed case, excusing the rows that the output does not have."""
    from pytest_msd.config import parse_config
    from pytest_msd.engine.check import run_check
    from pytest_msd.outcome import Request

    def check() -> "Outcome":
        text = _yaml(name, guess.mapping, None).encode()
        case = parse_config(text, _CONFIG.absolute(), "the new msd.yaml").cases[name]
        return run_check(case, None, Request(accept=True), baseline_of=no_baseline)

    def no_baseline(variable: str, path: Path) -> None:
        _refuse_to_overwrite([path])

    outcome = check()
    counts = [variable.counts for variable in outcome.result.variables if variable.counts]
    share = math.floor(min(100 * count.matched / count.points for count in counts))
    if 50 <= share < 100:
        guess.mapping["min_matched"] = f"{share}%"
        if not (excused := check()).result.passed:
            return outcome
        guess.assumed.append(
            f"Some measurements have no row of output, so min_matched is {share}%."
        )
        return excused
    return outcome


def _yaml(name: str, mapping: Mapping[str, Any], result: "CheckResult | None") -> str:
    lines = [
        "# The gate of pytest-msd. Paths are relative to this file.",
        "cases:",
        f"  {_flow(name)}:",
    ]
    for key, value in mapping.items():
        if key in ("measured", "simulated") and len(value) == 1:
            value = value["path"]
        lines += [f"    {key}: {_flow(value)}"] if key != "variables" else []
    lines.append("    variables:")
    for variable, settings in mapping["variables"].items():
        lines.append(f"      {_flow(variable)}:")
        lines += [f"        {key}: {_flow(value)}" for key, value in settings.items()]
        lines.append("        drift: 5%  # fail if MSD rises by more than this from the baseline's")
        if result:
            lines.append(f"        # limits: {{{', '.join(_limits(result[variable].statistics))}}}")
    return "\n".join([*lines, ""])


def _flow(value: object) -> str:
    import yaml

    text: str = yaml.safe_dump(
        [value], default_flow_style=True, allow_unicode=True, sort_keys=False, width=math.inf
    )
    return text.strip()[1:-1]


def _limits(statistics: Mapping[str, float]) -> Iterator[str]:
    """Give each component the headroom of the total, since a tiny one can double harmlessly."""
    rounding = 1e-24 * (statistics["mean_measured"] ** 2 + statistics["sd_measured"] ** 2)
    for part in ("msd", "sb", "sdsd", "lcs"):
        limit = statistics[part] + _HEADROOM * statistics["msd"] + rounding
        step = 10.0 ** (math.floor(math.log10(limit)) - 2) if limit else 1
        yield f"max_{part}: {math.ceil(limit / step) * step:.12g}"
