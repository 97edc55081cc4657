"""Generators for the operators of ai.onnx.ml."""

from typing import NamedTuple

import numpy as np

from differential.draw import Draw, chance, draw_shape, draw_size, draw_values, integer, pick
from harness import ORT, op

FEATURE_TYPES = [np.float32, np.float32, np.float64, np.int32, np.int64]
MODES = ["BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ", "BRANCH_MEMBER"]
AGGREGATES = ["AVERAGE", "SUM", "MIN", "MAX"]
TRANSFORMS = ["NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO"]
WORDS = ["", "a", "b", "ab", "Zebra", "two words", "größe", "数"]


def ml(op_type, *inputs, opset=1, **attributes):
    return op(op_type, *inputs, domain="ai.onnx.ml", opset=opset, **attributes)


def floats(rng, count):
    return draw_values(rng, count).tolist()


def draw_rows(rng, features, dtype=None):
    rows = integer(rng, 1, 70) if chance(rng, 0.3) else draw_size(rng, empty=False)
    return draw_values(rng, [rows, features], dtype or pick(rng, FEATURE_TYPES), -2, 2)


def draw_labels(rng, count, numbers="classlabels_ints"):
    if chance(rng):
        return {numbers: (rng.permutation(count) * 3 - 2).tolist()}
    return {"classlabels_strings": [f"class {index}" for index in rng.permutation(count)]}


def draw_grid(rng, dtype, features):
    """Rows whose features often equal a split."""
    x = (np.round(draw_rows(rng, features, np.float32) * 2) / 2).astype(dtype)
    if x.dtype.kind == "f" and chance(rng):
        x[rng.random(x.shape) < 0.15] = pick(rng, [np.nan, np.nan, np.inf, -np.inf, -0.0])
    return x


class Branch(NamedTuple):
    """A tree is a Branch, or a leaf: a dict of weights by target."""

    mode: str
    feature: int
    split: float
    nan_is_true: int
    members: list
    subtrees: list  # if true, if false


def draw_trees(rng, features, modes, draw_leaf, least_depth=0):
    def draw_tree(depth):
        if not depth:
            return draw_leaf()
        subtrees = [draw_tree((depth - 1) * chance(rng, 0.8)) for _ in range(2)]
        members = (rng.permutation(9)[: integer(rng, 1, 6)] / 2 - 2).tolist()
        feature = integer(rng, 0, features - 1)
        return Branch(pick(rng, modes), feature, members[0], int(chance(rng)), members, subtrees)

    modes = [pick(rng, modes)] if chance(rng) else modes
    count = integer(rng, 1, 40 if chance(rng, 0.2) else 4)
    return [draw_tree(integer(rng, least_depth, 4)) for _ in range(count)]


def walk(tree, row):
    while isinstance(tree, Branch):
        x, split = row[tree.feature], tree.split
        tests = [x <= split, x < split, x >= split, x > split, x == split, x != split, x in tree.members]
        tree = tree.subtrees[not (tree.nan_is_true if np.isnan(x) else tests[MODES.index(tree.mode)])]
    return tree


def walk_all(trees, x, targets, aggregate="SUM", base=None):
    """The raw scores, as the specification describes them."""
    fold = {"AVERAGE": lambda votes: sum(votes) / len(trees), "SUM": sum, "MIN": min, "MAX": max}[aggregate]
    reached = [[walk(tree, row) for tree in trees] for row in x]
    scores = [
        [fold([leaf[t] for leaf in leaves if t in leaf] or [0]) for t in range(targets)] for leaves in reached
    ]
    return np.array(scores, float) + (base or 0)


def transformed(scores, transform):
    if transform == "NONE":
        return scores
    powers = np.exp(scores)
    return powers / (1 + powers if transform == "LOGISTIC" else powers.sum(1, keepdims=True))


def walked(model, *outputs):
    """Each peer has faults here: in NaN, in sets, in targets with no vote, or in transforms."""
    return Draw(model, atol=1e-5, trust=(ORT, lambda model, feeds: outputs))


def columns(prefix, names, rows):
    return {f"{prefix}_{name}": [row[index] for row in rows] for index, name in enumerate(names.split())}


def by_id(trees, prefix):
    """The attributes of the older encoding."""
    nodes, votes = [], []

    def add(number, tree, first):
        position = len(nodes)
        nodes.append((number, position - first, "LEAF", 0, 0.0, 0, 0, 0))
        if isinstance(tree, Branch):
            children = [add(number, each, first) for each in tree.subtrees]
            nodes[position] = (number, position - first, *tree[:4], *children)
        else:
            votes.extend((number, position - first, *vote) for vote in tree.items())
        return position - first

    for number, tree in enumerate(trees):
        add(number, tree, len(nodes))
    names = "treeids nodeids modes featureids values missing_value_tracks_true truenodeids falsenodeids"
    return columns("nodes", names, nodes) | columns(prefix, "treeids nodeids ids weights", votes)


def by_position(trees, dtype):
    """The attributes of TreeEnsemble, in which a leaf has one vote."""
    nodes, leaves, members = [], [], []

    def add(tree):
        if not isinstance(tree, Branch):
            leaves.extend(tree.items())
            return 1, len(leaves) - 1
        position = len(nodes)
        nodes.append(None)
        members.extend([*tree.members, np.nan] * (tree.mode == "BRANCH_MEMBER"))
        nodes[position] = (MODES.index(tree.mode), *tree[1:4], *add(tree.subtrees[0]), *add(tree.subtrees[1]))
        return 0, position

    roots = [add(tree)[1] for tree in trees]
    names = "modes featureids splits missing_value_tracks_true trueleafs truenodeids falseleafs falsenodeids"
    lists = columns("nodes", names, nodes) | columns("leaf", "targetids weights", leaves)
    for name, kind in ("nodes_modes", np.uint8), ("nodes_splits", dtype), ("leaf_weights", dtype):
        lists[name] = np.array(lists[name], kind)
    return lists | {"tree_roots": roots, "membership_values": np.array(members, dtype) if members else None}


def draw_leaf(rng, targets, votes):
    return dict(zip(rng.permutation(targets)[:votes].tolist(), floats(rng, votes), strict=True))


def draw_tree_regressor(rng):
    x, targets = draw_grid(rng, pick(rng, FEATURE_TYPES), integer(rng, 1, 5)), integer(rng, 1, 4)
    trees = draw_trees(rng, x.shape[1], MODES[:-1], lambda: draw_leaf(rng, targets, integer(rng, 1, targets)))
    aggregate, transform = pick(rng, AGGREGATES), pick(rng, TRANSFORMS[:3])
    base = floats(rng, targets) if chance(rng) else None
    settings = {"aggregate_function": aggregate, "base_values": base, "post_transform": transform}
    model = ml(
        "TreeEnsembleRegressor",
        x,
        opset=pick(rng, [1, 3]),
        n_targets=targets,
        **settings,
        **by_id(trees, "target"),
    )
    return walked(
        model, transformed(walk_all(trees, x, targets, aggregate, base), transform).astype(np.float32)
    )


def draw_tree_classifier(rng):
    x, classes = draw_grid(rng, pick(rng, FEATURE_TYPES), integer(rng, 1, 5)), integer(rng, 2, 5)
    voted, labels = 1 if classes == 2 else classes, draw_labels(rng, classes, "classlabels_int64s")
    trees = draw_trees(rng, x.shape[1], MODES[:-1], lambda: draw_leaf(rng, voted, voted))
    base = floats(rng, voted) if chance(rng) else None
    transform = pick(rng, TRANSFORMS[:3]) if classes > 2 else "LOGISTIC"
    settings = {"base_values": base, "post_transform": transform, **labels}
    model = ml(
        "TreeEnsembleClassifier", x, outputs=2, opset=pick(rng, [1, 3]), **settings, **by_id(trees, "class")
    )
    scores = walk_all(trees, x, voted, base=base) * ([-1, 1] if classes == 2 else 1)
    return walked(
        model, np.array(*labels.values())[scores.argmax(1)], transformed(scores, transform).astype(np.float32)
    )


def draw_tree_ensemble(rng):
    x, targets = draw_grid(rng, pick(rng, [np.float32, np.float64]), integer(rng, 1, 5)), integer(rng, 1, 3)
    trees = draw_trees(rng, x.shape[1], MODES, lambda: draw_leaf(rng, targets, 1), least_depth=1)
    aggregate, transform = integer(rng, 0, 3), integer(rng, 0, 2)
    settings = {"n_targets": targets, "aggregate_function": aggregate, "post_transform": transform}
    model = ml("TreeEnsemble", x, opset=5, **settings, **by_position(trees, x.dtype))
    scores = walk_all(trees, x, targets, AGGREGATES[aggregate])
    return walked(model, transformed(scores, TRANSFORMS[transform]).astype(x.dtype))


def draw_linear(rng):
    features, count = integer(rng, 1, 40), integer(rng, 2, 20)
    weights = {"coefficients": floats(rng, count * features), "intercepts": floats(rng, count)}
    weights["post_transform"] = pick(rng, TRANSFORMS)
    if chance(rng):
        model = ml("LinearRegressor", draw_rows(rng, features, np.float32), targets=count, **weights)
    else:
        model = ml(
            "LinearClassifier", draw_rows(rng, features), outputs=2, **draw_labels(rng, count), **weights
        )
    return Draw(model, atol=1e-5)


def draw_machine(rng, vectors, features):
    return {
        "kernel_type": pick(rng, ["LINEAR", "POLY", "RBF", "SIGMOID"]),
        "kernel_params": [rng.uniform(0.1, 0.5) / features, rng.uniform(-1, 1), float(integer(rng, 1, 4))],
        "support_vectors": floats(rng, vectors * features),
    }


def draw_svm_classifier(rng):
    features, classes = integer(rng, 1, 20), integer(rng, 2, 5)
    counts, pairs = [integer(rng, 1, 40) for _ in range(classes)], classes * (classes - 1) // 2
    sigmoids = {"prob_a": (draw_values(rng, pairs) / 20).tolist(), "prob_b": floats(rng, pairs)}
    model = ml(
        "SVMClassifier",
        draw_rows(rng, features),
        outputs=2,
        vectors_per_class=counts,
        coefficients=floats(rng, (classes - 1) * sum(counts)),
        rho=floats(rng, pairs),
        post_transform=pick(rng, TRANSFORMS[:3]) if classes > 2 else None,
        **(sigmoids if chance(rng) else {}),
        **draw_labels(rng, classes),
        **draw_machine(rng, sum(counts), features),
    )
    return Draw(model, atol=1e-4)


def draw_svm_regressor(rng):
    features, vectors = integer(rng, 1, 20), integer(rng, 1, 150) * chance(rng, 0.8)
    model = ml(
        "SVMRegressor",
        draw_rows(rng, features, np.float32),
        n_supports=vectors,
        coefficients=floats(rng, vectors or features),
        rho=floats(rng, 1),
        one_class=int(chance(rng, 0.3)),
        **(draw_machine(rng, vectors, features) if vectors else {}),
    )
    return Draw(model, atol=1e-4)


def draw_features(rng):
    features = draw_size(rng, 20, empty=False)
    x, count = draw_grid(rng, pick(rng, FEATURE_TYPES), features), pick(rng, [1, features])
    if chance(rng):
        return Draw(ml("Scaler", x, offset=floats(rng, count), scale=floats(rng, count)))
    if x.dtype.kind == "i":
        values = draw_values(rng, count, np.int64).tolist()
        return Draw(ml("Imputer", x, imputed_value_int64s=values, replaced_value_int64=integer(rng, -1, 1)))
    replaced = pick(rng, [np.nan, 0.0, 0.5])
    return Draw(ml("Imputer", x, imputed_value_floats=floats(rng, count), replaced_value_float=replaced))


def draw_binarizer(rng):
    x = draw_values(rng, draw_shape(rng, min_rank=1), pick(rng, FEATURE_TYPES), -2, 2)
    return Draw(ml("Binarizer", x, threshold=pick(rng, [None, 1.0, -0.5])))


def draw_normalizer(rng):
    model = ml("Normalizer", draw_rows(rng, integer(rng, 1, 40)), norm=pick(rng, ["MAX", "L1", "L2"]))
    return Draw(model, trust=(ORT,), reason="onnx.reference takes MAX of the magnitudes")


def draw_extractor(rng):
    x = draw_values(rng, draw_shape(rng, min_rank=1, empty=False), pick(rng, [*FEATURE_TYPES, object]))
    indices = draw_values(rng, draw_shape(rng, max_rank=2, empty=False), np.int64, 0, x.shape[-1])
    return Draw(ml("ArrayFeatureExtractor", x, indices))


def draw_feature_vectorizer(rng):
    rows, dtype = draw_size(rng, empty=False), pick(rng, FEATURE_TYPES)
    inputs = [draw_values(rng, [rows, integer(rng, 1, 5)], dtype) for _ in range(integer(rng, 1, 4))]
    widths = [x.shape[1] if chance(rng, 0.7) else integer(rng, 1, 6) for x in inputs]
    return Draw(ml("FeatureVectorizer", *inputs, inputdimensions=widths))


def draw_keys(rng, dtype):
    """Some keys, and a tensor of those and others."""
    known = np.array(WORDS if dtype is object else np.arange(-20, 20) * 3, dtype)
    x = np.asarray(known[rng.integers(len(known), size=draw_shape(rng, min_rank=1, max_rank=3))], dtype)
    return rng.permutation(known)[: integer(rng, 1, len(known))], x


def draw_label_encoder(rng):
    opset, suffixes = pick(rng, [2, 4]), {object: "string", np.int64: "int64", np.float32: "float"}
    types = [*suffixes, *[np.float64, np.int32, np.int16] * (opset == 4)]
    key_type, value_type = pick(rng, types), pick(rng, types)
    keys, x = draw_keys(rng, key_type)
    values = draw_values(rng, len(keys) + 1, value_type)
    lists = {"keys_tensor": keys, "values_tensor": values[1:], "default_tensor": values[:1]}
    if key_type in suffixes and value_type in suffixes:
        lists = {
            f"keys_{suffixes[key_type]}s": keys.tolist(),
            f"values_{suffixes[value_type]}s": values[1:].tolist(),
        }
        lists[f"default_{suffixes[value_type]}"] = values.tolist()[0]
    return Draw(ml("LabelEncoder", x, opset=opset, **lists))


def draw_category_mapper(rng):
    words, x = draw_keys(rng, object)
    x = x if chance(rng) else draw_values(rng, x.shape, np.int64, -2, 9)
    defaults = {"default_int64": pick(rng, [None, 77]), "default_string": pick(rng, [None, "other"])}
    if chance(rng):
        return Draw(ml("LabelEncoder", x, classes_strings=words.tolist(), **defaults))
    numbers = rng.permutation(len(words)).tolist()
    return Draw(ml("CategoryMapper", x, cats_strings=words.tolist(), cats_int64s=numbers, **defaults))


def draw_one_hot_encoder(rng):
    keys, x = draw_keys(rng, pick(rng, [*FEATURE_TYPES, object]))
    if x.dtype == object:
        return Draw(ml("OneHotEncoder", x, cats_strings=keys.tolist()))
    return Draw(ml("OneHotEncoder", x, cats_int64s=keys.astype(int).tolist()))


def draw_zip_map(rng):
    classes = integer(rng, 1, 5)
    x = draw_rows(rng, classes, np.float32)
    return Draw(ml("ZipMap", x, **draw_labels(rng, classes, "classlabels_int64s")))


GENERATORS = [
    draw_tree_regressor,
    draw_tree_classifier,
    draw_tree_ensemble,
    draw_linear,
    draw_svm_classifier,
    draw_svm_regressor,
    draw_features,
    draw_binarizer,
    draw_normalizer,
    draw_extractor,
    draw_feature_vectorizer,
    draw_label_encoder,
    draw_category_mapper,
    draw_one_hot_encoder,
    draw_zip_map,
]
