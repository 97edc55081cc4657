"""Failing allocations and threads, shared models, files that change, and long service: see run_stressed.c.

Those that are marked `stress` take too long for every change. scripts/test-stress runs them.
"""

import onnx
import pytest
from building import BUILD, output_of
from graphs.run import SCHEDULE, write_case
from onnx import TensorProto, helper

from harness import DYNAMIC, Const, Default, Model, node, rand, subgraph, write_data_set


def control():
    """A function, in a branch, in a loop."""
    choice = node(
        "If",
        "going",
        "next",
        then_branch=subgraph("", "a", node("Step", "sum x", "a", domain="local")),
        else_branch=subgraph("", "b", node("Neg", "sum", "b")),
    )
    body = subgraph(
        "turn going sum",
        "still next row",
        choice,
        node("Identity", "going", "still"),
        node("Abs", "next", "row"),
    )
    values = {"x": rand(9, 8), "turns": Const(3), "yes": Const(True)}
    model = Model([node("Loop", "turns yes x", "y rows", body=body)], values, dims="N,M")
    step = [node("Add", "p q", "t"), node("Tanh", "t", "r")]
    opsets = [helper.make_opsetid("", 21)]
    model.proto.functions.append(helper.make_function("local", "Step", ["p", "q"], ["r"], step, opsets))
    model.proto.opset_import.append(helper.make_opsetid("local", 1))
    return model, {"x": rand(1, 2)}


def containers():
    nodes = [
        node("SplitToSequence", "x", "rows"),
        node("SequenceInsert", "rows x", "more"),
        node("ConcatFromSequence", "more", "y", axis=0),
        node("Optional", "rows", "maybe"),
        node("ZipMap", "x", "maps", domain="ai.onnx.ml", classlabels_strings=["a", "b", "c"]),
        node("Greater", "x zero", "positive"),
        node("NonZero", "positive", "places"),
    ]
    return Model(nodes, {"x": rand(40, 3), "zero": Const(0.0)}, dims="N,3"), {"x": rand(2, 3)}


def strings():
    nodes = [
        node("Cast", "x", "text", to=TensorProto.STRING),
        node("StringConcat", "text tail", "joined"),
        node("StringSplit", "joined", "words counts"),
        node("Unique", "words", "y"),
    ]
    return Model(nodes, {"x": rand(9, 4), "tail": Const([" and more"])}, dims="N,M"), {"x": rand(2, 1)}


def winograd():
    nodes = [node("Conv", "x w", "t", pads=[1] * 4), node("Relu", "t", "y")]
    values = {"x": rand(1, 48, 26, 26), "w": Const(rand(48, 48, 3, 3))}
    return Model(nodes, values, dims="1,48,H,W"), {"x": rand(1, 48, 2, 3)}


def defaults():
    nodes = [node("MatMul", "x w", "t"), node("Add", "t b", "y")]
    values = {"x": rand(9, 20), "w": Default(rand(20, 20)), "b": Default(rand(20))}
    model = Model(nodes, values, dims={"x": "N,20"})
    return model, {"w": rand(20, 20, seed=1)}, {"x": rand(1, 20), "b": rand(20, seed=1)}


def tied(model, output):
    helper.set_model_props(model.proto, {"tied": output})
    return model


def cache():
    nodes = [
        node("Concat", "state x", "present", axis=1),
        node("Attention", "x present present", "y", q_num_heads=2, kv_num_heads=2),
    ]
    model = Model(nodes, {"x": rand(1, 1, 8), "state": rand(1, 0, 8)}, "y present", opset=23, dims="1,?,8")
    return tied(model, "present"), {"x": rand(1, 30, 8)}


def stream():
    nodes = [node("GRU", ["x", "w", "r", "", "", "state"], "y next", hidden_size=8)]
    values = {
        "x": rand(1, 1, 4),
        "w": Const(rand(1, 24, 4)),
        "r": Const(rand(1, 24, 8)),
        "state": rand(1, 1, 8),
    }
    return (tied(Model(nodes, values), "next"),)


def picture():
    nodes = [node("Conv", "x w", "t", pads=[1] * 4), node("Softmax", "t", "y", axis=1)]
    values = {"x": rand(3, 1, 24, 24), "w": Const(rand(2, 1, 3, 3))}
    return Model(nodes, values, dims=DYNAMIC), {"x": rand(1, 1, 1, 1)}


MODELS = [control, containers, strings, winograd, defaults, cache, stream]


def saved(maker, root):
    """A maker gives a model, and what differs in each further data set."""
    model, *changes = maker()
    folder = model.save(root / maker.__name__).parent
    for index, change in enumerate([{}, *changes]):
        write_data_set(folder / f"test_data_set_{index}", model.feeds | change)
    return folder


def drawn(root, indices):
    return [write_case(root, 0, index) for index in indices]


def trial(name, *folders, **settings):
    """The numbers that it prints."""
    return list(map(int, output_of(BUILD / "run_stressed", name, *folders, **settings).split()))


def first_of(family):
    return [each.__name__ for each in SCHEDULE].index(family)


@pytest.mark.parametrize("maker", MODELS)
def test_any_allocation_may_fail_in_loading_and_running(maker, tmp_path):
    assert trial("run-allocations", saved(maker, tmp_path))[0] > 20


@pytest.mark.parametrize("maker", [control, containers, strings, defaults])
def test_any_allocation_may_fail_in_composing_and_saving(maker, tmp_path):
    assert trial("graph-allocations", saved(maker, tmp_path))[0] > 20


@pytest.mark.parametrize("family", ["attention", "integer_layer", "between_bytes"])
def test_any_allocation_may_fail_in_rewrites(family, tmp_path):
    assert trial("run-allocations", *drawn(tmp_path, [first_of(family)]))[0] > 20


@pytest.mark.stress
@pytest.mark.parametrize("index", range(len(SCHEDULE)))
def test_any_allocation_may_fail_in_random_graphs(index, tmp_path):
    assert trial("run-allocations", *drawn(tmp_path, [index]))[0] > 20


def test_a_thread_that_cannot_start_is_an_error_only_if_it_was_asked_for(tmp_path):
    assert trial("thread-starts", saved(winograd, tmp_path))[1:] == [0, 2, 2]


def test_sessions_share_a_model(tmp_path):
    assert not trial("sharing", *(saved(maker, tmp_path) for maker in MODELS))


@pytest.mark.stress
def test_sessions_share_random_graphs(tmp_path):
    assert not trial("sharing", *drawn(tmp_path, range(2 * len(SCHEDULE))))


@pytest.mark.parametrize("external", [False, True])
@pytest.mark.parametrize("maker", [winograd, defaults])
def test_files_may_change_after_loading(maker, external, tmp_path):
    path = saved(maker, tmp_path) / "model.onnx"
    onnx.save(onnx.load(path), path, save_as_external_data=external, location="weights")
    trial("files", path.parent)
    assert [file.stat().st_size for file in path.parent.iterdir() if file.is_file()] == [0] * (1 + external)


@pytest.mark.parametrize("runs", [1000, pytest.param(1_000_000, marks=pytest.mark.stress)])
def test_memory_stays_flat_in_a_stream(runs, tmp_path):
    early, late, _ = trial("endurance", saved(stream, tmp_path), ORUN_RUNS=str(runs))
    assert late <= early


@pytest.mark.parametrize("runs", [2000, pytest.param(100_000, marks=pytest.mark.stress)])
@pytest.mark.parametrize("maker", [picture, control, containers, strings])
def test_memory_stays_flat_while_shapes_change(maker, runs, tmp_path):
    """Which plans are kept is a matter of chance, and they differ in size."""
    early, late, plans = trial("endurance", saved(maker, tmp_path), ORUN_RUNS=str(runs))
    print(early, late, plans)
    assert late <= 1.05 * early
    assert plans > runs / 10
