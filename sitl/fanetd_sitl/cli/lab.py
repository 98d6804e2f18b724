import re
from pathlib import Path

import click
from rich.progress import Progress as Bar

from fanetd.cli.common import json_option
from fanetd.files import make_folder, read_text
from fanetd.ground.config import PAGE_PORT
from fanetd_sitl.autopilots.ardupilot.program import AUTOPILOTS, choose_autopilot
from fanetd_sitl.cli import common
from fanetd_sitl.lab.launch import run_lab
from fanetd_sitl.lab.messages import Order, Progress, Starting
from fanetd_sitl.lab.peers import PEERS
from fanetd_sitl.routers import DEFAULT_PROTOCOL, choose_router
from fanetd_sitl.scenarios.load import load_scenario

PLAIN_PROGRESS_EVERY_S = 15
MAX_PARAMETER_BYTES = 1 << 20


@click.command(epilog=common.SCENARIO_HELP)
@common.scenario_argument
@click.option(
    "--router",
    "--protocol",
    metavar="NAME",
    default=DEFAULT_PROTOCOL,
    show_default=True,
    help=f"A fanetd protocol, your own as FILE.py:Class, or a peer: {', '.join(PEERS)}.",
)
@common.policy_option
@common.model_option
@click.option(
    "--autopilot",
    type=click.Choice(AUTOPILOTS),
    default="builtin",
    show_default=True,
    help="`ardupilot` runs a real ArduCopter on each drone.",
)
@click.option(
    "--arducopter",
    type=Path,
    metavar="FILE",
    help="Its SITL binary.  [default: $ARDUCOPTER, or on PATH]",
)
@click.option(
    "--parameters", type=Path, metavar="FILE", help="ArduPilot parameters for every drone."
)
@click.option(
    "--ground-station",
    type=click.IntRange(1, 65535),
    metavar="PORT",
    help="Send every vehicle's MAVLink over the mesh to this UDP port on 127.0.0.1, such as 14550.",
)
@click.option(
    "--map", "show_map", is_flag=True, help="Run a broker and `fanetd ground`, and serve its page."
)
@click.option(
    "--map-port",
    type=click.IntRange(1, 65535),
    metavar="PORT",
    help=f"The page's port on 127.0.0.1. Implies --map.  [default: {PAGE_PORT}]",
)
@common.seed_option
@common.seconds_option
@click.option(
    "--report",
    type=Path,
    metavar="FILE",
    help="The HTML replay.  [default: fanetd-SCENARIO-ROUTER-SEED.html]",
)
@click.option("--logs", type=Path, metavar="DIR", help="Keep each node's log here.")
@click.option("--pcap", type=Path, metavar="FILE", help="Record every frame that a node sends.")
@json_option
def lab(
    scenario: str,
    router: str,
    policy: str | None,
    model: str | None,
    autopilot: str,
    arducopter: Path | None,
    parameters: Path | None,
    ground_station: int | None,
    show_map: bool,
    map_port: int | None,
    seed: int,
    seconds: float | None,
    report: Path | None,
    logs: Path | None,
    pcap: Path | None,
    as_json: bool,
) -> None:
    """Fly real routers, each in its own network namespace, over an emulated radio.

    While it flies, `fanetd shell NODE` opens a shell on any drone.
    """
    if logs:
        make_folder(logs)
    order = Order(
        load_scenario(scenario, seconds=seconds),
        choose_router(router, "lab", policy, model),
        seed,
        record=True,
        log_folder=str(logs.resolve()) if logs else None,
        pcap=str(pcap.resolve()) if pcap else None,
        use_all_cores=True,
        arducopter=choose_autopilot(
            autopilot, arducopter, read_text(parameters, MAX_PARAMETER_BYTES) if parameters else ""
        ),
        ground_station=ground_station,
        map_port=map_port or (PAGE_PORT if show_map else None),
    )
    common.check_writable(report)
    report = report or _report_path(order)
    if order.map_port:
        click.echo(f"The live map will be at http://127.0.0.1:{order.map_port}", err=True)
    with common.progress_bar() as bar:
        bar.add_task("Starting")
        landed = run_lab(order, lambda progress: _show(bar, progress, order.scenario.seconds))
    common.present(landed.result, landed.recording, report, as_json)


def _report_path(order: Order) -> Path:
    autopilot = "-ardupilot" if order.arducopter else ""
    name = f"fanetd-{order.scenario.name}-{order.router}-{order.seed}{autopilot}.html"
    return Path(re.sub(r"[^\w.-]+", "_", name))


def _show(bar: Bar, progress: Progress, seconds: float) -> None:
    if isinstance(progress, Starting):
        if bar.disable and progress.doing != bar.tasks[0].description:
            click.echo(progress.doing, err=True)
        bar.update(
            bar.task_ids[0],
            description=progress.doing,
            completed=progress.done,
            total=progress.total,
        )
        return
    text = f"{progress.time_s:3.0f} s of {seconds:g}: "
    if progress.generated:
        text += f"delivered {progress.delivered / progress.generated:.1%}"
        text += f" of a possible {progress.deliverable / progress.generated:.1%}"
    else:
        text += "warming up"
    bar.update(bar.task_ids[0], description=text, completed=progress.time_s, total=seconds)
    if bar.disable and round(progress.time_s, 1) % PLAIN_PROGRESS_EVERY_S == 0:
        click.echo(text, err=True)
