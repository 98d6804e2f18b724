import os
import re
import subprocess

import pytest

from commands import FANETD
from fanetd.config import load_config
from fanetd.host.installation import SHIPPED
from packages import run

pytestmark = pytest.mark.needs("systemd-sysusers", "systemd-analyze")

UNITS = "usr/local/lib/systemd/system"


def install(root, *flags):
    """systemd-sysusers gives its files to root, so a user runs it in a namespace."""
    as_root = ["unshare", "--map-root-user"] if os.geteuid() else []
    command = [*as_root, *FANETD, "install", "--root", root, *flags]
    return subprocess.run(command, capture_output=True, text=True, umask=0o077, timeout=120)


@pytest.fixture
def root(tmp_path):
    done = install(tmp_path)
    assert done.returncode == 0, done.stderr
    return tmp_path


def test_an_image_gets_every_file_its_users_and_the_command(root):
    files = [path for path in root.rglob("*") if not path.is_symlink() and path.is_file()]
    installed = {path.read_bytes(): path for path in files if "shadow" not in path.name}
    left_out = [each.name for each in SHIPPED.iterdir() if each.read_bytes() not in installed]
    assert left_out == ["no-credentials.conf"]
    assert "fanetd-ground:" in (root / "etc/passwd").read_text()
    assert str((root / "usr/local/bin/fanetd").readlink()) == "/opt/fanetd/bin/fanetd"
    assert (root / "etc/fanetd/fanetd.toml").stat().st_mode & 0o777 == 0o644


def test_an_upgrade_replaces_the_units_and_keeps_the_configuration(root):
    config, unit = root / "etc/fanetd/fanetd.toml", root / UNITS / "fanetd.service"
    config.write_text("mine")
    unit.write_text("old")
    assert f"kept {config}" in install(root).stdout
    assert config.read_text() == "mine"
    assert unit.read_text() == (SHIPPED / "fanetd.service").read_text()


def test_a_systemd_without_credentials_gets_a_drop_in_until_it_is_upgraded(tmp_path):
    library = tmp_path / "lib/systemd/libsystemd-shared-245.so"
    library.parent.mkdir(parents=True)
    library.touch()
    install(tmp_path)
    assert len(list(tmp_path.glob(f"{UNITS}/*.d/no-credentials.conf"))) == 2
    library.rename(library.with_name("libsystemd-shared-249.so"))
    install(tmp_path)
    assert not list(tmp_path.glob(f"{UNITS}/*.d/*"))


@pytest.mark.parametrize(
    ("program", "cause"),
    [("/home/pi/venv/bin/fanetd", "may not read"), ("bin/fanetd", "absolute path")],
)
def test_a_program_that_the_service_could_not_run_is_refused(tmp_path, program, cause):
    refusal = install(tmp_path, "--program", program)
    assert refusal.returncode == 1 and cause in refusal.stderr
    assert not list(tmp_path.iterdir())


def test_a_place_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "etc").touch()
    assert f"Error: cannot write {tmp_path}/etc/fanetd" in install(tmp_path).stderr


@pytest.mark.needs("setpriv")
def test_a_user_without_rights_is_sent_to_sudo(tmp_path):
    (tmp_path / "usr/local/bin").mkdir(mode=0o555, parents=True)
    no_rights = [] if os.geteuid() else ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]
    command = [*no_rights, *FANETD, "install", "--root", tmp_path]
    refusal = subprocess.run(command, capture_output=True, text=True, timeout=120).stderr
    assert f"{tmp_path}/usr/local/bin/fanetd: Permission denied: run it with sudo" in refusal


def test_another_copy_of_the_command_is_not_replaced(tmp_path):
    command = tmp_path / "usr/local/bin/fanetd"
    command.parent.mkdir(parents=True)
    command.write_text("theirs")
    assert "another copy" in install(tmp_path).stderr
    assert install(tmp_path, "--program", "/usr/local/bin/fanetd").returncode == 0
    assert command.read_text() == "theirs"


def test_every_line_of_the_example_configuration_is_valid(tmp_path):
    example, path = (SHIPPED / "fanetd.toml").read_text(), tmp_path / "fanetd.toml"
    as_shipped = load_config(SHIPPED / "fanetd.toml", {"key_file": "-"})
    for option in re.findall(r"^# (\w+ = .*)", example, re.MULTILINE):
        path.write_text(example.replace(f"# {option}", option))
        assert load_config(path, {"key_file": "-"}) != as_shipped


def test_systemd_knows_every_line_of_the_units(tmp_path):
    for unit in SHIPPED.glob("*.service"):
        text = unit.read_text().replace("/usr/local/bin/fanetd", "/bin/true")
        (tmp_path / unit.name).write_text(text)
    checked = run("systemd-analyze", "verify", "--recursive-errors=no", *tmp_path.iterdir())
    assert checked.stderr == ""


@pytest.mark.parametrize("unit", ["fanetd.service", "fanetd-ground.service"])
def test_systemd_rates_the_exposure_at_most_2_5(unit):
    run("systemd-analyze", "security", "--offline=true", "--threshold=25", SHIPPED / unit)
