"""A file's bytes and text, and the record that describes a format."""

import gzip
import io
import os
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from pytest_msd.errors import InputError, listing, suggestion
from pytest_msd.spelling import find_name
from pytest_msd.tables.options import ReadOptions
from pytest_msd.tables.table import Table

HELD_BYTES = 8 << 20
"""A file up to this size is held in memory. A larger one is streamed, if its format allows."""
HEAD_BYTES = 1 << 16
MAX_WHOLE_BYTES = 1 << 30
MAX_EXPANSION = 200
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


class File:
    """One file, with any gzip compression removed."""

    def __init__(self, path: Path, origin: str, options: ReadOptions) -> None:
        self.path, self.origin, self.options = path, origin, options
        self.name = path.name.lower().removesuffix(".gz")
        """The file's name in lower case, less any '.gz'."""
        try:
            with io.FileIO(path) as stream:
                self.stamp = stamp_of(os.fstat(stream.fileno()))
                held = self.stamp.size <= HELD_BYTES
                start = stream.readall() if held else stream.read(HEAD_BYTES)
        except OSError as error:
            raise InputError(self._unreadable(error)) from None
        self.stored = start if held else None
        """The bytes on disk, unless they are too many to hold."""
        self.compressed = start.startswith(b"\x1f\x8b")
        self.taken_whole = 0
        """How many bytes a format has taken into memory at once."""
        self.head = next(self.chunks(HEAD_BYTES), b"") if self.compressed else start[:HEAD_BYTES]
        """The first 64 kB, in which to look for a format's signature."""
        self.is_database = self.head.startswith(b"SQLite format 3\0")

    @property
    def data(self) -> bytes | None:
        """The whole content, unless it is too large to hold."""
        return self._expanded if self.compressed and self.stored else self.stored

    @cached_property
    def _expanded(self) -> bytes | None:
        content = next(self.chunks(HELD_BYTES + 1), b"")
        return content if len(content) <= HELD_BYTES else None

    @cached_property
    def head_text(self) -> str:
        """About the first 64 kB of `text`. Its last line may be cut short."""
        if self.data is not None:
            return self.text[:HEAD_BYTES]
        return self.top(HEAD_BYTES)

    def top(self, size: int) -> str:
        """Return the text of this many bytes of a file that is too large to hold."""
        return tidy(
            next(self.chunks(size), b"").decode(self.options.encoding or "utf-8", "replace")
        )

    @cached_property
    def text(self) -> str:
        """The whole content as text, with no byte-order mark and every line ending in LF."""
        content = self.content()
        if self.options.encoding:
            with self._explained():
                return tidy(content.decode(self.options.encoding))
        from charset_normalizer import from_bytes

        # A table is no prose, so the order of preference decides, and not how natural it reads.
        fits = from_bytes(
            content,
            steps=1,
            chunk_size=32,
            threshold=9,
            cp_isolation=_ENCODINGS,
            preemptive_behaviour=False,
        )
        found = min(fits, key=lambda fit: _ENCODINGS.index(fit.encoding), default=None)
        if found is None:
            raise InputError(
                f"{self.origin} is a binary file, or else text that is not in UTF-8, UTF-16 or "
                "Windows-1252. If it is text, state its 'encoding'."
            )
        return tidy(str(found))

    @property
    def has_journal(self) -> bool:
        """Whether some of a database's content may be in a second file."""
        return self.is_database and self.path.with_name(f"{self.path.name}-wal").exists()

    def chosen(self, key: str, names: Sequence[str], likely: Sequence[str]) -> str:
        """Return the table or sheet that the option `key` names, or else the only likely one."""
        if (wanted := getattr(self.options, key)) is not None:
            if (found := find_name(wanted, names)) is None:
                advice = suggestion(wanted, names)
                raise InputError(f"{self.origin} has no {key} {wanted!r}. {advice}")
            return found
        if not likely:
            raise InputError(f"{self.origin} is empty: it has no {key} with data.")
        if len(likely) > 1:
            raise InputError(
                f"{self.origin} has several {key}s: {listing(likely, 12)}. Choose one with {key!r}."
            )
        return likely[0]

    def content(self) -> bytes:
        """Return all the bytes, for a format that cannot be streamed."""
        if self.data is not None:
            return self.data
        self.take_whole(self.stamp.size)
        content = io.BytesIO()
        for chunk in self.chunks(HELD_BYTES):
            content.write(chunk)
            self.take_whole(content.tell())
        return content.getvalue()

    def take_whole(self, size: int) -> None:
        """Note that a format takes this many bytes into memory at once, or refuse them."""
        self.taken_whole = max(self.taken_whole, size)
        if size > MAX_WHOLE_BYTES:
            raise InputError(
                f"{self.origin} holds over {MAX_WHOLE_BYTES >> 20} MB, the limit for its format. "
                "Save it as CSV or Parquet, which have no limit."
            )

    def chunks(self, size: int) -> Iterator[bytes]:
        """Yield the content in pieces of this size."""
        with (
            self._explained(),
            self.path.open("rb") if self.stored is None else io.BytesIO(self.stored) as stored,
        ):
            stream = gzip.GzipFile(fileobj=stored) if self.compressed else stored
            while chunk := stream.read(size):
                if stream.tell() > max(2 * HELD_BYTES, MAX_EXPANSION * stored.tell()):
                    raise InputError(
                        f"{self.origin} expands more than {MAX_EXPANSION}-fold, which is the "
                        "limit. If it is a table, decompress it first."
                    )
                if self.stored is None:
                    self.check_unchanged()
                yield chunk

    def check_unchanged(self) -> None:
        """Refuse to go on with a file that is no longer the one that was opened."""
        with self._explained():
            if stamp_of(self.path.stat()) != self.stamp:
                raise InputError(
                    f"{self.origin} changed while it was being read. "
                    "Wait for the program that writes it to finish."
                )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (EOFError, zlib.error, gzip.BadGzipFile):
            raise InputError(
                f"{self.origin} is a truncated or damaged gzip file. Copy or write it again."
            ) from None
        except UnicodeError:
            raise InputError(
                f"{self.origin} is not text in {self.options.encoding}. Correct its 'encoding'."
            ) from None
        except OSError as error:
            raise InputError(self._unreadable(error)) from None

    def _unreadable(self, error: OSError) -> str:
        if isinstance(error, IsADirectoryError | PermissionError) and self.path.is_dir():
            return (
                f"{self.origin} is a folder. Name a file in it, or several with a "
                f"pattern such as '{Path(self.origin, '*.csv').as_posix()}'."
            )
        if not isinstance(error, FileNotFoundError):
            return f"{self.origin} cannot be read: {error.strerror}."
        from difflib import get_close_matches

        near = get_close_matches(self.path.name, [p.name for p in self.path.parent.glob("*")], 1)
        advice = f"Did you mean {near[0]!r}?" if near else f"Looked in {self.path.parent.resolve()}"
        return f"{self.origin} does not exist. {advice}"


class Stamp(NamedTuple):
    """What the file system says of a file. A quick rewrite can leave all of it the same."""

    size: int
    modified: int
    changed: int
    inode: int


def stamp_of(status: os.stat_result) -> Stamp:
    """Return the parts of a file's status that a write alters."""
    # On Windows, ctime is not the time of a change, and stat and fstat disagree on it.
    changed = status.st_mtime_ns if os.name == "nt" else status.st_ctime_ns
    return Stamp(status.st_size, status.st_mtime_ns, changed, status.st_ino)


class Format(NamedTuple):
    """A kind of file. To add one, write a module with these two functions and list it in formats.

    Most openers split `file.text` into cells and return a `tables.CellTable`.
    """

    name: str
    """What the key `format` calls it."""
    recognise: Callable[[File], bool]
    """Runs on every file that has its clue, so it only glances at `name`, `head` or `head_text`."""
    open: Callable[[File], Table]
    """Raises InputError if the file is not of this format, which a user can force."""


def tidy(text: str) -> str:
    """End every line in LF, and drop a closing Ctrl-Z and the byte-order marks of joined files."""
    if "\r" in text:
        # Python's csv module writes CR CR LF on Windows unless it is told not to.
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    return text.replace("\ufeff", "").rstrip("\x1a")
