"""A fitted family of trial models, as a Python user meets it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pytest_msd.errors import InputError, public
from pytest_msd.tables.table import Array, Floats
from pytest_msd.trials import text
from pytest_msd.trials.biplots import plot_data
from pytest_msd.trials.families import AMMI, Family
from pytest_msd.trials.model import Model, Source
from pytest_msd.trials.reading import Factor, Name, Trial
from pytest_msd.trials.validation import Accuracy, cross_validate, enough_splits
from pytest_msd.trials.winners import judge_choice, named, winners

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TIE = " = "


@dataclass(frozen=True, repr=False, eq=False)
class Diagnosis(Accuracy):
    """Which member of a family best predicts plots that it was not fitted to."""

    signal: float
    noise: float
    """With `signal`, the interaction's sum of squares."""

    def __repr__(self) -> str:
        return text.diagnosis(
            self.family, self.splits, self.rmspd, self.rmspd_means, self.best, self.efficiency
        )


class Disagreement(NamedTuple):
    """How the winners of two fits differ."""

    environments: list[Name]
    share: float
    """Of all environments, from 0 to 1."""
    yield_loss: float
    """The percentage lost by growing the first fit's winners, if the second fit is right."""
    reverse_yield_loss: float
    """The same for the second fit's winners, if the first is right."""


class TrialFit:
    """Every member of one family. `k` is a member's number of axes; None is the cell means.

    Tables are dicts of numpy arrays. Sums of squares are on the scale of single plots.
    """

    def __init__(self, trial: Trial, family: Family) -> None:
        self._trial, self._model = trial, Model(trial.data, family)
        self.family = family.name
        self.genotypes = trial.genotype.keys
        self.environments = trial.environment.keys

    @property
    def singular_values(self) -> Floats:
        """Of the centred table of cell means, with the largest first."""
        return self._model.decomposition.singular_values.copy()

    @property
    def genotype_scores(self) -> dict[str, Array]:
        """Each genotype's mean and its scores pc1, pc2 and so on."""
        return self._scores(self._trial.genotype, self._model.decomposition.genotype_scores, 1)

    @property
    def environment_scores(self) -> dict[str, Array]:
        """The same for environments. The product of two scores is a cell's term for that axis."""
        scores = self._model.decomposition.environment_scores
        return self._scores(self._trial.environment, scores, 0)

    @property
    def anova(self) -> dict[str, Array]:
        """The analysis of variance: source, df, ss, ms, f and p."""
        return _columns(self._model.anova.values())

    @property
    def gollob(self) -> dict[str, Array]:
        """Gollob's test of each axis, in the columns of `anova`."""
        return _columns(map(self._model.gollob, range(1, self._model.most_axes + 1)))

    @property
    def fr(self) -> dict[str, Array]:
        """The FR test of what each member leaves unexplained, in the columns of `anova`."""
        members = range(min(self._model.most_axes + 1, self._model.rank))
        return _columns(map(self._model.fr, members))

    @property
    def gollob_axes(self) -> int | None:
        """The axes that Gollob's test keeps at the 5% level. None without replicates."""
        return self._model.gollob_axes

    @property
    def fr_axes(self) -> int | None:
        """The axes that the FR test keeps at the 5% level. None without replicates."""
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
        """The rest of the interaction's sum of squares."""
        return self._model.anova["interaction"].ss - self.noise

    @property
    def partition(self) -> dict[str, Array]:
        """The sum of squares of each axis, and how much of G, E and GE it captures."""
        replicates, decomposition = self._trial.data.replicates, self._model.decomposition
        parts = (decomposition.singular_values**2, *decomposition.partition())
        names = ("ss", "genotype", "environment", "interaction")
        return {"axis": np.arange(1, self._model.rank + 1)} | {
            name: replicates * part for name, part in zip(names, parts, strict=True)
        }

    @public
    def fitted(self, k: int | None = None) -> dict[str, Array]:
        """Return a member's value for each cell, in the trial's own columns, with `imputed`."""
        trial, table = self._trial, self._model.fitted(k)
        rows, columns = (~np.isnan(table)).nonzero()
        own = {name: labels[rows] for name, labels in trial.genotype.columns.items()}
        own |= {name: labels[columns] for name, labels in trial.environment.columns.items()}
        own[trial.value] = table[rows, columns]
        return _beside(own, {"imputed": ~trial.data.layout.present[rows, columns]})

    @public
    def winners(self, k: int | None = None) -> dict[Name, Name]:
        """Return the genotype that is highest in each environment. A tie reads 'A = B'."""
        return {
            name: best[0] if len(best) == 1 else TIE.join(map(str, best))
            for name, best in self._winners(k).items()
        }

    @public
    def ties(self, k: int | None = None) -> dict[Name, list[Name]]:
        """Return the environments that have more than one winner, with those winners."""
        return {name: best for name, best in self._winners(k).items() if len(best) > 1}

    @public
    def imputed_winners(self, k: int | None = None) -> list[Name]:
        """Return the environments that are won by a genotype which was not grown there."""
        unseen = winners(self._model.fitted(k)) & ~self._trial.data.layout.present
        return [self.environments[index] for index in np.flatnonzero(unseen.any(axis=0))]

    @public
    def mega_environments(self, k: int | None = None) -> dict[Name, list[Name]]:
        """Return each winner with the environments that it wins, the largest group first."""
        groups: dict[Name, list[Name]] = {}
        for environment, winner in self.winners(k).items():
            groups.setdefault(winner, []).append(environment)
        return dict(sorted(groups.items(), key=lambda group: (-len(group[1]), str(group[0]))))

    @public
    def disagreement(
        self, k: int | None, other: "TrialFit | None" = None, other_k: int | None = None
    ) -> Disagreement:
        """Compare a member's winners with those of a member of `other`, or of this family."""
        other = self if other is None else other
        if not isinstance(other, TrialFit):
            raise InputError(
                "'other' must be a fit from ammi, gge or grand_mean_pca. To compare two members "
                "of one family, pass the second as other_k."
            )
        if (self.genotypes, self.environments) != (other.genotypes, other.environments):
            raise InputError(
                "the two fits differ in their genotypes or environments. Fit one table."
            )
        ours, theirs = self._model.fitted(k), other._model.fitted(other_k)
        forward, reverse = judge_choice(ours, theirs), judge_choice(theirs, ours)
        names = [
            self.environments[index] for index in np.flatnonzero(forward.wrong | reverse.wrong)
        ]
        share = len(names) / len(self.environments)
        return Disagreement(names, share, forward.yield_loss, reverse.yield_loss)

    @public
    def diagnose(self, splits: int = 1000, seed: int = 0) -> Diagnosis:
        """Cross-validate every member, holding out a random replicate of each cell in turn."""
        for name, number, least in (("splits", splits, 1), ("seed", seed, 0)):
            if not isinstance(number, int | np.integer) or number < least:
                raise InputError(f"{name} must be a whole number from {least}, not {number!r}.")
        accuracy = cross_validate(self._model, splits, seed)
        return Diagnosis(**vars(accuracy), signal=self.signal, noise=self.noise)

    @public
    def plot(self, unit: str | None = None, diagnosis: Diagnosis | None = None) -> "Figure":
        """Draw the biplots, the winners' regions and, with replicates, this family's accuracy."""
        from pytest_msd.charts.style import sheet
        from pytest_msd.trials.figures import trial_figures

        if diagnosis is None and self._trial.data.can_be_split:
            diagnosis = self.diagnose(enough_splits(self._trial.data))
        if not (panels := trial_figures(plot_data(self._model, diagnosis), unit)):
            raise InputError("the trial has no interaction to draw. Print the fit instead.")
        return sheet(panels)

    def __repr__(self) -> str:
        data, model = self._trial.data, self._model
        parts = [
            text.heading(
                self.family,
                self._trial.value,
                data.counts,
                blocks="block" in model.anova,
                imputed_by=model.completion[1],
                caution=data.caution,
            ),
            text.anova(self.anova, self.gollob, self.fr, nested=model.family == AMMI),
        ]
        if model.family != AMMI:
            parts.append(text.partition(self.partition, self.anova))
        tests = self.fr_axes, self.fr_choice is not None, self.gollob_axes
        parts.append(text.verdict(self.family, *tests, self.signal, self.noise))
        return "\n\n".join(parts)

    def _winners(self, k: int | None) -> dict[Name, list[Name]]:
        best = named(winners(self._model.fitted(k)), self.genotypes)
        return dict(zip(self.environments, best, strict=True))

    def _scores(self, factor: Factor, scores: Floats, across: int) -> dict[str, Array]:
        added = {"mean": self._model.completion[0].mean(axis=across)}
        added |= {f"pc{axis}": column.copy() for axis, column in enumerate(scores.T, 1)}
        return _beside({name: labels.copy() for name, labels in factor.columns.items()}, added)


def _columns(lines: Iterable[Source]) -> dict[str, Array]:
    rows = list(lines)
    return {name: np.array([getattr(row, name) for row in rows]) for name in Source._fields}


def _beside(own: dict[str, Array], added: dict[str, Array]) -> dict[str, Array]:
    """Add columns, without ever replacing one of the user's that has the same name."""
    return own | {f"{name}_" if name in own else name: column for name, column in added.items()}
