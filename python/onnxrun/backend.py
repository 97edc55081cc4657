"""The engine as an `onnx.backend`, for ONNX's own test runner. It needs the package onnx."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from onnx import helper
from onnx.backend import base

from onnxrun import errors
from onnxrun._source import ModelSource
from onnxrun.options import SessionOptions
from onnxrun.session import InferenceSession


class BackendRep(base.BackendRep):
    def __init__(self, session: InferenceSession) -> None:
        self.session = session
        self._results = base.namedtupledict("Outputs", [output.name for output in session.get_outputs()])

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Takes one array, a list in the model's order, or a dict. Results go by position and name."""
        if not isinstance(inputs, Mapping):
            values = inputs if isinstance(inputs, list | tuple) else [inputs]
            names = [
                port.name for port in self.session.get_inputs() + self.session.get_overridable_initializers()
            ]
            if len(values) > len(names):
                raise errors.InvalidArgument(
                    f"{len(values)} inputs are given, but the model has {len(names)}"
                )
            inputs = dict(zip(names, values, strict=False))
        return self._results(*self.session.run(None, inputs))


class Backend(base.Backend):
    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device.partition(":")[0] == "CPU"

    @classmethod
    def prepare(cls, model: onnx.ModelProto | ModelSource, device: str = "CPU", **kwargs: Any) -> BackendRep:
        """Keywords that name fields of SessionOptions set them. The test runner passes others too."""
        if not cls.supports_device(device):
            raise errors.NotImplemented(f"onnxrun has no device {device!r}, only 'CPU'")
        options = SessionOptions(
            **{key: value for key, value in kwargs.items() if hasattr(SessionOptions, key)}
        )
        source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else model
        return BackendRep(InferenceSession(source, options))

    @classmethod
    def run_node(
        cls, node: onnx.NodeProto, inputs: Any, device: str = "CPU", outputs_info: Any = None, **kwargs: Any
    ) -> tuple[Any, ...]:
        """Runs a node on a list of arrays, in `opset_version` or else the newest opset of its domain."""
        feed = dict(zip(filter(None, node.input), map(np.asarray, inputs), strict=True))
        declared = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
            for name, array in feed.items()
        ]
        outputs = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
        opset = helper.make_opsetid(node.domain, kwargs.get("opset_version", onnx.defs.onnx_opset_version()))
        model = helper.make_model(helper.make_graph([node], "node", declared, outputs), opset_imports=[opset])
        return cls.prepare(model, device, **kwargs).run(feed)


is_compatible = Backend.is_compatible
prepare = Backend.prepare
run = run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device
