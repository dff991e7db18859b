"""Reading a stored file, and writing one so that it is always whole, old or new."""

import errno
import os
import stat
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from msgspec import Raw

from pytest_msd.errors import InputError
from pytest_msd.result_bytes import from_json

T = TypeVar("T")

_CONFLICT_MARKS = (b"<<<<<<< ", b">>>>>>> ")


def write_whole(path: Path, data: bytes) -> None:
    """Write a file so that a crash or a full disk leaves its old content, never half of the new.

    The data go to a draft beside it, which takes its place once they have reached the disk.

    Raises:
        InputError: If the file cannot be written.
    """
    draft = locate_draft(path, os.urandom(6).hex())
    try:
        with report_write_errors(path):
            if path.exists() and not path.is_file():
                # A pipe or a device, such as /dev/stdout, must not be replaced by a file.
                path.write_bytes(data)
                return
            write_draft(draft, data, path)
            draft.replace(os.path.realpath(path))
    finally:
        with suppress(OSError):
            draft.unlink()


def locate_draft(path: Path, token: str) -> Path:
    """Return a hidden path, unique to a token, from which a draft can take a file's place."""
    # If the path is a link, the file that it leads to is replaced, and the link stays.
    return Path(os.path.realpath(path)).with_name(f".{token}.tmp")


def write_draft(draft: Path, data: bytes, replaced: Path) -> None:
    """Write a new file through to the disk, with the mode and owners of the one it will replace.

    Raises:
        OSError: If it cannot be written, or `replaced` is read-only.
    """
    old = replaced.stat() if replaced.exists() else None
    if old and not os.access(replaced, os.W_OK):
        # A rename would get round the file's own permissions.
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    draft.parent.mkdir(parents=True, exist_ok=True)
    # The draft of a private file must not be open to others even for a moment.
    first_mode = 0o600 if old else 0o666
    with open(draft, "xb", opener=partial(os.open, mode=first_mode)) as file:
        if old:
            _copy_permissions(old, draft)
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def _copy_permissions(old: os.stat_result, path: Path) -> None:
    # Only root may give a file away, and some file systems have no owners or modes at all.
    if hasattr(os, "chown"):
        with suppress(OSError):
            os.chown(path, -1, old.st_gid)
            os.chown(path, old.st_uid, -1)
    with suppress(OSError):
        path.chmod(stat.S_IMODE(old.st_mode))


@contextmanager
def report_write_errors(path: Path) -> Iterator[None]:
    """Turn an OSError in the block into an InputError that says a path cannot be written."""
    try:
        yield
    except OSError as error:
        raise InputError(
            f"cannot write {display_path(path)}: {error.strerror or error}. "
            "Free some space, or correct the path or its permissions."
        ) from None


def read_stored(path: Path) -> bytes | None:
    """Return a file's bytes, or None if there is none."""
    try:
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise InputError(f"cannot read {display_path(path)}: {error.strerror or error}.") from None


def read_versioned(path: Path, kind: type[T], field: str, version: int) -> T:
    """Read a JSON file that states the version of its format.

    Args:
        path: The file.
        kind: The record that it holds.
        field: The name of the field that states the version.
        version: The newest version that can be read.

    Raises:
        InputError: If the file is absent, damaged, holds a merge conflict, or is newer.
    """
    name = display_path(path)
    data = read_stored(path)
    if data is None:
        raise InputError(f"{name}: there is no such file.")
    data = data.removeprefix(BOM_UTF8)
    if has_conflict(data):
        raise InputError(
            f"{name} holds a merge conflict. Keep the target branch's file, and record "
            "this branch under a new label."
        )
    # A newer file need not fit `kind`, so its version is read by itself first.
    undecoded_fields = from_json(data, dict[str, Raw], name)
    stated = bytes(undecoded_fields.get(field, b""))
    if stated.isdigit() and int(stated) > version:
        raise InputError(
            f"{name} has {field} {int(stated)}, and this pytest-msd reads {version}. "
            "Upgrade pytest-msd."
        )
    return from_json(data, kind, name)


def display_path(path: Path) -> str:
    """Return a path for a message: from the working directory, unless its full form is shorter."""
    try:
        relative = Path(os.path.relpath(path)).as_posix()
    except (ValueError, OSError):
        # The path is on another drive, or the working directory is gone.
        return str(path)
    return min(relative, str(path), key=len)


def has_conflict(data: bytes) -> bool:
    """Tell whether git has left the marks of a merge in a file."""
    return any(data.startswith(mark) or b"\n" + mark in data for mark in _CONFLICT_MARKS)
