"""The index as one request sees it."""

from dataclasses import dataclass

from shotindex.app.desk import Desk, spelt_as_known
from shotindex.app.footage import Footage
from shotindex.app.labels import UNJUDGED, Labels, Published
from shotindex.app.library import Library
from shotindex.arrays import Bools
from shotindex.store.inbox import SOURCE


@dataclass(frozen=True, eq=False)
class View:
    library: Library
    published: Published
    desk: Desk

    @property
    def footage(self) -> Footage:
        return self.library.footage

    @property
    def concepts(self) -> list[str]:
        named = self.desk.concepts(self.published) | set(self.library.scores.concepts)
        return sorted(named, key=str.casefold)

    def labels(self, concept: str) -> Labels:
        return self.desk.labels(self.published, spelt_as_known(concept, self.concepts))

    def description(self, labels: Labels, typed: str = "") -> str | None:
        """The words that a concept is trained with, if any.

        One that began in the app goes by its name. That of a label file may be just a code.
        """
        library, concept = self.library, labels.concept
        if typed.strip() or concept in library.names:
            return typed.strip() or library.names[concept]
        is_ours = labels.rows["source"].eq(SOURCE).all() and concept not in library.scores.concepts
        return concept if is_ours and any(map(str.isalnum, concept)) else None

    def showing(self, concept: str) -> Bools:
        """The moments that have a concept: by a person's word, or else by the published scores."""
        labels = self.labels(concept)
        found = self.library.scores.found(labels.concept)
        return (labels.verdicts == 1) | (found & (labels.verdicts == UNJUDGED))
