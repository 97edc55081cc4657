"""Times calls from Python, beside ONNX Runtime's, on models that do almost nothing but be called."""

import os
import timeit
from functools import partial
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnx.parser
import onnxruntime

import onnxrun

ROUNDS, ROUND_SECONDS = 15, 0.005
ONE = np.ones(1, np.float32)
EIGHT = range(8)


def through(kind: str, operator: str = "Identity") -> str:
    return f"g({kind} x) => ({kind} y) {{ y = {operator}(x) }}"


CASES: dict[str, tuple[str, dict[str, Any]]] = {
    "one number": (through("float[N]", "Neg"), {"x": ONE}),
    "8 inputs and outputs": (
        f"g({', '.join(f'float[N] x{i}' for i in EIGHT)}) => ({', '.join(f'float[N] y{i}' for i in EIGHT)})"
        f"{{ {' '.join(f'y{i} = Neg(x{i})' for i in EIGHT)} }}",
        {f"x{i}": ONE for i in EIGHT},
    ),
    "16 kB": (through("float[N]", "Neg"), {"x": np.ones(1 << 12, np.float32)}),
    "16 MB": (through("float[N]", "Neg"), {"x": np.ones(1 << 22, np.float32)}),
    "a strided array": (through("float[N]", "Neg"), {"x": np.ones(8, np.float32)[::2]}),
    "a list of 4 floats": (through("float[N]", "Neg"), {"x": [0.5] * 4}),
    "a list of 2,048 ints": (through("int32[N]", "Neg"), {"x": list(range(2048))}),
    "one string": (through("string[N]"), {"x": np.array(["word"], object)}),
    "1,000 strings": (through("string[N]"), {"x": np.array(["word"] * 1000, object)}),
    "a sequence of 8": (through("seq(float[N])"), {"x": [ONE] * 8}),
    "a map in": (
        "g(map(string, float) x) => (float[1, 2] y)"
        '{ y = ai.onnx.ml.DictVectorizer<string_vocabulary = ["a", "b"]>(x) }',
        {"x": {"a": 1.0, "b": 2.0}},
    ),
    "1,000 maps out": (
        "g(float[N, 3] x) => (seq(map(int64, float)) y)"
        "{ y = ai.onnx.ml.ZipMap<classlabels_int64s = [0, 1, 2]>(x) }",
        {"x": np.ones((1000, 3), np.float32)},
    ),
}


def make_timer(engine: Any, graph: str, feed: dict[str, Any]) -> timeit.Timer:
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": 21, "ai.onnx.ml": 3]> {graph}')
    options = engine.SessionOptions()
    options.intra_op_num_threads = 1
    timer = timeit.Timer(partial(engine.InferenceSession(model.SerializeToString(), options).run, None, feed))
    timer.timeit(3)
    return timer


def main() -> None:
    print("| call | onnxrun, µs | ONNX Runtime, µs |")
    for name, (graph, feed) in CASES.items():
        timers = [make_timer(engine, graph, feed) for engine in (onnxrun, onnxruntime)]
        calls = int(ROUND_SECONDS / timers[1].timeit(1)) + 1
        rounds = [[timer.timeit(calls) / calls for timer in timers] for _ in range(ROUNDS)]
        ours, theirs = 1e6 * np.median(rounds, axis=0)
        print(f"| {name} | {ours:,.1f} | {theirs:,.1f} |")


if __name__ == "__main__":
    main()
