"""A short run of random graphs, optimized and not."""

import os

from graphs.run import run


def test_optimizing_changes_no_result():
    """The sanitizers take one turn through the families, which is too few to reach everything."""
    sampled = os.environ.get("ORUN_SAMPLED")
    counts, failures = run(100 if sampled else 500)
    assert not failures, "\n".join(failures)
    if not sampled:
        assert counts["rewrite"]
        assert not [name for name, count in counts["rewrite"].items() if not count]
        assert counts["kernel"].keys() >= {"map_chain", "pipeline", "winograd", "integer_product"}
