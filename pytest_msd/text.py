"""Numbers, tables and paragraphs as plain text of 80 columns."""

import math
import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime, timedelta

WIDTH = 80
LABEL_WIDTH = 14
"""The width of a column of labels, such as 'Worst point:'."""
COMPONENTS = ("sb", "sdsd", "lcs")
"""The three statistics that add up to MSD."""
# Control characters, marks that break a line or reverse the text after them, and what XML forbids.
_UNPRINTABLE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
# CI services take a line that starts so, even after spaces, for a command to themselves.
_LOG_COMMAND = re.compile(r"^(\s*)(::|##(?=\[|vso\[|teamcity\[))")
_LONGEST_CELL = 120
_LONGEST_PARAGRAPH = 2000
_ELLIPSIS = "..."
_COLUMN_GAP = "  "
_LARGEST_WITHOUT_EXPONENT = 1e9
_MOST_DIGITS_OF_A_STEP = 5
_SMALLEST_STEP = 1e-6
"""As a share of an MSD. A smaller change is taken for rounding."""
_NOTABLE_SHARE = 0.005
"""A component with a smaller share of MSD is printed as 0%, and gets no comment."""


def number(value: float, digits: int = 4, sign: str = "") -> str:
    """Write a number to a few significant digits. With `sign='+'`, a positive one has a plus."""
    if math.isnan(value):
        return "undefined"
    # 123457 reads better than 1.235e+05.
    if 10 ** (digits - 1) <= abs(value) < _LARGEST_WITHOUT_EXPONENT:
        return f"{value:{sign}.0f}"
    # The 'z' writes -0.0 as 0.
    return f"{float(value):{sign}z.{digits}g}"


def apart(value: float, bound: float) -> str:
    """Write a value with enough digits to tell it from the bound that it missed."""
    for digits in range(4, 16):
        if number(abs(value), digits) != number(abs(bound), digits):
            return number(value, digits)
    return number(value)


def number_pair(old: float, new: float, digits: int, sign: str = "") -> str:
    """Write 'old -> new' with enough digits to show the step, or 'stays new' if there is none.

    Args:
        old: The value before.
        new: The value after.
        digits: The fewest significant digits.
        sign: '+' gives a positive number a plus.
    """
    step = new - old
    if not math.isfinite(step):
        texts = [number(old, digits, sign), number(new, digits, sign)]
        return " -> ".join(dict.fromkeys(texts))
    for tried in range(digits, _MOST_DIGITS_OF_A_STEP + 1):
        before = number(old, tried, sign)
        after = number(new, tried, sign)
        # Rounding must not make 1.04 -> 1.06 look like 1 -> 1.1.
        is_faithful = abs(float(after) - float(before) - step) < abs(step) / 2
        if before != after and is_faithful:
            return f"{before} -> {after}"
    return f"stays {number(new, digits, sign)}"


def percent(share: float) -> str:
    """Write a relative change, such as +15.5%. A change from zero has no percentage."""
    if not math.isfinite(share):
        return "up from zero"
    percentage = 100 * share
    if abs(percentage) >= 1e6:
        return f"{percentage:+.2g}%"
    # These bounds are where one decimal rounds to 100.0 and to 0.0.
    if abs(percentage) >= 99.95:
        return f"{percentage:+.0f}%"
    if abs(percentage) >= 0.05:
        return f"{percentage:+.1f}%"
    return "0.0%"


def format_share(statistics: Mapping[str, float], component: str) -> str:
    """Write a component as a percentage of MSD, or nothing if it has no share."""
    if statistics["msd"] == 0 or math.isnan(statistics[component]):
        return ""
    return f"{statistics[component] / statistics['msd']:.0%}"


def decimals_for(msds: Sequence[float]) -> str:
    """Return one format specification for a table of MSDs, so that its parts visibly add up."""
    largest = max(msds)
    has_usual_size = 1e-4 <= largest < _LARGEST_WITHOUT_EXPONENT
    # After a unit slip, the decimals that suit the one MSD would show the other as 0.
    would_hide_one = any(0 < msd < largest / 1000 for msd in msds)
    if would_hide_one or not has_usual_size:
        return ".3g"
    decimals = max(0, 3 - math.floor(math.log10(largest)))
    step = largest - min(msds)
    if step > _SMALLEST_STEP * largest:
        # A small change must not be printed as +0.000.
        decimals = max(decimals, -math.floor(math.log10(step)))
    return f".{decimals}f"


def days_to_date(days: float) -> date:
    """Convert days since 1970, which is how results hold a date."""
    return (datetime(1970, 1, 1) + timedelta(days=days)).date()


def with_unit(text: str, unit: str | None) -> str:
    """Put the unit, if there is one, after a number."""
    return f"{text} {format_cell(unit)}" if unit else text


def squared(unit: str | None) -> str:
    """Write the square of a unit, such as 'g^2' or '(l/s)^2'."""
    if not unit:
        return ""
    return f"{unit}^2" if unit.isalpha() else f"({unit})^2"


def direction(bias: float, dated: bool = False) -> str:
    """Say in words which way the simulated values are off."""
    if dated:
        return "too late" if bias > 0 else "too early"
    return "too high" if bias > 0 else "too low"


def printable(text: str) -> str:
    """Replace the characters that a terminal or a CI log would obey with their Python escapes."""
    text = _UNPRINTABLE.sub(_escape_character, text)
    return _LOG_COMMAND.sub(_escape_command, text)


def _escape_command(match: re.Match[str]) -> str:
    indent, mark = match.groups()
    return f"{indent}\\x{ord(mark[0]):02x}{mark[1:]}"


def _escape_character(match: re.Match[str]) -> str:
    return match.group().encode("unicode_escape").decode()


def shorten(text: str, width: int) -> str:
    """Make a user's text printable, and cut out its middle if it is longer than `width`."""
    text = printable(text)
    if len(text) <= width:
        return text
    kept = width - len(_ELLIPSIS)
    head = kept // 2
    tail = kept - head
    return text[:head] + _ELLIPSIS + text[-tail:]


def format_cell(value: object) -> str:
    """Write a user's label, name or cell for a message: on one line, and not too long."""
    return shorten(str(value), _LONGEST_CELL)


def wrap(text: str, lead: str = "", most: int | None = None) -> list[str]:
    """Break a paragraph into printable lines.

    Args:
        text: The paragraph.
        lead: What the first line begins with. The others are indented as far, or else by two.
        most: The number of lines after which the text is cut short.
    """
    text = shorten(text, _LONGEST_PARAGRAPH)
    if len(lead) + len(text) <= WIDTH:
        return [lead + text]
    indent = len(lead) if lead else 2
    lines = textwrap.wrap(
        text,
        WIDTH,
        initial_indent=lead,
        subsequent_indent=" " * indent,
        break_on_hyphens=False,
        max_lines=most,
        placeholder=f" {_ELLIPSIS}",
    )
    # A break may have put any word of a label at the start of a line.
    return [printable(line) for line in lines]


def table(rows: Iterable[Sequence[str]], align: str = "<") -> list[str]:
    """Line up rows of cells in columns.

    Args:
        rows: The cells, with the same number in each row.
        align: '<' for left or '>' for right, for each of the first columns. The rest are '>'.
    """
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = measure_columns(cells)
    sides = align.ljust(len(widths), ">")
    fields = [f"{{:{side}{width}}}" for side, width in zip(sides, widths, strict=False)]
    row_template = _COLUMN_GAP.join(fields)
    return [row_template.format(*row).rstrip() for row in cells]


def measure_columns(rows: Sequence[Sequence[str]]) -> list[int]:
    """Return the length of the longest cell in each column."""
    return [max(map(len, column)) for column in zip(*rows, strict=True)]


def headline_statistics(statistics: Mapping[str, float]) -> str:
    """Return the few statistics that modellers ask for first, as one line."""
    parts = [f"{name} {number(statistics[name])}" for name in ("rmsd", "nse", "kge")]
    if not math.isnan(statistics["n"]):
        parts.insert(0, f"n {statistics['n']:.0f}")
    return ", ".join(parts)


def breakdown(
    now: Mapping[str, float],
    baseline: Mapping[str, float] | None = None,
    unit: str | None = None,
    *,
    verdict: str = "",
    titles: tuple[str, str] = ("baseline", "now"),
    dated: bool = False,
) -> list[str]:
    """Tabulate MSD and its three components, alone or beside a baseline's.

    Args:
        now: The statistics to show.
        baseline: The statistics to compare them with. The last column is then the change in each
            component, and otherwise its share.
        unit: The unit of the values.
        verdict: A word to put at the end of the row of MSD.
        titles: The headings of the baseline's column and of today's.
        dated: Whether the values are dates, which are late and not high.
    """
    if unit:
        unit = shorten(unit, 12)
    if baseline is None:
        header = ["value", "share"]
        cells = _tabulate_shares(now)
        comments = _comment_on_score(now, unit, dated)
    else:
        header = [*titles, "change"]
        cells = _tabulate_changes(baseline, now)
        comments = _comment_on_change(baseline, now, unit)
    headings = [f"MSD {squared(unit)}", "  SB    mean", "  SDSD  spread", "  LCS   pattern"]
    if math.isnan(now["sdsd"]):
        # Directions have no SD, so all but their bias is one part.
        headings[2:] = ["  MSV   scatter"]
        comments = [comments[0], ""]
    rows = [[f"  {heading:<17}", *row] for heading, row in zip(headings, cells, strict=True)]
    return _append_comments(table([["", *header], *rows]), ["", verdict, *comments])


def _split_msd(score: Mapping[str, float]) -> dict[str, float]:
    if math.isnan(score["sdsd"]):
        return {"sb": score["sb"], "msv": score["msd"] - score["sb"]}
    return {name: score[name] for name in COMPONENTS}


def _tabulate_shares(score: Mapping[str, float]) -> list[list[str]]:
    spec = decimals_for([score["msd"]])
    rows = [[format(score["msd"], spec), ""]]
    parts = _split_msd(score)
    for name, value in parts.items():
        rows.append([format(value, spec), format_share({**score, **parts}, name)])
    return rows


def _tabulate_changes(old: Mapping[str, float], new: Mapping[str, float]) -> list[list[str]]:
    spec = decimals_for([old["msd"], new["msd"]])
    rows = []
    before = [old["msd"], *_split_msd(old).values()]
    after = [new["msd"], *_split_msd(new).values()]
    for was, now in zip(before, after, strict=True):
        rows.append([format(was, spec), format(now, spec), format(now - was, f"+z{spec}")])
    return rows


def _comment_on_score(score: Mapping[str, float], unit: str | None, dated: bool) -> list[str]:
    """Return, for each component, the familiar statistic behind it and what that means."""
    mean = with_unit(f"bias {number(score['bias'], 3, '+')}", unit)
    if score["sb_share"] >= _NOTABLE_SHARE:
        mean += f": {direction(score['bias'], dated)}"
    spread = f"SD ratio {number(score['sd_ratio'], 3)}"
    if score["sdsd_share"] >= _NOTABLE_SHARE:
        is_too_flat = score["sd_simulated"] < score["sd_measured"]
        spread += ": varies too little" if is_too_flat else ": varies too much"
    return [mean, spread, f"r {number(score['r'], 3)}"]


def _comment_on_change(
    old: Mapping[str, float], new: Mapping[str, float], unit: str | None
) -> list[str]:
    """Return, for each component, how the familiar statistic behind it has moved."""

    def format_move(name: str, digits: int, sign: str = "") -> str:
        return number_pair(old[name], new[name], digits, sign)

    return [
        with_unit(f"bias {format_move('bias', 2, '+')}", unit),
        f"SD ratio {format_move('sd_ratio', 2)}",
        f"r {format_move('r', 3)}",
    ]


def _append_comments(lines: list[str], comments: list[str]) -> list[str]:
    """Put a comment to the right of each line of a table, as far as there is room."""
    table_width = max(len(line) for line in lines)
    placeholder = f" {_ELLIPSIS}"
    room = max(WIDTH - table_width - len(_COLUMN_GAP), len(placeholder))
    commented = []
    for line, comment in zip(lines, comments, strict=True):
        # A comment is cut between words, since part of a number reads as another number.
        short_comment = textwrap.shorten(
            comment, room, placeholder=placeholder, break_long_words=False, break_on_hyphens=False
        )
        whole = line.ljust(table_width) + _COLUMN_GAP + short_comment
        commented.append(whole[:WIDTH].rstrip())
    return commented


def group_table(
    groups: Mapping[str, Mapping[str, float]], most: int = 20, title: str = "group"
) -> list[str]:
    """Tabulate MSD and its components for each group.

    Args:
        groups: The statistics of each group, by its label.
        most: If there are more groups than this, those with the largest MSD are shown.
        title: The heading of the column of labels.
    """
    labels = list(groups)
    footer = []
    if len(labels) > most:
        labels = sorted(labels, key=lambda label: -groups[label]["msd"])[:most]
        footer.append(f"  (the worst {most} of {len(groups)} groups)")
    names = ("msd", *COMPONENTS)
    rows = [[f"  {title}", "n", *(name.upper() for name in names)]]
    for label in labels:
        statistics = groups[label]
        values = [number(statistics[name]) for name in names]
        rows.append([f"  {shorten(label, 22)}", f"{statistics['n']:.0f}", *values])
    return table(rows) + footer
