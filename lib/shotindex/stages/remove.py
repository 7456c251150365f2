"""Taking things out of an index."""

from collections.abc import Sequence

import pandas as pd

from shotindex.errors import unknown
from shotindex.formats.patterns import named_media
from shotindex.messages import counted, listed, say
from shotindex.stages import ledger, settle
from shotindex.steps.label_log import Log, at_home
from shotindex.store.identity import footage_prints, identify
from shotindex.store.models import BY_DETECTOR, encoder_ids
from shotindex.store.tables import Tables


def remove_media(tables: Tables, patterns: Sequence[str]) -> None:
    """Take out files, or whole folders of them, with their labels, shots and scores."""
    known, log = tables.fetch("files"), ledger.read_log(tables)
    doomed = sorted(named_media(patterns, known["media"]))
    # Where a copy remains, it inherits the plain id, and with it the shots, scores and labels.
    files = identify(known[~known["media"].isin(doomed)], known)
    footage = ledger.footage_of(tables, known, log.judgments["shot_id"])
    labels = pd.concat(ledger.current_labels(log, footage))
    lost = _given_on(at_home(log.standing, footage), doomed, files)[["given_media", "fingerprint"]]
    events = [
        pd.DataFrame({"media": doomed}),
        lost.dropna().rename(columns={"given_media": "media"}),
    ]
    log = ledger.add_events(tables, log, "remove", pd.concat(events).drop_duplicates())

    settle.list_failures(tables, files)
    tables.replace("files", files)
    settle.settle_files(tables)
    taken = counted(ledger.count_labels(_given_on(labels, doomed, files)), "label")
    say(f"Removed {counted(len(doomed), 'file')} and {taken}: {listed(doomed, 20)}.")
    settle.settle_labels(tables)
    say(f"Their pictures stay on disk until `vacuum`. {_how_to_undo(log)}")


def _given_on(judgments: pd.DataFrame, paths: Sequence[str], kept: pd.DataFrame) -> pd.DataFrame:
    """Those that were given at one of the paths, on footage that none of the `kept` files has."""
    elsewhere = judgments["fingerprint"].isin(footage_prints(kept).dropna())
    return judgments[judgments["given_media"].isin(paths) & ~elsewhere]


def remove_concept(tables: Tables, concept: str) -> None:
    """Take a concept out of every model, and out of the labels."""
    log = ledger.read_log(tables)
    others = (tables.fetch(table, "concept")["concept"] for table in ("models", "names"))
    concepts = set(log.standing["concept"]).union(*others)
    if concept not in concepts:
        raise unknown("concept", concept, concepts)
    n_labels = ledger.count_labels(tables.fetch("labels", where={"concept": [concept]}))
    log = ledger.add_events(tables, log, "remove", pd.DataFrame({"concept": [concept]}))
    settle.finish_removing_concept(tables, log.events[log.events["entry"] == log.next_entry - 1])
    ledger.publish_labels(tables, log)
    say(f"Removed the concept {concept!r} and {counted(n_labels, 'label')}. {_how_to_undo(log)}")


def remove_model(tables: Tables, model: str, concept: str | None) -> None:
    """Take out one concept of a model, or all of it with the codes that no other model uses."""
    models = tables.fetch("models", "model", "concept", "encoders")
    own = models["model"] == model
    if not own.any():
        raise unknown("model", model, set(models["model"]))
    if concept is not None and concept not in set(models["concept"][own]):
        raise unknown("concept", concept, set(models["concept"][own]))
    where = {"model": [model]} | ({} if concept is None else {"concept": [concept]})
    for table in BY_DETECTOR:
        tables.delete(table, where)
    if concept is None:
        unused = encoder_ids(models[own]) - encoder_ids(models[~own])
        tables.delete("features", {"encoder": unused})
    say(f"Removed {' and '.join(f'{key} {name!r}' for key, (name,) in where.items())}.")


def _how_to_undo(log: Log) -> str:
    return f"`shotindex undo {log.next_entry - 1}` takes this back."
