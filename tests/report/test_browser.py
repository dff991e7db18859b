"""The page in headless Chromium."""

import re

import pytest

from tests.support import Overall, render_html

SCREEN = {"width": 1280, "height": 720}


@pytest.fixture(scope="module")
def report(make, tmp_path_factory):
    hostile = make.hostile()
    hostile.trial = make.trial(make.markup)
    root = make.variable("root", "improved", sites=("east", "west", "Ames"))
    root.plot.series_labels = [f"site={label}" for label in root.plot.series_labels]
    variables = [make.variable("Leaf"), root, make.variable("stem")]
    hostile.limits[0].name = "min_winner_agreement"
    run = make.run(*variables, hostile, broken=[make.markup], errors=[make.markup])
    run.overall = Overall(change=0, worse=1, better=1, unchanged=2)
    run.title = run.label = make.markup
    path = tmp_path_factory.mktemp("report") / "report.html"
    run.models = {make.markup: {make.markup: hostile.statistics}}
    path.write_text(render_html(run), "utf-8")
    return path.as_uri()


@pytest.fixture(scope="module")
def tab(browser):
    """One tab for all the tests, since it is slow to open, with all that it has said and asked."""
    page, messages, requests = browser.new_page(offline=True), [], []
    page.on("console", lambda message: messages.append(message.text))
    page.on("pageerror", messages.append)
    page.on("request", lambda request: requests.append(request.url))
    return page, messages, requests


@pytest.fixture
def page(tab, report):
    """The open report. Whatever a test does with it must cause no message and no request."""
    page, messages, requests = tab
    requests.clear()
    page.set_viewport_size(SCREEN)
    page.goto("about:blank")
    page.goto(report)
    yield page
    assert (messages, set(requests)) == ([], {report})


def shown(page):
    # A folded card has no inner text until the browser has laid it out.
    return page.locator(".card:visible .name").all_text_contents()


def test_the_filter_narrows_by_name_and_status(page):
    page.get_by_label("Filter by name or site").fill("lEAF crop")
    assert shown(page) == ["crop/Leaf"]
    assert page.locator("output").inner_text() == "Showing 1 of 5"
    assert not page.get_by_role("heading", name="Failures").is_visible()
    page.get_by_label("Filter by status").select_option("improved")
    assert shown(page) == []
    page.get_by_label("Filter by name").fill("")
    assert shown(page) == ["crop/root"]


def test_hostile_labels_are_shown_as_text(page, make):
    assert shown(page)[1] == f"crop/{make.markup}"
    assert page.locator("header pre").inner_text() == make.markup
    assert "MSD, (<b>$_$)²" in page.locator("svg text").all_text_contents()
    assert page.title() == f"Failed: {make.markup}, {make.markup}"
    assert page.locator("#label").inner_text() == make.markup
    assert page.locator("script").count() == 1
    assert (
        page.evaluate("[...document.images].map((image) => image.naturalWidth > 0)") == [True] * 2
    )


def test_the_page_fits_a_phone_with_everything_open(page):
    page.set_viewport_size({"width": 360, "height": 640})
    page.get_by_role("button", name="Open all").click()
    assert page.locator(".card[open]").count() == 5
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.locator(".limits").first.bounding_box()["width"] < 330


def test_the_first_screen_has_the_overall_change_the_news_and_the_grid(page, make):
    assert page.locator("#overview h2").inner_text().startswith("Overall 0.0%: of 4 variables")
    assert page.locator(".news a").all_inner_texts() == ["soil", f"crop/{make.markup}", "crop/root"]
    assert "could not be checked: <img" in page.locator(".news").inner_text()
    assert page.locator("#grids").bounding_box()["y"] < SCREEN["height"]
    assert page.locator(".card[open]").count() == 0


def is_on_screen(locator):
    return locator.is_visible() and 0 <= locator.bounding_box()["y"] < SCREEN["height"]


def follow_links(page):
    """Go from the table to a card, and from the grid to a curve in another."""
    page.locator(".news a").nth(1).click()
    card = page.locator(".card[open]")
    card.wait_for()
    assert is_on_screen(card.locator("summary").first)
    assert "one point at" in card.locator(".finding").inner_text()
    page.get_by_title("crop/root in site=Ames: MSD -75.0%").click()
    curve = page.locator("figure:has(:target)")
    curve.wait_for()
    assert is_on_screen(curve)
    assert "site=Ames" in curve.locator("figcaption").inner_text()


def test_a_row_leads_to_its_card_and_a_cell_to_its_curve(page):
    follow_links(page)


def test_the_page_and_its_links_work_with_scripts_blocked(browser, report):
    with browser.new_context(java_script_enabled=False, offline=True, viewport=SCREEN) as context:
        page = context.new_page()
        page.goto(report)
        assert not page.locator("#filter").is_visible()
        assert len(shown(page)) == 5
        follow_links(page)


def test_the_grid_and_the_curves_can_be_read_where_styles_are_blocked_too(browser, make):
    html = render_html(make.run(make.variable("y", "worse")))
    page = browser.new_page(offline=True, viewport=SCREEN)
    # Jenkins serves an artefact with such a policy.
    page.set_content(html.replace("style-src 'unsafe-inline'; script-src", "font-src"))
    read_style = "(element, name) => getComputedStyle(element)[name]"
    assert page.locator("header").evaluate(read_style, "display") == "block"
    assert (
        page.locator(".changes td[bgcolor]").first.evaluate(read_style, "backgroundColor")
        != "rgba(0, 0, 0, 0)"
    )
    assert page.locator(".chart .line").first.evaluate(read_style, "fill") == "none"
    assert page.locator(".legend svg").first.bounding_box()["width"] == 20
    page.close()


def test_the_filter_finds_a_site_in_the_table_the_grid_and_the_cards(page):
    page.get_by_label("Filter by name or site").fill("ames")
    assert shown(page) == page.locator(".news a:visible").all_inner_texts() == ["crop/root"]
    assert page.locator(".changes td a:visible").all_inner_texts() == ["-75%"]
    page.locator(".sites").get_by_role("link", name="site=Ames").click()
    page.locator("figure:has(:target)", has_text="site=Ames").wait_for()


def test_the_status_failed_shows_the_cases_that_were_not_checked(page, make):
    page.get_by_label("Filter by status").select_option(label="failed (2)")
    assert shown(page) == ["soil", f"crop/{make.markup}"]


def test_printing_unfolds_the_worst_cards_and_folds_them_again(page, make):
    opened = page.locator(".card[open] .name")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert opened.all_inner_texts() == ["soil", f"crop/{make.markup}", "crop/root"]
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    assert opened.count() == 0

    page.get_by_label("Filter by name or site").fill("stem")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator("caption:visible", has_text="Skill").count() == 1


def test_a_large_run_prints_on_few_pages_with_the_overview_first(browser, make, monkeypatch):
    monkeypatch.setattr(f"{render_html.__module__}.PAGE_BYTES", 0)
    worse = make.variable("y", "worse", sites=[f"station {number}" for number in range(50)], days=5)
    worse.plot = None
    page = browser.new_page(offline=True, viewport={"width": 688, "height": 1000})
    page.set_content(render_html(make.run(*[worse] * 5, *[make.variable()] * 200)))
    assert len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) <= 10

    # This is as wide as A4 within its margins. Anything wider would shrink the whole print.
    page.emulate_media(media="print")
    assert page.evaluate("document.documentElement.scrollWidth") == 688
    assert page.locator("#overview").bounding_box()["y"] < 150
    size = page.locator(".changes thead span").first.evaluate("(e) => getComputedStyle(e).fontSize")
    assert float(size.removesuffix("px")) * 72 / 96 >= 7
    page.close()
