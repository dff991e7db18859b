"""The verdict of a run, whichever front end made it and however many shards it had."""

from pytest_msd.results import RunResult


def give_verdict(run: RunResult) -> None:
    """Set whether a run has passed: it checked something, and nothing went wrong."""
    all_passed = all(check.passed or check.xfail for check in run.cases)
    run.passed = bool(run.cases) and all_passed and not run.errors


def exit_code(run: RunResult, unusable: bool = False) -> int:
    """Return 0 for a pass, 1 for a failed gate, and 2 if any input or file was unusable."""
    if unusable or any(check.error is not None for check in run.cases):
        return 2
    return 0 if run.passed else 1
