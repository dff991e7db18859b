"""Gating every experiment in a simulator's folder, and telling what has to be left out."""

from pathlib import Path
from typing import Any

import numpy as np

from pytest_msd.cli.guessing.advice import place_in_flags
from pytest_msd.cli.guessing.dssat import NotSimulated, list_measured_codes, pair_code
from pytest_msd.cli.guessing.first_check import find_least_percent_matched
from pytest_msd.cli.guessing.folder_layouts import FolderCase, find_folder_cases
from pytest_msd.cli.guessing.guessed_case import GuessedCase
from pytest_msd.cli.guessing.input_file import NUMBERS, InputFile
from pytest_msd.cli.guessing.special_values import assume_lateness
from pytest_msd.cli.source_flags import ask_user
from pytest_msd.config import parse_case
from pytest_msd.engine.check import make_check
from pytest_msd.errors import InputError, listing, plural
from pytest_msd.outcome import Request
from pytest_msd.pairing.protocol import Paired
from pytest_msd.results import Counts
from pytest_msd.spelling import loose_form
from pytest_msd.tables.labels import cross_labels, label_texts
from pytest_msd.tables.table import Table

_HOLD_DAYS = 30
"""How long after the simulated season a sample may be, and still be of its last day."""
_MOST_LISTED = 200


def guess_folder(folder: Path, output_folder: Path) -> tuple[dict[str, GuessedCase], list[str]]:
    """Work out the cases of a DSSAT crop's folder or a STICS workspace.

    Returns:
        The cases by their names, and a sentence for each that has nothing to gate.
    """
    guesses = {}
    remarks = []
    for layout in find_folder_cases(folder, output_folder):
        if not layout.outputs:
            remarks.append(
                f"{layout.measured} is left out: {output_folder} has no {layout.wanted_output}."
            )
            continue
        guess = _guess_case(layout)
        if guess.mapping["variables"]:
            guesses[layout.name] = guess
        else:
            remarks += [f"{layout.measured} has nothing to gate.", *guess.assumed]
    if not guesses:
        raise ask_user(
            " ".join(remarks) + " Run the model first, or name the folder of its output second."
        )
    return guesses, remarks


def _guess_case(layout: FolderCase) -> GuessedCase:
    measured = InputFile("measured", {"path": layout.measured})
    outputs = [InputFile("simulated", {"path": path}, measured=measured) for path in layout.outputs]
    measured = measured.settle_century(outputs[:1])
    guess = GuessedCase(
        {
            "measured": {"path": layout.measured},
            "simulated": {"path": layout.outputs[0]},
            "keys": layout.keys,
            "groups": layout.keys[:1],
        }
    )
    if "date" in layout.keys and not measured.table.find("date"):
        if not measured.table.find("DAP"):
            guess.assumed.append("It has neither a DATE nor a DAP.")
            guess.mapping["variables"] = {}
            return guess
        guess.mapping |= {"keys": [*layout.keys[:-1], "DAP"], "time": "DAP"}
        guess.assumed.append("Samples have no date, and pair by their days after planting (DAP).")
    if "date" in layout.keys:
        # Even if no sample needs it today. A later version that matures a day sooner would
        # leave the final harvest unmatched, and no reason can accept that.
        hold = _HOLD_DAYS if "time" in guess.mapping else f"{_HOLD_DAYS}d"
        guess.mapping["interpolate"] = {"hold": hold}
    _note_experiments(guess, measured, outputs[0].table, layout.keys[0])

    names = list_measured_codes(measured)
    if _has_repeats(measured, guess.mapping["keys"], names):
        guess.mapping["replicate"] = "rows"
        guess.assumed.append("Rows with the same keys are replicates.")

    variables: dict[str, dict[str, Any]] = {}
    counts = []
    absent = []
    for name in names:
        try:
            settings = dict(pair_code(guess, measured, name, outputs).settings)
            counts.append(_settle_variable(guess, name, settings))
        except NotSimulated:
            absent.append(name)
        except InputError as error:
            guess.assumed.append(f"{name} is left out: {str(error).splitlines()[0]}")
        else:
            variables[name] = settings
    guess.assumed += guess.assumed_scales.values()
    if absent:
        guess.assumed.append(f"Measured, but in no output: {listing(absent, _MOST_LISTED)}.")
    _note_coverage(guess, dict(zip(variables, counts, strict=True)))
    guess.mapping["variables"] = variables
    return guess


def _note_experiments(guess: GuessedCase, measured: InputFile, output: Table, key: str) -> None:
    column = output.require(key)
    simulated = {loose_form(text) for text in label_texts(output.read([column]).labels[column])}
    experiments = label_texts(measured.read_labels(key))
    lacking = [name for name in experiments if loose_form(name) not in simulated]
    guess.assumed.append(
        f"{measured.origin} has {plural(len(experiments), 'experiment')}, of which "
        f"{output.origin} has {len(experiments) - len(lacking)}."
    )
    if lacking:
        guess.assumed.append(f"Measured, but not run: {listing(lacking, _MOST_LISTED)}.")


def _has_repeats(measured: InputFile, keys: list[str], names: list[str]) -> bool:
    """Tell whether any variable has two values at one point."""
    points, _ = cross_labels([measured.read_labels(key) for key in keys])
    for name in measured.select_columns((*NUMBERS, "date"), names):
        own_points = points[~np.isnan(measured.read_numbers(name))]
        if len(np.unique(own_points)) < len(own_points):
            return True
    return False


def _settle_variable(guess: GuessedCase, name: str, settings: dict[str, Any]) -> Counts:
    """Add to a variable's settings what more of its points need, and count those points.

    Raises:
        InputError: If it cannot be gated.
    """
    if "interpolate" in guess.mapping and not _can_hold(guess, name, settings):
        settings["interpolate"] = "off"
    paired = _pair_alone(guess, name, settings)
    if paired.dated and paired.faults.not_finite and paired.points:
        scores = paired.points.scores
        largest_error = abs(scores.simulated - scores.sample.measured).max()
        never = paired.faults.not_finite.size
        settings["if_never"] = assume_lateness(guess, name, never, largest_error)
        paired = _pair_alone(guess, name, settings)
    assert paired.counts is not None
    if paired.faults.not_finite:
        points = plural(paired.faults.not_finite.size, "measured point")
        raise InputError(
            f"the output has no value at {points}, such as {paired.faults.not_finite.examples()}."
        )
    if not paired.counts.matched:
        raise InputError("no measurement of it has a row of output.")
    return paired.counts


def _can_hold(guess: GuessedCase, name: str, settings: dict[str, Any]) -> bool:
    """Tell whether a variable's series have one value to hold at each end that is needed."""
    try:
        return not _pair_alone(guess, name, settings).faults.not_finite
    except InputError:
        return False


def _pair_alone(guess: GuessedCase, name: str, settings: dict[str, Any]) -> Paired:
    mapping = guess.mapping | {"variables": {name: settings}}
    case = parse_case("trial run", mapping, Path(), gated=False, place=place_in_flags)
    return make_check(case, None, Request()).judgements[name].evidence.paired


def _note_coverage(guess: GuessedCase, counts: dict[str, Counts]) -> None:
    """Say what is held, and excuse the measurements that have no output."""
    held = sum(count.held for count in counts.values())
    if held:
        guess.assumed.append(
            f"{plural(held, 'sample')} from up to {_HOLD_DAYS}d outside the simulated season "
            "take its first or last value (hold)."
        )
    lacking = [
        f"{name} {count.points - count.matched} of {count.points}"
        for name, count in counts.items()
        if count.matched < count.points
    ]
    if lacking:
        share = f"{find_least_percent_matched(list(counts.values())):g}%"
        guess.mapping["min_matched"] = share
        guess.assumed.append(
            f"Measurements with no output are excused (min_matched: {share}): "
            f"{listing(lacking, _MOST_LISTED)}."
        )
