"""The flags that a fault of a guessed case points to, since the user has no YAML to correct."""

from collections.abc import Iterable

from pytest_msd.cases.kinds import Step, dotted
from pytest_msd.engine.check import Check

_FLAG_BY_KEY = {
    **{key: f"--{key}" for key in ("keys", "variables", "groups", "replicate", "members")},
    **{key: f"--{key}" for key in ("scale", "offset", "resample", "nearest", "hold", "along")},
    "min_matched": "--min-matched",
    "max_gap": "--max-gap",
    "measured": "--measured-with",
    "simulated": "--simulated-with",
}


def place_in_flags(*path: Step) -> str:
    """Name the flag that stands for a place in a case, such as '--groups'."""
    if path[:1] == ("variables",) and len(path) > 1:
        if len(path) > 2 and path[2] in ("scale", "offset", "resample"):
            return f"--{path[2]}"
        return f"variable {dotted(path[1:])}"
    if path[:1] == ("interpolate",):
        path = tuple(step for step in path if step in _FLAG_BY_KEY) or path
    if path and path[0] in _FLAG_BY_KEY:
        return f"{_FLAG_BY_KEY[str(path[0])]} {dotted(path[1:])}".rstrip()
    return dotted(path) or "the files cannot be paired"


def advise_on_unmatched(checks: Iterable[Check]) -> list[str]:
    """Return the flags that would help with the points that these checks could not pair."""
    judgements = [judgement for check in checks for judgement in check.judgements.values()]
    faults = [judgement.evidence.paired.faults for judgement in judgements]
    lines = [
        "Correct the output, or change what is paired:",
        "  --keys, --variables    name the columns",
    ]
    if any(each.not_finite for each in faults):
        lines.append('  --measured-with "where=COLUMN:[VALUE, ...]"    keep only some measurements')
    if any(each.absent for each in faults):
        lines += [
            "  --max-gap GAP          interpolate the output between its times",
            "  --hold GAP             keep its first and last value this far past its ends",
            "  --min-matched SHARE    excuse measurements that have no row of output",
        ]
    return lines
