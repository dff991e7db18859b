"""A guessed case as the text of msd.yaml, with limits proposed in comments."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import yaml

from pytest_msd.results import CheckResult
from pytest_msd.text import printable

PREAMBLE = """\
# The gate of pytest-msd. Paths are relative to this file.
# 'drift' fails a variable whose MSD rises by more than that from its baseline.
# Remove the '#' before 'limits' to hold it to fixed bounds as well.
cases:
"""
_HEADROOM = 0.1


def case_text(name: str, mapping: Mapping[str, Any], result: CheckResult | None = None) -> str:
    """Return one entry of `cases`. The limits are proposed from a result."""
    lines = [f"  {_flow(name)}:"]
    for key, value in mapping.items():
        if key in ("measured", "simulated") and len(value) == 1:
            value = value["path"]
        if key != "variables":
            lines.append(f"    {key}: {_flow(value)}")
    lines.append("    variables:")
    for variable, settings in mapping["variables"].items():
        lines.append(f"      {_flow(variable)}:")
        lines += [f"        {key}: {_flow(value)}" for key, value in settings.items()]
        lines.append("        drift: 5%")
        if result:
            lines.append(f"        # limits: {{{', '.join(_limits(result[variable].statistics))}}}")
    return "\n".join([*lines, ""])


def _flow(value: object) -> str:
    text: str = yaml.safe_dump(
        [value],
        default_flow_style=True,
        # Double quotes spell out line breaks, and what a terminal would obey.
        default_style='"' if isinstance(value, str) and printable(value) != value else None,
        allow_unicode=True,
        sort_keys=False,
        width=math.inf,
    )
    return text.strip()[1:-1]


def _limits(statistics: Mapping[str, float]) -> Iterator[str]:
    """Give each component the headroom of the total, since a tiny one can double harmlessly."""
    rounding = (1e-12 * math.hypot(statistics["mean_measured"], statistics["sd_measured"])) ** 2
    for part in ("msd", "sb", "sdsd", "lcs"):
        limit = statistics[part] + _HEADROOM * statistics["msd"] + rounding
        step = 10.0 ** (math.floor(math.log10(limit)) - 2) if limit > 1e-300 else 1e-300
        yield f"max_{part}: {math.ceil(limit / step) * step:.12g}"
