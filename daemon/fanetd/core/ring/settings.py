"""The `[routing.ring]` table. docs/ring.md and docs/topology.md explain each key."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Objective = Literal["sum", "bottleneck"]
Decibels = Annotated[float, Meta(ge=-100, le=100)]
Loss = Annotated[float, Meta(ge=0, le=200)]


class ChannelSettings(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """The defaults are the WaveGAN paper's."""

    frequency_ghz: Annotated[float, Meta(ge=1, le=1000)] = 30.0
    bandwidth_mhz: Annotated[float, Meta(ge=1, le=100_000)] = 500.0
    power_dbm: Decibels = 20.0
    transmit_gain_dbi: Decibels = 37.0
    receive_gain_dbi: Decibels = 37.0
    exponent: Annotated[float, Meta(ge=1, le=6)] = 2.0
    fixed_loss_db: Loss = 1.01625
    gas_db_per_km: Loss = 14.25
    rain_db_per_km: Loss = 16.27
    noise_dbm_per_hz: Annotated[float, Meta(ge=-200, le=-100)] = -174.0
    threshold_db: Decibels = -5.0
    max_rate_gbps: Annotated[float, Meta(gt=0, le=1e6)] | None = None


class RingSettings(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    interface: Annotated[str, Meta(pattern=r"^[^/\s]{1,15}\Z")] | None = None
    antenna_port: Annotated[int, Meta(ge=1, le=65535)] = 6740  # the courier has 6738 and 6739
    beat_s: Annotated[float, Meta(ge=0.01, le=0.25)] = 0.05
    objective: Objective = "bottleneck"
    least_gain: Annotated[float, Meta(ge=0, le=100)] = 0.1
    position_error_m: Annotated[float, Meta(ge=0, le=100)] = 2.0
    channel: ChannelSettings = ChannelSettings()
