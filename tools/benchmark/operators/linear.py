"""Matrix products, Einsum and Det."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..cases import Array, Case
from .make import Constant, Family, Size, floats, integers, op

Shapes = tuple[tuple[int, ...], ...]


def numbers(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    return (integers if np.dtype(dtype).kind == "i" else floats)(*shape, dtype=dtype)


def product(
    name: str, small: Shapes, large: Shapes, stored: bool = False, dtype: DTypeLike = np.float32, **rest: Any
) -> Callable[[Size], Case]:
    """With `stored`, all inputs but the first are constants."""

    def build(size: Size) -> Case:
        first, *others = (numbers(shape, dtype) for shape in size(small, large))
        return op(name, first, *(Constant(other) if stored else other for other in others), **rest)

    return build


LAYER = ((16, 128), (128, 128)), ((384, 768), (768, 768))
SQUARE = ((16, 64), (64, 64)), ((256, 256), (256, 256))
BIASED = ((16, 128), (128, 128), (128,)), ((384, 768), (768, 768), (768,))
CLASSIFIER = ((1, 64), (10, 64), (10,)), ((1, 2048), (1000, 2048), (1000,))
HEADS = ((1, 4, 16, 32), (1, 4, 32, 16)), ((1, 12, 384, 64), (1, 12, 64, 384))
TYPES = ("float64", "float16", "int32", "int64")

MATMULS: dict[str, tuple[Shapes, Shapes]] = {
    "variable": LAYER,
    "heads": HEADS,
    "heads_one_row": (((4, 1, 32), (4, 32, 64)), ((32, 1, 128), (32, 128, 1024))),
    "row_by_variable": (((1, 128), (128, 128)), ((1, 2048), (2048, 1000))),
    "few_rows_by_variable": (((4, 128), (128, 128)), ((8, 1024), (1024, 1024))),
    "by_vector": (((64, 64), (64,)), ((2048, 1024), (1024,))),
    "dot": (((256,), (256,)), ((1_000_000,), (1_000_000,))),
    "outer": (((32, 1), (1, 32)), ((1024, 1), (1, 1024))),
    "batch_of_3x3": (((24, 3, 3), (24, 3, 3)), ((20_000, 3, 3), (20_000, 3, 3))),
    "batch_of_4x4_by_vectors": (((24, 4, 4), (24, 4, 1)), ((20_000, 4, 4), (20_000, 4, 1))),
    "batch_of_16x16": (((4, 16, 16), (4, 16, 16)), ((2048, 16, 16), (2048, 16, 16))),
    "shared_left": (((16, 16), (4, 16, 49)), ((256, 256), (8, 256, 196))),
    "deep": (((8, 512), (512, 8)), ((64, 16384), (16384, 64))),
}

EQUATIONS: dict[str, tuple[str, Shapes, Shapes]] = {
    "scores": ("bhqd,bhkd->bhqk", ((1, 4, 16, 32),) * 2, ((1, 12, 384, 64),) * 2),
    "values": ("bhqk,bkhd->bqhd", ((1, 4, 16, 16), (1, 16, 4, 32)), ((1, 12, 384, 384), (1, 384, 12, 64))),
    "masks": ("bqc,bchw->bqhw", ((1, 8, 32), (1, 32, 14, 14)), ((1, 100, 256), (1, 256, 96, 96))),
    "relative": ("bhwc,hkc->bhwk", ((2, 7, 7, 16), (7, 7, 16)), ((300, 14, 14, 64), (14, 14, 64))),
    "bilinear": ("bi,oij,bj->bo", ((4, 16), (8, 16, 16), (4, 16)), ((64, 128), (64, 128, 128), (64, 128))),
    "row_dots": ("ij,ij->i", ((16, 128),) * 2, ((2048, 768),) * 2),
    "outer": ("i,j->ij", ((16,), (32,)), ((2048,), (512,))),
    "transpose": ("bij->bji", ((2, 16, 32),), ((8, 384, 256),)),
    "sum": ("bij->bj", ((2, 16, 32),), ((8, 384, 256),)),
    "trace": ("bii->b", ((8, 4, 4),), ((256, 64, 64),)),
}


def matrices(count: int, side: int) -> Array:
    """Near the identity, so that no determinant overflows."""
    return floats(count, side, side, low=-0.1, high=0.1) + np.eye(side, dtype=np.float32)


CASES: Family = {
    "MatMul": product("MatMul", *LAYER, stored=True),
    "MatMul/one_row": product("MatMul", *MATMULS["row_by_variable"], stored=True),
    "MatMul/few_columns": product("MatMul", ((64, 3), (3, 3)), ((100_000, 3), (3, 3)), stored=True),
    **{f"MatMul/{name}": product("MatMul", *shapes) for name, shapes in MATMULS.items()},
    **{f"MatMul/{dtype}": product("MatMul", *SQUARE, stored=True, dtype=dtype) for dtype in TYPES},
    **{f"MatMul/variable_{dtype}": product("MatMul", *SQUARE, dtype=dtype) for dtype in TYPES[:2]},
    "MatMul/one_row_float64": product("MatMul", *MATMULS["row_by_variable"], stored=True, dtype=np.float64),
    "MatMul/by_vector_float64": product("MatMul", *MATMULS["by_vector"], stored=True, dtype=np.float64),
    "Gemm": product("Gemm", *BIASED, stored=True, transB=1),
    "Gemm/classifier": product("Gemm", *CLASSIFIER, stored=True, transB=1),
    "Gemm/variable_classifier": product("Gemm", *CLASSIFIER, transB=1),
    "Gemm/variable_transB": product("Gemm", *BIASED, transB=1),
    "Gemm/transA": product("Gemm", ((128, 16), (128, 128)), ((768, 384), (768, 768)), transA=1),
    "Gemm/scaled": product("Gemm", *BIASED, stored=True, alpha=0.5, beta=2.0),
    "Gemm/float64": product("Gemm", *BIASED, stored=True, dtype=np.float64, transB=1),
    "Gemm/float16": product("Gemm", *BIASED, stored=True, dtype=np.float16, transB=1),
    "FusedGemm": product("FusedGemm", *BIASED, stored=True, domain="com.microsoft", activation="Relu"),
    "FusedMatMul": product(
        "FusedMatMul", *EQUATIONS["scores"][1:], domain="com.microsoft", alpha=0.125, transB=1
    ),
    "Einsum": product("Einsum", *LAYER, stored=True, equation="ij,jk->ik"),
    "Einsum/float64": product("Einsum", *SQUARE, dtype=np.float64, equation="ij,kj->ik"),
    **{
        f"Einsum/{name}": product("Einsum", small, large, equation=equation)
        for name, (equation, small, large) in EQUATIONS.items()
    },
    "Det": lambda size: op("Det", matrices(1, size(8, 256))),
    "Det/3x3": lambda size: op("Det", matrices(size(16, 20_000), 3)),
    "Det/16x16": lambda size: op("Det", matrices(size(2, 1000), 16)),
}
