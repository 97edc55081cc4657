"""The README's commands and examples run, the C in the docs compiles, and links lead somewhere."""

import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from building import BUILD, FLAGS, output_of
from PIL import Image

from harness import ROOT, Const, op

README = ROOT / "README.md"
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "models/README.md"]

# What the fragments of C leave to their readers.
CONTEXT = """
#include <onnxrun/onnxrun.h>
#include <stdalign.h>
#include <stdio.h>

float pixels[28 * 28], window[576];
orun_value image = {.type = ORUN_FLOAT32, .shape = {4, {1, 1, 28, 28}}, .data = pixels}, first, second, zeros;
orun_error error;
orun_model *model;
orun_session *session;
orun_builder *b;
orun_term x, flip;
orun_graph *classifier, *f, *g;
const void *model_bytes, *weight_bytes, *rows;
size_t model_size, weight_size;
bool read_frame(float *), read_chunk(float *);
void show(const void *), compute_row_norm(orun_call *, void *);
"""
FUNCTION = re.compile(r"^static [^=\n]*\) \{\n.*?^\}\n", re.MULTILINE | re.DOTALL)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def commands(page, start):
    return [line for block in blocks(page, "sh") for line in block.splitlines() if line.startswith(start)]


def shell(command, folder):
    path = f"{BUILD}:{Path(sys.executable).parent}"
    return output_of("bash", "-c", f'PATH="{path}:$PATH"; {command}', cwd=folder)


@pytest.fixture
def checkout(tmp_path):
    """Looks like the top of a repository that has been built, and may be written to."""
    (tmp_path / "build").mkdir()
    (tmp_path / "build/release").symlink_to(BUILD)
    for name in "examples", "models":
        (tmp_path / name).symlink_to(ROOT / name)
    return tmp_path


def test_the_readme_starts_with_the_demo_which_reads_a_seven(checkout):
    """The steps that install and build are left out, as the script that runs the tests has taken them."""
    demo, test = commands(README, "scripts/")
    assert test.split()[0] == "scripts/test"
    (checkout / "scripts").mkdir()
    shutil.copy(ROOT / demo.split()[0], checkout / "scripts")
    (checkout / "scripts/setup.sh").write_text(
        "set -e; root=$PWD; install_build_packages() { :; }; build() { :; }"
    )
    assert re.search(r"^  7: 0\.9", shell(demo, checkout), re.MULTILINE)


def test_the_commands_of_the_readme(checkout):
    op("ReduceMean", np.zeros((1, 3, 8, 8), np.float32), Const([2, 3]), keepdims=0).save(checkout).rename(
        checkout / "classifier.onnx"
    )
    op("MatMul", np.zeros((1, 2), np.float32), Const(np.float32([[1], [10]])), dims={"x0": "N,2"}).save(
        checkout
    ).rename(checkout / "regressor.onnx")
    Image.new("RGB", (20, 16), "blue").save(checkout / "photo.jpg")
    (checkout / "table.csv").write_text("a,b\n1,2\n3,4\n")
    info, bench, photo, table = (shell(line, checkout) for line in commands(README, "build/"))
    assert "float32[batch,10]" in info
    assert "GFLOP/s" in bench
    assert re.findall(r"^  (\d): ", photo, re.MULTILINE)[0] == "2"
    assert table.split()[1:] == ["21", "43"]


def test_the_c_of_the_readme_reads_a_stroke(checkout):
    (block,) = blocks(README, "c")
    stroke = (
        "for (int y = 5; y < 23; y++) pixels[28 * y + 13] = pixels[28 * y + 14] = pixels[28 * y + 15] = 1;"
    )
    (checkout / "main.c").write_text(
        f"{CONTEXT} int main(void) {{ {stroke} {block} return scores[1] < 0.9; }}"
    )
    shell(f"cc {FLAGS} -I'{ROOT}/include' main.c -Lbuild/release -lonnxrun", checkout)
    shell("LD_LIBRARY_PATH=build/release ./a.out", checkout)


@pytest.mark.skipif(not list(BUILD.glob("python/onnxrun/*.so")), reason="the Python package is not built")
def test_the_python_of_the_readme_reads_a_stroke():
    (block,) = blocks(README, "python")
    stroke = "import numpy as np; image = np.zeros((1, 1, 28, 28), 'f'); image[..., 5:23, 13:16] = 1"
    program = f"{stroke}\n{block}print(scores.argmax())"
    assert output_of(sys.executable, "-c", program, PYTHONPATH=BUILD / "python") == "1\n"


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "console")], ids=lambda page: page.name
)
def test_a_console_shows_what_its_commands_print(page, checkout):
    for block in blocks(page, "console"):
        for command, printed in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", block, re.MULTILINE):
            assert shell(command, checkout) == printed


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "c")], ids=lambda page: page.name)
def test_the_c_of_a_page_compiles(page, checkout):
    """A block with an #include is a whole file, which the text before it may name. Others are fragments."""
    for command in commands(page, "onnx-run compile"):
        shell(command, checkout)
    files, definitions, bodies = {}, "", ""
    for name, block in re.findall(
        r"(?:In `(\S+)`:\n\n)?^```c\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL
    ):
        if "#include" in block:
            files[name or f"program_{len(files)}.c"] = block
        else:
            definitions += "".join(FUNCTION.findall(block))
            bodies += f"{{ {FUNCTION.sub('', block)} }}\n"
    files["fragments.c"] = f"{CONTEXT}{definitions}void fragments(void) {{\n{bodies}}}\n"
    for name, text in files.items():
        (checkout / name).parent.mkdir(parents=True, exist_ok=True)
        (checkout / name).write_text(text)
    folders = (f"-I{folder}" for folder in (".", ROOT / "include", ROOT / "src"))
    output_of("cc", "-std=c11", "-Werror", "-fsyntax-only", *folders, *files, cwd=checkout)


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    if not target.exists() or not anchor:
        return target.exists()
    headings = re.findall(r"^#+ (.*)", prose(target), re.MULTILINE)
    return anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_links_lead_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!https:)(\S+?)\)", prose(page))]
    for header in ROOT.glob("include/onnxrun/*.h"):
        links += [(README, link) for link in re.findall(r"docs/\S+\.md", header.read_text())]
    assert [(page.name, link) for page, link in links if not leads_somewhere(page, link)] == []


def test_the_readme_lists_every_page():
    assert [
        page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in README.read_text()
    ] == []
