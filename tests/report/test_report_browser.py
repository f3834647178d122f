"""The page in a real browser."""

import os
import shutil

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from scoremodels import evaluate

SCREEN = {"width": 1280, "height": 800}
TOO_WIDE = """[document.documentElement, ...document.querySelectorAll('.scroll')]
    .filter(box => box.checkVisibility() && box.scrollWidth > box.clientWidth + 1)
    .map(box => box.innerText.slice(0, 60))"""


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(params=["Liberation Sans", "DejaVu Sans"])
def visit(browser, request):
    """Open a folder's report, which must fetch nothing and raise no complaint.

    Liberation Sans has Arial's widths. DejaVu Sans, a seventh wider, is what Linux shows without either.
    """
    page, events = browser.new_page(viewport=SCREEN), []
    page.on("request", lambda fetch: fetch.url.endswith("report.html") or events.append(fetch.url))
    page.on("console", lambda message: events.append(message.text))

    def open_report(folder):
        page.goto((folder / "report.html").as_uri())
        page.evaluate("font => document.documentElement.style.fontFamily = font", request.param)
        return page

    yield open_report
    page.close()
    assert events == []


def test_the_first_screen_has_the_verdict_the_leaderboard_and_the_curves(visit, full_report):
    result, folder = full_report
    page = visit(folder)
    for part in ("#verdict", "#leaderboard table", "#figure-learning_curves img"):
        box = page.locator(part).bounding_box()
        assert box["y"] + box["height"] <= SCREEN["height"], part
    assert result.leader.name in page.inner_text("#verdict")
    assert page.locator("#verdict tbody tr").count() == 6  # five overall limits, and the worst subgroup's
    assert (
        page.inner_text("#leaderboard td[data-mark=leader]")
        == f"{result.tables['leaderboard']['qwk'][0]:.3f}"
    )
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 12
    assert page.evaluate(TOO_WIDE) == []

    page.click("nav >> text=Fairness")
    assert 0 <= page.locator("#fairness h2").bounding_box()["y"] < 200
    folded = page.locator("#fairness details").first
    assert not folded.locator("table").is_visible()
    folded.locator("summary").click()
    assert "female" in folded.locator("table").inner_text()


def test_it_fits_a_phone_and_a_sheet_of_paper(visit, full_report):
    page = visit(full_report[1])
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 695, "height": 1000})  # A4 within its margins
    assert page.evaluate(TOO_WIDE) == []
    assert not page.locator("nav").is_visible()


def test_markup_stays_text_and_sections_without_data_are_absent(visit, tmp_path):
    name, human = "<b>bold</b><img src=x>", np.tile([1, 2, 3, 4], 10)
    ids = [f"<b>{row}</b>" for row in range(40)]
    evaluate(
        human,
        {name: np.r_[99, human[1:]]},
        ids=ids,
        subgroups={"<b>": ["</table>", "&amp;"] * 20},
        out=tmp_path,
    )
    page = visit(tmp_path)
    assert page.locator("b, script, img[src=x]").count() == 0
    assert all(text in page.inner_text("main") for text in (name, ids[0], "</table>", "&amp;"))
    assert page.locator("h2").all_inner_texts() == ["Acceptance limits", "Agreement", "Fairness", "Record"]
