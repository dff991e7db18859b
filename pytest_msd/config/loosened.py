"""What a newer config lets pass that an older one did not.

A change counts unless it is plainly tighter or cannot affect a verdict. So a key that has no rule
here counts whenever it changes.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from msgspec import Struct

from pytest_msd.cases.case import Case, Config, MeasurementError, Source, Trial, Variable
from pytest_msd.cases.selection import describe_where
from pytest_msd.catalogue import Limit


class Loosening(NamedTuple):
    """One way in which a gate became easier to pass."""

    subject: str
    """A case, 'case/variable' or a file."""
    text: str


_HIGHER, _LOWER = 1, -1
# For each gate, the way in which each of its bounds is looser.
_GATES: dict[str, dict[str, int]] = {
    "drift": {"total": _HIGHER, "group": _HIGHER},
    "f_test": {"alpha": _LOWER},
    "equivalence": {"tolerance": _HIGHER, "alpha": _HIGHER},
    "realism": {"min": _LOWER, "max": _HIGHER},
}
_PERCENTAGES = ("drift.total", "drift.group", "min_matched", "level")
_WRITTEN_AS = {"measured_columns": "measured_column", "max_gap": "interpolate.max_gap"}


def loosened(old: Config, new: Config) -> Iterator[Loosening]:
    """Yield what was loosened, changed or removed, in the order of the older config."""
    for name, before in old.cases.items():
        if (after := new.cases.get(name)) is None:
            yield Loosening(name, "the case was removed")
            continue
        yield from (Loosening(name, text) for text in _of_case(before, after))
        variables = {variable.name: variable for variable in after.variables}
        for was in before.variables:
            now = variables.get(was.name)
            for text in _of_variable(before, was, now) if now else ["the variable was removed"]:
                yield Loosening(f"{name}/{was.name}", text)


def _of_case(old: Case, new: Case) -> Iterator[str]:
    for field, was, now in _differences(old, new):
        if field in ("measured", "simulated"):
            yield from _of_source(field, was, now)
        elif field == "groups":
            kept = set(map(frozenset, now))
            for crossing in was:
                if frozenset(crossing) not in kept:
                    yield f"the grouping {_shown(field, crossing)} was removed"
        elif field == "min_matched":
            yield from _of_bound(field, was, now, _LOWER)
        elif not _is_harmless(field, was, now, new):
            yield _changed(field, was, now)


def _is_harmless(field: str, was: Any, now: Any, case: Case) -> bool:
    if field == "keys":
        return set(was) == set(now)
    if field == "aggregate":
        return str(was) == str(now)
    if field == "trial":
        return was is None and not now.denoise
    if field == "max_gap":
        # A narrower gap fails more points, unless `min_matched` lets them drop out of the score.
        narrower = now is None or (type(was) is type(now) and now < was)
        return narrower and case.min_matched == 1
    return field in ("folder", "place", "covariates", "variables")


def _of_source(side: str, old: Source | None, new: Source | None) -> Iterator[str]:
    for field, was, now in _differences(old or Source(path=""), new or Source(path="")):
        if field != "path" or was:
            yield _changed(f"{side}.{field}", was, now)


def _of_variable(case: Case, old: Variable, new: Variable) -> Iterator[str]:
    yield from _of_limits(old.limits, new.limits, "")
    yield from _of_group_limits(old, new)
    unused = {"unit", "limits", "each_limits", "group_limits"}
    if not (old.f_test or old.equivalence or (case.trial and case.trial.denoise)):
        unused |= {"sd", "count", "measurement_error"}
    if not old.prediction_variance:
        unused |= {"prediction_variance", "level"}
    if not old.naive:
        unused.add("naive")
    for field, was, now in _differences(old, new):
        if field in _GATES:
            yield from _of_gate(field, was, now)
        elif field == "regression_alpha":
            yield from _of_bound("regression_test.alpha", was, now, _LOWER)
        elif field not in unused:
            yield _changed(field, was, now)


def _of_gate(gate: str, old: Struct | None, new: Struct | None) -> Iterator[str]:
    if old and not new:
        yield f"{gate} was removed"
    elif old and new:
        for field, was, now in _differences(old, new):
            if field in _GATES[gate]:
                yield from _of_bound(f"{gate}.{field}", was, now, _GATES[gate][field])
            elif was is not None:
                yield _changed(f"{gate}.{field}", was, now)


def _of_limits(old: tuple[Limit, ...], new: tuple[Limit, ...], scope: str) -> Iterator[str]:
    bounds = dict(new)
    for name, was in old:
        looser = _HIGHER if name.startswith("max_") else _LOWER
        yield from _of_bound(name + scope, was, bounds.get(name), looser)


def _of_group_limits(old: Variable, new: Variable) -> Iterator[str]:
    yield from _of_limits(old.each_limits, new.each_limits, " for each group")
    before, after = dict(old.group_limits), dict(new.group_limits)
    # `each` skips small groups for skill statistics, so there it cannot stand in for a named limit.
    stand_ins = tuple(limit for limit in new.each_limits if limit.statistic.kind != "skill")
    for label in before | after:
        was, now = before.get(label, ()), after.get(label, ())
        overridden = dict(now).keys() - dict(was).keys()
        was += tuple(limit for limit in old.each_limits if limit.name in overridden)
        yield from _of_limits(was, stand_ins + now, f" for {label}")


def _of_bound(key: str, was: float | None, now: float | None, looser: int) -> Iterator[str]:
    if was is not None and now is None:
        yield f"{key} was removed (it was {_shown(key, was)})"
    elif was is not None and now is not None and (now - was) * looser > 0:
        yield f"{key} was loosened from {_shown(key, was)} to {_shown(key, now)}"


def _differences(old: Struct, new: Struct) -> Iterator[tuple[str, Any, Any]]:
    for field in old.__struct_fields__:
        if (was := getattr(old, field)) != (now := getattr(new, field)):
            yield field, was, now


def _changed(field: str, was: Any, now: Any) -> str:
    key = _WRITTEN_AS.get(field, field)
    return f"{key} was changed from {_shown(key, was)} to {_shown(key, now)}"


def _shown(key: str, value: Any) -> str:
    if value is None or value in ((), ""):
        return "nothing"
    if key == "calibration" or key.endswith(".where"):
        return describe_where(value)
    if key.endswith(".rename"):
        return "{" + ", ".join(map(": ".join, value)) + "}"
    if isinstance(value, tuple):
        return str(value[0]) if len(value) == 1 else f"[{', '.join(map(str, value))}]"
    if isinstance(value, MeasurementError):
        return _number(value.sd, value.relative)
    if isinstance(value, Trial):
        layout = " by ".join(
            _shown(key, columns) for columns in (value.genotype, value.environment)
        )
        return f"{layout}, denoised" if value.denoise else layout
    if isinstance(value, float):
        return _number(value, key in _PERCENTAGES)
    return str(value).lower() if isinstance(value, bool) else str(value)


def _number(value: float, percent: bool) -> str:
    return f"{100 * value:.12g}%" if percent else f"{value:.12g}"
