"""Builds an ONNX ResNet-18, for any batch and image size, from the weights of timm/resnet18.a1_in1k.

The weights are Ross Wightman's (Apache-2.0), and are fetched from Hugging Face.
"""

import argparse
from pathlib import Path
from typing import Any

import onnx
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from safetensors.numpy import load_file


class Builder:
    """Adds nodes whose weights have timm's names. Each method returns the name of its result."""

    def __init__(self, weights: dict[str, NDArray[Any]]) -> None:
        self.weights = weights
        self.nodes: list[onnx.NodeProto] = []

    def add(self, op_type: str, name: str, *inputs: str, **attributes: Any) -> str:
        self.nodes.append(helper.make_node(op_type, inputs, [name], name, **attributes))
        return name

    def normalized_conv(self, x: str, conv: str, norm: str, stride: int) -> str:
        kernel = self.weights[f"{conv}.weight"].shape[-1]
        window = {"kernel_shape": [kernel] * 2, "strides": [stride] * 2, "pads": [kernel // 2] * 4}
        x = self.add("Conv", conv, x, f"{conv}.weight", **window)
        statistics = (f"{norm}.{part}" for part in ("weight", "bias", "running_mean", "running_var"))
        return self.add("BatchNormalization", norm, x, *statistics)

    def block(self, x: str, name: str, stride: int) -> str:
        y = self.normalized_conv(x, f"{name}.conv1", f"{name}.bn1", stride)
        y = self.normalized_conv(self.add("Relu", f"{name}.act1", y), f"{name}.conv2", f"{name}.bn2", 1)
        if stride > 1:
            x = self.normalized_conv(x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
        return self.add("Relu", f"{name}.act2", self.add("Add", f"{name}.add", y, x))


def resnet18(weights: dict[str, NDArray[Any]]) -> onnx.ModelProto:
    net = Builder(weights)
    x = net.add("Relu", "act1", net.normalized_conv("image", "conv1", "bn1", 2))
    x = net.add("MaxPool", "maxpool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for layer in range(1, 5):
        x = net.block(x, f"layer{layer}.0", 1 if layer == 1 else 2)
        x = net.block(x, f"layer{layer}.1", 1)
    x = net.add("Flatten", "flatten", net.add("GlobalAveragePool", "global_pool", x))
    net.add("Gemm", "logits", x, "fc.weight", "fc.bias", transB=1)
    used = [name for node in net.nodes for name in node.input if name in weights]
    graph = helper.make_graph(
        net.nodes,
        "resnet18",
        [helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, ["batch", 3, "height", "width"])],
        [helper.make_tensor_value_info("logits", onnx.TensorProto.FLOAT, ["batch", 1000])],
        [numpy_helper.from_array(weights[name], name) for name in used],
    )
    opsets = [helper.make_opsetid("", 17)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=8, producer_name="export_resnet18.py")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="the .onnx file to write")
    output = parser.parse_args().output
    model = resnet18(load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")))
    onnx.checker.check_model(model, full_check=True)
    onnx.save(model, output)


if __name__ == "__main__":
    main()
