import pytest

from tests.support import read_history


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
