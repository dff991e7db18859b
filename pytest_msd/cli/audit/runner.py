"""The ways round a gate that leave its YAML as it is: other options, or a nearer YAML."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

from pytest_msd.cases.case import Config
from pytest_msd.cli.audit.git import Snapshot
from pytest_msd.config import load_config
from pytest_msd.config.loosened import Loosening
from pytest_msd.errors import listing
from pytest_msd.store.files import display_path

# Docs and saved reports quote these options too, and run nothing.
_RUNNER_FILE = re.compile(
    r"(\.(ini|toml|cfg|ya?ml|sh|bash|bat|cmd|ps1|mk|cmake|smk|sbatch|slurm)"
    r"|(make|jenkins|just|snake|docker)file|CMakeLists\.txt|meson\.build|(noxfile|tasks)\.py)$",
    re.IGNORECASE,
)
_COMMENT = re.compile(r"(^|\s)#.*")
_LOOSER_IF_ADDED = re.compile(r"--(?:msd-)?accept-worse|(?:--msd-config|msd_config)[ =]+\S+")
_CONFIG_OF_CHECK = re.compile(r"pytest.msd\S* check\b.*?(--config[ =]+\S+)", re.IGNORECASE)
_LOOSER_IF_REMOVED = re.compile(r"--(?:msd-)?require-all")


def find_changed_options(snapshot: Snapshot) -> Iterator[Loosening]:
    """Yield the options that pytest's settings, a script or a CI job gained or lost."""
    names = sorted(
        name for name in snapshot.changed if _RUNNER_FILE.search(name) or not Path(name).suffix
    )
    snapshot.restore(names)
    old = {name: _read_commands(snapshot.root / name) for name in names}
    new = {name: _read_commands(snapshot.top / name) for name in names}
    for pattern in (_LOOSER_IF_ADDED, _CONFIG_OF_CHECK):
        for name, option in _find_gained_options(pattern, old, new):
            yield Loosening(display_path(snapshot.top / name), f"{option} was added")
    # What was removed is what would be gained on the way back.
    for name, option in _find_gained_options(_LOOSER_IF_REMOVED, new, old):
        yield Loosening(display_path(snapshot.top / name), f"{option} was removed")


def find_shadowed_cases(snapshot: Snapshot, new: Config) -> Iterator[Loosening]:
    """Yield a finding if a new msd.yaml takes over cases from the one above it."""
    name = _find_config_above(snapshot, new.path)
    if name is None:
        return
    above = snapshot.top / name
    old = load_config(snapshot.counterpart(above), f"{snapshot.ref}:{name}")
    shadowed = [case for case in old.cases if case in new.cases]
    if shadowed:
        yield Loosening(
            display_path(new.path),
            f"it is new, and tests in its folder take {listing(shadowed, 3)} from it "
            f"instead of from {display_path(above)}",
        )


def _find_gained_options(
    pattern: re.Pattern[str], before: Mapping[str, str], after: Mapping[str, str]
) -> Iterator[tuple[str, str]]:
    """Yield each file's name with each option that its text has more often after than before."""

    def count_gains(old_text: str, new_text: str) -> Counter[str]:
        return Counter(pattern.findall(new_text)) - Counter(pattern.findall(old_text))

    # An option that only moved between files is no gain over all of them.
    gained_overall = count_gains("\n".join(before.values()), "\n".join(after.values()))
    for name in after:
        for option in count_gains(before[name], after[name]):
            if option in gained_overall:
                yield name, option


def _find_config_above(snapshot: Snapshot, path: Path) -> str | None:
    """Return the commit's nearest file that is named like this one, in a higher folder."""
    for folder in path.parent.parents:
        name = snapshot.name(folder / path.name)
        if name in snapshot.files:
            return name
    return None


def _read_commands(path: Path) -> str:
    """Return the text of settings or a script, with no comments and continued lines joined."""
    if not path.is_file() or not (_RUNNER_FILE.search(path.name) or _is_script(path)):
        return ""
    return _COMMENT.sub("", path.read_text("utf-8", "replace")).replace("\\\n", " ")


def _is_script(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"#!"
