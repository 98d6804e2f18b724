import csv
import json
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from fanetd.cli import fanetd
from fanetd_sitl.flights import read
from scripted_vehicle import HOME, geodetic

RECORDINGS = Path(__file__).parents[2] / "data/recordings"
A, B = (100, 0, 30), (100, 80, 40)


class Tracked:
    def __init__(self, path, *options):
        result = CliRunner().invoke(fanetd, ["track", str(path), *options], catch_exceptions=False)
        self.failed, self.said = result.exit_code == 1, result.stderr
        rows = {}
        for row in csv.DictReader(result.stdout.splitlines()):
            numbers = [float(row[each]) for each in ("time_s", "x_m", "y_m", "z_m")]
            rows.setdefault(row["node"], []).append(numbers)
        self.nodes = {node: np.array(each) for node, each in rows.items()}
        self.rows = next(iter(self.nodes.values()), None)

    def near(self, place):
        return np.linalg.norm(self.rows[:, 1:] - place, axis=1) < 3

    def visits(self, place):
        return (np.diff(self.near(place).astype(int), prepend=0) == 1).sum()

    @property
    def top_speed(self):
        steps = np.diff(self.rows, axis=0)
        return (np.hypot(steps[:, 1], steps[:, 2]) / steps[:, 0]).max()


@pytest.fixture
def track(tmp_path):
    def run(name, text, *options):
        (tmp_path / name).write_bytes(text.encode())
        return Tracked(tmp_path / name, *options)

    return run


def command(number, place=None, params=(0, 0, 0, 0), frame=3):
    where = (*geodetic(*place[:2], 0)[:2], place[2]) if place else (0, 0, 0)
    return [frame, number, *params, *where]


def waypoints(*commands, home=HOME):
    rows = [[0, 16, 0, 0, 0, 0, *home], [3, 22, *[0] * 6, 30], *commands]
    lines = ["\t".join(map(str, [seq, 0, *row, 1])) for seq, row in enumerate(rows)]
    return "\n".join(["QGC WPL 110", *lines])


def simple(jump_id, frame, number, *params):
    return {"doJumpId": jump_id, "frame": frame, "command": number, "params": params}


def plan(*items):
    return json.dumps({"mission": {"items": items, "plannedHomePosition": HOME, "hoverSpeed": 4}})


def test_a_mission_takes_off_visits_its_waypoints_and_returns(track):
    flown = track(
        "m.waypoints", waypoints(command(16, A), command(16, (*B[:2], 440), frame=0), command(20))
    )
    assert [flown.visits(each) for each in (A, B, (0, 0, 0))] == [1, 1, 2]
    assert flown.top_speed == pytest.approx(10, abs=0.2) and not flown.said


def test_a_mission_file_is_flown_where_arducopter_flew_it():
    planned, real = (
        Tracked(RECORDINGS / f"random_a.{each}").rows for each in ("waypoints", "tlog")
    )
    apart = np.linalg.norm(real[::5, None, 1:] - planned[:, 1:], axis=2).min(axis=1)
    assert apart.max() < 8 and apart.mean() < 1.5


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n") + "\r\n\r\n",
        lambda text: text.replace("\t", "  "),
        lambda text: text.replace("\t", ","),
        lambda text: text.replace("\t", ";").replace(".", ","),
        lambda text: "Field 7, Tuesday\n" + text.replace("\n", "\n# a note\n"),
    ],
)
def test_a_mission_saved_another_way_is_the_same_flight(track, resave):
    text = waypoints(command(16, A))
    assert (track("m.txt", resave(text)).rows == track("m.waypoints", text).rows).all()


def test_jumps_speeds_holds_and_circles(track):
    flown = track(
        "m.txt",
        waypoints(
            command(178, params=(1, 6, -1, 0)),
            command(16, A),
            command(16, B),
            command(177, params=(3, 2, 0, 0)),
            command(19, (0, 80, 40), params=(20, 0, 0, 0)),
            command(18, (-100, 80, 40), params=(2, 0, 30, 0)),
        ),
    )
    assert flown.visits(A) == 3 and flown.visits((-130, 80, 40)) == 2
    assert flown.near((0, 80, 40)).sum() * 0.2 == pytest.approx(23, abs=2)
    assert flown.top_speed == pytest.approx(6, abs=0.4)


def test_an_endless_jump_is_named_and_flown_for_as_long_as_asked(track):
    text = waypoints(
        command(16, A), command(16, B), command(177, params=(2, -1, 0, 0)), command(20)
    )
    flown = track("m.txt", text, "--seconds", "300")
    assert flown.rows[-1, 0] == 300 and flown.visits(A) > 8
    assert "item 4 (DO_JUMP) is an endless jump" in flown.said and "never reached: 5" in flown.said


def test_a_mission_without_a_home_starts_under_its_first_waypoint(track):
    flown = track("m.txt", waypoints(command(16, A), command(16, B), home=(0, 0, 0)))
    assert flown.visits((0, 80, 40)) == 1 and "no home" in flown.said


def test_a_plan_with_a_nested_survey_and_a_jump_by_id(track):
    survey = [
        simple(20, *command(16, A)),
        simple(21, 2, 206, 25, *[None] * 6),
        simple(22, *command(16, B)),
    ]
    flown = track(
        "m.plan",
        plan(
            simple(5, *command(22, (0, 0, 30))),
            {"complexItemType": "survey", "TransectStyleComplexItem": {"Items": survey}},
            simple(30, *command(177, params=(20, 1, 0, 0), frame=2)),
        ),
    )
    assert (flown.visits(A), flown.visits(B)) == (2, 2) and "DO_SET_CAM_TRIGG_DIST" in flown.said
    assert flown.top_speed == pytest.approx(4, abs=0.2)


def test_a_log_that_is_cut_off_gives_what_it_has(tmp_path):
    (tmp_path / "cut.tlog").write_bytes((RECORDINGS / "gps_loss.tlog").read_bytes()[:200_003])
    flown = Tracked(tmp_path / "cut.tlog")
    assert list(flown.nodes) == ["4"] and flown.visits((0, 349, 60)) == 1
    assert "cut off" in flown.said and "no usable position for 18 s" in flown.said


@pytest.mark.parametrize(
    "text",
    [
        "time_s,node,x_m,y_m,z_m\n0,2,1.5,2,3\n0,10,0,0,0\n4,2,5,6,7\n",
        "Run 4\r\n\r\nZ (m);Node;X (m);Y (m);Time (s);Note\r\n"
        "7;2;5;6;4;\r\n;;;;;\r\n0;10;0;0;0;\r\n3;2;1,5;2;0;ok",
        "timestamp\tdrone\tx\ty\tz\n2026-05-01T12:00:00Z\t10\t0\t0\t0\n"
        "2026-05-01 12:00:00\t2.0\t1.5\t2\t3\n2026-05-01T14:00:04+02:00\t2\t5\t6\t7",
        "time_ms, id, east, north, up\n0, 2, 1.5, 2, 3\n0, 10, 0, 0, 0\n4000, 2, 5, 6, 7",
        "t,id,x,y,z\n-3,2,1.5,2,3\n-3,10,0,0,0\n1,2,5,6,7",
    ],
)
def test_csv_as_people_save_it(track, text):
    flown = track("t.csv", text)
    assert list(flown.nodes) == ["2", "10"] and flown.rows.tolist() == [
        [0, 1.5, 2, 3],
        [4, 5, 6, 7],
    ]


def test_a_nodes_name_stays_text_in_a_spreadsheet(track):
    assert list(track("t.csv", "time,node,x,y\n0,=1+1,0,0").nodes) == ["'=1+1"]


def test_a_shipped_scenario_is_tracked_by_name_and_takes_no_speed():
    assert Tracked("chain", "--seconds=1").nodes["3"][-1].tolist() == [1, 540, 0, 50]
    assert "--speed is for missions" in Tracked("chain", "--speed=5").said


def test_csv_in_degrees(track):
    rows = [f"{time},{','.join(map(str, geodetic(*at)))}" for time, at in ((0, (0, 0, 0)), (9, B))]
    flown = track("t.csv", "\n".join(["time,Latitude,Longitude,alt_m", *rows]))
    assert flown.rows[-1] == pytest.approx((9, *B), abs=0.01)


NS2 = """$node_(0) set X_ 10.0
$node_(0) set Y_ 0.0
$god_ set-dist 0 1 1
# $ns_ at 1.0 "$node_(0) setdest 999 999 99"
$ns_ at 2.0 "$node_(0) setdest 110.0 0.0 10.0"
$ns_ at 7.0 "$node_(0) setdest 60.0 20.0 2.0"
$ns_ at 20.0 "$node_(0) set Z_ 5"
"""


def test_an_ns2_order_interrupts_the_leg_being_flown(track):
    assert track("m.tcl", NS2).rows.tolist() == [
        [0, 10, 0, 0],
        [2, 10, 0, 0],
        [7, 60, 0, 0],
        [17, 60, 20, 0],
        [20, 60, 20, 0],
        [20.001, 60, 20, 5],
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("Dear Sam,", "needs a header"),
        (waypoints(command(16, A))[:-25], "line 4 has"),
        (waypoints(command(177, params=(9, 1, 0, 0))), "item 2 (DO_JUMP) jumps to item 9"),
        (waypoints(command(177, params=(2, -1, 0, 0))), "loops without passing a waypoint"),
        (waypoints(command(92)), "item 2 (NAV_GUIDED_ENABLE)"),
        (waypoints(command(16, A, frame=1)), "frame 1"),
        (waypoints([3, 16, 0, 0, 0, 0, 8, 47, 30]), "km from home"),
        (waypoints([3, 16, 0, 0, 0, 0, 470000000, 80000000, 30]), "out of range"),
        (waypoints(*[command(16, A)] * 5000), "limit of 5,000"),
        (plan({"complexItemType": "StructureScan"}), "item 1 is a StructureScan"),
        (plan(simple(1, *command(16, A)))[:-9], "not a whole QGroundControl plan"),
        (plan(), "no item that moves"),
        ("time,x,y\n0,1,2\n0,3,4", "two places"),
        ("time,x,y\n# a note\n#VALUE!,1,2", "line 3: time"),
        ("timestamp,x,y\n81000000,1,2\n82000000,1,3", "name the column time_ms or time_us"),
        ("time,x,y\n46155.5,0,0\n46155.501,90,0", "averages 90,000 m/s"),
        ("time,x,y\n13/05/2026 12:00,0,0", "or a date such as 2026-05-13"),
        ("time,node,x,y\n0,alpha,0,0\n9,Alpha,5,0", "both 'alpha' and 'Alpha'"),
        ("time,x,y\n0,1,nan", "line 2: y"),
        ("time,x,y\n0,1,5,2,5", "line 2 has 5 fields"),
        ("time;x;y\n0.5;1,234;2", "line 2: x"),
        ("time,lat,lon\n0,0,0", "not a position"),
        (NS2[:-3], "line 7"),
        (NS2.split("\n", 1)[1], "no starting X_"),
    ],
    ids=lambda value: value[:30],
)
def test_a_file_that_cannot_be_flown_is_refused_by_name(track, text, cause):
    flown = track("flight.txt", text)
    assert flown.failed and cause in flown.said and "flight.txt" in flown.said


def test_a_file_over_the_limit_is_refused(track, monkeypatch):
    monkeypatch.setattr(read, "MAX_TEXT_BYTES", 100)
    assert "limit of 100 bytes" in track("m.tcl", NS2).said
