"""Which moments a search may give."""

from collections.abc import Iterable

import numpy as np

from shotindex.app.catalogue import TESTS
from shotindex.app.view import View
from shotindex.arrays import Bools
from shotindex.errors import unknown

Filters = Iterable[tuple[str, str]]
"""Parameters of an address: `folder`, `concept`, `file`, and TEST.FIELD for the catalogue."""


def allowed_files(view: View, filters: Filters) -> Bools:
    footage = view.footage
    files = np.ones(len(footage.files), bool)
    for key, value in filters:
        test, dot, field = key.partition(".")
        if key == "folder" and value:
            folder = value if value.startswith(footage.root) else footage.root + value
            files &= footage.in_folder(folder.rstrip("/") + "/")
        elif key == "file":
            files &= np.arange(len(files)) == footage.file(value)
        elif dot and test not in TESTS:
            raise unknown("test of a catalogue field", test, TESTS)
        elif dot and value:
            files &= view.library.catalogue.passing(test, field, value)
    return files


def allowed_moments(view: View, filters: Filters) -> Bools:
    moments = allowed_files(view, filters)[view.footage.file_of]
    for concept in (value for key, value in filters if key == "concept"):
        if view.labels(concept).concept not in view.concepts:
            raise unknown("concept", concept, view.concepts)
        moments &= view.showing(concept)
    return moments
