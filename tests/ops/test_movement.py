"""Pad, Slice and the other operators that move elements to places that follow from shapes and attributes."""

import numpy as np
import pytest
from onnx import TensorProto

from harness import Const, Model, node, op, rand, subgraph

LEAST, MOST = -(2**63), 2**63 - 1
ROW = np.float32([1, 2, 3, 4])
CHANNELS_FIRST = [0, 3, 1, 2]
ELEMENT_SIZES = [np.uint8, np.float16, np.float32, np.int64, np.complex128]


@pytest.mark.parametrize(
    ("mode", "pads", "expected"),
    [
        pytest.param("constant", [1, 2], [0, 1, 2, 3, 4, 0, 0], id="zeros"),
        pytest.param("constant", [-1, 1], [2, 3, 4, 0], id="crop one end and pad the other"),
        pytest.param("constant", [-6, 4], [0, 0], id="crop more than there is"),
        pytest.param("constant", [-2, -2], [], id="crop all"),
        pytest.param("edge", [2, -2], [1, 1, 1, 2], id="edge"),
        pytest.param("reflect", [7, 0], [2, 1, 2, 3, 4, 3, 2, 1, 2, 3, 4], id="reflect more than once"),
        pytest.param("reflect", [-1, 3], [2, 3, 4, 3, 2, 3], id="reflect only what cropping leaves"),
        pytest.param("reflect", [-3, 2], [4, 4, 4], id="reflect one element"),
        pytest.param("wrap", [5, 1], [4, 1, 2, 3, 4, 1, 2, 3, 4, 1], id="wrap more than once"),
    ],
)
@pytest.mark.parametrize("given", [Const, np.array])
def test_pad(mode, pads, expected, given):
    op("Pad", ROW, given(pads), mode=mode).check(np.float32(expected))


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect", "wrap"])
def test_pad_of_a_large_channels_last_image(mode):
    x = rand(1, 70, 90, 19)
    nodes = [node("Transpose", "x", "t", perm=CHANNELS_FIRST), node("Pad", "t pads", "y", mode=mode)]
    expected = np.pad(x.transpose(CHANNELS_FIRST), [(0, 0), (0, 0), (1, 3), (2, 4)], mode)
    Model(nodes, {"x": x, "pads": Const([0, 0, 1, 2, 0, 0, 3, 4])}).check(expected)


def test_pad_takes_an_empty_value_for_none():
    op("Pad", ROW, Const([1, 0]), Const(np.float32([]))).check(np.float32([0, 1, 2, 3, 4]))


def test_pads_and_value_may_change_between_runs():
    changed = {"x1": [0, 2], "x2": 7.0}, [np.float32([1, 2, 3, 4, 7, 7])]
    op("Pad", ROW, [1, 0], 9.0).check(np.float32([9, 1, 2, 3, 4]), sets=[changed])


@pytest.mark.parametrize(
    ("start", "end", "step", "expected"),
    [
        pytest.param(-1, LEAST, -1, [4, 3, 2, 1], id="backwards to the least integer"),
        pytest.param(MOST, LEAST, LEAST, [4], id="the least step"),
        pytest.param(LEAST, MOST, MOST, [1], id="the greatest step"),
        pytest.param(-9, -9, -1, [1], id="backwards a start clamps to the first element"),
        pytest.param(3, 1, 1, [], id="ends before it starts"),
    ],
)
@pytest.mark.parametrize("given", [Const, np.array])
def test_slice(start, end, step, expected, given):
    op("Slice", ROW, *(given([each]) for each in (start, end, 0, step))).check(np.float32(expected))


def test_a_window_slides_along_in_a_loop():
    body = subgraph(
        "turn going",
        "going window",
        node("Unsqueeze", "turn zero", "start"),
        node("Add", "start width", "end"),
        node("Slice", "x start end", "window"),
    )
    x = rand(50, 2)
    values = {"x": x, "turns": 48, "zero": Const([0]), "width": Const([3])}
    expected = np.stack([x[turn : turn + 3] for turn in range(48)])
    Model([node("Loop", ["turns", ""], "y", body=body)], values).check(expected)


@pytest.mark.parametrize("dtype", ELEMENT_SIZES)
@pytest.mark.parametrize(
    "shape", [(2, 2), (2, 131), (131, 2), (3, 67), (67, 3), (4, 33), (37, 45), (130, 150)]
)
def test_transpose(shape, dtype):
    x = rand(2, *shape, dtype=dtype)
    op("Transpose", x, perm=[0, 2, 1]).check(x.transpose(0, 2, 1), rtol=0, atol=0)


@pytest.mark.parametrize("dtype", ELEMENT_SIZES)
def test_rows_of_each_short_length(dtype):
    parts = [rand(5, length, dtype=dtype) for length in range(1, 36)]
    op("Concat", *parts, axis=1).check(np.concatenate(parts, 1), rtol=0, atol=0)


@pytest.mark.parametrize("step", [2, 3, -1])
@pytest.mark.parametrize("length", [31, 32, 33, 47, 48, 49, 200])
def test_rows_with_a_step(step, length):
    x = rand(3, length)
    bounds = (0, MOST) if step > 0 else (MOST, LEAST)
    op("Slice", x, *(Const([each]) for each in (*bounds, 1, step))).check(x[:, ::step], rtol=0, atol=0)


@pytest.mark.parametrize("mode", ["DCR", "CRD"])
@pytest.mark.parametrize("size", [2, 3])
def test_space_to_depth_undoes_depth_to_space(mode, size):
    x = rand(2, 2 * size**2, 5, 37)
    (wide,) = op("DepthToSpace", x, blocksize=size, mode=mode).check().run()
    op("SpaceToDepth", wide, blocksize=size, mode=mode, opset=28).check(x)


@pytest.mark.parametrize(("k", "upper", "kept"), [(LEAST, 1, 1), (MOST, 1, 0), (LEAST, 0, 0), (MOST, 0, 1)])
def test_trilu_with_a_distant_diagonal(k, upper, kept):
    op("Trilu", rand(3, 4), k, upper=upper).check(rand(3, 4) * kept)


def test_trilu_of_a_large_batch():
    op("Trilu", rand(7, 151, 130), -3).check(np.triu(rand(7, 151, 130), -3))


@pytest.mark.parametrize("k", [LEAST, MOST])
def test_eye_like_with_a_distant_diagonal(k):
    op("EyeLike", rand(2, 3), k=k).check(np.zeros((2, 3), np.float32))


def test_range_over_all_of_int64():
    op("Range", LEAST, MOST, 2**62).check(np.array([LEAST, -(2**62), 0, 2**62]))


def test_range_adds_up_no_error():
    delta = np.float32(0.1)
    expected = (np.arange(100000) * np.float64(delta)).astype(np.float32)
    op("Range", 0.0, 9999.95, delta).check(expected, rtol=1e-7)


def packed_row(codes, radix, group_size, dtype):
    width, word_bits = (radix**group_size - 1).bit_length(), 8 * np.dtype(dtype).itemsize
    stream = sum(
        int(code) * radix ** (i % group_size) << i // group_size * width for i, code in enumerate(codes)
    )
    bits = -(-len(codes) // group_size) * width
    return np.array([stream >> first & 2**word_bits - 1 for first in range(0, bits, word_bits)], dtype)


@pytest.mark.parametrize(
    ("dtype", "number"), [(np.uint8, TensorProto.UINT8), (np.uint32, TensorProto.UINT32)]
)
@pytest.mark.parametrize(
    "coding",
    [{"bits": bits} for bits in (1, 3, 8)]
    + [{"radix": radix, "group_size": size} for radix, size in [(3, 5), (3, 39), (256, 4), (10, 10), (5, 1)]],
    ids=str,
)
def test_pack_and_unpack(coding, dtype, number):
    radix = coding.get("radix") or 2 ** coding["bits"]
    codes = rand(2, 83, 3, dtype=np.uint8, high=radix)
    words = np.apply_along_axis(packed_row, 1, codes, radix, coding.get("group_size", 1), dtype)
    op("Pack", codes, axis=1, output_type=number, opset=29, **coding).check(words)
    op("Unpack", words, 83, axis=-2, opset=29, **coding).check(codes)


IMAGE, BYTES = rand(1, 4, 2, 6), np.uint8([8, 255])


@pytest.mark.parametrize(
    ("model", "dims", "expected"),
    [
        (("Pad", IMAGE, Const([0, 0, 1, 0, 0, 0, 2, -1])), "N,4,H,W", ["N", 4, "H+3", "W-1"]),
        (("Pad", IMAGE, [1, 1], None, Const([2])), "N,4,H,W", ["N", 4, None, "W"]),
        (("Tile", IMAGE, Const([1, 2, 3, 0])), "N,4,H,W", ["N", 8, "3*H", 0]),
        (("CenterCropPad", ROW, Const([7])), "N", [7]),
    ],
)
def test_symbolic_shapes(model, dims, expected):
    assert op(*model, dims={"x0": dims}).shapes()["y0"] == expected


def test_symbolic_shapes_of_blocks():
    assert op("DepthToSpace", IMAGE, blocksize=2, dims="N,4,H,W").shapes()["y0"] == ["N", 1, "2*H", "2*W"]
    assert op("SpaceToDepth", IMAGE, blocksize=2, dims="N,C,H,6").shapes()["y0"] == ["N", "4*C", "H/2", 3]


REFUSALS = {
    "there are 3 pads": op("Pad", ROW, [1, 1, 1]),
    "none is left along axis 0": op("Pad", ROW, [-4, 2], mode="edge"),
    "negative": op("Pad", ROW, [-3, -3]),
    "mirror": op("Pad", ROW, [1, 1], mode="mirror"),
    "too large": op("Pad", ROW, Const([2**61, 2**61])),
    "Pad": op("Pad", ROW, [MOST, LEAST + 2**40]),
    "step": op("Slice", ROW, [0], [4], [0], [0]),
    "repeated -1 times": op("Tile", ROW, [-1]),
    "Tile": op("Tile", ROW, [2**62]),
    "2 sizes for 1 axes": op("CenterCropPad", IMAGE, [1, 1], axes=[0]),
    "not a multiple of 9": op("DepthToSpace", IMAGE, blocksize=3),
    "not a multiple of 4": op("SpaceToDepth", IMAGE, blocksize=4),
    "'blocksize' is 0": op("SpaceToDepth", IMAGE, blocksize=0),
    "rank": op("Trilu", ROW),
    "EyeLike": op("EyeLike", rand(2, 2), dtype=TensorProto.STRING),
    "delta is 0": op("Range", 0, 5, 0),
    "not a number": op("Range", 0.0, np.float32("nan"), 1.0),
    "Range": op("Range", LEAST, MOST, 1),
    "either 'bits'": op("Pack", BYTES, bits=2, radix=3, opset=29),
    "'group_size' is 63": op("Pack", BYTES, radix=2, group_size=63, opset=29),
    "outside the range": op("Pack", BYTES, bits=7, opset=29),
    "range": op("Unpack", BYTES, 10, radix=3, group_size=5, opset=29),
    "Unpack": op("Unpack", BYTES, 9, bits=2, opset=29),
}


@pytest.mark.parametrize("words", REFUSALS)
def test_refuses(words):
    REFUSALS[words].refuses(words)


@pytest.mark.parametrize("dtype", [np.uint8, np.float16, np.float32, np.int64])
def test_copies_of_many_tiles_in_every_order(dtype):
    x = rand(3, 131, 2, 70, 2, dtype=dtype)
    orders = [(0, 3, 2, 1, 4), (1, 2, 3, 4, 0), (4, 0, 1, 2, 3), (2, 3, 4, 0, 1), (0, 1, 3, 4, 2)]
    nodes = [node("Transpose", "x", f"y{i}", perm=order) for i, order in enumerate(orders)]
    repeats = [2, 1, 3, 1, 1]
    model = Model([*nodes, node("Tile", "x repeats", "tiled")], {"x": x, "repeats": Const(repeats)})
    model.check(*map(x.transpose, orders), np.tile(x, repeats), rtol=0, atol=0)
