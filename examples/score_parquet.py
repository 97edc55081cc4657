"""Scores a Parquet data set with Ray Data, on one session in each worker.

Each input of the model reads the column of its name, with a row's elements in any nesting. Each output
becomes a new column. With $RAY_ADDRESS this joins that cluster; without, it starts Ray on this machine.
It needs onnxrun[ray].
"""

import argparse
import os
import site
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

import onnxrun


def flatten(column: pa.Array) -> np.ndarray:
    """Every element of a column of numbers, of lists of them or of tensors."""
    column = getattr(column, "storage", column)
    if column.null_count:
        raise ValueError("a value is missing")
    if not pa.types.is_nested(column.type):
        return np.asarray(column.to_numpy(zero_copy_only=False))
    if len(column.value_lengths().unique()) > 1:
        raise ValueError("its rows differ in length")
    return flatten(column.flatten())


class Scorer:
    """Ray makes one in each worker, from a pickle of the session, so workers need no model file."""

    def __init__(self, session: onnxrun.InferenceSession) -> None:
        self.session = session

    def __call__(self, batch: pa.Table) -> pa.Table:
        feed = {port.name: read_input(batch, port) for port in self.session.get_inputs()}
        for port, result in zip(self.session.get_outputs(), self.session.run(None, feed), strict=True):
            batch = batch.append_column(port.name, make_column(result))
        return batch


def read_input(batch: pa.Table, port: onnxrun.NodeArg) -> Any:
    row_shape = [size if isinstance(size, int) else -1 for size in port.shape[1:]]
    try:
        values = flatten(batch[port.name].combine_chunks()).reshape(batch.num_rows, *row_shape)
    except (KeyError, ValueError) as error:
        raise ValueError(f"column {port.name!r} must hold rows of shape {port.shape[1:]}: {error}") from None
    return values.astype(np.float32, copy=False) if port.type == "tensor(float)" else values


def make_column(result: Any) -> pa.Array:
    if isinstance(result, list):  # a classifier's map from labels to scores, for each row
        return pa.array([{str(label): score for label, score in row.items()} for row in result])
    if result.ndim == 1:
        return pa.array(result)
    return pa.FixedSizeListArray.from_arrays(
        make_column(result.reshape(-1, *result.shape[2:])), result.shape[1]
    )


@contextmanager
def local_ray(workers: int) -> Iterator[None]:
    """Starts a Ray that listens only on loopback and contacts nothing. Ray must not have been imported."""
    with tempfile.TemporaryDirectory() as home:
        # Without this file Ray asks cloud metadata addresses where it runs, even with its statistics off.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}\n")
        os.environ.update(
            HOME=home,
            PYTHONUSERBASE=site.getuserbase(),
            RAY_USAGE_STATS_ENABLED="0",
            RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",  # on Linux too: use loopback, and seek no route to 8.8.8.8
        )
        import ray

        # One more CPU than workers, for the tasks that read and write.
        with ray.init("local", num_cpus=workers + 1, num_gpus=0, include_dashboard=False):
            yield


def score(model: Path, source: str, destination: str, workers: int, batch_size: int) -> None:
    import ray.data

    session = onnxrun.InferenceSession(model, onnxrun.SessionOptions(intra_op_num_threads=1))
    ray.data.read_parquet(source).map_batches(
        Scorer,
        fn_constructor_args=[session],
        compute=ray.data.ActorPoolStrategy(size=workers),
        batch_format="pyarrow",
        batch_size=batch_size,
    ).write_parquet(destination)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("source", help="a Parquet file, or a folder of them")
    parser.add_argument("destination", help="a folder, to which Parquet files are added")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--batch-size", type=int, default=256)
    arguments = parser.parse_args()
    with nullcontext() if os.environ.get("RAY_ADDRESS") else local_ray(arguments.workers):
        score(**vars(arguments))


if __name__ == "__main__":
    main()
