"""Putting outputs through the product, as a run of `pytest-msd check` does."""

import tempfile
from contextlib import contextmanager
from pathlib import Path

import msgspec
import yaml

from pytest_msd.options import Options
from pytest_msd.outcome import Request
from pytest_msd.run.project import Project
from pytest_msd.run.session import Run


class Gate:
    """The project in a folder."""

    def __init__(self, folder):
        self.folder = folder
        self.project = Project(folder / "msd.yaml", folder)

    def accept(self, outputs):
        """Store the first baselines, from each case's output."""
        run = Run(Options(accept=True), self.folder)
        for case, output in outputs.items():
            run.add(self.project.check(case, output, run.request).outcome)
        if not run.finish().passed:
            raise RuntimeError(f"no baselines were stored for {', '.join(outputs)}")

    def check(self, case, output):
        """Return the JSON of each variable that has an account, by its name."""
        result = self.project.check(case, output, Request()).outcome.result
        if result.error:
            raise RuntimeError(result.error)
        moved = [each for each in result.variables if each.drift and each.drift.cause]
        return {each.name: msgspec.to_builtins(each) for each in moved}


@contextmanager
def open_gate(measured, baseline, **case):
    """Give a gate on one case, `case`, whose one variable, `value`, has a baseline."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        measured.to_parquet(folder / "measured.parquet")
        case |= {"measured": "measured.parquet", "variables": {"value": {"drift": "5%"}}}
        (folder / "msd.yaml").write_text(yaml.safe_dump({"cases": {"case": case}}), "utf-8")
        gate = Gate(folder)
        gate.accept({"case": baseline})
        yield gate
