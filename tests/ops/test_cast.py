"""Cast, CastLike and BitCast."""

import ml_dtypes
import numpy as np
import pytest
from ml_dtypes import bfloat16, float8_e4m3fn, float8_e4m3fnuz, float8_e5m2, float8_e8m0fnu, int4, uint4
from onnx import helper

from harness import op

INF, NAN = np.inf, np.nan
NARROW = [float8_e4m3fn, float8_e4m3fnuz, float8_e5m2, ml_dtypes.float8_e5m2fnuz, ml_dtypes.float4_e2m1fn]


def cast(x, dtype, name="Cast", opset=26, **attributes):
    return op(name, x, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), opset=opset, **attributes)


def check(x, expected, **attributes):
    cast(x, expected.dtype, **attributes).check(expected, rtol=0, atol=0)


@pytest.mark.parametrize("dtype", [np.float16, bfloat16, *NARROW])
def test_every_value_widens_exactly_and_its_neighbours_round_to_even(dtype):
    size = np.dtype(dtype).itemsize
    values = np.arange(2 ** ml_dtypes.finfo(dtype).bits).astype(f"u{size}").view(dtype)
    with np.errstate(invalid="ignore"):
        wide = values.astype(np.float32)
    check(values, wide)
    ordered = np.unique(wide[np.isfinite(wide)])
    ties = ordered[:-1] + np.diff(ordered) / 2
    x = np.concatenate([ordered, ties, np.nextafter(ties, INF), np.nextafter(ties, -INF)])
    check(x, x.astype(dtype))


@pytest.mark.parametrize(
    ("x", "expected"),
    [
        (np.float64([1 + 2**-11 + 2**-40]), np.float16([1 + 2**-10])),
        (np.float64([1 + 2**-8 + 2**-40]), np.array([1 + 2**-7], bfloat16)),
        (np.float64([1 + 2**-4 + 2**-40]), np.array([1.125], float8_e4m3fn)),
        (np.int64([2**60 + 2**36 + 1]), np.float32([2.0**60 + 2.0**37])),
        (np.int64([2**60 + 2**52 + 1]), np.array([2.0**60 + 2.0**53], bfloat16)),
        (np.int32([2**24 + 2**16 + 1]), np.array([2.0**24 + 2.0**17], bfloat16)),
        (np.int64([2049, 2051, 65519, 65520, 2**40 + 1]), np.float16([2048, 2052, 65504, INF, INF])),
        (np.uint64([2**63 + 2**39 + 1]), np.float32([2.0**63 + 2.0**40])),
    ],
)
def test_nothing_is_rounded_twice(x, expected):
    check(x, expected)


@pytest.mark.parametrize(
    ("x", "expected"),
    [
        (np.float32([1.9, -1.9, -0.5]), np.int32([1, -1, 0])),
        (np.float64([2.0**63]), np.uint64([2**63])),
        (np.int16([200, -129]), np.int8([-56, 127])),
        (np.int8([-1]), np.uint64([2**64 - 1])),
        (np.int64([9, -9, 2**40 + 1]), np.array([-7, 7, 1], int4)),
        (np.int64([256, 2**32, 0]), np.array([True, True, False])),
        (np.float64([-0.0, 1e-300, NAN]), np.array([False, True, True])),
        (np.float32([1e5, -1e5]), np.float16([INF, -INF])),
    ],
)
def test_floats_truncate_and_integers_wrap(x, expected):
    check(x, expected)


@pytest.mark.parametrize(
    ("dtype", "attributes", "expected"),
    [
        (float8_e4m3fn, {}, [448, -448, NAN]),
        (float8_e4m3fn, {"saturate": 0}, [NAN, NAN, NAN]),
        (float8_e5m2, {}, [57344, -57344, NAN]),
        (float8_e5m2, {"saturate": 0}, [INF, -INF, NAN]),
        (float8_e4m3fnuz, {}, [240, -240, NAN]),
        (float8_e4m3fnuz, {"opset": 23}, [240, NAN, NAN]),
    ],
)
def test_float8_saturates_as_the_tables_of_the_specification_say(dtype, attributes, expected):
    check([1e6, -INF, NAN], np.array(expected, dtype), **attributes)


@pytest.mark.parametrize(
    ("mode", "expected"), [("up", [2, 4, 4, 4]), ("down", [2, 2, 2, 2]), ("nearest", [2, 2, 4, 4])]
)
def test_powers_of_two_follow_the_round_mode(mode, expected):
    check([2, 2.5, 3, 3.5], np.array(expected, float8_e8m0fnu), round_mode=mode)


@pytest.mark.parametrize(
    ("x", "expected"),
    [
        (["1e-5", "+INF", "-inf", "NaN", "3"], np.float32([1e-5, INF, -INF, NAN, 3])),
        (["9007199254740993", "100.5", "-1e2"], np.int64([2**53 + 1, 100, -100])),
        (["18446744073709551615"], np.uint64([2**64 - 1])),
        ([0.1, 314.15926, -INF, NAN], np.array(["0.1", "314.15927", "-INF", "NaN"], object)),
        ([-(2**63)], np.array(["-9223372036854775808"], object)),
    ],
)
def test_text(x, expected):
    check(x, expected)


def test_the_first_opset_names_the_type():
    op("Cast", [1.5], to="INT32", opset=1).check(np.int32([1]))


def test_cast_like_reads_only_the_type_of_its_second_input():
    op("CastLike", [1.5], np.zeros((0, 7), np.uint8)).check(np.uint8([1]))


@pytest.mark.parametrize(
    ("x", "expected"),
    [
        (np.float32([1, -0.0]), np.uint32([0x3F800000, 0x80000000])),
        (np.array([-1, 7], int4), np.array([15, 7], uint4)),
        (np.array([15, 7], uint4), np.array([-1, 7], int4)),
    ],
)
def test_bit_cast_keeps_the_bits(x, expected):
    check(x, expected, name="BitCast")


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (cast(["1", "one"], np.float32), "element 1, 'one', is not a number"),
        (cast([""], np.int32), "is not a number"),
        (cast([1.0], np.complex64), "complex64"),
        (cast([1.0], float8_e5m2, opset=13), "in opset 13"),
        (op("Cast", [1.0], to=99), "no type"),
        (cast([1.0], float8_e8m0fnu, round_mode="even"), "'even'"),
        (cast([1.0], np.int64, "BitCast"), "same width"),
    ],
)
def test_refusals(model, message):
    model.refuses(message)
