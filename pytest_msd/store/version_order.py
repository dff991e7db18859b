"""The order of recorded versions: as they were recorded, and by label where branches merged."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from heapq import heappop, heappush
from typing import Protocol, TypeVar

_PRE_RELEASES = ("dev", "a", "alpha", "b", "beta", "pre", "rc")
# The ranks of what may come after '2.0' in a label, as in 2.0rc1, 2.0, 2.0-fix and 2.0.1.
_PRE_RELEASE, _END, _WORD, _NUMBER = range(4)

_LabelRank = tuple[list[tuple[int, int, str]], str]


class Placed(Protocol):
    """What a version's file says of its place."""

    label: str
    counter: int
    follows: str | None


V = TypeVar("V", bound=Placed)


def sort_versions(versions: Sequence[V]) -> list[V]:
    """Return versions so that each comes after the one it follows, and else the lower label first.

    So if one branch recorded 1.9 and 1.9.1, and another 1.10, they come in that order.
    """
    by_counter = sorted(versions, key=lambda version: (version.counter, _rank_label(version.label)))
    counters = [version.counter for version in by_counter]
    positions = {version.label: position for position, version in enumerate(by_counter)}
    successors = defaultdict(list)
    for position, version in enumerate(by_counter):
        last_earlier = bisect_left(counters, version.counter) - 1
        # Format 1 names no predecessor, and one that is named may be gone or recorded anew.
        predecessor = min(positions.get(version.follows or "", last_earlier), last_earlier)
        successors[predecessor].append(position)

    ordered = []
    ready: list[tuple[_LabelRank, int]] = []
    position = -1
    for _ in by_counter:
        for successor in successors[position]:
            heappush(ready, (_rank_label(by_counter[successor].label), successor))
        _, position = heappop(ready)
        ordered.append(by_counter[position])
    return ordered


def _rank_label(label: str) -> _LabelRank:
    """Return a key that sorts labels as people number releases: 1.9, v1.10, 2.0rc1, 2.0."""
    text = re.sub(r"^v(?=[0-9])", "", label.casefold())
    parts = []
    for part in re.findall(r"[0-9]+|[^\W0-9_]+", text):
        if part.isascii() and part.isdigit():
            digits = part.lstrip("0")
            parts.append((_NUMBER, len(digits), digits))
        elif part in _PRE_RELEASES:
            parts.append((_PRE_RELEASE, _PRE_RELEASES.index(part), ""))
        else:
            parts.append((_WORD, 0, part))
    return [*parts, (_END, 0, "")], label
