"""Which output DSSAT itself sets against each measured code, and in which unit."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pytest_msd.cli.guessing.guessed_case import GuessedCase, VariableColumns
from pytest_msd.cli.guessing.input_file import NUMBERS, InputFile
from pytest_msd.cli.guessing.joining import FilePair
from pytest_msd.cli.source_flags import ask_user
from pytest_msd.errors import InputError, listing
from pytest_msd.tables.labels import label_texts
from pytest_msd.tables.roles import is_variable_name

# As DSSAT's READA and its cereal models read an A file. The first code that is simulated is taken.
_READ_AS = {
    "HWAH": ("HWAM", "HWAH"),
    "CWAH": ("CWAM", "CWAH"),
    "BWAH": ("BWAM", "VWAM", "BWAH"),
    "BWAM": ("BWAM", "VWAM"),
    "GWAM": ("GWAM", "HWAM"),
    "GWUM": ("GWUM", "HWUM"),
    "GN%M": ("GN%M", "HN%M"),
    "HN%M": ("HN%M", "GN%M"),
    "GNAM": ("GNAM", "HNAM"),
    "HNAM": ("HNAM", "GNAM"),
}
_SECOND_UNITS = {
    **dict.fromkeys(("HWUM", "GWUM", "HWUD", "GWGD"), (1000, "mg", "g")),
    **dict.fromkeys(("HIAM", "HIAD"), (100, "%", "fractions")),
}
"""Codes that DSSAT's files give in two units: their ratio, the smaller and the larger."""
_LARGEST_ERROR_FACTOR = 5
"""How far the ratio of the two sides may be from that of the units, and still be put down to it."""
_EVALUATIONS = {"summary.out": "Evaluate.OUT", "summary.csv": "evaluate.csv"}


class NotSimulated(InputError):
    """No output has a column for a measured code."""


def is_dssat_pair(files: FilePair) -> bool:
    """Tell whether these are A or T files, and one of DSSAT's outputs."""
    measured, simulated = files.measured, files.simulated
    formats = {measured.table.format, simulated.table.format}
    return formats == {"dssat"} and "RUNNO" not in measured.names and "RUNNO" in simulated.names


def list_measured_codes(measured: InputFile) -> list[str]:
    """Return the columns of A, T or STICS's .obs files that hold measurements."""
    names = [name for name in measured.names if name not in ("EXNAME", "usm")]
    names = list(filter(is_variable_name, names))
    return measured.select_columns((*NUMBERS, "date", "text", "faulty"), names)


def _find_evaluation(summary: str) -> str | None:
    """Return the Evaluate.OUT beside a Summary.OUT, which has quantities that the latter lacks."""
    name = _EVALUATIONS.get(Path(summary).name.lower())
    if name is None or not Path(summary).with_name(name).is_file():
        return None
    return Path(summary).with_name(name).as_posix()


def list_outputs(output: InputFile, name: str, may_look_beside: bool) -> list[InputFile]:
    """Return the output that the user named, and its evaluation if a code may need that."""
    if may_look_beside and name in _READ_AS and output.table.find(name):
        evaluation = _find_evaluation(output.source["path"])
        if evaluation:
            return [output, InputFile("simulated", {"path": evaluation})]
    return [output]


def guess_codes(
    guess: GuessedCase, files: FilePair, may_look_beside: bool
) -> list[VariableColumns]:
    """Return a variable for each measured code that can be scored, and note those that cannot."""
    variables = []
    for name in list_measured_codes(files.measured):
        outputs = list_outputs(files.simulated, name, may_look_beside)
        try:
            variable = pair_code(guess, files.measured, name, outputs)
        except NotSimulated:
            continue
        except InputError as error:
            guess.left_out[name] = f"{name} is left out: {error}"
            guess.assumed.append(guess.left_out[name])
        else:
            if variable.has_own_output or files.simulated.classify(variable.simulated) != "text":
                variables.append(variable)
    return variables


def explain_no_codes(guess: GuessedCase, files: FilePair) -> InputError:
    """Return the error for files that `guess_codes` finds nothing to score in."""
    reasons = " ".join(guess.left_out.values())
    return ask_user(
        f"no code of {files.measured.origin} ({listing(list_measured_codes(files.measured))}) can "
        f"be scored against {files.simulated.origin}. {reasons} Name another output, "
        "or the folder alone so that init looks in all of them, or pair the columns:",
        "  --variables MEASURED=SIMULATED",
    )


def pair_code(
    guess: GuessedCase, measured: InputFile, name: str, outputs: Sequence[InputFile]
) -> VariableColumns:
    """Return the variable of a measured code, and note what it assumes.

    Args:
        guess: Gets the notes.
        measured: The A or T files.
        name: The code.
        outputs: The case's own output, and then any others that may have the code.

    Raises:
        InputError: If the code cannot be scored. It is `NotSimulated` if no output has it.
    """
    output, column, code = _find_output(measured, name, outputs)
    if measured.classify(name) in NUMBERS and output.classify(column) == "date":
        raise InputError(
            "its days have no year. Put the experiment's X file beside its A file, or write them "
            "as YYDDD."
        )
    settings: dict[str, Any] = {}
    if output is not outputs[0]:
        settings["simulated"] = output.source["path"]
    if output.table.find(name) != column:
        settings["simulated_column"] = column
    settings |= propose_scale(guess, measured, name, output, column)
    if code != name:
        guess.assumed.append(
            f"{name} is scored against {column} of {output.origin}, since DSSAT reads it as {code}."
        )
    return VariableColumns([name], column, settings)


def _find_output(
    measured: InputFile, name: str, outputs: Sequence[InputFile]
) -> tuple[InputFile, str, str]:
    """Return the file and the column that simulate a measured code, and the code that it has."""
    codes = [
        code for code in _READ_AS.get(name, [name]) if not _are_both_measured(measured, name, code)
    ]
    found = []
    for code in codes:
        for output in outputs:
            # Summary.OUT's BWAH is what was taken off the field, which is usually nothing.
            is_removed = code == "BWAH" and len(codes) == len(_READ_AS[name])
            if _is_evaluation(output):
                column = output.table.find(f"{code}S")
            else:
                column = None if is_removed else output.table.find(code)
            if column and output.classify(column) != "empty":
                return output, column, code
            if column:
                found.append((output, column, code))
    if found:
        return found[0]
    if name == "BWAH" and outputs[0].table.find(name):
        raise InputError(
            "DSSAT reads it as BWAM, the by-product at maturity, which is in Evaluate.OUT. The "
            f"BWAH of {outputs[0].origin} is only what was removed from the field."
        )
    raise NotSimulated(f"it is not in {listing(output.origin for output in outputs)}.")


def _is_evaluation(output: InputFile) -> bool:
    """Tell whether a file has each variable twice, as simulated and as measured."""
    return output.table.format == "dssat" and "EXCODE" in output.names


def _are_both_measured(measured: InputFile, name: str, other: str) -> bool:
    """Tell whether some row has values under two codes, which then mean two things."""
    if other == name or other not in measured.names:
        return False
    if len(measured.select_columns(NUMBERS, [name, other])) < 2:
        return False
    has_both = ~np.isnan(measured.read_numbers(name) + measured.read_numbers(other))
    return bool(has_both.any())


def propose_scale(
    guess: GuessedCase, measured: InputFile, name: str, output: InputFile, column: str
) -> Mapping[str, float]:
    """Return the `scale` for a code whose sides differ by the ratio of its two units."""
    if name not in _SECOND_UNITS:
        return {}
    if measured.classify(name) not in NUMBERS or output.classify(column) not in NUMBERS:
        return {}
    ratio, small_unit, large_unit = _SECOND_UNITS[name]
    simulated = output.read_numbers(column)
    values = measured.read_numbers(name)
    experiments = measured.read_labels("EXNAME" if "EXNAME" in measured.names else "TRNO")
    by_scale: dict[float, str] = {}
    for code, experiment in enumerate(label_texts(experiments)):
        own = values[(experiments.codes == code) & (values > 0)]
        if len(own) and (simulated > 0).any():
            scale = _choose_scale(own.max() / np.nanmax(simulated), ratio)
            by_scale.setdefault(scale, experiment)
    if len(by_scale) > 1:
        raise InputError(
            f"it is in {small_unit} in {by_scale[max(by_scale)]}, and in {large_unit} in "
            f"{by_scale[min(by_scale)]}. Give the experiments one unit."
        )
    scale = next(iter(by_scale), 1)
    if scale == 1:
        return {}
    units = (small_unit, large_unit) if scale > 1 else (large_unit, small_unit)
    guess.assumed_scales[name] = (
        f"By its size, {name} is measured in {units[0]} and simulated in {units[1]} "
        f"(scale: {scale:g})."
    )
    return {"scale": scale}


def _choose_scale(size_ratio: float, unit_ratio: int) -> float:
    if size_ratio > unit_ratio / _LARGEST_ERROR_FACTOR:
        return unit_ratio
    if size_ratio < _LARGEST_ERROR_FACTOR / unit_ratio:
        return 1 / unit_ratio
    return 1
