import json
import shlex
from pathlib import Path
from typing import NamedTuple

import pytest
import yaml

from tests.support import main


class Ran(NamedTuple):
    code: int
    lines: list[str]

    @property
    def text(self):
        """What was printed, however it was wrapped."""
        return " ".join(" ".join(self.lines).split())


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Run a command line in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        try:
            code = main(shlex.split(line))
        except SystemExit as stop:
            code = stop.code
        ran = Ran(code, "".join(capsys.readouterr()).splitlines())
        assert "itself failed" not in ran.text
        return ran

    return run


@pytest.fixture
def write(cli):
    """Write a file from its header and rows, or from lines that spaces separate."""

    def write(name, header, rows=()):
        lines = [header, *(",".join(map(str, row)) for row in rows)] if rows else header.split()
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text("\n".join(lines) + "\n", encoding="utf-8")

    return write


@pytest.fixture
def the_case():
    """Read the only case of msd.yaml."""

    def read():
        (case,) = yaml.safe_load(Path("msd.yaml").read_text(encoding="utf-8"))["cases"].values()
        return case

    return read


@pytest.fixture
def scores(cli):
    """Run the gate, which must pass, and return each variable's n and MSD."""

    def run():
        assert cli("check --require-all --json out.json").code == 0
        (case,) = json.loads(Path("out.json").read_bytes())["cases"]
        found = {variable["name"]: variable["statistics"] for variable in case["variables"]}
        return {name: (own["n"], pytest.approx(own["msd"])) for name, own in found.items()}

    return run
