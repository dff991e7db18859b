"""Finding msd.yaml, and turning it into cases."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from typing import Any

from pytest_msd.cases.case import Case, Config
from pytest_msd.cases.kinds import MOST_VALUES, ConfigError, Fields, Step, dotted
from pytest_msd.config.conflicts import conflicts
from pytest_msd.config.document import MOST_BYTES, Document, weight
from pytest_msd.config.layout import CASE, FILE, build_case
from pytest_msd.errors import InputError

_NOT_SEARCHED = ("*.egg", ".*", "_darcs", "build", "CVS", "dist", "node_modules", "venv", "{arch}")
"""The folders that pytest skips by default."""


def find_config(start: Path, stop: Path | None = None) -> Path | None:
    """Return the nearest msd.yaml, from a file or folder up to `stop`, which is also searched."""
    start = start.absolute()
    for folder in (start, *start.parents):
        if (path := folder / "msd.yaml").is_file():
            return path
        if stop is not None and folder == stop.absolute():
            break
    return None


def configs_below(start: Path, skipped: Sequence[str] = _NOT_SEARCHED) -> Iterator[Path]:
    """Yield each msd.yaml in a folder and those under it, but for environments and `skipped`."""
    for folder, folders, files in os.walk(start):
        ignored = "pyvenv.cfg" in files or "conda-meta" in folders
        folders[:] = [f for f in folders if not (ignored or any(fnmatch(f, p) for p in skipped))]
        if "msd.yaml" in files:
            yield Path(folder, "msd.yaml")


def load_config(path: Path, shown: str) -> Config:
    """Read a YAML file. Messages call it `shown`."""
    try:
        with path.open("rb") as file:
            data = file.read(MOST_BYTES + 1)
    except OSError as error:
        fault = "it is a folder" if path.is_dir() else (error.strerror or str(error)).lower()
        raise InputError(
            f"{shown}: cannot be read ({fault}). Give the path of an msd.yaml."
        ) from None
    return parse_config(data, path, shown)


def parse_config(data: bytes, path: Path, shown: str) -> Config:
    """Read the bytes of a YAML file that is, or was, at `path`."""
    document = Document(data, shown)
    try:
        fields = FILE.read(document.content)
    except ConfigError as fault:
        raise InputError(f"{document.place(*fault.path)}: {fault}") from None
    defaults, folder = fields.get("defaults") or {}, path.parent
    if defaults and weight(document.content["defaults"]) * len(fields["cases"]) > MOST_VALUES:
        raise InputError(
            f"{document.place('defaults')}: copied into every case, they pass the limit of "
            f"{MOST_VALUES:,} values. Split the cases among several folders."
        )
    cases = {}
    for name, own in fields["cases"].items():
        place = partial(_place_in_file, document, name, frozenset(defaults.keys() - own.keys()))
        cases[name] = _checked(name, own, defaults, folder, place, gated=True)
    return Config(path, cases)


def parse_case(name: str, mapping: Mapping[str, Any], folder: Path, *, gated: bool = True) -> Case:
    """Read a case from Python values. Unless it is `gated`, a variable need have no check."""
    return _checked(name, CASE.alone(name, mapping), {}, folder, partial(_place_alone, name), gated)


def _checked(
    name: str, own: Fields, defaults: Fields, folder: Path, place: Callable[..., str], gated: bool
) -> Case:
    try:
        case = build_case(name, own, defaults, folder, place)
        if fault := next(conflicts(case, gated), None):
            raise fault
    except ConfigError as error:
        raise InputError(f"{place(*error.path)}: {error}") from None
    return case


def _place_in_file(document: Document, name: str, inherited: frozenset[str], *path: Step) -> str:
    if path and path[0] in inherited:
        return f"{document.place('defaults', *path)} (in {dotted(('cases', name))})"
    return document.place("cases", name, *path)


def _place_alone(name: str, *path: Step) -> str:
    return dotted((name, *path))
