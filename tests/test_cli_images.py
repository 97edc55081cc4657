"""Pictures going into and out of `onnx-run MODEL`, against Pillow."""

import numpy as np
import pytest
from PIL import Image, ImageOps

from harness import Model, cli, node, rand

PIXELS = rand(5, 7, 3, dtype=np.uint8, high=256)
PLANES = PIXELS.transpose(2, 0, 1)
MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


def scene(width, height):
    """Smooth, and unlike its mirror images."""
    return Image.fromarray(PIXELS).resize((width, height), Image.BICUBIC)


@pytest.fixture
def read(tmp_path, echo):
    """What an input gets from a file. Floats are in 0-255, unless flags are given."""

    def read(path, dims="H,W,3", flags="--scale 1", dtype="float32"):
        like = np.zeros([1] * len(dims.split(",")), dtype)
        read.said = cli(echo(like, dims), "-i", path, "-o", tmp_path, *flags.split()).stderr
        return np.load(tmp_path / "output_0.npy")

    return read


@pytest.mark.parametrize(
    ("dtype", "dims", "flags", "expected"),
    [
        ("float32", "N,3,H,W", "", PLANES[None] / 255),
        ("float32", "?,?,?,?", "--scale 2/255 --mean 1", PLANES[None] / 127.5 - 1),
        ("float32", "3,5,7", "--scale 1", PLANES),
        ("uint8", "1,5,7,3", "", PIXELS[None]),
        ("float32", "H,W,3", "--imagenet", (PIXELS / 255 - MEAN) / STD),
        ("float32", "5,7,3", "--imagenet", (PIXELS / 255 - MEAN) / STD),
        ("float32", "H,W,3", "--scale 1 --mean 1,2,3 --bgr", (PIXELS - [1.0, 2, 3])[..., ::-1]),
        ("uint8", "3,5,5", "--crop 1", PLANES[:, :, 1:6]),
        ("uint8", "H,W,4", "", np.dstack([PIXELS, np.full((5, 7), 255)])),
        ("uint8", "H,W", "", np.array(Image.fromarray(PIXELS).convert("L"))),
    ],
)
def test_an_image_is_laid_out_as_the_input_asks(tmp_path, read, dtype, dims, flags, expected):
    Image.fromarray(PIXELS).save(tmp_path / "x.png")
    output = read(tmp_path / "x.png", dims, flags, dtype)
    assert "7x5 RGB" in read.said and output.shape == expected.shape
    np.testing.assert_allclose(output, expected, atol=1e-6)


def on_white(image):
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert("RGB")


@pytest.mark.parametrize(
    ("mode", "name", "options"),
    [
        *((mode, "x.png", {}) for mode in ["1", "L", "LA", "P", "RGBA"]),
        ("P", "x.png", {"transparency": 3, "bits": 8}),
        ("RGB", "x.png", {"transparency": scene(24, 16).getpixel((0, 0))}),
        *((mode, "x.JPG", {}) for mode in ["L", "RGB", "CMYK"]),
        ("RGB", "x.jpeg", {"progressive": True, "subsampling": 0}),
        ("1", "x.pbm", {}),
        ("L", "x.pgm", {}),
        ("RGB", "x.ppm", {}),
        ("RGB", "x.bmp", {}),
        ("P", "x.gif", {}),
        ("RGB", "really_jpeg.png", {"format": "JPEG"}),
        ("RGB", "no_extension", {"format": "PNG"}),
    ],
)
def test_each_kind_of_image_is_read_as_pillow_reads_it(tmp_path, read, mode, name, options):
    image = scene(24, 16).convert(mode)
    if "A" in mode:
        image.putalpha(scene(24, 16).getchannel("G"))
    image.save(tmp_path / name, **options)
    np.testing.assert_allclose(read(tmp_path / name), on_white(Image.open(tmp_path / name)), atol=1)


@pytest.mark.parametrize("name", ["x.png", "x.pgm"])
def test_16_bit_samples_keep_their_precision(tmp_path, read, name):
    samples = rand(5, 7, dtype=np.uint16, high=65536)
    Image.fromarray(samples).save(tmp_path / name)
    np.testing.assert_allclose(read(tmp_path / name, "H,W", ""), samples / 65535, rtol=1e-6)
    np.testing.assert_array_equal(read(tmp_path / name, "H,W", "", "uint16"), samples)
    np.testing.assert_array_equal(read(tmp_path / name, "H,W", "", "uint8"), np.round(samples / 257))
    smaller = Image.fromarray(np.float32(samples / 65535)).resize((14, 10), Image.BILINEAR)
    np.testing.assert_allclose(read(tmp_path / name, "10,14", ""), smaller, atol=1e-4)


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b"P2\n# by hand\n3 1\n15\n0 5 15\n", [[0, 1 / 3, 1]]),
        (b"P5 2 1 1000\n\x01\xf4\x03\xe8", [[0.5, 1]]),
        (b"P1 2 1\n1 0\n", [[0, 1]]),
    ],
)
def test_pnm_is_scaled_by_its_stated_maximum(tmp_path, read, data, expected):
    (tmp_path / "x.pnm").write_bytes(data)
    np.testing.assert_allclose(read(tmp_path / "x.pnm", "H,W", ""), expected, atol=1e-6)


@pytest.mark.parametrize(("name", "turn"), [*(("x.jpg", turn) for turn in range(1, 9)), ("x.png", 6)])
def test_a_photo_is_turned_as_its_exif_says(tmp_path, read, name, turn):
    exif = Image.Exif()
    exif[0x0112] = turn
    scene(24, 16).save(tmp_path / name, exif=exif)
    np.testing.assert_allclose(
        read(tmp_path / name), ImageOps.exif_transpose(Image.open(tmp_path / name)), atol=1
    )
    assert ("EXIF" in read.said) == (turn > 1)


@pytest.mark.parametrize(
    ("name", "size", "dims", "flags", "box", "resized"),
    [
        ("x.png", (200, 120), "32,48,3", "", None, (48, 32)),
        ("x.png", (20, 12), "30,W,3", "", None, (50, 30)),
        ("x.png", (200, 128), "28,28,3", "--crop 224/256", (44, 8, 156, 120), (28, 28)),
        ("x.jpg", (1600, 1200), "48,48,3", "", None, (48, 48)),
    ],
)
def test_resizing_is_pillows_bilinear(tmp_path, read, name, size, dims, flags, box, resized):
    scene(*size).save(tmp_path / name)
    expected = Image.open(tmp_path / name).crop(box).resize(resized, Image.BILINEAR)
    np.testing.assert_allclose(read(tmp_path / name, dims, "--scale 1 " + flags), expected, atol=2)
    assert f"resized to {resized[0]}x{resized[1]}" in read.said


def test_the_imagenet_preset_is_torchvisions(tmp_path, read):
    scene(512, 384).save(tmp_path / "x.png")
    expected = np.array(scene(512, 384).resize((341, 256), Image.BILINEAR).crop((58, 16, 282, 240))) / 255
    np.testing.assert_allclose(
        read(tmp_path / "x.png", "224,224,3", "--imagenet") * STD + MEAN, expected, atol=0.02
    )


@pytest.mark.parametrize("name", ["x.png", "x.jpg", "x.bmp", "x.gif"])
def test_an_image_that_is_cut_short_is_refused(tmp_path, echo, name):
    path = tmp_path / name
    scene(64, 64).save(path)
    path.write_bytes(path.read_bytes()[:-200])
    assert "damaged" in cli(echo(rand(1, 3, 4, 4)), "-i", path, code=1).stderr


def test_a_harmless_warning_does_not_hide_that_a_jpeg_is_cut_short(tmp_path, echo):
    path, model = tmp_path / "x.jpg", echo(rand(1, 3, 4, 4))
    scene(64, 64).save(path)
    padded = path.read_bytes().replace(b"\xff\xdb", b"\0\0\xff\xdb", 1)
    path.write_bytes(padded)
    assert "extraneous" in cli(model, "-i", path).stderr
    path.write_bytes(padded[:-200])
    assert "cut short" in cli(model, "-i", path, code=1).stderr


def test_an_image_that_does_not_suit_is_refused(tmp_path, echo):
    path = tmp_path / "x.png"
    Image.fromarray(PIXELS).save(path)
    assert "does not take an image" in cli(echo(rand(1, 784)), "-i", path, code=1).stderr
    assert "1 channel" in cli(echo(rand(1, 1, 4, 4)), "-i", path, "--imagenet", code=1).stderr
    for data, message in [
        (b"P2 2 2 255 1 2", "damaged"),
        (b"P5 99999 99999 255 ", "pixels"),
        (b"GIF89a\x00\x50\x00\x50\0\0\0;", "pixels"),
        (b"", "not a PNG"),
    ]:
        path.write_bytes(data)
        assert message in cli(echo(rand(1, 1, 4, 4)), "-i", path, code=1).stderr


@pytest.mark.parametrize(
    ("output", "flags", "expected"),
    [
        (np.float32(PLANES[None] / 255), "", PIXELS),
        (np.float32((PIXELS / 255 - MEAN) / STD)[..., ::-1], "--imagenet --bgr", PIXELS),
        (np.float32(PLANES[:1]), "--scale 1", PIXELS[..., 0]),
        (np.int64(PLANES[None, :1]), "", PIXELS[..., 0]),
        (PLANES[0] > 99, "", (PLANES[0] > 99) * 255),
        (np.uint16(PLANES[0]) * 200, "", np.uint16(PLANES[0]) * 200),
        (np.float32([[-1, 2], [np.nan, 0.2]]), "", [[0, 255], [0, 51]]),
    ],
)
def test_an_output_is_written_as_a_picture(tmp_path, echo, output, flags, expected):
    np.save(tmp_path / "x.npy", output)
    done = cli(echo(output), "-i", tmp_path / "x.npy", "-o", tmp_path, "--format", "png", *flags.split())
    np.testing.assert_array_equal(Image.open(tmp_path / "output_0.png"), expected)
    assert ("clipped" in done.stderr) == np.isnan(output).any()


def test_outputs_that_are_not_pictures_are_not_written_as_them(tmp_path, echo):
    flags = ["--random", "-o", tmp_path / "out", "--format", "png"]
    assert "no output has the shape of one picture" in cli(echo(rand(1, 1000)), *flags, code=1).stderr
    nodes = [node("Relu", "x", "picture"), node("ReduceMax", "x", "score")]
    cli(Model(nodes, {"x": rand(1, 3, 8, 8)}).save(tmp_path), *flags)
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["output_0.png", "output_1.npy"]
