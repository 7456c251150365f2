"""What containers and streams say about their video, and whether all of it is read."""

import struct
from fractions import Fraction

import av
import numpy as np
import pytest

from shotindex.media import tracks, transport
from shotindex.media.frame import Frame
from tests.media.clips import QUARTERS, card, encode, quarters, read, scene


def transport_stream(folder, frames, codec="libx264", pid=256, **stream_is):
    options = {"mpegts_start_pid": str(pid), "mpegts_pmt_start_pid": str(4000 + pid % 7)}
    return encode(folder / "part.ts", frames, codec, options=options, **stream_is).read_bytes()


def two_streams(path, first_frames, second_frames):
    """A large stream and a small one, each with the frames of a range."""
    with av.open(str(path), "w") as container:
        streams = [container.add_stream("mpeg2video", 25) for _ in range(2)]
        large, small = (stream.cctx for stream in streams)
        large.width, large.height, small.width, small.height = 96, 64, 48, 32
        for index in range(max(first_frames.stop, second_frames.stop)):
            for stream, frames in zip(streams, (first_frames, second_frames), strict=True):
                if index in frames:
                    frame = av.VideoFrame.from_ndarray(card())
                    frame.pts, frame.time_base = index, Fraction(1, 25)
                    container.mux(stream.encode(frame))
        for stream in streams:
            container.mux(stream.encode())
    return path


@pytest.mark.parametrize(
    "parts",
    [
        [(256, "libx264", 30), (512, "libx264", 30)],
        [(256, "mpeg2video", 200), (300, "libx264", 30)],  # after FFmpeg has stopped probing
        [(256, "libx264", 200), (300, "mpeg2video", 20), (256, "libx264", 30)],
    ],
)
def test_video_is_followed_from_one_pid_to_the_next(tmp_path, parts):
    content = b"".join(
        transport_stream(tmp_path, scene(seed, length), codec, pid)
        for seed, (pid, codec, length) in enumerate(parts, 1)
    )
    _, shots, outcome = read("a.ts", content=content)
    ends = np.cumsum([length / 25 for *_, length in parts])
    assert outcome.status == "indexed"
    assert [shot.end_s for shot in shots] == pytest.approx(ends)


def test_picture_starts_are_those_of_walking_through_every_packet(tmp_path):
    content = transport_stream(tmp_path, scene(1, 20, 9))
    expected = []
    for at in range(0, len(content), 188):
        packet = content[at : at + 188]
        payload = packet[5 + packet[4] :] if packet[3] & 0x20 else packet[4:]
        if packet[1] & 0x40 and payload.startswith(b"\0\0\1\xe0"):
            expected.append(at + 5)
    offsets, pids = transport.picture_starts(np.frombuffer(bytes(5) + content + b"G" * 300, "u1"))
    assert (offsets.tolist(), pids.tolist()) == (expected, [256] * 20)


@pytest.mark.parametrize("name", ["a.ts", "a.mkv"])
def test_two_streams_side_by_side_are_one_video(tmp_path, name):
    _, (shot,), outcome = read(two_streams(tmp_path / name, range(50), range(50)))
    assert (outcome.status, shot.width, shot.end_s) == ("indexed", 96, pytest.approx(2))


@pytest.mark.parametrize("name", ["a.ts", "a.mkv", "a.mpg"])
def test_video_that_goes_on_in_another_stream_is_not_whole(tmp_path, name):
    *_, outcome = read(two_streams(tmp_path / name, range(30), range(90)))
    assert outcome.status == "partial"
    assert "another video stream" in outcome.reason


def test_reading_goes_on_after_a_hole_in_a_transport_stream(tmp_path):
    half = transport_stream(tmp_path, scene(1, 200))
    *_, outcome = read("a.ts", content=half + bytes(188_000) + half)
    assert (outcome.status, outcome.duration_s) == ("partial", 16)


def test_a_stream_with_an_unreadable_tail_is_not_whole(tmp_path):
    content = encode(tmp_path / "a.mpg", scene(1, 30), "mpeg2video").read_bytes()
    *_, outcome = read("a.mpg", content=content + bytes(200_000))
    assert outcome.status == "partial"
    assert "bytes hold nothing" in outcome.reason


def test_joined_movies_are_not_whole(tmp_path):
    *_, outcome = read("a.mp4", content=2 * encode(tmp_path / "a.mp4", [card()] * 3).read_bytes())
    assert outcome.status == "partial"
    assert "joined on" in outcome.reason


def test_a_long_start_that_cannot_be_decoded_is_not_whole(tmp_path, monkeypatch):
    content = transport_stream(tmp_path, scene(1, 60), gop_size=30)
    tenth = transport.picture_starts(np.frombuffer(content, np.uint8))[0][10]
    assert read("a.ts", content=content[tenth:])[2].status == "indexed"
    monkeypatch.setattr(tracks, "_LEAD_IN", 10)
    assert "at its start" in read("a.ts", content=content[tenth:])[2].reason


@pytest.mark.parametrize("codec", ["mpeg2video", "libx264"])
def test_a_change_of_aspect_starts_a_shot_of_the_new_shape(tmp_path, codec):
    content = b"".join(
        transport_stream(tmp_path, [card(96, 72)] * 30, codec, sample_aspect_ratio=aspect)
        for aspect in (Fraction(1), Fraction(4, 3))
    )
    pictures, shots, _ = read("a.ts", content=content)
    assert [(shot.start_s, shot.width) for shot in shots] == [(0, 96), (1.2, 128)]
    assert {(each.shot, Frame(each.jpeg).rgb.shape[1]) for each in pictures} == {(0, 96), (1, 128)}


def with_clean_aperture(path, width, height):
    data = bytearray(path.read_bytes())
    clap = struct.pack(">I4s8I", 40, b"clap", width, 1, height, 1, 0, 1, 0, 1)
    for name in (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd", b"avc1"):
        at = data.rindex(name) - 4
        data[at : at + 4] = (int.from_bytes(data[at : at + 4]) + len(clap)).to_bytes(4)
    at = data.rindex(b"avcC") - 4
    return bytes(data[:at] + clap + data[at:])


def test_the_thin_rim_of_a_broadcast_format_is_kept(tmp_path):
    path = encode(tmp_path / "a.mov", [card(240, 180)] * 3)
    _, (shot,), _ = read("a.mov", content=with_clean_aperture(path, 236, 176))
    assert (shot.width, shot.height) == (240, 180)


def test_a_clean_aperture_is_applied(tmp_path):
    path = encode(tmp_path / "a.mov", [np.pad(card(), [(16, 16), (8, 8), (0, 0)])] * 3)
    (picture,), (shot,), _ = read("a.mov", content=with_clean_aperture(path, 96, 64))
    rgb = Frame(picture.jpeg).rgb
    assert (shot.height, shot.width) == rgb.shape[:2] == (64, 96)
    assert np.abs(quarters(rgb) - QUARTERS).max() < 10
    assert rgb.max(axis=2).min() > 80


@pytest.mark.parametrize(("given", "expected"), [("10:00:00:05",) * 2, ("00:00:00:00", None)])
def test_the_timecode_of_an_mpeg2_stream_is_read(tmp_path, given, expected):
    def setup(stream):
        stream.cctx.options = {"gop_timecode": given}

    path = encode(tmp_path / "a.mpg", [card()] * 9, "mpeg2video", setup=setup, gop_size=1)
    assert read(path)[2].start_timecode == expected


def test_matroska_s_timecode_is_read(tmp_path):
    def setup(stream):
        stream.container.metadata["timecode"] = "10:00:00;05"

    path = encode(tmp_path / "a.mkv", [card()] * 3, setup=setup)
    assert read(path)[2].start_timecode == "10:00:00;05"


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4", "a.ts"])
@pytest.mark.parametrize("late_ms", [0, 1200])
def test_how_long_sound_plays_before_the_video(tmp_path, name, late_ms):
    def setup(stream):
        sound = stream.container.add_stream("mp2", 32_000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 64_000), np.int16), "s16", "mono")
        silence.sample_rate, silence.pts = 32_000, 0
        stream.container.mux([*sound.encode(silence), *sound.encode()])

    times_ms = range(late_ms, late_ms + 800, 40)
    _, (shot,), outcome = read(
        encode(tmp_path / name, [card()] * 20, times_ms=times_ms, setup=setup)
    )
    assert (outcome.status, shot.start_s) == ("indexed", 0)
    assert outcome.video_offset_s == pytest.approx(late_ms / 1000, abs=0.02)
