"""The files of a git commit, beside those of the working tree."""

import os
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path

from pytest_msd.errors import InputError

_SYMLINK_MODE = "120000"


class Snapshot:
    """One commit, whose files are written to a scratch folder as they are needed.

    Files are named from the top of the repository, with forward slashes.

    Args:
        ref: A branch, tag or commit.
        inside: Any folder of the repository.
        scratch: An empty folder, which the caller removes.

    Attributes:
        top: The top of the working tree.
        root: The folder that stands for `top`, into which the commit's files are restored.
        files: The names of the commit's files.
        changed: The names of the files that the working tree has edited, deleted or added.

    Raises:
        InputError: If git cannot be run, or the folder or the ref is not of a repository.
    """

    def __init__(self, ref: str, inside: Path, scratch: Path) -> None:
        self.ref = ref
        self.root = scratch.resolve() / "tree"
        self.root.mkdir()
        top = _run_git(inside, "rev-parse", "--show-toplevel").removesuffix("\n")
        self.top = Path(top).resolve()
        commit = self._resolve_commit()

        # An index of its own leaves the user's as it is.
        self._own_index = {"GIT_INDEX_FILE": str(scratch.resolve() / "index")}
        _run_git(self.top, "read-tree", commit, variables=self._own_index)

        self.files: set[str] = set()
        links = []
        for entry in self._list_from_git("ls-tree", "-r", "-z", commit):
            details, name = entry.split("\t", 1)
            self.files.add(name)
            if details.startswith(_SYMLINK_MODE):
                links.append(name)
        edited = self._list_from_git("diff", "--name-only", "--no-renames", "-z", commit, "--")
        untracked = self._list_from_git("ls-files", "--others", "--exclude-standard", "-z")
        self.changed = {*edited, *untracked}

        self._restored: set[str] = set()
        # With its links in place, a path resolves as it did in the commit.
        self.restore(links)

    def restore(self, names: Iterable[str]) -> None:
        """Write files under `root` as a checkout would, with its filters such as git-lfs.

        Names that the commit lacks are passed over.
        """
        wanted = self.files.intersection(names) - self._restored
        if not wanted:
            return
        command = ("checkout-index", "-z", "--stdin", f"--prefix={self.root.as_posix()}/")
        listed = "".join(f"{name}\0" for name in wanted)
        _run_git(self.top, *command, stdin=listed, variables=self._own_index)
        self._restored |= wanted

    def name(self, path: Path) -> str | None:
        """Return the name of a path under `root` or `top`. None if it leads out of both."""
        path = path.resolve()
        for tree in (self.root, self.top):
            if path.is_relative_to(tree):
                return path.relative_to(tree).as_posix()
        return None

    def counterpart(self, path: Path) -> Path:
        """Return the place under `root` of a working file, restored if the commit has it."""
        folder = self.name(path.parent)
        if folder is None:
            raise InputError(f"{path} is outside the repository {self.top}. Name it with --config.")
        old_path = self.root / folder / path.name
        # The file may be a link, and then it is its target that must be restored.
        name = self.name(old_path)
        if name is not None:
            self.restore([name])
        return old_path

    def changed_under(self, folder: Path) -> list[str]:
        """Return the commit's files in a folder that the working tree has edited or deleted."""
        prefix = f"{self.name(folder)}/"
        return sorted(name for name in self.changed & self.files if name.startswith(prefix))

    def _resolve_commit(self) -> str:
        verify = ("rev-parse", "--verify", "--end-of-options")
        try:
            # In one step, the suffix would become part of a ref such as ':/words of a message'.
            object_id = _run_git(self.top, *verify, self.ref).strip()
            if object_id.isalnum():
                return _run_git(self.top, *verify, f"{object_id}^{{commit}}").strip()
        except InputError:
            pass
        raise InputError(
            f"{self.ref!r} is not a commit, branch or tag of this repository. Check the name, "
            "or fetch it: CI often clones a single commit."
        )

    def _list_from_git(self, *arguments: str) -> list[str]:
        """Run a command that ends each item of its output with a NUL."""
        return _run_git(self.top, *arguments).split("\0")[:-1]


def _run_git(
    folder: Path, *arguments: str, stdin: str = "", variables: Mapping[str, str] | None = None
) -> str:
    try:
        process = subprocess.run(
            ["git", "-C", str(folder), *arguments],
            input=os.fsencode(stdin),
            capture_output=True,
            env={**os.environ, "GIT_OPTIONAL_LOCKS": "0", **(variables or {})},
        )
    except OSError:
        raise InputError(
            "audit needs git, which cannot be run. Install it, or mend PATH."
        ) from None
    if process.returncode:
        complaint = process.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise InputError(
            f"git {arguments[0]} failed in {folder} ({complaint}). Run audit in a git clone."
        )
    return os.fsdecode(process.stdout)
