"""One flight's scores in words, for the terminal and the report alike."""

from fanetd_sitl.scoring.result import Result

CAUSES = {
    "link": "on a dead or weak link",
    "no_route": "with no route",
    "loop": "in a loop",
    "collision": "in collisions",
    "queue": "queued too long",
    "carried": "carried too long",
    "refused": "refused by the courier",
}


def _time(ms: float | None) -> str:
    return f"{ms / 1000:.1f} s" if ms and ms >= 1000 else f"{ms:.1f} ms"


def score_rows(result: Result) -> list[tuple[str, str]]:
    lost = sorted(result.lost_to.items(), key=lambda cause: -cause[1])
    causes = ", ".join(f"{packets:.0f} {CAUSES[cause]}" for cause, packets in lost if packets >= 1)
    rows = [
        ("Avoidable loss", f"{result.avoidable_loss:.2%}"),
        ("Delivered", f"{result.pdr:.2%} of {result.generated:,} packets"),
        ("Bound", f"{result.bound:.2%}"),
        ("Longest outage", f"{result.longest_outage_s:.1f} s"),
        ("Control airtime", f"{result.control_air_ms_per_s:.2f} ms/s per node"),
        ("Lost while a path existed", causes or "none"),
        ("Looped packets", f"{result.looped_packets:,}"),
        ("Route changes", f"{result.route_changes:,}"),
    ]
    if result.delivered:
        median, p95 = result.latency_median_ms, result.latency_p95_ms
        hops, transmissions = result.mean_hops, result.transmissions_per_delivery
        rows.append(("Latency", f"{_time(median)} median, {_time(p95)} at the 95th percentile"))
        rows.append(("Per delivery", f"{hops:.2f} hops, {transmissions:.2f} transmissions"))
    flight_wh, radio_wh = result.flight_energy_j / 3600, result.radio_energy_j / 3600
    rows.append(("Energy", f"{flight_wh:.1f} Wh flight, {radio_wh:.2f} Wh radio"))
    if result.ring_share is not None:
        rows.append(("By the ring", f"{result.ring_share:.1%} of deliveries"))
    if result.role_changes_per_node is not None:
        rows.append(("Role changes", f"{result.role_changes_per_node:.1f} per node"))
    if result.lifetime_s:
        packets = f"{result.delivered_in_lifetime:,} packets delivered"
        rows.append(("Lifetime", f"{result.lifetime_s:.0f} s, with {packets}"))
    if result.daemon:
        costs = f"{result.daemon.cpu_percent:.2f}% of a core, {result.daemon.memory_mb:.0f} MB"
        rows.append(
            ("Each router", f"{costs}, first hello after {result.daemon.first_frame_s:.1f} s")
        )
    if result.autopilot:
        rows.append(("Autopilot", result.autopilot))
    if result.kept_real_time is not None:
        rows.append(("Kept real time", "yes" if result.kept_real_time else "NO"))
    return rows
