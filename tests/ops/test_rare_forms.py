"""Types, attributes and mistakes that exporters seldom write, across the families."""

import numpy as np
import pytest
from onnx import TensorProto, helper

from harness import ORT, Const, Maybe, op, rand

X = rand(2, 3)
A, B = rand(2, 3, dtype=np.float64), rand(3, 4, dtype=np.float64)
FLOATS = helper.make_tensor_type_proto(TensorProto.FLOAT, None)


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (op("Cast", np.float32([-0.0]), to=TensorProto.STRING), np.array(["-0"], object)),
        (op("Optional", X, type=FLOATS), Maybe(X)),
        (op("NonZero", ["a", "", "b"]), np.int64([[0, 2]])),
        (op("Compress", X, Const([False, True, False, False, True])), X.ravel()[[1, 4]]),
        (op("FusedMatMul", A, B, domain="com.microsoft", alpha=0.5), A @ B / 2),
        (
            op("ScatterElements", A[0], [1, 1], np.float64([np.nan, 9]), reduction="max"),
            A[0] * [1, np.nan, 1],
        ),
    ],
    ids=["negative zero", "typed optional", "strings", "flattened", "scaled float64", "NaN in float64"],
)
def test_a_rare_form_is_computed(model, expected):
    model.check(expected)


@pytest.mark.parametrize("mode", ["avg", "max"])
def test_regions_of_float64_agree_with_float32(mode):
    image, boxes, batches = rand(2, 19, 6, 7), np.float32([[0, 1, 5, 4], [2, 0, 6, 5]]), [1, 0]
    form = {"mode": mode, "output_height": 2, "output_width": 3, "sampling_ratio": 2}
    narrow = op("RoiAlign", image, boxes, batches, **form)
    (expected,) = ORT(narrow.proto, narrow.feeds)
    op("RoiAlign", np.float64(image), np.float64(boxes), batches, **form).check(
        np.float64(expected), atol=1e-5
    )


MISTAKES = {
    "more than one -1": op("Reshape", X, [-1, -1]),
    "both a size of 0 and a -1": op("Reshape", X, [0, -1], allowzero=1),
    "6 is not a multiple of 4": op("Reshape", X, [4, -1]),
    "'value' must have one element": op("ConstantOfShape", [2], value=X),
    "both a list of sizes and 'num_outputs'": op("Split", X, [1, 1], outputs=2, num_outputs=2),
    "3 cannot be cut into 2 equal parts": op("Split", X, outputs=2, axis=1, opset=13),
    "'p' is 0, but must be positive": op("LpPool", X[None], kernel_shape=[1], p=0),
    "center_point_box is 2": op("NonMaxSuppression", rand(1, 2, 4), rand(1, 1, 2), center_point_box=2),
    "too many axes": op("Einsum", X, equation="abcdefghijklm"),
}


@pytest.mark.parametrize("cause", MISTAKES)
def test_a_mistake_is_named(cause):
    MISTAKES[cause].refuses(cause)
