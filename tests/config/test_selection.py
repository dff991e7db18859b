import json
from datetime import UTC, date, datetime, timedelta, timezone

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_msd import InputError
from tests.support import GROUPING, Condition, Grouping, describe_where, parse_where, where_as_json

NOON = datetime(2013, 5, 1, 12)


@pytest.mark.parametrize(
    ("spellings", "plain", "text"),
    [
        (
            [
                1988,
                "1988",
                1988.0,
                np.int16(1988),
                np.array(1988),
                [1988, 1988],
                {"from": 1988, "to": 1988},
            ],
            1988,
            "=1988",
        ),
        ([[10, 9], (9, 10), {9, 10}, range(9, 11), np.array([10.0, 9.0])], [9, 10], "=9|10"),
        ([0.3, 0.1 + 0.2, np.float32(0.3), "0.3"], 0.3, "=0.3"),
        ([0, -0.0], 0, "=0"),
        ([True, np.True_], True, "=true"),
        (["007", np.str_("007")], "007", "=007"),
        (["1.10"], "1.10", "=1.10"),
        (["a|b"], "a|b", '="a|b"'),
        (
            [date(2013, 5, 1), np.datetime64("2013-05-01"), "2013-05-01"],
            "2013-05-01",
            "=2013-05-01",
        ),
        (
            [datetime(2013, 5, 1), np.datetime64("2013-05-01", "ns"), "2013-05-01 00:00"],
            "2013-05-01T00:00:00",
            "=2013-05-01T00:00:00",
        ),
        (
            [NOON, np.datetime64("2013-05-01T12"), "2013-05-01 12:00"],
            "2013-05-01T12:00:00",
            "=2013-05-01T12:00:00",
        ),
        (
            [
                NOON.replace(tzinfo=UTC),
                NOON.replace(hour=14, tzinfo=timezone(timedelta(hours=2))),
                "2013-05-01T12:00Z",
            ],
            "2013-05-01T12:00:00+00:00",
            "=2013-05-01T12:00:00+00:00",
        ),
        ([{"to": 5, "from": -1.0}], {"from": -1, "to": 5}, "=-1..5"),
        ([{"to": 5}, {"from": None, "to": 5}], {"to": 5}, "=..5"),
        ([{"not": ["b", "a"]}], {"not": ["a", "b"]}, "!=a|b"),
        ([{"not": {"from": 3}}], {"not": {"from": 3}}, "!=3.."),
        ([{"not": 4, "from": 3}], {"from": 3, "not": 4}, "=3..,k!=4"),
    ],
)
def test_equal_selections_have_one_form(spellings, plain, text):
    (selection,) = {parse_where({"k": spelling}) for spelling in spellings}
    assert json.dumps(where_as_json(selection)) == json.dumps({"k": plain})
    assert describe_where(selection) == f"k{text}"


def test_the_order_of_entries_does_not_matter():
    expected = (
        Condition(Grouping("site"), ("NY",), negated=True),
        Condition(Grouping("date", "year"), low="2013"),
    )
    entries = [("year(date)", {"from": 2013}), ("site", {"not": "NY"})]
    assert parse_where(dict(entries)) == parse_where(dict(reversed(entries))) == expected


def test_no_selection_is_empty():
    assert parse_where(None) == parse_where({}) == ()


def test_bins_can_be_selected_in_yaml_and_in_python(parse, write):
    bins = GROUPING.read({"bin": "age", "edges": (20, 40.0)})
    assert bins == GROUPING.read("bin(age;20;40)") == Grouping("age", None, (20, 40))
    case = parse(write("calibration: {{bin: age, edges: [20, 40]}: a}"))["soy"]
    assert case.calibration == parse_where({"bin(age;20;40)": "a"}) == (Condition(bins, ("a",)),)


@pytest.mark.parametrize(
    ("value", "words"),
    [
        ([], "the list is empty"),
        (None, "a missing value"),
        (np.nan, "a missing value"),
        (np.datetime64("NaT", "D"), "a missing value"),
        (np.inf, "a finite number"),
        ([[1]], "a list cannot be used"),
        (slice(1, 2), "cannot be used"),
        (range(10**12), "Give 'from' and 'to'"),
        ({}, "selects by nothing"),
        ({"form": 1}, "Did you mean 'from'?"),
        ({"from": 10, "to": 9}, "Swap them"),
        ({"from": date(2014, 1, 1), "to": "2013-01-01"}, "Swap them"),
    ],
)
def test_a_selection_that_could_select_nothing_is_refused(value, words):
    with pytest.raises(InputError, match=r"^where\.k") as caught:
        parse_where({"k": value})
    assert words in str(caught.value)


TEXTS = st.text('a1.|,=!"()', min_size=1, max_size=3)
VALUES = TEXTS | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.datetimes()
PLAIN = (
    VALUES
    | st.lists(VALUES, min_size=1)
    | st.dictionaries(st.sampled_from(["from", "to"]), VALUES, min_size=1, max_size=1)
)


@given(st.dictionaries(TEXTS, PLAIN | st.fixed_dictionaries({"not": PLAIN}), max_size=3))
def test_a_selection_survives_json(mapping):
    selection = parse_where(mapping)
    assert parse_where(json.loads(json.dumps(where_as_json(selection)))) == selection


def test_distinct_selections_have_distinct_texts():
    values = ["1", "2", "1.", ".2", "1..", "..2", "1..2", "1|2", "1,b=2", '"1"', "1 "]
    wanted = [
        *values,
        ["1", "2"],
        {"not": "1"},
        {"from": "1", "to": ".2e1"},
        {"from": "1.", "to": "2e1"},
    ]
    wanted += [{"from": "1", "to": "2"}, {"from": "1"}, {"to": "2"}]
    mappings = [{key: each} for key in ("a", "a!", "a=1,b", "year(a)") for each in wanted]
    mappings.append({"a": "1", "b": "2"})
    assert len({describe_where(parse_where(mapping)) for mapping in mappings}) == len(mappings)
