"""Shared fixtures. Also makes a failed assertion in the harness as informative as one in a test."""

import pytest

pytest.register_assert_rewrite("adopting", "harness", "loading", "suites")


@pytest.fixture
def echo(tmp_path):
    """Saves a model whose output is its input `x`, which takes a value like this one, and gives its path."""
    from harness import Model  # not before the line above

    return lambda like, dims=None: Model([], {"x": like}, outputs="x", dims=dims).save(tmp_path)
