"""The files that hold a large baseline's values, beside its text."""

from collections.abc import Sequence
from hashlib import sha256
from itertools import accumulate, count, pairwise
from pathlib import Path
from typing import NamedTuple

from pytest_msd.errors import InputError
from pytest_msd.store.files import read_stored

SUFFIX = ".parquet"
_LFS_POINTER = b"version https://git-lfs"
_HOW_TO_RESTORE = (
    "The two belong together: take both from one commit (git checkout main -- FILES), "
    "and see that .gitignore leaves out neither."
)


class ValuesFile(NamedTuple):
    """What a baseline's header says of one of its files of values."""

    size: int
    sha256: str


def describe_file(data: bytes) -> ValuesFile:
    """Return the size and the hash of a file's content."""
    return ValuesFile(len(data), sha256(data).hexdigest())


def values_path(baseline: Path, number: int = 1) -> Path:
    """Return the path of one of a baseline's files of values, which are numbered from 1."""
    # A name gets a tilde only before ten digits of a hash, so this is no other baseline's.
    mark = f"~{number}" if number > 1 else ""
    return baseline.with_name(f"{baseline.stem}{mark}{SUFFIX}")


def find_baseline_path(values: Path) -> Path:
    """Undo `values_path`."""
    stem, tilde, number = values.stem.rpartition("~")
    is_numbered = tilde and number.isdecimal() and len(number) < 10
    return values.with_name(f"{stem if is_numbered else values.stem}.csv")


def list_values_files(baseline: Path, contents: Sequence[bytes]) -> dict[Path, bytes | None]:
    """Return the content of each file of values, and None for each that is left from before."""
    files: dict[Path, bytes | None] = {}
    for number, data in enumerate(contents, 1):
        files[values_path(baseline, number)] = data
    for number in count(len(contents) + 1):
        path = values_path(baseline, number)
        if not path.is_file():
            break
        files[path] = None
    return files


def read_values_files(baseline: Path, expected: Sequence[ValuesFile]) -> list[bytes]:
    """Return the contents of a baseline's files of values.

    Raises:
        InputError: If one is missing, or is not the one that the header describes.
    """
    contents = []
    for number, described in enumerate(expected, 1):
        path = values_path(baseline, number)
        subject = f"its values belong in {path.name} beside it"
        data = read_stored(path)
        if data is None:
            raise InputError(f"{subject}, which is missing. {_HOW_TO_RESTORE}")
        if data.startswith(_LFS_POINTER):
            raise InputError(
                f"{subject}, which is only a Git LFS pointer. Run git lfs pull, or have CI check "
                "out with LFS."
            )
        if describe_file(data) != described:
            raise InputError(
                f"{subject}, which is damaged or is of another version. {_HOW_TO_RESTORE}"
            )
        contents.append(data)
    return contents


def split_values(values: bytes | None, expected: Sequence[ValuesFile]) -> list[bytes]:
    """Return the contents of the files that were joined end to end."""
    ends = accumulate((described.size for described in expected), initial=0)
    return [(values or b"")[start:end] for start, end in pairwise(ends)]
