"""Which of the checks' proposals a run stores: one version of the model, or nothing."""

from collections.abc import Container, Sequence

from pytest_msd.outcome import Occasion, Outcome, Write
from pytest_msd.results import RunResult
from pytest_msd.text import percent

Chosen = list[tuple[Outcome, Write]]


def choose_writes(
    outcomes: Sequence[Outcome], run: RunResult, unjudged_losses: Container[str]
) -> Chosen:
    """Return what a run is to store, given its verdict with the lifted failures left out.

    Args:
        outcomes: Of its checks.
        run: Its verdict and overall change.
        unjudged_losses: The YAML files of which the run made only some checks, where those that
            have no reason break the limit of `overall`. They keep their values, so that a whole
            run can still judge them.
    """
    proposed = [(outcome, write) for outcome in outcomes for write in outcome.writes]
    if not run.passed:
        # Replacing some values would leave baselines that no version of the model can meet.
        return [
            (outcome, write)
            for outcome, write in proposed
            if write.occasion == "first" and _lacks_only_first_baselines(outcome)
        ]
    is_excused = any(write.is_excused for _, write in proposed)
    is_new_version = is_excused or is_improvement(run)
    chosen = []
    for outcome, write in proposed:
        replaces_values = is_new_version and outcome.config not in unjudged_losses
        unwanted: Occasion = "same version" if replaces_values else "new version"
        if write.is_excused or write.occasion != unwanted:
            chosen.append((outcome, write))
    return chosen


def list_improved(run: RunResult) -> list[str]:
    """Name each variable that improved and was not stored, with its change."""
    improved = []
    for check in run.cases:
        for variable in check.variables:
            drift = variable.drift
            if check.passed and drift and drift.status == "improved" and not variable.accepted:
                improved.append(f"{check.title}/{variable.name} ({percent(drift.change)})")
    return improved


def is_improvement(run: RunResult) -> bool:
    """Tell whether something improved, and the overall change is no rise."""
    return bool(list_improved(run)) and run.overall is not None and run.overall.change <= 0


def mark_stored(outcomes: Sequence[Outcome], stored: Chosen) -> None:
    """Say in the results what was stored. Failures that were lifted in vain stand again."""
    for outcome, write in stored:
        variable = outcome.result[write.variable]
        variable.accepted = write.description
        if variable.drift and write.baseline:
            variable.drift.reason = write.reason
    for outcome in outcomes:
        for name, failures in outcome.lifted.items():
            variable = outcome.result[name]
            if not variable.accepted:
                variable.failures = failures
                variable.passed = False
                outcome.result.passed = False


def _lacks_only_first_baselines(outcome: Outcome) -> bool:
    firsts = {write.variable for write in outcome.writes if write.occasion == "first"}
    return firsts.issuperset(outcome.lifted)
