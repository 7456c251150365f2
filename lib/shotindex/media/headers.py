"""What an editor needs to know of a source, and only its header tells."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from shotindex.media.containers import open_container
from shotindex.media.outcomes import UnreadableError
from shotindex.media.playback import sound_streams
from shotindex.media.storage import watched


class Header(NamedTuple):
    """The defaults stand for a file that is out of reach."""

    reel: str | None = None
    has_sound: bool = True


def read_headers(media: Iterable[str]) -> dict[str, Header]:
    names = list(dict.fromkeys(media))
    with ThreadPoolExecutor(8) as pool:
        return dict(zip(names, pool.map(_header, names), strict=True))


def _header(media: str) -> Header:
    try:
        with watched(media, lambda _: None) as file, open_container(file) as container:
            tags = (*(stream.metadata for stream in container.streams), container.metadata)
            reel = next(filter(None, (each.get("reel_name", "").strip() for each in tags)), None)
            return Header(reel, bool(sound_streams(container)))
    except (UnreadableError, OSError):
        return Header()
