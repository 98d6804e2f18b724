import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from fanetd.errors import UserError


@pytest.mark.needs("ip")
def test_faults_take_effect_and_end_and_show_in_the_scores(fly):
    swarm = fly("chain", warm_up_s=1, config={2: "[routing]\nlook_ahead_s = 1.5"})
    swarm.wait_for_path(0, 1, 2, 3)
    assert "1.5" in (swarm[2].folder / "fanetd.toml").read_text()

    swarm.wait_until(lambda: swarm.progress.generated)  # a cut in the warm-up is not scored
    swarm.cut(1, 2)
    swarm.wait_until(lambda: swarm.path(0, 3) is None)
    assert swarm.path(0, 1) == [0, 1]
    swarm.mend(2, 1)
    swarm.wait_for_path(0, 1, 2, 3)

    swarm[1].set_interface(up=False)
    assert swarm.path(1, 0) is None
    swarm[1].set_interface(up=True)
    swarm.wait_for_path(0, 1, 2, 3)

    swarm[2].kill_router()
    with pytest.raises(UserError, match="no daemon"):
        swarm[2].status()
    swarm[2].start_router()
    swarm.wait_until(lambda: len(swarm[2].status()["routes"]) == 3)
    assert swarm[2].log().count("routing as 10.77.0.3") >= 2

    swarm.wait_until(lambda: swarm[0].status()["position"])
    swarm[0].set_gps(working=False)
    swarm[0].reboot_autopilot()
    swarm.wait_until(lambda: not swarm[0].status()["position"])
    swarm[0].set_gps(working=True)

    script = "trap 'exit 7' TERM; echo ready; while sleep 0.1; do :; done"
    program = swarm[0].start("sh", "-c", script, stdout=subprocess.PIPE)
    program.stdout.readline()
    program.terminate()
    assert program.wait(20) == 7
    with pytest.raises(AssertionError, match="exited with 3:\noops"):
        swarm[0].run("sh", "-c", "echo oops; exit 3")
    with pytest.raises(AssertionError, match="not met"):
        swarm.wait_until(lambda: False, timeout=0.1)
    with pytest.raises(UserError, match="decibels"):
        swarm.cut(0, decibels=3)
    forgotten = swarm[3].start("sleep", "1000")
    swarm[3].stop_router()

    result = swarm.land()
    assert result.generated == pytest.approx(20 * (result.seconds - 1), abs=3)
    assert 0 < result.pdr < result.bound < 1
    assert not [warning for warning in result.warnings if "router on node" in warning]
    assert forgotten.wait(20) in (-signal.SIGKILL, 1)
    with pytest.raises(UserError, match="has landed"):
        swarm.cut(0)


@pytest.mark.needs("ip")
@pytest.mark.parametrize(
    ("config", "complaint"),
    [
        ("colour = 3", r"router on node \d exited.*colour"),
        ("colour =", "not valid TOML"),
        ({9: ""}, "names node 9"),
    ],
)
def test_bad_configuration_is_refused_by_name(fly, config, complaint):
    with pytest.raises(UserError, match=complaint):
        fly("chain", config=config)


@pytest.mark.needs("ip")
def test_the_example_passes_in_a_project_of_its_own(tmp_path):
    shutil.copy(Path(__file__).parents[3] / "examples" / "test_my_swarm.py", tmp_path)
    done = subprocess.run(
        [sys.executable, "-m", "pytest"], cwd=tmp_path, capture_output=True, text=True
    )
    assert "1 passed" in done.stdout, done.stdout
