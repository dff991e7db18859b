"""Reading a stored file, and writing one so that it is always whole, old or new."""

import os
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from msgspec import Raw

from pytest_msd.errors import InputError
from pytest_msd.results import from_json

T = TypeVar("T")


def write_whole(path: Path, data: bytes) -> None:
    """Write beside the target, flush to the disk, and only then take its place."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{os.urandom(6).hex()}.tmp")
    try:
        if path.exists() and not path.is_file():
            # A pipe or a device, such as /dev/stdout, must not be replaced by a file.
            path.write_bytes(data)
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise InputError(
            f"cannot write {display_path(path)}: {error.strerror or error}. "
            "Free some space, or correct the path or its permissions."
        ) from None
    finally:
        with suppress(OSError):
            draft.unlink()


def read_stored(path: Path) -> bytes | None:
    """Return a file's bytes, or None if there is none."""
    try:
        with path.open("rb", buffering=0) as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise InputError(f"cannot read {display_path(path)}: {error.strerror or error}.") from None


def read_versioned(path: Path, kind: type[T], field: str, version: int) -> T:
    """Read a JSON file whose `field` states the version of its format."""
    if (data := read_stored(path)) is None:
        raise InputError(f"{display_path(path)}: there is no such file.")
    if has_conflict(data := data.removeprefix(b"\xef\xbb\xbf")):
        raise InputError(
            f"{display_path(path)} holds a merge conflict. Keep the target branch's file, and record "
            "this branch under a new label."
        )
    stated = bytes(from_json(data, dict[str, Raw], display_path(path)).get(field, b""))
    if stated.isdigit() and int(stated) > version:
        raise InputError(
            f"{display_path(path)} has {field} {int(stated)}, and this pytest-msd reads {version}. "
            "Upgrade pytest-msd."
        )
    return from_json(data, kind, display_path(path))


def display_path(path: Path) -> str:
    """Return a path from the working directory, unless its full form is the shorter."""
    with suppress(ValueError, OSError):
        return min(Path(os.path.relpath(path)).as_posix(), str(path), key=len)
    return str(path)


def has_conflict(data: bytes) -> bool:
    """Tell whether git has left the marks of a merge in a file."""
    return any(data.startswith(mark) or b"\n" + mark in data for mark in (b"<<<<<<< ", b">>>>>>> "))
