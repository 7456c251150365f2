"""Results that show themselves in a notebook. They run no script, and style only themselves."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from shotindex.arrays import Floats
from shotindex.report.curves import curves_by_concept
from shotindex.report.hits import Hit, by_concept_and_kind
from shotindex.report.rendering import render


@dataclass(frozen=True, eq=False)
class Gallery:
    """Shots with their boxes and saliency, under a heading for each concept and kind."""

    hits: Sequence[Hit] = field(repr=False)

    def _repr_html_(self) -> str:
        return render("gallery.html", groups=by_concept_and_kind(self.hits))


@dataclass(frozen=True, eq=False)
class Curves:
    """Precision-recall and calibration, from rows of concept, present, score and probability."""

    judged: pd.DataFrame = field(repr=False)

    def _repr_html_(self) -> str:
        return render("curves.html", curves=curves_by_concept(self.judged))


@dataclass(frozen=True, eq=False)
class Overlay:
    """One keyframe under (n, 4) boxes and a (rows, columns) map that is stretched over it."""

    jpeg: bytes = field(repr=False)
    boxes: Floats | None = field(default=None, repr=False)
    heat: Floats | None = field(default=None, repr=False)
    caption: str = ""

    def _repr_html_(self) -> str:
        return Overlays([self])._repr_html_()


@dataclass(frozen=True, eq=False)
class Overlays:
    """Several overlays side by side, such as the steps of a method."""

    overlays: Sequence[Overlay]

    def _repr_html_(self) -> str:
        return render("overlays.html", overlays=self.overlays)
