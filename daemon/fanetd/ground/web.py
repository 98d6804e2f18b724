"""Serves the live page and its data. It can only be read."""

import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from importlib.resources import files
from typing import Any

import msgspec
from aiohttp import web

from fanetd.errors import UserError
from fanetd.ground.broker import plain_reason
from fanetd.ground.config import Page, is_loopback

log = logging.getLogger(__name__)

CONTENT_TYPES = {
    "index.html": "text/html",
    "page.css": "text/css",
    "page.js": "text/javascript",
    "map.js": "text/javascript",
}
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


@asynccontextmanager
async def serve_page(page: Page, picture: Callable[[], dict[str, Any]]) -> AsyncIterator[None]:
    folder = files("fanetd.ground") / "page"
    assets = {name: (folder / name).read_bytes() for name in CONTENT_TYPES}

    async def answer(request: web.Request) -> web.Response:
        # Otherwise a web site could point a name of its own at loopback, and read positions.
        if is_loopback(page.host) and not is_loopback(_host_of(request)):
            raise web.HTTPForbidden(text="Open this page as 127.0.0.1 or localhost.")
        name = request.match_info["name"] or "index.html"
        if name == "swarm.json":
            body, kind = msgspec.json.encode(picture()), "application/json"
        elif name in assets:
            body, kind = assets[name], CONTENT_TYPES[name]
        else:
            raise web.HTTPNotFound
        return web.Response(body=body, content_type=kind, charset="utf-8", headers=HEADERS)

    application = web.Application()
    application.router.add_get("/{name:.*}", answer)
    runner = web.AppRunner(application, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        await _listen(runner, page)
        yield
    finally:
        await runner.cleanup()


def _host_of(request: web.Request) -> str:
    try:
        return request.url.host or ""
    except ValueError:
        return ""


async def _listen(runner: web.AppRunner, page: Page) -> None:
    site = web.TCPSite(runner, page.host, page.port)
    try:
        await site.start()
    except (OSError, UnicodeError) as error:
        reason = plain_reason(error)
        raise UserError(f"cannot serve the page on {page.host}:{page.port}: {reason}") from None
    log.info("the map is at %s", site.name)
    if not is_loopback(page.host):
        log.warning("the page has no password: whoever can reach it sees where the drones are")
