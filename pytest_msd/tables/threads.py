"""Reading a large table on several cores. The pieces still come in order, a few at a time."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from typing import TypeVar

MAX_THREADS = 4

T = TypeVar("T")
R = TypeVar("R")


def map_in_threads(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Yield what `map` would, from threads that keep only a few items ahead."""
    from concurrent.futures import Future, ThreadPoolExecutor

    threads = min(MAX_THREADS, os.cpu_count() or 1)
    pending: deque[Future[R]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def read_ahead(pieces: Generator[T, None, None]) -> Iterator[T]:
    """Yield the pieces, while a thread makes the next one. No piece may be None."""
    from concurrent.futures import ThreadPoolExecutor

    with closing(pieces), ThreadPoolExecutor(1) as pool:
        following = pool.submit(next, pieces, None)
        while (piece := following.result()) is not None:
            following = pool.submit(next, pieces, None)
            yield piece
