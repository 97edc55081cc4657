"""`onnx-run compose` makes standard models, which equal their parts run one by one in ONNX Runtime."""

import numpy as np
import onnx
import pytest
from saving import SHARED_MODELS, check_results, checked, ports, with_newer_node

from harness import ORT, Const, Default, Model, cli, node, rand, read_pb, some

X = rand(5, 4)


def layer(width, out, seed=0, dims="N,?", dtype=np.float32, weight=Const, opset=21):
    """All of these use the same names."""
    values = {"x": rand(1, width, dtype=dtype), "w": weight(rand(width, out, seed=seed, dtype=dtype))}
    return Model([node("MatMul", "x w", "y", name="layer")], values, dims=dims, opset=opset)


def unary(op, opset=21, dims="N,?", **attributes):
    return Model([node(op, "x", "y", **attributes)], {"x": X}, dims=dims, opset=opset)


def apply(model, x):
    return ORT(model.proto, {"x": x})[0]


@pytest.fixture
def compose(tmp_path):
    """Models are named f, g, h... in the order that they are first given. A failure gives its message."""
    paths, results = {}, []

    def run(how, *models, flags=(), code=0):
        for model in models:
            if isinstance(model, Model) and model not in paths:
                paths[model] = tmp_path / f"{'fghijk'[len(paths)]}.onnx"
                onnx.save(model.proto, paths[model])
        results.append(tmp_path / str(len(results)) / "model.onnx")
        results[-1].parent.mkdir()
        operands = [paths[model].name if model in paths else model for model in models]
        done = cli("compose", how, *operands, "-o", results[-1], *flags, code=code, cwd=tmp_path)
        return done.stderr if code else results[-1]

    return run


def operators(model):
    return [each.op_type for each in model.graph.node]


def test_add_sums_and_concat_joins_what_the_models_make_of_one_input(compose):
    parts = [layer(4, 3), layer(4, 3, seed=1), layer(4, 3, seed=2)]
    results = [apply(part, X) for part in parts]
    model = check_results(compose("add", *parts), {"x": X}, [sum(results)])
    assert ports([*model.graph.input, *model.graph.output]) == {"x": ["N", 4], "y": ["N", 3]}
    model = check_results(
        compose("concat", *parts, unary("Relu")), {"x": X}, [np.hstack([*results, X.clip(0)])]
    )
    assert ports(model.graph.output) == {"y": ["N", 13]}


def test_chain_feeds_each_model_to_the_next(compose):
    f, g = layer(4, 6), layer(6, 2)
    check_results(compose("chain", f, unary("Tanh"), g), {"x": X}, [apply(g, np.tanh(apply(f, X)))])


def test_nested_adds_are_one_sum_and_a_model_used_twice_has_one_weight(compose):
    f, relu = layer(4, 4), unary("Relu")
    model = check_results(
        compose("add", compose("add", f, relu, f), relu), {"x": X}, [2 * (apply(f, X) + X.clip(0))]
    )
    assert sorted(operators(model)) == ["MatMul", "MatMul", "Relu", "Relu", "Sum"]
    assert len(model.graph.initializer) == 1


@pytest.mark.parametrize(
    ("how", "parts", "shapes"),
    [
        ("add", [unary("Relu"), layer(4, 4)], [["N", 4], ["N", 4]]),
        ("add", [unary("Relu", dims="N,W"), unary("Neg", dims="B,4")], [["N", 4], ["N", 4]]),
        ("chain", [unary("Relu"), unary("Neg"), layer(4, 2)], [["N", 4], ["N", 2]]),
        ("chain", [layer(4, 2), unary("Relu")], [["N", 4], ["N", 2]]),
        ("chain", [unary("Relu", dims="n,n"), layer(4, 2)], [["n", 4], ["n", 2]]),
        ("concat", [unary("Relu", dims="N,W"), unary("Neg")], [["N", "W"], ["N", "2*W"]]),
    ],
)
def test_a_width_is_inferred_from_the_other_models(compose, how, parts, shapes):
    graph = checked(compose(how, *parts)).graph
    assert list(ports([*graph.input, *graph.output]).values()) == shapes


def test_a_width_reaches_the_input_through_a_sum_or_a_join(compose):
    relu = unary("Relu")
    assert ports(checked(compose("chain", compose("add", relu, relu), layer(4, 2))).graph.input) == {
        "x": ["N", 4]
    }
    assert ports(checked(compose("chain", compose("concat", relu, relu), layer(6, 2))).graph.input) == {
        "x": ["N", 3]
    }


@pytest.mark.parametrize(
    ("how", "parts", "fragments"),
    [
        ("add", [layer(4, 3), layer(4, 1)], ["'f.onnx' and 'g.onnx'", "float32[N,3] and float32[N,1]"]),
        (
            "add",
            [unary("Relu"), layer(4, 4), layer(5, 5, dims="N,5")],
            ["'g.onnx' and 'h.onnx'", "[N,5]", "[N,4]"],
        ),
        ("concat", [layer(4, 3), unary("Relu"), layer(5, 3)], ["'f.onnx' and 'h.onnx'", "4", "5"]),
        (
            "chain",
            [layer(4, 3), unary("Relu"), layer(5, 2), unary("Neg")],
            ["'f.onnx' and 'h.onnx'", "3", "5"],
        ),
        ("chain", [layer(4, 3), layer(3, 3, dtype=np.float16)], ["'f.onnx' and 'g.onnx'", "takes float16"]),
        ("chain", [unary("Relu"), Model([node("Add", "a b", "y")], {"a": X, "b": X})], ["takes 2 inputs"]),
        (
            "add",
            [unary("Relu"), Model([node("Split", "x", "a b", num_outputs=2)], {"x": X})],
            ["1 and 2 outputs"],
        ),
    ],
)
def test_a_conflict_names_both_models(compose, how, parts, fragments):
    message = compose(how, *parts, code=1)
    assert all(fragment in message for fragment in fragments), message


def test_a_sample_settles_a_width_that_no_model_knows(compose, tmp_path):
    parts = unary("Relu"), unary("Tanh")
    np.save(tmp_path / "x.npy", X)
    for flags, width in (["--sample-input", "x.npy"], 4), (["--sample-output", "[[1, 2, 3, 4, 5, 6]]"], 3):
        assert ports(checked(compose("concat", *parts, flags=flags)).graph.input) == {"x": ["N", width]}
    assert "sample output 0" in compose("chain", layer(4, 3), flags=["--sample-output", "x.npy"], code=1)


def test_outputs_of_different_types_are_promoted(compose):
    small, large = (
        unary("Cast", opset=9, to=onnx.TensorProto.INT8),
        unary("Cast", opset=9, to=onnx.TensorProto.UINT8),
    )
    x = np.float32([[100, 120]])
    check_results(compose("add", small, small, large), {"x": x}, [np.int16([[300, 360]])])
    check_results(compose("concat", small, unary("Neg")), {"x": x}, [np.float32([[100, 120, -100, -120]])])
    check_results(compose("chain", small, unary("Neg")), {"x": x}, [-x])


def test_several_inputs_and_outputs_are_matched_by_position(compose):
    f = Model([node("Sub", "a b", "c"), node("Mul", "a b", "d")], {"a": X, "b": X})
    g = Model([node("Sub", "d c", "b"), node("Mul", "d c", "a")], {"d": X, "c": X})
    a, b = X, rand(5, 4, seed=1)
    check_results(compose("add", f, g), {"a": a, "b": b}, [2 * (a - b), 2 * a * b])
    model = check_results(compose("chain", f, g), {"a": a, "b": b}, [a - b - a * b, (a - b) * (a * b)])
    assert list(ports(model.graph.output)) == ["b_2", "a_2"]


def test_models_of_different_opsets_keep_their_meanings(compose):
    x, old, new = rand(2, 3, 4), unary("Softmax", 11, "N,3,4", axis=1), unary("Softmax", 13, "N,3,4", axis=1)
    check_results(compose("add", old, new), {"x": x}, [apply(old, x) + apply(new, x)])
    assert checked(compose("add", old, old)).opset_import[0].version == 11


def test_defaults_and_metadata_come_along(compose):
    f, g = layer(4, 3, weight=Default), layer(4, 3, seed=1, weight=Default)
    onnx.helper.set_model_props(f.proto, {"labels": "a b c", "labels_fr": "d e f", "licence": "MIT"})
    onnx.helper.set_model_props(g.proto, {"labels": "d e f", "licence": "MIT"})
    model = check_results(compose("add", f, g, f), {"x": X, "w": np.zeros((4, 3), np.float32)}, [apply(g, X)])
    assert list(ports(model.graph.input)) == ["x", "w", "w_2"]
    assert {each.key: each.value for each in model.metadata_props} == {
        "labels": "a b c",
        "labels_fr": "d e f",
        "licence": "MIT",
        "labels_2": "d e f",
    }


def test_weights_can_go_beside_the_model(compose):
    f = layer(4, 100)
    path = compose("chain", f, flags=["--external-data"])
    check_results(path, {"x": X}, [apply(f, X)])
    assert path.with_name("model.onnx.data").stat().st_size == 4 * 4 * 100


@pytest.mark.parametrize(
    ("arguments", "code", "fragment"),
    [
        ("sum f.onnx -o out.onnx", 2, "expected add, chain or concat, not 'sum'"),
        ("add f.onnx", 2, "-o FILE"),
        ("add -o out.onnx", 2, "expected onnx-run compose"),
        ("add absent.onnx -o out.onnx", 1, "absent.onnx"),
    ],
)
def test_bad_usage_is_explained(arguments, code, fragment, tmp_path):
    assert fragment in cli("compose", *arguments.split(), code=code, cwd=tmp_path).stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("path", some(SHARED_MODELS), ids=lambda path: path.parent.name)
def test_a_real_model_keeps_its_results_in_a_later_opset(compose, path, tmp_path):
    newer = with_newer_node(onnx.load(path), 21)
    newer.graph.output.append(onnx.ValueInfoProto(name="unread"))
    onnx.save(newer, tmp_path / "newer.onnx")
    saved = checked(compose("chain", "newer.onnx"))
    assert {each.domain: each.version for each in saved.opset_import}[""] == 21
    data = path.parent / "test_data_set_0"
    feeds = {onnx.load_tensor(file).name: read_pb(file) for file in data.glob("input_*.pb")}
    for index, result in enumerate(ORT(saved, feeds)[:-1]):
        expected = read_pb(data / f"output_{index}.pb")
        if isinstance(result, np.ndarray):
            np.testing.assert_allclose(result, expected, rtol=1e-3, atol=1e-3 * np.abs(expected).max())
