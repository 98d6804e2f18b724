import csv
import json
import shutil
import signal
import subprocess
import time

import msgspec
import pytest
from distributed import LocalCluster
from playwright.sync_api import sync_playwright

from commands import EXAMPLE, FANETD, fanetd, fanetd_json, refusal
from fanetd_sitl import Simulation
from fanetd_sitl.compare.summary import summarise

SMALL = ["--scenarios", "rural,urban", "--seeds", "1-3", "--seconds", 12]
HOSTILE_NAME = "=1+1 <img src=x onerror=alert(1)> $a_b$"


def without_timings(comparison):
    return [flight | {"cpu_s": None} for flight in comparison["flights"]], comparison["summary"]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    (folder / "printed.json").write_text(
        fanetd("compare", *SMALL, "--out", folder, "--json").stdout
    )
    return folder


@pytest.fixture(scope="module")
def on_this_machine(results):
    return json.loads((results / "printed.json").read_text())


def test_it_flies_every_combination_as_the_simulator_would(on_this_machine):
    flights = {(f["scenario"], f["router"], f["seed"]): f for f in on_this_machine["flights"]}
    assert len(flights) == 12
    alone = Simulation("urban", seed=2, seconds=12).run()
    assert flights["urban", "predictive", 2]["delivered"] == alone.delivered


def test_a_dask_cluster_gives_the_same_results(on_this_machine, tmp_path):
    with LocalCluster(
        host="127.0.0.1", n_workers=2, threads_per_worker=1, dashboard_address=None
    ) as cluster:
        there = fanetd_json(
            "compare", *SMALL, "--out", tmp_path, "--scheduler", cluster.scheduler_address
        )
        with cluster.get_client() as client:
            tasks_run = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert without_timings(there) == without_timings(on_this_machine)
    assert sum(tasks_run.values()) == 12 and min(tasks_run.values()) > 0


def test_it_resumes_after_an_interruption(on_this_machine, tmp_path):
    command = [*FANETD, "compare", *map(str, SMALL), "--out", tmp_path, "--jobs", "1"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as first:
        while len(list(tmp_path.glob("flights/*.json"))) < 2 and first.poll() is None:
            time.sleep(0.01)
        first.send_signal(signal.SIGINT)
        assert "Traceback" not in first.communicate()[1]
    damaged, *kept = sorted(tmp_path.glob("flights/*.json"))
    assert 0 < len(kept) < 11
    damaged.write_text("{")
    written = [each.stat().st_mtime_ns for each in kept]
    assert without_timings(fanetd_json("compare", *SMALL, "--out", tmp_path)) == without_timings(
        on_this_machine
    )
    assert [each.stat().st_mtime_ns for each in kept] == written


@pytest.mark.parametrize("name", ["results.json", "flights/*.json"])
def test_results_of_a_later_version_are_refused_and_left_alone(name, results, tmp_path):
    later = next(shutil.copytree(results, tmp_path / "out").glob(name))
    later.write_text('{"version": 2}')
    assert f"{later} is version 2" in refusal("compare", *SMALL, "--out", tmp_path / "out")
    assert later.read_text() == '{"version": 2}'


def test_an_edited_policy_is_flown_again(tmp_path):
    policy = shutil.copy(EXAMPLE, tmp_path / "mine.py")
    arguments = [
        "compare",
        "--routers",
        f"predictive+{policy}:FewestHops",
        "--seeds",
        1,
        "--seconds",
        20,
    ]
    before = fanetd_json(*arguments, "--out", tmp_path)
    policy.write_text(policy.read_text().replace("candidates.hops +", "-1.0 * candidates.hops +"))
    after = fanetd_json(*arguments, "--out", tmp_path)
    assert after["flights"][0]["mean_hops"] > before["flights"][0]["mean_hops"]


def test_losses_are_pooled_and_intervals_come_from_the_seeds():
    flight = Simulation("chain", seconds=4).run()

    def flights(router, delivered):
        return [
            msgspec.structs.replace(flight, router=router, delivered=n, deliverable=1e4)
            for n in delivered
        ]

    ours, peer, perfect = summarise(
        flights("a", [9900, 9800, 9700])
        + flights("b", [9000, 8000, 7000])
        + flights("c", [10_000] * 3)
    )
    # Losses of 1, 2 and 3% have a standard error of 0.577%, and t is 4.303 for three seeds.
    assert (ours.avoidable_loss, ours.avoidable_loss_high) == pytest.approx(
        (0.02, 0.04484), abs=1e-5
    )
    # The peer loses ten times as much on every seed, so the paired ratio is certain.
    assert (peer.loss_ratio_low, peer.loss_ratio, peer.loss_ratio_high) == pytest.approx(
        (10, 10, 10)
    )
    assert perfect.loss_ratio == pytest.approx(0.001 / 0.02)


@pytest.mark.needs("chromium")
def test_a_users_name_stays_text_in_the_report_and_the_spreadsheet(tmp_path):
    (tmp_path / "mine.toml").write_text(f'name = "{HOSTILE_NAME}"\nseconds = 10')
    fanetd_json(
        "compare", "--scenarios", tmp_path / "mine.toml", "--seeds", "1,2", "--out", tmp_path
    )
    for name in ("summary.csv", "flights.csv"):
        rows = csv.DictReader((tmp_path / name).read_text().splitlines())
        assert {row["scenario"] for row in rows} == {f"'{HOSTILE_NAME}"}
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(
            offline=True
        )
        page.goto((tmp_path / "report.html").as_uri())
        assert page.locator("#summary td").first.inner_text() == HOSTILE_NAME
        assert (page.locator("img").count(), page.locator("svg").count()) == (0, 1)


@pytest.mark.needs("ip", "babeld")
def test_labs_fly_side_by_side(tmp_path):
    arguments = ["--lab", "--scenarios", "chain", "--seeds", 1, "--seconds", 10, "--out", tmp_path]
    flights = fanetd_json("compare", *arguments)["flights"]
    assert [(each["router"], each["engine"]) for each in flights] == [
        ("predictive", "lab"),
        ("babeld", "lab"),
    ]
    assert all(each["pdr"] > 0.5 and each["mean_hops"] == 3 for each in flights)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["--seeds", "5-1"], "--seeds has '5-1'"),
        (["--seeds", "1-99999", "--scenarios", "rural,fast"], "limited to 100,000 flights"),
        (["--lab", "--routers", "oracle"], "only in the simulator"),
        (["--routers", "predictive+formula,nobody"], "no router is called 'nobody'"),
        (["--scheduler", "nonsense://x"], "cannot reach a Dask scheduler"),
    ],
)
def test_bad_input_is_refused_by_name(arguments, named, tmp_path):
    assert named in refusal("compare", *arguments, "--out", tmp_path)
