"""Trains, exports and checks the models that fanetd flies."""

import fanetd  # noqa: F401  (it turns onnxruntime's telemetry off)
