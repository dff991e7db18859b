"""The docs are run, and their tables are checked against the code.

On each page, in one folder and in order: a block with title="NAME" is written to that file, a
python block is executed, and a console block's commands must print the lines shown below them.
"""

import doctest
import re
import shlex
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import pytest_msd
from pytest_msd import cli
from tests.support import (
    STATISTICS,
    CheckResult,
    Drift,
    Failure,
    RunResult,
    VariableResult,
    parse_config,
)

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r'^```(\w*)(?: title="(.+?)")?\n(.*?)^```$', re.M | re.S)


def run(command, capsys):
    program, *arguments = shlex.split(command, comments=True)
    if program == "pytest-msd":
        capsys.readouterr()
        cli.main(arguments)
        return "".join(capsys.readouterr())
    assert program in ("pytest", "python")
    start = ["-m", "pytest"] if program == "pytest" else []
    done = subprocess.run(
        [sys.executable, "-B", *start, *arguments], capture_output=True, text=True
    )
    return done.stdout + done.stderr


def assert_shows(output, shown):
    lines = iter(line.rstrip() for line in output.splitlines())
    for line in filter(str.strip, shown):
        assert line == "..." or line.rstrip() in lines, f"{line!r} is not next in:\n{output}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run_as_shown(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PYTEST_ADDOPTS", "-p pytest_msd.plugin")
    blocks, names = BLOCK.findall(text := page.read_text("utf-8")), {}
    assert 2 * len(blocks) == len(re.findall("^```", text, re.M))
    for language, title, body in blocks:
        if title:
            Path(title).parent.mkdir(parents=True, exist_ok=True)
            Path(title).write_text(body, "utf-8")
        if language == "python" and not title:
            exec(compile(body, page.name, "exec"), names)
        elif language == "yaml" and re.search("^cases:", body, re.M):
            assert parse_config(body.encode(), tmp_path / "msd.yaml", page.name).cases
        elif language == "console":
            for entry in re.split(r"^\$ ", body.replace("\\\n", ""), flags=re.M)[1:]:
                command, *shown = entry.splitlines()
                assert_shows(run(command, capsys), shown)


@pytest.mark.parametrize(
    "page", [*PAGES, ROOT / "example_project" / "README.md"], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    text = BLOCK.sub("", page.read_text("utf-8"))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall("^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_index_lists_every_page():
    index = (ROOT / "docs" / "index.md").read_text("utf-8")
    paths = [page.relative_to(ROOT / "docs").as_posix() for page in PAGES[1:]]
    assert [path for path in paths if f"({path})" not in index] == ["index.md"]


@pytest.mark.parametrize("name", [name for name in pytest_msd.__all__ if name.islower()])
def test_each_public_function_is_in_the_manual_and_has_an_example_that_runs(
    name, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    function = getattr(pytest_msd, name)
    names = vars(import_module(function.__module__))
    (example,) = doctest.DocTestFinder().find(function, name, globs=dict(names))
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example)
    manual = "\n".join(page.read_text("utf-8") for page in PAGES)
    executed = [body for language, _, body in BLOCK.findall(manual) if language == "python"]
    assert not failed
    assert attempted or any(f"{name}(" in body for body in executed)
    assert re.search(rf"\b{name}[`(]", manual)


def test_the_api_page_has_every_public_name():
    page = (ROOT / "docs" / "api.md").read_text("utf-8")
    assert sorted(re.findall(r"^::: pytest_msd\.(\w+)$", page, re.M)) == sorted(pytest_msd.__all__)
    assert [getattr(pytest_msd, name).__name__ for name in pytest_msd.__all__] == pytest_msd.__all__


def statistics_table():
    lines = ["| Name | Meaning | Limits | Needs | Undefined when |", "|---|---|---|---|---|"]
    for row in STATISTICS.values():
        limits = " ".join(f"`{name}`" for name in row.limits)
        cells = (
            f"`{row.name}`",
            row.meaning,
            limits,
            row.needs and f"`{row.needs}`",
            row.undefined,
        )
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def test_the_table_of_statistics_is_the_catalogue():
    assert statistics_table() in (ROOT / "docs" / "statistics.md").read_text("utf-8")


@pytest.mark.parametrize("record", [RunResult, CheckResult, VariableResult, Failure, Drift])
def test_every_field_of_the_json_is_in_the_manual(record):
    page = (ROOT / "docs" / "failures.md").read_text("utf-8")
    assert [name for name in record.__struct_fields__ if f"`{name}`" not in page] == []


def test_the_failure_in_the_readme_is_the_real_one(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(shutil.copytree(ROOT / "example_project", tmp_path / "example"))
    monkeypatch.setenv("BUG", "evaporation")
    monkeypatch.setenv("COLUMNS", "80")
    (shown,) = (
        b for language, _, b in BLOCK.findall(PAGES[0].read_text("utf-8")) if language == "text"
    )
    assert_shows(run("pytest", capsys), shown.splitlines())
