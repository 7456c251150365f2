import io
import struct
import zlib

import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageCms

from shotindex.media.frame import Frame, to_jpeg
from shotindex.media.records import ListedShot, Shot
from tests.media.clips import QUARTERS, card, quarters, read, scene

# What must be done to an upright picture for each EXIF orientation to undo it.
STORED = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def shown(path, image, **options):
    if path.suffix == ".heic":  # the product's own library only decodes
        pillow_heif.from_pillow(image).save(path, **options)
    else:
        image.save(path, **options)
    (picture,), (shot,), outcome = read(path)
    assert (outcome.status, picture.motion) == ("indexed", None)
    return Frame(picture.jpeg).rgb, shot


@pytest.mark.parametrize(
    ("suffix", "orientation"),
    [("jpg", n) for n in STORED] + [(each, 6) for each in ("png", "tif", "webp", "avif", "heic")],
)
def test_exif_orientation_is_applied(tmp_path, suffix, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    size = (1600, 1200) if suffix == "jpg" else (400, 300)
    image = Image.fromarray(card(*size)).transpose(STORED[orientation])
    rgb, shot = shown(tmp_path / f"a.{suffix}", image, exif=exif.tobytes())
    assert shot == Shot(0, None, 0, 0, 0, *size)
    assert rgb.shape == (240, 320, 3)
    assert np.abs(quarters(rgb) - QUARTERS).max() < 10


@pytest.mark.parametrize(("name", "mode"), [("a.jpg", "CMYK"), ("a.gif", "P"), ("a.bmp", "RGB")])
def test_other_colour_models(tmp_path, name, mode):
    image = Image.fromarray(card()).convert(mode, palette=Image.Palette.ADAPTIVE)
    assert np.abs(quarters(shown(tmp_path / name, image)[0]) - QUARTERS).max() < 10


@pytest.mark.parametrize("mode", ["RGBA", "LA"])
def test_transparency_is_white(tmp_path, mode):
    assert shown(tmp_path / "a.png", Image.new(mode, (8, 8)))[0].min() == 255


def test_deep_grey_is_scaled_and_not_clipped(tmp_path):
    rgb, _ = shown(tmp_path / "a.png", Image.fromarray(np.full((8, 8), 100 * 257, np.uint16)))
    assert np.abs(rgb - 100.0).max() <= 1


def test_a_colour_profile_is_applied_and_a_broken_one_ignored(tmp_path):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"temp").replace(b"bXYZ", b"rXYZ").replace(b"temp", b"bXYZ")
    for profile, expected in ((swapped, QUARTERS[..., ::-1]), (b"broken", QUARTERS)):
        rgb, _ = shown(tmp_path / "a.jpg", Image.fromarray(card()), icc_profile=profile)
        assert np.abs(quarters(rgb) - expected).max() < 10


@pytest.mark.parametrize(("size", "shape"), [((1, 1), (1, 1)), ((5000, 2), (1, 320))])
def test_tiny_and_thin_pictures(tmp_path, size, shape):
    assert shown(tmp_path / "a.png", Image.new("RGB", size))[0].shape[:2] == shape


def test_given_bytes_that_are_a_keyframe_already_are_kept():
    jpeg = to_jpeg(card(), 70)
    (picture,), (shot,), _ = read("row 7", [ListedShot(0, None, False, "mine")], jpeg)
    assert (picture.jpeg, shot.shot_id, shot.width, shot.height) == (jpeg, "mine", 96, 64)
    assert read("row 8", content=b"not a picture")[2].status == "failed"


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_a_truncated_picture_keeps_its_top(kind):
    rgb, file = scene(1, 1)[0], io.BytesIO()
    Image.fromarray(rgb).save(file, kind)
    (picture,), _, outcome = read("a", content=file.getvalue()[: file.tell() * 2 // 3])
    assert outcome.status == "partial"
    assert np.abs(Frame(picture.jpeg).rgb[:16] - rgb[:16].astype(int)).mean() < 6


@pytest.mark.parametrize("suffix", ["gif", "webp", "png"])
def test_an_animation_is_a_video(tmp_path, suffix):
    first, *rest = map(Image.fromarray, [*scene(1, 10, 1), *scene(2, 10, 1)])
    first.save(tmp_path / f"a.{suffix}", save_all=True, append_images=rest, duration=80)
    _, shots, _ = read(tmp_path / f"a.{suffix}")
    assert [(shot.start_s, shot.end_s) for shot in shots] == [(0, 0.8), (0.8, 1.6)]
    content = (tmp_path / f"a.{suffix}").read_bytes()
    *_, outcome = read("cut short", content=content[: len(content) * 2 // 3])
    assert outcome.status == ("failed" if suffix == "webp" else "partial")


@pytest.mark.parametrize("side", [17_000, 100_000])
def test_a_picture_past_the_limit_is_refused_from_its_header(side):
    file = io.BytesIO()
    Image.new("RGB", (1, 1)).save(file, "PNG")
    png = bytearray(file.getvalue())
    png[16:24] = struct.pack(">II", side, side)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    *_, outcome = read("a.png", content=bytes(png))
    assert outcome.status == "failed"
    assert "limit of 250,000,000 pixels" in outcome.reason


def exif(*tags):
    """Each tag is its number, type, count and four bytes."""
    entries = b"".join(struct.pack("<HHI4s", *tag) for tag in tags)
    return b"Exif\0\0II*\0" + struct.pack("<IH", 8, len(tags)) + entries + bytes(4)


@pytest.mark.parametrize("name", ["a.jpg", "a.png"])
@pytest.mark.parametrize(
    ("data", "width"),
    [
        (exif((0x112, 3, 1, b"\6"), (0x11A, 2, 3, b"no")), 30),  # text for a resolution
        (exif((0x112, 2, 3, b"up")), 40),
        (b"Exif\0\0not what it should be", 40),
        (b"Exif\0\0II*\0", 40),
    ],
)
def test_broken_exif_does_not_cost_the_picture(tmp_path, name, data, width):
    Image.new("RGB", (40, 30)).save(tmp_path / name, exif=data, dpi=(72, 72))
    _, (shot,), outcome = read(tmp_path / name)
    assert (outcome.status, shot.width) == ("indexed", width)


@pytest.mark.parametrize(("subfile_type", "status"), [(0, "partial"), (1, "indexed")])
def test_unread_pages_of_a_tiff_are_reported_and_previews_are_not(tmp_path, subfile_type, status):
    page = Image.new("RGB", (40, 30))
    page.save(tmp_path / "a.tif", save_all=True, append_images=[page], tiffinfo={254: subfile_type})
    assert read(tmp_path / "a.tif")[2].status == status


@pytest.mark.parametrize("bits", [10, 12, 14])
@pytest.mark.parametrize("name", ["a.tif", "a.png"])
def test_fewer_bits_of_grey_kept_in_sixteen_are_visible(tmp_path, name, bits):
    grey = np.uint16(card()[..., 0] / 255 * (2**bits - 1))
    rgb, _ = shown(tmp_path / name, Image.fromarray(grey))
    assert np.abs(quarters(rgb)[..., 0] - QUARTERS[..., 0]).max() <= 2


def test_unread_pictures_of_a_heif_are_reported(tmp_path):
    burst = pillow_heif.from_pillow(Image.fromarray(card()))
    burst.add_from_pillow(Image.fromarray(card()[::-1]))
    burst.save(tmp_path / "a.heic")
    assert read(tmp_path / "a.heic")[2].status == "partial"
