import socket
import wave
from fractions import Fraction

import av
import numpy as np
import pytest

from shotindex.media import video
from shotindex.media.frame import Frame
from shotindex.media.isolation import isolated_read
from shotindex.media.records import ListedShot
from tests.media.clips import QUARTERS, card, encode, quarters, read, scene


def first_keyframe(path):
    pictures, shots, outcome = read(path)
    assert outcome.status == "indexed"
    return Frame(pictures[0].jpeg).rgb, shots[0]


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("mirrored", [False, True])
def test_rotation_and_mirroring_are_applied(tmp_path, turns, mirrored):
    def setup(stream):
        stream.set_display_rotation(90 * turns, hflip=mirrored)

    rgb, shot = first_keyframe(encode(tmp_path / "a.mp4", [card()] * 3, setup=setup))
    expected = np.rot90(QUARTERS, turns)[:, :: -1 if mirrored else 1]
    assert np.abs(quarters(rgb) - expected).max() < 10
    assert (shot.height, shot.width) == rgb.shape[:2] == ((96, 64) if turns % 2 else (64, 96))


def test_pixels_are_made_square(tmp_path):
    path = encode(tmp_path / "a.mp4", [card()] * 3, sample_aspect_ratio=Fraction(4, 3))
    rgb, shot = first_keyframe(path)
    assert (shot.height, shot.width) == rgb.shape[:2] == (64, 128)


@pytest.mark.parametrize(
    ("name", "codec", "pixels"),
    [
        ("a.mkv", "ffv1", "yuv422p10le"),
        ("a.mkv", "ffv1", "bgr0"),
        ("a.avi", "mjpeg", "yuvj420p"),
        ("a.avi", "libx264", "yuv420p"),
        ("a.mjpeg", "mjpeg", "yuvj422p"),
        ("a.h264", "libx264", "yuv420p"),
        ("a.mpg", "mpeg2video", "yuv420p"),
        ("a.ts", "libx264", "yuv420p"),
        ("a.flv", "flv", "yuv420p"),
        ("a.wmv", "wmv2", "yuv420p"),
        ("a.mxf", "mpeg2video", "yuv420p"),
    ],
)
def test_colours_and_times_in_many_formats(tmp_path, name, codec, pixels):
    pictures, shots, outcome = read(encode(tmp_path / name, [card()] * 50, codec, pix_fmt=pixels))
    assert np.abs(quarters(Frame(pictures[0].jpeg).rgb) - QUARTERS).max() < 10
    assert (outcome.status, outcome.frame_rate) == ("indexed", 25)
    assert [(shot.start_s, shot.end_s) for shot in shots] == [(0, pytest.approx(2))]
    assert [picture.time_s for picture in pictures] == pytest.approx([0.24, 1.24])


@pytest.mark.parametrize(("size", "tag"), [((96, 64), 1), ((1280, 720), 2)])
def test_bt709_is_used_when_tagged_and_for_untagged_hd(tmp_path, size, tag):
    frame = av.VideoFrame.from_ndarray(card(*size))
    frame = frame.reformat(format="yuv420p", dst_colorspace="ITU709", dst_color_range="MPEG")
    frame.colorspace = tag
    rgb, _ = first_keyframe(encode(tmp_path / "a.mp4", [frame] * 2, colorspace=tag))
    assert np.abs(quarters(rgb) - QUARTERS).max() < 8


@pytest.mark.parametrize(("transfer", "grey", "white"), [(16, 0.38, 0.58), (18, 0.38, 0.75)])
def test_hdr_reference_levels_look_like_sdr(tmp_path, transfer, grey, white):
    signal = np.array([[0, grey], [white, 1]]).repeat(32, axis=0).repeat(32, axis=1)
    deep = np.dstack([np.uint16(signal * 65535)] * 3)
    frames = [av.VideoFrame.from_ndarray(deep, "rgb48le")] * 2
    tags = {"pix_fmt": "yuv420p10le", "color_trc": transfer, "color_primaries": 9}
    rgb, _ = first_keyframe(encode(tmp_path / "a.mkv", frames, "ffv1", **tags))
    assert quarters(rgb)[..., 1].ravel() == pytest.approx([0, 100, 224, 252], abs=8)


@pytest.mark.parametrize("size", [(96, 64), (720, 576)])
def test_interlaced_video_shows_one_field(tmp_path, size):
    def setup(stream):
        stream.cctx.options = {"flags": "+ildct+ilme", "qmax": "2"}

    combed = np.full((size[1], size[0], 3), 60, np.uint8)
    combed[1::2] = 200
    rgb, _ = first_keyframe(encode(tmp_path / "a.ts", [combed] * 9, "mpeg2video", setup=setup))
    assert np.abs(rgb - 60.0).max() < 8


def test_times_follow_a_variable_rate_from_a_late_start(tmp_path):
    times = [5000 + 40 * n for n in range(25)] + [6000 + 200 * n for n in range(10)]
    frames = [*scene(1, 30), *scene(2, 5)]
    _, shots, outcome = read(encode(tmp_path / "a.mkv", frames, times_ms=times))
    assert [(shot.first_frame, shot.start_s) for shot in shots] == [(0, 0), (30, 2)]
    assert outcome.duration_s == pytest.approx(2.9, abs=0.11)


def test_joined_broadcast_streams_keep_counting_across_a_change_of_size(tmp_path):
    parts = [encode(tmp_path / "a.ts", scene(1, 40)), encode(tmp_path / "b.ts", [card()] * 35)]
    (tmp_path / "c.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    _, shots, outcome = read(tmp_path / "c.ts")
    assert [(shot.start_s, shot.width) for shot in shots] == [(0, 128), (1.6, 96)]
    assert (outcome.status, outcome.duration_s) == ("indexed", 3)


def test_the_start_timecode_is_read(tmp_path):
    def setup(stream):
        stream.metadata["timecode"] = "10:00:00:05"

    *_, outcome = read(encode(tmp_path / "a.mov", [card()] * 3, setup=setup))
    assert outcome.start_timecode == "10:00:00:05"


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.flv"])
def test_a_truncated_video_keeps_what_is_there(tmp_path, name):
    options = {"movflags": "faststart"} if name == "a.mp4" else None
    path = encode(tmp_path / name, scene(1, 150, 2), options=options, gop_size=10)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    _, shots, outcome = read(path)
    assert outcome.status == "partial"
    assert 3 < shots[-1].end_s == outcome.duration_s < 5


@pytest.mark.parametrize("seed", range(12))
def test_random_damage_never_breaks_the_promises(tmp_path, seed):
    path = encode(tmp_path / f"a.{('mp4', 'mkv', 'ts', 'avi')[seed % 4]}", scene(1, 30))
    rng, data = np.random.default_rng(seed), np.fromfile(path, np.uint8)
    data[rng.integers(len(data), size=40)] = rng.integers(256, size=40)
    data.tofile(path)
    assert read(path)[2].status != "skipped"


@pytest.mark.parametrize(
    ("name", "content", "status"),
    [
        ("notes.txt", b"Some words.\n" * 500, "skipped"),
        ("subtitles.srt", b"1\n00:00:01,000 --> 00:00:02,000\nHello\n\n", "skipped"),
        ("logo.svg", b'<svg xmlns="http://www.w3.org/2000/svg"></svg>', "skipped"),
        ("data.bin", bytes(4000), "skipped"),
        ("empty", b"", "skipped"),
        ("._a.mp4", b"\0\5\x16\7" + bytes(100), "skipped"),
        ("empty.MP4", b"", "failed"),
        ("page.jpg", b"<html>Not found</html>", "failed"),
        ("zeros.mov", bytes(4000), "failed"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_files_are_skipped_unless_named_as_media(tmp_path, name, content, status):
    (tmp_path / name).write_bytes(content)
    assert read(tmp_path / name)[2].status == status


def test_sound_alone_is_skipped_whatever_its_name(tmp_path):
    with wave.open(str(tmp_path / "a.avi"), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(8000))
    assert read(tmp_path / "a.avi")[2].status == "skipped"


def test_a_missing_file_fails(tmp_path):
    assert read(tmp_path / "gone.txt")[2].status == "failed"


def test_playlists_are_not_followed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    clip = encode(tmp_path / "clip.ts", scene(1, 10))
    hls = "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{}\n#EXT-X-ENDLIST\n"
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/clip.ts"
        for text in (hls.format(clip), hls.format(address), "ffconcat version 1.0\nfile clip.ts\n"):
            for name, status in (("list.m3u8", "skipped"), ("list.mp4", "failed")):
                (tmp_path / name).write_text(text)
                assert read(tmp_path / name)[2].status == status
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_frames_past_the_limit_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(video, "MAX_FRAME_PIXELS", 5000)
    *_, outcome = read(encode(tmp_path / "a.mp4", [card()] * 3))
    assert outcome.status == "failed"
    assert "96×64, past the limit" in outcome.reason


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "libx264"), ("a.ts", "mpeg2video")])
def test_more_threads_read_the_same(tmp_path, name, codec):
    path = encode(tmp_path / name, [*scene(1, 40), *scene(2, 40)], codec)
    assert read(path, threads=8, reader=isolated_read) == read(path, threads=3) == read(path)
    listed = [ListedShot(start, start + 7, in_frames=True) for start in range(0, 80, 9)]
    assert read(path, listed, threads=3) == read(path, listed)
    path.write_bytes(path.read_bytes()[:-3000])
    assert read(path, threads=3)[2].status == read(path)[2].status
