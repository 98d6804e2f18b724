"""Reads the flights that users bring: missions, telemetry logs and traces."""
