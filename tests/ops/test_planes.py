"""The kernels for images that stay in planes, and that each is taken.

A process is slower to start than a node is to run, so each model holds many nodes side by side.
"""

import numpy as np
import pytest

from harness import ISAS, Const, Model, node, op, rand

VECTORS = ISAS != ["scalar"]  # the portable kernels have no lanes to fill
WINDOWS = [
    ((2, 5, 19, 37), {"kernel_shape": [3, 3], "pads": [1] * 4}),
    ((1, 3, 70, 130), {"kernel_shape": [5, 4], "pads": [4, 0, 1, 3]}),
    ((1, 2, 21, 49), {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1] * 4}),
    ((1, 2, 21, 50), {"kernel_shape": [2, 3], "strides": [2, 3], "dilations": [2, 2]}),
    ((1, 2, 9, 60), {"kernel_shape": [9, 2], "strides": [1, 7]}),
    ((2, 6, 533), {"kernel_shape": [7], "pads": [3, 3]}),
    ((1, 2, 4, 5, 27), {"kernel_shape": [3, 2, 3], "strides": [2, 1, 1], "pads": [1] * 6}),
]


def check(kernel, nodes, values, **tolerances):
    model = Model(nodes, values).check(**tolerances)
    assert model.kernels().count(kernel) == len(nodes) or not VECTORS


@pytest.mark.parametrize(
    ("name", "more"),
    [
        ("MaxPool", {}),
        ("AveragePool", {}),
        ("AveragePool", {"count_include_pad": 1}),
        ("LpPool", {"p": 2}),
    ],
)
def test_pools(name, more):
    nodes = [node(name, f"x{i}", f"y{i}", **window, **more) for i, (_, window) in enumerate(WINDOWS)]
    check("planar_window", nodes, {f"x{i}": rand(*shape, high=0.2) for i, (shape, _) in enumerate(WINDOWS)})


@pytest.mark.parametrize(("repeats", "lone"), [(1, False), (3, False), (2, True)])
def test_filters_of_one_channel_each(repeats, lone):
    nodes, values = [], {}
    for i, ((batch, channels, *sizes), window) in enumerate(WINDOWS):
        groups = 1 if lone else channels
        weights, bias = rand(groups * repeats, 1, *window["kernel_shape"]), rand(groups * repeats)
        values |= {f"x{i}": rand(batch, groups, *sizes), f"w{i}": Const(weights), f"b{i}": Const(bias)}
        nodes.append(node("Conv", f"x{i} w{i} b{i}", f"y{i}", group=groups, **window))
    check("planar_window", nodes, values, atol=5e-6)


def test_max_pool_passes_nan_on():
    x = rand(1, 1, 4, 32)
    x[0, 0, 0, 0] = x[0, 0, 3, 31] = np.nan
    op("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2]).check(x.reshape(1, 1, 2, 2, 16, 2).max((3, 5)))


def test_pointwise_layers_at_the_end_of_a_graph():
    values = {"x": rand(2, 6, 11, 13), "w": Const(rand(150, 3, 1, 1)), "b": Const(rand(150))}
    nodes = [
        node("Conv", "x w b", "grouped", group=2),
        node("Conv", "x given", "dense"),
        node("ConvTranspose", "x spread", "larger", strides=[2, 2]),
    ]
    values |= {"given": rand(5, 6, 1, 1), "spread": Const(rand(6, 3, 2, 2))}
    check("planar_product", nodes, values, atol=2e-6)


@pytest.mark.parametrize(("mode", "kernel"), [("nearest", "words"), ("cubic", "float32_abreast")])
def test_resize_of_few_channels(mode, kernel):
    values = {"planes": rand(1, 2, 9, 13), "pixels": rand(1, 9, 13, 3)}
    values |= {"planes_to": Const([1, 2, 21, 37]), "pixels_to": Const([1, 19, 47, 3])}
    nodes = [node("Resize", [x, "", "", f"{x}_to"], f"{x}_y", mode=mode) for x in ("planes", "pixels")]
    check(f"resample_{kernel}", nodes, values, atol=1e-5)


@pytest.mark.parametrize("shape", [(20, 33, 3), (3, 2, 19)])
@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_resize_of_bytes_rounds_to_even(shape, dtype):
    x = rand(*shape, dtype=dtype, high=np.iinfo(dtype).max)
    halved = x[:, : shape[1] // 2 * 2].reshape(shape[0], -1, 2, shape[2]).mean(2)
    model = op("Resize", x, None, Const([1, 0.5, 1]), mode="linear").check(np.rint(halved).astype(dtype))
    assert dtype == np.int8 or model.kernels()[0].startswith("resample_bytes")


def test_a_window_as_long_as_its_signal_runs_across_the_channels():
    model = op("AveragePool", rand(1, 16, 600), kernel_shape=[600]).check()
    assert "planar_window" not in model.kernels()
