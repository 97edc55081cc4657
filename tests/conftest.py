"""Makes a failed assertion in the harness as informative as one in a test."""

import pytest

pytest.register_assert_rewrite("adopting", "harness", "loading", "suites")
