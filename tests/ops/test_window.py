"""Conv and the pools."""

import numpy as np
import pytest

from harness import REFERENCE, Const, op, rand

# input, weights, attributes. Those that take Winograd's method, which rounds more, are in test_winograd.py.
CONVOLUTIONS = {
    "planar first layer": ((2, 3, 17, 19), (16, 3, 3, 3), {"pads": [1, 1, 1, 1], "strides": [2, 2]}),
    "one channel": ((1, 1, 12, 12), (9, 1, 5, 5), {"auto_pad": "SAME_UPPER"}),
    "no padding": ((1, 8, 9, 9), (70, 8, 3, 2), {}),
    "several bands": ((2, 6, 45, 23), (20, 6, 3, 3), {"pads": [1, 0, 2, 3]}),
    "wide and deep": ((1, 48, 18, 21), (80, 48, 3, 3), {"pads": [1, 1, 1, 1], "strides": [2, 1]}),
    "dilated": ((1, 16, 11, 13), (16, 16, 3, 3), {"pads": [5, 5, 5, 5], "dilations": [5, 5]}),
    "padding wider than the kernel": ((1, 5, 3, 3), (4, 5, 1, 1), {"pads": [2, 3, 1, 4], "strides": [2, 3]}),
    "pointwise": ((2, 24, 5, 7), (100, 24, 1, 1), {}),
    "strided pointwise": ((1, 24, 7, 7), (10, 24, 1, 1), {"strides": [2, 2]}),
    "grouped": ((1, 12, 8, 8), (18, 4, 3, 3), {"group": 3, "pads": [1, 1, 1, 1]}),
    "planar groups": ((1, 4, 8, 8), (12, 2, 3, 3), {"group": 2}),
    "depthwise 3": ((2, 40, 9, 27), (40, 1, 3, 3), {"group": 40, "pads": [1, 1, 1, 1]}),
    "depthwise 3 strided": ((1, 32, 9, 37), (32, 1, 3, 3), {"group": 32, "pads": [1] * 4, "strides": [2, 2]}),
    "depthwise 5": ((1, 17, 7, 22), (17, 1, 5, 5), {"group": 17, "pads": [2, 2, 2, 2]}),
    "depthwise 5 strided": ((1, 16, 7, 40), (16, 1, 5, 5), {"group": 16, "pads": [2] * 4, "strides": [1, 2]}),
    "depthwise 7": ((1, 16, 7, 26), (16, 1, 7, 7), {"group": 16, "pads": [3, 3, 3, 3]}),
    "depthwise dilated": ((1, 5, 9, 19), (5, 1, 2, 4), {"group": 5, "pads": [3] * 4, "dilations": [2, 3]}),
    "depthwise repeated": ((1, 6, 7, 7), (18, 1, 3, 3), {"group": 6}),
    "1-D": ((2, 7, 450), (20, 7, 5), {"pads": [2, 1], "strides": [2]}),
    "1-D depthwise": ((2, 20, 30), (20, 1, 3), {"group": 20, "auto_pad": "SAME_LOWER", "strides": [2]}),
    "1-D as 2-D": ((1, 32, 90, 1), (40, 32, 5, 1), {}),
    "3-D": ((2, 5, 5, 6, 7), (6, 5, 2, 3, 2), {"pads": [1, 0, 1, 2, 1, 0], "dilations": [2, 1, 1]}),
    "3-D unpadded": ((1, 2, 7, 6, 7), (6, 2, 2, 3, 2), {"strides": [2, 1, 2], "dilations": [2, 1, 1]}),
    "3-D depthwise": ((2, 4, 5, 6, 7), (4, 1, 3, 3, 3), {"group": 4, "pads": [1] * 6}),
    "4-D": ((1, 2, 3, 4, 3, 4), (3, 2, 2, 2, 2, 2), {"pads": [1] * 8}),
}


@pytest.mark.parametrize("name", CONVOLUTIONS)
def test_conv(name):
    x, w, attributes = CONVOLUTIONS[name]
    op("Conv", rand(*x), Const(rand(*w)), Const(rand(w[0])), **attributes).check(atol=5e-5)


@pytest.mark.parametrize("name", ["several bands", "pointwise", "depthwise 3"])
def test_conv_takes_weights_at_run_time(name):
    x, w, attributes = CONVOLUTIONS[name]
    op("Conv", rand(*x), rand(*w), **attributes).check(sets=[{"x1": rand(*w, seed=1)}], atol=2e-5)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float16, 4e-3), (np.float64, 1e-12)])
def test_conv_takes_each_type(dtype, tolerance):
    x, w, bias = rand(2, 4, 6, 5, dtype=dtype), rand(6, 2, 3, 3, dtype=dtype), rand(6, dtype=dtype)
    model = op("Conv", x, Const(w), bias, group=2, pads=[1, 1, 1, 1])
    model.check(REFERENCE, rtol=tolerance, atol=tolerance)


def test_same_padding_counts_the_dilation():
    x, w = rand(1, 2, 7, 8), rand(3, 2, 3, 2)
    (expected,) = REFERENCE(op("Conv", x, w, pads=[2, 1, 2, 2], dilations=[2, 3]).proto, {"x0": x, "x1": w})
    op("Conv", x, w, auto_pad="SAME_UPPER", dilations=[2, 3]).check(expected, atol=1e-5)


def test_conv_of_no_channels_is_its_bias():
    op("Conv", rand(1, 0, 3), rand(2, 0, 2), [1.0, 2.0]).check(np.float32([[[1, 1], [2, 2]]]))


@pytest.mark.parametrize(("activation", "params"), [("Relu", None), ("Clip", [-0.5, 1.0]), ("Tanh", None)])
@pytest.mark.parametrize("name", ["several bands", "pointwise", "depthwise 3"])
def test_fused_conv_adds_and_then_activates(name, activation, params):
    x, w, attributes = CONVOLUTIONS[name]
    x, w, bias = rand(*x), rand(*w), rand(w[0])
    (plain,) = REFERENCE(op("Conv", x, w, bias, **attributes).proto, {"x0": x, "x1": w, "x2": bias})
    residual = rand(*plain.shape, seed=1)
    function = {"Relu": lambda v: v.clip(0), "Clip": lambda v: v.clip(-0.5, 1), "Tanh": np.tanh}[activation]
    attributes = attributes | {"activation": activation, "activation_params": params}
    model = op("FusedConv", x, Const(w), Const(bias), residual, domain="com.microsoft", **attributes)
    model.check(function(plain + residual), atol=2e-5)


def test_conv_sizes_are_symbolic():
    model = op(
        "Conv", rand(1, 3, 8, 8), Const(rand(4, 3, 3, 3)), pads=[1] * 4, strides=[2, 1], dims="N,?,H,W"
    )
    assert model.shapes()["y0"] == ["N", 4, "(H+1)/2", "W"]
    assert model.shapes()["x0"] == ["N", 3, "H", "W"]


@pytest.mark.parametrize(
    ("w", "attributes", "message"),
    [
        ((4, 2, 3, 3), {}, "[4,2,3,3]"),
        ((4, 1, 3, 3), {"group": 3}, "groups"),
        ((4, 3, 9, 3), {}, "window spans 9"),
        ((4, 3, 3, 3), {"strides": [0, 1]}, "'strides'"),
        ((4, 3, 3, 3), {"pads": [1, 1]}, "'pads'"),
        ((4, 3, 3, 3), {"auto_pad": "SAME"}, "'auto_pad'"),
    ],
)
def test_conv_refuses(w, attributes, message):
    op("Conv", rand(1, 3, 8, 8), Const(rand(*w)), **attributes).refuses(message)


POOLS = [
    ((2, 19, 8, 37), {"kernel_shape": [2, 2], "strides": [2, 2]}),
    ((1, 32, 9, 40), {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1, 1, 1, 1]}),
    ((1, 3, 7, 8), {"kernel_shape": [3, 3], "strides": [2, 2], "ceil_mode": 1}),
    ((1, 3, 9, 20), {"kernel_shape": [2, 3], "dilations": [3, 2], "pads": [1, 0, 0, 2]}),
    ((2, 5, 21), {"kernel_shape": [4], "strides": [3], "auto_pad": "SAME_LOWER"}),
    ((2, 2, 4, 5, 6), {"kernel_shape": [2, 3, 2], "pads": [1] * 6}),
]


@pytest.mark.parametrize(("shape", "attributes"), POOLS)
@pytest.mark.parametrize(
    ("name", "more"),
    [
        ("MaxPool", {}),
        ("MaxPool", {"outputs": 2, "storage_order": 1}),
        ("AveragePool", {}),
        ("AveragePool", {"count_include_pad": 1}),
        ("LpPool", {"p": 3}),
    ],
)
def test_pool(name, more, shape, attributes):
    op(name, rand(*shape), **attributes, **more).check()


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.float16, np.float64])
def test_max_pool_takes_each_type(dtype):
    x = rand(1, 2, 6, dtype=dtype)
    op("MaxPool", x, kernel_shape=[2], strides=[2]).check(x.reshape(1, 2, 3, 2).max(-1), rtol=0, atol=0)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_max_pool_passes_nan_on(dtype):
    x = np.array([[[np.nan, 1, 1, np.nan, -np.inf, -np.inf]]], dtype)
    op("MaxPool", x, kernel_shape=[2], strides=[2]).check(np.array([[[np.nan, np.nan, -np.inf]]], dtype))


def test_no_window_starts_in_the_padding():
    x = np.float32([[[1, 2, 3]]])
    op("MaxPool", x, kernel_shape=[2], strides=[2], pads=[1, 1], ceil_mode=1).check(np.float32([[[1, 3]]]))


def test_an_average_over_vast_padding_does_not_overflow_its_divisor():
    side = 2**21 + 1
    attributes = {"kernel_shape": [side] * 3, "pads": [side // 2] * 6, "count_include_pad": 1}
    x = np.ones((1, 1, 2, 2, 2), np.float32)
    op("AveragePool", x, **attributes).check(x * np.float32(8 / side**3), atol=0)
