"""Tests that fail outside any check are named in every report, with their messages."""

from html import unescape

import pytest

from tests.support import main

REPORTS = ("--msd-json=out.json", "--msd-markdown=out.md", "--msd-html=out.html")
TESTS = """
    from pytest_msd import assert_response

    def test_raises(msd): raise RuntimeError("the <model> crashed\\non day 3")
    def test_response():
        assert_response(lambda rain: -rain, {"rain": 1}, vary={"rain": [1, 2]}, expect="increasing")
    @pytest.fixture
    def weather(): raise OSError("no weather")
    def test_setup(weather): pass
    def test_check(msd): msd.check("crop", model(9))
    @pytest.mark.xfail
    def test_expected(): raise RuntimeError
"""


def read_reports(suite):
    return [unescape((suite.path / name).read_text("utf-8")) for name in ("out.md", "out.html")]


@pytest.mark.parametrize("flags", [(), ("--tb=no",), ("-p", "xdist.plugin", "-n1")])
def test_each_is_named_with_its_message(suite, flags):
    suite.write(TESTS)
    suite.run(*REPORTS, "--msd-title=Crops", "--msd-label=2.1", *flags)
    run = suite.json()
    messages = {each["test"]: each["message"] for each in run["failed_tests"]}
    assert (run["title"], run["label"]) == ("Crops", "2.1")
    assert "rain" in messages.pop("test_model.py::test_response")
    assert messages == {
        "test_model.py::test_raises": "RuntimeError: the <model> crashed\non day 3",
        "test_model.py::test_setup": "OSError: no weather",
    }
    for report in read_reports(suite):
        for each in run["failed_tests"]:
            assert each["test"] in report
            assert each["message"] in report


@pytest.mark.parametrize(
    "tests",
    [
        "def test_a(msd): msd.check('crop', model())\ndef test_b(msd): msd.check('river', model())",
        "def test_a(msd, msd_case): msd.check(msd_case, model())",
    ],
    ids=["in each test", "in collection"],
)
def test_a_fault_in_the_yaml_is_given_once(suite, tests):
    path = suite.path / "msd.yaml"
    path.write_text(path.read_text().replace("max_rmsd", "max_rmse"))
    suite.write(tests)
    suite.run(*REPORTS)
    for report in read_reports(suite):
        assert "test_model.py" in report
        assert report.count("unknown limit 'max_rmse'. Did you mean 'max_rmsd'?") == 1


def test_a_merge_shows_them_and_the_end_of_a_long_message(suite, capsys):
    suite.write(r"def test_a(): raise RuntimeError('step\n' * 500 + 'diverged')")
    suite.run("--msd-json=out.json")
    capsys.readouterr()
    assert main(["report", "out.json", "--markdown=out.md"]) != 0
    for text in (capsys.readouterr().out, (suite.path / "out.md").read_text("utf-8")):
        assert "test_model.py::test_a" in text
        assert "step\ndiverged" in text
        assert text.count("step") < 30
