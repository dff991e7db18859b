"""The verdict of a whole run, however its tests are chosen, shared out or repeated."""

import os

import numpy as np
import pytest

from tests.support import FLAGS, Outcome, main, pack, to_json, unpack

FAILED, USAGE = pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.USAGE_ERROR
EVERY_CASE = "def test_each(msd, msd_case): msd.check(msd_case, model())\n"
MIXED = """
    @pytest.mark.parametrize("year", [2002, 2001])
    def test_year(msd, year):
        msd.check("crop", model({}), where={{"year": year}})

    def test_river(msd):
        msd.check("river", model({}))

    def test_slip(msd):
        msd.check("river", model(), where={{"year": 1999}})

    @pytest.mark.parametrize("error", [1, 2])
    def test_twice(msd, error):
        msd.check("crop", model(error), variant="twice")
"""
XDIST = ("-p", "xdist", "-n", "2")


def files(suite):
    paths = [suite.path / "out.json", *sorted(suite.path.glob("msd-baselines/*/*"))]
    return {path: path.read_bytes() for path in paths}


def test_xdist_a_part_and_renamed_tests_give_the_entries_of_a_serial_run(suite):
    suite.write(MIXED.format(2, 1))
    suite.run("--msd-accept")
    before = {path: path.read_bytes() for path in suite.path.glob("msd-baselines/*/*")}
    assert len(before) == 3
    suite.write(MIXED.format(1.5, 1.25))
    options = ("--msd-json=out.json", "--msd-accept", "--msd-require-all")
    serial = suite.run(*options)
    serial.assert_outcomes(passed=3, failed=3)
    expected, entries = files(suite), suite.json()["cases"]
    for path, data in before.items():
        path.write_bytes(data)
    shared = suite.run(*options, *XDIST)
    assert suite.json()["cases"] == entries
    assert (shared.parseoutcomes(), files(suite)) == (serial.parseoutcomes(), expected)

    suite.write(MIXED.format(1.5, 1.25).replace("test_river", "test_renamed"))
    suite.run("--msd-json=part.json", "--msd-accept", "-k", "renamed").assert_outcomes(failed=1)
    assert suite.json("part.json")["cases"] == [e for e in entries if e["title"] == "river"]
    assert files(suite) == expected


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_a_check_in_a_forked_child_is_stored_and_listed(suite):
    suite.write("def test_crop(msd): msd.check('crop', model(2))")
    suite.pytester.makeconftest("""
        import os, pickle
        from _pytest.runner import runtestprotocol

        def pytest_runtest_protocol(item):
            if not os.fork():
                with open("reports", "wb") as file:
                    pickle.dump(runtestprotocol(item, log=False), file)
                os._exit(0)
            os.wait()
            with open("reports", "rb") as file:
                for report in pickle.load(file):
                    item.ihook.pytest_runtest_logreport(report=report)
            return True
    """)
    for flags in (["--msd-accept"], []):
        result = suite.pytester.runpytest_subprocess("-p", "msd", *flags)
        result.stdout.re_match_lines(["pass +crop/y +12 +2 "])


def test_a_crashed_worker_leaves_no_json_that_says_passed(suite):
    suite.write(EVERY_CASE + "def test_crash(msd): __import__('os')._exit(1)")
    options = ("-n", "1", "--max-worker-restart=0", "--msd-accept", "--msd-json=out.json")
    assert suite.run("-p", "xdist", *options).ret != 0
    assert (suite.json()["passed"], len(suite.json()["cases"])) == (False, 2)


def test_only_the_last_attempt_of_a_rerun_counts(suite):
    tests = """
        errors = {}
        @pytest.fixture(scope="module")
        def river(msd): msd.check("river", model())
        def test_crop(msd, river): msd.check("crop", model(errors.pop(0)))
    """
    suite.write(tests.format([1]))
    suite.run("--msd-accept")
    suite.run("--msd-json=plain.json")
    suite.write(tests.format([2, 1]))
    result = suite.run("-p", "rerunfailures", "--reruns=1", "--msd-json=out.json")
    assert (result.ret, result.parseoutcomes()["rerun"]) == (0, 1)
    assert suite.json() == suite.json("plain.json")


@pytest.mark.parametrize("flags", [(), ("--msd-accept",)])
def test_one_check_made_twice_with_different_output_is_an_error(suite, flags):
    suite.write(MIXED.format(1, 1))
    result = suite.run("-k", "twice", "--msd-json=out.json", *flags)
    (case,) = suite.json()["cases"]
    assert (result.ret, case["passed"]) == (FAILED, False)
    assert "variant=" in case["error"]
    assert "checked twice with different output" in result.stdout.str()
    assert not (suite.path / "msd-baselines").exists()


def test_one_check_made_twice_with_the_same_output_is_one_entry(suite):
    suite.write(EVERY_CASE + "def test_again(msd): msd.check('crop', model()[::-1])")
    assert suite.run("--msd-accept", "--msd-json=out.json", "--msd-require-all").ret == 0
    assert [case["name"] for case in suite.json()["cases"]] == ["crop", "river"]


@pytest.mark.parametrize(
    ("other", "flags"),
    [
        ("def test_more(msd): msd.check('crop', model()); assert 1 == 2", ()),
        ("def test_more(msd): raise RuntimeError('the model crashed')", ()),
        ("def test_more(): assert 1 == 2", ("-x",)),
        ("import absent_module", ("--continue-on-collection-errors",)),
    ],
)
def test_a_failure_outside_any_check_is_no_pass_and_records_nothing(suite, other, flags):
    suite.write(EVERY_CASE)
    suite.write(other, "test_other")
    assert suite.run("--msd-record=1", "--msd-json=out.json", *flags).ret == FAILED
    run = suite.json()
    assert (run["passed"], run["errors"][0]) == (False, "1 test failed outside any check.")
    assert not list(suite.path.glob("msd-*"))


def test_an_interrupted_run_stores_nothing(suite):
    suite.write(EVERY_CASE + "def test_stop(): pytest.exit('stopped')")
    suite.run("--msd-accept", "--msd-json=out.json")
    assert (suite.json()["passed"], list(suite.path.glob("msd-*"))) == (False, [])


@pytest.mark.parametrize(
    ("selection", "error"),
    [
        ("year or river", None),
        (
            "2001 or river",
            "No check covers 6 of the 12 measured points of crop, such as year=2002, day=1.",
        ),
        ("year", "No check covers 1 case: river."),
        ("nothing", "No check covers 2 cases: crop, river."),
    ],
)
def test_require_all_needs_every_measured_point(suite, selection, error):
    suite.write(MIXED.format(1, 1))
    result = suite.run("--msd-accept", "--msd-require-all", "--msd-json=out.json", "-k", selection)
    expected = (FAILED, False, [error]) if error else (0, True, [])
    assert (result.ret, suite.json()["passed"], suite.json()["errors"]) == expected


def test_require_all_needs_every_baseline_to_be_used(workspace, river):
    workspace.check(river.output(1), variant="old", accept=True)
    workspace.check(river.output(1), require_all=True)
    (error,) = workspace.run.errors
    assert error.startswith("No check used 1 baseline: msd-baselines/crop/y+old.csv.")


def test_require_all_finds_a_config_whose_tests_are_gone(suite):
    suite.write(EVERY_CASE)
    (suite.path / "sub").mkdir()
    (suite.path / "sub" / "msd.yaml").write_text((suite.path / "msd.yaml").read_text())
    result = suite.run("--msd-accept", "--msd-require-all")
    assert result.ret == FAILED
    assert "Error: sub/msd.yaml: No check covers 2 cases: crop, river." in result.outlines


@pytest.mark.parametrize("output", ["model(4)", "'absent.csv'"])
def test_require_all_is_not_met_by_a_check_whose_failure_is_excused(suite, output):
    suite.write(f"""
        def test_river(msd): msd.check("river", model())
        @pytest.mark.xfail
        def test_crop(msd): msd.check("crop", {output})
    """)
    assert suite.run("--msd-accept").ret == 0
    result = suite.run("--msd-require-all")
    assert result.ret == FAILED
    result.stdout.fnmatch_lines(["Error: crop did not pass, but no test failed.*"])


@pytest.mark.parametrize("given", ["top.json", "sub.json"])
def test_report_misses_a_shard_that_had_its_own_config(suite, capsys, given):
    suite.write(EVERY_CASE)
    suite.write(EVERY_CASE, "sub/test_sub")
    for name in ("msd.yaml", "obs.csv"):
        (suite.path / "sub" / name).write_text((suite.path / name).read_text())
    suite.run("--msd-accept", "--msd-json=top.json", "test_model.py")
    suite.run("--msd-accept", "--msd-json=sub.json", "sub")
    assert main(["report", "top.json", "sub.json"]) == 0
    assert main(["report", "top.json", "--config", "msd.yaml"]) == 0
    assert main(["report", given]) == 2
    assert "msd.yaml: No check covers 2 cases: crop, river." in capsys.readouterr().out


@pytest.mark.parametrize(
    "part",
    ["variant='Implicit'", "where={'year': [2002, 2001.0]}", "where={'day': {'to': 10 / 3}}"],
)
def test_report_misses_a_shard_whose_case_another_covers(suite, capsys, part):
    suite.write(EVERY_CASE + f"def test_part(msd): msd.check('crop', model(), {part})")
    for name in ("each", "part"):
        suite.run("--msd-accept", f"--msd-json={name}.json", "-k", name)
    assert main(["report", "each.json", "part.json"]) == 0
    assert main(["report", "each.json"]) == 2
    assert "No check used 1 baseline:" in capsys.readouterr().out


def test_a_named_config_that_is_unusable_leaves_no_earlier_pass(suite):
    suite.write(EVERY_CASE)
    assert suite.run("--msd-accept", "--msd-json=out.json").ret == 0
    assert suite.run("--msd-config=absent.yaml", "--msd-json=out.json").ret == USAGE
    assert suite.json()["passed"] is False


@pytest.mark.parametrize("name", [name for name, (value, _) in FLAGS.items() if value])
def test_an_empty_value_is_a_usage_error(suite, capsys, name):
    flag = name.replace("_", "-")
    result = suite.run(f"--msd-{flag}=")
    assert (result.ret, "the value is empty" in result.stderr.str()) == (USAGE, True)
    with pytest.raises(SystemExit, match="2"):
        main(["check", f"--{flag}", " "])
    assert "the value is empty" in capsys.readouterr().err


def test_a_separate_value_that_moves_the_rootdir_is_refused(suite, tmp_path):
    suite.write(EVERY_CASE)
    (report := tmp_path / "out.json").touch()
    result = suite.run("--msd-accept", "--msd-json", report)
    assert result.ret == USAGE
    assert f"--msd-json={report}" in result.stderr.str()
    assert suite.run("--msd-accept", f"--msd-json={report}").ret == 0
    (suite.path / "out.json").touch()
    assert suite.run("--msd-json", "out.json").ret == 0


@pytest.mark.parametrize(
    "arguments",
    [
        ("--msd-json", "test_model.py"),
        ("--msd-accept-worse", "test_model.py::test_each"),
        ("--msd-record", "."),
    ],
)
def test_a_test_path_is_never_taken_for_a_forgotten_value(suite, arguments):
    suite.write(EVERY_CASE)
    assert suite.run(*arguments).ret == USAGE
    assert "def test_each" in (suite.path / "test_model.py").read_text()


def test_a_run_that_does_not_use_the_plugin_loads_none_of_its_weight(suite):
    suite.write("""
        import sys
        def test_light(request):
            assert request.config.pluginmanager.has_plugin("msd")
            assert not {"numpy", "pyarrow", "yaml", "msgspec"} & set(sys.modules)
    """)
    result = suite.pytester.runpytest_subprocess("-p", "msd")
    result.assert_outcomes(passed=1)
    result.stdout.no_fnmatch_line("=* msd =*")


@pytest.mark.parametrize(
    ("variable", "case"),
    [
        ({"f_test": {"variance": "equal"}, "equivalence": {"tolerance": 1}}, {"time": "day"}),
        ({"f_test": "on", "naive": "z"}, {"blocks": True, "calibration": {"year": 2001}}),
        ({"f_test": "on", "measurement_error": 1}, {"covariates": "z"}),
        ({}, {"trial": {"genotype": "day", "environment": "year", "denoise": True}}),
    ],
)
def test_a_result_is_the_same_after_its_trip_from_a_worker(workspace, river, variable, case):
    measured = river.measured([*range(40)] * 2) | {"plot": [1] * 40 + [2] * 40, "z": [1] * 80}
    measured["y"] = measured["y"] + np.random.default_rng(0).normal(0, 1, 80)
    river.define(measured, y={"drift": "5%"} | variable, replicate="plot", **case)
    outcome = workspace.outcome(workspace.session(json="out.json"), river.output(3))
    assert outcome.result.error is None
    assert to_json(unpack(pack(outcome), Outcome)).splitlines() == to_json(outcome).splitlines()


def test_xdist_ends_with_the_overview_and_verbose_adds_the_passes(suite):
    tests = """
        def test_crop(msd): msd.check("crop", model({}))
        def test_river(msd): msd.check("river", model({}))
    """
    suite.write(tests.format(1, 1))
    suite.run("--msd-accept").assert_outcomes(passed=2)
    suite.write(tests.format(0.5, 2))
    suite.run(*XDIST, "-v").stdout.fnmatch_lines(
        [
            "crop/y passes: MSD -75.0%",
            "Overall *: of 2 variables, 1 is worse, 1 better and 0 unchanged.",
            "FAIL  river/y *+300% *",
            "pass  crop/y *-75.0% *",
        ]
    )
