"""Attention that is written out, where it must be recognized and where it must not.

Every case is also checked against ONNX Runtime, which runs the nodes as they are written.
"""

import numpy as np
import onnx
import pytest

from harness import ROOT, SYMBOLIC, Const, Model, node, rand

VALUES = {
    "q": rand(2, 3, 50, 8),
    "k": rand(2, 3, 8, 140),
    "v": rand(2, 3, 140, 5),
    "bias": rand(2, 1, 1, 140),
    "keep": rand(50, 140, dtype=bool),
    "slope": rand(3, 50, 140),
    "q3": rand(6, 50, 8),
    "k3": rand(6, 8, 140),
    "v3": rand(6, 140, 5),
    "unfolded": Const([2, 3, 50, 140]),
    "folded": Const([6, 50, 140]),
    "least": Const(np.finfo("f").min),
    "half": Const(0.5),
    "three": Const(3.0),
    "zero": Const(0.0),
    "low": Const(-np.inf),
    "each": Const(rand(3, 1, 1)),
    "boxed": Const(np.ones((1,) * 5, np.float32)),
}


def graph(text, outputs=None, opset=21, dims=None, **changes):
    """Of nodes such as "s=MatMul(q,k)", in which a last operand such as "axis:1" is an attribute."""
    nodes = []
    for output, name, *operands in (
        each.translate(str.maketrans("=(,)", "    ")).split() for each in text.split()
    ):
        lists = (each.split(":") for each in operands if ":" in each)
        attributes = {key: [*map(int, ints)] if ints[1:] else int(ints[0]) for key, *ints in lists}
        nodes.append(node(name, [each for each in operands if ":" not in each], output, **attributes))
    read = {name for each in nodes for name in each.input}
    read -= {each.output[0] for each in nodes}
    return Model(
        nodes, {name: v for name, v in (VALUES | changes).items() if name in read}, outputs, opset, dims
    )


END = " p=Softmax(s) y=MatMul(p,v)"
GUARDED = " p=Softmax(s) n=IsNaN(p) g=Where(n,zero,p) y=MatMul(g,v)"
FORMS = {
    "bare": "s=MatMul(q,k)" + END,
    "divided, with a bias": "a=MatMul(q,k) b=Div(a,three) s=Add(b,bias)" + END,
    "operands the other way round": "a=MatMul(q,k) b=Mul(three,a) s=Add(bias,b)" + END,
    "scaled before the product": "a=Mul(q,half) b=Div(k,three) s=MatMul(a,b)" + END,
    "keeping": "a=MatMul(q,k) s=Where(keep,a,low)" + END,
    "filling": "a=MatMul(q,k) b=Mul(a,half) s=Where(keep,three,b)" + END,
    "guarded": "a=Mul(q,half) b=Mul(k,half) c=MatMul(a,b) s=Add(c,bias)" + GUARDED,
}


@pytest.mark.parametrize("dims", [None, SYMBOLIC])
@pytest.mark.parametrize("text", FORMS.values(), ids=FORMS)
def test_each_form_is_recognized(text, dims):
    assert graph(text, dims=dims).check(atol=2e-6).operators() == ["FusedAttention"]


MASKED_TWICE = {
    "two biases": "a=MatMul(q,k) b=Add(a,bias) s=Add(slope,b)" + END,
    "kept, then biased": "a=MatMul(q,k) b=Div(a,three) c=Where(keep,b,least) s=Add(c,bias)" + END,
    "filled, then biased twice": "a=MatMul(q,k) b=Where(keep,three,a) c=Add(b,bias) s=Add(c,slope)" + GUARDED,
}
FOLDED = "a=MatMul(q3,k3) b=Reshape(a,unfolded) c=Add(b,bias) s=Reshape(c,folded) p=Softmax(s) y=MatMul(p,v3)"


@pytest.mark.parametrize("text", [*MASKED_TWICE.values(), FOLDED], ids=[*MASKED_TWICE, "folded"])
def test_masks_are_joined_before_they_reach_the_scores(text):
    operators = graph(text).check(atol=2e-6).operators()
    assert operators[-1] == "FusedAttention"
    assert "MatMul" not in operators


def test_a_lone_query_is_masked_twice():
    changes = {"q": rand(2, 3, 1, 8), "keep": VALUES["keep"][:1], "rows": rand(2, 3, 140, 8)}
    model = graph("k=Transpose(rows,perm:0:1:3:2) " + MASKED_TWICE["kept, then biased"], **changes)
    assert model.check(atol=2e-6).operators()[-1] == "FusedAttention"


def shared_heads(transposing, axis=2):
    """Six heads of queries, for which two of keys and values are repeated."""
    text = " ".join(
        f"{x}1=Unsqueeze({x}0,axis) {x}2=Expand({x}1,spread) {x}3=Reshape({x}2,heads)" for x in "kv"
    )
    shapes = {
        "axis": [axis],
        "spread": [2, 2, 3, 9, 8] if axis == 2 else [2, 3, 2, 9, 8],
        "heads": [2, 6, 9, 8],
    }
    shapes |= {"flat": [-1, 9, 8], "swapped": [2, 6, 8, 9]}
    values = {
        "q": rand(2, 6, 5, 8),
        "k0": rand(2, 2, 9, 8),
        "v0": rand(2, 2, 9, 8, seed=1),
        "bias": rand(6, 1, 9),
    }
    text += f" {transposing} a=MatMul(q,t) s=Add(a,bias) p=Softmax(s) y=MatMul(p,v3)"
    return graph(text, **values, **{name: Const(shape) for name, shape in shapes.items()}).check(atol=2e-6)


@pytest.mark.parametrize(
    "transposing",
    ["t=Transpose(k3,perm:0:1:3:2)", "f=Reshape(k3,flat) g=Transpose(f,perm:0:2:1) t=Reshape(g,swapped)"],
)
def test_heads_share_keys_that_the_graph_repeats(transposing):
    assert shared_heads(transposing).kernels() == ["attention_float32"]
    assert "Expand" in shared_heads(transposing, axis=1).operators()


def test_a_size_that_a_broadcast_leaves_open_is_still_followed():
    text = "x=Add(q,r) a=Shape(x) b=Relu(x) c=Shape(b) y=Expand(half,a) z=Expand(three,c)"
    model = graph(text, dims=SYMBOLIC, r=rand(2, 1, 50, 8)).check(sets=[{"q": rand(1, 3, 1, 8)}])
    assert model.operators() == ["Add", "Shape", "Expand", "Expand"]


def test_an_old_softmax_must_name_the_last_axis():
    assert graph("s=MatMul(q,k) p=Softmax(s,axis:3) y=MatMul(p,v)", opset=11).operators() == [
        "FusedAttention"
    ]
    assert "Softmax" in graph(FORMS["bare"], opset=11).check().operators()


def test_a_factor_that_could_overflow_stays_a_node():
    assert graph("a=Mul(k,three) s=MatMul(q,a)" + END).check(atol=2e-6).operators() == [
        "Mul",
        "FusedAttention",
    ]


MISSES = {
    "another axis": ("s=MatMul(q,k) p=Softmax(s,axis:2) y=MatMul(p,v)", {}),
    "the probabilities are read": (FORMS["bare"], {"outputs": "y p"}),
    "the scores are read": (FORMS["bare"], {"outputs": "y s"}),
    "the guarded probabilities are read": (FORMS["guarded"], {"outputs": "y p"}),
    "a scale for each head": ("a=MatMul(q,k) s=Mul(a,each)" + END, {}),
    "a scale that adds an axis": ("a=MatMul(q,k) s=Mul(a,boxed)" + END, {}),
    "the scores divide": ("a=MatMul(q,k) s=Div(zero,a)" + END, {}),
    "scaled after the bias": ("a=MatMul(q,k) b=Add(a,bias) s=Mul(b,half)" + END, {}),
    "a fill that varies": ("a=MatMul(q,k) s=Where(keep,a,bias)" + END, {}),
    "a guard that is not zero": ("s=MatMul(q,k)" + GUARDED.replace("zero", "half"), {}),
    "unfolded to a size that is left open": (FOLDED, {"unfolded": Const([2, -1, 50, 140])}),
    "a vector of values": (FORMS["bare"], {"v": rand(140)}),
    "a vector of queries": (FORMS["bare"], {"q": rand(8), "v": rand(140, 5)}),
    "float64": (FORMS["bare"], {name: np.float64(VALUES[name]) for name in "qkv"}),
}


@pytest.mark.parametrize(("text", "options"), MISSES.values(), ids=MISSES)
def test_a_near_miss_is_left_alone(text, options):
    assert "FusedAttention" not in graph(text, **options).check(atol=2e-6).operators()


def spoiled(name, index, number):
    value = VALUES[name].copy()
    value[index] = number
    return {name: value}


@pytest.mark.parametrize("text", (FORMS | MASKED_TWICE).values(), ids=FORMS | MASKED_TWICE)
def test_nan_and_infinity_come_out_as_without_the_rewrite(text):
    """ONNX Runtime's Softmax loses a NaN, so the yardstick is the graph as it is written."""
    model = graph(text)
    changes = [
        *(spoiled(name, (0, 1, 3, 2), number) for name in "qkv" for number in (np.nan, np.inf, -np.inf)),
        *(
            spoiled("bias", np.s_[1, ..., :end], x)
            for end in (130, 140)
            for x in (-np.inf, np.finfo("f").min, np.inf)
        ),
        spoiled("bias", 1, -np.inf) | spoiled("v", (1, 1, 3, 2), np.inf),
        spoiled("keep", 49, False),
    ]
    changes = [each for each in changes if each.keys() <= model.feeds.keys()]
    sets = [(each, model.run("--no-optimize", isa="scalar", **each)) for each in changes]
    assert any(np.isnan(y).any() for _, (y,) in sets)
    model.check(sets=sets, atol=2e-6)


@pytest.mark.parametrize(
    "empty", [{"q": (1, 0, 4)}, {"k": (1, 4, 0), "v": (1, 0, 2)}, {"q": (1, 3, 0), "k": (1, 0, 5)}]
)
def test_sizes_may_be_zero(empty):
    q, k, v = (rand(*shape) for shape in ({"q": (1, 3, 4), "k": (1, 4, 5), "v": (1, 5, 2)} | empty).values())
    graph(FORMS["bare"], q=q, k=k, v=v).check(np.full((1, q.shape[1], k.shape[2]), 0.2, np.float32) @ v)


def test_an_average_of_huge_values_stays_finite():
    graph(FORMS["bare"], v=np.full((140, 5), 3e38, np.float32)).check(
        np.full((2, 3, 50, 5), 3e38, np.float32)
    )


def test_heads_are_cut_and_merged_without_a_copy():
    nodes = [node("Reshape", [name, "cut"], f"{name}_cut") for name in "qkv"]
    nodes += [
        node("Transpose", f"{n}_cut", f"{n}_heads", perm=[0, 2, 3, 1] if n == "k" else [0, 2, 1, 3])
        for n in "qkv"
    ]
    nodes += [
        node("MatMul", "q_heads k_heads", "s"),
        node("Softmax", "s", "p"),
        node("MatMul", "p v_heads", "heads"),
        node("Transpose", "heads", "tokens", perm=[0, 2, 1, 3]),
        node("Reshape", "tokens merge", "y"),
    ]
    values = {name: rand(2, 19, 24, seed=seed) for seed, name in enumerate("qkv")}
    model = Model(nodes, values | {"cut": Const([0, 0, 3, 8]), "merge": Const([0, 0, 24])})
    assert model.check(atol=2e-6).kernels() == ["attention_float32"]


def exported(path, batch, tokens, past):
    """One of the files that models/export_attention.py wrote, with inputs of these sizes."""
    mask = np.ones((batch, past + tokens), np.int64)
    mask[1:, 1] = 0
    model = Model([], {})
    model.proto = onnx.load(path)
    ports = {
        each.name: [dim.dim_value for dim in each.type.tensor_type.shape.dim]
        for each in model.proto.graph.input
    }
    rows = {
        "input_ids": rand(batch, tokens, dtype=np.int64, low=0, high=20),
        "attention_mask": mask if "position_ids" in ports else mask[:, :tokens],
        "position_ids": np.tile(np.arange(past, past + tokens), (batch, 1)),
    }
    for seed, (name, dims) in enumerate(ports.items()):
        model.feeds[name] = rows.get(name, rand(batch, *(dim or past for dim in dims[1:]), seed=seed))
    return model


@pytest.mark.parametrize("path", sorted(ROOT.glob("models/attention/*.onnx")), ids=lambda path: path.stem)
def test_the_kernel_takes_what_the_dynamo_exporter_writes(path):
    model = exported(path, 2, 5, 4).check(sets=[exported(path, 1, 1, 7).feeds], atol=1e-5)
    assert model.kernels().count("attention_float32") == (3 if "whisper" in path.stem else 1)
    assert not {"MatMul", "Softmax"} & set(model.operators())


@pytest.mark.parametrize("form", ["eager", "sdpa"])
def test_an_exported_llama_does_not_repeat_its_cache(form):
    """Its keys and values have different symbols for their one length, so the Expand stays, as a view."""
    nodes = exported(ROOT / f"models/attention/llama_{form}.onnx", 1, 1, 7).info("--optimized")["nodes"]
    start = next(index for index, each in enumerate(nodes) if each["outputs"] == ["present.0.value"])
    operators = [each["op"] for each in nodes[start:]]
    assert "Reshape" not in operators[: operators.index("FusedAttention")]
