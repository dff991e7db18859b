"""The first check of a guessed gate, and what it adds to the guess: gaps to excuse, and doubts."""

import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from pytest_msd.cli.guessing.advice import place_in_flags
from pytest_msd.cli.guessing.guessed_case import GuessedCase
from pytest_msd.cli.guessing.joining import FilePair, MatchedColumn, RowJoin
from pytest_msd.cli.guessing.writing import PREAMBLE, format_case
from pytest_msd.cli.source_flags import ask_user
from pytest_msd.config import parse_case, parse_config
from pytest_msd.engine.check import Check, make_check
from pytest_msd.errors import listing
from pytest_msd.outcome import Request
from pytest_msd.results import CheckResult, Counts
from pytest_msd.spelling import fold_spelling
from pytest_msd.store.baseline import list_baseline_files
from pytest_msd.tables.labels import label_texts
from pytest_msd.tables.roles import is_time_name
from pytest_msd.tables.table import Mask
from pytest_msd.text import number

_LEAST_SCATTERED_PERCENT = 50
"""Matches that are fewer than this, and scattered too, are the mark of a wrong key."""
_SUSPECT_RATIO = 5
"""Sides that differ in size by more than this factor probably differ in their units."""
_LEVELS_SHOWN = 5


def run_first_check(
    name: str, guess: GuessedCase, config_path: Path
) -> tuple[Check, dict[Path, bytes]]:
    """Check a guessed case, and add to the guess what the check shows.

    Returns:
        The check, and the content of each file of its baselines. Nothing is written.
    """
    check, baselines = _check_as_written(name, guess, config_path)
    if _excuse_gaps(guess, check.outcome.result):
        check, baselines = _check_as_written(name, guess, config_path)
    guess.assumed += doubt_units(check.outcome.result)
    return check, baselines


def _check_as_written(
    name: str, guess: GuessedCase, config_path: Path
) -> tuple[Check, dict[Path, bytes]]:
    """Check the case that its text reads back as, ignoring any baselines that are on the disk."""
    # A fault is reported as that of its flag, before it can be that of a file that nobody has seen.
    parse_case(name, guess.mapping, config_path.parent, gated=False, place=place_in_flags)
    text = PREAMBLE + format_case(name, guess.mapping)
    case = parse_config(text.encode(), config_path, "the new msd.yaml").cases[name]
    case = replace(case, place=place_in_flags)
    check = make_check(case, None, Request(accept=True), baseline_at=lambda path: None)
    files = {}
    for write in check.outcome.writes:
        for path, data in list_baseline_files(Path(write.path), write.baseline).items():
            if data is not None:
                files[path] = data
    return check, files


def _excuse_gaps(guess: GuessedCase, result: CheckResult) -> bool:
    """Add `min_matched` if the output plainly covers only a part, and tell whether it did.

    A `where` would hide later measurements. With `min_matched` they are still due, and the
    baselines keep any point that is matched today from being lost.
    """
    if guess.join is None:
        # Grids that overlap in part are more often misaligned than meant to.
        return False
    if "min_matched" in guess.mapping or "interpolate" in guess.mapping:
        return False
    percent = find_least_percent_matched([each.counts for each in result.variables if each.counts])
    if not 0 < percent < 100:
        return False
    gaps, scattered_rows = _describe_whole_gaps(guess.join)
    if scattered_rows.any():
        if percent < _LEAST_SCATTERED_PERCENT:
            return False
        points = guess.join.points
        first_point = int(points.of_row[scattered_rows].min())
        gaps.append(f"points such as {points.key(first_point)}")
    if not gaps:
        return False
    guess.mapping["min_matched"] = f"{percent:g}%"
    guess.assumed.append(
        f"The output need not cover all measurements (min_matched: {percent:g}%). "
        f"It lacks {'; '.join(gaps)}."
    )
    return True


def find_least_percent_matched(counts: Sequence[Counts]) -> float:
    """Return the least of any variable, rounded down. Below 1% it keeps three decimals."""
    percent = min((100 * count.matched / count.points for count in counts), default=0)
    if percent >= 1:
        return math.floor(percent)
    return math.floor(1000 * percent) / 1000


def _describe_whole_gaps(join: RowJoin) -> tuple[list[str], Mask]:
    """Name the whole levels and periods that the output lacks, and mark other unmatched rows."""
    unexplained = ~join.has_output
    gaps = []
    for name, output_name in join.keys.items():
        column = join.files.match_column(name, output_name)
        if not (column.output_codes >= 0).any():
            continue
        if column.labels.values.dtype.kind == "M" or is_time_name(name):
            rows_by_gap = _find_missing_periods(name, column)
        else:
            rows_by_gap = _find_missing_levels(join.files, name, output_name)
        for gap, rows in rows_by_gap.items():
            if (unexplained & rows).any():
                gaps.append(gap)
                unexplained &= ~rows
    return gaps, unexplained


def _find_missing_periods(name: str, column: MatchedColumn) -> dict[str, Mask]:
    """Return the measured rows before the output starts and after it ends, by description."""
    # The labels are sorted, so their codes are in the order of time.
    times = label_texts(column.labels)
    simulated = column.output_codes[column.output_codes >= 0]
    last_before = int(simulated.min()) - 1
    first_after = int(simulated.max()) + 1
    periods = {}
    if last_before >= 0:
        periods[f"{name} up to {times[last_before]}"] = column.labels.codes <= last_before
    if first_after < len(times):
        periods[f"{name} from {times[first_after]} on"] = column.labels.codes >= first_after
    return periods


def _find_missing_levels(files: FilePair, name: str, output_name: str) -> dict[str, Mask]:
    """Return the measured rows whose label the output never has, by description."""
    column = files.match_column(name, output_name)
    rows = column.find_unsimulated_rows()
    texts = label_texts(column.labels)
    levels = [texts[code] for code in np.unique(column.labels.codes[rows])]
    if levels and files.measured.classify(name) == "text":
        _refuse_misspelt_levels(files, name, output_name, levels)
    return {f"{name} {listing(levels, _LEVELS_SHOWN)}": rows}


def _refuse_misspelt_levels(
    files: FilePair, name: str, output_name: str, levels: list[str]
) -> None:
    """Keep 'North.' from being excused as a site that was not simulated."""
    output_labels = label_texts(files.simulated.read_labels(output_name))
    output_spellings = {_strip_punctuation(label): label for label in output_labels}
    for level in levels:
        output_label = output_spellings.get(_strip_punctuation(level))
        if output_label is not None:
            raise ask_user(
                f"{files.measured.origin} has {name} {level!r}, which the output spells "
                f"{output_label!r}. Spell them alike or, if they do differ, say what "
                "share must have output with --min-matched."
            )


def _strip_punctuation(label: str) -> str:
    return re.sub(r"[\W_]", "", fold_spelling(label))


def doubt_units(result: CheckResult) -> Iterator[str]:
    """Point out a fit so poor that the columns or their units are probably wrong."""
    for variable in result.variables:
        statistics = variable.statistics
        if not statistics:
            continue
        simulated = math.hypot(statistics["mean_simulated"], statistics["sd_simulated"])
        measured = math.hypot(statistics["mean_measured"], statistics["sd_measured"])
        if max(simulated, measured) > _SUSPECT_RATIO * min(simulated, measured):
            yield (
                f"Both sides of {variable.name} have one unit, although it is about "
                f"{number(measured, 2)} as measured and {number(simulated, 2)} as simulated. If "
                "they do not, give it a 'scale' or an 'offset', or add --scale or --offset."
            )
