"""A camera's RAW photograph, developed by LibRaw.

Most are TIFF files that begin with a small preview, which Pillow would take for the picture.
"""

import struct
from dataclasses import replace
from typing import BinaryIO, cast

import cv2
from PIL import TiffImagePlugin

from shotindex.arrays import Pixels
from shotindex.media.frame import to_jpeg
from shotindex.media.outcomes import Reading, UnreadableError
from shotindex.media.records import Outcome
from shotindex.media.settings import MAX_STILL_PIXELS, IngestSettings
from shotindex.media.stills import fitted, open_picture, read_still, still_records

RAW_SUFFIXES = {
    *(".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".dng", ".erf", ".fff", ".gpr", ".iiq"),
    *(".kdc", ".mef", ".mos", ".mrw", ".nef", ".nrw", ".orf", ".pef", ".raf", ".rw2", ".rwl"),
    *(".sr2", ".srf", ".srw", ".x3f"),
}
_TIFF = (b"II*\0", b"MM\0*")
_SIGNATURES = (
    *(
        (0, each)
        for each in (b"FUJIFILMCCD", b"IIRO", b"IIRS", b"MMOR", b"IIU\0", b"\0MRM", b"FOVb")
    ),
    *((4, b"ftypcrx "), (6, b"HEAPCCDR"), (8, b"CR\2\0")),
)
_SUBFILE_TYPE, _SUB_PICTURES, _DNG_VERSION = 254, 330, 50706
_QUARTER_TURNS = (5, 6)  # among LibRaw's values of `flip`


def is_raw(file: BinaryIO, suffix: str) -> bool:
    """By its signature. A TIFF is one by its name, or by holding more than a preview elsewhere."""
    file.seek(0)
    head = file.read(16)
    if any(head.startswith(signature, at) for at, signature in _SIGNATURES):
        return True
    if not head.startswith(_TIFF) or len(head) < 8:
        return False
    tags = TiffImagePlugin.ImageFileDirectory_v2(head[:8])
    file.seek(tags.next)
    try:
        tags.load(file)
        previews = _SUB_PICTURES in tags and tags.get(_SUBFILE_TYPE) == 1
    except (OSError, ValueError, struct.error):
        previews = False
    return previews or _DNG_VERSION in tags or suffix in RAW_SUFFIXES


def read_raw(file: BinaryIO, settings: IngestSettings, shot_id: str | None) -> Reading:
    """One shot. If it cannot be developed, its preview is kept, and it is partial."""
    try:
        rgb, width, height = _developed(file, settings.longest_side)
    except UnreadableError as error:
        if (preview := open_picture(file)) is None:
            raise
        outcome = yield from read_still(preview, file, settings, shot_id)
        return replace(outcome, status="partial", reason=f"{error}, so only its preview was read")
    yield from still_records(to_jpeg(rgb, settings.still_quality), width, height, shot_id)
    return Outcome("indexed", duration_s=0.0)


def _developed(file: BinaryIO, longest_side: int) -> tuple[Pixels, int, int]:
    """The upright keyframe, and the width and height of the whole photograph."""
    try:
        import rawpy  # slow to load, and most archives have no use for it
    except ImportError:
        raise UnreadableError("It is a RAW photograph, and rawpy is not installed") from None
    file.seek(0)
    try:
        with rawpy.RawPy() as raw:
            raw.open_buffer(file)
            width, height = raw.sizes.width, raw.sizes.height
            if width * height > MAX_STILL_PIXELS:
                raise UnreadableError(f"It is past the limit of {MAX_STILL_PIXELS:,} pixels")
            if raw.sizes.flip in _QUARTER_TURNS:
                width, height = height, width
            rgb = raw.postprocess(
                half_size=max(width, height) >= 2 * longest_side, use_camera_wb=True
            )
    except rawpy.LibRawError as error:
        raise UnreadableError("It is a RAW photograph that LibRaw cannot develop") from error
    size = fitted(width, height, longest_side)
    return cast(Pixels, cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)), width, height
