"""The archives of numpy.savez, with one array for each column."""

import io
import zlib
from zipfile import BadZipFile

import numpy as np

from pytest_msd.errors import InputError
from pytest_msd.formats.memory import wrap_columns
from pytest_msd.tables.files import File, FileFormat
from pytest_msd.tables.source import PLAIN_FILE
from pytest_msd.tables.table import Table


def _is_npz(file: File) -> bool:
    # A zip file starts with the name of its first member, and that name's length.
    name_length = int.from_bytes(file.head[26:28], "little")
    name = file.head[30 : 30 + name_length]
    return file.head.startswith(b"PK\x03\x04") and name.endswith(b".npy")


def _open_npz(file: File) -> Table:
    try:
        with np.lib.npyio.NpzFile(io.BytesIO(file.read_whole()), allow_pickle=False) as archive:
            arrays = list(archive.items())
    except (BadZipFile, EOFError, NotImplementedError, OSError, ValueError, zlib.error):
        raise InputError(
            f"{file.origin} cannot be read as numpy arrays. It may be damaged, or hold Python "
            "objects. Save numbers, dates or str arrays with numpy.savez."
        ) from None
    return wrap_columns(arrays, file.origin, "npz", file.options, PLAIN_FILE)


FORMAT = FileFormat("npz", _is_npz, _open_npz)
