"""The operators of ai.onnx.ml. A small case scores one row, as a service does, and a large one a table."""

from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from onnx import numpy_helper

from ..cases import Array, Case
from .make import Constant, Family, Size, floats, integers, op, vocabulary, words

FEATURES = 30
ml: Callable[..., Case] = partial(op, domain="ai.onnx.ml")
Attributes = dict[str, Any]


def table(size: Size, rows: int = 10_000, features: int = FEATURES, dtype: DTypeLike = np.float32) -> Array:
    if np.dtype(dtype).kind == "i":
        return integers(size(1, rows), features, dtype=dtype)
    return floats(size(1, rows), features, dtype=dtype)


def numbers(count: int) -> list[float]:
    return list(map(float, floats(count)))


def grow(trees: int, depth: int, leaves: int, features: int) -> Attributes:
    """Trees by id. Each splits the rows that reach a node, so every leaf can be reached."""
    chance, nodes = np.random.default_rng(0), []
    for tree in range(trees):
        waiting, count = deque[Any]([(0, 0, leaves, {})]), 1
        while waiting:
            node, level, share, box = waiting.popleft()
            if share == 1:
                nodes.append((tree, node, "LEAF", 0, 0.0, 0, 0))
                continue
            feature, part, room = (
                int(chance.integers(features)),
                chance.uniform(0.1, 0.9),
                2 ** (depth - level - 1),
            )
            low, high = box.get(feature, (-2, 2))
            split, left = (
                low + part * (high - low),
                min(max(round(part * share), 1, share - room), share - 1, room),
            )
            nodes.append((tree, node, "BRANCH_LEQ", feature, split, count, count + 1))
            waiting.append((count, level + 1, left, box | {feature: (low, split)}))
            waiting.append((count + 1, level + 1, share - left, box | {feature: (split, high)}))
            count += 2
    names = ["treeids", "nodeids", "modes", "featureids", "values", "truenodeids", "falsenodeids"]
    return {
        f"nodes_{name}": list(column) for name, column in zip(names, zip(*nodes, strict=True), strict=True)
    }


def votes(prefix: str, nodes: Attributes, targets: int, one_each: bool) -> Attributes:
    """With `one_each` a tree votes for one target, as in boosting, and otherwise for all."""
    rows = [
        (tree, node, target)
        for tree, node, mode in zip(
            nodes["nodes_treeids"], nodes["nodes_nodeids"], nodes["nodes_modes"], strict=True
        )
        for target in ([tree % targets] if one_each else range(targets))
        if mode == "LEAF"
    ]
    lists = dict(zip(["treeids", "nodeids", "ids"], map(list, zip(*rows, strict=True)), strict=True))
    return {f"{prefix}_{name}": each for name, each in (lists | {"weights": numbers(len(rows))}).items()}


def regressor(x: Array, trees: int, depth: int, leaves: int, targets: int = 1, **others: Any) -> Case:
    nodes = grow(trees, depth, leaves, x.shape[1])
    if others.pop("missing", False):
        x = np.where(floats(*x.shape) > 1.6, np.nan, x)
        others["nodes_missing_value_tracks_true"] = integers(len(nodes["nodes_modes"]), high=2).tolist()
    return ml(
        "TreeEnsembleRegressor",
        x,
        n_targets=targets,
        **nodes,
        **votes("target", nodes, targets, False),
        **others,
    )


def classifier(x: Array, trees: int, depth: int, leaves: int, classes: int, transform: str = "NONE") -> Case:
    """Boosted trees have a transform, and then two classes share one score."""
    nodes, boosted = grow(trees, depth, leaves, x.shape[1]), transform != "NONE"
    weights = votes("class", nodes, 1 if boosted and classes == 2 else classes, boosted)
    labels = list(range(classes))
    return ml(
        "TreeEnsembleClassifier",
        x,
        outputs=2,
        classlabels_int64s=labels,
        post_transform=transform,
        **nodes,
        **weights,
    )


def ensemble(x: Array, trees: int, depth: int, members: int = 0) -> Case:
    """Full trees by position. With `members`, every other branch tests for a set of as many categories."""
    branches = 2**depth - 1
    tree, node = np.divmod(np.arange(trees * branches), branches)
    is_last, is_set = node >= branches // 2, (node % 2 == 1) & (members > 0)
    left = np.where(is_last, tree * (branches + 1) + 2 * node + 1 - branches, tree * branches + 2 * node + 1)
    sets = np.pad(
        integers(is_set.sum(), members, high=32).astype(x.dtype), [(0, 0), (0, 1)], constant_values=np.nan
    )
    return ml(
        "TreeEnsemble",
        np.floor(8 * x + 16) if members else x,
        opset=5,
        n_targets=1,
        tree_roots=list(range(0, trees * branches, branches)),
        nodes_featureids=integers(len(node), high=x.shape[1]).tolist(),
        nodes_modes=numpy_helper.from_array(6 * is_set.astype(np.uint8)),
        nodes_splits=numpy_helper.from_array(
            floats(len(node), dtype=x.dtype) * (4 if members else 0.5) + 16 * bool(members)
        ),
        nodes_truenodeids=left.tolist(),
        nodes_falsenodeids=(left + 1).tolist(),
        nodes_trueleafs=is_last.astype(int).tolist(),
        nodes_falseleafs=is_last.astype(int).tolist(),
        leaf_targetids=[0] * (trees * 2**depth),
        leaf_weights=numpy_helper.from_array(floats(trees * 2**depth, dtype=x.dtype)),
        membership_values=numpy_helper.from_array(sets.ravel()) if members else None,
    )


def linear_classifier(x: Array, classes: int, transform: str) -> Case:
    weights = {"coefficients": numbers(classes * x.shape[1]), "intercepts": numbers(classes)}
    return ml(
        "LinearClassifier", x, outputs=2, classlabels_ints=range(classes), post_transform=transform, **weights
    )


def linear_regressor(x: Array, targets: int = 1) -> Case:
    return ml(
        "LinearRegressor",
        x,
        targets=targets,
        coefficients=numbers(targets * x.shape[1]),
        intercepts=numbers(targets),
    )


def svm(x: Array, kernel: str, classes: int = 1, vectors: int = 600, probabilities: bool = False) -> Case:
    pairs = max(classes * (classes - 1) // 2, 1)
    shared = {
        "kernel_type": kernel,
        "kernel_params": [1 / x.shape[1], 0.5, 3.0],
        "support_vectors": numbers(vectors * x.shape[1]),
        "coefficients": numbers(max(classes - 1, 1) * vectors),
        "rho": numbers(pairs),
    }
    if classes == 1:
        return ml("SVMRegressor", x, n_supports=vectors, **shared)
    if probabilities:
        shared |= {"prob_a": [-1.5] * pairs, "prob_b": [0.1] * pairs}
    counts = [vectors // classes] * classes
    return ml(
        "SVMClassifier", x, outputs=2, classlabels_ints=range(classes), vectors_per_class=counts, **shared
    )


def column(size: Size, dtype: DTypeLike, among: int = 100) -> Array:
    """Categories, of which a tenth are unknown to `categories`."""
    shape, among = (size(1, 50_000), 1), among + among // 10
    return words(*shape, among=among) if dtype is str else integers(*shape, high=among, dtype=dtype)


def categories(prefix: str, dtype: DTypeLike, count: int = 100) -> Attributes:
    name = "strings" if dtype is str else "floats" if dtype is np.float32 else "int64s"
    return {
        f"{prefix}_{name}": (vocabulary(count) if dtype is str else np.arange(count, dtype=dtype)).tolist()
    }


def label_encoder(keys: DTypeLike, values: DTypeLike, size: Size, count: int = 100) -> Case:
    pairs = categories("keys", keys, count) | categories("values", values, count)
    return ml("LabelEncoder", column(size, keys, count), **pairs)


def category_mapper(dtype: DTypeLike, size: Size) -> Case:
    return ml(
        "CategoryMapper", column(size, dtype), **categories("cats", str), **categories("cats", np.int64)
    )


def one_hot(dtype: DTypeLike, size: Size) -> Case:
    return ml(
        "OneHotEncoder", column(size, dtype, 20), **categories("cats", str if dtype is str else np.int64, 20)
    )


def scaler(dtype: DTypeLike, size: Size, features: int = FEATURES) -> Case:
    x = table(size, 300_000 // features, features, dtype)
    return ml("Scaler", x, offset=numbers(features), scale=numbers(features))


def imputer(size: Size, features: int = FEATURES) -> Case:
    x = table(size, 300_000 // features, features)
    return ml(
        "Imputer",
        np.where(x > 1.6, np.nan, x),
        imputed_value_floats=numbers(features),
        replaced_value_float=np.nan,
    )


def normalizer(norm: str, features: int, size: Size, dtype: DTypeLike = np.float32) -> Case:
    return ml("Normalizer", np.abs(table(size, 300_000 // features, features, dtype)), norm=norm)


def zip_map(labels: DTypeLike, classes: int, size: Size) -> Case:
    return ml("ZipMap", table(size, 2000, classes), **categories("classlabels", labels, classes))


def entries(keys: Array) -> dict[Any, float]:
    return dict(zip(keys.tolist(), numbers(len(keys)), strict=True))


def dict_vectorizer(keys: DTypeLike, size: Size) -> Case:
    known = vocabulary(size(30, 20_000)) if keys is str else np.arange(size(30, 20_000))
    name = "string_vocabulary" if keys is str else "int64_vocabulary"
    return ml("DictVectorizer", entries(known[:: size(3, 10)]), **{name: known.tolist()})


TYPES: dict[str, DTypeLike] = {"float32": np.float32, "float64": np.float64, "int64": np.int64}
KEYS: dict[str, DTypeLike] = {"string": str, "int64": np.int64}
KEYS_AND_FLOATS: dict[str, DTypeLike] = KEYS | {"float32": np.float32}

CASES: Family = {
    "TreeEnsembleRegressor/one_tree": lambda size: regressor(table(size, 50_000), 1, 12, 500),
    "TreeEnsembleRegressor/one_shallow_tree": lambda size: regressor(table(size, 50_000), 1, 4, 12),
    "TreeEnsembleRegressor/one_deep_tree": lambda size: regressor(table(size, 50_000), 1, 40, 20_000),
    "TreeEnsembleRegressor/one_tree_wide_rows": lambda size: regressor(table(size, 5000, 500), 1, 12, 500),
    "TreeEnsembleRegressor/forest": lambda size: regressor(
        table(size, 1000), 50, 25, 500, aggregate_function="AVERAGE"
    ),
    "TreeEnsembleRegressor/forest_wide_rows": lambda size: regressor(table(size, 1000, 784), 20, 20, 500),
    "TreeEnsembleRegressor/boosted": lambda size: regressor(table(size, 2000), 100, 6, 64),
    "TreeEnsembleRegressor/stumps": lambda size: regressor(table(size, 5000), 100, 1, 2),
    "TreeEnsembleRegressor/missing": lambda size: regressor(table(size, 2000), 100, 12, 31, missing=True),
    "TreeEnsembleRegressor/targets": lambda size: regressor(table(size, 2000), 20, 10, 200, 4),
    "TreeEnsembleRegressor/max": lambda size: regressor(
        table(size, 2000), 20, 10, 200, aggregate_function="MAX"
    ),
    "TreeEnsembleClassifier/one_tree": lambda size: classifier(table(size, 50_000), 1, 10, 100, 3),
    "TreeEnsembleClassifier/forest": lambda size: classifier(table(size, 1000), 50, 20, 200, 10),
    "TreeEnsembleClassifier/boosted": lambda size: classifier(table(size, 2000), 100, 3, 8, 2, "LOGISTIC"),
    "TreeEnsembleClassifier/boosted_classes": lambda size: classifier(
        table(size, 1000), 250, 6, 31, 5, "SOFTMAX"
    ),
    "TreeEnsembleClassifier/float64": lambda size: classifier(table(size, 2000, dtype=float), 20, 12, 200, 3),
    "TreeEnsemble": lambda size: ensemble(table(size, 2000), 100, 6),
    "TreeEnsemble/float64": lambda size: ensemble(table(size, 2000, dtype=float), 100, 6),
    "TreeEnsemble/sets": lambda size: ensemble(table(size, 2000), 50, 5, members=8),
    "LinearClassifier/binary": lambda size: linear_classifier(table(size), 2, "LOGISTIC"),
    "LinearClassifier/classes": lambda size: linear_classifier(table(size, 2000, 784), 10, "SOFTMAX"),
    "LinearClassifier/few_features": lambda size: linear_classifier(table(size, 50_000, 4), 3, "SOFTMAX"),
    "LinearClassifier/text": lambda size: linear_classifier(table(size, 200, 10_000), 20, "NONE"),
    "LinearClassifier/float64": lambda size: linear_classifier(table(size, dtype=float), 3, "NONE"),
    "LinearRegressor": lambda size: linear_regressor(table(size)),
    "LinearRegressor/few_features": lambda size: linear_regressor(table(size, 50_000, 4)),
    "LinearRegressor/targets": lambda size: linear_regressor(table(size, features=100), 8),
    "SVMClassifier/binary": lambda size: svm(table(size, 500), "RBF", 2),
    "SVMClassifier/classes": lambda size: svm(table(size, 200, 64), "RBF", 10),
    "SVMClassifier/probabilities": lambda size: svm(table(size, 2000, 4), "RBF", 3, 60, True),
    "SVMClassifier/linear": lambda size: svm(table(size, 500), "LINEAR", 3),
    "SVMClassifier/polynomial": lambda size: svm(table(size, 200, 784), "POLY", 10),
    "SVMRegressor": lambda size: svm(table(size, 500), "RBF"),
    "SVMRegressor/linear": lambda size: svm(table(size, 500), "LINEAR"),
    "SVMRegressor/sigmoid": lambda size: svm(table(size, 500), "SIGMOID"),
    **{f"Scaler/{name}": partial(scaler, dtype) for name, dtype in TYPES.items()},
    "Scaler/few_features": partial(scaler, np.float32, features=3),
    "Imputer": imputer,
    "Imputer/few_features": partial(imputer, features=3),
    "Imputer/int64": lambda size: ml("Imputer", table(size, dtype=np.int64), imputed_value_int64s=[7]),
    "Binarizer": lambda size: ml("Binarizer", table(size), threshold=0.5),
    **{
        f"Normalizer/{norm}_of_{count}": partial(normalizer, norm, count)
        for norm in ("MAX", "L1", "L2")
        for count in (3, 300)
    },
    "Normalizer/float64": partial(normalizer, "L2", FEATURES, dtype=float),
    "FeatureVectorizer": lambda size: ml(
        "FeatureVectorizer", *(table(size, features=n) for n in (1, 20, 4)), inputdimensions=[1, 20, 4]
    ),
    "ArrayFeatureExtractor/column": lambda size: ml("ArrayFeatureExtractor", table(size), Constant([3])),
    "ArrayFeatureExtractor/columns": lambda size: ml(
        "ArrayFeatureExtractor", table(size), Constant([0, 3, 4, 9, 17, 18, 25])
    ),
    "ArrayFeatureExtractor/labels": lambda size: ml(
        "ArrayFeatureExtractor", Constant(range(10)), integers(size(1, 50_000), high=10)
    ),
    **{
        f"LabelEncoder/{source}_to_{target}": partial(label_encoder, keys, values)
        for source, keys in KEYS_AND_FLOATS.items()
        for target, values in KEYS.items()
    },
    "LabelEncoder/many_keys": partial(label_encoder, np.int64, np.float32, count=50_000),
    **{f"CategoryMapper/{name}": partial(category_mapper, dtype) for name, dtype in KEYS.items()},
    **{f"OneHotEncoder/{name}": partial(one_hot, dtype) for name, dtype in KEYS_AND_FLOATS.items()},
    **{
        f"ZipMap/{name}_{count}": partial(zip_map, dtype, count)
        for name, dtype in KEYS.items()
        for count in (2, 10)
    },
    **{f"DictVectorizer/{name}": partial(dict_vectorizer, dtype) for name, dtype in KEYS.items()},
    "CastMap": lambda size: ml("CastMap", entries(np.arange(size(10, 2000)))),
    "CastMap/sparse": lambda size: ml(
        "CastMap", entries(np.arange(size(10, 2000)) * 10), map_form="SPARSE", max_map=size(100, 20_000)
    ),
}
