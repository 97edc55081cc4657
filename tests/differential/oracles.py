"""Asks the oracles in a child process, so that one that crashes or hangs costs only its own answer."""

import multiprocessing
import os
import warnings

import numpy as np
import onnx
import onnx.reference.ops  # loaded once, before any fork
import onnxruntime  # noqa: F401

from harness import REFERENCE, Maybe

PATIENCE = 20  # seconds for one answer


def _as_declared(value, declared, cast):
    """onnx.reference lets numpy choose types, and neither peer marks an optional as one."""
    if declared.HasField("optional_type"):
        return Maybe(value)
    if value is None:
        raise ValueError("an output is missing")
    if cast and declared.tensor_type.elem_type:
        return np.asarray(value).astype(onnx.helper.tensor_dtype_to_np_dtype(declared.tensor_type.elem_type))
    return value


def _answer(oracle, model):
    try:
        outputs = oracle(model.proto, model.feeds)
        declared = onnx.shape_inference.infer_shapes(model.proto).graph.output
        pairs = zip(outputs, declared, strict=True)
        return [_as_declared(value, each.type, oracle is REFERENCE) for value, each in pairs]
    except Exception as error:
        return f"{type(error).__name__}: {error}"


def _serve(questions, pipe):
    warnings.simplefilter("ignore")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    for oracle, model in questions:
        pipe.send(_answer(oracle, model))


def ask(questions):
    """For each pair of an oracle and a Model: its outputs, or a string that says why there are none."""
    context = multiprocessing.get_context("fork")
    answers = []
    while len(answers) < len(questions):
        reader, writer = context.Pipe(duplex=False)
        child = context.Process(target=_serve, args=(questions[len(answers) :], writer))
        child.start()
        writer.close()
        try:
            while len(answers) < len(questions):
                if not reader.poll(PATIENCE):
                    raise TimeoutError
                answers.append(reader.recv())
        except (EOFError, OSError):
            answers.append("it crashed or hung")
        child.kill()
        child.join()
        reader.close()
    return answers


def agree(a, b, rtol, atol):
    """Whether two values are the same, within the tolerances."""
    if isinstance(a, Maybe) and isinstance(b, Maybe):
        return agree(a.value, b.value, rtol, atol)
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(agree(a[key], b[key], rtol, atol) for key in a)
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(agree(*pair, rtol, atol) for pair in zip(a, b, strict=True))
    a, b = np.asarray(a), np.asarray(b)
    if a.shape != b.shape or {a.dtype.kind, b.dtype.kind} & set("biuOUS"):
        return np.array_equal(a, b)
    return np.allclose(a.astype(complex), b.astype(complex), rtol, atol, equal_nan=True)
