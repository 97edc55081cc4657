"""Recordings going into and out of `onnx-run MODEL`, against libsndfile's Python binding and numpy."""

import numpy as np
import pytest
import soundfile

from harness import Const, Model, cli, node, rand

SAMPLES = rand(1000, 2, dtype=np.int16, low=-32768, high=32767)
STEREO = SAMPLES / 32768
MONO = STEREO[:, 0]


@pytest.fixture
def hear(tmp_path, echo):
    """What an input gets from a recording, or with `code` the error."""

    def hear(samples, dims, flags="", name="x.wav", rate=8000, dtype="float32", subtype="PCM_16", code=0):
        soundfile.write(tmp_path / name, samples, rate, subtype)
        like = np.zeros([1] * len(dims.split(",")), dtype)
        done = cli(echo(like, dims), "-i", tmp_path / name, "-o", tmp_path, *flags.split(), code=code)
        return done.stderr if code else np.load(tmp_path / "output_0.npy")

    return hear


@pytest.mark.parametrize(
    ("name", "subtype"),
    [
        *(("x.wav", each) for each in ["PCM_U8", "PCM_16", "PCM_24", "FLOAT", "ULAW"]),
        ("x.FLAC", "PCM_16"),
        ("x.flac", "PCM_24"),
    ],
)
def test_each_kind_of_sample_runs_from_minus_one_to_one(tmp_path, hear, name, subtype):
    heard = hear(MONO, "T", name=name, subtype=subtype)
    np.testing.assert_array_equal(heard, soundfile.read(tmp_path / name, dtype="float32")[0])
    np.testing.assert_allclose(heard, MONO, atol=0.03)


@pytest.mark.parametrize(
    ("samples", "dims", "flags", "expected"),
    [
        (SAMPLES, "N,T", "", STEREO.mean(1)[None]),
        (SAMPLES, "N,T", "--channels 2", STEREO.T),
        (SAMPLES, "N,2,T", "", STEREO.T[None]),
        (SAMPLES, "N,C,T", "", STEREO.T[None]),
        (SAMPLES, "T,2", "", STEREO),
        (SAMPLES, "N,1000,1", "", STEREO.mean(1)[None, :, None]),
        (SAMPLES[:, 0], "1,2,T", "", [[MONO, MONO]]),
        (SAMPLES[:, 0], "1,1024", "", np.pad(MONO, (0, 24))[None]),
        (SAMPLES[:, 0], "1,300", "", np.pad(MONO, (0, 200)).reshape(4, 300)),
        (SAMPLES[:, 0], "T", "--frame 500", MONO.reshape(2, 500)),
        (SAMPLES[:, 0], "N,T", "--frame 600 --overlap 100", [np.pad(MONO[:500], (100, 0)), MONO[400:]]),
    ],
)
def test_a_recording_is_laid_out_as_the_input_asks(hear, samples, dims, flags, expected):
    np.testing.assert_array_equal(hear(samples, dims, flags), np.float32(expected), strict=True)


def test_an_int16_input_gets_the_samples_as_they_are(hear):
    np.testing.assert_array_equal(hear(SAMPLES, "T,2", dtype="int16"), SAMPLES)


def tone(hertz, rate):
    return 0.4 * np.sin(2 * np.pi * hertz * np.arange(rate // 2) / rate)


@pytest.mark.parametrize(("rate", "flags"), [(44100, ""), (8000, ""), (48000, "--frame 500")])
def test_another_rate_is_converted_without_aliasing(hear, rate, flags):
    samples = tone(440, rate) + (tone(12000, rate) if rate > 24000 else 0)
    heard = hear(samples, "T", "--rate 16000 " + flags, rate=rate).ravel()
    assert len(heard) == 8000
    np.testing.assert_allclose(heard[400:-400], tone(440, 16000)[400:-400], atol=1e-3)


@pytest.mark.parametrize(
    ("samples", "dims", "flags", "message"),
    [
        (np.zeros((9, 3)), "1,2,T", "", "3 channels cannot be made 2"),
        (MONO, "1,80,3000", "", "does not take sound"),
        (MONO, "N,T,80", "", "does not take sound"),
        (MONO, "1,1,T", "--channels 2", "with those --channels"),
        (MONO, "1,300", "--frame 200", "frames of 300 samples"),
        (MONO, "1,300", "--overlap 300", "less than a frame"),
        (np.zeros(0), "T", "", "empty"),
    ],
)
def test_a_recording_that_does_not_suit_is_refused(hear, samples, dims, flags, message):
    assert message in hear(samples, dims, flags, code=1)


@pytest.mark.parametrize("name", ["x.wav", "x.flac"])
def test_a_recording_that_is_cut_short_is_refused(tmp_path, echo, name):
    path = tmp_path / name
    soundfile.write(path, rand(20000), 8000)
    path.write_bytes(path.read_bytes()[:20000])
    assert "the recording is " in cli(echo(rand(1), "T"), "-i", path, code=1).stderr


def test_a_wav_from_a_pipe_need_not_know_its_length(tmp_path, echo):
    soundfile.write(tmp_path / "x.wav", SAMPLES[:, 0], 8000)
    data = bytearray((tmp_path / "x.wav").read_bytes())
    data[4:8] = data[40:44] = b"\xff" * 4
    (tmp_path / "piped").write_bytes(data)
    with open(tmp_path / "piped") as file:
        cli(echo(rand(1), "T"), "-i", "-", "-o", tmp_path, stdin=file)
    np.testing.assert_array_equal(np.load(tmp_path / "output_0.npy"), MONO)


@pytest.fixture
def accumulator(tmp_path):
    """Gives the sum of all samples so far, and the rate that it was told."""
    nodes = [
        node("ReduceSum", "x axes", "sum"),
        node("Add", "sum state", "next"),
        node("Identity", "next", "total"),
        node("Identity", "sr", "told"),
    ]
    values = {"x": rand(1, 250), "state": rand(1, 1), "sr": 0, "axes": Const([1])}
    soundfile.write(tmp_path / "x.wav", SAMPLES[:, 0], 8000)
    return [Model(nodes, values, outputs="total next told").save(tmp_path), "--tie", "next=state"]


def test_a_tied_state_carries_from_frame_to_frame_and_restarts_for_each_file(tmp_path, accumulator):
    path = tmp_path / "x.wav"
    header, *rows = cli(*accumulator, path, path, "--rate", 8000, "--csv").stdout.splitlines()
    assert header == '"file","seconds","total","told"'
    expected = np.c_[np.arange(4) * 250 / 8000, np.cumsum(MONO)[249::250], [8000] * 4]
    np.testing.assert_allclose(
        np.loadtxt(rows, delimiter=",", usecols=(1, 2, 3)), [*expected, *expected], atol=1e-4
    )


def test_an_input_for_the_rate_is_the_rate_that_is_asked_for(tmp_path, accumulator):
    arguments = [*accumulator, "-i", tmp_path / "x.wav"]
    assert "converted to 16000 Hz, cut into 8 frames" in cli(*arguments, "-i", "sr=16000").stderr
    assert "not the --rate" in cli(*arguments, "-i", "sr=16000", "--rate", 8000, code=1).stderr
    assert "missing input 'sr'" in cli(*arguments, code=1).stderr
    assert "did you mean 'next'?" in cli(accumulator[0], "--tie", "nxet=state", code=1).stderr


@pytest.mark.parametrize(
    ("dims", "flags", "extension"),
    [("1,2,T", "", "wav"), ("1,300,2", "--overlap 50", "wav"), ("T,2", "", "flac")],
)
def test_sound_passes_through_unchanged(tmp_path, echo, dims, flags, extension):
    soundfile.write(tmp_path / "x.wav", SAMPLES, 22050)
    model = echo(np.zeros([1] * len(dims.split(",")), np.float32), dims)
    cli(model, "-i", tmp_path / "x.wav", "-o", tmp_path, "--format", extension, *flags.split())
    samples, rate = soundfile.read(tmp_path / f"output_0.{extension}", dtype="int16")
    np.testing.assert_array_equal(samples, SAMPLES)
    assert rate == 22050


def test_sound_that_is_made_from_nothing_needs_a_rate(tmp_path, echo):
    arguments = [echo(rand(1, 100)), "--random", "-o", tmp_path, "--format", "wav"]
    assert "--output-rate" in cli(*arguments, code=1).stderr
    cli(*arguments, "--output-rate", 24000)
    assert soundfile.info(tmp_path / "output_0.wav").samplerate == 24000
