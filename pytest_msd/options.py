"""The options of a run. pytest and the command line take the same ones, from this table."""

from argparse import ArgumentTypeError
from collections.abc import Callable, Sequence
from typing import NamedTuple

PLACEHOLDER = "reason"
"""What stands for the reason in a command that a run suggests."""
VERBOSE_HELP = "explain every variable that failed or moved, and cut no list short"
"""For -v, which pytest has of its own."""


class Options(NamedTuple):
    """What the user asked of a run."""

    config: str | None = None
    accept: bool = False
    accept_worse: str | None = None
    only: Sequence[str] | None = None
    record: str | None = None
    require_all: bool = False
    json: str | None = None
    markdown: str | None = None
    html: str | None = None
    title: str | None = None
    label: str | None = None


FLAGS = {
    "config": ("PATH", "the YAML file (default: the nearest msd.yaml)"),
    "accept": (None, "store new baselines, new points and improvements; never anything worse"),
    "accept_worse": ("REASON", "also store worse results, lost points and changed settings"),
    "only": ("CASE[/VARIABLE]", "what the reason is for (default: all). It can be repeated"),
    "record": ("LABEL", "add this version to the history, and accept its improvements"),
    "require_all": (None, "fail unless every measured point and every baseline was checked"),
    "json": ("PATH", "write the results as JSON"),
    "markdown": ("PATH", "write a summary for a pull request"),
    "html": ("PATH", "write a report with figures, as one file"),
    "title": ("TEXT", "the title of the reports, such as the model's name"),
    "label": ("TEXT", "the version that the reports are of (default: the one that is recorded)"),
}
"""For each option, a placeholder for its value, or None if it takes none, and its help."""
REPORT_OPTIONS = ("json", "markdown", "html", "title", "label")
"""Those that every command with reports takes."""


def spell_flag(name: str, prefix: str = "") -> str:
    """Return an option's flag, such as '--msd-accept-worse' for 'accept_worse' and 'msd-'."""
    return f"--{prefix}{name}".replace("_", "-")


def declare_options(
    add: Callable[..., object], prefix: str = "", only: tuple[str, ...] = ()
) -> None:
    """Add the flags to a parser.

    Args:
        add: The parser's `add_argument`, or pytest's `addoption`.
        prefix: What comes between the dashes and each name, such as 'msd-'.
        only: The options to add. The default is all of them.
    """
    for name in only or FLAGS:
        placeholder, text = FLAGS[name]
        flag = spell_flag(name, prefix)
        if placeholder is None:
            add(flag, action="store_true", help=text)
        elif placeholder == "PATH":
            add(flag, metavar=placeholder, type=some_text, help=text)
        elif name == "only":
            add(flag, metavar=placeholder, type=_read_words, action="append", help=text)
        elif name == "accept_worse":
            add(flag, metavar=placeholder, type=_read_reason, help=text)
        else:
            add(flag, metavar=placeholder, type=_read_words, help=text)


def read_options(namespace: object, prefix: str = "") -> Options:
    """Collect the flags that `declare_options` added. Any that it left out keep their defaults.

    Args:
        namespace: The parsed arguments.
        prefix: What comes before each name there, such as 'msd_'.
    """
    declared = [name for name in FLAGS if hasattr(namespace, prefix + name)]
    return Options(**{name: getattr(namespace, prefix + name) for name in declared})


def _read_words(value: str) -> str:
    """Refuse bytes that are no text, as from a script in another encoding. No report holds them."""
    try:
        value.encode()
    except UnicodeEncodeError:
        raise ArgumentTypeError(
            f"{value!r} has a character in another encoding than this system's. Type it again, or "
            "save the script that holds it as UTF-8."
        ) from None
    return some_text(value)


def _read_reason(value: str) -> str:
    reason = _read_words(value)
    # A shell may leave the quotes on.
    if reason.strip("\"'").casefold() == PLACEHOLDER:
        raise ArgumentTypeError(
            f"{reason!r} only marks the place. Say why the worse results are intended."
        )
    return reason


def some_text(value: str) -> str:
    """Refuse an empty value, which is usually a variable that was never set."""
    if not value.strip():
        raise ArgumentTypeError("the value is empty. Give one, or leave the option out.")
    return value.strip()
