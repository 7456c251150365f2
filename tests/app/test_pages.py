"""The pages in a real browser. `tests/spark/test_app.py` follows judgments into the tables."""

import pytest
from playwright.sync_api import expect

from tests.app.support import FILM, HOSTILE, PHONE, App, fits, judge_round, visiting


def test_search_filter_play_and_take_away(browser, small, reader):
    with reader.served() as address, visiting(browser, address) as page:
        expect(page.get_by_role("searchbox")).to_be_focused()
        page.keyboard.type("red\n")
        page.get_by_role("button", name="Filters").click()
        page.get_by_label("Folder").select_option("video")
        page.get_by_role("button", name="Apply").click()
        expect(page.locator(".tile")).to_have_count(len(reader.names(folder="video")))
        assert page.url.endswith("/?text=red&folder=video")

        tape = page.get_by_role("link", name="Play tape.mxf, 0:00–0:05").first
        tape.hover(position={"x": 50, "y": 60})
        expect(tape.locator("video")).to_be_visible()
        tape.hover(position={"x": 210, "y": 60})
        assert tape.locator("video").evaluate("each => each.currentTime") > 3.5

        for link, source in (
            (tape, "/clip"),
            (page.get_by_role("link", name=f"Play {HOSTILE}").first, "/source"),
        ):
            link.click()
            page.wait_for_selector("video.ready")
            assert source in page.locator("video").get_attribute("src")
            page.keyboard.press("s")
            page.go_back()
            expect(page.get_by_role("dialog")).to_have_count(0)

        page.get_by_role("region", name="Selection").get_by_role("button", name="Take away").click()
        with page.expect_download() as download:
            page.get_by_role("button", name="Spreadsheet").click()
        assert len(download.value.path().read_text().splitlines()) == 3


@pytest.mark.slow
def test_clips_follow_one_another_and_a_region_is_searched(browser, small, reader):
    with reader.served() as address, visiting(browser, address) as page:
        page.goto(address.replace("/?", f"/?play={small.id_of('video/tape.mxf')}&start=0&end=1&"))
        page.wait_for_selector("video.ready")
        if page.locator("video").evaluate("each => each.paused && !each.ended"):
            page.keyboard.press(" ")
        expect(page.locator("video")).to_have_js_property("ended", True)
        page.keyboard.press(" ")
        expect(page.locator(".time")).to_contain_text("0:02 /")
        page.keyboard.press("r")
        page.keyboard.press("Enter")
        expect(page.locator(".example .box")).to_be_visible()
        assert "box=0.3%2C0.3%2C0.7%2C0.7" in page.url

        page.locator("input[type=file]").set_input_files(small.media / "2019/red-0.jpg")
        expect(page.locator(".caption").first).to_have_text("red-0.jpg")


@pytest.mark.slow
def test_undo_reaches_into_the_last_round_and_labels_can_be_corrected(browser, app):
    with (
        app.served() as address,
        visiting(browser, address.replace("/?", "/teach?concept=red&")) as page,
    ):
        page.get_by_role("textbox", name="Your name").fill("one")
        page.keyboard.press("Enter")
        *_, last = judge_round(page)
        page.keyboard.press("y")  # one too many
        expect(page.locator(".round [data-answer]")).to_have_count(0)
        expect(page.locator(".round .current")).to_be_focused()
        assert len(app.labels()) == 12
        page.keyboard.press("z")
        expect(page.locator(".round .current")).to_have_attribute("aria-label", last)

        page.get_by_role("link", name="Labels").click()
        expect(page.locator(".reviewed .tile")).to_have_count(11)
        page.get_by_role("button", name="Remove").first.click()
        expect(page.locator(".reviewed .tile")).to_have_count(10)
        page.get_by_role("button", name="Undo").click()
        expect(page.locator(".reviewed .tile")).to_have_count(11)


@pytest.mark.slow
def test_every_page_fits_a_phone_and_shows_text_as_text(browser, small, app):
    film = small.id_of(FILM)
    app.judge({"file": film, "start_s": 2, "end_s": 4}, True, HOSTILE, HOSTILE)
    with app.served() as address, visiting(browser, address, **PHONE) as page:
        for path in (
            "?",
            "concepts?",
            "library?name=img&",
            f"file?id={film}&",
            f"?play={small.id_of('2019/red-0.jpg')}&start=0&end=0&",
        ):
            page.goto(address.replace("?", path))
            expect(page.get_by_text(HOSTILE).last).to_be_visible()
            assert fits(page)
            assert not page.locator("img[src=x]").count()


@pytest.mark.slow
def test_an_empty_index_says_what_to_do_first(browser, tmp_path):
    app = App(tmp_path / "no index", tmp_path / "cache")
    with app.served() as address, visiting(browser, address) as page:
        expect(page.locator("code")).to_have_text(
            f"shotindex ingest FOLDER --index '{tmp_path}/no index'"
        )
