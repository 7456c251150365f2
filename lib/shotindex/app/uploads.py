"""Pictures that people search with. They are kept for a while, so that a search has an address."""

import io
import re

from shotindex.app.cache import Cache
from shotindex.app.footage import NotFoundError
from shotindex.errors import InputError
from shotindex.media.outcomes import UnreadableError
from shotindex.media.reader import read_media
from shotindex.media.records import Picture
from shotindex.media.settings import IngestSettings
from shotindex.media.stills import open_picture
from shotindex.store.identity import digest

_MOST_PIXELS = 64_000_000
_KEPT = 1000


def keep_upload(cache: Cache, content: bytes) -> str:
    """Returns its id. Only a small copy is kept."""
    jpeg = _as_keyframe(content)
    (cache.recent("uploads", _KEPT) / digest(jpeg)).write_bytes(jpeg)
    return digest(jpeg)


def read_upload(cache: Cache, upload: str) -> bytes:
    path = cache.folder / "uploads" / upload
    if not re.fullmatch("[0-9a-f]+", upload) or not path.is_file():
        raise NotFoundError("That picture is no longer kept. Choose it again.")
    return path.read_bytes()


def _as_keyframe(content: bytes) -> bytes:
    try:
        image = open_picture(io.BytesIO(content))
    except (UnreadableError, OSError, ValueError) as error:
        raise InputError(f"That picture cannot be read: {error}.") from None
    if image and image.width * image.height > _MOST_PIXELS:
        raise InputError(f"That picture has more than {_MOST_PIXELS:,} pixels. Make it smaller.")
    for record in (
        read_media("upload", IngestSettings.model_validate({}), content=content) if image else ()
    ):
        if isinstance(record, Picture):
            return record.jpeg
    raise InputError("That file is not a picture that can be read. Try a JPEG or a PNG.")
