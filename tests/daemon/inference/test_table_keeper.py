import signal

import pytest

from fanetd.errors import UserError
from fanetd.inference.identity import model_id
from fanetd.inference.table_keeper import TableKeeper
from fanetd.inference.tables import encode_table, read_table, table_file
from swarm_tools import TRIO


def test_it_starts_from_the_shipped_table_and_then_from_what_it_saved(tmp_path):
    keeper = TableKeeper(None, tmp_path)
    assert keeper.entries == read_table(table_file(None)) != {}
    keeper.entries[7] = 0.25, 3
    keeper.save()
    assert TableKeeper(None, tmp_path).entries == keeper.entries


def test_each_configured_table_keeps_its_own_learning(tmp_path):
    def start_from(value):
        (tmp_path / "mine.json").write_bytes(encode_table({1: (value, 5)}, {}))
        return TableKeeper(str(tmp_path / "mine.json"), tmp_path)

    keeper = start_from(0.1)
    keeper.entries[1] = 0.5, 6
    keeper.save()
    assert start_from(0.2).entries == {1: (0.2, 5)}
    assert start_from(0.1).entries == {1: (0.5, 6)}


@pytest.mark.parametrize(
    "content",
    ['{"format": 1, "ki', '{"format":1,"kind":"qtable","entries":{"1":[99,1]}}'],
)
def test_an_unreadable_table_is_kept_aside_if_saved_and_refused_if_configured(tmp_path, content):
    (tmp_path / "qtable.json").write_text(content)
    with pytest.raises(UserError, match="is not a Q-table"):
        TableKeeper(str(tmp_path / "qtable.json"), None)
    keeper = TableKeeper(None, tmp_path)
    assert "kept as qtable.unread" in keeper.warnings()[0] and keeper.entries
    keeper.save()
    assert (tmp_path / "qtable.unread").read_text() == content


def test_a_table_of_a_later_version_is_named_and_left_alone(tmp_path):
    (saved := tmp_path / "qtable.json").write_text('{"format": 2}')
    keeper = TableKeeper(None, tmp_path)
    keeper.save()
    assert "is version 2" in keeper.warnings()[0] and saved.read_text() == '{"format": 2}'


def test_a_disk_that_cannot_be_written_is_a_warning(tmp_path):
    keeper = TableKeeper(None, tmp_path / "gone")
    keeper.save()
    assert "cannot write" in keeper.warnings()[0]


@pytest.mark.needs("ip")
def test_a_real_daemon_learns_on_top_of_a_given_table_and_remembers(fly, tmp_path):
    (given := tmp_path / "mine.json").write_bytes(encode_table({-2: (0.25, 1)}, {}))
    config = {1: 'state_dir = "/run/fanetd"'}
    swarm = fly("chain", router=f"predictive+qtable@{given}", config=config, **TRIO)
    saved = swarm[1].folder / "fanetd" / f"qtable-{model_id(given.read_bytes())}.json"

    def fly_and_stop():
        swarm.wait_for_path(0, 1, 2)
        swarm.wait_until(lambda: len(swarm[1].status()["routes"]) == 2)
        swarm.fly_for(2)
        swarm[1].stop_router(signal.SIGTERM)
        return read_table(saved)

    first = fly_and_stop()
    assert first[-2] == (0.25, 1) and len(first) > 1
    saved.write_bytes(encode_table(first | {-1: (0.5, 9)}, {}))
    swarm[1].start_router()
    second = fly_and_stop()
    assert second.pop(-1) == (0.5, 9) and second != first
