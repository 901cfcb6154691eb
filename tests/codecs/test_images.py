"""Whatever is written, TensorFlow decodes to the right pixels."""

import io

import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest

import pixrec
from pixrec.codecs import images
from tests import support


def written(content, **options):
    return support.parse(pixrec.ExampleBuilder().add_image(content, **options).serialize())


def tensorflow_pixels(tf, example, channels=3):
    encoded = example["image/encoded"][0]
    if example["image/format"] == [b"jpeg"]:
        return tf.io.decode_jpeg(encoded, channels, dct_method="INTEGER_ACCURATE").numpy()
    return tf.io.decode_image(encoded, channels).numpy()


def check_described(tf, example):
    shape = tuple(example[f"image/{name}"][0] for name in ("height", "width", "channels"))
    assert tensorflow_pixels(tf, example, channels=0).shape == shape
    ours = pixrec.values.Image(example["image/encoded"][0], rgb=True).array
    np.testing.assert_array_equal(ours, tensorflow_pixels(tf, example))


def test_pngsuite_passes_through(tf, data):
    paths = sorted(data.glob("pngsuite/*.png"))
    assert len(paths) == 161
    for path in paths:
        example = written(path, exif="ignore")
        assert example["image/encoded"] == [path.read_bytes()], path
        check_described(tf, example)


@pytest.mark.parametrize("folder", ["jpeg_variants", "exif_orientation"])
def test_real_jpegs_look_as_in_a_viewer(tf, data, folder):
    for path in sorted((data / folder).rglob("*.jpg")):
        original = PIL.Image.open(path)
        example = written(path)
        check_described(tf, example)
        shown = np.asarray(PIL.ImageOps.exif_transpose(original).convert("RGB"))
        assert np.abs(tensorflow_pixels(tf, example) - shown.astype(int)).mean() < 2, path
        is_plain = original.mode != "CMYK" and original.getexif().get(0x0112, 1) <= 1
        assert (example["image/encoded"] == [path.read_bytes()]) == is_plain, path


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_in_every_container(tf, format, orientation):
    blocks = support.noise(2, 3).repeat(16, axis=0).repeat(16, axis=1)
    content = support.encode(blocks, format, orientation, **({"lossless": True} if format == "WEBP" else {}))
    shown = np.asarray(PIL.ImageOps.exif_transpose(PIL.Image.open(io.BytesIO(content))))
    assert np.abs(tensorflow_pixels(tf, written(content)) - shown.astype(int)).mean() < 2


@pytest.mark.parametrize(
    ("mode", "format", "stored_format", "channels"),
    [
        ("RGB", "WEBP", b"png", 3),
        ("RGB", "GIF", b"png", 3),
        ("RGB", "TIFF", b"png", 3),
        ("RGB", "BMP", b"png", 3),
        ("RGBA", "PNG", b"png", 4),
        ("CMYK", "JPEG", b"jpeg", 3),
        ("CMYK", "TIFF", b"png", 3),
    ],
)
def test_red_stays_red(tf, mode, format, stored_format, channels):
    example = written(support.encode(PIL.Image.new("RGB", (8, 8), "red").convert(mode), format))
    assert (example["image/format"], example["image/channels"]) == ([stored_format], [channels])
    np.testing.assert_allclose(
        tf.io.decode_image(example["image/encoded"][0], 3), np.full((8, 8, 3), (255, 0, 0)), atol=3
    )


def test_mpo_is_its_first_frame(tf):
    second = PIL.Image.new("RGB", (8, 8))
    content = support.encode(support.noise(16, 32), "MPO", 6, save_all=True, append_images=[second])
    assert tensorflow_pixels(tf, written(content)).shape == (32, 16, 3)
    assert tensorflow_pixels(tf, written(content, exif="ignore")).shape == (16, 32, 3)


JPEG = support.encode(support.noise(256, 256))
PNG = support.encode(support.noise(64, 64), "PNG")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"<html>404</html>", "not an image.*<html>"),
        (JPEG[: len(JPEG) * 6 // 10], "damaged"),
        (JPEG[:100], "cut short"),
        (JPEG[:9000] + bytes(4096) + JPEG[9000 + 4096 :], "damaged"),
        (PNG[:-100], "cut short"),
        (PNG[:500] + b"?" + PNG[501:], "checksum"),
        (PNG[:16] + (20000).to_bytes(4) * 2 + PNG[24:], "over the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damage_is_refused(content, message):
    with pytest.raises(pixrec.InputError, match=message):
        written(content)


def test_trailing_bytes_are_no_damage():
    assert written(JPEG + b"\xff\xd8 trailer")["image/encoded"] == [JPEG + b"\xff\xd8 trailer"]


def test_decoding_catches_what_the_scan_cannot():
    content = JPEG[:9000] + b"\xff\xd9"
    header = images.read_header(content)
    with pytest.raises(pixrec.InputError, match="damaged"):
        images.check(content, header, decode_all=True)


@pytest.mark.parametrize(
    "options", [{}, {"progressive": True}, {"restart_marker_blocks": 3}, {"format": "PNG"}], ids=str
)
def test_no_damaged_file_that_passes_fails_in_tensorflow(tf, options):
    original = support.encode(support.noise(48, 64), **options)
    rng = np.random.default_rng(0)
    refused = 0
    for trial in range(600):
        content = bytearray(original)
        position = rng.integers(min(700, len(content)) if trial % 2 else len(content))
        if trial % 3:
            content[position] = rng.choice([0, 255, rng.integers(256)])
        else:
            del content[position : position + rng.integers(1, 200)]
        try:
            example = written(bytes(content))
        except pixrec.InputError:
            refused += 1
            continue
        shape = (example["image/height"][0], example["image/width"][0], 3)
        assert tf.io.decode_image(example["image/encoded"][0], 3).shape == shape
    assert refused > 100
