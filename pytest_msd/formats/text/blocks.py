"""A text file as blocks of whole lines."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pytest_msd.formats.text.rows import MAX_LINE
from pytest_msd.tables.files import File

BLOCK_BYTES = 1 << 20
_LINE_END = re.compile(rb"\r{0,2}\n|\r")
_MOST_LINES_IN_CELL = 100
_CTRL_Z = b"\x1a"


class LineBlock(NamedTuple):
    """Consecutive lines of a file. Only the last block may lack a line end."""

    content: bytes
    is_last: bool


def read_blocks(file: File, lines_above: int) -> Iterator[LineBlock]:
    """Yield the lines below the first `lines_above`. All notes at the end are in the last block."""
    chunks = _skip_lines(_read_chunks(file), lines_above)
    rest = b""
    chunk = next(chunks, b"")
    for following in chunks:
        # A short end stays with the lines above it, since the notes may start among those.
        if len(following) < BLOCK_BYTES // 16:
            chunk += following
            continue
        cut = _find_cut(rest, chunk)
        if cut:
            yield LineBlock(b"".join((rest, memoryview(chunk)[:cut])), is_last=False)
            rest = b""
        rest += chunk[cut:]
        chunk = following
        if len(rest) > 2 * MAX_LINE:
            break  # The line is past the limit, and whoever reads the block will say so.
    rest = (rest + chunk).rstrip(_CTRL_Z)
    if rest:
        yield LineBlock(rest, is_last=True)


def _read_chunks(file: File) -> Iterator[bytes]:
    """Yield the content in pieces that may end anywhere, with an LF at the end of each line."""
    if file.data is not None:
        for start in range(0, len(file.text), BLOCK_BYTES):
            yield file.text[start : start + BLOCK_BYTES].encode("utf-8", "replace")
        return
    for chunk in file.read_text_chunks(BLOCK_BYTES):
        # The last two bytes may be the start of CR LF or CR CR LF.
        ends_lines_in_cr = b"\n" not in chunk and b"\r" in chunk[:-2]
        yield chunk.replace(b"\r", b"\n") if ends_lines_in_cr else chunk


def _skip_lines(chunks: Iterator[bytes], count: int) -> Iterator[bytes]:
    """Yield what follows the first `count` lines."""
    top = b""
    for chunk in chunks:
        top += chunk
        start = 0
        for line_end in _LINE_END.finditer(top):
            if not count:
                break
            start = line_end.end()
            count -= 1
        top = top[start:]
        if not count:
            yield top
            break
    yield from chunks


def _find_cut(rest: bytes, chunk: bytes) -> int:
    """Return the position after the chunk's last line end that is outside a quoted cell.

    Args:
        rest: What came before the chunk, since the last cut.
        chunk: The bytes to cut.
    """
    last_line_end = chunk.rfind(b"\n") + 1
    if b'"' not in chunk and b'"' not in rest:
        return last_line_end
    cut = last_line_end
    letters = np.frombuffer(chunk, np.uint8)[:cut]
    quotes = rest.count(b'"') + int(np.count_nonzero(letters == ord('"')))
    for _ in range(_MOST_LINES_IN_CELL):
        if quotes % 2 == 0 or cut == 0:
            break
        line_start = chunk.rfind(b"\n", 0, cut - 1) + 1
        quotes -= chunk.count(b'"', line_start, cut)
        cut = line_start
    # A quote that nothing balances is an inch mark, or a fault that is reported with its line.
    if quotes % 2 == 1 or last_line_end - cut >= MAX_LINE:
        return last_line_end
    return cut
