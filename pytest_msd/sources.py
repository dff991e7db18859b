"""Opening the two tables of a case."""

import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path

from msgspec.structs import replace

from pytest_msd.cases.case import Case, Source, Variable
from pytest_msd.errors import InputError, prefix_errors
from pytest_msd.formats import as_table, open_table
from pytest_msd.formats.row_kinds import select_doubtful_labels
from pytest_msd.pairing.selection import find_selected_rows
from pytest_msd.tables.export import columns_of
from pytest_msd.tables.options import ReadOptions
from pytest_msd.tables.table import Array, Batch, Table

_DAY_SECONDS = 24 * 60 * 60


def open_measured(case: Case) -> Table:
    """Open a case's measurements."""
    table = open_table(case.measured.path, ReadOptions.of(case.measured), case.folder)
    if table.format != "netcdf":
        return table
    # Cases that have only tables do not pay for importing the grids.
    from pytest_msd.grids.case_tables import narrow_to_variables

    return narrow_to_variables(case, table, _measured_column_names(case))


def open_simulated(case: Case, output: object, measured: Table) -> Table:
    """Take the output that a test passed, or with None open the one that the case names."""
    table = _open_output(case, output, _find_row_labels(case, measured))
    if table.format != "netcdf":
        return table
    from pytest_msd.grids.case_tables import (
        narrow_to_variables,
        require_same_cells,
        require_single_profiles,
    )

    columns = [variable.simulated_column for variable in case.variables]
    narrowed = narrow_to_variables(case, table, columns)
    narrowed.paths = table.paths
    require_single_profiles(case, narrowed)
    if case.nearest is None:
        require_same_cells(case, measured, narrowed)
    return narrowed


def settle_century(case: Case, measured: Table, simulated: Table) -> Table:
    """Return the measurements, with DSSAT's two-digit years in the century of the output."""
    if measured.format != "dssat":
        return measured
    from pytest_msd.formats.simulators.dssat_dates import find_early_years

    try:
        keys = [measured.require(key) for key in case.keys]
        names = [measured.require(variable.measured_columns[0]) for variable in case.variables]
        own = measured.read(keys, names)
        output_keys = [
            simulated.require(key) for key in keys if own.labels[key].values.dtype.kind == "M"
        ]
        events = [
            simulated.require(variable.simulated_column)
            for variable, name in zip(case.variables, names, strict=True)
            if own.numbers[name].dtype.kind == "M"
        ]
        years = find_early_years(
            _list_columns([own]), _list_columns(simulated.batches(output_keys, events))
        )
    except InputError:
        # Pairing reports it, with the place in msd.yaml.
        return measured
    if not years:
        return measured
    options = ReadOptions.of(case.measured)._replace(early_years=years)
    return open_table(case.measured.path, options, case.folder)


def _list_columns(batches: Iterable[Batch]) -> Iterator[Array]:
    for batch in batches:
        for labels in batch.labels.values():
            yield labels.values
        yield from batch.numbers.values()


def split_by_output(case: Case, output: object) -> list[tuple[Case, object]]:
    """Return the part of a case that each output serves, with what to pass to `open_simulated`.

    Args:
        case: Some of its variables may have a `simulated` of their own.
        output: What a test passed, or None. It serves the variables that have none.
    """
    by_source: dict[Source | None, list[Variable]] = {}
    for variable in case.variables:
        by_source.setdefault(variable.simulated, []).append(variable)
    if list(by_source) == [None]:
        return [(case, output)]
    if output is not None and None not in by_source:
        raise InputError(
            f"{case.place('variables')}: each names its own 'simulated', so the output that the "
            "test passes would not be judged. Call msd.check(case), or remove one of those keys."
        )
    parts = []
    for source, own in by_source.items():
        part = case.narrow_to(own)
        if source is None:
            parts.append((part, output))
        else:
            place = partial(_place_own_source, case, own[0].name)
            parts.append((replace(part, simulated=source, place=place), None))
    return parts


def _place_own_source(case: Case, variable: str, *path: str) -> str:
    """Name a place in the YAML, where 'simulated' stands for a variable's own."""
    if path[:1] == ("simulated",):
        return case.place("variables", variable, *path)
    return case.place(*path)


def is_over_a_day_old(table: Table) -> bool:
    """Tell whether any of a table's files was last written over a day ago."""
    yesterday = time.time() - _DAY_SECONDS
    for path in table.paths:
        with suppress(OSError):
            # A database's latest rows may be in its journal alone.
            if path.stat().st_mtime < yesterday and not _has_journal_since(path, yesterday):
                return True
    return False


def _has_journal_since(path: Path, moment: float) -> bool:
    try:
        journal = Path(f"{path.resolve()}-wal").stat()
    except OSError:
        return False
    # Reading a database can make an empty one.
    return journal.st_size > 0 and journal.st_mtime >= moment


def measured_columns(case: Case) -> dict[str, Array]:
    """Return the columns of a case's measurements, at the rows that its source's `where` keeps."""
    table = open_measured(case)
    kept = None
    if case.measured.where:
        with prefix_errors(case.place, "measured", "where"):
            kept = find_selected_rows(table, case.measured.where)
    used = [table.require(name) for name in (*case.keys, *_measured_column_names(case))]
    return columns_of(table, kept, used=used)


def _measured_column_names(case: Case) -> list[str]:
    return [name for variable in case.variables for name in variable.measured_columns]


def _find_row_labels(case: Case, measured: Table) -> frozenset[str]:
    """Return the measured labels that must not be skipped as notes in the output.

    No rule of layout tells every note from a row that has a long label and no values. If such a
    row were skipped, `min_matched` would excuse a value that the model failed to give.
    """
    if case.min_matched == 1 or measured.format == "netcdf":
        return frozenset()
    return measured.remember(("row labels", case.keys), partial(_read_row_labels, case, measured))


def _read_row_labels(case: Case, measured: Table) -> frozenset[str]:
    try:
        keys = measured.read([measured.require(key) for key in case.keys]).labels
    except InputError:
        # Pairing reports it, with the place in msd.yaml.
        return frozenset()
    texts = (labels.values for labels in keys.values() if labels.values.dtype.kind == "O")
    return select_doubtful_labels(chain.from_iterable(texts))


def _open_output(case: Case, output: object, row_labels: frozenset[str]) -> Table:
    source = case.simulated
    options = ReadOptions.of(source) if source else ReadOptions()
    options = options._replace(row_labels=row_labels)
    if output is not None:
        return as_table(output, "the output", options)
    if source is None or not source.path:
        raise InputError(
            f"{case.place()}: there is no output to judge. Name its file under 'simulated', "
            "or pass it from a test: msd.check(case, output)."
        )
    return open_table(source.path, options, case.folder)
