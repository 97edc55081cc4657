"""The three engines, each set up so that a run is one native call on buffers that are already bound.

Strings, sequences and maps have no buffers. They go through the `run` of each engine's Python package.
"""

import ctypes
import importlib.util
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from ctypes import POINTER, byref, c_char, c_char_p, c_int, c_int64, c_size_t, c_uint64, c_void_p
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper

from . import cases
from .cases import Array, Case, Refused

MAX_RANK = 12


@dataclass
class Job:
    case: Case
    path: Path  # of the case's model
    threads: int
    cleanup: ExitStack

    def buffer(self, like: Array) -> Array:
        """Zeros that start on a cache line, and that live as long as the job."""
        block = np.zeros(like.nbytes + 64, np.uint8)
        self.cleanup.callback(lambda: block)
        start = -block.ctypes.data % 64
        return block[start : start + like.nbytes].view(like.dtype).reshape(like.shape)

    def copy(self, array: Array) -> Array:
        buffer = self.buffer(array)
        buffer[...] = array
        return buffer


@dataclass
class Ready:
    run: Callable[[], object]
    outputs: list[cases.Value]  # of a first run


class Error(ctypes.Structure):
    _fields_ = [("status", c_int), ("message", c_char * 2048)]


class Shape(ctypes.Structure):
    _fields_ = [("rank", c_int), ("dims", c_int64 * MAX_RANK)]


class Value(ctypes.Structure):
    _fields_ = [
        ("type", c_int),
        ("shape", Shape),
        ("data", c_void_p),
        ("kind", c_int),
        ("count", c_size_t),
        ("items", c_void_p),
    ]


class SessionOptions(ctypes.Structure):
    _fields_ = [("threads", c_int), ("seed", c_uint64), ("pool", c_void_p), ("timeout", ctypes.c_double)]


class SessionInfo(ctypes.Structure):
    _fields_ = [("isa", c_char_p), ("threads", c_int), ("arena_bytes", c_size_t), ("plans_built", c_size_t)]


class Session:
    """One of onnx-run's, which lives as long as the job."""

    def __init__(self, library: ctypes.CDLL, job: Job) -> None:
        self.library, self.error, self.handle, model = library, Error(), c_void_p(), c_void_p()
        library.orun_session_describe.restype = SessionInfo
        self.call(library.orun_model_load, bytes(job.path), None, byref(model))
        job.cleanup.callback(library.orun_model_free, model)
        self.call(library.orun_session_create, model, byref(SessionOptions(job.threads)), byref(self.handle))
        job.cleanup.callback(library.orun_session_free, self.handle)

    def call(self, function: Callable[..., int], *arguments: object) -> None:
        if function(*arguments, byref(self.error)):
            raise Refused(self.error.message.decode())

    def set_inputs(self, inputs: dict[str, Array]) -> None:
        for name, array in inputs.items():
            shape = Shape(array.ndim, (c_int64 * MAX_RANK)(*array.shape))
            value = Value(helper.np_dtype_to_tensor_dtype(array.dtype), shape, array.ctypes.data)
            self.call(self.library.orun_set_input, self.handle, name.encode(), byref(value))

    def run(self) -> None:
        self.call(self.library.orun_run, self.handle)

    def plans_built(self) -> int:
        return int(self.library.orun_session_describe(self.handle).plans_built)


def open_session(package: ModuleType, model: Path | bytes, threads: int) -> Any:
    """Both Python packages have this interface, and by default optimize fully."""
    options = package.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    return package.InferenceSession(model, options, providers=["CPUExecutionProvider"])


@contextmanager
def refusals() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # ONNX Runtime's exceptions share no narrower base
        raise Refused(str(error)) from error


def through_python(package: ModuleType, job: Job) -> Ready:
    with refusals():
        run = partial(open_session(package, job.path, job.threads).run, None, job.case.inputs)
        return Ready(run, run())


def onnx_run(library: ctypes.CDLL, job: Job) -> Ready:
    if not job.case.has_buffers():
        with refusals():
            package = importlib.import_module("onnxrun")
        return through_python(package, job)
    session = Session(library, job)
    session.set_inputs({name: job.copy(array) for name, array in job.case.inputs.items()})
    for port, array in zip(job.case.model.graph.output, job.case.expected, strict=True):
        buffer = c_void_p(job.buffer(array).ctypes.data), c_size_t(array.nbytes)
        session.call(library.orun_set_output_buffer, session.handle, port.name.encode(), *buffer)
    session.run()

    def output(index: int) -> Array:
        value = library.orun_output(session.handle, c_size_t(index)).contents
        result = np.empty(value.shape.dims[: value.shape.rank], helper.tensor_dtype_to_np_dtype(value.type))
        ctypes.memmove(result.ctypes.data, value.data, result.nbytes)
        return result

    library.orun_output.restype = POINTER(Value)
    return Ready(
        partial(library.orun_run, session.handle, None), list(map(output, range(len(job.case.expected))))
    )


def onnx_runtime(job: Job) -> Ready:
    if not job.case.has_buffers():
        return through_python(onnxruntime, job)
    outputs = [job.buffer(array) for array in job.case.expected]
    with refusals():
        session = open_session(onnxruntime, job.path, job.threads)
        binding = session.io_binding()
        for name, array in job.case.inputs.items():
            binding.bind_input(name, "cpu", 0, array.dtype, array.shape, job.copy(array).ctypes.data)
        for port, array in zip(session.get_outputs(), outputs, strict=True):
            binding.bind_output(port.name, "cpu", 0, array.dtype, array.shape, array.ctypes.data)
        # The native method, without the Python wrapper around it.
        run = partial(session._sess.run_with_iobinding, binding._iobinding, None)
        run()
    return Ready(run, outputs)


def onnx_runtime_outputs(model: onnx.ModelProto, inputs: dict[str, cases.Value]) -> list[cases.Value]:
    with refusals():
        return list(open_session(onnxruntime, model.SerializeToString(), 1).run(None, inputs))


def load_openvino() -> ctypes.CDLL:
    """The C API in OpenVINO's wheel. Its Python package adds to each call, and sends telemetry on import."""
    package = importlib.util.find_spec("openvino")
    if not package or not package.origin:
        raise SystemExit("OpenVINO is not installed; scripts/bench installs it")
    library = ctypes.CDLL(str(min(Path(package.origin).parent.glob("libs/libopenvino_c.so*"))))
    library.ov_get_last_err_msg.restype = c_char_p
    return library


def openvino(library: ctypes.CDLL, job: Job) -> Ready:
    def call(function: Callable[..., int], *arguments: object) -> None:
        if function(*arguments):
            raise Refused((library.ov_get_last_err_msg() or b"").decode(errors="replace"))

    def create(free: Callable[..., None], function: Callable[..., int], *before: object) -> c_void_p:
        handle = c_void_p()
        call(function, *before, byref(handle))
        job.cleanup.callback(free, handle)
        return handle

    def elements(like: Array, function: Callable[..., int], key: object) -> Array:
        tensor, address, size = create(library.ov_tensor_free, function, request, key), c_void_p(), c_size_t()
        call(library.ov_tensor_data, tensor, byref(address))
        call(library.ov_tensor_get_byte_size, tensor, byref(size))
        if size.value != like.nbytes:
            raise Refused(f"a tensor has {size.value} bytes instead of {like.nbytes}")
        block = (c_char * size.value).from_address(address.value or 0)
        return np.frombuffer(memoryview(block), like.dtype).reshape(like.shape)

    core = create(library.ov_core_free, library.ov_core_create)
    for key, value in {
        "INFERENCE_PRECISION_HINT": "f32",
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": str(job.threads),
        "ENABLE_HYPER_THREADING": "YES",  # or it may use fewer threads than the others
    }.items():
        call(library.ov_core_set_property, core, b"CPU", key.encode(), value.encode(), None)
    compiled = create(
        library.ov_compiled_model_free,
        library.ov_core_compile_model_from_file,
        *(core, bytes(job.path), b"CPU", c_size_t(0)),
    )
    request = create(library.ov_infer_request_free, library.ov_compiled_model_create_infer_request, compiled)
    for name, array in job.case.inputs.items():
        elements(array, library.ov_infer_request_get_tensor, name.encode())[...] = array
    call(library.ov_infer_request_infer, request)
    outputs = [
        elements(array, library.ov_infer_request_get_output_tensor_by_index, c_size_t(index)).copy()
        for index, array in enumerate(job.case.expected)
    ]
    return Ready(partial(library.ov_infer_request_infer, request), outputs)
