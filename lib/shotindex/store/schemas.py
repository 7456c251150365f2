"""Every table of an index: its columns, their meanings, and how it is laid out."""

from collections.abc import Mapping
from dataclasses import dataclass

import pyarrow as pa

FORMAT = 2
"""Raise this, with a migration, when an older index would no longer open as it is."""
FORMAT_KEY = "shotindex.format"
UPGRADING_KEY = "shotindex.upgrading"

TEXT, BYTES, FLAG = pa.string(), pa.binary(), pa.bool_()
LONG, FLOAT, DOUBLE = pa.int64(), pa.float32(), pa.float64()
TIMESTAMP = pa.timestamp("us", "UTC")
INSTANCES = pa.list_(pa.struct(dict.fromkeys(("score", "x0", "y0", "x1", "y1"), FLOAT)))
Columns = dict[str, tuple[pa.DataType, str]]


def needs_upgrade(properties: Mapping[str, str]) -> bool:
    """properties: those of the table `files`."""
    return int(properties[FORMAT_KEY]) < FORMAT or properties.get(UPGRADING_KEY) == "true"


@dataclass(frozen=True)
class Layout:
    comment: str
    columns: Columns
    partitions: tuple[str, ...] = ()
    compacts: bool = True
    has_more_columns: bool = False

    @property
    def arrow(self) -> pa.Schema:
        return pa.schema({name: kind for name, (kind, _) in self.columns.items()})

    @property
    def properties(self) -> dict[str, str]:
        texts = [name for name, (kind, _) in self.columns.items() if kind == TEXT]
        return {
            FORMAT_KEY: str(FORMAT),
            "delta.deletedFileRetentionDuration": "interval 30 days",  # how far time travel reaches
            "delta.autoOptimize.autoCompact": "false",  # see `compaction`
            "delta.dataSkippingStatsColumns": next(n for n in texts if n not in self.partitions),
            # Some runtimes turn these on, and other readers then refuse the table.
            "delta.enableDeletionVectors": "false",
            # Otherwise folders are named after concepts, which may be any text of any length.
            "delta.randomizeFilePrefixes": str(bool(self.partitions)).lower(),
        }


_FILE_ID: Columns = {"file_id": (TEXT, "From the file's content, so it survives a move")}
_CONTENT_ID: Columns = {"content_id": (TEXT, "The file_id of the first of the identical files")}
_MEDIA: Columns = {"media": (TEXT, "The file's full path or URI")}
_SHOT_ID: Columns = {"shot_id": (TEXT, "The user's id for the shot, or one that ingest made")}
_SHOT: Columns = {"shot": (LONG, "The shot's place in its file, from 0")}
_MOMENT_ID: Columns = {"moment_id": (TEXT, "The id of a stretch of one shot, about 5 s at most")}
_RANGE: Columns = {
    "start_s": (DOUBLE, "Start, in seconds from the first frame shown"),
    "end_s": (DOUBLE, "End, in seconds from the first frame shown"),
}
_TIME: Columns = {"time_s": (DOUBLE, "When the keyframe is shown, in seconds")}
_CONCEPT: Columns = {"concept": (TEXT, "The concept's name, as in the labels")}
_DETECTOR: Columns = {"model": (TEXT, "The model's name"), **_CONCEPT}
_VERSION: Columns = {"version": (TEXT, "A hash of the concept's detector")}
_BOX: Columns = {
    name: (FLOAT, f"The box's {edge} edge, as a fraction of the upright frame")
    for name, edge in {"x0": "left", "y0": "top", "x1": "right", "y1": "bottom"}.items()
}
_LABEL: Columns = {
    "media": (TEXT, "The labelled file"),
    "shot_id": (TEXT, "The labelled shot; null if a file or a range of it is labelled"),
    **_CONCEPT,
    "present": (FLAG, "True: seen at least once. False: never seen"),
    "split": (TEXT, "train or test"),
    **_RANGE,
    **_BOX,
    "fingerprint": (TEXT, "Of the footage that was judged; null if the file could not be read"),
    "entry": (LONG, "The number of the command that gave it, in the order of all commands"),
    "source": (TEXT, "The label file or folder that gave it; null for a DataFrame"),
    "from_folder": (FLAG, "Whether the source is a folder with a folder per concept"),
    "author": (TEXT, "Who gave it"),
    "judged_at": (TIMESTAMP, "When it was given"),
}


def _scored(unit: str, probability: str) -> Columns:
    return {
        **_SHOT_ID,
        **_FILE_ID,
        **_MEDIA,
        **_SHOT,
        **_RANGE,
        "time_s": (DOUBLE, f"When the {unit}'s best-scoring keyframe is shown"),
        "score": (FLOAT, "Higher is likelier. Comparable within one model and concept"),
        "probability": (FLOAT, probability),
        **_BOX,
        "views": (pa.map_(TEXT, FLOAT), "Each view's own score"),
        **_VERSION,
    }


TABLES = {
    "files": Layout(
        "One row per input file",
        {
            **_FILE_ID,
            **_MEDIA,
            "status": (TEXT, "indexed, partial, skipped (not media), failed or pending"),
            "reason": (TEXT, "Why the file was not read whole"),
            "bytes": (LONG, "The file's size"),
            "duration_s": (DOUBLE, "The length that was read; 0 for a still"),
            "frame_rate": (DOUBLE, "Frames a second"),
            "start_timecode": (TEXT, "The first frame's timecode, if the file has one"),
            "ingested_at": (TIMESTAMP, "When the file was read"),
            "fingerprint": (TEXT, "A hash of the content"),
            "shot_list": (TEXT, "A hash of the user's shot list; empty if shots were detected"),
            "modified": (TEXT, "Changes when the file does"),
            **_CONTENT_ID,
            "opened": (FLAG, "False if it could not be opened, and so has no true fingerprint"),
            "in_table": (FLAG, "Whether it is a row of a table of pictures"),
            "temporary": (FLAG, "Whether it failed for a reason that may pass, such as an outage"),
            "video_offset_s": (DOUBLE, "How long after the file's start its first frame comes"),
        },
    ),
    "failures": Layout(
        "One row per file that could not be read whole",
        {
            **_MEDIA,
            "stage": (TEXT, "open, or decode"),
            "reason": (TEXT, "What went wrong"),
        },
    ),
    "shots": Layout(
        "One row per shot. A still is a file with one shot",
        {
            **_SHOT_ID,
            **_FILE_ID,
            **_MEDIA,
            **_SHOT,
            "first_frame": (LONG, "The number of the shot's first frame, from 0"),
            **_RANGE,
            "width": (LONG, "The source's width as displayed, in pixels"),
            "height": (LONG, "The source's height as displayed, in pixels"),
        },
    ),
    "moments": Layout(
        "One row per moment: a stretch of one shot, about 5 s at most",
        {
            **_MOMENT_ID,
            **_SHOT_ID,
            **_FILE_ID,
            **_CONTENT_ID,
            **_RANGE,
            "times": (pa.list_(DOUBLE), "When its keyframes are shown"),
            "lot": (LONG, "A hash of its content and time, by which random samples are drawn"),
        },
    ),
    "keyframes": Layout(
        "One row per keyframe",
        {
            **_SHOT_ID,
            **_FILE_ID,
            **_TIME,
            "image": (BYTES, "An upright JPEG"),
            "previous_image": (BYTES, "The frame shown just before, for motion; null for a still"),
            "motion": (BYTES, "How its moment moves, as a safetensors file; null for a still"),
        },
    ),
    "large_keyframes": Layout(
        "One row per keyframe, once a preset has needed larger pictures",
        {**_SHOT_ID, **_FILE_ID, **_TIME, "image": (BYTES, "An upright JPEG, up to 1,440 long")},
    ),
    "judgments": Layout(
        "Every label that was ever given, or box of one. Rows are only added",
        _LABEL | {"withdrawn": (FLAG, "Whether it takes back the earlier label on its item")},
    ),
    "events": Layout(
        "Everything else that changed the labels. Rows are only added",
        {
            "entry": _LABEL["entry"],
            "action": (TEXT, "remove, rename, undo, replace (footage has changed) or adopt"),
            "author": (TEXT, "Who ran the command"),
            "happened_at": (TIMESTAMP, "When"),
            "media": (TEXT, "The path at which the labels were given"),
            "fingerprint": (TEXT, "Of the footage on which they were given"),
            "concept": (TEXT, "The concept that was removed or renamed"),
            "becomes": (TEXT, "A new name, the path that changed, or the adopting fingerprint"),
            "undoes": (LONG, "The entry that no longer counts"),
            "likeness": (BYTES, "Tiny pictures of replaced footage, to know a transcode of it"),
        },
    ),
    "labels": Layout(
        "One row per label that holds today, or per box of one. No row means unknown",
        {
            **_LABEL,
            "media": (TEXT, "The labelled file; null if a shot_id is labelled"),
            "moved_from": (pa.list_(TEXT), "The file's earlier paths, which label files may use"),
        },
    ),
    "set_aside": Layout("Labels whose footage is not in the index today", _LABEL),
    "names": Layout(
        "One row per concept that has been asked for by name",
        {**_CONCEPT, "description": (TEXT, "What it looks like: its name, or what the user said")},
    ),
    "encoders": Layout(
        "One row per fitted encoder, which models share",
        {
            "encoder": (TEXT, "A hash of the fitted encoder"),
            "settings": (TEXT, "Its kind, options and seed, as JSON"),
            "fitted_at": (TIMESTAMP, "When it was fitted; null if it came from another index"),
            "arrays": (BYTES, "The encoder, as a safetensors file"),
            "sample": (LONG, "How many keyframes it was fitted on; null if that is not known"),
            "moving": (LONG, "How many of those were of video"),
        },
        partitions=("encoder",),
        compacts=False,
    ),
    "features": Layout(
        "One row per encoder and keyframe",
        {
            "encoder": (TEXT, "The encoder's id"),
            **_SHOT_ID,
            **_FILE_ID,
            **_TIME,
            "code": (BYTES, "What the encoder made of the keyframe, as a safetensors file"),
        },
        partitions=("encoder",),
    ),
    "models": Layout(
        "One row per model and concept",
        {
            **_DETECTOR,
            **_VERSION,
            "preset": (TEXT, "Every setting, as JSON"),
            "encoders": (TEXT, "The ids of its encoders by name, as JSON"),
            "inputs": (TEXT, "A hash of its settings and labels; null if it was copied here"),
            "archive_shots": (LONG, "The size of the archive that its probabilities suit"),
            "positives": (LONG, "Positive training moments"),
            "negatives": (LONG, "Negative training moments"),
            "validation_ap": (DOUBLE, "Cross-validated average precision, if the labels allow one"),
            "view_aps": (pa.map_(TEXT, DOUBLE), "The same for each view alone"),
            "best_view": (TEXT, "The view with the highest validation AP"),
            "fusion": (TEXT, "How the views are combined"),
            "trained_at": (TIMESTAMP, "When it was trained"),
            "size": (LONG, "Of the arrays, in bytes"),
            "arrays": (BYTES, "The detector, as a safetensors file"),
            "missing": (TEXT, "What the labels lack, if there is no validation_ap"),
            "description": (TEXT, "What it was said to look like; null if it has only labels"),
        },
        partitions=("model", "concept"),
        compacts=False,
    ),
    "moment_scores": Layout(
        "One row per model, concept and moment: what the model says, whatever people judged",
        {
            **_DETECTOR,
            **_MOMENT_ID,
            **_scored("moment", "That the moment shows the concept, in this archive"),
            "rough": (FLAG, "Whether it is the whole shot's score, which `detect` will replace"),
            "instances": (INSTANCES, "What `instances` is made from; null if there are none"),
        },
        partitions=("model", "concept"),
    ),
    "scores": Layout(
        "One row per model, concept and shot. No row means not scored, never absent",
        {
            **_DETECTOR,
            **_scored("shot", "Of its likeliest moment; 1 or 0 where a person has judged"),
            "judged": (FLAG, "Whether the probability is a person's judgment"),
            "inputs": (TEXT, "A hash of the version and the judgments that it was made from"),
        },
        partitions=("model", "concept"),
    ),
    "instances": Layout(
        "One row per box in a moment's best keyframe, for presets that tell instances apart",
        {
            **_DETECTOR,
            **_MOMENT_ID,
            **_SHOT_ID,
            **_FILE_ID,
            **_MEDIA,
            **_TIME,
            "instance": (LONG, "The box's place in its keyframe, best first, from 0"),
            "score": (FLOAT, "Of this box alone. Higher is likelier"),
            "probability": (FLOAT, "That the moment shows the concept; 1 if a person says so"),
            **_BOX,
        },
        partitions=("model", "concept"),
    ),
    "thresholds": Layout(
        "One row per model and concept whose threshold is not probability 0.5",
        {
            **_DETECTOR,
            "probability": (DOUBLE, "The least probability in a segment"),
            "precision": (DOUBLE, "Or else the share of moments in segments that should be right"),
        },
    ),
    "segments": Layout(
        "One row per run of adjacent moments at or above the concept's threshold",
        {
            **_DETECTOR,
            **_MEDIA,
            **_RANGE,
            "probability": (FLOAT, "The highest of the moments' probabilities"),
            "judged": (FLAG, "Whether a person has judged some of it present"),
        },
        partitions=("model", "concept"),
    ),
    "evaluations": Layout(
        "One row per model and concept, from the latest evaluation",
        {
            **_DETECTOR,
            "ap": (DOUBLE, "Average precision; null if the labels cannot support one"),
            "positives": (LONG, "The present labels that it rests on"),
            "depth": (LONG, "How far down the ranking it looks; null for all the way"),
            "method": (TEXT, "test, or cross-validation where there are no test labels"),
            "missing": (TEXT, "What the labels lack, if there is no ap"),
        },
    ),
    "catalogue": Layout(
        "One row per file in the user's catalogue, with that table's own columns",
        {
            **_MEDIA,
            "fingerprint": (TEXT, "Of the file's content, by which the row follows a move"),
            "moved_from": (pa.list_(TEXT), "The file's earlier paths, which the catalogue may use"),
        },
        has_more_columns=True,
    ),
    "lease": Layout("Empty. Its properties say who is writing", {"unused": (TEXT, "Nothing")}),
}
