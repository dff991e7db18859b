"""A guessed case as the text of msd.yaml, with limits proposed in comments."""

import math
from collections.abc import Mapping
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
"""The share of today's MSD by which a proposed limit exceeds today's value."""
_RELATIVE_ROUNDING = 1e-12
"""An error of this share of the measurements' size passes, even if the fit is exact today."""
_SMALLEST_LIMIT = 1e-300


class _OneLineDumper(yaml.SafeDumper):
    """Puts text in double quotes if it has line breaks, or what a terminal would obey."""

    def represent_text(self, text: str) -> yaml.ScalarNode:
        style = None if printable(text) == text else '"'
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_OneLineDumper.add_representer(str, _OneLineDumper.represent_text)


def format_case(name: str, mapping: Mapping[str, Any], result: CheckResult | None = None) -> str:
    """Return one entry of `cases`. Given a result, it proposes limits from that."""
    lines = [f"  {_format_inline(name)}:"]
    for key, value in mapping.items():
        if key == "variables":
            continue
        if key in ("measured", "simulated") and list(value) == ["path"]:
            value = value["path"]
        lines.append(f"    {key}: {_format_inline(value)}")
    lines.append("    variables:")
    for variable, settings in mapping["variables"].items():
        lines.append(f"      {_format_inline(variable)}:")
        for key, value in settings.items():
            lines.append(f"        {key}: {_format_inline(value)}")
        lines.append("        drift: 5%")
        if result is not None:
            lines.append(f"        # limits: {_propose_limits(result[variable].statistics)}")
    return "\n".join(lines) + "\n"


def _format_inline(value: object) -> str:
    """Return a value as YAML on one line."""
    # Inside a list, a lone scalar gets no marker for the end of the document.
    text: str = yaml.dump(
        [value],
        Dumper=_OneLineDumper,
        default_flow_style=True,
        allow_unicode=True,
        sort_keys=False,
        width=math.inf,
    )
    return text.strip().removeprefix("[").removesuffix("]")


def _propose_limits(statistics: Mapping[str, float]) -> str:
    """Give each component the headroom of the total, since a tiny one can double harmlessly."""
    measured_rms = math.hypot(statistics["mean_measured"], statistics["sd_measured"])
    if math.isnan(measured_rms):
        # Directions have no size, and of the components only SB.
        measured_rms = 0.0
    rounding = (_RELATIVE_ROUNDING * measured_rms) ** 2
    limits = []
    for name in ("msd", "sb", "sdsd", "lcs"):
        if math.isnan(statistics[name]):
            continue
        limit = statistics[name] + _HEADROOM * statistics["msd"] + rounding
        limits.append(f"max_{name}: {_round_up_to_three_digits(limit):.12g}")
    return "{" + ", ".join(limits) + "}"


def _round_up_to_three_digits(value: float) -> float:
    step = _SMALLEST_LIMIT
    if value > _SMALLEST_LIMIT:
        step = 10.0 ** (math.floor(math.log10(value)) - 2)
    return math.ceil(value / step) * step
