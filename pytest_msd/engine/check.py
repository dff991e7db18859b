"""One check of a case, from its two tables to its outcome."""

from collections.abc import Callable, Mapping
from pathlib import Path
from zlib import crc32

from pytest_msd.cases.case import Case, Selection
from pytest_msd.cases.selection import describe_where, where_as_json
from pytest_msd.change.snapshot import list_format_1_fingerprints
from pytest_msd.engine.backends import pair_variables
from pytest_msd.engine.judge import Judgement, judge_variable
from pytest_msd.errors import InputError
from pytest_msd.outcome import Outcome, Request
from pytest_msd.results import CheckResult
from pytest_msd.rules.drift_keys import has_drift
from pytest_msd.sources import (
    is_over_a_day_old,
    open_measured,
    open_simulated,
    settle_century,
    split_by_output,
)
from pytest_msd.store.baseline import Baseline, encode_baseline
from pytest_msd.store.names import baseline_path
from pytest_msd.store.reading import read_whole_baseline


class Check:
    """A check that has been made. It holds the paired points, to tell more of them when asked.

    Attributes:
        outcome: The result, and what a run needs to store it.
        judgements: By the variables' names. Empty if the input was unusable.
    """

    def __init__(self, outcome: Outcome, judgements: Mapping[str, Judgement]) -> None:
        self.outcome = outcome
        self.judgements = judgements

    def explain(self, name: str, figures: bool) -> str | None:
        """Add to a variable's result all that a report would show. Its verdict stays as it is.

        Returns:
            None, or the reason why some of that could not be had.
        """
        from pytest_msd.engine import explanation

        judgement = self.judgements[name]
        try:
            explanation.add_details(judgement)
            if figures:
                explanation.add_figures(judgement)
        except InputError as error:
            # A large grid is not held in memory, and its file may have been written again.
            explanation.add_details(judgement, complete=False)
            return str(error)
        finally:
            judgement.evidence.paired.release()
        return None


def blank_result(name: str, where: Selection = (), variant: str | None = None) -> CheckResult:
    """Return the result of a check before anything is found."""
    qualifiers = []
    if where:
        qualifiers.append(describe_where(where))
    if variant:
        qualifiers.append(variant)
    return CheckResult(
        name=name,
        where=where_as_json(where) if where else None,
        variant=variant,
        title=f"{name}[{'; '.join(qualifiers)}]" if qualifiers else name,
    )


def make_check(
    case: Case,
    output: object,
    request: Request,
    where: Selection = (),
    variant: str | None = None,
    baseline_at: Callable[[Path], Baseline | None] = read_whole_baseline,
) -> Check:
    """Pair and judge every variable of a case, and settle what may be accepted.

    Args:
        case: The measurements and the rules.
        output: Anything that can be read as a table. With None, the one that the case names.
        request: What is wanted beyond the verdict.
        where: Narrows the measurements.
        variant: Names one of several ways to run the model.
        baseline_at: Returns the baseline that belongs at a path.

    Raises:
        InputError: If the input is unusable.
    """
    selection = describe_where(where)
    paths = {
        variable.name: baseline_path(case.folder, case.name, variable.name, selection, variant)
        for variable in case.variables
        if has_drift(case, variable)
    }
    baselines = {}
    for name, path in paths.items():
        baseline = baseline_at(path)
        if baseline:
            baselines[name] = baseline

    measured = open_measured(case)
    will_store = bool(paths) or request.record
    outcome = Outcome(result=blank_result(case.name, where, variant))
    by_name = {}
    for part, given in split_by_output(case, output):
        simulated = open_simulated(part, given, measured)
        if is_over_a_day_old(simulated):
            outcome.old_output = simulated.origin
        pair = pair_variables
        if case.nearest:
            from pytest_msd.engine.nearest import pair_at_stations

            pair = pair_at_stations
        dated = settle_century(part, measured, simulated)
        for paired in pair(part, dated, simulated, where, baselines, will_store):
            by_name[paired.variable.name] = paired
    judgements = {}
    for variable in case.variables:
        name = variable.name
        paired = by_name[name]
        try:
            if request.details:
                paired.prepare_details(request.plots)
            judgement = judge_variable(paired, paths.get(name), baselines.get(name))
            _explain_as_needed(judgement, request)
        finally:
            paired.release()
        judgements[name] = judgement
        outcome.digest = crc32(paired.checksum().to_bytes(4), outcome.digest)

    if request.accept:
        from pytest_msd.engine.ratchet import propose_baselines

        propose_baselines(outcome, list(judgements.values()), request)
    for judgement in judgements.values():
        result = judgement.result
        result.passed = not result.failures
        outcome.result.variables.append(result)
        if request.record and judgement.snapshot:
            encoded = encode_baseline(judgement.snapshot)
            outcome.snapshots[result.name] = encoded
            outcome.format_1_fingerprints[result.name] = list_format_1_fingerprints(
                judgement.evidence.paired, is_large=encoded.values is not None
            )
    outcome.result.passed = all(result.passed for result in outcome.result.variables)
    return Check(outcome, judgements)


def _explain_as_needed(judgement: Judgement, request: Request) -> None:
    """Add what a failure's message or a report needs. A plain pass costs nothing."""
    result = judgement.result
    difference = judgement.evidence.difference
    has_moved = difference is not None and difference.has_output_moved()
    if not (result.failures or has_moved or request.details):
        return
    from pytest_msd.engine import explanation

    if has_moved:
        explanation.add_account(judgement)
    if result.failures or request.details:
        explanation.add_details(judgement)
    elif judgement.evidence.paired.case.groups:
        # The overview says so if most groups have gone against the total.
        explanation.add_groups(judgement, complete=False)
    if request.plots:
        explanation.add_figures(judgement)
    if result.failures:
        explanation.add_notes_on_failure(judgement)
