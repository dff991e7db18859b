"""The page in headless Chromium."""

import os
import shutil

import pytest

from tests.support import render_html


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    if program is None:
        pytest.skip("no chromium on the PATH; on Debian: apt-get install chromium")
    driver = pytest.importorskip("playwright.sync_api")
    # Chromium's sandbox refuses to start as root.
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    with driver.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, chromium_sandbox=not as_root)


@pytest.fixture(scope="module")
def report(make, tmp_path_factory):
    hostile = make.hostile()
    hostile.trial = make.trial(make.markup)
    variables = [make.variable("Leaf"), make.variable("root", "improved"), make.variable("stem")]
    hostile.limits[0].name = "min_winner_agreement"
    run = make.run(*variables, hostile, broken=[make.markup], errors=[make.markup])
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
    page.goto(report)
    yield page
    assert (messages, set(requests)) == ([], {report})


def shown(page):
    return page.locator(".card:visible .name").all_inner_texts()


def test_the_filter_narrows_by_name_and_status(page):
    page.get_by_label("Filter by name").fill("lEAF crop")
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
    assert page.title() == "Failed: model accuracy report"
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


def test_printing_unfolds_the_page_and_folds_it_again(page):
    count = "document.querySelectorAll('details:not([open])').length"
    before = page.evaluate(count)
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.evaluate(count) == 0
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    assert page.evaluate(count) == before > 0
