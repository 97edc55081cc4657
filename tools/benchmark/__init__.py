"""Times onnx-run beside ONNX Runtime and OpenVINO. `scripts/bench` runs it."""

import os

# These are read when the libraries load, so they are set before any is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["OPENBLAS_NUM_THREADS"] = "1"  # numpy's idle threads would spin on the cores being measured
