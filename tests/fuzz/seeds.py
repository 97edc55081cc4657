"""Writes the inputs that a fuzz target starts from: python tests/fuzz/seeds.py TARGET FOLDER"""

import hashlib
import io
import json
import sys
import tempfile
from pathlib import Path

if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).resolve().parents[1])

import numpy as np
import onnx
import pytest
from graphs.run import write_case
from onnx import external_data_helper, helper, numpy_helper

import harness
from differential.run import find_generators
from differential.vary import vary
from suites import BACKEND_CASES

LARGEST = 32 << 10
MOST_BYTES, STOCK_BYTES = 2048, 512 << 10  # as in tensors.c and support.h
TESTS = ["ops", "test_rewrites.py", "test_attention_rewrite.py", "test_widen_halves.py", "test_extremes.py"]


def take_from_stock(tensor):
    offset = 0 if tensor.data_type == onnx.TensorProto.FLOAT else STOCK_BYTES
    external_data_helper.set_external_data(tensor, "stock", offset, len(tensor.raw_data))
    tensor.ClearField("raw_data")


def with_defaults(model, tensors=()):
    """The bytes of a model that holds its own data, and declares nothing that a mutant would contradict."""
    model = onnx.ModelProto.FromString(model.SerializeToString())
    model.ir_version = max(model.ir_version, 4)
    model.graph.initializer.extend(tensors)
    for tensor in model.graph.initializer:
        if MOST_BYTES < len(tensor.raw_data) <= STOCK_BYTES:
            take_from_stock(tensor)
    model.graph.ClearField("value_info")
    for output in model.graph.output:
        output.ClearField("type")
    return model.SerializeToString()


def with_feeds(model):
    arrays = {name: value for name, value in model.feeds.items() if isinstance(value, np.ndarray)}
    return with_defaults(
        model.proto, [numpy_helper.from_array(value, name) for name, value in arrays.items()]
    )


def drawn_models(draws):
    rng = np.random.default_rng(0)
    for generator in dict(find_generators()).values():
        for _ in range(draws):
            yield with_feeds(vary(rng, generator(rng).model)[0])


def graph_models(draws):
    with tempfile.TemporaryDirectory() as root:
        yield from case_models(write_case(Path(root), 0, index) for index in range(draws))


def case_models(cases):
    for case in cases:
        model = onnx.load(case / "model.onnx")
        weights = {each.name for each in model.graph.initializer}
        inputs = [each for each in model.graph.input if each.name not in weights]
        tensors = []
        for port, path in zip(inputs, sorted(case.glob("test_data_set_0/input_*.pb")), strict=False):
            if port.type.HasField("tensor_type"):
                tensors.append(onnx.load_tensor(path))
                tensors[-1].name = port.name
        yield with_defaults(model, tensors)


def tested_models():
    """The models of the tests of operators and rewrites. A test ends where it needs the results of one."""
    found = []

    def take(model, *_, **__):
        found.append(with_feeds(model))
        return model

    def take_last(model, *_):
        take(model)
        pytest.skip()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(harness.Model, "check", take)
        patch.setattr(harness.Model, "save", take_last)
        patch.setattr(harness.Model, "_saved", take_last)
        paths = [str(harness.ROOT / "tests" / name) for name in TESTS]
        pytest.main([*paths, "-p", "no:terminal", "-o", "addopts=--import-mode=importlib"])
    return found


def stored_models():
    """With a function, and with weights that are sparse or in the file that load.c provides."""
    model = harness.op("Twice", harness.rand(2), domain="local").proto
    body = [harness.node("LeakyRelu", "x", "t"), harness.node("Add", "t t", "y")]
    body[0].attribute.append(helper.make_attribute_ref("alpha", onnx.AttributeProto.FLOAT))
    model.functions.append(helper.make_function("local", "Twice", ["x"], ["y"], body, model.opset_import))
    yield model.SerializeToString()
    values, indices = numpy_helper.from_array(harness.rand(2), "s"), numpy_helper.from_array(np.int64([1, 4]))
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [2, 3]))
    external = model.graph.initializer.add(name="e", data_type=1, dims=[3], data_location=1)
    for key, value in {"location": "weights", "offset": "4", "length": "12"}.items():
        external.external_data.add(key=key, value=value)
    yield model.SerializeToString()


def models():
    yield from drawn_models(20)
    yield from graph_models(600)
    yield from case_models(BACKEND_CASES.values())
    yield from tested_models()
    yield from stored_models()
    for path in (harness.ROOT / "models").rglob("*.onnx"):
        yield with_defaults(onnx.load(path))


def arrays():
    for dtype in "<f4", ">f8", "f2", "i8", "u1", "?", "c8", "U", "S":
        yield np.arange(6).reshape(2, 3).astype(dtype)
        yield np.arange(6).reshape(1, 3, 2).astype(dtype, order="F")


def values():
    pair = [np.float32([1, 2]), np.float32([3])]
    for value in pair, {1: 0.5}, {"a": 0.5}, harness.Maybe(pair), harness.Maybe(pair[0]):
        yield harness.to_proto(value).SerializeToString()
    for element_type in helper.get_all_tensor_dtypes():
        elements = [b"a", b"b", b""] if element_type == onnx.TensorProto.STRING else [1, 2, 1]
        tensor = helper.make_tensor("x", element_type, [1, 3], elements)
        yield tensor.SerializeToString()
        yield numpy_helper.from_array(numpy_helper.to_array(tensor)).SerializeToString()


def facts():
    yield b"float32[1,?,N,(H+1)/2]\n?[1,3,2*M,7]\nfloat32[?,?,8,H-N]"
    yield b"sequence<float32[N*S,max(N,3)]>\nsequence<?[12,min(S,4)]>\noptional<int64[]>\nmap<string,float32>"
    yield b"int8[N*9223372036854775807,(N-4611686018427387904)/3]\nint8[M*M,M+4294967296]\nint8[4,?]"


def files():
    """With the two bytes that file.c wants in front."""
    contents = []
    for array in arrays():
        np.save(stream := io.BytesIO(), array)
        contents.append((0, stream.getvalue()))
    literals = [[1, 2.5, None], [3, -4e9, True]], ["é", "b"], {"a": 1, "7": 2}, [[1], [2, 3]], "NaN", []
    contents += [(1, json.dumps(literal).encode()) for literal in literals]
    contents += [(2, bytes(24)), (4, "a\tb\n1,5\t2\n\n3\tNA\n".encode("utf-16"))]
    contents += [(3, text) for text in (b"1,2,3\n4,5,6\n", b'a;b;c\r\n"x ""y""";1.000,5;true\r\n;;\r\n')]
    contents += [(3, b"sep=,\n# note\na,b\n1e3,50%\n$2,\nTotal,3\n"), (3, b"1 2  3\n4 5  nan\n")]
    for index, (kind, content) in enumerate(contents):
        for fact in range(index % 2, 14, 2):
            yield bytes([kind, fact]) + content


def write(seeds, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for seed in seeds:
        if len(seed) <= LARGEST:
            (folder / hashlib.sha1(seed).hexdigest()).write_bytes(seed)


SEEDS = {"load": models, "run": models, "value": values, "fact": facts, "file": files}

if __name__ == "__main__":
    write(SEEDS[sys.argv[1]](), Path(sys.argv[2]))
