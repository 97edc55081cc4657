"""Operators on strings. A small case has one document or a few words, and a large one a corpus."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from onnx import TensorProto, helper

from ..cases import Array, Case
from .make import Constant, Family, Size, floats, integers, op, vocabulary, words


def tokens(size: Size) -> Array:
    return words(size(20, 20_000))


def capitalized(size: Size, ending: str = "") -> Array:
    return np.array([word.capitalize() + ending for word in tokens(size)], object)


def documents(size: Size, separator: str = " ") -> Array:
    return np.array([separator.join(row) for row in words(size(1, 400), 50)], object)


def addresses(size: Size) -> Array:
    """Two in three are well formed."""
    parts = enumerate(words(size(4, 5000), 3))
    return np.array([f"{a}.{b}{'@' if i % 3 else ' '}{c}.example" for i, (a, b, c) in parts], object)


def tokenizer(x: Array, **attributes: Any) -> Case:
    return op("Tokenizer", x, domain="com.microsoft", mark=0, mincharnum=1, pad_value="#", **attributes)


def tf_idf(strings: bool, longest: int, size: Size, skipped: int = 0) -> Case:
    """The pool has 2,000 words, and as many of each longer gram, taken from the input and elsewhere."""
    count, shape = 2000, (size(1, 200), 100)
    known, x = vocabulary(count).tolist(), words(*shape, among=2 * count)
    source = [*x.ravel()[:count], *words(10 * count, among=count)]
    lengths = range(2, longest + 1)
    grams = [[*dict.fromkeys(zip(*(source[i:] for i in range(n)), strict=False))][:count] for n in lengths]
    pool = known + [word for each in grams for gram in each for word in gram]
    number = np.vectorize({word: i for i, word in enumerate(vocabulary(2 * count))}.get)
    return op(
        "TfIdfVectorizer",
        x if strings else number(x),
        mode="TF",
        min_gram_length=1,
        max_gram_length=longest,
        max_skip_count=skipped,
        ngram_counts=[count * n * (n + 1) // 2 for n in range(longest)],
        ngram_indexes=range(count * longest),
        **({"pool_strings": pool} if strings else {"pool_int64s": number(pool).tolist()}),
    )


def samples(dtype: DTypeLike, size: Size) -> Array:
    """The floats have few digits, so that every engine prints them alike."""
    whole = integers(size(8, 20_000), low=-9999, high=9999)
    return (whole / 8 if np.dtype(dtype).kind == "f" else whole).astype(dtype)


def to_string(dtype: DTypeLike, size: Size) -> Case:
    return op("Cast", samples(dtype, size), to=TensorProto.STRING)


def from_string(dtype: DTypeLike, size: Size) -> Case:
    x = floats(size(8, 20_000), dtype=dtype) if np.dtype(dtype).kind == "f" else samples(dtype, size)
    return op("Cast", x.astype(str).astype(object), to=helper.np_dtype_to_tensor_dtype(x.dtype))


def normalizer(x: Array, action: str, stop_words: int = 0) -> Case:
    stopwords = vocabulary(stop_words).tolist() or None
    return op("StringNormalizer", x, case_change_action=action, stopwords=stopwords, locale="C.UTF-8")


TYPES: dict[str, DTypeLike] = {"float32": np.float32, "float64": np.float64, "int64": np.int64}

CASES: Family = {
    "StringConcat": lambda size: op("StringConcat", tokens(size), tokens(size)),
    "StringConcat/suffix": lambda size: op("StringConcat", tokens(size), Constant(np.array("_id", object))),
    "StringSplit/spaces": lambda size: op("StringSplit", documents(size), outputs=2),
    "StringSplit/delimiter": lambda size: op("StringSplit", documents(size, ","), outputs=2, delimiter=","),
    "StringNormalizer/lower": lambda size: normalizer(capitalized(size), "LOWER"),
    "StringNormalizer/accents": lambda size: normalizer(capitalized(size, "éж"), "UPPER"),
    "StringNormalizer/documents": lambda size: normalizer(documents(size), "UPPER"),
    "StringNormalizer/stop_words": lambda size: normalizer(capitalized(size), "LOWER", 30),
    "RegexFullMatch/address": lambda size: op(
        "RegexFullMatch", addresses(size), pattern=r"[\w.+-]+@[\w-]+(\.[\w-]+)+"
    ),
    "RegexFullMatch/words": lambda size: op("RegexFullMatch", tokens(size), pattern="[a-m][a-z]*(ing|ed|s)?"),
    "RegexFullMatch/contains": lambda size: op(
        "RegexFullMatch", documents(size), pattern=".*(abc|qu[aeiou]|zz).*"
    ),
    "Tokenizer/expression": lambda size: tokenizer(documents(size), tokenexp="[a-zA-Z0-9_]+"),
    "Tokenizer/boundaries": lambda size: tokenizer(documents(size), tokenexp=r"\b\w\w+\b"),
    "Tokenizer/separators": lambda size: tokenizer(
        documents(size), separators=[" ", r"\.", r"\?", ",", ";", ":", "!"]
    ),
    "Tokenizer/characters": lambda size: tokenizer(documents(size), tokenexp="."),
    "TfIdfVectorizer/words": partial(tf_idf, True, 1),
    "TfIdfVectorizer/pairs": partial(tf_idf, True, 2),
    "TfIdfVectorizer/int64": partial(tf_idf, False, 3),
    "TfIdfVectorizer/skips": partial(tf_idf, False, 2, skipped=3),
    **{f"Cast/{name}_to_string": partial(to_string, dtype) for name, dtype in TYPES.items()},
    **{f"Cast/string_to_{name}": partial(from_string, dtype) for name, dtype in TYPES.items()},
}
