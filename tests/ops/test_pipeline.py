"""Steps that run together a band of rows at a time, against ONNX Runtime, which runs each whole."""

from random import Random

import numpy as np
import pytest

from harness import Const, Model, node, rand

CHANNELS = 32
IMAGE = (1, CHANNELS, 61, 47)


def conv(kernel, groups=1, **attributes):
    shape = (CHANNELS, CHANNELS // groups, kernel, kernel)
    return (
        "Conv",
        [rand(*shape) / np.float32(np.sqrt(np.prod(shape[1:]))), rand(CHANNELS)],
        attributes | {"group": groups},
    )


def depthwise(kernel, **attributes):
    return conv(kernel, CHANNELS, **{"pads": [kernel // 2] * 4} | attributes)


def pool(name, kernel, **attributes):
    return name, [], attributes | {"kernel_shape": [kernel] * 2}


POINTWISE = conv(1)
PRELU = "PRelu", [rand(CHANNELS, 1, 1)], {}
SINE = "Sin", [], {}


def chain(layers, shape=IMAGE, more=(), **options):
    nodes, values = [], {"v0": rand(*shape)}
    for i, (name, weights, attributes) in enumerate(layers):
        named = {f"w{i}_{j}": Const(weight) for j, weight in enumerate(weights)}
        nodes.append(node(name, " ".join([f"v{i}", *named]), f"v{i + 1}", **attributes))
        values |= named
    return Model([*nodes, *more], values, **options)


CHAINS = {
    "inverted residual": [POINTWISE, depthwise(3), POINTWISE],
    "strided": [POINTWISE, depthwise(5, strides=[2, 2]), POINTWISE],
    "strided along the height": [POINTWISE, depthwise(3, strides=[2, 1])],
    "rows that nothing reads": [POINTWISE, pool("MaxPool", 2, strides=[5, 5])],
    "dilated": [POINTWISE, depthwise(3, dilations=[2, 2], pads=[2, 2, 2, 2])],
    "uneven padding": [POINTWISE, depthwise(4, pads=[3, 0, 1, 2])],
    "windows in a row": [depthwise(3), depthwise(5), depthwise(3)],
    "dense with a stride": [POINTWISE, conv(3, strides=[2, 2], pads=[1, 1, 1, 1])],
    "dense in place": [POINTWISE, conv(3, strides=[2, 2])],
    "grouped": [conv(3, 4, pads=[1, 1, 1, 1]), POINTWISE],
    "overhanging pool": [POINTWISE, pool("MaxPool", 2, strides=[2, 2], ceil_mode=1)],
    "average of the image": [POINTWISE, pool("AveragePool", 3, pads=[1, 1, 1, 1])],
    "average with the padding": [POINTWISE, pool("AveragePool", 3, pads=[1, 1, 1, 1], count_include_pad=1)],
    "broadcast between": [POINTWISE, PRELU, depthwise(3)],
    "flat between": [POINTWISE, SINE, POINTWISE],
    "more than one holds": [POINTWISE, PRELU] * 5,
}


@pytest.mark.parametrize("batch", [1, 3])
@pytest.mark.parametrize("name", CHAINS)
def test_large_images_go_through_in_bands(name, batch):
    model = chain(CHAINS[name], (batch, *IMAGE[1:])).check(atol=1e-5)
    assert "pipeline" in model.kernels()


def test_a_planar_stem_starts_a_pipeline():
    stem = "Conv", [rand(CHANNELS, 3, 3, 3)], {"strides": [2, 2], "pads": [1, 1, 1, 1]}
    assert "pipeline" in chain([stem, depthwise(3)], (1, 3, 121, 95)).check(atol=1e-5).kernels()


def test_a_residual_keeps_step_with_the_bands():
    model = chain(CHAINS["inverted residual"], more=[node("Add", "v3 v0", "y")])
    assert "pipeline" in model.check(atol=1e-5).kernels()


@pytest.mark.parametrize(
    "options", [{"shape": (1, CHANNELS, 9, 9)}, {"outputs": "v1 v2"}, {"more": [node("Add", "v2 v1", "y")]}]
)
def test_small_or_shared_results_stay_whole(options):
    assert "pipeline" not in chain([POINTWISE, POINTWISE], **options).check(atol=1e-5).kernels()


def random_layer(random):
    kernel, stride = random.choice([1, 2, 3, 3, 5, 7]), random.choice([1, 1, 1, 2, 3])
    window = {
        "strides": [stride, random.choice([1, stride])],
        "pads": [random.randrange(kernel) for _ in range(4)],
    }
    dilations = [random.choice([1, 1, 2])] * 2
    return random.choice(
        [
            POINTWISE,
            PRELU,
            SINE,
            depthwise(kernel, dilations=dilations, **window),
            conv(kernel, random.choice([1, 2, 8]), dilations=dilations, **window),
            pool("MaxPool", kernel, **window),
            pool("AveragePool", kernel, count_include_pad=random.randrange(2), **window),
        ]
    )


@pytest.mark.parametrize("seed", range(8))
def test_random_chains(seed):
    random = Random(seed)
    layers = [POINTWISE, *(random_layer(random) for _ in range(3))]
    shape = (random.choice([1, 1, 2]), CHANNELS, random.randrange(130, 160), random.randrange(130, 140))
    chain(layers, shape).check(atol=2e-5)
