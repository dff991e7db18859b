"""The analysis of a variety trial, as text."""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from pytest_msd.errors import listing, plural
from pytest_msd.tables.table import Array, Floats
from pytest_msd.text import number, shorten, table, wrap

Columns = Mapping[str, Array]
MOST_AXES = 10
MOST_WINNERS = 20


def heading(
    family: str,
    value: str,
    counts: Floats,
    blocks: bool,
    imputed_by: str | None,
    caution: str | None,
) -> str:
    """Describe the trial. `counts` has each cell's plots, or NaN."""
    fewest, most = int(np.nanmin(counts)), int(np.nanmax(counts))
    design = f"{fewest} to {most} replicates" if fewest < most else plural(most, "replicate")
    design += " in complete blocks" if blocks else ", completely random"
    lines = wrap(
        f"{family} analysis of {value}: {len(counts)} genotypes in {counts.shape[1]} environments"
    )
    lines.append(design if most > 1 else "One value in each cell")
    if fewest < most:
        mean = number(1 / np.nanmean(1 / counts), 3)
        lines.append(f"Cell means have equal weight, at the harmonic mean of {mean} replicates.")
    if imputed_by:
        missing = plural(int(np.isnan(counts).sum()), "missing cell")
        lines += wrap(
            f"{missing}, imputed by EM; scores describe the table as {imputed_by} fills it."
        )
    return "\n".join(lines + (wrap(caution, "Warning: ") if caution else []))


def anova(sources: Columns, gollob: Columns, fr: Columns, nested: bool) -> str:
    """Tabulate the sources and the axes, which are `nested` if they divide the interaction."""
    squares = _squares(sources["ss"])
    tested = "error" in sources["source"]

    def line(name: str, columns: Columns, row: int, share: str = "", fr_p: str = "") -> list[str]:
        df, ss, ms, f, p = (columns[key][row] for key in ("df", "ss", "ms", "f", "p"))
        cells = [name, str(df), squares(ss), squares(ms), share]
        return [*cells, "" if math.isnan(f) else number(f, 3), _p(p), fr_p] if tested else cells

    whole = fr["ss"][0]
    shown = min(len(gollob["ss"]), MOST_AXES)
    axes = [
        line(f"  PC{row + 1}", gollob, row, _share(gollob["ss"][row], whole), _p(fr["p"][row]))
        for row in range(shown)
    ]
    if shown < len(fr["ss"]):
        axes.append(line("  residual", fr, shown, _share(fr["ss"][shown], whole)))
    rows = [["Source", "df", "SS", "MS", "share", "F", "p", "FR p"][: 8 if tested else 5]]
    for row, source in enumerate(sources["source"]):
        rows.append(line(source.capitalize(), sources, row))
        if nested and source == "interaction":
            rows += axes
    if not nested:
        rows += [["Axes", *[""] * (len(rows[0]) - 1)], *axes]
    key = ["An axis has Gollob's F and p. FR p tests it together with all later axes."]
    return "\n".join(table(rows) + (key if tested else []))


def partition(columns: Columns, sources: Columns) -> str:
    """Tabulate the sums of squares that each axis captures (Table 1 of Gauch 2006)."""
    keys = ("genotype", "environment", "interaction")
    parts = np.array([columns[key] for key in keys]).T
    totals = dict(zip(sources["source"], sources["ss"], strict=True))
    squares = _squares(sources["ss"])
    rows = [["Captured by", "G", "E", "GE"]]
    rows += [[f"  PC{axis}", *map(squares, row)] for axis, row in enumerate(parts[:MOST_AXES], 1)]
    return "\n".join(table([*rows, ["In the trial", *(squares(totals[key]) for key in keys)]]))


def verdict(
    family: str, fr: int | None, accepted: bool, gollob: int | None, signal: float, noise: float
) -> str:
    """Say what the tests choose, and how much of the interaction is real."""
    if fr is None:
        return "Without replicates there is no error to test the axes against."
    chosen = f"At the 5% level the FR test chooses {family}{fr}, and Gollob's {family}{gollob}."
    if not accepted:
        chosen = f"The FR test rejects {family}{fr}, and the missing cells allow no more axes."
    whole = signal + noise
    parts = (
        f"The interaction is about {_share(signal, whole)} signal and {_share(noise, whole)} noise."
    )
    return f"{chosen}\n{parts}" if whole else chosen


def diagnosis(
    family: str, splits: int, rmspd: Floats, of_means: float, best: int, efficiency: float
) -> str:
    """Tabulate the accuracy of the first members and of the best, beside the cell means'."""
    decimals = _decimals(max(rmspd.max(), of_means), 4)
    rows = [
        [f"  {family}{axes}", decimals(value), "best" if axes == best else ""]
        for axes, value in enumerate(rmspd)
        if axes <= MOST_AXES or axes == best
    ]
    rows = [["Model", "RMSPD", ""], *rows, ["  cell means", decimals(of_means), ""]]
    if math.isnan(efficiency):
        gain = "its error is too small to tell from that of the plots held out."
    else:
        gain = f"as accurate as cell means of {number(efficiency, 3)} times as many replicates."
    lines = [f"Cross-validation over {plural(splits, 'split')} of the replicates", *table(rows)]
    return "\n".join(lines + wrap(f"Efficiency of {family}{best}: {gain}"))


def mega_environments(member: str, groups: Mapping[str | float, Sequence[object]]) -> str:
    """List the environments that each genotype wins."""
    names = [shorten(str(name), 28) for name in list(groups)[:MOST_WINNERS]]
    width = max(map(len, names))
    lines = [f"Which won where, by {member}: {plural(len(groups), 'mega-environment')}"]
    for name, environments in zip(names, groups.values(), strict=False):
        lines += wrap(listing(environments, 30), f"  {name:<{width}}  ")
    if len(groups) > len(names):
        lines.append(f"  and {len(groups) - len(names)} more")
    return "\n".join(lines)


def imputed_winners(environments: Sequence[object]) -> str:
    """Say where the winner is a prediction, and not a result."""
    return "\n".join(wrap(f"The winner was not grown in {listing(environments)}: it is imputed."))


def disagreement(member: str, differing: Sequence[object], total: int, loss: float) -> str:
    """Say what following the cell means would cost, if a member is right."""
    if not differing:
        return "The cell means pick the same winners."
    cost = (
        ""
        if math.isnan(loss)
        else f" If {member} is right, that loses {number(loss, 2)}% of the yield."
    )
    where = f"{len(differing)} of {total} environments ({listing(differing)})"
    return "\n".join(wrap(f"The cell means pick another winner in {where}.{cost}"))


def _squares(sums: Floats) -> Callable[[float], str]:
    return _decimals(sums.max(), 7)


def _decimals(largest: float, digits: int) -> Callable[[float], str]:
    """Return a format with one number of decimals, so that a column lines up."""
    usual = 1e-2 <= largest < 1e12
    form = f".{max(0, digits - 1 - math.floor(math.log10(largest)))}f" if usual else ".4g"
    return lambda value: "" if math.isnan(value) else format(value, form)


def _share(part: float, whole: float) -> str:
    return f"{part / whole:.1%}" if whole else ""


def _p(p: float) -> str:
    if math.isnan(p):
        return ""
    return "<0.0001" if p < 1e-4 else f"{p:.4f}"
