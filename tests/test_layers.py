"""Includes run only in the directions that the table of docs/architecture.md gives."""

import os
import re
from fnmatch import fnmatch

from harness import ROOT

TABLE = re.findall(
    r"^\| `(\S+/\S*)` \|.*\|(.*)\|$", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE
)
MAY_INCLUDE = {row: re.findall("`(.*?)`", cell) for row, cell in TABLE}
PUBLIC = "include/onnxrun/"
GENERATED = "onnx.pb-c.h"
SOURCES = [
    path.relative_to(ROOT)
    for top in {row.split("/")[0] for row in MAY_INCLUDE}
    for path in (ROOT / top).rglob("*")
    if path.suffix in (".c", ".h", ".inc", ".in")
]


def row_of(path):
    return next(row for row in MAY_INCLUDE if fnmatch(path, row + "*"))


def locate(name, *folders):
    """The path of what the compiler would find, or None if that is not in the repository."""
    paths = (os.path.normpath(f"{folder}/{name}") for folder in (*folders, "include", "src", "."))
    return next((path for path in paths if not os.path.isabs(name) and (ROOT / path).exists()), None)


def is_allowed(source, name):
    row, target = row_of(source), locate(name, os.path.dirname(source))
    if not target:
        return name != GENERATED or name in MAY_INCLUDE[row]
    return row_of(target) in (row, PUBLIC) or target.removeprefix("src/").startswith(tuple(MAY_INCLUDE[row]))


def test_every_include_is_allowed():
    includes = [
        (str(source), name)
        for source in SOURCES
        for name in re.findall(r'^ *# *include ["<](.*)[">]', (ROOT / source).read_text(), re.MULTILINE)
    ]
    assert len(includes) > len(SOURCES) > 100
    assert [include for include in includes if not is_allowed(*include)] == []


def test_includes_against_the_direction_are_caught():
    assert not is_allowed("src/graph/graph.c", "infer/infer.h")
    assert not is_allowed("src/graph/graph.c", "../infer/infer.h")
    assert not is_allowed("src/api/load.c", GENERATED)
    assert not is_allowed("ops/linear/det_kernel.c", "ops/registry.h")
    assert not is_allowed("tools/onnx-run/main.c", "api/model.h")


def test_a_row_includes_no_later_one():
    rows = list(MAY_INCLUDE)
    for position, row in enumerate(rows):
        for name in set(MAY_INCLUDE[row]) - {GENERATED}:
            assert row_of(locate(name) + "/" * name.endswith("/")) in rows[: position + 1], f"{row} {name}"
