"""The files of a git commit, beside those of the working tree."""

import os
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path

from pytest_msd.errors import InputError

_LINK = "120000"


class Snapshot:
    """One commit, whose files are written to a scratch folder as they are needed.

    Files are named from the top of the repository, with forward slashes.
    """

    def __init__(self, ref: str, inside: Path, scratch: Path) -> None:
        self.ref = ref
        self.root = scratch.resolve() / "tree"
        self.root.mkdir()
        self.top = Path(_git(inside, "rev-parse", "--show-toplevel").removesuffix("\n")).resolve()
        commit = self._commit()
        # An index of its own leaves the user's as it is.
        self._index = {"GIT_INDEX_FILE": str(scratch.resolve() / "index")}
        _git(self.top, "read-tree", commit, variables=self._index)
        entries = [line.split("\t", 1) for line in self._list("ls-tree", "-r", "-z", commit)]
        self.files = {name for _, name in entries}
        differing = self._list("diff", "--name-only", "--no-renames", "-z", commit, "--")
        self.changed = {*differing, *self._list("ls-files", "--others", "--exclude-standard", "-z")}
        """What the working tree has edited, deleted or added."""
        self._restored: set[str] = set()
        # With its links in place, a path resolves as it did in the commit.
        self.restore(name for details, name in entries if details.startswith(_LINK))

    def restore(self, names: Iterable[str]) -> None:
        """Write files under `root` as a checkout would, with its filters such as git-lfs."""
        if wanted := self.files.intersection(names) - self._restored:
            command = ("checkout-index", "-z", "--stdin", f"--prefix={self.root.as_posix()}/")
            _git(self.top, *command, given="\0".join(wanted) + "\0", variables=self._index)
            self._restored |= wanted

    def name(self, path: Path) -> str | None:
        """Return the name of a path under `root` or `top`. None if it leads out of both."""
        path = path.resolve()
        tops = (top for top in (self.root, self.top) if path.is_relative_to(top))
        return next((path.relative_to(top).as_posix() for top in tops), None)

    def counterpart(self, path: Path) -> Path:
        """Restore a file of the working tree, if the commit has it, and return its place."""
        if (folder := self.name(path.parent)) is None:
            raise InputError(f"{path} is outside the repository {self.top}. Name it with --config.")
        then = self.root / folder / path.name
        self.restore([self.name(then) or ""])
        return then

    def changed_under(self, folder: Path) -> list[str]:
        """Return the commit's files in a folder that the working tree has edited or deleted."""
        prefix = f"{self.name(folder)}/"
        return sorted(name for name in self.changed & self.files if name.startswith(prefix))

    def _commit(self) -> str:
        verify = ("rev-parse", "--verify", "--end-of-options")
        try:
            # In one step, the suffix would become part of a ref such as ':/words of a message'.
            found = _git(self.top, *verify, self.ref).strip()
            if found.isalnum():
                return _git(self.top, *verify, f"{found}^{{commit}}").strip()
        except InputError:
            pass
        raise InputError(
            f"{self.ref!r} is not a commit, branch or tag of this repository. Check the name, "
            "or fetch it: CI often clones a single commit."
        )

    def _list(self, *arguments: str) -> list[str]:
        return _git(self.top, *arguments).split("\0")[:-1]


def _git(
    folder: Path, *arguments: str, given: str = "", variables: Mapping[str, str] | None = None
) -> str:
    try:
        done = subprocess.run(
            ["git", "-C", str(folder), *arguments],
            input=os.fsencode(given),
            capture_output=True,
            env={**os.environ, "GIT_OPTIONAL_LOCKS": "0", **(variables or {})},
        )
    except OSError:
        raise InputError(
            "audit needs git, which cannot be run. Install it, or mend PATH."
        ) from None
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise InputError(
            f"git {arguments[0]} failed in {folder} ({said}). Run audit in a git clone."
        )
    return os.fsdecode(done.stdout)
