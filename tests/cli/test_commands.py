"""The dispatcher, `check`, `compare` and `report`."""

import json
import os
from pathlib import Path

import pytest

from pytest_msd import __version__
from tests.support import COMMANDS, check_command, main

CONFIG = """\
defaults: {measured: obs.csv, keys: day, variables: y, drift: 5%}
cases:
  north: {simulated: north.csv}
  south: {simulated: south.csv}
"""


@pytest.fixture
def output(write):
    """Write an output that is off by a constant, so that its MSD is that squared."""
    write("obs.csv", "day,y", [(day, day * day) for day in range(1, 9)])
    return lambda name, error: write(name, "day,y", [(d, d * d + error) for d in range(1, 9)])


@pytest.fixture
def gate(cli, output):
    Path("msd.yaml").write_text(CONFIG)
    output("north.csv", 2)
    output("south.csv", 1)
    assert cli("check --accept").code == 0


def results(name="out.json"):
    return json.loads(Path(name).read_bytes())


def test_version(cli):
    assert cli("--version") == (0, [f"pytest-msd {__version__}"])


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_has_examples_and_fits_the_screen(cli, monkeypatch, command):
    monkeypatch.setenv("COLUMNS", "80")
    ran = cli(f"{command} --help")
    assert ran.code == 0
    assert f"examples: pytest-msd {command}" in ran.text
    assert [line for line in ran.lines if len(line) > 80] == []


@pytest.mark.parametrize("command", COMMANDS)
def test_the_manual_names_every_command_and_option(cli, command):
    pages = Path(__file__).parents[2] / "docs"
    manual = "".join(page.read_text(encoding="utf-8") for page in pages.glob("*.md"))
    assert f"`{command}" in (pages / "cli.md").read_text(encoding="utf-8")
    flags = {word.strip("[]") for word in cli(f"{command} -h").text.split() if word[:3] == "[--"}
    assert [flag for flag in flags if flag not in manual] == []


@pytest.mark.parametrize("line", ["", "chek", "check --json ''", "check --acc", "check"])
def test_usage_errors_exit_2(cli, line):
    assert cli(line).code == 2


def test_a_fault_inside_is_no_failed_gate_and_no_traceback(monkeypatch, capsys):
    monkeypatch.setattr(check_command, "run", lambda options: 1 / 0)
    assert main(["check"]) == 2
    printed = capsys.readouterr().err
    assert "ZeroDivisionError" in printed
    assert "Traceback" not in printed


def test_a_regression_exits_1_and_its_command_accepts_it(cli, gate, output):
    output("north.csv", 3)
    ran = cli("check")
    assert ran.code == 1
    assert "north/y is less accurate: MSD +125%" in ran.text
    assert cli("check south").code == 0
    assert cli("check --accept").code == 1
    (command,) = (line.partition("pytest-msd ")[2] for line in ran.lines if "Intended?" in line)
    assert cli(command).code == 2
    assert cli(command.replace('"reason"', "recalibrated")).code == 0
    assert cli("check").code == 0


def test_a_missing_output_exits_2_and_the_other_cases_are_still_judged(cli, gate):
    Path("north.csv").unlink()
    ran = cli("check --json out.json")
    assert ran.code == 2
    assert [(case["name"], case["passed"]) for case in results()["cases"]] == [
        ("north", False),
        ("south", True),
    ]
    assert cli("report out.json").code == 2


def test_check_works_from_other_folders(cli, gate, monkeypatch, tmp_path):
    Path("build").mkdir()
    monkeypatch.chdir("build")
    assert cli("check --json out.json").code == cli("check --config ../msd.yaml").code == 0
    assert (tmp_path / "build/out.json").is_file()


def test_unknown_cases_and_partial_runs(cli, gate):
    assert "Did you mean 'north'?" in cli("check nort").text
    assert cli("check north --require-all").code == 1


def test_a_report_that_cannot_be_written_exits_2_after_the_verdicts(cli, gate):
    ran = cli("check --json obs.csv/out.json")
    assert (ran.code, "pass north/y" in ran.text) == (2, True)


def test_compare_breaks_down_one_output_and_writes_no_gate(cli, write):
    write("obs.csv", "plot,y 1,1 2,2 3,3")
    write("out.csv", "plot,y 1,2 2,4 3,6")
    assert cli("compare obs.csv out.csv --keys plot --json out.json").code == 0
    statistics = results()["cases"][0]["variables"][0]["statistics"]
    assert [statistics[part] for part in ("sb", "sdsd", "lcs")] == pytest.approx([4, 2 / 3, 0])
    assert len(list(Path().iterdir())) == 3


def test_compare_ranks_several_outputs(cli, output):
    for name, error in (("a.csv", 3), ("b.csv", 1), ("c.csv", -2)):
        output(name, error)
    ran = cli("compare obs.csv a.csv b.csv c.csv --json out.json")
    assert ran.code == 0
    assert ran.text.index("b.csv") < ran.text.index("c.csv") < ran.text.index("a.csv")
    ranked = results()["models"]["y"]
    assert {name: own["msd"] for name, own in ranked.items()} == {
        "a.csv": 9,
        "b.csv": 1,
        "c.csv": 4,
    }
    assert cli("compare obs.csv a.csv a.csv").code == 2


def test_an_output_cannot_win_by_leaving_out_points(cli, output, write):
    output("whole.csv", 1)
    write("part.csv", "day,y", [(day, day * day + 2) for day in range(1, 7)])
    assert cli("compare obs.csv whole.csv part.csv").code == 1
    assert cli("compare obs.csv whole.csv part.csv --min-matched 50% --json out.json").code == 0
    assert [own["n"] for own in results()["models"]["y"].values()] == [6, 6]


def test_compare_averages_replicates_only_when_told(cli, write):
    write("obs.csv", "site,plot,y A,1,9 A,2,11 B,1,19 B,2,21")
    write("out.csv", "site,y A,12 B,20")
    ran = cli("compare obs.csv out.csv --keys site")
    assert (ran.code, "--replicate plot" in ran.text) == (2, True)
    assert "n 2, rmsd 1.414" in cli("compare obs.csv out.csv --replicate plot").text


@pytest.fixture
def shards(cli, gate):
    return lambda: [cli(f"check {name} --json {name}.json") for name in ("north", "south")]


def test_merged_shards_equal_one_run(cli, shards):
    shards()
    cli("check --json whole.json")
    assert cli("report south.json north.json --json out.json --markdown out.md").code == 0
    assert results() == results("whole.json")
    assert "south" in Path("out.md").read_text(encoding="utf-8")


def test_one_failed_shard_fails_the_report(cli, shards, output):
    output("south.csv", 2)
    shards()
    ran = cli("report north.json south.json")
    assert (ran.code, "south/y is less accurate" in ran.text) == (1, True)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("north.json", "No check covers 1 case: south"),
        ("north.json south.json north.json", "north is in the results more than once"),
    ],
)
def test_a_missing_or_repeated_case_is_an_error(cli, shards, given, message):
    shards()
    ran = cli(f"report {given} --json out.json")
    assert (ran.code, message in ran.text, results()["passed"]) == (2, True, False)


@pytest.mark.parametrize("text", ["", "{}", "[1]", '{"schema": 1, "passed": true, "cases": []}'])
def test_results_with_no_checks_never_pass(cli, gate, text):
    Path("odd.json").write_text(text)
    assert cli("report odd.json").code == 2


def test_the_scores_of_compare_cover_no_case(cli, shards):
    shards()
    Path("south.txt").write_bytes(Path("obs.csv").read_bytes())
    assert cli("compare south.txt south.csv --keys day --json scores.json").code == 0
    assert cli("report scores.json").lines[-1] == "Scored, with no gate."
    assert "No check covers 2 cases" in cli("report scores.json --config msd.yaml").text
    ran = cli("report north.json scores.json")
    assert (ran.code, "No check covers 1 case: south." in ran.text) == (2, True)


@pytest.mark.parametrize(
    ("line", "victim"),
    [
        ("compare --json obs.csv north.csv south.csv", "obs.csv"),
        ("check --markdown msd.yaml", "msd.yaml"),
        ("report --html north.json south.json", "north.json"),
    ],
)
def test_a_report_with_its_path_forgotten_replaces_no_input(cli, shards, line, victim):
    shards()
    before = Path(victim).read_bytes()
    ran = cli(line)
    assert (ran.code, f"{victim} exists and is no" in ran.text) == (2, True)
    assert Path(victim).read_bytes() == before


@pytest.mark.parametrize(
    ("kind", "name", "text"),
    [
        ("json", "plots.json", '[{"day": 1, "y": 2}]'),
        ("json", "plots.json", '{"schema": {"fields": []}, "data": [{"day": 1, "y": 2}]}'),
        ("markdown", "plots", "day,y\n1,2\n"),
    ],
)
def test_measurements_that_are_named_like_a_report_are_not_replaced(cli, gate, kind, name, text):
    Path(name).write_text(text)
    ran = cli(f"compare --{kind} {name} north.csv south.csv --keys day")
    assert (ran.code, f"{name} exists and is no" in ran.text) == (2, True)
    assert Path(name).read_text() == text


@pytest.mark.parametrize("kind", ["json", "markdown", "html"])
def test_a_report_of_any_name_replaces_its_last_copy(cli, gate, output, kind):
    Path("report.txt").touch()
    assert cli(f"check --{kind} report.txt").code == 0
    first = Path("report.txt").read_bytes()
    output("north.csv", 3)
    assert [cli(f"check --{kind} report.txt").code for _ in range(2)] == [1, 1]
    assert Path("report.txt").read_bytes() != first


def test_two_reports_cannot_share_a_path(cli, gate):
    assert cli("check --json out --markdown ./out").code == 2
    assert not Path("out").exists()


def test_a_case_is_never_taken_for_a_forgotten_reason(cli, gate, output):
    output("south.csv", 3)
    assert cli("check --accept-worse north").code == 2
    assert cli("check south").code == 1


def test_a_run_that_cannot_start_leaves_no_earlier_pass(cli, gate):
    assert cli("check --json out.json").code == 0
    Path("msd.yaml").write_text(CONFIG.replace("drift", "drfit"))
    assert cli("check --json out.json").code == 2
    assert (results()["passed"], "drfit" in results()["errors"][0]) == (False, True)


def test_report_looks_for_baselines_beside_a_linked_config(cli, shards):
    shards()
    Path("shared").mkdir()
    Path("msd.yaml").symlink_to(Path("msd.yaml").rename("shared/base.yaml"))
    assert cli("report north.json south.json").code == 0
    Path("msd-baselines/north/y+implicit.csv").touch()
    assert "No check used 1 baseline" in cli("report north.json south.json").text


def test_compare_ranks_stochastic_outputs_on_the_mean_of_their_members(cli, tmp_path):
    days = range(1, 13)
    (tmp_path / "obs.csv").write_text("day,y\n" + "".join(f"{day},{day}\n" for day in days))
    # The first member of a.csv is the worse by far, and its mean is exact.
    for name, errors in {"a.csv": (2, -2), "b.csv": (0.5, 1.5)}.items():
        rows = [f"{day},{seed},{day + errors[seed]}\n" for day in days for seed in (0, 1)]
        (tmp_path / name).write_text("day,seed,y\n" + "".join(rows))
    assert cli("compare obs.csv b.csv a.csv --members seed --json out.json").code == 0
    ranks = json.loads((tmp_path / "out.json").read_text())["models"]["y"]
    assert [(name, scores["msd"]) for name, scores in ranks.items()] == [("a.csv", 0), ("b.csv", 1)]


@pytest.mark.parametrize("flag", ["--accept-worse", "--record", "--title", "--label"])
def test_text_in_another_encoding_is_refused_before_it_is_stored(cli, gate, output, flag):
    output("south.csv", 2)
    ran = cli(f"check {flag}=caf\udce9 --json out.json")
    assert (ran.code, "another encoding" in ran.text) == (2, True)
    assert cli("check --json out.json").code == 1


def test_the_shards_of_two_yaml_files_merge(cli, output):
    for folder in ("wheat", "maize"):
        output(f"{folder}/north.csv", 2)
        output(f"{folder}/south.csv", 1)
        Path(folder, "msd.yaml").write_text(CONFIG.replace("obs.csv", "../obs.csv"))
        assert cli(f"check --config {folder}/msd.yaml --accept --json {folder}.json").code == 0
    assert cli("report wheat.json maize.json --json out.json").code == 0
    assert {case["config"] for case in results()["cases"]} == {"wheat/msd.yaml", "maize/msd.yaml"}
    assert "maize/msd.yaml: No check covers 2 cases" in cli("report wheat.json").text


def test_a_merge_still_tells_of_an_old_output(cli, shards):
    os.utime("north.csv", (0, 0))
    shards()
    assert cli("report north.json south.json --json out.json").code == 0
    (note,) = results()["notes"]
    assert "over a day old: north.csv" in note
