"""Whole models with narrow weights: the forms of all-MiniLM-L6-v2, and one of more than 2 GiB."""

import os
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto

from harness import BINARY, ISAS, ORT, Model, cli, node, rand, write_data_set

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
SENTENCES = [
    "a cat sleeps on the warm roof",
    "the train to the coast leaves at nine , and it is often late when there is snow in the hills",
    "hello",
]


def make_float16(source, target):
    from onnxruntime.transformers.float16 import convert_float_to_float16

    onnx.save(convert_float_to_float16(onnx.load(source), keep_io_types=True), target)


def make_int8(source, target):
    from onnxruntime.quantization import quantize_dynamic

    quantize_dynamic(source, target, per_channel=True, reduce_range=True)


def four_bits(opset=None, form="QOperator", **options):
    def make(source, target):
        from onnxruntime.quantization import QuantFormat
        from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

        model = (
            onnx.version_converter.convert_version(onnx.load(source), opset) if opset else onnx.load(source)
        )
        quantizer = MatMulNBitsQuantizer(model, block_size=32, quant_format=QuantFormat[form], **options)
        quantizer.process()
        quantizer.model.save_model_to_file(str(target))

    return make


# The published file, how ONNX Runtime's tools make one like it, the least cosine, and an operator in it.
FORMS = {
    "float32": ("model", None, 0.9999, "MatMul"),
    "float16": ("model_fp16", make_float16, 0.9999, "Cast"),
    "int8": ("model_int8", make_int8, 0.99, "MatMulInteger"),
    "4-bit": ("model_q4", four_bits(is_symmetric=True), 0.99, "MatMulNBits"),
    "4-bit-level-4": (None, four_bits(accuracy_level=4), 0.99, "MatMulNBits"),
    "4-bit-gather": (
        None,
        four_bits(21, op_types_to_quantize=("MatMul", "Gather")),
        0.99,
        "GatherBlockQuantized",
    ),
    "4-bit-qdq": (None, four_bits(21, "QDQ"), 0.99, "DequantizeLinear"),
}


def fetch(name):
    from huggingface_hub import hf_hub_download

    return hf_hub_download(REPOSITORY, f"onnx/{name}.onnx")


def fetch_or_make(name, make, folder):
    from huggingface_hub.errors import EntryNotFoundError

    try:
        if name:
            return fetch(name)
    except EntryNotFoundError:
        pass
    make(fetch("model"), folder / "model.onnx")
    return folder / "model.onnx"


def tokenize(sentences):
    """Each word is a whole token of the vocabulary."""
    from huggingface_hub import hf_hub_download

    words = (
        Path(hf_hub_download("sentence-transformers/all-MiniLM-L6-v2", "vocab.txt")).read_text().split("\n")
    )
    rows = [[words.index(word) for word in f"[CLS] {sentence} [SEP]".split()] for sentence in sentences]
    ids = np.int64([row + [0] * (max(map(len, rows)) - len(row)) for row in rows])
    return {"input_ids": ids, "attention_mask": np.int64(ids != 0), "token_type_ids": ids * 0}


def least_cosine(path, folder, *flags):
    """Between our sentence embeddings and ONNX Runtime's, for one sentence and for a padded batch."""
    cosines = []
    for feeds in tokenize(SENTENCES[:1]), tokenize(SENTENCES):
        write_data_set(folder / "in", feeds)
        outputs = [ORT(onnx.load(path), feeds)[0]]
        for isa in ISAS:
            cli(path, "--data", folder / "in", "-o", folder, *flags, isa=isa)
            outputs.append(np.load(folder / "output_0.npy"))
        pooled = (np.float64(outputs) * feeds["attention_mask"][..., None]).sum(-2)
        pooled /= np.linalg.norm(pooled, axis=-1, keepdims=True)
        cosines.append((pooled[0] * pooled[1:]).sum(-1).min())
    return np.min(cosines)


@pytest.mark.download
@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_minilm_agrees_with_onnx_runtime(tmp_path, form):
    name, make, cosine, operator = FORMS[form]
    path = fetch_or_make(name, make, tmp_path)
    assert operator in {each.op_type for each in onnx.load(path).graph.node}
    assert least_cosine(path, tmp_path) >= cosine


@pytest.mark.download
def test_minilm_in_bfloat16_stays_close_to_float32(tmp_path):
    assert least_cosine(fetch("model"), tmp_path, "--precision", "bf16") >= 0.9999


def external(model, name, element_type, shape, offset):
    tensor = model.proto.graph.initializer.add(name=name, data_type=element_type, dims=shape)
    tensor.data_location = TensorProto.EXTERNAL
    for key, value in ("location", "weights.bin"), ("offset", offset):
        tensor.external_data.add(key=key, value=str(value))


@pytest.mark.large
@pytest.mark.parametrize("count", [1, 9], ids=["one weight", "nine weights"])
def test_more_than_2_gib_of_external_weights_load_and_run(tmp_path, count):
    """The file is sparse: in each weight, only the first column and the last have codes and scales."""
    depth, block = 16384, 128
    columns, blocks = 9 * 32768 // count, depth // block
    code_bytes, scale_bytes = columns * depth // 2, columns * blocks * 4
    attributes = {"K": depth, "N": columns, "block_size": block, "domain": "com.microsoft"}
    nodes = [node("MatMulNBits", f"a b{i} s{i}", f"y{i}", **attributes) for i in range(count)]
    a, expected = rand(2, depth), np.zeros((count, 2, columns))
    model = Model(nodes, {"a": a})
    with (tmp_path / "weights.bin").open("wb") as file:
        for i in range(count):
            start = i * (code_bytes + scale_bytes)
            external(model, f"b{i}", TensorProto.UINT8, [columns, blocks, block // 2], start)
            external(model, f"s{i}", TensorProto.FLOAT, [columns, blocks], start + code_bytes)
            for column in 0, columns - 1:
                codes = rand(depth, dtype=np.uint8, high=16, seed=i + column)
                scales = rand(blocks, seed=i + column)
                file.seek(start + column * depth // 2)
                file.write((codes[::2] | codes[1::2] << 4).tobytes())
                file.seek(start + code_bytes + column * scales.nbytes)
                file.write(scales.tobytes())
                expected[i, :, column] = a @ ((codes - 8.0) * scales.repeat(block))
    assert count * code_bytes > 2**31
    write_data_set(tmp_path / "in", model.feeds)
    command = [BINARY, model.save(tmp_path), "--data", tmp_path / "in", "-o", tmp_path]
    _, status, usage = os.wait4(os.posix_spawn(BINARY, command, os.environ), 0)
    assert status == 0
    for i in range(count):
        np.testing.assert_allclose(np.load(tmp_path / f"output_{i}.npy"), expected[i], atol=0.01)
    # A weight is held twice only while it is packed.
    assert usage.ru_maxrss * 1024 < 1.05 * (count * (code_bytes + scale_bytes) + code_bytes)
