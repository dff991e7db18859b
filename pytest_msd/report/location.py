"""Where the change of a run lies, across its variables: in a few groups, or from one time."""

from collections.abc import Sequence

from pytest_msd.accountdata import Moved, MovedGroups

_MOST_LABELS = 5
_LEAST_SHARE_OF_VARIABLES = 2 / 3
_LEAST_SHARE_BEFORE = 0.1
"""A start with fewer of the points before it is little more than the start of the data."""


def locate_change(moves: Sequence[Moved | None], *, is_all_compared: bool) -> str:
    """Return the words that follow 'The change lies', or nothing if it has no such bounds.

    Args:
        moves: The facts of each variable whose output moved. None stands for one that lacks them,
            as when its baseline keeps no values.
        is_all_compared: False if some output of the run was not set against a baseline, and so
            may have moved anywhere.
    """
    # A change to one experiment also begins when that does, which would be no news.
    location = _locate_in_groups(moves) or _locate_in_time(moves)
    if not location:
        return ""
    if is_all_compared:
        return f"{location}."
    return f"{location}, as far as the output could be compared."


def _locate_in_groups(moves: Sequence[Moved | None]) -> str:
    by_grouping: dict[str, list[MovedGroups]] = {}
    for moved in moves:
        for groups in moved.within if moved else ():
            by_grouping.setdefault(groups.grouping, []).append(groups)

    # The grouping that confines the most variables is tried first.
    for confined in sorted(by_grouping.values(), key=lambda confined: -len(confined)):
        labels = sorted({label for groups in confined for label in groups.labels})
        total = max(groups.of for groups in confined)
        if len(labels) > min(_MOST_LABELS, total / 2):
            continue
        if len(confined) == len(moves):
            return f"only in {_join_labels(labels)}"
        if len(confined) >= _LEAST_SHARE_OF_VARIABLES * len(moves):
            return (
                f"only in {_join_labels(labels)}, "
                f"for {len(confined)} of the {len(moves)} variables that moved"
            )
    return ""


def _join_labels(labels: Sequence[str]) -> str:
    *others, last = labels
    return f"{', '.join(others)} and {last}" if others else last


def _locate_in_time(moves: Sequence[Moved | None]) -> str:
    if any(moved is None for moved in moves):
        return ""
    timed = [(moved.start, moved) for moved in moves if moved and moved.start is not None]
    # Dates and plain numbers cannot be put in one order.
    if len({_is_number(start) for start, _ in timed}) != 1:
        return ""
    if _is_number(timed[0][0]):
        start, first = min(timed, key=lambda pair: float(pair[0]))
    else:
        start, first = min(timed, key=lambda pair: pair[0])

    has_quiet_start = first.before_start >= max(2, _LEAST_SHARE_BEFORE * first.n)
    # A change to one old experiment has a first date too, but does not last from it.
    has_lasted = first.up + first.down > (first.n - first.before_start) / 2
    if not (has_quiet_start and has_lasted):
        return ""
    when = f"time {start}" if _is_number(start) else start
    if len(timed) < len(moves):
        return f"from {when} on, in the variables that have times"
    return f"from {when} on; nothing moved before"


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True
