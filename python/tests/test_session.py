"""The interface that programs for ONNX Runtime use."""

import json
import queue
import subprocess
import sys
from collections import UserDict

import numpy as np
import onnx
import onnxruntime
import pytest

import onnxrun
from onnxrun import errors
from small_models import DIGITS, RELU, assert_same, model, session

X = np.float32([-1, 2])
PAIR = "g(float[2] x) => (float[2] up, float[2] down) { up = Abs(x) down = Neg(up) }"
DEFAULT = "g(float[2] x, float[2] w) => (float[2] y) <float[2] w = {10, 20}> { y = Add(x, w) }"
both_engines = pytest.mark.parametrize("ort", [onnxrun, onnxruntime], ids=lambda engine: engine.__name__)


@pytest.mark.parametrize("source", [DIGITS, str(DIGITS), DIGITS.read_bytes()], ids=type)
def test_the_digit_model_agrees_with_the_peer(source):
    feed = {"image": np.random.default_rng(0).random((3, 1, 28, 28), np.float32)}
    got, expected = (ort.InferenceSession(source).run(None, feed) for ort in (onnxrun, onnxruntime))
    np.testing.assert_allclose(got, expected, rtol=1e-4, atol=1e-7)


@both_engines
def test_outputs_come_in_the_order_asked_for(ort):
    pair, up, down = session(PAIR, ort), abs(X), -abs(X)
    assert_same(pair.run(["down", "up", "down"], {"x": X}), [down, up, down])
    assert_same(pair.run([], {"x": X}), [up, down])
    assert_same(pair.run(output_names=None, input_feed={"x": X}, run_options=ort.RunOptions()), [up, down])


@both_engines
def test_a_default_is_overridden_for_one_run(ort):
    add = session(DEFAULT, ort)
    assert [port.name for port in add.get_inputs()] == ["x"]
    assert [(port.name, port.shape) for port in add.get_overridable_initializers()] == [("w", [2])]
    for feed, y in [({}, [9, 22]), ({"w": X}, [-2, 4]), ({"w": -X}, [0, 0]), ({}, [9, 22])]:
        assert add.run(None, {"x": X} | feed)[0].tolist() == y


@both_engines
def test_metadata_is_given(ort):
    header = 'producer_name: "p", domain: "d", model_version: 7, doc_string: "é", metadata_props: ["k": "v"],'
    proto = model(RELU, header)
    proto.graph.doc_string = "about"
    meta = ort.InferenceSession(proto.SerializeToString()).get_modelmeta()
    assert (meta.producer_name, meta.domain, meta.version, meta.description) == ("p", "d", 7, "é")
    assert (meta.graph_name, meta.graph_description, meta.custom_metadata_map) == ("g", "about", {"k": "v"})


@both_engines
def test_options_are_taken(ort):
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.execution_mode = ort.ExecutionMode.ORT_SEQUENTIAL
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.add_free_dimension_override_by_name("N", 2)
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    with pytest.raises(AttributeError):
        options.intra_op_threads = 1
    relu = ort.InferenceSession(model(RELU).SerializeToString(), options, [("CPUExecutionProvider", {})])
    assert relu.get_outputs()[0].shape == [2]
    assert relu.get_session_options().get_session_config_entry("session.intra_op.allow_spinning") == "0"


@both_engines
def test_a_missing_provider_draws_a_warning(ort):
    with pytest.warns(UserWarning, match="CUDAExecutionProvider"):
        digits = ort.InferenceSession(DIGITS, providers=["CUDAExecutionProvider", "CPUExecutionProvider"])
    assert digits.get_providers() == ["CPUExecutionProvider"]


@both_engines
def test_terminate_refuses_a_run(ort):
    options = ort.RunOptions()
    options.terminate = True
    with pytest.raises(ort.capi.onnxruntime_pybind11_state.Fail, match="terminate"):
        session(RELU, ort).run(None, {"x": X}, options)


@both_engines
def test_a_binding_fills_its_buffers(ort):
    pair, down = session(PAIR, ort), np.zeros(2, np.float32)
    x = ort.OrtValue.ortvalue_from_numpy(X.copy())
    assert (x.shape(), x.data_type(), x.device_name()) == ([2], "tensor(float)", "cpu")
    binding = pair.io_binding()
    binding.bind_input("x", "cpu", 0, np.float32, x.shape(), x.data_ptr())
    binding.bind_output("down", "cpu", 0, np.float32, down.shape, down.ctypes.data)
    binding.bind_output("up")
    x.update_inplace(3 * X)
    pair.run_with_iobinding(binding)
    assert down.tolist() == [-3, -6]
    assert_same(binding.copy_outputs_to_cpu(), [down, -down])
    assert_same(pair.run(["up"], {"x": x}), [-down])
    assert_same(pair.run_with_ort_values(["up"], {"x": x})[0].numpy(), -down)


def test_a_run_in_the_background_reports_its_result_or_its_error():
    relu, reports = session(RELU), queue.Queue()
    relu.run_async(None, {"x": X}, lambda *report: reports.put(report), "mine")
    assert_same(list(reports.get(timeout=60)), [[np.float32([0, 2])], "mine", ""])
    relu.run_async(None, {}, lambda *report: reports.put(report), None)
    assert "missing input 'x'" in reports.get(timeout=60)[2]


def test_a_feed_is_any_mapping():
    assert session(RELU).run(("y",), UserDict(x=X))[0].tolist() == [0, 2]


def test_a_profile_lists_the_steps(tmp_path):
    relu = session(RELU, enable_profiling=True, profile_file_prefix=str(tmp_path / "profile"))
    for _ in range(3):
        relu.run(None, {"x": X})
    with open(relu.end_profiling()) as file:
        assert [event["args"]["op_name"] for event in json.load(file)] == ["Relu"] * 3
    assert relu.end_profiling() == ""


def test_a_seed_repeats_random_numbers(monkeypatch):
    def draw():
        return session("g() => (float[8] y) { y = RandomNormal<shape = [8]>() }").run(None, {})[0].tolist()

    assert draw() != draw()
    monkeypatch.setattr(onnxrun.session, "_seed", None)
    onnxrun.set_seed(5)
    assert draw() == draw()


@pytest.mark.parametrize(
    ("names", "feed", "error", "message"),
    [
        (None, {}, ValueError, "missing input 'x'"),
        (None, {"x": X, "z": X}, errors.InvalidArgument, r"no input named 'z'; it has \['x'\]"),
        (["q"], {"x": X}, errors.InvalidArgument, r"no output named 'q'; it has \['y'\]"),
        ("y", {"x": X}, TypeError, r"a list, such as \['y'\]"),
        (None, X, TypeError, "dict from input names to values"),
        (None, [X], TypeError, "dict from input names to values"),
    ],
)
def test_a_bad_call_is_explained_and_does_no_harm(names, feed, error, message):
    relu = session(RELU)
    relu.run(None, {"x": X})
    with pytest.raises(error, match=message):
        relu.run(names, feed)
    assert relu.run(None, {"x": -X})[0].tolist() == [1, 0]


def test_an_error_in_a_run_names_the_node():
    with pytest.raises(errors.InvalidArgument, match="Gather"):
        session("g(float[2] x, int64 i) => (float y) { y = Gather(x, i) }").run(None, {"x": X, "i": 2})


@pytest.mark.parametrize(
    ("source", "error", "message"),
    [
        ("absent.onnx", errors.NoSuchFile, "absent.onnx: No such file"),
        (b"<html>", errors.InvalidProtobuf, "not an ONNX model"),
        (b"", errors.InvalidProtobuf, "empty|no graph"),
        (
            model("g(float x) => (float y) { y = Novel(x) }").SerializeToString(),
            errors.NotImplemented,
            "Novel",
        ),
        (model("g(float x) => (float y) { y = Relu(z) }").SerializeToString(), errors.InvalidGraph, "'z'"),
        (onnx.ModelProto(), TypeError, "a path or bytes, not ModelProto"),
    ],
    ids=["absent", "not ONNX", "empty", "unknown operator", "invalid", "proto"],
)
def test_a_bad_model_is_explained(source, error, message):
    with pytest.raises(error, match=message):
        onnxrun.InferenceSession(source)


@pytest.mark.parametrize("option", [{"intra_op_num_threads": -1}, {"precision": "half"}], ids=str)
def test_a_bad_option_is_explained(option):
    with pytest.raises(errors.InvalidArgument, match="thread count|precision"):
        session(RELU, **option)


def test_the_package_needs_only_numpy():
    program = "import onnxrun, sys; assert not {'onnx', 'ml_dtypes', 'ray'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", program], check=True)
