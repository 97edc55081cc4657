"""What the tests of saving, building and composing share."""

import subprocess

import numpy as np
import onnx
from onnx import helper

from harness import BINARY, ORT, SHARED, cli, write_data_set

SHARED_MODELS = sorted(SHARED.glob("models/*/model.onnx"))


def program(name, *arguments, code=0, **options):
    """Runs an example, or a driver of the tests."""
    done = subprocess.run([BINARY.parent / name, *arguments], capture_output=True, text=True, **options)
    assert done.returncode == code, done.stderr
    return done


def checked(path):
    """The model in a file that passes the full check."""
    onnx.checker.check_model(path, full_check=True)
    return onnx.load(path)


def check_results(path, feeds, expected, rtol=1e-5, atol=1e-6):
    """A model.onnx is standard, and gives these results in ONNX Runtime and in onnx-run."""
    model = checked(path)
    for theirs, wanted in zip(ORT(model, feeds), expected, strict=True):
        assert theirs.dtype == wanted.dtype and theirs.shape == wanted.shape
        np.testing.assert_allclose(theirs, wanted, rtol=rtol, atol=atol)
    write_data_set(path.parent / "test_data_set_0", feeds, expected)
    (path.parent / "data.json").write_text(f'{{"rtol": {rtol}, "atol": {atol}}}')
    cli("test", path.parent)
    return model


def with_newer_node(model, opset, domain=""):
    """The same model, with one unread node of a later opset, which a function lets it have."""
    result = onnx.ModelProto()
    result.CopyFrom(model)
    body = [helper.make_node("Constant", [], ["one"], value=helper.make_tensor("", 1, [1], [1.0]))]
    body.append(helper.make_node("Binarizer" if domain else "Identity", ["one"], ["copy"], domain=domain))
    imports = [helper.make_opsetid(domain, opset)]
    result.functions.append(helper.make_function("local", "Newer", [], ["copy"], body, imports))
    result.opset_import.append(helper.make_opsetid("local", 1))
    result.graph.node.append(helper.make_node("Newer", [], ["unread"], domain="local"))
    return result


def ports(values):
    """Each name with its shape, such as {"x": ["N", 3, None]}."""
    return {
        value.name: [
            dim.dim_value if dim.HasField("dim_value") else dim.dim_param or None
            for dim in value.type.tensor_type.shape.dim
        ]
        for value in values
    }
