"""Models from ONNX's text form, on this engine and on ONNX Runtime."""

import numpy as np
import onnx.parser

import onnxrun
from harness import ROOT

DIGITS = ROOT / "models/digits.onnx"
RELU = "g(float[N] x) => (float[N] y) { y = Relu(x) }"


def model(text, header=""):
    return onnx.parser.parse_model(
        f'<{header} ir_version: 10, opset_import: ["": 21, "ai.onnx.ml": 3]> {text}'
    )


def session(text, engine=onnxrun, **options):
    settings = engine.SessionOptions()
    for name, value in options.items():
        setattr(settings, name, value)
    return engine.InferenceSession(model(text).SerializeToString(), settings)


def identity(type_text):
    return f"g({type_text} x) => ({type_text} y) {{ y = Identity(x) }}"


def assert_same(got, expected):
    assert type(got) is type(expected)
    if isinstance(expected, list):
        for pair in zip(got, expected, strict=True):
            assert_same(*pair)
    elif isinstance(expected, np.ndarray):
        np.testing.assert_array_equal(got, expected, strict=True)
    else:
        assert got == expected
