"""The analysis of a variety trial, as text."""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from pytest_msd.errors import listing, plural
from pytest_msd.text import number, shorten, table, wrap
from pytest_msd.trials.families import AMMI
from pytest_msd.trials.model import AnovaLine, FamilyModel
from pytest_msd.trials.validation import Accuracy

NumberFormat = Callable[[float], str]

# How much is listed before the rest is only counted.
_MOST_AXES = 10
_MOST_WINNERS = 20
_MOST_ENVIRONMENTS = 30
_LONGEST_NAME = 28

_DIGITS_OF_SQUARES = 7
_DIGITS_OF_RMSPD = 4


def describe_fit(model: FamilyModel, value: str) -> str:
    """Return what printing a fit shows. `value` is the name of the measured column."""
    largest = max(line.ss for line in model.anova.values())
    format_squares = _choose_format(largest, _DIGITS_OF_SQUARES)
    parts = [_describe_design(model, value), _tabulate_anova(model, format_squares)]
    if model.family != AMMI:
        parts.append(_tabulate_partition(model, format_squares))
    parts.append(_describe_tests(model))
    return "\n\n".join(parts)


def _describe_design(model: FamilyModel, value: str) -> str:
    """Give the trial's size, its replicates and its missing cells."""
    data = model.data
    genotypes, environments = data.layout.shape
    lines = wrap(
        f"{model.family.name} analysis of {value}: "
        f"{genotypes} genotypes in {environments} environments"
    )
    fewest = int(np.nanmin(data.counts))
    most = int(np.nanmax(data.counts))
    arrangement = ", completely random" if data.blocks is None else " in complete blocks"
    if most == 1:
        lines.append("One value in each cell")
    elif fewest == most:
        lines.append(f"{most} replicates{arrangement}")
    else:
        mean = number(data.replicates, 3)
        lines.append(f"{fewest} to {most} replicates{arrangement}")
        lines.append(f"Cell means have equal weight, at the harmonic mean of {mean} replicates.")
    if data.missing:
        lines += wrap(
            f"{plural(data.missing, 'missing cell')}, imputed by EM; scores describe the table as "
            f"{model.completed.imputed_by} fills it."
        )
    if data.caution:
        lines += wrap(data.caution, "Warning: ")
    return "\n".join(lines)


def _tabulate_anova(model: FamilyModel, format_squares: NumberFormat) -> str:
    """Tabulate the sources of variation and the first axes."""
    has_error = "error" in model.anova
    header = ["Source", "df", "SS", "MS", "share"]
    if has_error:
        header += ["F", "p", "FR p"]

    def format_row(name: str, line: AnovaLine, share: str = "", fr_p: str = "") -> list[str]:
        row = [name, str(line.df), format_squares(line.ss), format_squares(line.ms), share]
        if has_error:
            f = "" if math.isnan(line.f) else number(line.f, 3)
            row += [f, _format_p(line.p), fr_p]
        return row

    residuals = model.fr_tests
    total = residuals[0].ss
    axis_rows = []
    for index, axis in enumerate(model.gollob_tests[:_MOST_AXES]):
        share = _format_share(axis.ss, total)
        axis_rows.append(format_row(f"  {axis.source}", axis, share, _format_p(residuals[index].p)))
    if len(axis_rows) < len(residuals):
        rest = residuals[len(axis_rows)]
        axis_rows.append(format_row("  residual", rest, _format_share(rest.ss, total)))

    # Only AMMI's axes divide the interaction. Those of the other families hold main effects too.
    rows = [header]
    for source, line in model.anova.items():
        rows.append(format_row(source.capitalize(), line))
        if model.family == AMMI and source == "interaction":
            rows += axis_rows
    if model.family != AMMI:
        rows.append(["Axes"] + [""] * (len(header) - 1))
        rows += axis_rows

    lines = table(rows)
    if has_error:
        lines.append("An axis has Gollob's F and p. FR p tests it together with all later axes.")
    return "\n".join(lines)


def _tabulate_partition(model: FamilyModel, format_squares: NumberFormat) -> str:
    """Tabulate the sums of squares that each axis captures (Table 1 of Gauch 2006)."""
    rows = [["Captured by", "G", "E", "GE"]]
    for axis, parts in enumerate(model.split_axes().T[:_MOST_AXES], start=1):
        rows.append([f"  PC{axis}", *map(format_squares, parts)])
    totals = [model.anova[source].ss for source in ("genotype", "environment", "interaction")]
    rows.append(["In the trial", *map(format_squares, totals)])
    return "\n".join(table(rows))


def _describe_tests(model: FamilyModel) -> str:
    """Say what the tests choose, and how much of the interaction is real."""
    if model.fr_axes is None:
        return "Without replicates there is no error to test the axes against."
    by_fr = model.name_member(model.fr_axes)
    if model.fr_choice is None:
        choice = f"The FR test rejects {by_fr}, and the missing cells allow no more axes."
    else:
        by_gollob = model.name_member(model.gollob_axes)
        choice = f"At the 5% level the FR test chooses {by_fr}, and Gollob's {by_gollob}."
    interaction = model.interaction_signal + model.interaction_noise
    if not interaction:
        return choice
    signal = _format_share(model.interaction_signal, interaction)
    noise = _format_share(model.interaction_noise, interaction)
    return f"{choice}\nThe interaction is about {signal} signal and {noise} noise."


def describe_accuracy(accuracy: Accuracy) -> str:
    """Tabulate the accuracy of the first members and of the best, beside that of the cell means."""
    largest = max(accuracy.rmspd.max(), accuracy.rmspd_means)
    format_rmspd = _choose_format(largest, _DIGITS_OF_RMSPD)
    rows = [["Model", "RMSPD", ""]]
    for axes, rmspd in enumerate(accuracy.rmspd):
        is_best = axes == accuracy.best
        if axes <= _MOST_AXES or is_best:
            remark = "best" if is_best else ""
            rows.append([f"  {accuracy.family}{axes}", format_rmspd(rmspd), remark])
    rows.append(["  cell means", format_rmspd(accuracy.rmspd_means), ""])

    if math.isnan(accuracy.efficiency):
        gain = "its error is too small to tell from that of the plots held out."
    else:
        times = number(accuracy.efficiency, 3)
        gain = f"as accurate as cell means of {times} times as many replicates."
    lines = [f"Cross-validation over {plural(accuracy.splits, 'split')} of the replicates"]
    lines += table(rows)
    lines += wrap(f"Efficiency of {accuracy.family}{accuracy.best}: {gain}")
    return "\n".join(lines)


def describe_mega_environments(member: str, groups: Mapping[str | float, Sequence[object]]) -> str:
    """List the environments that each genotype wins, according to the named member."""
    listed = list(groups)[:_MOST_WINNERS]
    names = [shorten(str(winner), _LONGEST_NAME) for winner in listed]
    width = max(map(len, names))
    lines = [f"Which won where, by {member}: {plural(len(groups), 'mega-environment')}"]
    for winner, name in zip(listed, names, strict=True):
        lines += wrap(listing(groups[winner], _MOST_ENVIRONMENTS), f"  {name:<{width}}  ")
    if len(groups) > len(listed):
        lines.append(f"  and {len(groups) - len(listed)} more")
    return "\n".join(lines)


def describe_imputed_winners(environments: Sequence[object]) -> str:
    """Say where the winner is a prediction, and not a result."""
    return "\n".join(wrap(f"The winner was not grown in {listing(environments)}: it is imputed."))


def describe_disagreement(member: str, differing: Sequence[object], total: int, loss: float) -> str:
    """Say what following the cell means would cost, if a member is right.

    Args:
        member: The member's name.
        differing: The environments where the cell means pick another winner.
        total: The number of all environments.
        loss: The percentage of the yield that is lost, or NaN if that is undefined.
    """
    if not differing:
        return "The cell means pick the same winners."
    message = (
        f"The cell means pick another winner in {len(differing)} of {total} environments "
        f"({listing(differing)})."
    )
    if not math.isnan(loss):
        message += f" If {member} is right, that loses {number(loss, 2)}% of the yield."
    return "\n".join(wrap(message))


def _choose_format(largest: float, digits: int) -> NumberFormat:
    """Return a format that gives the largest number of a column so many digits.

    The others get the same decimals, so that they line up. Very small and very large numbers would
    not fit that way, and get an exponent.
    """
    if 1e-2 <= largest < 1e12:
        whole_digits = math.floor(math.log10(largest)) + 1
        specification = f".{max(0, digits - whole_digits)}f"
    else:
        specification = ".4g"
    return lambda value: "" if math.isnan(value) else format(value, specification)


def _format_share(part: float, whole: float) -> str:
    return f"{part / whole:.1%}" if whole else ""


def _format_p(p: float) -> str:
    if math.isnan(p):
        return ""
    return "<0.0001" if p < 0.0001 else f"{p:.4f}"
