"""Where results lie in memory: parts of a Concat that are computed in place, and channels-last data that is
reshaped. Each model is checked against ONNX Runtime, and its copies are counted."""

import numpy as np
import pytest

from harness import ISAS, Const, Model, node, rand, some

# Each makes a value of its name from `p`, which is channels-last, by another kernel.
MAKERS = {
    "pointwise": ((21, 40, 1, 1), {}),
    "dense": ((7, 40, 3, 2), {"pads": [1, 1, 1, 0]}),
    "few": ((3, 40, 1, 1), {}),
    "winograd": ((65, 40, 3, 3), {"pads": [1] * 4}),
    "rolling": ((40, 1, 3, 3), {"pads": [1] * 4, "group": 40}),
    "depthwise": ((40, 1, 1, 3), {"pads": [0, 1, 0, 1], "group": 40}),
    "grouped": ((10, 20, 1, 1), {"group": 2}),
}


def graph(*tail, batch=1, outputs=None, **lists):
    """The tail, after the makers that it reads. Its results are pooled, since an output is always copied."""
    values = {"x": rand(batch, 40, 12, 11), "w": Const(rand(40, 40, 1, 1) / 4)}
    nodes = [node("Conv", "x w", "p")]
    read = {name for each in tail for name in each.input}
    for name, (shape, attributes) in MAKERS.items():
        if name in read:
            nodes.append(node("Conv", f"p w_{name}", name, **attributes))
            values[f"w_{name}"] = Const(rand(*shape) / np.float32(np.prod(shape[1:]) ** 0.5))
    nodes += tail
    for name in [name for each in tail for name in each.output if name not in read]:
        nodes.append(node("AveragePool", name, f"pooled_{name}", kernel_shape=[2, 2]))
    ends = [each.output[0] for each in nodes if each.output[0].startswith("pooled_")]
    values |= {name: Const(items) for name, items in lists.items()}
    return Model(nodes, values, outputs=ends + (outputs or "").split())


def copies(model):
    """On the instruction set with the most, apart from the one for the input and those for the outputs."""
    model.check(atol=3e-5)
    most = max(model.kernels(isa=isa).count("copy_strided") for isa in some(ISAS))
    return most - 1 - len(model.proto.graph.output)


def concat(parts, result="c", axis=1):
    return node("Concat", parts, result, axis=axis)


@pytest.mark.parametrize("batch", [1, 3])
def test_each_kind_of_convolution_writes_its_part(batch):
    assert copies(graph(concat(MAKERS), batch=batch)) == 0


@pytest.mark.parametrize("pool", ["MaxPool", "AveragePool"])
def test_a_pool_writes_its_part(pool):
    window = {"kernel_shape": [3, 3], "strides": [2, 2]}
    pools = node(pool, "p", "a", **window), node(pool, "pointwise", "b", **window)
    assert copies(graph(*pools, concat("a b"), batch=2)) == 0


@pytest.mark.parametrize("activation", ["Relu", "Sigmoid"])
def test_an_activation_keeps_to_its_part(activation):
    tails = [node(activation, name, f"{name}_a") for name in ("winograd", "rolling", "dense", "few")]
    assert copies(graph(*tails, concat("pointwise winograd_a rolling_a dense_a few_a depthwise"))) == 0


def test_nested_concats_are_one_buffer():
    inner = concat("dense rolling", "a"), concat("few a", "b"), concat("winograd grouped", "d")
    assert copies(graph(*inner, concat("b pointwise d"), batch=2)) == 0


def test_each_layer_of_a_dense_block_reads_all_those_before_it():
    model = graph(
        concat("p pointwise", "a"),
        node("Conv", "a w1", "l1", pads=[1] * 4),
        concat("a l1", "b"),
        node("Conv", "b w2", "l2"),
        concat("b l2"),
        batch=2,
        w1=rand(33, 61, 3, 3) / 24,
        w2=rand(5, 94, 1, 1) / 10,
    )
    assert copies(model) == 0


def test_a_value_that_is_joined_twice_is_copied_once():
    assert copies(graph(concat("dense few dense"))) == 1
    assert copies(graph(concat("dense few", "a"), concat("rolling dense", "b"))) == 1


def test_every_kernel_reads_a_part_where_it_lies():
    assert copies(graph(concat("x p", "a"), concat(MAKERS, "b"), batch=2)) == 1


def test_a_part_may_be_a_residual():
    nodes = node("Conv", "p w1", "l", pads=[1] * 4), node("Add", "l p", "s"), concat("few p s")
    assert copies(graph(*nodes, batch=2, w1=rand(40, 40, 3, 3) / 19)) == 0


def test_an_elementwise_reader_leaves_a_part_as_it_is():
    assert copies(graph(node("Neg", "dense", "n"), concat("few dense"), node("Exp", "few", "e"))) == 0


def test_a_part_and_the_whole_may_both_be_outputs():
    assert copies(graph(concat("few dense", "a"), concat("a rolling"), outputs="dense a c", batch=2)) == 0


def test_an_input_is_copied_into_its_part():
    assert copies(graph(concat("few x dense"))) == 1


@pytest.mark.parametrize(("axis", "batch", "most"), [(0, 2, 0), (2, 1, 0), (2, 2, 3), (3, 1, 3), (-3, 2, 0)])
def test_other_axes(axis, batch, most):
    """A kernel can write a part only if its pixels are evenly spaced."""
    assert copies(graph(concat("rolling p depthwise", axis=axis), batch=batch)) <= most


def test_concats_along_two_axes_nest():
    nodes = concat("rolling few", "a"), concat("depthwise few", "b"), concat("a b", axis=2)
    assert copies(graph(*nodes)) == 1


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
@pytest.mark.parametrize("axis", [1, 2])
def test_a_resize_writes_its_part(mode, axis):
    resizes = [
        node("Resize", [source, "", "scales"], f"{source}2", mode=mode) for source in ("rolling", "depthwise")
    ]
    model = graph(*resizes, concat("rolling2 depthwise2", axis=axis), scales=np.float32([1, 1, 2, 3]))
    assert copies(model) == 0


def test_parts_move_when_shapes_change():
    model = graph(concat("winograd few rolling"))
    for axis in 0, 2, 3:
        model.proto.graph.input[0].type.tensor_type.shape.dim[axis].dim_param = f"size{axis}"
    model.check(sets=[{"x": rand(2, 40, 5, 9)}, {"x": rand(1, 40, 2, 2)}, {}], atol=3e-5)


def shuffle(source, groups, channels, batch):
    nodes = [
        node("Reshape", f"{source} apart", "g"),
        node("Transpose", "g", "t", perm=[0, 2, 1, 3, 4]),
        node("Reshape", "t together", "s"),
    ]
    shapes = {"apart": [batch, groups, channels // groups, 12, 11], "together": [batch, channels, 12, 11]}
    return nodes, shapes


@pytest.mark.parametrize("batch", [1, 2])
@pytest.mark.parametrize(("source", "groups"), [("p", 2), ("pointwise", 3), ("p", 4), ("winograd", 13)])
def test_a_channel_shuffle_is_one_copy_that_stays_channels_last(source, groups, batch):
    nodes, shapes = shuffle(source, groups, MAKERS[source][0][0] if source in MAKERS else 40, batch)
    assert copies(graph(*nodes, batch=batch, **shapes)) == 1


def test_a_shuffle_between_a_concat_and_a_split():
    nodes, shapes = shuffle("c", 2, 80, 2)
    split = node("Split", "s", "left right", axis=1, num_outputs=2)
    assert copies(graph(concat("rolling depthwise"), *nodes, split, batch=2, **shapes)) == 1


@pytest.mark.parametrize(
    ("perm", "shape"),
    [
        ([0, 2, 3, 1], [2, 12, 22, 20]),
        ([0, 1, 3, 2], [2, 40, 4, 33]),
        ([1, 0, 2, 3], [1, 80, 12, 11]),
        ([0, 2, 1, 3], [2, 8, 60, 11]),
        ([3, 2, 1, 0], [1, 132, 16, 5]),
        ([0, 1, 2, 3], [2, 1, 480, 11]),
    ],
)
def test_any_regrouping_keeps_the_order_of_the_elements(perm, shape):
    nodes = node("Transpose", "p", "t", perm=perm), node("Reshape", "t shape", "r")
    assert copies(graph(*nodes, batch=2, shape=shape)) <= 2
