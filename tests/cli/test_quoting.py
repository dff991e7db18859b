"""The words of a suggested command reach the program as they were."""

import json
import subprocess
import sys

import pytest

from tests.support import shell

WORDS = [
    "wheat",
    "",
    "two words",
    "crop[year=2001; a]",
    "it's",
    'say "so"',
    "$HOME",
    "100%PATH%",
    "a&b|c>d",
    "C:\\my data\\",
    'a\\"b',
    "`x`!",
    "稻",
]


def test_this_system_s_shell_passes_every_word_on():
    echo = [sys.executable, "-S", "-c", "import json, sys; print(json.dumps(sys.argv[1:]))"]
    line = f"{subprocess.list2cmdline(echo)} {shell.join_words(WORDS)}"
    assert json.loads(subprocess.check_output(line, shell=True)) == WORDS


@pytest.mark.parametrize(
    ("word", "quoted"),
    [
        ("crop[year=2001; a]", '"crop[year=2001; a]"'),
        ("it's", '"it\'s"'),
        ("C:\\my data\\", '"C:\\my data\\\\"'),
        ('say "so"', '"say ""so"""'),
        ("a%PATH%", '"a"^%"PATH"^%'),
    ],
)
def test_on_windows_no_word_is_in_single_quotes(monkeypatch, word, quoted):
    monkeypatch.setattr(shell, "IS_WINDOWS", True)
    assert shell.quote_word(word) == quoted
