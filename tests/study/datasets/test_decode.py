import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from study.datasets.decode import decode, squash
from study.errors import InputError


@pytest.mark.parametrize(
    ("mode", "stored", "file_format", "seen"),
    [
        ("CMYK", (0, 255, 255, 0), "JPEG", (255, 0, 0)),
        ("CMYK", (255, 0, 0, 0), "JPEG", (0, 255, 255)),
        ("L", 90, "JPEG", (90, 90, 90)),
        ("RGB", (10, 120, 240), "PNG", (10, 120, 240)),
    ],
)
def test_content_decides_the_format_and_colours_are_true(tmp_path, mode, stored, file_format, seen):
    Image.new(mode, (8, 8), stored).save(tmp_path / "a.JPEG", file_format)
    np.testing.assert_allclose(decode(tmp_path / "a.JPEG"), np.broadcast_to(seen, (8, 8, 3)), atol=2)


@pytest.mark.parametrize(("name", "dtype"), [("a.png", "<u2"), ("a.tif", "<u2"), ("a.tif", ">u2")])
def test_a_16_bit_ramp_stays_a_ramp(tmp_path, name, dtype):
    Image.fromarray(np.linspace(0, 65535, 256).astype(dtype)[None]).save(tmp_path / name)
    np.testing.assert_array_equal(np.asarray(decode(tmp_path / name))[0, :, 1], np.arange(256))


def test_colour_under_transparent_pixels_is_hidden(tmp_path):
    Image.fromarray(np.uint8([[[255, 0, 255, 0], [0, 0, 200, 255], [0, 0, 0, 128]]])).save(tmp_path / "rgba.png")
    palette = Image.frombytes("P", (3, 1), bytes([0, 1, 2]))
    palette.putpalette([255, 0, 255, 0, 0, 200, 0, 0, 0])
    palette.save(tmp_path / "palette.png", transparency=bytes([0, 255, 128]))
    for name in ("rgba.png", "palette.png"):
        assert np.asarray(decode(tmp_path / name)).tolist() == [[[255, 255, 255], [0, 0, 200], [127, 127, 127]]]


def test_a_phone_photo_is_turned_upright(tmp_path):
    upright = np.zeros((32, 16, 3), np.uint8)
    upright[:8, :8] = 255
    exif = Image.Exif()
    exif[0x0112] = 6  # stored a quarter turn anticlockwise
    Image.fromarray(np.rot90(upright)).save(tmp_path / "a.jpg", exif=exif)
    np.testing.assert_allclose(decode(tmp_path / "a.jpg"), upright, atol=4)


@pytest.mark.parametrize("side", [13_300, 60_000])
def test_too_many_pixels_are_refused_from_the_header(tmp_path, side):
    path = tmp_path / "huge.png"
    Image.new("L", (1, 1)).save(path)
    png = bytearray(path.read_bytes())
    png[16:24] = struct.pack(">II", side, side)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    path.write_bytes(png)
    with pytest.raises(InputError, match=r"huge\.png: more than 175,000,000 pixels"):
        decode(path)


def test_floating_point_pixels_are_refused_rather_than_read_as_black(tmp_path):
    Image.new("F", (4, 4), 0.5).save(tmp_path / "a.tif")
    with pytest.raises(InputError, match=r"a\.tif: floating-point"):
        decode(tmp_path / "a.tif")


def test_shrinking_averages_fine_stripes_to_grey():
    stripes = np.tile(np.uint8([255, 0, 0, 255]), (40, 16))
    np.testing.assert_allclose(np.asarray(squash(Image.fromarray(stripes), 16))[:, 1:-1], 127.5, atol=3)
