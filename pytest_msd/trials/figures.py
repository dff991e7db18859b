"""The figures of a variety trial (Gauch 2006)."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from pytest_msd.charts.names import wrap_text
from pytest_msd.charts.style import (
    BLUE,
    FAINT,
    GREEN,
    GREY,
    INK,
    MUTED,
    ORANGE,
    PURPLE,
    VERMILION,
    YELLOW,
    TallDrawing,
)
from pytest_msd.plotdata import Markers, TrialPlotData, Validation
from pytest_msd.tables.table import Floats
from pytest_msd.trials.figure_data import CAPTION_COLUMNS, NameTag, list_names
from pytest_msd.trials.figure_readouts import read_out_accuracy, read_out_markers
from pytest_msd.trials.winners import find_winning_regions

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.text import Annotation

# The room for names on each side of the points, as a share of their range.
_MARGIN = 0.14
# Beyond this many markers, they are drawn smaller.
_CROWD = 100
_REGION_OPACITY = 0.16
_REGION_COLOURS = (BLUE, ORANGE, GREEN, PURPLE, YELLOW, GREY)
"""Those that still differ as tints."""
_SAME_CORNER = 1e-6
"""As a share of the frame."""


def trial_figures(data: TrialPlotData, unit: str | None) -> list[tuple[str, TallDrawing]]:
    """Return the title and the drawing function of each figure that the trial has axes for."""
    suffix = f" ({unit})" if unit else ""
    drawings = {}
    if data.ammi_shares:
        drawings["AMMI1 biplot"] = TallDrawing(
            partial(_draw_ammi1_biplot, data, suffix),
            read_out_markers(data, "ammi", axis_count=1, with_genotypes=True),
        )
        drawings["AMMI1: which won where"] = TallDrawing(
            partial(_draw_ammi1_winners, data, suffix),
            read_out_markers(data, "ammi", axis_count=1, with_genotypes=False),
        )
    if len(data.ammi_shares) > 1:
        drawings["AMMI2 biplot"] = TallDrawing(
            partial(_draw_ammi2_biplot, data),
            read_out_markers(data, "ammi", axis_count=2, with_genotypes=True),
        )
        drawings["AMMI2: which won where"] = TallDrawing(
            partial(_draw_ammi2_winners, data),
            read_out_markers(data, "ammi", axis_count=2, with_genotypes=False),
        )
    if len(data.gge_shares) > 1:
        drawings["GGE2: which won where"] = TallDrawing(
            partial(_draw_gge_polygon, data),
            read_out_markers(data, "gge", axis_count=2, with_genotypes=True),
        )
    if data.validation:
        drawings["Accuracy by number of axes"] = TallDrawing(
            partial(_draw_accuracy, data, data.validation, suffix),
            read_out_accuracy(data.validation),
        )
    return list(drawings.items())


def _draw_ammi1_biplot(data: TrialPlotData, suffix: str, axes: "Axes") -> None:
    genotypes = np.column_stack([data.genotypes.means, data.genotypes.ammi[0]])
    environments = np.column_stack([data.environments.means, data.environments.ammi[0]])
    _frame_means(axes, data, np.vstack([genotypes, environments]), f"Mean{suffix}")
    _draw_crosshair(axes, data.grand_mean)
    tags = _draw_genotypes(axes, data, genotypes) + _draw_environments(axes, data, environments)
    reading = (
        "Further right, the mean is higher. A genotype does better than the means predict in the "
        "environments on its own side of the horizontal line."
    )
    _write_names(axes, data, [reading], tags)


def _draw_ammi1_winners(data: TrialPlotData, suffix: str, axes: "Axes") -> None:
    environments = np.column_stack([data.environments.means, data.environments.ammi[0]])
    _frame_means(axes, data, environments, f"Environment mean{suffix}")
    # An environment's mean lifts all genotypes alike, so only its score decides the winner.
    scores = np.array(data.genotypes.ammi[0])
    slopes = np.column_stack([np.zeros_like(scores), scores])
    regions = _draw_named_regions(axes, data.genotypes, slopes)
    reading = "An environment lies in the band of the genotype that wins there."
    sentences = [reading, *_describe_winners("AMMI1", data.genotypes, regions)]
    _write_names(axes, data, sentences, _draw_environments(axes, data, environments), regions)


def _draw_ammi2_biplot(data: TrialPlotData, axes: "Axes") -> None:
    genotypes = np.array(data.genotypes.ammi).T
    environments = np.array(data.environments.ammi).T
    _frame_scores(axes, np.vstack([genotypes, environments]), data.ammi_shares, "GE")
    _draw_crosshair(axes, 0)
    # One line that returns to the origin before each environment draws all the spokes.
    spokes = np.hstack([np.zeros_like(environments), environments]).reshape(-1, 2)
    axes.plot(*spokes.T, color=VERMILION, linewidth=0.5, alpha=0.3, zorder=1)
    tags = _draw_genotypes(axes, data, genotypes) + _draw_environments(axes, data, environments)
    reading = (
        "A genotype does better than the means predict in the environments that lie in its "
        "direction from the origin. Points near the origin interact little."
    )
    _write_names(axes, data, [reading], tags)


def _draw_ammi2_winners(data: TrialPlotData, axes: "Axes") -> None:
    environments = np.array(data.environments.ammi).T
    _frame_scores(axes, environments, data.ammi_shares, "GE")
    regions = _draw_named_regions(axes, data.genotypes, np.array(data.genotypes.ammi).T)
    reading = "An environment lies in the region of the genotype that wins there."
    sentences = [reading, *_describe_winners("AMMI2", data.genotypes, regions)]
    _write_names(axes, data, sentences, _draw_environments(axes, data, environments), regions)


def _draw_gge_polygon(data: TrialPlotData, axes: "Axes") -> None:
    genotypes = np.array(data.genotypes.gge).T
    environments = np.array(data.environments.gge).T
    _frame_scores(axes, np.vstack([genotypes, environments]), data.gge_shares, "G + GE")
    # With no main effect left, the regions are sectors, and their winners the polygon's corners.
    sectors = _shade_regions(axes, np.zeros(len(genotypes)), genotypes)
    corners = genotypes[list(sectors)]
    x, y = (corners - corners.mean(axis=0)).T
    polygon = corners[np.argsort(np.arctan2(y, x))]
    axes.fill(*polygon.T, fill=False, edgecolor=BLUE, linewidth=0.9)
    tags = _draw_genotypes(axes, data, genotypes)
    for winner in sectors:
        tags[winner] = tags[winner]._replace(bold=True)
    reading = "Each corner of the polygon wins the environments in the sector that faces it."
    sentences = [reading, _say_winners_are_fitted("GGE2")]
    _write_names(axes, data, sentences, tags + _draw_environments(axes, data, environments))


def _say_winners_are_fitted(model: str) -> str:
    return f"Winners are those of the {model} fit, and may not have the highest measured mean."


def _describe_winners(model: str, genotypes: Markers, regions: Sequence[NameTag]) -> list[str]:
    """Return the sentences that say which genotypes a figure of regions names, and why."""
    winners = {tag.text for tag in regions}
    losers = [name for name in genotypes.names if name not in winners]
    sentences = [_say_winners_are_fitted(model)]
    if losers:
        count = f"{genotypes.total - len(winners):,} of {genotypes.total:,} genotypes"
        sentences.append(f"Left out, as they win nowhere here, are {count}: {list_names(losers)}.")
    return sentences


def _list_calibrated(data: TrialPlotData) -> list[str]:
    if not data.calibrated:
        return []
    return [f"Left out, as used for calibration: {list_names(data.calibrated)}."]


def _draw_accuracy(data: TrialPlotData, validation: Validation, suffix: str, axes: "Axes") -> None:
    best = validation.best
    rmspd = validation.rmspd
    axes.axhline(validation.rmspd_means, color=GREY, linestyle="--", lw=0.9, label="cell means")
    axes.plot(rmspd, color=BLUE, marker="o", markersize=3.5, linewidth=1.2)
    name = f"{validation.family}{best} (best)"
    axes.plot(best, rmspd[best], "o", color=VERMILION, markersize=9, fillstyle="none", label=name)
    axes.set(xlabel=f"{validation.family} axes", xlim=(-0.5, len(rmspd) - 0.5))
    axes.set_ylabel(f"RMSPD{suffix}", parse_math=False)
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    reading = (
        "RMSPD is the error in predicting replicates that were held back, so lower is better. A "
        "model below the dashed line predicts better than the measured means do."
    )
    _add_caption(axes, [reading, *_list_calibrated(data)])


def _frame_means(axes: "Axes", data: TrialPlotData, points: Floats, title: str) -> None:
    """Make a frame with means across and the first scores up."""
    low = points.min(axis=0)
    high = points.max(axis=0)
    # Means that are all equal still need an axis with some width.
    varies = high - low > 1e-9 * np.abs(high)
    room = _MARGIN * np.where(varies, high - low, np.abs(high) + 1)
    left, bottom = low - room
    right, top = high + room
    axes.set(xlim=(left, right), ylim=(bottom, top))
    axes.set_xlabel(title, parse_math=False)
    axes.set_ylabel(f"PC1 ({data.ammi_shares[0]:.0%} of GE)")


def _frame_scores(axes: "Axes", points: Floats, shares: list[float], whole: str) -> None:
    """Make a square frame with one scale, so that angles and projections can be read.

    `whole` names the sum of squares that the axes have `shares` of.
    """
    low = np.minimum(points.min(axis=0), 0)
    high = np.maximum(points.max(axis=0), 0)
    x, y = (low + high) / 2
    reach = (0.5 + _MARGIN) * (high - low).max()
    axes.set(xlim=(x - reach, x + reach), ylim=(y - reach, y + reach), aspect="equal")
    axes.set_xlabel(f"PC1 ({shares[0]:.0%} of {whole})")
    axes.set_ylabel(f"PC2 ({shares[1]:.0%} of {whole})")


def _draw_crosshair(axes: "Axes", x: float) -> None:
    axes.axvline(x, color=FAINT, zorder=0)
    axes.axhline(0, color=FAINT, zorder=0)


def _shade_regions(axes: "Axes", levels: Floats, slopes: Floats) -> dict[int, Floats]:
    """Tint the part of the frame in which each genotype wins, and return those regions."""
    regions = find_winning_regions(levels, slopes, axes.get_xlim(), axes.get_ylim())
    spans = np.ptp([axes.get_xlim(), axes.get_ylim()], axis=1)
    colours = _colour_apart([corners / spans for corners in regions.values()])
    for corners, colour in zip(regions.values(), colours, strict=True):
        tint = (colour, _REGION_OPACITY)
        axes.fill(*corners.T, facecolor=tint, edgecolor=GREY, linewidth=0.6, zorder=0)
    return regions


def _colour_apart(regions: Sequence[Floats]) -> list[str]:
    """Return a colour for each region that none has with which it shares an edge."""

    def share_an_edge(first: Floats, second: Floats) -> bool:
        distances = np.abs(first[:, None] - second).max(axis=2)
        shared = first[(distances < _SAME_CORNER).any(axis=1)]
        return len(shared) > 1 and np.ptp(shared, axis=0).max() > _SAME_CORNER

    neighbours = [
        {other for other, corners in enumerate(regions) if share_an_edge(own, corners)} - {index}
        for index, own in enumerate(regions)
    ]
    # Any map has a region with at most five neighbours. Colouring such regions last needs six.
    remaining = set(range(len(regions)))
    order = []
    while remaining:
        order.append(min(sorted(remaining), key=lambda index: len(neighbours[index] & remaining)))
        remaining.remove(order[-1])
    colours = [""] * len(regions)
    for index in reversed(order):
        taken = {colours[other] for other in neighbours[index]}
        free = [colour for colour in _REGION_COLOURS if colour not in taken]
        colours[index] = min(free or _REGION_COLOURS, key=colours.count)
    return colours


def _draw_named_regions(axes: "Axes", genotypes: Markers, slopes: Floats) -> list[NameTag]:
    regions = _shade_regions(axes, np.array(genotypes.means), slopes)
    # An empty plot only adds an entry to the legend.
    axes.plot([], [], "s", color=FAINT, markeredgecolor=GREY, label="winner's region")
    return [
        NameTag(genotypes.names[genotype], corners, BLUE, bold=True)
        for genotype, corners in regions.items()
    ]


def _draw_genotypes(axes: "Axes", data: TrialPlotData, points: Floats) -> list[NameTag]:
    names = data.genotypes.names
    label = _describe_markers("genotype", data.genotypes)
    axes.plot(*points.T, "o", markersize=_choose_marker_size(data), color=BLUE, label=label)
    return [NameTag(name, point, BLUE) for name, point in zip(names, points, strict=True)]


def _draw_environments(axes: "Axes", data: TrialPlotData, points: Floats) -> list[NameTag]:
    names = data.environments.names
    size = _choose_marker_size(data)
    label = _describe_markers("environment", data.environments)
    axes.plot(*points.T, "^", markersize=size, color=VERMILION, label=label)
    if data.wrong:
        wrong = points[[name in data.wrong for name in names]]
        axes.plot(
            *wrong.T,
            "o",
            markersize=1.75 * size,
            markeredgewidth=0.5,
            fillstyle="none",
            color=INK,
            label="model picks the wrong winner",
        )
    return [NameTag(name, point, INK) for name, point in zip(names, points, strict=True)]


def _choose_marker_size(data: TrialPlotData) -> float:
    markers = len(data.genotypes.names) + len(data.environments.names)
    return 4.0 if markers <= _CROWD else 2.4


def _describe_markers(kind: str, markers: Markers) -> str:
    """Return an entry of the legend, which says so if some markers are left out."""
    shown = len(markers.names)
    return kind if shown == markers.total else f"{kind} ({shown} of {markers.total})"


def _write_names(
    axes: "Axes",
    data: TrialPlotData,
    sentences: list[str],
    markers: list[NameTag],
    regions: Sequence[NameTag] = (),
) -> None:
    """Add the names, the legend, and a caption that starts with these sentences.

    Room may run out. So the winners come first, then the rarer kind of marker, and within each
    kind those that lie farthest out.
    """
    # This imports Matplotlib, which listing the figures must not need.
    from pytest_msd.trials.figure_labels import Labeller

    points = np.array([tag.place for tag in markers])
    spans = np.ptp([axes.get_xlim(), axes.get_ylim()], axis=1)
    distances = (((points - points.mean(axis=0)) / spans) ** 2).sum(axis=1)
    count_by_colour = Counter(tag.colour for tag in markers)
    ranks = [0 if tag.bold else count_by_colour[tag.colour] for tag in markers]
    ordered = [markers[index] for index in np.lexsort((-distances, ranks))]
    caption = _add_caption(axes, [*sentences, *_list_calibrated(data)])
    axes.add_artist(Labeller(axes, [*regions, *ordered], points, caption))


def _add_caption(axes: "Axes", sentences: list[str]) -> "Annotation":
    """Put the legend under the frame, where it covers no point, and these sentences under that."""
    _, entries = axes.get_legend_handles_labels()
    legend = axes.legend(
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        borderaxespad=3.8,
        ncols=min(len(entries), 2),
        handletextpad=0.3,
        columnspacing=1.0,
    )
    return axes.annotate(
        "\n".join(wrap_text(" ".join(sentences), CAPTION_COLUMNS)),
        (0.5, 0),
        xycoords=("axes fraction", legend),
        xytext=(0, -3),
        textcoords="offset points",
        horizontalalignment="center",
        verticalalignment="top",
        multialignment="left",
        fontsize=7.5,
        color=MUTED,
        parse_math=False,
        zorder=6,
    )
