"""Writes the model that custom_operator.c runs: python custom_operator.py row_norm.onnx"""

import sys

import onnx

TEXT = """
<ir_version: 10, opset_import: ["" : 21, "com.example" : 1]>
row_norm (float[N, C] x) => (float[?] y) {
    y = com.example.RowNorm <p = 2.0> (x)
}
"""

onnx.save(onnx.parser.parse_model(TEXT), sys.argv[1])
