"""Writes the benchmark's int8 set: models of the large set, put through ONNX Runtime's quantizer.

The convolutional networks become static QDQ graphs with a scale for each channel of a weight, and MiniLM is
quantized dynamically. The expected outputs are ONNX Runtime's.
"""

import argparse
import json
import os
import shutil
from pathlib import Path
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper
from onnxruntime import quantization

STATIC, DYNAMIC = ["mobilenet_v2", "resnet50"], ["minilm_l6"]

# Two right engines may round a value to neighbouring steps, and later layers spread that. So an output may be
# off by this part of the largest one.
TOLERANCE = 0.03


class OneSample(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, feed: dict[str, Any]) -> None:
        self.feeds = iter([feed])

    def get_next(self) -> dict[str, Any] | None:
        return next(self.feeds, None)


def write_case(source: Path, folder: Path) -> None:
    data, path = folder / "test_data_set_0", folder / "model.onnx"
    data.mkdir(parents=True, exist_ok=True)
    shutil.copy(source / data.name / "input_0.pb", data)
    feed = {"x": numpy_helper.to_array(onnx.load_tensor(data / "input_0.pb"))}
    quantization.quant_pre_process(source / path.name, path, skip_symbolic_shape=True)
    if source.name in DYNAMIC:
        quantization.quantize_dynamic(path, path)
    else:
        activations = quantization.QuantType.QUInt8
        quantization.quantize_static(
            path, path, OneSample(feed), per_channel=True, activation_type=activations
        )
    (y,) = onnxruntime.InferenceSession(path).run(None, feed)
    onnx.save_tensor(numpy_helper.from_array(y), data / "output_0.pb")
    (folder / "data.json").write_text(json.dumps({"rtol": 0, "atol": TOLERANCE * float(np.abs(y).max())}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("large", type=Path, help="the folder that export_large.py wrote")
    parser.add_argument("folder", type=Path, help="gets a folder for each model")
    options = parser.parse_args()
    for name in STATIC + DYNAMIC:
        write_case(options.large / name, options.folder / name)


if __name__ == "__main__":
    main()
