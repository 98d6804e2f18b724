"""What people who run companion computers have met, on a made-up clock."""

import pytest
from pymavlink.dialects.v20 import ardupilotmega as mavlink

from scripted_vehicle import (
    GET_INTERVAL,
    SET_INTERVAL,
    WAYPOINT,
    Cable,
    Vehicle,
    item,
    local,
)

HERE, EAST = (0, 0, 30), (10, 0, 0)
POSITION, TARGET = 33, 87


def believed(cable):
    forecast = cable.telemetry.tracker.forecast(cable.now)
    return forecast and tuple(round(each) for each in local(forecast.position_at(forecast.time)))


def crowd(now):
    others = [Vehicle(system) for system in range(10, 30)] + [Vehicle(7, 154)]
    return b"".join(each.heartbeat() + each.position(now, (500, 500, 90)) for each in others)


def test_twenty_vehicles_and_a_gimbal_do_not_move_a_configured_vehicle():
    cable = Cable(system_id=7)
    cable.send(crowd(cable.now))
    assert believed(cable) is None and "system 7 is silent" in cable.warnings
    for _ in range(10):
        cable.report(HERE, (0, 0, 0), crowd(cable.now))
    assert believed(cable) == HERE and not cable.warnings


def test_without_a_system_id_the_first_to_answer_is_ours():
    cable = Cable()
    cable.send(crowd(cable.now), cable.vehicle.heartbeat())
    [call] = cable.vehicle.commands(mavlink.MAV_CMD_REQUEST_MESSAGE)
    assert call.target_system == 0
    cable.send(
        *(each.pack("command_ack", call.command, 0) for each in (cable.vehicle, Vehicle(10)))
    )
    cable.report(HERE, (0, 0, 0), crowd(cable.now))
    assert believed(cable) == HERE
    assert "following 7: set `system_id`" in cable.warnings


def test_a_ground_station_that_calls_itself_component_1_is_not_the_vehicle():
    cable = Cable()
    cable.send(Vehicle(255).heartbeat(kind=mavlink.MAV_TYPE_GCS, autopilot=8))
    cable.report(HERE)
    assert cable.telemetry.system_id == 7


@pytest.mark.parametrize("chunk", [1, 7, 10_000])
def test_versions_signatures_unknown_messages_and_cut_frames_mix(chunk):
    cable, signer = Cable(), Vehicle()
    signer.wire.signing.secret_key, signer.wire.signing.sign_outgoing = bytes(32), True
    unknown = bytes([0xFD, 3, 0, 0, 0, 7, 1, 0xEE, 0xEE, 0, 1, 2, 3, 9, 9])
    for east, position in enumerate(
        [
            cable.vehicle.position(101, (0, 0, 30), force_mavlink1=True),
            cable.vehicle.position(102, (1, 0, 30)),
            signer.position(103, (2, 0, 30)),
        ]
    ):
        cable.now += 1
        stream = b"boot text\r\n" + unknown + position[:15] + position + unknown
        for at in range(0, len(stream), chunk):
            cable.send(stream[at : at + chunk])
        assert round(local(cable.telemetry.position.last.position)[0]) == east


def fly_at_the_rate_asked(cable, seconds):
    for tick in range(seconds * 10):
        every = round(cable.vehicle.intervals_us.get(POSITION, 0) / 1e5)
        if every and tick % every == 0:
            cable.report(HERE, after=0.1)
        else:
            cable.send(cable.vehicle.heartbeat() if tick % 10 == 1 else b"", after=0.1)


@pytest.mark.parametrize("tells_rates", [True, False])
def test_a_lowered_rate_is_raised_again(tells_rates):
    cable = Cable()
    cable.vehicle.tells_rates = tells_rates
    fly_at_the_rate_asked(cable, 4)
    assert cable.vehicle.intervals_us[POSITION] == 400_000
    cable.vehicle.intervals_us[POSITION] = 1_000_000
    fly_at_the_rate_asked(cable, 10)
    assert cable.vehicle.intervals_us[POSITION] == 400_000


def test_a_higher_rate_is_never_lowered_even_while_its_message_is_silent():
    cable = Cable()
    cable.vehicle.intervals_us = {POSITION: 100_000, TARGET: 100_000}
    fly_at_the_rate_asked(cable, 30)
    assert cable.vehicle.commands(GET_INTERVAL)
    assert {POSITION, TARGET}.isdisjoint(
        each.param1 for each in cable.vehicle.commands(SET_INTERVAL)
    )


def test_a_tool_that_insists_on_1_hz_is_not_fought():
    cable = Cable()
    for second in range(300):
        cable.vehicle.intervals_us[POSITION] = 1_000_000
        if second % 10:
            assert cable.report((10 * second, 0, 30), EAST, after=1)
        else:
            cable.send(after=1)
    assert believed(cable) == (2990, 0, 30)
    assert 2 <= sum(each.param1 == POSITION for each in cable.vehicle.commands(SET_INTERVAL)) <= 10


def test_it_only_asks_and_never_as_a_ground_station():
    cable = Cable()
    cable.vehicle.load(item(WAYPOINT, HERE))
    fly_at_the_rate_asked(cable, 20)
    sent = [each for each in cable.vehicle.requests if each.get_srcSystem()]
    assert {(each.get_srcSystem(), each.get_srcComponent()) for each in sent} == {(7, 191)}
    said = {getattr(each, "command", each.get_type()) for each in sent}
    reading = {"MISSION_REQUEST_LIST", "MISSION_REQUEST_INT", "MISSION_ACK"}
    assert said == {"HEARTBEAT", GET_INTERVAL, SET_INTERVAL} | reading
    kinds = {each.type for each in cable.vehicle.requests if each.get_type() == "HEARTBEAT"}
    assert kinds == {mavlink.MAV_TYPE_ONBOARD_CONTROLLER}


def test_a_vehicle_numbered_like_the_ground_station_gets_no_heartbeat():
    cable = Cable(system_id=255)
    cable.vehicle = Vehicle(255)
    fly_at_the_rate_asked(cable, 10)
    assert "HEARTBEAT" not in {each.get_type() for each in cable.vehicle.requests}


def test_the_datum_is_sea_level_whatever_home_is():
    cable = Cable()
    fields = 1000, 470_000_000, 80_000_000, 430_000, -77_000, 0, 0, 0, 0
    cable.send(cable.vehicle.pack("global_position_int", *fields))
    assert believed(cable) == HERE


def test_two_vehicles_with_one_system_id_are_named_and_neither_is_believed():
    cable = Cable()
    for _ in range(5):
        cable.report(HERE, (0, 0, 0), Vehicle().position(cable.now + 500, (0, 1112, 30)))
    assert believed(cable) is None
    assert all(each in cable.warnings for each in ("system id 7", "47.00000", "47.01000"))
    for _ in range(12):
        cable.report(HERE, after=1)
    assert believed(cable) == HERE and not cable.warnings


def test_a_reboot_is_not_taken_for_a_twin_and_the_mission_is_fetched_again():
    cable = Cable()
    cable.report(HERE)
    cable.vehicle.load(item(WAYPOINT, HERE))
    for step in range(5):
        cable.send(cable.vehicle.position(3 + step, HERE), after=1)
    assert believed(cable) == HERE and not cable.warnings
    assert cable.telemetry.describe(cable.now)["mission_items"] == 2


def test_no_fix_and_an_unhappy_ekf_are_not_believed():
    cable = Cable()
    cable.send(cable.vehicle.pack("global_position_int", 1000, *[0] * 8))
    assert believed(cable) is None and "no fix" in cable.warnings
    assert not cable.report(HERE, EAST, cable.vehicle.pack("ekf_status_report", 167, *[0] * 5))
    assert "EKF" in cable.warnings
    assert cable.report(HERE, EAST, cable.vehicle.pack("ekf_status_report", 831, *[0] * 5))


def test_a_frozen_position_is_noticed_without_an_ekf_report():
    cable = Cable()
    assert [bool(cable.report(HERE, EAST, after=0.4)) for _ in range(5)] == [1, 1, 1, 0, 0]
    assert "frozen" in cable.warnings
    assert cable.report((60, 0, 30), EAST) and believed(cable) == (60, 0, 30)


def test_a_still_position_is_believed_only_while_gps_supports_it():
    cable = Cable()
    for fix_type, trusted in ((3, True), (1, False)):
        gps = cable.vehicle.pack("gps_raw_int", 0, fix_type, *[0] * 8)
        forecasts = [cable.report(HERE, (0, 0, 0), gps, after=1) for _ in range(10)]
        assert forecasts[3] and bool(forecasts[-1]) == trusted


def test_a_battery_without_a_monitor_is_unknown():
    cable = Cable()
    for percent, battery in ((40, 0.4), (-1, None)):
        cable.send(cable.vehicle.pack("sys_status", *[0] * 6, percent, *[0] * 6))
        assert cable.telemetry.battery == battery
