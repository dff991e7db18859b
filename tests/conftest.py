import csv
import io
import os
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import yaml
from hypothesis import settings

from tests.support import Options, Project, Run

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference_data():
    """The folder that holds reference/ (values from R) and formats/ (real files)."""
    if not (folder := os.environ.get("MSD_REFERENCE_DATA")):
        pytest.skip("MSD_REFERENCE_DATA does not name a folder of reference data")
    return Path(folder)


class Workspace:
    """A folder with one case, `crop`, that is judged in this process as a whole run would."""

    def __init__(self, folder):
        self.folder = folder
        self.run = self.messages = None

    def measure(self, measured):
        """Write obs.csv from text, or from a dict of columns in which None is an empty cell."""
        if isinstance(measured, dict):
            text = io.StringIO()
            csv.writer(text).writerows([measured, *zip(*measured.values(), strict=True)])
            measured = text.getvalue()
        (self.folder / "obs.csv").write_bytes(measured.encode())

    def define(self, measured=None, y=None, name="crop", **keys):
        """Write msd.yaml. `y` has the keys of the one variable, unless `variables` is given."""
        if measured is not None:
            self.measure(measured)
        variables = {"y": y or {"limits": {"max_msd": 1e99}}}
        case = {"measured": "obs.csv", "keys": ["day"], "variables": variables} | keys
        text = yaml.safe_dump({"cases": {name: case}}, sort_keys=False)
        (self.folder / "msd.yaml").write_text(text)
        self.name = name

    def outcome(self, session, output, where=None, variant=None):
        project = Project(self.folder / "msd.yaml", self.folder)
        return project.check(self.name, output, session.request, where, variant).outcome

    def session(self, **options):
        return Run(Options(**options), self.folder)

    def check(self, output, where=None, variant=None, **options):
        """Make a run of one check, and return that check's result."""
        session = self.session(**options)
        session.add(self.outcome(session, output, where, variant))
        self.run, self.messages = session.finish([self.folder / "msd.yaml"]), session.messages
        return self.run.cases[0]

    def judge(self, output, **options):
        """Return the result of `y`, with everything that a report would hold."""
        result = self.check(output, **({"json": "out.json"} | options))
        assert result.error is None
        return result["y"]

    def rules(self, output, **options):
        """Return the rules that `y` breaks."""
        result = self.check(output, **options)
        assert result.error is None
        assert result.passed == result["y"].passed == (not result["y"].failures)
        return [failure.rule for failure in result["y"].failures]

    def error(self, output, **options):
        result = self.check(output, **options)
        assert (result.passed, self.run.passed, result.variables) == (False, False, [])
        return result.error

    def stored(self):
        """Return every file that the product keeps, by its path."""
        paths = (path for path in self.folder.glob("msd-*/**/*") if path.is_file())
        return {path.relative_to(self.folder).as_posix(): path.read_bytes() for path in paths}

    @property
    def baseline(self):
        return self.folder / "msd-baselines" / "crop" / "y.csv"


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Workspace(tmp_path)


class River:
    """Four years of ten days. Errors are +-1 in turn, so scaling them sets any group's MSD."""

    def __init__(self):
        self.year, self.day = np.arange(2001, 2005).repeat(10), np.tile(np.arange(1, 11), 4)
        self.y = 20.0 + self.day**2 % 7 + (self.year - 2001)
        self.sign = np.tile([1.0, -1.0], 20)

    def table(self, y, rows=slice(None)):
        return {"year": self.year[rows], "day": self.day[rows], "y": y[rows]}

    def measured(self, rows=slice(None), factor=1):
        return self.table(self.y * factor, rows)

    def output(self, *msd, factor=1):
        """Return an output with one MSD in all years, or with one for each."""
        errors = np.sqrt(np.resize(msd, 4)).repeat(10) * self.sign
        return self.table((self.y + errors) * factor)


@pytest.fixture
def river(workspace):
    """The workspace's case, with drift on and a baseline whose MSD is 1 in every year."""
    river = River()
    river.define = partial(workspace.define, y={"drift": "5%"}, keys=["year", "day"], groups="year")
    river.define(river.measured())
    assert workspace.rules(river.output(1), accept=True) == []
    return river
