"""The random operators. Draws are seeded, and a true sample breaks a bound once in a million."""

import math

import numpy as np
import pytest
from onnx import TensorProto

from harness import Const, Model, node, op, rand, subgraph

COUNT = 50_001


def assert_uniform(sample):
    """By the Dvoretzky-Kiefer-Wolfowitz inequality; and neighbours are not correlated."""
    assert np.abs(np.sort(sample) - np.arange(COUNT) / COUNT).max() < math.sqrt(math.log(2e6) / (2 * COUNT))
    assert abs(np.corrcoef(sample[1:], sample[:-1])[0, 1]) < 5 / math.sqrt(COUNT)


def assert_frequency(hits, probability):
    assert abs(hits.mean() - probability) <= 5 * math.sqrt(probability * (1 - probability) / hits.size)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_uniform_fills_the_half_open_unit_interval(dtype):
    (y,) = op("RandomUniformLike", np.zeros(COUNT, dtype), seed=1.0).run()
    assert y.dtype == dtype and y.min() >= 0 and y.max() < 1
    assert_uniform(y.astype(float))


def test_uniform_has_its_bounds():
    (y,) = op("RandomUniform", shape=[COUNT], low=-3.0, high=5.0).run()
    assert_uniform((y + 3) / 8)


@pytest.mark.parametrize(
    "model",
    [
        op("RandomNormal", shape=[1, COUNT], mean=2.0, scale=3.0, dtype=TensorProto.DOUBLE, seed=2.0),
        op("RandomNormalLike", np.zeros((1, COUNT), int), mean=2.0, scale=3.0, dtype=TensorProto.DOUBLE),
    ],
)
def test_normal_has_its_distribution(model):
    (y,) = model.run()
    assert y.dtype == np.float64 and y.shape == (1, COUNT)
    assert_uniform(np.array([(1 + math.erf((each - 2) / 3 / math.sqrt(2))) / 2 for each in y[0]]))


@pytest.mark.parametrize(("dtype", "expected"), [(None, np.float64), (TensorProto.BOOL, bool)])
def test_bernoulli_has_its_probabilities(dtype, expected):
    probabilities = np.array([0, 0.01, 0.5, 0.9, 1])
    (y,) = op("Bernoulli", np.tile(probabilities, (COUNT, 1)), dtype=dtype, seed=3.0).run()
    assert y.dtype == expected and set(np.unique(y)) == {0, 1}
    for column, probability in zip(y.T, probabilities, strict=True):
        assert_frequency(column, probability)


@pytest.mark.parametrize(("given", "ratio"), [(None, 0.5), (0.1, 0.1), (0.75, 0.75)])
def test_training_dropout_drops_its_ratio_and_scales_the_rest(given, ratio):
    x = rand(COUNT, low=1, high=2)
    y, mask = op("Dropout", x, given, True, outputs=2, seed=5).run()
    assert_frequency(mask, 1 - ratio)
    assert_frequency(mask[1::2] & mask[:-1:2], (1 - ratio) ** 2)
    np.testing.assert_allclose(y, x * mask / (1 - ratio), rtol=1e-6)


@pytest.mark.parametrize(("dtype", "expected"), [(None, np.int32), (TensorProto.INT64, np.int64)])
def test_multinomial_takes_unnormalized_log_probabilities(dtype, expected):
    probabilities = np.array([[0.1, 0.2, 0.3, 0.4], [0, 0.75, 0.25, 0]])
    with np.errstate(divide="ignore"):
        x = np.log(probabilities) + np.array([[1000], [-1000]])
    (y,) = op("Multinomial", x, sample_size=COUNT, dtype=dtype, seed=4.0).run()
    assert y.dtype == expected and y.shape == (2, COUNT)
    for (row, choice), probability in np.ndenumerate(probabilities):
        assert_frequency(y[row] == choice, probability)


def test_a_seed_decides_the_draws():
    (first,) = op("RandomNormal", shape=[9], seed=0.25).run()
    op("RandomNormal", shape=[9], seed=0.25).check(first, rtol=0, atol=0)
    assert not np.isin(op("RandomNormal", shape=[9], seed=0.5).run()[0], first).any()


def test_nodes_are_neither_merged_nor_folded_nor_hoisted():
    body = subgraph("i go", "go a b", *(node("RandomUniformLike", "x", name) for name in "ab"))
    model = Model([node("Loop", "n", "y z", body=body)], {"n": Const(4), "x": Const(np.zeros(2))})
    outputs = model.run()
    assert np.unique(outputs).size == 16
    model.check(*outputs, rtol=0, atol=0)


def test_shapes_are_inferred_and_may_be_empty():
    assert op("Multinomial", rand(2, 3), sample_size=5, dims="N,C").shapes()["y0"] == ["N", 5]
    op("Multinomial", rand(0, 3)).check(np.zeros((0, 1), np.int32))
    op("RandomUniform", shape=[2, 0]).check(rand(2, 0))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (op("RandomNormal", shape=[-1]), "negative"),
        (op("RandomNormal", shape=[2**40, 2**40]), "too large"),
        (op("RandomUniform", shape=[1], dtype=TensorProto.INT32), "int32"),
        (op("RandomUniformLike", [1, 2]), "int64"),
        (op("Bernoulli", [1.5]), "from 0 to 1"),
        (op("Bernoulli", [np.nan]), "from 0 to 1"),
        (op("Multinomial", rand(1, 0)), "finite"),
        (op("Multinomial", [[-np.inf, -np.inf]]), "finite"),
        (op("Multinomial", [[0, np.nan]]), "finite"),
        (op("Multinomial", rand(1, 2), sample_size=-1), "negative"),
    ],
)
def test_refusals(model, message):
    model.refuses(message)
