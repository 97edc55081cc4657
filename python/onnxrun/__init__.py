"""An ONNX inference engine with the interface of ONNX Runtime.

import onnxrun as ort

session = ort.InferenceSession("model.onnx")
(scores,) = session.run(None, {"image": pixels})
"""

from onnxrun import _core, capi, errors
from onnxrun.errors import Error
from onnxrun.iobinding import IOBinding, OrtValue
from onnxrun.options import (
    ExecutionMode,
    ExecutionOrder,
    GraphOptimizationLevel,
    Limits,
    RunOptions,
    SessionOptions,
)
from onnxrun.session import PROVIDER, InferenceSession, ModelMetadata, NodeArg, Stream, set_seed

__version__ = _core.version
__all__ = [
    "Error",
    "ExecutionMode",
    "ExecutionOrder",
    "GraphOptimizationLevel",
    "IOBinding",
    "InferenceSession",
    "Limits",
    "ModelMetadata",
    "NodeArg",
    "OrtValue",
    "RunOptions",
    "SessionOptions",
    "Stream",
    "capi",
    "disable_telemetry_events",
    "errors",
    "get_all_providers",
    "get_available_providers",
    "get_device",
    "set_default_logger_severity",
    "set_default_logger_verbosity",
    "set_seed",
]


def get_available_providers() -> list[str]:
    return [PROVIDER]


def get_device() -> str:
    return "CPU"


def set_default_logger_severity(level: int) -> None:
    """Does nothing, as the engine keeps no log."""


def disable_telemetry_events() -> None:
    """Does nothing, as the engine sends nothing anywhere."""


get_all_providers = get_available_providers
set_default_logger_verbosity = set_default_logger_severity
