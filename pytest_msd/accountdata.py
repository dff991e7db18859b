"""Plain records of how an output differs from its baseline."""

from typing import Literal

from msgspec import Struct

CauseKind = Literal["offset", "scale", "amplitude", "lag", "group", "points", "profile", "unclear"]


class MovedGroups(Struct, kw_only=True):
    """The few groups of one grouping outside which the output has not moved."""

    grouping: str
    """An entry of `groups` or a key, such as 'site'."""
    labels: list[str]
    """Such as 'site=Ames'."""
    of: int
    """How many groups the grouping has."""


class Moved(Struct, kw_only=True):
    """The facts of how an output differs from its baseline, at the points that they share."""

    n: int
    up: int
    down: int
    mean: float
    """Of new - old."""
    text: str = ""
    """These facts in words."""
    within: list[MovedGroups] = []
    start: str | None = None
    """The time of the first point that moved, as an ISO date or a number, if points have times."""
    before_start: int = 0
    """How many points are earlier than that."""


class ChangeClass(Struct, kw_only=True):
    """Some points that changed alike."""

    label: str
    """Such as 'depth=0..12', 'site=Ames,Boone' or 'site=Ames; month=3..5'."""
    n: int
    mean: float
    """Of new - old."""
    ratio: float | None = None
    """The sum of new - old over that of old, where shares describe the change better than sizes."""
    msd: float
    """What these points add to the change in MSD."""


class Cause(Struct, kw_only=True):
    """What best explains the change from the baseline's output to today's."""

    kind: CauseKind
    text: str
    """For a profile it includes the facts."""
    summary: str = ""
    """The change in a few words, for a line of a table."""
    along: list[str] = []
    """The dimensions of the classes, after 'lag' if a lag is a part of the change."""
    classes: list[ChangeClass] = []
    """They cover each shared point once. There is only one where no pattern was found."""
