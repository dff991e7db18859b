"""Hovering, focusing, enlarging, zooming and printing the figures, in headless Chromium."""

import base64
import xml.etree.ElementTree as ET

import pytest

from tests.support import render_html

DAYS = 400


@pytest.fixture(scope="module")
def variable(make):
    return make.variable("biomass", "worse", days=DAYS)


@pytest.fixture(scope="module")
def report(make, variable, tmp_path_factory):
    names = [f"黑龙江省农业科学院第{number}号长期定位试验站点" for number in (1, 2)]
    wide = make.variable("叶面积指数" * 6, "worse", sites=(*names, make.markup))
    wide.trial = make.trial()
    path = tmp_path_factory.mktemp("figures") / "report.html"
    path.write_text(render_html(make.run(variable, wide)), "utf-8")
    return path.as_uri()


@pytest.fixture(scope="module")
def tab(browser):
    page, messages = browser.new_page(offline=True), []
    page.on("console", lambda message: messages.append(message.text))
    page.on("pageerror", messages.append)
    yield page, messages
    page.close()


@pytest.fixture
def page(tab, report):
    """The open report. Whatever a test does with it must cause no message."""
    page, messages = tab
    page.emulate_media(media="screen")
    page.set_viewport_size({"width": 1280, "height": 720})
    page.goto(report)
    yield page
    assert messages == []


def find_figure(page, title, card="biomass"):
    figures = page.locator(".card", has=page.locator(".name", has_text=card)).locator("figure")
    return figures.filter(has=page.locator("figcaption").get_by_text(title, exact=True)).first


def read_point(page):
    lines = page.locator(".readout").text_content().splitlines()
    return dict(line.split(": ", 1) for line in lines)


def hover_worst_point(figure):
    ring = figure.locator("circle:has(+ text:text-is('1'))")
    ring.hover(force=True)


def list_dates(figure):
    texts = figure.locator(".chart > text").all_text_contents()
    return [text for text in texts if text.startswith("202")]


@pytest.mark.parametrize("title", ["Measured against simulated", "Errors against rain", "east"])
def test_hovering_names_a_point_and_its_values(page, variable, title):
    hover_worst_point(find_figure(page, title))
    point = read_point(page)
    measured = variable.worst_points[0].measured
    assert (point["site"], point["date"]) == ("east", "2020-05-05")
    values = [float(point[name]) for name in ("measured", "simulated", "baseline")]
    assert values == pytest.approx([measured, measured + 3, measured + 1.5], abs=1e-4)
    page.mouse.move(0, 0)
    assert page.locator(".readout").count() == 0


def test_the_keyboard_steps_through_the_points(page):
    find_figure(page, "east").locator(".chart").focus()
    dates = [read_point(page)["date"]]
    for key in ("ArrowRight", "End", "ArrowLeft"):
        page.keyboard.press(key)
        dates.append(read_point(page)["date"])
    assert dates == ["2020-05-01", "2020-05-02", "2021-06-04", "2021-06-03"]


def test_a_bar_gives_its_components_and_a_label_stays_text(page, make):
    find_figure(page, "MSD by site", card="叶面积").locator(".chart").focus()
    page.keyboard.press("End")
    point = read_point(page)
    assert point["site"] == make.markup
    parts = sum(float(point[name]) for name in ("SB", "SDSD", "LCS"))
    assert parts == pytest.approx(float(point["MSD"]), rel=1e-4)


def test_a_figure_enlarges_and_still_names_its_points(page):
    figure = find_figure(page, "Errors against rain")
    figure.get_by_role("button", name="Enlarge").click()
    large = page.get_by_role("dialog")
    widths = [each.locator(".chart").bounding_box()["width"] for each in (figure, large)]
    assert widths[1] > 1.8 * widths[0]
    hover_worst_point(large)
    assert read_point(page)["date"] == "2020-05-05"
    page.keyboard.press("Escape")
    large.wait_for(state="detached")

    figure.locator(".chart").press("Enter")
    large.get_by_role("button", name="Close").click()
    large.wait_for(state="detached")
    find_figure(page, "AMMI1 biplot", card="叶面积").get_by_role("button", name="Enlarge").click()
    assert large.get_by_role("img", name="AMMI1 biplot").is_visible()


def test_hovering_names_the_marker_that_a_trials_picture_has_there(page):
    figure = find_figure(page, "AMMI1 biplot", card="叶面积")
    figure.scroll_into_view_if_needed()
    image = figure.locator("img")
    svg = ET.fromstring(base64.b64decode(image.get_attribute("src").partition(",")[2]))
    # Matplotlib writes the genotypes, in blue, in their order.
    markers = [each for each in svg.findall(".//{*}use") if "#0072b2" in each.get("style")]
    scale = image.bounding_box()["width"] / float(svg.get("viewBox").split()[2])
    place = {side: scale * float(markers[2].get(side)) for side in "xy"}
    image.hover(position=place, force=True)
    assert read_point(page) == {"genotype": "G3", "mean": "5.5", "PC1": "-1"}
    ring, corner = figure.locator(".marked").bounding_box(), image.bounding_box()
    for side, length in (("x", "width"), ("y", "height")):
        assert ring[side] + ring[length] / 2 - corner[side] == pytest.approx(place[side], abs=1.5)

    find_figure(page, "AMMI1: which won where", card="叶面积").locator(".chart").press("Home")
    assert read_point(page) == {"environment": "E1", "mean": "4", "PC1": "1"}


def test_dragging_zooms_a_long_series_and_a_double_click_restores_it(page):
    figure = find_figure(page, "east")
    whole = list_dates(figure)
    hover_worst_point(figure)
    ring = figure.locator("circle:has(+ text:text-is('1'))").bounding_box()
    page.mouse.move(ring["x"] - 5, ring["y"])
    page.mouse.down()
    page.mouse.move(ring["x"] + 20, ring["y"])
    page.mouse.up()
    zoomed = list_dates(figure)
    assert len(zoomed) > 1
    assert all(len(date) == 10 and "2020-04" < date < "2020-06-10" for date in zoomed)
    hover_worst_point(figure)
    assert read_point(page)["date"] == "2020-05-05"
    figure.locator(".chart").dblclick()
    assert list_dates(figure) == whole


def test_buttons_and_keys_zoom_and_pan(page):
    figure = find_figure(page, "east")
    figure.get_by_role("button", name="Zoom in").click()
    middle = list_dates(figure)
    figure.get_by_role("button", name="Later").click()
    assert list_dates(figure)[0] > middle[0]
    figure.locator(".chart").press("0")
    assert not figure.get_by_role("button", name="Zoom out").is_visible()


def test_wide_names_keep_clear_of_the_title_of_their_axis(page):
    chart = find_figure(page, "MSD by site", card="叶面积").locator(".chart")
    names = chart.locator("text[text-anchor=end]")
    assert len(set(names.all_text_contents())) == 3
    title = chart.get_by_text("site", exact=True).bounding_box()
    for name in names.all():
        box = name.bounding_box()
        assert box["y"] + box["height"] <= title["y"] + 1


def test_labels_are_at_least_7_pt_on_a4(page):
    # 182 mm lie between the margins.
    page.set_viewport_size({"width": 688, "height": 1000})
    page.emulate_media(media="print")
    pixels = page.eval_on_selector_all(
        ".chart text, .legend, figure p, figure td",
        """(texts) => texts.filter((text) => text.checkVisibility()).map((text) => {
            const scale = text.ownerSVGElement?.getScreenCTM().a ?? 1;
            return scale * parseFloat(getComputedStyle(text).fontSize);
        })""",
    )
    assert min(pixels) * 72 / 96 >= 7
    # A trial's picture is 4.2 inches wide, with names of 7.2 pt.
    assert page.locator("figure img").first.bounding_box()["width"] / (4.2 * 96) * 7.2 >= 7
    assert page.evaluate("document.documentElement.scrollWidth") == 688
    assert page.locator("figure button:visible").count() == 0


def test_without_scripts_the_figures_show_and_their_buttons_do_not(browser, report):
    page = browser.new_page(java_script_enabled=False)
    page.goto(report)
    assert find_figure(page, "east").locator(".chart").is_visible()
    assert page.locator("figure button:visible").count() == 0
    page.close()
