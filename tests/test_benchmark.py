"""The benchmark of single operators leaves none out."""

from benchmark.operators import families

from harness import cli


def test_every_operator_has_a_case():
    listed = {line.split()[0] for line in cli("ops").stdout.splitlines()}
    assert listed - {name.split("/")[0] for name in families()} == set()
