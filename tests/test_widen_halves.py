"""float16 and bfloat16 results stay in float32 between layers, and are rounded wherever that can be seen.

The layer adds 1 to a number that is too large for the sum to be held, so each result shows whether it was.
"""

import numpy as np
import pytest
from ml_dtypes import bfloat16
from onnx import TensorProto

from harness import ORT, Const, Model, node, rand

LARGE = 2048
LAYER = node("MatMul", "x w", "sum")


def model(*tail, dtype=np.float16, **options):
    values = {"x": np.array([[LARGE, 1]], dtype), "w": Const(np.ones((2, 1), dtype))}
    return Model([LAYER, *tail], values | {"large": np.array([[LARGE]], dtype)}, **options)


def gives(built, *expected):
    assert [each.item() for each in built.run()] == list(expected)


@pytest.mark.parametrize("dtype", [np.float16, bfloat16])
def test_what_follows_a_layer_sees_the_wide_result(dtype):
    built = model(node("Sub", "sum large", "y"), dtype=dtype)
    (y,) = built.run()
    assert (y.dtype, y.item()) == (dtype, 1)
    assert built.run("--no-optimize")[0].item() == 0


def test_a_cast_to_float32_takes_the_wide_result():
    built = model(node("Cast", "sum", "y", to=TensorProto.FLOAT))
    gives(built, LARGE + 1)
    assert "Narrow" not in built.operators()


def test_an_explicit_cast_to_float16_rounds():
    casts = (
        node("Cast", "sum", "wide", to=TensorProto.FLOAT),
        node("Cast", "wide", "c", to=TensorProto.FLOAT16),
    )
    gives(model(*casts, node("Sub", "c large", "y")), 0)


def test_a_float32_result_that_is_cast_down_and_up_is_rounded():
    nodes = [node("Cast", "sum", "c", to=TensorProto.FLOAT16), node("Cast", "c", "y", to=TensorProto.FLOAT)]
    gives(model(*nodes, dtype=np.float32), LARGE)


def test_floor_sees_the_rounded_result():
    x = np.float16([[1, -(2**-13)]])
    gives(Model([LAYER, node("Floor", "sum", "y")], {"x": x, "w": Const(np.ones((2, 1), np.float16))}), 1)


def test_equal_sees_the_rounded_result():
    gives(model(node("Equal", "sum large", "y")), True)


def test_a_cast_to_an_integer_sees_the_rounded_result():
    gives(model(node("Cast", "sum", "y", to=TensorProto.INT32)), LARGE)


def test_an_intermediate_that_is_an_output_is_rounded():
    built = model(node("Sub", "sum large", "y"), outputs="sum y")
    assert [each.dtype for each in built.run()] == [np.float16] * 2
    gives(built, LARGE, 1)


def test_arithmetic_with_no_layer_before_it_is_left_alone():
    nodes = [node("Add", "x one", "sum"), node("Sub", "sum x", "y")]
    assert Model(nodes, {"x": np.float16([LARGE]), "one": np.float16([1])}).operators() == ["Add", "Sub"]


def test_a_network_is_converted_only_at_its_ends():
    def network(dtype):
        nodes = [
            node("Conv", "x w1", "a", pads=[1] * 4),
            node("Relu", "a", "b"),
            node("MaxPool", "b", "c", kernel_shape=[2, 2], strides=[2, 2]),
            node("Flatten", "c", "d"),
            node("Gemm", "d w2", "e"),
            node("Softmax", "e", "y"),
        ]
        shapes = (2, 3, 8, 8), (6, 3, 3, 3), (96, 5)
        x, w1, w2 = ((rand(*shape) / 2).astype(np.float16).astype(dtype) for shape in shapes)
        return Model(nodes, {"x": x, "w1": Const(w1), "w2": Const(w2)})

    operators, wide = network(np.float16).operators(), network(np.float32)
    assert operators == ["Cast", *wide.operators(), "Narrow"]
    (expected,) = ORT(wide.proto, wide.feeds)
    np.testing.assert_allclose(network(np.float16).run()[0], expected, rtol=2**-11 + 1e-5)
