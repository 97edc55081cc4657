"""Products and look-ups with narrow weights, against the same arithmetic in float64."""

import numpy as np
import pytest
from ml_dtypes import bfloat16, int4, uint4
from onnx import TensorProto

from harness import CPU_FLAGS, ORT, SYMBOLIC, Const, Default, Model, cli, node, op, rand

MICROSOFT = "com.microsoft"
ROUNDING = {np.float32: 1e-5, np.float16: 2**-10, bfloat16: 2**-7}


def check(model, expected, dtype=np.float32, **options):
    tolerance = ROUNDING[dtype]
    atol = tolerance * np.abs(expected).max(initial=0)
    return model.check(expected.astype(dtype), rtol=tolerance, atol=atol, **options)


def wide(array):
    return np.asarray(array).astype(np.float64)


def codes(*shape, bits=4, dtype=np.uint8, seed=0):
    low = -(1 << bits - 1) if np.dtype(dtype).name.startswith("int") else 0
    return rand(*shape, dtype=np.int32, low=low, high=low + (1 << bits), seed=seed).astype(dtype)


def pack(array, bits):
    """Along the last axis, with the first code in the lowest bits."""
    count = 8 // bits
    padded = np.pad(array, [(0, 0)] * (array.ndim - 1) + [(0, -array.shape[-1] % count)])
    groups = padded.reshape(*array.shape[:-1], -1, count)
    return (groups << bits * np.arange(count)).sum(-1).astype(np.uint8)


def dequantize(quantized, scales, zeros, block, axis):
    def spread(parameter):
        whole = np.broadcast_to(wide(parameter), scales.shape)
        return whole.take(np.arange(quantized.shape[axis]) // block, axis)

    return (wide(quantized) - spread(zeros)) * spread(scales)


def nbits(depth=80, columns=70, bits=4, block=32, zeros=None, dtype=np.float32):
    """The inputs after A, the attributes, and the matrix that they stand for."""
    blocks = -(-depth // block)
    quantized = codes(columns, blocks * block, bits=bits)
    scales = (rand(columns, blocks) / (1 << bits)).astype(dtype)
    points = {
        None: 1 << bits - 1,
        "packed": codes(columns, blocks, bits=bits, seed=1),
        "float": rand(columns, blocks, low=0, high=1 << bits, dtype=dtype),
    }[zeros]
    inputs = [pack(quantized, bits).reshape(columns, blocks, -1), scales]
    inputs += [pack(points, bits) if zeros == "packed" else points] if zeros else [None]
    attributes = {"K": depth, "N": columns, "bits": bits, "block_size": block, "domain": MICROSOFT}
    return inputs, attributes, dequantize(quantized, scales, points, block, 1)[:, :depth].T


def constants(arrays):
    return [None if each is None else Const(each) for each in arrays]


@pytest.mark.parametrize("zeros", [None, "packed", "float"])
@pytest.mark.parametrize("bits", [2, 4, 8])
def test_matmul_nbits_takes_any_number_of_rows(bits, zeros):
    inputs, attributes, matrix = nbits(300, bits=bits, zeros=zeros)
    first, *others = (rand(rows, 300) for rows in (1, 2, 3, 4, 7, 13, 50, 0))
    model = op("MatMulNBits", first, *constants(inputs), dims="M,300", **attributes)
    check(model, first @ matrix, sets=[({"x0": a}, [np.float32(a @ matrix)]) for a in others])


@pytest.mark.parametrize("rows", [(), (2, 1), (3, 170)])
@pytest.mark.parametrize(
    ("depth", "columns", "block"), [(1, 1, 16), (17, 15, 16), (96, 33, 48), (100, 64, 256), (1601, 17, 128)]
)
def test_matmul_nbits_takes_any_sizes(rows, depth, columns, block):
    inputs, attributes, matrix = nbits(depth, columns, block=block, zeros="packed")
    a, bias = rand(*rows, depth), rand(columns)
    check(op("MatMulNBits", a, *constants([*inputs, None, bias]), **attributes), a @ matrix + bias)


@pytest.mark.parametrize("rows", [1, 30])
@pytest.mark.parametrize("zeros", ["packed", "float"])
@pytest.mark.parametrize("dtype", [np.float16, bfloat16])
def test_matmul_nbits_takes_halves(dtype, zeros, rows):
    inputs, attributes, matrix = nbits(zeros=zeros, dtype=dtype)
    a, bias = rand(rows, 80, dtype=dtype), rand(70, dtype=dtype)
    model = op("MatMulNBits", a, *constants([*inputs, None, bias]), **attributes)
    check(model, wide(a) @ matrix + wide(bias), dtype)


@pytest.mark.parametrize(
    ("bits", "zeros"), [(4, None), (4, "packed"), (4, "float"), (8, "packed"), (2, None)]
)
def test_matmul_nbits_agrees_with_onnx_runtime(bits, zeros):
    inputs, attributes, _ = nbits(96, bits=bits, zeros=zeros)
    op("MatMulNBits", rand(2, 3, 96), *constants(inputs), **attributes).check(atol=1e-5)


@pytest.mark.parametrize("kind", [lambda array: array, Default])
def test_matmul_nbits_takes_weights_that_are_inputs(kind):
    inputs, attributes, matrix = nbits(zeros="packed")
    a, flat = rand(2, 80), [each.ravel() for each in inputs]
    model = op("MatMulNBits", a, *map(kind, flat), dims=SYMBOLIC, **attributes)
    check(model, a @ matrix, sets=[({"x2": -flat[1]}, [np.float32(a @ -matrix)])])


@pytest.mark.parametrize(("rows", "residual_rows"), [(1, 1), (6, 6), (60, 60), (1, 5)])
def test_a_bias_a_residual_and_an_activation_are_fused(rows, residual_rows):
    (b, scales, _), attributes, matrix = nbits(900)
    a, bias, residual = rand(rows, 900), rand(70), rand(residual_rows, 70)
    nodes = [
        node("MatMulNBits", "a b scales", "product", **attributes),
        node("Add", "product bias", "biased"),
        node("Add", "biased residual", "sum"),
        node("Relu", "sum", "y"),
    ]
    values = {"a": a, "b": Const(b), "scales": Const(scales), "bias": Const(bias), "residual": residual}
    model = Model(nodes, values, dims={"a": "M,900", "residual": "R,70"})
    assert check(model, np.maximum(a @ matrix + bias + residual, 0)).operators() == ["NarrowLinear"]


def test_a_factor_after_a_narrow_product_is_applied():
    (b, scales, _), attributes, matrix = nbits()
    nodes = [node("MatMulNBits", "a b scales", "product", **attributes), node("Mul", "product three", "y")]
    a = rand(2, 80)
    check(Model(nodes, {"a": a, "b": Const(b), "scales": Const(scales), "three": Const(3.0)}), a @ matrix * 3)


@pytest.mark.parametrize(
    ("changes", "fragment"),
    [
        ({"bits": 3}, "'bits' is 3"),
        ({"block_size": 24}, "'block_size' is 24"),
        ({"block_size": 0}, "'block_size' is 0"),
        ({"N": 2**62}, "'N'"),
        ({"N": 71}, "'B' has 3360 elements"),
        ({"K": 79}, "79"),
        ({"block_size": 16, "K": 96}, "'scales' has 210 elements"),
        ({"weight_prepacked": 1}, "weight_prepacked"),
    ],
)
def test_matmul_nbits_refuses_attributes_that_do_not_fit(changes, fragment):
    inputs, attributes, _ = nbits()
    op("MatMulNBits", rand(2, 80), *constants(inputs), **attributes | changes).refuses(fragment)


def test_matmul_nbits_refuses_group_indices():
    inputs, attributes, _ = nbits()
    groups = np.arange(80, dtype=np.int32) // 32
    op("MatMulNBits", rand(2, 80), *constants([*inputs, groups]), **attributes).refuses("g_idx")


def dequantized_product(quantized, scales, zeros, a, *, axis, block=32, product="MatMul", **attributes):
    parts = {"q": quantized, "s": scales} | ({} if zeros is None else {"z": zeros})
    nodes = [
        node("DequantizeLinear", list(parts), "w", axis=axis, block_size=block),
        node(product, "a w", "y", **attributes),
    ]
    return Model(nodes, {"a": a} | {name: Const(part) for name, part in parts.items()})


@pytest.mark.parametrize("rows", [1, 30])
@pytest.mark.parametrize("has_zeros", [False, True])
@pytest.mark.parametrize(("dtype", "bits"), [(int4, 4), (uint4, 4), (np.int8, 8), (np.uint8, 8)])
def test_weights_dequantized_in_blocks_stay_narrow(dtype, bits, has_zeros, rows):
    quantized, scales = codes(301, 37, bits=bits, dtype=dtype), rand(10, 37)
    zeros, a = codes(10, 37, bits=bits, dtype=dtype) if has_zeros else None, rand(rows, 301)
    expected = a @ dequantize(quantized, scales, zeros if has_zeros else 0, 32, 0)
    model = dequantized_product(quantized, scales, zeros, a, axis=0)
    assert check(model, expected).operators() == ["NarrowLinear"]


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_transposed_weights_dequantized_in_blocks_stay_narrow(dtype):
    quantized, zeros = codes(37, 75, dtype=int4), codes(37, 3, dtype=int4)
    scales, a = rand(37, 3, dtype=dtype), rand(3, 75, dtype=dtype)
    model = dequantized_product(quantized, scales, zeros, a, axis=-1, product="Gemm", transB=1)
    check(model, wide(a) @ dequantize(quantized, scales, zeros, 32, 1).T, dtype)
    assert "NarrowLinear" in model.operators()


@pytest.mark.parametrize("rows", [1, 30])
@pytest.mark.parametrize("transposed", [0, 1])
@pytest.mark.parametrize(
    ("dtype", "bits", "shape"), [(np.uint8, 8, ()), (np.int8, 8, (70,)), (int4, 4, (70,))]
)
def test_weights_dequantized_by_columns_stay_narrow(dtype, bits, shape, transposed, rows):
    quantized, zeros = codes(301, 70, bits=bits, dtype=dtype), codes(70, bits=bits, dtype=dtype)
    scales, zeros, a = rand(*shape) / 100, zeros if shape else np.array(zeros[0]), rand(rows, 301)
    options = {"axis": 1 - transposed, "block": None, "product": "Gemm", "transB": transposed}
    model = dequantized_product(quantized.T if transposed else quantized, scales, zeros, a, **options)
    assert check(model, a @ ((wide(quantized) - wide(zeros)) * scales)).operators() == ["NarrowLinear"]


@pytest.mark.parametrize(("axis", "block", "blocks"), [(1, 32, (64, 2)), (0, 8, (8, 64))])
def test_other_blocks_are_dequantized_at_load(axis, block, blocks):
    quantized, scales, a = codes(64, 64, dtype=int4), rand(*blocks), rand(2, 64)
    model = dequantized_product(quantized, scales, None, a, axis=axis, block=block)
    assert check(model, a @ dequantize(quantized, scales, 0, block, axis)).operators() == ["Linear"]


@pytest.mark.parametrize("rows", [1, 2, 5, 60])
@pytest.mark.parametrize("transposed", [0, 1])
@pytest.mark.parametrize("dtype", [np.float16, bfloat16])
def test_half_weights_stay_narrow(dtype, transposed, rows):
    a, b, c = (rand(*shape, dtype=dtype) for shape in [(rows, 803), (803, 67), (67,)])
    model = op("Gemm", a, Const(b.T if transposed else b), Const(c), transB=transposed)
    check(model, wide(a) @ wide(b) + wide(c), dtype)
    assert model.operators() == ["Cast", "NarrowLinear", "Narrow"]


@pytest.mark.parametrize(("outputs", "operators"), [("y", ["NarrowLinear"]), ("y w", ["Linear"])])
def test_a_cast_weight_stays_narrow_unless_something_else_reads_it(outputs, operators):
    a, b = rand(2, 3, 200), rand(200, 100, dtype=np.float16)
    nodes = [node("Cast", "b", "w", to=TensorProto.FLOAT), node("MatMul", "a w", "y")]
    model = Model(nodes, {"a": a, "b": Const(b)}, outputs=outputs).check(atol=2e-5)
    assert model.operators() == operators


def needs(*flags):
    return pytest.mark.skipif(CPU_FLAGS.isdisjoint(flags), reason=f"this CPU has no {' or '.join(flags)}")


def rounded_to_bytes(a, block):
    starts = np.arange(0, a.shape[1], block)
    scales = (np.maximum.reduceat(abs(a), starts, 1) / np.float32(127)).repeat(block, 1)[:, : a.shape[1]]
    return wide(np.rint(a / scales)) * scales


@needs("avx512_vnni", "asimddp")
@pytest.mark.parametrize("zeros", [None, "packed", "float"])
@pytest.mark.parametrize("bits", [2, 4, 8])
@pytest.mark.parametrize(
    ("rows", "depth", "columns", "block"), [(1, 301, 70, 32), (6, 3, 5, 16), (503, 200, 97, 128)]
)
def test_accuracy_level_4_rounds_each_block_of_a_to_int8(rows, depth, columns, block, bits, zeros):
    inputs, attributes, matrix = nbits(depth, columns, bits, block, zeros)
    a, bias = rand(rows, depth), rand(columns)
    model = op("MatMulNBits", a, *constants([*inputs, None, bias]), accuracy_level=4, **attributes)
    np.testing.assert_allclose(model.run()[0], rounded_to_bytes(a, block) @ matrix + bias, atol=2e-5)
    np.testing.assert_allclose(model.run("--no-optimize")[0], a @ matrix + bias, atol=2e-5)


@pytest.mark.parametrize("level", [0, 4])
@pytest.mark.parametrize("rows", [4, 30])
def test_nan_and_infinity_stay_in_their_rows_and_do_not_turn_finite(rows, level):
    inputs, attributes, _ = nbits()
    a = np.zeros((rows, 80), np.float32)
    a[0, 3], a[1, 79], a[2] = np.nan, np.inf, 1e-42
    (y,) = op("MatMulNBits", a, *constants(inputs), accuracy_level=level, **attributes).run()
    assert not np.isfinite(y[:2]).any()
    np.testing.assert_allclose(y[2:], 0, atol=1e-38)


@needs("avx512_bf16")
@pytest.mark.parametrize("kind", [Const, Default])
@pytest.mark.parametrize(
    ("rows", "depth", "columns", "rounds_a"),
    [
        (5, 300, 64, True),
        (500, 202, 97, True),
        (13, 1000, 17, True),
        (4, 300, 70, False),
        (30, 301, 70, False),
    ],
)
def test_bfloat16_precision_rounds_the_factors_and_nothing_else(rows, depth, columns, rounds_a, kind):
    a, b, bias, residual = rand(rows, depth), rand(depth, columns), rand(columns), rand(rows, columns)
    nodes = [node("Gemm", "a b bias", "p"), node("Add", "p residual", "sum"), node("Relu", "sum", "y")]
    model = Model(nodes, {"a": a, "b": Const(b), "bias": kind(bias), "residual": residual})
    product = wide(a.astype(bfloat16) if rounds_a else a) @ wide(b.astype(bfloat16))
    for threads in 1, 2:
        (y,) = model.run(
            "--precision", "bf16", "--threads", threads, **{"bias": bias} if kind is Default else {}
        )
        np.testing.assert_allclose(y, np.maximum(product + bias + residual, 0), atol=1e-4)


@pytest.mark.parametrize(
    ("isa", "flags"),
    [
        (None, ""),
        (None, "--precision f32"),
        ("scalar", "--precision bf16"),
        (None, "--precision bf16 --no-optimize"),
    ],
)
def test_products_are_otherwise_float32(isa, flags):
    a, b = rand(8, 200), rand(200, 100)
    (y,) = op("MatMul", a, Const(b)).run(*flags.split(), isa=isa)
    np.testing.assert_allclose(y, wide(a) @ b, atol=2e-5)


def test_an_unknown_precision_is_bad_usage():
    assert "f32 bf16" in cli("model.onnx", "--precision", "f16", code=2).stderr


def gather(data, indices, scales, zeros, kind=Const, **attributes):
    rest = [kind(each) for each in (scales, zeros) if each is not None]
    return op("GatherBlockQuantized", kind(data), indices, *rest, domain=MICROSOFT, **attributes)


@pytest.mark.parametrize("has_zeros", [False, True])
@pytest.mark.parametrize("dtype", [int4, uint4])
@pytest.mark.parametrize(("gather_axis", "quantize_axis"), [(0, 2), (0, 1), (1, 0), (1, 1), (-1, -1), (2, 0)])
def test_gather_block_quantized_takes_any_axes(gather_axis, quantize_axis, dtype, has_zeros):
    data, indices = codes(17, 19, 35, dtype=dtype), np.int32([[16, 0, -1], [3, 3, -17]])
    shape = list(data.shape)
    shape[quantize_axis] = -(-shape[quantize_axis] // 16)
    scales, zeros = rand(*shape), codes(*shape, dtype=dtype) if has_zeros else None
    expected = dequantize(data, scales, zeros if has_zeros else 0, 16, quantize_axis)
    axes = {"gather_axis": gather_axis, "quantize_axis": quantize_axis, "block_size": 16}
    check(gather(data, indices, scales, zeros, **axes), expected.take(indices, gather_axis)).check(ORT)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("has_zeros", [False, True])
@pytest.mark.parametrize("bits", [2, 4, 8])
def test_gather_block_quantized_unpacks_bytes(bits, has_zeros, dtype):
    data, zeros, scales = codes(9, 48, bits=bits), codes(9, 3, bits=bits), rand(9, 3, dtype=dtype)
    expected = dequantize(data, scales, zeros if has_zeros else 1 << bits - 1, 16, 1)[[8, 1]]
    packed_zeros = pack(zeros, bits) if has_zeros else None
    model = gather(pack(data, bits), [8, 1], scales, packed_zeros, bits=bits, block_size=16)
    check(model, expected, dtype).check(ORT, rtol=ROUNDING[dtype])


@pytest.mark.parametrize("scale_type", [np.float32, np.float16])
@pytest.mark.parametrize("indices", [np.int64([64, 1]), Const([64, 1])], ids=["run", "folded"])
@pytest.mark.parametrize("readers", [1, 2])
def test_a_large_table_of_nibbles_gives_the_same_rows_to_each_reader(readers, indices, scale_type):
    data, scales = codes(65, 79, dtype=int4), rand(65, 5, dtype=scale_type)
    nodes = [
        node("GatherBlockQuantized", "data indices scales", f"y{i}", domain=MICROSOFT, block_size=16)
        for i in range(readers)
    ]
    model = Model(nodes, {"data": Const(data), "indices": indices, "scales": Const(scales)})
    model.check(ORT, rtol=ROUNDING[scale_type])


def test_gather_block_quantized_gives_zeros_for_an_index_out_of_range():
    data, scales = codes(4, 16, dtype=int4), rand(4, 1, dtype=bfloat16)
    model = gather(data, [4, 2, -5], scales, None, kind=lambda array: array, block_size=16)
    check(model, wide(data[2]) * wide(scales[2]) * [[0], [1], [0]], bfloat16)


@pytest.mark.parametrize(
    ("attributes", "fragment"),
    [({"block_size": 16}, "input 2"), ({"block_size": 0}, "'block_size'"), ({"bits": 8}, "'bits'")],
)
def test_gather_block_quantized_refuses_attributes_that_do_not_fit(attributes, fragment):
    gather(codes(4, 32, dtype=int4), [0], rand(4, 1), None, **attributes).refuses(fragment)
