"""What is wrong with single cells of a large grid, as the rules that it breaks."""

from collections.abc import Iterator

import numpy as np

from pytest_msd.cases.case import Case, Source, Variable
from pytest_msd.engine.variable import bad_weight
from pytest_msd.errors import InputError
from pytest_msd.formats import as_table
from pytest_msd.grids.pairs import GridPairs
from pytest_msd.grids.reading import extremes
from pytest_msd.grids.scores import GridScores
from pytest_msd.grids.tally import Fault
from pytest_msd.pairing.measurements import Measurements
from pytest_msd.pairing.output import Output
from pytest_msd.pairing.sample import outside_domain
from pytest_msd.results import Failure
from pytest_msd.rules.unmatched import check_absent, not_finite


def cell_failures(scores: GridScores) -> Iterator[Failure]:
    """Yield the failures of `unmatched` and `domain`, or refuse measurements that are unusable."""
    grid, variable, found = scores.grid, scores.variable, scores.reading.tally
    case, faults, total = grid.case, found.faults, found.points

    def examples(fault: Fault, most: int = 2) -> str:
        return "; ".join(grid.key(place) for place, _ in fault.first[:most])

    if fault := faults.get("infinite"):
        raise InputError(
            f"{grid.table.origin}: the measured {variable.name} is infinite at {examples(fault)}. "
            "Correct it, or list it under 'missing'."
        )
    if fault := faults.get("weights"):
        raise bad_weight(case, fault.first[0][1], examples(fault, 1))
    if fault := faults.get("broken"):
        yield not_finite(fault.size, total, examples(fault))
    if absent := faults.get("absent"):
        example = f"{examples(absent, 1)}. {scores.pairs.lacks(absent.first[0][0])}"
        yield from check_absent(case, absent.size, total, "no cell of output", lambda: example)
    for side in ("measured", "simulated"):
        if (fault := faults.get(side)) and (transform := variable.transform):
            values, key = [value for _, value in fault.first], examples(fault, 1)
            text = outside_domain(transform, side, fault.size, values[0], key, min(values))
            yield Failure(rule="domain", text=text)


def realism_failures(pairs: GridPairs, variable: Variable) -> Iterator[Failure]:
    """Take the output as rows, unless its extremes show at once that it is within its bounds."""
    if (realism := variable.realism) is None:
        return
    from pytest_msd.rules.realism import check_realism

    case, output, column = pairs.case, pairs.output, pairs.columns[variable.name]
    if not (realism.increasing or realism.decreasing):
        ends = variable.scale * extremes(output.fields[column].arranged(output.dims, {}))
        low = -np.inf if realism.min is None else realism.min
        high = np.inf if realism.max is None else realism.max
        if np.isfinite(ends).all() and low <= ends.min() and ends.max() <= high:
            return
    # The rule reads only the output, so one row with the keys can stand for the measurements.
    bare = Case(
        name=case.name,
        folder=case.folder,
        place=case.place,
        measured=Source(path=""),
        simulated=case.simulated,
        keys=case.keys,
        time=case.time,
        variables=(variable,),
    )
    row = {name: key.values[:1] for name, key in pairs.grid.keys.items()}
    table = as_table(row | {variable.measured_columns[0]: [0.0]}, pairs.grid.table.origin)
    yield from check_realism(Output(Measurements(bare, table), output), variable, column)
