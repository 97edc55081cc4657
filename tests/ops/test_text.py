"""The operators on text, ImageDecoder, and the libraries that they load."""

import io
import re
import subprocess

import numpy as np
import pytest
from PIL import Image

from harness import BINARY, op, rand

PIXELS = rand(5, 7, 3, dtype=np.uint8, high=256)


def strings(*shape):
    return np.empty(shape, object)


def tokenizer(x, mark=0, mincharnum=1, **way):
    return op(
        "Tokenizer",
        x,
        domain="com.microsoft",
        opset=1,
        mark=mark,
        mincharnum=mincharnum,
        pad_value="#",
        **way,
    )


def vectorizer(x, **changes):
    attributes = {
        "mode": "TFIDF",
        "min_gram_length": 1,
        "max_gram_length": 2,
        "max_skip_count": 0,
        "pool_int64s": [7, 7, 8],
        "ngram_counts": [0, 1],
        "ngram_indexes": [2, 0],
    }
    return op("TfIdfVectorizer", x, **attributes | changes)


def encoded(image, file_format, **options):
    stream = io.BytesIO()
    image.save(stream, file_format, **options)
    return np.frombuffer(stream.getvalue(), np.uint8)


@pytest.mark.parametrize(
    ("attributes", "pieces", "counts"),
    [
        ({}, [["a", "b", "c"], ["", "", ""]], [3, 0]),
        ({"maxsplit": 1}, [["a", "b  c"], ["", ""]], [2, 0]),
        ({"delimiter": "  "}, [[" a\tb", "c"], ["", ""]], [2, 1]),
        ({"delimiter": " ", "maxsplit": 0}, [[" a\tb  c"], [""]], [1, 1]),
    ],
)
def test_split(attributes, pieces, counts):
    op("StringSplit", [" a\tb  c", ""], outputs=2, **attributes).check(pieces, counts)


@pytest.mark.parametrize(
    ("pattern", "matching", "others"),
    [
        ("a|ab", ["a", "ab"], ["abc", "", "ba"]),
        ("a+?", ["aaa"], ["aab"]),
        ("a$", ["a"], ["a\n"]),
        (".", ["数"], ["\n", "ab"]),
        (r"\w+", ["a_1"], ["é"]),
        (r"(.?e|[^a ]+\s)+", ["aeb "], ["ae "]),
        ("(a|aa)*b", ["a" * 200 + "b"], ["a" * 200]),  # backtracking would never end
        ("", [""], ["a"]),
        ("^(ab?){2,3}c{0}$", ["aa", "ababa"], ["ab", "aaaa", "aac"]),
        ("(a|){2,}b{0,2}", ["", "aaabb"], ["bbb", "ba"]),
        (r"[]a-c\]]+[^]\d]\$", ["]b.$", "aé$"], ["a1$", "a]$", "a."]),
        (r"(?i)\Qk\E|s", ["K", "S"], ["x"]),
        ("(?i)\u212a", ["k", "\u212a"], ["x"]),
        (r"\b[a ]+\b", ["a", "a a"], [" a", "a "]),
        (r"\ba| ", ["a", " "], [""]),
        (r"aaa\\b", ["aaa\\b"], ["aaa"]),
        ("(?s)a.", ["a\n"], ["a"]),
        (r".*a.{9}", ["ba" + "b" * 9], ["a" + "b" * 10]),  # too many states for a table
        ("((){9}){0}a{300}", ["a" * 300], ["a" * 299]),  # too many positions
        # PCRE2 would read these otherwise than RE2.
        (r"\s[\s]\S[\S][^\s]", [" \t\v\v\v", "\n\ré\v\v"], ["\v aaa", " \vaaa", "  a a"]),
        (r"\v[\v-\r]\\s\Q\s\E", ["\v\f\\s\\s"], ["\n\f\\s\\s"]),
        (r"[]\w-.]+[[:digit:]-x][\s-\pL-]", ["a-.]--", "a1é"], [",1 "]),
        (r"\p{Han}\p{^Han}\p{Yi}\p{Lu}\p{Any}", ["字。ꀀA。"], ["。。ꀀA。", "字。。A。"]),
        ("(?m)a\n^", ["a\n"], ["a"]),
    ],
)
def test_full_match(pattern, matching, others):
    op("RegexFullMatch", matching + others, pattern=pattern).check(
        [True] * len(matching) + [False] * len(others)
    )


@pytest.mark.parametrize(
    ("action", "locale", "given", "expected"),
    [
        ("UPPER", None, "größe ıi ⱥ", "GRÖßE II Ⱥ"),
        ("LOWER", "en_US", "ÉI Ж Ⱥ@[", "éi ж ⱥ@["),
        ("UPPER", "tr_TR.UTF-8", "ıi", "Iİ"),
        ("LOWER", "az", "Iİ", "ıi"),
    ],
)
def test_case_follows_unicode_and_the_locale(action, locale, given, expected):
    op("StringNormalizer", [given, ""], case_change_action=action, locale=locale).check([expected, ""])


def test_stop_words_are_dropped_whatever_their_case():
    model = op("StringNormalizer", [["ÉTÉ", "Hiver"]], stopwords=["été"], dims="1,N")
    model.check([["Hiver"]], sets=[({"x0": [["Été"]]}, [[[""]]]), ({"x0": strings(1, 0)}, [strings(1, 0)])])


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (tokenizer(["abab a", "c"], tokenexp="a|ab|abab"), [["abab", "a"], ["#", "#"]]),
        (
            tokenizer(["a bb;é数", ""], 1, 2, separators=[" ", ";"]),
            [["\2", "bb", "é数", "\3"], ["\2", "\3", "#", "#"]],
        ),
        (tokenizer([["é\n"]], tokenexp="."), [[["é", "\n"]]]),
        (tokenizer(["  "], 1, separators=[" "]), strings(1, 0)),
        (tokenizer(["ba"], tokenexp="a*"), [["a"]]),
        (tokenizer(strings(2, 0), tokenexp="a"), strings(2, 0)),
    ],
)
def test_tokenizer(model, expected):
    model.check(expected)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"weights": [0.5, 10.0]}, [10.0, 0.0, 1.0]),
        ({"weights": [0.5, 10.0], "mode": "IDF"}, [10.0, 0.0, 0.5]),
        ({"weights": [0.5, 10.0], "mode": "TF"}, [1.0, 0.0, 2.0]),
        ({"max_skip_count": 2**63 - 1}, [2.0, 0.0, 2.0]),
    ],
)
def test_a_weight_goes_with_its_n_gram(changes, expected):
    vectorizer([7, 7, 8], **changes).check(expected)


def test_rows_without_tokens_count_nothing():
    vectorizer(np.zeros((2, 0), np.int64)).check(np.zeros((2, 3), np.float32))


@pytest.mark.parametrize(
    ("mode", "file_format"),
    [
        ("RGB", "PPM"),
        ("RGB", "BMP"),
        ("RGBA", "PNG"),
        ("P", "PNG"),
        ("L", "TIFF"),
        ("1", "PPM"),
        ("L", "JPEG"),
    ],
)
def test_images_are_decoded_to_each_pixel_format(mode, file_format):
    stream = encoded(Image.fromarray(PIXELS).convert(mode), file_format)
    image = Image.open(io.BytesIO(stream.tobytes())).convert("RGB")
    op("ImageDecoder", stream).check(np.asarray(image))
    op("ImageDecoder", stream, pixel_format="BGR").check(np.asarray(image)[..., ::-1])
    op("ImageDecoder", stream, pixel_format="Grayscale").check(np.asarray(image.convert("L"))[..., None])


def test_a_palette_of_two_colours_is_kept():
    gif = b"GIF89a" + bytes.fromhex("02000100800000 ff0000 0000ff 2c000000000200010000 0202440a00 3b")
    op("ImageDecoder", np.frombuffer(gif, np.uint8)).check(
        np.asarray(Image.open(io.BytesIO(gif)).convert("RGB"))
    )


@pytest.mark.parametrize("kept", [0, 5, 40])
def test_what_is_no_image_gives_an_empty_one(kept):
    op("ImageDecoder", encoded(Image.fromarray(PIXELS), "PNG")[:kept]).check(np.zeros((0, 0, 3), np.uint8))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (op("StringConcat", ["a", "b"], ["a", "b", "c"]), "broadcast"),
        (op("RegexFullMatch", ["a"], pattern="(a"), "'(a' is not valid"),
        (op("RegexFullMatch", ["a"], pattern=r"\s\s(a"), "at byte 6"),
        (op("RegexFullMatch", ["aa"], pattern=r"(a)\1"), "cannot be matched"),
        (op("RegexFullMatch", ["a" * 10000], pattern="(a(?1)?)"), "cannot be matched"),
        (op("RegexFullMatch", np.array([b"\xff"], object), pattern="a"), "UTF-8"),
        (op("StringNormalizer", np.array([b"a\xc3"], object), case_change_action="LOWER"), "not UTF-8"),
        (op("StringNormalizer", [["a"], ["b"]]), "must be 1"),
        (op("StringNormalizer", ["a"], case_change_action="TITLE"), "'TITLE'"),
        (tokenizer(["a"]), "separators tokenexp"),
        (tokenizer(["a"], mincharnum=2, separators=[""]), "mincharnum"),
        (tokenizer("a", tokenexp="a"), "one or two axes"),
        (vectorizer(["a"]), "the pool is int64"),
        (vectorizer([1], ngram_counts=[0, 2]), "whole 2-grams"),
        (vectorizer([1], ngram_counts=[0, 9]), "ngram_counts"),
        (vectorizer([1], ngram_indexes=[0]), "more n-grams"),
        (vectorizer([1], ngram_indexes=[0, -1]), "out of range"),
        (vectorizer([1], ngram_indexes=[0, 2**62]), "too large"),
        (vectorizer([1], weights=[1.0]), "weights"),
        (vectorizer([1], min_gram_length=3), "min_gram_length"),
        (op("ImageDecoder", PIXELS), "rank"),
    ],
)
def test_refusals(model, message):
    model.refuses(message)


def test_no_optional_library_is_linked():
    headers = subprocess.run(["objdump", "-p", BINARY], capture_output=True, text=True, check=True).stdout
    needed = re.findall(r"NEEDED +(\S+)", headers)
    assert needed
    assert not [name for name in needed if re.search("pcre|utf8proc|lept", name)]


@pytest.mark.parametrize(
    ("model", "library"),
    [
        (op("RegexFullMatch", ["a"], pattern="a"), "libpcre2"),
        (op("StringNormalizer", ["a"], case_change_action="UPPER"), "libutf8proc"),
        (op("ImageDecoder", PIXELS.ravel()), "liblept"),
    ],
)
def test_a_library_that_cannot_be_loaded_is_named(model, library, tmp_path, monkeypatch):
    name = re.search(rf"{library}[\w-]*\.so\.\d+".encode(), BINARY.read_bytes())[0].decode()
    (tmp_path / name).touch()
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    model.refuses(f"needs the library {name}")
    op("StringConcat", "a", "b").check("ab")
