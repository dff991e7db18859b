"""The one error that bad input raises, and the pieces of its messages."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import ParamSpec, TypeVar

from pytest_msd.text import format_cell, shorten

_LONGEST_LINE = 900

P = ParamSpec("P")
R = TypeVar("R")


class InputError(ValueError):
    """Input that cannot be used. The message names the place, the fault and the way out.

    It is a ValueError. A model that fails a limit raises AssertionError instead.
    """

    def __init__(self, message: object, advised_key: str | None = None, origin: str = "") -> None:
        """Make the error.

        Args:
            message: What the user reads.
            advised_key: The key of a source that the message advises setting, such as 'decimal'.
            origin: What messages call the table, if the fault is in one of its columns.
        """
        self.advised_key = advised_key
        self.origin = origin
        # A quoted cell may be of any length. Cutting out the middle keeps the place and the way
        # out. Only the caller can tell a cell's line break from its own, so it must write cells
        # with `!r`, `format_cell` or `listing`.
        lines = str(message).split("\n")
        super().__init__("\n".join(shorten(line, _LONGEST_LINE) for line in lines))


class Spoilt(str):
    """A cell that `load` left as text, because its column could not be read as numbers.

    It carries the message about that fault, to be raised if the column is ever scored.
    """

    __slots__ = ("fault",)
    fault: str

    def __new__(cls, cell: str, fault: str = "") -> "Spoilt":
        text = super().__new__(cls, cell)
        text.fault = fault
        return text


def public(function: Callable[P, R]) -> Callable[P, R]:
    """Decorate a function that users call, so that its InputError has a short traceback.

    The traceback then ends at the user's own line, without the frames inside this package.
    """

    @wraps(function)
    def entry(*args: P.args, **kwargs: P.kwargs) -> R:
        # pytest leaves a frame that has this variable out of its reports.
        __tracebackhide__ = True
        try:
            return function(*args, **kwargs)
        except InputError as error:
            raise error.with_traceback(None) from None

    return entry


@contextmanager
def prefix_errors(place: Callable[..., str], *path: str) -> Iterator[None]:
    """Put a place before the message of any InputError that is raised in the block.

    Args:
        place: A function that describes the place. It is called only if there is an error.
        path: The arguments of that function.
    """
    try:
        yield
    except InputError as error:
        message = f"{place(*path)}: {error}"
        raise InputError(message, advised_key=error.advised_key, origin=error.origin) from None


def no_verdict_error(result: str, advice: str) -> InputError:
    """Return the error for `assert result` or `if result`, where a result holds no verdict.

    Args:
        result: What the result is, as the subject of a sentence.
        advice: What to write instead.
    """
    return InputError(f"{result} is neither a pass nor a failure, so not true or false. {advice}")


def listing(items: Iterable[object], most: int = 8) -> str:
    """Join items with commas, and count those beyond the first few."""
    texts = [format_cell(item) for item in items]
    if len(texts) <= most:
        return ", ".join(texts)
    return f"{', '.join(texts[:most])} and {len(texts) - most} more"


def suggestion(name: str, choices: Iterable[str]) -> str:
    """Return a sentence that offers the nearest choice, or else lists them."""
    from difflib import get_close_matches

    # Matching long texts takes quadratic time.
    by_folded_name = {format_cell(choice).casefold(): choice for choice in choices}
    if not by_folded_name:
        return "There are none."
    nearest = get_close_matches(format_cell(name).casefold(), by_folded_name, n=1)
    if nearest:
        return f"Did you mean {by_folded_name[nearest[0]]!r}?"
    return f"Choose from: {listing(by_folded_name.values(), most=12)}."


def plural(count: int, noun: str) -> str:
    """Return '1 point' or '3 points'."""
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"
