"""The routing settings that a scenario gives its nodes."""

from msgspec import structs

from fanetd.core.services.courier.settings import CourierSettings
from fanetd.core.settings import Routing
from fanetd_sitl.addressing import ip_address
from fanetd_sitl.scenarios.schema import Scenario
from fanetd_sitl.world.frame import LocalFrame


def routing_for(scenario: Scenario) -> Routing:
    """Carried traffic starts the courier, which is told before take-off where the depot stands."""
    if not scenario.carried_for_s:
        return scenario.routing
    courier = structs.replace(
        scenario.routing.courier or CourierSettings(),
        lifetime_s=scenario.carried_for_s,
        depot=ip_address(scenario.drones),
        depot_position=LocalFrame(scenario.origin).to_geodetic(scenario.ground[0]),
    )
    return structs.replace(scenario.routing, courier=courier)
