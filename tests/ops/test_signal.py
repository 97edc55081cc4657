"""DFT, STFT, the windows and MelWeightMatrix."""

import numpy as np
import pytest

from harness import REFERENCE, Const, op, rand

LENGTHS = {
    "one": 1,
    "two": 2,
    "a power of four": 256,
    "each small radix": 2 * 4 * 3 * 5 * 7,
    "the largest radix": 31 * 31,
    "a prime": 1009,
    "twice a prime": 2 * 37,
}


def parts(z):
    return np.stack([z.real, z.imag], -1)


def signal(length, real=False):
    return rand(2, length, dtype="f8") + (0 if real else 1j * rand(2, length, dtype="f8", seed=1))


@pytest.mark.parametrize("name", LENGTHS)
def test_each_form_of_dft(name):
    length, exact = LENGTHS[name], {"rtol": 1e-12, "atol": 1e-12}
    z, x = signal(length), signal(length, real=True)
    op("DFT", parts(z)).check(parts(np.fft.fft(z)), **exact)
    op("DFT", parts(z), inverse=1).check(parts(np.fft.ifft(z)), **exact)
    op("DFT", x[..., None]).check(parts(np.fft.fft(x)), **exact)
    op("DFT", x[..., None], inverse=1).check(parts(np.fft.ifft(x)), **exact)
    op("DFT", x[..., None], onesided=1).check(parts(np.fft.rfft(x)), **exact)
    op("DFT", parts(z), length, onesided=1, inverse=1).check(np.fft.irfft(z, length)[..., None], **exact)


def test_a_long_prime_length_is_quick():
    z = signal(200003)
    op("DFT", parts(z)).check(parts(np.fft.fft(z)), rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("length", [3, 8])
def test_dft_length_cuts_or_pads(length):
    x = rand(5, 2, 1)
    op("DFT", x, length, 0).check(parts(np.fft.fft(x[..., 0], length, 0)).astype("f4"))


def test_an_empty_signal_is_padded_with_zeros():
    op("DFT", rand(2, 0, 2), 3).check(np.zeros((2, 3, 2), np.float32))


@pytest.mark.parametrize(("opset", "axis"), [(17, 1), (20, 2)])
def test_the_default_axis_changed(opset, axis):
    x = rand(2, 3, 4, 1)
    op("DFT", x, opset=opset).check(parts(np.fft.fft(x[..., 0], axis=axis)).astype("f4"))


def test_stft_windows_overlapping_frames():
    x, window = rand(2, 50, 1), rand(12)
    frames = np.stack([x[:, start : start + 12, 0] * window for start in range(0, 39, 5)], 1)
    op("STFT", x, 5, Const(window)).check(parts(np.fft.rfft(frames)).astype("f4"))


def test_stft_sizes_are_symbolic():
    model = op("STFT", rand(1, 32, 1), Const(4), None, Const(16), dims="N,T,1")
    assert model.shapes()["y0"] == ["N", "T/4-3", 9, 2]


@pytest.mark.parametrize(
    ("name", "opset", "attributes", "expected"),
    [
        ("HannWindow", 17, {}, np.hanning(9)[:8]),
        ("HannWindow", 17, {"periodic": 0}, np.hanning(8)),
        ("BlackmanWindow", 17, {"periodic": 0}, np.blackman(8)),
        ("HammingWindow", 17, {}, (4 + 42 * np.hanning(9)[:8]) / 46),
        ("HammingWindow", 29, {}, np.hamming(9)[:8]),
        ("HammingWindow", 29, {"alpha": 0.5, "beta": 0.5}, np.hanning(9)[:8]),
    ],
)
def test_window(name, opset, attributes, expected):
    op(name, 8, opset=opset, output_datatype=11, **attributes).check(expected, rtol=1e-12, atol=1e-15)


def test_mel_weight_matrix():
    op("MelWeightMatrix", 20, 128, 16000, 20.0, 8000.0).check(REFERENCE)


@pytest.mark.parametrize(
    ("name", "inputs", "message"),
    [
        ("DFT", [rand(2, 4, 3)], "last axis is 3"),
        ("DFT", [rand(2, 4, 1), 0], "'dft_length' is 0"),
        ("DFT", [rand(2, 4, 1), 2**40], "'dft_length'"),
        ("DFT", [rand(2, 4, 1), None, -1], "'axis' is -1"),
        ("STFT", [rand(1, 8, 1), 0], "'frame_step' is 0"),
        ("STFT", [rand(1, 8, 1), 1, rand(9)], "a frame has 9 samples"),
        ("STFT", [rand(1, 8, 1), 1, rand(4), 5], "must be 5"),
        ("HannWindow", [-1], "'size' is -1"),
        ("MelWeightMatrix", [4, 16, 0, 0.0, 10.0], "'sample_rate' is 0"),
        ("MelWeightMatrix", [4, 16, 100, 0.0, 900.0], "half the sample rate"),
        ("MelWeightMatrix", [4, 16, 100, np.float32("nan"), 9.0], "half the sample rate"),
    ],
)
def test_refusals(name, inputs, message):
    op(name, *inputs).refuses(message)
