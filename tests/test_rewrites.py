"""Each rewrite, on graphs where it must fire and on near misses where it must not.

Every case is also checked against ONNX Runtime, which runs the nodes as they are written.
"""

import numpy as np
import pytest
from onnx import TensorProto, ValueInfoProto, helper

from harness import Const, Model, node, rand

IMAGE = {"x": rand(2, 4, 6, 5), "w": Const(rand(8, 4, 3, 3)), "b": Const(rand(8))}
CONV = node("Conv", "x w b", "c", pads=[1, 1, 1, 1])
ROWS = {"x": rand(2, 3, 8), "w": Const(rand(8, 6))}
MATMUL = node("MatMul", "x w", "c")
STATISTICS = {name: Const(rand(8, low=0.5, high=2, seed=seed)) for seed, name in enumerate("somv")}


def numbers(**named):
    return {name: Const(float(number)) for name, number in named.items()}


def expect(operators, nodes, values, **options):
    assert Model(nodes, values, **options).check(atol=2e-5).operators() == operators.split()


def test_constants_fold():
    nodes = [node("Transpose", "k", "t"), node("Exp", "t", "e"), node("Add", "x e", "y")]
    expect("Add", nodes, {"x": rand(40, 50), "k": Const(rand(50, 40))})


def test_folding_does_not_blow_a_model_up():
    nodes = [node("Expand", "k shape", "e"), node("Add", "x e", "y")]
    expect("Expand Add", nodes, {"x": rand(1), "k": Const([1.0]), "shape": Const([600, 600])})


def test_identities_and_unread_nodes_go():
    nodes = [
        node("Identity", "x", "i"),
        node("Dropout", "i", "d"),
        node("Exp", "d", "y"),
        node("Log", "x", "z"),
    ]
    expect("Exp", nodes, {"x": rand(3)}, outputs="y")


@pytest.mark.parametrize(("dims", "operators"), [(None, "Neg"), ("N", "Size Equal If Neg Abs")])
def test_a_known_condition_picks_its_branch(dims, operators):
    def branch(name):
        return helper.make_graph([node(name, "x", name)], name, [], [ValueInfoProto(name=name)])

    choice = node("If", "three", "y", then_branch=branch("Neg"), else_branch=branch("Abs"))
    nodes = [node("Size", "x", "size"), node("Equal", "size k", "three"), choice]
    model = Model(nodes, {"x": rand(3), "k": Const(3)}, dims=dims).check(-rand(3))
    assert sorted(model.operators()) == sorted(operators.split())


@pytest.mark.parametrize(
    ("operators", "tail", "values"),
    [
        ("FusedConv", [node("BatchNormalization", "c s o m v", "y")], STATISTICS),
        ("FusedConv", [node("Mul", "k c", "y")], {"k": Const(rand(8, 1, 1))}),
        ("FusedConv", [node("Sub", "k c", "t"), node("Div", "t k", "y")], numbers(k=3)),
        ("FusedConv", [node("Add", "c r", "t"), node("Relu", "t", "y")], {"r": rand(2, 8, 6, 5)}),
        ("FusedConv", [node("Clip", "c low high", "y")], numbers(low=-1, high=0.5)),
        ("FusedConv", [node("Sigmoid", "c", "s"), node("Mul", "c s", "y")], {}),
        ("Conv Mul", [node("Mul", "c k", "y")], {"k": Const(rand(5))}),
        ("Conv Mul", [node("Mul", "c k", "y")], numbers(k=np.inf)),
        ("Conv Div", [node("Div", "c k", "y")], numbers(k=0)),
        ("Conv Add", [node("Add", "c r", "y")], {"r": rand(2, 8, 1, 1)}),
        ("Conv Clip", [node("Clip", "c low", "y")], {"low": 0.5}),
        ("Conv Relu Neg", [node("Relu", "c", "y"), node("Neg", "c", "z")], {}),
        ("FusedConv Mul", [node("Relu", "c", "t"), node("Mul", "t k", "y")], numbers(k=-2)),
        (
            "FusedConv Mul",
            [node("Add", "r c", "t"), node("Mul", "t k", "y")],
            {"r": rand(2, 8, 6, 5), **numbers(k=2)},
        ),
    ],
)
def test_what_follows_a_conv(operators, tail, values):
    expect(operators, [CONV, *tail], IMAGE | values)


def test_a_result_that_is_an_output_stays():
    expect("Conv Relu", [CONV, node("Relu", "c", "y")], IMAGE, outputs="c y")


def test_weights_that_two_layers_share_are_scaled_for_one():
    nodes = [CONV, node("Mul", "c k", "y"), node("Conv", "x w", "z")]
    expect("FusedConv Conv", nodes, IMAGE | numbers(k=3))


@pytest.mark.parametrize("layer", [(CONV, IMAGE, (2, 8, 6, 5)), (MATMUL, ROWS, (2, 3, 6))])
def test_a_fused_residual_still_broadcasts_both_ways(layer):
    first, values, shape = layer
    dims = {name: "?" + ",?" * (len(shape) - 1) for name in "xr"}
    model = Model([first, node("Add", "c r", "y")], values | {"r": rand(*shape)}, dims=dims)
    model.check(sets=[{"r": rand(1, *shape[1:-1], 1)}, {"x": values["x"][:1]}], atol=2e-5)
    assert len(model.operators()) == 1


@pytest.mark.parametrize(
    ("operators", "tail", "values"),
    [
        ("Linear", [node("Add", "k c", "t"), node("Tanh", "t", "y")], {"k": Const(rand(6))}),
        (
            "Linear",
            [node("Mul", "c k", "t"), node("Add", "t r", "y")],
            {"k": Const(rand(6)), "r": rand(2, 3, 6)},
        ),
        ("Linear Mul", [node("Mul", "c k", "y")], {"k": Const(rand(3, 1))}),
        ("Linear Add", [node("Add", "c k", "y")], {"k": Const(rand(1, 1, 1, 6))}),
    ],
)
def test_what_follows_a_matmul(operators, tail, values):
    expect(operators, [MATMUL, *tail], ROWS | values)


@pytest.mark.parametrize(("alpha", "operators"), [(1.0, "Linear"), (2.0, "Gemm Relu")])
def test_a_plain_gemm_is_a_layer(alpha, operators):
    nodes = [node("Gemm", "x w b", "c", transB=1, alpha=alpha), node("Relu", "c", "y")]
    expect(operators, nodes, {"x": rand(3, 8), "w": Const(rand(6, 8)), "b": Const(rand(6))})


@pytest.mark.parametrize(
    ("operators", "pads", "mode", "reader"),
    [
        ("Conv", [0, 0, 1, 2, 0, 0, 3, 0], "constant", node("Conv", "p w", "y", pads=[1, 0, 0, 1])),
        ("Pad Conv", [0, 0, 1, 2, 0, 0, 3, 0], "edge", node("Conv", "p w", "y")),
        ("Pad Conv", [1, 0, 1, 1, 0, 0, 1, 1], "constant", node("Conv", "p w", "y")),
        ("Pad Conv", [0, 0, -1, 1, 0, 0, 1, 1], "constant", node("Conv", "p w", "y")),
        ("Pad MaxPool", [0, 0, 1, 1, 0, 0, 1, 1], "constant", node("MaxPool", "p", "y", kernel_shape=[2, 2])),
    ],
)
def test_padding(operators, pads, mode, reader):
    expect(operators, [node("Pad", "x pads", "p", mode=mode), reader], IMAGE | {"pads": Const(pads)})


@pytest.mark.parametrize("weight", [np.inf, np.nan])
def test_padding_meets_a_weight_that_is_not_finite(weight):
    nodes = [node("Pad", "x pads", "p"), node("Conv", "p w", "y", group=2)]
    values = {"x": np.ones((1, 2, 1), "f"), "pads": Const([0, 0, 1, 0, 0, 0])}
    Model(nodes, values | {"w": Const([[[weight, 1]], [[2, 3]]])}).check(np.float32([[[np.nan], [3]]]))


def test_a_fused_clip_keeps_its_finite_default_bounds():
    nodes = [node("MatMul", "x w", "t"), node("Clip", "t", "y")]
    model = Model(nodes, {"x": [[np.inf]], "w": Const([[1.0, -1]])})
    largest = np.finfo(np.float32).max
    assert model.check(np.float32([[largest, -largest]])).operators() == ["Linear"]


def written_out(text):
    """Nodes from text such as "t=Mul x x; y=Add t x"."""
    steps = [step.replace("=", " ").split() for step in text.split(";")]
    return [node(name, inputs, result) for result, name, *inputs in steps]


CONSTANTS = numbers(
    half=0.5, one=1, zero=0, three=3, six=6, root=2**0.5, c=0.044715, s=(2 / np.pi) ** 0.5, near=0.51
)
TANH_GELU = "u=Mul p c; v=Add x u; w=Mul s v; t=Tanh w; a=Add t one; h=Mul half a; y=Mul x h"


@pytest.mark.parametrize(
    "text",
    [
        "d=Div x root; e=Erf d; a=Add e one; m=Mul x a; y=Mul m half",
        "d=Div x root; e=Erf d; a=Add one e; m=Mul half x; y=Mul a m",
        "p=Pow x three;" + TANH_GELU,
        "q=Mul x x; p=Mul x q;" + TANH_GELU,
        "a=Add x three; k=Clip a zero six; m=Mul x k; y=Div m six",
        "a=Add x three; k=Clip a zero six; d=Div k six; y=Mul d x",
        "k=HardSigmoid x; y=Mul k x",
        "m=Mul x root; g=Sigmoid m; y=Mul x g",
    ],
)
def test_activations_are_recognized(text):
    expect("Activation", written_out(text), {"x": rand(70, low=-6, high=6)} | CONSTANTS)


@pytest.mark.parametrize(
    "text",
    [
        "d=Div x root; e=Erf d; a=Add e one; m=Mul x a; y=Mul m near",
        "p=Mul x x;" + TANH_GELU,
        "a=Add x three; k=Clip a one six; m=Mul x k; y=Div m six",
        "g=Sigmoid x; y=Mul x g; z=Neg g",
        "n=Neg x; g=Sigmoid n; y=Mul x g",
    ],
)
def test_other_formulas_stay(text):
    nodes = written_out(text)
    expect(" ".join(each.op_type for each in nodes), nodes, {"x": rand(70, low=-6, high=6)} | CONSTANTS)


@pytest.mark.parametrize(
    ("axes", "variance_axes", "fires"),
    [([-1], [2], True), ([1, 2], [-2, -1], True), ([1], [1], False), ([-1], [1], False)],
)
def test_layer_norm_is_recognized(axes, variance_axes, fires):
    nodes = [node("ReduceMean", "x", "m", axes=axes), *written_out("d=Sub x m; p=Pow d two")]
    nodes += [node("ReduceMean", "p", "v", axes=variance_axes)]
    nodes += written_out("a=Add v epsilon; s=Sqrt a; n=Div d s; g=Mul gain n; y=Add g bias")
    shape = (3, 8)[-len(axes) :]
    values = {"x": rand(2, 3, 8), "gain": Const(rand(*shape)), "bias": Const(rand(*shape, seed=1))}
    operators = "LayerNormalization" if fires else " ".join(each.op_type for each in nodes)
    expect(operators, nodes, values | numbers(two=2, epsilon=1e-3), opset=13)


RMS_NORMS = {
    "divided": ("n=Div x s", {}, True),
    "one over the root": ("r=Div one s; n=Mul x r", {}, True),
    "reciprocal": ("r=Reciprocal s; n=Mul r x", {}, True),
    "two over the root": ("r=Div two s; n=Mul x r", {}, False),
    "of another value": ("n=Div gain s", {}, False),
    "fourth power": ("n=Div x s", {"power": 4}, False),
    "middle axis": ("n=Div x s", {"axis": 1}, False),
}


@pytest.mark.parametrize(("text", "changes", "fires"), RMS_NORMS.values(), ids=RMS_NORMS)
def test_rms_norm_is_recognized(text, changes, fires):
    nodes = [node("Pow", "x power", "p"), node("ReduceMean", "p", "v", axes=[changes.get("axis", -1)])]
    nodes += written_out(f"a=Add v epsilon; s=Sqrt a; {text}; y=Mul gain n")
    values = {"x": rand(2, 3, 8), "gain": Const(rand(8))}
    values |= numbers(one=1, two=2, power=changes.get("power", 2), epsilon=0.1)
    operators = "RMSNormalization" if fires else " ".join(each.op_type for each in nodes)
    expect(operators, nodes, values, opset=13)


ROTATIONS = {
    "as exported": ({}, True),
    "counted from the end": ({"high": "x minus_four end last"}, True),
    "one table for the batch": ({"angles": rand(1, 5, 4)}, True),
    "one angle for all tokens": ({"angles": rand(2, 1, 4)}, True),
    "one token at many angles": ({"x": rand(1, 3, 1, 8)}, True),
    "two angles for a pair": ({"halves": "angles others"}, False),
    "a factor for each element": ({"factor": Const(rand(8))}, False),
    "angles for each head": ({"angles": rand(2, 2, 4), "x": rand(2, 2, 2, 8), "axis": Const([2])}, False),
    "the same half twice": ({"low": "x four end last"}, False),
    "even elements": ({"low": "x zero end last two"}, False),
    "the middle": ({"high": "x two six last"}, False),
}


@pytest.mark.parametrize("dims", [None, {"x": "B,H,T,8", "angles": "N,P,4"}], ids=["fixed", "symbolic"])
@pytest.mark.parametrize(("changes", "fires"), ROTATIONS.values(), ids=ROTATIONS)
def test_rotary_embedding_is_recognized(changes, fires, dims):
    bounds = {"zero": 0, "two": 2, "four": 4, "six": 6, "minus_four": -4, "end": 2**62, "last": -1, "axis": 1}
    values = {"x": rand(2, 3, 5, 8), "angles": rand(2, 5, 4), "others": rand(2, 5, 4, seed=1)}
    values |= {name: Const([bound]) for name, bound in bounds.items()} | numbers(factor=1.5) | changes
    low, high = values.pop("low", "x zero four last"), values.pop("high", "x four end last")
    nodes = [node("Concat", values.pop("halves", "angles angles"), "both", axis=-1)]
    nodes += written_out("c=Cos both; scaled=Mul c factor; cos=Unsqueeze scaled axis")
    nodes += written_out(f"s=Sin both; sin=Unsqueeze s axis; a=Slice {low}; b=Slice {high}; n=Neg b")
    nodes += [node("Concat", "n a", "r", axis=-1), *written_out("p=Mul x cos; q=Mul r sin; y=Add p q")]
    operators = Model(nodes, values, dims=dims).check(atol=2e-5).operators()
    assert ("RotaryEmbedding" in operators, "Neg" in operators) == (fires, not fires)


@pytest.mark.parametrize(
    ("classes", "weights", "fires"),
    [([0, 1, 2], rand(3, 4), True), ([0, 2, 1], rand(3, 4), False), ([0, 1, 2], rand(3, 4) * np.inf, False)],
)
def test_one_hot_rows_are_looked_up(classes, weights, fires):
    nodes = [node("Equal", "x classes", "e"), node("Cast", "e", "hot", to=TensorProto.FLOAT)]
    nodes += written_out("m=MatMul hot w; a=Add m b; y=Tanh a")
    values = {"x": np.int32([[2], [0], [3], [-1], [-2], [900]]), "classes": Const(np.int32(classes))}
    operators = "Squeeze Cast Clip Gather" if fires else "Equal Cast Linear"
    expect(operators, nodes, values | {"w": Const(weights), "b": Const(rand(4))})


def test_a_table_is_not_mapped_by_what_differs_from_row_to_row():
    values = {"table": Const(rand(5, 4)), "x": [0, 3, 3], "k": Const(rand(3, 4))}
    expect("Gather Add", written_out("g=Gather table x; y=Add g k"), values)


def test_elementwise_neighbours_run_as_one_step():
    nodes = written_out("a=Mul x x; b=Add a k; c=Sqrt b; d=Sub c a; y=Mul d x")
    model = Model(nodes, {"x": rand(70, 37), "k": rand(37, low=0)}, outputs="y c").check()
    assert model.kernels() == ["map_chain"]


@pytest.mark.parametrize(
    ("operators", "second"),
    [
        ("Shape Neg Expand Expand Add", [node("Neg", "x", "n"), node("Shape", "n", "t")]),
        ("Shape Transpose Shape Expand Expand Add", [node("Transpose", "x", "n"), node("Shape", "n", "t")]),
    ],
)
def test_sizes_are_shared_only_where_they_must_be_equal(operators, second):
    nodes = [node("Shape", "x", "s"), *second, node("Expand", "n s", "a"), node("Expand", "x t", "b")]
    expect(operators, [*nodes, node("Add", "a b", "y")], {"x": rand(1, 3)}, dims="N,M")


@pytest.mark.parametrize(
    ("tail", "summed", "operators"),
    [
        ("y=Div e s", [-2], "Softmax"),
        ("l=Log s; y=Sub d l", [1], "LogSoftmax"),
        ("y=Div e s", [2], "ReduceMax Sub Exp ReduceSum Div"),
        ("y=Div e s", [1, 2], "ReduceMax Sub Exp ReduceSum Div"),
        ("y=Div d s", [1], "ReduceMax Sub Exp ReduceSum Div"),
    ],
)
def test_softmax_is_recognized_along_one_axis(tail, summed, operators):
    nodes = written_out(f"m=ReduceMax x axis; d=Sub x m; e=Exp d; s=ReduceSum e summed; {tail}")
    expect(operators, nodes, {"x": rand(2, 5, 3), "axis": Const([1]), "summed": Const(summed)})
