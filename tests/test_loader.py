"""Loading: what exporters write is read right, and anything else is refused with its cause."""

import gzip
import io
import json
import os
import pickle
import struct
import zipfile

import numpy as np
import onnx
import pytest
from onnx import AttributeProto, TensorProto, helper, numpy_helper

from harness import Const, Default, Maybe, Model, cli, node, op, rand, read_pb

X = np.float32([1, -2, 3])
YES = np.array(True)


def save(folder, model):
    """Takes a Model or a file's bytes."""
    if isinstance(model, Model):
        return model.save(folder)
    (folder / "model.onnx").write_bytes(model)
    return folder / "model.onnx"


def refusal(path):
    """What is said of a file, after its path."""
    _, named, message = cli("info", path, code=1).stderr.partition(f"{path}: ")
    assert named
    return message


def outputs_of(path, folder):
    """Runs a model that has no inputs."""
    cli(path, "-o", folder / "out", "--format", "pb")
    return [read_pb(folder / f"out/output_{i}.pb") for i in range(len(os.listdir(folder / "out")))]


def assert_same(actual, expected):
    assert len(actual) == len(expected)
    for got, wanted in zip(actual, expected, strict=True):
        assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
        assert got.tolist() == wanted.tolist() or got.tobytes() == wanted.tobytes()


def holding(*tensors):
    """A model whose outputs are these initializers."""
    model = Model([], {}, outputs=[f"w{i}" for i in range(len(tensors))])
    for i, tensor in enumerate(tensors):
        if isinstance(tensor, onnx.SparseTensorProto):
            tensor.values.name = f"w{i}"
            model.proto.graph.sparse_initializer.append(tensor)
        else:
            tensor.name = f"w{i}"
            model.proto.graph.initializer.append(tensor)
    return model


def branch(nodes, output, **more):
    return helper.make_graph(
        nodes, "branch", more.pop("inputs", []), [onnx.ValueInfoProto(name=output)], **more
    )


def choose(output, then, otherwise=None):
    return node("If", "c", output, then_branch=then, else_branch=otherwise or then)


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, payload):
    return varint(number << 3 | 2) + varint(len(payload)) + payload


# Tensors


def sample(number, count):
    dtype = helper.tensor_dtype_to_np_dtype(number)
    name = TensorProto.DataType.Name(number)
    if name == "STRING":
        return np.array([("é" + "x" * i)[: i % 5] for i in range(count)], object)
    if "INT" in name and name[-1] in "24" and dtype.itemsize == 1:
        span = 2 ** int(name[-1])
        return (np.arange(count) * 3 % span - (span // 2 if name[0] == "I" else 0)).astype(dtype)
    if dtype.kind in "iu":
        return np.random.default_rng(count).integers(np.iinfo(dtype).min, np.iinfo(dtype).max, count, dtype)
    if dtype.kind == "c":
        return (rand(count) + 1j * rand(count, seed=1)).astype(dtype)
    return rand(count, dtype=dtype, low=0.5 if name == "FLOAT8E8M0" else -4, high=4)


def as_typed_list(array):
    """A tensor in the list that the specification gives its type, made from its raw bytes."""
    tensor = numpy_helper.from_array(array)
    name = helper.tensor_dtype_to_field(tensor.data_type)
    if name != "string_data":
        unit = {"float_data": "f4", "double_data": "f8"}.get(name) or (
            array.dtype if array.dtype.kind in "iu" else f"u{array.dtype.itemsize}"
        )
        getattr(tensor, name).extend(np.frombuffer(tensor.raw_data, unit).tolist())
        tensor.ClearField("raw_data")
    return tensor


@pytest.mark.parametrize("store", [numpy_helper.from_array, as_typed_list])
def test_every_element_type_keeps_its_bits(tmp_path, store):
    # The longest is left in the file by the first pass, even at two bits each.
    arrays = [sample(number, count) for number in range(1, 27) for count in (0, 1, 7, 4099)]
    assert_same(outputs_of(holding(*map(store, arrays)).save(tmp_path), tmp_path), arrays)


def test_any_bool_that_is_not_zero_is_one(tmp_path):
    raw = TensorProto(data_type=TensorProto.BOOL, dims=[3], raw_data=b"\0\2\xff")
    listed = TensorProto(data_type=TensorProto.BOOL, dims=[3], int32_data=[0, 256, -1])
    outputs = outputs_of(holding(raw, listed).save(tmp_path), tmp_path)
    assert [each.tobytes() for each in outputs] == [b"\0\1\1"] * 2


@pytest.mark.parametrize("pieces", [[600], [300, 300], [1, 599], [599, 1], [None] * 600, [598, None, None]])
def test_floats_may_be_packed_in_pieces_or_not_at_all(tmp_path, pieces):
    values = rand(600)
    stream = io.BytesIO(values.tobytes())
    data = b"".join(field(4, stream.read(4 * n)) if n else b"\x25" + stream.read(4) for n in pieces)
    tensor = data + TensorProto(name="w", data_type=TensorProto.FLOAT, dims=[600]).SerializeToString()
    model = Model([], {}, outputs="w").proto
    graph = model.graph.SerializeToString() + field(5, tensor)
    model.ClearField("graph")
    assert_same(outputs_of(save(tmp_path, field(7, graph) + model.SerializeToString()), tmp_path), [values])


def sparse(values, indices, dims):
    parts = numpy_helper.from_array(np.asarray(values)), numpy_helper.from_array(np.asarray(indices))
    return helper.make_sparse_tensor(*parts, dims)


def test_sparse_initializers_become_dense(tmp_path):
    model = holding(
        sparse(np.float32([5, 6]), [1, 5], [2, 3]),
        sparse(np.int16([5, 6]), [[0, 1], [1, 2]], [2, 3]),
        sparse(np.array(["a"], object), [1], [2]),
        sparse(np.float32([]), np.int64([]), [2]),
    )
    dense = [[0, 5, 0], [0, 0, 6]]
    expected = [np.float32(dense), np.int16(dense), np.array(["", "a"], object), np.float32([0, 0])]
    assert_same(outputs_of(model.save(tmp_path), tmp_path), expected)


def floats(dims, **data):
    return TensorProto(data_type=TensorProto.FLOAT, dims=dims, **data)


@pytest.mark.parametrize(
    ("tensor", "cause"),
    [
        (floats([3], raw_data=bytes(8)), "float32[3] needs 12 bytes in raw_data, but has 8"),
        (floats([3], raw_data=bytes(2000)), "needs 12 bytes in raw_data, but has 2000"),
        (floats([2**40], float_data=[1]), "needs 1099511627776 entries in float_data, but has 1"),
        (floats([300], double_data=[1] * 300), "needs 300 entries in float_data, but has 0"),
        (floats([2, -1]), "dimension 1 is negative"),
        (floats([2**40, 2**40, 0]), "too large"),
        (floats([1] * 13, float_data=[1]), "its rank is 13, but the limit is 12"),
        (TensorProto(data_type=99), "element type 99"),
        (TensorProto(), "no element type"),
        (TensorProto(data_type=TensorProto.STRING, raw_data=bytes(16)), "string_data"),
        (sparse(np.float32([1]), [6], [2, 3]), "outside the shape [2,3]"),
        (sparse(np.float32([1]), [[0, 3]], [2, 3]), "outside the shape [2,3]"),
        (sparse(np.float32([1, 2]), [0], [2, 3]), "their indices int64[1]"),
        (sparse(np.float32([1]), [0], [2**34]), "limit of 512 MiB"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_bad_tensor_is_named(tmp_path, tensor, cause):
    message = refusal(holding(tensor).save(tmp_path))
    assert message.startswith("tensor 'w0': ")
    assert cause in message


def test_constant_nodes_in_every_form(tmp_path):
    forms = [
        ("value", X, X),
        ("sparse_value", sparse(np.float32([4]), [1], [2]), np.float32([0, 4])),
        ("value_int", -7, np.array(-7)),
        ("value_ints", [1, 2**40], np.array([1, 2**40])),
        ("value_float", 0.5, np.array(0.5, np.float32)),
        ("value_floats", [0.5, 2.0], np.float32([0.5, 2])),
        ("value_floats", [], np.float32([])),
        ("value_string", "é", np.array("é", object)),
        ("value_strings", ["a", ""], np.array(["a", ""], object)),
    ]
    nodes = [node("Constant", "", f"y{i}", **{name: value}) for i, (name, value, _) in enumerate(forms)]
    assert_same(outputs_of(Model(nodes, {}).save(tmp_path), tmp_path), [form[2] for form in forms])


@pytest.mark.parametrize(
    "value",
    [
        [X, X[:1]],
        {3: np.float32(1), -(2**40): np.float32(2)},
        [{1: np.int64(1)}, {2: np.int64(2)}],
        Maybe(X),
        Maybe([X, X]),
        Maybe(None, X),
    ],
)
def test_containers_come_out_as_they_went_in(value):
    (output,) = Model([], {"x": value}, outputs="x").run()
    np.testing.assert_equal(output, value.value if isinstance(value, Maybe) else value)


def test_a_map_of_strings_comes_out_as_it_went_in(tmp_path):
    texts = numpy_helper.from_list([np.array(text, object) for text in ("é", "")])
    stored = onnx.MapProto(name="x", key_type=TensorProto.STRING, string_keys=[b"a", b""], values=texts)
    (tmp_path / "input_0.pb").write_bytes(stored.SerializeToString())
    path = Model([], {"x": {"a": "b"}}, outputs="x").save(tmp_path)
    cli(path, "--data", tmp_path, "-o", tmp_path, "--format", "pb")
    assert onnx.MapProto.FromString((tmp_path / "output_0.pb").read_bytes()) == stored


# Graphs


def order_of(model):
    return [each["op"] for each in model.info()["nodes"]]


def test_an_order_that_can_run_is_kept():
    nodes = [node("Neg", "x", "a"), node("Abs", "x", "b"), node("Relu", "x", "c"), node("Add", "c a", "y")]
    assert order_of(Model(nodes, {"x": X})) == ["Neg", "Abs", "Relu", "Add"]


def test_unsorted_nodes_run_with_what_their_subgraphs_capture():
    inner = branch([node("Neg", "t", "u"), node("Add", "a a", "t")], "u")
    nodes = [choose("y", branch([choose("z", inner)], "z"), branch([], "b")), node("Relu", "x", "a")]
    nodes.append(node("Abs", "x", "b"))
    model = Model(nodes, {"x": X, "c": YES}, outputs="y")
    model.check(-2 * np.maximum(X, 0), sets=[({"c": False}, [abs(X)])])


def test_a_long_chain_in_reverse_is_sorted():
    nodes = [node("Neg", f"v{i}", f"v{i + 1}") for i in reversed(range(10_001))]
    assert_same(Model(nodes, {"v0": X}).run(), [-X])


def constant_also_listed():
    listed = [helper.make_tensor_value_info("x", TensorProto.FLOAT, [3])]
    return branch([], "x", inputs=listed, initializer=[numpy_helper.from_array(2 * X, "x")])


@pytest.mark.parametrize(
    ("then", "expected"),
    [
        (branch([node("Neg", "x", "x")], "x"), -X),
        (branch([node("Abs", "y", "z"), node("Neg", "x", "y")], "z"), abs(X)),
        (constant_also_listed(), 2 * X),
    ],
    ids=["reads then reuses a name", "uses its node's output name", "initializer listed as an input"],
)
def test_a_subgraph_shadows_outer_names(then, expected):
    Model([choose("y", then)], {"x": X, "c": YES}).check(expected)


def test_an_initializer_that_is_an_input_is_a_default():
    model = Model([node("Add", "x w", "y")], {"x": X, "w": Default(X)})
    model.check(2 * X, sets=[({"w": -X}, [0 * X])])


def test_empty_names_leave_inputs_and_outputs_out():
    nodes = [node("Clip", ["x", "", "top"], "t"), node("Neg", ["t", "", ""], ["y", ""])]
    Model(nodes, {"x": X, "top": Const(np.float32(2))}).check(-np.minimum(X, 2))


def nested(depth):
    graph = branch([], "x")
    for _ in range(depth):
        graph = field(1, node("If", "c", "y").SerializeToString() + field(5, field(6, bytes_of(graph))))
    return field(7, graph)


def bytes_of(message):
    return message if isinstance(message, bytes) else message.SerializeToString()


BAD_GRAPHS = {
    "node 'n' (Neg): 'nowhere' is not defined": [node("Neg", "nowhere", "y", name="n")],
    "'a\\x1b[2J' is not defined": [node("Neg", "a\x1b[2J", "y")],
    "a name holds a zero byte": [node("Neg", "x\0a", "y")],
    "output 'y' is not defined": [node("Neg", "x", "z")],
    "'t' is not defined": [choose("z", branch([node("Neg", "x", "t")], "t")), node("Neg", "t", "y")],
    "'y' is defined twice": [node("Neg", "x", "y"), node("Abs", "x", "y")],
    "'x' is defined twice": [node("Neg", "c", "x")],
    "cycle: 'y' -> 'y'": [choose("y", branch([], "y"))],
    "cycle: 'a' -> 'b' -> 'y' -> 'a'": [node("Neg", "y", "a"), node("Neg", "a", "b"), node("Neg", "b", "y")],
    "input 1 is required": [node("Add", "x", "y")],
    "attribute 'alpha' is of type int, but must be float": [node("LeakyRelu", "x", "y", alpha=1)],
    "attribute 'beta' is not one that Neg takes": [node("Neg", "x", "y", beta=1)],
    "it has 2 values, but must have one": [node("Constant", "", "y", value_int=1, value_float=1.0)],
    "'value_int' does not hold what its name says": [node("Constant", "", "y", value_int=1.0)],
    "it names no operator": [node("", "x", "y")],
}


@pytest.mark.parametrize("cause", BAD_GRAPHS)
def test_a_bad_graph_is_refused_with_its_cause(tmp_path, cause):
    assert cause in refusal(Model(BAD_GRAPHS[cause], {"x": X, "c": YES}, outputs="y").save(tmp_path))


def test_deep_nesting_is_past_a_limit(tmp_path):
    assert "nested deeper than the limit" in refusal(save(tmp_path, nested(2000)))


def test_all_missing_operators_are_named_once(tmp_path):
    inner = branch([node("Bar", "x", "t", domain="com.example")], "t")
    nodes = [
        node("Foo", "x", "a", body=inner),
        node("Foo", "a", "b"),
        node("Add", "b b", "y", domain="onnxrun"),
    ]
    model = Model(nodes, {"x": X}, opset={"com.example": 4})
    assert refusal(model.save(tmp_path)).strip() == (
        "this build lacks 3 operators that the model uses: "
        "Foo (opset 21), com.example.Bar (opset 4), onnxrun.Add (opset 1)"
    )


# Attributes, imports and declarations


def test_attributes_without_a_type():
    x = rand(2, 3)
    nodes = [node("LeakyRelu", "x", "a", alpha=0.5), node("Transpose", "a", "b", perm=[1, 0])]
    model = Model([*nodes, node("Flatten", "b", "y", axis=0)], {"x": x})
    for each in model.proto.graph.node:
        each.attribute[0].ClearField("type")
    model.proto.graph.node[2].attribute[0].ClearField("i")
    model.check(np.where(x < 0, x / 2, x).T.reshape(1, 6))


@pytest.mark.parametrize("stated", [AttributeProto.INTS, AttributeProto.FLOATS, AttributeProto.UNDEFINED])
def test_an_empty_list_has_the_type_that_is_expected(stated):
    model = op("ReduceSum", X, axes=[], opset=11)
    model.proto.graph.node[0].attribute[0].type = stated
    model.check(X.sum(keepdims=True))


def test_remarks_are_not_attributes():
    op("Neg", X, opset=1, consumed_inputs=[0], **{"__note": "by a tool"}).check(-X)


@pytest.mark.parametrize(
    ("ir_version", "imports", "flattens"),
    [
        (7, [("ai.onnx", 11)], True),
        (7, [("", 13), ("ai.onnx", 11)], False),
        (7, [("", 11), ("", 13), ("com.unused", 1)], False),
        (99, [("", 2**40)], False),
        (7, [("ai.onnx.ml", 1)], False),
        (2, [], True),
    ],
)
def test_the_imported_opset_decides_the_meaning(ir_version, imports, flattens):
    model = op("Softmax", np.zeros((1, 2, 4), np.float32), axis=1)
    model.proto.ir_version = ir_version
    del model.proto.opset_import[:]
    model.proto.opset_import.extend(helper.make_opsetid(*each) for each in imports)
    np.testing.assert_allclose(model.run()[0], 1 / 8 if flattens else 1 / 2, rtol=1e-6)


def test_only_usable_names_are_symbols():
    model = Model([], {"x": X}, outputs="x", dims={"x": ["N", 0, -1, None, "", "?", "-1", "None"]})
    assert model.shapes()["x"] == ["N", 0, *[None] * 6]


def test_a_type_that_no_fact_can_say_matters_only_on_an_input(tmp_path):
    model = op("Neg", X)
    tensors = helper.make_sequence_type_proto(helper.make_tensor_type_proto(TensorProto.FLOAT, None))
    deep = helper.make_sequence_type_proto(tensors)
    model.proto.graph.value_info.extend(helper.make_value_info(name, deep) for name in ("y0", "gone"))
    model.check(-X)
    model.proto.graph.input[0].type.CopyFrom(deep)
    assert "input 'x0': its type nests containers" in refusal(model.save(tmp_path))


def test_metadata_is_kept():
    model = op("Neg", X)
    model.proto.producer_name = "a maker"
    helper.set_model_props(model.proto, {"labels": "cat,dog"})
    text = json.dumps(model.info())
    assert "a maker" in text
    assert "cat,dog" in text


# Functions


def function(name, inputs, outputs, nodes, opset=21, domain="local", **more):
    imports = [helper.make_opsetid("", opset)]
    return helper.make_function(domain, name, inputs.split(), outputs.split(), nodes, imports, **more)


def call(name, inputs, outputs, **attributes):
    return node(name, inputs, outputs, domain="local", **attributes)


def referring(proto, **references):
    proto.attribute.extend(AttributeProto(name=name, ref_attr_name=to) for name, to in references.items())
    return proto


def with_functions(nodes, *functions, x=X, outputs=None):
    model = Model(nodes, {"x": x, "c": Const(YES)}, outputs)
    model.proto.functions.extend(functions)
    return model


def test_attributes_pass_through_calls_or_take_their_defaults():
    leak = [referring(node("LeakyRelu", "a", "b"), alpha="slope")]
    model = with_functions(
        [
            call("Outer", "x", "given", rate=0.25),
            call("Outer", "x", "by_function"),
            call("Bare", "x", "by_operator"),
        ],
        function("Outer", "a", "b", [referring(call("Inner", "a", "b"), slope="rate")], attributes=["rate"]),
        function("Inner", "a", "b", leak, attribute_protos=[helper.make_attribute("slope", 0.5)]),
        function("Bare", "a", "b", leak, attributes=["slope"]),
    )
    model.check(*(np.where(X < 0, X * np.float32(slope), X) for slope in (0.25, 0.5, 0.01)))


def test_a_graph_that_is_passed_in_reads_the_names_of_the_caller():
    body = [node("Abs", "a", "x"), referring(node("If", "c", "b"), then_branch="do", else_branch="do")]
    nodes = [call("F", "x c", "y", do=branch([node("Neg", "x", "t")], "t"))]
    with_functions(nodes, function("F", "a c", "b", body)).check(-X)


def test_a_function_may_return_an_input_a_constant_or_one_value_twice():
    body = [node("Clip", "a low", "b"), referring(node("Constant", "", "k"), value="given")]
    nodes = [call("F", "x", ["p", "", "q", "r", "s"], given=2 * X)]
    with_functions(nodes, function("F", "a low", "a b b b k", body)).check(X, X, X, 2 * X)


def test_overloads_are_told_apart():
    model = with_functions(
        [call("F", "x", "p"), call("F", "x", "q", overload="other")],
        function("F", "a", "b", [node("Neg", "a", "b")]),
        function("F", "a", "b", [node("Abs", "a", "b")], overload="other"),
    )
    model.check(-X, abs(X))


def test_a_function_has_its_own_opset():
    x = np.zeros((1, 2, 4), np.float32)
    old = function("F", "a", "b", [node("Softmax", "a", "b", axis=1)], opset=11)
    with_functions([call("F", "x", "p"), node("Softmax", "x", "q", axis=1)], old, x=x).check(
        x + 1 / 8, x + 1 / 2
    )


def test_a_standard_operator_wins_over_a_function_of_its_name():
    impostors = [function(name, "a", "b", [node("Abs", "a", "b")], domain="") for name in ("Neg", "Novel")]
    with_functions([node("Neg", "x", "p"), node("Novel", "x", "q")], *impostors).check(-X, abs(X))


def test_each_call_has_its_own_names():
    twice = function("F", "a", "b", [node("Neg", "a", "t"), node("Add", "t t", "b")])
    model = with_functions([call("F", "t", "y"), call("F", "x", "t")], twice).check(4 * X)
    assert len({each["name"] for each in model.info()["values"]}) == 4


def doubling(levels):
    names = ["F", *(f"F{i}" for i in range(levels))]
    pairs = zip(names, names[1:], strict=False)
    calls = [function(a, "a", "b", [call(b, "a", "t"), call(b, "t", "b")]) for a, b in pairs]
    return [*calls, function(names[-1], "a", "b", [node("Neg", "a", "b")])]


BAD_FUNCTIONS = {
    "nested deeper than the limit of 64": [function("F", "a", "b", [call("F", "a", "b")])],
    "more than the limit of 256 MiB": doubling(40),
    "function 'F' is defined twice": [function("F", "a", "a", [])] * 2,
    "nothing in the function makes its output 'b'": [function("F", "a", "b", [])],
    "'x' is not defined": [function("F", "a", "b", [node("Neg", "x", "b")])],
    "it has 1 inputs, but the function has 0": [function("F", "", "b", [])],
}


@pytest.mark.parametrize("cause", BAD_FUNCTIONS)
def test_a_bad_function_is_refused_with_its_cause(tmp_path, cause):
    assert cause in refusal(with_functions([call("F", "x", "y")], *BAD_FUNCTIONS[cause]).save(tmp_path))


# External data


def external(location, **entries):
    tensor = floats([3], data_location=TensorProto.EXTERNAL)
    for key, value in {"location": location, **entries}.items():
        tensor.external_data.add(key=key, value=str(value))
    return tensor


def test_external_data_in_several_files_and_past_4_gib(tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/a.bin").write_bytes(X.tobytes() + (2 * X).tobytes())
    with (tmp_path / "b.bin").open("wb") as file:
        file.seek(2**32 + 1)
        file.write((3 * X).tobytes())
    tensors = (
        external("sub/a.bin"),
        external("b.bin", offset=2**32 + 1),
        external("sub/a.bin", offset=12, length=12),
    )
    assert_same(outputs_of(holding(*tensors).save(tmp_path), tmp_path), [X, 3 * X, 2 * X])


@pytest.mark.parametrize("location", ["weights", "blob"])
def test_a_linked_model_finds_data_beside_its_target(tmp_path, location):
    target = holding(external(location)).save(tmp_path / "blobs")
    (tmp_path / "blobs/blob").write_bytes(X.tobytes())
    (tmp_path / "snapshot").mkdir()
    (tmp_path / "snapshot/model.onnx").symlink_to(target)
    (tmp_path / "snapshot/weights").symlink_to("../blobs/blob")
    assert_same(outputs_of(tmp_path / "snapshot/model.onnx", tmp_path), [X])


@pytest.mark.parametrize(
    ("location", "entries", "cause"),
    [
        ("../model-not/data", {}, "outside the model's folder"),
        ("link", {}, "outside the model's folder"),
        ("{}/model/data", {}, "must be relative"),
        ("absent", {}, "No such file"),
        ("pipe", {}, "not a regular file"),
        (".", {}, "outside the model's folder"),
        ("", {}, "has no location"),
        ("data", {"offset": 1}, "it has 12 bytes, but the tensor needs 12 from offset 1"),
        ("data", {"offset": 2**64 - 4}, "cut short"),
        ("data", {"offset": -4}, "its offset is '-4', which is no size"),
        ("data", {"length": 8}, "its length is 8 bytes, but the tensor's type and shape need 12"),
        ("pointer", {"offset": 4096}, "Git LFS pointer"),
    ],
)
def test_bad_external_data_is_refused(tmp_path, location, entries, cause):
    path = holding(external(location.format(tmp_path), **entries)).save(tmp_path / "model")
    (tmp_path / "model-not").mkdir()
    for folder in "model", "model-not":
        (tmp_path / folder / "data").write_bytes(X.tobytes())
    (tmp_path / "model/link").symlink_to("../model-not/data")
    (tmp_path / "model/pointer").write_bytes(POINTER)
    os.mkfifo(tmp_path / "model/pipe")
    assert cause in refusal(path)


# Files


def archive():
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as file:
        file.writestr("archive/data.pkl", pickle.dumps({}))
    return stream.getvalue()


POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 1000\n"
GOOD = op("Add", X, Const(rand(400, 3))).proto
FOREIGN = {
    "an empty file": b"",
    "Git LFS pointer": POINTER,
    "HTML": b"\n\n<!DOCTYPE html>\n<html><head><title>model.onnx</title></head></html>",
    "zip archive": archive(),
    "PyTorch checkpoint": pickle.dumps({"weight": 1}, protocol=2),
    "gzip": gzip.compress(GOOD.SerializeToString(), mtime=0),
    "TensorFlow Lite": b"\x1c\0\0\0TFL3" + bytes(32),
    ".ort format": b"\x14\0\0\0ORTM" + bytes(32),
    "safetensors": struct.pack("<Q", 19) + b'{"__metadata__":{}}',
    "GGUF": b"GGUF\3\0\0\0" + bytes(16),
    "a TensorProto": numpy_helper.from_array(X, "x").SerializeToString(),
    "written as text": str(GOOD).encode(),
    "JSON text": b'{"error": "Entry not found"}',
    "damaged or is not ONNX": bytes(100),
    "a field is repeated": GOOD.SerializeToString() * 2,
}


@pytest.mark.parametrize("kind", FOREIGN)
def test_a_foreign_file_is_recognized(tmp_path, kind):
    assert kind in refusal(save(tmp_path, FOREIGN[kind]))


def test_a_path_that_is_no_file(tmp_path):
    assert "folder" in refusal(tmp_path)
    assert "No such file" in refusal(tmp_path / "absent.onnx")
    assert "a\\x1bb: " in cli("info", tmp_path / "a\x1bb", code=1).stderr


@pytest.mark.parametrize("length", [2, 3, 4, 100, -100, -7, -6, -1])
def test_a_file_that_is_cut_short_says_so(tmp_path, length):
    assert "cut short" in refusal(save(tmp_path, GOOD.SerializeToString()[:length]))


def test_a_model_comes_through_a_pipe(tmp_path):
    weights = rand(100_000)
    data = holding(numpy_helper.from_array(weights)).proto.SerializeToString()
    cli("/dev/stdin", "-o", tmp_path, "--format", "pb", input=data.decode("latin-1"), encoding="latin-1")
    assert_same([read_pb(tmp_path / "output_0.pb")], [weights])
