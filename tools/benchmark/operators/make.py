"""What a family writes its cases with. A case is named OPERATOR or OPERATOR/VARIANT, and is given its size:

CASES = {"Add/bias": lambda size: op("Add", floats(size(8, 512), 768), Constant(floats(768)))}
"""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import onnx
from numpy.typing import ArrayLike, DTypeLike
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from ..cases import Array, Case, Refused
from ..engines import onnx_runtime_outputs

T = TypeVar("T")
OPSETS = {"": 24, "ai.onnx.ml": 3, "com.microsoft": 1}
seeds = itertools.count()


@dataclass(frozen=True)
class Size:
    """Small is a layer of a tiny or streaming model, and large one of a vision or language model."""

    large: bool

    def __call__(self, small: T, large: T) -> T:
        return large if self.large else small

    @property
    def image(self) -> tuple[int, ...]:
        return self((1, 16, 14, 14), (1, 64, 112, 112))

    @property
    def tokens(self) -> tuple[int, ...]:
        return self((1, 16, 128), (2, 384, 768))


SMALL, LARGE = Size(False), Size(True)
Family = dict[str, Callable[[Size], Case]]


@dataclass
class Constant:
    """An input that is stored in the model."""

    array: ArrayLike


def floats(*shape: int, low: float = -2, high: float = 2, dtype: DTypeLike = np.float32) -> Array:
    return np.asarray(np.random.default_rng(next(seeds)).uniform(low, high, shape)).astype(dtype)


def integers(*shape: int, low: int = 0, high: int = 100, dtype: DTypeLike = np.int64) -> Array:
    return np.asarray(np.random.default_rng(next(seeds)).integers(low, high, shape)).astype(dtype)


def expected_outputs(model: onnx.ModelProto, inputs: dict[str, Array]) -> list[Array]:
    """ONNX Runtime's, or the reference's where ONNX Runtime has no kernel."""
    try:
        return onnx_runtime_outputs(model, inputs)
    except Refused:
        return [np.asarray(output) for output in ReferenceEvaluator(model).run(None, inputs)]


def graph(
    nodes: Sequence[onnx.NodeProto],
    given: dict[str, Array | Constant],
    outputs: Sequence[str],
    opsets: dict[str, int] = OPSETS,
) -> Case:
    """Floats are held to a thousandth of the largest result, or a hundredth if they have 16 bits."""
    inputs = {name: value for name, value in given.items() if not isinstance(value, Constant)}
    stored = {name: np.asarray(value.array) for name, value in given.items() if isinstance(value, Constant)}

    def port(name: str, like: Array) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(like.dtype), like.shape)

    body = helper.make_graph(
        nodes,
        "operator",
        [port(name, array) for name, array in inputs.items()],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
        [numpy_helper.from_array(array, name) for name, array in stored.items()],
    )
    imports = [helper.make_opsetid(domain, version) for domain, version in opsets.items()]
    model = helper.make_model(body, opset_imports=imports, ir_version=11)
    expected = expected_outputs(model, inputs)
    for output, array in zip(model.graph.output, expected, strict=True):
        output.CopyFrom(port(output.name, array))
    results = [array for array in expected if array.dtype.kind == "f"]
    share = 1e-2 if any(array.itemsize == 2 for array in results) else 1e-3
    largest = max((float(np.abs(a[np.isfinite(a)]).max(initial=0)) for a in results), default=0)
    return Case(model, inputs, expected, rtol=0, atol=share * largest)


def op(
    name: str,
    *inputs: Array | Constant | None,
    outputs: int = 1,
    domain: str = "",
    opset: int | None = None,
    **attributes: Any,
) -> Case:
    """One node. None leaves an optional input out."""
    names = ["" if value is None else f"x{index}" for index, value in enumerate(inputs)]
    results = [f"y{index}" for index in range(outputs)]
    node = helper.make_node(name, names, results, domain=domain, **attributes)
    given = {name: value for name, value in zip(names, inputs, strict=True) if value is not None}
    return graph([node], given, results, OPSETS | {domain: opset or OPSETS[domain]})
