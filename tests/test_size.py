"""The size of the whole library. test_selection.py has that of a build for one model."""

from building import BUILD, release_only, stripped_size


@release_only
def test_the_whole_library_is_at_most_2_mib(tmp_path):
    assert stripped_size(BUILD / "libonnxrun.so", tmp_path) <= 2 << 20
