"""Reading one file of any kind into keyframes and shots."""

import io
from collections.abc import Callable, Iterator, Sequence
from pathlib import PurePosixPath
from typing import BinaryIO

from shotindex.media.outcomes import Draft, NoPictureError, NotMediaError, Reading, settled
from shotindex.media.raw import RAW_SUFFIXES, is_raw, read_raw
from shotindex.media.records import ListedShot, Outcome, Record
from shotindex.media.settings import IngestSettings
from shotindex.media.shots import found_shots, listed_shots
from shotindex.media.sources import SpecialFileError
from shotindex.media.stills import is_animation, open_picture, read_still
from shotindex.media.storage import watched
from shotindex.media.video import Animation, Footage, Video

_JPEG_STREAMS = {".mjpeg", ".mjpg"}  # which begin just as one JPEG does
_MEDIA_SUFFIXES = (
    _JPEG_STREAMS
    | RAW_SUFFIXES
    | {
        *(".3g2", ".3gp", ".asf", ".avi", ".dv", ".f4v", ".flv", ".h264", ".hevc", ".m2t", ".m2ts"),
        *(".m2v", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".mxf", ".ogv", ".qt"),
        *(".rm", ".rmvb", ".ts", ".vob", ".webm", ".wmv", ".y4m"),
        *(".avif", ".bmp", ".gif", ".heic", ".heif", ".jp2", ".jpeg", ".jpg", ".jxl", ".png"),
        *(".psd", ".tga", ".tif", ".tiff", ".webp"),
    }
)


def read_media(
    media: str,
    settings: IngestSettings,
    shots: Sequence[ListedShot] | None = None,
    content: bytes | None = None,
) -> Iterator[Record]:
    """Stream a file's Pictures, each Shot after its Pictures, and last one Outcome. Never raises.

    `shots` are used instead of finding any. `content` is used instead of opening `media`.
    A decoder that crashes takes this process with it: see `isolation.isolated_read`.
    """
    return settled(drafted(media, settings, shots, content, lambda: None, lambda _: None))


def drafted(
    media: str,
    settings: IngestSettings,
    shots: Sequence[ListedShot] | None,
    content: bytes | None,
    progress: Callable[[], None],
    waiting: Callable[[bool], None],
) -> Iterator[Record | Draft]:
    """The records before they are `settled`.

    `progress` is called as long as decoding advances. `waiting` is told when each wait for
    storage begins and ends.
    """
    name = PurePosixPath(media.lower())
    try:
        with watched(media, waiting) if content is None else io.BytesIO(content) as file:
            outcome = yield from _read(file, name.suffix, settings, shots, progress)
    except (NoPictureError, SpecialFileError) as error:
        outcome = Outcome("skipped", str(error))
    except NotMediaError as error:
        sidecar = name.name.startswith("._")  # macOS writes one beside each file that it copies
        if content is not None or (name.suffix in _MEDIA_SUFFIXES and not sidecar):
            outcome = Outcome("failed", f"It cannot be opened as a video or a picture: {error}")
        else:
            outcome = Outcome("skipped", "It is not a video or a picture")
    yield outcome


def _read(
    file: BinaryIO,
    suffix: str,
    settings: IngestSettings,
    shots: Sequence[ListedShot] | None,
    progress: Callable[[], None],
) -> Reading:
    def divided(footage: Footage) -> Reading:
        return listed_shots(footage, settings, shots) if shots else found_shots(footage, settings)

    if not file.read(1):
        raise NotMediaError("The file is empty")
    shot_id = shots[0].shot_id if shots else None
    if is_raw(file, suffix):
        return read_raw(file, settings, shot_id)
    image = None if suffix in _JPEG_STREAMS else open_picture(file)
    if image is None:
        return divided(Video(file, progress, settings.threads or 1))
    if is_animation(image):
        return divided(Animation(image, progress))
    return read_still(image, file, settings, shot_id)
