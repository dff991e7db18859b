"""The one error that bad input raises, and the pieces of its messages."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")


class InputError(ValueError):
    """Input that cannot be used. The message names the place, the fault and the way out."""


class Spoilt(str):
    """A cell that `load` leaves as text because of a fault in its column, which it can name."""

    __slots__ = ("fault",)
    fault: str

    def __new__(cls, cell: str, fault: str = "") -> "Spoilt":
        spoilt = super().__new__(cls, cell)
        spoilt.fault = fault
        return spoilt


def public(function: Callable[P, R]) -> Callable[P, R]:
    """Make a function's InputError point at its caller, not at the frames inside the product."""

    @wraps(function)
    def entry(*args: P.args, **kwargs: P.kwargs) -> R:
        __tracebackhide__ = True
        try:
            return function(*args, **kwargs)
        except InputError as error:
            raise error.with_traceback(None) from None

    return entry


@contextmanager
def prefix_errors(place: Callable[..., str], *path: str) -> Iterator[None]:
    """Put `place(*path)` before any InputError raised inside. It is looked up only then."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place(*path)}: {error}") from None


def listing(items: Iterable[object], most: int = 8) -> str:
    """Join items with commas, and count those beyond the first few."""
    texts = [str(item) for item in items]
    more = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + more


def suggestion(name: str, choices: Iterable[str]) -> str:
    """Return a sentence that offers the nearest choice, or else lists them."""
    from difflib import get_close_matches

    known = {choice.casefold(): choice for choice in choices}
    if near := get_close_matches(name.casefold(), known, n=1):
        return f"Did you mean {known[near[0]]!r}?"
    return f"Choose from: {listing(known.values(), 12)}." if known else "There are none."


def plural(count: int, noun: str) -> str:
    """Return '1 point' or '3 points'."""
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"
