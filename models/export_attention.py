"""Exports tiny transformers with random weights, through PyTorch's dynamo exporter, into models/attention.

They hold the ways in which that exporter writes attention, so that the tests need no PyTorch.
"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import onnx
import torch
import transformers
from export_decoders import Call, Tensors, cache_names, decode, decoder_inputs

FOLDER = Path(__file__).with_name("attention")
BATCH, HEADS, SIZE = 2, 4, 4
COMMON = {"hidden_size": HEADS * SIZE, "num_attention_heads": HEADS, "num_hidden_layers": 1, "vocab_size": 20}
LAYER = COMMON | {"intermediate_size": 8, "max_position_embeddings": 16}
WHISPER = COMMON | {"num_mel_bins": 4, "max_source_positions": 6, "max_target_positions": 16}
WHISPER |= {"decoder_layers": 1, "decoder_attention_heads": HEADS, "encoder_ffn_dim": 8, "decoder_ffn_dim": 8}
WHISPER |= {f"{role}_token_id": 0 for role in ("pad", "bos", "eos", "decoder_start")}
FREE_AXES = {"pixels": [0], "features": [0]} | {name: [0, 2] for name in cache_names("past_key_values", 1)}
# In opset 23, the exporter writes Attention and RotaryEmbedding as such.
FORMS = {"eager": ("eager", 20), "sdpa": ("sdpa", 20), "opset23": ("sdpa", 23)}

Inputs = dict[str, torch.Tensor]


def decoder(model: Any, heads: int) -> tuple[Any, Callable[..., Tensors], Inputs]:
    inputs = decoder_inputs(1, heads, SIZE)
    return (
        model,
        partial(decode, model),
        {name: torch.cat([tensor] * BATCH) for name, tensor in inputs.items()},
    )


def families() -> Iterator[tuple[str, Any, Callable[..., Tensors], Inputs]]:
    ids = torch.ones(BATCH, 3, dtype=torch.int64)
    bert = transformers.BertModel(transformers.BertConfig(**LAYER), add_pooling_layer=False)
    yield "bert", bert, lambda *given: bert(*given)[:1], {"input_ids": ids, "attention_mask": ids.clone()}
    config = transformers.ViTConfig(image_size=6, patch_size=2, **LAYER)
    vit = transformers.ViTModel(config, add_pooling_layer=False)
    yield "vit", vit, lambda pixels: vit(pixels)[:1], {"pixels": torch.rand(BATCH, 3, 6, 6)}
    yield "gpt2", *decoder(transformers.GPT2LMHeadModel(transformers.GPT2Config(n_inner=8, **LAYER)), HEADS)
    config = transformers.LlamaConfig(num_key_value_heads=2, **LAYER)
    yield "llama", *decoder(transformers.LlamaForCausalLM(config), 2)
    whisper = transformers.WhisperModel(transformers.WhisperConfig(**WHISPER))

    def transcribe(features: Any, ids: Any) -> Tensors:
        return [whisper(features, decoder_input_ids=ids, use_cache=False).last_hidden_state]

    yield "whisper", whisper, transcribe, {"features": torch.rand(BATCH, 4, 12), "input_ids": ids}


def export(call: Call, inputs: Inputs, opset: int) -> onnx.ModelProto:
    """Leaves out the notes on where each node came from, which are most of the file."""
    free = [dict.fromkeys(FREE_AXES.get(name, [0, 1]), torch.export.Dim.DYNAMIC) for name in inputs]
    cached = cache_names("past_key_values", 1)[0] in inputs
    model: onnx.ModelProto = torch.onnx.export(
        call.eval(),
        tuple(inputs.values()),
        input_names=list(inputs),
        output_names=["logits", *cache_names("present", 1)] if cached else ["hidden"],
        dynamic_shapes=(tuple(free),),
        opset_version=opset,
        verbose=False,
    ).model_proto
    graph = model.graph
    for part in graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer:
        part.ClearField("metadata_props")
    return model


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    torch.manual_seed(0)
    for name, model, function, inputs in families():
        for weight in model.parameters():
            torch.nn.init.normal_(weight, std=0.5)  # the usual ones would make all scores alike
        for form, (implementation, opset) in FORMS.items():
            if form != "opset23" or name == "llama":
                model.set_attn_implementation(implementation)
                onnx.save(export(Call(model, function), inputs, opset), FOLDER / f"{name}_{form}.onnx")


if __name__ == "__main__":
    main()
