"""The quantization operators, whose results are exact."""

import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto

from harness import Const, op, rand

EXACT = {"rtol": 0, "atol": 0}


@pytest.mark.parametrize(
    ("x", "zero", "y"),
    [
        ([0.5, 1.5, 2.5, -0.5, -1.5], np.uint8(3), [3, 5, 5, 3, 1]),
        ([1e30, -1e30, np.inf, -np.inf, 2**23 + 1], np.int8(1), [127, -128, 127, -128, 127]),
        ([0.5, 1.5, 1e30, -1e30], np.int16(1), [1, 3, 32767, -32768]),
        ([2.5, 9, -9], ml_dtypes.int4(-1), [1, 7, -8]),
        ([0.5, 9, -9], ml_dtypes.uint2(1), [1, 3, 0]),
        ([17, 19, 1e9], ml_dtypes.float8_e4m3fn(0), [16, 20, 448]),
        ([2.5, 5, -99], ml_dtypes.float4_e2m1fn(0), [2, 4, -6]),
    ],
)
def test_quantizing_rounds_ties_to_even_and_saturates(x, zero, y):
    op("QuantizeLinear", np.float32(x), 1.0, zero, opset=25).check(np.array(y, zero.dtype), **EXACT)


def test_float8_need_not_saturate():
    model = op("QuantizeLinear", [1e9], 1.0, output_dtype=TensorProto.FLOAT8E5M2, saturate=0)
    model.check(np.array([np.inf], ml_dtypes.float8_e5m2))


def test_quantizing_divides_and_does_not_multiply_by_a_reciprocal():
    scale = np.float32(0.3)
    x = np.arange(0.5, 255, dtype=np.float32) * scale
    assert (np.rint(x / scale) != np.rint(x * (1 / scale))).any()
    op("QuantizeLinear", x, Const(scale)).check(np.uint8(np.rint(x / scale)))


def test_the_last_block_may_be_short():
    model = op(
        "DequantizeLinear", np.int8([[1, 2, 3, 4, 5]]), [[1.0, 10, 100]], np.int8([[0, 1, 2]]), block_size=2
    )
    model.check(np.float32([[1, 2, 20, 30, 300]]), **EXACT)


@pytest.mark.parametrize(
    ("scale", "options", "cause"),
    [
        (rand(3), {}, "[3]"),
        (rand(4), {"axis": 2}, "axis"),
        (rand(2, 3), {"block_size": 2}, "[2,3]"),
        (rand(2, 2), {"block_size": -2}, "block_size"),
        (1.0, {"precision": TensorProto.INT8}, "precision"),
    ],
)
def test_quantizing_refuses(scale, options, cause):
    op("QuantizeLinear", rand(2, 4), scale, opset=23, **options).refuses("QuantizeLinear", cause)


@pytest.mark.parametrize(
    ("x", "y", "scale", "zero"),
    [([0, 0], [0, 0], 1, 0), ([255, 510], [128, 255], 2, 0), ([-55, 200], [0, 255], 1, 55), ([], [], 1, 0)],
)
def test_a_dynamic_range_always_holds_zero(x, y, scale, zero):
    op("DynamicQuantizeLinear", np.float32(x), outputs=3).check(
        np.uint8(y), np.float32(scale), np.uint8(zero), **EXACT
    )


@pytest.mark.parametrize("weights", [lambda b: b, Const], ids=["fed", "constant"])
@pytest.mark.parametrize("depth", [256, 257, 1001, 70001])
def test_the_largest_sums_are_exact_and_wrap(depth, weights):
    a, b = np.full((2, depth), 255, np.uint8), np.full((depth, 3), -128, np.int8)
    expected = np.full((2, 3), -255 * 255 * depth).astype(np.int32)
    op("MatMulInteger", a, weights(b), None, weights(np.int8(127))).check(expected)


@pytest.mark.parametrize("channels", [1, 64])
def test_a_convolution_pads_with_the_zero_point(channels):
    x, w = np.full((1, channels, 2, 2), 255, np.uint8), np.full((1, channels, 3, 3), 127, np.int8)
    model = op("ConvInteger", x, Const(w), np.uint8(2), pads=[1] * 4)
    model.check(np.full((1, 1, 2, 2), 253 * 127 * 4 * channels, np.int32))


def test_a_large_convolution_stays_exact():
    x, w = rand(1, 64, 28, 28, dtype=np.uint8, high=256), rand(64, 64, 3, 3, dtype=np.uint8, high=256)
    op("ConvInteger", x, Const(w), pads=[1] * 4).check()


def test_a_zero_point_must_fit_the_columns():
    op("MatMulInteger", rand(2, 3, dtype="u1"), rand(3, 4, dtype="u1"), None, rand(3, dtype="u1")).refuses(
        "[3]"
    )


def test_packed_blocks_are_decoded():
    block = np.frombuffer(np.float16(0.5).tobytes() + bytes([0x90 + i for i in range(16)]), np.uint8)
    model = op("DequantizePacked", block, format="gguf:q4_0", shape=[1, 32], opset=29)
    model.check(np.float32([[*range(-8, 8), *[1] * 16]]) / 2, **EXACT)


@pytest.mark.parametrize(
    ("size", "name", "shape", "cause"),
    [(17, "q4_0", [32], "[17]"), (18, "q4_0", [2, 16], "multiple of 32"), (18, "q9", [32], "gguf:q4_0")],
)
def test_packed_blocks_must_be_whole(size, name, shape, cause):
    op("DequantizePacked", rand(size, dtype="u1"), format=f"gguf:{name}", shape=shape, opset=29).refuses(
        cause
    )


@pytest.mark.parametrize(("dtype", "axis"), [(np.int8, 0), (np.uint8, 1)])
def test_long_runs_are_quantized_and_dequantized_in_one_pass(dtype, axis):
    x = rand(70, 99) * 4
    scale, zero = rand(x.shape[axis], low=0.01, high=0.03), rand(x.shape[axis], dtype=dtype)
    (codes,) = op("QuantizeLinear", x, scale, zero, axis=axis).check(**EXACT).run()
    op("DequantizeLinear", codes, scale, axis=axis).check(**EXACT)
    assert op("DequantizeLinear", codes, scale, zero, axis=axis).check(**EXACT).kernels() == ["recode_runs"]


def test_the_range_of_a_large_tensor_is_found_in_parts():
    x = rand(3, 11_111)
    x[0, 5], x[-1, -1] = -3, 7
    op("DynamicQuantizeLinear", x, outputs=3).check(**EXACT)


def test_quantizing_by_the_reciprocal_rounds_as_a_division_does():
    scale = np.append(rand(200, low=0.001, high=3), np.float32([1e-30, 1e30, -0.1, 2 - 2**-23]))
    ties = np.float32(np.arange(-128, 128) + 0.5) * scale[:, None]
    x = np.hstack([ties, np.nextafter(ties, np.float32(np.inf)), np.nextafter(ties, np.float32(-np.inf))])
    x[:, :2] = -np.inf, np.inf
    expected = np.int8(np.clip(np.rint(x / scale[:, None]), -128, 127))
    op("QuantizeLinear", x, scale, np.zeros(len(scale), np.int8), axis=0).check(expected)
