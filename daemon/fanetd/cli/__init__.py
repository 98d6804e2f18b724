"""The `fanetd` command. A subcommand's code is imported only when it is used."""

import os

import click

from fanetd.cli.lazy import LazyGroup

COMMANDS = {
    "keygen": ("fanetd.cli.keygen", "Write a new swarm key."),
    "run": ("fanetd.cli.run", "Run the router on this machine."),
    "status": ("fanetd.cli.status", "Show a running router's neighbours and routes."),
    "why": ("fanetd.cli.why", "Show why a running router chose a next hop."),
    "doctor": ("fanetd.cli.doctor", "Check this machine, and say how to mend what is wrong."),
    "install": ("fanetd.cli.install", "Install the systemd units and example configuration."),
    "decode": ("fanetd.cli.decode", "Read a packet capture or a flight record."),
    "ground": ("fanetd.cli.ground", "Run the ground station and its live map."),
    "rekey": ("fanetd.cli.rekey", "Change the swarm key of a flying swarm."),
    "lab": ("fanetd_sitl.cli.lab", "Fly real routers in network namespaces, in real time."),
    "shell": ("fanetd_sitl.cli.shell", "Open a shell on a drone in a running lab."),
    "sim": ("fanetd_sitl.cli.sim", "Fly the routing core in virtual time."),
    "compare": ("fanetd_sitl.cli.compare", "Compare routers over scenarios and seeds."),
    "track": ("fanetd_sitl.cli.track", "Turn a mission, log or trace into CSV."),
    "replay": ("fanetd.cli.replay", "Run a telemetry log through the router's own prediction."),
    "topology": ("fanetd.cli.topology", "Plan a ring of millimetre-wave links."),
    "model": ("fanetd.cli.model", "Train, export, check and push models."),
    "reproduce": ("fanetd_sitl.cli.reproduce", "Run a paper's experiments, and test its claims."),
}


@click.group(
    cls=LazyGroup, table=COMMANDS, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(package_name="fanetd")
def fanetd() -> None:
    """A mesh router for drone swarms that moves routes before links break."""


def main() -> None:
    # The matrices are tiny, so a pool of BLAS threads would only burn CPU.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    fanetd(prog_name="fanetd")
