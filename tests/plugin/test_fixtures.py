import shlex
from xml.etree import ElementTree

import pytest

CROP = "def test_crop(msd): msd.check('crop', model({}))"


def test_the_json_holds_the_documented_fields(suite):
    suite.write(CROP.format(1))
    suite.run("--msd-accept").assert_outcomes(passed=1)
    suite.write(CROP.format(4))
    assert suite.run("--msd-json=out.json").ret == pytest.ExitCode.TESTS_FAILED
    run = suite.json()
    (case,) = run["cases"]
    (y,) = case["variables"]
    assert (run["schema"], run["passed"], run["errors"]) == (1, False, [])
    fields = ("name", "where", "variant", "passed", "error")
    assert [case[field] for field in fields] == ["crop", None, None, False, None]
    assert [y["statistics"][name] for name in ("n", "msd", "sb", "lcs")] == [12, 16, 16, 0]
    assert [group["label"] for group in y["groups"]] == ["year=2001", "year=2002"]
    assert (y["drift"]["change"], y["drift"]["cause"]["kind"]) == (15, "offset")
    assert {"f", "df1", "df2", "p", "p_slope", "p_intercept"} <= set(y["regression"])
    assert [(failure["rule"], failure["group"]) for failure in y["failures"]] == [
        ("drift", None),
        ("drift", "year=2001"),
        ("drift", "year=2002"),
        ("max_rmsd", None),
    ]
    assert "test_crop" not in str(run)


@pytest.mark.parametrize("ci", [False, True])
def test_a_failure_is_shown_once_with_no_traceback(suite, monkeypatch, ci):
    if ci:
        monkeypatch.setenv("CI", "true")
    suite.write(CROP.format(4) + "\ndef test_slip(msd): msd.check('corp', model())")
    result = suite.run()
    result.assert_outcomes(failed=2)
    report = result.stdout.str().partition("= FAILURES =")[2]
    assert report.count("Matched 12 of 12") == report.count("SDSD  spread") == 1
    assert "msd.yaml has no case 'corp'. Did you mean 'crop'?" in result.outlines
    assert not any(word in report for word in ("pytest_msd", "Traceback", "def test", "\nE "))
    result.stdout.re_match_lines(["ERROR +corp$", "FAIL +crop/y +12 +4 +100% +0% +0%$"])


def test_the_command_of_a_run_accepts_what_failed_and_nothing_unseen(suite):
    tests = """
        def test_model(msd):
            msd.check("crop", model({}), variant="it's a $name")
            msd.check("river", model({}))
    """

    def follow_advice(*arguments):
        (line,) = (line for line in suite.run(*arguments).outlines if "Intended?" in line)
        _, program, *advised = shlex.split(line.replace('"reason"', "'a new soil model'"))
        assert program == "pytest"
        return advised

    suite.write(tests.format(1, 1))
    suite.run("--msd-accept").assert_outcomes(passed=1)
    before = {path: path.read_bytes() for path in suite.path.glob("msd-baselines/*/*")}
    suite.write(tests.format(2, 100))
    # The first failure hid the second, which then keeps the run from storing anything.
    advised = follow_advice(*follow_advice())
    assert {path: path.read_bytes() for path in before} == before
    assert advised[-2:] == ["--msd-only=crop[it's a $name]", "--msd-only=river"]
    suite.run(*advised).assert_outcomes(passed=1)
    suite.run().assert_outcomes(passed=1)


def test_improvements_are_listed_until_they_are_accepted(suite):
    river = "\ndef test_river(msd): msd.check('river', model())"
    suite.write(CROP.format(2) + river)
    suite.run("--msd-accept")
    suite.write(CROP.format(1) + river)
    line = "Improved, and not yet accepted: crop/y (-75.0%)."
    assert line in suite.run().outlines
    assert line not in suite.run("--msd-accept").outlines


def test_evaluate_and_measured_are_no_checks(suite):
    suite.write("""
        def test_look(msd):
            result = msd.evaluate("crop", model(4), where={"year": 2001})
            y = result["y"]
            assert (result.passed, list(result), len(result)) == (False, ["y"], 1)
            assert (bool(result), bool(y)) == (False, False)
            assert (y.n, y.msd, y.groups["year=2001"].sb, y.unit) == (6, 16, 16, "g")
            assert [failure.rule for failure in y.failures] == ["no_baseline", "max_rmsd"]
            assert "rmsd is 4 g" in repr(result)
            assert result.to_dict()["variables"][0]["statistics"]["msd"] == 16
            with pytest.raises(AttributeError, match="Did you mean 'rmsd'"):
                y.rmse
            with pytest.raises(KeyError, match="has no variable 'z'"):
                result["z"]
            assert msd.evaluate("river", model())["y"].msd == 1
            assert msd.measured("crop")["y"][:3].tolist() == [1, 4, 9]

        def test_the_result_is_what_was_judged(msd):
            changed = msd.evaluate("crop", output := model(2))
            output[0]["y"] = 99
            exhausted = msd.evaluate("crop", (row for row in model(2)))
            for result in (changed, exhausted):
                assert (result["y"].groups["year=2001"].msd, result["y"].mdae) == (4, 2)
                assert "measured 1, simulated 3" in repr(result)
    """)
    result = suite.run("--msd-accept", "--msd-require-all", "--msd-json=out.json")
    result.assert_outcomes(passed=2)
    assert (result.ret, suite.json()["cases"]) == (pytest.ExitCode.TESTS_FAILED, [])
    assert not (suite.path / "msd-baselines").exists()


def test_the_drift_of_a_pass_is_whole_whatever_is_looked_at_first(suite):
    suite.write("def test_crop(msd): msd.check('crop', model())")
    suite.run("--msd-accept").assert_outcomes(passed=1)
    suite.write("""
        def test_crop(msd):
            drift = msd.evaluate("crop", model(0.5))["y"].drift
            assert (drift.baseline["mdae"], drift.now["mdae"]) == (1, 0.5)
            assert drift.paired.p > 0.5
    """)
    suite.run().assert_outcomes(passed=1)


def test_a_result_that_passed_is_true(suite):
    suite.write("""
        def test_each(msd, msd_case):
            result = msd.check(msd_case, model())
            assert (bool(result), bool(result["y"])) == (True, True)
    """)
    suite.run("--msd-accept").assert_outcomes(passed=2)


def test_misuse_gets_a_message(suite):
    suite.write("""
        @pytest.mark.parametrize(("arguments", "words"), [
            (("crop", None), "the output is None"),
            (("crop",), "there is no output to judge"),
            ((model(), "crop"), "the first argument is the name of a case"),
            (("crop", model(), None, 3), "variant must be a name"),
            (("crop", "absent.csv"), "absent.csv"),
        ])
        def test_misuse(msd, arguments, words):
            from pytest_msd import InputError
            with pytest.raises(InputError, match=words):
                msd.check(*arguments)
    """)
    suite.run().assert_outcomes(passed=5)


def test_msd_case_runs_each_case_and_the_marker_selects_them(suite):
    suite.write("""
        def test_each(msd, msd_case): pass
        @pytest.mark.parametrize("msd_case", ["river"])
        def test_own(msd, msd_case): pass
        def test_other(): pass
    """)
    assert suite.run("--collect-only", "-q", "--strict-markers", "-m", "msd").outlines[:4] == [
        "test_model.py::test_each[crop]",
        "test_model.py::test_each[river]",
        "test_model.py::test_own[river]",
        "",
    ]


def test_the_config_is_the_option_else_the_ini_value_else_the_nearest(suite):
    text = (suite.path / "msd.yaml").read_text()
    (suite.path / "sub" / "deep").mkdir(parents=True)
    for name, path in (("near", "sub/msd.yaml"), ("ini", "ini.yaml"), ("flag", "flag.yaml")):
        (suite.path / path).write_text(text.replace("river", name))
    suite.write("def test_each(msd_case): pass", "sub/deep/test_model")

    def last_case(*arguments):
        return suite.run("--collect-only", "-q", *arguments).outlines[1].partition("[")[2][:-1]

    assert last_case() == "near"
    assert last_case("-o", "msd_config=ini.yaml") == "ini"
    assert last_case("-o", "msd_config=ini.yaml", "--msd-config=flag.yaml") == "flag"


@pytest.mark.parametrize("fixtures", ["msd", "msd, msd_case"])
def test_a_missing_config_is_one_message(suite, fixtures):
    (suite.path / "msd.yaml").unlink()
    suite.write(f"def test_crop({fixtures}): msd.check('crop', model())")
    result = suite.run()
    assert result.ret != 0
    result.stdout.fnmatch_lines(["there is no msd.yaml from *--msd-config=PATH."])
    result.stdout.no_fnmatch_line("*session.py*")


@pytest.mark.parametrize(("family", "owner"), [("xunit1", "testcase"), ("xunit2", "testsuite")])
def test_junit_carries_the_statistics_of_the_last_attempt(suite, family, owner):
    suite.write("""
        errors = [4, 2]
        def test_crop(msd): msd.check("crop", model(errors.pop(0)), where={"year": 2001})
    """)
    options = ("--reruns=1", "--junitxml=out.xml", f"-ojunit_family={family}", "--msd-accept")
    suite.run("-p", "rerunfailures", *options)
    tree = ElementTree.parse(suite.path / "out.xml")
    assert {element.tag for element in tree.findall(".//properties/..")} == {owner}
    entries = list(tree.iter(owner))[-1].iter("property")
    properties = [(entry.get("name"), entry.get("value")) for entry in entries]
    assert [value for name, value in properties if name == "crop[year=2001]/y.msd"] == ["4"]
    assert ("crop[year=2001]/y.n", "6") in properties


def test_a_fixture_of_any_scope_can_read_the_measurements_and_run_the_model_once(suite):
    suite.write("""
        @pytest.fixture(scope="module")
        def output(msd):
            measured = msd.measured("crop")
            return measured | {"y": measured["y"] + 4}

        def test_crop(msd, output):
            msd.check("crop", output)

        def test_river(msd, output):
            assert msd.evaluate("river", output)["y"].bias == 4
    """)
    run = suite.run()
    run.assert_outcomes(passed=1, failed=1)
    run.stdout.fnmatch_lines(["*rmsd is 4 g (max_rmsd 3)*"])


def test_junit_stays_well_formed_whatever_a_check_is_called(suite):
    suite.write(r"def test_crop(msd): msd.check('crop', model(), variant='<a\x1b\uffff&')")
    suite.run("--junitxml=out.xml", "--msd-accept").assert_outcomes(passed=1)
    entries = ElementTree.parse(suite.path / "out.xml").iter("property")
    assert r"crop[<a\x1b\uffff&]/y.msd" in [entry.get("name") for entry in entries]
