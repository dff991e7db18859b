"""Noticing that one file has a column for each site, where the other has a column of sites."""

from collections.abc import Sequence
from typing import Any

from pytest_msd.cli.guessing.guessed_case import GuessedCase
from pytest_msd.cli.guessing.input_file import NUMBERS, ColumnKind, InputFile
from pytest_msd.cli.guessing.joining import FilePair
from pytest_msd.cli.source_flags import ask_user
from pytest_msd.errors import listing
from pytest_msd.spelling import NUMBER, loose_form
from pytest_msd.tables.labels import label_texts
from pytest_msd.tables.roles import has_role, is_key_name, is_time_name
from pytest_msd.tables.wide import find_kept_columns, remove_unit

_MOST_LABELS = 20_000
"""A column with more values than a table can have columns is not their names."""


def stack_wide_file(
    guess: GuessedCase, files: FilePair, named_variables: Sequence[str] | None
) -> FilePair:
    """Return the files, with `wide` given to one whose headings are labels of the other."""
    if "wide" in files.measured.source or "wide" in files.simulated.source:
        return files
    if files.is_one_source():
        return files
    layout = _find_layout("measured", files.measured, files.simulated, named_variables)
    if layout:
        _assume_layout(guess, files.measured, layout)
        return FilePair(InputFile("measured", files.measured.source), files.simulated)
    layout = _find_layout("simulated", files.simulated, files.measured, named_variables)
    if layout:
        _assume_layout(guess, files.simulated, layout)
        return FilePair(files.measured, InputFile("simulated", files.simulated.source))
    return files


def _assume_layout(guess: GuessedCase, file: InputFile, layout: dict[str, Any]) -> None:
    file.source["wide"] = layout
    guess.assumed.append(
        f"{file.origin} has a column of {layout['value']} for each {layout['key']} (wide)."
    )


def _find_layout(
    side: str, wide: InputFile, long: InputFile, named_variables: Sequence[str] | None
) -> dict[str, Any] | None:
    if wide.table.format == "netcdf" or long.table.format == "netcdf":
        return None
    own_names = [name for name in wide.names if not long.table.find(name)]
    headings = {loose_form(remove_unit(wide.table, name)): name for name in own_names}
    if len(headings) < 2:
        return None
    others = [name for name in long.names if not wide.table.find(name)]
    # Stacking different quantities would score them as one.
    others = [name for name in others if not has_role(name, "quantity")]
    kinds: list[ColumnKind] = ["text"]
    if any(map(NUMBER.fullmatch, headings)):
        kinds += NUMBERS
    for key in long.select_columns(kinds, others):
        if long.classify(key) != "text" and not long.has_few_values(key):
            continue
        labels = long.read_labels(key)
        if len(labels.values) > _MOST_LABELS:
            continue
        forms = {loose_form(text) for text in label_texts(labels)}
        stacked = {headings[form] for form in forms & headings.keys()}
        if len(stacked) >= 2:
            value = _choose_value(side, wide, long, key, named_variables)
            return {"key": key, "value": value} | _choose_kept(wide, own_names, stacked)
    return None


def _choose_value(
    side: str, wide: InputFile, long: InputFile, key: str, named_variables: Sequence[str] | None
) -> str:
    """Return the column of the long file that the cells of the wide one stand for."""
    if named_variables and len(named_variables) == 1 and "=" not in named_variables[0]:
        return long.require_column(named_variables[0])
    candidates = [
        name
        for name in long.names
        if name != key
        and not (wide.table.find(name) or is_key_name(name) or has_role(name, "serial"))
    ]
    values = long.select_columns((*NUMBERS, "date"), candidates)
    if len(values) != 1:
        raise ask_user(
            f"{wide.origin} has a column for each {key}, but does not say what they hold: "
            f"{listing(values or long.names)}. Name it:",
            f"  --{side}-with wide=key:{key} --{side}-with wide=value:COLUMN",
        )
    return values[0]


def _choose_kept(wide: InputFile, own_names: Sequence[str], stacked: set[str]) -> dict[str, Any]:
    """Keep the columns that the other file has too, and those that plainly hold no values."""
    kept = []
    for name in wide.names:
        holds_values = wide.classify(name) in (*NUMBERS, "empty", "faulty") or wide.has_limits(name)
        is_site = name in own_names and holds_values and not is_time_name(name)
        if name not in stacked and not is_site:
            kept.append(name)
    if kept == find_kept_columns(wide.table, ()):
        return {}
    return {"keep": kept}
