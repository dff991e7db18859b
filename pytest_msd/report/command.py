"""A suggested command, laid out in 80 columns so that it can still be pasted into a shell."""

import shlex

from pytest_msd.text import WIDTH, printable

LABEL_WIDTH = 14
"""The width of the column of labels, such as 'Worst point:', at the foot of an explanation."""
_MOST_LINES = 4
_LONGEST_PIECE = WIDTH - len(" \\")


def format_command(label: str, command: str, flag: str) -> list[str]:
    """Return a command beside its label, or under it if it is long.

    Of a very long command, only the flag to add is shown.

    Args:
        label: What the command is for, such as 'To store it:'.
        command: The command up to where the name of a flag begins: 'pytest test_a.py --msd-'.
        flag: The rest of that flag, such as 'accept'.
    """
    whole = printable(command + flag)
    if LABEL_WIDTH + len(whole) <= WIDTH:
        return [label.ljust(LABEL_WIDTH) + whole]
    if len(whole) <= WIDTH:
        return [label, whole]
    *words, flag_prefix = shlex.split(printable(command))
    lines = _break_into_lines(words, flag_prefix + flag)
    if len(lines) > _MOST_LINES:
        return [f"{label.ljust(LABEL_WIDTH)}run it again with {flag_prefix}{flag}"]
    return [label, *lines]


def _break_into_lines(words: list[str], flag: str) -> list[str]:
    """Return the command as lines that end in a backslash, which a shell joins again."""
    pieces = [piece for word in words for piece in _quote_in_pieces(word)]
    lines = []
    line = ""
    for piece in [*pieces, flag]:
        if len(line + piece) >= WIDTH:
            lines.append(line + "\\")
            line = ""
        line += piece
    return [*lines, line]


def _quote_in_pieces(word: str) -> list[str]:
    """Cut a word into pieces that each fit a line. The last one ends in a space.

    A shell does not join lines within quotes, so each piece has quotes of its own.
    """
    pieces = []
    piece = ""
    for character in word:
        if len(shlex.quote(piece + character)) > _LONGEST_PIECE:
            pieces.append(shlex.quote(piece))
            piece = ""
        piece += character
    return [*pieces, shlex.quote(piece) + " "]
