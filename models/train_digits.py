"""Trains digits.onnx, a small convolutional classifier, and writes digit.png, a digit that it never saw.

The data is "Optical Recognition of Handwritten Digits" by E. Alpaydin and C. Kaynak (UCI Machine Learning
Repository, CC BY 4.0), as scikit-learn ships it: 1,797 digits of 8x8 pixels. Each is redrawn at 28x28 with
random size, slant and pen width, so that the model also reads a digit drawn in a paint program.
"""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from PIL import Image, ImageFilter
from sklearn.datasets import load_digits

Array = NDArray[Any]

SIDE, CANVAS = 28, 84
HELD_OUT, EPOCHS, BATCH = 297, 150, 50
# (channels, kernel, stride, padding). The last two span their whole input, as dense layers do.
LAYERS = [(16, 5, 2, 2), (32, 3, 2, 1), (40, 3, 2, 1), (40, 4, 1, 0), (10, 1, 1, 0)]
FAINTEST = 1e-3  # keeps a blank picture from dividing by zero

random = np.random.default_rng(0)


def enlarge(digit: Array) -> Image.Image:
    small = Image.fromarray(np.pad(digit * (255 / 16), 2).astype(np.uint8))
    return small.resize((CANVAS, CANVAS), Image.Resampling.BICUBIC)


def strokes(digit: Array) -> list[Image.Image]:
    """The digit as it was scanned, and as pens from broad to fine would have drawn it."""
    scan = enlarge(digit)
    ink = np.asarray(scan, np.float32)
    ridge = ink - np.asarray(scan.filter(ImageFilter.GaussianBlur(3)), np.float32)
    masks = [ink > 90, ink > 140, (ridge > 12) & (ink > 70), (ridge > 22) & (ink > 70)]
    return [scan, *(Image.fromarray(mask.astype(np.uint8) * 255) for mask in masks)]


def redraw(pens: list[Image.Image]) -> Array:
    angle, slant = random.normal(0, 0.13), random.normal(0, 0.15)
    zoom = random.uniform(0.7, 1.45) * np.array([random.uniform(0.85, 1.35), 1])
    turn = np.array([[np.cos(angle), slant - np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    matrix = zoom[:, None] * turn
    centre = np.full(2, CANVAS / 2)
    offset = centre - matrix @ (centre + random.normal(0, 4.5 * zoom[1], 2))
    picture = pens[random.integers(len(pens))].transform(
        (CANVAS, CANVAS), Image.Transform.AFFINE, np.column_stack([matrix, offset]).ravel().tolist()
    )
    pixels = np.asarray(picture.reduce(CANVAS // SIDE), np.float32) / 255
    return pixels + random.normal(0, random.uniform(0, 0.04), pixels.shape).astype(np.float32)


def ink_of(pictures: Array) -> Array:
    """Distance from the mean, scaled to 1: the same for any colours of pen and paper. Gives NHWC."""
    ink: Array = np.abs(pictures - pictures.mean((1, 2), keepdims=True))
    ink /= ink.max((1, 2), keepdims=True) + FAINTEST
    return ink[..., None]


class Conv:
    """A channels-last convolution that learns by Adam."""

    def __init__(self, inputs: int, outputs: int, kernel: int, stride: int, padding: int) -> None:
        self.kernel, self.stride, self.padding = kernel, stride, padding
        fan_in = inputs * kernel * kernel
        self.weights = random.normal(0, (2 / fan_in) ** 0.5, (fan_in, outputs)).astype(np.float32)
        self.bias = np.zeros(outputs, np.float32)
        self.moments = [(np.zeros_like(each), np.zeros_like(each)) for each in (self.weights, self.bias)]

    def forward(self, x: Array) -> Array:
        self.input = x
        padded = np.pad(x, [(0, 0), (self.padding,) * 2, (self.padding,) * 2, (0, 0)])
        windows = sliding_window_view(padded, (self.kernel,) * 2, (1, 2))[:, :: self.stride, :: self.stride]
        self.patches = windows.reshape(-1, len(self.weights))
        y: Array = self.patches @ self.weights + self.bias
        return y.reshape(*windows.shape[:3], -1)

    def input_gradient(self, gradient: Array) -> Array:
        count, side, _, channels = self.input.shape
        rows = gradient.reshape(-1, len(self.bias)) @ self.weights.T
        patches = rows.reshape(*gradient.shape[:3], channels, self.kernel, self.kernel)
        padded = np.zeros((count, side + 2 * self.padding, side + 2 * self.padding, channels), np.float32)
        span = gradient.shape[1] * self.stride
        for i, j in np.ndindex(self.kernel, self.kernel):
            padded[:, i : i + span : self.stride, j : j + span : self.stride] += patches[..., i, j]
        return padded[:, self.padding : self.padding + side, self.padding : self.padding + side]

    def learn(self, gradient: Array, rate: float) -> None:
        rows = gradient.reshape(-1, len(self.bias))
        slopes = self.patches.T @ rows, rows.sum(0)
        for value, slope, (mean, square) in zip((self.weights, self.bias), slopes, self.moments, strict=True):
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope * slope + 1e-16 - square)
            value -= rate * (mean / np.sqrt(square) + 0.05 * value)


def predict(layers: list[Conv], pictures: Array) -> Array:
    x = ink_of(pictures)
    for layer in layers:
        x = layer.forward(np.maximum(x, 0))
    odds: Array = np.exp(x - x.max(-1, keepdims=True)).reshape(len(x), -1)
    odds /= odds.sum(-1, keepdims=True)
    return odds


def train(digits: Array, labels: Array) -> list[Conv]:
    inputs = [1, *(layer[0] for layer in LAYERS)]
    layers = [Conv(count, *layer) for count, layer in zip(inputs, LAYERS, strict=False)]
    pens = [strokes(digit) for digit in digits]
    for epoch in range(EPOCHS):
        rate = 3e-3 * min((epoch + 1) / 5, 1 - epoch / EPOCHS)
        for batch in random.permutation(len(digits)).reshape(-1, BATCH):
            error = predict(layers, np.stack([redraw(pens[index]) for index in batch]))
            error -= np.eye(10, dtype=np.float32)[labels[batch]] * 0.98 + 0.002  # smoothed labels
            gradient = error[:, None, None, :] / BATCH
            for layer in layers[:0:-1]:
                below = layer.input_gradient(gradient) * (layer.input > 0)
                layer.learn(gradient, rate)
                gradient = below
            layers[0].learn(gradient, rate)
    return layers


def export(layers: list[Conv]) -> onnx.ModelProto:
    nodes = [
        helper.make_node("ReduceMean", ["image"], ["paper"], axes=[2, 3]),
        helper.make_node("Sub", ["image", "paper"], ["difference"]),
        helper.make_node("Abs", ["difference"], ["contrast"]),
        helper.make_node("ReduceMax", ["contrast"], ["strongest"], axes=[2, 3]),
        helper.make_node("Add", ["strongest", "faintest"], ["scale"]),
        helper.make_node("Div", ["contrast", "scale"], ["ink"]),
    ]
    weights: dict[str, Array] = {"faintest": np.array(FAINTEST, np.float32)}
    for index, layer in enumerate(layers):
        name = f"conv{index}"
        weights[f"{name}.weight"] = layer.weights.T.reshape(len(layer.bias), -1, layer.kernel, layer.kernel)
        weights[f"{name}.bias"] = layer.bias
        if index:
            nodes.append(helper.make_node("Relu", nodes[-1].output, [f"relu{index - 1}"]))
        operands = [nodes[-1].output[0], f"{name}.weight", f"{name}.bias"]
        strides, pads = [layer.stride] * 2, [layer.padding] * 4
        nodes.append(helper.make_node("Conv", operands, [name], strides=strides, pads=pads))
    nodes.append(helper.make_node("Flatten", nodes[-1].output, ["scores"]))
    nodes.append(helper.make_node("Softmax", ["scores"], ["probabilities"]))
    graph = helper.make_graph(
        nodes,
        "digits",
        [helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, ["batch", 1, SIDE, SIDE])],
        [helper.make_tensor_value_info("probabilities", onnx.TensorProto.FLOAT, ["batch", 10])],
        [numpy_helper.from_array(value, name) for name, value in weights.items()],
    )
    opsets = [helper.make_opsetid("", 17)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=8, producer_name="train_digits.py")


def main() -> None:
    data = load_digits()
    layers = train(data.images[:-HELD_OUT], data.target[:-HELD_OUT])
    digits, labels = data.images[-HELD_OUT:], data.target[-HELD_OUT:]
    pictures = np.stack([np.asarray(enlarge(digit).reduce(CANVAS // SIDE), np.float32) for digit in digits])
    right = predict(layers, pictures / 255).argmax(-1) == labels
    print(f"{right.sum()} of {HELD_OUT} held-out digits are read correctly")

    folder = Path(__file__).parent
    onnx.save(export(layers), folder / "digits.onnx")
    first_seven = digits[labels == 7][0]
    Image.fromarray(255 - np.asarray(enlarge(first_seven))).save(folder / "digit.png", optimize=True)


if __name__ == "__main__":
    main()
