"""Regression tests for simulation models, on MSD = SB + SDSD + LCS.

pytest imports this package in every run, so the public names load on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pytest_msd.api.arrays import compare
    from pytest_msd.api.assertions import assert_msd
    from pytest_msd.api.comparison import Comparison
    from pytest_msd.api.cross_validation import (
        CrossValidation,
        cross_validation_summary,
        naive_predictions,
    )
    from pytest_msd.api.evaluation import Evaluation, Findings
    from pytest_msd.api.fit import (
        EquivalenceResult,
        FitResult,
        assert_equivalent,
        assert_f_test,
        equivalence_test,
        f_test,
    )
    from pytest_msd.api.loading import load
    from pytest_msd.api.models import Ranking, compare_models
    from pytest_msd.api.published import from_regression, from_summary
    from pytest_msd.api.response import Elasticities, assert_response, sensitivity
    from pytest_msd.api.trials import ammi, gge, grand_mean_pca
    from pytest_msd.errors import InputError
    from pytest_msd.plugin.fixture import Msd
    from pytest_msd.trials.fit import Diagnosis, Disagreement, TrialFit

__version__ = "2.0.0"

__all__ = [
    "Comparison",
    "CrossValidation",
    "Diagnosis",
    "Disagreement",
    "Elasticities",
    "EquivalenceResult",
    "Evaluation",
    "Findings",
    "FitResult",
    "InputError",
    "Msd",
    "Ranking",
    "TrialFit",
    "ammi",
    "assert_equivalent",
    "assert_f_test",
    "assert_msd",
    "assert_response",
    "compare",
    "compare_models",
    "cross_validation_summary",
    "equivalence_test",
    "f_test",
    "from_regression",
    "from_summary",
    "gge",
    "grand_mean_pca",
    "load",
    "naive_predictions",
    "sensitivity",
]

_HOMES = {
    "errors": ("InputError",),
    "api.arrays": ("compare",),
    "api.assertions": ("assert_msd",),
    "api.comparison": ("Comparison",),
    "api.cross_validation": ("CrossValidation", "cross_validation_summary", "naive_predictions"),
    "api.evaluation": ("Evaluation", "Findings"),
    "api.fit": (
        "EquivalenceResult",
        "FitResult",
        "assert_equivalent",
        "assert_f_test",
        "equivalence_test",
        "f_test",
    ),
    "api.loading": ("load",),
    "api.models": ("Ranking", "compare_models"),
    "api.published": ("from_regression", "from_summary"),
    "api.response": ("Elasticities", "assert_response", "sensitivity"),
    "api.trials": ("ammi", "gge", "grand_mean_pca"),
    "plugin.fixture": ("Msd",),
    "trials.fit": ("Diagnosis", "Disagreement", "TrialFit"),
}


def __getattr__(name: str) -> object:
    for home, names in _HOMES.items():
        if name in names:
            value = getattr(import_module(f"{__name__}.{home}"), name)
            globals()[name] = value
            return value
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
