"""Model-local functions, which the loader expands."""

import numpy as np
import pytest
from onnx import AttributeProto, helper

from harness import Const, Model, cli, node
from loading import YES, X, branch, refusal


def function(name, inputs, outputs, nodes, opset=21, domain="local", **more):
    imports = [helper.make_opsetid("", opset)]
    return helper.make_function(domain, name, inputs.split(), outputs.split(), nodes, imports, **more)


def call(name, inputs, outputs, **attributes):
    return node(name, inputs, outputs, domain="local", **attributes)


def referring(proto, **references):
    proto.attribute.extend(AttributeProto(name=name, ref_attr_name=to) for name, to in references.items())
    return proto


def with_functions(nodes, *functions, x=X, outputs=None):
    model = Model(nodes, {"x": x, "c": Const(YES)}, outputs)
    model.proto.functions.extend(functions)
    return model


def test_attributes_pass_through_calls_or_take_their_defaults():
    leak = [referring(node("LeakyRelu", "a", "b"), alpha="slope")]
    model = with_functions(
        [
            call("Outer", "x", "given", rate=0.25),
            call("Outer", "x", "by_function"),
            call("Bare", "x", "by_operator"),
        ],
        function("Outer", "a", "b", [referring(call("Inner", "a", "b"), slope="rate")], attributes=["rate"]),
        function("Inner", "a", "b", leak, attribute_protos=[helper.make_attribute("slope", 0.5)]),
        function("Bare", "a", "b", leak, attributes=["slope"]),
    )
    model.check(*(np.where(X < 0, X * np.float32(slope), X) for slope in (0.25, 0.5, 0.01)))


def test_a_graph_that_is_passed_in_reads_the_names_of_the_caller():
    body = [node("Abs", "a", "x"), referring(node("If", "c", "b"), then_branch="do", else_branch="do")]
    nodes = [call("F", "x c", "y", do=branch([node("Neg", "x", "t")], "t"))]
    with_functions(nodes, function("F", "a c", "b", body)).check(-X)


def test_a_function_may_return_an_input_a_constant_or_one_value_twice():
    body = [node("Clip", "a low", "b"), referring(node("Constant", "", "k"), value="given")]
    nodes = [call("F", "x", ["p", "", "q", "r", "s"], given=2 * X)]
    with_functions(nodes, function("F", "a low", "a b b b k", body)).check(X, X, X, 2 * X)


def test_overloads_are_told_apart():
    model = with_functions(
        [call("F", "x", "p"), call("F", "x", "q", overload="other")],
        function("F", "a", "b", [node("Neg", "a", "b")]),
        function("F", "a", "b", [node("Abs", "a", "b")], overload="other"),
    )
    model.check(-X, abs(X))


def test_a_function_has_its_own_opset():
    x = np.zeros((1, 2, 4), np.float32)
    old = function("F", "a", "b", [node("Softmax", "a", "b", axis=1)], opset=11)
    with_functions([call("F", "x", "p"), node("Softmax", "x", "q", axis=1)], old, x=x).check(
        x + 1 / 8, x + 1 / 2
    )


def test_a_standard_operator_wins_over_a_function_of_its_name():
    impostors = [function(name, "a", "b", [node("Abs", "a", "b")], domain="") for name in ("Neg", "Novel")]
    with_functions([node("Neg", "x", "p"), node("Novel", "x", "q")], *impostors).check(-X, abs(X))


def test_inlined_nodes_count_towards_the_limit(tmp_path):
    path = with_functions([call("F", "x", "y")], *doubling(6)).save(tmp_path)
    assert "the limit `nodes`, 63" in cli("info", path, "--limit", "nodes=63", code=1).stderr
    cli("info", path, "--limit", "nodes=64")


def test_each_call_has_its_own_names():
    twice = function("F", "a", "b", [node("Neg", "a", "t"), node("Add", "t t", "b")])
    model = with_functions([call("F", "t", "y"), call("F", "x", "t")], twice).check(4 * X)
    assert len({each["name"] for each in model.info()["values"]}) == 4


def doubling(levels):
    names = ["F", *(f"F{i}" for i in range(levels))]
    pairs = zip(names, names[1:], strict=False)
    calls = [function(a, "a", "b", [call(b, "a", "t"), call(b, "t", "b")]) for a, b in pairs]
    return [*calls, function(names[-1], "a", "b", [node("Neg", "a", "b")])]


BAD_FUNCTIONS = {
    "nested deeper than the limit `nesting`, 64": [function("F", "a", "b", [call("F", "a", "b")])],
    "the limit `expanded_bytes` is 536870912": doubling(40),
    "function 'F' is defined twice": [function("F", "a", "a", [])] * 2,
    "nothing in the function makes its output 'b'": [function("F", "a", "b", [])],
    "'x' is not defined": [function("F", "a", "b", [node("Neg", "x", "b")])],
    "it has 1 inputs, but the function has 0": [function("F", "", "b", [])],
}


@pytest.mark.parametrize("cause", BAD_FUNCTIONS)
def test_a_bad_function_is_refused_with_its_cause(tmp_path, cause):
    assert cause in refusal(with_functions([call("F", "x", "y")], *BAD_FUNCTIONS[cause]).save(tmp_path))
