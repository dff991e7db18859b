"""The keys of a variable: those that say how it is paired, and those that its rules declare."""

import math
from datetime import timedelta
from typing import Any

from pytest_msd.cases.case import MeasurementError, Transform, Variable
from pytest_msd.cases.interpolation import INTERPOLATE, build_interpolations
from pytest_msd.cases.kinds import ConfigError, Fields, Kind, either, record, several, wrong_value
from pytest_msd.cases.periods import RESAMPLE
from pytest_msd.cases.scalars import (
    FLAG,
    GAP,
    NUMBER_SCHEMA,
    PERCENT_SCHEMA,
    TEXT,
    amount,
    choice,
    fraction,
    number,
    or_off,
    parse_finite,
)
from pytest_msd.cases.selection import WHERE
from pytest_msd.cases.sources import MEASURED
from pytest_msd.rules.table import RULE_KEYS


def _read_measurement_error(value: Any) -> MeasurementError:
    wanted = "an SD above zero, such as 0.3 or 10%"
    size, is_percentage = amount(value, wanted)
    if size <= 0:
        raise wrong_value(value, wanted)
    if is_percentage:
        return MeasurementError(fraction(size), relative=True)
    return MeasurementError(size)


def _read_number_or_fraction(value: Any) -> float:
    wanted = "a finite number, or a fraction such as 1/12.011"
    if not isinstance(value, str) or "/" not in value:
        return number(wanted).read(value)
    above, _, below = value.partition("/")
    numerator = parse_finite(above)
    denominator = parse_finite(below)
    if numerator is None or not denominator or not math.isfinite(numerator / denominator):
        raise wrong_value(value, wanted)
    return numerator / denominator


def _read_scale(value: Any) -> float:
    scale = _read_number_or_fraction(value)
    if scale == 0:
        raise wrong_value(value, "a factor other than zero")
    return scale


def _convert_to_days(lateness: timedelta | float) -> float:
    days = lateness / timedelta(days=1) if isinstance(lateness, timedelta) else lateness
    if days > _MOST_DAYS_LATE:
        raise ConfigError(f"{days:g} days is over a century. Give a time such as 30d.")
    return days


_MOST_DAYS_LATE = 36_525
_FRACTION_SCHEMA = {"type": "string", "pattern": r"^[-+.0-9eE]+\s*/\s*[-+.0-9eE]+$"}
_NUMBER_OR_FRACTION = Kind(_read_number_or_fraction, {"anyOf": [NUMBER_SCHEMA, _FRACTION_SCHEMA]})
_MEASUREMENT_ERROR = Kind(_read_measurement_error, {"anyOf": [NUMBER_SCHEMA, PERCENT_SCHEMA]})
_TRANSFORM = either(
    choice("log", "sqrt").then(lambda kind: Transform("log" if kind == "log" else "sqrt")),
    record({"log": number().about("An offset to add first.")}, "{log: 0.01}", ("log",)).then(
        lambda fields: Transform("log", fields["log"])
    ),
)

_PAIRING_KEYS: dict[str, Kind[Any]] = {
    "unit": TEXT.about("A label for the reports. Nothing is converted."),
    "measured_column": several(TEXT).about("Its measured column, or one for each replicate."),
    "simulated_column": TEXT.about("Its simulated column."),
    "where": WHERE.about("The measurements that count for it, such as {LE_QC: 0}."),
    "simulated": MEASURED.about("Its own output: a path, or a source mapping."),
    "scale": Kind(_read_scale, _NUMBER_OR_FRACTION.schema).about(
        "A factor on the simulated values, such as 1000 or 1/12.011."
    ),
    "offset": _NUMBER_OR_FRACTION.about("Added to the simulated values, after scale."),
    "resample": RESAMPLE,
    "interpolate": INTERPOLATE,
    "censored": FLAG.about("Whether a cell such as <0.5 or >100 is a measurement."),
    "wrap": number("the full circle, such as 360", lambda size: 0 < size < 1e100).about(
        "The full circle of a direction, such as 360. Errors go the short way round."
    ),
    "since": TEXT.about("A column of dates. The variable is scored as days after them."),
    "if_never": GAP.then(_convert_to_days).about(
        "How late a date counts as, if the model never reaches it, such as 30d."
    ),
    "sd": TEXT.about("The column of SDs, where the measurements are means."),
    "count": TEXT.about("The column that tells how many replicates each mean has."),
    "transform": or_off(_TRANSFORM).about("The scale on which it is scored."),
    "measurement_error": _MEASUREMENT_ERROR.about(
        "The known SD of one measurement, as a number or a percentage of the value."
    ),
}
VARIABLE_KEYS = {name: key.kind for name, key in RULE_KEYS.items()} | _PAIRING_KEYS
INHERITED_KEYS = {name: key.kind for name, key in RULE_KEYS.items() if key.inherited}
"""A variable takes these from its case, and the case from `defaults`, setting by setting."""


def build_variable(
    name: str, fields: Fields, above: tuple[Fields, ...], case_interpolate: tuple[Fields, ...]
) -> Variable:
    """Make a variable.

    Args:
        name: Its name.
        fields: Its own keys.
        above: The keys of `defaults`, and those of its case.
        case_interpolate: The mappings under its case's `interpolate`.
    """
    rules = {}
    for key in RULE_KEYS.values():
        value = _merge(key.name, (*above, fields)) if key.inherited else fields.get(key.name)
        settings = None if value is None else key.build(value)
        if settings is not None:
            rules[key.name] = settings

    pairing = {key: fields[key] for key in _PAIRING_KEYS if fields.get(key) is not None}
    if "interpolate" in fields:
        pairing["interpolate"] = build_interpolations(fields["interpolate"] or (), case_interpolate)
    return Variable(
        name=name,
        measured_columns=pairing.pop("measured_column", (name,)),
        simulated_column=pairing.pop("simulated_column", name),
        has_conversion="scale" in pairing or "offset" in pairing,
        rules=rules,
        **pairing,
    )


def _merge(key: str, levels: tuple[Fields, ...]) -> Fields | None:
    """Return a key's settings, each from the last level that gives it. `off` clears them all."""
    settings: Fields | None = None
    for level in levels:
        if key not in level:
            continue
        if level[key] is None:
            settings = None
        else:
            settings = (settings or {}) | level[key]
    return settings
