import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_msd import InputError
from tests.support import Limit, document, parse_config


@pytest.fixture(params=["fastest", "pure Python"])
def any_parser(request, monkeypatch):
    if request.param == "pure Python":
        monkeypatch.setattr(document, "_LOADER", yaml.BaseLoader)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_file_reads_alike_however_it_was_saved(parse, write, encoding, end):
    text = write("simulated: {encoding: cp1251}", "drift: on; unit: °C ± ½")
    case = parse(text.replace("\n", end).encode(encoding))["soy"]
    assert case.variables[0].unit == "°C ± ½"
    assert case.place("variables", "lai", "unit").startswith("msd.yaml:9:")


def test_utf8_in_several_scripts_is_not_taken_for_windows_1252(parse, write):
    text = write(variable="drift: on; unit: ÉÈÀ щи 日本 €±½")
    assert parse(text)["soy"].variables[0].unit == "ÉÈÀ щи 日本 €±½"


def test_text_that_was_pasted_from_a_web_page_is_read(parse, write):
    text = write(variable="drift: 7 %").replace(" ", "\N{NO-BREAK SPACE}")
    assert parse(f"---\n{text}---\n")["soy"].variables[0].rules["drift"].total == 0.07


MERGED = """\
x-loose: &loose {max_sb: 9, max_lcs: 9, min_r: 0.1}
x-tight: &tight {max_sb: 1, max_lcs: 1}
cases:
  north: &north
    measured: north.csv
    keys: day
    variables:
      lai: {limits: {max_lcs: 5, <<: [*tight, *loose]}}
  south:
    <<: *north
    measured: south.csv
"""


@pytest.mark.usefixtures("any_parser")
def test_a_written_key_overrides_merged_ones_and_the_first_merged_wins(parse):
    south = parse(MERGED)["south"]
    assert (south.measured.path, south.keys) == ("south.csv", ("day",))
    assert set(south.variables[0].rules["limits"]) == {
        Limit("max_lcs", 5),
        ("max_sb", 1),
        ("min_r", 0.1),
    }


def test_a_fault_in_a_merged_key_has_the_line_of_its_anchor(refusal):
    message = refusal(MERGED.replace("max_sb: 1", "max_sb: one"))
    assert message.startswith("msd.yaml:2: cases.north.variables.lai.limits.max_sb: 'one'")


@pytest.mark.usefixtures("any_parser")
@pytest.mark.parametrize(
    "value",
    [
        "{site}.csv",
        "[ab].csv",
        "*.csv",
        "*all",
        "%d",
        "-",
        "- a",
        "!x",
        "a: b",
        "{{x}}",
        "{path: a/{b}.c}",
    ],
)
def test_a_value_that_yaml_takes_for_syntax_says_to_quote_it(refusal, write, value):
    message = refusal(write(measured=value))
    assert message.startswith("msd.yaml:3: cases.soy")
    assert "quote" in message


@pytest.mark.usefixtures("any_parser")
@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("groups: [a, b", "brackets close"),
        ("time: 'date", "Close the quote"),
        ('simulated: "C:\\data"', "Use / in paths"),
        ("\ttime: date", "not tabs"),
        ("time:date", "a colon and a space"),
        ("time: \x07", "U+0007"),
        ("keys: day", "'keys' is given twice"),
        ("<<: text", "only a mapping can be merged"),
        ("groups: &self [*self]", "no anchor &self"),
        ("time: !!python/name:os.getcwd", "tags are not read"),
    ],
)
def test_a_syntax_error_has_its_line_and_its_cause(refusal, write, line, words):
    message = refusal(write(line))
    assert message.startswith("msd.yaml:5: ")
    assert words in message


@pytest.mark.parametrize(
    ("tail", "words"),
    [
        ("---\ncases: {}\n", "second document"),
        ("=======\na: b\n", "merge conflict"),
        ("```\n", "Markdown"),
    ],
)
def test_stray_lines_are_named(refusal, write, tail, words):
    message = refusal(write() + tail)
    assert message.startswith("msd.yaml:9")
    assert words in message


def test_a_binary_file_is_refused(refusal):
    assert "not a text file" in refusal(b"\x89PNG\x81\x00\x8d")


def test_a_huge_file_is_refused(refusal):
    assert "limit of 5 MB" in refusal(b"#" * 5_000_001)


def test_aliases_cannot_multiply_without_bound(refusal):
    levels = "".join(f"x-{n + 1}: &a{n + 1} [{f'*a{n}, ' * 10}]\n" for n in range(12))
    message = refusal(f"x-0: &a0 text\n{levels}")
    assert message.startswith("msd.yaml:7: ")
    assert "limit of 1,000,000 values" in message


def test_defaults_cannot_multiply_without_bound(refusal):
    names = ", ".join(f"n{n}" for n in range(1001))
    assert "copied into every case" in refusal(
        f"defaults: {{variables: [{names}]}}\ncases: {{{names}}}"
    )


def test_deep_nesting_is_refused(refusal):
    assert "nests over 20 deep" in refusal("cases: " + "[" * 500)


def test_nesting_through_aliases_is_an_ordinary_error(refusal, write):
    chain = "".join(f"x-{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(1100))
    text = f"x-0: &a0 text\n{chain}{write(variable='scale: {a: *a1100}')}"
    assert "a mapping cannot be used" in refusal(text)


PIECES = st.sampled_from(
    [*"{}[],:-*&!?#'\"\n\t %|", "", "null", "<<: ", "*north", "off", "{}", "[]"]
)


@settings(max_examples=300)
@given(st.lists(st.tuples(st.integers(0, len(MERGED)), st.integers(0, 9), PIECES), max_size=3))
def test_a_mistyped_file_is_read_or_refused_with_a_line(tmp_path_factory, edits):
    text = MERGED
    for start, size, piece in edits:
        text = text[:start] + piece + text[start + size :]
    try:
        outcome = parse_config(text.encode(), tmp_path_factory.getbasetemp(), "msd.yaml").cases
    except InputError as error:
        outcome = str(error).split(":")[1].isdigit()
    assert outcome
