"""Numbers, tables and paragraphs as plain text of 80 columns."""

import math
import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from functools import partial

WIDTH = 80
# Control characters, marks that break a line or reverse the text after them, and what XML forbids.
_UNPRINTABLE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def printable(text: str) -> str:
    """Spell out the characters of a user's text that a terminal would obey."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def number(value: float, digits: int = 4, sign: str = "") -> str:
    """Write a number to a few significant digits. `sign='+'` marks a positive one."""
    if math.isnan(value):
        return "undefined"
    if 10 ** (digits - 1) <= abs(value) < 1e9:
        return f"{value:{sign}.0f}"
    return f"{value + 0.0:{sign}.{digits}g}"


def decimals_for(msds: Sequence[float]) -> str:
    """Return one format for a whole table, so that its parts visibly add up."""
    largest = max(msds)
    # After a unit slip, the decimals that suit the one MSD would show the other as 0.
    usual = 1e-4 <= largest < 1e9 and not any(0 < msd < largest / 1000 for msd in msds)
    return f".{max(0, 3 - math.floor(math.log10(largest)))}f" if usual else ".3g"


def headline_statistics(statistics: Mapping[str, float]) -> str:
    """Return the few statistics that modellers ask for first."""
    others = ", ".join(f"{name} {number(statistics[name])}" for name in ("rmsd", "nse", "kge"))
    return others if math.isnan(statistics["n"]) else f"n {statistics['n']:.0f}, {others}"


def apart(value: float, bound: float) -> str:
    """Write a value with enough digits to tell it from the bound that it missed."""
    digits = next((d for d in range(4, 16) if number(abs(value), d) != number(abs(bound), d)), 4)
    return number(value, digits)


def percent(share: float) -> str:
    """Write a relative change, such as +15.5%. A change from zero has no percentage."""
    if not math.isfinite(share):
        return "up from zero"
    size = abs(100 * share)
    if size >= 1e6:
        return f"{100 * share:+.2g}%"
    return f"{100 * share:+.{0 if size >= 99.95 else 1}f}%" if size >= 0.05 else "0.0%"


def with_unit(text: str, unit: str | None) -> str:
    """Put the unit, if there is one, after a number."""
    return f"{text} {unit}" if unit else text


def squared(unit: str | None) -> str:
    """Write the square of a unit."""
    if not unit:
        return ""
    return f"{unit}^2" if unit.isalpha() else f"({unit})^2"


def shorten(text: str, width: int) -> str:
    """Make a user's text printable, and cut its middle if it is too long."""
    text = printable(text)
    if len(text) <= width:
        return text
    head = (width - 3) // 2
    return f"{text[:head]}...{text[head + 3 - width :]}"


def wrap(text: str, lead: str = "", most: int | None = None) -> list[str]:
    """Break a paragraph into lines that hang from `lead`."""
    text = printable(text)
    if len(lead) + len(text) <= WIDTH:
        return [lead + text]
    return textwrap.wrap(
        text,
        WIDTH,
        initial_indent=lead,
        subsequent_indent=" " * (len(lead) or 2),
        break_on_hyphens=False,
        max_lines=most,
        placeholder=" ...",
    )


def table(rows: Iterable[Sequence[str]], align: str = "<") -> list[str]:
    """Line up rows of cells. `align` has '<' or '>' for the first columns; the rest are '>'."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    pattern = "  ".join(
        f"{{:{side}{width}}}"
        for side, width in zip(align.ljust(len(widths), ">"), widths, strict=False)
    )
    return [pattern.format(*row).rstrip() for row in cells]


def breakdown(
    now: Mapping[str, float],
    baseline: Mapping[str, float] | None = None,
    unit: str | None = None,
    *,
    verdict: str = "",
    titles: tuple[str, str] = ("baseline", "now"),
    dated: bool = False,
) -> list[str]:
    """Tabulate MSD and its three components, alone or beside a baseline's."""
    sides = [now] if baseline is None else [baseline, now]
    form = decimals_for([side["msd"] for side in sides])
    unit = unit and shorten(unit, 12)

    def reading(title: str, name: str, digits: int, sign: str = "") -> str:
        return f"{title} {' -> '.join(number(side[name], digits, sign) for side in sides)}"

    readings = {
        "msd": verdict,
        "sb": with_unit(reading("bias", "bias", 3 if baseline is None else 2, "+"), unit),
        "sdsd": reading("SD ratio", "sd_ratio", 3 if baseline is None else 2),
        "lcs": reading("r", "r", 3),
    }
    if baseline is None and now["sb_share"] >= 0.005:
        readings["sb"] += f": {direction(now['bias'], dated)}"
    if baseline is None and now["sdsd_share"] >= 0.005:
        flat = now["sd_simulated"] < now["sd_measured"]
        readings["sdsd"] += f": varies too {'little' if flat else 'much'}"
    names = (f"MSD {squared(unit)}", "  SB    mean", "  SDSD  spread", "  LCS   pattern")
    rows = [["", "value", "share"] if baseline is None else ["", *titles, "change"]]
    for title, name in zip(names, readings, strict=True):
        if baseline is not None:
            last = format(now[name] - baseline[name], f"+z{form}")
        else:
            last = f"{now[name] / now['msd']:.0%}" if name != "msd" and now["msd"] else ""
        rows.append([f"  {title:<17}", *(format(side[name], form) for side in sides), last])
    lines = table(rows)
    width = max(map(len, lines))
    # A note is cut between words, since part of a number reads as another number.
    cut = partial(
        textwrap.shorten,
        width=max(WIDTH - width - 2, 4),
        placeholder=" ...",
        break_long_words=False,
        break_on_hyphens=False,
    )
    return [
        f"{line:<{width}}  {cut(note)}"[:WIDTH].rstrip()
        for line, note in zip(lines, ["", *readings.values()], strict=True)
    ]


def direction(bias: float, dated: bool = False) -> str:
    """Say in words which way the simulated values are off."""
    if dated:
        return "too late" if bias > 0 else "too early"
    return "too high" if bias > 0 else "too low"


def group_table(
    groups: Mapping[str, Mapping[str, float]], most: int = 20, title: str = "group"
) -> list[str]:
    """Tabulate the components of each group, or of the worst if there are many."""
    labels = list(groups)
    if len(labels) > most:
        labels = sorted(labels, key=lambda label: -groups[label]["msd"])[:most]
    names = ("msd", "sb", "sdsd", "lcs")
    rows = [[f"  {title}", "n", *(name.upper() for name in names)]]
    for label in labels:
        values = (number(groups[label][name]) for name in names)
        rows.append([f"  {shorten(label, 22)}", f"{groups[label]['n']:.0f}", *values])
    rest = [f"  (the worst {most} of {len(groups)} groups)"] if len(groups) > most else []
    return table(rows) + rest
