"""The ways round a gate that leave its YAML as it is: other options, or a nearer YAML."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from pytest_msd.cases.case import Config
from pytest_msd.cli.audit.git import Snapshot
from pytest_msd.config import load_config
from pytest_msd.config.loosened import Loosening
from pytest_msd.errors import listing
from pytest_msd.store.files import display_path

# Docs and saved reports quote these options too, and run nothing.
_RUNNER = re.compile(r"(\.(ini|toml|cfg|ya?ml|sh)|Makefile|Jenkinsfile)$")
_COMMENT = re.compile(r"(^|\s)#.*")
_LOOSER_IF_ADDED = re.compile(r"--(?:msd-)?accept-worse|(?:--msd-config|msd_config)[ =]+\S+")
_LOOSER_IF_REMOVED = re.compile(r"--(?:msd-)?require-all")


def changed_options(snapshot: Snapshot) -> Iterator[Loosening]:
    """Yield the options that pytest's settings, a script or a CI job gained or lost."""
    snapshot.restore(names := sorted(filter(_RUNNER.search, snapshot.changed)))
    then, now = ({n: _commands(top / n) for n in names} for top in (snapshot.root, snapshot.top))
    for pattern, more, fewer, verb in (
        (_LOOSER_IF_ADDED, now, then, "added"),
        (_LOOSER_IF_REMOVED, then, now, "removed"),
    ):
        # Counted over all the files, so that an option that only moved is not listed.
        spare = Counter(pattern.findall("\n".join(more.values())))
        spare -= Counter(pattern.findall("\n".join(fewer.values())))
        for name in names:
            own = Counter(pattern.findall(more[name])) - Counter(pattern.findall(fewer[name]))
            for option in own & spare:
                yield Loosening(display_path(snapshot.top / name), f"{option} was {verb}")


def shadowed_cases(snapshot: Snapshot, new: Config) -> Iterator[Loosening]:
    """Yield a finding if a new msd.yaml takes over cases from the one above it."""
    above = (snapshot.name(folder / new.path.name) for folder in new.path.parent.parents)
    if name := next(filter(snapshot.files.__contains__, above), None):
        old = load_config(snapshot.counterpart(snapshot.top / name), f"{snapshot.ref}:{name}")
        if cases := [case for case in old.cases if case in new.cases]:
            text = f"it is new, and tests in its folder take {listing(cases, 3)} from it"
            yield Loosening(
                display_path(new.path),
                f"{text} instead of from {display_path(snapshot.top / name)}",
            )


def _commands(path: Path) -> str:
    return _COMMENT.sub("", path.read_text("utf-8", "replace")) if path.is_file() else ""
