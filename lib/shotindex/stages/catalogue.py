"""The catalogue stage: storing the user's table about files, and keeping it with those files."""

import pandas as pd
import pyarrow as pa
from pyspark.sql import functions as F

from shotindex.errors import InputError
from shotindex.formats.catalogue import Catalogue, match_catalogue
from shotindex.messages import counted, listed, say
from shotindex.runtime.versions import from_arrow
from shotindex.steps.catalogue import homes
from shotindex.store.identity import footage_prints
from shotindex.store.schemas import TABLES, TEXT
from shotindex.store.tables import Tables, as_table

_OURS = TABLES["catalogue"].arrow


def store_catalogue(tables: Tables, catalogue: Catalogue) -> None:
    """It takes the place of the last one."""
    if tables.is_foreign("catalogue"):
        raise InputError(
            f"{tables.location} has a folder or table of your own named 'catalogue'. Move it away."
        )
    prints, old = footage_prints(tables.fetch("files")), _stored(tables)
    moves = old[["moved_from", "media"]].explode("moved_from").dropna()
    rows = match_catalogue(catalogue, prints.index, dict(moves.values))
    ours = rows.select(["media"]).to_pandas().merge(old[["media", "moved_from"]], how="left")
    ours = as_table(ours.assign(fingerprint=ours["media"].map(prints)), _OURS)
    for name in ("fingerprint", "moved_from"):
        rows = rows.append_column(name, ours[name])
    frame = from_arrow(tables.spark, rows.combine_chunks()).coalesce(1)
    tables.replace("catalogue", frame, reshape=True)

    kinds = [f"{name} ({kind})" for name, kind in frame.dtypes if name not in _OURS.names]
    say(f"The catalogue describes {len(rows):,} of {counted(len(prints), 'file')}.")
    say(f"Its columns are media, {listed(kinds, 40)}.")
    if dropped := sorted(set(old["media"]) - set(rows["media"].to_pylist())):
        say(f"It replaces the last one, which also had {listed(dropped)}.")


def follow_files(tables: Tables) -> None:
    """Rows move with their files, and go with them."""
    if (old := _stored(tables)).empty:
        return
    prints = footage_prints(tables.fetch("files"))
    now = homes(old, prints)
    fingerprint = now.map(prints.dropna()).combine_first(old["fingerprint"])
    if now.equals(old["media"]) and fingerprint.fillna("").equals(old["fingerprint"].fillna("")):
        return
    earlier = [
        [*(() if paths is None else paths), *([was] if was != media else ())] or None
        for paths, was, media in zip(old["moved_from"], old["media"], now, strict=True)
    ]
    changes = pd.DataFrame({"media": now, "fingerprint": fingerprint, "moved_from": earlier})
    changes = changes.assign(_was=old["media"])[now.notna()]  # no field's name begins with _
    changed = tables.frame(changes, _OURS.append(pa.field("_was", TEXT)))
    rows = tables.read("catalogue").withColumnRenamed("media", "_was").drop(*_OURS.names)
    tables.replace("catalogue", rows.join(F.broadcast(changed), "_was").drop("_was"))
    if gone := list(old["media"][now.isna()]):
        say(f"The catalogue no longer has {listed(gone)}.")


def _stored(tables: Tables) -> pd.DataFrame:
    """Our columns of it. A table of that name may also be the user's own."""
    is_ours = tables.exists("catalogue") and {*_OURS.names} <= {*tables.read("catalogue").columns}
    return tables.fetch("catalogue", *_OURS.names) if is_ours else _OURS.empty_table().to_pandas()
