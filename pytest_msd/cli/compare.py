"""Break down the error of an output, or rank several, with no YAML."""

import argparse
import math
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_msd.cli.pairing_flags import add_pairing_flags
from pytest_msd.cli.source_flags import advise_side_flags
from pytest_msd.errors import InputError
from pytest_msd.options import REPORT_OPTIONS, declare_options, read_options

if TYPE_CHECKING:
    from pytest_msd.api.models import Ranking
    from pytest_msd.engine.check import Check
    from pytest_msd.pairing.point_scores import PointScores
    from pytest_msd.results import CheckResult, Statistics

EXAMPLES = """\
pytest-msd compare plots.csv out.csv --keys site year
pytest-msd compare plots.csv v1.csv v2.csv --keys site year --replicate plot
pytest-msd compare gauge.csv out.txt --variables Q=flow --groups 'year(date)'
pytest-msd compare gauge.csv v*.csv --json ranks.json --html ranks.html"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("measured", metavar="MEASURED", help="the file of measurements")
    parser.add_argument("simulated", nargs="+", metavar="SIMULATED", help="one file for each model")
    add_pairing_flags(parser)
    declare_options(parser.add_argument, only=REPORT_OPTIONS)


def run(options: argparse.Namespace) -> int:
    from pytest_msd.run.outputs import withdraw_reports

    # This comes before the slow imports, in which a run can die too.
    withdraw_reports(read_options(options), Path.cwd())

    from pytest_msd.formats.opening import keep_patterns

    with keep_patterns():
        return _compare_outputs(options)


def _compare_outputs(options: argparse.Namespace) -> int:
    from pytest_msd.cli.guessing.advice import advise_on_unmatched, place_in_flags
    from pytest_msd.cli.guessing.case import format_assumptions, guess_case
    from pytest_msd.cli.guessing.first_check import doubt_units
    from pytest_msd.cli.project import case_name, finish_reports
    from pytest_msd.config import parse_case
    from pytest_msd.engine.check import make_check
    from pytest_msd.results import RunResult
    from pytest_msd.run.outputs import prepare_outputs
    from pytest_msd.run.session import make_request
    from pytest_msd.run.verdict import exit_code, give_verdict

    flags = read_options(options)
    prepare_outputs(flags, Path.cwd())
    paths = options.simulated
    if len(set(paths)) < len(paths):
        raise InputError("an output is named twice. Name each once.")
    guess = guess_case(options, options.measured, paths[0], gate=False)

    request = make_request(flags, details=True)
    is_ranking = len(paths) > 1
    checks = {}
    for path in paths:
        mapping = guess.mapping | {"simulated": guess.mapping["simulated"] | {"path": path}}
        case = parse_case(
            case_name(options.measured), mapping, Path(), gated=False, place=place_in_flags
        )
        with advise_side_flags(options.measured, path):
            checks[path] = make_check(case, None, request, variant=path if is_ranking else None)
        checks[path].outcome.result.gated = False
    _require_outputs_in_one_unit(checks)
    result = RunResult(passed=False, cases=[check.outcome.result for check in checks.values()])
    give_verdict(result)

    guess.assumed += doubt_units(result.cases[0])
    blocks = []
    if guess.assumed:
        blocks.append("\n".join(["Assumed:", *format_assumptions(guess)]))
    if not is_ranking:
        blocks.append(_describe_check(result.cases[0]))
    elif not result.passed:
        blocks += [_describe_check(check) for check in result.cases if not check.passed]
    else:
        for name in guess.mapping["variables"]:
            result.models[name], text = _rank_outputs(checks, name)
            blocks.append(text)
    if not result.passed:
        blocks.append("\n".join(advise_on_unmatched(checks.values())))
    print("\n\n".join(blocks))
    finish_reports(result, flags)
    return exit_code(result)


def _require_outputs_in_one_unit(checks: Mapping[str, "Check"]) -> None:
    """Refuse outputs that state different units, since one --scale cannot suit them all."""
    from pytest_msd.units import is_same_unit

    first_stated: dict[str, tuple[str, str]] = {}
    for path, check in checks.items():
        for name, judgement in check.judgements.items():
            paired = judgement.evidence.paired
            _, unit = paired.stated_units()
            if not unit or paired.dated:
                continue
            first_path, first_unit = first_stated.setdefault(name, (path, unit))
            if not is_same_unit(unit, first_unit):
                raise InputError(
                    f"{name!r} is in {first_unit!r} in {first_path}, and in {unit!r} in {path}. "
                    "Give the outputs one unit, or compare each by itself."
                )


def _describe_check(check: "CheckResult") -> str:
    from pytest_msd.report.details import details
    from pytest_msd.report.failure import explain_variable
    from pytest_msd.text import group_table, headline_statistics, wrap

    blocks = []
    for variable in check.variables:
        if variable.failures:
            blocks.append(explain_variable(check, variable))
            continue
        lines = wrap(f"{variable.name}: {headline_statistics(variable.statistics)}")
        lines += details(variable)
        if variable.groups:
            lines += [
                "",
                *group_table({group.label: group.statistics for group in variable.groups}),
            ]
        blocks.append("\n".join(lines).rstrip())
    return "\n\n".join(blocks)


def _rank_outputs(checks: Mapping[str, "Check"], name: str) -> tuple[dict[str, "Statistics"], str]:
    """Return one variable's statistics for each output, from best to worst, and their table."""
    from pytest_msd.pairing.point_scores import PointScores
    from pytest_msd.text import group_table, printable

    scores = {path: check.judgements[name].evidence.paired.scores for path, check in checks.items()}
    points = {path: own for path, own in scores.items() if isinstance(own, PointScores)}
    if len(points) == len(scores):
        ranking = _rank_on_shared_points(points)
        models = {
            path: comparison.to_dict() | {"p": ranking.p_adjusted.get(path, math.nan)}
            for path, comparison in ranking.items()
        }
        if next(iter(points.values())).sample.variable.wrap:
            return _rank_directions(name, models)
        return models, f"{printable(name)}\n{ranking!r}"

    statistics = {path: check.outcome.result[name].statistics for path, check in checks.items()}
    models = dict(sorted(statistics.items(), key=lambda item: item[1]["msd"]))
    lines = [printable(name), *group_table(models, len(models), "model")]
    return models, "\n".join([*lines, "Grids this large get no paired test."])


def _rank_directions(
    name: str, models: Mapping[str, "Statistics"]
) -> tuple[dict[str, "Statistics"], str]:
    """Return what `_rank_outputs` does, without the statistics that directions lack."""
    from pytest_msd.pairing.directions import blank_undefined
    from pytest_msd.text import number, printable, shorten, table

    defined = {path: blank_undefined(own) | {"p": own["p"]} for path, own in models.items()}
    rows = [["model", "MSD", "SB", "MSV", "p"]]
    for path, own in defined.items():
        p = "-" if math.isnan(own["p"]) else number(own["p"], 2)
        rows.append([shorten(path, 30), *(number(own[key]) for key in ("msd", "sb", "msv")), p])
    footnote = "p tests that a model is worse than the best, which comes first."
    return defined, "\n".join([printable(name), *table(rows), footnote])


def _rank_on_shared_points(scores: Mapping[str, "PointScores"]) -> "Ranking":
    """Rank the outputs as they were scored, on the points that all of them have."""
    import numpy as np

    from pytest_msd.api.models import compare_models
    from pytest_msd.change.significance import find_dependence

    first, *others = (own.sample.source.points for own in scores.values())
    shared = first
    for points in others:
        shared = np.intersect1d(shared, points, assume_unique=True)
    narrowed = {
        path: own.only(np.isin(own.sample.source.points, shared)) for path, own in scores.items()
    }
    sample = next(iter(narrowed.values())).sample
    clusters, in_time = find_dependence(sample)
    return compare_models(
        simulated={path: own.simulated for path, own in narrowed.items()},
        measured=sample.measured,
        cluster=clusters,
        time=np.arange(len(sample.measured)) if in_time else None,
    )
