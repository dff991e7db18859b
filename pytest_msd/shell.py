"""Words as a user can paste them into a shell, in a command that a message suggests."""

import os
import re
import shlex
from collections.abc import Iterable

IS_WINDOWS = os.name == "nt"

_PLAIN_WORD = re.compile(r"[\w+=:,./-]+", re.ASCII)
_ACTS_IN_DOUBLE_QUOTES = re.compile(r'["$`\\!%]')
_EXPANDED_ON_WINDOWS = re.compile(r"([$`%!])")
_BACKSLASHES_BEFORE_QUOTE = re.compile(r'(\\+)(?="|$)')


def quote_word(word: str) -> str:
    """Return a word so that a shell passes it on unchanged.

    Double quotes are used where they do, since sh, cmd.exe and PowerShell all read them alike.
    Any other word is quoted for cmd.exe on Windows, and for sh elsewhere.
    """
    if _PLAIN_WORD.fullmatch(word):
        return word
    if not _ACTS_IN_DOUBLE_QUOTES.search(word):
        return f'"{word}"'
    if IS_WINDOWS:
        return _quote_for_cmd(word)
    return shlex.quote(word)


def join_words(words: Iterable[str]) -> str:
    """Return words as one line of a command."""
    return " ".join(map(quote_word, words))


def _quote_for_cmd(word: str) -> str:
    parts = []
    for part in _EXPANDED_ON_WINDOWS.split(word):
        if _EXPANDED_ON_WINDOWS.fullmatch(part):
            # No quotes stop its expansion, so it stands between them, after cmd's escape.
            parts.append(f"^{part}")
        elif part:
            escaped = _BACKSLASHES_BEFORE_QUOTE.sub(r"\1\1", part).replace('"', '""')
            parts.append(f'"{escaped}"')
    return "".join(parts)
