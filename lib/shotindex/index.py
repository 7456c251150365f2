"""The Python interface: an index and its verbs.

Each verb checks its input before it starts Spark or changes anything. Stages are imported where
they are used, so that a query does not wait for the image libraries to load.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from shotindex import arguments, job
from shotindex.access import Access
from shotindex.arguments import DataFrame, Labels, Media, Place, SparkSession
from shotindex.errors import InputError, unknown
from shotindex.formats.catalogue import read_catalogue
from shotindex.formats.column_types import DateOrder
from shotindex.formats.exports.outputs import write_files
from shotindex.formats.labels import read_labels
from shotindex.formats.names import Names
from shotindex.formats.readers import source_name
from shotindex.query import sql
from shotindex.query.read_only import ReadOnlyAccess
from shotindex.store import models
from shotindex.store.schemas import TABLES

if TYPE_CHECKING:
    from shotindex.report.displays import Curves, Gallery
    from shotindex.stages.evaluate import Figures

Changes = Mapping[str, Any]
Columns = Mapping[str, str]
"""What each of some headings in the user's file means: one of our columns, or `ignore`."""


class Index:
    """The Delta tables at a folder, a URI or `catalog.schema`.

    With `spark=None`, the active session is used, or a local one is started when first needed.
    With `read_only`, a verb that would change the index raises an error instead.
    """

    def __init__(
        self, spark: SparkSession | None, location: Place, *, read_only: bool = False
    ) -> None:
        self._access = (ReadOnlyAccess if read_only else Access)(
            spark, arguments.check_place(location)
        )

    def __repr__(self) -> str:
        return f"Index({self.location!r})"

    @property
    def location(self) -> str:
        return self._access.location

    @property
    def spark(self) -> SparkSession:
        return self._access.spark

    def run(
        self,
        media: Media,
        labels: Labels | None = None,
        preset: Place | None = None,
        **options: Any,
    ) -> DataFrame:
        """Like `run_figures`, but return the model's rows of `evaluations`."""
        return self._evaluations(self.run_figures(media, labels, preset, **options))

    def run_figures(
        self,
        media: Media,
        labels: Labels | None = None,
        preset: Place | None = None,
        *,
        names: Names | None = None,
        model: str | None = None,
        concepts: Sequence[str] | None = None,
        shots: Place | None = None,
        settings: Changes | None = None,
        columns: Columns | None = None,
        exclude: Sequence[str] = (),
    ) -> "Figures":
        """Ingest, label, train, detect and evaluate; return all that `run --json` prints.

        `names` are concepts to find with no labels: a list, a file, or descriptions by name.
        Settings that start with `ingest.` are for that stage, and the others for the preset.
        """
        reading, training = arguments.split_settings(settings or {})
        teaching = job.Teaching.of(
            labels, preset, model, concepts, training, columns, exclude, names
        )
        intake = job.Intake.of(self._access, media, reading, shots, exclude)
        return job.run(self._access, intake, teaching)

    def estimate(
        self,
        media: Place | Sequence[Place],
        labels: Labels | None = None,
        preset: Place | None = None,
        *,
        names: Names | None = None,
        model: str | None = None,
        concepts: Sequence[str] | None = None,
        settings: Changes | None = None,
        columns: Columns | None = None,
        exclude: Sequence[str] = (),
    ) -> dict[str, Any]:
        """The time and storage that a first `run` would take. Nothing is written."""
        reading, training = arguments.split_settings(settings or {})
        teaching = job.Teaching.of(
            labels, preset, model, concepts, training, columns, exclude, names
        )
        intake = job.Intake.of(self._access, media, reading, exclude=exclude)
        return job.estimate(self._access, intake, teaching)

    def ingest(
        self,
        media: Media,
        *,
        shots: Place | None = None,
        retry: bool = False,
        settings: Changes | None = None,
        columns: Columns | None = None,
        exclude: Sequence[str] = (),
    ) -> DataFrame:
        """Read new and changed files, or a table of pictures; return `files`."""
        changes = {key.removeprefix("ingest."): value for key, value in (settings or {}).items()}
        intake = job.Intake.of(self._access, media, changes, shots, exclude, columns)
        with self._access.writing(must_exist=False) as tables:
            intake.ingest(tables, retry)
            return tables.read("files")

    def label(
        self,
        labels: Labels,
        *,
        columns: Columns | None = None,
        exclude: Sequence[str] = (),
        again: bool = False,
    ) -> DataFrame:
        """Add, correct or withdraw labels; return `labels`.

        A file applies only its rows that have changed since it was last given, or all `again`.
        """
        from shotindex.stages.label import on_known_media, store_labels
        from shotindex.stages.publish import publish_scores

        source = arguments.label_source(labels)
        rows = read_labels(source, columns, arguments.as_list(exclude))
        with self._access.writing() as tables:
            store_labels(tables, on_known_media(tables, rows, source), source, again)
            publish_scores(tables)
            return tables.read("labels")

    def catalogue(
        self, table: Labels, *, columns: Columns | None = None, dates: DateOrder | None = None
    ) -> DataFrame:
        """Load the user's own table about files, in place of the last one; return `catalogue`.

        `dates` says whether 01/02/2020 has the day first (dmy) or the month (mdy).
        """
        from shotindex.stages.catalogue import store_catalogue

        if dates not in (None, "dmy", "mdy"):
            raise InputError(f"dates is {dates!r}. It must be dmy or mdy.")
        catalogue = read_catalogue(arguments.label_source(table), columns, dates)
        with self._access.writing() as tables:
            store_catalogue(tables, catalogue)
            return tables.read("catalogue")

    def history(self) -> DataFrame:
        """A row for each command that changed the labels, with the `entry` that `undo` takes."""
        from shotindex.stages import amend

        with self._access.reading() as tables:
            return tables.frame(amend.history(tables), amend.HISTORY)

    def undo(self, what: int | Place) -> None:
        """Take back one entry of the `history`, or all the labels that a file or folder gave."""
        job.undo(self._access, str(what) if isinstance(what, str | Path) else int(what))

    def restore(self, media: Place | Sequence[Place] = ()) -> None:
        """Put labels that were set aside on the footage that is at their paths now."""
        from shotindex.stages import amend, settle

        with self._access.writing() as tables:
            amend.restore(tables, arguments.as_list(media))
            settle.settle_labels(tables)

    def rename(self, old: str, new: str) -> None:
        """Rename a concept, with its labels, detectors and scores."""
        from shotindex.stages import amend, ledger

        new = arguments.check_concept(new)
        with self._access.writing() as tables:
            amend.rename(tables, old, new)
            ledger.publish_labels(tables)

    def train(
        self,
        preset: Place | None = None,
        *,
        names: Names | None = None,
        model: str | None = None,
        concepts: Sequence[str] | None = None,
        settings: Changes | None = None,
        refit: bool = False,
    ) -> DataFrame:
        """Train the concepts that are out of date; return the model's rows of `models`.

        The model becomes the current one. `refit` fits the encoders again, on today's archive.
        """
        from shotindex.stages.train import train

        teaching = job.Teaching.of(None, preset, model, concepts, settings or {}, names=names)
        name, chosen = teaching.choose(self._access)
        with self._access.writing() as tables:
            train(tables, name, chosen, teaching.concepts, refit, teaching.names)
            return tables.read("models", {"model": [name]}).drop("arrays")

    def use(self, model: str) -> None:
        """Make a model the current one, which verbs take when none is named."""
        with self._access.writing() as tables:
            models.find_models(tables, model)
            models.make_current(tables, model)

    def detect(self, model: str | None = None) -> DataFrame:
        """Score every shot that has no current score, by one model or all; return `scores`."""
        from shotindex.stages.detect import detect

        with self._access.writing() as tables:
            detect(tables, model)
            return tables.read("scores", {"model": [model]} if model else None)

    def evaluate(self, model: str | None = None, *, depth: int | None = None) -> DataFrame:
        """Measure a model, by default the current one; return its rows of `evaluations`."""
        return self._evaluations(self.figures(model, depth=depth))

    def figures(
        self, model: str | None = None, *, depth: int | None = None, boxes: Labels | None = None
    ) -> "Figures":
        """Like `evaluate`, but return all that `evaluate --json` prints."""
        from shotindex.stages.evaluate import evaluate
        from shotindex.stages.label import in_seconds, on_known_media

        arguments.check_range("depth", depth, 1)
        source = None if boxes is None else arguments.label_source(boxes)
        drawn = None if source is None else read_labels(source)
        with self._access.writing() as tables:
            if source is not None:
                drawn = in_seconds(
                    tables, on_known_media(tables, drawn, source), source_name(source)
                )
            return evaluate(tables, models.one_model(tables, model), depth, drawn)

    def evaluate_run(self, qrels: Place, run: Place, *, depth: int | None = None) -> "Figures":
        """The inferred AP of any TREC run. The index need not exist."""
        from shotindex.formats.trec import read_qrels, read_run
        from shotindex.stages.evaluate import evaluate_run

        arguments.check_range("depth", depth, 1)
        judgments, ranking = read_qrels(qrels), read_run(run)
        with self._access.unchecked() as tables:
            return evaluate_run(tables, judgments, ranking, depth)

    def sql(self, query: str, args: dict[str, Any] | None = None) -> DataFrame:
        """Query the tables by name. `args` fills :parameters, and is how to pass in any text."""
        with self._access.reading(any_format=True) as tables:
            return sql.sql(tables, query, args)

    def table(self, name: str) -> DataFrame:
        if name not in TABLES:
            raise unknown("table", name, TABLES)
        with self._access.reading(any_format=True, live=True) as tables:
            return tables.read(name)

    def register(self) -> None:
        """Make every table a temporary view, for `%sql` cells and `spark.sql`."""
        with self._access.reading(any_format=True, live=True) as tables:
            sql.register(tables)

    def status(self) -> DataFrame:
        """Counts of what the index holds, as rows of `section`, `name` and `count`."""
        with self._access.reading(live=True) as tables:
            return sql.status(tables)

    def check(self, *, repair: bool = False) -> DataFrame:
        """Rows of `table` and `problem`: what is damaged, or is still so after a `repair`."""
        problems = job.check(self._access, repair)
        with self._access.unchecked() as tables:
            return tables.frame(problems, pa.schema(dict.fromkeys(problems, pa.string())))

    def threshold(
        self,
        *,
        probability: float | None = None,
        precision: float | None = None,
        model: str | None = None,
        concepts: Sequence[str] | None = None,
    ) -> DataFrame:
        """Say which moments make `segments`, by probability or expected precision; return them."""
        from shotindex.stages.publish import set_thresholds

        if (probability is None) == (precision is None):
            raise InputError("Give either a probability or a precision.")
        arguments.check_range("probability", probability, 0, 1)
        arguments.check_range("precision", precision, 0, 1)
        with self._access.writing() as tables:
            rows = models.one_model(tables, model, concepts)
            return set_thresholds(tables, rows, probability, precision)

    def search(
        self,
        text: str | None = None,
        *,
        like: Place | None = None,
        model: str | None = None,
        preset: Place | None = None,
        limit: int = 100,
        where: str | None = None,
    ) -> DataFrame:
        """The moments that best match a text, or that are most like a shot_id or a picture.

        `where` is a condition in SQL on the columns of `shots` and `catalogue`.
        """
        from shotindex.query.search import search

        if bool(text) == bool(like):
            raise InputError("Give either a text to search for, or a shot or picture to look like.")
        arguments.check_range("limit", limit, 1, 1_000_000)
        return search(self._access, text, str(like) if like else None, model, preset, limit, where)

    def prepare_search(
        self, *, by_text: bool = True, model: str | None = None, preset: Place | None = None
    ) -> None:
        """Encode now what a search would have to, unless another command is writing."""
        from shotindex.query.search import prepare

        prepare(self._access, model, preset, by_text)

    def suggest(
        self,
        concept: str,
        *,
        text: str | None = None,
        model: str | None = None,
        count: int = 50,
        output: Place | None = None,
    ) -> DataFrame:
        """The moments most worth judging next, and a page at `output` to judge them on.

        They come from the concept's detector if it has one, and else from `text` or its name.
        """
        from shotindex.query.suggest import suggest

        arguments.check_name("concept", concept)
        arguments.check_range("count", count, 1, 2000)
        return suggest(self._access, concept, text, model, count, Path(output) if output else None)

    def report(self, output: Place = "report.html", *, model: str | None = None) -> Path:
        """Write one page, which works offline, on how a model does."""
        from shotindex.query.report import report_data
        from shotindex.report.page import render_report

        with self._access.reading() as tables:
            data = report_data(tables, models.one_model(tables, model))
        return write_files([(Path(output), render_report(data))])[0]

    def gallery(self, rows: DataFrame, *, limit: int = 24) -> "Gallery":
        """Rows of `scores` or of a search, as pictures that a notebook displays."""
        from shotindex.query.hits import gallery

        with self._access.reading() as tables:
            return gallery(tables, rows.limit(limit))

    def curves(self, model: str | None = None) -> "Curves":
        """Precision-recall and calibration on the test labels, which a notebook displays."""
        from shotindex.report.displays import Curves
        from shotindex.stages.evaluate import judged_items

        with self._access.reading() as tables:
            return Curves(judged_items(tables, models.one_model(tables, model)))

    def export(
        self,
        output: Place,
        format: str = "csv",
        *,
        model: str | None = None,
        concepts: Sequence[str] | None = None,
        depth: int | None = None,
        query: str | DataFrame | None = None,
        handles: float = 0,
    ) -> list[Path]:
        """Write scores (csv, trec), segments (vtt, edl, otio, mp4), masks or labels.

        `query` is SQL or a DataFrame that gives `media`, `start_s` and `end_s` in their place.
        `handles` adds seconds before and after each range. Returns the files written.
        """
        from shotindex.query import export

        arguments.check_range("depth", depth, 1, 2**31 - 1)
        arguments.check_range("handles", handles, 0, 3600)
        chosen = {"model": model, "concepts": concepts, "depth": depth, "handles": handles}
        export.check_options(format, query is not None, chosen)
        target = Path(output)
        with self._access.reading() as tables:
            if query is not None:
                rows = sql.sql(tables, query, None) if isinstance(query, str) else query
                return export.export_rows(tables, rows, format, target, handles)
            if format == "labels":
                names = concepts and arguments.as_list(concepts)
                return export.export_labels(tables, names, target)
            detectors = models.one_model(tables, model, concepts)
            return export.export(tables, detectors, format, target, depth, handles)

    def copy_model(
        self, to: "Place | Index", *, model: str | None = None, name: str | None = None
    ) -> None:
        """Copy a model into another index, where `detect` then needs no labels."""
        access = (
            to._access if isinstance(to, Index) else self._access.beside(arguments.check_place(to))
        )
        with self._access.reading() as source, access.writing() as tables:
            models.copy_model(source, tables, model, name and arguments.check_name("model", name))

    def remove(
        self,
        media: Place | Sequence[Place] = (),
        *,
        model: str | None = None,
        concept: str | None = None,
    ) -> None:
        """Take out files, or a model, or a concept, or one concept of one model."""
        from shotindex.stages import remove

        if bool(media) == bool(model or concept):
            raise InputError("Name either media to remove, or a model, a concept or both.")
        with self._access.writing() as tables:
            if media:
                remove.remove_media(tables, arguments.as_list(media))
            elif model:
                remove.remove_model(tables, model, concept or None)
            else:
                remove.remove_concept(tables, str(concept))

    def vacuum(self, keep_days: float = 30) -> None:
        """Reclaim space. Time travel then reaches back `keep_days`, which is 30 at most."""
        from shotindex.stages.vacuum import vacuum

        arguments.check_range("keep_days", keep_days, 0, 30)
        with self._access.writing() as tables:
            vacuum(tables, 24 * keep_days)

    def _evaluations(self, figures: "Figures") -> DataFrame:
        with self._access.unchecked() as tables:
            return tables.read("evaluations", {"model": [figures["model"]]}).orderBy("concept")
