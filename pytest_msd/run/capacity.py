"""How many processes like this one the machine has room for."""

import math
import os
import sys
from pathlib import Path

MOST_PROCESSES = 8
"""Each reads the YAML and any shared file for itself, so more than these seldom pay."""
CONTAINER_LIMITS = Path("/sys/fs/cgroup")


def count_affordable_processes() -> int:
    """Return how many processes have a core each, and together fit in half of the memory."""
    return max(1, int(min(MOST_PROCESSES, _count_cores(), _count_fitting_in_memory())))


def _count_cores() -> float:
    """Count the cores that this process may use, which in a container may be a fraction."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    match _read_limit("cpu.max"):
        case [quota, period]:
            return min(cores or 1, quota / period)
    return cores or 1


def _count_fitting_in_memory() -> float:
    if sys.platform == "win32":
        return math.inf
    import resource

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak_bytes = peak if sys.platform == "darwin" else peak * 1024
    installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return min([installed, *_read_limit("memory.max")]) / 2 / max(peak_bytes, 1)


def _read_limit(name: str) -> list[int]:
    """Return the numbers of one of a Linux container's limits, or none if it is not set."""
    try:
        return [int(word) for word in (CONTAINER_LIMITS / name).read_text("ascii").split()]
    except (OSError, ValueError):
        return []
