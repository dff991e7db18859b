"""The unit at the end of a column's name, as in 'rain [mm]' or 'yield (t/ha)'."""

import re
from functools import lru_cache

from pytest_msd.units import is_unit

_LAST_BRACKETS = re.compile(r"(?<=.)(?:\[([^\[\]]+)\]|\(((?:[^()]|\([^()]*\))+)\))\Z", re.DOTALL)
_LONGEST_BRACKETS = 120
# Each of these could be read as a unit, and is far more often something else.
_REMARK = re.compile(
    # The summary of a sample.
    r"(?i:sd|n|no\.?|nb|count)"
    # The label of a plot or a series.
    r"|[ABDGHSTY]|1"
    # A depth or a height. A fraction such as '0.1 mm' is the unit of a gauge.
    r"|[1-9][\d.]* ?(?:[cm]?m|in|ft)|0\.\d+ ?m|0 ?[cm]?m"
)
_NAME_OF_DURATION = re.compile(r"time|duration|period|interval|elapsed|step|\b(?:d?t|age)\b", re.I)


@lru_cache(maxsize=4096)
def split_unit(name: str) -> tuple[str, str]:
    """Return a name without its unit, and the unit. Brackets that hold none stay in the name.

    So 'flow (observed) [m3/s]' gives 'flow (observed)' and 'm3/s', and 'lai(n)' has no unit.
    """
    if not name.endswith((")", "]")):
        return name, ""
    match = _LAST_BRACKETS.search(name, max(len(name) - _LONGEST_BRACKETS, 0))
    if match is None:
        return name, ""
    stem = name[: match.start()]
    text = (match[1] or match[2]).strip()
    is_argument = match[2] is not None and not stem[-1].isspace() and len(text) == 1
    if is_argument or not stem.strip() or not _states_unit(stem, text):
        return name, ""
    return stem.rstrip(), text


def _states_unit(stem: str, text: str) -> bool:
    if text.lower() == "min":
        # 'time (min)' is in minutes, and 'temperature (min)' is a minimum.
        return bool(_NAME_OF_DURATION.search(stem.replace("_", " ")))
    return not _REMARK.fullmatch(text) and is_unit(text)
