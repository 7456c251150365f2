"""A small index that is written without Spark, and an app to serve it."""

import threading
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import uvicorn
from deltalake import DeltaTable
from playwright.sync_api import expect
from starlette.testclient import TestClient

from benchmarks.resampled import write_archive, write_codes, write_table
from shotindex.app.cache import Cache
from shotindex.app.guard import Guard
from shotindex.app.keeper import Keeper
from shotindex.app.server import application, listening
from shotindex.detectors.preset import load_preset
from shotindex.media.frame import to_jpeg
from shotindex.media.settings import IngestSettings
from shotindex.media.sources import fingerprint
from shotindex.media.synthetic import write_video
from shotindex.steps.decoding import Job, decode_files
from shotindex.steps.in_memory import Archive
from shotindex.store.location import Location
from tests.media.numbered import numbered
from tests.vision.features.tiny_models import write_dinov2, write_siglip

TOKEN = "0123456789abcdef"
PHONE = {"viewport": {"width": 360, "height": 740}}
HOSTILE = "<img src=x onerror=alert(1)> =1+1 'x' \"y\" #100%?"
FILM = f"video/{HOSTILE}.mp4"


def scene(seed, red):
    """Blurred blue and green, and perhaps a large red disc."""
    rng = np.random.default_rng(seed)
    rgb = cv2.resize(rng.integers(40, 255, (3, 4, 3), np.uint8) * np.uint8([0, 1, 1]), (96, 64))
    centre = rng.integers(25, 70), rng.integers(20, 44)
    return cv2.circle(rgb, centre, 24, (255, 0, 0), -1) if red else rgb


def write_media(folder):
    """One picture in three is red. The film has four shots of 2 s, of which the second is."""
    for name in ("2019", "2020", "video"):
        (folder / name).mkdir(parents=True)
    for at in range(60):
        name = f"{2019 + at % 2}/{'plain' if at % 3 else 'red'}-{at}.jpg"
        (folder / name).write_bytes(to_jpeg(scene(at, at % 3 == 0)))
    write_video(folder / FILM, [scene(100 + at // 20, at // 20 == 1) for at in range(80)], 10)
    numbered(folder / "video/tape.mxf", codec="mpeg2video", sound="pcm_s16le")
    (folder / "video/broken.mp4").write_bytes(b"not a video")
    (folder / "notes.txt").write_text("private")


@dataclass(frozen=True)
class Built:
    index: Path
    media: Path
    archive: Archive
    encoders: dict
    """These two have the encoders of `deep` and of `text`, with tiny random networks."""

    def id_of(self, name):
        return self.archive.files.set_index("media").file_id[str(self.media / name)]


def build(folder):
    write_media(media := folder / "media")
    paths = sorted(str(each) for each in media.rglob("*") if each.is_file())
    jobs = [Job(fingerprint(each), fingerprint(each), each) for each in paths]
    archive = Archive.of(decode_files(jobs, IngestSettings()))
    index, encoders, read = folder / "index", {}, archive.files
    for name in ("dinov2", "siglip"):
        (folder / name).mkdir()
    tiny = {
        "deep": {
            "encoders.tokens.model": write_dinov2(folder / "dinov2"),
            "encoders.tokens.patches": 24,
        },
        "text": {"encoders.siglip.model": write_siglip(folder / "siglip")},
    }
    for name, changes in tiny.items():
        preset = load_preset(name, changes)
        encoders |= {each: archive.fit_encoder(preset, each, ()) for each in preset.encoders}
    archive, sizes = archive.encoded(encoders), [Path(each).stat().st_size for each in read.media]
    write_archive(index, archive, load_preset("deep"), encoders, sizes)
    write_codes(index, archive, load_preset("text"), encoders)

    pictures = read.media[read.media.str.endswith(".jpg")]
    years = pictures.str.split("/").str[-2]
    catalogue = {
        "media": pictures,
        "title": [f"{HOSTILE} {at}" for at in range(len(pictures))],
        "rights": np.where(pictures.str.contains("/red-"), "cleared", "unknown"),
        "shot_on": pd.to_datetime(years + "-06-30").dt.date,
        "reel": range(len(pictures)),
    }
    write_table(index, "catalogue", pd.DataFrame(catalogue))
    return Built(index, media, archive, encoders)


class App:
    """The server's parts in this process. It looks at the index only when it is told to."""

    def __init__(self, index, cache):
        self.keeper = Keeper(Location.of(str(index)), Cache(cache))
        self.keeper.refresh()
        self.asgi = Guard(application(self.keeper), TOKEN, ["archive.example"], on_loopback=True)
        self.stranger = TestClient(self.asgi, "http://127.0.0.1")
        self.client = TestClient(
            self.asgi, "http://127.0.0.1", headers={"authorization": f"Bearer {TOKEN}"}
        )

    def get(self, name, /, **parameters):
        return _json(self.client.get(f"/api/{name}", params=parameters))

    def post(self, name, **body):
        return _json(self.client.post(f"/api/{name}", json=body))

    def names(self, **parameters):
        return [hit["name"] for hit in self.get("search", **{"limit": 500} | parameters)["hits"]]

    def judge(self, hit, present, concept="red", author="one", **more):
        item = {name: hit[name] for name in ("file", "start_s", "end_s")}
        return self.post(
            "judgments", **item, concept=concept, author=author, present=present, **more
        )

    def labels(self, concept="red"):
        found = self.get("labels", concept=concept, limit=500)["labels"]
        return sorted(
            (each["start_s"], each["end_s"], each["present"], each["author"]) for each in found
        )

    @contextmanager
    def served(self):
        """Yields the address that `serve` would print."""
        listener = listening("127.0.0.1", 0)
        server = uvicorn.Server(uvicorn.Config(self.asgi, lifespan="off", log_level="warning"))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/?token={TOKEN}"
        finally:
            server.should_exit = server.force_exit = True
            thread.join()


def table(index, name):
    return DeltaTable(index / name).to_pyarrow_dataset().to_table().to_pandas()


def _json(response):
    assert response.status_code == 200, response.text
    return response.json()


def is_red(hit):
    return "/red-" in hit["name"] or (hit["name"] == FILM and hit["start_s"] == 2)


@contextmanager
def visiting(browser, address, **options):
    """A page. It is a failure if a script has an error, or anything is asked of another server."""
    page, problems = browser.new_page(**options), []
    page.set_default_timeout(60_000)
    expect.set_options(timeout=60_000)
    page.on("pageerror", problems.append)
    page.on("dialog", problems.append)
    page.on("console", lambda said: "Content Security" in said.text and problems.append(said.text))
    origin = "/".join(address.split("/")[:3])
    own = origin, f"blob:{origin}"
    page.on("request", lambda asked: asked.url.startswith(own) or problems.append(asked.url))
    page.goto(address)
    try:
        yield page
    finally:
        page.close()
    assert not problems, problems


def tab_to(page, target, then="Enter"):
    """Reach it by the Tab key alone, and press a key."""
    expect(target).to_be_enabled()
    for _ in range(250):
        if target.evaluate("each => each === document.activeElement"):
            return then and page.keyboard.press(then)
        page.keyboard.press("Tab")
    raise AssertionError(f"Tab never reaches {target}")


def judge_round(page):
    """Answer each moment truly, by keyboard. Returns whether each was red, by its description."""
    answers, current = {}, page.locator(".round .current")
    expect(current).to_be_focused()
    for _ in range(page.locator(".round .tile").count()):
        name = current.get_attribute("aria-label")
        answers[name] = name.startswith("red-") or name.endswith(".mp4, 0:02–0:04")
        page.keyboard.press("y" if answers[name] else "n")
    return answers


def fits(page):
    return page.evaluate(
        "document.documentElement.scrollWidth <= document.documentElement.clientWidth"
    )
