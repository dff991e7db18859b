"""Replacing several stored files as one, and finishing that for a run that was killed.

No file system renames several files at once. So a writer, holding the folders' locks,

1. lists its changes in a journal in each folder,
2. writes a draft of each file,
3. renames the journals to say that it has begun to replace files,
4. moves the drafts into place, and
5. removes the journals.

A journal of step 1 that outlives its writer marks only litter. One of step 3 marks a break.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct

from pytest_msd.errors import InputError, listing
from pytest_msd.store.files import (
    display_path,
    locate_draft,
    read_stored,
    report_write_errors,
    write_draft,
)
from pytest_msd.store.locks import lock_folders
from pytest_msd.store.names import BASELINES, HISTORY

_DRAFTING = ".drafting.json"
_REPLACING = ".replacing.json"
_HOW_TO_FINISH = "To finish storing them, run pytest --msd-accept or pytest-msd check --accept."


class _FileChange(Struct):
    """One file, with the hashes of its old and new content. None stands for no file."""

    path: str
    old: str | None
    new: str | None


class _Journal(Struct):
    """What one writer changes. Its paths start at the folder that holds this copy."""

    token: str
    """Names the drafts, and tells this writer's journals from another's."""
    folders: list[str]
    changes: list[_FileChange]


class _Step(NamedTuple):
    """A change, with the full paths of its file and its draft."""

    path: Path
    draft: Path
    change: _FileChange


@contextmanager
def lock_for_writing(folders: Sequence[Path]) -> Iterator[None]:
    """Hold the locks that `replace_files` needs.

    Raises:
        InputError: If a lock cannot be had, or a killed run has left a break in a folder.
    """
    with lock_folders(folders):
        for folder in folders:
            _refuse_break(folder)
            litter = _read_journal(folder / _DRAFTING)
            if litter:
                _remove_drafts(_list_steps(litter, folder))
            with report_write_errors(folder):
                (folder / _DRAFTING).unlink(missing_ok=True)
        yield


def replace_files(contents: Mapping[Path, bytes | None], folders: Sequence[Path]) -> None:
    """Write all of some files, or none, or else leave a break that the next run will see.

    Args:
        contents: The new content of each file, or None to remove it. They go in this order.
        folders: The folders that hold them, locked by `lock_for_writing`.

    Raises:
        InputError: If a file cannot be written.
    """
    # Two paths may lead to one folder.
    folders = list({folder.resolve(): folder for folder in folders}.values())
    token = os.urandom(6).hex()
    steps: list[_Step] = []
    for path, data in contents.items():
        change = _FileChange(str(path), _hash_file(path), _hash_content(data))
        if change.old != change.new:
            steps.append(_Step(path, locate_draft(path, f"{token}-{len(steps)}"), change))
    if not steps:
        return

    try:
        for folder in folders:
            _write_journal(folder, token, folders, steps)
        for step in steps:
            data = contents[step.path]
            if data is not None:
                with report_write_errors(step.path):
                    write_draft(step.draft, data, step.path)
        for folder in folders:
            with report_write_errors(folder):
                (folder / _DRAFTING).replace(folder / _REPLACING)
        _move_into_place(steps)
    except BaseException as error:
        if all(_hash_file(step.path) == step.change.old for step in steps):
            _remove_drafts(steps)
            _remove_journals(folders, token)
        elif isinstance(error, InputError):
            raise InputError(f"{error} Only some files were replaced. {_HOW_TO_FINISH}") from None
        raise
    _remove_journals(folders, token)


def wait_for_writer(folder: Path) -> None:
    """Return once no run is replacing the files of a folder. Usually that costs one look.

    Raises:
        InputError: If a run was killed while it did so.
    """
    if not os.path.lexists(folder / _REPLACING):
        return
    # Only the lock tells a live writer from a dead one.
    if os.access(folder, os.W_OK):
        with lock_folders([folder]):
            _refuse_break(folder)
    else:
        _refuse_break(folder)


def mend_break(folder: Path) -> None:
    """Finish storing what a killed run had begun to store in a folder, if one had.

    Raises:
        InputError: If its files were changed since, so that it cannot be finished.
    """
    journal = _read_journal(folder / _REPLACING)
    if journal is None:
        return
    folders = [_follow(folder, name) for name in journal.folders]
    with lock_folders(other for other in folders if other.is_dir()):
        if _read_journal(folder / _REPLACING) != journal:
            # Its writer was alive, or another run has mended it.
            return
        steps = _list_steps(journal, folder)
        hashes = {step.path: _hash_file(step.path) for step in steps}
        pending = [step for step in steps if hashes[step.path] != step.change.new]
        blocked = [
            display_path(step.path)
            for step in pending
            if hashes[step.path] != step.change.old or _hash_file(step.draft) != step.change.new
        ]
        was_restored = all(hashes[step.path] == step.change.old for step in steps)
        if not blocked:
            _move_into_place(pending)
        elif not was_restored:
            journals = " and ".join(display_path(other / _REPLACING) for other in folders)
            raise InputError(
                f"a run was stopped while it stored its files, and cannot be finished, since "
                f"{listing(blocked, 3)} changed afterwards. Restore the stored files from version "
                f"control, delete {journals}, and accept again."
            )
        _remove_drafts(steps)
        _remove_journals(folders, journal.token)


def _refuse_break(folder: Path) -> None:
    if os.path.lexists(folder / _REPLACING):
        raise InputError(
            f"{display_path(folder)}: a run was stopped while it stored its files, so they may be "
            f"of two versions of the model. {_HOW_TO_FINISH}"
        )


def _write_journal(
    folder: Path, token: str, folders: Sequence[Path], steps: Sequence[_Step]
) -> None:
    # Relative paths still hold after the project is moved or copied.
    changes = [
        _FileChange(os.path.relpath(step.path, folder), step.change.old, step.change.new)
        for step in steps
    ]
    journal = _Journal(token, [os.path.relpath(other, folder) for other in folders], changes)
    with report_write_errors(folder):
        write_draft(folder / _DRAFTING, msgspec.json.encode(journal), folder / _REPLACING)


def _read_journal(path: Path) -> _Journal | None:
    """Return a journal, or None if there is none, or its writer died before it was whole."""
    data = read_stored(path)
    if data is None:
        return None
    with suppress(msgspec.DecodeError):
        journal = msgspec.json.decode(data, type=_Journal)
        if _stays_in_store(journal, path.parent):
            return journal
    if path.name == _DRAFTING:
        return None
    raise InputError(
        f"{display_path(path)} is damaged. Restore the stored files from version control, "
        "delete it, and accept again."
    )


def _stays_in_store(journal: _Journal, folder: Path) -> bool:
    """Tell whether a journal names only stored files. It may have come with a checkout."""
    folders = [_follow(folder, name) for name in journal.folders]
    if not journal.token.isalnum() or any(f.name not in (BASELINES, HISTORY) for f in folders):
        return False
    paths = [_follow(folder, change.path) for change in journal.changes]
    return all(any(path.is_relative_to(other) for other in folders) for path in paths)


def _follow(folder: Path, relative: str) -> Path:
    return Path(os.path.normpath(folder / relative))


def _list_steps(journal: _Journal, folder: Path) -> list[_Step]:
    steps = []
    for position, change in enumerate(journal.changes):
        path = _follow(folder, change.path)
        steps.append(_Step(path, locate_draft(path, f"{journal.token}-{position}"), change))
    return steps


def _move_into_place(steps: Sequence[_Step]) -> None:
    for step in steps:
        with report_write_errors(step.path):
            if step.change.new is None:
                step.path.unlink(missing_ok=True)
            else:
                step.draft.replace(os.path.realpath(step.path))


def _remove_drafts(steps: Sequence[_Step]) -> None:
    for step in steps:
        with suppress(OSError):
            step.draft.unlink()


def _remove_journals(folders: Sequence[Path], token: str) -> None:
    for folder in folders:
        journal = _read_journal(folder / _REPLACING)
        with report_write_errors(folder):
            (folder / _DRAFTING).unlink(missing_ok=True)
            if journal and journal.token == token:
                (folder / _REPLACING).unlink()


def _hash_file(path: Path) -> str | None:
    return _hash_content(read_stored(path))


def _hash_content(data: bytes | None) -> str | None:
    if data is None:
        return None
    return sha256(data).hexdigest()
