"""A run's exit code and its JSON, whatever its tests do with their checks."""

import os
import platform
import shlex
import time

import pytest

XDIST = ("-p", "xdist", "-n", "1")
RIVER = "def test_river(msd): msd.check('river', model())\n"
EVERY_CASE = "def test_each(msd, msd_case): msd.check(msd_case, model())\n"
CAUGHT = """
def test_crop(msd):
    try:
        msd.check("crop", model(4))
    except AssertionError:
        {}
"""
XFAIL = "@pytest.mark.xfail({})\ndef test_crop(msd): msd.check('crop', {})\n"
UNCHECKED = "No check covers 1 case: crop."


@pytest.fixture
def gated(suite):
    """The suite, with baselines whose MSD is 1."""
    suite.write(EVERY_CASE)
    assert suite.run("--msd-accept").ret == 0
    return suite


def judge(suite, *arguments):
    """Return the JSON of a run, which agrees with its exit code, and its terminal output."""
    result = suite.run("--msd-json=out.json", *arguments)
    run = suite.json()
    assert run["passed"] == (result.ret == 0)
    return run, " ".join(result.stdout.str().split())


@pytest.mark.parametrize(
    ("then", "flags"),
    [
        ("pass", ()),
        ("pass", XDIST),
        ("pytest.skip()", ()),
        ("pytest.xfail()", ("--runxfail",)),
        ("pass\n    assert 1 == 2", ()),
    ],
)
def test_a_caught_failure_fails_the_run_and_is_explained(gated, then, flags):
    gated.write(RIVER + CAUGHT.format(then))
    run, text = judge(gated, *flags)
    assert not run["passed"]
    assert "crop did not pass, and a test caught the failure" in run["errors"][-1]
    assert text.count("rmsd is 4 g (max_rmsd 3)") == 1


@pytest.mark.parametrize(
    "test",
    [
        XFAIL.format("", "model(4)"),
        XFAIL.format("strict=True", "model(4)"),
        XFAIL.format("", "'absent.csv'"),
        CAUGHT.format("pytest.xfail()"),
    ],
)
def test_an_xfail_is_honoured_and_listed(gated, test):
    gated.write(RIVER + test)
    run, text = judge(gated, "--msd-markdown=out.md")
    assert (run["passed"], [case["xfail"] for case in run["cases"]]) == (True, [True, False])
    assert "xfail crop" in text
    markdown = (gated.path / "out.md").read_text("utf-8")
    assert "Model accuracy: passed" in markdown
    assert "Expected failures (1)" in markdown
    assert not judge(gated, "--msd-require-all")[0]["passed"]


def test_an_xfail_of_a_worker_is_listed_in_the_page(gated):
    gated.write(RIVER + XFAIL.format("", "model(4)"))
    assert judge(gated, "--msd-html=out.html", *XDIST)[0]["passed"]
    page = (gated.path / "out.html").read_text("utf-8")
    assert "<h1>Passed</h1>" in page
    assert "<h2>Expected failures</h2>" in page


@pytest.mark.parametrize(
    ("test", "passed"),
    [
        (XFAIL.format("", "model()"), True),
        (XFAIL.format("strict=True", "model()"), False),
        (XFAIL.format("raises=KeyError", "model(4)"), False),
        (XFAIL.format("False, reason='elsewhere'", "model(4)"), False),
    ],
)
def test_an_xfail_that_does_not_apply_is_not_listed(gated, test, passed):
    gated.write(RIVER + test)
    run, _ = judge(gated)
    assert (run["passed"], run["cases"][0]["xfail"]) == (passed, False)


@pytest.mark.parametrize("strict", [False, True])
def test_an_xfail_whose_lifted_failure_stands_again_is_still_expected(gated, strict):
    gated.write(RIVER + XFAIL.format(f"strict={strict}", "model(2)") + "def test_bad(): 1 / 0")
    run, text = judge(gated, "--msd-accept-worse=new soil")
    assert [run["passed"], *(run["cases"][0][key] for key in ("passed", "xfail"))] == [0, 0, 1]
    assert "Intended?" not in text


def test_an_xfail_does_not_keep_the_others_from_being_accepted(gated):
    gated.write(RIVER.replace("model()", "model(0.9)") + XFAIL.format("", "model(4)"))
    run, _ = judge(gated, "--msd-accept")
    accepted = [case["variables"][0]["accepted"] for case in run["cases"]]
    assert accepted == [None, "improved: MSD -19.0%"]


@pytest.mark.parametrize("flags", [(), (".",), XDIST, ("-x",), ("--ignore=obs.csv",)])
def test_a_shadowed_test_fails_a_whole_run(gated, flags):
    gated.write(RIVER.replace("'river'", "'crop'") + RIVER)
    run, text = judge(gated, *flags)
    assert (run["passed"], UNCHECKED in run["errors"][0], UNCHECKED in text) == (False, True, True)


SHARD = "def pytest_collection_modifyitems(items): del items[1:]"


@pytest.mark.parametrize(
    ("other", "conftest", "flags"),
    [
        ("", "", ("test_model.py",)),
        ("", "", ("test_model.py::test_river",)),
        ("", "", ("-k", "river")),
        ("", "", ("-m", "msd")),
        ("", "", ("--lf",)),
        ("", "", ("--ignore=test_other.py",)),
        ("", "collect_ignore = ['test_other.py']", ()),
        ("def test_crop(): pass", "", ("--deselect=test_other.py",)),
        ("def test_crop(): pass", SHARD, ()),
        ("def test_crop(): pass", SHARD, XDIST),
        ("def test_crop(): pytest.skip()", "", ()),
        ("def test_crop(msd): pytest.xfail()", "", ()),
        ("pytest.importorskip('absent_model')", "", ()),
        ("pytest.importorskip('absent_model')", "", XDIST),
    ],
)
def test_a_partial_run_names_an_unchecked_case_and_passes(suite, other, conftest, flags):
    suite.write(RIVER)
    suite.write(other, "test_other")
    suite.pytester.makeconftest(conftest)
    run, text = judge(suite, "--msd-accept", *flags)
    assert (run["passed"], run["notes"], UNCHECKED in text) == (True, [UNCHECKED], True)


@pytest.mark.parametrize("flags", [(), ("--msd-require-all",)])
def test_pyargs_finds_a_config_whose_tests_are_gone(suite, monkeypatch, flags):
    package = suite.path / "source" / "crop_model"
    for folder in (package, package / "lake"):
        folder.mkdir(parents=True)
        (folder / "__init__.py").touch()
        for name in ("msd.yaml", "obs.csv"):
            (folder / name).write_text((suite.path / name).read_text())
    (suite.path / "msd.yaml").unlink()
    suite.write(EVERY_CASE, "source/crop_model/test_model")
    monkeypatch.syspath_prepend(package.parent)
    run, _ = judge(suite, "--msd-accept", "--pyargs", "crop_model", *flags)
    assert "lake/msd.yaml: No check covers 2 cases" in run["errors"][0]


def test_a_run_that_exits_with_zero_halfway_stores_nothing(suite):
    suite.write(RIVER + "def test_stop(): pytest.exit('no licence', returncode=0)")
    run, text = judge(suite, "--msd-record=2")
    assert (run["passed"], list(suite.path.glob("msd-*"))) == (False, [])
    assert "The run was cut short" in text


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc lets it be seen")
@pytest.mark.parametrize(("code", "expected"), [(0, 1), (7, 7)])
def test_a_model_that_ends_the_process_fails_the_run(suite, code, expected):
    suite.write(f"""
        import ctypes
        def test_crop(msd):
            print("STOP: no weather", flush=True)
            ctypes.CDLL(None).exit({code})
    """)
    result = suite.pytester.runpytest_subprocess("-p", "msd")
    assert result.ret == expected
    assert "STOP: no weather" in result.stdout.str()
    assert "ended the process during test_model.py::test_crop" in result.stderr.str()


@pytest.mark.parametrize("path", ["out.csv", "ou*.csv"])
def test_an_output_that_is_over_a_day_old_is_noted(suite, path):
    output = suite.path / "out.csv"
    output.write_text((suite.path / "obs.csv").read_text())
    suite.write(f"def test_each(msd, msd_case): msd.check(msd_case, {path!r})")
    suite.run("--msd-accept")
    runs = []
    for hours in (23, 25, 1000):
        os.utime(output, (time.time() - hours * 3600,) * 2)
        run, text = judge(suite)
        assert (run["passed"], f"over a day old: {path}" in text) == (True, hours > 24)
        runs.append(run)
    assert runs[1] == runs[2]


def read_advice(result):
    """Return the arguments of the command that a run suggests, with a reason put in."""
    (line,) = (line for line in result.outlines if "Intended?" in line)
    return shlex.split(line.replace('"reason"', "'new soil'"))[2:]


def test_the_advice_does_not_excuse_a_variant_that_a_failure_hid(suite):
    test = """
def test_crop(msd):
    msd.check("crop", model({}))
    msd.check("crop", model({}), variant="implicit")
"""
    suite.write(RIVER + test.format(1, 1))
    suite.run("--msd-accept")
    suite.write(RIVER + test.format(1.5, 2.5))
    second = suite.run(*read_advice(suite.run("--sw", "--", "test_model.py")))
    second.assert_outcomes(passed=1, failed=1)
    second.stdout.fnmatch_lines(["crop?implicit?/y is less accurate*"])
    assert suite.run(*read_advice(second)).ret == suite.run().ret == 0


def test_the_advice_on_the_overall_change_does_not_store_an_xfail(gated):
    config = gated.path / "msd.yaml"
    config.write_text("overall: {drift: 1%}\n" + config.read_text())
    gated.write(RIVER.replace("model()", "model(1.02)") + XFAIL.format("", "model(2)"))
    result = gated.run(*read_advice(gated.run()))
    result.assert_outcomes(passed=1, xfailed=1)
    assert result.ret == gated.run().ret == 0


def test_a_run_that_accepts_does_not_advise_itself(gated):
    gated.write(EVERY_CASE.replace("model()", "model(2)") + "def test_bad(): 1 / 0")
    _, text = judge(gated, "--msd-accept-worse=new soil")
    assert "No baseline was replaced" in text
    assert "Intended?" not in text
