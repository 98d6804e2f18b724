import asyncio
import sys
from contextlib import asynccontextmanager

import numpy as np
import pytest

from fanetd.inference import keeper as keeping
from fanetd.inference import loading, trial
from fanetd.inference.admission import admit
from fanetd.inference.identity import model_id
from fanetd.inference.keeper import Keeper
from fanetd.inference.refusal import Refused
from fanetd.inference.trial import try_in_child
from graphs import KIND, linear, looping, nan_at, nan_producing, node, then_summed

SHIPPED, A, B, C = (linear([[0], [each], [0]]) for each in range(4))


@pytest.fixture
def boot(tmp_path, monkeypatch):
    """Starts a keeper whose trials run in this process, which is quicker."""

    async def try_here(content, kind):
        admit(content, kind)

    monkeypatch.setattr(keeping, "try_in_child", try_here)
    monkeypatch.setattr(keeping, "WATCH_EVERY_S", 0.01)
    monkeypatch.setattr(loading, "SHIPPED", tmp_path)
    (tmp_path / "toy.onnx").write_bytes(SHIPPED)

    @asynccontextmanager
    async def start(configured=None, folder=tmp_path):
        flown = []
        keeper = Keeper(KIND, configured, folder, flown.append)
        running = asyncio.create_task(keeper.run())
        await until(lambda: not keeper.describe()["loading"])
        yield keeper, flown
        running.cancel()

    return start


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.005)


async def test_pushes_and_rollbacks_leave_no_gap_and_survive_reboots(boot, tmp_path):
    async with boot() as (keeper, flown):
        for content in (A, B, C, C):
            await keeper.adopt(content)
        with pytest.raises(Refused, match="NaN"):
            await keeper.adopt(nan_producing())
        assert [each.content for each in flown] == [SHIPPED, A, B, C]
    assert len(list((tmp_path / "models/toy").glob("*.onnx"))) == 2
    async with boot() as (keeper, flown):
        for _ in range(2):
            await keeper.roll_back(model_id(C))
        assert [each.content for each in flown] == [C, B]
    async with boot() as (keeper, flown):
        await keeper.roll_back(model_id(B))
        assert [each.content for each in flown] == [B, SHIPPED]
        assert keeper.describe()["source"] == "shipped" and not keeper.warnings()


async def test_a_model_configured_by_hand_wins_over_earlier_pushes(boot, tmp_path):
    (mine := tmp_path / "mine.onnx").write_bytes(A)
    async with boot(mine) as (keeper, _):
        await keeper.adopt(B)
    async with boot(mine) as (_, flown):
        assert flown[-1].content == B
    mine.write_bytes(C)
    async with boot(mine) as (keeper, flown):
        assert flown[-1].content == C and keeper.describe()["source"] == "configured"


@pytest.mark.parametrize("has_folder", [True, False])
async def test_a_model_that_cannot_be_saved_flies_and_says_so(boot, tmp_path, has_folder):
    (tmp_path / "models").touch()  # root could write to a read-only folder
    async with boot(folder=tmp_path if has_folder else None) as (keeper, flown):
        await keeper.adopt(A)
        await keeper.adopt(B)
        assert flown[-1].content == B and not keeper.describe()["saved"]
        assert "a reboot would undo" in keeper.warnings()[0]
        await keeper.roll_back(model_id(B))
        assert flown[-1].content == A
        (tmp_path / "models").unlink()
        await keeper.adopt(keeper.content_of(model_id(A)))
        assert keeper.describe()["saved"] == has_folder


@pytest.mark.parametrize(
    ("name", "then", "warning"),
    [(f"{model_id(B)}.onnx", A, "cut-off"), ("index.json", SHIPPED, "models are not used")],
)
async def test_a_damaged_file_is_passed_over_and_named(boot, tmp_path, name, then, warning):
    async with boot() as (keeper, _):
        await keeper.adopt(A)
        await keeper.adopt(B)
    path = tmp_path / "models/toy" / name
    path.write_bytes(path.read_bytes()[:20])
    async with boot() as (keeper, flown):
        assert flown[-1].content == then and warning in keeper.warnings()[0]
        await keeper.adopt(B)
        assert not keeper.warnings()
    async with boot() as (_, flown):
        assert flown[-1].content == B


async def test_models_saved_by_a_later_version_are_left_alone(boot, tmp_path):
    (folder := tmp_path / "models/toy").mkdir(parents=True)
    later = {"index.json": '{"version": 2}', "theirs.onnx": "a model"}
    for name, text in later.items():
        (folder / name).write_text(text)
    async with boot() as (keeper, flown):
        await keeper.adopt(A)
        assert flown[-1].content == A and "is version 2" in keeper.warnings()[0]
    assert {path.name: path.read_text() for path in folder.iterdir()} == later


async def test_with_no_sound_model_it_flies_none_until_one_is_pushed(boot, tmp_path):
    (tmp_path / "toy.onnx").write_bytes(nan_producing())
    async with boot() as (keeper, flown):
        assert flown == [None]
        cause, effect = keeper.warnings()
        assert "toy.onnx is refused (NaN-producing)" in cause and "without one" in effect
        await keeper.adopt(A)
        assert flown[-1].content == A and not keeper.warnings()


async def test_a_model_that_fails_in_flight_gives_way_to_the_one_before(boot):
    async with boot() as (keeper, flown):
        await keeper.adopt(nan_at(0.125))
        flown[-1].run(np.float32([[0, 0.125, 0]]))
        await until(lambda: keeper.describe()["source"] == "shipped")
        assert flown[-1].content == SHIPPED and "failed in flight" in keeper.warnings()[0]


async def test_the_child_passes_a_sound_model_and_names_an_unfit_one():
    await try_in_child(linear(padding=1 << 20), KIND)
    with pytest.raises(Refused, match="NaN-producing"):
        await try_in_child(nan_producing(), KIND)


async def test_the_child_is_short_of_memory_and_time(monkeypatch):
    greedy = then_summed([node("Tile", ["x", "times"], ["z"])], {"times": np.int64([1, 10**8])})
    with pytest.raises(Refused, match="oversized"):
        await try_in_child(greedy, KIND)
    monkeypatch.setattr(trial, "MOST_WALL_S", 0.5)
    with pytest.raises(Refused, match=r"slow.*did not end"):
        await try_in_child(looping(2**62), KIND)


@pytest.mark.parametrize(
    ("runtime", "reason"),
    [
        ("import os; os.kill(os.getpid(), 4)", "no-runtime.*Illegal instruction"),
        ("raise ImportError", "no-runtime"),
        ("import os; SessionOptions = os.abort", "crashed.*Abort"),
    ],
)
async def test_an_onnxruntime_that_dies_takes_only_the_child(
    runtime, reason, tmp_path, monkeypatch
):
    (tmp_path / "onnxruntime.py").write_text(runtime)
    monkeypatch.setenv("PYTHONPATH", ":".join([str(tmp_path), *sys.path]))
    with pytest.raises(Refused, match=reason):
        await try_in_child(linear(), KIND)
