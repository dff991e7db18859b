import json
import os
import shlex
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest
import yaml

from tests.cli.audited import CONFIG, accept, commit, git, table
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


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A repository whose baseline has an MSD of 1, with its project in a subfolder."""
    top = tmp_path_factory.mktemp("repository")
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("GIT_")]:
            patch.delenv(name)
        patch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
        patch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path_factory.getbasetemp()))
        (top / "my model").mkdir()
        patch.chdir(top / "my model")
        git("init", "--initial-branch=main", "--template=", str(top))
        Path("msd.yaml").write_text(CONFIG)
        table("obs.csv")
        accept(1)
        accept(1, flag="--record=1.0")
        commit()
        yield top


@pytest.fixture
def audit(original, tmp_path, monkeypatch, capsys):
    """Enter a copy of the repository. The result runs the audit, and gives its text as one line."""
    monkeypatch.chdir(shutil.copytree(original, tmp_path / "clone") / "my model")

    def run(code, *arguments):
        capsys.readouterr()
        outcome = main(["audit", *(arguments or ["main"])])
        out, err = capsys.readouterr()
        assert outcome == code, out + err
        assert all(len(line) <= 80 for line in out.splitlines())
        return " ".join((out + err).split())

    return run
