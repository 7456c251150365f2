import shlex

from shotindex.formats.labels import read_labels
from shotindex.report.judging import render_judging
from tests.report.samples import AWKWARD, hit, jpeg


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def first_count(page):
    """The page shows no count until it has read the stored answers."""
    return page.inner_text("#count:not(:empty)")


def test_judgments_survive_a_reload_and_are_read_back(visit, tmp_path):
    for concept in [*AWKWARD, 'café, "noir"']:
        page = visit(render_judging(concept, [hit(shot_id=f"00{n}") for n in range(5)]))
        assert page.inner_text("h1") == concept
        assert first_count(page) == "0 of 5 judged, 0 present"
        press(page, "y", "y", "ArrowLeft", "N", "y", "Backspace", "u", "1", "Control+y")
        page.reload()
        assert first_count(page) == "3 of 5 judged, 2 present, 1 unsure"
        assert page.inner_text("#place").startswith("5. ")
        with page.expect_download() as download:
            press(page, "s")
        path = tmp_path / download.value.suggested_filename
        download.value.save_as(path)
        assert read_labels(path)[["shot_id", "concept", "present"]].values.tolist() == [
            ["000", concept, True],
            ["001", concept, False],
            ["003", concept, True],
        ]
        assert ",=" not in path.read_text(encoding="utf-8")


# Chromium's race, lost every time: storage is dead if it is opened before any reply has come.
BUSY_BROWSER = """
    const real = localStorage, databases = indexedDB.databases.bind(indexedDB);
    const dead = { getItem: () => null, setItem() {}, removeItem() {} };
    let registered = false, opened;
    indexedDB.databases = () => databases().finally(() => { registered = true; });
    Object.defineProperty(window, "localStorage", {
        get: () => (opened ??= registered ? real : dead),
    });
"""


def test_a_busy_browser_keeps_the_answers(visit):
    page = visit(render_judging("car", []))
    page.add_init_script(BUSY_BROWSER)
    visit(render_judging("car", [hit(shot_id="a")]))
    assert first_count(page) == "0 of 1 judged, 0 present"
    press(page, "y")
    page.reload()
    assert first_count(page) == "1 of 1 judged, 1 present"


def test_judging_without_storage_warns_and_still_works(visit):
    page = visit(render_judging("car", []))
    assert "no shots left" in page.inner_text("body")
    page.add_init_script("Storage.prototype.setItem = () => { throw new Error('full') }")
    page.add_init_script("delete IDBFactory.prototype.databases")
    visit(render_judging("car", [hit(shot_id="a"), hit(shot_id="b")]))
    assert first_count(page) == "0 of 2 judged, 0 present"
    page.keyboard.down("y")
    page.keyboard.down("y")  # held down, so it must not judge the second shot
    assert page.inner_text("#count") == "1 of 2 judged, 1 present"
    assert page.is_visible("#forgetful")


def moments(count):
    return [hit(shot_id=f"s{n}") for n in range(count)]


def saved(page, folder):
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(folder / "saved.csv")
    return dict(read_labels(folder / "saved.csv")[["shot_id", "present"]].values)


def test_two_tabs_share_their_answers(visit, tmp_path):
    first = visit(render_judging("car", moments(4)))
    second = first.context.new_page()
    second.goto(first.url)
    assert first_count(first) == first_count(second) == "0 of 4 judged, 0 present"
    press(first, "y")
    second.locator("#count", has_text="1 of 4").wait_for()
    press(second, "u", "n")
    first.locator("#count", has_text="2 of 4").wait_for()
    assert saved(first, tmp_path) == saved(second, tmp_path) == {"s0": True, "s2": False}

    second.click(".tile >> nth=0")
    press(second, "n")
    first.locator("#count", has_text="0 present").wait_for()
    first.reload()  # its own copy of the first answer is older
    assert first_count(first) == "2 of 4 judged, 0 present, 1 unsure"


def test_nothing_unseen_is_judged_and_the_end_says_what_to_run(visit, tmp_path):
    page = visit(render_judging("-it's", moments(3), "/my index", "deep"))
    first_count(page)
    page.dblclick("#present")
    page.focus("#absent")
    for _ in range(3):
        page.keyboard.down("Enter")
    page.keyboard.up("Enter")
    assert page.inner_text("#count") == "2 of 3 judged, 1 present"
    assert not page.is_visible("#finished")

    press(page, "y", "n", "u", "Enter")
    assert page.is_visible("#finished")
    assert saved(page, tmp_path) == {"s0": True, "s1": False, "s2": True}
    label, *_, suggest = map(shlex.split, page.inner_text("#next pre").splitlines())
    assert label == ["shotindex", "label", "--index", "/my index", "--", "-it's-labels.csv"]
    assert suggest[-4:] == ["--model", "deep", "--", "-it's"]
    press(page, "z")
    assert page.inner_text("#place").startswith("3. ")


def test_a_moments_frames_are_shown_and_enlarge_on_a_phone(visit):
    frames = [jpeg(width, 48) for width in (60, 64, 68)]
    page = visit(render_judging("car", [hit(frames=frames)]))
    page.set_viewport_size({"width": 360, "height": 640})
    first_count(page)
    assert page.locator("#frames img").count() == 3
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.click("#frames button >> nth=2")
    press(page, "y", "ArrowLeft", "ArrowLeft")
    page.wait_for_function("() => document.querySelector('dialog > img').naturalWidth === 60")
    press(page, "Escape")
    assert page.inner_text("#count") == "0 of 1 judged, 0 present"
