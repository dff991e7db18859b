"""The keys that a variable's values call for: quality flags, limits, directions and events."""

import math
import re
from typing import Any

import numpy as np

from pytest_msd.cli.guessing.guessed_case import GuessedCase, VariableColumns
from pytest_msd.cli.guessing.input_file import NUMBERS, InputFile
from pytest_msd.cli.guessing.joining import RowJoin
from pytest_msd.errors import plural
from pytest_msd.tables.roles import extract_words, strip_measured_mark, strip_unit

_LEAST_GOOD_SHARE = 0.8
"""Of the half hours behind a daily or longer mean."""
_LEAST_DAYS_LATE = 30
_DIRECTION = re.compile(r"(.* )?(wind ?dir(ection)?|wdir|direction|azimuth)( \d+)*")
_MAYBE_DIRECTION = re.compile(r"(wd|dd|dir|(.* )?(bearing|aspect|heading))( \d+)*")
"""These also stand for a water depth, degree days, a breeder's score or a cereal's stage."""
_DEGREES = re.compile(r"(decimal |arc_?)?deg(rees?)?([ _](true|t|n|from north))?|\N{DEGREE SIGN}")
_SOWING = re.compile(r"pdat|sown|planted|(sowing|planting|sow)( date)?")
# FLUXNET derives these from another variable, whose flag they share.
_DERIVED_FLUXES = {
    r"(LE|H)_CORR": r"\1_F_MDS_QC",
    r"(?:GPP|RECO)_[ND]T_(\w+)": r"NEE_\1_QC",
}


def propose_special_keys(
    guess: GuessedCase, join: RowJoin, variable: VariableColumns
) -> dict[str, Any]:
    """Return the keys that a variable of two tables needs, and note each as an assumption."""
    measured = join.files.measured
    keys = _propose_where(guess, join, variable)
    if any(measured.has_limits(name) for name in variable.measured):
        guess.assumed.append(
            f"In {variable.name}, a cell such as '<0.5' is a limit, and only output past it is "
            "in error (censored: true)."
        )
        return keys | {"censored": True}
    kind = measured.classify(variable.measured[0])
    if kind == "date":
        keys |= _propose_since(guess, join, variable)
        keys |= _propose_if_never(guess, join, variable)
    elif kind in NUMBERS:
        values = measured.read_numbers(variable.measured[0])
        unit = measured.table.units.get(variable.measured[0])
        # A direction goes round most of the circle, and never leaves it.
        looks_circular = bool(0 <= np.nanmin(values) < 90 and 270 < np.nanmax(values) <= 360)
        keys |= propose_wrap(
            guess, variable.name, unit, looks_circular or measured.table.format == "fluxnet"
        )
    return keys


def propose_wrap(
    guess: GuessedCase, name: str, unit: str | None, looks_circular: bool = False
) -> dict[str, Any]:
    """Return `wrap` for a variable whose name, with its unit or its values, is a direction's."""
    words = strip_measured_mark(name)
    is_named = bool(_DIRECTION.fullmatch(words))
    if not (is_named or _MAYBE_DIRECTION.fullmatch(words)):
        return {}
    is_in_degrees = _DEGREES.fullmatch(unit.lower()) if unit else is_named or looks_circular
    circle: float
    if unit in ("rad", "radian", "radians"):
        circle = math.tau
    elif is_in_degrees:
        circle = 360
    else:
        return {}
    guess.assumed.append(
        f"{name} is a direction, whose errors go the short way round (wrap: {circle:.4g})."
    )
    return {"wrap": circle}


def assume_lateness(guess: GuessedCase, name: str, never: int, largest_error: float) -> str:
    """Return an `if_never` that is worse than any date that the model gives, and note it.

    Args:
        guess: Gets the note.
        name: The variable's.
        never: At how many points its output has no date.
        largest_error: At the others, in days.
    """
    days = max(_LEAST_DAYS_LATE, 10 * math.floor(largest_error / 10 + 1))
    guess.assumed.append(
        f"The output never reaches {name} at {plural(never, 'point')}, which counts as {days} "
        f"days late (if_never: {days}d)."
    )
    return f"{days}d"


def _propose_where(guess: GuessedCase, join: RowJoin, variable: VariableColumns) -> dict[str, Any]:
    measured = join.files.measured.with_every_step()
    column = _find_quality_column(measured, variable.name)
    if column is None or len(variable.measured) > 1:
        return {}
    quality = measured.read_numbers(column)[~np.isnan(measured.read_numbers(variable.name))]
    wanted: Any
    if _holds_shares(join, column):
        is_good = quality >= _LEAST_GOOD_SHARE
        wanted = {"from": _LEAST_GOOD_SHARE}
        condition = f"{column}, its share of good data, is {_LEAST_GOOD_SHARE} or more"
    else:
        is_good = quality == 0
        wanted = 0
        condition = f"{column} is 0, which marks what was really measured"
    if not is_good.any():
        guess.assumed.append(
            f"Every value of {variable.name} counts, though there is none where {condition}. To "
            "choose by another flag, give it a 'where' in msd.yaml."
        )
        return {}
    guess.assumed.append(
        f"{variable.name} counts only where {condition}: {int(is_good.sum()):,} of "
        f"{len(is_good):,} values."
    )
    return {"where": {column: wanted}}


def _find_quality_column(measured: InputFile, name: str) -> str | None:
    candidates = [f"{strip_unit(name)}_QC"]
    for pattern, flag in _DERIVED_FLUXES.items():
        if re.fullmatch(pattern, name):
            candidates.append(re.sub(pattern, flag, name))
    for candidate in candidates:
        column = measured.table.find(candidate)
        if column and measured.classify(column) in NUMBERS:
            return column
    return None


def _holds_shares(join: RowJoin, column: str) -> bool:
    """Tell a share of good data, as FLUXNET has from days upwards, from a flag whose best is 0."""
    measured = join.files.measured
    if np.nanmax(measured.read_numbers(column)) > 1:
        return False
    if measured.classify(column) == "float":
        return True
    if measured.table.format != "fluxnet":
        return False
    times = measured.read_numbers("date")
    return not (times % 1 > 0).any()


def _propose_since(guess: GuessedCase, join: RowJoin, variable: VariableColumns) -> dict[str, Any]:
    if _SOWING.fullmatch(extract_words(variable.name)):
        return {}
    files = join.files
    for file in (files.measured, files.simulated):
        names = [name for name in file.names if _SOWING.fullmatch(extract_words(name))]
        for name in file.select_columns(["date"], names):
            # The measurements' column of that name would be taken in its place.
            is_hidden = file is files.simulated and files.measured.table.find(name)
            if not is_hidden and not np.isnan(file.read_numbers(name)).any():
                guess.assumed.append(f"{variable.name} is scored as days after {name!r}.")
                return {"since": name}
    return {}


def _propose_if_never(
    guess: GuessedCase, join: RowJoin, variable: VariableColumns
) -> dict[str, Any]:
    if join.files.simulated.classify(variable.simulated) != "date":
        return {}
    measured, simulated = join.pair_values(variable.measured[0], variable.simulated)
    is_never = np.isnan(simulated)
    if not is_never.any():
        return {}
    largest_error = abs(simulated - measured)[~is_never].max(initial=0)
    return {"if_never": assume_lateness(guess, variable.name, int(is_never.sum()), largest_error)}
