"""The commands, a real station and a real broker, with one node's uplink and keeper."""

import asyncio
import json
import sys

import pytest

from desk_swarm import status_of
from fanetd import keys
from fanetd.ground.logic.orders import ground_public_key
from fanetd.inference.identity import model_id
from fanetd.inference.keeper import Keeper
from fanetd.inference.refusal import MAX_MODEL_BYTES
from graphs import KIND, linear, nan_producing

pytestmark = pytest.mark.needs("mosquitto")

WITHOUT_TRAINING = """
import sys
sys.modules.update(dict.fromkeys(["torch", "onnx", "fanetd_models", "fanetd_sitl"]))
from fanetd.cli import main
main()
"""


@pytest.fixture
async def model(site):
    """Runs `fanetd model`. `flown` is each model that the node has had."""
    secret, folder = keys.new_key(), site.folder
    keys.write_key_file(folder / "ground.key", {keys.GROUND_SECRET: [secret]})
    content = {keys.SWARM: [keys.new_key()], keys.GROUND_PUBLIC: [ground_public_key(secret)]}
    keys.write_key_file(site.key_file, content, replace=True)
    (folder / "first.onnx").write_bytes(linear())

    async def run(command, *words, content=None):
        if content is not None:
            (folder / "new.onnx").write_bytes(content)
            words += ("new.onnx",)
        words += ("--state-dir=station", *["--ground-key=ground.key"] * (command != "status"))
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-c", WITHOUT_TRAINING, "model", command, *words),
            cwd=folder,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
        )
        output, errors = await process.communicate()
        assert b"Traceback" not in errors
        return process.returncode, output.decode(), errors.decode()

    run.flown, run.broker = [], site.start_broker()
    site.start_station(f"--state-dir={folder / 'station'}")
    keeper = Keeper(KIND, folder / "first.onnx", folder / "node", run.flown.append)
    site.uplinks.append(asyncio.create_task(keeper.run()))
    site.start_uplink(lambda: status_of(2) | {"model": keeper.describe()}, keeper=keeper)
    await site.until(lambda: site.picture()["nodes"][0]["model"]["id"])
    return run


async def test_a_push_outlasts_the_broker_and_an_unfit_one_changes_nothing(site, model):
    large = linear(padding=40_000)
    code, output, errors = await model("push", "--wait=1", content=large)
    assert code == 1 and "the station carries on" in errors and " bytes" in output
    model.broker.kill()
    model.broker.wait()
    site.start_broker()
    await site.until(lambda: site.picture()["nodes"][0]["model"]["id"] == model_id(large))

    code, output, errors = await model("push", "--to=10.77.0.2", content=nan_producing())
    assert code == 1 and "10.77.0.2 (NaN-producing)" in errors and model_id(large) in output
    for content, reason in (large[:999], "cut-off"), (bytes(MAX_MODEL_BYTES + 1), "oversized"):
        code, _, errors = await model("push", content=content)
        assert code == 1 and f"new.onnx is refused ({reason})" in errors

    code, _, errors = await model("push", "--wait=0", content=linear(padding=MAX_MODEL_BYTES - 999))
    assert "the station carries on" in errors
    code, output, _ = await model("rollback", model_id(large), "--json")
    assert code == 0 and json.loads(output)[0]["model"]["source"] == "configured"
    assert f"roll back {model_id(large)}  done" in (await model("status"))[1]
    assert [each.content for each in model.flown] == [linear(), large, linear()]
