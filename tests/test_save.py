"""Loading and saving keeps a model's results and all that it says, and a failed save loses nothing."""

import os
import resource
import shutil

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from saving import SHARED_MODELS, checked, ports, program

from harness import ORT, Const, Default, Model, cli, node, rand, read_pb, some, subgraph


def canonical(model):
    """Without what a save may change: the order of some lists, and how elements and imports are spelt."""

    def respell(tensor):
        array = numpy_helper.to_array(tensor)
        for field in "float_data", "int32_data", "int64_data", "double_data", "uint64_data", "data_location":
            tensor.ClearField(field)
        if array.dtype != object:
            tensor.raw_data = numpy_helper.from_array(array).raw_data

    def drop_blanks(message):
        for field, value in message.ListFields():
            if field.type == field.TYPE_MESSAGE and field.name != "type":
                for member in value if field.is_repeated else [value]:
                    drop_blanks(member)
            elif (
                field.type == field.TYPE_STRING and value == "" or field.name == "model_version" and not value
            ):
                message.ClearField(field.name)

    def tidy(graph):
        for each in graph.node:
            each.domain = each.domain.replace("ai.onnx", "") if each.domain == "ai.onnx" else each.domain
            for names in each.input, each.output:
                while names and not names[-1]:
                    names.pop()
            for attribute in each.attribute:
                if attribute.HasField("g"):
                    tidy(attribute.g)
                if attribute.HasField("t"):
                    respell(attribute.t)
                    attribute.t.ClearField("name")
        for tensor in graph.initializer:
            respell(tensor)
        graph.node.sort(key=lambda each: list(each.output))
        graph.value_info.sort(key=lambda each: each.name)
        defaults = {tensor.name for tensor in graph.initializer}
        graph.input.sort(key=lambda each: each.name in defaults)

    tidy(model.graph)
    imports = {
        each.domain.replace("ai.onnx", "", each.domain == "ai.onnx"): each.version
        for each in model.opset_import
    }
    del model.opset_import[:]
    model.opset_import.extend(helper.make_opsetid(*each) for each in imports.items())
    drop_blanks(model)
    return model


def resave(model, folder, *more, how="save"):
    onnx.save(model, folder / "original.onnx")
    program("run_builder", how, folder / "original.onnx", folder / "saved.onnx", *more)
    return folder / "saved.onnx"


@pytest.mark.parametrize("path", some(SHARED_MODELS), ids=lambda path: path.parent.name)
def test_a_real_model_keeps_its_results_and_all_that_it_says(path, tmp_path):
    shutil.copytree(path.parent, tmp_path / "case", ignore=shutil.ignore_patterns("model.onnx"))
    (tmp_path / "case").chmod(0o755)
    program("run_builder", "save", path, tmp_path / "case/model.onnx")
    cli("test", tmp_path / "case")
    same = canonical(checked(tmp_path / "case/model.onnx")) == canonical(onnx.load(path))
    assert same  # apart, since a report of the difference would hold every weight


def annotated():
    """A model with a doc string and metadata wherever the standard has room for them."""
    branch = subgraph(
        "", "inner", node("Add", "t w", "inner", name="add"), inner=(TensorProto.FLOAT, ["M", 3])
    )
    other = subgraph("", "kept", node("Identity", "t", "kept"), kept=(TensorProto.FLOAT, [None, 3]))
    nodes = [
        node("Constant", "", "k", value=rand(3), name="constant"),
        node("Gemm", "x square k", "t", alpha=0.5, name="layer"),
        node("If", "c", "y", then_branch=branch, else_branch=other),
    ]
    values = {"x": rand(2, 3), "c": np.array(True), "w": Default(rand(3)), "square": Const(rand(3, 3))}
    model = Model(nodes, values | {"words": Const(["a", "é"])}, "y", dims={"x": "batch size,3"}).proto
    model.graph.output[0].CopyFrom(helper.make_tensor_value_info("y", TensorProto.FLOAT, ["rows", 3]))
    model.graph.value_info.append(helper.make_tensor_value_info("t", TensorProto.FLOAT, ["batch size", "-1"]))
    model.graph.input[0].type.denotation = "TENSOR"
    model.graph.input[0].type.tensor_type.shape.dim[0].denotation = "DATA_BATCH"
    model.graph.quantization_annotation.add(tensor_name="t").quant_parameter_tensor_names.add(
        key="S", value="k"
    )
    model.producer_name, model.producer_version, model.domain, model.model_version = (
        "maker",
        "2.1",
        "org.x",
        7,
    )

    def annotate(message, path):
        fields = message.DESCRIPTOR.fields_by_name
        if "doc_string" in fields:
            message.doc_string = f"about {path}\n" + "é" * 100
        if "metadata_props" in fields:
            message.metadata_props.add(key="where", value=path)
        for field, value in message.ListFields():
            if field.type == field.TYPE_MESSAGE and field.name != "t":
                for index, member in enumerate(value if field.is_repeated else [value]):
                    annotate(member, f"{path}.{field.name}{index}")

    annotate(model, "model")
    model.graph.node[0].attribute[0].ClearField("doc_string")  # a Constant's value is a weight once loaded
    return model


def test_every_doc_string_name_and_annotation_is_kept(tmp_path):
    assert canonical(checked(resave(annotated(), tmp_path))) == canonical(annotated())


def test_a_changed_input_shape_reaches_the_declarations(tmp_path):
    graph = checked(resave(annotated(), tmp_path, "x=5,3")).graph
    assert ports([*graph.input, *graph.value_info, *graph.output]) == {
        "x": [5, 3],
        "c": [],
        "w": [3],
        "t": [5, 3],
        "y": [5, 3],
    }
    assert graph.output[0].doc_string.startswith("about model.graph0.output0")


@pytest.mark.parametrize("kind", some([each for each in TensorProto.DataType.values() if each]))
def test_a_weight_of_any_type_keeps_its_elements(kind, tmp_path):
    array = np.array([1, 0, 1, 1, 1]).astype(helper.tensor_dtype_to_np_dtype(kind))
    weight = numpy_helper.from_array(
        array.astype(str).astype(object) if array.dtype == object else array, "w"
    )
    model = Model([], {}, outputs="w").proto
    model.graph.initializer.append(weight)
    assert onnx.load(resave(model, tmp_path)).graph.initializer[0] == weight


def test_functions_are_inlined_with_names_apart(tmp_path):
    body = [node("Mul", "a a", "t"), node("Add", "t a", "b")]
    model = Model([node("F", "x", "t", domain="local"), node("F", "t", "y", domain="local")], {"x": rand(3)})
    model.proto.functions.append(helper.make_function("local", "F", ["a"], ["b"], body, []))
    saved = onnx.load(resave(model.proto, tmp_path))
    t = model.feeds["x"] ** 2 + model.feeds["x"]
    np.testing.assert_allclose(ORT(saved, model.feeds)[0], t**2 + t, rtol=1e-6)
    assert not saved.functions


def layer(seed=0):
    return Model(
        [node("Gemm", "x w b", "y")],
        {"x": rand(1, 99), "w": Const(rand(99, 99, seed=seed)), "b": Const(rand(99))},
    )


def test_external_data_holds_the_large_tensors(tmp_path):
    model = layer()
    for _ in range(2):  # the second time replaces both files
        saved = resave(model.proto, tmp_path, how="split")
    places = [tensor.data_location for tensor in onnx.load(saved, load_external_data=False).graph.initializer]
    assert places == [TensorProto.EXTERNAL, TensorProto.DEFAULT]
    assert sorted(os.listdir(tmp_path)) == ["original.onnx", "saved.onnx", "saved.onnx.data"]
    program("run_builder", "split", saved, saved)
    assert canonical(onnx.load(saved)) == canonical(model.proto)


@pytest.mark.parametrize(
    ("how", "limit", "padding"), [("save", 1000, 0), ("split", 1000, 0), ("split", 50_000, 90_000)]
)
def test_a_full_disk_leaves_the_old_files_whole(how, limit, padding, tmp_path):
    saved = resave(layer().proto, tmp_path, how=how)
    newer = layer(seed=1).proto
    newer.doc_string = " " * padding  # so that the data is written, and the model is not
    onnx.save(newer, tmp_path / "newer.onnx")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}

    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    done = program("run_builder", how, tmp_path / "newer.onnx", saved, code=1, preexec_fn=fill_disk)
    assert "saved.onnx" in done.stderr and "File too large" in done.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_link_and_the_permissions_stay(tmp_path):
    (tmp_path / "real.onnx").touch(0o640)
    (tmp_path / "saved.onnx").symlink_to("real.onnx")
    assert resave(layer().proto, tmp_path).is_symlink()
    assert (tmp_path / "real.onnx").stat().st_mode & 0o777 == 0o640
    assert len(onnx.load(tmp_path / "real.onnx").graph.node) == 1


@pytest.mark.parametrize(("name", "reason"), [("absent/model.onnx", "No such file"), ("", "Is a directory")])
def test_a_bad_path_is_named(name, reason, tmp_path):
    message = program("run_builder", "save", layer().save(tmp_path), tmp_path / name, code=1).stderr
    assert str(tmp_path) in message and reason in message


@pytest.mark.large
def test_more_than_two_gibibytes_go_into_external_data(tmp_path):
    size = (2 << 30) + 12345
    with open(tmp_path / "weights", "wb") as file:
        file.seek(size - 1)
        file.write(b"\x07")
    weight = TensorProto(
        name="w", data_type=TensorProto.UINT8, dims=[size], data_location=TensorProto.EXTERNAL
    )
    weight.external_data.add(key="location", value="weights")
    model = Model([node("Gather", "w i", "y")], {"i": [0, -1]}).proto
    model.graph.initializer.append(weight)
    saved = resave(model, tmp_path)
    (tmp_path / "weights").unlink()
    cli(saved, "-i", "[0, -1]", "-o", tmp_path, "--format", "pb")
    (tmp_path / "saved.onnx.data").unlink()
    assert read_pb(tmp_path / "output_0.pb").tolist() == [0, 7]
