"""From positions to mean received power, and from that to the delivery of a link.

Arrays are indexed [tick, sender, receiver]. Power is in units of the receiver's sensitivity,
so a frame is heard when its power is at least 1.
"""

import numpy as np
from numpy.typing import NDArray

from fanetd_sitl.scenarios.schema import Fault, Radio, Scenario
from fanetd_sitl.world.motion import TICK_S
from fanetd_sitl.world.planes import planes_of
from fanetd_sitl.world.seeds import array_stream, pick_share, scalar_stream

Array = NDArray[np.float64]
Zones = NDArray[np.uint8]
"""Per link, its place in the scenario's `radios`."""

LARGE_FRAME_BYTES = 600
LOWEST_ANTENNA_M = 1.0


def ratio(decibels: float) -> float:
    return float(10 ** (decibels / 10))


def unicast_threshold(radio: Radio, size: int) -> float:
    large = radio.large_frame_penalty_db if size > LARGE_FRAME_BYTES else 0.0
    return ratio(radio.unicast_penalty_db + large)


def link_delivery(radio: Radio, power: Array, size: int) -> Array:
    """The chance that a unicast crosses each link, with retries and no other traffic.

    A link counts as its weaker direction, because 802.11 needs the acknowledgements.
    """
    weaker = np.minimum(power, power.transpose(0, 2, 1)) / unicast_threshold(radio, size)
    if radio.nakagami_m is None:
        return (weaker >= 1).astype(np.float64)
    from scipy.special import gammainc

    failure = gammainc(radio.nakagami_m, radio.nakagami_m / np.maximum(weaker, 1e-9))
    delivery: Array = 1 - failure**radio.attempts
    return delivery


class Channel:
    def __init__(self, scenario: Scenario, seed: int) -> None:
        self._radio = radio = scenario.radio
        self._zones, self._radios = scenario.zones, scenario.radios
        nodes = scenario.nodes
        self._margin_db = np.full((nodes, 1), radio.power_dbm - radio.sensitivity_dbm)
        for drone, plane in enumerate(planes_of(scenario)):
            if plane.range_m:
                decades = np.log10(plane.range_m)
                self._margin_db[drone] = radio.loss_at_1m_db + 10 * radio.exponent * decades
        weak = pick_share(seed, "weak radios", list(range(nodes)), radio.weak_share, nodes)
        self._margin_db[weak] -= radio.weak_db
        self.buildings = _place_buildings(scenario, seed)
        self._building_loss_db = scenario.buildings.loss_db
        self.faults = [*scenario.faults, *_draw_blackouts(scenario, seed)]
        self._shadow_rng = array_stream(seed, "shadowing")
        self._shadow = self._shadow_noise(nodes)

    def power(self, first_tick: int, positions: Array, velocities: Array) -> Array:
        offsets = positions[:, None, :, :] - positions[:, :, None, :]
        squared = np.maximum(np.einsum("tsrk,tsrk->tsr", offsets, offsets), 1.0)
        losses = [_path_loss(radio, squared, positions[:, :, 2]) for radio in self._radios]
        level = self._margin_db - _by_zone(self.zones(positions), losses)
        if len(self.buildings):
            level -= self._building_loss_db * self._buildings_crossed(positions, offsets)
        if self._radio.shadowing_db:
            level += self._radio.shadowing_db * self._shadowing(velocities)
        self._apply_faults(level, first_tick)
        power: Array = np.exp(level * (np.log(10) / 10))
        np.einsum("tnn->tn", power)[:] = 0
        return power

    def zones(self, positions: Array) -> Zones | None:
        """None if the scenario has none. Where zones overlap, the later one counts."""
        if not self._zones:
            return None
        middles = (positions[:, None, :, :2] + positions[:, :, None, :2]) / 2
        found = np.zeros(middles.shape[:3], np.uint8)
        for number, zone in enumerate(self._zones, 1):
            low, high = np.array([zone.east_m, zone.north_m]).T
            found[((middles >= low) & (middles < high)).all(-1)] = number
        return found

    def delivery(self, power: Array, zones: Zones | None, size: int) -> Array:
        return _by_zone(zones, [link_delivery(radio, power, size) for radio in self._radios])

    def obstruction_db(self, tick: int, positions: Array) -> Array:
        """What buildings and faults take from each link in one tick, whatever the radio."""
        level = np.zeros((1, len(positions), len(positions)))
        if len(self.buildings):
            offsets = (positions - positions[:, None])[None]
            level -= self._building_loss_db * self._buildings_crossed(positions[None], offsets)
        self._apply_faults(level, tick)
        loss: Array = -level[0]
        return loss

    def _buildings_crossed(self, positions: Array, offsets: Array) -> Array:
        """The slab test of each line of sight against each box."""
        inverse = np.moveaxis(1 / np.where(offsets == 0, 1e-9, offsets), -1, 0)
        starts = np.moveaxis(positions, -1, 0)[:, :, :, None]
        crossed = np.zeros(offsets.shape[:3])
        for low, high in self.buildings[:, :, :, None, None, None]:
            at_low, at_high = (low - starts) * inverse, (high - starts) * inverse
            enters = np.minimum(at_low, at_high).max(0, initial=0)
            crossed += enters < np.maximum(at_low, at_high).min(0, initial=1)
        return crossed

    def _shadow_noise(self, nodes: int) -> Array:
        noise = self._shadow_rng.standard_normal((nodes, nodes))
        return np.asarray((noise + noise.T) * 0.5**0.5)

    def _shadowing(self, velocities: Array) -> Array:
        """Unit Gaussian per pair, which decorrelates as either end moves."""
        moved = np.linalg.norm(velocities, axis=2) * TICK_S
        keep = np.exp(-(moved[:, :, None] + moved[:, None, :]) / self._radio.shadowing_distance_m)
        shadows = np.empty(keep.shape)
        for tick, kept in enumerate(keep):
            fresh = np.sqrt(1 - kept**2) * self._shadow_noise(len(kept))
            shadows[tick] = self._shadow = kept * self._shadow + fresh
        return shadows

    def _apply_faults(self, level: Array, first_tick: int) -> None:
        for fault in self.faults:
            start = round(fault.at_s / TICK_S) - first_tick
            end = start + round(fault.seconds / TICK_S)
            if end > 0 and start < len(level):
                ticks = slice(max(0, start), end)
                peers = slice(None) if fault.peer is None else fault.peer
                level[ticks, fault.node, peers] -= fault.loss_db
                if not fault.one_way:
                    level[ticks, peers, fault.node] -= fault.loss_db


def _by_zone(zones: Zones | None, choices: list[Array]) -> Array:
    return choices[0] if zones is None else np.asarray(np.choose(zones, choices))


def _path_loss(radio: Radio, squared_distance: Array, heights: Array) -> Array:
    decades = np.log10(squared_distance) / 2
    if radio.path_loss == "log-distance":
        return radio.loss_at_1m_db + 10 * radio.exponent * decades
    # Two-ray ground: free space up to the crossover distance, then the fourth power.
    gain = 20 * np.log10(np.maximum(heights, LOWEST_ANTENNA_M))
    reflected = 40 * decades - gain[:, :, None] - gain[:, None, :]
    loss: Array = np.maximum(radio.loss_at_1m_db + 20 * decades, reflected)
    return loss


def _place_buildings(scenario: Scenario, seed: int) -> Array:
    """Boxes as [building, low or high corner, axis]."""
    spec, rng = scenario.buildings, array_stream(seed, "buildings")
    boxes = np.zeros((spec.count, 2, 3))
    room = np.maximum(np.array(scenario.area_m[:2]) - spec.width_m, 0)
    boxes[:, 0, :2] = rng.uniform(0, room, (spec.count, 2))
    boxes[:, 0, 2] = -1000
    boxes[:, 1, :2] = boxes[:, 0, :2] + spec.width_m
    boxes[:, 1, 2] = rng.uniform(min(spec.height_m), max(spec.height_m), spec.count)
    return boxes


def _draw_blackouts(scenario: Scenario, seed: int) -> list[Fault]:
    rng, start = scalar_stream(seed, "blackouts"), scenario.scored_from_s
    return [
        Fault(
            node=rng.randrange(scenario.nodes),
            at_s=rng.uniform(start, scenario.seconds),
            seconds=scenario.blackouts.seconds,
        )
        for _ in range(round(scenario.blackouts.per_minute * (scenario.seconds - start) / 60))
    ]
