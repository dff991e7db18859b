"""Where things are stored: names that are safe on every file system, and cannot collide."""

import re
from hashlib import sha256
from pathlib import Path

BASELINES = "msd-baselines"
HISTORY = "msd-history"

_UNSAFE = re.compile(r"[^A-Za-z0-9_.,=()-]")
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)
_LONGEST = 48


def baseline_path(folder: Path, case: str, variable: str, where: str, variant: str | None) -> Path:
    """Return the baseline file of one variable in one check."""
    # The YAML refuses cases and variables that differ only in letter case; tests are not so bound.
    suffix = f"@{safe(where, keep_case=False)}" if where else ""
    suffix += f"+{safe(variant, keep_case=False)}" if variant else ""
    return folder.joinpath(BASELINES, safe(case), f"{safe(variable)}{suffix}.csv")


def version_path(folder: Path, label: str) -> Path:
    """Return the history file of one version."""
    return folder.joinpath(HISTORY, f"{safe(label)}.json")


def safe(name: str, keep_case: bool = True) -> str:
    """Return a plain name as it is, and any other as a likeness and a hash."""
    likeness = _UNSAFE.sub("_", name[:_LONGEST]).strip(".-")
    likeness = f"_{likeness}" if _DEVICE.match(likeness) else likeness
    if likeness == name and (keep_case or name == name.lower()):
        return name
    return f"{likeness}~{sha256(name.encode('utf-8', 'surrogatepass')).hexdigest()[:10]}"
