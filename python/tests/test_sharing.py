"""Who owns memory, and sessions that are shared between runs, threads and processes."""

import gc
import multiprocessing
import os
import pickle
import shutil
import sys
import threading
import time
import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest

import onnxrun
from onnxrun import errors
from small_models import RELU, assert_same, identity, model, session

LARGE = 1 << 18  # enough to be lent out, and to be shared between threads
RAMP = np.arange(LARGE, dtype=np.float32)
SUM = "g(float[N] x, float[N] sum) => (float[N] y, float[N] next) { next = Add(sum, x) y = Neg(next) }"


@pytest.mark.parametrize("text", [RELU, identity("float[N]")])
def test_no_later_run_changes_a_result(text):
    relu, generator, kept = session(text), np.random.default_rng(0), []
    for turn in range(200):
        x = np.full(generator.choice([3, 2000, 2100, 9000]), turn, np.float32)
        y = relu.run(["y", "y"], {"x": x})[turn % 2]
        x[:] = -1
        if generator.random() < 0.4:
            kept.append((turn, y[1:]))  # a view is enough to keep it
        if kept and generator.random() < 0.2:
            kept.pop()
    del relu
    assert len(kept) > 20 and all((y == turn).all() and y.flags.writeable for turn, y in kept)


def test_a_result_can_be_the_next_input():
    double, x = session("g(float[N] x) => (float[N] y) { y = Add(x, x) }"), RAMP
    for _ in range(5):
        (x,) = double.run(None, {"x": x})
    assert_same(x, 32 * RAMP)


def test_arrays_are_not_copied_and_their_memory_is_reused():
    relu, addresses = session(RELU), set()
    tracemalloc.start()  # which sees NumPy's allocations, and not the engine's
    for _ in range(10):
        (y,) = relu.run(None, {"x": RAMP})
        addresses.add(y.ctypes.data)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < RAMP.nbytes / 10 and len(addresses) == 2


def test_an_input_is_let_go_after_the_run():
    relu, x = session(RELU), RAMP.copy()
    reference = weakref.ref(x)
    relu.run(None, {"x": x})
    del x
    assert reference() is None


@pytest.mark.parametrize(
    ("kind", "x"),
    [("float[N]", RAMP[:2000]), ("seq(string[N])", [["ab"]]), ("int8[N]", [300])],
    ids=["array", "container", "error"],
)
def test_calls_leak_no_objects(kind, x):
    def call():
        try:
            session(identity(kind), intra_op_num_threads=1).run(["y"], {"x": x})
        except errors.InvalidArgument:
            assert x == [300]

    def blocks_after(calls):
        for _ in range(calls):
            call()
        gc.collect()
        return sys.getallocatedblocks()

    before = blocks_after(300)
    assert blocks_after(600) - before < 300


def test_other_threads_run_during_a_run():
    spin = session("""g(int64 n, float x) => (float y) { y = Loop(n, , x) <body =
        b(int64 i, bool go, float a) => (bool on, float z) { on = Identity(go) z = Neg(a) }> }""")
    feed, seen = {"n": np.array(100_000), "x": np.array(1, np.float32)}, threading.Event()
    stream = spin.stream({})

    def run_until_seen():
        deadline = time.monotonic() + 60
        while not seen.is_set() and time.monotonic() < deadline:
            stream.run(None, feed)

    with ThreadPoolExecutor(1) as pool, pytest.raises(errors.Fail, match="running in another thread"):
        running = pool.submit(run_until_seen)
        try:
            while not running.done():
                stream.reset()
        finally:
            seen.set()


def test_threads_share_a_session():
    relu = session(RELU, intra_op_num_threads=2)

    def check(turn):
        x = RAMP[: LARGE - turn % 5] - turn
        return np.array_equal(relu.run(None, {"x": x})[0], np.maximum(x, 0))

    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(check, range(200)))


@pytest.mark.parametrize("pause", [0, 0.05], ids=["workers spin", "workers sleep"])
def test_sessions_and_streams_work_after_a_fork(pause):
    held = [session(SUM, intra_op_num_threads=3)]
    held.append(held[0].stream({"next": "sum"}))
    feed = {"x": RAMP, "sum": RAMP}

    def child():
        assert_same(held[0].run(["next"], feed), [2 * RAMP])
        assert len(os.listdir("/proc/self/task")) >= 3
        assert_same(held[1].run(["next"], {"x": RAMP}), [3 * RAMP])
        held.clear()

    for target in child, held.clear:
        for runner in held:
            runner.run(None, feed)
        time.sleep(pause)
        process = multiprocessing.get_context("fork").Process(target=target, daemon=True)
        process.start()
        process.join(60)
        assert process.exitcode == 0


def test_a_stream_carries_its_state():
    summing = session(SUM)
    first, second = summing.stream({"next": "sum"}), summing.stream({"next": "sum"})
    with pytest.raises(errors.InvalidArgument, match="missing input 'sum'"):
        first.run(None, {"x": RAMP})
    start = first.run(["y", "next"], {"x": RAMP, "sum": 10 * RAMP})
    assert_same(second.run(None, {"x": [1], "sum": [0]}), [np.float32([-1])])
    with pytest.raises(errors.InvalidArgument, match="no output"):
        first.run(["other"], {"x": RAMP})
    for total in 12, 13, 14:
        assert_same(first.run(["next"], {"x": RAMP}), [total * RAMP])
    assert_same(start, [-11 * RAMP, 11 * RAMP])
    first.reset()
    assert_same(first.run(None, {"x": RAMP}), [-11 * RAMP])
    assert_same(first.run(None, {"x": RAMP, "sum": RAMP}), [-2 * RAMP])


def test_a_stream_grows_a_cache():
    append = "g(float[2, 1] x, float[2, N] past) => (float[2, M] all) { all = Concat<axis = 1>(past, x) }"
    stream = session(append).stream({"all": "past"})
    results = stream.run(None, {"x": [[0], [0]], "past": [[], []]})
    results += [stream.run(None, {"x": [[i], [-i]]})[0] for i in range(1, 600)]
    assert all(y.tolist() == [[*range(n)], [*range(0, -n, -1)]] for n, y in enumerate(results, 1))


@pytest.fixture(params=["inside", "external", "linked", "bytes and a folder"])
def saved(request, tmp_path):
    """A session that adds RAMP, and the folder of its files."""
    proto = model("g(float[N] x) => (float[N] y) { y = Add(x, w) }")
    proto.graph.initializer.append(onnx.numpy_helper.from_array(RAMP, "w"))
    source = tmp_path / "real/model.onnx"
    (tmp_path / "real/data").mkdir(parents=True)
    onnx.save(proto, source, save_as_external_data=request.param != "inside", location="data/w.bin")
    options = onnxrun.SessionOptions(intra_op_num_threads=1)
    if request.param == "linked":
        (tmp_path / "link.onnx").symlink_to(source)
        source = tmp_path / "link.onnx"
    if request.param == "bytes and a folder":
        options.add_session_config_entry(
            "session.model_external_initializers_file_folder_path", str(source.parent)
        )
        source = source.read_bytes()
    return onnxrun.InferenceSession(source, options), tmp_path / "real"


def test_a_pickle_needs_no_files(saved):
    original, folder = saved
    pickled = pickle.dumps(original)
    shutil.rmtree(folder)
    copy = pickle.loads(pickle.dumps(pickle.loads(pickled)))
    assert_same(copy.run(None, {"x": RAMP}), [2 * RAMP])
    assert copy.get_session_options() == original.get_session_options()


def test_a_pickle_never_holds_other_weights_than_the_session(saved):
    original, folder = saved
    largest = max(folder.rglob("*.*"), key=os.path.getsize)
    largest.write_bytes(b"overwritten")
    with pytest.raises(pickle.PicklingError, match=f"{largest.name} no longer holds"):
        pickle.dumps(original)
    assert_same(original.run(None, {"x": RAMP}), [2 * RAMP])
