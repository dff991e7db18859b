"""Running git on the repository that holds a folder, whatever variables a hook has set."""

import os
import re
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from pytest_msd.errors import InputError

LINK_MODE = "120000"
SUBMODULE_MODE = "160000"
_LOCATING_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE")
_REF_FOLDERS = ("refs/", "refs/heads/", "refs/remotes/", "refs/tags/")


class IndexEntry(NamedTuple):
    """One tracked file."""

    mode: str
    is_skipped: bool
    """Whether git takes it to be unchanged even if it is absent, as a sparse checkout needs."""
    is_trusted: bool
    """Whether git does not look at it, for that reason or for `--assume-unchanged`."""


class Repository:
    """A git repository, which is only read.

    Args:
        inside: Any folder of its working tree.

    Attributes:
        top: The top of the working tree.

    Raises:
        InputError: If git cannot be run, or the folder is not in a repository.
    """

    def __init__(self, inside: Path) -> None:
        # A hook inherits a GIT_DIR, with which git takes any folder that it runs in for the top.
        self._environment = {
            name: value for name, value in os.environ.items() if name not in _LOCATING_VARIABLES
        }
        self._environment["GIT_OPTIONAL_LOCKS"] = "0"
        self.top = inside
        try:
            top = self.run("rev-parse", "--show-toplevel")
        except InputError:
            if "GIT_DIR" not in os.environ:
                raise
            # The repository is kept apart from its files, so only the variables can tell of it.
            self._environment["GIT_DIR"] = str(Path(os.environ["GIT_DIR"]).resolve())
            self._environment["GIT_WORK_TREE"] = str(
                Path(os.getenv("GIT_WORK_TREE", ".")).resolve()
            )
            top = self.run("rev-parse", "--show-toplevel")
        self.top = Path(top.removesuffix("\n")).resolve()

    def resolve_commit(self, ref: str) -> str:
        """Return the commit that a branch, a tag or an expression such as 'main~2' stands for."""
        self._refuse_ambiguous(ref)
        verify = ("rev-parse", "--verify", "--end-of-options")
        try:
            # In one step, the suffix would become part of a ref such as ':/words of a message'.
            object_id = self.run(*verify, ref).strip()
            if object_id.isalnum():
                return self.run(*verify, f"{object_id}^{{commit}}").strip()
        except InputError:
            pass
        raise InputError(
            f"{ref!r} is not a commit, branch or tag of this repository. Check the name, "
            "or fetch it: CI often clones a single commit."
        )

    def list_index(self) -> dict[str, IndexEntry]:
        """Return the tracked files by their names."""
        entries = {}
        for entry in self.list_output("ls-files", "--stage", "-v", "-z"):
            details, name = entry.split("\t", 1)
            tag, mode, *_ = details.split()
            is_skipped = tag in "Ss"
            entries[name] = IndexEntry(mode, is_skipped, is_skipped or tag.islower())
        return entries

    def write_index(self, commit: str, index: Path) -> None:
        """Make a new index that holds all of a commit, which leaves the user's as it is."""
        self.run("read-tree", "--no-sparse-checkout", commit, variables=_use_index(index))

    def check_out(self, names: Iterable[str], folder: Path, index: Path | None = None) -> None:
        """Write files into a folder as a checkout would, with its filters such as git-lfs.

        Args:
            names: The files, from the top.
            folder: What stands for the top.
            index: One that `write_index` made. The default is the user's.
        """
        command = ["checkout-index", "-z", "--stdin", f"--prefix={folder.as_posix()}/"]
        if index is None:
            command.append("--ignore-skip-worktree-bits")
        listed = "".join(f"{name}\0" for name in names)
        if listed:
            self.run(*command, stdin=listed, variables=_use_index(index) if index else None)

    def list_output(self, *arguments: str) -> list[str]:
        """Run a command that ends each item of its output with a NUL."""
        return self.run(*arguments).split("\0")[:-1]

    def run(
        self, *arguments: str, stdin: str = "", variables: Mapping[str, str] | None = None
    ) -> str:
        """Run a git command at the top, and return what it prints."""
        try:
            process = subprocess.run(
                ["git", "-C", str(self.top), *arguments],
                input=os.fsencode(stdin),
                capture_output=True,
                env={**self._environment, **(variables or {})},
            )
        except OSError:
            raise InputError(
                "audit needs git, which cannot be run. Install it, or mend PATH."
            ) from None
        if process.returncode:
            complaint = process.stderr.decode(errors="replace").strip().partition("\n")[0]
            raise InputError(
                f"git {arguments[0]} failed in {self.top} ({complaint}). Run audit in a git clone."
            )
        return os.fsdecode(process.stdout)

    def _refuse_ambiguous(self, ref: str) -> None:
        """Git prefers a tag, so one that is named like a branch would hide all of its changes."""
        name = re.split(r"[~^:]|@\{", ref)[0]
        if not name:
            return
        candidates = [folder + name for folder in _REF_FOLDERS]
        columns = "--format=%(refname) %(objectname) %(*objectname)"
        commits = {}
        for line in self.run("for-each-ref", columns, *candidates).splitlines():
            full_name, *object_ids = line.rstrip(" ").split(" ")
            if full_name in candidates:
                # An annotated tag has its own id first, and then that of its commit.
                commits[full_name] = object_ids[-1]
        if len(set(commits.values())) > 1:
            raise InputError(
                f"{name!r} is ambiguous: {' and '.join(commits)} are different commits. "
                "Give the one that you mean in full."
            )


def _use_index(index: Path) -> dict[str, str]:
    return {"GIT_INDEX_FILE": str(index)}
