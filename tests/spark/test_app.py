"""The app, from a real browser through to the rows in Delta."""

import os
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager

import pytest
from playwright.sync_api import expect

from shotindex import Index
from shotindex.access import Access
from shotindex.stages import ledger
from shotindex.store.lock import brief_turn
from tests.app.conftest import app, browser, place, small  # noqa: F401
from tests.app.support import (
    FILM,
    HOSTILE,
    PHONE,
    App,
    fits,
    is_red,
    judge_round,
    tab_to,
    table,
    visiting,
)
from tests.spark import servers
from tests.spark.support import Killed

# ruff: noqa: F811


def write_nothing(spark, place):
    with Access(spark, str(place)).writing():
        pass


def start_teaching(page, concept):
    tab_to(page, page.get_by_role("link", name="Teach", exact=True))
    expect(page.get_by_label("Name of the concept")).to_be_focused()
    page.keyboard.type(f"{concept}\n")
    expect(page.get_by_role("textbox", name="Your name")).to_be_focused()
    page.keyboard.type("Reviewer <b>\n")


def test_by_keyboard_on_a_phone_judgments_reach_the_log(spark, browser, small, app, place):
    concept = "<i>red</i>"
    with app.served() as address, visiting(browser, address, **PHONE) as page:
        start_teaching(page, concept)
        expect(page.locator(".round .current")).to_be_focused()
        page.keyboard.type("yz")
        answers = judge_round(page)
        expect(page.locator(".round [data-answer]")).to_have_count(0)
        assert fits(page)

        page.goto(address.replace("/?", f"/file?id={small.id_of(FILM)}&t=2&"))
        tab_to(page, page.get_by_label("Concept", exact=True), then=None)
        page.keyboard.type("disc\n")
        for key in ("i", "ArrowRight", "ArrowRight", "o", "y"):
            page.keyboard.press(key)
        expect(page.get_by_role("button", name="disc, 0:02–0:04: yes")).to_be_visible()
        for key in ("b", "ArrowLeft", "Shift+ArrowDown", "Enter"):
            page.keyboard.press(key)
        expect(page.get_by_role("alert")).to_contain_text("Saved where")
        expect(page.get_by_role("heading", level=1)).to_have_text(f"{HOSTILE}.mp4")
        assert fits(page)

    shown = {each: app.labels(each) for each in (concept, "disc")}
    write_nothing(spark, place)
    labels = table(place, "labels")
    assert set(labels.author) == {"Reviewer <b>"}
    assert set(labels.source) == {"app"}
    judged = labels[labels.concept == concept]
    assert len(judged) == len(answers) == 12
    assert judged.present.tolist() == [
        is_red({"name": str(row.media).removeprefix(f"{small.media}/"), "start_s": row.start_s})
        for row in judged.itertuples()
    ]
    marked, boxed = labels[labels.concept == "disc"].sort_values("judged_at").itertuples()
    assert (marked.start_s, marked.end_s) == (2, 4)
    assert [boxed.x0, boxed.y0, boxed.x1, boxed.y1] == pytest.approx([0.28, 0.3, 0.68, 0.72])
    assert table(place, "judgments").withdrawn.sum() == 1

    app.keeper.refresh()
    assert not app.keeper.desk.waiting
    assert shown == {each: app.labels(each) for each in shown}


@pytest.mark.slow
def test_a_kill_while_logging_loses_and_doubles_nothing(spark, app, place, monkeypatch):
    first, second = app.get("search", limit=2)["hits"]
    app.judge(first, True)
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(ledger, "publish_labels", lambda *_: (_ for _ in ()).throw(Killed()))
        write_nothing(spark, place)
    app.judge(second, False)
    write_nothing(spark, place)
    assert table(place, "judgments").sort_values("entry").present.tolist() == [True, False]
    assert len(table(place, "labels")) == 2

    Index(spark, place).undo(int(table(place, "judgments").entry.max()))
    app.keeper.refresh()
    assert len(app.labels()) == 1


@pytest.mark.slow
def test_a_command_waits_while_the_app_logs(spark, place):
    began, ended = threading.Event(), threading.Event()

    def log():
        with brief_turn(place), Access(spark, str(place)).writing():
            began.set()
            ended.wait(5)
            ended.set()

    (place / "lease").mkdir()
    threading.Thread(target=log).start()
    assert began.wait(120)
    write_nothing(spark, place)
    assert ended.is_set()


@contextmanager
def serving(place, folder, port):
    command = [sys.executable, "-m", "shotindex", "serve", "--index", place, "--port", str(port)]
    server = subprocess.Popen(
        [*command, "--cache", folder / "cache"],
        env=os.environ | {"XDG_STATE_HOME": str(folder)},
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )
    try:
        yield server.stdout.readline().strip()
    finally:
        servers.kill(server)


@pytest.mark.slow
def test_teaching_goes_on_through_a_kill_and_is_published(browser, small, place, tmp_path):
    port, taught = servers.free_port(), App(place, tmp_path / "other cache")
    for hit in taught.get("search", folder="2019")["hits"]:
        taught.judge(hit, is_red(hit))
    with ExitStack() as stack:
        with serving(place, tmp_path, port) as address:
            assert address.startswith(f"http://127.0.0.1:{port}/?token=")
            page = stack.enter_context(visiting(browser, address))
            start_teaching(page, "red")
            expect(page.locator(".round .current")).to_be_focused()
        answers = judge_round(page)
        expect(page.locator("#saving")).to_contain_text("not saved yet")

        stack.enter_context(serving(place, tmp_path, port))
        expect(page.locator("#saving")).to_have_text("Saved")
        page.get_by_label("How sure it must be").fill("70")
        page.get_by_role("button", name="Publish").click()
        page.get_by_role("link", name="See all that it found").click(timeout=900_000)
        expect(page.locator(".hits .tile").first).to_be_visible()
        assert page.locator(".hits .tile").count() >= 18

    assert len(table(place, "labels")) == 30 + len(answers)
    assert table(place, "thresholds").probability.tolist() == [0.7]
    assert len(table(place, "moment_scores")) == len(small.archive.moments)
