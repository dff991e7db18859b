"""What passes between a run and its checks, which may be made in other processes."""

from msgspec import Struct

from pytest_msd.results import CheckResult


class Request(Struct, frozen=True, kw_only=True):
    """What a run asks of each check, beyond its verdict."""

    accept: bool = False
    reason: str | None = None
    """Why worse results are accepted too."""
    record: bool = False
    details: bool = False
    """Whether passing variables need their groups, tests, cause and worst points."""
    plots: bool = False


class Write(Struct, kw_only=True):
    """A baseline to store."""

    variable: str
    path: str
    text: str | None
    """None removes the file."""
    replaces: str | None
    """The checksum of the baseline that the check was judged against, if there was one."""


class Outcome(Struct, kw_only=True):
    """One check's result, and what the run needs to finish its work."""

    result: CheckResult
    config: str = ""
    """The YAML file's full path."""
    digest: int = 0
    """Of the output, to tell whether a check that was made twice was the same."""
    writes: list[Write] = []
    snapshots: dict[str, str] = {}
    """Each variable's output as the text of a baseline, for the history."""
