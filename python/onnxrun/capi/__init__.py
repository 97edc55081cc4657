"""The place from which programs for ONNX Runtime import its exceptions."""

from onnxrun.capi import onnxruntime_pybind11_state

__all__ = ["onnxruntime_pybind11_state"]
