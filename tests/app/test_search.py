import pytest
from deltalake import DeltaTable

from shotindex.detectors.records import read_keyframes
from shotindex.encoders.siglip import embed_text
from shotindex.focuses.base import whole_features
from shotindex.media.frame import Frame, to_jpeg
from shotindex.steps.moments import keyframes_of
from tests.app.support import FILM, HOSTILE, is_red, scene


def test_words_rank_moments_by_their_best_keyframe(small, reader):
    keyframes, query = (
        keyframes_of(small.archive.moments),
        embed_text(small.encoders["siglip"], "red"),
    )
    loaded = (
        each
        for batch in small.archive.batches(keyframes)
        for each in read_keyframes(batch, small.encoders)
    )
    keyframes["score"] = [whole_features(each, "siglip")[0] @ query for each in loaded]
    best = keyframes.groupby(["file_id", "start_s"]).score.max()

    hits = reader.get("search", text="red", limit=20)["hits"]
    scores = [hit["score"] for hit in hits]
    assert scores == pytest.approx(best.nlargest(20).tolist(), abs=2e-3)
    assert scores == pytest.approx([best[hit["file"], hit["start_s"]] for hit in hits], abs=2e-3)
    assert {"media", "start_s", "end_s", "score", "picture", "clip"} <= hits[0].keys()


def test_each_picture_is_its_own_keyframe(small, reader):
    rows = small.archive.keyframes.to_pandas().set_index(["file_id", "time_s"])
    for hit in reader.get("search", limit=500)["hits"]:
        assert reader.client.get(hit["picture"]).content == rows.image[hit["file"], hit["time_s"]]


def test_a_moment_a_region_and_an_upload_find_their_like(small, reader):
    name = "2019/red-0.jpg"
    assert reader.names(like=small.id_of(name))[0] == name
    upload = reader.client.post("/api/pictures", content=to_jpeg(scene(999, red=True))).json()
    assert all(map(is_red, reader.get("search", **upload, limit=5)["hits"]))

    part = Frame((small.media / name).read_bytes()).rgb[16:, :48]
    upload = reader.client.post("/api/pictures", content=to_jpeg(part, 98)).json()
    by_region = reader.names(like=small.id_of(name), box="0,0.25,0.5,1")
    assert by_region == reader.names(**upload) != reader.names(like=small.id_of(name))


@pytest.mark.parametrize(
    ("filters", "count", "part"),
    [
        ({"folder": "2020"}, 30, "2020/"),
        ({"folder": "202"}, 0, ""),
        ({"is.rights": "cleared", "folder": "2019"}, 10, "2019/red"),
        ({"from.shot_on": "2020"}, 30, "2020/"),
        ({"to.shot_on": "2019"}, 30, "2019/"),
        ({"from.reel": "9", "to.reel": "10"}, 2, "2019/"),
        ({"has.title": f"{HOSTILE.upper()} 59"}, 1, "2020/"),
        ({"is.rights": "x' OR '1'='1"}, 0, ""),
    ],
)
def test_filters_come_before_the_cut(reader, filters, count, part):
    names = reader.names(text="red", **filters)
    assert len(names) == count
    assert all(part in name for name in names)
    assert reader.names(text="red", limit=2, **filters) == names[:2]


@pytest.mark.parametrize(
    ("asked", "status", "words"),
    [
        ({"text": "?"}, 400, "no words"),
        ({"text": "red " * 50}, 400, "Shorten it"),
        ({"text": "red", "limit": 0}, 400, "limit"),
        ({"text": "red", "like": "x"}, 400, "only one"),
        ({"is.right": "x"}, 400, "Did you mean 'rights'"),
        ({"from.reel": "x"}, 400, "holds numbers"),
        ({"concept": "x"}, 400, "no concept"),
        ({"like": "x", "box": "0.5,0,0.5,1"}, 400, "area"),
        ({"like": "x"}, 404, "no such file"),
        ({"picture": "../.lock"}, 404, "no longer kept"),
    ],
)
def test_a_bad_search_is_explained(reader, asked, status, words):
    response = reader.client.get("/api/search", params=asked)
    assert response.status_code == status
    assert words in response.json()["error"]


def test_the_library_says_what_it_holds_and_what_failed(reader):
    index = reader.get("index")
    assert index["files"] == {"indexed": 62, "failed": 1, "skipped": 1}
    assert index["folders"] == ["2019", "2020", "video"]
    assert [field["kind"] for field in index["fields"]] == ["text", "choice", "date", "number"]
    (failed,) = reader.get("files", status="failed")["files"]
    assert failed["name"] == "video/broken.mp4"
    assert "cannot be opened" in failed["reason"]
    assert [each["name"] for each in reader.get("files", name="ONERROR")["files"]] == [FILM]


@pytest.mark.slow
def test_the_first_search_by_words_has_the_archive_encoded(app, place, reader, tmp_path):
    text = app.keeper.view().library.text.recipe.first_id
    plain = (place / "features").rename(tmp_path / "features")  # delta-rs trips on the odd path
    DeltaTable(plain).delete(f"encoder = '{text}'")
    plain.rename(place / "features")
    app.keeper.refresh()
    early = app.get("search", text="red", wait=False)
    assert (early["hits"], early["unsearched"]) == ([], early["among"])
    assert app.names(text="red") == reader.names(text="red")
    assert [job["state"] for job in app.get("state")["jobs"]] == ["done"]
