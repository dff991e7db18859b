import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from pytest_msd import InputError
from tests.support import Shortcuts, open_table, parse_floats

OBSERVED = "ian;mo;jo;jul;lai(n);HR(1)\n2006;3;29;88;1.09;-999.99\n2006;4;26;116;-999.990;38\n"


@pytest.mark.parametrize(
    "text",
    [
        OBSERVED,
        " " + OBSERVED.replace(";", ";   "),
        OBSERVED.replace("\n", ";\r\n") + ";;;;;\r\n",
        OBSERVED.replace(".", ","),
        OBSERVED.replace(";", ","),
        OBSERVED.replace("ian;mo;jo", "IAN;MO;JO"),
        "site;" + OBSERVED.replace("\n2", '\n"a;b";2'),
        "Wheat, 2006\n\n" + OBSERVED.replace(";", "\t"),
        '"' + OBSERVED.replace(";", '";"').replace("\n", '"\n"')[:-1],
    ],
)
def test_observations_have_dates_and_no_codes(read, text):
    table = read("wheat.obs", text)
    assert table["date"] == ["2006-03-29", "2006-04-26"]
    assert (table["lai(n)"], table["HR(1)"]) == ([1.09, None], [None, 38])


@pytest.mark.parametrize("name", ["Wheat_N0.obs", "Wheat_N0.sd", "mod_sWheat_N0.sti"])
def test_the_name_of_a_file_gives_its_usm(read, name):
    assert read(name, OBSERVED)["usm"] == ["Wheat_N0"] * 2


def test_a_report_repeats_and_changes_its_header(read):
    header = "P_usm;wlieu;ancours;ifin;stade;masec(n)"
    table = read(
        "mod_rapport.sti",
        f"{header}\nwheat   ;  climj; 1993;  44;amf   ;  0.749;\n"
        f"{header};laimax\npea     ;  climj; 1996; 165;mat   ; 16.643;  3.1;\n"
        f"{header}\nmaize   ;  climj; 1997;   1;mat   ;  2.000;\n",
    )
    assert (table["usm"], table["stade"]) == (["wheat", "pea", "maize"], ["amf", "mat", "mat"])
    assert table["date"] == ["1993-02-13", "1996-06-13", "1997-01-01"]
    assert (table["masec(n)"], table["laimax"]) == ([0.749, 16.643, 2], [None, 3.1, None])


def test_a_row_above_the_header_is_not_taken_for_a_title(read):
    with pytest.raises(InputError, match="obs:1: this row has no header above it"):
        read("wheat.obs", "2006;3;1;60;0.5;30\n" + OBSERVED)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("2006;5;1;121;1.0", "obs:4: the row has 5 values under 6 names.*cut short"),
        ("2006;5;1;121;1;2;3\n", "obs:4: the row has 7 values under 6 names"),
        ("2006;2;30;61;1;2\n", "obs:4: column 'date': 2006, 2, 30 do not make a date"),
        ("2006;May;1;121;1;2\n", "obs:4: column 'mo': 'May' is not a number"),
    ],
)
def test_a_broken_row_is_refused(write, row, message):
    with pytest.raises(InputError, match=message):
        open_table(write("wheat.obs", OBSERVED + row)).read(["date"], ["lai(n)"])


def test_minus_999_is_missing_and_any_other_code_is_questioned(read):
    text = "ian;mo;jo;lai(n)\n2006;3;29;1.5\n2006;3;30;{}\n"
    assert read("a.obs", text.format("-999.00"))["lai(n)"] == [1.5, None]
    with pytest.raises(InputError, match=r"a.obs:3: column 'lai\(n\)': -99 looks like a code"):
        read("a.obs", text.format("-99"))


@given(st.lists(st.text("0123456789-. ", max_size=16), min_size=1, max_size=4))
@example(["1.5", "-.25", "7", "3."])
@example(["1.5 ", "2"])
@example([".-5", "1.2.3", ". 5"])
@example(["1.2.3"])
@example(["."])
@example(["78 ."])
def test_the_quick_reading_of_a_column_agrees_with_float(cells):
    values = parse_floats("\n".join(cells), len(cells), Shortcuts(floats=True))
    if values is not None:
        assert values.tolist() == list(map(float, cells))
