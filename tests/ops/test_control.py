"""If, Loop, Scan and SequenceMap."""

import numpy as np
import onnx
import pytest

from harness import DYNAMIC, UNRANKED, Const, Maybe, Model, node, rand, subgraph

X = rand(2, 3)
ONE = Const(np.float32(1))


def branch(op_type, inputs, **attributes):
    return subgraph("", "result", node(op_type, inputs, "result", **attributes))


def choose(then, otherwise, condition="c", output="y"):
    return node("If", condition, output, then_branch=then, else_branch=otherwise)


SAME, JOINED = branch("Identity", "x"), branch("Concat", "x x", axis=0)
IMPOSSIBLE = branch("Transpose", "x", perm=[0, 1, 2])


def test_if_takes_either_branch_and_joins_their_shapes():
    model = Model([choose(SAME, JOINED)], {"c": True, "x": X}, dims={"x": "N,C"})
    model.check(X, sets=[({"c": False}, [np.vstack([X, X])]), ({}, [X])])
    assert model.shapes()["y"] == [None, "C"]


@pytest.mark.parametrize(("condition", "shape"), [(True, ["N", 3]), ([False], ["2*N", 3])])
def test_if_with_a_known_condition_has_the_shape_of_that_branch(condition, shape):
    model = Model([choose(SAME, JOINED)], {"c": Const(condition), "x": X}, dims="N,3")
    assert model.shapes()["y"] == shape


def test_an_impossible_branch_is_an_error_only_when_taken():
    model = Model([choose(SAME, IMPOSSIBLE)], {"c": True, "x": X}).check(X)
    assert model.shapes()["y"] == [2, 3]
    Model([choose(SAME, IMPOSSIBLE)], {"c": False, "x": X}).refuses("Transpose", "inside the If")
    Model([choose(SAME, IMPOSSIBLE)], {"c": Const(False), "x": X}).refuses("else_branch cannot run", "rank")
    Model([choose(IMPOSSIBLE, IMPOSSIBLE)], {"c": True, "x": X}).refuses("cannot run")


def test_a_branch_does_not_bind_outer_sizes():
    values = {"c": False, "x": X, "w": Const(rand(2, 5))}
    model = Model([choose(branch("Concat", "x w", axis=0), SAME)], values, dims={"x": "N,C"}).check(X)
    assert model.shapes()["x"] == ["N", "C"]


def test_sizes_that_both_branches_agree_on_pass_through():
    nodes = [choose(branch("Shape", "x"), branch("Shape", "x"), output="s"), node("Expand", "one s", "y")]
    assert Model(nodes, {"c": True, "x": X, "one": ONE}, dims={"x": "N,3"}).shapes()["y"] == ["N", 3]


@pytest.mark.parametrize(
    ("otherwise", "condition", "message"),
    [
        (subgraph("", "x x"), True, "else_branch has 2 outputs"),
        (subgraph("z", "z"), True, "else_branch has 1 inputs"),
        (branch("Shape", "x"), True, "int64[2] from else_branch"),
        (branch("SequenceConstruct", "x"), True, "sequence<float32[2,3]> from else_branch"),
        (SAME, [True, True], "must be 1"),
        (SAME, 1, "bool"),
    ],
)
def test_if_refuses(otherwise, condition, message):
    Model([choose(SAME, otherwise)], {"c": condition, "x": X}).refuses(message)


def loop(body, inputs, outputs, dims=None, **values):
    return Model([node("Loop", inputs, outputs, body=body)], values, dims=dims)


DOUBLING = subgraph("i go v", "go w v", node("Add", "v v", "w"))


def doubled(turns):
    return [X * 2**turns, X * 2 ** np.arange(turns, dtype=np.float32).reshape(-1, 1, 1)]


def test_loop_stacks_each_turn_and_gives_inferred_shapes_for_none():
    model = loop(DOUBLING, "n c x", "last all", {"x": "N,C"}, n=3, c=True, x=X)
    sets = [
        ({"n": 0}, doubled(0)),
        ({"n": -5}, doubled(0)),
        ({"c": False}, doubled(0)),
        ({"n": 40}, doubled(40)),
    ]
    model.check(*doubled(3), sets=sets)
    assert model.shapes()["all"] == [None, "N", "C"]


def test_with_no_turn_expressions_are_evaluated_and_declarations_fill_in():
    joining = subgraph("i go", "go both", node("Concat", "x x", "both", axis=1))
    loop(joining, ["n", ""], "y", {"x": "N,C"}, n=0, x=X).check(np.zeros((0, 2, 6), np.float32))
    declared = subgraph("i go", "go z", node("Neg", "x", "z"), z=(onnx.TensorProto.FLOAT, [None, 3]))
    loop(declared, ["n", ""], "y", {"x": UNRANKED}, n=0, x=X).check(np.zeros((0, 0, 3), np.float32))


COUNTING = subgraph("i go", "more i", node("Less", "i stop", "more"))


def test_the_condition_ends_a_loop_only_if_the_node_has_one():
    loop(COUNTING, ["", "c"], "y", c=True, stop=3).check(np.arange(4))
    loop(COUNTING, "n c", "y", n=2, c=True, stop=3).check(np.arange(2))
    loop(COUNTING, "n", "y", n=6, stop=3).check(np.arange(6))


@pytest.mark.parametrize(
    ("body", "inputs", "values", "turns"),
    [
        (COUNTING, ["n"], {"n": Const(5)}, 5),
        (COUNTING, "n c", {"n": Const(5), "c": Const(True)}, None),
        (COUNTING, "n c", {"n": 5, "c": Const(False)}, 0),
        (subgraph("i go", "go i"), "n c", {"n": Const(5), "c": Const(True)}, 5),
        (subgraph("i go", "go i"), "n c", {"n": Const(5), "c": True}, None),
        (subgraph("i go", "no i"), ["", "c"], {"no": Const(False), "c": Const(True)}, 1),
    ],
)
def test_the_trip_count_is_known_where_it_is_certain(body, inputs, values, turns):
    assert loop(body, inputs, "y", stop=3, **values).shapes()["y"] == [turns]


def test_the_trip_count_may_be_symbolic():
    nodes = [node("Shape", "x", "n", end=1), node("Loop", "n", "y", body=subgraph("i go", "go i"))]
    assert Model(nodes, {"x": X}, dims="N,3").check(np.arange(2)).shapes()["y"] == ["N"]


def test_a_turn_number_that_is_declared_as_a_list_is_one():
    body = subgraph("i go", "go i", i=(onnx.TensorProto.INT64, [1]))
    loop(body, "n", "y", n=[2]).check(np.array([[0], [1]]))


def test_carried_values_change_shape_and_swap_places():
    body = subgraph("i go a b", "go b longer", node("Concat", "a x", "longer", axis=0))
    model = loop(body, ["n", "", "x", "z"], "p q", n=3, x=X, z=X[:1])
    model.check(np.vstack([X[:1], X]), np.vstack([X, X, X]), sets=[({"n": 0}, [X, X[:1]])])
    assert model.shapes()["p"] == model.shapes()["q"] == [None, 3]


@pytest.mark.parametrize("count", [3, 40])
def test_a_change_reaches_the_end_of_a_chain_of_carried_values(count):
    names = [f"v{index}" for index in range(count)]
    body = subgraph(
        " ".join(["i go", *names]), " ".join(["go z", *names[:-1], "size"]), node("Size", names[-1:], "size")
    )
    model = loop(body, ["n", "", *["x"] * count], [*[""] * count, "y"], n=count + 1, x=X, z=X[:1])
    model.check(np.array([6] * count + [3]))


def test_a_counter_is_not_taken_for_its_first_value():
    body = subgraph("i go k", "go next k", node("Add", "k one", "next"))
    loop(body, ["n", "", "zero"], "last all", n=Const(3), zero=Const(0), one=Const(1)).check(3, np.arange(3))


def test_nested_loops_read_outer_values():
    inner = subgraph("j more t", "more u", node("Add", "t i", "partial"), node("Add", "partial step", "u"))
    outer = subgraph("i go s", "go r r", node("Loop", ["i", "", "s"], "r", body=inner))
    totals = np.cumsum([turn * (turn + 10) for turn in range(5)])
    loop(outer, ["n", "", "zero"], "last all", n=5, zero=0, step=10).check(totals[-1], totals)


def test_loops_carry_strings_sequences_and_optionals():
    words = np.array(["a", "bc"], object)
    loop(subgraph("i go v", "go v v"), ["n", "", "x"], "y z", n=2, x=words).check(
        words, np.stack([words] * 2)
    )
    start = choose(branch("OptionalGetElement", "v"), branch("SequenceConstruct", "x"), "has", "s")
    body = subgraph(
        "i go v", "go t", node("OptionalHasElement", "v", "has"), start, node("SequenceInsert", "s x", "t")
    )
    model = loop(body, ["n", "", "o"], "y", n=2, o=Maybe(None, like=[X]), x=X)
    model.check([X] * 3, sets=[({"o": Maybe([-X])}, [[-X, X, X]])])
    loop(body, ["n", "", "o"], "y", n=0, o=Maybe(None, like=[X]), x=X).refuses("would hold nothing")


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (subgraph("i go", "go x x"), "2 inputs, but must have 3"),
        (subgraph("i go v", "go v"), "2 outputs, but must have 3"),
        (subgraph("i go v", "i v v"), "must be one bool"),
        (subgraph("i go v", "many v v", node("Less", "v v", "many")), "must be one bool"),
        (subgraph("i go v", "go i v"), "comes out as int64[]"),
        (subgraph("i go v", "go v s", node("SequenceConstruct", "v", "s")), "must be a tensor"),
        (subgraph("i go v", "go w v", node("Concat", "v v", "w", axis=0)), "[2,3] and then float32[4,3]"),
        (subgraph("i go v", "go v z", node("Gather", "v i", "z")), "in turn 2"),
    ],
)
@pytest.mark.parametrize("typed", [True, False])
def test_loop_refuses_at_load_or_in_the_run(body, message, typed):
    model = loop(body, "n c x", "y all", n=3, c=True, x=X)
    if not typed:
        model.proto.graph.input[2].ClearField("type")
    model.refuses(message)


def test_a_loop_that_cannot_end_or_cannot_turn_is_refused():
    loop(DOUBLING, ["", "", "x"], "y all", x=X).refuses("never end")
    broken = subgraph("i go v", "go w", node("Transpose", "v", "w", perm=[0, 1, 2]))
    loop(broken, ["n", "", "x"], "y", n=0, x=X).check(X)
    loop(broken, ["n", "", "x"], "y", n=Const(1), x=X).refuses("body cannot run")


SUMMING = subgraph("s e", "t t", node("Add", "s e", "t"))


def scan(state, x, body=SUMMING, dims=None, **attributes):
    scanner = node("Scan", "s0 x", "last all", body=body, **{"num_scan_inputs": 1} | attributes)
    return Model([scanner], {"s0": state, "x": x}, dims=dims)


@pytest.mark.parametrize(
    ("axis", "backwards", "output_axis", "prepends"),
    [(0, 0, 0, 0), (1, 1, 0, 0), (-1, 0, 1, 1), (0, 1, -1, 1)],
)
def test_scan_follows_axes_and_directions(axis, backwards, output_axis, prepends):
    x = rand(2, 3, 4)
    sums = np.moveaxis(x, axis, 0)[:: 1 - 2 * backwards].cumsum(0)
    scan(
        np.zeros_like(sums[0]),
        x,
        scan_input_axes=[axis],
        scan_input_directions=[backwards],
        scan_output_axes=[output_axis],
        scan_output_directions=[prepends],
    ).check(sums[-1], np.moveaxis(sums[:: 1 - 2 * prepends], 0, output_axis))


def test_scan_knows_its_length_even_if_that_is_zero():
    model = scan(X[0], X, dims={"x": "T,3"}, scan_output_axes=[1])
    sums = X[0] + X.cumsum(0)
    model.check(sums[-1], sums.T, sets=[({"x": X[:0]}, [X[0], X[:0].T])])
    assert (model.shapes()["last"], model.shapes()["all"]) == ([3], [3, "T"])


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"num_scan_inputs": 0}, "from 1 to 2"),
        ({"num_scan_inputs": 2}, "must be 3"),
        ({"scan_input_axes": [2]}, "axis 2 is out of range"),
        ({"scan_output_axes": [-3]}, "axis -3 is out of range"),
        ({"scan_input_axes": [0, 0]}, "has 2 items"),
        ({"scan_output_directions": [2]}, "0 or 1"),
        ({"directions": [0]}, "'directions'"),
    ],
)
def test_scan_refuses(attributes, message):
    scan(X[0], X, dims=DYNAMIC, **attributes).refuses(message)


def batched_scan(lengths, backwards=0, body=SUMMING):
    scanner = node("Scan", "n s0 x", "last all", body=body, num_scan_inputs=1, directions=[backwards])
    return Model([scanner], {"n": lengths, "s0": rand(3, 2), "x": rand(3, 4, 2)}, opset=8)


@pytest.mark.parametrize(("lengths", "backwards"), [([4, 2, 3], 0), ([0, 1, 4], 1), ([0, 0, 0], 0)])
def test_batched_scan_pads_short_sequences_with_zeros(lengths, backwards):
    last, x, padded = rand(3, 2), rand(3, 4, 2), np.zeros((3, 4, 2), np.float32)
    for batch, length in enumerate(lengths):
        for turn, element in enumerate(x[batch, :length][:: 1 - 2 * backwards]):
            padded[batch, turn] = last[batch] = last[batch] + element
    batched_scan(lengths, backwards).check(last, padded)


def test_batched_scan_refuses():
    batched_scan([1, 5, 1]).refuses("from 0 to 4")
    batched_scan([1, -1, 1]).refuses("from 0 to 4")
    batched_scan([1, 1]).refuses("must be 2")
    batched_scan([1, 1, 1], body=subgraph("s e", "t e", node("Concat", "s e", "t", axis=0))).refuses("[4]")


def test_sequence_map_zips_sequences_and_repeats_tensors():
    body = subgraph("p q r", "sum size", node("Sum", "p q r", "sum"), node("Size", "p", "size"))
    mapper = node("SequenceMap", "a b c", "y z", body=body)
    members = [X, X[0]]
    model = Model([mapper], {"a": members, "b": members, "c": X[1]})
    model.check([2 * X + X[1], 2 * X[0] + X[1]], [np.array(6), np.array(3)])
    assert model.info()["outputs"][1]["fact"] == "sequence<int64[]>"
    Model([mapper], {"a": members, "b": [X], "c": X[1]}).refuses("2 members, but input 1 has 1")
    Model([mapper], {"a": X, "b": [X], "c": X[1]}).refuses("must be a sequence")


def test_sequence_map_of_nothing_still_has_a_type():
    nodes = [
        node("SequenceEmpty", "", "e"),
        node("SequenceMap", "e", "sizes", body=subgraph("p", "size", node("Size", "p", "size"))),
        node("SequenceInsert", "sizes x", "y"),
    ]
    Model(nodes, {"x": 7}).check([np.array(7)])
