"""A text file as runs of whole lines in UTF-8, and work on several of them at once."""

import codecs
import os
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, pairwise
from typing import TypeVar

import numpy as np

from pytest_msd.errors import InputError
from pytest_msd.formats.text.splitting import MAX_LINE
from pytest_msd.tables.files import File

BLOCK_BYTES = 2 << 20
MAX_THREADS = 4
_LINE_END = re.compile(rb"\r{0,2}\n|\r")

T = TypeVar("T")
R = TypeVar("R")


def blocks_of(file: File, skipped: int) -> Iterator[bytes]:
    """Yield the lines after the first few. A block that lacks a line end is the last."""
    rest = b""
    for chunk, following in pairwise(chain(filter(None, _utf8(file)), [b""])):
        if b"\n" not in chunk and b"\r" in chunk[:-2]:
            chunk = chunk.replace(b"\r", b"\n")
        start = 0
        if skipped:
            chunk, rest = rest + chunk, b""
            while skipped and (end := _LINE_END.search(chunk, start)):
                skipped, start = skipped - 1, end.end()
        if not following:
            rest += chunk[start:]
            break
        cut = start if skipped else _cut(rest, chunk, start)
        if cut > start:
            yield b"".join((rest, memoryview(chunk)[start:cut]))
            rest = b""
        rest += chunk[cut:]
        if len(rest) > 2 * MAX_LINE:
            break
    if not skipped and (rest := rest.rstrip(b"\x1a")):
        yield rest


def _cut(rest: bytes, chunk: bytes, start: int) -> int:
    """Return the position after the chunk's last line end that is outside a quoted cell."""
    cut = last = max(start, chunk.rfind(b"\n") + 1)
    if b'"' not in chunk and b'"' not in rest:
        return cut
    letters = np.frombuffer(chunk, np.uint8)[start:cut]
    quotes = rest.count(b'"') + int(np.count_nonzero(letters == ord('"')))
    for _ in range(100):
        if quotes % 2 == 0 or cut == start:
            break
        above = max(start, chunk.rfind(b"\n", 0, cut - 1) + 1)
        quotes, cut = quotes - chunk.count(b'"', above, cut), above
    # A quote that nothing balances is an inch mark, or a fault that the splitter reports.
    return cut if quotes % 2 == 0 and last - cut < MAX_LINE else last


def _utf8(file: File) -> Iterator[bytes]:
    if file.data is not None:
        for start in range(0, len(file.text), BLOCK_BYTES):
            yield file.text[start : start + BLOCK_BYTES].encode("utf-8", "replace")
    elif encoding := file.options.encoding:
        try:
            yield from map(str.encode, codecs.iterdecode(file.chunks(BLOCK_BYTES), encoding))
        except UnicodeError:
            raise InputError(
                f"{file.origin} is not text in {encoding}. Correct its 'encoding'."
            ) from None
    else:
        yield from file.chunks(BLOCK_BYTES)


def threaded(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Yield what `map` would, from threads that keep only a few items ahead."""
    from concurrent.futures import Future, ThreadPoolExecutor

    threads = min(MAX_THREADS, os.cpu_count() or 1)
    pending: deque[Future[R]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
