"""A run stores one version of the model or nothing, and is judged as a whole."""

import json
from pathlib import Path

import pytest

CASES = ("a", "b", "-N")


def write_outputs(*msds):
    """Give the variable y of each case this MSD. Its z is always the same."""
    for case, msd in zip(CASES, msds, strict=True):
        rows = [f"{day},{day + msd**0.5 * (-1) ** day},{day + 1}\n" for day in range(10, 20)]
        Path(f"out{case}.csv").write_text("day,y,z\n" + "".join(rows))


def read_stored():
    return {path: path.read_bytes() for path in Path().glob("msd-*/**/*.*")}


def list_changed(before):
    return sorted(
        path.parent.name[:2] for path, data in read_stored().items() if before.get(path) != data
    )


@pytest.fixture
def define(cli):
    """Write a project of three cases, whose baselines have an MSD of 1."""

    def write(top="", drift="5%"):
        cases = "".join(f"  '{case}': {{simulated: out{case}.csv}}\n" for case in CASES)
        defaults = f"{{measured: obs.csv, keys: day, drift: {drift}, variables: [y, z]}}"
        Path("msd.yaml").write_text(f"{top}\ndefaults: {defaults}\ncases:\n{cases}")

    Path("obs.csv").write_text("day,y,z\n" + "".join(f"{d},{d},{d}\n" for d in range(10, 20)))
    write()
    write_outputs(1, 1, 1)
    assert cli("check --accept").code == 0
    return write


def advised(ran):
    (line,) = (line for line in ran.lines if line.startswith(("Intended?", "To store it:")))
    return line.partition("pytest-msd ")[2].replace('"reason"', "recalibrated")


def test_a_failing_run_replaces_nothing_and_advises_no_improvement(cli, define):
    before = read_stored()
    write_outputs(0.5, 2, 1)
    assert "Improved" not in cli("check").text
    ran = cli("check --accept")
    assert (ran.code, read_stored()) == (1, before)
    assert "No baseline was replaced or extended, since the run did not pass." in ran.text
    write_outputs(1, 1, 1)
    assert cli("check").code == 0


def test_a_failing_run_adds_no_points_but_writes_a_first_baseline(cli, define):
    Path("msd-baselines/a/y.csv").unlink()
    text = Path("obs.csv").read_text()
    Path("obs.csv").write_text(text.replace("19,19,19", "19,19,"))
    for case in ("a", "b"):
        Path(f"msd-baselines/{case}/z.csv").unlink()
    assert cli("check b --accept").code == 0
    Path("obs.csv").write_text(text)
    before = read_stored()

    write_outputs(1, 1, 2)
    assert cli("check --accept --json out.json").code == 1
    assert list_changed(before) == ["a", "a"]
    results = {case["name"]: case for case in json.loads(Path("out.json").read_text())["cases"]}
    assert [failure["rule"] for failure in results["b"]["variables"][1]["failures"]] == [
        "no_baseline"
    ]


def test_an_improvement_stores_all_that_moved_and_none_can_creep(cli, define):
    before = read_stored()
    write_outputs(0.8, 1.04, 1)
    assert "Run with --accept" in cli("check").text
    assert cli("check --accept").code == 0
    assert list_changed(before) == ["a", "b"]
    write_outputs(0.6, 1.06, 1)
    ran = cli("check --accept")
    assert ran.code == 1
    assert "b/y is less accurate: MSD +6.0% from its best (limit +5%)" in ran.text


def test_an_improvement_that_the_rest_outweighs_stores_nothing(cli, define):
    before = read_stored()
    write_outputs(0.98, 1.04, 1)
    assert "Run with --accept" not in cli("check").text
    ran = cli("check --accept")
    assert (ran.code, read_stored()) == (0, before)
    assert "stay as they are, since the overall change is +1.0%" in ran.text


def test_a_partial_run_accepts_its_own_checks_but_does_not_advise_it(cli, define):
    before = read_stored()
    write_outputs(0.5, 2, 1)
    ran = cli("check a")
    assert "Run with --accept" not in ran.text
    assert "No check covers 2 cases: b, -N." in ran.text
    assert cli("check a --accept").code == 0
    assert list_changed(before) == ["a"]


def test_the_advised_command_excuses_what_failed_and_the_others_keep_their_best(cli, define):
    write_outputs(1.04, 1, 3)
    command = advised(cli("check"))
    assert command == "check --accept-worse=recalibrated --only=-N"
    assert cli(command).code == 0
    write_outputs(1.06, 1, 3)
    assert advised(cli("check -- a -N")) == "check --accept-worse=recalibrated --only=a -- a -N"


def test_only_excuses_one_variable(cli, define):
    before = read_stored()
    write_outputs(2, 2, 1)
    assert cli("check --accept-worse=why --only=a/y --only=b/z").code == 1
    assert read_stored() == before
    assert cli("check --accept-worse=why --only=a/y --only=b").code == 0


@pytest.mark.parametrize(
    ("options", "code", "text"),
    [
        ("--only=a", 2, "--only limits what --accept-worse excuses"),
        ("--accept-worse=REASON", 2, "only marks the place"),
        ("--accept-worse=why --only=a --only=a/x", 1, "names 'a/x', which this run did not check"),
    ],
)
def test_options_that_cannot_be_meant_store_nothing(cli, define, options, code, text):
    before = read_stored()
    write_outputs(2, 1, 1)
    ran = cli(f"check {options}")
    assert (ran.code, read_stored()) == (code, before)
    assert text in ran.text


def test_no_command_is_advised_where_none_would_help(cli, define):
    text = Path("msd.yaml").read_text()
    Path("msd.yaml").write_text(text.replace("[y, z]", "{y: {limits: {max_msd: 3}}}"))
    write_outputs(2, 4, 1)
    assert "--accept" not in cli("check").text


@pytest.mark.parametrize(
    ("msds", "change", "tallies"),
    [
        ((2, 0.125, 1), -0.5, (1, 1, 4)),
        ((1000, 0, 4), 4 ** (1 / 3) - 1, (2, 1, 3)),
        ((1.0009, 1.21, 1), 0.21, (1, 0, 5)),
        ((1, 1, 1), 0, (0, 0, 6)),
    ],
)
def test_the_overall_change_is_a_clipped_geometric_mean(cli, define, msds, change, tallies):
    write_outputs(*msds)
    cli("check --json out.json")
    overall = json.loads(Path("out.json").read_text())["overall"]
    assert overall["change"] == pytest.approx(change)
    assert (overall["worse"], overall["better"], overall["unchanged"]) == tallies


def test_overall_allows_a_trade_off_and_fails_a_loss_until_it_is_accepted(cli, define):
    define("overall: {drift: 1%}", "{total: 100%, group: off}")
    write_outputs(1.5, 0.6, 1)
    assert cli("check").code == 0
    write_outputs(1.5, 0.7, 1)
    ran = cli("check --accept")
    assert ran.code == 1
    assert "The model is less accurate overall: MSD +2.5% (limit +1%)." in ran.text
    assert cli(advised(ran) + " --json out.json").code == 0
    assert cli("report out.json").code == 0
    assert cli("check").code == 0


def test_overall_judges_all_the_shards_and_never_one(cli, define):
    define("overall: {drift: 1%}", "100%")
    write_outputs(1.5, 0.7, 1)
    first = cli("check a --json 1.json")
    assert (first.code, cli("check --json 2.json -- b -N").code) == (0, 0)
    assert "'overall' is not judged, since the run is partial." in first.text
    ran = cli("report 1.json 2.json")
    assert ran.code == 1
    assert "less accurate overall: MSD +2.5%" in ran.text


def test_a_reason_for_one_case_does_not_excuse_the_overall_loss_of_others(cli, define):
    define("overall: {drift: 1%}", "100%")
    write_outputs(4, 1, 1)
    command = advised(cli("check"))
    before = read_stored()
    write_outputs(4, 1.9, 1)
    ran = cli(command)
    assert (ran.code, read_stored()) == (1, before)
    assert "and +90.0% without the variables that have a reason" in " ".join(ran.text.split())
    assert advised(ran).endswith("--only=a --only=b")
    assert cli(advised(ran)).code == cli("check").code == 0
    assert "# reason: recalibrated" in Path("msd-baselines/b/y.csv").read_text()


def test_a_partial_run_leaves_an_overall_loss_that_has_no_reason_to_a_whole_one(cli, define):
    define("overall: {drift: 1%}", "100%")
    before = read_stored()
    write_outputs(4, 1.9, 1)
    assert cli(advised(cli("check a b"))).code == 0
    assert list_changed(before) == ["a"]
    assert "less accurate overall: MSD +90.0%" in cli("check").text


def test_the_advice_on_overall_excuses_only_the_cases_that_got_worse(cli, define):
    define("overall: {drift: 1%}", "100%")
    write_outputs(1.5, 0.7, 1)
    command = advised(cli("check"))
    write_outputs(1.5, 0.7, 100)
    assert cli(command).code == 1


def test_shards_that_store_new_points_do_not_lift_overall(cli, define):
    define("overall: {drift: 1%}", "100%")
    text = Path("obs.csv").read_text()
    Path("obs.csv").write_text(text.replace("19,19,19\n", ""))
    assert cli("check --accept-worse=shorter").code == 0
    Path("obs.csv").write_text(text)
    write_outputs(1.5, 1.5, 1.5)
    assert cli("check --accept --json 1.json a").code == 0
    assert cli("check --accept --json 2.json -- b -N").code == 0
    ran = cli("report 1.json 2.json")
    assert ran.code == 1
    assert "less accurate overall: MSD +50.0%" in ran.text


def test_overall_needs_some_variable_with_drift(cli, define):
    define("overall: {drift: 1%}", "off")
    text = Path("msd.yaml").read_text()
    Path("msd.yaml").write_text(text.replace("[y, z]", "{y: {limits: {max_msd: 3}}}"))
    assert "msd.yaml:1: overall: no variable has 'drift'" in cli("check").text
