"""Which columns are scored, and against which."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence

import numpy as np

from pytest_msd.cli.guessing.guessed_case import VariableColumns, collect_columns
from pytest_msd.cli.guessing.input_file import NUMBERS, ColumnKind, InputFile
from pytest_msd.cli.guessing.joining import ColumnPairs, FilePair, RowJoin
from pytest_msd.cli.source_flags import ask_user
from pytest_msd.errors import listing
from pytest_msd.shell import join_words, quote_word
from pytest_msd.tables.labels import label_texts
from pytest_msd.tables.roles import (
    has_role,
    is_marked_measured,
    is_marked_simulated,
    is_variable_name,
    may_name_source,
    split_remark,
    strip_measured_mark,
    strip_replicate_mark,
    strip_simulated_mark,
    strip_summary_mark,
)
from pytest_msd.units import is_same_unit

_VALUE_KINDS: tuple[ColumnKind, ...] = (*NUMBERS, "date", "faulty")
"""A faulty column is kept, so that its fault is shown and no variable is lost to it."""
_COPY_TOLERANCE = 1e-9
"""Values whose relative difference is below this are copies of each other."""
_MOST_DECIMALS_HIT = 20
"""No model hits more different decimal values than this, unless it was given them."""


def find_marked_variables(files: FilePair) -> list[VariableColumns]:
    """Return pairs such as Q_obs and Q_sim, and HWAMM and HWAMS of DSSAT's Evaluate.OUT."""
    names = files.measured.names
    output_names = files.simulated.names
    if files.measured.table.format == "dssat":
        variables = []
        for name in names:
            twin = name.removesuffix("M") + "S"
            if name.endswith("M") and twin in names and twin in output_names:
                variables.append(VariableColumns([name], twin))
    else:
        marked = [name for name in output_names if is_marked_simulated(name)]
        marked = files.simulated.select_columns(_VALUE_KINDS, marked)
        unmarked = [name for name in names if name not in marked]
        variables = _pair_by_quantity(files, unmarked, marked)
        variables += _pair_marked_with_plain(files, collect_columns(variables))
    return [variable for variable in variables if _holds_values(files, variable)]


def _holds_earlier_run(files: FilePair, marked: Sequence[VariableColumns]) -> bool:
    """Tell whether the measurements are marked columns in what a model wrote."""
    names = files.measured.names
    return any(variable.simulated in names for variable in marked)


def _pair_marked_with_plain(files: FilePair, used: Collection[str]) -> list[VariableColumns]:
    """Pair 'Q (observed)' with the output's 'Q', where a 'Q' beside it is an earlier run's."""
    names = [name for name in files.measured.names if is_marked_measured(name)]
    names = [name for name in names if name not in used and strip_measured_mark(name)]
    output_names = [
        output_name
        for name, output_name in files.find_shared_columns().items()
        if is_variable_name(name) and not is_marked_measured(name) and output_name not in used
    ]
    return _pair_by_quantity(files, names, output_names)


def guess_variables(
    join: RowJoin, taken: ColumnPairs, marked: Sequence[VariableColumns], assumed: list[str]
) -> list[VariableColumns]:
    """Return the variables.

    Args:
        join: How the rows pair.
        taken: The columns that have another role, such as the keys.
        marked: The variables that `find_marked_variables` found.
        assumed: The list to which each assumption is added.
    """
    files = join.files

    # 1. Columns that have one name on both sides.
    marked_columns = collect_columns(marked)
    shared = {
        name: output_name
        for name, output_name in files.find_shared_columns().items()
        if name not in taken and name not in marked_columns and output_name not in marked_columns
    }
    differing, copies = _sort_shared_columns(join, shared, bool(marked), assumed)
    if _holds_earlier_run(files, marked) and not files.is_one_source():
        if differing:
            assumed.append(
                f"{files.measured.origin} holds output too, so these are taken for an earlier "
                f"run's and not scored: {listing(variable.name for variable in differing)}."
            )
        differing, copies = [], []
    variables = [*marked, *differing]

    # 2. Columns whose names are alike but for marks and units.
    used = {*taken, *taken.values(), *shared, *shared.values(), *marked_columns}
    measured_left = _list_possible_variables(files.measured, used)
    output_left = _list_possible_variables(files.simulated, used)
    variables += _pair_by_quantity(files, measured_left, output_left)

    # 3. Failing those, the only columns that are left, or else the copies.
    if not variables:
        last = _pair_last_columns(measured_left, output_left)
        if last is not None:
            assumed.append(f"{last.simulated!r} is the only column left in the output to score.")
            variables = [last]
    if not files.is_one_source():
        if not variables and not measured_left:
            assumed.append("The output is meant to equal the measurements exactly, as it does.")
            variables = copies
        elif variables:
            variables += _keep_exact_hits(join, copies, assumed)

    if not variables:
        _refuse_unusable_columns(files)
        _refuse_stacked_quantities(files, measured_left)
        raise ask_user(
            f"cannot tell which column of {files.measured.origin} "
            f"({listing(measured_left or files.measured.names)}) to score against which of "
            f"{files.simulated.origin} ({listing(output_left or files.simulated.names)}). "
            "Pair them:",
            "  --variables MEASURED=SIMULATED",
            "  --variables REP1,REP2,REP3=SIMULATED    if several columns are replicates",
        )
    _refuse_rival_columns(files, variables, measured_left)
    return drop_unsimulated(join, variables, assumed)


def _refuse_rival_columns(
    files: FilePair, variables: Sequence[VariableColumns], names: Sequence[str]
) -> None:
    """Stop if 'Q (gauge)' would go unscored beside 'Q', which may then be an earlier run's."""
    scored = collect_columns(variables)
    rivals = {}
    for name in files.measured.select_columns(NUMBERS, names):
        stem, remark = split_remark(name)
        if name not in scored and may_name_source(remark):
            rivals[stem] = name
    for variable in variables:
        stem, remark = split_remark(variable.name)
        if stem in rivals and not remark:
            rival = VariableColumns([rivals[stem]], variable.simulated)
            others = [other.spell() for other in variables if other is not variable]
            raise ask_user(
                f"{files.measured.origin} has both {variable.name!r} and {rival.name!r}. Say which "
                "holds the measurements:",
                f"  --variables {join_words([rival.spell(), *others])}",
                f"  --variables {join_words([variable.spell(), *others])}",
            )


def refuse_dates_on_one_side(files: FilePair, variables: Sequence[VariableColumns]) -> None:
    """Stop at a variable that holds dates in one file, and numbers in the other."""
    for variable in variables:
        kinds = {
            files.measured.classify(variable.measured[0]): files.measured.origin,
            files.simulated.classify(variable.simulated): files.simulated.origin,
        }
        numbers = [kinds[kind] for kind in NUMBERS if kind in kinds]
        if "date" in kinds and numbers:
            others = [other.spell() for other in variables if other is not variable]
            way_out = [f"  --variables {join_words(others)}"] if others else []
            raise ask_user(
                f"{variable.name!r} holds dates in {kinds['date']}, but numbers in {numbers[0]}. "
                "Give both as dates or both as numbers, or name the variables without it.",
                *way_out,
            )


def _refuse_unusable_columns(files: FilePair) -> None:
    """Stop at a shared column that is empty, or that some file of a pattern lacks."""
    for name, output_name in files.find_shared_columns().items():
        if files.measured.classify(name) == "empty" and is_variable_name(name):
            raise ask_user(
                f"{files.measured.origin} has no value in {name!r}, and nothing else to score. "
                "Fill it in, or pair other columns with --variables MEASURED=SIMULATED."
            )
        for file, column in ((files.measured, name), (files.simulated, output_name)):
            if file.classify(column) == "partial":
                # Its error names the file.
                file.read_numbers(column)


def _refuse_stacked_quantities(files: FilePair, value_columns: Sequence[str]) -> None:
    """Stop at measurements that name the output's columns in their rows."""
    measured = files.measured
    if len(value_columns) != 1:
        return
    for name in measured.select_columns(["text"], measured.names):
        for label in label_texts(measured.read_labels(name)):
            output_name = files.simulated.table.find(label)
            if output_name:
                raise ask_user(
                    f"{measured.origin} has a row for each quantity, which {name!r} names, and "
                    f"{files.simulated.origin} has a column for each. Choose one:",
                    f"  --measured-with {quote_word(f'where={name}:{label}')} "
                    f"--variables {quote_word(f'{value_columns[0]}={output_name}')}",
                )


def _keep_exact_hits(
    join: RowJoin, copies: Sequence[VariableColumns], assumed: list[str]
) -> list[VariableColumns]:
    """Return the columns that are equal on both sides, unless they are plainly inputs.

    A model may well hit every date or count. To gate an input by mistake hides nothing, and to
    leave out a result does.
    """
    hits = []
    inputs = []
    date_parts = join.files.measured.table.list_date_parts()
    for copy in copies:
        if copy.name in date_parts:
            continue
        measured, _ = join.pair_values(copy.name, copy.simulated)
        is_beyond_chance = len(np.unique(measured[measured % 1 != 0])) > _MOST_DECIMALS_HIT
        if (
            is_beyond_chance
            or has_role(copy.name, "input", "coordinate")
            or is_marked_measured(copy.name)
        ):
            inputs.append(copy.name)
        else:
            hits.append(copy)
    if inputs:
        assumed.append(
            f"Equal on both sides, so taken for inputs and not scored: {listing(inputs)}."
        )
    if hits:
        names = listing(hit.name for hit in hits)
        assumed.append(f"Equal on both sides, and scored so that they stay so: {names}.")
    return hits


def _sort_shared_columns(
    join: RowJoin, shared: ColumnPairs, has_others: bool, assumed: list[str]
) -> tuple[list[VariableColumns], list[VariableColumns]]:
    """Return the possible variables that differ between the sides, and those that are copies.

    Args:
        join: How the rows pair.
        shared: The columns that have one name on both sides.
        has_others: Whether some variables are known already.
        assumed: The list to which each assumption is added.
    """
    differing = []
    copies = []
    differing_labels = []
    for name, output_name in shared.items():
        variable = VariableColumns([name], output_name)
        if is_variable_name(name) and _holds_values(join.files, variable):
            if _is_copy(join, variable):
                copies.append(variable)
            else:
                differing.append(variable)
        elif join.files.has_numbers_in_both(name, output_name) and not _is_copy(join, variable):
            differing_labels.append(name)
    # Two files may round the place of a site differently.
    coordinates = [each for each in differing if has_role(each.name, "coordinate")]
    if len(coordinates) < len(differing) or has_others:
        differing = [each for each in differing if each not in coordinates]
        differing_labels += [each.name for each in coordinates]
    if differing_labels:
        listed = listing(differing_labels)
        assumed.append(f"Taken for labels and not scored, though they differ: {listed}.")
    return differing, copies


def _list_possible_variables(file: InputFile, used: Collection[str]) -> list[str]:
    unused = [name for name in file.names if name not in used and is_variable_name(name)]
    with_values = set(file.select_columns(_VALUE_KINDS, unused))
    return [name for name in unused if name in with_values or file.has_limits(name)]


def _holds_values(files: FilePair, variable: VariableColumns) -> bool:
    measured_kind = files.measured.classify(variable.measured[0])
    if measured_kind == "text":
        # Text against numbers is a variable with cells such as '<0.1'.
        return files.simulated.classify(variable.simulated) in NUMBERS
    is_partial = files.simulated.classify(variable.simulated) == "partial"
    return measured_kind in _VALUE_KINDS and not is_partial


def _is_copy(join: RowJoin, variable: VariableColumns) -> bool:
    measured, simulated = join.pair_values(variable.name, variable.simulated)
    return len(measured) > 0 and np.allclose(measured, simulated, rtol=_COPY_TOLERANCE, atol=0)


def _pair_by_quantity(
    files: FilePair, names: Sequence[str], output_names: Sequence[str]
) -> list[VariableColumns]:
    """Pair the names that are the same but for marks and units, wherever that is one-to-one."""
    columns = _group_names(names, strip_measured_mark)
    replicates = _group_names(names, strip_replicate_mark)
    variables = []
    for quantity, outputs in _group_names(output_names, strip_simulated_mark).items():
        if len(outputs) > 1:
            continue
        # 'Q_obs' is preferred to a plain 'Q'.
        marked = [name for name in columns[quantity] if is_marked_measured(name)]
        candidates = marked or columns[quantity]
        if len(candidates) > 1:
            candidates = [name for name in candidates if _have_one_unit(files, name, outputs[0])]
        if len(replicates[quantity]) > 1:
            variables.append(VariableColumns(replicates[quantity], outputs[0]))
        elif len(candidates) == 1:
            variables.append(VariableColumns(candidates, outputs[0]))
    return variables


def _have_one_unit(files: FilePair, name: str, output_name: str) -> bool:
    unit = files.measured.table.units.get(name)
    output_unit = files.simulated.table.units.get(output_name)
    return bool(unit and output_unit and is_same_unit(unit, output_unit))


def _group_names(
    names: Iterable[str], find_quantity: Callable[[str], str | None]
) -> defaultdict[str | None, list[str]]:
    groups = defaultdict(list)
    for name in names:
        groups[find_quantity(name)].append(name)
    return groups


def _pair_last_columns(names: Sequence[str], output_names: Sequence[str]) -> VariableColumns | None:
    """Pair the output's only column with the only measured one, or with 'rep1', 'rep2'..."""
    if len(output_names) != 1:
        return None
    not_summaries = [name for name in names if not _is_summary_name(name)]
    if not_summaries:
        names = not_summaries
    replicates = [name for name in names if strip_replicate_mark(name) == ""]
    if len(replicates) > 1:
        return VariableColumns(replicates, output_names[0])
    if len(names) == 1 and not _are_plainly_different(names[0], output_names[0]):
        return VariableColumns(names, output_names[0])
    return None


def _are_plainly_different(name: str, output_name: str) -> bool:
    """Tell rain from a flow, and 'T (10 cm)' from 'T (20 cm)', though nothing else is left."""
    if has_role(name, "input") != has_role(output_name, "input"):
        return True
    numbers, output_numbers = (
        re.findall(r"\d+", split_remark(each)[1]) for each in (name, output_name)
    )
    return bool(numbers and output_numbers) and numbers != output_numbers


def _is_summary_name(name: str) -> bool:
    return any(strip_summary_mark(name, summary) is not None for summary in ("sd", "count"))


def drop_unsimulated(
    join: RowJoin, variables: list[VariableColumns], assumed: list[str]
) -> list[VariableColumns]:
    """Leave out what was never simulated where it was measured, unless that is everything."""
    kept = [
        variable for variable in variables if variable.has_own_output or _has_output(join, variable)
    ]
    if not kept:
        return variables
    dropped = [variable.name for variable in variables if variable not in kept]
    if dropped:
        assumed.append(f"Not scored, since no measurement of them has output: {listing(dropped)}.")
    return kept


def _has_output(join: RowJoin, variable: VariableColumns) -> bool:
    for name in variable.measured:
        _, simulated = join.pair_values(name, variable.simulated)
        if not np.isnan(simulated).all():
            return True
    return False
