"""Which columns are scored, and against which."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from pytest_msd.cli.guessing import names
from pytest_msd.cli.guessing.joining import NUMBERS, Columns, Files, Join
from pytest_msd.cli.guessing.keys import shared_columns
from pytest_msd.cli.guessing.sides import question
from pytest_msd.errors import listing

_VALUES = (*NUMBERS, "date", "faulty")
"""A faulty column is kept, so that its fault is shown and no variable is lost to it."""


class Scored(NamedTuple):
    """The columns of one variable. Several measured ones are its replicates."""

    measured: Sequence[str]
    simulated: str

    @property
    def name(self) -> str:
        """What the variable is called."""
        return self.measured[0] if len(self.measured) == 1 else self.simulated


def marked_pairs(files: Files) -> list[Scored]:
    """Return pairs such as Q_obs and Q_sim, and HWAMM and HWAMS of DSSAT's Evaluate.OUT."""
    ours, theirs = files.measured.names, files.simulated.names
    if files.measured.table.format == "dssat":
        twins = {name: f"{name[:-1]}S" for name in ours if name.endswith("M")}
        pairs = [
            Scored([name], own) for name, own in twins.items() if own in ours and own in theirs
        ]
    else:
        marked = files.simulated.of_kind(_VALUES, filter(names.says_simulated, theirs))
        pairs = _by_stem([name for name in ours if name not in marked], marked)
    return [pair for pair in pairs if _holds_values(files, pair)]


def guess_variables(
    files: Files, join: Join, taken: Columns, marked: Sequence[Scored], assumed: list[str]
) -> list[Scored]:
    """Return the variables. `taken` are the columns that already have a role."""
    shared = {
        name: own
        for name, own in shared_columns(files).items()
        if name not in taken and not any(name in (*p.measured, p.simulated) for p in marked)
    }
    differing, copies = _shared_variables(files, join, shared, assumed)
    pairs = [*marked, *differing]
    used = {*taken, *taken.values(), *shared, *shared.values()}
    used |= {name for pair in pairs for name in (*pair.measured, pair.simulated)}
    ours, theirs = (
        side.of_kind(_VALUES, (n for n in side.names if n not in used and _could_vary(n)))
        for side in (files.measured, files.simulated)
    )
    pairs += _by_stem(ours, theirs)
    if not pairs and (last := _last_pair(ours, theirs)):
        assumed.append(f"{last.simulated!r} is the only column left in the output to score.")
        pairs = [last]
    if not pairs and not ours and not files.are_one():
        assumed.append("The output is meant to equal the measurements exactly, as it does.")
        pairs, copies = copies, []
    if copies and not files.are_one():
        shown = listing(pair.name for pair in copies)
        assumed.append(f"Equal on both sides, so taken for inputs and not scored: {shown}.")
    if pairs := _with_output(files, join, pairs, assumed):
        return pairs
    raise question(
        f"cannot tell which column of {files.measured.origin} "
        f"({listing(ours or files.measured.names)}) to score against which of "
        f"{files.simulated.origin} ({listing(theirs or files.simulated.names)}). Pair them:",
        "  --variables MEASURED=SIMULATED",
        "  --variables REP1,REP2,REP3=SIMULATED    if several columns are replicates",
    )


def summary_columns(files: Files, pair: Scored, alone: bool) -> dict[str, Any]:
    """Return the 'sd' and 'count' of a variable whose measurements are means, if it has both."""
    side, found = files.measured, {}
    own = [name for name in side.names if name != pair.name and name not in files.simulated.names]
    for key in ("sd", "count"):
        stems = {names.summarised_stem(name, key): name for name in side.of_kind(NUMBERS, own)}
        bare = stems.get("") if alone or key == "count" else None
        if not (name := stems.get(names.measured_stem(pair.name), bare)):
            return {}
        found[key] = name
    rows = ~np.isnan(side.numbers(pair.name))
    sd, count = (side.numbers(name)[rows] for name in found.values())
    return found if ((count == 1) | ((count > 1) & (count % 1 == 0) & (sd >= 0))).all() else {}


def _shared_variables(
    files: Files, join: Join, shared: Columns, assumed: list[str]
) -> tuple[list[Scored], list[Scored]]:
    """Return the columns of one name that differ between the sides, and those that do not."""
    differing: list[Scored] = []
    copies: list[Scored] = []
    labels = []
    for name, own in shared.items():
        pair = Scored([name], own)
        if _could_vary(name) and _holds_values(files, pair):
            (copies if _agree(files, join, pair) else differing).append(pair)
        elif {files.measured.kind(name), files.simulated.kind(own)} <= set(NUMBERS):
            labels += [] if _agree(files, join, pair) else [name]
    if labels:
        assumed.append(f"Taken for labels and not scored, though they differ: {listing(labels)}.")
    return differing, copies


def _could_vary(name: str) -> bool:
    return not (names.is_key_name(name) or names.has_role(name, "serial", "replicate"))


def _holds_values(files: Files, pair: Scored) -> bool:
    """Text against numbers counts, since it is a variable with cells such as '<0.1'."""
    kinds = (files.measured.kind(pair.measured[0]), files.simulated.kind(pair.simulated))
    return kinds[0] != "empty" and (kinds[0] in _VALUES or kinds[1] in NUMBERS)


def _agree(files: Files, join: Join, pair: Scored) -> bool:
    measured, simulated = files.paired(join, pair.name, pair.simulated)
    return bool(len(measured) and np.allclose(measured, simulated, rtol=1e-9, atol=0))


def _by_stem(ours: Iterable[str], theirs: Iterable[str]) -> list[Scored]:
    """Pair the names that are the same but for marks and units, wherever that is one-to-one."""
    ours = list(ours)
    single, wide = _grouped(ours, names.measured_stem), _grouped(ours, names.replicated_stem)
    pairs = []
    for stem, own in _grouped(theirs, names.simulated_stem).items():
        marked = list(filter(names.says_measured, single[stem]))
        if len(own) == 1 and len(wide[stem]) > 1:
            pairs.append(Scored(wide[stem], own[0]))
        elif len(own) == 1 and len(measured := marked or single[stem]) == 1:
            pairs.append(Scored(measured, own[0]))
    return pairs


def _grouped(columns: Iterable[str], stem: Callable[[str], str | None]) -> dict[Any, list[str]]:
    groups = defaultdict(list)
    for name in columns:
        groups[stem(name)].append(name)
    return groups


def _last_pair(ours: Sequence[str], theirs: Sequence[str]) -> Scored | None:
    summaries = {
        n for n in ours for k in ("sd", "count") if names.summarised_stem(n, k) is not None
    }
    ours = [name for name in ours if name not in summaries] or ours
    wide = [name for name in ours if names.replicated_stem(name) == ""]
    measured = wide if len(wide) > 1 else ours if len(ours) == 1 else None
    return Scored(measured, theirs[0]) if measured and len(theirs) == 1 else None


def _with_output(files: Files, join: Join, pairs: list[Scored], assumed: list[str]) -> list[Scored]:
    """Leave out what was never simulated where it was measured, unless that is everything."""

    def values(pair: Scored) -> Iterator[bool]:
        for name in pair.measured:
            yield not np.isnan(files.paired(join, name, pair.simulated)[1]).all()

    kept = [pair for pair in pairs if any(values(pair))] or pairs
    if left := [pair.name for pair in pairs if pair not in kept]:
        assumed.append(f"Not scored, since no measurement of them has output: {listing(left)}.")
    return kept
