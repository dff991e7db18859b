"""`audit` with links, submodules, tags, sparse checkouts and hooks."""

import shutil
from pathlib import Path

import pytest

from tests.cli.audited import POINTS, accept, commit, edit, git, table

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")


def link_measurements(pattern, link, target):
    """Move the measurements to raw/obs.csv, where a pattern finds them through a link."""
    Path("raw").mkdir()
    Path("obs.csv").rename("raw/obs.csv")
    Path("data").mkdir()
    Path(link).symlink_to(target)
    edit("msd.yaml", "obs.csv", pattern)


@pytest.mark.parametrize(
    ("pattern", "link", "target"),
    [
        ("data/*.csv", "data/a.csv", "../raw/obs.csv"),
        ("data/*.csv", "data/a.csv", "{here}/raw/obs.csv"),
        ("data/*/obs.csv", "data/a", "../raw"),
    ],
)
def test_measurements_behind_links_that_a_pattern_matches(audit, pattern, link, target):
    link_measurements(pattern, link, target.format(here=Path.cwd()))
    commit()
    assert audit(0) == "Nothing was loosened since main."
    table("raw/obs.csv", points=POINTS[:-1])
    assert "removed 1 of its 12 measured points" in audit(1)


def test_a_link_out_of_git_that_was_changed(audit):
    link_measurements("data/*.csv", "data/a.csv", "../raw/obs.csv")
    Path(".gitignore").write_text("raw\n")
    commit()
    assert "cannot be seen" in audit(0)
    Path("data/a.csv").unlink()
    Path("data/a.csv").symlink_to("../out.csv")
    assert "data/a.csv was changed, and what it led to is not in git" in audit(1)


@pytest.mark.parametrize("source", ["data/obs.csv", "d*/obs.csv"])
def test_a_submodule_that_git_is_told_to_ignore(audit, source):
    git("init", "--template=", "data")
    Path("obs.csv").rename("data/obs.csv")
    git("-C", "data", "add", ".")
    git("-C", "data", "commit", "--message", "Add the data")
    Path("../.gitmodules").write_text(
        '[submodule "data"]\npath = my model/data\nurl = ./data\nignore = all\n'
    )
    edit("msd.yaml", "obs.csv", source)
    commit()
    audit(0)
    table("data/obs.csv", points=POINTS[:-1])
    assert "the submodule that holds its measurements was changed" in audit(1)


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_a_file_that_git_is_told_not_to_look_at(audit, flag):
    git("update-index", flag, "obs.csv")
    audit(0)
    table("obs.csv", points=POINTS[:-1])
    assert "removed 1 of its 12 measured points" in audit(1)


def test_a_tag_named_like_the_branch_is_refused(audit):
    git("tag", "--annotate", "--message", "The same commit", "main")
    audit(0)
    git("switch", "--create", "work", "refs/heads/main")
    edit("msd.yaml", "max_rmsd: 3", "max_rmsd: 4")
    commit()
    git("tag", "--force", "main")
    for ref in ("main", "main~0"):
        assert "refs/heads/main and refs/tags/main are different commits" in audit(2, ref)
    assert "max_rmsd was loosened" in audit(1, "refs/heads/main")


@pytest.mark.parametrize(
    "patterns", [("--sparse-index", "other"), ("--no-cone", "/my model/msd.yaml")]
)
def test_a_sparse_checkout_is_audited_as_a_whole_one(audit, monkeypatch, patterns):
    git("switch", "--create", "work")
    edit("msd.yaml", "max_rmsd: 3", "max_rmsd: 2")
    accept(0.5)
    commit()
    git("branch", "tighter")
    table("obs.csv", points=POINTS[:-1])
    accept(2, flag="--accept-worse=new soil module")
    commit()
    monkeypatch.chdir("..")
    whole = audit(1)
    git("sparse-checkout", "set", *patterns)
    assert not Path("my model/obs.csv").exists()
    assert audit(1) == audit(1, "main", "--config", "my model/msd.yaml") == whole
    git("switch", "tighter")
    assert audit(0) == "Nothing was loosened since main."
    assert git("status", "--porcelain") == b""


def test_in_the_hook_of_a_linked_worktree(audit, tmp_path, monkeypatch):
    git("worktree", "add", str(tmp_path / "linked"))
    monkeypatch.chdir(tmp_path / "linked" / "my model")
    git_folder = git("rev-parse", "--absolute-git-dir").decode().strip()
    monkeypatch.setenv("GIT_DIR", git_folder)
    monkeypatch.setenv("GIT_INDEX_FILE", f"{git_folder}/index")
    assert audit(0) == "Nothing was loosened since main."
    edit("msd.yaml", "max_rmsd: 3", "max_rmsd: 4")
    assert audit(1).startswith("1 change since main")
