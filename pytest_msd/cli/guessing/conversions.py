"""Each variable's unit, and the `scale` and `offset` that the user gave it."""

import math
import re
from argparse import Namespace
from collections.abc import Collection, Mapping, Sequence

from pytest_msd.cases.scalars import parse_finite
from pytest_msd.cli.guessing.guessed_case import GuessedCase
from pytest_msd.cli.source_flags import ask_user
from pytest_msd.config.variables import VARIABLE_KEYS
from pytest_msd.errors import InputError, suggestion
from pytest_msd.results import CheckResult
from pytest_msd.shell import quote_word
from pytest_msd.spelling import find_name
from pytest_msd.tables.roles import strip_unit
from pytest_msd.text import format_cell, number
from pytest_msd.units import find_conversion, is_same_unit
from pytest_msd.units.symbols import TEMPERATURES

_NAME_OF_TEMPERATURE = re.compile(
    r"(?i)temp|^(?:sst|lst|t_?(?:a|as|s|air|soil|2m|mean|avg|min|max|asmin|asmax)?)(?![a-z])"
)
_KELVIN_SLIPS = (("K", "degC"), ("degC", "K"), ("K", "degF"), ("degF", "K"))
"""The output's scale, and that of the measurements."""
_LARGEST_USUAL_BIAS = 20
"""In degrees."""
_LEAST_POWER_OF_A_SLIP = 2
"""A poor model may be ten times too high, but not a hundred."""
_LARGEST_USUAL_RATIO = 1.5


def settle_units(guess: GuessedCase, options: Namespace) -> None:
    """Add --scale, --offset and the unit to each variable, and stop at units that differ."""
    variables = guess.mapping["variables"]
    for key in ("scale", "offset"):
        for text in getattr(options, key) or ():
            name, value = _parse_assignment(key, text, variables)
            if key == "scale" and name in guess.assumed_scales:
                del guess.assumed_scales[name]
            elif key in variables[name]:
                raise InputError(f"--{key} is given twice for {name!r}. Give it once.")
            variables[name][key] = value
    guess.assumed += guess.assumed_scales.values()

    differences = []
    flags = []
    for name, (measured, simulated) in guess.stated_units.items():
        settings = variables[name]
        if "scale" in settings or "offset" in settings:
            unit = measured
        else:
            unit = measured or simulated
            if measured and simulated and not is_same_unit(simulated, measured):
                differences.append(
                    f"{format_cell(name)} is measured in {format_cell(measured)} and simulated in "
                    f"{format_cell(simulated)}."
                )
                keys = find_conversion(simulated, measured) or {"scale": "FACTOR"}
                flags.append(_spell_flags(name, keys))
        if unit:
            settings["unit"] = unit
    if differences:
        raise _ask_for_conversions(differences, flags)


def refuse_unit_slips(guess: GuessedCase, result: CheckResult) -> None:
    """Stop where a file states no unit, and the values plainly are not in that of the other."""
    differences = []
    flags = []
    for variable in result.variables:
        name, statistics = variable.name, variable.statistics
        settings = guess.mapping["variables"][name]
        units = guess.stated_units.get(name, (None, None))
        if not statistics or all(units) or "scale" in settings or "offset" in settings:
            continue
        keys = _find_kelvin_slip(name, statistics, *units) or _find_decimal_slip(statistics)
        if keys:
            differences.append(
                f"{format_cell(name)} averages {number(statistics['mean_measured'])} as measured "
                f"and {number(statistics['mean_simulated'])} as simulated, so its units seem to "
                "differ."
            )
            flags.append(_spell_flags(name, keys))
    if differences:
        raise _ask_for_conversions(differences, flags)


def _find_kelvin_slip(
    name: str, statistics: Mapping[str, float], measured: str | None, simulated: str | None
) -> dict[str, str] | None:
    """Return the conversion to or from kelvin that would bring two temperatures together."""
    if not (measured or simulated or _NAME_OF_TEMPERATURE.search(name)):
        return None
    biases = {}
    for source, target in _KELVIN_SLIPS:
        if is_same_unit(simulated or source, source) and is_same_unit(measured or target, target):
            degree, zero = TEMPERATURES[source]
            kelvin = statistics["mean_simulated"] * degree + zero
            degree, zero = TEMPERATURES[target]
            biases[source, target] = abs(kelvin - (statistics["mean_measured"] * degree + zero))
    likely = [slip for slip, bias in biases.items() if bias < _LARGEST_USUAL_BIAS]
    if not likely:
        return None
    return find_conversion(*min(likely, key=lambda slip: biases[slip]))


def _find_decimal_slip(statistics: Mapping[str, float]) -> dict[str, str] | None:
    """Return the power of ten, such as that from kg to t, by which both the mean and SD are off."""
    ratios = []
    for size in ("mean", "sd"):
        measured, simulated = statistics[f"{size}_measured"], statistics[f"{size}_simulated"]
        if not 0 < measured * simulated < math.inf:
            return None
        ratios.append(math.log10(abs(measured)) - math.log10(abs(simulated)))
    mean_ratio, sd_ratio = ratios
    power = round(mean_ratio)
    is_near = abs(mean_ratio - power) < math.log10(_LARGEST_USUAL_RATIO)
    if abs(power) >= _LEAST_POWER_OF_A_SLIP and is_near and round(sd_ratio) == power:
        return {"scale": f"{10.0**power:g}"}
    return None


def _ask_for_conversions(differences: Sequence[str], flags: Sequence[str]) -> InputError:
    return ask_user(
        f"{' '.join(differences)} Say what converts the output, which is multiplied by "
        "--scale before --offset is added. The scale is 1 if the units are the same. Add:",
        *flags,
    )


def _parse_assignment(key: str, text: str, names: Collection[str]) -> tuple[str, float | str]:
    """Read VARIABLE=VALUE, or a bare value if there is only one variable."""
    written, _, value = text.rpartition("=")
    VARIABLE_KEYS[key].alone(f"--{key}", value)
    matches = _match_variables(written, names) if written else list(names)
    if len(matches) != 1:
        raise InputError(
            f"--{key} {text!r} does not name one variable, as VARIABLE=VALUE. "
            f"{suggestion(written, names)}"
        )
    parsed = parse_finite(value)
    if parsed is None:
        # A fraction stays as it was written.
        return matches[0], value
    return matches[0], int(value) if value.isdigit() else parsed


def _match_variables(written: str, names: Collection[str]) -> Sequence[str]:
    """Return the variables that the user may mean, who may leave out a unit in their names."""
    name = find_name(written, names)
    if name is not None:
        return [name]
    return [name for name in names if find_name(written, [strip_unit(name)])]


def _spell_flags(name: str, keys: Mapping[str, str]) -> str:
    flags = [f"--{key} {quote_word(f'{name}={value}')}" for key, value in keys.items()]
    return "  " + " ".join(flags)
