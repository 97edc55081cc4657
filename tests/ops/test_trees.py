"""Tree ensembles. The differential test draws whole forests; these are the corners."""

import numpy as np
import pytest

from harness import Const, op, rand

NAN, INF = np.nan, np.inf
POINTS = np.array([-INF, -1, -0.0, 0, 1e-45, 1, np.nextafter(np.float32(1), 2), INF, NAN], np.float32)[
    :, None
]
COMPARISONS = {
    "LEQ": np.less_equal,
    "LT": np.less,
    "GTE": np.greater_equal,
    "GT": np.greater,
    "EQ": np.equal,
    "NEQ": np.not_equal,
}


def stump(op_type, x, votes, **changes):
    """One branch. `votes` are a leaf (1 if true, 2 if false), a target and a weight."""
    prefix = "class" if op_type == "Classifier" else "target"
    leaves, targets, weights = map(list, zip(*votes, strict=True))
    attributes = {
        "nodes_treeids": [0, 0, 0],
        "nodes_nodeids": [0, 1, 2],
        "nodes_modes": ["BRANCH_LEQ", "LEAF", "LEAF"],
        "nodes_featureids": [0, 0, 0],
        "nodes_values": [0.0, 0.0, 0.0],
        "nodes_truenodeids": [1, 0, 0],
        "nodes_falsenodeids": [2, 0, 0],
        f"{prefix}_treeids": [0] * len(votes),
        f"{prefix}_nodeids": leaves,
        f"{prefix}_ids": targets,
        f"{prefix}_weights": weights,
    }
    outputs = 2 if op_type == "Classifier" else 1
    return op(
        f"TreeEnsemble{op_type}", x, domain="ai.onnx.ml", opset=3, outputs=outputs, **attributes | changes
    )


def regressor(x=POINTS, votes=((1, 0, 1.0),), **changes):
    return stump("Regressor", x, votes, **changes)


def ensemble(x, **changes):
    """A branch on membership, whose two sides share the next one."""
    dtype = x.dtype
    attributes = {
        "tree_roots": [0, 1],
        "nodes_modes": np.array([6, 0], np.uint8),
        "nodes_featureids": [0, 0],
        "nodes_splits": np.array([0, 3], dtype),
        "membership_values": np.array([5, 0, 2, 2, NAN], dtype),
        "nodes_trueleafs": [1, 1],
        "nodes_truenodeids": [0, 1],
        "nodes_falseleafs": [0, 1],
        "nodes_falsenodeids": [1, 2],
        "leaf_targetids": [0, 0, 0],
        "leaf_weights": np.array([100, 10, 1], dtype),
    }
    return op("TreeEnsemble", x, domain="ai.onnx.ml", opset=5, **attributes | changes)


@pytest.mark.parametrize("mode", COMPARISONS)
@pytest.mark.parametrize("split", [0.0, 1.0, INF, -INF, NAN])
def test_each_comparison_at_its_edges(mode, split):
    for nan_is_true in 0, 1:
        model = regressor(
            nodes_modes=[f"BRANCH_{mode}", "LEAF", "LEAF"],
            nodes_values=[split, 0.0, 0.0],
            nodes_missing_value_tracks_true=[nan_is_true, 0, 0],
        )
        model.check(
            np.where(np.isnan(POINTS), nan_is_true, COMPARISONS[mode](POINTS, split)).astype(np.float32)
        )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("split", [0.0, 1.0, INF, -INF, NAN])
def test_a_tree_that_reads_few_of_many_features(dtype, split):
    """Branch i tests feature i, and leads to a leaf of weight i or to the next branch."""
    count, modes = 12, [*COMPARISONS] * 2
    x = np.random.default_rng(0).choice(POINTS[:, 0], (203, count)).astype(dtype)
    nan_is_true = np.arange(count) // 6
    holds = np.array([COMPARISONS[mode](x[:, i], split) for i, mode in enumerate(modes)]).T
    holds = np.c_[np.where(np.isnan(x), nan_is_true, holds), np.ones(len(x))]
    unused = [0] * (count + 1)
    model = regressor(
        x,
        [(count + i, 0, float(i)) for i in range(count + 1)],
        nodes_treeids=[0] * count + unused,
        nodes_nodeids=list(range(2 * count + 1)),
        nodes_modes=[f"BRANCH_{mode}" for mode in modes] + ["LEAF"] * (count + 1),
        nodes_featureids=[*range(count), *unused],
        nodes_values=[split] * (2 * count + 1),
        nodes_truenodeids=[*range(count, 2 * count), *unused],
        nodes_falsenodeids=[*range(1, count), 2 * count, *unused],
        nodes_missing_value_tracks_true=[*nan_is_true.tolist(), *unused],
    )
    model.check(holds.argmax(1)[:, None].astype(np.float32))


def test_a_float64_split_is_not_rounded():
    x = np.array([[1 + 1e-12], [1 + 3e-12]])
    regressor(x, nodes_values=None, nodes_values_as_tensor=np.array([1 + 2e-12, 0, 0])).check([[1.0], [0.0]])


def test_nodes_may_have_any_ids_in_any_order():
    ids = {"nodes_nodeids": [7, 9, -3], "nodes_truenodeids": [-3, 0, 0], "nodes_falsenodeids": [9, 0, 0]}
    regressor([[-1.0], [1.0]], [(9, 0, 2.0), (-3, 0, 3.0), (7, 0, 50.0)], **ids).check([[3.0], [2.0]])


@pytest.mark.parametrize(("aggregate", "first"), [("SUM", 3), ("AVERAGE", 3), ("MIN", -1), ("MAX", 4)])
def test_a_target_with_no_vote_gets_its_base_value(aggregate, first):
    model = regressor(
        [[-1.0], [1.0]],
        [(1, 0, -1.0), (1, 0, 4.0)],
        n_targets=2,
        aggregate_function=aggregate,
        base_values=[10.0, 20.0],
    )
    model.check([[10.0 + first, 20.0], [10.0, 20.0]])


@pytest.mark.parametrize(
    ("weights", "transform", "scores"),
    [
        ([0.25, 0.75], "NONE", [[0.75, 0.25], [0.25, 0.75]]),
        ([-2.0, 0.25], "NONE", [[2.0, -2.0], [-0.25, 0.25]]),
        ([0.0, np.log(3)], "LOGISTIC", [[0.5, 0.5], [0.25, 0.75]]),
    ],
)
def test_two_classes_with_one_score(weights, transform, scores):
    votes = [(1, 0, weights[0]), (2, 0, weights[1])]
    model = stump(
        "Classifier", [[-1.0], [1.0]], votes, classlabels_strings=["no", "yes"], post_transform=transform
    )
    model.check(["no", "yes"], scores)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_sets_and_shared_branches(dtype):
    x = np.array([[-0.0], [1], [2], [4], [5], [NAN]], dtype)
    ensemble(x).check(np.array([[110], [20], [110], [2], [101], [2]], dtype))


def test_any_number_of_rows():
    batches = [rand(rows, 2) for rows in (0, 1, 8, 1003)]
    sets = [({"x0": x}, [np.float32(x[:, :1] <= 0)]) for x in batches]
    model = regressor(batches[1], dims="N,2").check(*sets[1][1], sets=sets)
    assert model.shapes()["y0"] == ["N", 1]
    regressor([-1.0, 5.0]).check([[1.0]])
    assert regressor(Const([[-1.0]])).check([[1.0]]).operators() == []


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (regressor(nodes_truenodeids=[0, 0, 0]), "leads back to itself"),
        (regressor(nodes_truenodeids=[3, 0, 0]), "tree 0 has no node 3"),
        (regressor(nodes_nodeids=[0, 1, 1]), "node 1 twice"),
        (regressor(nodes_featureids=[1, 0, 0]), "read feature 1, but a row has only 1"),
        (regressor(nodes_featureids=[-1, 0, 0]), "feature -1"),
        (regressor(nodes_values=[0.0]), "nodes_values"),
        (regressor(nodes_values_as_tensor=np.zeros(3)), "only one of"),
        (regressor(nodes_modes=["BRANCH_MEMBER", "LEAF", "LEAF"]), "'BRANCH_MEMBER'"),
        (regressor(votes=[(1, 1, 1.0)], n_targets=1), "target 1"),
        (regressor(votes=[(5, 0, 1.0)]), "no node 5"),
        (regressor(n_targets=2**40), "targets"),
        (regressor(base_values=[1.0, 2.0]), "base_values"),
        (regressor(post_transform="TANH"), "post_transform"),
        (regressor(rand(2, 2, 2)), "rank"),
        (stump("Classifier", POINTS, [(1, 0, 1.0)]), "classlabels_int64s"),
        (ensemble(POINTS, nodes_falseleafs=[0, 0], nodes_falsenodeids=[1, 0]), "leads back to itself"),
        (ensemble(POINTS, nodes_truenodeids=[3, 1]), "no leaf 3"),
        (ensemble(POINTS, tree_roots=[2]), "no node 2"),
        (ensemble(POINTS, membership_values=None), "too few sets"),
        (ensemble(POINTS, nodes_modes=np.array([7, 0], np.uint8)), "nodes_modes"),
        (ensemble(POINTS, nodes_splits=np.array(["a", "b"], object)), "must hold numbers"),
        (ensemble(POINTS, aggregate_function=4), "aggregate_function"),
    ],
)
def test_refusals(model, message):
    model.refuses(message)
