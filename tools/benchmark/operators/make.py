"""What a family writes its cases with. A case is named OPERATOR or OPERATOR/VARIANT, and is given its size:

CASES = {"Add/bias": lambda size: op("Add", floats(size(8, 512), 768), Constant(floats(768)))}
"""

import itertools
import random
import string
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import onnx
from numpy.typing import ArrayLike, DTypeLike
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from ..cases import Array, Case, Refused, Value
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


def vocabulary(count: int) -> Array:
    """Different words of 2 to 10 letters. A longer list starts with a shorter one."""
    chance, found = random.Random(0), dict[str, None]()
    while len(found) < count:
        found["".join(chance.choices(string.ascii_lowercase, k=chance.randint(2, 10)))] = None
    return np.array([*found], object)


def words(*shape: int, among: int = 1000) -> Array:
    """The first of the vocabulary are the most frequent."""
    return np.asarray(
        vocabulary(among)[(among ** floats(*shape, low=0, high=1, dtype=float)).astype(int) - 1]
    )


def expected_outputs(model: onnx.ModelProto, inputs: dict[str, Value]) -> list[Value]:
    """ONNX Runtime's, or the reference's where ONNX Runtime has no kernel."""
    try:
        return onnx_runtime_outputs(model, inputs)
    except Refused:
        outputs = ReferenceEvaluator(model).run(None, inputs)
        return [output if isinstance(output, list) else np.asarray(output) for output in outputs]


def type_of(value: Value) -> onnx.TypeProto:
    """A sequence or a map has the type of its first member, with no shape. Python's floats are float32."""

    def element_type(like: Value) -> int:
        return helper.np_dtype_to_tensor_dtype(
            np.dtype("f") if type(like) is float else np.asarray(like).dtype
        )

    def member(like: Value) -> onnx.TypeProto:
        return (
            type_of(like)
            if isinstance(like, dict)
            else helper.make_tensor_type_proto(element_type(like), None)
        )

    if isinstance(value, list):
        return helper.make_sequence_type_proto(member(value[0]))
    if isinstance(value, dict):
        key, first = next(iter(value.items()))
        return helper.make_map_type_proto(element_type(key), member(first))
    return helper.make_tensor_type_proto(element_type(value), value.shape)


def arrays_in(value: Value) -> list[Array]:
    if isinstance(value, list):
        return [array for member in value for array in arrays_in(member)]
    return [np.array([*value.values()]) if isinstance(value, dict) else value]


def graph(
    nodes: Sequence[onnx.NodeProto],
    given: dict[str, Value | Constant],
    outputs: Sequence[str],
    opsets: dict[str, int] = OPSETS,
) -> Case:
    """Floats are held to a thousandth of the largest result, or a hundredth if they have 16 bits."""
    inputs = {name: value for name, value in given.items() if not isinstance(value, Constant)}
    stored = {name: np.asarray(value.array) for name, value in given.items() if isinstance(value, Constant)}
    body = helper.make_graph(
        nodes,
        "operator",
        [helper.make_value_info(name, type_of(value)) for name, value in inputs.items()],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
        [numpy_helper.from_array(array, name) for name, array in stored.items()],
    )
    imports = [helper.make_opsetid(domain, version) for domain, version in opsets.items()]
    model = helper.make_model(body, opset_imports=imports, ir_version=11)
    expected = expected_outputs(model, inputs)
    for output, value in zip(model.graph.output, expected, strict=True):
        output.type.CopyFrom(type_of(value))
    results = [array for array in arrays_in(expected) if array.dtype.kind == "f"]
    share = 1e-2 if any(array.itemsize == 2 for array in results) else 1e-3
    largest = max((float(np.abs(a[np.isfinite(a)]).max(initial=0)) for a in results), default=0)
    return Case(model, inputs, expected, rtol=0, atol=share * largest)


def op(
    name: str,
    *inputs: Value | Constant | None,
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


class Drawn(Case):
    def accepts(self, outputs: list[Array]) -> bool:
        return [(got.dtype, got.shape) for got in outputs] == [(a.dtype, a.shape) for a in self.expected]


def drawn(case: Case) -> Case:
    """The case of a random operator, of whose results only the types and shapes can be checked."""
    return Drawn(case.model, case.inputs, case.expected)


def sample(dtype: str, *shape: int) -> Array:
    """Numbers of any type. No integer is 0."""
    if dtype == "bool":
        return integers(*shape, high=2, dtype=dtype)
    return floats(*shape, dtype=dtype) if "float" in dtype else integers(*shape, low=1, dtype=dtype)


class Rounded(Case):
    def accepts(self, outputs: list[Array]) -> bool:
        return all(
            (got.dtype, got.shape) == (want.dtype, want.shape) and np.allclose(got, want, 0, 1)
            for got, want in zip(outputs, self.expected, strict=True)
        )


def rounded(case: Case) -> Case:
    """The case of bytes that engines round at different points, and that may so differ by one."""
    return Rounded(case.model, case.inputs, case.expected)
