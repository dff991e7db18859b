"""Judge the output that each case names under 'simulated'."""

import argparse
from pathlib import Path

from pytest_msd.errors import InputError
from pytest_msd.options import VERBOSE_HELP, declare_options, read_options

EXAMPLES = """\
pytest-msd check                          every case in msd.yaml
pytest-msd check wheat --html out.html    one case, with a report
pytest-msd check --accept                 store new baselines and improvements
pytest-msd check --record 2.1.0           add a release to the history"""
_MOST_JOBS = 256


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "cases", nargs="*", metavar="CASE", help="the cases to judge (default: all)"
    )
    declare_options(parser.add_argument)
    parser.add_argument("-v", "--verbose", action="store_true", help=VERBOSE_HELP)
    parser.add_argument(
        "-j",
        "--jobs",
        metavar="N",
        type=_read_jobs,
        help="check cases in N processes (default: one for each core, if the run is long enough)",
    )


def _read_jobs(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= _MOST_JOBS:
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a number of processes. Give one from 1 to {_MOST_JOBS}."
        )
    return int(text)


def run(options: argparse.Namespace) -> int:
    from pytest_msd.run.outputs import withdraw_reports

    # This comes before the slow imports, in which a run can die too.
    withdraw_reports(read_options(options), Path.cwd())

    from pytest_msd.cli.project import config_path
    from pytest_msd.report.failure import explain_run
    from pytest_msd.report.summary import summary_lines
    from pytest_msd.run.advice import Command
    from pytest_msd.run.project import Project
    from pytest_msd.run.session import Run
    from pytest_msd.run.sharing import check_cases
    from pytest_msd.run.verdict import exit_code

    config = [f"--config={options.config}"] if options.config else []
    command = Command(["pytest-msd", "check", *config], operands=options.cases)
    session = Run(read_options(options), Path.cwd(), command)
    with session.starting():
        path = config_path(options.config)
        project = Project(path, Path.cwd())
        names = [project.case(name).name for name in dict.fromkeys(options.cases or project.cases)]
        if options.accept_worse in project.cases:
            # With the reason forgotten, every case would be accepted instead of this one.
            raise InputError(
                f"--accept-worse took the case {options.accept_worse!r} for its reason. "
                'Give both: pytest-msd check CASE --accept-worse="why it is intended"'
            )
    for outcome in check_cases(project, names, session.request, options.jobs):
        session.add(outcome)
    result = session.finish([path], ran_everything=not options.cases)
    for block in explain_run(result, verbose=options.verbose):
        print(block, end="\n\n")
    print("\n".join(summary_lines(result, verbose=options.verbose) + session.messages))
    return exit_code(result, session.unusable)
