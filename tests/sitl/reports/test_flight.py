"""The report of a flight, in a real browser."""

import json
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect, sync_playwright

pytestmark = pytest.mark.needs("chromium")

SCENARIO = """
base = "chain"
name = "<b>broken</b> chain"
seconds = 30
faults = [{ node = 1, peer = 2, at_s = 20 }]
"""
COUNT_PIXELS = """([id, colour]) => {
  const canvas = document.getElementById(id);
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  let found = 0;
  for (let at = 0; at < data.length; at += 4) {
    found += data[at + 3] > 100 && colour.every((part, i) => Math.abs(data[at + i] - part) < 25);
  }
  return found;
}"""
BLUE, RED, AMBER = [22, 104, 201], [214, 59, 50], [217, 154, 31]


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield browser.new_page(offline=True)
        browser.close()


def test_the_report_replays_the_flight_with_nothing_but_its_own_file(page, tmp_path):
    (scenario := tmp_path / "broken.toml").write_text(SCENARIO)
    report = tmp_path / "report.html"
    command = [sys.executable, "-m", "fanetd", "sim", scenario, "--report", report, "--json"]
    result = json.loads(subprocess.check_output(command))
    errors, requests = [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(report.as_uri())

    expect(page.locator("h1")).to_have_text("predictive in <b>broken</b> chain")
    expect(page.locator("#scores")).to_contain_text(f"{result['pdr']:.2%}")
    expect(page.locator("#clock")).not_to_have_text(page.locator("#clock").inner_text())

    def colours_at(seconds):
        page.locator("#time").fill(str(2 * seconds))
        expect(page.locator("#clock")).to_have_text(f"{seconds}.0 s")
        return [
            each for each in (BLUE, RED, AMBER) if page.evaluate(COUNT_PIXELS, ["map", each]) > 200
        ]

    assert colours_at(0) == [RED]  # there is a path, but no route yet
    assert colours_at(10) == [BLUE]
    assert colours_at(25) == [AMBER]
    expect(page.locator("#play")).to_have_text("Play")
    expect(page.locator("#flow option")).to_have_text(["All flows", "0 to 3", "3 to 0"])
    page.locator("#timeline").click()
    assert 13 < float(page.locator("#clock").inner_text().split()[0]) < 17

    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert (errors, requests) == ([], [report.as_uri()])
