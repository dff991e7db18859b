"""A file's bytes and text, and the record that describes a format."""

import codecs
import gzip
import io
import os
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import BinaryIO, NamedTuple

from pytest_msd.errors import InputError, listing, suggestion
from pytest_msd.spelling import find_name
from pytest_msd.tables.decoding import decode_text, describe_binary_file, tidy_text
from pytest_msd.tables.options import ReadOptions
from pytest_msd.tables.table import Table

HELD_BYTES = 8 << 20
"""A file up to this size is held in memory. A larger one is streamed, if its format allows."""
HEAD_BYTES = 1 << 16
MAX_WHOLE_BYTES = 1 << 30
MAX_EXPANSION = 200
ALWAYS_UNPACKED_BYTES = 100 << 20
"""A table may declare this size however small its file is."""
BYTES_PER_CELL = 8
_GZIP_SIGNATURE = b"\x1f\x8b"
_SQLITE_SIGNATURE = b"SQLite format 3\0"


class FileStamp(NamedTuple):
    """What the file system says of a file. A quick rewrite can leave all of it the same."""

    size: int
    modified: int
    changed: int
    inode: int


def _make_stamp(status: os.stat_result) -> FileStamp:
    # On Windows, ctime is not the time of a change, and stat and fstat disagree on it.
    changed = status.st_mtime_ns if os.name == "nt" else status.st_ctime_ns
    return FileStamp(status.st_size, status.st_mtime_ns, changed, status.st_ino)


class CompanionFileError(InputError):
    """A file that holds no rows, but that a simulator keeps beside its tables under a like name.

    No pattern could tell the two apart, so a pattern passes over it.

    Args:
        message: The refusal, for when no other file is named.
        amend: Applies what the file says, such as weights, to the table of another in the pattern.
    """

    def __init__(self, message: str, amend: Callable[[Table], Table] | None = None) -> None:
        super().__init__(message)
        self.amend = amend


class File:
    """One file, with any gzip compression removed.

    Args:
        path: Where it is.
        origin: What messages call it.
        options: What the user has said about reading it.
    """

    def __init__(self, path: Path, origin: str, options: ReadOptions) -> None:
        self.path = path
        self.origin = origin
        self.options = options
        self.name = path.name.lower().removesuffix(".gz")
        """The file's name in lower case, less any '.gz'."""
        try:
            with io.FileIO(path) as stream:
                self.stamp = _make_stamp(os.fstat(stream.fileno()))
                is_held = self.stamp.size <= HELD_BYTES
                start = stream.readall() if is_held else stream.read(HEAD_BYTES)
        except OSError as error:
            raise InputError(self._explain_os_error(error)) from None
        self.stored = start if is_held else None
        """The bytes on disk, unless they are too many to hold."""
        self.compressed = start.startswith(_GZIP_SIGNATURE)
        self.bytes_taken_whole = 0
        """How many bytes a format has taken into memory at once."""
        if self.compressed:
            start = next(self.read_chunks(HEAD_BYTES), b"")
        self.head = start[:HEAD_BYTES]
        """The first 64 kB, in which to look for a format's signature."""
        self.is_database = self.head.startswith(_SQLITE_SIGNATURE)

    @cached_property
    def data(self) -> bytes | None:
        """The whole content, unless it is too large to hold."""
        if not (self.compressed and self.stored):
            return self.stored
        content = next(self.read_chunks(HELD_BYTES + 1), b"")
        return content if len(content) <= HELD_BYTES else None

    @cached_property
    def text(self) -> str:
        """The whole content as text, with no byte-order mark and every line ending in LF."""
        content = self.read_whole()
        if not self.options.encoding:
            return tidy_text(decode_text(content, self.origin))
        with self._explain_faults():
            return tidy_text(content.decode(self.options.encoding))

    @cached_property
    def head_text(self) -> str:
        """About the first 64 kB of `text`. Its last line may be cut short."""
        if self.data is not None:
            return self.text[:HEAD_BYTES]
        return self.read_top(HEAD_BYTES)

    @property
    def has_journal(self) -> bool:
        """Whether some of a database's content may be in a second file."""
        # The journal lies beside the database itself, and not beside a link to it.
        return self.is_database and Path(f"{self.path.resolve()}-wal").exists()

    def read_top(self, size: int) -> str:
        """Return the text of about this many bytes of a file that is too large to hold."""
        top = next(self.read_text_chunks(size), b"")
        # Such a file is cut into lines as bytes, which cannot be done if letters have NULs.
        if b"\0" in top.partition(b"\n")[0]:
            raise describe_binary_file(self.origin)
        # The last bytes may be only part of a character.
        whole_characters = top.rstrip(bytes(range(0x80, 0x100)))
        return tidy_text(decode_text(whole_characters, self.origin))

    def read_whole(self) -> bytes:
        """Return all the bytes, for a format that cannot be streamed."""
        if self.data is not None:
            return self.data
        self.reserve_memory(self.stamp.size)
        content = io.BytesIO()
        for chunk in self.read_chunks(HELD_BYTES):
            content.write(chunk)
            self.reserve_memory(content.tell())
        return content.getvalue()

    def read_chunks(self, size: int) -> Iterator[bytes]:
        """Yield the content in pieces of this size."""
        with self._explain_faults(), self._open_stored() as stored:
            stream = gzip.GzipFile(fileobj=stored) if self.compressed else stored
            while chunk := stream.read(size):
                if stream.tell() > max(2 * HELD_BYTES, MAX_EXPANSION * stored.tell()):
                    raise InputError(
                        f"{self.origin} expands more than {MAX_EXPANSION}-fold, which is the "
                        "limit. If it is a table, decompress it first."
                    )
                if self.stored is None:
                    self.require_unchanged()
                yield chunk

    def read_text_chunks(self, size: int) -> Iterator[bytes]:
        """Yield what `read_chunks` does, but in UTF-8 if the user has stated an encoding."""
        if not self.options.encoding:
            yield from self.read_chunks(size)
            return
        with self._explain_faults():
            for text in codecs.iterdecode(self.read_chunks(size), self.options.encoding):
                yield text.encode()

    def reserve_memory(self, size: int) -> None:
        """Note that a format takes this many bytes into memory at once, or refuse them."""
        self.bytes_taken_whole = max(self.bytes_taken_whole, size)
        if size > MAX_WHOLE_BYTES:
            raise InputError(
                f"{self.origin} holds over {MAX_WHOLE_BYTES >> 20} MB, the limit for its format. "
                "Save it as CSV or Parquet, which are read in batches."
            )

    def limit_expansion(
        self, size: int, content: str, advice: str, most: int = MAX_EXPANSION
    ) -> None:
        """Refuse a small file that declares a huge table, before any of that is read.

        Args:
            size: The bytes that the table would take.
            content: What the file declares, such as '1,000 rows'.
            advice: What to do about it.
            most: How many times the file's own size the table may take.
        """
        if size > max(ALWAYS_UNPACKED_BYTES, most * self.stamp.size):
            raise InputError(
                f"{self.origin} declares {content} in only {self.stamp.size:,} bytes. That is "
                f"{size >> 20:,} MB unpacked, and past {ALWAYS_UNPACKED_BYTES >> 20} MB the limit "
                f"is {most:,} times the file's size. {advice}"
            )

    def require_unchanged(self) -> None:
        """Refuse to go on with a file that is no longer the one that was opened."""
        with self._explain_faults():
            stamp = _make_stamp(self.path.stat())
        if stamp != self.stamp:
            raise InputError(
                f"{self.origin} changed while it was being read. "
                "Wait for the program that writes it to finish."
            )

    def choose_part(self, key: str, names: Sequence[str], likely: Sequence[str]) -> str:
        """Return the table or sheet that the user has named, or else the only likely one.

        Args:
            key: The option that names it: 'table' or 'sheet'.
            names: All that the file has.
            likely: Those that hold data.
        """
        wanted = getattr(self.options, key)
        if wanted is not None:
            found = find_name(wanted, names)
            if found is None:
                advice = suggestion(wanted, names)
                raise InputError(f"{self.origin} has no {key} {wanted!r}. {advice}")
            return found
        if not likely:
            raise InputError(f"{self.origin} is empty: it has no {key} with data.")
        if len(likely) > 1:
            raise InputError(
                f"{self.origin} has several {key}s: {listing(likely, 12)}. "
                f"Choose one with {key!r}.",
                advised_key=key,
            )
        return likely[0]

    def _open_stored(self) -> BinaryIO:
        return self.path.open("rb") if self.stored is None else io.BytesIO(self.stored)

    @contextmanager
    def _explain_faults(self) -> Iterator[None]:
        try:
            yield
        except (EOFError, zlib.error, gzip.BadGzipFile):
            raise InputError(
                f"{self.origin} is a truncated or damaged gzip file. Copy or write it again."
            ) from None
        except UnicodeError:
            raise InputError(
                f"{self.origin} is not text in {self.options.encoding}. Correct its 'encoding'.",
                advised_key="encoding",
            ) from None
        except OSError as error:
            raise InputError(self._explain_os_error(error)) from None

    def _explain_os_error(self, error: OSError) -> str:
        # Windows reports a folder as a matter of permission.
        if isinstance(error, IsADirectoryError | PermissionError) and self.path.is_dir():
            return (
                f"{self.origin} is a folder. Name a file in it, or several with a "
                f"pattern such as '{Path(self.origin, '*.csv').as_posix()}'."
            )
        if not isinstance(error, FileNotFoundError):
            return f"{self.origin} cannot be read: {error.strerror}."
        from difflib import get_close_matches

        folder = self.path.parent
        near = get_close_matches(self.path.name, [path.name for path in folder.glob("*")], 1)
        advice = f"Did you mean {near[0]!r}?" if near else f"Looked in {folder.resolve()}"
        return f"{self.origin} does not exist. {advice}"


class FileFormat(NamedTuple):
    """A kind of file. To add one, give a module a `FORMAT` and list it in `formats/registry.py`.

    Most openers find the cells and return an `ArrayTable`.
    """

    name: str
    """What the key `format` calls it."""
    recognise: Callable[[File], bool]
    """Runs on every file that has its clue, so it only glances at `name`, `head` or `head_text`."""
    open: Callable[[File], Table]
    """Raises InputError if the file is not of this format, which a user can force."""
