"""The examples that carry state from run to run, against ONNX Runtime with the state passed by hand."""

import subprocess

import numpy as np
import onnx
import pytest

from harness import BINARY, SHARED, Const, Model, node, rand, subgraph

SILERO = SHARED / "models/silero_vad/model.onnx"
WORDS, HEADS, SIZE = 50, 4, 8
MICROSOFT = {"domain": "com.microsoft", "num_heads": HEADS}


def open_peer(path):
    import onnxruntime  # after the harness has set it up

    return onnxruntime.InferenceSession(path)


def written_out(layer, pasts, presents):
    """With two heads of keys, repeated as PyTorch exports that. Nothing is masked."""

    def step(name, inputs, output, **attributes):
        return node(name, inputs.replace("#", layer), output.replace("#", layer), **attributes)

    for x, shape in ("q", "query_heads"), ("k", "key_heads"), ("v", "key_heads"):
        yield step("Reshape", f"{x}# {shape}", f"{x}#cut")
        yield step("Transpose", f"{x}#cut", f"{x}#heads", perm=[0, 2, 1, 3])
    for x, past, present in zip("kv", pasts, presents, strict=True):
        yield step("Concat", f"{past} {x}#heads", present, axis=-2)
        yield step("Shape", present, f"{x}#end", start=2)
        yield step("Concat", f"all_heads {x}#end", f"{x}#shape", axis=0)
        yield step("Unsqueeze", f"{present} two", f"{x}#spread")
        yield step("Expand", f"{x}#spread repeats", f"{x}#repeated")
        yield step("Reshape", f"{x}#repeated {x}#shape", f"{x}#all")
    yield step("Transpose", "k#all", "t#", perm=[0, 1, 3, 2])
    yield step("MatMul", "q#heads t#", "s#")
    yield step("Softmax", "s#", "p#")
    yield step("MatMul", "p# v#all", "y#heads")
    yield step("Transpose", "y#heads", "y#cut", perm=[0, 2, 1, 3])
    yield step("Reshape", "y#cut merged", "y#")


def one_node(name, gap, rest=(), **attributes):
    def nodes(layer, pasts, presents):
        inputs = [*(x + layer for x in "qkv"), *[""] * gap, *pasts, *rest]
        yield node(name, inputs, ["y" + layer, *presents], **attributes)

    return nodes


# The nodes of a layer's attention, and its heads of keys.
FORMS = {
    "written out": (written_out, 2),
    "Attention": (one_node("Attention", 1, q_num_heads=HEADS, kv_num_heads=2, is_causal=1), 2),
    "MultiHeadAttention": (one_node("MultiHeadAttention", 3, unidirectional=1, **MICROSOFT), HEADS),
    "GroupQueryAttention": (
        one_node("GroupQueryAttention", 0, ["lasts", "total"], kv_num_heads=2, **MICROSOFT),
        2,
    ),
}


def language_model(attention, key_heads):
    """Of two layers with random weights. It adds the positions, so that it does not repeat itself."""
    width = HEADS * SIZE
    constants = {
        "words": rand(WORDS, width),
        "places": rand(200, width),
        "guess": rand(width, WORDS),
        "one": [1],
        "two": [2],
        "query_heads": [1, -1, HEADS, SIZE],
        "key_heads": [1, -1, key_heads, SIZE],
        "all_heads": [1, HEADS],
        "repeats": [1, 1, 2, 1, 1],
        "merged": [1, -1, width],
    }
    values = dict.fromkeys(["input_ids", "position_ids", "attention_mask"], np.ones((1, 1), np.int64))
    dims = {"input_ids": "1,new", "position_ids": "1,new", "attention_mask": "1,total"}
    nodes = [
        node("Gather", "words input_ids", "word"),
        node("Gather", "places position_ids", "place"),
        node("Add", "word place", "x0"),
        node("ReduceSum", "attention_mask one", "count", keepdims=0),
        node("Sub", "count one", "last"),
        node("Cast", "last", "lasts", to=6),
        node("Size", "attention_mask", "size"),
        node("Cast", "size", "total", to=6),
    ]
    outputs = ["logits"]
    for layer in range(2):
        for seed, (x, heads) in enumerate({"q": HEADS, "k": key_heads, "v": key_heads}.items()):
            constants[f"{x}{layer}w"] = rand(width, heads * SIZE, seed=3 * layer + seed) / 2
            nodes.append(node("MatMul", f"x{layer} {x}{layer}w", f"{x}{layer}"))
        pasts, presents = (
            [f"{time}.{layer}.{x}" for x in ("key", "value")] for time in ("past_key_values", "present")
        )
        nodes += [*attention(str(layer), pasts, presents), node("Add", f"x{layer} y{layer}", f"x{layer + 1}")]
        values |= dict.fromkeys(pasts, rand(1, key_heads, 0, SIZE))
        dims |= dict.fromkeys(pasts, f"1,{key_heads},past,{SIZE}")
        outputs += presents
    nodes.append(node("MatMul", "x2 guess", "logits"))
    return Model(nodes, values | {name: Const(value) for name, value in constants.items()}, outputs, 23, dims)


def merge(model):
    """Puts the nodes under an If, as Optimum does. Each run adds a bias that only the first gives."""
    graph = model.proto.graph
    outputs = [each.name for each in graph.output]
    body = subgraph([], [f"{name}_inner" for name in outputs], *graph.node)
    for each in body.node:
        for names in each.input, each.output:
            names[:] = [f"{name}_inner" if name in outputs else name for name in names]
    body.node[-1].output[0] = "unbiased"
    body.output.add(name="bias")
    first, later = (onnx.GraphProto.FromString(body.SerializeToString()) for _ in range(2))
    first.node.append(node("Constant", [], "bias", value=rand(1, 1, 1, WORDS) * 3))
    later.node.append(node("Constant", [], "bias", value=rand(0, 1, 1, WORDS)))
    for branch, bias in (first, "bias"), (later, "past_key_values.0.encoder.key"):
        branch.node.append(node("Squeeze", f"{bias} one", "row"))
        branch.node.append(node("Add", "unbiased row", "logits_inner"))
    outputs.append("present.0.encoder.key")
    del graph.node[:]
    graph.node.append(node("If", "use_cache_branch", outputs, then_branch=later, else_branch=first))
    graph.output.add(name=outputs[-1])
    for name, kind, shape in (
        ("past_key_values.0.encoder.key", 1, [1, 1, "n", WORDS]),
        ("use_cache_branch", 9, [1]),
    ):
        graph.input.append(onnx.helper.make_tensor_value_info(name, kind, shape))
    model.feeds["past_key_values.0.encoder.key"] = rand(1, 1, 0, WORDS)
    return model


@pytest.mark.parametrize("merged", [False, True], ids=["plain", "merged"])
@pytest.mark.parametrize(("attention", "key_heads"), FORMS.values(), ids=FORMS)
def test_the_decoder_chooses_the_tokens_of_onnx_runtime(tmp_path, attention, key_heads, merged):
    model, prompt, count = language_model(attention, key_heads), [3, 14, 15, 9, 26], 70
    model = merge(model) if merged else model
    pasts = {name: value for name, value in model.feeds.items() if name.startswith("past")}
    ids, seen, session = list(prompt), 0, open_peer(model.save(tmp_path))
    for _ in range(count):
        rows = {
            "input_ids": ids[seen:],
            "position_ids": range(seen, len(ids)),
            "attention_mask": [1] * len(ids),
        }
        rows |= {"use_cache_branch": seen > 0} if merged else {}
        logits, *presents = session.run(None, pasts | {name: np.array([row]) for name, row in rows.items()})
        pasts |= {name: each for name, each in zip(pasts, presents, strict=True) if each.size}
        seen = len(ids)
        ids.append(int(logits[0, -1].argmax()))
    command = [BINARY.parent / "greedy_decoder", tmp_path / "model.onnx", *map(str, [count, *prompt])]
    assert prompt + [*map(int, subprocess.check_output(command).split())] == ids
    assert len(set(ids)) > WORDS / 3
    assert "Expand" not in model.operators()


@pytest.mark.skipif(not SILERO.exists(), reason=f"there is no {SILERO}")
def test_the_voice_detector_carries_its_state():
    time = np.arange(512 * 20) / 16000
    pitch = 2 * np.pi * (120 * time + 60 * time**2)
    samples = np.int16(
        4000 * np.sin(10 * time) * sum(np.sin(n * pitch) / (1 + abs(n - 5)) for n in range(1, 20))
    )
    stream, state, expected = np.float32(np.pad(samples, (64, 0)) / 32768), np.zeros((2, 1, 128), "f"), []
    session = open_peer(SILERO)
    for start in range(0, len(samples), 512):
        feeds = {"input": stream[None, start : start + 576], "state": state, "sr": np.array(16000)}
        speech, state = session.run(None, feeds)
        expected.append(speech.item())
    printed = subprocess.check_output([BINARY.parent / "voice_detector", SILERO], input=samples.tobytes())
    assert [float(line.split()[-1]) for line in printed.splitlines()] == pytest.approx(expected, abs=2e-4)
    assert max(expected) > 0.1
