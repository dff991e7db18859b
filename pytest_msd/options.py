"""The options of a run. pytest and the command line take the same ones, from this table."""

from argparse import ArgumentTypeError
from collections.abc import Callable
from typing import NamedTuple


class Options(NamedTuple):
    """What the user asked of a run."""

    config: str | None = None
    accept: bool = False
    accept_worse: str | None = None
    record: str | None = None
    require_all: bool = False
    json: str | None = None
    markdown: str | None = None
    html: str | None = None


FLAGS = {
    "config": ("PATH", "the YAML file (default: the nearest msd.yaml)"),
    "accept": (None, "store new baselines, new points and improvements; never anything worse"),
    "accept_worse": ("REASON", "also store worse results, lost points and changed settings"),
    "record": ("LABEL", "add this version to the history, and accept its improvements"),
    "require_all": (None, "fail unless every measured point and every baseline was checked"),
    "json": ("PATH", "write the results as JSON"),
    "markdown": ("PATH", "write a summary for a pull request"),
    "html": ("PATH", "write a report with figures, as one file"),
}


def declare_options(
    add: Callable[..., object], prefix: str = "", only: tuple[str, ...] = ()
) -> None:
    """Add the flags to a parser, through its `add_argument` or the like."""
    for name in only or FLAGS:
        value, text = FLAGS[name]
        flag = f"--{prefix}{name}".replace("_", "-")
        if value is None:
            add(flag, action="store_true", help=text)
        else:
            add(flag, metavar=value, type=some_text, help=text)


def read_options(namespace: object, prefix: str = "") -> Options:
    """Collect the flags that `declare_options` added."""
    defaults = Options._field_defaults.items()
    return Options._make(getattr(namespace, prefix + name, default) for name, default in defaults)


def some_text(value: str) -> str:
    """Refuse an empty value, which is usually a variable that was never set."""
    if not value.strip():
        raise ArgumentTypeError("the value is empty. Give one, or leave the option out.")
    return value.strip()
