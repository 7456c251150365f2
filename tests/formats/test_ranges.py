from pathlib import Path

import opentimelineio as otio
import pandas as pd
import pytest

from shotindex.errors import InputError, ShotIndexError
from shotindex.formats.exports.ranges import OF_FILES, export_ranges
from shotindex.formats.exports.reels import reel_names
from tests.media.numbered import numbered, numbers


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sources")
    tags = {"timecode": "10:00:00:00", "reel_name": "TAPE 0042"}
    tape = numbered(folder / "the news #1.mov", seconds=4, tags=tags)
    mute = numbered(folder / "mute.mp4", sound=None, seconds=4, rate=15)
    rows = [
        (str(tape), 25.0, "10:00:00:00", 4.0, tape.stat().st_size),
        (str(mute), 15.0, None, 4.0, mute.stat().st_size),
        (str(folder / "gone.mp4"), 25.0, None, 4.0, 1),
        (str(folder / "broken.mp4"), None, None, None, 1),
    ]
    return pd.DataFrame(rows, columns=OF_FILES)


def ranges(files, *rows):
    rows = [(files["media"].get(file, file), start, end) for file, start, end in rows]
    return pd.DataFrame(rows, columns=["media", "start_s", "end_s"])


def test_a_timeline_has_sound_handles_and_source_timecode(files, tmp_path):
    chosen = ranges(files, (1, 0.0, 1.0), (0, 2.0, 3.6)).assign(concept="bus", probability=0.93)
    (path,) = export_ranges("otio", chosen, files, tmp_path, handles_s=1)
    timeline = otio.adapters.read_from_file(str(path))
    (picture,), (sound,) = timeline.video_tracks(), timeline.audio_tracks()
    mute, tape = picture
    assert path.name == "bus.otio"
    assert mute.duration() == otio.opentime.RationalTime(30, 15)
    assert tape.source_range.start_time.to_timecode() == "10:00:01:00"
    assert tape.source_range.end_time_exclusive() == tape.available_range().end_time_exclusive()
    assert tape.media_reference.target_url.endswith("/the%20news%20%231.mov")
    assert tape.markers[0].name == "bus (93%)"
    assert tape.markers[0].marked_range.start_time.to_timecode() == "10:00:02:00"
    assert isinstance(sound[0], otio.schema.Gap)
    assert sound[1].range_in_parent() == tape.range_in_parent()
    assert sound[1].source_range == tape.source_range


def test_an_edit_list_names_its_reels(files, tmp_path):
    chosen = ranges(files, (0, 2, 3), (2, -1, 9))
    (path,) = export_ranges("edl", chosen, files, tmp_path, handles_s=0.2)
    tape, gone = otio.adapters.read_from_file(str(path), rate=25).find_clips()
    assert path.name == "selection.edl"
    assert [each.metadata["cmx_3600"]["reel"] for each in (tape, gone)] == ["TAPE_0042", "GONE"]
    assert tape.source_range.start_time.to_timecode() == "10:00:01:20"
    assert [tape.duration().value, gone.duration().value] == [35, 100]


def test_reels_that_are_made_from_names_are_short_and_differ():
    names = ["a/news.mp4", "b/news.mp4", "Évening news 0012.ts", "bl.mov", "新闻.mp4", "t.mxf"]
    reels = reel_names(dict.fromkeys(names) | {"x.mxf": "T", "y.mxf": "T"})
    assert [reels[name] for name in names] == ["NEWS", "NEWS_2", "EVEN0012", "BL_3", "REEL", "T_4"]
    assert reels["x.mxf"] == reels["y.mxf"] == "T"


def test_a_missing_source_costs_only_its_own_clip(files, tmp_path):
    chosen = ranges(files, (2, 0, 1), (0, 2, 2.2)).assign(concept="../bus")
    clip, not_cut = export_ranges("mp4", chosen, files, tmp_path, handles_s=0.04)
    assert sorted(tmp_path.iterdir()) == [clip, not_cut]
    assert clip.name == "002__._bus_the news #1_00h00m02s.mp4"
    assert numbers(str(clip)) == list(range(49, 56))
    assert "gone.mp4,0,1,It cannot be opened" in not_cut.read_text()
    with pytest.raises(ShotIndexError, match=r"No clip could be cut.*gone\.mp4"):
        export_ranges("mp4", chosen[:1], files, tmp_path)


def test_a_clip_never_replaces_its_source(files):
    with pytest.raises(InputError, match="is the source"):
        export_ranges("mp4", ranges(files, (1, 0, 1)), files, Path(files["media"][1]))


@pytest.mark.parametrize(
    ("row", "fault"),
    [
        (("/etc/other.mp4", 0, 1), "not a file of this index"),
        ((3, 0, 1), "could not be read"),
        ((0, None, 1), "needs numbers"),
        ((0, "soon", 1), "needs numbers"),
        ((0, 2, 1), "ends before it starts"),
        ((0, 4, 5), "outside the file"),
    ],
)
def test_a_faulty_range_is_named_before_anything_is_written(files, tmp_path, row, fault):
    with pytest.raises(InputError, match=f"Row 2 .* {fault}"):
        export_ranges("mp4", ranges(files, (0, 0, 1), row), files, tmp_path)
    assert not list(tmp_path.iterdir())
