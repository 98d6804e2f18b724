"""ns-3's routers by name, and a scenario as the program's arguments."""

from fanetd.errors import UserError
from fanetd_sitl.scenarios.schema import Scenario

_OLSR = "--ns3::olsr::RoutingProtocol::"
NS3_ROUTERS = {
    "ns3-aodv": ["--protocol=aodv"],
    "ns3-olsr": ["--protocol=olsr"],
    "ns3-olsr-tuned": ["--protocol=olsr", f"{_OLSR}HelloInterval=0.5s", f"{_OLSR}TcInterval=1s"],
}
_MODES: dict[float, str] = {
    **{mbps: f"DsssRate{mbps}Mbps".replace(".", "_") for mbps in (1, 2, 5.5, 11)},
    **{mbps: f"ErpOfdmRate{mbps}Mbps" for mbps in (6, 9, 12, 18, 24, 36, 48, 54)},
}


def _mode(key: str, mbps: float) -> str:
    if mbps not in _MODES:
        rates = ", ".join(map(str, sorted(_MODES)))
        raise UserError(f"ns-3 has only the rates of 802.11g: `radio.{key}` must be one of {rates}")
    return _MODES[mbps]


def arguments(router: str, scenario: Scenario, seed: int) -> list[str]:
    radio = scenario.radio
    return [
        *NS3_ROUTERS[router],
        f"--RngRun={seed}",
        f"--nodes={scenario.nodes}",
        f"--bytes={scenario.traffic.packet_bytes}",
        f"--unicast={_mode('unicast_mbps', radio.unicast_mbps)}",
        f"--broadcast={_mode('broadcast_mbps', radio.broadcast_mbps)}",
        f"--unicastPenalty={radio.unicast_penalty_db}",
        f"--largePenalty={radio.large_frame_penalty_db}",
        f"--ns3::WifiRemoteStationManager::MaxSsrc={radio.attempts}",
        f"--ns3::WifiMacQueue::MaxSize={radio.queue_packets}p",
        f"--ns3::WifiMacQueue::MaxDelay={radio.queue_life_s:f}s",
    ]
