"""The measurements that an audit finds removed or changed, however their files were saved."""

import fnmatch
import re
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
from msgspec.structs import replace

from pytest_msd.cases.case import Case, Config, Variable
from pytest_msd.change.snapshot import key_rows, positions
from pytest_msd.cli.audit.git import Snapshot
from pytest_msd.config.loosened import Loosening
from pytest_msd.errors import InputError, plural
from pytest_msd.pairing.measurements import Measurements
from pytest_msd.pairing.replicates import Measured, measured_values
from pytest_msd.pairing.sample import Sample
from pytest_msd.sources import open_measured
from pytest_msd.spelling import fold_spelling
from pytest_msd.store.baseline import Baseline
from pytest_msd.tables.table import Array, Floats, Mask
from pytest_msd.tables.times import dates_as_days

_CALIBRATION = "the use for calibration"
_WILD = re.compile(r"\{[^{}/]*\}|\*\*/|\[[^\]/]*\]|[\[*?]")


def changed_measurements(snapshot: Snapshot, old: Config, new: Config) -> Iterator[Loosening]:
    """Yield the points that are gone or whose values differ. New points are no loosening."""
    for name, before in old.cases.items():
        after = new.cases.get(name)
        if after is None or sorted(map(fold_spelling, before.keys)) != sorted(
            map(fold_spelling, after.keys)
        ):
            continue
        was, now = _source(snapshot, before), _source(snapshot, after)
        if files := _matching(was, snapshot.files):
            if was != now or before.measured != after.measured or _matching(was, snapshot.changed):
                snapshot.restore(files)
                yield from _of_case(before, after)
        elif any(was.startswith(f"{module}/") for module in snapshot.changed & snapshot.files):
            yield Loosening(name, "the submodule that holds its measurements was changed")


def untracked_measurements(snapshot: Snapshot, old: Config) -> list[str]:
    """Return the paths of the measurements that the commit does not hold."""
    cases = {case.measured.path: case for case in old.cases.values()}
    return [
        p for p, case in cases.items() if not _matching(_source(snapshot, case), snapshot.files)
    ]


def beside(measurements: Measurements, measured: Measured, name: str | None) -> Floats | None:
    """Return another column at some points, if it is one of the measurements'."""
    table = measurements.table
    if name is None or (own := table.find(name)) is None:
        return None
    return measured.means(dates_as_days(table.read(numbers=[own]).numbers[own])[measured.rows])


def _source(snapshot: Snapshot, case: Case) -> str:
    with suppress(OSError):
        return snapshot.name(case.folder / case.measured.path.replace("\\", "/")) or ""
    return ""


def _matching(source: str, names: set[str]) -> list[str]:
    """Return at least the files that a source reads. The reader then picks among them."""
    if not _WILD.search(source):
        return [source] if source in names else []
    return fnmatch.filter(names, _WILD.sub("*", source))


def _of_case(before: Case, after: Case) -> Iterator[Loosening]:
    variables = {variable.name: variable for variable in after.variables}
    try:
        old, new = (
            Measurements(replace(case, aggregate=None), open_measured(case))
            for case in (before, after)
        )
        for was in before.variables:
            if now := variables.get(was.name):
                for text in _of_variable(_sample(old, was), _sample(new, now)):
                    yield Loosening(f"{before.name}/{was.name}", text)
    except InputError as error:
        fault = str(error).partition("\n")[0]
        yield Loosening(before.name, f"its measurements were changed, and cannot be read: {fault}")


def _sample(measurements: Measurements, variable: Variable) -> Sample:
    measured = measured_values(measurements, variable)
    return Sample(measurements, replace(variable, transform=None), measured, None)


def _of_variable(old: Sample, new: Sample) -> Iterator[str]:
    keys = old.measurements.case.keys
    today = Baseline(settings={}, statistics={}, measurements="", rms=0)
    today.columns, today.rows = list(new.measurements.case.keys), key_rows(new)
    found = positions(today, keys, key_rows(old))
    kept = found >= 0

    def finding(mask: Mask, what: str) -> Iterator[str]:
        if mask.any():
            points = plural(len(mask), "measured point")
            yield f"{what} {int(mask.sum())} of its {points}, such as {old.key(int(mask.argmax()))}"

    yield from finding(~kept, "removed")
    before, after = _traits(old), _traits(new)
    told = ~kept
    if old.measurements.case.calibration != new.measurements.case.calibration:
        # The changed key is listed already, and the file is not to blame.
        before.pop(_CALIBRATION, None)
    for what in filter(after.__contains__, before):
        differs = np.zeros(len(kept), bool)
        differs[kept] = _differ(before[what][kept], after[what][found[kept]])
        yield from finding(differs & ~told, f"changed {what} at")
        told |= differs


def _traits(sample: Sample) -> dict[str, Array]:
    """Return all that the measurements say about each point, by what a finding calls it."""
    measurements, cells = sample.measurements, sample.cells
    fitted = measurements.fitted
    traits = {
        "the number of replicates": cells.count,
        "the value": cells.mean,
        "the scatter": cells.variance,
        _CALIBRATION: None if fitted is None else fitted[sample.points],
        "the weight": beside(measurements, sample.source, measurements.case.weights),
        "the naive prediction": beside(measurements, sample.source, sample.variable.naive),
    }
    for name, codes, labels in measurements.partitions:
        traits[f"the group by {name}"] = np.array(list(map(fold_spelling, labels)))[
            codes[sample.points]
        ]
    return {what: values for what, values in traits.items() if values is not None}


def _differ(old: Array, new: Array) -> Mask:
    if old.dtype.kind != "f":
        return np.asarray(old != new)
    # A spreadsheet that saves the file again keeps 15 digits.
    return ~np.isclose(old, new, rtol=1e-12, atol=0, equal_nan=True)
