from echo_protocol import TOPIC
from fanetd_sitl.scenarios.load import load_scenario
from fanetd_sitl.sim.simulation import Simulation


def chain(protocol="echo_protocol:Chatty", ground=((0, 0, 50),)):
    motion = {"kind": "fixed", "positions": [[180 * hops, 0, 50] for hops in (1, 2, 3)]}
    scenario = load_scenario("rural", motion=motion, ground=[*map(list, ground)], seconds=30)
    return Simulation(scenario, protocol=protocol)


def furthest(flight):
    counts = flight.hosts[2].node.protocol.describe(flight.now)
    return {kind: int(count) for kind, count in counts.items()}


def test_a_controller_is_heard_until_it_stops_and_resumes_with_what_it_had_learned():
    flight = chain()
    flight.run_until(12)
    assert min(furthest(flight).values()) >= 3
    counted = flight.control["counting"].reports
    flight.control.stop()
    flight.run_until(13)
    before = furthest(flight)
    flight.run_until(18)
    assert furthest(flight) == before
    flight.control.start(flight.now)
    assert flight.control["counting"].reports == counted
    flight.run_until(24)
    assert all(count > before[kind] for kind, count in furthest(flight).items())


def test_reports_and_orders_count_as_control_airtime():
    talking, silent = chain().run(), chain(ground=()).run()
    assert talking.control_air_ms_per_s > 5 * silent.control_air_ms_per_s


def test_a_report_that_no_controller_can_read_is_counted():
    flight = chain("echo_protocol:Echo")
    flight.run_until(5)
    for topic in (TOPIC, TOPIC + 1):
        flight.hosts[2].node.tree.report(topic, b"", flight.now)
    flight.run_until(6)
    assert flight.control.desk.refused == {"malformed": 1, "no_controller": 1}
