import json
import shutil

import pandas as pd
import pyarrow.compute as pc
import pytest

from benchmarks.resampled import write_table
from shotindex.app import shelves
from shotindex.app.delta import Snapshot
from tests.app.support import FILM, App, table


def without_film(small, place):
    files = table(place, "files")
    write_table(place, "files", files[files.file_id != small.id_of(FILM)], "overwrite")


def everything(app):
    hits = app.get("search", text="red", limit=500)["hits"]
    return [(hit, app.client.get(hit["picture"]).content) for hit in hits[::5]]


def test_an_empty_place_is_served_until_an_index_appears(small, tmp_path):
    app = App(tmp_path / "index", tmp_path / "cache")
    assert app.get("index")["moments"] == 0
    assert app.names(text="red") == app.names() == app.get("files")["files"] == []
    assert not (tmp_path / "index").exists()
    shutil.copytree(small.index, tmp_path / "index")
    app.keeper.refresh()
    assert FILM in app.names(text="red")


def test_an_unfinished_command_is_not_seen(small, app, place):
    note = place / "lease" / ".began"
    note.parent.mkdir()
    note.write_text(json.dumps(dict(Snapshot.settled(app.keeper.location).versions)))
    without_film(small, place)
    app.keeper.refresh()
    assert FILM in app.names(text="red")
    note.unlink()
    app.keeper.refresh()
    assert FILM not in app.names(text="red")


def test_only_new_data_files_are_copied(small, place, tmp_path, reader, monkeypatch):
    keyframes, is_film = small.archive.keyframes, pc.field("file_id") == small.id_of(FILM)
    write_table(place, "keyframes", [keyframes.filter(~is_film)], "overwrite")
    App(place, tmp_path / "cache")
    write_table(place, "keyframes", [keyframes.filter(is_film)])
    copied, batches = [], shelves.batches
    monkeypatch.setattr(shelves, "batches", lambda *given: copied.append(given) or batches(*given))
    assert everything(App(place, tmp_path / "cache")) == everything(reader)
    assert len(copied) == 1


@pytest.mark.parametrize("harm", ["a kill", "cut short", "deleted"])
def test_a_harmed_cache_is_mended(small, app, place, tmp_path, reader, harm):
    for file in app.keeper.cache.folder.glob("shelves/*/*"):
        if harm == "deleted":
            file.unlink()
        elif file.suffix != ".json":
            file.write_bytes(file.read_bytes() + b"half" if harm == "a kill" else b"")
    write_table(place, "keyframes", [small.archive.keyframes], "append")
    assert everything(App(place, tmp_path / "cache")) == everything(reader)


def test_damage_to_the_index_is_told_and_the_last_state_stays(app, place):
    write_table(place, "files", pd.DataFrame({"media": ["x"]}))
    max(place.glob("files/*.parquet"), key=lambda path: path.stat().st_mtime_ns).write_bytes(b"")
    app.keeper.refresh()
    assert "`shotindex check`" in app.get("state")["problem"]
    assert FILM in app.names(text="red")
