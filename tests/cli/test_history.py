"""`history` and `diff`."""

from pathlib import Path

import pytest

DAYS = range(1, 13)


@pytest.fixture
def release(cli, write):
    """Record an output that is off by a constant, so that its MSD is that squared."""

    def record(label, error, flags=""):
        write("out.csv", "date,y", [(f"2020-01-{d:02}", d * d % 17 + error) for d in DAYS])
        if not Path("msd.yaml").exists():
            cli("init obs.csv out.csv")
        assert cli(f"check --record {label} {flags}").code == 0

    write("obs.csv", "date,y", [(f"2020-01-{day:02}", day * day % 17) for day in DAYS])
    record("9", 4)
    return record


def test_history_is_in_the_order_of_recording_and_marks_changes(cli, release):
    release("10", 2)
    release("8", 3, "--accept-worse why")
    assert [line.split() for line in cli("history").lines[2:5]] == [
        ["9", "12", "16.00", "16.00", "0.00", "0.00"],
        ["10", "12", "4.00", "v", "4.00", "v", "0.00", "0.00", "-75.0%"],
        ["8", "12", "9.00", "^", "9.00", "^", "0.00", "0.00", "+125%"],
    ]


def test_diff_names_the_cause_of_a_step(cli, release):
    release("10", 2)
    text = cli("diff 9 10").text
    assert "MSD 16 -> 4" in text
    assert "Likely cause: the output is 2 lower" in text


def test_a_change_of_measurements_is_not_read_as_the_models(cli, release, write):
    write("obs.csv", "date,y", [(f"2020-01-{day:02}", day * day % 17 + 1) for day in DAYS])
    release("10", 4)
    assert "the measurements changed here" in cli("history obs").text
    text = cli("diff 9 10").text
    assert "The measurements changed" in text
    assert "the model's own change is MSD 0.0%" in text


@pytest.mark.parametrize(
    ("case", "variable"),
    [("", ", scale: 0.5"), ("members: seed", ""), ("aggregate: {by: site, how: sum}", "")],
)
def test_diff_scores_the_recorded_outputs_as_the_gate_did(cli, write, case, variable):
    Path("msd.yaml").write_text(
        "cases:\n  a:\n    measured: obs.csv\n    simulated: out.csv\n    keys: [site, day]\n"
        f"    variables: {{y: {{drift: 5%{variable}}}}}\n    {case}"
    )
    points = [(site, day) for site in "AB" for day in (1, 2, 3)]
    seeds, factor = (-1, 0, 1) if "members" in case else (0,), 2 if variable else 1
    write("obs.csv", "site,day,y", [(*point, point[1]) for point in points])
    for label, error in ((1, 4), (2, 2)):
        rows = [(s, *p, factor * (p[1] + error + s / 100)) for p in points for s in seeds]
        write("out.csv", "seed,site,day,y", rows)
        assert cli(f"check --record {label}").code == 0
    assert "the model's own change is MSD -75.0%" in cli("diff 1 2").text


def test_an_unchanged_step(cli, release):
    release("10", 4)
    assert cli("diff 9 10").text == "obs/y is unchanged: MSD 16."


def test_diff_still_works_once_the_measurements_are_gone(cli, release):
    release("10", 2)
    Path("obs.csv").unlink()
    ran = cli("diff 9 10")
    assert (ran.code, "No cause can be named" in ran.text, "-12.00" in ran.text) == (0, True, True)


@pytest.mark.parametrize(
    ("line", "message"),
    [("diff 9 11", "no version '11'"), ("history ob", "Did you mean 'obs'?")],
)
def test_unknown_names(cli, release, line, message):
    ran = cli(line)
    assert (ran.code, message in ran.text) == (2, True)


def test_an_empty_history_says_how_to_record(cli):
    Path("msd.yaml").touch()
    ran = cli("history")
    assert (ran.code, "check --record LABEL" in ran.text) == (2, True)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"sdsd"', '"sdds"', "msd-history/10.json: not a file that pytest-msd wrote, or a damaged"),
        ("01-01,5.0", "01-01,6.0", ".csv: a recorded output of obs/y was edited or damaged"),
        ('"outputs/', '"../', "msd-history/10.json: not a file that pytest-msd wrote"),
        ('"outputs/', '"outputs/0', ".csv: a recorded output of obs/y is missing"),
    ],
)
def test_an_edited_version_is_an_error_that_names_the_history(cli, release, old, new, words):
    release("10", 2)
    for path in Path("msd-history").rglob("*.*"):
        path.write_text(path.read_text().replace(old, new))
    ran = cli("diff 9 10")
    assert (ran.code, words in ran.text) == (2, True)


def test_diff_of_a_case_that_neither_version_has_says_so(cli, release):
    Path("msd.yaml").write_text(Path("msd.yaml").read_text().replace("  obs:", "  river:"))
    release("10", 4)
    ran = cli("diff 9 9 river")
    assert (ran.code, "neither 9 nor 9 has the case 'river'" in ran.text) == (2, True)
