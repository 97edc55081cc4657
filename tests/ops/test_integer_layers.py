"""The integer kernels, on shapes that reach each tile and layout, and the rewrites that lead to them.

Scales are powers of two, so that float32 is exact, ties are common, and ONNX Runtime on the nodes as they are
written must be matched to the bit.
"""

import numpy as np
import pytest
from onnx import TensorProto

from harness import DYNAMIC, ORT, Const, Model, node, op, rand

EXACT = {"rtol": 0, "atol": 0}
SAME = {"pads": [1, 1, 1, 1]}


def codes(*shape, dtype="u1", seed=0):
    return rand(*shape, dtype=dtype, low=np.iinfo(dtype).min, high=np.iinfo(dtype).max + 1, seed=seed)


@pytest.mark.parametrize(
    ("a_type", "b_type", "b_zero"), [("u1", "i1", 0), ("i1", "u1", 7), ("u1", "u1", 128)]
)
@pytest.mark.parametrize(
    ("rows", "depth", "columns"), [(1, 5, 3), (49, 64, 16), (27, 12, 32), (8, 30, 47), (500, 8, 130)]
)
def test_products_are_exact(rows, depth, columns, a_type, b_type, b_zero):
    a, b = codes(rows, depth, dtype=a_type), codes(depth, columns, dtype=b_type)
    model = op("MatMulInteger", a, Const(b), np.array(9, a_type), Const(np.array(b_zero, b_type)))
    model.check(np.int32((np.int64(a) - 9) @ (np.int64(b) - b_zero)))


CONVOLUTIONS = {
    "planes": ((2, 3, 23, 37), (8, 3, 3, 3), {"strides": [2, 2], **SAME}),
    "one channel": ((1, 1, 9, 9), (5, 1, 5, 5), {"pads": [2, 1, 0, 3]}),
    "in place": ((2, 8, 9, 7), (70, 8, 3, 2), {}),
    "bands": ((1, 16, 50, 31), (32, 16, 3, 3), SAME),
    "dilated": ((1, 6, 9, 9), (4, 6, 3, 3), {"dilations": [2, 2], **SAME}),
    "pointwise": ((2, 24, 5, 5), (16, 24, 1, 1), {}),
    "strided pointwise": ((1, 8, 7, 7), (8, 8, 1, 1), {"strides": [2, 2]}),
    "groups": ((1, 6, 5, 5), (9, 2, 3, 3), {"group": 3, **SAME}),
    "line": ((2, 5, 300), (7, 5, 4), {"pads": [2, 1]}),
    "volume": ((2, 4, 5, 4, 6), (3, 4, 2, 3, 3), {"pads": [1] * 6}),
    "narrow depthwise": ((2, 8, 5, 603), (8, 1, 3, 3), {"group": 8, **SAME}),
    "wide depthwise": ((1, 150, 6, 33), (150, 1, 3, 3), {"group": 150, "strides": [2, 2], **SAME}),
    "large depthwise": ((1, 32, 9, 9), (32, 1, 5, 5), {"group": 32, "dilations": [2, 2], "pads": [4] * 4}),
    "depthwise line": ((2, 16, 40), (16, 1, 7), {"group": 16, "pads": [6, 0]}),
    "depthwise volume": ((2, 3, 4, 4, 4), (3, 1, 3, 3, 3), {"group": 3, "pads": [1] * 6}),
}


@pytest.mark.parametrize(("w_type", "w_zero"), [("i1", 0), ("u1", 100)])
@pytest.mark.parametrize("name", CONVOLUTIONS)
def test_convolutions_are_exact(name, w_type, w_zero):
    x_shape, w_shape, options = CONVOLUTIONS[name]
    x, w = codes(*x_shape), codes(*w_shape, dtype=w_type)
    (sums,) = op("Conv", np.float32(x) - 77, np.float32(w) - w_zero, **options).run("--no-optimize")
    zeros = Const(np.uint8(77)), Const(np.array(w_zero, w_type))
    op("ConvInteger", x, Const(w), *zeros, **options).check(np.int32(sums))
    bias, scales = rand(len(w), dtype="i4"), np.float32(2.0 ** -(9 + np.arange(len(w)) % 3))
    along = (-1,) + (1,) * (x.ndim - 2)
    y = np.clip(np.rint((sums + bias.reshape(along)) * scales.reshape(along)) + 101, 0, 255)
    inputs = x, 1.0, zeros[0], Const(w), Const(scales), zeros[1], 1.0, np.uint8(101), Const(bias)
    op("QLinearConv", *inputs, **options).check(np.uint8(y), **EXACT)


@pytest.mark.parametrize("dtype", ["u1", "i1"])
def test_requantizing_rounds_ties_to_even_before_the_zero_point(dtype):
    a, one = np.array([[1], [3], [5], [127]], dtype), np.array(1, dtype)
    model = op("QLinearMatMul", a, 0.5, one - 1, Const(np.int8([[1, 100]])), 1.0, np.int8(0), 1.0, one)
    top = np.iinfo(dtype).max
    model.check(np.array([[1, 51], [3, min(151, top)], [3, min(251, top)], [65, top]], dtype), **EXACT)


@pytest.mark.parametrize(
    "options", [{"strides": [2, 2], **SAME}, {"strides": [3, 2], "ceil_mode": 1}, {"dilations": [2, 2]}]
)
def test_bytes_are_pooled(options):
    op("MaxPool", codes(2, 19, 9, 10), kernel_shape=[3, 3], **options).check(**EXACT)


class Graph:
    """Builds a QDQ graph. Each method adds nodes, and returns the name of their result."""

    def __init__(self, dtype="u1"):
        self.nodes, self.values, self.dtype = [], {}, dtype

    def value(self, value):
        name = f"v{len(self.values)}"
        self.values[name] = value
        return name

    def add(self, name, *inputs, **attributes):
        inputs = [each if isinstance(each, str) else self.value(Const(each)) for each in inputs]
        self.nodes.append(node(name, inputs, f"n{len(self.nodes)}", **attributes))
        return self.nodes[-1].output[0]

    def round(self, x, step=2.0**-4, zero=67):
        code = np.float32(step), np.array(zero, self.dtype)
        return self.add("DequantizeLinear", self.add("QuantizeLinear", x, *code), *code)

    def input(self, *shape, **code):
        return self.round(self.value(rand(*shape, low=-4, high=4, seed=len(self.values))), **code)

    def weight(self, *shape, axis=0):
        scales = np.float32(2.0 ** -(8 + np.arange(shape[axis]) % 2))
        return self.add("DequantizeLinear", codes(*shape, dtype="i1"), scales, axis=axis)

    def conv(self, x=None, bias_step=2.0**-12, axis=0):
        scales = np.float32(bias_step * 2.0 ** -(np.arange(8) % 2))
        bias = self.add("DequantizeLinear", rand(8, dtype="i4") * 16, scales, axis=0)
        return self.add("Conv", x or self.input(2, 8, 6, 5), self.weight(8, 8, 3, 3, axis=axis), bias, **SAME)

    def expect(self, operators):
        found = Model(self.nodes, self.values).check(**EXACT).operators()
        assert sorted(each.replace("izeLinear", "") for each in found) == sorted(operators.split())


def resized(g, mode):
    return g.round(g.add("Resize", g.input(1, 4, 3, 3), "", np.float32([1, 1, 2, 2]), mode=mode))


def averaged(g, **options):
    return g.round(g.add("AveragePool", g.input(2, 8, 6, 5), kernel_shape=[2, 2], **SAME, **options))


def halves(g):
    g.add("Split", g.input(2, 8, 3), axis=1, num_outputs=2)
    g.nodes[-1].output.append("second")
    return g.round(g.add("Add", *map(g.round, g.nodes[-1].output)))


def shared(g):
    sums = g.conv()
    return g.round(sums), g.add("Neg", sums)


REGIONS = {
    "conv": ("QuantizedConv", lambda g: g.round(g.conv())),
    "bias in a scale of its own": ("QuantizedConv", lambda g: g.round(g.conv(bias_step=2.0**-9))),
    "relu": ("QuantizedConv", lambda g: g.round(g.add("Relu", g.conv()))),
    "clip": ("QuantizedConv", lambda g: g.round(g.add("Clip", g.conv(), np.float32(-1), np.float32(2.1)))),
    "leaky": ("QuantizedConv", lambda g: g.round(g.add("LeakyRelu", g.conv(), alpha=0.125))),
    "steep leaky": ("QuantizedConv Quant", lambda g: g.round(g.add("LeakyRelu", g.conv(), alpha=2.0))),
    "float residual": (
        "QuantizedConv Quant",
        lambda g: g.round(g.add("Add", g.conv(), np.float32(codes(2, 8, 6, 5)) / 64)),
    ),
    "shared sums": ("QuantizedConv Quant Neg", shared),
    "scales along the inputs": ("Dequant Conv Quant", lambda g: g.round(g.conv(axis=1))),
    "matmul": (
        "QuantizedMatMul",
        lambda g: g.round(g.add("MatMul", g.input(2, 3, 9), g.weight(9, 5, axis=1))),
    ),
    "gemm": (
        "QuantizedMatMul",
        lambda g: g.round(g.add("Gemm", g.input(3, 9), g.weight(5, 9), np.float32(range(5)), transB=1)),
    ),
    "scaled gemm": (
        "Dequant Gemm Quant",
        lambda g: g.round(g.add("Gemm", g.input(3, 9), g.weight(9, 5, axis=1), alpha=0.5)),
    ),
    "add": (
        "Quant QLinearAdd",
        lambda g: g.round(g.add("Add", g.input(3, 70), g.input(70, step=0.125)), 0.25),
    ),
    "mul": ("Quant QLinearMul", lambda g: g.round(g.add("Mul", g.input(3, 70), g.input(3, 1, zero=9)))),
    "add and relu": (
        "Quant QLinearAdd LookUpBytes",
        lambda g: g.round(g.add("Relu", g.add("Add", g.input(70), g.input(70))), 0.125),
    ),
    "table": ("LookUpBytes", lambda g: g.round(g.add("Mul", g.add("Abs", g.input(5000)), np.float32(0.75)))),
    "pool": ("QuantizedConv MaxPool", lambda g: g.round(g.add("MaxPool", g.conv(), kernel_shape=[2, 2]))),
    "movement": (
        "Transpose Flatten",
        lambda g: g.round(g.add("Flatten", g.add("Transpose", g.input(2, 3, 4)))),
    ),
    "concat": (
        "Quant QuantizedConv LookUpBytes Concat",
        lambda g: g.round(g.add("Concat", g.conv(), g.input(2, 3, 6, 5, step=0.5), axis=1)),
    ),
    "global average": (
        "QuantizedAveragePool",
        lambda g: g.round(g.add("GlobalAveragePool", g.input(2, 520, 32, 16))),
    ),
    "average": ("QuantizedConv", lambda g: averaged(g, count_include_pad=1, strides=[2, 1])),
    "average of the inside": ("QuantizedAveragePool", averaged),
    "nearest": ("Resize", lambda g: resized(g, "nearest")),
    "linear": ("QuantizedResize", lambda g: resized(g, "linear")),
    "resized into a concat": (
        "Quant QuantizedResize Concat",
        lambda g: g.round(g.add("Concat", resized(g, "linear"), g.input(1, 3, 6, 6), axis=1)),
    ),
    "split": ("Split QLinearAdd", halves),
}


@pytest.mark.parametrize("dtype", ["u1", "i1"])
@pytest.mark.parametrize("name", REGIONS)
def test_regions_stay_in_bytes(name, dtype):
    operators, build = REGIONS[name]
    graph = Graph(dtype)
    build(graph)
    graph.expect(f"Quant {operators} Dequant")


BLENDS = {
    "thirds and sixths": ("AveragePool", (2, 70, 6, 7), {"kernel_shape": [3, 3], **SAME}),
    "overhanging": ("AveragePool", (1, 5, 8, 9), {"kernel_shape": [3, 2], "strides": [2, 2], "ceil_mode": 1}),
    "dilated": ("AveragePool", (1, 3, 7, 7), {"kernel_shape": [3, 2], "dilations": [2, 3], **SAME}),
    "line": ("AveragePool", (2, 3, 30), {"kernel_shape": [4], "auto_pad": "SAME_UPPER"}),
    "global": ("GlobalAveragePool", (2, 70, 2, 3, 2), {}),
    "channels": ("Resize", (2, 70, 3, 5), {"scales": [1, 1, 2, 4], "mode": "linear"}),
    "planes": ("Resize", (2, 2, 8, 37), {"scales": [1, 1, 0.5, 2], "mode": "linear"}),
    "one axis": ("Resize", (2, 9, 8, 3), {"scales": [1, 1, 2, 1], "mode": "linear"}),
    "cubic": (
        "Resize",
        (1, 9, 4, 5),
        {"scales": [1, 1, 0.5, 2], "mode": "cubic", "coordinate_transformation_mode": "asymmetric"},
    ),
}


def blended(name, shape, options, step=2.0**-4):
    g, options = Graph(), dict(options)
    scales = ["", np.float32(options.pop("scales"))] if name == "Resize" else []
    g.round(g.add(name, g.input(*shape), *scales, **options), step, 50)
    return Model(g.nodes, g.values, dims=DYNAMIC).check(**EXACT)


@pytest.mark.parametrize("step", [2.0**-4, 2.0**-6], ids=["ties", "saturating"])
@pytest.mark.parametrize("name", BLENDS)
def test_weighted_sums_go_from_bytes_to_bytes(name, step):
    assert any(
        kernel.startswith(("resample_bytes", "average_pixels"))
        for kernel in blended(*BLENDS[name], step).kernels()
    )


@pytest.mark.parametrize("scales", [[1, 1, 2, 2, 2], [1, 1, 1, 1, 1]], ids=["three axes", "none"])
def test_a_resize_is_rounded_once(scales):
    assert (
        "QuantizedResize"
        in blended("Resize", (1, 2, 3, 4, 5), {"scales": scales, "mode": "linear"}).operators()
    )


@pytest.mark.parametrize(
    ("operators", "scale"),
    [
        ("QuantizedMatMul", rand(20, low=0.001, high=0.01)),
        ("MatMulInteger Cast Mul Add Relu", rand(7, 1) / 99),
    ],
)
def test_dynamic_quantization_is_one_layer(operators, scale):
    nodes = [
        node("DynamicQuantizeLinear", "x", "q step zero"),
        node("Mul", "step scale", "both"),
        node("MatMulInteger", "q w zero", "sums"),
        node("Cast", "sums", "real", to=TensorProto.FLOAT),
        node("Mul", "real both", "product"),
        node("Add", "b product", "biased"),
        node("Relu", "biased", "y"),
    ]
    values = {
        "x": rand(2, 7, 12),
        "scale": Const(scale),
        "w": Const(codes(12, 20, dtype="i1")),
        "b": Const(rand(20)),
    }
    assert Model(nodes, values).check(atol=1e-5).operators()[2:] == operators.split()


def microsoft(name, *inputs, **attributes):
    names = ["" if value is None else f"x{index}" for index, value in enumerate(inputs)]
    values = {each: value for each, value in zip(names, inputs, strict=True) if each}
    return Model([node(name, names, "y", domain="com.microsoft", **attributes)], values)


@pytest.mark.parametrize("weights", [lambda b: b, Const], ids=["fed", "constant"])
@pytest.mark.parametrize("result", [(), (8.0, np.uint8(99))], ids=["floats", "bytes"])
@pytest.mark.parametrize("bias", [rand(5, dtype="i4"), rand(3, 1, dtype="i4")], ids=["columns", "rows"])
def test_qgemm(bias, result, weights):
    a, b = (codes(6, 3), 0.5, np.uint8(120)), (weights(codes(5, 6, dtype="i1")), 0.125, np.int8(0))
    microsoft("QGemm", *a, *b, bias, *result, transA=1, transB=1, alpha=0.5).check(**EXACT)


@pytest.mark.parametrize("batch", [(), (2,)])
def test_products_with_float_results(batch):
    b, scales, zeros = Const(codes(*batch, 8, 5)), np.float32(0.01), np.uint8(125)
    microsoft("MatMulIntegerToFloat", codes(2, 3, 8), b, 0.1, scales, np.uint8(7), zeros, rand(5)).check(
        atol=1e-5
    )
    microsoft("DynamicQuantizeMatMul", rand(2, 3, 8), b, scales, zeros, rand(5)).check(atol=1e-5)


@pytest.mark.parametrize("dtype", ["u1", "i1"])
@pytest.mark.parametrize("name", ["QLinearAdd", "QLinearMul"])
def test_arithmetic_on_bytes(name, dtype):
    a, b, zero = codes(3, 40, dtype=dtype), codes(40, dtype=dtype), np.array(20, dtype)
    microsoft(name, a, 0.125, zero, b, 0.0625, zero - 9, 0.5, zero).check(**EXACT)


def test_qgemm_needs_both_a_scale_and_a_zero_point():
    microsoft("QGemm", codes(2, 2), 1.0, np.uint8(0), codes(2, 2), 1.0, np.uint8(0), None, 1.0).refuses(
        "not both"
    )


IMAGE, CODE = (codes(2, 3, 6, 5), Const(0.0625), Const(np.uint8(120))), (Const(0.03125), Const(np.uint8(30)))


@pytest.mark.parametrize(
    ("name", "inputs", "attributes", "operators"),
    [
        ("Sigmoid", (*IMAGE, *CODE), {}, "LookUpBytes"),
        ("LeakyRelu", (*IMAGE, *CODE), {"alpha": 0.25}, "LookUpBytes"),
        ("Concat", (*CODE, *IMAGE, codes(2, 3, 1, 5), *CODE), {"axis": 2}, "LookUpBytes Concat"),
        ("GlobalAveragePool", (*IMAGE, *CODE), {"channels_last": 0}, "QuantizedAveragePool"),
        (
            "GlobalAveragePool",
            (*IMAGE, *CODE),
            {"channels_last": 1},
            "Transpose QuantizedAveragePool Transpose",
        ),
        ("AveragePool", (*IMAGE, *CODE), {"kernel_shape": [3, 3], **SAME}, "QuantizedAveragePool"),
        (
            "AveragePool",
            (*IMAGE, *CODE),
            {"kernel_shape": [2, 3], "channels_last": 1, **SAME},
            "Transpose QuantizedAveragePool Transpose",
        ),
        ("Softmax", (*IMAGE, 2.0**-8, np.uint8(0)), {"axis": 1, "opset": 13}, None),
        ("Softmax", (*IMAGE, 2.0**-8, np.uint8(0)), {"axis": 2, "opset": 11}, None),
        ("Softmax", (*IMAGE, 2.0**-8, np.uint8(0)), {"opset": 11}, None),
        ("Where", (rand(5) > 0, *IMAGE, codes(6, 1), *CODE, *CODE), {}, None),
    ],
)
def test_standard_operators_between_codes(name, inputs, attributes, operators):
    # Softmax is not exact in float32, and ONNX Runtime has tables of its own for it.
    model = microsoft(f"QLinear{name}", *inputs, **attributes).check(rtol=0, atol=name == "Softmax")
    assert model.operators() == (operators or f"QLinear{name}").split()


@pytest.mark.parametrize(
    ("name", "inputs", "attributes", "cause"),
    [
        ("Concat", (*CODE, *IMAGE, codes(2, 3, 6, 5)), {"axis": 0}, "a scale"),
        ("Concat", (*CODE, rand(2), *CODE), {"axis": 0}, "float32"),
        ("Sigmoid", (*IMAGE, rand(2), np.uint8(0)), {}, "[2]"),
    ],
)
def test_standard_operators_between_codes_refuse(name, inputs, attributes, cause):
    microsoft(f"QLinear{name}", *inputs, **attributes).refuses(cause)


def test_a_table_has_every_byte():
    x = np.arange(600).astype(np.uint8)
    y = np.clip(np.rint((x - 100.0) * np.where(x < 100, 0.75, 1)) + 90, 0, 255)
    code = Const(1.0), Const(np.uint8(100)), Const(1.0), Const(np.uint8(90))
    microsoft("QLinearLeakyRelu", x, *code, alpha=0.75).check(np.uint8(y))


@pytest.mark.parametrize("given", [Const, lambda each: each], ids=["constant", "fed"])
@pytest.mark.parametrize(("dtype", "shape"), [("i1", (2,)), ("u1", (2, 20))], ids=["directions", "columns"])
def test_a_quantized_lstm_is_that_of_its_real_weights(dtype, shape, given):
    check_quantized_lstm(5, dtype, shape, given, 1e-5, 0.01)


@pytest.mark.parametrize("dtype", ["u1", "i1"])
def test_a_large_quantized_lstm_rounds_its_state_to_16_bits(dtype):
    check_quantized_lstm(128, dtype, (2, 512), Const, 1e-4, 0.05)


def check_quantized_lstm(hidden, dtype, shape, given, error, peer_error):
    x, rest = (
        rand(6, 4, 7),
        (Const(rand(2, 8 * hidden)), np.int32([6, 2, 5, 6]), rand(2, 4, hidden), None, None),
    )
    weights, parameters, real = [], [], []
    for depth in 7, hidden:
        weights.append(codes(2, depth, 4 * hidden, dtype=dtype) // 2)
        scale, zero = (
            rand(*shape, low=0.002, high=0.005, seed=depth),
            np.full(shape, 64 * (dtype == "u1"), dtype),
        )
        parameters += [scale, zero]
        real.append(
            (np.float32(weights[-1]).swapaxes(1, 2) - zero.reshape(2, -1, 1)) * scale.reshape(2, -1, 1)
        )
    options = {"outputs": 3, "direction": "bidirectional", "hidden_size": hidden}
    plain = op("LSTM", x, *real, *rest, **options)
    inputs = x, *map(given, weights), *rest, *map(given, parameters)
    model = op("DynamicQuantizeLSTM", *inputs, domain="com.microsoft", **options)
    model.check(*ORT(plain.proto, plain.feeds), atol=error)
    model.check(atol=peer_error)  # ONNX Runtime rounds X and the state to bytes too


@pytest.mark.parametrize(
    ("name", "inputs", "attributes", "cause"),
    [
        (
            "DynamicQuantizeLSTM",
            (rand(1, 1, 3), codes(1, 3, 8), codes(1, 2, 8), *[None] * 5, *[rand(1, 7), codes(1)] * 2),
            {},
            "[1,7]",
        ),
        (
            "DynamicQuantizeLSTM",
            (rand(1, 1, 3), codes(1, 8, 3), codes(1, 2, 8), *[None] * 5, *[rand(1), codes(1)] * 2),
            {},
            "[1,8,3]",
        ),
        ("QAttention", (codes(1, 2, 3), codes(3, 6), rand(6), 1.0, rand(5)), {"num_heads": 1}, "[5]"),
        (
            "QEmbedLayerNormalization",
            (
                *[np.int32([[0]])] * 2,
                *[codes(1, 4)] * 3,
                *[codes(4)] * 2,
                None,
                1.0,
                1.0,
                None,
                1.0,
                1.0,
                *[np.uint8(0)] * 5,
            ),
            {},
            "needs a scale",
        ),
    ],
)
def test_quantized_layers_refuse_codes_that_do_not_fit(name, inputs, attributes, cause):
    microsoft(name, *inputs, **attributes).refuses(cause)


@pytest.mark.parametrize("dtype", ["u1", "i1"])
def test_a_batch_of_products_is_one_layer(dtype):
    a, b = codes(2, 3, 7, 10, dtype=dtype), codes(2, 3, 10, 69, dtype=dtype)
    model = op("MatMulInteger", a, b, np.array(3, dtype), np.array(5, dtype))
    assert "integer_product" in model.check((np.int32(a) - 3) @ (np.int32(b) - 5)).kernels()
