"""What passes between a run and its checks, which may be made in other processes."""

from typing import Literal

from msgspec import Struct

from pytest_msd.results import CheckResult, Failure

Occasion = Literal["first", "new version", "same version", "any pass"]
"""When a run stores a baseline: as a variable's first, or else in a passing run that does, does
not, or may or may not store today's version of the model."""


class Request(Struct, frozen=True, kw_only=True):
    """What a run asks of each check, beyond its verdict."""

    accept: bool = False
    reason: str | None = None
    """Why worse results are accepted too."""
    only: tuple[str, ...] = ()
    """The cases, checks and variables that the reason is for. Empty for all."""
    record: bool = False
    details: bool = False
    """Whether passing variables need their groups, tests, cause and worst points."""
    plots: bool = False

    def reason_for(self, check: CheckResult, variable: str) -> str | None:
        """Return the reason, if it excuses this variable."""
        if not self.only or not set(self.only).isdisjoint(check.list_names(variable)):
            return self.reason
        return None


class EncodedBaseline(Struct, frozen=True):
    """A baseline as it is stored."""

    text: str
    values: bytes | None = None
    """The files beside the text, end to end, if the values are too many to be in it."""


class Write(Struct, kw_only=True):
    """A baseline that a check proposes. The run decides whether it is stored."""

    variable: str
    path: str
    baseline: EncodedBaseline | None
    """None removes it."""
    replaces: str | None
    """The checksum of the baseline that the check was judged against, if there was one."""
    occasion: Occasion
    description: str
    """What storing it amounts to, such as 'improved: MSD -12%'."""
    reason: str | None = None
    """The reason that the stored baseline will state."""
    is_excused: bool = False
    """Whether this run's reason excuses it, so that the run is to store today's version."""


class Outcome(Struct, kw_only=True):
    """One check's result, and what the run needs to finish its work."""

    result: CheckResult
    config: str = ""
    """The YAML file's full path."""
    digest: int = 0
    """Of the output, to tell whether a check that was made twice was the same."""
    old_output: str | None = None
    """The output's name, if it is a file that was written over a day ago."""
    writes: list[Write] = []
    lifted: dict[str, list[Failure]] = {}
    """Each variable's failures that stand again unless its baseline is stored."""
    snapshots: dict[str, EncodedBaseline] = {}
    """Each variable's output, for the history."""
    format_1_fingerprints: dict[str, list[str]] = {}
    """For each large one of those, what a history of format 1 may have for its measurements."""
