"""fanetd: a mesh router for drone swarms that moves routes before links break."""

import os

# onnxruntime reports to its maker unless this is set before it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
