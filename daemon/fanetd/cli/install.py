import os
import sys
import sysconfig
from pathlib import Path

import click

from fanetd.errors import UserError
from fanetd.host.installation import check_visible, install_files, tell_systemd

USUAL_PROGRAM = Path("/opt/fanetd/bin/fanetd")
NEXT_STEPS = """
Nothing was started. Next:
  1. Put the swarm key at /etc/fanetd/swarm.key, with mode 600. `fanetd keygen` makes one.
  2. For ad-hoc Wi-Fi, set ADDRESS in /etc/fanetd/adhoc.conf, then:
     sudo systemctl enable --now fanetd-adhoc@wlan0
  3. Name the radio and the autopilot in /etc/fanetd/fanetd.toml.
  4. sudo systemctl enable --now fanetd && sudo fanetd doctor"""


@click.command()
@click.option(
    "--root",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    default="/",
    metavar="DIR",
    help="Install into a mounted image instead of this machine.",
)
@click.option(
    "--program",
    type=Path,
    metavar="PATH",
    help=f"Where the target has fanetd.  [default: this one; with --root, {USUAL_PROGRAM}]",
)
def install(root: Path, program: Path | None) -> None:
    """Install the systemd units and example configuration. Your configuration is kept."""
    program = program or (_this_program() if root == Path("/") else USUAL_PROGRAM)
    if not program.is_absolute():
        raise UserError(f"--program must be an absolute path, not {program}")
    check_visible(program)
    os.umask(0o022)  # the services' users must be able to read the configuration
    for line in install_files(root, program):
        click.echo(line)
    tell_systemd(root)
    click.echo(NEXT_STEPS, err=True)


def _this_program() -> Path:
    program = Path(sysconfig.get_path("scripts"), "fanetd")
    check_visible(Path(__file__).resolve(), Path(sys.executable).resolve())
    if not program.exists():
        raise UserError(f"there is no {program}: install fanetd with pip, or give --program")
    return program
