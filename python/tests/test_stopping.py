"""A run that would never end can be stopped, and limits can be set."""

import signal
import threading

import numpy as np
import pytest

import onnxrun
from onnxrun import errors
from small_models import RELU, session

COUNTING = """g(int64 n, float x) => (float y)
    { y = Loop<body = b(int64 i, bool go, float a) => (bool go, float c) { c = Neg(a) }>(n, , x) }"""
ENDLESS, SHORT = ({"n": np.array(n), "x": np.array(1, np.float32)} for n in (2**62, 3))


def test_ctrl_c_stops_a_run():
    counting = session(COUNTING)
    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.05)
            counting.run(None, ENDLESS)
    finally:
        signal.signal(signal.SIGVTALRM, previous)
    assert counting.run(None, SHORT) == [-1]


def test_terminate_stops_a_run_that_has_started():
    counting, options = session(COUNTING), onnxrun.RunOptions()
    threading.Timer(0.05, setattr, (options, "terminate", True)).start()
    with pytest.raises(errors.Fail, match=r"cancelled|terminate"):
        counting.run(None, ENDLESS, options)
    assert counting.run(None, SHORT) == [-1]


def test_a_timeout_stops_a_run():
    with pytest.raises(errors.Fail, match="timeout"):
        session(COUNTING, timeout=0.01).run(None, ENDLESS)


def test_a_negative_limit_is_not_taken_for_a_huge_one():
    with pytest.raises(errors.InvalidArgument, match="nodes=-1"):
        session(RELU, limits=onnxrun.Limits(nodes=-1))


def test_limits_can_be_lowered():
    small = session(RELU, limits=onnxrun.Limits(tensor_bytes=40))
    small.run(None, {"x": np.ones(10, np.float32)})
    with pytest.raises(errors.Fail, match="tensor_bytes"):
        small.run(None, {"x": np.ones(11, np.float32)})
