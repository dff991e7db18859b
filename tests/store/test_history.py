import json
import shutil

import pytest

from tests.support import main, read_history


def labels(workspace):
    return [version.label for version in read_history(workspace.folder)]


def test_versions_keep_the_order_of_recording(workspace, river):
    for label, msd in (("9", 1), ("10", 0.5), ("1-fix", 0.51)):
        workspace.check(river.output(msd), record=label)
        assert workspace.messages == [f"Recorded msd-history/{label}.json"]
    history = workspace.judge(river.output(0.5)).history
    scores = [(version.label, version.statistics["msd"]) for version in history]
    assert scores == [("9", 1), ("10", 0.5), ("1-fix", 0.51)]


def test_versions_from_two_branches_are_ordered_by_label(workspace, river):
    path = workspace.folder / "msd-history" / "a.json"
    workspace.check(river.output(1), record="a")
    other = path.read_bytes()
    path.unlink()
    workspace.check(river.output(1), record="b")
    path.with_name("z.json").write_bytes(other.replace(b"\n", b"\r\n"))
    workspace.check(river.output(1), record="0")
    assert labels(workspace) == ["a", "b", "0"]


@pytest.mark.parametrize(
    ("first", "second", "merged"),
    [
        (["1.10"], ["1.9"], ["1.9", "1.10"]),
        (["1.10"], ["1.9", "1.9.1", "1.9.2"], ["1.9", "1.9.1", "1.9.2", "1.10"]),
        (["2.0"], ["2.0rc1", "2.0-rc2"], ["2.0rc1", "2.0-rc2", "2.0"]),
        (["v1.9"], ["1.10", "0.5-backport"], ["v1.9", "1.10", "0.5-backport"]),
    ],
)
def test_merged_branches_are_ordered_as_releases_are(workspace, river, first, second, merged):
    history = workspace.folder / "msd-history"
    workspace.check(river.output(1), record="1.8")
    shutil.copytree(history, "trunk")
    for label in first:
        workspace.check(river.output(1), record=label)
    history.rename("branch")
    shutil.copytree("trunk", history)
    for label in second:
        workspace.check(river.output(1), record=label)
    shutil.copytree("branch", history, dirs_exist_ok=True)
    workspace.check(river.output(1), record="0")
    assert labels(workspace) == ["1.8", *merged, "0"]


def test_a_deleted_version_leaves_the_others_in_order(workspace, river):
    for label in "dcba":
        workspace.check(river.output(1), record=label)
    (workspace.folder / "msd-history" / "b.json").unlink()
    assert labels(workspace) == ["d", "c", "a"]
    workspace.check(river.output(1), record="b")
    assert labels(workspace) == ["d", "c", "a", "b"]


def test_a_renamed_version_is_not_replaced_by_one_with_its_files_name(workspace, river):
    workspace.check(river.output(1), record="a")
    (workspace.folder / "msd-history" / "a.json").rename("msd-history/b.json")
    workspace.check(river.output(1), record="b")
    assert "msd-history/b.json holds the version 'a'" in workspace.run.errors[0]
    assert labels(workspace) == ["a"]


def test_an_output_that_did_not_move_is_stored_once(workspace, river):
    counts = []
    for label, msd in (("1", 1), ("2", 1), ("3", 1.01), ("4", 1)):
        workspace.check(river.output(msd), record=label)
        counts.append(len(list(workspace.folder.glob("msd-history/outputs/*"))))
    assert counts == [1, 1, 2, 2]


def test_listing_needs_no_output(workspace, river, capsys):
    workspace.check(river.output(1), record="1")
    shutil.rmtree("msd-history/outputs")
    assert workspace.judge(river.output(1)).history[0].statistics["msd"] == 1
    assert (main(["history"]), "crop/y" in capsys.readouterr().out) == (0, True)


def test_variables_whose_names_join_alike_have_their_own_history(workspace, capsys):
    workspace.measure({"day": [1, 2], "c": [1, 2], "b/c": [4, 5]})
    (workspace.folder / "out.csv").write_text("day,c,b/c\n1,2,6\n2,3,7\n")
    (workspace.folder / "msd.yaml").write_text(
        "defaults: {measured: obs.csv, simulated: out.csv, keys: day, drift: 5%}\n"
        "cases: {a/b: {variables: [c]}, a: {variables: [b/c]}}"
    )
    assert main(["check", "--record=1"]) == main(["check", "--record=2", "--json=r.json"]) == 0
    scores = {
        check["name"]: [entry["statistics"]["msd"] for entry in check["variables"][0]["history"]]
        for check in json.loads((workspace.folder / "r.json").read_text())["cases"]
    }
    assert scores == {"a/b": [1, 1], "a": [4, 4]}
    main(["diff", "1", "2"])
    printed = capsys.readouterr().out
    assert "a/b/c (case a) is unchanged: MSD 4." in printed
    assert "a/b/c (case a/b) is unchanged: MSD 1." in printed


def test_a_change_in_the_measurements_is_marked(workspace, river):
    workspace.check(river.output(1), record="1")
    workspace.measure(river.table(river.y + 0.5))
    workspace.check(river.output(1), record="2")
    history = workspace.judge(river.output(1), record="3").history
    assert [version.measurements_changed for version in history] == [False, True, False]


def test_partial_runs_add_to_one_version(workspace, river):
    for year in (2002, 2001, 2001):
        workspace.check(river.output(1), where={"year": year}, record="1")
        assert workspace.run.passed
    (version,) = read_history(workspace.folder)
    assert [entry.name for entry in version.entries] == ["crop[year=2001]/y", "crop[year=2002]/y"]


@pytest.mark.parametrize(
    ("label", "msd", "words"),
    [
        ("v1", 0.5, "'v1' is already recorded, with another result for crop/y"),
        ("V1", 0.5, "'V1' differs only in letter case from the recorded 'v1'"),
        ("v2", 2, "'v2' was not recorded, since the run did not pass"),
    ],
)
def test_a_version_that_cannot_be_recorded_changes_nothing(workspace, river, label, msd, words):
    workspace.check(river.output(1), record="v1")
    before = workspace.stored()
    workspace.check(river.output(msd), record=label)
    (error,) = workspace.run.errors
    assert (words in error, workspace.run.passed, workspace.stored()) == (True, False, before)


def test_a_run_with_no_check_records_nothing(workspace):
    run = workspace.session(record="1").finish()
    assert (run.passed, run.errors) == (False, ["'1' was not recorded, since nothing was checked."])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"format": 3, "other": []}', "has format 3, and this pytest-msd reads 2. Upgrade"),
        ('{\n<<<<<<< HEAD\n"format": 1', "holds a merge conflict"),
        ('{"format": 1, "label"', "or a damaged one"),
        ("", "or a damaged one"),
    ],
)
def test_a_damaged_version_is_an_error(workspace, river, text, words):
    workspace.check(river.output(1), record="1")
    (workspace.folder / "msd-history" / "1.json").write_text(text)
    before = workspace.stored()
    workspace.check(river.output(0.5), record="2")
    (error,) = workspace.run.errors
    assert error.startswith("msd-history/1.json")
    assert (words in error, workspace.stored()) == (True, before)
