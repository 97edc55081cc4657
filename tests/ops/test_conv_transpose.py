"""ConvTranspose, and the other operators that undo or displace a window: Col2Im, MaxUnpool and DeformConv."""

import numpy as np
import pytest

from harness import ORT, Const, Model, node, op, rand

# input, weights, attributes
LAYERS = {
    "no stride": ((2, 5, 6, 7), (5, 20, 3, 2), {"pads": [4, 0, 1, 1], "dilations": [2, 1]}),
    "no stride, grouped": ((1, 6, 5, 5), (6, 4, 3, 3), {"group": 2}),
    "no stride, depthwise": ((1, 16, 11, 9), (16, 1, 3, 3), {"group": 16, "pads": [2, 1, 2, 1]}),
    "a generator's first layer": ((2, 20, 1, 1), (20, 24, 4, 4), {}),
    "a kernel far larger than the image": ((1, 2, 3, 4), (2, 3, 30, 20), {"strides": [2, 1]}),
    "vocoder": ((2, 24, 50), (24, 12, 16), {"strides": [8], "pads": [4, 4]}),
    "tiles": ((2, 7, 5, 9), (7, 9, 3, 2), {"strides": [3, 2], "pads": [4, 0, 1, 1]}),
    "tiles of one channel": ((1, 7, 5, 9), (7, 1, 2, 2), {"strides": [2, 2]}),
    "tiles and a margin": ((1, 7, 5, 9), (7, 9, 2, 2), {"strides": [2, 2], "output_padding": [1, 0]}),
    "overlapping": ((2, 9, 6, 7), (9, 70, 4, 4), {"strides": [2, 2], "pads": [1] * 4}),
    "uneven": ((1, 8, 700), (8, 21, 7), {"strides": [3], "pads": [2, 1], "output_padding": [2]}),
    "gaps": ((1, 3, 4, 5), (3, 2, 2, 1), {"strides": [3, 2], "dilations": [2, 1]}),
    "grouped": ((2, 6, 4, 9), (6, 5, 1, 5), {"strides": [1, 2], "group": 3}),
    "depthwise": ((2, 21, 5, 6), (21, 1, 4, 4), {"strides": [2, 2], "group": 21, "auto_pad": "SAME_LOWER"}),
    "given shape": ((1, 2, 4, 4), (2, 3, 3, 3), {"strides": [2, 2], "output_shape": [8, 6]}),
    "3-D": ((1, 3, 3, 4, 5), (3, 4, 3, 2, 3), {"strides": [2, 2, 2], "pads": [1, 0, 1, 0, 1, 1]}),
}


def outputs_of(name):
    _, w, attributes = LAYERS[name]
    return w[1] * attributes.get("group", 1)


@pytest.mark.parametrize("name", LAYERS)
@pytest.mark.parametrize("held", [Const, np.asarray])
def test_conv_transpose(name, held):
    x, w, attributes = LAYERS[name]
    op("ConvTranspose", rand(*x), held(rand(*w)), rand(outputs_of(name)), **attributes).check(atol=1e-5)


@pytest.mark.parametrize("name", ["no stride, grouped", "vocoder", "tiles", "grouped", "depthwise"])
@pytest.mark.parametrize("activation", ["Relu", "Tanh"])
def test_conv_transpose_takes_in_a_normalization_and_an_activation(name, activation):
    x, w, attributes = LAYERS[name]
    statistics = {key: Const(rand(outputs_of(name), low=0.5, seed=i)) for i, key in enumerate("sbmv")}
    nodes = [
        node("ConvTranspose", "x w", "t", **attributes),
        node("BatchNormalization", "t s b m v", "u"),
        node(activation, "u", "y"),
    ]
    model = Model(nodes, {"x": rand(*x), "w": Const(rand(*w))} | statistics).check(atol=1e-5)
    assert model.operators() == ["FusedConvTranspose"]


def test_a_vocoder_layer_is_not_rearranged():
    nodes = [
        node("Transpose", "frames", "x", perm=[0, 2, 1]),
        node("ConvTranspose", "x w", "t", strides=[4], pads=[2, 2]),
        node("Conv", "t v", "y"),
    ]
    model = Model(nodes, {"frames": rand(1, 30, 8), "w": Const(rand(8, 8, 8)), "v": Const(rand(1, 8, 3))})
    assert len(model.kernels()) == 2


def test_an_infinity_reaches_only_its_own_taps():
    x, w = np.float32([[[1, np.inf, 2]]]), np.float32([[[1, 2, 3]]])
    op("ConvTranspose", x, Const(w), strides=[2]).check(np.float32([[[1, 2, np.inf, np.inf, np.inf, 4, 6]]]))


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_same_padding_gives_whole_strides(dtype):
    x, w, bias = np.array([[[1, 2]]], dtype), np.array([[[3]]], dtype), np.array([10], dtype)
    model = op("ConvTranspose", x, w, bias, strides=[2], auto_pad="SAME_UPPER")
    model.check(np.array([[[13, 10, 16, 10]]], dtype))


def test_conv_transpose_of_no_channels_is_its_bias():
    op("ConvTranspose", rand(1, 0, 1), rand(0, 2, 2), [1.0, 2.0]).check(np.float32([[[1, 1], [2, 2]]]))


def test_conv_transpose_sizes_are_symbolic():
    model = op("ConvTranspose", rand(1, 3, 8), Const(rand(3, 4, 4)), pads=[1, 1], strides=[2], dims="N,?,T")
    assert (model.shapes()["x0"], model.shapes()["y0"]) == (["N", 3, "T"], ["N", 4, "2*T"])


@pytest.mark.parametrize(
    ("w", "attributes", "message"),
    [
        ((2, 3, 2, 2), {}, "[2,3,2,2]"),
        ((3, 1, 2, 2), {"group": 2}, "groups"),
        ((3, 1, 2, 2), {"pads": [3, 0, 3, 0]}, "negative size"),
        ((3, 1, 2, 2), {"output_padding": [-1, 0]}, "'output_padding'"),
        ((3, 1, 2, 2), {"output_shape": [5]}, "'output_shape'"),
        ((3, 1, 2, 2), {"strides": [2**31 - 1] * 2}, "ConvTranspose"),
    ],
)
def test_conv_transpose_refuses(w, attributes, message):
    op("ConvTranspose", rand(1, 3, 4, 4), Const(rand(*w)), **attributes).refuses(message)


def test_col2im():
    op(
        "Col2Im", rand(2, 18, 100), [9, 21], [2, 3], strides=[2, 1], dilations=[1, 2], pads=[1, 1, 0, 2]
    ).check()


@pytest.mark.parametrize(
    ("dtype", "columns", "image"),
    [
        (np.int8, [[1, 100], [100, 2]], [1, -56, 2]),
        (np.uint64, [[1, 2**63], [1, 2]], [1, 2**63 + 1, 2]),
        (bool, [[0, 1], [1, 0]], [0, 1, 0]),
        (np.complex64, [[1j, 2], [3j, 4]], [1j, 2 + 3j, 4]),
    ],
)
def test_col2im_adds_in_each_type(dtype, columns, image):
    op("Col2Im", np.array([columns], dtype), [3], [2]).check(np.array([[image]], dtype))


@pytest.mark.parametrize(
    ("columns", "image", "block", "message"),
    [
        (rand(1, 4, 5), [3, 3], [2, 2], "must be 4"),
        (rand(1, 5, 4), [3, 3], [2, 2], "must be 4"),
        (rand(1, 4, 4), [3, -3], [2, 2], "not a size"),
        (rand(1, 4, 4), [3, 3], [4], "Col2Im"),
        (rand(1, 4, 4), [2**31 - 1] * 3, [1, 2, 2], "Col2Im"),
        (np.array([[["a"]]]), [1], [1], "strings"),
    ],
)
def test_col2im_refuses(columns, image, block, message):
    op("Col2Im", columns, image, block).refuses(message)


@pytest.mark.parametrize("sizes", [(6, 8), (7, 9)])
def test_max_unpool_keeps_the_maxima_in_their_places(sizes):
    window, x = {"kernel_shape": [2, 2], "strides": [2, 2]}, rand(2, 3, *sizes)
    maxima, indices = ORT(op("MaxPool", x, outputs=2, **window).proto, {"x0": x})
    op("MaxUnpool", maxima, indices, list(x.shape), **window).check(np.where(np.isin(x, maxima), x, 0))


def test_max_unpool_pads_an_image_that_was_pooled_at_the_implied_size():
    model = op("MaxUnpool", [[[1.0], [2.0]]], [[[1], [2]]], [1, 2, 3], kernel_shape=[2], strides=[2])
    model.check(np.float32([[[0, 1, 0], [2, 0, 0]]]))


@pytest.mark.parametrize("index", [-1, 2])
def test_max_unpool_refuses_an_index_outside(index):
    op("MaxUnpool", [[[1.0]]], [[[index]]], kernel_shape=[2]).refuses("index")


@pytest.mark.parametrize("groups", [1, 2])
def test_deform_conv_without_offsets_is_conv(groups):
    x, w, bias, attributes = (
        rand(2, 4, 6, 7),
        rand(6, 4 // groups, 3, 2),
        rand(6),
        {"pads": [1] * 4, "group": groups},
    )
    (expected,) = ORT(op("Conv", x, w, bias, **attributes).proto, {"x0": x, "x1": w, "x2": bias})
    offsets = np.zeros((2, 24, 6, 8), np.float32)
    op("DeformConv", x, Const(w), offsets, bias, offset_group=2, **attributes).check(expected, atol=1e-5)


def test_deform_conv_interpolates_and_is_zero_outside():
    x, offsets = np.float32([[[4, 8, 1, 1, 1]]]), np.float32([[[0.25, -1.5, 1e30, -np.inf, 0.5]]])
    op("DeformConv", x, [[[1.0]]], offsets, None, np.full_like(x, 2)).check(np.float32([[[10, 4, 0, 0, 1]]]))


@pytest.mark.parametrize(
    ("offsets", "groups", "message"), [((1, 2, 3), 1, "[1,2,3]"), ((1, 3, 3), 3, "groups")]
)
def test_deform_conv_refuses(offsets, groups, message):
    op("DeformConv", rand(1, 2, 3), rand(1, 2, 1), rand(*offsets), offset_group=groups).refuses(message)


def test_col2im_of_long_blocks_takes_time_in_proportion():
    """Each stretch of the image must look only at the taps that reach it: here, one row in 40,000."""
    rows = 40_000
    x = rand(1, rows, 2)
    model = op("Col2Im", x, Const([2 * rows + 1, 1, 1]), Const([rows, 1, 1]), strides=[rows + 1, 1, 1])
    model.check(np.insert(x[0].T.ravel(), rows, 0).reshape(1, 1, -1, 1, 1))


@pytest.mark.parametrize(("kernel", "stride"), [(4, 4), (2, 2), (4, 2), (3, 1)])
def test_col2im_of_wide_rows(kernel, stride):
    blocks = ((12 - kernel) // stride + 1) * ((44 - kernel) // stride + 1)
    x = rand(2, 3 * kernel**2, blocks)
    op("Col2Im", x, Const([12, 44]), Const([kernel] * 2), strides=[stride] * 2).check()


def test_a_tiny_image_is_not_padded_to_the_size_of_its_kernel():
    kernels = op("ConvTranspose", rand(1, 2, 4, 4), Const(rand(2, 3, 30, 30))).kernels()
    assert "matmul" in kernels and "convolution" not in kernels
