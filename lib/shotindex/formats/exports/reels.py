"""Reel names, by which an editing program tells the sources of an edit list apart."""

import re
import unicodedata
from collections.abc import Mapping
from itertools import count
from pathlib import PurePosixPath

_STATED_LENGTH, _MADE_LENGTH = 32, 8  # what editing programs read; what CMX 3600 allows
_RESERVED = {"AX", "BL", "BLK", "BLACK", "BARS"}  # any source, black, and colour bars


def reel_names(stated: Mapping[str, str | None]) -> dict[str, str]:
    """For each file, the reel that it states, or else one from its name that no other has."""
    reels = {media: _plain(reel or "")[:_STATED_LENGTH] for media, reel in stated.items()}
    taken = _RESERVED | {reel.upper() for reel in reels.values()}
    numbers = count(2)
    for media in sorted(media for media, reel in reels.items() if not reel):
        name = reel = _shortened(_plain(PurePosixPath(media).stem).upper() or "REEL")
        while reel in taken:
            ending = f"_{next(numbers)}"
            reel = name[: _MADE_LENGTH - len(ending)] + ending
        taken.add(reel)
        reels[media] = reel
    return reels


def _plain(text: str) -> str:
    unaccented = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return re.sub(r"\W+", "_", unaccented).strip("_")


def _shortened(name: str) -> str:
    """Names that begin alike mostly end in a number, so that is kept."""
    if len(name) <= _MADE_LENGTH:
        return name
    name = name.replace("_", "")
    start = name.rstrip("0123456789")
    number = name[len(start) :][-_MADE_LENGTH // 2 :]
    return name.removesuffix(number)[: _MADE_LENGTH - len(number)] + number
