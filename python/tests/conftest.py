"""ONNX Runtime decides on its telemetry as it is imported, which a test file may do before anything else."""

import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
