"""The live page in a real browser, fed through a real broker."""

import re
import shutil

import pytest
from playwright.async_api import async_playwright, expect

from desk_swarm import HOME, standing, status_of
from fanetd.core.motion.geodesy import enu_to_ecef, to_ecef

pytestmark = pytest.mark.needs("chromium", "mosquitto")

MARKUP = '<img src=x onerror="document.title=1">'
CLONES = "two nodes have the address 10.77.0.7: 02:00:00:00:00:01 and 02:00:00:00:00:02"


class FlyingEast:
    """Always 300 m east of home, and leaving at 10 m/s."""

    def path(self, now, seconds):
        def place(metres):
            east = enu_to_ecef((metres, 0, 0), *HOME[:2])
            return tuple(a + b for a, b in zip(to_ecef(*HOME), east, strict=True))

        return [(now + step / 4, place(300 + 2.5 * step)) for step in range(int(seconds * 4) + 1)]


@pytest.fixture
async def page():
    expect.set_options(timeout=30_000)
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield await browser.new_page()
        await browser.close()


async def test_the_page_shows_the_swarm_and_admits_when_it_is_stale(site, page):
    site.start_broker()
    station = site.start_station()
    leaving = status_of(3, [2], {1: 2}, [MARKUP], system_id=1, battery=0.15, mode=MARKUP)
    leaving["neighbours"][0] |= {"data_delivery": 0.7, "lifetime_s": 5}
    relay = status_of(2, [1, 3], {3: 3}, [CLONES], system_id=1, battery=0.8, mode=MARKUP)
    relay["model"] = {"id": "631b767614f6", "source": "pushed", "pushed": [], "saved": False}
    leaving["model"] = {"id": None, "source": None, "pushed": [], "saved": True}
    site.start_uplink(lambda: status_of(1, [2], {2: 2, 3: 2}))
    site.start_uplink(lambda: relay, standing((51.5, -0.1178, 40)))  # 153 m east
    drone = site.start_uplink(lambda: leaving, FlyingEast())
    await site.until(lambda: len(site.picture()["nodes"]) == 3)
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    await page.goto(site.url)

    await expect(page.locator("#state")).to_have_text("Live")
    await expect(page.locator("#map .node")).to_have_count(3)
    await expect(page.locator("#map .path")).to_have_count(1)
    await expect(page.locator("#map .link.good")).to_have_count(1)
    await expect(page.locator("#map .link.fair.ending")).to_have_count(1)
    await expect(page.locator("#forecast")).to_have_text(
        re.compile(r"^10.77.0.3 cut off in [56] s$")
    )
    for text in (MARKUP, CLONES, "system id 1: 10.77.0.2 and 10.77.0.3", "battery is low"):
        await expect(page.locator("#warnings")).to_contain_text(text)
    await expect(page.locator("#nodes")).to_contain_text("80%" + MARKUP)
    await expect(page.locator("#models li")).to_have_text(
        ["631b767614f6 (pushed, unsaved) on 10.77.0.2", "No model on 10.77.0.3"]
    )
    assert await page.locator("img").count() == 0

    await page.get_by_role("button", name="10.77.0.3").click()
    await expect(page.locator("#route")).to_have_text("10.77.0.1 → 10.77.0.2 → 10.77.0.3")
    await expect(page.locator("#map .route")).to_have_count(1)
    await page.set_viewport_size({"width": 390, "height": 800})
    assert await page.evaluate("document.documentElement.scrollWidth") <= 390

    crowd = site.picture()
    plain = crowd["nodes"][1] | {"cut_off_in_s": None}
    crowd["nodes"] += [plain | {"address": f"10.77.0.{each}"} for each in range(10, 50)]
    await page.route("**/swarm.json", lambda route: route.fulfill(json=crowd))
    await expect(page.locator("#map .node")).to_have_count(43)
    await expect(page.locator("#map .node text")).to_have_text([".1", ".2", ".3"])
    await expect(page.locator("#map .node").last).to_have_attribute("data-address", "10.77.0.3")
    await page.unroute("**/swarm.json")

    drone.cancel()
    await expect(page.locator("#map .node.stale")).to_contain_text("s ago")
    await expect(page.locator("#map .path")).to_have_count(0)
    station.kill()
    await expect(page.locator("#problem")).to_contain_text("This picture is old")
    await expect(page.locator("main")).to_have_css("filter", "grayscale(1)")
    assert not errors and all(url.startswith(site.url) for url in requests)
