"""The keys of a variable."""

import re
from typing import Any

from pytest_msd.cases.case import (
    DriftLimits,
    EquivalenceTest,
    FTest,
    MeasurementError,
    Realism,
    Transform,
    Variable,
)
from pytest_msd.cases.kinds import (
    ConfigError,
    Fields,
    Kind,
    Schema,
    as_mapping,
    either,
    explain_typo,
    quote_value,
    record,
    several,
    without_nulls,
    wrong_value,
)
from pytest_msd.cases.scalars import (
    NUMBER_SCHEMA,
    PERCENT_SCHEMA,
    TEXT,
    amount,
    choice,
    fraction,
    number,
    or_off,
    or_on,
    share,
)
from pytest_msd.catalogue import LIMITS, Limit, Statistic, make_limit
from pytest_msd.errors import InputError

_GROUP_LABEL = "^each$|[=<]"
_SHARES = ("coverage", "winner_agreement")
_PROPORTION = share("a share from 0% to 100%", lambda value: 0 <= value <= 1, whole=True)
_NUMBER = number()
_PERCENTAGE = Kind(
    lambda value: amount(value, "a finite percentage")[0],
    {"anyOf": [NUMBER_SCHEMA, PERCENT_SCHEMA]},
)


def _bound(statistic: Statistic) -> Kind[float]:
    if statistic.name in _SHARES:
        return _PROPORTION
    return _PERCENTAGE if statistic.unit == "%" else _NUMBER


def _limits(value: Any) -> tuple[Limit, ...]:
    limits = []
    for key, written in as_mapping(value, "{max_rmsd: 1.2}").items():
        name = str(key)
        if advice := explain_typo(name):
            raise ConfigError(f"unknown limit {quote_value(name)}. {advice}", name)
        bound = _bound(LIMITS[name]).at(name, written) if name in LIMITS else 0.0
        try:
            limits.append(make_limit(name, bound))
        except InputError as error:
            raise ConfigError(str(error), name) from None
    return tuple(limits)


_LIMITS_SCHEMA: Schema = {
    "type": "object",
    "properties": {
        name: _bound(each).about(f"{each.meaning}.").schema for name, each in LIMITS.items()
    },
    "additionalProperties": False,
}
_LIMITS = Kind(_limits, _LIMITS_SCHEMA).titled("limits")


def _group_limits(value: Any) -> dict[str, tuple[Limit, ...]]:
    groups = {}
    for key, limits in as_mapping(value, "{each: {max_rmsd: 2}}").items():
        if not re.search(_GROUP_LABEL, label := str(key)):
            raise ConfigError(
                f"{quote_value(label)} is not a group's label. Put limits under 'each', or under a "
                "label such as 'year=1988'.",
                label,
            )
        groups[label] = _LIMITS.at(label, limits)
        if not groups[label]:
            raise ConfigError(
                "no limit is given. Add one, and quote a label that has a comma.", label
            )
    return groups


def _measurement_error(value: Any) -> MeasurementError:
    wanted = "an SD above zero, such as 0.3 or 10%"
    size, percent = amount(value, wanted)
    if size <= 0:
        raise wrong_value(value, wanted)
    return MeasurementError(fraction(size) if percent else size, percent)


def _realism(fields: Fields) -> Realism:
    realism = Realism(**fields)
    if realism == Realism():
        raise ConfigError("this checks nothing. Give 'min', 'max', 'increasing' or 'decreasing'.")
    if realism.min is not None and realism.max is not None and realism.min > realism.max:
        raise ConfigError(
            f"min ({realism.min:g}) is above max ({realism.max:g}). Swap them.", "min"
        )
    if realism.increasing is not None and realism.increasing == realism.decreasing:
        raise ConfigError(
            "the output cannot both rise and fall along one column. Remove one of them."
        )
    return realism


_RISE = share("a percentage such as 5%, or off", lambda value: value >= 0)
_ALPHA = share("a probability between 0 and 1, such as 0.05", lambda value: 0 < value < 1).about(
    "The test's significance level. The default is 0.05."
)
_POSITIVE = number("a number above zero", lambda value: value > 0)


def _test(keys: dict[str, Kind[Any]]) -> Kind[Fields | None]:
    # An empty value is no mapping here: it does not say whether the test is on or off.
    def refuse(value: Any) -> Fields:
        raise wrong_value(value, "on, off, or a mapping such as {alpha: 0.05}")

    mapping = record({"alpha": _ALPHA, **keys}, "{alpha: 0.05}").then(without_nulls)
    return or_off(or_on(Kind(either(Kind(refuse, {}), mapping).read, mapping.schema)))


_DRIFT = record(
    {
        "total": _RISE.about("How far the variable's MSD may rise. The default is 5%."),
        "group": or_off(_RISE).about("How far a group's MSD may rise. The default is 25%."),
    },
    "{total: 5%, group: 25%}",
).then(lambda fields: {k: v for k, v in fields.items() if k == "group" or v is not None})

INHERITED_KEYS: dict[str, Kind[Any]] = {
    "drift": or_off(or_on(either(_RISE.then(lambda total: {"total": total}), _DRIFT)))
    .titled("drift")
    .about("How far MSD may rise above the baseline's."),
    "f_test": _test({"variance": choice("auto", "equal", "unequal").about("Of the replicates.")})
    .titled("f_test")
    .about("Fail if the lack of fit is more than measurement error explains."),
}
"""A variable takes these from its case, and the case from `defaults`, setting by setting."""

_EQUIVALENCE = record(
    {
        "tolerance": _POSITIVE.about("The largest true RMS error that is acceptable."),
        "alpha": share("a probability under 0.5, such as 0.05", lambda value: 0 < value < 0.5),
        "variance": choice("equal", "unequal").about("Of the replicates."),
    },
    "{tolerance: 0.5, alpha: 0.05}",
    required=("tolerance",),
).then(lambda fields: EquivalenceTest(**without_nulls(fields)))
_REALISM = record(
    {
        "min": _NUMBER.about("The lowest possible value."),
        "max": _NUMBER.about("The highest possible value."),
        "increasing": TEXT.about("A column along which the output never falls."),
        "decreasing": TEXT.about("A column along which the output never rises."),
    },
    "{min: 0, max: 30}",
).then(_realism)
_TRANSFORM = either(
    choice("log", "sqrt").then(lambda kind: Transform("log" if kind == "log" else "sqrt")),
    record({"log": _NUMBER.about("An offset to add first.")}, "{log: 0.01}", ("log",)).then(
        lambda fields: Transform("log", fields["log"])
    ),
)

VARIABLE_KEYS: dict[str, Kind[Any]] = {
    "unit": TEXT.about("A label for the reports. Nothing is converted."),
    "measured_column": several(TEXT).about("Its measured column, or one for each replicate."),
    "simulated_column": TEXT.about("Its simulated column."),
    "scale": number("a factor other than zero", bool).about("A factor on the simulated values."),
    "sd": TEXT.about("The column of SDs, where the measurements are means."),
    "count": TEXT.about("The column that tells how many replicates each mean has."),
    "transform": or_off(_TRANSFORM).about("The scale on which it is scored."),
    "limits": _LIMITS.about("Bounds on its statistics."),
    "group_limits": Kind(
        _group_limits,
        {
            "type": "object",
            "propertyNames": {"pattern": _GROUP_LABEL},
            "additionalProperties": _LIMITS.schema,
        },
    ).about("Limits for each group, and for groups by their labels."),
    **INHERITED_KEYS,
    "measurement_error": Kind(_measurement_error, _PERCENTAGE.schema).about(
        "The known SD of one measurement, as a number or a percentage of the value."
    ),
    "equivalence": or_off(_EQUIVALENCE).about("Pass only on evidence that the error is small."),
    "regression_test": _test({}).about("Fail unless slope 1 and intercept 0 fit the data."),
    "prediction_variance": TEXT.about("A simulated column of variances. Adds coverage."),
    "level": share("a share such as 0.95 or 95%", lambda value: 0 < value < 1).about(
        "The level of the prediction intervals. The default is 0.95."
    ),
    "naive": TEXT.about("A column of naive predictions. Adds skill."),
    "realism": or_off(_REALISM).about("What must hold for every simulated row."),
}


def build_variable(name: str, fields: Fields, above: tuple[Fields, ...]) -> Variable:
    """Make a variable from its keys, and those of `defaults` and of its case."""
    drift, f_test = (_inherited(key, (*above, fields)) for key in ("drift", "f_test"))
    own = {k: v for k, v in fields.items() if v is not None and k not in INHERITED_KEYS}
    groups = dict(own.pop("group_limits", ()))
    regression = own.pop("regression_test", None)
    if "level" in own and "prediction_variance" not in own:
        raise ConfigError(
            "there is no interval. Add 'prediction_variance', or remove 'level'.", "level"
        )
    return Variable(
        name=name,
        measured_columns=own.pop("measured_column", (name,)),
        simulated_column=own.pop("simulated_column", name),
        each_limits=groups.pop("each", ()),
        group_limits=tuple(groups.items()),
        drift=None if drift is None else DriftLimits(**drift),
        f_test=None if f_test is None else FTest(**f_test),
        regression_alpha=None if regression is None else regression.get("alpha", FTest().alpha),
        **own,
    )


def _inherited(key: str, levels: tuple[Fields, ...]) -> Fields | None:
    settings: Fields | None = None
    for level in levels:
        if key in level:
            settings = None if level[key] is None else {**(settings or {}), **level[key]}
    return settings
