"""Finding the ingested file that a person means by a path."""

import posixpath
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import cached_property
from pathlib import Path

from shotindex.formats.real_files import RealFiles, joined
from shotindex.media.locations import is_uri, local_path, usual_spelling
from shotindex.media.sources import exists

NOT_MEDIA = {".csv", ".db", ".ini", ".json", ".md", ".pdf", ".srt", ".txt", ".vtt", ".xml", ".xmp"}


class NotIngestedError(ValueError):
    """No known file is meant. The message is the fix."""


class KnownMedia:
    """Looks up a path from `folder`, then from the current folder, then as the end of a path.

    A path that names a real file means that file, known or not, and never another.
    moved: known paths by their earlier ones, which `find` takes too while nothing else is there.
    """

    def __init__(
        self, known: Collection[str], folder: str, moved: Mapping[str, str] | None = None
    ) -> None:
        self._known = set(known)
        self._real = RealFiles(frozenset(self._known))
        self._moved = {
            was: now
            for was, now in (moved or {}).items()
            if was not in self._known and not exists(was)
        }
        self._known.update(self._moved)
        self._endings: dict[tuple[int, bool], dict[str, list[str]]] = {}
        self._plain: dict[str, list[str]] = defaultdict(list)
        for path in sorted(self._known):
            self._plain[_plain(path)].append(path)
        self._folder = str(local_path(folder) or folder)
        self._folders = list(dict.fromkeys([self._folder, str(Path.cwd())]))

    def find(self, written: str, stems: bool = False) -> str:
        """The one known path. Raises ValueError, with the fix, if there are none or several.

        `stems` lets the extension be left out.
        """
        if not written:
            raise ValueError("Name the file on every row.")
        candidates = self._candidates(written)
        if stems and not candidates:
            candidates = self._ending_in(_plain(written).lstrip("/"), stems=True)
        found = sorted({self._moved.get(each, each) for each in candidates})
        if len(found) > 1:
            raise ValueError(
                f"That is the end of {len(found):,} ingested paths, such as {found[0]!r} and "
                f"{found[1]!r}. Write more of the path."
            )
        if not found:
            raise NotIngestedError(f"No such file has been ingested. {self._advice(written)}")
        return found[0]

    def namesakes(self, name: str) -> list[str]:
        """The known paths that a file called `name` in the folder may be named after.

        They are the file of that name there, or else end in it, with or without an extension.
        """
        found = self._from(self._folder, name)
        if found is not None and (found or Path(self._folder, name).is_file()):
            return found
        return self._ending_in(_plain(name)) or self._ending_in(_plain(name), stems=True)

    def _candidates(self, written: str) -> list[str]:
        if written in self._known:
            return [written]
        for folder in self._folders:
            found = self._from(folder, written)
            if found == []:
                real = self._real.at(folder, written)
                raise NotIngestedError(
                    f"{real} exists, but has not been ingested. Ingest it first, or write the "
                    "full path of the file that you mean."
                )
            if found:
                return found
        return self._ending_in(_plain(written).lstrip("/"))

    def _from(self, folder: str, written: str) -> list[str] | None:
        """The known paths at that place: none for a file that is not known, None for no file."""
        full = written if is_uri(written) else joined(folder, written.replace("\\", "/"))
        if full in self._known:
            return [full]
        real = self._real.at(folder, written)
        if real and not is_uri(real):
            return self._real.known_as(real)
        found = self._plain.get(_plain(full))
        if not found and (linked := self._real.through_links(full)) != full:
            found = self._plain.get(_plain(linked))  # the file may be missing for now
        return found or ([] if real else None)

    def _ending_in(self, ending: str, stems: bool = False) -> list[str]:
        depth = ending.count("/") + 1
        if (depth, stems) not in self._endings:
            endings = self._endings[depth, stems] = defaultdict(list)
            for plain, paths in self._plain.items():
                parts = (posixpath.splitext(plain)[0] if stems else plain).split("/")
                endings["/".join(parts[-depth:])] += paths
        return self._endings[depth, stems].get(ending, [])

    def _advice(self, written: str) -> str:
        if meant := self._by_rough_name.get(posixpath.basename(_plain(written)).casefold()):
            return f"Did you mean {meant!r}?"
        return "Ingest it first, or correct the path."

    @cached_property
    def _by_rough_name(self) -> dict[str, str]:
        found: dict[str, str] = {}
        for plain, paths in self._plain.items():
            name = posixpath.basename(plain).casefold()
            found.setdefault(name, paths[0])
            found.setdefault(name.rpartition(".")[0], paths[0])
        return found


def _plain(path: str) -> str:
    """The spelling that is compared: one Unicode form, forward slashes, ordinary spaces."""
    path = unicodedata.normalize("NFC", usual_spelling(path))
    return posixpath.normpath(path.replace("\\", "/").replace("\xa0", " "))
