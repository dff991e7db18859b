"""The measurements that an audit finds removed or changed, however their files were saved."""

import fnmatch
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

import numpy as np
from msgspec.structs import replace

from pytest_msd.cases.case import Case, Config, Variable
from pytest_msd.change.matching_keys import find_stored_rows
from pytest_msd.change.snapshot import take_keys
from pytest_msd.cli.audit.git import Snapshot
from pytest_msd.config.loosened import Loosening
from pytest_msd.errors import InputError, plural
from pytest_msd.pairing.extra_columns import measured_column_at
from pytest_msd.pairing.measurements import Measurements
from pytest_msd.pairing.replicates import Measured, measured_values
from pytest_msd.pairing.sample import Sample
from pytest_msd.rules.skill import NAIVE
from pytest_msd.sources import open_measured
from pytest_msd.spelling import fold_spelling
from pytest_msd.tables.table import Array, Floats, Mask

_CALIBRATION = "the use for calibration"
_WILD = re.compile(r"\{[^{}/]*\}|\*\*/|\[[^\]/]*\]|[\[*?]")


def find_changed_measurements(snapshot: Snapshot, old: Config, new: Config) -> Iterator[Loosening]:
    """Yield the points that are gone or whose values differ. New points are no loosening."""
    for name, before in old.cases.items():
        after = new.cases.get(name)
        if after is None or _fold_keys(before) != _fold_keys(after):
            continue
        source = _name_source(snapshot, before)
        new_source = _name_source(snapshot, after)
        old_files = _match_files(source, snapshot.old_paths)
        new_files = _match_files(new_source, snapshot.new_paths)
        # Baselines are scored against today's measurements, even if those did not change.
        snapshot.complete(filter(None, new_files.values()))

        yield from _find_unseen_changes(snapshot, name, source, old_files)
        stored = snapshot.files.intersection(old_files.values())
        is_read_alike = before.measured == after.measured and old_files == new_files
        if stored and (not is_read_alike or stored & snapshot.changed):
            snapshot.restore(stored)
            yield from _compare_cases(before, after)


def _find_unseen_changes(
    snapshot: Snapshot, case: str, source: str, files: Mapping[str, str | None]
) -> Iterator[Loosening]:
    """Yield what has changed on the way to measurements that the commit does not hold."""
    paths = [source, *filter(None, files.values())]
    for submodule in snapshot.submodules & snapshot.changed:
        if any(_leads_into(path, submodule) for path in paths):
            yield Loosening(case, "the submodule that holds its measurements was changed")
            break
    for link, target in files.items():
        if target not in snapshot.files and link in snapshot.changed:
            yield Loosening(case, f"the link {link} was changed, and what it led to is not in git")


def _leads_into(source: str, folder: str) -> bool:
    """Tell whether a path or a pattern could name a file in a folder."""
    for wanted, name in zip(source.split("/"), folder.split("/"), strict=False):
        if wanted == "**":
            return True
        if wanted != name and not fnmatch.fnmatch(name, _WILD.sub("*", wanted)):
            return False
    return source.count("/") > folder.count("/")


def list_untracked_measurements(snapshot: Snapshot, old: Config) -> list[str]:
    """Return the paths of the measurements that the commit does not hold, or not all of."""
    cases = {case.measured.path: case for case in old.cases.values()}
    untracked = []
    for path, case in cases.items():
        files = _match_files(_name_source(snapshot, case), snapshot.old_paths)
        if not files or not snapshot.files.issuperset(files.values()):
            untracked.append(path)
    return untracked


def find_measured_column(
    measurements: Measurements, variable: Variable, measured: Measured, name: str | None
) -> Floats | None:
    """Return another column at some points, if it is one of the measurements'."""
    if name is None or measurements.table.find(name) is None:
        return None
    return measured_column_at(measurements, variable, measured, name)


def _fold_keys(case: Case) -> list[str]:
    return sorted(fold_spelling(key) for key in case.keys)


def _name_source(snapshot: Snapshot, case: Case) -> str:
    """Return the path of a case's measurements as git names it, or '' if it is outside."""
    with suppress(OSError):
        return snapshot.name(case.folder / case.measured.path.replace("\\", "/")) or ""
    return ""


def _match_files(source: str, paths: Mapping[str, str | None]) -> dict[str, str | None]:
    """Return at least the paths that a source reads. The reader then picks among them."""
    matches = [source] if source in paths else []
    if _WILD.search(source):
        matches = fnmatch.filter(paths, _WILD.sub("*", source))
    return {path: paths[path] for path in matches}


def _compare_cases(before: Case, after: Case) -> Iterator[Loosening]:
    new_variables = {variable.name: variable for variable in after.variables}
    try:
        old = Measurements(replace(before, aggregate=None), open_measured(before))
        new = Measurements(replace(after, aggregate=None), open_measured(after))
        for variable in before.variables:
            if variable.name not in new_variables:
                continue
            samples = _take_sample(old, variable), _take_sample(new, new_variables[variable.name])
            for text in _compare_samples(*samples):
                yield Loosening(f"{before.name}/{variable.name}", text)
    except InputError as error:
        fault = str(error).partition("\n")[0]
        yield Loosening(before.name, f"its measurements were changed, and cannot be read: {fault}")


def _take_sample(measurements: Measurements, variable: Variable) -> Sample:
    measured = measured_values(measurements, variable)
    # A date that is moved by a whole year has changed too.
    measured = measured._replace(day_zero=None)
    return Sample(measurements, replace(variable, transform=None), measured, None)


def _compare_samples(old: Sample, new: Sample) -> Iterator[str]:
    positions = find_stored_rows(
        take_keys(new.measurements, new.source), take_keys(old.measurements, old.source)
    )
    is_kept = positions >= 0

    def describe(mask: Mask, what: str) -> Iterator[str]:
        if mask.any():
            points = plural(len(mask), "measured point")
            yield f"{what} {int(mask.sum())} of its {points}, such as {old.key(int(mask.argmax()))}"

    yield from describe(~is_kept, "removed")
    before = _list_traits(old)
    after = _list_traits(new)
    if old.case.calibration != new.case.calibration:
        # The changed key is listed already, and the file is not to blame.
        before.pop(_CALIBRATION, None)
    is_told = ~is_kept
    for trait in before:
        if trait not in after:
            continue
        differs = np.zeros(len(is_kept), bool)
        differs[is_kept] = _differ(before[trait][is_kept], after[trait][positions[is_kept]])
        yield from describe(differs & ~is_told, f"changed {trait} at")
        is_told |= differs


def _list_traits(sample: Sample) -> dict[str, Array]:
    """Return all that the measurements say about each point, by what a finding calls it."""
    measurements = sample.measurements
    fitted = measurements.fitted
    source = sample.source
    naive = NAIVE.of(sample.variable)
    variable = sample.variable
    traits = {
        "the number of replicates": sample.replicates.count,
        "the value": sample.replicates.mean,
        "the scatter": sample.replicates.variance,
        "the sign of a limit": None if source.sides is None else source.means(source.sides),
        _CALIBRATION: None if fitted is None else fitted[sample.points],
        "the weight": find_measured_column(measurements, variable, source, sample.case.weights),
        "the date of 'since'": find_measured_column(measurements, variable, source, variable.since),
        "the naive prediction": find_measured_column(measurements, variable, source, naive),
    }
    for partition in measurements.partitions:
        labels = np.array([fold_spelling(label) for label in partition.labels])
        traits[f"the group by {partition.name}"] = labels[partition.codes[sample.points]]
    return {trait: values for trait, values in traits.items() if values is not None}


def _differ(old: Array, new: Array) -> Mask:
    if old.dtype.kind != "f":
        return np.asarray(old != new)
    # A spreadsheet that saves the file again keeps 15 digits.
    return ~np.isclose(old, new, rtol=1e-12, atol=0, equal_nan=True)
