"""The records of `results` as bytes: JSON to store, and msgpack to send to another process."""

import math
from typing import Any, TypeVar

import msgspec

from pytest_msd.errors import InputError
from pytest_msd.results import Number

T = TypeVar("T")


def to_json(record: object) -> bytes:
    """Return a record as it is stored: indented, with 10 significant digits.

    The last digits of a sum vary with the processor and its threads; the file must not.
    """
    return msgspec.json.format(msgspec.json.encode(to_plain(record)), indent=1) + b"\n"


def to_plain(record: object) -> Any:
    """Return a record as the dicts, lists and numbers that `to_json` writes."""
    return _round_numbers(msgspec.to_builtins(record, enc_hook=_encode_number))


def from_json(text: bytes | str, kind: type[T], origin: str) -> T:
    """Read what `to_json` wrote."""
    try:
        return msgspec.json.decode(text, type=kind, dec_hook=_decode_number)
    except msgspec.DecodeError as error:
        raise InputError(
            f"{origin}: not a file that pytest-msd wrote, or a damaged one ({error}). "
            "Restore it, or write it again."
        ) from None


def pack(record: object) -> bytes:
    """Return a record with all of its digits, to send to another process."""
    return msgspec.msgpack.encode(record, enc_hook=_encode_number)


def unpack(data: bytes, kind: type[T]) -> T:
    """Undo `pack`."""
    return msgspec.msgpack.decode(data, type=kind, dec_hook=_decode_number)


class _Count(Number):
    """A number that was read as an integer, and so is written as one again."""


def _decode_number(kind: type, value: Any) -> Any:
    if isinstance(value, int):
        return _Count(value)
    return kind(math.nan if value is None else value)


def _encode_number(value: Any) -> float:
    return int(value) if isinstance(value, _Count) else float(value)


def _round_numbers(item: Any) -> Any:
    if isinstance(item, float):
        # Adding zero turns -0.0 into 0.0.
        return float(f"{item:.10g}") + 0.0 if math.isfinite(item) else None
    if isinstance(item, dict):
        return {key: _round_numbers(value) for key, value in item.items()}
    if isinstance(item, list | tuple):
        return [_round_numbers(value) for value in item]
    return item
