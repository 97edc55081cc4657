"""Einsum, Det, FusedMatMul and GroupedMatMul, against numpy."""

import numpy as np
import pytest

from harness import Const, op, rand


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("ij", [(2, 3)]),
        ("aZ", [(2, 3)]),
        ("ii", [(4, 4)]),
        ("iji->ij", [(3, 2, 3)]),
        ("i,j", [(3,), (4,)]),
        ("i, i ->", [(70,), (70,)]),
        (",i", [(), (3,)]),
        ("ij,jk->ik", [(2, 1), (3, 4)]),
        ("ij,jk->ik", [(2, 0), (0, 4)]),
        ("...ij,...jk", [(2, 1, 3, 4), (5, 4, 2)]),
        ("bqhd,bkhd->bhqk", [(2, 5, 3, 8), (2, 7, 3, 8)]),
        ("abc,cde->abde", [(2, 5, 8), (8, 3, 40)]),
        ("bhwc,hkc->bhwk", [(3, 2, 9, 4), (2, 5, 4)]),
        ("bi,oij,bj->bo", [(2, 3), (4, 3, 33), (2, 33)]),
        ("ab,cd,bc,de->ea", [(2, 3), (4, 5), (3, 4), (5, 6)]),
        ("abcdefghijkz,abcdefghijkz->abcdefghijk", [(2,) * 12] * 2),
    ],
)
@pytest.mark.parametrize("last", [lambda x: x, Const], ids=["fed", "constant"])
def test_einsum_agrees_with_numpy(equation, shapes, last):
    inputs = [rand(*shape, seed=seed) for seed, shape in enumerate(shapes)]
    expected = np.einsum(equation, *(each.astype(np.float64) for each in inputs))
    op("Einsum", *inputs[:-1], last(inputs[-1]), equation=equation).check(
        np.array(expected, np.float32), atol=1e-5
    )


def test_einsum_of_integers_is_exact_and_wraps():
    op("Einsum", [2**60, 1], [1, 1], equation="i,i").check(np.array(2**60 + 1))
    op("Einsum", np.int8([100, 100]), np.int8([1, 2]), equation="i,i").check(np.array(44, np.int8))


def test_einsum_takes_the_cheapest_product_first():
    a, b, c = rand(3000, 2), rand(2, 3000), rand(3000)
    model = op("Einsum", a, b, c, equation="ij,jk,k->i").check(a @ (b @ c), atol=1e-3)
    assert model.info()["arena_bytes"] < 3000 * 3000


def test_einsum_carries_symbols():
    assert op("Einsum", rand(2, 3), rand(3, 4), equation="...j,jk->k...", dims="N,?").shapes()["y0"] == [
        None,
        "N",
    ]


@pytest.mark.parametrize(
    ("equation", "cause"),
    [
        ("ij", "for each input"),
        ("ij,jk,kl", "for each input"),
        ("ij,j1", "[3,4]"),
        ("ij,jk->i.k", "for each input"),
        ("...i...,jk", "for each input"),
        ("ij,jk->ii", "repeats"),
        ("ij,jk->z", "no input has"),
        ("ijk,jk", "[2,3]"),
        ("ii,jk", "[2,3]"),
        ("ij,kj", "[3,4]"),
        ("abcdefghijklm,j", "too many axes"),
    ],
)
def test_einsum_refuses(equation, cause):
    op("Einsum", rand(2, 3), rand(3, 4), equation=equation).refuses("Einsum", cause)


@pytest.mark.parametrize(
    ("x", "y"),
    [
        ([[0, 1], [1, 0]], -1),
        ([[1, 2], [2, 4]], 0),
        ([[0, 1], [0, 1]], 0),
        ([[1e-30, 1], [1, 1]], -1),
        ([[0, 1], [np.nan, 1]], np.nan),
        (np.diag([1e300, 1e300, 1e-300, 1e-300]), 1),
        (np.zeros((2, 0, 0)), [1, 1]),
    ],
)
def test_det(x, y):
    op("Det", np.float64(x)).check(np.array(y, np.float64), rtol=1e-12, atol=0)


def test_det_needs_square_matrices():
    op("Det", rand(2, 3)).refuses("Det", "[2,3]")


def test_fused_matmul_transposes_and_scales():
    a, b = rand(5, 2, 3), rand(2, 70, 5)
    model = op(
        "FusedMatMul", a, Const(b), alpha=0.5, transA=1, transBatchA=1, transB=1, domain="com.microsoft"
    )
    model.check(a.transpose(1, 2, 0) @ b.transpose(0, 2, 1) / 2)


def test_fused_matmul_checks_the_transposed_sizes():
    op("FusedMatMul", rand(2, 3), rand(3, 4), transB=1, domain="com.microsoft").refuses("[2,3]", "[3,4]")


def test_grouped_matmul_gathers_many_rows_for_a_group():
    x, w, bias, indices = rand(90, 7), rand(3, 7, 130), rand(3, 130), rand(90, 2, dtype=int, low=0, high=2)
    expected = np.einsum("mk,mskn->msn", x, w[indices]) + bias[indices]
    op("GroupedMatMul", x, Const(w), indices, bias, opset=29).check(expected)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("groups", "index"), [(2, 2), (2, -1), (0, 0)])
def test_a_group_must_exist(groups, index, dtype):
    op(
        "GroupedMatMul", rand(1, 3, dtype=dtype), rand(groups, 3, 4, dtype=dtype), [[index]], opset=29
    ).refuses("out of range")


def test_a_large_determinant_is_found_in_bands():
    x = rand(2, 61, 61, dtype=np.float64)
    x[1, :, 9] = 0
    op("Det", x).check(np.linalg.det(x), rtol=1e-10)
