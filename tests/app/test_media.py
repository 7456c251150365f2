import io
import zipfile

import av
import pandas as pd
import pytest

from benchmarks.resampled import write_table
from tests.app.support import FILM, HOSTILE, App, table
from tests.media.test_sources import bucket  # noqa: F401


def move_source(place, file_id, media):
    files = table(place, "files")
    files.loc[files.file_id == file_id, "media"] = media
    write_table(place, "files", files, "overwrite")


def test_a_source_that_browsers_play_is_served_in_ranges(small, reader):
    path, content = f"/media/{small.id_of(FILM)}/source", (small.media / FILM).read_bytes()
    assert reader.client.get(path).content == content
    for asked, part in {
        "5-9": content[5:10],
        "-7": content[-7:],
        "3-999999999": content[3:],
    }.items():
        response = reader.client.get(path, headers={"range": f"bytes={asked}"})
        assert (response.status_code, response.content) == (206, part)
    assert reader.client.get(path, headers={"range": "bytes=999999999-"}).status_code == 416


@pytest.mark.parametrize("headers", [{}, {"range": "bytes=0-99999999"}])
def test_any_other_is_cut_into_clips_with_sound(small, app, headers):
    tape = small.id_of("video/tape.mxf")
    assert app.get(f"files/{tape}")["playback"] == {"how": "clips"}
    for _ in ("made", "kept"):
        clip = app.client.get(f"/media/{tape}/clip?start=1&end=2", headers=headers).content
        with av.open(io.BytesIO(clip)) as container:
            assert [each.cctx.name for each in container.streams] == ["h264", "aac"]
            assert len(list(container.decode(video=0))) == 25
    assert app.client.get(f"/media/{tape}/clip?start=0&end=61").status_code == 400


@pytest.mark.parametrize(("content", "words"), [(None, "cannot be opened"), (b"x", "has changed")])
def test_a_lost_source_still_has_keyframes_and_says_why(
    small, app, place, tmp_path, content, words
):
    film = small.id_of(FILM)
    if content:
        (tmp_path / "film.mp4").write_bytes(content)
    move_source(place, film, str(tmp_path / "film.mp4"))
    app.keeper.refresh()
    playback = app.get(f"files/{film}")["playback"]
    assert playback["how"] == "keyframes"
    assert words in playback["reason"]
    assert words in app.client.get(f"/media/{film}/clip?start=0&end=1").json()["error"]
    assert app.client.get(f"/media/{film}/picture?t=3").status_code == 200


@pytest.mark.slow
def test_index_sources_and_inbox_may_be_on_s3(small, place, tmp_path, bucket):  # noqa: F811
    film, content = small.id_of(FILM), (small.media / FILM).read_bytes()
    move_source(place, film, "s3://tapes/film.mp4")
    files = {f"index/{each.relative_to(place)}": each for each in place.rglob("*.*")}
    for key, path in (files | {"film.mp4": small.media / FILM}).items():
        with bucket.open_output_stream(f"tapes/{key}") as stream:
            stream.write(path.read_bytes())
    app = App("s3://tapes/index", tmp_path / "remote")
    (hit, *_) = app.get("search", text="red", file=film)["hits"]
    part = app.client.get(f"/media/{film}/source", headers={"range": "bytes=5-9"})
    assert part.content == content[5:10]
    assert b"ftyp" in app.client.get(hit["clip"]).content[:12]
    app.judge(hit, True)
    assert len(App("s3://tapes/index", tmp_path / "remote").labels()) == 1


def test_a_selection_and_a_concept_are_taken_away(small, app):
    def export(kind, **what):
        response = app.client.post("/api/exports", json={"format": kind, "name": "../x", **what})
        assert response.status_code == 200, response.text
        return response

    hits = sorted(app.get("search", file=small.id_of(FILM))["hits"], key=lambda hit: hit["start_s"])
    rows = pd.read_csv(io.BytesIO(export("csv", hits=hits[::-2]).content))
    assert rows.values.tolist() == [[str(small.media / FILM), start, start + 2] for start in (6, 2)]
    assert len(zipfile.ZipFile(io.BytesIO(export("mp4", hits=hits[:2]).content)).namelist()) == 2
    assert "00:00:01:00 00:00:05:00" in export("edl", hits=hits[1:2], handles_s=1).text

    for hit in (hits[0], hits[1], hits[3]):
        app.judge(hit, True, f"={HOSTILE}")
    rows = pd.read_csv(io.BytesIO(export("csv", filters=[["concept", f"={HOSTILE}"]]).content))
    assert rows[["start_s", "end_s"]].values.tolist() == [[0, 4], [6, 8]]
    assert set(rows.concept) == {f"'={HOSTILE}"}
    assert not list(app.keeper.cache.folder.glob("export-*"))
