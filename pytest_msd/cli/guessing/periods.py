"""Which column is the time, and whether the rows of one file must be combined over the other's."""

import re
from argparse import Namespace
from collections.abc import Sequence
from functools import partial
from itertools import product
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from pytest_msd.cases.case import Case
from pytest_msd.cases.sources import parse_source
from pytest_msd.cli.guessing.guessed_case import GuessedCase
from pytest_msd.cli.guessing.input_file import NUMBERS, InputFile
from pytest_msd.cli.guessing.joining import ColumnPairs, FilePair
from pytest_msd.cli.source_flags import ask_user
from pytest_msd.engine.sides import Side, sort_times
from pytest_msd.engine.timings import (
    Timings,
    choose_timings,
    describe_difference,
    find_unstated_means,
)
from pytest_msd.pairing.restamping import Periods
from pytest_msd.spelling import fold_spelling
from pytest_msd.tables.period import DAY, Period
from pytest_msd.tables.roles import extract_words, has_role
from pytest_msd.tables.table import Array, Table
from pytest_msd.tables.times.timing import Timing, are_bare_dates, suspect_calendar_means

_STAMP_NAME = re.compile(r"time ?stamp (start|end)|sample dt")
_AMOUNT_NAME = re.compile(r"\b(rain(fall)?|precip\w*|prcp|ppt|irrig\w*)\b|^p( f| era)?$")
_EXTREME_NAMES = {
    "max": re.compile(r"\b(t|tas)?max(t|imum)?\b"),
    "min": re.compile(r"\b(t|tas)?min(t|imum)?\b"),
}


class Resampling(NamedTuple):
    """Two files whose periods differ."""

    timings: Timings
    difference: str
    """What a row of each stands for, as part of a sentence."""


class TimeColumn(NamedTuple):
    """The time of one file."""

    table: Table
    name: str
    times: Array
    """Distinct, and in order."""


def align_rows(guess: GuessedCase, files: FilePair, options: Namespace) -> Resampling | None:
    """Leave each file one row for each period, under one time, so that the rest can be guessed."""
    columns = _choose_times(files, options.keys)
    if columns is None:
        return None
    both = list(zip((files.measured, files.simulated), columns, strict=True))
    measured, simulated = (
        TimeColumn(file.table, name, file.read_labels(name).values) for file, name in both
    )
    timings, resampling = _compare_periods(guess, measured, simulated, options)
    for file, name in both:
        if timings or _is_date_and_clock(file, name):
            _hide_other_times(file, name)
    if timings is None:
        return None

    periods = Periods(measured.times, timings.measured, measured.table.origin)
    if timings.simulated.period.days > timings.measured.period.days:
        periods = Periods(simulated.times, timings.simulated, simulated.table.origin)
    for (file, name), timing in zip(both, timings, strict=True):
        _keep_one_step(file, name, timing, periods)
    return resampling


def compare_axes(
    guess: GuessedCase, measured: Table, simulated: Table, keys: ColumnPairs, options: Namespace
) -> Resampling | None:
    """Return how the periods of two grids differ, if they do."""
    for name, output_name in keys.items():
        ours, theirs = measured.list_axis(name), simulated.list_axis(output_name)
        if ours is not None and theirs is not None:
            our_time = TimeColumn(measured, name, sort_times(ours))
            their_time = TimeColumn(simulated, output_name, sort_times(theirs))
            return _compare_periods(guess, our_time, their_time, options)[1]
    return None


def _compare_periods(
    guess: GuessedCase, measured: TimeColumn, simulated: TimeColumn, options: Namespace
) -> tuple[Timings | None, Resampling | None]:
    """Return what the rows stand for, unless they pair by their times, and how they differ."""
    case = Case(
        name="",
        folder=Path(),
        place=lambda *path: "the files cannot be paired",
        measured=parse_source(guess.mapping["measured"]),
        simulated=parse_source(guess.mapping["simulated"]),
        keys=(),
        variables=(),
    )
    ours, theirs = _make_side(case, "measured", measured), _make_side(case, "simulated", simulated)
    period = find_unstated_means(ours, theirs)
    if period:
        raise ask_user(
            f"{ours.origin} has one time a {period}, and {theirs.origin} has shorter steps. Say "
            "what a measurement is:",
            f"  --measured-with period={period} --resample mean    the {period}'s mean",
            f"  --measured-with period={period} --resample sum     its total",
            f"  --measured-with period=instant{' ' * (len(str(period)) + 13)}a sample",
        )
    if options.max_gap and not options.resample:
        return None, None
    resamples = bool(options.resample) or _have_unlike_steps(ours, theirs)
    timings = choose_timings(case, ours, theirs, resamples)
    if timings is None or not timings.differ:
        return timings, None
    return timings, Resampling(timings, describe_difference(ours, theirs, timings))


def settle_resample(guess: GuessedCase, resampling: Resampling | None, options: Namespace) -> None:
    """Add `resample` to a case whose variables are known, if it was asked for or is needed."""
    if options.resample:
        guess.mapping["resample"] = options.resample
        return
    if resampling is None:
        return
    guess.mapping["resample"] = "mean"
    ours, theirs = resampling.timings
    finer = "output" if theirs.period.days < ours.period.days else "measurements"
    exceptions = ""
    for name, settings in guess.mapping["variables"].items():
        how = _choose_how(guess, name, settings.get("simulated_column", name), resampling.timings)
        if how != "mean" and "wrap" not in settings:
            settings["resample"] = how
            exceptions += f", and the {how} for {name}"
    guess.assumed.append(
        f"Since {resampling.difference}, each longer period takes the mean of the {finer}"
        f"{exceptions}. For another way, use --resample sum, min or max."
    )


def _make_side(case: Case, role: Literal["measured", "simulated"], column: TimeColumn) -> Side:
    side = Side(case, role, column.table, column.name)
    side.times = column.times
    return side


def _have_unlike_steps(measured: Side, simulated: Side) -> bool:
    """Tell whether measurements with no stated period are days against hours, or the like."""
    if measured.stated is not None:
        return False
    ours, theirs = measured.step, simulated.period or simulated.step
    if theirs is None:
        return False
    if theirs.days < 1:
        return measured.has_bare_dates and _can_fill(simulated, theirs, DAY)
    has_long_periods = simulated.period or suspect_calendar_means(simulated.times)
    is_daily = theirs == DAY and simulated.has_bare_dates
    if ours is None or ours.days > 1 or ours.days >= theirs.days:
        return False
    return bool(has_long_periods or is_daily) and _can_fill(measured, ours, theirs)


def _can_fill(side: Side, step: Period, period: Period) -> bool:
    """Tell a series from a few times that happen to be evenly spaced."""
    return len(side.times) * step.days >= 0.99 * period.days


def _choose_times(files: FilePair, named_keys: Sequence[str] | None) -> tuple[str, str] | None:
    """Return each file's time, if both have one that holds dates."""
    measured, simulated = files.measured, files.simulated
    for text in named_keys or ():
        name, _, output_name = text.partition("=")
        ours, theirs = measured.table.find(name), simulated.table.find(output_name or name)
        if ours and theirs and measured.classify(ours) == simulated.classify(theirs) == "date":
            return ours, theirs
    if named_keys:
        return None

    pairs = product(_list_times(measured), _list_times(simulated))
    ours, theirs = min(pairs, key=partial(_rank_times, files), default=(None, None))
    if ours and theirs and _is_date_and_clock(measured, ours):
        times = measured.read_labels(ours).values
        is_one_a_day = len(np.unique(times.astype("M8[D]"))) == len(times)
        if is_one_a_day and are_bare_dates(simulated.read_labels(theirs).values):
            # The clock only says when each day's sample was taken.
            ours = measured.table.require("date")
    for file, chosen in ((measured, ours), (simulated, theirs)):
        if _is_date_and_clock(file, "datetime") and chosen != "datetime":
            file.names = tuple(name for name in file.names if name != "datetime")
    return (ours, theirs) if ours and theirs else None


def _list_times(file: InputFile) -> list[str]:
    return file.select_columns(["date"], filter(_is_time, file.names))


def _rank_times(files: FilePair, names: tuple[str, str]) -> tuple[bool, int, bool, int]:
    """Return a rank that is lowest for the two times that suit each other best."""
    both = list(zip((files.measured, files.simulated), names, strict=True))
    zones = {file.read_labels(name).zoned for file, name in both}
    with_clock = [name for file, name in both if _is_date_and_clock(file, name)]
    folded = [fold_spelling(name) for name in names]
    return len(zones) > 1, -len(with_clock), folded[0] != folded[1], -folded.count("date")


def _is_date_and_clock(file: InputFile, name: str) -> bool:
    return name == "datetime" and name in file.table.derived


def _is_time(name: str) -> bool:
    return has_role(name, "moment") or bool(_STAMP_NAME.fullmatch(extract_words(name)))


def _hide_other_times(file: InputFile, time: str) -> None:
    """Keep the other spellings of a time, and its parts, from being taken for keys."""
    hidden = set(_list_times(file))
    if _is_date_and_clock(file, time):
        hidden.update(file.table.list_date_parts())
    file.names = tuple(name for name in file.names if name == time or name not in hidden)


def _keep_one_step(file: InputFile, time: str, timing: Timing, periods: Periods) -> None:
    """Keep the rows of each period's middle time, and give them the period's start."""

    def restamp(times: Array) -> Array:
        starts = timing.find_spans(times).starts
        if timing.period == periods.period:
            return starts
        return periods.find_enclosing(starts).starts

    labels = file.read_labels(time)
    _, firsts, sizes = np.unique(restamp(labels.values), return_index=True, return_counts=True)
    if timing.period != periods.period:
        file.keep_steps(np.isin(labels.codes, firsts + sizes // 2))
    file.restamped[time] = restamp


def _choose_how(guess: GuessedCase, name: str, output_name: str, timings: Timings) -> str:
    """Tell from its names whether a variable is an extreme or an amount, such as rain."""
    words = [extract_words(name), extract_words(output_name)]
    days = [timing.period.days for timing in timings]
    finer_words = words[days.index(min(days))]
    for how, pattern in _EXTREME_NAMES.items():
        # A month's Tmax is by convention the mean of the daily ones, and not the highest.
        if pattern.search(finer_words) and min(days) >= 1:
            return "mean"
        if any(map(pattern.search, words)):
            return how
    if guess.join is None or not any(map(_AMOUNT_NAME.search, words)):
        return "mean"
    # Rain may be written as a rate, and then both sides have values of one size.
    files = guess.join.files
    sizes = [_measure_size(files.measured, name), _measure_size(files.simulated, output_name)]
    if not min(sizes) > 0:
        return "sum"
    ratio = np.log(sizes[0] / sizes[1])
    return "sum" if abs(ratio - np.log(days[0] / days[1])) < abs(ratio) else "mean"


def _measure_size(file: InputFile, name: str) -> float:
    """Return the mean magnitude of a column in all the rows of a file, or 0 if it has no values."""
    column = file.table.find(name)
    if column is None or file.classify(column) not in NUMBERS:
        return 0.0
    values = file.table.read(numbers=[column]).numbers[column]
    return float(np.nanmean(abs(values)))
