"""Each way to install fanetd gives a daemon that relays in the middle of a chain."""

import json
import sys
import zipfile
from pathlib import Path

import pytest

from packages import CHECKOUT, copy_source, run, source_files

NOT_FOR_AIRCRAFT = {
    *("dask", "distributed", "gymnasium", "hypothesis", "jinja2", "onnx", "playwright"),
    *("pytest", "rich", "scikit-learn", "torch"),
}


def relay_with(fly, program):
    swarm = fly("chain")
    swarm[1].stop_router()
    assert swarm[1].run("ip", "route", "show", "proto", "197").stdout == ""
    outside = "env", "--unset=PYTHONPATH", "--chdir=/"
    swarm[1].start(*outside, str(program), "run", "--config", "/run/fanetd.toml")
    swarm.wait_until(lambda: swarm[1].status()["position"], timeout=120)
    swarm.wait_for_path(0, 1, 2, 3)
    swarm[0].run("ping", "-c", "1", "-w", "20", swarm[3].address)


def test_the_wheel_holds_every_file_that_the_packages_and_systemd_hold(wheel):
    places = {"daemon": "", "sitl": "", "systemd": "fanetd/systemd/"}
    parts = [name.partition("/") for name in source_files()]
    wanted = {places[top] + rest for top, _, rest in parts if top in places}
    links = {"fanetd/systemd", "fanetd/trained"}
    assert wanted - set(zipfile.ZipFile(wheel).namelist()) == links


def test_the_wheel_holds_each_shipped_model_once(wheel):
    shipped = {path.name for path in (CHECKOUT / "models/trained").iterdir()} - {"README.md"}
    held = [name for name in zipfile.ZipFile(wheel).namelist() if Path(name).name in shipped]
    assert shipped and sorted(held) == sorted(f"fanetd/trained/{name}" for name in shipped)


@pytest.mark.slow
@pytest.mark.needs("git", "ip", "ping", "systemd-sysusers")
@pytest.mark.parametrize("way", ["wheel", "git"])
def test_an_install_outside_the_checkout_routes(way, wheel, tmp_path, fly):
    if way == "git":
        source = copy_source(tmp_path / "repository")
        git = "git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.org"
        for step in (["init"], ["add", "."], ["commit", "-m", "test"]):
            run(*git, *step)
    programs = tmp_path / "venv" / "bin"
    run(sys.executable, "-m", "venv", programs.parent)
    run(programs / "pip", "install", wheel if way == "wheel" else f"git+file://{source}")

    installed = json.loads(run(programs / "pip", "list", "--format=json").stdout)
    assert not NOT_FOR_AIRCRAFT & {each["name"].lower() for each in installed}
    (tmp_path / "image").mkdir()
    run(programs / "fanetd", "install", "--root", tmp_path / "image")
    relay_with(fly, programs / "fanetd")
