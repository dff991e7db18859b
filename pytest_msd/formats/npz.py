"""The archives of numpy.savez, with one array for each column."""

import io
import zlib
from zipfile import BadZipFile

import numpy as np

from pytest_msd.errors import InputError
from pytest_msd.formats.memory import of_columns
from pytest_msd.tables.files import File, Format
from pytest_msd.tables.table import Table


def _is_npz(file: File) -> bool:
    """A zip file starts with the name of its first member, and that name's length."""
    name = file.head[30 : 30 + int.from_bytes(file.head[26:28], "little")]
    return file.head.startswith(b"PK\x03\x04") and name.endswith(b".npy")


def _open(file: File) -> Table:
    try:
        with np.lib.npyio.NpzFile(io.BytesIO(file.content()), allow_pickle=False) as archive:
            arrays = dict(archive)
    except (BadZipFile, EOFError, NotImplementedError, OSError, ValueError, zlib.error):
        raise InputError(
            f"{file.origin} cannot be read as numpy arrays. It may be damaged, or hold Python "
            "objects. Save numbers, dates or str arrays with numpy.savez."
        ) from None
    return of_columns(list(arrays), list(arrays.values()), file.origin, "npz", file.options)


FORMAT = Format("npz", _is_npz, _open)
