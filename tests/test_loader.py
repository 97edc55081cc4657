"""Loading: what exporters write is read right, and anything else is refused with its cause."""

import io
import json

import numpy as np
import onnx
import pytest
from onnx import AttributeProto, TensorProto, helper, numpy_helper

from harness import Const, Default, Maybe, Model, cli, node, op, rand, to_proto
from loading import YES, X, assert_same, branch, floats, holding, outputs_of, refusal, save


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


def test_a_message_that_comes_in_pieces_is_merged(tmp_path):
    """The graph, and the tensor of a Constant, whose large payload is in the second of three."""
    weights = rand(600)
    pieces = [floats([2]), TensorProto(raw_data=weights.tobytes()), TensorProto(dims=[300])]
    attribute = AttributeProto(name="value", type=AttributeProto.TENSOR).SerializeToString()
    attribute += b"".join(field(5, piece.SerializeToString()) for piece in pieces)
    constant = node("Constant", "", "c").SerializeToString() + field(5, attribute)
    first = Model([node("Neg", "c", "y")], {}).proto.SerializeToString()
    last = onnx.GraphProto(initializer=[numpy_helper.from_array(X, "w")], output=[{"name": "w"}])
    data = first + field(7, field(1, constant)) + field(7, last.SerializeToString())
    assert onnx.load_from_string(data).graph.node[1].attribute[0].t.dims == [2, 300]
    assert_same(outputs_of(save(tmp_path, data), tmp_path), [-weights.reshape(2, 300), X])


def declaring(*types):
    """A model with one input, whose type comes in these pieces."""
    port = field(1, b"x") + b"".join(field(2, each.SerializeToString()) for each in types)
    return Model([], {}, outputs="x").proto.SerializeToString() + field(7, field(11, port))


def test_a_type_that_comes_in_pieces_is_merged_if_it_is_of_one_kind(tmp_path):
    first, second = (helper.make_tensor_type_proto(kind, [kind]) for kind in (6, 7))
    (port,) = json.loads(cli("info", save(tmp_path, declaring(first, second)), "--json").stdout)["inputs"]
    assert port["fact"] == "int64[6,7]"
    assert "two kinds" in refusal(save(tmp_path, declaring(first, helper.make_sequence_type_proto(second))))


def test_a_name_need_not_be_utf_8(tmp_path):
    data = op("Neg", X, outputs=["y??"]).proto.SerializeToString().replace(b"y??", b"y\xff\xc3")
    (port,) = json.loads(cli("info", save(tmp_path, data), "--json").stdout)["outputs"]
    assert port["name"].startswith("y") and port["shape"] == [3]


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
        (sparse(np.float32([1]), [0], [2**34]), "the limit `expanded_bytes` is 536870912"),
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


def test_a_key_that_does_not_fit_its_type_is_refused(echo, tmp_path):
    stored = to_proto({2**31: np.float32(1)})
    stored.key_type = TensorProto.INT32
    (tmp_path / "x.pb").write_bytes(stored.SerializeToString())
    message = cli(echo({np.int32(1): np.float32(1)}), "-i", tmp_path / "x.pb", code=1).stderr
    assert "key 0 of a map does not fit int32" in message


@pytest.mark.parametrize(
    ("like", "stored", "cause"),
    [
        ([X], onnx.SequenceProto(tensor_values=[to_proto(X), to_proto([1])]), "both float32 and int64"),
        ([X], onnx.SequenceProto(tensor_values=[to_proto(X)], map_values=[{}]), "both tensors and maps"),
        ({1: X[0]}, to_proto({1: X}), "must be one element"),
        (X, floats([3], data_location=TensorProto.EXTERNAL), "only a model may have external data"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_bad_value_is_refused_with_its_cause(echo, tmp_path, like, stored, cause):
    (tmp_path / "x.pb").write_bytes(stored.SerializeToString())
    assert cause in cli(echo(like), "-i", tmp_path / "x.pb", code=1).stderr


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


def with_attribute(proto, **fields):
    proto.attribute.add(**fields)
    return proto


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
    "'alpha' is given twice": [with_attribute(node("Elu", "x", "y", alpha=1.0), name="alpha", f=2)],
    "refers to 'a', but is in no function": [
        with_attribute(node("Elu", "x", "y"), name="alpha", ref_attr_name="a")
    ],
    "'alpha' is of type": [with_attribute(node("Elu", "x", "y"), name="alpha", type=AttributeProto.GRAPHS)],
    "output 0 has no value": [choose("y", branch([], ""))],
    "Unheard:twice (opset 21)": [onnx.NodeProto(op_type="Unheard", output=["y"], overload="twice")],
    " more": [node(f"Unheard{i}", "x", f"y{i or ''}") for i in range(200)],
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


@pytest.mark.parametrize(
    ("name", "operator", "fields"),
    [
        ("alpha", "Elu", {"type": AttributeProto.FLOAT, "i": 2}),
        ("perm", "Transpose", {"type": AttributeProto.INTS, "floats": [0]}),
        ("axis", "Softmax", {"i": 0, "f": 1}),
        ("value_int", "Constant", {"type": AttributeProto.INT, "ints": [3]}),
    ],
)
def test_a_value_in_the_field_of_another_type_is_not_taken_for_zero(name, operator, fields):
    model = op(operator, *[X] * (operator != "Constant"))
    model.proto.graph.node[0].attribute.add(name=name, **fields)
    model.refuses(f"attribute '{name}' has a value in a field that is not that of its type")


def test_an_attribute_may_have_zeros_in_every_other_field():
    model = op("Transpose", rand(2, 3))
    model.proto.graph.node[0].attribute.add(
        name="perm", type=AttributeProto.INTS, ints=[0, 1], i=0, f=0, s=b""
    )
    model.check(rand(2, 3))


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
