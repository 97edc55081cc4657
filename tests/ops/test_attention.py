"""The attention operators, against their formulas in float64."""

import math

import numpy as np
import pytest

from differential.attention import attention, softmax
from harness import DYNAMIC, REFERENCE, Const, Model, node, op, rand, subgraph

Q, K, V = rand(2, 4, 3, 8), rand(2, 2, 5, 8), rand(2, 2, 5, 6)
FLAT = {"q_num_heads": 4, "kv_num_heads": 2, "opset": 25}


@pytest.mark.parametrize(("queries", "keys"), [(1, 300), (4, 17), (5, 1), (49, 129), (150, 257)])
@pytest.mark.parametrize("options", [{}, {"is_causal": 1}, {"left_window_size": 20, "softcap": 2.0}], ids=str)
def test_attention_spans_blocks_and_tiles(queries, keys, options):
    q, k, v = rand(1, 2, queries, 20) * 4, rand(1, 1, keys, 20, seed=1), rand(1, 1, keys, 35)
    op("Attention", q, k, v, opset=25, **options).check(
        np.float32(attention(q, k, v, **options)[0]), atol=3e-6
    )


@pytest.mark.parametrize("stage", range(4))
def test_the_scores_are_shown_at_each_stage_under_a_shared_mask(stage):
    q, k, mask = rand(2, 4, 51, 8), rand(2, 2, 60, 8), rand(51, 55, dtype=bool)
    y, scores = attention(q, k, k, mask, softcap=0.5, is_causal=1)
    options = {"softcap": 0.5, "is_causal": 1, "qk_matmul_output_mode": stage, "opset": 24}
    op("Attention", q, k, k, mask, outputs=["y", "", "", "s"], **options).check(
        np.float32(y), np.float32(scores[stage])
    )


def test_scores_that_keep_rising_do_not_overflow():
    q, v = np.ones((1, 1, 20, 1), np.float32), rand(1, 1, 400, 3)
    k = np.arange(400, dtype=np.float32).reshape(1, 1, 400, 1) * 200
    op("Attention", q, k, v, opset=23).check(np.repeat(v[:, :, -1:], 20, 2))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("mask", [np.zeros((3, 5), bool), np.full((3, 5), -np.inf, np.float32)])
def test_a_masked_row_is_zero_whatever_its_scores(mask, dtype):
    op("Attention", dtype(Q * np.nan), dtype(K), dtype(V), mask, opset=23).check(
        np.zeros((2, 4, 3, 6), dtype)
    )


def test_padding_is_never_read():
    k, v = K.copy(), V.copy()
    k[0, :, 2:] = v[0, :, 2:] = np.nan
    expected = np.float32(attention(Q, K, V, lengths=[2, 5], is_causal=1)[0])
    op("Attention", Q, k, v, None, None, None, [2, 5], is_causal=1, opset=24).check(expected)


@pytest.mark.parametrize(("opset", "keys"), [(23, 5), (24, 1)])
def test_a_mask_of_one_column_is_broadcast_and_later_padded(opset, keys):
    expected = np.float32(attention(Q, K[:, :, :keys], V[:, :, :keys])[0])
    op("Attention", Q, K, V, np.ones((3, 1), bool), opset=opset).check(expected)


def test_the_cache_grows_symbolically():
    dims = {"x0": "B,L,32", "x1": "?,L,?", "x2": "?,?,12", "x4": "?,?,P,?", "x5": DYNAMIC}
    model = op(
        "Attention", rand(2, 3, 32), rand(2, 3, 16), rand(2, 3, 12), None, K, V, outputs=4, dims=dims, **FLAT
    )
    shapes = model.shapes()
    assert (shapes["x1"], shapes["x5"], shapes["y0"]) == (["B", "L", 16], ["B", 2, "P", 6], ["B", "L", 24])
    assert shapes["y1"][2] == shapes["y3"][3] in ("L+P", "P+L")


@pytest.mark.parametrize(
    ("inputs", "options", "cause"),
    [
        ((rand(2, 3, 3, 8), K, V), {}, "shared evenly"),
        ((Q, rand(2, 2, 5, 7), V), {}, "[2,2,5,7]"),
        ((Q, K, rand(2, 2, 4, 6)), {}, "[2,2,4,6]"),
        ((Q, K, V, rand(3, 6)), {}, "mask"),
        ((Q, K, V, rand(2, 5)), {}, "[2,5]"),
        ((Q, K, V, None, K), {}, "together"),
        ((Q, K, V, None, K, V, [5, 5]), {}, "nonpad_kv_seqlen"),
        ((Q, K, V, None, None, None, [5, 6]), {}, "range"),
        ((Q, K, V, None, None, None, [-1, 5]), {}, "range"),
        ((Q, K, V), {"left_window_size": -2}, "left_window_size"),
        ((Q, K, V), {"qk_matmul_output_mode": 4}, "qk_matmul_output_mode"),
        ((Q, K, V), {"softmax_precision": 7}, "softmax_precision"),
        ([rand(2, 3, 8)] * 3, {}, "q_num_heads"),
        ([rand(2, 3, 9)] * 3, FLAT, "4 heads"),
    ],
)
def test_attention_refuses(inputs, options, cause):
    op("Attention", *inputs, **{"opset": 25} | options).refuses("Attention", cause)


def test_heads_too_large_for_memory_are_refused():
    nodes = [node("Expand", "x shape", "q"), node("Attention", "q q x", "y")]
    model = Model(nodes, {"x": rand(1, 1, 1, 1), "shape": Const([2**48])}, opset=23)
    with pytest.raises(AssertionError, match=r"exited with 1:\n.*the arena for these shapes"):
        model.run("--limit", "tensor_bytes=4096T")


def flex(**modifiers):
    nodes = [node("FlexAttention", "q k v", "y", domain="ai.onnx.preview", **modifiers)]
    return Model(nodes, {"q": Q, "k": K, "v": V, "bias": rand(3, 5)})


def test_flex_attention_applies_its_subgraphs():
    model = flex(
        score_mod=subgraph("s", "t", node("Add", "s bias", "t")),
        prob_mod=subgraph("p", "r", node("Sqrt", "p", "r")),
    )
    model.check(np.float32(np.sqrt(softmax(attention(Q, K, V)[1][0] + rand(3, 5))) @ np.repeat(V, 2, 1)))
    assert "FlexAttention" not in model.operators()


def test_flex_attention_checks_a_subgraph_whose_shape_is_open():
    model = flex(score_mod=subgraph("s", "t", node("Reshape", "s shape", "t")))
    model.proto.graph.input.add(name="shape")
    model.feeds["shape"] = np.array([2, 4, 3, 5])
    assert "FlexAttention" in model.operators()
    model.check(np.float32(softmax(attention(Q, K, V)[1][0]) @ np.repeat(V, 2, 1)))


def test_a_subgraph_must_keep_the_shape():
    flex(score_mod=subgraph("s", "t", node("Transpose", "s", "t"))).refuses("score_mod", "[5,3,4,2]")


def test_rotary_embedding_turns_by_the_angle_of_each_position():
    x, cos, sin = np.float32([[[[1, 2, 7], [3, 4, 8]]]]), np.float32([[1], [0]]), np.float32([[0], [1]])
    model = op("RotaryEmbedding", x, Const(cos), Const(sin), [[1, 0]], rotary_embedding_dim=2, opset=23)
    model.check(np.float32([[[[-2, 1, 7], [3, 4, 8]]]]))


@pytest.mark.parametrize(
    ("table", "positions", "options", "cause"),
    [
        (rand(9, 4), [[0, 1, 9]] * 2, {}, "out of range"),
        (rand(9, 3), [[0, 1, 2]] * 2, {}, "[9,3]"),
        (rand(9, 4), [[0, 1]] * 2, {}, "[2,2]"),
        (rand(9, 5), [[0, 1, 2]] * 2, {"rotary_embedding_dim": 10}, "rotary_embedding_dim"),
        (rand(9, 1), [[0, 1, 2]] * 2, {"rotary_embedding_dim": 3}, "pairs"),
    ],
)
def test_rotary_embedding_refuses(table, positions, options, cause):
    op("RotaryEmbedding", Q, table, table, positions, opset=23, **options).refuses(cause)


TOKENS = [rand(1, 6, 32), rand(1, 6, 16) / 4, rand(1, 6, 10)]
RECURRENT = {"outputs": 2, "q_num_heads": 4, "kv_num_heads": 2, "opset": 27}


def test_linear_attention_keeps_a_wider_state():
    halves = [np.float16(each) for each in TOKENS]
    gates = np.float16(rand(1, 6, 2, high=0)), np.float16(rand(1, 6, 1, low=0))
    op("LinearAttention", *halves, rand(1, 2, 8, 5), *gates, **RECURRENT).check(REFERENCE, rtol=1e-3)


@pytest.mark.parametrize(
    ("extra", "rule", "cause"),
    [
        ([], "gated", "decay"),
        ([None, None, rand(1, 6, 2)], "linear", "beta"),
        ([None, rand(1, 6, 3)], "gated", "[1,6,3]"),
        ([rand(1, 2, 5, 8)], "linear", "[1,2,5,8]"),
    ],
)
def test_linear_attention_refuses(extra, rule, cause):
    op("LinearAttention", *TOKENS, *extra, update_rule=rule, **RECURRENT).refuses(cause)


def test_a_short_input_keeps_part_of_the_past():
    x, w, past = np.float32([[[4]]]), np.float32([[[1, 10, 100, 1000]]]), np.float32([[[1, 2, 3]]])
    model = op("CausalConvWithState", x, Const(w), None, past, outputs=2, opset=27)
    model.check(np.float32([[[4321]]]), np.float32([[[2, 3, 4]]]))


@pytest.mark.parametrize(("dilation", "cause"), [(0, "dilation"), (2**62, "too large")])
def test_causal_conv_refuses_a_dilation(dilation, cause):
    op("CausalConvWithState", rand(1, 2, 3), rand(2, 1, 4), dilation=dilation, outputs=2, opset=29).refuses(
        cause
    )


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize(
    ("name", "options", "gate"),
    [
        ("SwiGLU", {"alpha": 0.5}, lambda a: 1 / (1 + math.exp(-a / 2))),
        ("GeGLU", {}, lambda a: math.erfc(-a / math.sqrt(2)) / 2),
        (
            "GeGLU",
            {"approximate": "tanh"},
            lambda a: (1 + math.tanh((2 / math.pi) ** 0.5 * (a + 0.044715 * a**3))) / 2,
        ),
    ],
)
def test_a_gated_unit_rounds_once(name, options, gate, dtype):
    a, b = rand(40, dtype=dtype) * 3, rand(40, dtype=dtype, seed=1)
    expected = dtype([x * gate(x) * y for x, y in zip(a.tolist(), b.tolist(), strict=True)])
    op(name, a, b, opset=29, **options).check(expected)


def test_a_gated_unit_does_not_broadcast():
    op("SwiGLU", rand(2, 3), rand(1, 3), opset=28).refuses("[2,3]", "[1,3]")


@pytest.mark.parametrize(("heads", "queries"), [(10, 1), (8, 7)])
def test_heads_that_share_keys_share_the_lanes(heads, queries):
    q, k, mask = rand(2, 2 * heads, queries, 8), rand(2, 2, 140, 8), rand(2 * heads, queries, 140)
    options = {"is_causal": 1, "left_window_size": 130}
    expected = np.float32(attention(q, k, k, mask, lengths=[140, 9], **options)[0])
    op("Attention", q, k, k, mask, None, None, [140, 9], opset=25, **options).check(expected, atol=3e-6)


@pytest.mark.parametrize("interleaved", [0, 1])
def test_rotary_embedding_turns_whole_and_partial_vectors(interleaved):
    x, cos, sin = rand(1, 2, 40, 60), rand(1, 40, 27), rand(1, 40, 27, seed=1)
    op("RotaryEmbedding", x, cos, sin, rotary_embedding_dim=54, interleaved=interleaved, opset=23).check()


def test_rotary_embedding_reads_float16_in_place():
    x, cos, sin = (rand(1, 3, size, dtype=np.float16, seed=size) for size in (80, 16, 16))
    op("RotaryEmbedding", x, cos, sin, num_heads=2, rotary_embedding_dim=32, opset=23).check(atol=2e-3)
