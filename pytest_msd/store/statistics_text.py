"""A baseline's statistics as text: those of the total, and a table of those of its groups."""

import math
from collections.abc import Mapping

from pytest_msd.store.cells import decode_cells, encode_cell

STORED_STATISTICS = ("n", "msd", "sb", "sdsd", "lcs", "bias", "sd_ratio", "r")
"""They are enough for a breakdown of the error."""
DIGITS = 10
"""The significant digits of a stored statistic."""


def format_statistics(statistics: Mapping[str, float]) -> dict[str, str]:
    """Write the stored statistics without the rounding noise that differs between machines."""
    # A component far below the total has no ten good digits, so each is rounded where the total
    # is. The bias is the root of a component, and so has about half as many decimals.
    msd = statistics["msd"]
    msd_decimals = DIGITS - 1 - math.floor(math.log10(msd)) if msd > 0 else 0
    decimals = {
        "sb": msd_decimals,
        "sdsd": msd_decimals,
        "lcs": msd_decimals,
        "bias": msd_decimals // 2 + 3,
        "r": DIGITS,
    }
    texts = {}
    for name in STORED_STATISTICS:
        value = statistics[name]
        if name in decimals:
            value = round(value, decimals[name])
        # The 'z' writes a negative zero as 0.
        texts[name] = f"{value:z.{DIGITS}g}"
    return texts


def format_groups(groups: Mapping[str, Mapping[str, float]]) -> list[str]:
    """Return a heading, and a line for each group."""
    lines = [",".join(("group", *STORED_STATISTICS))]
    for label, statistics in groups.items():
        lines.append(",".join((encode_cell(label), *format_statistics(statistics).values())))
    return lines


def parse_groups(lines: list[str]) -> dict[str, dict[str, float]]:
    """Undo `format_groups`."""
    _, *names = decode_cells(lines[0])
    groups = {}
    for line in lines[1:]:
        label, *cells = decode_cells(line)
        groups[label] = {name: float(cell) for name, cell in zip(names, cells, strict=True)}
    return groups
