"""Break down the error of an output, or rank several, with no YAML."""

import argparse
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_msd.cli.pairing_flags import add_pairing_flags
from pytest_msd.errors import InputError
from pytest_msd.options import declare_options, read_options

if TYPE_CHECKING:
    from pytest_msd.api.models import Ranking
    from pytest_msd.cases.case import Case
    from pytest_msd.pairing.pairs import Pairs
    from pytest_msd.results import CheckResult

EXAMPLES = """\
pytest-msd compare plots.csv out.csv --keys site year
pytest-msd compare plots.csv v1.csv v2.csv --keys site year --replicate plot
pytest-msd compare gauge.csv out.txt --variables Q=flow --groups 'year(date)'
pytest-msd compare gauge.csv v*.csv --json ranks.json --html ranks.html"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("measured", metavar="MEASURED", help="the file of measurements")
    parser.add_argument("simulated", nargs="+", metavar="SIMULATED", help="one file for each model")
    add_pairing_flags(parser)
    declare_options(parser.add_argument, only=("json", "markdown", "html"))


def run(options: argparse.Namespace) -> int:
    from pytest_msd.cli.guessing.case import format_assumptions, guess_case
    from pytest_msd.cli.project import case_name, write_reports
    from pytest_msd.config import parse_case
    from pytest_msd.engine.check import run_check
    from pytest_msd.pairing.pairs import Pairs
    from pytest_msd.results import RunResult
    from pytest_msd.run.outputs import prepare_outputs
    from pytest_msd.run.session import request_of
    from pytest_msd.sources import open_measured, open_simulated
    from pytest_msd.text import group_table, printable

    prepare_outputs(flags := read_options(options), Path.cwd())
    request = request_of(flags, details=True)
    if len(set(options.simulated)) < len(options.simulated):
        raise InputError("an output is named twice. Name each once.")
    guess = guess_case(options, options.measured, options.simulated[0], gate=False)
    mapping = guess.mapping
    name, several = case_name(options.measured), len(options.simulated) > 1
    cases, checks = {}, []
    for path in options.simulated:
        mapping["simulated"] = mapping["simulated"] | {"path": path}
        cases[path] = parse_case(name, mapping, Path(), gated=False)
        checks.append(run_check(cases[path], None, request, (), path if several else None).result)
        checks[-1].gated = False
    result = RunResult(passed=all(check.passed for check in checks), cases=checks)

    blocks = ["\n".join(["Assumed:", *format_assumptions(guess)])] if guess.assumed else []
    if several and result.passed and _is_large_grid(cases[options.simulated[0]]):
        for variable in mapping["variables"]:
            scores = {path: c[variable].statistics for path, c in zip(cases, checks, strict=True)}
            ranked = dict(sorted(scores.items(), key=lambda item: item[1]["msd"]))
            result.models[variable] = ranked
            lines = [printable(variable), *group_table(ranked, len(ranked), "model")]
            blocks.append("\n".join([*lines, "Grids this large get no paired test."]))
    elif several and result.passed:
        paired = {
            path: Pairs(case, open_measured(case), open_simulated(case, None), ())
            for path, case in cases.items()
        }
        for variable in mapping["variables"]:
            ranking = _ranking(paired, variable)
            blocks.append(f"{printable(variable)}\n{ranking!r}")
            result.models[variable] = {
                model: vars(scores) | {"p": ranking.p_adjusted.get(model, float("nan"))}
                for model, scores in ranking.items()
            }
    else:
        blocks += [_described(check) for check in checks if not (several and check.passed)]
    print("\n\n".join(blocks))
    write_reports(result, flags)
    return 0 if result.passed else 1


def _is_large_grid(case: "Case") -> bool:
    from pytest_msd.grids.choice import measured_grid
    from pytest_msd.sources import open_measured
    from pytest_msd.store import baseline

    return measured_grid(case, open_measured(case), baseline.MOST_POINTS) is not None


def _described(check: "CheckResult") -> str:
    from pytest_msd.report.failure import details, explain_variable
    from pytest_msd.text import group_table, headline_statistics, wrap

    blocks = []
    for variable in check.variables:
        if variable.failures:
            blocks.append(explain_variable(check, variable))
            continue
        lines = wrap(f"{variable.name}: {headline_statistics(variable.statistics)}")
        lines += details(variable)
        if groups := {group.label: group.statistics for group in variable.groups}:
            lines += ["", *group_table(groups)]
        blocks.append("\n".join(lines).rstrip())
    return "\n\n".join(blocks)


def _ranking(paired: Mapping[str, "Pairs"], name: str) -> "Ranking":
    """Rank the outputs on the points that all of them have."""
    import numpy as np

    from pytest_msd.api.models import compare_models
    from pytest_msd.change.diagnosis import dependence

    first = next(iter(paired.values()))
    variable = next(variable for variable in first.case.variables if variable.name == name)
    outputs = {path: pairs.simulated(variable)[:, 0] for path, pairs in paired.items()}
    shared = np.isfinite(list(outputs.values())).all(axis=0)
    measured = first.measured[name].only(np.asarray(shared))
    clusters, in_time = dependence(first.measurements, measured.points)
    return compare_models(
        simulated={path: values[shared] for path, values in outputs.items()},
        measured=measured.means(measured.values),
        cluster=clusters,
        time=np.arange(len(measured.points)) if in_time else None,
    )
