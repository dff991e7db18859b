"""Which columns pair the rows of the two files.

Text, and names such as 'date' or 'year', are keys unless they say nothing new. Any other column
must earn it: the pairs need it, and it matches as a key does and a variable does not.
"""

import shlex
from collections import defaultdict
from collections.abc import Collection, Iterator

from pytest_msd.cli.guessing.joining import NUMBERS, Columns, Files, Join, Key
from pytest_msd.cli.guessing.names import has_role, is_key_name, words
from pytest_msd.cli.guessing.sides import question
from pytest_msd.errors import listing
from pytest_msd.pairing.repeats import contrast
from pytest_msd.tables.labels import label_texts

_KEY_LIKE = 0.8
"""The share of either side's rows that an unnamed key must keep matched."""


def shared_columns(files: Files) -> dict[str, str]:
    """Return the columns that have one name on both sides."""
    measured, simulated = files.measured, files.simulated
    exact = set(measured.names) & set(simulated.names)
    found = {name: simulated.table.find(name) for name in measured.names}
    return {name: own for name, own in found.items() if own and (name in exact or own not in exact)}


def guess_keys(files: Files, variables: Collection[str], runs: int) -> dict[str, str]:
    """Return the keys. `variables` cannot be among them, and a point may have `runs` rows."""
    shared = shared_columns(files)
    possible = {**shared, **_named_otherwise(files, shared)}
    possible = {name: own for name, own in possible.items() if name not in variables}
    keys = _plain_keys(files, possible)
    keys = _completed(files, keys, possible, runs)
    if not keys:
        raise question(
            f"no column pairs the rows of {files.measured.origin} "
            f"({listing(files.measured.names)}) with those of {files.simulated.origin} "
            f"({listing(files.simulated.names)}). Name the keys, with the output's names where "
            "they differ:",
            "  --keys site date=Time",
        )
    _refuse_simulated_labels(files, keys, runs)
    return {name: keys[name] for name in files.measured.names if name in keys}


def refuse_repeated_output(files: Files, join: Join, runs: int) -> None:
    """Stop if the keys leave several rows of output for one point."""
    if join.rows_per_point[point := int(join.rows_per_point.argmax())] > runs:
        first, second = files.simulated.rows[join.found == point][:2].tolist()
        raise question(
            f"{files.simulated.origin} has two rows for {join.points.key(point)}.",
            contrast(files.simulated.table, first, second),
            "Write one row for each point, or say what the column that differs is:",
            "  --keys MEASURED=SIMULATED ...          a key; name all the keys",
            "  --simulated-with where=COLUMN:VALUE    a choice, of which one was measured",
            "  --members COLUMN                       the runs of a stochastic model",
        )


def _named_otherwise(files: Files, shared: Columns) -> dict[str, str]:
    """Find 'yr' for 'year', and columns that have two names but the same values."""
    measured, simulated = files.measured, files.simulated
    ours = [name for name in measured.names if name not in shared]
    theirs = [name for name in simulated.names if name not in shared.values()]
    alike = {words(own): own for own in theirs}
    found = {n: alike[words(n)] for n in ours if is_key_name(n) and words(n) in alike}
    dated = any(has_role(n, "moment") for n in measured.of_kind(["date"], [*shared, *found]))
    for name in measured.of_kind(["text"] if dated else ["text", "date"], ours):
        if name in found:
            continue
        free = [own for own in theirs if own not in found.values()]
        rivals = defaultdict(list)
        for own in simulated.of_kind([measured.kind(name)], free):
            key = files.key(name, own)
            if (share := max((~key.lacking()).mean(), (key.simulated >= 0).mean())) > 0:
                rivals[share].append(own)
        if best := rivals[max(rivals, default=0)]:
            timed = measured.kind(name) == "date" and any(map(is_key_name, [name, *best]))
            if timed or max(rivals) >= _KEY_LIKE:
                found[name] = best[0]
    for name in filter(measured.has_few_values, measured.of_kind(["float"], ours)):
        # Whole numbers coincide by chance, but a set of depths such as 0.1 and 0.35 does not.
        free = simulated.of_kind(["float"], (own for own in theirs if own not in found.values()))
        same = [own for own in free if not files.key(name, own).lacking().any()]
        if len(same) == 1:
            found.setdefault(name, same[0])
    return found


def _plain(files: Files, possible: Columns) -> Iterator[tuple[str, str]]:
    """Yield the dates, the text and the columns that are named as keys, in that order."""
    measured = files.measured
    named = [n for n, own in possible.items() if is_key_name(n) or is_key_name(own)]
    dates = measured.of_kind(["date"], named)
    text = [
        name
        for name in measured.of_kind(["text"], possible)
        if name in named or _is_label(files, name, possible[name])
    ]
    # Beside a date, 'day' may well count from another start on each side.
    rest = [name for name in named if not (dates and has_role(name, "calendar"))]
    for name in dict.fromkeys([*dates, *text, *rest]):
        if measured.kind(name) != "empty":
            yield name, possible[name]


def _is_label(files: Files, name: str, own: str) -> bool:
    """Against whole numbers, '007' is a code, but '12 (est.)' is a slip in a variable."""
    kind = files.simulated.kind(own)
    codes = kind == "whole" and all(map(str.isdigit, label_texts(files.measured.labels(name))))
    return (codes or kind == "text") and bool(files.key(name, own).labels.codes.min() >= 0)


def _plain_keys(files: Files, possible: Columns) -> dict[str, str]:
    keys: dict[str, str] = {}
    now = files.join(keys)
    for name, own in _plain(files, possible):
        then = files.join(keys | {name: own})
        if not then.matched.any():
            ours, theirs = (
                label_texts(files.measured.labels(name)),
                label_texts(files.simulated.labels(own)),
            )
            raise question(
                f"no row pairs: {name!r} is {listing(ours, 3)} in {files.measured.origin}, but "
                f"{listing(theirs, 3) or 'empty'} in {files.simulated.origin}. Check that the "
                "files belong together. If that column is no key, name those that are with --keys."
            )
        told = is_key_name(name) and not (keys and has_role(name, "moment", "calendar"))
        if told or then.counts() != now.counts():
            keys[name], now = own, then
    return keys


def _completed(files: Files, plain: Columns, possible: Columns, runs: int) -> dict[str, str]:
    """Add numbers and dates for as long as either side repeats its keys."""
    keys, now = dict(plain), files.join(plain)
    values = files.measured.of_kind([*NUMBERS, "date"], files.measured.names)
    while not keys or now.rows_per_point.max() > runs or now.points.size < len(now.matched):
        free = [name for name in values if name not in keys]
        ranks = {
            name: _rank(name, then)
            for name in (free if len(free) > 1 else ())  # One must be left to score.
            if name in possible
            and (key := files.key(name, possible[name])).labels.codes.min() >= 0
            and _earns(name, key, now, then := files.join(keys | {name: possible[name]}), runs)
        }
        if not ranks:
            break
        best = min(ranks, key=ranks.__getitem__)
        keys[best] = possible[best]
        now = files.join(keys)
    for name in [name for name in keys if name not in plain]:
        rest = {other: own for other, own in keys.items() if other != name}
        if rest and _suffice(fewer := files.join(rest), now, runs):
            keys, now = rest, fewer
    return keys


def _earns(name: str, key: Key, now: Join, then: Join, runs: int) -> bool:
    """Tell whether the column that leads from one join to the other acts as a key."""
    measured = then.matched.sum() / max(now.matched.sum(), 1)
    simulated = then.rows_per_point.sum() / max(now.rows_per_point.sum(), 1)
    splits = then.points.size > now.points.size
    if now.rows_per_point.max() > runs:
        sharper = then.rows_per_point.max() < now.rows_per_point.max()
        return bool((sharper or splits) and max(measured, simulated) >= _KEY_LIKE)
    # The measurements alone repeat: replicates, unless the output is for some levels of a factor.
    if not (splits and simulated == 1 and key.lacking()[now.matched & ~then.matched].all()):
        return False
    if then.points.size < now.points.size * len(key.labels.values):
        raise question(
            f"cannot tell whether {name!r} is a treatment, of which the output has only some "
            "levels, or a variable with replicates. Name the keys with --keys."
        )
    return True


def _rank(name: str, join: Join) -> tuple[bool, int, float]:
    """Prefer what keeps most rows matched, and then what a model would step through evenly.

    A row number matches perfectly and means nothing, so it is the last resort.
    """
    sizes = join.rows_per_point[join.rows_per_point > 0]
    return has_role(name, "serial"), -int(join.matched.sum()), float(sizes.max() / sizes.mean())


def _suffice(fewer: Join, all_keys: Join, runs: int) -> bool:
    return bool(fewer.rows_per_point.max() <= runs and fewer.points.size == all_keys.points.size)


def _refuse_simulated_labels(files: Files, keys: Columns, runs: int) -> None:
    """Keep a result such as a growth stage from dropping just the rows where it is wrong."""
    join = files.join(keys)
    if len(keys) == 1 or join.matched.all():
        return
    for name in keys:
        rest = {other: own for other, own in keys.items() if other != name}
        fewer = files.join(rest)
        lost = fewer.matched & ~join.matched
        if _suffice(fewer, join, runs) and not files.key(name, keys[name]).lacking()[lost].all():
            raise question(
                f"the rows pair on {', '.join(rest)}, but then {name!r} differs in {lost.sum()} "
                "of them. Say whether it is a key:",
                f"  --keys {shlex.join(keys)}",
                f"  --keys {shlex.join(rest)}",
            )
