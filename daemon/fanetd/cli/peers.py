"""The reachable nodes, in the words of programs whose own discovery stops at the first hop."""

from collections.abc import Callable

MAVLINK_PORT = 14550


def _ros2(peers: list[str]) -> str:
    return f"export ROS_STATIC_PEERS='{';'.join(peers)}'"


def _cyclonedds(peers: list[str]) -> str:
    listed = "".join(f'        <Peer Address="{peer}"/>\n' for peer in ["localhost", *peers])
    return (
        "<CycloneDDS>\n"
        '  <Domain Id="any">\n'
        "    <General><AllowMulticast>false</AllowMulticast></General>\n"
        "    <Discovery>\n"
        "      <ParticipantIndex>auto</ParticipantIndex>\n"
        f"      <Peers>\n{listed}      </Peers>\n"
        "    </Discovery>\n"
        "  </Domain>\n"
        "</CycloneDDS>"
    )


def _mavlink_router(peers: list[str]) -> str:
    return "\n\n".join(
        f"[UdpEndpoint node_{peer.replace('.', '_')}]\n"
        f"Mode = Normal\nAddress = {peer}\nPort = {MAVLINK_PORT}"
        for peer in peers
    )


def _mavproxy(peers: list[str]) -> str:
    return " ".join(f"--out=udp:{peer}:{MAVLINK_PORT}" for peer in peers)


FORMATS: dict[str, Callable[[list[str]], str]] = {
    "plain": "\n".join,
    "ros2": _ros2,
    "cyclonedds": _cyclonedds,
    "mavlink-router": _mavlink_router,
    "mavproxy": _mavproxy,
}
