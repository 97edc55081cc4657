"""Models that skl2onnx converts with its defaults predict what scikit-learn predicts."""

import json

import numpy as np
import pytest
from skl2onnx import to_onnx
from skl2onnx.common.data_types import DictionaryType, FloatTensorType, StringTensorType
from sklearn import datasets, ensemble, linear_model, svm, tree
from sklearn import preprocessing as pre
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline

from harness import WAYS, cli, write_data_set

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")

WINE, GROWERS = datasets.load_wine(return_X_y=True)
WINE = WINE.astype(np.float32)
TARGETS = {
    "three numbers": GROWERS * 10 + 5,
    "two names": np.where(GROWERS == 1, "second", "other"),
}
REVIEWS = {
    "A fine film, and the cast is FINE too": "good",
    "dull plot; the acting is worse": "bad",
    "I loved the plot and loved the music": "good",
    "the worst film of the year, dull and long": "bad",
    "Great music. Great cast!": "good",
    "long, loud and not fine at all": "bad",
}
NEW_REVIEWS = [
    *REVIEWS,
    "the music is great but the film is long",
    "nothing known here",
    "",
    "DULL dull Dull",
]


def predictions(converted, x, folder):
    """The outputs that the command prints as JSON, in each way of running."""
    path = folder / "model.onnx"
    path.write_bytes(converted.SerializeToString())
    write_data_set(folder / "data", {converted.graph.input[0].name: x})
    for isa, flags in WAYS:
        yield json.loads(cli(path, "--data", folder / "data", "--json", *flags, isa=isa).stdout)["outputs"]


def check_classifier(model, converted, x, folder, fed=None):
    for labels, scores in predictions(converted, x if fed is None else fed, folder):
        assert labels["data"] == model.predict(x).tolist()
        if not hasattr(model, "predict_proba"):
            continue
        found = [[each["entries"][str(label)] for label in model.classes_] for each in scores["items"]]
        np.testing.assert_allclose(found, model.predict_proba(x), rtol=1e-4, atol=1e-5)


def scaled(model):
    return make_pipeline(pre.StandardScaler(), model)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    "model",
    [
        tree.DecisionTreeClassifier(random_state=0),
        ensemble.RandomForestClassifier(31, random_state=0),
        ensemble.ExtraTreesClassifier(9, max_depth=4, random_state=0),
        ensemble.GradientBoostingClassifier(n_estimators=20, random_state=0),
        svm.SVC(),
        scaled(svm.SVC(probability=True, random_state=0)),
        scaled(svm.SVC(kernel="poly", coef0=1, probability=True, random_state=0)),
        scaled(svm.NuSVC(kernel="sigmoid")),
        svm.LinearSVC(dual=False),
        scaled(linear_model.LogisticRegression()),
        make_pipeline(
            pre.RobustScaler(), pre.Normalizer(), pre.Binarizer(), linear_model.LogisticRegression()
        ),
    ],
    ids=lambda model: type(model[-1] if hasattr(model, "steps") else model).__name__,
)
def test_classifiers(model, target, tmp_path):
    model.fit(WINE[::2], TARGETS[target][::2])
    check_classifier(model, to_onnx(model, WINE[:1]), WINE, tmp_path)


@pytest.mark.parametrize(
    "model",
    [
        ensemble.RandomForestRegressor(20, random_state=0),
        ensemble.GradientBoostingRegressor(n_estimators=30, random_state=0),
        scaled(linear_model.Ridge()),
        scaled(svm.SVR()),
        svm.SVR(gamma=1.0),  # the features are far from 0, and near each other
        scaled(svm.NuSVR(kernel="linear")),
    ],
    ids=lambda model: type(model[-1] if hasattr(model, "steps") else model).__name__,
)
def test_regressors(model, tmp_path):
    model.fit(WINE[::2], WINE[::2, 0] * WINE[::2, 1])
    for outputs in predictions(to_onnx(model, WINE[:1]), WINE, tmp_path):
        np.testing.assert_allclose(np.ravel(outputs[0]["data"]), model.predict(WINE), rtol=1e-4)


@pytest.mark.parametrize(
    "vectorizer",
    [
        TfidfVectorizer(),
        TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=False),
        CountVectorizer(binary=True),
    ],
)
def test_text(vectorizer, tmp_path):
    model = make_pipeline(vectorizer, linear_model.LogisticRegression(C=10))
    model.fit(list(REVIEWS)[:-1], list(REVIEWS.values())[:-1])
    converted = to_onnx(model, initial_types=[("text", StringTensorType([None, 1]))])
    check_classifier(model, converted, NEW_REVIEWS, tmp_path, np.array(NEW_REVIEWS, object)[:, None])


def test_missing_values_and_categories(tmp_path):
    x = np.column_stack([WINE[:, :3], np.round(WINE[:, 6])])
    x[::7, 1] = np.nan
    columns = ColumnTransformer(
        [
            ("numbers", make_pipeline(SimpleImputer(), pre.StandardScaler()), [0, 1, 2]),
            ("categories", pre.OneHotEncoder(handle_unknown="ignore"), [3]),
        ]
    )
    model = make_pipeline(columns, linear_model.LogisticRegression()).fit(x[:120], GROWERS[:120])
    check_classifier(model, to_onnx(model, x[:1]), x, tmp_path)


@pytest.mark.parametrize("encoder", [pre.OneHotEncoder(), pre.OrdinalEncoder()])
def test_categories_that_are_strings(encoder, tmp_path):
    x = np.array(["low", "mid", "high", "größer"], object)[(WINE[:, [0, 6]] % 4).astype(int)]
    model = make_pipeline(encoder, tree.DecisionTreeClassifier(random_state=0)).fit(x, GROWERS)
    check_classifier(model, to_onnx(model, initial_types=[("x", StringTensorType([None, 2]))]), x, tmp_path)


def test_a_dictionary_of_features(tmp_path):
    rows = [{"area": 50.0, "rooms": 2.0}, {"area": 80.0, "garden": 1.0}, {"rooms": 5.0}, {"area": 20.0}]
    model = make_pipeline(DictVectorizer(sparse=False), linear_model.Ridge()).fit(rows, [1, 2, 3, 4])
    declared = DictionaryType(StringTensorType([1]), FloatTensorType([1]))
    row = {"rooms": 3.0, "unheard of": 1.0, "area": 60.0}
    for (y,) in predictions(to_onnx(model, initial_types=[("row", declared)]), row, tmp_path):
        np.testing.assert_allclose(np.ravel(y["data"]), model.predict([row]), rtol=1e-5)
