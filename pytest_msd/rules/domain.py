"""The rule `domain`: a transform must be able to take every value, as a log cannot take zero."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from pytest_msd.cases.case import Transform
from pytest_msd.errors import plural
from pytest_msd.results import Failure
from pytest_msd.rules.rule import Evidence, Need, Rule
from pytest_msd.stats.scales import TRANSFORMS

if TYPE_CHECKING:
    from pytest_msd.pairing.protocol import OutsideDomain


def check_domain(evidence: Evidence) -> Iterator[Failure]:
    """Fail if either side has values that the variable's transform cannot take."""
    outside = evidence.paired.faults.outside_domain
    transform = evidence.variable.transform
    if outside and transform:
        yield domain_failure(transform, outside)


def domain_failure(transform: Transform, outside: "OutsideDomain") -> Failure:
    """Say what a transform needs, and name one of the values that it cannot take."""
    # Subtracting from 0 gives no '-0', as negating would.
    least = 0 - transform.offset
    values = plural(outside.size, f"{outside.side} value")
    text = (
        f"{transform.kind} needs values {TRANSFORMS[transform.kind].domain} {least:g}, unlike "
        f"{values}, such as {outside.first_value:g} at {outside.first_key}"
    )
    if transform.kind == "log" and outside.least_value == 0:
        text += ". For zeros, give an offset: transform: {log: 0.01}"
    return Failure(rule="domain", text=text)


RULE = Rule(name="domain", headline="cannot be transformed", judge=check_domain, needs=Need.NOTHING)
