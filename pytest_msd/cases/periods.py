"""The keys that say what a row's time stands for, and how periods that differ are combined."""

import re
from datetime import timedelta
from typing import Any

from pytest_msd.cases.kinds import ConfigError, Kind, wrong_value
from pytest_msd.cases.scalars import GAP, choice, or_off
from pytest_msd.tables.period import NAMED_PERIODS, YEAR, Period

_SOME_MONTHS = re.compile(r"([1-9][0-9]{0,2}) ?months?")
_LONGEST_DAYS = 100 * YEAR.days


def _read_period(value: Any) -> Period:
    text = str(value).strip().lower()
    if text in NAMED_PERIODS:
        return NAMED_PERIODS[text]
    months = _SOME_MONTHS.fullmatch(text)
    if months:
        return Period(months=int(months[1]))
    try:
        length = GAP.read(value)
    except ConfigError:
        length = None
    if not isinstance(length, timedelta) or length.days > _LONGEST_DAYS:
        raise wrong_value(value, f"{', '.join(NAMED_PERIODS)} or a length such as 30min or 8d")
    return Period(seconds=length.total_seconds())


_LENGTH_SCHEMA = {"type": "string", "pattern": r"^[0-9.]+\s*[a-zA-Z]+$"}
PERIOD = Kind(_read_period, {"anyOf": [{"enum": list(NAMED_PERIODS)}, _LENGTH_SCHEMA]}).about(
    "What a row stands for: instant, hour, day, week, month, year, or a length such as 30min."
)
STAMP = choice("start", "middle", "end").about("Where in its period a row's time lies.")
RESAMPLE = or_off(choice("mean", "sum", "min", "max")).about(
    "How to combine the side with the shorter periods over those of the other."
)
