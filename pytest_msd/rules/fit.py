"""The rules `f_test`, `equivalence` and `regression_test`. One that cannot be computed fails."""

from collections.abc import Callable, Iterator

import numpy as np

from pytest_msd.cases.case import EquivalenceTest, FTest
from pytest_msd.errors import InputError
from pytest_msd.pairing.sample import Sample, Scored
from pytest_msd.results import Failure, VariableResult
from pytest_msd.stats.equivalence import equivalence, equivalence_failure
from pytest_msd.stats.fit import fit_failure, fit_test, regression_failure, regression_test
from pytest_msd.stats.scales import TRANSFORMS
from pytest_msd.tables.labels import number_values
from pytest_msd.tables.table import Floats


def check_fit(scored: Scored, result: VariableResult) -> Iterator[Failure]:
    """Put the tests that the variable asks for in its result, and yield their failures."""
    variable = scored.sample.variable
    if f_test := variable.f_test:
        yield from _rule("f_test", lambda: _f_test(scored, f_test, result))
    if asked := variable.equivalence:
        yield from _rule("equivalence", lambda: _equivalence(scored, asked, result))
    if variable.regression_alpha:
        yield from check_regression(variable.regression_alpha, result)


def check_regression(alpha: float, result: VariableResult) -> Iterator[Failure]:
    """Test slope 1 and intercept 0, for which the result's statistics are enough."""
    result.regression = test = regression_test(result.statistics)
    return _rule("regression_test", lambda: regression_failure(test, alpha))


def _rule(rule: str, judge: Callable[[], str | None]) -> Iterator[Failure]:
    try:
        text = judge()
    except InputError as error:
        text = f"it cannot be computed: {error}"
    if text:
        yield Failure(rule=rule, text=text[0].lower() + text[1:].removesuffix("."))


def known_sd(sample: Sample) -> Floats | None:
    """Return the stated SD of one measurement at each point, on the scale that is scored."""
    variable = sample.variable
    if (error := variable.measurement_error) is None:
        return None
    means = sample.source.means(sample.source.values)
    sd = error.sd * abs(means) if error.relative else np.full(len(means), error.sd)
    if variable.transform is None:
        return sd
    with np.errstate(all="ignore"):
        return sd * TRANSFORMS[variable.transform.kind].slope(means + variable.transform.offset)


def _f_test(scored: Scored, asked: FTest, result: VariableResult) -> str | None:
    sample, simulated = scored.sample, scored.simulated
    table = _by_block(sample) if sample.measurements.case.blocks else None
    result.f_test = fit_test(
        simulated, sample.cells, variance=asked.variance, sd=known_sd(sample), table=table
    )
    return fit_failure(result.f_test, asked.alpha)


def _equivalence(scored: Scored, asked: EquivalenceTest, result: VariableResult) -> str | None:
    result.equivalence = equivalence(
        scored.simulated,
        scored.sample.cells,
        tolerance=asked.tolerance,
        alpha=asked.alpha,
        variance=asked.variance or "unequal",
        sd=known_sd(scored.sample),
        table=_by_block(scored.sample) if scored.sample.measurements.case.blocks else None,
    )
    result.statistics["msd_corrected"] = result.equivalence.msd_corrected
    return equivalence_failure(result.equivalence)


def _by_block(sample: Sample) -> Floats:
    if sample.replicate is None:
        raise InputError("the blocks are incomplete, so 'aggregate' cannot keep them apart.")
    blocks = len(number_values(sample.replicate)[1])
    if (short := sample.cells.count < blocks).any():
        point = int(short.argmax())
        raise InputError(
            f"the blocks are incomplete: {sample.key(point)} is in {sample.cells.count[point]} of "
            f"{blocks}. Complete them, or remove 'blocks'."
        )
    return sample.values.reshape(-1, blocks)
