"""Bytes as text, for tables and for msd.yaml, whose reading must import no numpy."""

from pytest_msd.errors import InputError


def decode_text(content: bytes, origin: str) -> str:
    """Return bytes in UTF-8, UTF-16 or Windows-1252 as text. `origin` is for the message."""
    from charset_normalizer import from_bytes

    # Data are no prose, so the library gets no sample by which to judge how natural they read.
    match = from_bytes(
        content,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        steps=1,
        chunk_size=0,
        preemptive_behaviour=False,
    ).best()
    if match is None:
        raise InputError(
            f"{origin} is a binary file, or else text that is not in UTF-8, UTF-16 or "
            "Windows-1252. If it is text, state its 'encoding'.",
            advised_key="encoding",
        )
    return str(match)


def tidy_text(text: str) -> str:
    """End every line in LF, and drop a closing Ctrl-Z and the byte-order marks of joined files."""
    if "\r" in text:
        # Python's csv module writes CR CR LF on Windows unless it is told not to.
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    return text.replace("\ufeff", "").rstrip("\x1a")


def describe_binary_file(origin: str) -> InputError:
    """Return the refusal of a file that has NUL characters where a table's text should be."""
    return InputError(
        f"{origin} is a binary file of no known format. Save it as CSV or Parquet. "
        "If it is text, state its 'encoding'.",
        advised_key="encoding",
    )
