"""The transformer operators of com.microsoft, against ONNX Runtime."""

import numpy as np
import pytest

from harness import ORT, SYMBOLIC, UNRANKED, Const, op, rand

X = rand(2, 3, 32)
GAMMA, BETA, BIAS = (rand(32, seed=seed) for seed in range(3))
COSINES, SINES = Const(rand(12, 8)), Const(rand(12, 8, seed=1))


def microsoft(name, *inputs, **options):
    return op(name, *inputs, domain="com.microsoft", **options)


def ints(*values):
    return np.array(values, np.int32)


@pytest.mark.parametrize(
    ("name", "inputs", "options"),
    [
        ("Gelu", [], {}),
        ("BiasGelu", [BIAS], {}),
        ("FastGelu", [], {}),
        ("FastGelu", [Const(BIAS)], {}),
        ("QuickGelu", [], {}),
        ("QuickGelu", [], {"alpha": 0.5}),
    ],
)
def test_the_forms_of_gelu(name, inputs, options):
    microsoft(name, X * 4, *inputs, **options).check(atol=1e-5)


@pytest.mark.parametrize("axis", [1, -1])
def test_simplified_normalization_is_in_the_default_domain(axis):
    op("SimplifiedLayerNormalization", X, rand(*X.shape[axis:]), outputs=2, axis=axis, opset=14).check()


@pytest.mark.parametrize("skip", [(2, 3, 32), (1, 3, 32), (3, 32)])
@pytest.mark.parametrize(
    ("name", "vectors"),
    [
        ("SkipLayerNormalization", [GAMMA]),
        ("SkipLayerNormalization", [GAMMA, BETA, BIAS]),
        ("SkipSimplifiedLayerNormalization", [GAMMA]),
        ("SkipSimplifiedLayerNormalization", [GAMMA, BIAS]),
    ],
)
def test_a_skip_is_added_before_normalizing(name, vectors, skip):
    microsoft(name, X, rand(*skip, seed=1), *vectors, outputs=["y", "", "", "sum"]).check()


def test_a_skip_normalization_gives_its_statistics():
    mean, inverse = (2 * X).mean(-1, keepdims=True), 1 / (2 * X).std(-1, keepdims=True)
    model = microsoft("SkipLayerNormalization", X, X, GAMMA, outputs=3)
    model.check((2 * X - mean) * inverse * GAMMA, mean, inverse)


IDS, WORDS, POSITIONS = ints([4, 0, 9], [1, 1, 7]), Const(rand(10, 32)), Const(rand(5, 32))


@pytest.mark.parametrize("segments", [(None, None), (IDS % 2, Const(rand(2, 32)))])
@pytest.mark.parametrize("rest", [[], [ints([1, 1, 0], [1, 1, 1])], [None, ints([4, 2, 0])]])
def test_embeddings_are_summed_and_normalized(segments, rest):
    inputs = IDS, segments[0], WORDS, POSITIONS, segments[1], GAMMA, BETA, *rest
    microsoft("EmbedLayerNormalization", *inputs, outputs=3).check()


@pytest.mark.parametrize("interleaved", [0, 1])
@pytest.mark.parametrize("positions", [[5], [[0, 1, 2], [11, 3, 3]]])
@pytest.mark.parametrize(
    ("x", "options"),
    [(X, {}), (rand(2, 4, 3, 16), {}), (rand(2, 3, 40), {"num_heads": 2, "rotary_embedding_dim": 16})],
)
def test_rotation_by_an_offset_or_by_positions(x, options, positions, interleaved):
    microsoft("RotaryEmbedding", x, positions, COSINES, SINES, interleaved=interleaved, **options).check()


def paddings(keys):
    mask = np.int32(rand(2, 3, keys, dtype=bool))
    mask[..., 0] = 1
    return {"none": None, "ends": ints(keys, 2), "keys": mask[:, 0], "queries": mask}


@pytest.mark.parametrize("padding", paddings(1))
@pytest.mark.parametrize(
    "options", [{}, {"unidirectional": 1, "scale": 0.5, "mask_filter_value": -2.0}], ids=str
)
@pytest.mark.parametrize("past", [0, 4])
def test_multi_head_attention_with_masks_and_a_cache(past, options, padding):
    caches = [rand(2, 4, past, 8, seed=seed) for seed in range(2)] if past else []
    inputs = X, rand(2, 3, 32, seed=1), rand(2, 3, 32, seed=2), rand(96), paddings(past + 3)[padding]
    score_bias = rand(1, 4, 3, past + 3)
    microsoft("MultiHeadAttention", *inputs, score_bias, *caches, num_heads=4, outputs=3, **options).check()


@pytest.mark.parametrize(("k", "v"), [((2, 7, 32), (2, 7, 12)), ((2, 4, 7, 8), (2, 4, 7, 8))])
def test_multi_head_attention_across_sequences(k, v):
    microsoft("MultiHeadAttention", X, rand(*k), rand(*v, seed=1), num_heads=4, dims=UNRANKED).check()


@pytest.mark.parametrize("padding", [*paddings(1), "bounds"])
@pytest.mark.parametrize("past", [0, 4])
def test_attention_projects_its_input(past, padding):
    mask = ints(3, 2, 1, 0) if padding == "bounds" else paddings(past + 3)[padding]
    cache = rand(2, 2, 4, past, 6) if past else None
    inputs = X, Const(rand(32, 72) / 4), Const(rand(72)), mask, cache
    microsoft("Attention", *inputs, num_heads=4, unidirectional=int(past > 0), outputs=2).check(atol=1e-5)


def test_attention_may_have_narrower_values():
    inputs = X, rand(32, 40) / 4, rand(40), None, None, rand(2, 1, 3, 3)
    microsoft("Attention", *inputs, num_heads=2, qkv_hidden_sizes=[16, 16, 8]).check(atol=1e-5)


def group_query(lasts, tokens, past, total=None, packed=False, rest=(), dtype=np.float32, **options):
    """Four heads of queries and two of keys. The past is zero where it is padding."""
    batch, total = len(lasts), total or max(lasts) + 1
    new = [rand(batch, tokens, 16 * heads, seed=i, dtype=dtype) for i, heads in enumerate([4, 2, 2])]
    caches = [rand(batch, 2, past, 16, seed=seed, dtype=dtype) for seed in range(2)]
    for cache in caches:
        for sequence, last in enumerate(lasts):
            cache[sequence, :, max(last + 1 - tokens, 0) :] = 0
    new = [np.concatenate(new, -1), None, None] if packed else new
    inputs = *new, *caches, ints(*lasts), np.int32(total), *rest
    return microsoft(
        "GroupQueryAttention", *inputs, outputs=3, **{"num_heads": 4, "kv_num_heads": 2} | options
    )


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"packed": True, "rest": [COSINES, SINES], "do_rotary": 1},
        {"rest": [COSINES, SINES], "do_rotary": 1, "rotary_interleaved": 1, "scale": 0.7},
        {"local_window_size": 2, "softcap": 0.5},
    ],
)
@pytest.mark.parametrize(
    ("lasts", "tokens", "past"),
    [([4, 4], 5, 0), ([6], 1, 6), ([6, 2], 1, 6), ([7], 3, 5), ([3, 5], 1, 10)],
    ids=["prompt", "token", "uneven", "second prompt", "spare capacity"],
)
def test_group_query_attention_extends_each_sequence(lasts, tokens, past, options):
    group_query(lasts, tokens, past, **options).check()


def test_group_query_attention_takes_positions_and_a_bias():
    rest = COSINES, SINES, [[9], [1]], rand(2, 4, 1, 7)
    group_query([6, 6], 1, 6, rest=rest, do_rotary=1).check()


def test_group_query_attention_in_float16():
    group_query([6], 1, 6, dtype=np.float16).check(ORT, rtol=2e-3, atol=1e-3)


def test_no_new_tokens_leave_the_caches_as_they_are():
    none, past, both = rand(2, 0, 32), rand(2, 4, 5, 8), rand(2, 2, 4, 5, 8)
    inputs = none, none, none, rand(96), ints(5, 2), None, past, past
    microsoft("MultiHeadAttention", *inputs, num_heads=4, outputs=3).check(none, past, past)
    microsoft("Attention", none, Const(rand(32, 96)), None, None, both, num_heads=4, outputs=2).check(
        none, both
    )
    model = group_query([5, 5], 0, 6, rest=[COSINES, SINES], do_rotary=1)
    model.check(rand(2, 0, 64), model.feeds["x3"], model.feeds["x4"])


def test_attention_to_no_keys_gives_zeros():
    none = rand(2, 0, 32)
    microsoft("MultiHeadAttention", X, none, none, rand(96), ints(0, 0), num_heads=4).check(0 * X)


def test_caches_have_symbolic_lengths():
    past = rand(2, 4, 5, 8)
    dims = {"x0": "B,S,32", "x1": "B,S,32", "x2": "B,S,32", "x6": "B,4,P,8", "x7": "B,4,P,8"}
    model = microsoft(
        "MultiHeadAttention", X, X, X, *[None] * 3, past, past, num_heads=4, outputs=3, dims=dims
    )
    assert model.shapes()["y0"] == ["B", "S", 32]
    assert model.shapes()["y2"] in (["B", 4, "P+S", 8], ["B", 4, "S+P", 8])
    group_query([6], 1, 6, dims=SYMBOLIC).check()


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (microsoft("BiasGelu", X, rand(31)), "31"),
        (microsoft("SkipLayerNormalization", X, rand(2, 32), GAMMA), "[2,32]"),
        (
            microsoft("EmbedLayerNormalization", IDS + 1, None, WORDS, POSITIONS, None, GAMMA, BETA),
            "out of range",
        ),
        (
            microsoft("EmbedLayerNormalization", IDS, None, WORDS, rand(2, 32), None, GAMMA, BETA),
            "2 positions",
        ),
        (microsoft("RotaryEmbedding", X, [10], COSINES, SINES), "out of range"),
        (microsoft("RotaryEmbedding", rand(2, 3, 24), [0], COSINES, SINES), "cos_cache"),
        (microsoft("MultiHeadAttention", X, X, X, num_heads=5), "5 heads"),
        (microsoft("MultiHeadAttention", X, X, X, None, ints(1, 2, 3), num_heads=4), "for each sequence"),
        (microsoft("MultiHeadAttention", X, X, X, None, None, rand(1, 3, 3, 3), num_heads=4), "input 5"),
        (microsoft("Attention", X, rand(32, 25), num_heads=2), "25"),
        (microsoft("Attention", X, rand(32, 24), num_heads=2, do_rotary=1), "'do_rotary'"),
        (group_query([7], 1, 6, total=7), "outside the range"),
        (group_query([1], 3, 6, total=9), "outside the range"),
        (group_query([1], 3, 0), "3 new tokens"),
        (group_query([6], 1, 6, do_rotary=1), "cos_cache"),
        (group_query([6], 1, 6, smooth_softmax=1), "'smooth_softmax'"),
    ],
)
def test_bad_input_is_refused(model, message):
    model.refuses(message)
