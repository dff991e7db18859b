"""The steps from two files, and whatever the user has said, to a case."""

from argparse import Namespace
from collections.abc import Sequence
from typing import Any

import numpy as np

from pytest_msd.cli.guessing.conversions import settle_units
from pytest_msd.cli.guessing.dssat import (
    explain_no_codes,
    guess_codes,
    is_dssat_pair,
    list_measured_codes,
)
from pytest_msd.cli.guessing.grids import guess_from_grids
from pytest_msd.cli.guessing.groups import propose_groups
from pytest_msd.cli.guessing.guessed_case import (
    GuessedCase,
    VariableColumns,
    collect_columns,
    explain_self_comparison,
)
from pytest_msd.cli.guessing.input_file import NUMBERS, InputFile
from pytest_msd.cli.guessing.joining import FilePair, RowJoin, join_rows
from pytest_msd.cli.guessing.keys import guess_keys, refuse_repeated_output
from pytest_msd.cli.guessing.label_conflicts import NoSharedTime
from pytest_msd.cli.guessing.named_columns import parse_columns, parse_variable
from pytest_msd.cli.guessing.periods import align_rows, settle_resample
from pytest_msd.cli.guessing.places import (
    Depths,
    find_depths,
    leave_out_spin_up,
    list_keys,
    settle_interpolation,
)
from pytest_msd.cli.guessing.replicates import RepeatedRows, find_summary_columns
from pytest_msd.cli.guessing.special_values import propose_special_keys, propose_wrap
from pytest_msd.cli.guessing.stations import open_output_part
from pytest_msd.cli.guessing.variables import (
    drop_unsimulated,
    find_marked_variables,
    guess_variables,
    refuse_dates_on_one_side,
)
from pytest_msd.cli.guessing.wide import stack_wide_file
from pytest_msd.cli.source_flags import read_source_settings
from pytest_msd.errors import listing
from pytest_msd.tables.roles import has_role
from pytest_msd.text import wrap

_MOST_UNUSED_LISTED = 20

_Settings = dict[str, dict[str, Any]]
"""The keys of each variable in msd.yaml."""


def guess_case(options: Namespace, measured: str, simulated: str, gate: bool) -> GuessedCase:
    """Work out a case from the dimensions of two grids, or else from the rows of two tables.

    Args:
        options: The flags of `add_pairing_flags`.
        measured: The path of the measurements.
        simulated: The path of the output.
        gate: Whether the case will be written to msd.yaml. Only then are replicates, members and
            groups assumed, since the user can check them there.
    """
    guess = GuessedCase(
        {
            "measured": read_source_settings(measured, options.measured_with),
            "simulated": read_source_settings(simulated, options.simulated_with),
        }
    )
    if guess_from_grids(guess, options, gate) is None:
        _guess_from_rows(guess, options, gate)
    else:
        for name, (unit, _) in guess.stated_units.items():
            guess.mapping["variables"][name] |= propose_wrap(guess, name, unit)
    settle_units(guess, options)
    return guess


def format_assumptions(guess: GuessedCase) -> list[str]:
    """Return what was assumed, as the lines of a list."""
    return [line for sentence in guess.assumed for line in wrap(sentence, "- ")]


def _guess_from_rows(guess: GuessedCase, options: Namespace, gate: bool) -> None:
    measured = InputFile("measured", guess.mapping["measured"])
    # The keys come next in msd.yaml, though their names are settled late.
    guess.mapping["keys"] = []
    output = open_output_part(guess, options, measured)
    simulated = InputFile("simulated", guess.mapping["simulated"], output.table, measured)
    files = FilePair(measured.settle_century([simulated]), simulated)
    files = stack_wide_file(guess, files, options.variables)
    files.measured.drop_rows_without_values()
    for key in ("replicate", "members", "groups", "min_matched"):
        if getattr(options, key):
            guess.mapping[key] = getattr(options, key)

    resampling = align_rows(guess, files, options)

    # 1. Set aside what is plainly a variable, so that it is not taken for a key.
    # Several outputs cannot all be served by one file beside the first.
    has_one_output = gate or len(options.simulated) == 1
    named_variables = [
        parse_variable(guess, files, text, has_one_output) for text in options.variables or ()
    ]
    plain_variables = named_variables or _find_plain_variables(guess, files, has_one_output)

    # 2. Pair the rows.
    runs = _settle_members(guess, files, gate)
    depths = find_depths(files, options)
    keys = _settle_keys(guess, files, options.keys, output.station_keys, depths)
    interpolates = bool(options.max_gap or options.hold)
    join = _settle_join(guess, files, keys, plain_variables, runs, interpolates)
    guess.join = join

    # 3. Choose the variables, and see whether their measurements have replicates.
    variables = named_variables or _settle_variables(guess, join, plain_variables)
    _refuse_self_comparison(files, variables)
    refuse_dates_on_one_side(files, variables)
    settings = {variable.name: _build_settings(guess, files, variable) for variable in variables}
    _settle_replicates(guess, join, variables, settings, gate)
    for variable in variables:
        settings[variable.name] |= propose_special_keys(guess, join, variable)

    # 4. Name the keys, and find the time and the groupings among them.
    _name_keys_alike(guess, join)
    _settle_time(guess, join, is_needed=interpolates and depths is None)
    settle_interpolation(guess, join, depths, options)
    if gate and not options.groups:
        guess.assume_groups(propose_groups(guess.mapping["keys"], join))

    guess.mapping["variables"] = settings
    leave_out_spin_up(guess, join, [each for each in variables if not each.has_own_output])
    settle_resample(guess, resampling, options)
    if not named_variables:
        _note_unused_columns(guess, join, variables)


def _find_plain_variables(
    guess: GuessedCase, files: FilePair, has_one_output: bool
) -> list[VariableColumns]:
    if is_dssat_pair(files):
        return guess_codes(guess, files, may_look_beside=has_one_output)
    return find_marked_variables(files)


def _settle_members(guess: GuessedCase, files: FilePair, gate: bool) -> int:
    """Find the runs of a stochastic model, and return how many there are."""
    output = files.simulated
    if "members" in guess.mapping:
        column = output.table.require(guess.mapping["members"])
        return max(len(output.read_labels(column).values), 1)
    if not gate:
        return 1
    candidates = [
        name
        for name in output.names
        if has_role(name, "member") and not files.measured.table.find(name)
    ]
    for name in output.select_columns(("whole", "text"), candidates):
        _, rows_per_run = np.unique(output.read_labels(name).codes, return_counts=True)
        runs = len(rows_per_run)
        # Every run has as many rows, which is not so if 'seed' is a yield.
        if runs > 1 and rows_per_run.min() == rows_per_run.max() > 1:
            guess.mapping["members"] = name
            guess.assumed.append(f"{name!r} tells apart {runs} runs of a stochastic model.")
            return runs
    return 1


def _settle_keys(
    guess: GuessedCase,
    files: FilePair,
    named_keys: Sequence[str] | None,
    station_keys: Sequence[str],
    depths: Depths | None,
) -> dict[str, str] | None:
    """Return the keys that the user named, or that stations or depths call for. Otherwise None."""
    if named_keys:
        keys = {}
        for text in named_keys:
            if depths and text == depths.measured:
                keys[text] = depths.simulated
            else:
                columns = parse_columns(files, text)
                keys[columns.name] = columns.simulated
        if depths:
            keys.setdefault(depths.measured, depths.simulated)
        return keys
    if not station_keys and depths is None:
        return None
    keys = list_keys(files, station_keys, depths)
    guess.note_pairs("Rows are paired on", keys)
    return keys


def _settle_join(
    guess: GuessedCase,
    files: FilePair,
    keys: dict[str, str] | None,
    variables: Sequence[VariableColumns],
    runs: int,
    interpolates: bool,
) -> RowJoin:
    """Pair the rows on these keys, or else on guessed ones."""
    if not keys:
        not_keys = collect_columns(variables)
        if is_dssat_pair(files):
            # A treatment's name is typed afresh in each file, and its number is what counts.
            not_keys.update(list_measured_codes(files.measured))
        try:
            keys = guess_keys(files, not_keys, runs)
        except NoSharedTime:
            if not interpolates:
                raise
            keys = list_keys(files, (), None)
        guess.note_pairs("Rows are paired on", keys)
    join = join_rows(files, keys)
    refuse_repeated_output(join, runs)
    return join


def _settle_variables(
    guess: GuessedCase, join: RowJoin, marked: Sequence[VariableColumns]
) -> list[VariableColumns]:
    taken = dict(join.keys)
    for role in ("replicate", "members"):
        if role in guess.mapping:
            column = guess.mapping[role]
            taken[column] = column
    marked = [variable for variable in marked if variable.name not in taken]
    if not is_dssat_pair(join.files):
        variables = guess_variables(join, taken, marked, guess.assumed)
    elif marked:
        variables = drop_unsimulated(join, marked, guess.assumed)
    else:
        raise explain_no_codes(guess, join.files)
    described = ", ".join(variable.describe() for variable in variables)
    guess.assumed.append(f"The variables are: {described}.")
    return variables


def _refuse_self_comparison(files: FilePair, variables: Sequence[VariableColumns]) -> None:
    for variable in variables:
        if variable.simulated in variable.measured and files.is_one_source():
            raise explain_self_comparison(variable.simulated)


def _build_settings(
    guess: GuessedCase, files: FilePair, variable: VariableColumns
) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    if len(variable.measured) > 1:
        settings["measured_column"] = list(variable.measured)
    elif files.simulated.table.find(variable.name) != variable.simulated:
        settings["simulated_column"] = variable.simulated
    measured_unit = files.measured.table.units.get(variable.measured[0])
    simulated_unit = files.simulated.table.units.get(variable.simulated)
    if files.measured.classify(variable.measured[0]) != "date":
        guess.stated_units[variable.name] = (measured_unit, simulated_unit)
    return settings | dict(variable.settings)


def _settle_replicates(
    guess: GuessedCase,
    join: RowJoin,
    variables: Sequence[VariableColumns],
    settings: _Settings,
    gate: bool,
) -> None:
    """Take rows with the same keys for replicates or, if there are none, look for an SD and n."""
    columns = [name for variable in variables for name in variable.measured]
    repeated = RepeatedRows(join.files.measured, join.points, columns)
    if not repeated.point_count:
        for variable in variables:
            summaries = find_summary_columns(join.files, variable.name, alone=len(columns) == 1)
            if summaries:
                settings[variable.name] |= summaries
                guess.assumed.append(
                    f"Each {variable.name} is a mean of {summaries['count']!r} replicates, with "
                    f"the SD {summaries['sd']!r}."
                )
    elif "replicate" not in guess.mapping:
        replicate = repeated.find_replicate_column(used={*join.keys, *columns})
        if not gate:
            raise repeated.ask("Name all the keys or, if these are replicates, add:", replicate)
        guess.mapping["replicate"] = replicate
        subject = "No column" if replicate == "rows" else repr(replicate)
        guess.assumed.append(
            f"Rows with the same keys, at {repeated.point_count} of {join.points.size} "
            f"points, are replicates. {subject} tells them apart."
        )


def _name_keys_alike(guess: GuessedCase, join: RowJoin) -> None:
    """List the keys, and rename those that the files name differently: a case has one name."""
    measured = join.files.measured.table
    simulated = join.files.simulated.table
    for name, output_name in join.keys.items():
        if simulated.find(name) == output_name:
            guess.mapping["keys"].append(name)
        elif output_name in simulated.derived and (
            name not in measured.derived or simulated.find(name)
        ):
            # A date that was made from its parts keeps its name.
            guess.rename_column("measured", name, output_name)
            guess.mapping["keys"].append(output_name)
        else:
            guess.rename_column("simulated", output_name, name)
            guess.mapping["keys"].append(name)


def _settle_time(guess: GuessedCase, join: RowJoin, is_needed: bool) -> None:
    """Name a time that holds no dates, so that a lag can be seen and gaps can be bridged."""
    measured = join.files.measured
    keys = guess.mapping["keys"]
    key_of_column = dict(zip(join.keys, keys, strict=True))
    numeric_columns = measured.select_columns(NUMBERS, join.keys)
    times = [key_of_column[name] for name in numeric_columns if has_role(name, "moment")]
    has_dates = bool(measured.select_columns(["date"], join.keys))
    if not has_dates and (times or is_needed):
        time = times[-1] if times else keys[-1]
        guess.mapping["time"] = time
        guess.assumed.append(f"{time!r} orders each series in time.")


def _note_unused_columns(
    guess: GuessedCase, join: RowJoin, variables: Sequence[VariableColumns]
) -> None:
    measured = join.files.measured
    used = {*join.keys, guess.mapping.get("replicate"), *collect_columns(variables)}
    used.update(guess.left_out)
    for settings in guess.mapping["variables"].values():
        used |= {settings.get("sd"), settings.get("count"), settings.get("since")}
        used |= set(settings.get("where", ()))
    candidates = [
        name
        for name in measured.names
        if name not in used
        and name not in measured.table.derived
        and not join.files.simulated.table.find(name)
    ]
    unused = measured.select_columns(("text", *NUMBERS, "date", "faulty", "partial"), candidates)
    partial = [
        name
        for name, output_name in join.files.find_shared_columns().items()
        if "partial" in (measured.classify(name), join.files.simulated.classify(output_name))
    ]
    if partial:
        guess.assumed.append(f"In only some of the files, and so not used: {listing(partial)}.")
    if unused:
        listed = listing(unused, _MOST_UNUSED_LISTED)
        guess.assumed.append(f"Measured, but not in the output: {listed}.")
