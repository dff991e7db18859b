"""The command line: the same engine without pytest, for Make, CTest and other languages."""

import argparse
import io
import os
import sys
import traceback
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from textwrap import fill, indent

from pytest_msd import __version__
from pytest_msd.errors import InputError

COMMANDS = ("init", "check", "compare", "inspect", "history", "diff", "trial", "report", "audit")
"""Each is a module here, with a docstring, EXAMPLES, add_arguments(parser) and run(options).

The help imports them all, so they import what is slow inside their functions.
"""
_EXIT_UNUSABLE = 2
_EXIT_INTERRUPTED = 130
_HELP_WIDTH = 78
_EPILOG = """examples:
  pytest-msd init measured.csv output.csv    set up a gate
  pytest-msd check                           judge the output against it
  pytest-msd COMMAND --help                  show a command's options

exit codes: 0 passed, 1 a gate failed, 2 the input is unusable"""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, as `pytest-msd` does.

    Args:
        arguments: The words after `pytest-msd`. The default is those of this process.

    Returns:
        The exit code: 0 if it passed, 1 if a gate failed, and 2 if the input is unusable.

    Raises:
        SystemExit: After `--help` or `--version`, or if the arguments cannot be parsed.

    Example:
        code = main(["check", "wheat", "--json", "results.json"])
    """
    if arguments is None:
        arguments = sys.argv[1:]
    _escape_unencodable_output()
    options = _build_parser(arguments).parse_args(arguments)
    try:
        code: int = options.run(options)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return _EXIT_INTERRUPTED
    except BrokenPipeError:
        # The reader has gone, as `head` does. Keep Python from saying so again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _EXIT_UNUSABLE
    except (InputError, OSError) as error:
        _print_error(str(error))
        return _EXIT_UNUSABLE
    except Exception as error:
        # Python would exit with 1, which a build reads as a failed gate.
        frame = traceback.extract_tb(error.__traceback__)[-1]
        place = f"{Path(frame.filename).name}:{frame.lineno}"
        _print_error(f"pytest-msd itself failed, so there is no verdict.\n{place}: {error!r}")
        return _EXIT_UNUSABLE
    return code


def _escape_unencodable_output() -> None:
    """Keep a label that the terminal's encoding lacks from stopping the command."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def _print_error(message: str) -> None:
    from pytest_msd.text import printable

    for line in f"error: {message}".split("\n"):
        print(printable(line), file=sys.stderr)


def _build_parser(arguments: Sequence[str]) -> argparse.ArgumentParser:
    """Return a parser for the command that the arguments name, or else for all commands."""
    parser = argparse.ArgumentParser(
        prog="pytest-msd",
        description="Judge a simulation model against measurements.",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"pytest-msd {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    names: Sequence[str] = COMMANDS
    if arguments and arguments[0] in COMMANDS:
        names = [arguments[0]]
    for name in names:
        module = import_module(f"{__name__}.{name}")
        paragraphs = str(module.__doc__).split("\n\n")
        command = commands.add_parser(
            name,
            help=paragraphs[0],
            description="\n\n".join(fill(paragraph, _HELP_WIDTH) for paragraph in paragraphs),
            epilog=f"examples:\n{indent(module.EXAMPLES.rstrip(), '  ')}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser
