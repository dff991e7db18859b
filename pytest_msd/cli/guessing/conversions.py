"""Each variable's unit, and the `scale` and `offset` that the user gave it."""

from argparse import Namespace
from collections.abc import Collection, Sequence

from pytest_msd.cases.scalars import parse_finite
from pytest_msd.cli.guessing.guessed_case import GuessedCase
from pytest_msd.cli.guessing.names import strip_unit
from pytest_msd.cli.source_flags import ask_user
from pytest_msd.config.variables import VARIABLE_KEYS
from pytest_msd.errors import InputError, suggestion
from pytest_msd.shell import quote_word
from pytest_msd.spelling import find_name
from pytest_msd.text import format_cell
from pytest_msd.units import find_conversion, is_same_unit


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
                flags.append(_propose_flags(name, measured, simulated))
        if unit:
            settings["unit"] = unit
    if differences:
        raise ask_user(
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
    number = parse_finite(value)
    if number is None:
        # A fraction stays as it was written.
        return matches[0], value
    return matches[0], int(value) if value.isdigit() else number


def _match_variables(written: str, names: Collection[str]) -> Sequence[str]:
    """Return the variables that the user may mean, who may leave out a unit in their names."""
    name = find_name(written, names)
    if name is not None:
        return [name]
    return [name for name in names if find_name(written, [strip_unit(name)])]


def _propose_flags(name: str, measured: str, simulated: str) -> str:
    keys = find_conversion(simulated, measured) or {"scale": "FACTOR"}
    flags = [f"--{key} {quote_word(f'{name}={value}')}" for key, value in keys.items()]
    return "  " + " ".join(flags)
