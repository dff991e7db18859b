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
"""Each is a module here, with a docstring, EXAMPLES, add_arguments(parser) and run(options)."""
_EPILOG = """examples:
  pytest-msd init measured.csv output.csv    set up a gate
  pytest-msd check                           judge the output against it
  pytest-msd COMMAND --help                  show a command's options

exit codes: 0 passed, 1 a gate failed, 2 the input is unusable"""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit code."""
    arguments = sys.argv[1:] if arguments is None else arguments
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    options = _parser(arguments[:1]).parse_args(arguments)
    try:
        code: int = options.run(options)
        sys.stdout.flush()
    except InputError as error:
        return _stop(str(error))
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # The reader has gone, as `head` does. Keep Python from saying so again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 2
    except OSError as error:
        return _stop(str(error))
    except Exception as error:
        # Python would exit with 1, which a build reads as a failed gate.
        frame = traceback.extract_tb(error.__traceback__)[-1]
        place = f"{Path(frame.filename).name}:{frame.lineno}"
        return _stop(f"pytest-msd itself failed, so there is no verdict.\n{place}: {error!r}")
    return code


def _stop(message: str) -> int:
    from pytest_msd.text import printable

    print("\n".join(map(printable, f"error: {message}".split("\n"))), file=sys.stderr)
    return 2


def _parser(asked: Sequence[str]) -> argparse.ArgumentParser:
    layout = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(
        prog="pytest-msd",
        description="Judge a simulation model against measurements.",
        epilog=_EPILOG,
        formatter_class=layout,
    )
    parser.add_argument("--version", action="version", version=f"pytest-msd {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in [name for name in asked if name in COMMANDS] or COMMANDS:
        module = import_module(f"{__name__}.{name}")
        command = commands.add_parser(
            name,
            help=str(module.__doc__).partition("\n")[0],
            description="\n\n".join(fill(text, 78) for text in str(module.__doc__).split("\n\n")),
            epilog=f"examples:\n{indent(module.EXAMPLES.rstrip(), '  ')}",
            formatter_class=layout,
            allow_abbrev=False,
        )
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser
