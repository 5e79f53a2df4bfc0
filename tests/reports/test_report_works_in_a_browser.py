import pytest
from playwright.sync_api import expect

from dossel.reports.survey_page import report_page
from dossel.sightings.records import Verdict
from tests.chromium import chromium
from tests.staged import StagedRun, finding


@pytest.fixture(scope="module")
def visit(tmp_path_factory):
    long = "DCIM/" + "unbroken" * 30 + ".jpg"
    run = StagedRun(notices=("no-weights",), title=long)
    run.add_sighting(findings=[finding(20, 470)])
    run.add_sighting(run.add_frame(long), verdict=Verdict(True, long, long, long))
    run.add_frame(long, "failed", note=long)
    path = tmp_path_factory.mktemp("run") / "report.html"
    path.write_text(report_page(run), "utf-8")
    trouble = []

    def open_page(query="", **options):
        page = browser.new_page(**options)
        page.on("pageerror", trouble.append)
        page.on("console", trouble.append)
        page.on("request", lambda sent: sent.is_navigation_request() or trouble.append(sent))
        page.goto(path.as_uri() + query)
        return page

    with chromium() as browser:
        yield open_page
    assert trouble == []


def test_it_follows_the_browsers_language_and_can_be_switched(visit):
    page = visit(locale="pt-BR")
    assert page.inner_text("h1") == "Relatório de análise"
    page.get_by_role("button", name="English").click()
    assert page.inner_text("h1") == "Survey report"
    page.click("#count-to_review")
    page.reload()
    assert page.inner_text("h1") == "Survey report"
    assert visit(locale="fr-FR").inner_text("h1") == "Survey report"
    assert visit("?lang=pt", locale="en-GB").inner_text("h1") == "Relatório de análise"


def test_overlays_toggle_one_by_one_or_together(visit):
    page = visit()
    first, second = page.locator(".overlay").all()
    page.locator("#sighting-1 .switch").click()
    expect(first).to_be_hidden()
    expect(second).to_be_visible()
    page.uncheck("#overlays")
    expect(second).to_be_hidden()
    page.check("#overlays")
    expect(first).to_be_visible()


def test_coordinates_copy_and_close_ups_zoom(visit):
    page = visit(permissions=["clipboard-read", "clipboard-write"])
    page.locator("#sighting-2 .copy").first.click()
    expect(page.locator(".copied")).to_have_count(1)
    assert page.evaluate("navigator.clipboard.readText()") == "-3.250000, -60.500000"
    plate, close_up = page.locator("#sighting-1 .plate svg"), page.locator(".close-up").first
    close_up.click()
    box = [float(number) for number in plate.get_attribute("viewBox").split()]
    assert box == pytest.approx([0, 321, 212, 159])
    close_up.click()
    assert plate.get_attribute("viewBox") == "0 0 640 480"


def test_long_names_do_not_push_a_phone_sideways(visit):
    page = visit(viewport={"width": 320, "height": 640}, locale="pt-BR")
    assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_it_reads_without_scripts_and_prints_without_controls(visit):
    page = visit(java_script_enabled=False, locale="pt-BR")
    assert page.inner_text("h1") == "Survey report"
    page.emulate_media(media="print")
    expect(page.locator(".languages:visible, .switch:visible")).to_have_count(0)
    expect(page.locator(".plate:visible")).to_have_count(2)
