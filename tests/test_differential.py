"""A short run of the differential test, and checks that it would notice a fault."""

import os

import pytest

from differential.draw import Draw
from differential.run import families, find_generators, run
from differential.vary import contradicts
from harness import ORT, op, rand

DRAWS_PER_GENERATOR = 12


@pytest.mark.parametrize("family", families())
def test_agrees_with_the_oracles(family):
    generators = find_generators([family])
    tallies, failures = run(generators, DRAWS_PER_GENERATOR * len(generators))
    assert not failures, "\n".join(failures)
    assert not [name for name, tally in tallies.items() if tally["no oracle"] == tally["draws"]]


def wrong(model, feeds):
    return [feeds["x0"] + 1]


def crashing(model, feeds):
    os.kill(os.getpid(), 9)


@pytest.mark.parametrize(
    ("trust", "column", "failed"),
    [
        ((ORT, ORT), "oracles agree", 0),
        ((wrong, wrong), "oracles agree", 3),
        ((wrong, ORT), "oracles differ", 0),
        ((crashing, ORT), "one oracle", 0),
        ((crashing, wrong), "one oracle", 3),
        ((crashing, crashing), "no oracle", 0),
    ],
)
def test_verdicts(trust, column, failed, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    tallies, failures = run([("identity", lambda rng: Draw(op("Identity", rand(2, 3)), trust=trust))], 3)
    assert (tallies["identity"][column], tallies["identity"]["failed"], len(failures)) == (3, failed, failed)


@pytest.mark.parametrize(
    ("inferred", "expected"),
    [(None, False), ([None, 3], False), (["(N+1)/2", "min(N,3)"], False), (["N", 3], True), ([2], True)],
)
def test_contradicting_shapes_are_noticed(inferred, expected):
    assert contradicts(inferred, (2, 3), {"N": 4}) == expected
