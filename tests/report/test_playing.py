import base64

import pytest

from shotindex.media.clips import stream_clip, write_clip
from shotindex.media.cuts import Cut
from tests.media.numbered import numbered

PLAY = """async () => {
    const video = document.querySelector("video");
    video.muted = true;
    await video.play();
    await new Promise((ended) => (video.onended = ended));
    const hasSound = video.webkitAudioDecodedByteCount > 0;
    return [video.videoWidth, Math.round(10 * video.duration), hasSound];
}"""


@pytest.mark.slow
def test_a_browser_plays_both_kinds_of_clip_with_sound(browser, tmp_path):
    source = numbered(tmp_path / "a.mxf", "mpeg2video", "pcm_s16le", seconds=2)
    cut, page = Cut(str(source), 1, 1.4), browser.new_page()
    write_clip(cut, tmp_path / "a.mp4")
    for clip in ((tmp_path / "a.mp4").read_bytes(), b"".join(stream_clip(cut))):
        page.set_content(f'<video src="data:video/mp4;base64,{base64.b64encode(clip).decode()}">')
        assert page.evaluate(PLAY) == [160, 4, True]
