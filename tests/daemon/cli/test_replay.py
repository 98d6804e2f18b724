import csv
import json
from pathlib import Path
from random import Random

import pytest
from click.testing import CliRunner

from fanetd.autopilot.dialect import mavlink
from fanetd.cli import fanetd

RECORDINGS = Path(__file__).parents[2] / "data/recordings"
HEARTBEAT = mavlink.MAVLink_heartbeat_message(2, 3, 0, 0, 0, 3).pack(mavlink.MAVLink(None, 1, 1))


def replay(path, *options):
    return CliRunner().invoke(fanetd, ["replay", str(path), *options])


# Most of the error in guided_rtl comes before orders that nothing announces, and in
# spline_reversal from ArduCopter overshooting its own path.
@pytest.mark.parametrize(
    ("name", "times_better"),
    [
        ("survey_a", 5),
        ("random_a", 5),
        ("gps_loss", 5),
        ("guided_rtl", 2.6),
        ("unseen_plain", 5),
        ("unseen_curves", 4),
        ("unseen_wind", 3.5),
        ("spline_reversal", 1.7),
    ],
)
def test_prediction_beats_constant_velocity(name, times_better):
    result = json.loads(replay(RECORDINGS / f"{name}.tlog", "--json").stdout)
    one, _, five = result["horizons"]
    assert five["predictions"] > 600 and not result["warnings"]
    assert five["mean_error_m"] * times_better < five["constant_velocity_error_m"]
    assert one["mean_error_m"] < one["constant_velocity_error_m"]


def test_predictions_use_only_the_past_and_pause_while_gps_is_lost(tmp_path):
    log, cut = RECORDINGS / "gps_loss.tlog", tmp_path / "cut.tlog"
    cut.write_bytes(log.read_bytes()[:200_003])
    whole, early = replay(log, "--predictions"), replay(cut, "--predictions")
    assert len(early.stdout) > 50_000 and whole.stdout.startswith(early.stdout)
    assert "cut off" in early.stderr
    rows = list(csv.DictReader(whole.stdout.splitlines()))
    assert list(rows[0]) == ["time_boot_ms", "horizon_s", "lat", "lon", "alt_m"]
    assert [row["horizon_s"] for row in rows[:3]] == ["1", "2.5", "5"]
    assert float(rows[0]["alt_m"]) == pytest.approx(584, abs=1)
    seconds = {int(row["time_boot_ms"]) // 1000 for row in rows}
    assert {45, 125, 150} <= seconds and seconds.isdisjoint([*range(41), *range(131, 147)])


def test_damage_inside_a_log_is_skipped_and_named(tmp_path):
    content = (RECORDINGS / "gps_loss.tlog").read_bytes()
    damaged = tmp_path / "damaged.tlog"
    damaged.write_bytes(content[:90_000] + Random(1).randbytes(500) + content[90_100:])
    result = replay(damaged, "--json")
    assert json.loads(result.stdout)["positions"] > 1300 and "damaged bytes" in result.stderr


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b"", "no MAVLink"),
        (Random(1).randbytes(50_000), "no MAVLink"),
        (b"\xa3\x95\x80", "DataFlash"),
        (b"ULog\x01\x12\x35", "ULog"),
        (b"\x1f\x8b\x08", "compressed"),
        (b"cut" + HEARTBEAT * 20, "raw MAVLink with no times"),
        ((RECORDINGS / "gps_loss.tlog").read_bytes()[:20_000], "no usable position"),
    ],
    ids=["missing", "empty", "noise", "dataflash", "ulog", "gzip", "rlog", "before a fix"],
)
def test_a_useless_log_is_refused_by_name(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "log.tlog").write_bytes(content)
    result = replay(tmp_path / "log.tlog")
    assert result.exit_code == 1 and cause in result.stderr
