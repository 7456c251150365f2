"""The verbs that span several stages. What a user gives is checked before any of them starts."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from shotindex import arguments
from shotindex.access import Access
from shotindex.arguments import Labels, Media, Place
from shotindex.errors import InputError, unknown
from shotindex.formats.label_rules import refuse_respelling, stacked
from shotindex.formats.labels import match_media, read_labels
from shotindex.formats.names import Names, read_names
from shotindex.formats.readers import Source as LabelSource
from shotindex.formats.readers import source_name
from shotindex.formats.shot_lists import read_shot_list
from shotindex.media.records import ShotLists
from shotindex.media.settings import IngestSettings
from shotindex.media.sources import Source, find_sources
from shotindex.messages import keeping_reminders, say
from shotindex.runtime.resident import installation
from shotindex.runtime.versions import is_frame
from shotindex.settings import validate
from shotindex.store import last_run, models
from shotindex.store.identity import digest
from shotindex.store.inbox import INBOX
from shotindex.store.location import Location
from shotindex.store.schemas import TABLES
from shotindex.store.scratch import SCRATCH
from shotindex.store.tables import Tables

if TYPE_CHECKING:
    from shotindex.detectors.preset import Preset
    from shotindex.stages.evaluate import Figures

_USUAL_GUESSES = 200  # for each name


@dataclass(frozen=True)
class Intake:
    """What to ingest. `sources` is empty if `media` is a table of pictures."""

    media: Media
    sources: list[Source]
    lists: ShotLists
    changes: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        access: Access,
        media: Media,
        changes: Mapping[str, Any],
        shots: Place | None = None,
        exclude: Sequence[str] = (),
        columns: Mapping[str, str] | None = None,
    ) -> Self:
        validate(IngestSettings, changes, "ingest.")
        if arguments.is_table(media):
            if shots:
                raise InputError("A table of pictures takes no shot list: each row is one shot.")
            access.expect(*([] if is_frame(media) else arguments.as_list(media)))
            return cls(media, [], {}, changes)
        own = [Location.of(access.location).path(table) for table in (*TABLES, SCRATCH, INBOX)]
        skip = [] if access.surely_new else own
        sources = find_sources(arguments.as_list(media), skip, arguments.as_list(exclude))
        paths = [each.media for each in sources]
        return cls(media, sources, read_shot_list(shots, paths, columns) if shots else {}, changes)

    def suiting(self, preset: "Preset") -> Self:
        """So that one decoding gives all that the preset needs."""
        changes = dict(self.changes)
        if preset.needs_large:
            changes["large"] = True
        if any(preset.encoder(name)[0].sees_motion for name in preset.encoders):
            changes.setdefault("thin", False)  # such an encoder sees motion only at keyframes
        return replace(self, changes=changes)

    def ingest(self, tables: Tables, retry: bool = False) -> None:
        from shotindex.stages.ingest import ingest_files, ingest_table

        if self.sources:
            ingest_files(tables, self.sources, self.lists, self.changes, retry)
        else:
            ingest_table(
                tables, arguments.read_table(tables.spark, self.media), self.changes, retry
            )


@dataclass(frozen=True)
class Teaching:
    """What to train. `labels` have been read from `source`, and are not yet matched to files."""

    source: LabelSource | None
    labels: pd.DataFrame | None
    preset: Place | None
    model: str | None
    concepts: Sequence[str] | None
    changes: Mapping[str, Any]
    names: Mapping[str, str]

    @classmethod
    def of(
        cls,
        labels: Labels | None,
        preset: Place | None,
        model: str | None,
        concepts: Sequence[str] | None,
        changes: Mapping[str, Any],
        columns: Mapping[str, str] | None = None,
        exclude: Sequence[str] = (),
        names: Names | None = None,
    ) -> Self:
        described = {} if names is None else read_names(names)
        concepts = None if concepts is None else arguments.as_list(concepts)
        if labels is None:
            return cls(None, None, preset, model, concepts, changes, described)
        source = arguments.label_source(labels)
        rows = read_labels(source, columns, arguments.as_list(exclude))
        refuse_respelling(rows["concept"].unique(), described)
        named = [*rows["concept"].unique(), *described]
        if unlabelled := sorted(set(concepts or ()) - set(named)):
            raise unknown(f"concept in {source_name(source)} named", unlabelled[0], named)
        return cls(source, rows, preset, model, concepts, changes, described)

    def choose(self, access: Access) -> tuple[str, "Preset"]:
        """The model's name and preset. Spark starts only if the index has a say in them."""
        from shotindex.stages.train import choose_preset

        if self.preset is not None or access.surely_new:
            return choose_preset(None, self.preset, self.model, self.changes)
        with access.unchecked() as tables:
            return choose_preset(tables, None, self.model, self.changes)


def run(access: Access, intake: Intake, teaching: Teaching) -> "Figures":
    """Ingest, label, train, detect and evaluate, unless the last run has done all of it."""
    folder, request = access.plain_folder, _request(intake, teaching)
    if folder and request and (last := last_run.recall(folder, request)):
        for message in ("Nothing has changed since the last run.", *last.reminders):
            say(message)
        return last.figures

    def remember() -> None:
        if folder and request and is_complete:
            last_run.remember(folder, last_run.LastRun(request, figures, reminders))

    matched = _match_before_ingest(access, intake, teaching)
    model, preset = teaching.choose(access)
    with access.writing(must_exist=False, lastly=remember) as tables:
        with keeping_reminders() as reminders:
            figures = _run_stages(tables, intake.suiting(preset), teaching, matched, model, preset)
        is_complete = not _must_try_again(tables, intake)
    return figures


def _run_stages(
    tables: Tables,
    intake: Intake,
    teaching: Teaching,
    matched: pd.DataFrame | None,
    model: str,
    preset: "Preset",
) -> "Figures":
    from shotindex.stages.detect import detect
    from shotindex.stages.evaluate import evaluate
    from shotindex.stages.label import on_known_media, store_labels
    from shotindex.stages.text import keep_current
    from shotindex.stages.train import train

    intake.ingest(tables)
    if teaching.source is not None:
        if matched is None:
            matched = on_known_media(tables, teaching.labels, teaching.source)
        store_labels(tables, matched, teaching.source, nightly=True)
    if teaching.names or tables.exists("labels") or tables.exists("names"):
        train(tables, model, preset, teaching.concepts, False, teaching.names)
    keep_current(tables)
    detect(tables, model)  # an index may have nothing but a copied model
    return evaluate(tables, models.one_model(tables, model))


def _request(intake: Intake, teaching: Teaching) -> str | None:
    """A hash of all that a run is given. None for a DataFrame, which always applies."""
    from shotindex.detectors.preset import load_preset
    from shotindex.stages.label import source_id

    if not intake.sources or isinstance(teaching.source, pd.DataFrame):
        return None
    given = vars(teaching) | {"intake": repr(intake), "installation": installation()}
    if teaching.labels is not None:
        rows = pd.util.hash_pandas_object(teaching.labels, index=False).to_numpy().tobytes()
        given |= {"source": source_id(teaching.source), "labels": digest(rows)}
        given["folder"] = str(Path.cwd())  # from which the labels' paths may count
    if teaching.preset is not None:
        given["settings"] = load_preset(teaching.preset, teaching.changes).model_dump_json()
    return digest(repr(given))


def _must_try_again(tables: Tables, intake: Intake) -> bool:
    """Whether a file could not be reached, which may mend with no sign on the file."""
    from shotindex.stages.enlarge import awaits_sources
    from shotindex.stages.ingest import awaits_storage

    return awaits_storage(tables, intake.sources) or awaits_sources(tables)


def estimate(access: Access, intake: Intake, teaching: Teaching) -> dict[str, Any]:
    from shotindex.detectors.preset import NAME, load_preset
    from shotindex.steps.estimate import estimate

    if not intake.sources or (teaching.labels is None and not teaching.names):
        raise InputError("A dry run estimates from files, and labels or names. Give both.")
    preset = teaching.choose(access)[1]
    guesses = pd.DataFrame({"concept": [*teaching.names] * _USUAL_GUESSES, "present": True})
    labels = guesses if teaching.labels is None else stacked(teaching.labels, guesses)
    labels = labels[labels["concept"].isin(teaching.concepts)] if teaching.concepts else labels
    if teaching.names:
        siglip = {"kind": "siglip"} | ({"model": preset.text_model} if preset.text_model else {})
        preset = load_preset(preset.model_dump(), {f"encoders.{NAME}": siglip})
    settings = IngestSettings(**intake.suiting(preset).changes)
    return estimate(intake.sources, labels, preset, settings)


def check(access: Access, repair: bool) -> pd.DataFrame:
    """The `table` and `problem` of all that is damaged, or that still is after a repair."""
    from shotindex.stages import repair as stage
    from shotindex.stages.settle import settle_all

    access.require_index()
    with access.mending() if repair else access.unchecked() as tables:
        problems = stage.find_problems(tables)
        if problems and repair:
            for each in problems:
                say(f"Repairing {each.table}: {each.what}.")
            stage.repair(tables, problems)
            problems = stage.find_problems(tables)
        elif repair:
            settle_all(tables)
    if not problems:
        say("The index is whole.")
    return pd.DataFrame(map(astuple, problems), columns=["table", "problem"])


def undo(access: Access, what: int | str) -> None:
    from shotindex.stages import amend, settle
    from shotindex.stages.ingest import ingest_files

    with access.writing() as tables:
        if removed := amend.undo(tables, what):
            ingest_files(tables, find_sources(removed), {}, {}, retry=False)
        settle.settle_labels(tables)


def _match_before_ingest(access: Access, intake: Intake, teaching: Teaching) -> pd.DataFrame | None:
    """In a first run the files are known at once, so a wrong path need not wait for the ingest."""
    if not access.surely_new:
        with access.unchecked() as tables:
            if tables.exists("files"):
                return None
    if teaching.source is None:
        if teaching.names:
            return None
        raise InputError("A first run needs --labels or --names. Or start with `ingest`.")
    paths = {each.media for each in intake.sources}
    return match_media(teaching.labels, paths, teaching.source) if paths else None
