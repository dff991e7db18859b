"""The files of a git commit, beside those of the working tree."""

import filecmp
import os
import shutil
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from pytest_msd.cli.audit.repository import LINK_MODE, SUBMODULE_MODE, Repository
from pytest_msd.errors import InputError
from pytest_msd.store.names import BASELINES, HISTORY


class Snapshot:
    """One commit, whose files are written to a scratch folder as they are needed.

    Files are named from the top of the repository, with forward slashes.

    Args:
        ref: A branch, tag or commit.
        inside: Any folder of the repository.
        scratch: An empty folder, which the caller removes.

    Attributes:
        top: The top of the working tree. In a sparse checkout it is that of a copy, to which
            `complete` adds the files that are not checked out.
        root: The folder that stands for `top`, into which the commit's files are restored.
        files: The names of the commit's files.
        submodules: The names of the commit's submodules, which are among `files`.
        changed: The names of the files that the working tree has edited, deleted or added.

    Raises:
        InputError: If git cannot be run, or the folder or the ref is not of a repository.
    """

    def __init__(self, ref: str, inside: Path, scratch: Path) -> None:
        self.ref = ref
        self.root = scratch.resolve() / "tree"
        self.root.mkdir()
        self._repository = Repository(inside)
        self.top = self._repository.top
        commit = self._repository.resolve_commit(ref)
        self._own_index = scratch.resolve() / "index"
        self._repository.write_index(commit, self._own_index)

        modes = {}
        for entry in self._repository.list_output("ls-tree", "-r", "-z", commit):
            details, name = entry.split("\t", 1)
            modes[name] = details.partition(" ")[0]
        self.files = set(modes)
        self.submodules = {name for name, mode in modes.items() if mode == SUBMODULE_MODE}
        self._links = [name for name, mode in modes.items() if mode == LINK_MODE]
        self._restored: set[str] = set()
        # With its links in place, a path resolves as it did in the commit.
        self.restore(self._links)
        self._redirect_links(self._links, self.root)

        self._tracked = self._repository.list_index()
        self._absent = {
            name
            for name, entry in self._tracked.items()
            if entry.is_skipped and not os.path.lexists(self.top / name)
        }
        self.changed = self._list_changed(commit)
        if self._absent:
            self._copy_working_tree(scratch.resolve() / "work")

    def restore(self, names: Iterable[str]) -> None:
        """Write files under `root`. Names that the commit lacks are passed over."""
        wanted = self.files.intersection(names) - self._restored
        self._repository.check_out(wanted, self.root, self._own_index)
        self._restored |= wanted

    def complete(self, names: Iterable[str]) -> None:
        """Write under `top` those of some files that a sparse checkout leaves out."""
        wanted = self._absent.intersection(names)
        self._repository.check_out(wanted, self.top)
        self._absent -= wanted

    def locate(self, path: Path) -> Path:
        """Return the place under `top` of a path in the user's working tree."""
        if self.top == self._repository.top:
            return path
        name = self.name(path)
        return path if name is None else self.top / name

    @cached_property
    def old_paths(self) -> dict[str, str | None]:
        """Each path that leads to a file in the commit, with that file's name behind any links."""
        return self._follow_links(self.files, self._links, self.root)

    @cached_property
    def new_paths(self) -> dict[str, str | None]:
        """The same for the working tree. A name is None if its link leads out of the repository."""
        links = [name for name, entry in self._tracked.items() if entry.mode == LINK_MODE]
        links += [name for name in self.changed if (self.top / name).is_symlink()]
        return self._follow_links(self._tracked.keys() | self.changed, links, self.top)

    def name(self, path: Path) -> str | None:
        """Return the name of a path under `root` or `top`. None if it leads out of both."""
        # Unlike Path.resolve, this does not raise at a link that leads to itself.
        path = Path(os.path.realpath(path))
        for tree in (self.root, self.top, self._repository.top):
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

    def _list_changed(self, commit: str) -> set[str]:
        list_output = self._repository.list_output
        # The option overrides a submodule's own 'ignore = all'.
        diff = ("diff", "--name-only", "--no-renames", "--ignore-submodules=untracked", "-z")
        changed = set(list_output(*diff, commit, "--"))
        changed.update(list_output("ls-files", "--others", "--exclude-standard", "-z"))

        trusted = {name for name, entry in self._tracked.items() if entry.is_trusted}
        unseen = (trusted & self.files) - self._absent - self.submodules - changed
        self.restore(unseen)
        for name in unseen:
            if not _have_same_content(self.root / name, self.top / name):
                changed.add(name)
        return changed

    def _copy_working_tree(self, copy: Path) -> None:
        """Make `top` a copy that has the gates which are not checked out, as the index has them."""
        copy.mkdir()
        for name in (self._tracked.keys() | self.changed) - self._absent:
            _copy_file(self.top / name, copy / name)
        self.top = copy

        links = [name for name, entry in self._tracked.items() if entry.mode == LINK_MODE]
        self.complete([*links, *self.changed, *filter(_is_part_of_gate, self._absent)])
        self._redirect_links(links, copy)

    def _redirect_links(self, links: Iterable[str], tree: Path) -> None:
        """Keep a link to an absolute path in the working tree from leading out of a copy of it."""
        for name in links:
            link = tree / name
            if link.is_symlink() and link.readlink().is_relative_to(self._repository.top):
                target = link.readlink().relative_to(self._repository.top)
                link.unlink()
                link.symlink_to(tree / target)

    def _follow_links(
        self, names: Iterable[str], links: Iterable[str], tree: Path
    ) -> dict[str, str | None]:
        paths: dict[str, str | None] = {name: name for name in names}
        links_to_folder: dict[str, list[str]] = {}
        for link in dict.fromkeys(links):
            target = self.name(tree / link)
            paths[link] = target
            if target is not None:
                links_to_folder.setdefault(target, []).append(link)
        if not links_to_folder:
            return paths
        for name, target in list(paths.items()):
            folder = name
            while folder:
                folder = folder.rpartition("/")[0]
                for link in links_to_folder.get(folder, ()):
                    paths[link + name.removeprefix(folder)] = target
        return paths


def _is_part_of_gate(name: str) -> bool:
    folders = name.split("/")
    return name.endswith((".yaml", ".yml")) or BASELINES in folders or HISTORY in folders


def _have_same_content(old: Path, new: Path) -> bool:
    if old.is_symlink() and new.is_symlink():
        return old.readlink() == new.readlink()
    return old.is_file() and new.is_file() and filecmp.cmp(old, new, shallow=False)


def _copy_file(source: Path, copy: Path) -> None:
    """Copy a file or a link, if it exists. A hard link spares the bytes where it can be made."""
    if not (source.is_symlink() or source.is_file()):
        return
    copy.parent.mkdir(parents=True, exist_ok=True)
    if source.is_symlink():
        copy.symlink_to(source.readlink())
        return
    try:
        copy.hardlink_to(source)
    except OSError:
        shutil.copyfile(source, copy)
