"""Finding msd.yaml, and turning it into cases."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatch
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from pytest_msd.cases.case import Case, Config
from pytest_msd.cases.kinds import MOST_VALUES, ConfigError, Fields, Step, dotted
from pytest_msd.config.conflicts import conflicts
from pytest_msd.config.document import MOST_BYTES, Document, count_values
from pytest_msd.config.layout import CASE, FILE, build_case
from pytest_msd.errors import InputError
from pytest_msd.rules.drift_keys import has_drift

_NOT_SEARCHED = ("*.egg", ".*", "_darcs", "build", "CVS", "dist", "node_modules", "venv", "{arch}")
"""The folders that pytest skips by default."""


def find_config(start: Path, stop: Path | None = None) -> Path | None:
    """Return the nearest msd.yaml, or None if there is none.

    Args:
        start: The file or folder from which to search upwards.
        stop: The last folder to search. The default is the top of the file system.
    """
    start = start.absolute()
    for folder in (start, *start.parents):
        path = folder / "msd.yaml"
        if path.is_file():
            return path
        if stop is not None and folder == stop.absolute():
            break
    return None


def configs_below(start: Path, skipped: Sequence[str] = _NOT_SEARCHED) -> Iterator[Path]:
    """Yield each msd.yaml in a folder and those under it, but not inside Python environments.

    Args:
        start: The folder.
        skipped: Patterns for the names of other folders to leave out.
    """
    for folder, subfolders, files in os.walk(start):
        # os.walk enters only the folders that are left in this list.
        if "pyvenv.cfg" in files or "conda-meta" in subfolders:
            subfolders.clear()
        for pattern in skipped:
            subfolders[:] = [name for name in subfolders if not fnmatch(name, pattern)]
        if "msd.yaml" in files:
            yield Path(folder, "msd.yaml")


def load_config(path: Path, shown: str) -> Config:
    """Read a YAML file.

    Args:
        path: The file.
        shown: What messages call it.

    Raises:
        InputError: If it cannot be read, or has a fault.
    """
    try:
        with path.open("rb") as file:
            # One byte more is enough to show that it is too large.
            data = file.read(MOST_BYTES + 1)
    except OSError as error:
        fault = "it is a folder" if path.is_dir() else (error.strerror or str(error)).lower()
        raise InputError(
            f"{shown}: cannot be read ({fault}). Give the path of an msd.yaml."
        ) from None
    return parse_config(data, path, shown)


# A run asks for its files again at its end, to see what it has left out.
@lru_cache(maxsize=16)
def parse_config(data: bytes, path: Path, shown: str) -> Config:
    """Read the bytes of a YAML file.

    Args:
        data: Its bytes.
        path: Where it is, was or will be. The paths in it are relative to this one's folder.
        shown: What messages call it.

    Raises:
        InputError: For its first fault, with the line and the key.
    """
    document = Document(data, shown)
    try:
        fields = FILE.read(document.content)
    except ConfigError as fault:
        raise InputError(f"{document.place(*fault.path)}: {fault}") from None
    defaults = fields.get("defaults") or {}
    if defaults:
        _refuse_too_many_defaults(document, case_count=len(fields["cases"]))
    folder = path.parent
    cases = {}
    for name, own in fields["cases"].items():
        inherited = frozenset(defaults.keys() - own.keys())
        place = partial(_place_in_file, document, name, inherited)
        cases[name] = _build_valid_case(name, own, defaults, folder, place, gated=True)
    overall_drift = fields.get("overall")
    if overall_drift is not None and not _has_any_drift(cases.values()):
        raise InputError(
            f"{document.place('overall')}: no variable has 'drift', so there is no baseline to set "
            "the run against. Add it, as in `defaults: {drift: {total: 100%, group: off}}`."
        )
    return Config(path, cases, overall_drift)


def _has_any_drift(cases: Iterable[Case]) -> bool:
    return any(has_drift(case, variable) for case in cases for variable in case.variables)


def parse_case(
    name: str,
    mapping: Mapping[str, Any],
    folder: Path,
    *,
    gated: bool = True,
    place: Callable[..., str] | None = None,
) -> Case:
    """Read a case from Python values.

    Args:
        name: The case's name.
        mapping: Its keys, as msd.yaml would have them.
        folder: The folder to which its paths are relative.
        gated: Whether every variable must have a rule that can fail it.
        place: Names a place in the case for a message, given its keys. By default they are listed.

    Raises:
        InputError: For its first fault, with the key.
    """
    place = place or partial(_place_in_mapping, name)
    try:
        own = CASE.read(mapping)
    except ConfigError as fault:
        raise InputError(f"{place(*fault.path)}: {fault}") from None
    return _build_valid_case(name, own, {}, folder, place, gated)


def _refuse_too_many_defaults(document: Document, case_count: int) -> None:
    if count_values(document.content["defaults"]) * case_count > MOST_VALUES:
        raise InputError(
            f"{document.place('defaults')}: copied into every case, they pass the limit of "
            f"{MOST_VALUES:,} values. Split the cases among several folders."
        )


def _build_valid_case(
    name: str, own: Fields, defaults: Fields, folder: Path, place: Callable[..., str], gated: bool
) -> Case:
    """Build a case from its own keys and the defaults, and refuse keys that conflict."""
    try:
        case = build_case(name, own, defaults, folder, place)
        first_conflict = next(conflicts(case, gated), None)
        if first_conflict is not None:
            raise first_conflict
    except ConfigError as fault:
        raise InputError(f"{place(*fault.path)}: {fault}") from None
    return case


def _place_in_file(document: Document, name: str, inherited: frozenset[str], *path: Step) -> str:
    """Say where a key of a case was written: under the case or, if inherited, under 'defaults'."""
    if path and path[0] in inherited:
        return f"{document.place('defaults', *path)} (in {dotted(('cases', name))})"
    return document.place("cases", name, *path)


def _place_in_mapping(name: str, *path: Step) -> str:
    return dotted((name, *path))
