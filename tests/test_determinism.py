"""Results have the same bits in every run and at every thread count, on inputs large enough to be split."""

import numpy as np
import pytest

from harness import ISAS, Const, cli, op, rand, some, write_data_set


def conv(x, w, name="Conv", **attributes):
    return op(name, rand(*x), Const(rand(*w)), **attributes)


def recurrent(name, gates):
    w, r = (Const(rand(2, gates * 96, depth) / 10) for depth in (64, 96))
    return op(name, rand(20, 9, 64), w, r, hidden_size=96, direction="bidirectional")


def attention(queries, keys):
    q, k, v = (rand(1, 4, length, 64, seed=seed) for seed, length in enumerate([queries, keys, keys]))
    return op("Attention", q, k, v, opset=23)


def scatter():
    indices = rand(700, 200, dtype=np.int64, low=0, high=9)
    return op("ScatterElements", rand(9, 200), indices, rand(700, 200), reduction="add")


MODELS = {
    "Winograd": lambda: conv((2, 40, 37, 35), (70, 40, 3, 3), pads=[1] * 4),
    "strided Conv": lambda: conv((2, 19, 47, 45), (70, 19, 3, 3), pads=[1] * 4, strides=[2, 2]),
    "first Conv": lambda: conv((1, 3, 131, 127), (24, 3, 3, 3), pads=[1] * 4, strides=[2, 2]),
    "pointwise Conv": lambda: conv((1, 70, 41, 39), (130, 70, 1, 1)),
    "rolling Conv": lambda: conv((2, 50, 47, 45), (50, 1, 5, 5), pads=[2] * 4, group=50),
    "depthwise Conv": lambda: conv((2, 50, 47, 45), (50, 1, 2, 4), group=50),
    "ConvTranspose": lambda: conv((1, 33, 31, 29), (33, 20, 4, 4), "ConvTranspose", strides=[2, 2]),
    "AveragePool": lambda: op("AveragePool", rand(2, 50, 47, 45), kernel_shape=[3, 3]),
    "GlobalAveragePool": lambda: op("GlobalAveragePool", rand(1, 50, 67, 65)),
    "MatMul": lambda: op("MatMul", rand(3, 101, 150), rand(3, 150, 131)),
    "MatMul of one row": lambda: op("MatMul", rand(1, 700), Const(rand(700, 515))),
    "MatMul of few columns": lambda: op("MatMul", rand(901, 300), Const(rand(300, 3))),
    "ReduceSum of all": lambda: op("ReduceSum", rand(400003)),
    "ReduceMean of columns": lambda: op("ReduceMean", rand(40001, 7), Const([0])),
    "ReduceLogSumExp of rows": lambda: op("ReduceLogSumExp", rand(3, 100003), Const([1])),
    "Softmax": lambda: op("Softmax", rand(301, 703)),
    "Softmax of columns": lambda: op("Softmax", rand(301, 703), axis=0),
    "LayerNormalization": lambda: op("LayerNormalization", rand(301, 703), Const(rand(703))),
    "InstanceNormalization": lambda: op("InstanceNormalization", rand(1, 5, 40003), rand(5), rand(5, seed=1)),
    "Gelu": lambda: op("Gelu", rand(200003)),
    "Resize": lambda: op("Resize", rand(1, 9, 71, 69), None, Const([1, 1, 2.3, 1.7]), mode="linear"),
    "CumSum": lambda: op("CumSum", rand(301, 703), Const(1)),
    "ScatterElements": scatter,
    "LSTM": lambda: recurrent("LSTM", 4),
    "GRU": lambda: recurrent("GRU", 3),
    "Attention": lambda: attention(101, 131),
    "Attention of one query": lambda: attention(1, 1031),
}


@pytest.mark.parametrize("name", MODELS)
def test_every_run_gives_the_bits_of_the_first(name, tmp_path):
    """Other inputs come between the runs of a session, to leave their traces in its memory."""
    model = MODELS[name]()
    others = {name: np.flip(value) for name, value in model.feeds.items()}
    model.save(tmp_path)
    (tmp_path / "data.json").write_text('{"rtol": 0, "atol": 0}')
    for isa in some(ISAS):
        runs = [(feeds, model.run("--threads", 1, isa=isa, **feeds)) for feeds in (model.feeds, others)]
        for index, (feeds, outputs) in enumerate(runs * 2):
            write_data_set(tmp_path / f"test_data_set_{index}", feeds, outputs)
        for threads in 1, 2, 3:
            assert "1 passed" in cli("test", tmp_path, "--threads", threads, isa=isa).stdout
