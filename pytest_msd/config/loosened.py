"""What a newer config lets pass that an older one did not.

A change counts unless it is plainly tighter or cannot affect a verdict. So a key that is not
mentioned here, or by its rule, counts whenever it changes.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from msgspec.structs import replace

from pytest_msd.cases.case import Case, Config, Source, Variable
from pytest_msd.cases.interpolation import Interpolation
from pytest_msd.cases.loosening import (
    changed_fields,
    describe_change,
    describe_loosened_bound,
    describe_value,
)
from pytest_msd.rules.table import rules_of

_WRITTEN_AS = {"measured_columns": "measured_column"}
_LEFT_TO_RULES = ("rules", "sd", "count", "measurement_error")
"""The fields of a variable that matter only to the rules that read them."""


class Loosening(NamedTuple):
    """One way in which a gate became easier to pass."""

    subject: str
    """A case, 'case/variable' or a file."""
    text: str


def loosened(old: Config, new: Config) -> Iterator[Loosening]:
    """Yield what was loosened, changed or removed, in the order of the older config."""
    was, now = old.overall_drift, new.overall_drift
    for text in describe_loosened_bound("overall.drift", was, now, "higher"):
        yield Loosening(new.path.name, text)
    for name, old_case in old.cases.items():
        new_case = new.cases.get(name)
        if new_case is None:
            yield Loosening(name, "the case was removed")
            continue
        for text in _describe_case(old_case, new_case):
            yield Loosening(name, text)

        new_variables = {variable.name: variable for variable in new_case.variables}
        for variable in old_case.variables:
            texts = _describe_variable(old_case, variable, new_variables.get(variable.name))
            # Two rules that read one setting both tell of its change.
            for text in dict.fromkeys(texts):
                yield Loosening(f"{name}/{variable.name}", text)


def _describe_case(old: Case, new: Case) -> Iterator[str]:
    for field, was, now in changed_fields(old, new):
        if field in ("measured", "simulated"):
            yield from _describe_source(field, was, now)
        elif field == "groups":
            kept = {frozenset(crossing) for crossing in now}
            for crossing in was:
                if frozenset(crossing) not in kept:
                    yield f"the grouping {describe_value(field, crossing)} was removed"
        elif field == "min_matched":
            yield from describe_loosened_bound(field, was, now, "lower")
        elif not _is_harmless(field, was, now, new):
            yield describe_change(_WRITTEN_AS.get(field, field), was, now)


def _is_harmless(field: str, was: Any, now: Any, case: Case) -> bool:
    if field == "keys":
        return set(was) == set(now)
    if field == "aggregate":
        return str(was) == str(now)
    if field == "trial":
        return was is None and not now.denoise
    if field == "interpolate":
        # A narrower gap fails more points, unless `min_matched` lets them drop out of the score.
        return _has_only_narrower_gaps(was, now) and case.min_matched == 1
    return field in ("folder", "place", "covariates", "variables")


def _has_only_narrower_gaps(was: tuple[Interpolation, ...], now: tuple[Interpolation, ...]) -> bool:
    if len(was) != len(now):
        return not now
    for old, new in zip(was, now, strict=True):
        if replace(old, max_gap=new.max_gap) != new:
            return False
        if new.max_gap is not None and not _is_at_most(new.max_gap, old.max_gap):
            return False
    return True


def _is_at_most(span: Any, limit: Any) -> bool:
    return type(span) is type(limit) and span <= limit


def _describe_source(side: str, old: Source | None, new: Source | None) -> Iterator[str]:
    absent = Source(path="")
    for field, was, now in changed_fields(old or absent, new or absent):
        is_first_path = field == "path" and not was
        if not is_first_path:
            yield describe_change(f"{side}.{field}", was, now)


def _describe_variable(case: Case, old: Variable, new: Variable | None) -> Iterator[str]:
    if new is None:
        yield "the variable was removed"
        return
    for rule in rules_of(case, old):
        yield from rule.describe_loosening(case, old, new)
    for field, was, now in changed_fields(old, new):
        if field == "interpolate" and None in (was, now):
            texts = ["its case's" if each is None else each for each in (was, now)]
            yield describe_change(field, *texts)
        elif field == "simulated":
            yield from _describe_source(field, was or case.simulated, now or case.simulated)
        elif field not in ("unit", "has_conversion") and field not in _LEFT_TO_RULES:
            yield describe_change(_WRITTEN_AS.get(field, field), was, now)
