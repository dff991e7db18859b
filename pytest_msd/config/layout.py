"""The keys of a case and of the file, and how a case is put together from them."""

import re
from collections.abc import Callable, Iterable
from itertools import chain
from pathlib import Path
from typing import Any

from pytest_msd.cases.case import Aggregate, Case, Grouping, Nearest, Selection, Trial
from pytest_msd.cases.interpolation import INTERPOLATE, build_interpolations
from pytest_msd.cases.kinds import (
    ConfigError,
    Fields,
    Kind,
    as_mapping,
    entries,
    is_empty,
    quote_value,
    record,
    several,
    without_nulls,
)
from pytest_msd.cases.periods import RESAMPLE
from pytest_msd.cases.scalars import DISTANCE, FLAG, TEXT, or_off, share
from pytest_msd.cases.selection import GROUPING, WHERE
from pytest_msd.cases.sources import MEASURED, SIMULATED, SOURCE_KEYS
from pytest_msd.catalogue import LIMITS
from pytest_msd.config.variables import INHERITED_KEYS, VARIABLE_KEYS, build_variable
from pytest_msd.errors import suggestion
from pytest_msd.rules.drift_keys import RISE
from pytest_msd.spelling import fold_spelling


def _read_name(value: Any) -> str:
    if not str(value).strip():
        raise ConfigError("the name is empty. Give one.")
    return TEXT.read(value)


def _require_distinct_names(named: dict[str, Fields]) -> dict[str, Fields]:
    """Refuse names that some file systems would take for one, since they name baselines."""
    seen: dict[str, str] = {}
    for name in named:
        first = seen.setdefault(fold_spelling(name), name)
        if first != name:
            raise ConfigError(
                f"{quote_value(name)} and {quote_value(first)} differ only in letter case, spaces "
                "or Unicode form, so their baselines could collide. Rename one.",
                name,
            )
    return named


def _by_name(item: Kind[Fields], example: str) -> Kind[dict[str, Fields]]:
    nullable = Kind(item.read, {"anyOf": [item.schema, {"type": "null"}]})
    return entries(Kind(_read_name, TEXT.schema), nullable, example).then(_require_distinct_names)


def _hints_of_place(keys: Iterable[str], place: str) -> dict[str, str]:
    return dict.fromkeys(keys, f"It belongs {place}: move it there, or check the indentation.")


def _read_variables(value: Any) -> dict[str, Fields]:
    if is_empty(value) or hasattr(value, "items"):
        return _VARIABLES.read(value)
    if isinstance(value, list) and any(isinstance(item, dict) for item in value):
        raise ConfigError(
            "a variable with keys cannot be in a list. Remove the '-' before each name."
        )
    return _require_distinct_names({name: {} for name in _COLUMNS.read(value)})


def _require_distinct_groups(
    crossings: tuple[tuple[Grouping, ...], ...],
) -> tuple[tuple[Grouping, ...], ...]:
    seen = set()
    for index, crossing in enumerate(crossings):
        names = frozenset(grouping.name for grouping in crossing)
        if names in seen or len(names) < len(crossing):
            raise ConfigError(
                f"two groupings would both be labelled {quote_value(crossing[-1].name)}. "
                "Remove one.",
                index,
            )
        seen.add(names)
    return crossings


def _require_some_points(selection: Selection) -> Selection:
    if not selection:
        raise ConfigError("no points are named. Give some, as in {year: 1988}, or remove the key.")
    return selection


def _build_trial(fields: Fields) -> Trial:
    trial = Trial(**without_nulls(fields))
    environment = set(map(fold_spelling, trial.environment))
    for column in trial.genotype:
        if fold_spelling(column) in environment:
            raise ConfigError(
                f"{quote_value(column)} is both genotype and environment. Remove it from one."
            )
    return trial


def _read_how(value: Any) -> str:
    word = TEXT.read(value).lower()
    if word in _WAYS_TO_COMBINE:
        return word
    if not re.fullmatch(_PERCENTILE, word) or float(word[1:]) == 0:
        raise ConfigError(
            f"unknown value {quote_value(value)}. {suggestion(word, _WAYS_TO_COMBINE)} "
            "It may also be a percentile such as q5."
        )
    return f"q{float(word[1:]):g}"


_WAYS_TO_COMBINE = ("mean", "sum", "min", "median", "max")
_PERCENTILE = r"^q[0-9]{1,2}(\.[0-9]{1,3})?$"
_HOW = Kind(
    _read_how,
    {"anyOf": [{"enum": list(_WAYS_TO_COMBINE)}, {"type": "string", "pattern": _PERCENTILE}]},
)
_COLUMNS = several(TEXT)
_NEAREST = record(
    {"within": DISTANCE.about("How far from a station its cell may be, such as 30km.")},
    "{within: 30km}",
    required=("within",),
).then(lambda fields: Nearest(fields["within"]))
_AGGREGATE = record(
    {
        "by": several(GROUPING).about("What a combined point is."),
        "how": _HOW.about("The default is mean. q5 is the fifth percentile."),
    },
    "{by: [site, year(date)], how: mean}",
    required=("by",),
).then(lambda fields: Aggregate(**without_nulls(fields)))
_TRIAL = record(
    {
        "genotype": _COLUMNS.about("The columns that name a variety."),
        "environment": _COLUMNS.about("The columns that name an environment."),
        "denoise": FLAG.about("Score against the best AMMI fit of the measurements."),
    },
    "{genotype: variety, environment: [site, year]}",
    required=("genotype", "environment"),
).then(_build_trial)

_OWN_KEYS: dict[str, Kind[Any]] = {
    "measured": MEASURED.about("The measurements: a path, or a source mapping."),
    "simulated": SIMULATED.about("The model's output: a path, or a source mapping."),
    "keys": _COLUMNS.about("The columns that identify a point on both sides."),
    "replicate": TEXT.then(lambda name: "rows" if fold_spelling(name) == "rows" else name).about(
        "The column that tells replicates apart, or rows if there is none."
    ),
    "groups": several(several(GROUPING), empty=True)
    .then(_require_distinct_groups)
    .about("Groupings that are scored one by one. A list within the list crosses its groupings."),
    "min_matched": share("a share above 0% and up to 100%", lambda v: 0 < v <= 1, whole=True).about(
        "The share of measured points that the output must have. The default is 100%."
    ),
    "time": TEXT.about("The key that orders a series. The default is the only key with dates."),
    "resample": RESAMPLE,
    "interpolate": INTERPOLATE,
    "nearest": or_off(_NEAREST).about("Give each station the nearest cell that has values."),
    "aggregate": or_off(_AGGREGATE).about("Combine paired points before they are scored."),
    "calibration": or_off(WHERE.then(_require_some_points)).about(
        "The points that the model was fitted to."
    ),
    "members": TEXT.about("The simulated column that tells a stochastic model's runs apart."),
    "blocks": FLAG.about("Whether the replicates are complete random blocks."),
    "covariates": several(TEXT, empty=True).about("Columns to plot the errors against."),
    "trial": or_off(_TRIAL).about("The layout of a variety trial."),
    "weights": TEXT.about("A column of weights, such as the area of a grid cell."),
}
_VARIABLE = record(
    VARIABLE_KEYS,
    "{limits: {max_rmsd: 1.2}}",
    hints={
        **_hints_of_place(_OWN_KEYS, "to the case"),
        **_hints_of_place(LIMITS, "under 'limits'"),
        "measured": "Did you mean 'measured_column'?",
    },
)
_VARIABLES = _by_name(_VARIABLE, "{yield: {drift: 5%}}")
CASE_KEYS: dict[str, Kind[Any]] = {
    **_OWN_KEYS,
    "variables": Kind(_read_variables, {"anyOf": [_VARIABLES.schema, _COLUMNS.schema]}).about(
        "What to judge, by name."
    ),
    **INHERITED_KEYS,
}
CASE = record(
    CASE_KEYS,
    "{measured: plots.csv, keys: [site], variables: {yield: {drift: 5%}}}",
    hints={
        **_hints_of_place(SOURCE_KEYS, "under 'measured' or 'simulated', beside 'path'"),
        **_hints_of_place(VARIABLE_KEYS, "under a variable"),
        **_hints_of_place(["where"], "under 'measured' or 'simulated', or under a variable"),
        **_hints_of_place(LIMITS, "under a variable's 'limits'"),
    },
).titled("case")
_OVERALL = record(
    {"drift": RISE.about("How far the geometric mean of the variables' MSDs may rise.")},
    "{drift: 1%}",
    required=("drift",),
).then(lambda fields: fields["drift"])
_FILE = record(
    {
        "defaults": CASE.about("Keys for every case that does not set them itself."),
        "cases": _by_name(CASE, "{soybean: {measured: plots.csv}}").about("The cases, by name."),
        "overall": or_off(_OVERALL).about("Limits on the whole run, which allow for trade-offs."),
    },
    "'cases:', with each case indented under it",
    required=("cases",),
    hints=_hints_of_place(CASE_KEYS, "in a case under 'cases', or under 'defaults'"),
)


def _read_file(value: Any) -> Fields:
    keys = as_mapping(value, "'cases:', with each case indented under it")
    fields = _FILE.read({key: item for key, item in keys.items() if not key.startswith("x-")})
    if not fields["cases"]:
        raise ConfigError("there is no case. Indent one under 'cases'.", "cases")
    return fields


FILE = Kind(_read_file, {**_FILE.schema, "patternProperties": {"^x-": {}}})
"""Keys that start with x- are not read. They are a place for anchors."""

_REQUIRED = {
    "measured": "the path of the measurements",
    "keys": "the columns that identify a point, as in `keys: [site, date]`",
    "variables": "the columns to judge, each with its limits or drift",
}


def build_case(
    name: str, own: Fields, defaults: Fields, folder: Path, place: Callable[..., str]
) -> Case:
    """Make a case from its keys. Each replaces the default of that name."""
    fields = {
        key: value
        for key, value in (defaults | own).items()
        if value is not None and key not in INHERITED_KEYS
    }
    for key, meaning in _REQUIRED.items():
        if not fields.get(key):
            raise ConfigError(f"{key!r} is missing or empty. Give {meaning}.")
    interpolate = fields.pop("interpolate", ())
    interpolations = build_interpolations(interpolate)
    resample = {"resample": fields.pop("resample", None)}
    variables = []
    for variable, own_keys in fields.pop("variables").items():
        keys = resample | own_keys
        try:
            variables.append(build_variable(variable, keys, (defaults, own), interpolate))
        except ConfigError as fault:
            raise ConfigError(str(fault), "variables", variable, *fault.path) from None
    if len(fields["keys"]) == 1:
        used = [*interpolations, *chain.from_iterable(each.interpolate or () for each in variables)]
        if any(each.along is None for each in used):
            fields.setdefault("time", fields["keys"][0])
    return Case(
        name=name,
        folder=folder,
        place=place,
        variables=tuple(variables),
        interpolate=interpolations,
        **fields,
    )
