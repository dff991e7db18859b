"""The words for the points that a variable's own keys left out, or scored in a special way."""

from pytest_msd.errors import plural
from pytest_msd.results import VariableResult
from pytest_msd.text import number, shorten


def describe_special_points(variable: VariableResult) -> list[str]:
    """Return a sentence for each such kind of point that a variable has."""
    counts = variable.counts
    if counts is None:
        return []
    sentences = []
    if counts.excluded:
        sentences.append(f"Its 'where' leaves out {plural(counts.excluded, 'measured value')}.")
    if counts.censored:
        points = plural(counts.censored, "point")
        sentences.append(f"At {points} the measurement is a limit, and only output past it errs.")
    if counts.never and variable.if_never:
        points = plural(counts.never, "point")
        lateness = f"{number(variable.if_never)} {'day' if variable.if_never == 1 else 'days'}"
        sentences.append(
            f"At {points} it never comes in the output, and counts as {lateness} late."
        )
    if variable.date_scale not in (None, "day of the year"):
        sentences.append(f"Dates are scored as: {shorten(str(variable.date_scale), 50)}.")
    if variable.wrap:
        sentences.append(f"Errors go the short way round a circle of {number(variable.wrap)}.")
    return sentences
