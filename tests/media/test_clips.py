import io
from fractions import Fraction
from types import SimpleNamespace

import av
import numpy as np
import pytest
from PIL import Image

from shotindex.media.clips import stream_clip, write_clip
from shotindex.media.cuts import Cut
from shotindex.media.outcomes import UnreadableError
from shotindex.media.playback import Playback, Seen
from shotindex.media.video import Video
from shotindex.query import judging
from tests.media.clips import QUARTERS, card, encode, quarters
from tests.media.numbered import beeps, numbered, numbers, sound_of
from tests.media.test_sources import bucket  # noqa: F401

KINDS = {
    "a.mp4": {},
    "a.mxf": {"codec": "mpeg2video", "sound": "pcm_s16le", "layouts": ["mono", "mono"]},
    "a.mkv": {"rate": Fraction(30000, 1001), "sound": "flac"},
    "a.ts": {"sound": "mp2"},
    "a.mpg": {"codec": "mpeg2video", "sound": "mp2"},
    "a.avi": {"codec": "mpeg4", "sound": "pcm_s16le", "options": {"g": "20"}},
    "b.avi": {"sound": None},
    "a.mov": {"codec": "prores", "sound": "pcm_s24le", "pixels": "yuv422p10le", "options": {}},
    "a.h264": {"sound": None},
}


def shown(path):
    """Each frame as ingest times it, by decoding all of the file."""
    with path.open("rb") as file:
        return [(each.start_s, each.end_s) for each in Video(file, lambda: None)]


def cut_to(cut, folder):
    write_clip(cut, folder / "clip.mp4")
    return str(folder / "clip.mp4")


def frames_of(path):
    with av.open(path) as container:
        return list(container.decode(video=0))


@pytest.mark.parametrize(
    "name", ["a.mp4", "a.mxf", *(pytest.param(n, marks=pytest.mark.slow) for n in [*KINDS][2:])]
)
def test_a_clip_holds_the_frames_that_ingest_timed_and_their_sound(tmp_path, name):
    path = numbered(tmp_path / name, **KINDS[name])
    times = shown(path)
    for first, last in [(0, 0), (59, 61), (80, 112), (len(times) - 3, len(times) - 1)]:
        cut = Cut(str(path), times[first][0], times[last][1], times[-1][1])
        clip, streamed = cut_to(cut, tmp_path), b"".join(stream_clip(cut))
        assert numbers(clip) == numbers(io.BytesIO(streamed)) == list(range(first, last + 1))
        with av.open(clip) as container:
            codecs = [stream.cctx.name for stream in container.streams]
            assert container.duration / 1e6 == pytest.approx(cut.end_s - cut.start_s, abs=0.003)
        assert codecs == ["h264", "aac"][: 2 if KINDS[name].get("sound", True) else 1]
        if first == 80 and "aac" in codecs:
            expected = [
                second - cut.start_s for second in range(6) if cut.start_s < second < cut.end_s
            ]
            assert beeps(clip) == pytest.approx(expected, abs=0.015)
            assert beeps(io.BytesIO(streamed)) == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize("name", ["a.mp4", "a.ts", "a.mpg", "a.mxf", "a.avi"])
def test_a_late_clip_is_reached_by_seeking(tmp_path, name):
    path = numbered(tmp_path / name, **KINDS[name])
    with path.open("rb") as file:
        for hurried in (True, False):
            events = Playback(file, 5.5, 6.0, hurried)
            assert 1 < next(each for each in events if isinstance(each, Seen)).start_s <= 5.5


def test_a_spliced_broadcast_is_cut_across_its_splice(tmp_path):
    parts = [numbered(tmp_path / f"{n}.ts", sound="mp2", seconds=3, first=75 * n) for n in (0, 1)]
    path = tmp_path / "joined.ts"
    path.write_bytes(b"".join(part.read_bytes() for part in parts))
    clip = cut_to(Cut(str(path), 2.4, 4.4, 6.0), tmp_path)
    assert numbers(clip) == list(range(60, 110))
    assert beeps(clip)[-1] == pytest.approx(1.6, abs=0.05)


def test_a_splice_that_repeats_one_time_shifts_no_frame(tmp_path):
    same = {"codec": "mpeg2video", "sound": None, "seconds": 3, "options": {"g": "10"}}
    parts = [numbered(tmp_path / f"{n}.ts", first=75 * n, clock=5 + 74 * n, **same) for n in (0, 1)]
    path = tmp_path / "joined.ts"
    path.write_bytes(b"".join(part.read_bytes() for part in parts))
    assert numbers(cut_to(Cut(str(path), 5, 5.2, shown(path)[-1][1]), tmp_path)) == [
        *range(125, 130)
    ]


@pytest.mark.slow
def test_every_frame_of_a_program_stream_is_found(tmp_path):
    path = numbered(tmp_path / "a.mpg", "mpeg2video", None, seconds=4, options={"g": "12"})
    for number in range(30, 100):
        cut = Cut(str(path), number / 25, (number + 1) / 25, 4.0)
        assert numbers(io.BytesIO(b"".join(stream_clip(cut)))) == [number]


def test_two_mono_tracks_become_left_and_right(tmp_path):
    path = numbered(tmp_path / "a.mxf", seconds=2, **KINDS["a.mxf"])
    left, right = sound_of(cut_to(Cut(str(path), 0.5, 1.5), tmp_path))[0].std(axis=1)
    assert left == pytest.approx(2 * right, rel=0.05)


def test_a_turned_anamorphic_source_comes_out_upright_in_its_own_colours(tmp_path):
    path = encode(
        tmp_path / "a.mov",
        [card()] * 3,
        sample_aspect_ratio=Fraction(2),
        setup=lambda stream: stream.set_display_rotation(90),
    )
    frame = frames_of(cut_to(Cut(str(path), 0, 0.12), tmp_path))[0]
    assert (frame.width, frame.height) == (64, 192)
    assert np.abs(quarters(frame.to_ndarray(format="rgb24")) - np.rot90(QUARTERS)).max() < 8


def test_fields_are_not_left_combed(tmp_path):
    woven = [np.zeros((64, 96, 3), np.uint8) for _ in range(5)]
    for number, rgb in enumerate(woven):
        rgb[0::2, 16 * number :][:, :8] = rgb[1::2, 16 * number + 8 :][:, :8] = 255
    path = encode(tmp_path / "a.ts", woven, flags=av.codec.context.Flags.interlaced_dct)
    frames = frames_of(cut_to(Cut(str(path), 0, 0.2), tmp_path))
    grey = frames[2].to_ndarray(format="gray").astype(int)
    assert len(frames) == 5
    assert np.abs(np.diff(grey[8:-8], axis=0)).mean() < 3


def test_a_slide_is_shown_only_as_long_as_the_cut(tmp_path):
    path = encode(tmp_path / "a.mkv", [card()] * 3, times_ms=[0, 10_000, 20_000])
    with av.open(cut_to(Cut(str(path), 8, 13), tmp_path)) as container:
        assert container.duration == 5_000_000
        assert [frame.time for frame in container.decode(video=0)] == [0, 2]


def test_a_still_is_held(tmp_path):
    Image.fromarray(card()[:63, :95]).save(tmp_path / "a.png")
    frames = frames_of(cut_to(Cut(str(tmp_path / "a.png"), 0, 0, 0).with_handles(3), tmp_path))
    assert len(frames) == 50
    assert np.abs(quarters(frames[-1].to_ndarray(format="rgb24")) - QUARTERS).max() < 8


def test_a_calm_moment_gets_more_frames_from_its_source(tmp_path):
    path = numbered(tmp_path / "a.mp4", sound=None)
    moment = SimpleNamespace(media=str(path), start_s=2.0, end_s=5.0, duration_s=6.0, bytes=None)
    frames = {3.2: b"best"}
    judging._fill(frames, moment)
    first, best, last = judging._spread(frames, 3.2, 5)
    assert [numbers(io.BytesIO(first)), best, numbers(io.BytesIO(last))] == [[62], b"best", [112]]
    assert judging._spread(frames, 3.2, 2) == [b"best", last]

    path.unlink()
    judging._fill(frames := {3.2: b"best"}, moment)
    assert frames == {3.2: b"best"}


def test_handles_stop_at_the_ends_of_the_file():
    assert Cut("a", 1, 5, 6).with_handles(2) == Cut("a", 0, 6, 6)


def test_a_source_that_cannot_give_the_clip_says_why(tmp_path):
    path = str(numbered(tmp_path / "a.mp4", seconds=1))
    (tmp_path / "b.mp4").write_text("no video")
    for cut, reason in {
        Cut(f"{path}.gone", 0, 1): "cannot be opened: No such file",
        Cut(path, 0, 1, size=5): "has changed since",
        Cut(path, 7, 8): "no frame at 7 s",
        Cut(str(tmp_path / "b.mp4"), 0, 1): "Invalid data",
    }.items():
        with pytest.raises(UnreadableError, match=reason):
            next(stream_clip(cut))


@pytest.mark.slow
def test_a_clip_is_cut_from_an_object_store(bucket, tmp_path):  # noqa: F811
    with bucket.open_output_stream("tapes/a b.mxf") as stream:
        stream.write(numbered(tmp_path / "a.mxf", **KINDS["a.mxf"]).read_bytes())
    clip = cut_to(Cut("s3://tapes/a b.mxf", 3.6, 4.4), tmp_path)
    assert numbers(clip) == list(range(90, 110))
    assert beeps(clip) == pytest.approx([0.4], abs=0.015)
