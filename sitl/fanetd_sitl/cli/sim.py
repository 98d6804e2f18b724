from pathlib import Path

import click

from fanetd.cli.common import json_option
from fanetd_sitl.cli import common
from fanetd_sitl.routers import DEFAULT_PROTOCOL
from fanetd_sitl.sim.simulation import Simulation


@click.command(epilog=common.SCENARIO_HELP)
@common.scenario_argument
@click.option(
    "--protocol",
    "--router",
    metavar="NAME",
    default=DEFAULT_PROTOCOL,
    show_default=True,
    help="A protocol, `oracle`, `ns3-aodv`, `ns3-olsr`, or your own as FILE.py:Class.",
)
@common.policy_option
@common.model_option
@common.seed_option
@common.seconds_option
@click.option("--report", type=Path, metavar="FILE", help="Write an HTML replay of the flight.")
@json_option
def sim(
    scenario: str,
    protocol: str,
    policy: str | None,
    model: str | None,
    seed: int,
    seconds: float | None,
    report: Path | None,
    as_json: bool,
) -> None:
    """Fly the daemon's own routing core in virtual time. The same seed gives the same result."""
    common.check_writable(report)
    simulation = Simulation(
        scenario,
        protocol=protocol,
        policy=policy,
        model=model,
        seed=seed,
        seconds=seconds,
        record=bool(report),
    )
    with common.progress_bar() as bar:
        for second in bar.track(range(int(simulation.end)), description="Simulating"):
            simulation.run_until(second)
    result = simulation.run()
    common.present(result, simulation.recording, report, as_json)
