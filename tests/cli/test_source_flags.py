"""Every command that reads a table takes every key of a source."""

import json
import re
from pathlib import Path

import pytest

from tests.support import SOURCE_KEYS, TEXT

SCHEMA = Path(__file__).parents[2] / "docs" / "msd.schema.json"
PAIRING = "obs.csv out.csv --keys gen env --variables y"
COMMANDS = {
    "inspect": "inspect obs.csv",
    "trial": "trial obs.csv",
    "init": f"init {PAIRING}",
    "compare": f"compare {PAIRING}",
}
# The values are 1.125, 3.125, 2.125 and 8.125, and the output is 1 higher. The two genotypes'
# means differ by 3, so their sum of squares is 4 * 1.5^2 = 9.
RIGHT_ANSWERS = {
    "inspect": r"y number 0 1\.125 to 8\.125",
    "trial": r"Genotype 1 9\.0+ ",
    "init": r"pass obs/y 4 1 100%",
    "compare": r"y: n 4, rmsd 1,",
}
PLAIN = "gen,env,y\nA,a,1.125\nA,b,3.125\nB,a,2.125\nB,b,8.125\n"
AMBIGUOUS_DECIMAL = "gen\tenv\ty\nA\ta\t1,125\nA\tb\t3,125\nB\ta\t2,125\nB\tb\t8,125\n"


@pytest.fixture(autouse=True)
def _output(write):
    write("out.csv", "gen,env,y A,a,2.125 A,b,4.125 B,a,3.125 B,b,9.125")


def spell_flags(command, *settings):
    if command in ("init", "compare"):
        return " ".join(f"--measured-with {setting}" for setting in settings)
    return " ".join(f"--{setting}" for setting in settings)


def assert_right_answer(ran, command):
    assert ran.code == 0, ran.text
    assert re.search(RIGHT_ANSWERS[command], ran.text), ran.text


@pytest.mark.parametrize("command", ["trial", "init", "compare"])
@pytest.mark.parametrize(
    ("text", "value"),
    [(AMBIGUOUS_DECIMAL, ","), (PLAIN + "C,a,lost\n", "lost")],
    ids=["decimal", "missing"],
)
def test_the_flag_that_an_error_advises_mends_it(cli, command, text, value):
    Path("obs.csv").write_text(text)
    refused = cli(COMMANDS[command])
    assert refused.code == 2
    flag = refused.lines[-1].removeprefix("On the command line, that is: ")
    assert_right_answer(cli(f"{COMMANDS[command]} {flag.replace('VALUE', value)}"), command)


def test_a_column_that_is_named_like_a_key_is_not_taken_for_advice(cli, write):
    write("obs.csv", "gen,env,table A,a,1 A,b,lost B,a,4 B,b,3")
    assert cli("trial obs.csv").lines[-1] == "On the command line, that is: --missing VALUE"


def test_inspect_has_a_flag_for_the_key_that_its_list_of_faults_names(cli):
    Path("obs.csv").write_text(AMBIGUOUS_DECIMAL)
    assert "Set 'decimal' to ',' or '.'" in cli("inspect obs.csv").text
    assert_right_answer(cli("inspect obs.csv --decimal ,"), "inspect")


@pytest.mark.parametrize("command", COMMANDS)
def test_columns_are_renamed_and_rows_are_selected(cli, command):
    Path("obs.csv").write_text(PLAIN.replace("gen", "line") + "C,a,50\nC,b,70\n")
    flags = spell_flags(command, "rename=line:gen", "where=gen:A", "where=gen:B")
    assert_right_answer(cli(f"{COMMANDS[command]} {flags}"), command)


def test_a_selected_row_is_named_by_its_line_in_the_file(cli, write):
    write("obs.csv", "gen,env,y C,a,5 A,a,1 A,a,2")
    assert "obs.csv:3: y=1 obs.csv:4: y=2" in cli("trial obs.csv --where gen:A").text


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("decimal=x", "source.decimal: unknown value 'x'"),
        ("encoding=klingon", "unknown encoding 'klingon'"),
        ("where=gen", "is not a setting"),
        ("where=gen:Z", "has no row where gen is 'Z'"),
    ],
)
def test_a_wrong_value_is_refused_alike(cli, command, setting, message):
    Path("obs.csv").write_text(PLAIN)
    ran = cli(f"{COMMANDS[command]} {spell_flags(command, setting)}")
    assert (ran.code, message in ran.text) == (2, True), ran.text


@pytest.mark.parametrize("command", COMMANDS)
def test_the_help_offers_each_published_key_and_any_that_is_added(cli, monkeypatch, command):
    monkeypatch.setitem(SOURCE_KEYS, "later_key", TEXT.about("It has 100% of what it needs."))
    _, long_form = json.loads(SCHEMA.read_bytes())["definitions"]["measured"]["anyOf"]
    shown = cli(f"{command} --help").text.replace("-", "_")
    for key in {*long_form["properties"], "later_key"} - {"path"}:
        assert re.search(rf"(\b|__){key}\b", shown)


@pytest.mark.parametrize("command", ["init", "compare"])
@pytest.mark.parametrize(("path", "side"), [("obs.csv", "measured"), ("out.csv", "simulated")])
@pytest.mark.parametrize("cell", ["lost", "-9999"])
def test_the_advice_names_the_side_that_has_the_fault(cli, command, path, side, cell):
    Path("obs.csv").write_text(PLAIN)
    Path(path).write_text(f"{Path(path).read_text().rstrip()}\nC,a,{cell}\n")
    flag = f"--{side}-with missing="
    assert cli(COMMANDS[command]).lines[-1] == f"On the command line, that is: {flag}VALUE"
    assert_right_answer(cli(f"{COMMANDS[command]} {flag}{cell}"), command)


@pytest.mark.parametrize(
    ("content", "key"), [(AMBIGUOUS_DECIMAL.encode(), "decimal"), (b"a\0\x81\0\x8d", "encoding")]
)
def test_a_fault_in_a_later_output_gets_advice_too(cli, content, key):
    Path("obs.csv").write_text(PLAIN)
    Path("next.csv").write_bytes(content)
    refused = cli("compare obs.csv out.csv next.csv --keys gen env --variables y")
    assert refused.lines[-1] == f"On the command line, that is: --simulated-with {key}=VALUE"
