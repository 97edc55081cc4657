"""Tables going into `onnx-run MODEL` as people and spreadsheets save them, and those that come out."""

import csv
import io
import json
import os
import re

import numpy as np
import onnx.parser
import onnxruntime
import pytest

from harness import Const, Model, cli, node, rand

CLEAN = "name,age,income\nAnna Berg,34,52300.5\nBob Li,51,-1250.25\n"
COLUMNS = {"name": [["Anna Berg"], ["Bob Li"]], "age": [[34], [51]], "income": [[52300.5], [-1250.25]]}
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def feed(tmp_path):
    """The data of each output for a table, or with `code` the error."""

    def feed(model, text, flags="", code=0):
        (tmp_path / "x.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        done = cli(model, "-i", tmp_path / "x.csv", "--json", *flags.split(), code=code)
        feed.said = done.stderr
        return (
            done.stderr
            if code
            else {each["name"]: each.get("data") for each in json.loads(done.stdout)["outputs"]}
        )

    return feed


@pytest.fixture
def by_name(tmp_path):
    values = {"name": np.array([[""]], object), "age": np.int64([[0]]), "income": rand(1, 1)}
    return Model([], values, outputs="name age income", dims="N,1").save(tmp_path)


SAVED = {
    "clean": CLEAN,
    "bom_and_crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old_mac": CLEAN.replace("\n", "\r"),
    "no_last_line_end": CLEAN.strip(),
    "blank_rows": "\n" + CLEAN.replace("\nBob", "\n\n  \n,,\nBob") + ",,\n\n",
    "title": "Customers, 2024\n\n" + CLEAN,
    "padded_title": "Customers,,\n,,\n" + CLEAN,
    "export_details": "Exported:,2024-05-01\nRows:,2\n\n" + CLEAN,
    "group_names": "Person,,Money\n" + CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", " , "),
    "all_quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "empty_last_column": CLEAN.replace("\n", ",\n"),
    "other_order_case_and_columns": (
        'INCOME,note,Age ,Name\n52300.5,5" disk,34,Anna Berg\n-1250.25,"a,\n""b""",51,Bob Li\n'
    ),
    "pandas_index": ",name,age,income\n0,Anna Berg,34.0,5.23005e4\n1,Bob Li,51.0,-1.25025E+03\n",
    "thousands": CLEAN.replace("52300.5", '"52,300.5"').replace("-1250", "\u22121'250"),
    "decimal_commas": SEMICOLONS,
    "quoted_decimal_commas": CLEAN.replace("52300.5", '"52300,5"').replace("-1250.25", '"-1250,25"'),
    "thousands_points": SEMICOLONS.replace("52300", "52.300").replace("1250", "1\u00a0250"),
    "titles_with_commas": "Customers, 2024\nNorth, South\n" + SEMICOLONS,
    "stated_separator": "sep=;\n" + SEMICOLONS,
    "totals": CLEAN + "Total,85,51050.25\n",
}


@pytest.mark.parametrize("form", SAVED)
def test_columns_go_to_inputs_by_name_however_the_table_is_saved(feed, by_name, form):
    assert feed(by_name, SAVED[form]) == COLUMNS


@pytest.mark.parametrize("form", sorted(SAVED.keys() - {"other_order_case_and_columns", "group_names"}))
def test_columns_of_numbers_go_to_one_input_however_the_table_is_saved(feed, echo, form):
    assert feed(echo(rand(1, 2), "N,2"), SAVED[form]) == {"x": [[34, 52300.5], [51, -1250.25]]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("51", "about 51"), "row 3, column 'age': expected a number, not 'about 51'"),
        (CLEAN.replace("34", "#DIV/0!"), "row 2, column 'age': expected a number"),
        (CLEAN.replace("51", "51.5"), "'51.5' does not fit in int64"),
        (CLEAN.replace("51", ""), "missing, and int64 has no NaN"),
        (CLEAN.replace("52300.5", "1e39"), "'1e39' does not fit in float32"),
        (CLEAN.replace("-1250.25", "(1250.25)"), "expected a number"),
        (CLEAN.replace("-1250.25", "1250.25-"), "expected a number"),
        (CLEAN.replace("-1250.25", "12%"), "expected a number"),
        (CLEAN.replace("-1250.25", '"12,5"'), "where the decimal mark is '.'"),
        (CLEAN.replace("-1250", "-1,250"), "row 3 has 4 cells, but the table has 3 columns"),
        ("```\n" + CLEAN + "```\n", "row 5 has 1 cell"),
        (CLEAN.replace("34", "３４"), "expected a number, not '３４'"),
        (CLEAN + "Carl,27\n", "row 4 has 2 cells"),
        (CLEAN.replace("\nAnna", "\n,years,EUR\nAnna"), "give --header 2"),
        (CLEAN.replace("Bob", '"Bob'), "row 3: a quote is never closed"),
        (CLEAN.replace("Bob", '"Bob"'), "row 3: a quoted cell goes on"),
        (CLEAN.replace("Bob", "Zoë").encode("cp1252"), "row 3: the byte 0xEB is not valid in UTF-8"),
        (b"\xef\xbb\xbf\xe9a\n", "the byte 0xE9 is not valid"),
        (CLEAN.encode("utf-16"), "--encoding utf-16"),
        (CLEAN.replace("income", "incmoe"), "did you mean 'incmoe'?"),
        ("name,age,age,income\nAnna,1,2,3\n", "columns 2 and 3 are both named like 'age'"),
        ("name;age;income\nAnna;34;1.234\n", "give --decimal"),
        ('name,age,income\nAnna,34,"1,234"\n', "give --decimal"),
        ("name,age,income\n", "no rows"),
        ("", "empty"),
    ],
)
def test_a_table_that_would_be_misread_is_refused(feed, by_name, text, message):
    assert message in feed(by_name, text, code=1)


@pytest.mark.parametrize(
    ("dims", "text", "flags", "expected"),
    [
        ("N,2", "1,2\n3,4\n", "", [[1, 2], [3, 4]]),
        ("N,2", "Readings\n1,2\n3,4\n", "", [[1, 2], [3, 4]]),
        ("N,2", "1,5;2,5\n", "", [[1.5, 2.5]]),
        ("N,2", "1.234\t2\n", "", [[1.234, 2]]),
        ("N,2", "1.234;2\n", "--decimal ,", [[1234, 2]]),
        ("N,2", "1,234;2\n0,5;1\n", "", [[1.234, 2], [0.5, 1]]),
        ("N,2", "1:2\n", "--separator :", [[1, 2]]),
        ("N,2", "a,b\nkg,m\n1,2\n", "--header 2 --columns b,a", [[2, 1]]),
        ("N,2", "2020,2021\n1,2\n", "--header 1", [[1, 2]]),
        ("N,2", "0,1\n0.5,2\n", "--header 0", [[0, 1], [0.5, 2]]),
        ("N,2", ",0,1\n0,0.5,2\n", "", [[0.5, 2]]),
        ("N,2", "id,x_1,x_0\n7,1,2\n", "", [[2, 1]]),
        ("N,3", "7,1,2,3,9\n", "--columns 2-3,5", [[1, 2, 9]]),
        ("N,2", "Größe,b\n1,2\n".encode("cp1252"), "--encoding cp1252 --columns b,Größe", [[2, 1]]),
        ("N,3", "a,b,c\n,NA,-inf\nTRUE,false,n/a\n", "", [["NaN", "NaN", "-Infinity"], [1, 0, "NaN"]]),
        ("N,2", ",2\n3,4\n", "", [["NaN", 2], [3, 4]]),
        ("N", 'a\n1\n""\n\n2\n', "", [1, "NaN", 2]),
        ("N,1", "Report\n\nvalue\n1\n", "", [[1]]),
        ("3", "1\n2\n3\n", "", [1, 2, 3]),
        ("3", "1,2,3\n", "", [1, 2, 3]),
        ("2", "1,2\n3,4\n", "", [[1, 2], [3, 4]]),
        ("1,2", "1,2\n3,4\n5,6\n", "", [[1, 2], [3, 4], [5, 6]]),
        ("N,2,2", "1,2,3,4\n", "", [[[1, 2], [3, 4]]]),
        ("N,T,2", "1,2\n3,4\n", "", [[[1, 2], [3, 4]]]),
        ("N,2", "note,a,b\nok,1,2\n39 °C,3,4\nlate,5,6\n", "", [[1, 2], [3, 4], [5, 6]]),
        ("N,2", "name,a,b\nAcme,5,5\nTotal,1,2\n", "", [[5, 5], [1, 2]]),
    ],
)
def test_a_table_takes_the_shape_of_the_input(feed, echo, dims, text, flags, expected):
    assert feed(echo(rand(*[1] * len(dims.split(","))), dims), text, flags) == {"x": expected}


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("id,a,b\n7,1,2\n", "", "Choose with --columns"),
        ("id,price,b\n7,$1,2\n", "", "Choose with --columns"),
        ("1,x\n3,4\n", "", "row 1, column 2: expected a number"),
        ("0,1\n0.5,2\n", "", "may be a header or data"),
        ("height,width\n1,2\n", "--columns hieght,width", "did you mean 'height'?"),
        ("a,b\n1,2\n", "--columns X=b,a", "did you mean 'x'?"),
        ("a,b\n1,2\n", "--columns b --columns a", "put commas between"),
        ("1,2\n", "--columns 2-3", "from 1 to 2"),
        ("1,2\n", "--encoding klingon", "unknown encoding"),
    ],
)
def test_a_table_for_one_input_that_is_unclear_is_refused(feed, echo, text, flags, message):
    assert message in feed(echo(rand(1, 2), "N,2"), text, flags, code=1)


def test_a_letter_that_could_take_an_accent_may_end_the_file(feed, by_name):
    assert feed(by_name, "age,income,name\n1,2,Lan", "--encoding windows-1258")["name"] == [["Lan"]]


def test_what_is_not_read_as_it_stands_is_told(feed, echo):
    feed(echo(rand(1, 2), "N,2"), "kind,a,b\nx,1,2\n\ny,,4\nTotal,1,6\n")
    for told in [
        "columns 'a', 'b' for 'x'",
        "1 missing value read as NaN, in row 4",
        "blank row",
        "totals row",
    ]:
        assert told in feed.said


def test_text_needs_a_known_header_or_an_option(feed, echo):
    model = echo(np.array([""], object), "N")
    assert feed(model, 'x\nhello\n"a, b"\n') == {"x": ["hello", "a, b"]}
    assert "may be a header or data" in feed(model, "review\nhello\nx\n", code=1)
    assert "Choose with --columns" in feed(model, "id,review\n1,good\n2,bad\n", code=1)
    assert feed(model, "review\nhello\n", "--header 0") == {"x": ["review", "hello"]}


def test_numbers_are_read_exactly(feed, echo):
    doubles = np.random.default_rng(0).standard_normal(500) * 10.0 ** np.arange(-25, 25).repeat(10)
    for form in "{!r}", "{:.18e}", "{:.6f}", "{:.30f}":
        texts = [form.format(float(each)) for each in doubles]
        for dtype in np.float64, np.float32:
            read = feed(echo(np.zeros(1, dtype), "N"), "\n".join(texts))["x"]
            np.testing.assert_array_equal(np.array(read, dtype), np.float64(texts).astype(dtype))
    for dtype in np.int64, np.uint64, np.int8:
        limits, model = np.iinfo(dtype), echo(np.zeros(1, dtype), "N")
        assert feed(model, f"{limits.min}\n{limits.max}\n1.2e1")["x"] == [limits.min, limits.max, 12]
        for beyond in limits.min - 1, limits.max + 1:
            assert str(beyond) in feed(model, f"1\n{beyond}", code=1)


LONG = rand(9000, 3)


@pytest.fixture
def long_table(tmp_path):
    np.savetxt(tmp_path / "long.csv", LONG, delimiter=",", header="a,b,c", comments="")
    return tmp_path / "long.csv"


def parse(body):
    return onnx.parser.parse_model(
        f'<ir_version: 10, opset_import: ["" : 21]> g (float[N,3] x) => (y) {{ {body} }}'
    )


def ints(name, *numbers):
    return f"{name} = Constant <value_ints = {[*numbers]}> () "


COUNT = "n = Shape <end = 1> (x) "
DISTANCES = """w = Constant <value = float[2,3] {1, 2, 3, 4, 5, 6}> ()
    same, d = Scan (x, w) <num_scan_inputs = 1, body = b (float[] rows, float[] point) => (next, far)
        { next = Identity (rows)  gap = Sub (rows, point)  far = %s }>  y = Transpose <perm = [1, 0]> (d)"""


@pytest.mark.parametrize(
    ("body", "mixer"),
    [
        ("y = Softmax (x)", None),
        ("t = Transpose (x)  s = Mul (t, t)  y = Transpose (s)", None),
        (ints("k", 3, 1) + COUNT + "s = Concat <axis = 0> (n, k)  y = Reshape (x, s)", None),
        (ints("a", -1) + ints("b", -1, 3) + "f = Reshape (x, a)  r = Relu (f)  y = Reshape (r, b)", None),
        (
            COUNT + "z = ConstantOfShape (n)  m = ArgMax <axis = 1, keepdims = 0> (x)  y = CastLike (m, z)",
            None,
        ),
        (ints("one", 1) + DISTANCES % "ReduceSum <keepdims = 0> (gap, one)", None),
        ("y = Softmax <axis = 0> (x)", "Softmax"),
        ("y = Transpose (x)", "output 'y'"),
        ("zero = Constant <value_int = 0> ()  y = CumSum (x, zero)", "CumSum"),
        ("m = ReduceMax (x)  y = Min (x, m)", "ReduceMax"),  # no sample of rows would show it
        (ints("a", -1, 3) + "t = Transpose (x)  y = Reshape (t, a)", "Reshape"),
        (ints("a", -1) + ints("b", -(2**63)) + ints("c", 0) + "y = Slice (x, a, b, c, a)", "Slice"),
        (ints("p", 1, 0, -1, 0) + "y = Pad (x, p)", "Pad"),
        (ints("a", -1, 6) + "c = Concat <axis = 0> (x, x)  y = Reshape (c, a)", "Concat"),
        ("i = ArgMax <axis = 1, keepdims = 0> (x)  y = Gather (x, i)", "Gather"),
        (COUNT + "c = CastLike (n, x)  y = Div (x, c)", "Div"),
        ("t = Transpose (x)  g = MatMul (t, x)  y = MatMul (x, g)", "MatMul"),
        (
            ints("one", 1)
            + DISTANCES.replace("gap = Sub (rows, point)", "gap = Softmax <axis = 0> (rows)")
            % "ReduceSum <keepdims = 0> (gap, one)",
            "Scan",
        ),
    ],
)
def test_a_long_table_runs_in_parts_only_if_the_graph_keeps_rows_apart(tmp_path, long_table, body, mixer):
    model = parse(body)
    onnx.save(model, tmp_path / "model.onnx")
    said = cli(tmp_path / "model.onnx", "-i", long_table, "-o", tmp_path).stderr
    assert re.search(f"at once, since the {mixer}", said) if mixer else "at once" not in said, said
    (expected,) = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": LONG})
    np.testing.assert_allclose(
        np.load(tmp_path / "output_0.npy"), expected, atol=1e-5 * np.abs(expected).max()
    )


@pytest.fixture
def classifier(tmp_path):
    """As scikit-learn exports one: a label, and a map of scores, for each row."""
    names = ["a", "=b", "long name"]
    nodes = [
        node("ArgMax", "x", "index", axis=1, keepdims=0),
        node("Gather", "names index", "label"),
        node("ZipMap", "x", "scores", domain="ai.onnx.ml", classlabels_strings=names),
    ]
    values = {"x": LONG, "names": Const(np.array(names, object))}
    return Model(nodes, values, dims="N,3", opset={"": 21, "ai.onnx.ml": 1}).save(tmp_path)


def test_results_in_parts_are_written_as_whole_ones_are(tmp_path, classifier, long_table):
    def written(source, extension):
        folder = tmp_path / (source.suffix + extension)
        printed = cli(classifier, "-i", source, "-o", folder, "--format", extension, "--json").stdout
        return printed, (folder / f"output_1.{extension}").read_bytes()

    np.save(tmp_path / "long.npy", LONG)
    for extension in "pb", "json", "csv":
        assert written(long_table, extension) == written(tmp_path / "long.npy", extension)


def test_csv_has_a_row_for_each_row_and_a_column_for_each_result(classifier, long_table):
    header, *rows = csv.reader(io.StringIO(cli(classifier, "-i", long_table, "--csv", "--keep", "b").stdout))
    assert header == ["b", "label", "scores[a]", "scores[=b]", "scores[long name]"]
    assert [row[1] for row in rows] == [["a", "'=b", "long name"][i] for i in LONG.argmax(1)]
    np.testing.assert_array_equal(np.float32([[row[0], *row[2:]] for row in rows]), LONG[:, [1, 0, 1, 2]])
    preview = cli(classifier, "-i", long_table).stdout.splitlines()
    assert preview[0].startswith("label      scores[a]") and "of 9000 rows" in preview[-1]


def test_text_stays_text_in_a_spreadsheet(tmp_path, echo):
    formulas = ["=1+1", "+1+1", "-1+1", "@SUM(A1)", "\t=1", " =1", "\r=1"]
    texts = np.array([*formulas, "-1.5", "a=b"], object)
    expected = [*("'" + each for each in formulas), "-1.5", "a=b"]
    cli(echo(texts), "-i", json.dumps(list(texts)), "-o", tmp_path, "--format", "csv")
    with open(tmp_path / "output_0.csv", newline="") as file:
        assert list(csv.reader(file)) == [expected]


def test_a_bad_row_far_down_leaves_no_results(tmp_path, echo, long_table):
    with open(long_table, "a") as file:
        file.write("1,2,oops\n")
    done = cli(echo(LONG, "N,3"), "-i", long_table, "-o", tmp_path / "out", "--csv", code=1)
    assert "row 9002, column 'c'" in done.stderr and not done.stdout and not (tmp_path / "out").exists()


def test_a_temporary_folder_that_cannot_be_written_is_an_error(tmp_path, echo, long_table, monkeypatch):
    monkeypatch.setitem(os.environ, "TMPDIR", str(tmp_path / "absent"))
    assert "cannot write a temporary file in" in cli(echo(LONG, "N,3"), "-i", long_table, code=1).stderr


@pytest.mark.parametrize("text", ["Anna\u00a0Berg", "Zoe\u0308"])
def test_text_that_only_looks_like_other_text_is_kept_and_told(feed, by_name, echo, text):
    assert feed(by_name, CLEAN.replace("Anna Berg", text))["name"][0] == [text]
    assert "1 text with a no-break space or a separate accent, left so, in row 2" in feed.said
    assert "separate accent, left so, at [1]" in cli(echo(["", ""]), "-i", json.dumps(["Zoë", text])).stderr
