"""Exports decoders with a key-value cache from Hugging Face, for tools/compare_decoding.py.

    python models/export_decoders.py FOLDER [NAME...]

Each gets FOLDER/NAME/model.onnx, with the port names that Optimum uses, and prompt.json. Whisper also gets
encoder.onnx, whose outputs are further inputs of the decoder, and features.npy, from FOLDER/speech.wav.
NAME_q4 is NAME with 4-bit weights, from ONNX Runtime's quantizer; NAME_q4_level4 also allows int8 arithmetic.
"""

import json
import logging
import os
import shutil
import sys
import wave
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnx
import torch
import transformers
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

LANGUAGE_MODELS = {"distilgpt2": "distilbert/distilgpt2", "smollm2": "HuggingFaceTB/SmolLM2-135M-Instruct"}
WHISPER = "openai/whisper-tiny"
PROMPT = "The history of the bicycle begins in"
SAMPLE_RATE = 16000
ACCURACY_LEVELS = {"q4": None, "q4_level4": 4}
FIRST_OPSET_WITH_INT4 = 21

Tensors = Iterable[torch.Tensor]


def cache_names(prefix: str, layers: int) -> list[str]:
    return [f"{prefix}.{layer}.{part}" for layer in range(layers) for part in ("key", "value")]


def to_cache(tensors: tuple[torch.Tensor, ...]) -> transformers.DynamicCache:
    cache = transformers.DynamicCache()
    for index, (keys, values) in enumerate(zip(tensors[::2], tensors[1::2], strict=True)):
        cache.update(keys, values, index)
        cache.layers[index].keys, cache.layers[index].values = keys, values
    return cache


def from_cache(cache: transformers.DynamicCache) -> list[torch.Tensor]:
    return [tensor for layer in cache.layers for tensor in (layer.keys, layer.values)]


class Call(torch.nn.Module):  # type: ignore[misc]
    """A function of a model, in the form that the exporters take."""

    def __init__(self, model: Any, function: Callable[..., Tensors]) -> None:
        super().__init__()
        self.model, self.function = model, function

    def forward(self, *arguments: Any) -> Tensors:
        return tuple(self.function(*arguments))


def export(
    model: Any,
    function: Callable[..., Tensors],
    inputs: dict[str, torch.Tensor],
    outputs: list[str],
    path: Path,
) -> None:
    """Exports a function of the model, with symbols for the lengths of the tokens and of the cache."""
    lengths = {"input_ids": {1: "new"}, "position_ids": {1: "new"}, "attention_mask": {1: "total"}}
    lengths |= {name: {2: "past"} for name in inputs if name.startswith("past_key_values")}
    with torch.no_grad():
        torch.onnx.export(
            Call(model, function).eval(),
            tuple(inputs.values()),
            path,
            input_names=list(inputs),
            output_names=outputs,
            dynamic_axes={name: axes for name, axes in lengths.items() if name in inputs},
            opset_version=17,
            dynamo=False,
        )


def decoder_inputs(layers: int, heads: int, size: int) -> dict[str, torch.Tensor]:
    past, new = 5, 3
    return {
        "input_ids": torch.ones(1, new, dtype=torch.int64),
        "attention_mask": torch.ones(1, past + new, dtype=torch.int64),
        "position_ids": torch.arange(past, past + new)[None],
    } | {name: torch.rand(1, heads, past, size) for name in cache_names("past_key_values", layers)}


def decode(model: Any, ids: Any, mask: Any, positions: Any, *past: Any) -> Tensors:
    result = model(ids, attention_mask=mask, position_ids=positions, past_key_values=to_cache(past))
    return result.logits, *from_cache(result.past_key_values)


def export_language_model(repository: str, folder: Path) -> list[int]:
    model = transformers.AutoModelForCausalLM.from_pretrained(repository, dtype=torch.float32)
    config = model.config
    heads = getattr(config, "num_key_value_heads", config.num_attention_heads)

    inputs = decoder_inputs(config.num_hidden_layers, heads, config.hidden_size // config.num_attention_heads)
    outputs = ["logits", *cache_names("present", config.num_hidden_layers)]
    export(model, partial(decode, model), inputs, outputs, folder / "model.onnx")
    return list(transformers.AutoTokenizer.from_pretrained(repository)(PROMPT).input_ids)


def read_speech(path: Path) -> np.ndarray:
    """A mono file of 16-bit samples, at Whisper's rate."""
    with wave.open(str(path)) as file:
        samples = np.frombuffer(file.readframes(file.getnframes()), np.int16) / 32768
        step = file.getframerate() / SAMPLE_RATE
    return np.interp(np.arange(0, len(samples), step), np.arange(len(samples)), samples)


def export_whisper(folder: Path) -> list[int]:
    model = transformers.WhisperForConditionalGeneration.from_pretrained(WHISPER, dtype=torch.float32)
    processor = transformers.WhisperProcessor.from_pretrained(WHISPER)
    layers, heads = model.config.decoder_layers, model.config.decoder_attention_heads
    size = model.config.d_model // heads
    speech = read_speech(folder.parent / "speech.wav")
    features = processor(speech, sampling_rate=SAMPLE_RATE, return_tensors="pt").input_features
    np.save(folder / "features.npy", features.numpy())

    def encode(features: Any) -> Tensors:
        hidden = model.model.encoder(features).last_hidden_state
        for layer in model.model.decoder.layers:
            for projection in layer.encoder_attn.k_proj, layer.encoder_attn.v_proj:
                yield projection(hidden).view(1, -1, heads, size).transpose(1, 2)

    def transcribe(ids: Any, mask: Any, positions: Any, *caches: Any) -> Tensors:
        cache = transformers.EncoderDecoderCache(
            to_cache(caches[: 2 * layers]), to_cache(caches[2 * layers :])
        )
        unused = torch.zeros(1, model.config.max_source_positions, model.config.d_model)
        result = model.model.decoder(ids, mask, unused, past_key_values=cache, position_ids=positions)
        return model.proj_out(result.last_hidden_state), *from_cache(cache.self_attention_cache)

    heard = {
        name: torch.rand(1, heads, model.config.max_source_positions, size)
        for name in cache_names("encoder", layers)
    }
    export(model, encode, {"features": features}, list(heard), folder / "encoder.onnx")
    outputs = ["logits", *cache_names("present", layers)]
    export(model, transcribe, decoder_inputs(layers, heads, size) | heard, outputs, folder / "model.onnx")
    start = ["<|startoftranscript|>", "<|en|>", "<|transcribe|>", "<|notimestamps|>"]
    return list(processor.tokenizer.convert_tokens_to_ids(start))


def split_gemms(graph: onnx.GraphProto) -> None:
    """The quantizer passes over Gemm, so each becomes a MatMul and an Add."""
    plain = {"alpha": 1, "beta": 1, "transA": 0, "transB": 0}
    nodes = []
    for node in graph.node:
        if node.op_type == "Gemm" and all(
            onnx.helper.get_attribute_value(each) == plain[each.name] for each in node.attribute
        ):
            product = f"{node.output[0]}_product"
            nodes.append(onnx.helper.make_node("MatMul", node.input[:2], [product], node.name))
            nodes.append(onnx.helper.make_node("Add", [product, node.input[2]], node.output))
        else:
            nodes.append(node)
    graph.ClearField("node")
    graph.node.extend(nodes)


def quantize(source: Path, folder: Path, accuracy_level: int | None) -> None:
    """Gives the matrices and the embedding tables 4 bits, in blocks of 32."""
    model = onnx.version_converter.convert_version(onnx.load(source / "model.onnx"), FIRST_OPSET_WITH_INT4)
    split_gemms(model.graph)
    quantizer = MatMulNBitsQuantizer(
        model,
        block_size=32,
        is_symmetric=True,
        accuracy_level=accuracy_level,
        op_types_to_quantize=("MatMul", "Gather"),
    )
    quantizer.process()
    quantizer.model.save_model_to_file(str(folder / "model.onnx"))
    shutil.copy(source / "prompt.json", folder)


def write(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    name, _, form = folder.name.partition("_")
    if form:
        source = folder.with_name(name)
        if not (source / "prompt.json").exists():
            write(source)
        quantize(source, folder, ACCURACY_LEVELS[form])
        return
    prompt = (
        export_whisper(folder) if name == "whisper" else export_language_model(LANGUAGE_MODELS[name], folder)
    )
    (folder / "prompt.json").write_text(json.dumps(prompt))


def main() -> None:
    logging.disable(logging.INFO)  # the quantizer has a line for every node
    quantized = [f"{name}_{form}" for name in LANGUAGE_MODELS for form in ACCURACY_LEVELS]
    for name in sys.argv[2:] or [*LANGUAGE_MODELS, "whisper", *quantized]:
        write(Path(sys.argv[1], name))


if __name__ == "__main__":
    main()
