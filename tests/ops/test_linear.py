"""MatMul and Gemm, against numpy in float64."""

import numpy as np
import pytest

from harness import DYNAMIC, Const, Model, node, op, rand


def product(a, b):
    return (a.astype(np.float64) @ b.astype(np.float64)).astype(a.dtype)


@pytest.mark.parametrize("weights", [lambda b: b, Const], ids=["fed", "constant"])
@pytest.mark.parametrize(
    ("a", "b"),
    [
        ((5,), (5,)),
        ((5,), (5, 70)),
        ((7, 5), (5,)),
        ((5,), (2, 5, 3)),
        ((2, 3, 4, 5), (5, 17)),
        ((3, 1, 4, 5), (2, 5, 6)),
        ((4, 1, 5), (4, 5, 33)),
        ((130, 300), (300, 290)),
        ((3, 0), (0, 4)),
        ((0, 3), (3, 4)),
    ],
)
def test_matmul_broadcasts_as_numpy_does(a, b, weights):
    a, b = rand(*a), rand(*b, seed=1)
    op("MatMul", a, weights(b)).check(product(a, b), atol=2e-5)


@pytest.mark.parametrize("dtype", [np.float16, np.float64, np.int32, np.int64, np.uint32, np.uint64])
def test_matmul_takes_each_type(dtype):
    a, b = rand(2, 3, 9, dtype=dtype), rand(9, 4, dtype=dtype)
    op("MatMul", a, Const(b)).check(product(a, b), rtol=1e-3 if dtype == np.float16 else 1e-12)


def test_int64_products_are_exact_and_wrap():
    a, b = np.array([[2**40 + 1, 2**62]]), np.array([[2**20 + 1], [4]])
    op("MatMul", a, b).check(np.array([[(2**40 + 1) * (2**20 + 1)]]))


def test_matmul_reads_transposed_operands():
    a, b = rand(2, 9, 3, 8), rand(2, 7, 3, 8)
    nodes = [
        node("Transpose", "a", "left", perm=[0, 2, 1, 3]),
        node("Transpose", "b", "right", perm=[0, 2, 3, 1]),
        node("MatMul", "left right", "y"),
    ]
    Model(nodes, {"a": a, "b": b}).check(product(a.transpose(0, 2, 1, 3), b.transpose(0, 2, 3, 1)))


@pytest.mark.parametrize("c", [None, (), (1,), (6,), (1, 6), (4, 1), (4, 6)])
@pytest.mark.parametrize(("flip", "alpha", "beta"), [(0, 1.0, 1.0), (1, 0.5, -2.0)])
def test_gemm_scales_and_broadcasts(c, flip, alpha, beta):
    a, b, c = rand(4, 5), rand(5, 6), None if c is None else rand(*c)
    expected = np.float32(alpha) * product(a, b) + (0 if c is None else np.float32(beta) * c)
    a, b = (a.T, b.T) if flip else (a, b)
    op("Gemm", a, Const(b), c, alpha=alpha, beta=beta, transA=flip, transB=flip).check(expected)


@pytest.mark.parametrize(
    ("a", "flip", "c"), [((5,), 1, (6,)), ((2, 4, 5), 0, (2, 1, 6)), ((2, 3, 5, 4), 1, (4, 1))]
)
def test_gemm_takes_a_vector_or_a_batch_from_opset_29(a, flip, c):
    a, b, c = rand(*a), rand(5, 6), rand(*c)
    expected = product(a.swapaxes(-1, -2) if flip and a.ndim > 1 else a, b) + c
    op("Gemm", a, Const(b), c, transA=flip, opset=29).check(expected)
    op("Gemm", a, Const(b), c, transA=flip, opset=28).refuses("must have rank 2")


def test_integer_gemm_truncates_once():
    a, b, c = np.int32([[1]]), np.int32([[3]]), np.int32([3])
    op("Gemm", a, b, c, alpha=0.5, beta=0.5).check(np.int32([[3]]))


def test_fused_gemm_applies_its_activation():
    attributes = {"activation": "LeakyRelu", "activation_alpha": 0.25}
    op("FusedGemm", rand(4, 5), Const(rand(5, 6)), rand(6), domain="com.microsoft", **attributes).check()


def test_the_weights_give_the_width_of_the_input():
    shapes = op("MatMul", rand(2, 7), Const(rand(7, 3)), dims="N,?").shapes()
    assert (shapes["x0"], shapes["y0"]) == (["N", 7], ["N", 3])


@pytest.mark.parametrize("dims", [None, DYNAMIC])
def test_inner_sizes_must_agree(dims):
    op("MatMul", rand(2, 3), rand(4, 5), dims=dims).refuses("MatMul", "[2,3]", "[4,5]")


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int64])
@pytest.mark.parametrize(
    ("rows", "depth", "columns", "transposed"),
    [(3, 83, 71, 1), (2, 19, 1301, 0), (13, 530, 75, 0), (13, 37, 75, 1)],
    ids=["by_dots", "by_rows", "by_chunks", "by_transposed_panels"],
)
def test_a_fed_factor_is_read_where_it_lies(rows, depth, columns, transposed, dtype):
    a, b = rand(rows, depth, dtype=dtype), rand(depth, columns, dtype=dtype, seed=1)
    model = op("Gemm", a, b.T.copy() if transposed else b, transB=transposed)
    model.check(a @ b if dtype == np.int64 else product(a, b), atol=5e-5 if dtype == np.float32 else 1e-12)
    assert dtype != np.float32 or model.kernels() == ["matmul_unpacked"]
