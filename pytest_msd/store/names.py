"""Where things are stored: names that are safe on every file system, and cannot collide."""

import re
from hashlib import sha256
from pathlib import Path

BASELINES = "msd-baselines"
HISTORY = "msd-history"

_UNSAFE_CHARACTER = re.compile(r"[^A-Za-z0-9_.,=()-]")
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)
_LONGEST_NAME = 48


def baseline_path(folder: Path, case: str, variable: str, where: str, variant: str | None) -> Path:
    """Return the baseline file of one variable in one check.

    Args:
        folder: The folder of msd.yaml.
        case: The case's name.
        variable: The variable's name.
        where: The check's selection as `describe_where` writes it, or '' for the whole case.
        variant: The check's variant, if it has one.
    """
    stem = make_safe_name(variable)
    # msd.yaml refuses names that differ only in letter case, but a test can pass any.
    if where:
        stem += f"@{make_safe_name(where, capitals_are_safe=False)}"
    if variant:
        stem += f"+{make_safe_name(variant, capitals_are_safe=False)}"
    return folder.joinpath(BASELINES, make_safe_name(case), f"{stem}.csv")


def find_baselines_folder(baseline: Path) -> Path:
    """Return the folder of all the baselines, given a path from `baseline_path`."""
    return baseline.parent.parent


def version_path(folder: Path, label: str) -> Path:
    """Return the history file of the version with a label, beside the msd.yaml in `folder`."""
    return folder.joinpath(HISTORY, f"{make_safe_name(label)}.json")


def make_safe_name(name: str, capitals_are_safe: bool = True) -> str:
    """Return a safe file name. Unsafe characters are replaced, and a hash keeps the name unique.

    Args:
        name: Any text.
        capitals_are_safe: False if another name may differ from this one only in letter case,
            which some file systems ignore. A name with capitals then gets the hash too.
    """
    cleaned = _UNSAFE_CHARACTER.sub("_", name[:_LONGEST_NAME]).strip(".-")
    if _WINDOWS_DEVICE.match(cleaned):
        cleaned = f"_{cleaned}"
    if cleaned == name and (capitals_are_safe or name == name.lower()):
        return name
    digest = sha256(name.encode("utf-8", "surrogatepass")).hexdigest()
    return f"{cleaned}~{digest[:10]}"
