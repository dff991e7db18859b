"""The figures of a variety trial (Gauch 2006)."""

from collections import Counter
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from pytest_msd.charts.style import BLUE, FAINT, GREY, INK, PALETTE, VERMILION, Panel
from pytest_msd.plotdata import Markers, TrialPlotData, Validation
from pytest_msd.tables.table import Floats
from pytest_msd.trials.figure_regions import winning_regions

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from pytest_msd.trials.figure_labels import Label


def trial_figures(data: TrialPlotData, unit: str | None) -> list[Panel]:
    """Return the title and the drawing function of each figure that the trial supports."""
    suffix = f" ({unit})" if unit else ""
    panels: list[Panel] = []
    if data.ammi_shares:
        panels.append(("AMMI1 biplot", partial(_ammi1_biplot, data, suffix)))
        panels.append(("AMMI1: which won where", partial(_ammi1_winners, data, suffix)))
    if len(data.ammi_shares) > 1:
        panels.append(("AMMI2 biplot", partial(_ammi2_biplot, data)))
        panels.append(("AMMI2: which won where", partial(_ammi2_winners, data)))
    if len(data.gge_shares) > 1:
        panels.append(("GGE2: which won where", partial(_gge_polygon, data)))
    if data.validation:
        panels.append(("Accuracy by number of axes", partial(_rmspd, data.validation, suffix)))
    return panels


def _ammi1_biplot(data: TrialPlotData, suffix: str, axes: "Axes") -> None:
    genotypes, environments = (
        np.column_stack([side.means, side.ammi[0]]) for side in (data.genotypes, data.environments)
    )
    _frame_of_means(axes, data, np.vstack([genotypes, environments]), f"Mean{suffix}")
    _cross(axes, data.grand_mean)
    _finish(axes, _genotypes(axes, data, genotypes) + _environments(axes, data, environments))


def _ammi1_winners(data: TrialPlotData, suffix: str, axes: "Axes") -> None:
    environments = np.column_stack([data.environments.means, data.environments.ammi[0]])
    _frame_of_means(axes, data, environments, f"Environment mean{suffix}")
    scores = np.array(data.genotypes.ammi[0])
    regions = _regions(axes, data.genotypes, np.column_stack([np.zeros_like(scores), scores]))
    _finish(axes, _environments(axes, data, environments), regions)


def _ammi2_biplot(data: TrialPlotData, axes: "Axes") -> None:
    genotypes, environments = np.array(data.genotypes.ammi).T, np.array(data.environments.ammi).T
    _frame_of_scores(axes, np.vstack([genotypes, environments]), data.ammi_shares, "GE")
    _cross(axes, 0)
    spokes = np.hstack([np.zeros_like(environments), environments]).reshape(-1, 2)
    axes.plot(*spokes.T, color=VERMILION, linewidth=0.5, alpha=0.3, zorder=1)
    _finish(axes, _genotypes(axes, data, genotypes) + _environments(axes, data, environments))


def _ammi2_winners(data: TrialPlotData, axes: "Axes") -> None:
    environments = np.array(data.environments.ammi).T
    _frame_of_scores(axes, environments, data.ammi_shares, "GE")
    regions = _regions(axes, data.genotypes, np.array(data.genotypes.ammi).T)
    _finish(axes, _environments(axes, data, environments), regions)


def _gge_polygon(data: TrialPlotData, axes: "Axes") -> None:
    genotypes, environments = np.array(data.genotypes.gge).T, np.array(data.environments.gge).T
    _frame_of_scores(axes, np.vstack([genotypes, environments]), data.gge_shares, "G + GE")
    # With no main effect left, the regions are sectors, and their winners the polygon's corners.
    sectors = _shade(axes, np.zeros(len(genotypes)), genotypes)
    corners = genotypes[list(sectors)]
    x, y = (corners - corners.mean(axis=0)).T
    axes.fill(*corners[np.argsort(np.arctan2(y, x))].T, fill=False, edgecolor=BLUE, linewidth=0.9)
    labels = [
        label._replace(bold=index in sectors)
        for index, label in enumerate(_genotypes(axes, data, genotypes))
    ]
    _finish(axes, labels + _environments(axes, data, environments))


def _rmspd(validation: Validation, suffix: str, axes: "Axes") -> None:
    best, rmspd = validation.best, validation.rmspd
    axes.axhline(validation.rmspd_means, color=GREY, linestyle="--", lw=0.9, label="cell means")
    axes.plot(rmspd, color=BLUE, marker="o", markersize=3.5, linewidth=1.2)
    name = f"{validation.family}{best} (best)"
    axes.plot(best, rmspd[best], "o", color=VERMILION, markersize=9, fillstyle="none", label=name)
    axes.set(xlabel=f"{validation.family} axes", xlim=(-0.5, len(rmspd) - 0.5))
    axes.set_ylabel(f"RMSPD{suffix}", parse_math=False)
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    _legend(axes)


def _frame_of_means(axes: "Axes", data: TrialPlotData, points: Floats, title: str) -> None:
    low, high = points.min(axis=0), points.max(axis=0)
    # Means that are all equal still need an axis with some width.
    room = 0.14 * np.where(high - low > 1e-9 * np.abs(high), high - low, np.abs(high) + 1)
    axes.set(xlim=(low[0] - room[0], high[0] + room[0]), ylim=(low[1] - room[1], high[1] + room[1]))
    axes.set_xlabel(title, parse_math=False)
    axes.set_ylabel(f"PC1 ({data.ammi_shares[0]:.0%} of GE)")


def _frame_of_scores(axes: "Axes", points: Floats, shares: list[float], of: str) -> None:
    """Make a square frame with one scale, so that angles and projections can be read."""
    low, high = np.minimum(points.min(axis=0), 0), np.maximum(points.max(axis=0), 0)
    (x, y), reach = (low + high) / 2, 0.64 * (high - low).max()
    axes.set(xlim=(x - reach, x + reach), ylim=(y - reach, y + reach), aspect="equal")
    axes.set(xlabel=f"PC1 ({shares[0]:.0%} of {of})", ylabel=f"PC2 ({shares[1]:.0%} of {of})")


def _cross(axes: "Axes", x: float) -> None:
    axes.axvline(x, color=FAINT, zorder=0)
    axes.axhline(0, color=FAINT, zorder=0)


def _shade(axes: "Axes", levels: Floats, slopes: Floats) -> dict[int, Floats]:
    regions = winning_regions(levels, slopes, axes.get_xlim(), axes.get_ylim())
    for index, corners in regions.items():
        tint = (PALETTE[index % len(PALETTE)], 0.09)
        axes.fill(*corners.T, facecolor=tint, edgecolor=GREY, linewidth=0.6, zorder=0)
    return regions


def _regions(axes: "Axes", genotypes: Markers, slopes: Floats) -> "list[Label]":
    from pytest_msd.trials.figure_labels import Label

    regions = _shade(axes, np.array(genotypes.means), slopes)
    axes.plot([], [], "s", color=FAINT, markeredgecolor=GREY, label="winner's region")
    return [Label(genotypes.names[index], area, BLUE, bold=True) for index, area in regions.items()]


def _genotypes(axes: "Axes", data: TrialPlotData, points: Floats) -> "list[Label]":
    from pytest_msd.trials.figure_labels import Label

    names = data.genotypes.names
    axes.plot(
        *points.T, "o", markersize=_size(data), color=BLUE, label=_key("genotype", data.genotypes)
    )
    return [Label(name, point, BLUE) for name, point in zip(names, points, strict=True)]


def _environments(axes: "Axes", data: TrialPlotData, points: Floats) -> "list[Label]":
    from pytest_msd.trials.figure_labels import Label

    names = data.environments.names
    key = _key("environment", data.environments)
    axes.plot(*points.T, "^", markersize=_size(data), color=VERMILION, label=key)
    if data.wrong:
        wrong = points[[name in data.wrong for name in names]]
        key = "model picks the wrong winner"
        axes.plot(
            *wrong.T, "o", ms=1.75 * _size(data), fillstyle="none", color=INK, mew=0.5, label=key
        )
    return [Label(name, point, INK) for name, point in zip(names, points, strict=True)]


def _size(data: TrialPlotData) -> float:
    return 4.0 if len(data.genotypes.names) + len(data.environments.names) <= 100 else 2.4


def _key(kind: str, markers: Markers) -> str:
    shown = len(markers.names)
    return kind if shown == markers.total else f"{kind} ({shown} of {markers.total})"


def _finish(axes: "Axes", labels: "list[Label]", regions: "list[Label] | None" = None) -> None:
    """Name the winners first, then the rarer kind of point, each from the outside inwards."""
    from pytest_msd.trials.figure_labels import Labeller

    points = np.array([label.place for label in labels])
    spans = np.ptp([axes.get_xlim(), axes.get_ylim()], axis=1)
    distances = (((points - points.mean(axis=0)) / spans) ** 2).sum(axis=1)
    kinds = Counter(label.colour for label in labels)
    order = np.lexsort((-distances, [0 if label.bold else kinds[label.colour] for label in labels]))
    Labeller(axes, (regions or []) + [labels[index] for index in order], points)
    _legend(axes)


def _legend(axes: "Axes") -> None:
    """Put the key under the frame, where it covers no point."""
    keys = len(axes.get_legend_handles_labels()[1])
    axes.legend(
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        borderaxespad=3.8,
        ncols=min(keys, 2),
        handletextpad=0.3,
        columnspacing=1.0,
    )
