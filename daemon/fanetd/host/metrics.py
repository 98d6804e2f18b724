"""Serves the daemon's status as Prometheus metrics. Positions are left out: they are secret."""

import asyncio
import importlib
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any

from fanetd.config import Metrics
from fanetd.errors import UserError

Status = dict[str, Any]

# Name: (key in the status, help).
_COUNTERS = {
    "hellos_sent": ("hellos_sent", "Hellos sent."),
    "route_changes": ("route_changes", "Routes to nodes added, changed or withdrawn."),
    "control_airtime_seconds": ("control_airtime_s", "Estimated airtime of control frames."),
    "send_failures": ("send_failures", "Control frames that the kernel would not take."),
}
_SIZES = {
    "neighbours": "Nodes that are heard directly.",
    "routes": "Nodes that there is a route to.",
    "prefixes": "Accepted prefixes that there is a route to.",
    "warnings": "The router's warnings in `fanetd status`.",
}
_PER_LINK = {
    "link_hello_delivery_ratio": ("hello_delivery", "Chance that a neighbour's hello arrives."),
    "link_data_delivery_ratio": ("data_delivery", "Chance that a packet reaches a neighbour."),
    "link_lifetime_seconds": ("lifetime_s", "Predicted time until a link breaks."),
    "link_signal_dbm": ("signal_dbm", "Signal strength, where the driver gives it."),
}


async def serve_metrics(settings: Metrics, status: Callable[[], Status | None]) -> None:
    web = await asyncio.to_thread(importlib.import_module, "aiohttp.web")
    prometheus = await asyncio.to_thread(importlib.import_module, "prometheus_client")

    async def answer(_: object) -> Any:
        text = prometheus.generate_latest(SimpleNamespace(collect=lambda: _families(status())))
        return web.Response(body=text, content_type="text/plain", charset="utf-8")

    application = web.Application()
    application.router.add_get("/metrics", answer)
    runner = web.AppRunner(application, access_log=None, shutdown_timeout=0.1)
    await runner.setup()
    try:
        await web.TCPSite(runner, settings.host, settings.port).start()
        await asyncio.Event().wait()
    except OSError as error:
        raise UserError(f"cannot listen on {settings.host}:{settings.port}: {error}") from None
    finally:
        await runner.cleanup()


def _families(status: Status | None) -> Iterator[object]:
    from prometheus_client.core import CounterMetricFamily as Counter
    from prometheus_client.core import GaugeMetricFamily as Gauge

    yield Gauge("fanetd_routing", "0 while waiting for the interface.", status is not None)
    if status is None:
        return
    for name, (key, text) in _COUNTERS.items():
        yield Counter(f"fanetd_{name}", text, status[key])
    for key, text in _SIZES.items():
        yield Gauge(f"fanetd_{key}", text, len(status[key]))
    yield Gauge("fanetd_has_position", "1 with a trusted position.", bool(status["position"]))
    yield Gauge("fanetd_worst_lateness_seconds", "The routing timer's.", status["worst_lateness_s"])
    if autopilot := status["autopilot"]:
        yield Gauge("fanetd_autopilot_connected", "1 while it is heard.", autopilot["connected"])

    dropped = Counter("fanetd_frames_dropped", "Control frames refused.", labels=["reason"])
    for reason, count in status["dropped"].items():
        dropped.add_metric([reason], count)
    yield dropped
    for name, (key, text) in _PER_LINK.items():
        gauge = Gauge(f"fanetd_{name}", text, labels=["neighbour"])
        for link in status["neighbours"]:
            if link[key] is not None:
                gauge.add_metric([link["address"]], link[key])
        yield gauge
