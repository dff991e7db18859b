import shutil
from pathlib import Path

import pytest

from tests.cli.audited import BASELINE, CONFIG, POINTS, accept, commit, edit, git, table
from tests.support import baseline, main

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")


def test_tightening_improving_and_adding_are_not_listed(audit):
    edit("msd.yaml", "max_rmsd: 3", "max_rmsd: 2")
    more = [*POINTS, (2021, 7)]
    table("obs.csv", points=more)
    table("out.csv", 0.5, points=more)
    assert main(["check", "--accept", "--record=1.1"]) == 0
    assert audit(0) == "Nothing was loosened since main."


def test_the_example_in_the_docs_is_true(audit):
    edit("msd.yaml", "max_rmsd: 3", "max_rmsd: 4")
    table("obs.csv", points=POINTS[:-1])
    accept(1.2, flag="--accept-worse=new soil module")
    page = (Path(__file__).parents[2] / "docs/audit.md").read_text("utf-8")
    assert audit(1).split() == page.split("```text")[1].split("```")[0].split()


def test_committed_changes_are_seen_and_the_repository_is_left_alone(audit):
    git("switch", "--create", "branch")
    edit("msd.yaml", "5%", "50%")
    commit()
    index = Path("../.git/index").read_bytes()
    assert "drift.total was loosened from 5% to 50%" in audit(1)
    assert Path("../.git/index").read_bytes() == index
    audit(0, "HEAD")


def test_files_that_were_only_saved_another_way_are_not_listed(audit):
    table("obs.csv", points=POINTS[::-1])
    edit("obs.csv", ",", ";")
    for path in (BASELINE, Path("msd.yaml"), Path("msd-history/1.0.json")):
        path.write_bytes(path.read_bytes().replace(b"\r", b"").replace(b"\n", b"\r\n"))
    audit(0)


def test_a_corrected_measurement_is_not_blamed_on_the_baseline(audit):
    edit("obs.csv", "2020,2,20.0", "2020,2,19.0")
    accept(1)
    text = audit(1)
    assert "changed the value at 1 of its 12 measured points, such as year=2020, plot=2" in text
    assert text.startswith("1 change")


def test_a_dropped_replicate_and_a_point_moved_to_calibration_are_listed(audit):
    edit("msd.yaml", "groups: year", "replicate: rows\n    calibration: {use: fit}")
    rows = "year,plot,use,yield\n2020,1,fit,1\n2020,2,test,2\n2020,3,test,3\n2020,3,test,9\n"
    Path("obs.csv").write_text(rows)
    commit()
    Path("obs.csv").write_text(rows.replace("2,test", "2,fit").removesuffix("2020,3,test,9\n"))
    text = audit(1)
    assert "number of replicates at 1 of its 3 measured points, such as year=2020, plot=3" in text
    assert "use for calibration at 1 of its 3 measured points, such as year=2020, plot=2" in text
    edit("msd.yaml", "use: fit", "plot: 2")
    assert "use for calibration" not in audit(1)


def test_a_file_that_left_a_glob_is_listed(audit):
    Path("../data").mkdir()
    for year in (2020, 2021):
        Path(f"../data/{year}.csv").write_text("plot,yield\n1,10\n2,20\n")
    edit("msd.yaml", "obs.csv", '"../data/{year}.csv"')
    commit()
    Path("../data/2021.csv").unlink()
    assert "removed 2 of its 4 measured points" in audit(1)


def test_measurements_behind_a_link_are_followed(audit):
    Path("obs.csv").rename("all.csv")
    try:
        Path("obs.csv").symlink_to("all.csv")
    except OSError:
        pytest.skip("links cannot be made here")
    table("easy.csv", points=POINTS[:9])
    commit()
    Path("obs.csv").unlink()
    Path("obs.csv").symlink_to("easy.csv")
    assert "removed 3 of its 12" in audit(1)


def test_measurements_outside_git_get_a_note(audit):
    git("rm", "--cached", "obs.csv")
    git("commit", "--message", "Keep the data elsewhere")
    assert "Note: obs.csv is not in main" in audit(0)


def test_a_changed_submodule_of_measurements_is_listed(audit):
    Path("data").mkdir()
    Path("obs.csv").rename("data/obs.csv")
    edit("msd.yaml", "obs.csv", "data/obs.csv")
    git("-C", "data", "init")
    git("-C", "data", "add", "obs.csv")
    git("-C", "data", "commit", "--message", "Add the data")
    commit()
    table("data/obs.csv", points=POINTS[:9])
    assert "the submodule that holds its measurements was changed" in audit(1)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("obs.csv", "wheat - its measurements were changed, and cannot be read"),
        ("msd.yaml", "wheat - the case was removed"),
        (BASELINE, "msd-baselines/wheat/yield.csv - it was deleted"),
        ("msd-history/1.0.json", "the recorded version 1.0 was removed"),
    ],
)
def test_a_deleted_file_is_listed(audit, name, words):
    Path(name).unlink()
    assert words in audit(1)


@pytest.mark.parametrize("spoil", [Path.unlink, lambda path: edit(path, "11.0", "19.0")])
def test_a_recorded_output_that_is_lost_is_listed(audit, spoil):
    (path,) = Path("msd-history/outputs").iterdir()
    spoil(path)
    assert "the recorded output of wheat/yield was removed or edited" in audit(1)


def test_a_version_that_was_recorded_anew_is_listed(audit):
    Path("msd-history/1.0.json").unlink()
    accept(0.5, flag="--record=1.0")
    assert "the record of wheat/yield was removed or rewritten" in audit(1)


def test_an_edited_baseline_is_listed(audit):
    edit(BASELINE, "2020,1,11.0", "2020,1,19.0")
    assert "it was edited: the baseline does not match its checksum" in audit(1)


@pytest.mark.parametrize("most_points", [baseline.MOST_POINTS, 5])
@pytest.mark.parametrize(
    ("errors", "words"),
    [
        ((1.01,), "MSD +2.0%, from 1 to 1.02"),
        ((0, 1.3), "MSD rose past its limit in year=2021"),
        ((0, 1.1), "the best accepted MSD of year=2021 was forgotten"),
    ],
)
def test_a_baseline_made_anew_cannot_hide_a_worse_one(
    audit, monkeypatch, most_points, errors, words
):
    monkeypatch.setattr(baseline, "MOST_POINTS", most_points)
    BASELINE.unlink()
    accept(1, flag="--accept")
    git("add", "--all")
    git("commit", "--allow-empty", "--message", "Store the baseline")
    accept(*errors, anew=True)
    assert f"deleted and made anew: {words}" in audit(1)


def test_a_group_that_the_ratchet_tolerated_is_not_listed(audit):
    accept(0.5, 1.05)
    accept(0, 1.1)
    audit(0)


def test_a_reason_is_listed_again_only_if_the_baseline_got_worse_again(audit):
    accept(1.5, flag="--accept-worse=refit \x1b[2J")
    assert 'with the reason "refit \\x1b[2J"' in audit(1)
    commit()
    audit(0)
    accept(2, flag="--accept-worse=refit \x1b[2J")
    assert "accepted as worse again (MSD +77.8%" in audit(1)


def test_the_baseline_of_a_narrowed_check_is_audited(audit, pytester, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path / "clone" / "my model")
    Path("test_narrowed_wheat.py").write_text(
        "def test(msd):\n    msd.check('wheat', where={'year': 2020}, variant='Fast')\n"
    )
    pytester.runpytest_inprocess("--msd-accept").assert_outcomes(passed=1)
    commit()
    table("out.csv", 2, 0)
    pytester.runpytest_inprocess("--msd-accept-worse=why").assert_outcomes(passed=1)
    assert (
        "accepted as worse (MSD +300%, from 1 to 4; MSD rose past its limit in year=2020)"
        in audit(1)
    )


def test_the_config_is_found_from_below_or_named(audit, monkeypatch):
    edit("msd.yaml", "max_rmsd: 3", "")
    monkeypatch.chdir("msd-baselines")
    assert "max_rmsd was removed" in audit(1)
    monkeypatch.chdir("../..")
    assert "max_rmsd was removed" in audit(1)
    assert "max_rmsd was removed" in audit(1, "main", "--config", "my model/msd.yaml")
    assert "cannot be read" in audit(2, "main", "--config", "no/such.yaml")


def test_a_folder_with_no_config_is_refused(audit, monkeypatch):
    Path("../empty").mkdir()
    monkeypatch.chdir("../empty")
    assert "there is no msd.yaml" in audit(2)


def test_every_config_below_is_audited_and_a_nearer_one_hides_no_case(audit):
    Path("tests").mkdir()
    Path("tests/msd.yaml").write_text(CONFIG.replace("obs.csv", "../obs.csv"))
    assert "tests in its folder take wheat from it instead of from msd.yaml" in audit(1)
    commit()
    edit("tests/msd.yaml", "max_rmsd: 3", "max_rmsd: 4")
    assert "tests/msd.yaml: wheat/yield - max_rmsd was loosened from 3 to 4" in audit(1)


@pytest.mark.parametrize(
    ("call", "error", "code", "words"),
    [
        ("variant='v2'", 2, 1, "worse than each older check of its variable: MSD +300%"),
        ("variant='v2'", 0.5, 0, "Make sure that its check replaces no other"),
        ("where={'year': 2020}", 1, 0, "Make sure that its check replaces no other"),
    ],
)
def test_a_check_under_a_new_name_cannot_leave_its_baseline_behind(
    audit, pytester, monkeypatch, tmp_path, call, error, code, words
):
    monkeypatch.chdir(tmp_path / "clone" / "my model")
    Path("test_renamed.py").write_text(f"def test(msd): msd.check('wheat', {call})")
    table("out.csv", error)
    pytester.runpytest_inprocess("--msd-accept").assert_outcomes(passed=1)
    assert words in audit(code)


def test_options_that_get_round_the_gate_are_listed(audit):
    Path("../ci.yml").write_text("run: pytest --msd-require-all\n")
    commit()
    Path("../ci.yml").rename("../moved.yml")
    Path("pytest.ini").write_text("[pytest]\n# --msd-accept-worse needs a reason\n")
    Path("README.md").write_text("Run pytest --msd-accept-worse=why")
    audit(0)
    Path("../moved.yml").write_text("run: pytest --msd-accept-worse=ci\n")
    Path("pytest.ini").write_text("[pytest]\nmsd_config = easy.yaml\n")
    text = audit(1)
    assert "moved.yml - --msd-accept-worse was added" in text
    assert "ci.yml - --msd-require-all was removed" in text
    assert "pytest.ini - msd_config = easy.yaml was added" in text


@pytest.mark.parametrize("name", ["CMakeLists.txt", "makefile", "gate.ps1", "gate"])
def test_options_are_watched_in_any_build_file_or_script(audit, name):
    Path(name).write_text("#!/bin/sh\npytest-msd check --require-all\n")
    commit()
    Path("NOTES").write_text("pytest-msd check --accept-worse=why")
    audit(0)
    Path(name).write_text("#!/bin/sh\n${PYTEST_MSD} check \\\n  --config easy.yaml\n")
    assert f"{name} - --config easy.yaml was added - --require-all was removed" in audit(1)


def test_a_new_config_passes_unless_an_old_one_is_gone(audit):
    shutil.copy("msd.yaml", "other.yaml")
    assert "other.yaml is not in main" in audit(0, "main", "--config", "other.yaml")
    Path("msd.yaml").unlink()
    assert "deleted or moved" in audit(1, "main", "--config", "other.yaml")


@pytest.mark.parametrize(
    "ref", ["nosuch", "", "main; touch made", "--output=made", "main:", "^main"]
)
def test_a_bad_ref_is_refused_and_stays_text(audit, ref):
    assert "is not a commit, branch or tag" in audit(2, "--", ref)
    assert git("status", "--porcelain") == b""


def test_a_config_that_was_invalid_at_the_ref_is_named_with_the_ref(audit):
    edit("msd.yaml", "5%", "5")
    commit()
    Path("msd.yaml").write_text(CONFIG)
    assert "main:my model/msd.yaml:10: cases.wheat.variables.yield.drift" in audit(2)


def test_without_a_repository_or_without_git_it_says_so(audit, monkeypatch):
    Path("../.git").rename("../not-git")
    assert "Run audit in a git clone" in audit(2)
    monkeypatch.setenv("PATH", "")
    assert "audit needs git" in audit(2)


def test_a_version_of_format_1_that_gains_an_entry_is_not_listed(audit):
    fixture = Path(__file__).parents[1] / "store/fixtures/format_1"
    shutil.copytree(fixture, ".", dirs_exist_ok=True)
    commit()
    edit("msd.yaml", "cases:", "cases:\n  more: {variables: [biomass]}")
    assert main(["check", "more", "--record=1.0"]) == 0
    assert '"format": 2' in Path("msd-history/1.0.json").read_text()
    audit(0, "HEAD")


@pytest.fixture
def values(audit, monkeypatch):
    """The file of values of a baseline that is committed."""
    monkeypatch.setattr(baseline, "MOST_TEXT_POINTS", 5)
    accept(1, anew=True)
    commit()
    return BASELINE.with_suffix(".parquet")


def test_values_beside_a_baseline_are_judged_as_its_text_is(audit, values):
    accept(0.5)
    audit(0)
    accept(2, anew=True)
    assert "deleted and made anew: MSD +300%" in audit(1)


def test_values_that_were_changed_or_deleted_alone_are_listed(audit, values):
    values.write_bytes(values.read_bytes() + b"0")
    assert "yield.parquet beside it, which is damaged or is of another version" in audit(1)
    values.unlink()
    assert "yield.parquet beside it, which is missing" in audit(1)


def test_a_baseline_may_gain_values_but_not_get_worse_on_the_way(audit, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(baseline, "MOST_POINTS", 5)
        accept(1, anew=True)
    commit()
    accept(1, anew=True)
    audit(0)
    accept(0, 1.3, anew=True)
    assert "MSD rose past its limit in year=2021" in audit(1)


def test_a_baseline_made_anew_cannot_hide_values_that_are_not_finite(audit):
    Path("out.csv").write_text(Path("out.csv").read_text() + "2022,1,nan\n")
    BASELINE.unlink()
    assert main(["check", "--accept"]) == 0
    assert "made anew: the output is NaN, missing or infinite in 1 of its 13" in audit(1)


def test_a_baseline_is_scored_against_measurements_that_are_resampled(audit):
    hours = [
        f"2020-01-0{day} {hour:02}:00,{day + hour % 2}" for day in (1, 2) for hour in range(24)
    ]
    Path("tower.csv").write_text("\n".join(["date,y", *hours]))
    with Path("msd.yaml").open("a") as config:
        config.write(
            "  tower: {measured: tower.csv, simulated: days.csv, keys: [date], resample: mean, "
            "variables: {y: {drift: 5%}}}\n"
        )
    Path("days.csv").write_text("date,y\n2020-01-01,1\n2020-01-02,2\n")
    assert main(["check", "tower", "--accept"]) == 0
    commit()
    # This is closer to the days' means, and further from their first hours.
    Path("days.csv").write_text("date,y\n2020-01-01,1.4\n2020-01-02,2.4\n")
    assert main(["check", "tower", "--accept"]) == 0
    audit(0)
    edit("msd.yaml", "resample: mean", "resample: max")
    assert "resample was changed from mean to max" in audit(1)
