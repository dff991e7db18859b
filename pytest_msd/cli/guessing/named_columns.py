"""The columns that the user names with --keys and --variables."""

from dataclasses import replace

from pytest_msd.cli.guessing.dssat import (
    NotSimulated,
    is_dssat_pair,
    list_outputs,
    pair_code,
    propose_scale,
)
from pytest_msd.cli.guessing.guessed_case import GuessedCase, VariableColumns
from pytest_msd.cli.guessing.joining import FilePair
from pytest_msd.cli.source_flags import ask_user
from pytest_msd.errors import InputError
from pytest_msd.shell import quote_word


def parse_columns(files: FilePair, text: str) -> VariableColumns:
    """Read NAME, MEASURED=SIMULATED or REP1,REP2=SIMULATED."""
    table = files.measured.table
    # A column's own name may hold '=' or ',', so the text is split only if it names none.
    if table.find(text):
        name, output_name = text, ""
    else:
        name, _, output_name = text.partition("=")
    names = [name]
    if output_name and not table.find(name):
        names = name.split(",")
    elif "," in name and not table.find(name) and all(map(table.find, name.split(","))):
        raise ask_user(
            f"{text!r} is several columns. Put spaces between them or, if they are replicates, "
            f"name their output: {quote_word(f'{text}=COLUMN')}"
        )
    measured = [files.measured.require_column(each_name) for each_name in names]
    try:
        return VariableColumns(measured, files.simulated.require_column(output_name or name))
    except InputError as error:
        if output_name:
            raise
        raise ask_user(
            f"{error} If it has another name there, write {quote_word(f'{name}=COLUMN')}."
        ) from None


def parse_variable(
    guess: GuessedCase, files: FilePair, text: str, has_one_output: bool
) -> VariableColumns:
    """Read a variable. One of DSSAT's codes pairs as in DSSAT, unless its output is named too."""
    if not is_dssat_pair(files):
        return parse_columns(files, text)
    name = files.measured.table.find(text)
    if name:
        outputs = list_outputs(files.simulated, name, may_look_beside=has_one_output)
        try:
            return pair_code(guess, files.measured, name, outputs)
        except NotSimulated:
            # The error that follows suggests the names that the output has.
            pass
        except InputError as error:
            raise ask_user(f"{name} cannot be scored: {error}") from None
    variable = parse_columns(files, text)
    scale = propose_scale(
        guess, files.measured, variable.measured[0], files.simulated, variable.simulated
    )
    return replace(variable, settings=scale)
