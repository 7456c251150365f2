"""The ingest stage: files, or a table of pictures, become shots and keyframes."""

import heapq
import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import astuple
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from shotindex.batches import Batches, in_runs
from shotindex.errors import InputError
from shotindex.media.locations import local_path
from shotindex.media.records import ShotLists
from shotindex.media.settings import IngestSettings
from shotindex.media.sources import Source, exists, find_sources
from shotindex.messages import counted, remind, say
from shotindex.runtime.progress import tracked
from shotindex.runtime.tasks import map_batches, run_tasks
from shotindex.stages import ledger, settle
from shotindex.stages.publish import publish_scores
from shotindex.stages.replacements import adopt_labels, note_replacements
from shotindex.steps.decoding import DECODED, PRINTS, Job, decode_files, fingerprints
from shotindex.store.identity import OUTCOME, changed, digest, plan_files
from shotindex.store.schemas import TABLES
from shotindex.store.tables import Tables, collect

_SETTINGS = "shotindex.ingest"
_FILE_COST = 50_000  # opening a file costs about as much as decoding this many bytes
_ROUND_COST = 2**30  # per core: a few minutes of work between commits
_LEAST_A_CORE = 2**22  # bytes: a smaller file is soon read by one
_FEW_FILES, _ROUNDS_OF_MANY = 50_000, 50  # each round rewrites the table `files`


def ingest_files(
    tables: Tables,
    sources: Sequence[Source],
    lists: ShotLists,
    changes: Mapping[str, Any],
    retry: bool,
) -> None:
    """Bring the index up to date with these files. Other files are left as they are."""
    known = tables.fetch("files")
    found = _listing(sources)
    can_retry = known["media"].isin(found["media"]) & _can_read(known, lists)
    again = set(known["media"][can_retry & (known["temporary"].eq(True) | retry)])
    seen = _fingerprinted(tables, changed(found, known)).assign(in_table=False)
    files = _plan(tables, known, seen, lists, again)
    settings = settings_with(tables, changes)

    def decode(part: pd.DataFrame) -> DataFrame:
        bytes_a_core = max(part["bytes"].sum() / tables.slots, _LEAST_A_CORE)

        def job(file: Any) -> Job:
            shots, cores = lists.get(file.media), file.bytes / bytes_a_core
            return Job(file.file_id, file.content_id, file.media, shots, cores=cores)

        shares = [list(map(job, share)) for share in _shares(part, 4 * tables.slots)]
        work = partial(decode_files, settings=settings)
        return run_tasks(tables.spark, shares, work, DECODED)

    can_read = _can_read(files, lists)
    # A file that was not named is pending if a run was killed, or a new copy has taken its id.
    others = files[files["status"].eq("pending") & ~files["media"].isin(found["media"])]
    can_read[others.index] &= np.array(list(map(_is_as_listed, others.itertuples())), bool)
    _follow_labels(tables, known, _read(tables, files, can_read, decode))


def awaits_storage(tables: Tables, sources: Sequence[Source]) -> bool:
    """Whether an ingest of these files would try any again, though none has changed."""
    files = tables.fetch("files")
    is_due = files["status"].eq("pending") | files["temporary"].eq(True)
    return bool(is_due.any()) or not changed(_listing(sources), files).empty


def _listing(sources: Sequence[Source]) -> pd.DataFrame:
    return pd.DataFrame(map(vars, sources), columns=["media", "bytes", "modified"])


def _can_read(files: pd.DataFrame, lists: ShotLists) -> pd.Series:
    """A file that was cut by a shot list is not read again without it."""
    return files["shot_list"].eq("") | files["media"].isin(lists.keys())


def _fingerprinted(tables: Tables, files: pd.DataFrame) -> pd.DataFrame:
    prints = [PRINTS.empty_table().to_pandas()]
    for part in tracked(tables.spark, "Fingerprinting", in_rounds(files, 20 * tables.slots)):
        shares = [[each.media for each in share] for share in _shares(part, tables.slots)]
        hashed = run_tasks(tables.spark, shares, fingerprints, PRINTS)
        prints.append(collect(hashed))
    return files.merge(pd.concat(prints))


def _is_as_listed(file: Any) -> bool:
    listed = Source(file.media, file.bytes, file.modified)
    return exists(file.media) and find_sources([file.media]) == [listed]


def ingest_table(
    tables: Tables, pictures: DataFrame, changes: Mapping[str, Any], retry: bool
) -> None:
    """Each row is a still: its name in `media` or `path`, its bytes in `image` or `content`."""
    pictures = _picture_columns(pictures)
    hashed = F.substring(F.sha2("image", 256), 1, 20).alias("fingerprint")
    found = collect(pictures.select("media", F.length("image").alias("bytes"), hashed))
    wrong = found["media"][found["media"].duplicated() | found["media"].isna()]
    if len(wrong):
        raise InputError(
            f"The table of pictures has a missing or repeated name: {wrong.iloc[0]!r}."
        )
    found = found.assign(modified=found["fingerprint"], opened=True, in_table=True, reason=None)
    known = tables.fetch("files")
    files = _plan(tables, known, changed(found, known), {}, set(found["media"]) if retry else set())
    settings = settings_with(tables, changes)

    def work(batches: Batches) -> Batches:
        rows = (row for batch in batches for row in batch.to_pylist())
        jobs = (Job(**row) for row in rows)
        return decode_files(jobs, settings)

    def decode(part: pd.DataFrame) -> DataFrame:
        wanted = pictures.join(
            F.broadcast(tables.frame(part[["file_id", "content_id", "media"]])), "media"
        )
        wanted = wanted.withColumnRenamed("image", "content")
        return map_batches(wanted.repartition(4 * tables.slots), work, DECODED)

    _follow_labels(tables, known, _read(tables, files, files["media"].isin(found["media"]), decode))


def stored_settings(tables: Tables) -> dict[str, Any]:
    return dict(json.loads(tables.properties("files").get(_SETTINGS, "{}")))


def settings_with(tables: Tables, changes: Mapping[str, Any]) -> IngestSettings:
    """The index remembers its settings, so that nightly runs need not repeat them."""
    stored = stored_settings(tables)
    settings = IngestSettings(**stored | dict(changes))
    if settings != IngestSettings(**stored):
        tables.set_properties("files", {_SETTINGS: settings.model_dump_json(exclude_unset=True)})
        say(f"The ingest settings apply to files read from now on: {', '.join(changes)}.")
    return settings


def _plan(
    tables: Tables,
    known: pd.DataFrame,
    seen: pd.DataFrame,
    lists: ShotLists,
    retry: set[str],
) -> pd.DataFrame:
    """Record what is to be done before doing it, so that a killed run's successor knows."""
    in_table = set(known["media"][known["in_table"].astype(bool)])
    hashes = {media: digest(list(map(astuple, shots)), 8) for media, shots in lists.items()}
    files = plan_files(known, seen, hashes, lambda media: media in in_table or exists(media))
    unopened = files["media"][~files["opened"].astype(bool) & ~files["media"].isin(seen["media"])]
    files = files.drop([at for at, media in unopened.items() if _lists_as_folder(media)])
    _refuse_taken_ids(tables, lists, files)
    opened = files["opened"].astype(bool)
    for media in seen["media"][seen["reason"].notna() & seen["media"].isin(files["media"][opened])]:
        say(f"{media} cannot be opened today. It keeps its shots.")
    failed = files["status"].isin(("failed", "partial")) & opened
    files.loc[failed & files["media"].isin(retry), "status"] = "pending"
    if _differ(files, known):
        note_replacements(tables, known, files)
        tables.replace("files", files)
        settle.settle_files(tables)
    return files


def _lists_as_folder(media: str) -> bool:
    """A folder that once could not be listed stood in `files` for all that it holds."""
    path = local_path(media)
    return bool(path and path.is_dir() and os.access(path, os.R_OK | os.X_OK))


def _differ(files: pd.DataFrame, known: pd.DataFrame) -> bool:
    state = ["media", "file_id", "modified", "bytes", "status"]
    return sorted(files[state].values.tolist()) != sorted(known[state].values.tolist())


def _read(
    tables: Tables,
    files: pd.DataFrame,
    readable: pd.Series,
    decode: Callable[[pd.DataFrame], DataFrame],
) -> pd.DataFrame:
    """Returns `files` as it then is, with the column `just_read`."""
    due = files["status"].eq("pending") & readable
    pending, files = files[due], files.assign(just_read=due).set_index("file_id", drop=False)
    least = max((len(files) - _FEW_FILES) // _ROUNDS_OF_MANY, 1)
    for part in tracked(tables.spark, "Reading", in_rounds(pending, tables.slots, least)):
        with tables.scratch.holding(decode(part)) as decoded:
            ended = _store(tables, decoded)
        told = ["status", "reason", "temporary"]
        files[told] = files[told].astype(object)
        files.loc[ended["file_id"], told] = ended[told].values
    settle.list_failures(tables, files)
    _say_outcomes(len(pending), files)
    return files


def _store(tables: Tables, decoded: DataFrame) -> pd.DataFrame:
    """Put rows of `DECODED` into their tables, `files` last. Returns the files' outcomes."""
    shots, moments, keyframes, large, outcomes = (
        decoded.where(F.col("table") == table)
        for table in ("shots", "moments", "keyframes", "large_keyframes", "files")
    )
    tables.append("shots", shots.coalesce(1))
    tables.append("moments", moments.coalesce(1))
    ids = F.broadcast(shots.select("file_id", "shot", "shot_id"))
    tables.append("keyframes", keyframes.drop("shot_id").join(ids, ["file_id", "shot"]))
    if stored_settings(tables).get("large"):
        tables.append("large_keyframes", large.drop("shot_id").join(ids, ["file_id", "shot"]))
    ended = collect(outcomes.select("file_id", *OUTCOME))
    ended["ingested_at"] = pd.Timestamp.now("UTC")
    tables.merge("files", ended, ["file_id"])
    return ended


def _say_outcomes(n_read: int, files: pd.DataFrame) -> None:
    counts = ", ".join(f"{n:,} {status}" for status, n in files["status"].value_counts().items())
    say(f"Read {counted(n_read, 'file')}.")
    remind(f"The index has {counted(len(files), 'file')}: {counts}.")
    if files["status"].eq("pending").any():
        say(
            "Pending files wait for the next `ingest` that names them, with their shot list if any."
        )
    if files["status"].isin(("failed", "partial")).any():
        remind("The table `failures` says why. `ingest --retry` reads those files again.")
    if n_temporary := files["temporary"].eq(True).sum():
        say(f"Storage failed under {counted(n_temporary, 'file')}. The next run tries again.")


def _follow_labels(tables: Tables, known: pd.DataFrame, files: pd.DataFrame) -> None:
    if tables.exists("judgments") and (files["just_read"].any() or _differ(files, known)):
        log = adopt_labels(tables, set(files["media"][files["just_read"]]))
        if ledger.publish_labels(tables, log):
            publish_scores(tables)


def in_rounds(files: pd.DataFrame, cores: int, least: int = 1) -> list[pd.DataFrame]:
    """Largest files first, in rounds that keep every core busy and bound what a kill can cost.

    least: how many files a round should have, however large they are.
    """
    files, size = files.sort_values("bytes", ascending=False, kind="stable"), _ROUND_COST * cores
    cost = np.minimum(files["bytes"] + _FILE_COST, min(_ROUND_COST // 4, size // least))
    return in_runs(files, cost, size)


def _shares(files: pd.DataFrame, n_tasks: int) -> list[list[Any]]:
    """Deal files' rows, which come largest first, to whichever task has least so far."""
    shares: list[list[Any]] = [[] for _ in range(min(n_tasks, len(files)))]
    loads = [(0, task) for task in range(len(shares))]
    for file in files.itertuples():
        load, task = loads[0]
        heapq.heapreplace(loads, (load + file.bytes + _FILE_COST, task))
        shares[task].append(file)
    return shares


def _picture_columns(pictures: DataFrame) -> DataFrame:
    types = {name.lower(): kind for name, kind in pictures.dtypes}
    name = next((each for each in ("media", "path", "shot_id", "id") if each in types), None)
    image = next((each for each in ("image", "content") if types.get(each) == "binary"), None)
    if not name or not image:
        raise InputError(
            "A table of pictures needs a column named media or path, and a binary one named image "
            f"or content. This one has: {', '.join(types)}."
        )
    content = F.coalesce(image, F.lit(b""))
    return pictures.select(F.col(name).cast("string").alias("media"), content.alias("image"))


def _refuse_taken_ids(tables: Tables, lists: ShotLists, files: pd.DataFrame) -> None:
    """files: as they are about to be."""
    rows = [
        (each.shot_id, media) for media, shots in lists.items() for each in shots if each.shot_id
    ]
    if rows and tables.exists("shots"):
        listed = tables.frame(pd.DataFrame(rows, columns=["shot_id", "listed"]))
        others = files[~files["media"].isin(lists.keys())][["file_id", "media"]]
        taken = tables.read("shots").drop("media").join(listed, "shot_id")
        if row := taken.join(tables.frame(others, TABLES["files"].arrow), "file_id").first():
            raise InputError(
                f"The shot list gives {row.listed} the id {row.shot_id!r}, which a shot of "
                f"{row.media} has. Change the id, or remove that file from the index."
            )
