"""Labels that agree with the pairs that the other keys make, and labels that contradict them."""

import numpy as np

from pytest_msd.cli.guessing.input_file import NUMBERS
from pytest_msd.cli.guessing.joining import ColumnPairs, FilePair, MatchedColumn, RowJoin
from pytest_msd.cli.guessing.stations import round_up
from pytest_msd.cli.source_flags import ask_user
from pytest_msd.errors import InputError, listing
from pytest_msd.shell import join_words
from pytest_msd.spelling import fold_spelling
from pytest_msd.tables.labels import cross_labels, label_texts
from pytest_msd.tables.roles import (
    has_role,
    is_key_name,
    is_time_name,
)
from pytest_msd.tables.table import Labels, Mask

_LABELS_SHOWN = 3


class NoSharedTime(InputError):
    """No measured time is one of the output's, which interpolation may make up for."""


def explain_no_pairs(join: RowJoin, name: str, obvious: ColumnPairs) -> InputError:
    """Return the error for one of the obvious keys that leaves no pair, given the join so far."""
    files = join.files
    output_name = obvious[name]
    others = {key: obvious[key] for key in obvious if key != name}
    way_out = ["If that column is no key, name those that are with --keys."]
    if others:
        way_out = ["If that column is no key, add:", f"  --keys {_spell_keys(others)}"]
    if not files.match_column(name, output_name).find_unsimulated_rows().all():
        return ask_user(
            f"no row pairs: wherever {files.measured.origin} and {files.simulated.origin} agree on "
            f"{listing(join.keys)}, they differ in {name!r}. Check that the output labels its rows "
            f"rightly. {way_out[0]}",
            *way_out[1:],
        )
    between_times = _explain_times(files, name, output_name)
    if between_times:
        return between_times
    measured = listing(label_texts(files.measured.read_labels(name)), _LABELS_SHOWN)
    simulated = listing(label_texts(files.simulated.read_labels(output_name)), _LABELS_SHOWN)
    return ask_user(
        f"no row pairs: {name!r} is {measured} in {files.measured.origin}, but "
        f"{simulated or 'empty'} in {files.simulated.origin}. Check that the "
        f"files belong together. {way_out[0]}",
        *way_out[1:],
    )


def _explain_times(files: FilePair, name: str, output_name: str) -> InputError | None:
    """Return the error for a time of which the output has none, if both sides are of one type."""
    kinds = {files.measured.classify(name), files.simulated.classify(output_name)}
    is_dated = kinds == {"date"}
    if not is_dated and not (kinds <= set(NUMBERS) and has_role(name, "moment", "age")):
        return None
    spans = []
    times = []
    for file, column in ((files.measured, name), (files.simulated, output_name)):
        texts = label_texts(file.read_labels(column))
        spans.append(f"{texts[0]} to {texts[-1]}")
        values = file.read_numbers(column)
        times.append(np.unique(values[~np.isnan(values)]))
    measured, simulated = times
    fault = (
        f"no row pairs: {name!r} runs from {spans[0]} in {files.measured.origin}, and from "
        f"{spans[1]} in {files.simulated.origin}"
    )
    after = np.searchsorted(simulated, measured)
    after = after[(after > 0) & (after < len(simulated))]
    if not len(after):
        return NoSharedTime(
            str(ask_user(f"{fault}. Run the model over the measured period, or correct the times."))
        )
    gap = (simulated[after] - simulated[after - 1]).max()
    unit = "d" if is_dated else ""
    question = ask_user(
        f"{fault}, but every sample lies between the output's times. To interpolate it, add:",
        f"  --max-gap {round_up(gap):g}{unit}",
    )
    return NoSharedTime(str(question))


def add_identifiers(join: RowJoin, candidates: ColumnPairs) -> RowJoin:
    """Add numbers such as 'SimulationID', and stop at a label that contradicts the pairs."""
    files = join.files
    for name, output_name in candidates.items():
        if name in join.keys or output_name in files.simulated.table.partial_names:
            continue
        if is_time_name(name) or files.measured.classify(name) not in ("whole", "text"):
            continue
        kinds = (files.measured.classify(name), files.simulated.classify(output_name))
        is_identifier = kinds == ("whole", "whole") and has_role(name, "identifier", "site")
        if not is_identifier and kinds != ("text", "text"):
            continue
        column = files.match_column(name, output_name)
        differs = _mark_contradicted_rows(join, column)
        if not differs.any():
            if not column.has_empty_cells():
                join = join.add_key(name, output_name)
            continue
        # A value that the output has nowhere is a remark, or a number of another series.
        is_elsewhere = differs & ~column.find_unsimulated_rows()
        if is_elsewhere.any() and _labels_points(join, column):
            raise _ask_whether_key(join.keys, name, output_name, int(differs.sum()))
    return join


def _mark_contradicted_rows(join: RowJoin, column: MatchedColumn) -> Mask:
    """Mark the measured rows that have one value of a column, and are paired with another."""
    is_paired = join.point_of_output_row >= 0
    output_code_of_point = np.full(join.points.size, -1)
    output_code_of_point[join.point_of_output_row[is_paired]] = column.output_codes[is_paired]
    codes = column.labels.codes
    differs: Mask = codes != output_code_of_point[join.points.of_row]
    return differs & join.has_output & (codes >= 0)


def _labels_points(join: RowJoin, column: MatchedColumn) -> bool:
    """Tell whether a column has one value for each point, unlike the number of a sample."""
    point = Labels(join.points.of_row, np.arange(join.points.size))
    _, examples = cross_labels([point, column.labels])
    return len(examples) == join.points.size


def refuse_simulated_labels(join: RowJoin, runs: int) -> None:
    """Keep a result such as a growth stage from dropping just the rows where it is wrong."""
    if len(join.keys) == 1 or join.has_output.all():
        return
    for name, output_name in join.keys.items():
        wider = join.drop_key(name)
        if not tells_same_rows_apart(wider, join, runs):
            continue
        lost = wider.has_output & ~join.has_output
        if lost.any() and not _lacks_whole_levels(join.files, name, output_name, lost):
            raise _ask_whether_key(wider.keys, name, output_name, int(lost.sum()))


def _lacks_whole_levels(files: FilePair, name: str, output_name: str, lost: Mask) -> bool:
    """Tell whether the rows that a key unmatches are of sites or times that were not simulated."""
    if not files.match_column(name, output_name).find_unsimulated_rows()[lost].all():
        return False
    if files.measured.classify(name) != "text" or is_key_name(name) or has_role(name, "site"):
        return True
    # Text that changes along the output may be a result, whose measured value it never reaches.
    return len(files.simulated.read_labels(output_name).values) == 1


def tells_same_rows_apart(wider: RowJoin, join: RowJoin, runs: int) -> bool:
    return wider.most_output_rows <= runs and wider.points.size == join.points.size


def _ask_whether_key(keys: ColumnPairs, name: str, output_name: str, rows: int) -> InputError:
    return ask_user(
        f"the rows pair on {', '.join(keys)}, but then {name!r} differs in {rows} of them. Say "
        "whether it is a key:",
        f"  --keys {_spell_keys({**keys, name: output_name})}",
        f"  --keys {_spell_keys(keys)}",
    )


def _spell_keys(keys: ColumnPairs) -> str:
    """Return the value of --keys that names these."""
    texts = []
    for name, output_name in keys.items():
        is_alike = fold_spelling(name) == fold_spelling(output_name)
        texts.append(name if is_alike else f"{name}={output_name}")
    return join_words(texts)
