"""Writes the benchmark's large set in the ONNX test layout, with ONNX Runtime's outputs as the expected ones.

These are the architectures of torchvision and transformers with seeded random weights, which time as trained
ones do. The packages are in requirements-large.txt.
"""

import argparse
import json
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnx
import onnxruntime
import torch
import torchvision
import transformers
from onnx import numpy_helper

# A network, an input, and the names of the input's axes that may vary.
Export = tuple[Any, Any, dict[int, str]]


class HiddenState(torch.nn.Module):  # type: ignore[misc]
    """Gives a transformer one input and one output, which is what the exporter can trace."""

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network

    def forward(self, x: Any) -> Any:
        return self.network(**{self.network.main_input_name: x})[0]


def image_network(network: Any, options: argparse.Namespace) -> Export:
    image = torch.randn(options.batch, 3, options.size, options.size)
    # Batch statistics of real activations keep those of a random network from dying out or blowing up.
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1
    network.train()(torch.randn(4, *image.shape[1:]))
    return network, image, {0: "batch", 2: "height", 3: "width"}


def from_torchvision(name: str, options: argparse.Namespace) -> Export:
    return image_network(torchvision.models.get_model(name), options)


def vit_small(options: argparse.Namespace) -> Export:
    sizes = {"hidden_size": 384, "num_attention_heads": 6, "intermediate_size": 1536}
    network = transformers.ViTModel(transformers.ViTConfig(image_size=options.size, **sizes), False)
    return HiddenState(network), torch.randn(options.batch, 3, options.size, options.size), {0: "batch"}


def minilm(options: argparse.Namespace) -> Export:
    sizes = {"hidden_size": 384, "num_hidden_layers": 6, "intermediate_size": 1536}
    network = transformers.BertModel(transformers.BertConfig(**sizes), False)
    return (
        HiddenState(network),
        torch.randint(30000, (options.batch, options.tokens)),
        {0: "batch", 1: "tokens"},
    )


def whisper_encoder(options: argparse.Namespace) -> Export:
    network = transformers.WhisperModel(transformers.WhisperConfig()).encoder
    return HiddenState(network), torch.randn(options.batch, 80, 3000), {0: "batch"}


CNNS = ["mobilenet_v3_small", "shufflenet_v2_x1_0", "mobilenet_v2", "efficientnet_b0", "resnet18", "resnet50"]
NETWORKS: dict[str, Callable[[argparse.Namespace], Export]] = {
    **{name: partial(from_torchvision, name) for name in [*CNNS, "convnext_tiny"]},
    "minilm_l6": minilm,
    "vit_s16": vit_small,
    "whisper_tiny_encoder": whisper_encoder,
}


def write_data(folder: Path, inputs: dict[str, Any]) -> None:
    data = folder / "test_data_set_0"
    data.mkdir(exist_ok=True)
    for index, (name, x) in enumerate(inputs.items()):
        onnx.save_tensor(numpy_helper.from_array(x, name), data / f"input_{index}.pb")
    for index, y in enumerate(onnxruntime.InferenceSession(folder / "model.onnx").run(None, inputs)):
        onnx.save_tensor(numpy_helper.from_array(y), data / f"output_{index}.pb")
    (folder / "data.json").write_text(json.dumps({"rtol": 1e-3, "atol": 1e-3}))


def write_case(folder: Path, network: Any, x: Any, axes: dict[int, str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    options = {"input_names": ["x"], "dynamic_axes": {"x": axes}, "opset_version": 17, "dynamo": False}
    torch.onnx.export(network.eval(), (x,), folder / "model.onnx", **options)
    write_data(folder, {"x": x.numpy()})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="gets a folder for each model")
    parser.add_argument("names", nargs="*", help="some of the set, or any other classifiers of torchvision")
    parser.add_argument("--batch", type=int, default=1)
    parser.add_argument("--size", type=int, default=224, help="of a side of an image")
    parser.add_argument("--tokens", type=int, default=128)
    options = parser.parse_intermixed_args()
    for name in options.names or NETWORKS:
        torch.manual_seed(0)
        with torch.no_grad():
            write_case(options.folder / name, *NETWORKS.get(name, partial(from_torchvision, name))(options))


if __name__ == "__main__":
    main()
