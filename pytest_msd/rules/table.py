"""Every rule, in the order of their messages."""

from typing import TYPE_CHECKING, Any

from pytest_msd.cases.case import Case, Variable
from pytest_msd.rules import (
    coverage,
    domain,
    drift,
    equivalence,
    f_test,
    limits,
    lost_points,
    new_points,
    no_baseline,
    not_finite,
    realism,
    regression_test,
    settings,
    skill,
    trial,
    unmatched,
)
from pytest_msd.rules.rule import Key, Rule

if TYPE_CHECKING:
    from pytest_msd.pairing.extra_columns import ExtraColumn

RULES: tuple[Rule, ...] = (
    unmatched.RULE,
    domain.RULE,
    lost_points.RULE,
    not_finite.RULE,
    new_points.RULE,
    no_baseline.RULE,
    settings.RULE,
    drift.RULE,
    f_test.RULE,
    equivalence.RULE,
    regression_test.RULE,
    coverage.RULE,
    skill.RULE,
    trial.RULE,
    # A rule that adds statistics comes before the limits on them.
    limits.RULE,
    realism.RULE,
)
RULE_KEYS: dict[str, Key[Any]] = {key.name: key for rule in RULES for key in rule.keys}
_RULES_WITH_COLUMNS = [rule for rule in RULES if rule.columns is not Rule.columns]
_BY_NAME = {rule.name: rule for rule in RULES}


def rules_of(case: Case, variable: Variable) -> list[Rule]:
    """Return the rules that judge a variable."""
    return [rule for rule in RULES if rule.applies(case, variable)]


def list_extra_columns(case: Case, variable: Variable) -> list["ExtraColumn"]:
    """Return the further columns that the rules of a variable will ask for."""
    rules = [rule for rule in _RULES_WITH_COLUMNS if rule.applies(case, variable)]
    return [column for rule in rules for column in rule.columns(variable)]


def find_rule(name: str) -> Rule:
    """Return the rule that a failure names. A missed limit is named for the limit."""
    if name.startswith(("min_", "max_")):
        return limits.RULE
    return _BY_NAME[name]
