"""The length of time that a row stands for. msd.yaml names one, so this needs no numpy."""

from typing import Literal

from msgspec import Struct

Stamp = Literal["start", "middle", "end"]
"""Where in its period a row's time lies."""

_DAY_SECONDS = 86_400
_USUAL_MONTH_SECONDS = 2_629_746
_SECONDS_BY_UNIT = {"d": _DAY_SECONDS, "h": 3600, "min": 60}


class Period(Struct, frozen=True):
    """Some calendar months, or else a fixed length. An instant has neither."""

    months: int = 0
    seconds: float = 0

    @property
    def days(self) -> float:
        """Its usual length."""
        return (self.months * _USUAL_MONTH_SECONDS + self.seconds) / _DAY_SECONDS

    def __str__(self) -> str:
        for name, period in NAMED_PERIODS.items():
            if period == self:
                return name
        if self.months:
            return f"{self.months} months"
        for unit, seconds in _SECONDS_BY_UNIT.items():
            if self.seconds % seconds == 0:
                return f"{self.seconds / seconds:.12g}{unit}"
        return f"{self.seconds:.12g}s"

    def describe(self) -> str:
        """Return it as part of a sentence: 'a day', 'an hour' or '30min'."""
        name = str(self)
        if name in ("instant", "hour"):
            return f"an {name}"
        return f"a {name}" if name in NAMED_PERIODS else name


INSTANT = Period()
DAY = Period(seconds=_DAY_SECONDS)
WEEK = Period(seconds=7 * _DAY_SECONDS)
MONTH = Period(months=1)
YEAR = Period(months=12)
NAMED_PERIODS = {
    "instant": INSTANT,
    "hour": Period(seconds=3600),
    "day": DAY,
    "week": WEEK,
    "month": MONTH,
    "year": YEAR,
}
