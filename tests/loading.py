"""What the tests of the loader share."""

import os

import numpy as np
import onnx
from onnx import TensorProto, helper

from harness import Model, cli, read_pb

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


def floats(dims, **data):
    return TensorProto(data_type=TensorProto.FLOAT, dims=dims, **data)


def branch(nodes, output, **more):
    return helper.make_graph(
        nodes, "branch", more.pop("inputs", []), [onnx.ValueInfoProto(name=output)], **more
    )
