"""Pictures and animations, read by Pillow."""

import io
import struct
import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

import numpy as np
import pi_heif
from PIL import AvifImagePlugin, ExifTags, Image, ImageCms, ImageFile, ImageSequence

from shotindex.arrays import Floats
from shotindex.media.frame import to_jpeg
from shotindex.media.outcomes import Draft, Reading, UnreadableError, explain
from shotindex.media.records import Outcome, Picture, Shot
from shotindex.media.settings import MAX_STILL_PIXELS, IngestSettings

pi_heif.register_heif_opener(decode_threads=1, thumbnails=False)
AvifImagePlugin.DEFAULT_MAX_THREADS = 1
Image.MAX_IMAGE_PIXELS = MAX_STILL_PIXELS // 2  # Pillow warns past this, and refuses past twice it
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)

# Pillow knows more, but some of those match any bytes and some start other programs.
_FORMATS = ("JPEG", "PNG", "GIF", "WEBP", "TIFF", "BMP", "AVIF", "HEIF", "JPEG2000", "PPM", "PSD")
_ANIMATED = ("GIF", "PNG", "WEBP", "AVIF")
# By EXIF orientation. `ImageOps.exif_transpose` rewrites every tag, and fails on odd ones.
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_SRGB = ImageCms.createProfile("sRGB")


def open_picture(file: BinaryIO) -> Image.Image | None:
    """The picture, of which only the header is read; None if the file is something else."""
    try:
        return Image.open(file, formats=_FORMATS)
    except Image.UnidentifiedImageError:
        return None
    except Image.DecompressionBombError:
        raise UnreadableError(f"It is past the limit of {MAX_STILL_PIXELS:,} pixels") from None


def is_animation(image: Image.Image) -> bool:
    return image.format in _ANIMATED and getattr(image, "is_animated", False)


def animation_frames(image: Image.Image) -> Iterator[tuple[Image.Image, float]]:
    """Each RGB frame and its seconds. As in browsers, a delay up to 10 ms means 100 ms."""
    for frame in ImageSequence.Iterator(image):
        rgb = _on_white(_eight_bit(frame))
        delay_ms = frame.info.get("duration", 0)
        yield rgb, delay_ms / 1000 if delay_ms > 10 else 0.1


def read_still(
    image: Image.Image, file: BinaryIO, settings: IngestSettings, shot_id: str | None
) -> Reading:
    """One shot from 0 to 0 s. Of a picture that is cut short, the part that is there is kept."""
    outcome = Outcome("indexed", duration_s=0.0)
    try:
        jpeg, (width, height) = _keyframe(image, file, settings)
    except OSError as error:
        outcome = Outcome("partial", f"The picture is damaged: {explain(error)}", 0.0)
        before, ImageFile.LOAD_TRUNCATED_IMAGES = ImageFile.LOAD_TRUNCATED_IMAGES, True
        try:
            jpeg, (width, height) = _converted(Image.open(file, formats=_FORMATS), settings)
        finally:
            ImageFile.LOAD_TRUNCATED_IMAGES = before
    if not outcome.reason and _has_more_pages(image):
        outcome = Outcome("partial", "Only the first of its pages was read", 0.0)
    yield from still_records(jpeg, width, height, shot_id)
    return outcome


def still_records(
    jpeg: bytes, width: int, height: int, shot_id: str | None
) -> Iterator[Picture | Shot | Draft]:
    shot = Shot(0, shot_id, 0, 0.0, 0.0, width, height)
    yield from (Draft(shot, None), Picture(0, 0.0, jpeg, None), shot)


def fitted(width: int, height: int, longest_side: int) -> tuple[int, int]:
    """A size of the same shape that is no longer than `longest_side`, and no larger than before."""
    scale = min(1.0, longest_side / max(width, height))
    return max(1, round(width * scale)), max(1, round(height * scale))


def _keyframe(
    image: Image.Image, file: BinaryIO, settings: IngestSettings
) -> tuple[bytes, tuple[int, int]]:
    """The JPEG and the displayed size. A file that is a keyframe already is kept as it is."""
    size = image.size
    if (
        (image.format, image.mode) == ("JPEG", "RGB")
        and max(size) <= settings.longest_side
        and "icc_profile" not in image.info
        and _orientation(image) == 1
    ):
        most = 3 * image.width * image.height + 4096  # any more would be metadata
        file.seek(0)
        if len(jpeg := file.read(most)) < most:
            image.draft("L", (1, 1))  # the cheapest way to prove that all of it decodes
            image.load()
            return jpeg, size
    return _converted(image, settings)


def _converted(image: Image.Image, settings: IngestSettings) -> tuple[bytes, tuple[int, int]]:
    stored = image.size
    image.draft(None, fitted(*stored, 2 * settings.longest_side))
    image.load()
    if image.format == "TIFF":  # Pillow turns these upright as it loads them
        stored = image.size
    orientation, profile = _orientation(image), image.info.get("icc_profile")
    width, height = stored[::-1] if orientation >= 5 else stored
    if orientation in _TURNS:
        image = image.transpose(_TURNS[orientation])
    size = fitted(width, height, settings.longest_side)
    small = _eight_bit(image).resize(size, Image.Resampling.BICUBIC, reducing_gap=3)
    if profile:
        # A viewer, too, shows the plain values if the profile is broken or for other channels.
        with suppress(ImageCms.PyCMSError):
            mode = "RGBA" if small.mode == "RGBA" else "RGB"
            srgb = ImageCms.profileToProfile(small, io.BytesIO(profile), _SRGB, outputMode=mode)
            small = srgb or small
    return to_jpeg(np.asarray(_on_white(small)), settings.still_quality), (width, height)


def _orientation(image: Image.Image) -> int:
    """From 1 to 8. As in a viewer, broken EXIF data leave a picture as it is stored."""
    with suppress(SyntaxError, ValueError, struct.error):
        if (found := image.getexif().get(ExifTags.Base.Orientation)) in _TURNS:
            return int(found)
    return 1


def _has_more_pages(image: Image.Image) -> bool:
    """Whether a TIFF or a HEIF holds more than one picture, other than previews and masks."""
    if image.format == "HEIF":
        return getattr(image, "n_frames", 1) > 1
    pages = ImageSequence.Iterator(image) if image.format == "TIFF" else ()
    with suppress(Exception):  # a broken later page takes nothing from the first
        return any(
            page.tell() and not page.getexif().get(ExifTags.Base.NewSubfileType, 0) & 0b101
            for page in pages
        )
    return True


def _eight_bit(image: Image.Image) -> Image.Image:
    """In L, RGB, RGBA or CMYK. Pillow's own conversion would clip deep greys to white."""
    if image.mode.startswith(("I", "F")):
        values = np.nan_to_num(np.asarray(image, np.float32))
        white = _white(values) if image.mode.startswith("I;16") else max(float(values.max()), 1)
        return Image.fromarray((values.clip(0, white) * (255 / white)).round().astype(np.uint8))
    if image.has_transparency_data:
        return image if image.mode == "RGBA" else image.convert("RGBA")
    return image if image.mode in ("L", "RGB", "CMYK") else image.convert("RGB")


def _white(values: Floats) -> int:
    """Cameras and scanners keep fewer bits in 16, and seldom say so. Hot pixels do not count."""
    brightest = np.quantile(values[::3, ::3], 0.999)
    return next(2**bits - 1 for bits in (8, 10, 12, 14, 16) if brightest < 2**bits)


def _on_white(image: Image.Image) -> Image.Image:
    if image.mode == "RGBA":
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
    return image.convert("RGB")
