"""What is timed: folders of models in the ONNX test layout, and the generated Reduce suite."""

import copy
import glob
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

Array = NDArray[Any]
Value = Any  # an array, a list for a sequence, or a dict for a map


def is_numeric(value: Value) -> bool:
    return isinstance(value, np.ndarray) and value.dtype != object


class Refused(Exception):
    """A model that an engine, or the benchmark itself, cannot take."""


@dataclass
class Case:
    model: onnx.ModelProto
    inputs: dict[str, Value]
    expected: list[Value]
    rtol: float = 1e-3
    atol: float = 1e-7
    folder: Path | None = None  # that it was read from

    def has_buffers(self) -> bool:
        """Whether memory can be bound to every input and output."""
        return all(map(is_numeric, [*self.inputs.values(), *self.expected]))

    def accepts(self, outputs: list[Value]) -> bool:
        return self.matches(outputs, self.expected)

    def matches(self, got: Value, want: Value) -> bool:
        if isinstance(want, list):
            return len(got) == len(want) and all(map(self.matches, got, want))
        if isinstance(want, dict):
            return got.keys() == want.keys() and all(self.matches(got[key], want[key]) for key in want)
        got, want = np.asarray(got), np.asarray(want)
        return (got.dtype, got.shape) == (want.dtype, want.shape) and (
            np.allclose(got.astype(float), want.astype(float), self.rtol, self.atol, equal_nan=True)
            if want.dtype.kind == "f" or self.atol >= 1
            else np.array_equal(got, want)
        )


# A case is built only if its name is chosen.
Suite = Iterator[tuple[str, Callable[[], Case]]]


def static_model(case: Case) -> onnx.ModelProto:
    """The model with fixed input shapes and constant defaults, which lets the peers optimize fully."""
    if not case.has_buffers():
        return case.model
    model = copy.deepcopy(case.model)
    del model.graph.input[:]
    for name, array in case.inputs.items():
        element_type = helper.np_dtype_to_tensor_dtype(array.dtype)
        model.graph.input.append(helper.make_tensor_value_info(name, element_type, array.shape))
    model.ir_version = max(model.ir_version, 4)  # before 4, every initializer had to be an input
    return model


def load_case(folder: Path) -> Case:
    model = onnx.load(folder / "model.onnx")
    for port in [*model.graph.input, *model.graph.output]:
        if (
            not port.type.HasField("tensor_type")
            or port.type.tensor_type.elem_type == onnx.TensorProto.STRING
        ):
            raise Refused(f"{port.name!r} is not a numeric tensor, so no buffer can be bound to it")

    def tensors(stem: str) -> list[onnx.TensorProto]:
        data = folder / "test_data_set_0"
        count = len(list(data.glob(f"{stem}_*.pb")))
        return [onnx.load_tensor(data / f"{stem}_{index}.pb") for index in range(count)]

    names = [port.name for port in model.graph.input]
    defaults = {tensor.name for tensor in model.graph.initializer}
    needed = [name for name in names if name not in defaults]
    inputs = {
        tensor.name if tensor.name in names else needed[index]: numpy_helper.to_array(tensor)
        for index, tensor in enumerate(tensors("input"))
    }
    settings = json.loads((folder / "data.json").read_text()) if (folder / "data.json").exists() else {}
    tolerance = {key: settings[key] for key in ("rtol", "atol") if key in settings}
    expected = [numpy_helper.to_array(tensor) for tensor in tensors("output")]
    return Case(model, inputs, expected, folder=folder, **tolerance)


def serialize(value: Value, name: str) -> bytes:
    if isinstance(value, list):
        return bytes(numpy_helper.from_list(value, name).SerializeToString())
    if isinstance(value, dict):
        entries = {key: np.asarray(each) for key, each in value.items()}
        return bytes(numpy_helper.from_dict(entries, name).SerializeToString())
    return bytes(numpy_helper.from_array(value, name).SerializeToString())


def save_case(case: Case, folder: Path) -> Path:
    data = folder / "test_data_set_0"
    data.mkdir(parents=True, exist_ok=True)
    onnx.save(case.model, folder / "model.onnx")
    (folder / "data.json").write_text(json.dumps({"rtol": case.rtol, "atol": case.atol}))
    for index, (name, value) in enumerate(case.inputs.items()):
        (data / f"input_{index}.pb").write_bytes(serialize(value, name))
    for index, value in enumerate(case.expected):
        (data / f"output_{index}.pb").write_bytes(serialize(value, ""))
    return folder


def folder_suite(folder: Path) -> Suite:
    for path in sorted(map(Path, glob.glob(f"{glob.escape(str(folder))}/**/model.onnx", recursive=True))):
        yield path.parent.resolve().name, partial(load_case, path.parent)


# Each is 2 to 4 MB of float32: (shape, axes).
LAYOUTS = {
    "inner": ((1024, 768), (1,)),
    "outer": ((1024, 768), (0,)),
    "middle": ((32, 128, 192), (1,)),
    "scattered": ((16, 48, 32, 32), (0, 2)),
    "spatial": ((8, 512, 14, 14), (2, 3)),
    "all": ((1024, 768), (0, 1)),
    "odd_inner": ((2053, 331), (1,)),
    "odd_middle": ((37, 211, 101), (1,)),
    "rows_of_2": ((400_000, 2), (1,)),
    "rows_of_3": ((250_001, 3), (1,)),
    "rows_of_4": ((200_000, 4), (1,)),
}

REDUCERS: dict[str, Callable[[Array, tuple[int, ...]], Any]] = {
    "L1": lambda x, axes: np.abs(x).sum(axes),
    "L2": lambda x, axes: np.sqrt(np.square(x).sum(axes)),
    "LogSum": lambda x, axes: np.log(x.sum(axes)),
    "LogSumExp": lambda x, axes: np.log(np.exp(x).sum(axes)),
    "Max": lambda x, axes: x.max(axes),
    "Mean": lambda x, axes: x.mean(axes),
    "Min": lambda x, axes: x.min(axes),
    "Prod": lambda x, axes: x.prod(axes),
    "Sum": lambda x, axes: x.sum(axes),
    "SumSquare": lambda x, axes: np.square(x).sum(axes),
}


def reduce_case(reducer: str, shape: tuple[int, ...], axes: tuple[int, ...]) -> Case:
    # Factors stay near 1, as a product that reached the subnormal numbers would time those instead.
    low, high = (0.99, 1.01) if reducer == "Prod" else (0.1, 2.0)
    x = np.exp(np.random.default_rng(0).uniform(np.log(low), np.log(high), shape)).astype(np.float32)
    y = np.asarray(REDUCERS[reducer](x.astype(np.float64), axes), np.float32)
    graph = helper.make_graph(
        [helper.make_node(f"Reduce{reducer}", ["x", "axes"], ["y"], keepdims=0)],
        reducer,
        [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, x.shape)],
        [helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, y.shape)],
        [numpy_helper.from_array(np.array(axes, np.int64), "axes")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=8)
    return Case(model, {"x": x}, [y], rtol=1e-3 if reducer == "Prod" else 1e-4, atol=1e-6)


def reduce_suite() -> Suite:
    for layout, (shape, axes) in LAYOUTS.items():
        for reducer in REDUCERS:
            yield f"{reducer}/{layout}", partial(reduce_case, reducer, shape, axes)
