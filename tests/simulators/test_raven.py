import pytest

from pytest_msd import InputError, load

HYDROGRAPHS = """\
time,date,hour,precip [mm/day],Upper [m3/s],Upper (observed) [m3/s],Weir [m3/s],\
Weir (res. inflow) [m3/s]
0,2020-02-28,00:00:00.00,---,9,,90,91
1,2020-02-29,00:00:00.00,0.5,1,1.5,10,11
2,2020-03-01,00:00:00.00,0,2,,20,21
"""
STATE = ":BasinStateVariables\n  :BasinIndex 7,Upper\n  :BasinIndex 3,Weir\n  :BasinIndex 4,Dry\n"
GAUGE = """\
# The upper gauge
:ObservationData HYDROGRAPH 7  m3/s  # Upper
  2020-02-28 0:00:00 1.0 3 # daily
  1.5
  -1.2345
  3.25
:EndObservationData
"""
WEIGHTS = (
    ":ObservationWeights HYDROGRAPH 7\n2020-02-28 0:00:00 1 3\n1\n1\n1\n:EndObservationWeights\n"
)
SPIN_UP = WEIGHTS.replace("3\n1\n", "3\n0\n")


@pytest.mark.parametrize(
    "text",
    [
        HYDROGRAPHS,
        HYDROGRAPHS.replace("time,", "time [d],"),
        HYDROGRAPHS.replace("\n", ",\r\n"),
        HYDROGRAPHS.replace(",", ";"),
        # The stamps are the starts of the steps.
        HYDROGRAPHS.replace("0,2020-02-28", "-1,2020-02-27")
        .replace("1,2020-02-29", "0,2020-02-28")
        .replace("2,2020-03-01", "1,2020-02-29"),
    ],
)
def test_hydrographs_have_a_row_for_each_subbasin_and_the_day_of_the_flow(read, write, text):
    write("run_solution.rvc", STATE)
    assert read("run_Hydrographs.csv", text) == {
        "subbasin": [7, 7, 3, 3],
        "subbasin_name": ["Upper", "Upper", "Weir", "Weir"],
        "date": ["2020-02-28", "2020-02-29"] * 2,
        "flow": [1, 2, 10, 20],
        "flow (observed)": [1.5, None, None, None],
        "flow (res. inflow)": [None, None, 11, 21],
        "precip": [0.5, 0, 0.5, 0],
    }


def test_an_hour_of_flow_is_stamped_with_its_start(read):
    text = HYDROGRAPHS.replace("1,2020-02-29,00", "0.0416667,2020-02-28,01")
    text = text.replace("2,2020-03-01,00", "0.0833333,2020-02-28,02")
    assert read("Hydrographs.csv", text)["date"][:2] == ["2020-02-28T00:00", "2020-02-28T01:00"]


def test_a_subbasin_has_an_id_only_if_its_heading_or_the_final_state_gives_one(read, write):
    unnamed = HYDROGRAPHS.replace("Upper", "ID=7").replace("Weir", "ID=3")
    assert read("Hydrographs.csv", unnamed)["subbasin"] == [7, 7, 3, 3]
    assert "subbasin" not in read("Hydrographs.csv", HYDROGRAPHS)
    write("solution.rvc", STATE.replace("Dry", "Weir"))
    assert "subbasin" not in read("Hydrographs.csv", HYDROGRAPHS)


def test_hydrographs_can_be_read_as_they_are_written(read):
    table = read("Hydrographs.csv", HYDROGRAPHS, format="csv")
    assert table["Upper [m3/s]"] == [9, 1, 2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HYDROGRAPHS.replace("Weir", "Upper"), r"two columns for 'Upper \[m3/s\]'"),
        (HYDROGRAPHS.partition("1,2020-02-29")[0], "has no whole time step"),
        (HYDROGRAPHS.replace(",20,", ",2x,"), r"csv:4: column 'Weir \[m3/s\]': '2x'"),
        (HYDROGRAPHS.replace("01,00:00:00.00", "01,noon"), "csv:4: column 'hour': 'noon'"),
    ],
)
def test_faulty_hydrographs_are_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read("Hydrographs.csv", text)


@pytest.mark.parametrize(
    "text",
    [
        GAUGE,
        GAUGE.replace("1.0 3", "24:00:00 3"),
        GAUGE.replace("1.5\n", "1.5,").replace("-1.2345", "NaN"),
        GAUGE.replace(" ", "\t").replace("\n", "\t\t\r\n"),
        ":Gauge rain\n:Data PRECIP mm/d\n2020-01-01 0:00:00 1 1\n4\n:EndData\n:EndGauge\n" + GAUGE,
        WEIGHTS + GAUGE,
        ":IrregularObservations HYDROGRAPH 7 3\n2020-02-28 00:00:00 1.5\n"
        "2020-02-29 00:00:00 -1.2345\n2020-03-01 00:00:00 3.25\n:EndIrregularObservations\n",
    ],
)
def test_observations_get_their_dates(read, text):
    assert read("gauge.rvt", text) == {
        "subbasin": [7, 7, 7],
        "date": ["2020-02-28", "2020-02-29", "2020-03-01"],
        "flow": [1.5, None, 3.25],
    }


def test_an_hour_may_be_written_as_a_rounded_fraction_of_a_day(read):
    table = read("gauge.rvt", GAUGE.replace("1.0 3", "0.041667 3"))
    assert table["date"] == ["2020-02-28T00:00", "2020-02-28T01:00", "2020-02-28T02:00"]


def test_each_type_of_observation_has_its_own_column(read):
    table = read("all.rvt", GAUGE + GAUGE.replace("HYDROGRAPH 7", "SNOW 12"))
    assert table["flow"] == [1.5, None, 3.25, None, None, None]
    assert table["SNOW"] == [None, None, None, 1.5, None, 3.25]
    assert table["HRU"] == [None, None, None, 12, 12, 12]


@pytest.mark.parametrize(
    "other",
    [
        WEIGHTS,
        ":MultiData\n2020-01-01 0:00:00 1 1\n:Parameters PRECIP\n:Units mm/d\n4\n:EndMultiData\n",
        ":BasinInflowHydrograph 7\n2020-01-01 0:00:00 1 1\n4\n:EndBasinInflowHydrograph\n",
        ":RedirectToFile b.rvt\n",
    ],
)
def test_a_pattern_passes_over_the_model_s_other_series(write, tmp_path, other):
    write("a.rvt", other)
    with pytest.raises(InputError, match=r"a\.rvt has no block :ObservationData"):
        load(tmp_path / "*.rvt")
    write("b.rvt", GAUGE)
    write("c.rvt", GAUGE.replace(" 7 ", " 3 "))
    table = load(tmp_path / "{gauge}.rvt")
    assert table["subbasin"].tolist() == [7, 7, 7, 3, 3, 3]
    assert table["gauge"].tolist() == list("bbbccc")


def test_an_observation_with_no_weight_is_left_out(read, write, tmp_path):
    assert read("both.txt", GAUGE + SPIN_UP)["flow"] == [None, None, 3.25]
    write("a.rvt", GAUGE)
    write("a_weights.rvt", SPIN_UP)
    write("b.rvt", GAUGE.replace(" 7 ", " 3 "))
    flows = load(tmp_path / "*.rvt")["flow"]
    assert flows[flows > 0].tolist() == [3.25, 1.5, 3.25]
    assert load(tmp_path / "a.rvt")["flow"][0] == 1.5


def test_unequal_weights_are_refused(write, tmp_path):
    write("a.rvt", GAUGE)
    write("w.rvt", WEIGHTS.replace("1\n:End", "0.5\n:End"))
    with pytest.raises(InputError, match=r"w\.rvt:5: the weight '0\.5' cannot be applied"):
        load(tmp_path / "*.rvt")


def test_observations_behind_a_redirect_are_not_lost(write, tmp_path):
    write("main.rvt", GAUGE + ":RedirectToFile more.rvt # and rain\n")
    write("more.rvt", ":RedirectToFile main.rvt\n:RedirectToFile weir.rvt\n")
    write("weir.rvt", GAUGE.replace(" 7 ", " 3 "))
    for name in ("main.rvt", "m*.rvt"):
        with pytest.raises(InputError, match=r"not followed, to .* in weir\.rvt"):
            load(tmp_path / name)
    assert load(tmp_path / "**/*.rvt")["subbasin"].tolist() == [7, 7, 7, 3, 3, 3]


def test_a_pattern_does_not_pass_over_a_misspelt_block(write, tmp_path):
    write("a.rvt", GAUGE)
    write("b.rvt", GAUGE.replace(":ObservationData", ":ObservedData"))
    with pytest.raises(InputError, match=r"b\.rvt:7: :EndObservationData ends no block"):
        load(tmp_path / "*.rvt")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (GAUGE.replace("  1.5\n", ""), "rvt:2: the block has 2 values, but says that it has '3'"),
        (GAUGE.partition(":End")[0], "rvt:2: :ObservationData has no :End line"),
        (GAUGE.replace("1.0 3", "0 3"), "rvt:3: .* is not a start, a step and a count"),
        (GAUGE.replace("1.0 3", "1e9 3"), "rvt:3: .* is not a start, a step and a count"),
        (GAUGE.replace("02-28", "02-30"), "rvt:3: .* is not a start, a step and a count"),
        (GAUGE.replace(" 7  m3/s", ""), "rvt:2: :ObservationData lacks its type, its ID"),
        (":IrregularObservations SNOW 1 1\n2020-01-01 4\n:End\n", "rvt:2: .* is not a time and"),
        (":RedirectToFile obs/a.rvt\n", "a :RedirectToFile is not followed"),
    ],
)
def test_faulty_observations_are_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read("gauge.rvt", text)


@pytest.mark.parametrize(
    "text",
    [
        HYDROGRAPHS.upper(),
        HYDROGRAPHS.replace(",", " ,", 7),
        HYDROGRAPHS.replace("\n0,", "\n-,,,,-,,-,\n0,"),
        "".join(",".join(line.split(",")[::-1]) + "\n" for line in HYDROGRAPHS.splitlines()),
    ],
    ids=["capitals", "spaces", "dashes", "reversed"],
)
def test_edited_hydrographs_keep_the_day_of_each_flow(read, text):
    table = read("Hydrographs.csv", text)
    flows = dict(zip(table["flow"], table["date"], strict=True))
    assert flows == {1: "2020-02-28", 2: "2020-02-29", 10: "2020-02-28", 20: "2020-02-29"}
