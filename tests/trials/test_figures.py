import itertools

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.path import Path

from pytest_msd import InputError, ammi, gge
from tests.support import find_winning_regions, plot_variable


def panels(figure):
    return {axes.get_title("left"): axes for axes in figure.axes}


@pytest.fixture(scope="module")
def drawn():
    """A crowded trial with awkward names, its fits and its figure."""
    random = np.random.default_rng(0)
    gen, env, rep = np.indices((9, 14, 2)).reshape(3, -1)
    table = {
        "gen": [f"$\\bad{n}$" for n in gen],
        "env": [f"_site {n}" for n in env],
        "rep": rep,
        "y": random.normal(10, 1, len(gen)),
    }
    roles = {"genotype": "gen", "environment": "env", "value": "y", "replicate": "rep"}
    fit = ammi(table, **roles)
    figure = fit.plot(unit="$\\nope$")
    FigureCanvasAgg(figure).draw()
    return fit, gge(table, **roles), panels(figure)


def test_there_are_six_figures_and_those_of_two_axes_have_one_scale(drawn):
    equal = {title: axes.get_aspect() == 1 for title, axes in drawn[2].items()}
    assert equal == {
        "AMMI1 biplot": False,
        "AMMI1: which won where": False,
        "AMMI2 biplot": True,
        "AMMI2: which won where": True,
        "GGE2: which won where": True,
        "Accuracy by number of axes": False,
    }


def test_names_stay_text_and_do_not_collide(drawn):
    shown = [text for text in drawn[2]["AMMI2 biplot"].texts if text.get_visible()]
    assert len(shown) > 12
    assert any(text.get_text().startswith("$\\bad") for text in shown)
    boxes = [text.get_window_extent() for text in shown]
    assert not any(first.overlaps(second) for first, second in itertools.combinations(boxes, 2))


@pytest.mark.parametrize(
    ("title", "family", "axes"), [("AMMI1", 0, 1), ("AMMI2", 0, 2), ("GGE2", 1, 2)]
)
def test_environments_share_a_region_just_if_they_share_a_winner(drawn, title, family, axes):
    fit, panel = drawn[family], drawn[2][f"{title}: which won where"]
    (points,) = (line.get_xydata() for line in panel.lines if line.get_label() == "environment")
    regions = [patch.get_path() for patch in panel.patches if patch.get_fill()]
    groups = [np.array(fit.environments)[path.contains_points(points)].tolist() for path in regions]
    assert sorted(filter(None, groups)) == sorted(fit.mega_environments(axes).values())


def read_caption(axes):
    (caption,) = (text for text in axes.texts if "\n" in text.get_text())
    return " ".join(caption.get_text().split())


def test_a_caption_says_that_winners_are_fitted_and_counts_the_genotypes_left_out(drawn):
    fit, _, found = drawn
    assert all(len(read_caption(axes)) > 50 for axes in found.values())
    for model in ("AMMI1", "AMMI2", "GGE2"):
        assert f"those of the {model} fit" in read_caption(found[f"{model}: which won where"])
    panel = found["AMMI1: which won where"]
    winners = {text.get_text() for text in panel.texts if text.get_weight() == "bold"}
    losers = [name for name in fit.genotypes if name not in winners]
    assert f"{len(losers)} of 9 genotypes: {', '.join(losers)}." in read_caption(panel)


def test_names_that_find_no_room_are_listed(fit_of):
    fit = fit_of([[1] * 20 + [5], [2] * 20 + [1]])
    figure = fit.plot()
    FigureCanvasAgg(figure).draw()
    panel = panels(figure)["AMMI1 biplot"]
    shown = {text.get_text() for text in panel.texts if text.get_visible()}
    listed = read_caption(panel).partition("No room for the names of: ")[2].rstrip(".").split(", ")
    assert sorted(listed) == sorted({*fit.genotypes, *fit.environments} - shown)


def test_regions_that_share_an_edge_differ_in_colour(drawn):
    for model in ("AMMI1", "AMMI2", "GGE2"):
        regions = [
            each for each in drawn[2][f"{model}: which won where"].patches if each.get_fill()
        ]
        for first, second in itertools.combinations(regions, 2):
            corners = [set(map(tuple, each.get_xy().round(6).tolist())) for each in (first, second)]
            if len(corners[0] & corners[1]) > 1:
                assert first.get_facecolor() != second.get_facecolor()


def test_a_caption_names_the_environments_that_calibration_leaves_out(workspace):
    gen, site, year = np.indices((3, 3, 2)).reshape(3, -1)
    table = {"gen": gen, "site": np.array([*"ABC"])[site], "year": year + 1931, "y": gen * site}
    trial = {"genotype": "gen", "environment": ["site", "year"]}
    workspace.define(table, keys=["gen", "site", "year"], trial=trial, calibration={"year": 1931})
    figure = plot_variable(workspace.judge(table, html="out.html"))
    caption = read_caption(panels(figure)["AMMI1 biplot"])
    assert "used for calibration: A 1931, B 1931, C 1931." in caption


def test_every_place_lies_in_the_region_of_the_genotype_that_is_highest_there():
    random = np.random.default_rng(0)
    levels, slopes = random.normal(size=30), random.normal(size=(30, 2))
    regions = find_winning_regions(levels, slopes, (-3, 3), (-3, 3))
    for place in random.uniform(-3, 3, (100, 2)):
        inside = [index for index, area in regions.items() if Path(area).contains_point(place)]
        assert inside == [np.argmax(levels + slopes @ place)]


def test_two_genotypes_without_replicates_get_only_the_figures_of_one_axis(fit_of):
    figure = fit_of([[1, 2, 3], [3, 2, 1]]).plot()
    assert list(panels(figure)) == ["AMMI1 biplot", "AMMI1: which won where"]


def test_a_table_with_no_interaction_has_nothing_to_draw(fit_of):
    with pytest.raises(InputError, match="no interaction to draw"):
        fit_of([[1, 2], [3, 4]]).plot()
