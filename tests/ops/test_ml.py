"""The operators of ai.onnx.ml, but for the trees."""

from statistics import NormalDist

import numpy as np
import pytest

from differential.ml import ml
from harness import REFERENCE, Const, cli, op, rand, write_data_set

NAN = float("nan")
IDENTITY = {"coefficients": np.eye(3).ravel().tolist(), "targets": 3}
MACHINE = {"support_vectors": [1.0, 2.0], "coefficients": [1.0, -1.0], "rho": [0.5]}
TWO_CLASSES = MACHINE | {"classlabels_ints": [4, 9], "vectors_per_class": [1, 1], "outputs": 2}


def test_softmax_zero_leaves_zeros_out():
    ml("LinearRegressor", [[0, np.log(3), 1e-6]], post_transform="SOFTMAX_ZERO", **IDENTITY).check(
        [[0, 0.75, 0.25]]
    )


def test_probit_is_near_the_normal_quantile():
    x = [[0.01, 0.3, 0.9]]
    model = ml("LinearRegressor", x, post_transform="PROBIT", **IDENTITY).check()
    model.check([[NormalDist().inv_cdf(each) for each in x[0]]], rtol=2e-3)


def test_two_classes_may_share_a_row_of_coefficients():
    weights = {"coefficients": [1.0, -1.0], "intercepts": [0.5], "classlabels_strings": ["no", "yes"]}
    model = ml("LinearClassifier", [[2, 1], [1, 2]], outputs=2, dims="N,?", **weights)
    model.check(["yes", "no"], [[-1.5, 1.5], [0.5, -0.5]])
    assert [model.shapes()[name] for name in ("x0", "y0", "y1")] == [["N", 2], ["N"], ["N", 2]]


def test_a_positive_decision_is_for_the_first_class():
    ml("SVMClassifier", [[0.0], [2.0]], **TWO_CLASSES).check([4, 9], [[-0.5, 0.5], [1.5, -1.5]])
    ml("SVMClassifier", Const([[0.0]]), **TWO_CLASSES).check([4], [[-0.5, 0.5]])


def test_a_classifier_without_support_vectors_is_linear():
    weights = {"coefficients": rand(12).tolist(), "rho": [0.25], "classlabels_ints": [0, 1, 2]}
    x = rand(5, 4)
    scores = x @ rand(12).reshape(3, 4).T + np.float32(0.25)
    ml("SVMClassifier", x, outputs=2, **weights).check(scores.argmax(1), scores)


def test_a_degree_need_not_be_whole():
    model = ml(
        "SVMRegressor", [[4.0]], n_supports=2, kernel_type="POLY", kernel_params=[2.0, 0.0, 0.5], **MACHINE
    )
    model.check([[8**0.5 - 4 + 0.5]])


@pytest.mark.parametrize(
    ("norm", "expected"),
    [
        ("MAX", [[1, -4 / 3], [0, 0], [0, -2]]),
        ("L1", [[3 / 7, -4 / 7], [0, 0], [0, -1]]),
        ("L2", [[0.6, -0.8], [0, 0], [0, -1]]),
    ],
)
def test_a_row_stays_where_its_norm_is_zero(norm, expected):
    ml("Normalizer", [[3, -4], [0, 0], [0, -2]], norm=norm).check(expected)


def test_float_keys_match_by_value_and_the_last_counts():
    keys = {"keys_floats": [NAN, 0.0, 1.5, 1.5], "values_strings": ["nan", "zero", "first", "last"]}
    ml("LabelEncoder", [-NAN, -0.0, 1.5, 2.0], opset=4, **keys).check(["nan", "zero", "last", "_Unused"])


def test_a_scalar_is_encoded():
    ml("LabelEncoder", "b", classes_strings=["a", "b"]).check(1)
    ml("OneHotEncoder", 7.9, cats_int64s=[3, 7], zeros=0).check([0.0, 1.0])


@pytest.mark.parametrize(
    ("given", "vocabulary", "expected"),
    [
        ({"a": 4, "c": 8, "new": 1}, {"string_vocabulary": ["a", "c", "b", "z"]}, [[4, 8, 0, 0]]),
        ({5: 0.5}, {"int64_vocabulary": [9, 5]}, [[0.0, 0.5]]),
        ({5: "x"}, {"int64_vocabulary": [9, 5]}, [["", "x"]]),
    ],
)
def test_dict_vectorizer(given, vocabulary, expected):
    ml("DictVectorizer", given, **vocabulary).check(expected)


@pytest.mark.parametrize(
    ("given", "attributes", "expected"),
    [
        ({7: 1.5, -2: 2.5, 3: 0.5}, {}, [[2.5, 0.5, 1.5]]),
        ({3: 1.5, 0: -2.5}, {"cast_to": "TO_INT64", "map_form": "SPARSE", "max_map": 5}, [[-2, 0, 0, 1, 0]]),
        ({1: 1.5, 0: 2.0}, {"cast_to": "TO_STRING"}, [["2", "1.5"]]),
        ({2: "1e2", 0: "-3"}, {"map_form": "SPARSE", "max_map": 3}, [[-3.0, 0.0, 100.0]]),
        ({2: "b", 0: "a"}, {"cast_to": "TO_STRING"}, [["a", "b"]]),
    ],
)
def test_cast_map(given, attributes, expected):
    ml("CastMap", given, **attributes).check(expected)


def test_zip_map_makes_a_map_of_each_row():
    model = ml("ZipMap", [[1.0, 2.0], [3.0, 4.0]], classlabels_strings=["b", "a"], dims="N,2")
    model.check([{"a": 2.0, "b": 1.0}, {"b": 3.0, "a": 4.0}])
    assert model.info()["outputs"][0]["fact"].startswith("sequence<map<string,float32")
    ml("ZipMap", [1.0, 2.0], classlabels_int64s=[5, 3]).check([{5: 1.0, 3: 2.0}])


@pytest.mark.parametrize(
    ("expected", "message"), [({5: 2.0, 3: 1.0}, "for key 5"), ({5: 1.0, 4: 2.0}, "key 4 is missing")]
)
def test_maps_are_compared_by_key(expected, message, tmp_path):
    model = ml("ZipMap", [1.0, 2.0], classlabels_int64s=[5, 3])
    model.save(tmp_path)
    write_data_set(tmp_path / "test_data_set_0", model.feeds, [[expected]])
    assert message in cli("test", tmp_path, code=1).stdout


def test_feature_vectorizer_cuts_and_pads():
    ml("FeatureVectorizer", [1, 2, 3], [[4]], inputdimensions=[2, 3]).check([[1.0, 2.0, 4.0, 0.0, 0.0]])
    ml("FeatureVectorizer", [[1], [2]], rand(2, 0, dtype=np.int64), [[3], [4]]).check(
        [[1.0, 3.0], [2.0, 4.0]]
    )


def test_a_single_row_of_features_becomes_a_matrix():
    ml("ArrayFeatureExtractor", ["a", "b", "c"], [[2], [0]]).check(REFERENCE)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (ml("LinearRegressor", rand(2, 4), **IDENTITY), "must be 3"),
        (ml("LinearRegressor", rand(2, 3), intercepts=[1.0, 2.0], **IDENTITY), "intercepts"),
        (ml("LinearRegressor", rand(2, 3), coefficients=[1.0], targets=0), "coefficients"),
        (ml("SVMRegressor", rand(2, 1), n_supports=3, **MACHINE), "support_vectors"),
        (ml("SVMRegressor", rand(2, 1), n_supports=-1, **MACHINE), "-1 support vectors"),
        (ml("SVMRegressor", rand(2, 1), n_supports=2, kernel_params=[1.0], **MACHINE), "kernel_params"),
        (ml("SVMClassifier", rand(2, 1), **TWO_CLASSES | {"vectors_per_class": [2]}), "vectors_per_class"),
        (ml("SVMClassifier", rand(2, 1), **TWO_CLASSES | {"coefficients": [1.0]}), "coefficients"),
        (ml("SVMClassifier", rand(2, 1), prob_a=[1.0], **TWO_CLASSES), "prob_b"),
        (ml("Scaler", rand(2, 3), scale=[1.0, 2.0]), "must be 2"),
        (ml("Imputer", rand(2, 3), imputed_value_int64s=[1]), "imputed values are int64"),
        (ml("Normalizer", rand(2, 3), norm="L3"), "'L3'"),
        (ml("ArrayFeatureExtractor", rand(2, 3), [3]), "out of range"),
        (ml("ArrayFeatureExtractor", rand(2, 0), [0]), "out of range"),
        (ml("FeatureVectorizer", rand(2, 3), inputdimensions=[-1]), "negative"),
        (ml("FeatureVectorizer", rand(1, 3), rand(1, 3), inputdimensions=[2**63 - 1] * 2), "too large"),
        (ml("OneHotEncoder", [1], cats_int64s=[2], zeros=0), "outside the range"),
        (ml("OneHotEncoder", [1], cats_strings=["a"]), "categories are string"),
        (ml("LabelEncoder", [1], opset=2, keys_int64s=[1, 2], values_floats=[1.0]), "length of the values"),
        (ml("LabelEncoder", [1], opset=2, keys_strings=["a"], values_floats=[1.0]), "string"),
        (
            ml("LabelEncoder", [1], opset=4, keys_int64s=[1], values_int64s=[1], default_tensor=rand(1)),
            "default_tensor",
        ),
        (ml("CategoryMapper", [1], cats_strings=["a"], cats_int64s=[1, 2]), "cats_int64s"),
        (ml("ZipMap", rand(2, 3), classlabels_int64s=[1, 2]), "must be 2"),
        (ml("DictVectorizer", {1: 1.0}, string_vocabulary=["a"]), "keys of input 0"),
        (ml("DictVectorizer", [1.0], int64_vocabulary=[1]), "must be a map"),
        (ml("CastMap", {3: 1.0}, map_form="SPARSE", max_map=3), "key 3 is out of range"),
        (ml("CastMap", {3: "three"}), "not a number"),
    ],
)
def test_refusals(model, message):
    model.refuses(message)


@pytest.mark.parametrize("intercepts", [None, [1.0, 2.0, 3.0]])
def test_a_linear_model_on_one_long_row(intercepts):
    x, weights = rand(1, 700, dtype=np.int32), rand(3, 700, dtype=np.int32).astype(np.float32)
    attributes = {"targets": 3, "coefficients": weights.ravel().tolist(), "intercepts": intercepts}
    expected = np.float32(x @ weights.T + np.array(intercepts or 0))
    op("LinearRegressor", np.float32(x), domain="ai.onnx.ml", opset=1, **attributes).check(expected)
