"""The `fanetd` command. A subcommand's code is imported only when it is used."""

import importlib
import os

import click

from fanetd.errors import UserError

# Name: (module that defines a command of that name, one line of help).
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
}
EXTRA_OF_PACKAGE = {"jinja2": "lab", "matplotlib": "lab", "rich": "lab", "distributed": "cluster"}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(importlib.import_module(COMMANDS[cmd_name][0]), cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except UserError as error:
            raise click.ClickException(str(error)) from None
        except ModuleNotFoundError as error:
            if error.name not in EXTRA_OF_PACKAGE:
                raise
            raise click.ClickException(
                f"this command needs {error.name}: in a checkout of fanetd, "
                f'run pip install ".[{EXTRA_OF_PACKAGE[error.name]}]"'
            ) from None


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="fanetd")
def fanetd() -> None:
    """A mesh router for drone swarms that moves routes before links break."""


def main() -> None:
    # The matrices are tiny, so a pool of BLAS threads would only burn CPU.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    fanetd(prog_name="fanetd")
