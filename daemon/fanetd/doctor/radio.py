"""Checks of a Wi-Fi radio's settings, and of who controls it."""

from contextlib import suppress

from fanetd.doctor.finding import Findings, fault, note
from fanetd.doctor.node import Node
from fanetd.doctor.programs import output_of
from fanetd.host import nl80211

NM_UNMANAGED, NM_CONNECTED = "10", "100"


def check_radio(node: Node) -> Findings:
    name = node.config.interface
    with suppress(OSError), nl80211.connect() as connection:
        radio = nl80211.Wireless(connection, name)
        if radio.mode == nl80211.IFTYPE_STATION:
            yield note(
                "access-point",
                f"{name} is in client mode, so it reaches other nodes only by an access point",
                f"sudo systemctl enable --now fanetd-adhoc@{name}",
            )
        if radio.forwards_by_itself():
            yield fault(
                "mesh-forwarding",
                f"802.11s forwards frames on {name}, which hides the real links from fanetd",
                f"sudo iw dev {name} set mesh_param mesh_fwding 0",
            )
        if radio.saves_power():
            yield fault(
                "power-saving",
                f"{name} sleeps to save power, so it misses and delays hellos",
                f"sudo iw dev {name} set power_save off",
            )


def check_network_manager(node: Node) -> Findings:
    """A wired radio modem is safe in a profile that has connected. Wi-Fi is scanned regardless."""
    name = node.config.interface
    answer = output_of(
        "nmcli", "--get-values", "GENERAL.TYPE,GENERAL.STATE", "device", "show", name
    )
    match (answer or "").split():
        case [kind, state, *_] if state != NM_UNMANAGED and (
            kind == "wifi" or state != NM_CONNECTED
        ):
            yield fault(
                "network-manager",
                f"NetworkManager holds {name}, and may scan with it or remove its address",
                f"sudo nmcli device set {name} managed no; to make that last, put `[keyfile]` and "
                f"`unmanaged-devices=interface-name:{name}` on two lines in "
                "/etc/NetworkManager/conf.d/fanetd.conf",
            )
