"""The rule `unmatched`: every measured point needs one finite simulated value."""

from collections.abc import Iterator

from pytest_msd.cases.case import Case, Variable
from pytest_msd.results import Failure
from pytest_msd.rules.rule import Evidence, Need, Rule


def check_matched(evidence: Evidence) -> Iterator[Failure]:
    """Fail any output that is not finite, and more absent points than `min_matched` excuses."""
    paired = evidence.paired
    case = evidence.case
    if paired.counts is None:
        return
    total = paired.counts.points

    not_finite = paired.faults.not_finite
    if not_finite:
        text = (
            f"the output is NaN, missing or infinite at {not_finite.size} of {total} measured "
            f"points, such as {not_finite.examples()}"
        )
        if paired.dated:
            text += ". If the model may never reach this date, give the variable 'if_never: 30d'"
        yield Failure(rule="unmatched", text=text)

    absent = paired.faults.absent
    # Rounding must not ask for one point more than the share does.
    needed = max(case.min_matched * total * (1 - 1e-12), 1)
    if absent and total - absent.size < needed:
        lack = _describe_lack(case, paired.variable, paired.record_name)
        limit = f" (min_matched {100 * case.min_matched:.10g}%)" if case.min_matched < 1 else ""
        text = f"{absent.size} of {total} have {lack}{limit}, such as {absent.examples()}"
        yield Failure(rule="unmatched", text=text)


def _describe_lack(case: Case, variable: Variable, record_name: str) -> str:
    lack = f"no {record_name} of output"
    if any(each.max_gap for each in case.interpolations_of(variable)):
        return f"{lack}, nor two within max_gap"
    if case.members:
        return f"{lack} for some member"
    return lack


RULE = Rule(
    name="unmatched", headline="has unmatched points", judge=check_matched, needs=Need.NOTHING
)
