import json
import pkgutil
import textwrap
from importlib import import_module

import pytest

import pytest_msd

YAML = """\
defaults: {measured: obs.csv, keys: [year, day], groups: year, drift: 5%}
cases:
  crop: {variables: {y: {unit: g, limits: {max_rmsd: 3}}}}
  river: {variables: [y]}
"""
MODEL = """\
import pytest

def model(error=1.0):
    rows = [(year, day) for year in (2001, 2002) for day in range(1, 7)]
    return [{"year": year, "day": day, "y": day**2 + error} for year, day in rows]

"""


class Suite:
    """A user's project with two cases. model(e) has an MSD of e squared."""

    def __init__(self, pytester):
        self.pytester, self.path = pytester, pytester.path
        rows = (f"{year},{day},{day**2}\n" for year in (2001, 2002) for day in range(1, 7))
        (self.path / "obs.csv").write_text("year,day,y\n" + "".join(rows))
        (self.path / "msd.yaml").write_text(YAML)
        pytester.makeini("[pytest]\nfilterwarnings = error\n")

    def write(self, tests, name="test_model"):
        self.pytester.makepyfile(**{name: MODEL + textwrap.dedent(tests)})

    def run(self, *arguments):
        return self.pytester.runpytest_inprocess("-p", "msd", "--assert=plain", *arguments)

    def json(self, name="out.json"):
        return json.loads((self.path / name).read_bytes())


@pytest.fixture(scope="session")
def imported():
    """pytester forgets the modules that a run imports, and compiled ones cannot load twice."""
    for module in pkgutil.walk_packages(pytest_msd.__path__, "pytest_msd."):
        if not module.name.endswith("__main__"):
            import_module(module.name)
    import_module("scipy.special")


@pytest.fixture
def suite(imported, pytester, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    # A test file that is rewritten within a second, at one size, would run from stale bytecode.
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.delenv("CI", raising=False)
    monkeypatch.setenv("COLUMNS", "80")
    return Suite(pytester)
