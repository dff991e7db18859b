"""From a path or an object to a table. A file that has not changed is parsed once."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from itertools import islice
from pathlib import Path
from threading import Lock
from typing import NamedTuple

from pytest_msd.errors import InputError
from pytest_msd.formats.memory import wrap_object
from pytest_msd.formats.registry import open_file
from pytest_msd.tables.files import File
from pytest_msd.tables.options import DEFAULTS, ReadOptions, WideLayout
from pytest_msd.tables.table import Table

CACHE_BYTES = 256 << 20
CACHE_FILES = 256
_PATTERN_SIGNS = frozenset("*?[{")
_SETTLED_NS = 3 * 10**9
"""Longer than the coarsest file system's tick, so that a later write must change the stamp."""
_QUICKLY_COMPARED_BYTES = 1 << 18
_FILES_OF_A_CASE = 2
_PARSED_PER_BYTE = 12
"""About what split cells cost in memory, for each byte of their file."""


class _OpenedFile(NamedTuple):
    file: File
    table: Table
    was_settled: bool
    """Whether the file was last read so long after it was written that its stamp can be trusted."""

    def estimate_bytes(self) -> int:
        held = max(len(self.file.data or b""), self.file.bytes_taken_whole)
        return _PARSED_PER_BYTE * held + getattr(self.table, "kept_bytes", 0)


_CacheKey = tuple[str, str, ReadOptions]
"""A file's path, what messages call it, and how it is read."""
_cache: dict[_CacheKey, _OpenedFile] = {}
"""In the order of their last use."""
_sizes: dict[_CacheKey, int] = {}
_lock = Lock()
_kept_patterns: ContextVar[dict[_CacheKey, Table] | None] = ContextVar("patterns", default=None)
"""By their folder, what messages call them, and how they are read. None outside `keep_patterns`."""


def open_table(path: str | Path, options: ReadOptions = DEFAULTS, folder: Path = Path()) -> Table:
    """Open a file, or all that match a pattern.

    Args:
        path: The file or the pattern, as messages are to call it.
        options: What the user has said about reading it.
        folder: What a relative path starts from.

    Raises:
        InputError: If there is no such file, or it holds no table.
    """
    if options.wide:
        return _stack_file(open_table(path, options._replace(wide=None), folder), options.wide)
    written = os.fspath(path)
    if not written or "\0" in written:
        raise InputError(f"{written!r} is not a path. Name a file.")
    meant = str(Path(written).expanduser()) if written.startswith(("~/", "~\\")) else written
    if "\\" in written and not os.path.lexists(folder / meant):
        # A path that was typed on Windows.
        meant = meant.replace("\\", "/")
    if not _PATTERN_SIGNS.isdisjoint(written) and not os.path.lexists(folder / meant):
        return _open_pattern(meant, written, options, folder)
    path = folder / meant
    table = _open_through_cache(path, written, options)
    table.paths = [path]
    table.require_linked_files()
    return table


@contextmanager
def keep_patterns() -> Iterator[None]:
    """Open each pattern once, and keep the columns that are read, while no file will change."""
    token = _kept_patterns.set({})
    try:
        yield
    finally:
        _kept_patterns.reset(token)


def _open_pattern(pattern: str, origin: str, options: ReadOptions, folder: Path) -> Table:
    from pytest_msd.tables.globs import open_pattern

    kept = _kept_patterns.get()
    if kept is None:
        return open_pattern(pattern, origin, options, folder, _open_through_cache)
    key = (str(folder.absolute()), origin, options)
    if key not in kept:
        kept[key] = open_pattern(pattern, origin, options, folder, _open_through_cache)
    return kept[key]


def as_table(data: object, origin: str, options: ReadOptions = DEFAULTS) -> Table:
    """Return a table over whatever a user has given.

    Args:
        data: A path, a dict of columns, records, a structured array or a data frame.
        origin: What messages call it, unless it is a path.
        options: What the user has said about reading it.
    """
    if isinstance(data, Table):
        return data
    if isinstance(data, str | os.PathLike):
        return open_table(os.fspath(data), options)
    table = wrap_object(data, origin, options)
    return _stack_columns(table, options.wide) if options.wide else table


def _stack_columns(table: Table, layout: WideLayout) -> Table:
    from pytest_msd.tables.wide import WideTable

    return WideTable(table, layout)


# The cases that share a wide file share its stacked columns too.
_stack_file = lru_cache(maxsize=_FILES_OF_A_CASE)(_stack_columns)


def forget_files() -> None:
    """Empty the cache, so that each file is parsed again."""
    _stack_file.cache_clear()
    with _lock:
        _cache.clear()
        _sizes.clear()


def _open_through_cache(path: Path, origin: str, options: ReadOptions) -> Table:
    path = path.absolute()
    key = (str(path), origin, options)
    with _lock:
        opened = _cache.pop(key, None)
        _sizes.pop(key, None)
    if opened is None or not _is_unchanged_by_stamp(opened):
        now = time.time_ns()
        file = File(path, origin, options)
        is_settled = now - max(file.stamp.modified, file.stamp.changed) >= _SETTLED_NS
        if file.has_journal or (file.stored is None and not is_settled):
            # A later write might leave nothing that `_is_unchanged` would notice.
            return open_file(file)
        if opened is None or not _is_unchanged(opened.file, file):
            opened = _OpenedFile(file, open_file(file), is_settled)
        else:
            # The same content may have been written again.
            opened.file.stamp = file.stamp
            opened = opened._replace(was_settled=is_settled)
    with _lock:
        _cache[key] = opened
        _trim_cache()
    return opened.table


def _is_unchanged_by_stamp(opened: _OpenedFile) -> bool:
    """Tell whether a file need not be read again, which for each of many cases would be slow."""
    file = opened.file
    if not opened.was_settled or file.stamp.size <= _QUICKLY_COMPARED_BYTES or file.has_journal:
        return False
    try:
        file.require_unchanged()
    except InputError:
        return False
    return True


def _is_unchanged(before: File, now: File) -> bool:
    # A file that is small enough is compared by content, since its stamp can survive a rewrite.
    if now.stored is not None:
        return before.stored == now.stored
    return before.stamp == now.stamp


def _trim_cache() -> None:
    """Drop the entries that were used longest ago. The newest two stay, whatever their size."""
    # A table grows as its columns are read, which is soon after it is opened.
    for key in islice(reversed(_cache), 3):
        _sizes[key] = _cache[key].estimate_bytes()
    total = sum(_sizes.values())
    while len(_cache) > CACHE_FILES or (total > CACHE_BYTES and len(_cache) > _FILES_OF_A_CASE):
        oldest = next(iter(_cache))
        del _cache[oldest]
        total -= _sizes.pop(oldest)
