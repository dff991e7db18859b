"""From a path or an object to a table. A file that has not changed is parsed once."""

import os
import time
from itertools import islice
from pathlib import Path
from threading import Lock
from typing import NamedTuple

from pytest_msd.errors import InputError
from pytest_msd.formats.memory import table_of
from pytest_msd.formats.registry import open_file
from pytest_msd.tables.files import File
from pytest_msd.tables.options import DEFAULTS, ReadOptions
from pytest_msd.tables.table import Table

CACHE_BYTES = 256 << 20
CACHE_FILES = 256
_WILD = frozenset("*?[{")
_SETTLED_NS = 3 * 10**9
"""Longer than the coarsest file system's tick, so that a later write must change the stamp."""
_PARSED_PER_BYTE = 12
"""About what split cells cost in memory, for each byte of their file."""


class _Entry(NamedTuple):
    file: File
    table: Table

    def size(self) -> int:
        held = max(len(self.file.data or b""), self.file.taken_whole)
        return _PARSED_PER_BYTE * held + getattr(self.table, "kept_bytes", 0)


_Key = tuple[str, str, ReadOptions]
_cache: dict[_Key, _Entry] = {}
_sizes: dict[_Key, int] = {}
_lock = Lock()


def open_table(path: str | Path, options: ReadOptions = DEFAULTS, folder: Path = Path()) -> Table:
    """Open a file, or all that match a pattern. The path is relative to `folder`."""
    written = os.fspath(path)
    if not written or "\0" in written:
        raise InputError(f"{written!r} is not a path. Name a file.")
    own = str(Path(written).expanduser()) if written.startswith(("~/", "~\\")) else written
    full = folder / own
    if "\\" in written and not os.path.lexists(full):
        # A path that was typed on Windows.
        own = own.replace("\\", "/")
        full = folder / own
    if not _WILD.isdisjoint(written) and not os.path.lexists(full):
        from pytest_msd.tables.globs import open_pattern

        return open_pattern(own, written, options, folder, _open_one)
    return _open_one(full, written, options)


def as_table(data: object, origin: str, options: ReadOptions = DEFAULTS) -> Table:
    """Take a path, a dict of columns, records, a structured array or a data frame."""
    if isinstance(data, Table):
        return data
    if isinstance(data, str | os.PathLike):
        return open_table(os.fspath(data), options)
    return table_of(data, origin, options)


def forget_files() -> None:
    """Empty the cache, so that each file is parsed again."""
    with _lock:
        _cache.clear()
        _sizes.clear()


def _open_one(path: Path, origin: str, options: ReadOptions) -> Table:
    file = File(path.absolute(), origin, options)
    key = (str(file.path), origin, options)
    with _lock:
        entry = _cache.pop(key, None)
        _sizes.pop(key, None)
    if file.has_journal:
        return open_file(file)
    # A file that is small enough is compared by content. Its stamp can survive a rewrite.
    if file.stored is None:
        if time.time_ns() - max(file.stamp.modified, file.stamp.changed) < _SETTLED_NS:
            return open_file(file)
        same = entry and entry.file.stamp == file.stamp
    else:
        same = entry and entry.file.stored == file.stored
    if not (entry and same):
        entry = _Entry(file, open_file(file))
    with _lock:
        _cache[key] = entry
        _trim()
    return entry.table


def _trim() -> None:
    """Drop the entries that were used longest ago. The newest stays, whatever its size."""
    # A table grows as its columns are read, which is soon after it is opened.
    for key in islice(reversed(_cache), 3):
        _sizes[key] = _cache[key].size()
    total = sum(_sizes.values())
    while len(_cache) > CACHE_FILES or (total > CACHE_BYTES and len(_cache) > 1):
        del _cache[oldest := next(iter(_cache))]
        total -= _sizes.pop(oldest)
