"""Generators for the operators on text."""

import itertools

import numpy as np

from differential.draw import Draw, chance, draw_shape, draw_values, integer, pick
from harness import op


def draw_texts(rng, shape, alphabet="aab  ,.Bé数1"):
    texts = [
        "".join(pick(rng, alphabet) for _ in range(integer(rng, 0, 10))) for _ in range(int(np.prod(shape)))
    ]
    return np.array(texts, object).reshape(shape)


def draw_pattern(rng, depth=2):
    if not depth or chance(rng, 0.2):
        return pick(
            rng, ["a", "b", " ", ",", "é", ".", r"\w", r"\d", r"\s", "[^a ]", r"\pL", "(?i:b)", r"\."]
        )
    first, second = draw_pattern(rng, depth - 1), draw_pattern(rng, depth - 1)
    repeat = pick(rng, ["+", "*", "?", "{2}", "{1,3}", "{0,2}", "{2,}", "+?"])
    return pick(rng, [first + second, f"({first}|{second})", f"(?:{first}){repeat}{second}", f"({first})+"])


def draw_concat(rng):
    shape = draw_shape(rng)
    shapes = [
        [size if chance(rng, 0.7) else 1 for size in shape[integer(rng, 0, len(shape)) :]] for _ in range(2)
    ]
    return Draw(op("StringConcat", *(draw_values(rng, each, object) for each in shapes)))


def draw_split(rng):
    x = draw_texts(rng, draw_shape(rng, min_rank=1, max_rank=2))
    delimiter, most = pick(rng, [None, "", " ", ",", "aa", "数"]), pick(rng, [None, 1, 2, 5])
    return Draw(op("StringSplit", x, outputs=2, delimiter=delimiter, maxsplit=most))


def draw_full_match(rng):
    x = draw_texts(rng, draw_shape(rng, max_rank=2), pick(rng, ["aab é1", "ab", "aab 1"]))
    return Draw(op("RegexFullMatch", x, pattern=draw_pattern(rng, 3) + pick(rng, ["", ".*"])))


def draw_normalizer(rng):
    words = np.array(["a", "A", "the", "The", "THE", "cat", "Éa", "éA", "Жук", "数"], object)
    model = op(
        "StringNormalizer",
        rng.choice(words, [1] * chance(rng) + [integer(rng, 1, 8)]),
        case_change_action=pick(rng, [None, "NONE", "LOWER", "UPPER"]),
        is_case_sensitive=pick(rng, [None, 0, 1]),
        stopwords=rng.permutation(words)[: integer(rng, 0, 6)].tolist() or None,
        locale="C.UTF-8",
    )
    return Draw(model)


def draw_tokenizer(rng):
    x = draw_texts(rng, draw_shape(rng, min_rank=1, max_rank=2))
    ends = ["", "", r"\b"]
    patterns = [draw_pattern(rng) for _ in range(integer(rng, 1, 3))]
    if chance(rng):
        x = draw_texts(rng, x.shape, "aab  ,.B1_")
        patterns[0] = pick(rng, ends) + patterns[0] + pick(rng, ends)
    way = pick(rng, [{"tokenexp": patterns[0]}, {"separators": patterns}, {"separators": [""]}])
    by_character = way in ({"tokenexp": "."}, {"separators": [""]})
    shortest = 1 if by_character else integer(rng, 1, 3)
    settings = {"mark": int(chance(rng)), "mincharnum": shortest, "pad_value": "#"}
    return Draw(op("Tokenizer", x, domain="com.microsoft", opset=1, **settings, **way))


def draw_tf_idf(rng):
    dtype = pick(rng, [object, np.int32, np.int64])
    tokens = np.array(["a", "b", "ab", "数"] if dtype is object else [-1, 0, 5, 7], dtype)
    pool, starts, count = [], [], 0
    for length in 1, 2, 3:
        grams = list(itertools.product(tokens.tolist(), repeat=length))
        chosen = rng.permutation(len(grams))[: integer(rng, 1, len(grams))]
        starts.append(len(pool))
        pool += [token for index in chosen for token in grams[index]]
        count += len(chosen)
    # The peers take a weight to be that of a column, and the specification that of an n-gram of the pool.
    weighted, shortest = chance(rng), integer(rng, 1, 3)
    model = op(
        "TfIdfVectorizer",
        rng.choice(tokens, draw_shape(rng, min_rank=1, max_rank=2, largest=12, empty=False)),
        mode=pick(rng, ["TF", "IDF", "TFIDF"]),
        min_gram_length=shortest,
        max_gram_length=integer(rng, shortest, 3),
        max_skip_count=integer(rng, 0, 4),
        ngram_counts=starts,
        ngram_indexes=list(range(count)) if weighted else rng.permutation(count + 2)[:count].tolist(),
        weights=draw_values(rng, count).tolist() if weighted else None,
        **{"pool_strings" if dtype is object else "pool_int64s": pool},
    )
    return Draw(model)


GENERATORS = [draw_concat, draw_split, draw_full_match, draw_normalizer, draw_tokenizer, draw_tf_idf]
