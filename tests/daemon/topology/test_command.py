import json

import pytest
from click.testing import CliRunner

from fanetd.cli import fanetd
from fanetd.inference.loading import SHIPPED

SQUARE = "id,x_m,y_m,z_m\na,0,0,50\nc,500,500,50\nb,0,500,50\n$d$,500,0,550\n"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(text, *flags, encoding="utf-8"):
        (tmp_path / "swarm.csv").write_text(text, encoding)
        return CliRunner().invoke(fanetd, ["topology", "swarm.csv", *flags], catch_exceptions=False)

    return run


def test_a_square_gets_its_ring_budget_angles_and_picture(run, tmp_path):
    plan = json.loads(run(SQUARE, "--json", "--picture", "ring.png").stdout)
    assert plan["ring"] == ["a", "b", "c", "$d$"] and plan["solver"] == "exact"
    first, *_, last = plan["links"]
    assert (first["distance_m"], first["sinr_db"]) == (500, 48.76)
    assert first["rate_gbps"] == pytest.approx(8.1, abs=0.01)
    assert first["transmit"] == {"azimuth_deg": 0, "elevation_deg": 0}
    assert last["transmit"] == {"azimuth_deg": 270, "elevation_deg": -45}
    assert last["receive"] == {"azimuth_deg": 90, "elevation_deg": 45}
    assert (tmp_path / "ring.png").read_bytes().startswith(b"\x89PNG")
    assert run(SQUARE).stdout.startswith("Ring: a > b > c > $d$ > a\n")


def test_degrees_and_a_spreadsheet_with_decimal_commas_are_read(run):
    text = (
        "My swarm\r\n\r\nName;Latitude;Longitude;Alt (m)\r\nÉ;60;179,995;30\r\nW;60;-179,995;30\r\n"
    )
    link = json.loads(run(text, "--json", encoding="utf-8-sig").stdout)["links"][0]
    assert link["from"] == "É" and link["distance_m"] == pytest.approx(558, abs=0.5)
    assert link["transmit"]["azimuth_deg"] == pytest.approx(90, abs=0.02)


def test_flags_override_the_channel_file(run, tmp_path):
    (tmp_path / "radio.toml").write_text("version = 1\npower_dbm = 10\nrain_db_per_km = 100")
    plan = json.loads(run(SQUARE, "--json", "--channel", "radio.toml", "--rain", "0").stdout)
    assert plan["links"][0]["sinr_db"] == pytest.approx(48.76 - 10 + 16.27 / 2, abs=0.02)


def test_with_no_ring_it_fails_and_names_who_is_out_of_reach(run, tmp_path):
    done = run(SQUARE + "far,9000,0,50\n", "--json", "--picture", "ring.svg")
    assert done.exit_code == 1 and "far cannot reach the rest" in done.stderr
    plan = json.loads(done.stdout)
    assert (plan["ring"], plan["out_of_reach"]) == (None, ["far"])
    assert plan.keys() == json.loads(run(SQUARE, "--json").stdout).keys()
    assert "No ring" in (tmp_path / "ring.svg").read_text()


@pytest.mark.parametrize(
    ("text", "flags", "cause"),
    [
        ("", [], "swarm.csv"),
        ("1,2,3\n", [], "needs a header"),
        ("id,x_m,y_m,z_m\n", [], "no rows"),
        (SQUARE + "e,nan,0,0\n", [], "line 6: x_m is 'nan'"),
        (SQUARE + "a,1,1,1\n", [], "line 6 puts a in a second place"),
        (SQUARE + "Total,1000,1000,700\n", [], "line 6 is a spreadsheet's Total row"),
        (SQUARE + '"e\nf",1,1,1\n', [], "holds a control character"),
        ("id,lat,lon,alt_m\na,120,10,0\n", [], "not a position in degrees"),
        ("id,X,Y,Z\na,-0.12,51.5,30\nb,-0.125,51.503,60\n", [], "name the columns lat and lon"),
        (SQUARE, ["--rain", "-1"], "rain_db_per_km"),
        (SQUARE, ["--power", "nan"], "power_dbm"),
        (SQUARE, ["--picture", "ring.bmp"], "must end in"),
        (SQUARE, ["--picture", "swarm.csv/ring.png"], "cannot write"),
        (SQUARE, ["--solver", "local", "--model", "x"], "runs no model"),
        (SQUARE, ["--model", "swarm.csv"], "not a whole ONNX file"),
        (SQUARE, ["--model", str(SHIPPED / "environment.onnx")], "environment, not wavegan"),
    ],
)
def test_bad_input_is_refused_by_its_cause(run, text, flags, cause):
    done = run(text, *flags)
    assert done.exit_code == 1 and cause in done.stderr
