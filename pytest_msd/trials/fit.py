"""A fitted family of trial models, as a Python user meets it."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pytest_msd.errors import InputError, no_verdict_error, public
from pytest_msd.tables.table import Array, Floats
from pytest_msd.trials import text
from pytest_msd.trials.families import Family
from pytest_msd.trials.figure_data import build_plot_data
from pytest_msd.trials.model import AnovaLine, FamilyModel
from pytest_msd.trials.reading import Factor, Name, NamedTrial
from pytest_msd.trials.validation import Accuracy, cross_validate, enough_splits
from pytest_msd.trials.winners import compare_winners, mark_winners, name_marked

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, eq=False)
class Diagnosis(Accuracy):
    """Which number of axes best predicts plots that were held out, as `diagnose` returns it.

    Attributes:
        family: "AMMI", "GGE" or "PCA".
        splits: How many random splits of the replicates were pooled.
        rmspd: The root mean square prediction difference with no axis, one axis and so on.
        rmspd_means: The RMSPD of the cell means.
        best: The number of axes with the lowest RMSPD.
        choice: The same as `best`, or None if the cell means predict better still.
        efficiency: How many times as many replicates the cell means would need to be as accurate
            as the best fit. It is NaN if that fit's error is too small to be measured.
        signal: The part of the interaction's sum of squares that is real.
        noise: The part that error accounts for.
    """

    signal: float
    noise: float

    @public
    def __bool__(self) -> bool:
        raise no_verdict_error("a diagnosis", "Test a number, as in `assert diagnosis.best == 2`.")

    def __repr__(self) -> str:
        return text.describe_accuracy(self)


class Disagreement(NamedTuple):
    """How the winners of two fits differ.

    Attributes:
        environments: Those whose winners differ.
        share: Their share of all environments, from 0 to 1.
        yield_loss: The percentage lost by growing the first fit's winners, if the second is right.
        reverse_yield_loss: The same for the second fit's winners, if the first is right.
    """

    environments: list[Name]
    share: float
    yield_loss: float
    reverse_yield_loss: float

    @public
    def __bool__(self) -> bool:
        raise no_verdict_error(
            "a disagreement", "Test a number, as in `assert disagreement.share < 0.2`."
        )


class TrialFit:
    """The analysis of a variety trial, as `ammi`, `gge` and `grand_mean_pca` return it.

    It holds a family of fits. Each member of the family has its own number of axes, so that AMMI2
    is the member with two. A method raises InputError if the member that it is asked for cannot be
    fitted.

    Tables are dicts of numpy arrays. Sums of squares are on the scale of single plots.

    Attributes:
        family: "AMMI", "GGE" or "PCA".
        genotypes: The names of the genotypes, sorted.
        environments: The names of the environments, sorted.

    Examples:
        ```python
        fit = ammi("soy.csv", genotype="gen", environment="env", value="yield", replicate="rep")
        print(fit)  # The analysis of variance.
        fit.mega_environments(fit.diagnose().best)
        ```
    """

    def __init__(self, trial: NamedTrial, family: Family) -> None:
        self._trial = trial
        self._model = FamilyModel(trial.data, family)
        self.family = family.name
        self.genotypes = trial.genotype.keys
        self.environments = trial.environment.keys

    @public
    def __bool__(self) -> bool:
        raise no_verdict_error(
            "the fit of a trial", "Test its parts, as in `assert fit.winners() == expected`."
        )

    @property
    def singular_values(self) -> Floats:
        """The singular values of the centred table of cell means, with the largest first."""
        return self._model.decomposition.singular_values.copy()

    @property
    def genotype_scores(self) -> dict[str, Array]:
        """Each genotype's `mean` and its scores `pc1`, `pc2` and so on.

        Genotypes and environments each carry the root of an axis's singular value.
        """
        means = self._model.completed.table.mean(axis=1)
        scores = self._model.decomposition.genotype_scores
        return _tabulate_scores(self._trial.genotype, means, scores)

    @property
    def environment_scores(self) -> dict[str, Array]:
        """Each environment's mean and scores. Times a genotype's, a score gives the cell's term."""
        means = self._model.completed.table.mean(axis=0)
        scores = self._model.decomposition.environment_scores
        return _tabulate_scores(self._trial.environment, means, scores)

    @property
    def anova(self) -> dict[str, Array]:
        """The analysis of variance, in the columns `source`, `df`, `ss`, `ms`, `f` and `p`.

        With blocks, environments are tested against blocks.
        """
        return _tabulate_lines(self._model.anova.values())

    @property
    def gollob(self) -> dict[str, Array]:
        """Gollob's test of each axis, in the columns of `anova`."""
        return _tabulate_lines(self._model.gollob_tests)

    @property
    def fr(self) -> dict[str, Array]:
        """The FR test of what each member leaves unexplained, in the columns of `anova`."""
        return _tabulate_lines(self._model.fr_tests)

    @property
    def gollob_axes(self) -> int | None:
        """How many axes Gollob's test keeps at the 5% level. None without replicates."""
        return self._model.gollob_axes

    @property
    def fr_axes(self) -> int | None:
        """How many axes the FR test keeps at the 5% level. None without replicates."""
        return self._model.fr_axes

    @property
    def fr_choice(self) -> int | None:
        """`fr_axes`, or None if missing cells leave no member that the FR test accepts."""
        return self._model.fr_choice

    @property
    def noise(self) -> float:
        """The part of the interaction's sum of squares that error accounts for."""
        return self._model.interaction_noise

    @property
    def signal(self) -> float:
        """The part of the interaction's sum of squares that is real: all but `noise`."""
        return self._model.interaction_signal

    @property
    def partition(self) -> dict[str, Array]:
        """Each `axis` with its `ss`, split into `genotype`, `environment` and `interaction`."""
        genotype, environment, interaction = self._model.split_axes()
        return {
            "axis": np.arange(1, self._model.rank + 1),
            "ss": self._trial.data.replicates * self._model.decomposition.singular_values**2,
            "genotype": genotype,
            "environment": environment,
            "interaction": interaction,
        }

    @public
    def fitted(self, k: int | None = None) -> dict[str, Array]:
        """Return a member's value for each cell.

        Args:
            k: The member's number of axes. Leave it out for the cell means.

        Returns:
            The trial's own columns of genotype, environment and value, and the column `imputed`.
        """
        trial = self._trial
        table = self._model.fitted(k)
        rows, columns = (~np.isnan(table)).nonzero()
        cells = {name: labels[rows] for name, labels in trial.genotype.columns.items()}
        cells |= {name: labels[columns] for name, labels in trial.environment.columns.items()}
        cells[trial.value] = table[rows, columns]
        return _add_columns(cells, {"imputed": ~trial.data.layout.present[rows, columns]})

    @public
    def winners(self, k: int | None = None) -> dict[Name, Name]:
        """Return the genotype that is highest in each environment.

        Args:
            k: The member's number of axes. Leave it out for the cell means.

        Returns:
            A dict such as {"Dry": "Alba"}. A tie reads "Alba = Bruna".
        """
        return {
            environment: best[0] if len(best) == 1 else " = ".join(map(str, best))
            for environment, best in self._list_winners(k).items()
        }

    @public
    def ties(self, k: int | None = None) -> dict[Name, list[Name]]:
        """Return the environments that have more than one winner, each with those winners.

        Args:
            k: The member's number of axes. Leave it out for the cell means.
        """
        winners = self._list_winners(k)
        return {environment: best for environment, best in winners.items() if len(best) > 1}

    @public
    def imputed_winners(self, k: int | None = None) -> list[Name]:
        """Return the environments that are won by a genotype which was not grown there.

        Args:
            k: The member's number of axes. Leave it out for the cell means.
        """
        not_grown = mark_winners(self._model.fitted(k)) & ~self._trial.data.layout.present
        return [self.environments[column] for column in np.flatnonzero(not_grown.any(axis=0))]

    @public
    def mega_environments(self, k: int | None = None) -> dict[Name, list[Name]]:
        """Return each winner with the environments that it wins, the largest group first.

        Args:
            k: The member's number of axes. Leave it out for the cell means.
        """
        groups: dict[Name, list[Name]] = {}
        for environment, winner in self.winners(k).items():
            groups.setdefault(winner, []).append(environment)
        order = sorted(groups, key=lambda winner: (-len(groups[winner]), str(winner)))
        return {winner: groups[winner] for winner in order}

    @public
    def disagreement(
        self, k: int | None, other: "TrialFit | None" = None, other_k: int | None = None
    ) -> Disagreement:
        """Compare the winners of two members.

        Args:
            k: The first member's number of axes, or None for the cell means.
            other: The family of the second member. By default it is this one.
            other_k: The second member's number of axes. Leave it out for the cell means.

        Returns:
            The environments whose winners differ, and the yield that is at stake.

        Raises:
            InputError: If `other` is not a fit of the same genotypes and environments.

        Examples:
            ```python
            fit.disagreement(1, gge(table, **columns), 2)  # AMMI1 against GGE2.
            ```
        """
        if other is None:
            other = self
        if not isinstance(other, TrialFit):
            raise InputError(
                "'other' must be a fit from ammi, gge or grand_mean_pca. To compare two members "
                "of one family, pass the second as other_k."
            )
        if self.genotypes != other.genotypes or self.environments != other.environments:
            raise InputError(
                "the two fits differ in their genotypes or environments. Fit one table."
            )
        first = self._model.fitted(k)
        second = other._model.fitted(other_k)
        forward = compare_winners(chooser=first, truth=second)
        reverse = compare_winners(chooser=second, truth=first)
        columns = np.flatnonzero(forward.wrong | reverse.wrong)
        return Disagreement(
            environments=[self.environments[column] for column in columns],
            share=len(columns) / len(self.environments),
            yield_loss=forward.yield_loss,
            reverse_yield_loss=reverse.yield_loss,
        )

    @public
    def diagnose(self, splits: int = 1000, seed: int = 0) -> Diagnosis:
        """Cross-validate every member, holding out a random replicate of each cell in turn.

        Args:
            splits: How many random splits to pool.
            seed: The seed of the splits.

        Returns:
            Each member's error of prediction, and which member is best.

        Raises:
            InputError: If no cell has two plots.

        Examples:
            ```python
            fit.winners(fit.diagnose(splits=200).best)
            ```
        """
        _require_whole_number("splits", splits, least=1)
        _require_whole_number("seed", seed, least=0)
        accuracy = cross_validate(self._model, splits, seed)
        return Diagnosis(**vars(accuracy), signal=self.signal, noise=self.noise)

    @public
    def plot(self, unit: str | None = None, diagnosis: Diagnosis | None = None) -> "Figure":
        """Draw the biplots, the winners' regions and, with replicates, this family's accuracy.

        Args:
            unit: The unit of the values, for the titles of the axes.
            diagnosis: The cross-validation to draw. By default a quick one is made.

        Returns:
            A Matplotlib figure with a panel for each plot.

        Raises:
            InputError: If the trial has no interaction, or Matplotlib is not installed.

        Examples:
            ```python
            fit.plot(unit="t/ha").savefig("trial.png")
            ```
        """
        from pytest_msd.charts.style import sheet
        from pytest_msd.trials.figures import trial_figures

        if diagnosis is None and self._trial.data.can_be_split:
            diagnosis = self.diagnose(enough_splits(self._trial.data))
        panels = trial_figures(build_plot_data(self._model, diagnosis), unit)
        if not panels:
            raise InputError("the trial has no interaction to draw. Print the fit instead.")
        return sheet(panels)

    def __repr__(self) -> str:
        return text.describe_fit(self._model, self._trial.value)

    def _list_winners(self, k: int | None) -> dict[Name, list[Name]]:
        winners = name_marked(mark_winners(self._model.fitted(k)), self.genotypes)
        return dict(zip(self.environments, winners, strict=True))


def _require_whole_number(name: str, value: object, least: int) -> None:
    if not isinstance(value, int | np.integer) or value < least:
        raise InputError(f"{name} must be a whole number from {least}, not {value!r}.")


def _tabulate_lines(lines: Collection[AnovaLine]) -> dict[str, Array]:
    return {name: np.array([getattr(line, name) for line in lines]) for name in AnovaLine._fields}


def _tabulate_scores(factor: Factor, means: Floats, scores: Floats) -> dict[str, Array]:
    # The arrays are copied so that a user who changes them does not change the fit.
    labels = {name: column.copy() for name, column in factor.columns.items()}
    added = {"mean": means}
    for axis, column in enumerate(scores.T, start=1):
        added[f"pc{axis}"] = column.copy()
    return _add_columns(labels, added)


def _add_columns(table: dict[str, Array], added: dict[str, Array]) -> dict[str, Array]:
    """Return the user's columns and ours. One of ours whose name is taken gets an underscore."""
    joined = dict(table)
    for name, column in added.items():
        joined[f"{name}_" if name in table else name] = column
    return joined
