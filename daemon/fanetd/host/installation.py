"""Puts the files of systemd/ in their places on a machine or in an image."""

import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

from fanetd.errors import UserError
from fanetd.files import write_atomically

SHIPPED = Path(__file__).parents[1] / "systemd"
CONFIG_FOLDER = Path("/etc/fanetd")
COMMAND = Path("/usr/local/bin/fanetd")
# Units go below /usr/local, so that a user's own copies and drop-ins in /etc stay in charge.
UNIT_FOLDER = Path("/usr/local/lib/systemd/system")
USERS_FILE = Path("/usr/local/lib/sysusers.d/fanetd.conf")
MODES_FILE = Path("/usr/local/lib/tmpfiles.d/fanetd.conf")
SERVICES = ("fanetd.service", "fanetd-ground.service")
UNITS = (*SERVICES, "fanetd-adhoc@.service")
EXAMPLES = ("fanetd.toml", "adhoc.conf", "ground.toml", "mosquitto.conf")
FIRST_SYSTEMD_WITH_CREDENTIALS = 247
HIDDEN_FROM_SERVICES = ("/home", "/root", "/run/user", "/tmp", "/var/tmp")


def check_visible(*paths: Path) -> None:
    for path in paths:
        if any(path.is_relative_to(folder) for folder in HIDDEN_FROM_SERVICES):
            raise UserError(
                f"the service may not read {path}: install fanetd into /opt/fanetd, "
                "with a Python from outside home folders"
            )


def install_files(root: Path, program: Path) -> Iterator[str]:
    """Yields a line for each file. `program` is where the installed machine has fanetd."""

    def inside(path: Path) -> Path:
        return root / path.relative_to("/")

    try:
        yield _link(inside(COMMAND), program) if program != COMMAND else f"kept {inside(COMMAND)}"
        for name in UNITS:
            yield _write(name, inside(UNIT_FOLDER / name))
        for name in SERVICES:
            drop_in = inside(UNIT_FOLDER / f"{name}.d" / "no-credentials.conf")
            if _lacks_credentials(root):
                yield _write(drop_in.name, drop_in)
            else:
                drop_in.unlink(missing_ok=True)
        yield _write("sysusers.conf", inside(USERS_FILE))
        yield _write("tmpfiles.conf", inside(MODES_FILE))
        for name in EXAMPLES:
            path = inside(CONFIG_FOLDER / name)
            yield f"kept {path}" if path.exists() or path.is_symlink() else _write(name, path)
    except OSError as error:
        hint = ": run it with sudo" if isinstance(error, PermissionError) else ""
        place = error.filename2 or error.filename  # the first of a link's two is its target
        raise UserError(f"cannot write {place}: {error.strerror}{hint}") from None


def tell_systemd(root: Path) -> None:
    """Creates the services' users. A systemd that is not running does the rest when it boots."""
    _run("systemd-sysusers", f"--root={root}", USERS_FILE.name)
    if root == Path("/") and Path("/run/systemd/system").exists():
        _run("systemd-tmpfiles", "--create", MODES_FILE.name)
        _run("systemctl", "daemon-reload")


def _write(name: str, path: Path) -> str:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, (SHIPPED / name).read_bytes())
    return f"wrote {path}"


def _link(link: Path, program: Path) -> str:
    if link.is_symlink():
        link.unlink()
    elif link.exists():
        raise UserError(f"{link} is another copy of fanetd: remove it, or give --program {COMMAND}")
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(program)
    return f"linked {link} to {program}"


def _lacks_credentials(root: Path) -> bool:
    """An image's systemd cannot be run to ask it, but its library has the version in its name."""
    folders = ("lib/systemd", "usr/lib*/systemd", "usr/lib/*/systemd")
    names = [path.name for each in folders for path in root.glob(f"{each}/libsystemd-shared-*.so")]
    versions = [int(found[0]) for name in names if (found := re.search(r"\d+", name))]
    return bool(versions) and max(versions) < FIRST_SYSTEMD_WITH_CREDENTIALS


def _run(*command: str) -> None:
    try:
        subprocess.run(command, capture_output=True, text=True, check=True)
    except FileNotFoundError:
        raise UserError(f"the files are in place, but {command[0]} is not installed") from None
    except subprocess.CalledProcessError as error:
        raise UserError(f"`{' '.join(command)}` failed: {error.stderr.strip()}") from None
