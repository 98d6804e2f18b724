"""The one MAVLink dialect in use: the common messages, and ArduPilot's EKF report."""

from pymavlink.dialects.v20 import ardupilotmega as mavlink

__all__ = ["mavlink"]
