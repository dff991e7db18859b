"""The archives of numpy.savez, with one array for each column."""

import io
import zlib
from math import prod
from zipfile import BadZipFile, ZipFile

import numpy as np

from pytest_msd.errors import InputError
from pytest_msd.formats.memory import wrap_columns
from pytest_msd.tables.files import BYTES_PER_CELL, File, FileFormat
from pytest_msd.tables.source import PLAIN_FILE
from pytest_msd.tables.table import Table


def _is_npz(file: File) -> bool:
    # A zip file starts with the name of its first member, and that name's length.
    name_length = int.from_bytes(file.head[26:28], "little")
    name = file.head[30 : 30 + name_length]
    return file.head.startswith(b"PK\x03\x04") and name.endswith(b".npy")


def _open_npz(file: File) -> Table:
    try:
        content = io.BytesIO(file.read_whole())
        _check_headers(ZipFile(content), file)
        with np.lib.npyio.NpzFile(content, allow_pickle=False) as archive:
            arrays = list(archive.items())
    except InputError:
        raise
    except (BadZipFile, EOFError, NotImplementedError, OSError, ValueError, zlib.error):
        raise InputError(
            f"{file.origin} cannot be read as numpy arrays. If it is truncated or damaged, copy "
            "it again, or write it with numpy.savez."
        ) from None
    return wrap_columns(arrays, file.origin, "npz", file.options, PLAIN_FILE)


def _check_headers(archive: ZipFile, file: File) -> None:
    """Refuse what is no column, and sizes that numpy would make room for before it reads a byte."""
    size = 0
    cells = 0
    for member in archive.infolist():
        with archive.open(member) as stream:
            if np.lib.format.read_magic(stream) == (1, 0):
                shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
            else:
                shape, _, dtype = np.lib.format.read_array_header_2_0(stream)
        place = f"{file.origin}: array {member.filename.removesuffix('.npy')!r}"
        if dtype.hasobject:
            raise InputError(
                f"{place} holds Python objects, which are not safe to load. Save it as numbers, "
                "as dates or with .astype(str)."
            )
        if not shape:
            raise InputError(f"{place} is a single value. Leave it out, or give one for each row.")
        if prod(shape) * dtype.itemsize > member.file_size:
            raise InputError(
                f"{place} declares {prod(shape):,} values and has only {member.file_size:,} bytes, "
                "so it is truncated or damaged. Copy or write it again."
            )
        cells += prod(shape)
        size += max(member.file_size, BYTES_PER_CELL * prod(shape))
    advice = "If the table is real, save it as CSV."
    file.limit_expansion(size, f"{cells:,} values", advice)
    file.reserve_memory(sum(member.file_size for member in archive.infolist()))


FORMAT = FileFormat("npz", _is_npz, _open_npz)
