"""Writes trained models from Hugging Face in the ONNX test layout: a benchmark that nothing is tuned to.

The packages are in requirements-large.txt.
"""

import argparse
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
import transformers
from export_large import HiddenState, write_case, write_data
from huggingface_hub import hf_hub_download


def from_transformers(repository: str, shape: tuple[int, ...], folder: Path) -> None:
    network = transformers.AutoModel.from_pretrained(repository)
    x = torch.randint(1000, 20000, shape) if network.main_input_name == "input_ids" else torch.randn(shape)
    write_case(folder, HiddenState(network), x, {})


def piper(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    voice = hf_hub_download("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx")
    shutil.copyfile(voice, folder / "model.onnx")
    phonemes = torch.randint(14, 60, (1, 40)).numpy()
    scales = np.array([0, 1, 0], np.float32)  # with no noise, engines can be compared
    write_data(folder, {"input": phonemes, "input_lengths": np.array([40]), "scales": scales})


WRITERS: dict[str, Callable[[Path], None]] = {
    "piper_ljspeech": piper,
    "wav2vec2_base": partial(from_transformers, "facebook/wav2vec2-base-960h", (1, 32000)),
    "detr_resnet50": partial(from_transformers, "facebook/detr-resnet-50", (1, 3, 320, 416)),
    "dinov2_small": partial(from_transformers, "facebook/dinov2-small", (1, 3, 224, 224)),
    "distilbert": partial(from_transformers, "distilbert/distilbert-base-uncased", (1, 48)),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="gets a folder for each model")
    parser.add_argument("names", nargs="*", help="some of: " + ", ".join(WRITERS))
    options = parser.parse_args()
    for name in options.names or WRITERS:
        torch.manual_seed(0)
        with torch.no_grad():
            WRITERS[name](options.folder / name)


if __name__ == "__main__":
    main()
