from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from shotindex.report.displays import Curves, Gallery, Overlay, Overlays
from shotindex.report.page import ReportData, mistakes, render_report
from tests.report.samples import AWKWARD, hit, jpeg, judged, report_data


def test_a_full_size_report_can_be_explored_and_names_stay_text(visit):
    concepts = [*AWKWARD, *(f"concept {n}" for n in range(20))]
    data = replace(report_data(concepts, segments=50_000, files=500), timeline_cut=True)
    page = visit(render_report(data))
    assert page.title() == f"{concepts[0]} · shotindex"
    assert page.inner_text("#map") == "0.600"
    assert page.locator("nav .name").all_inner_texts() == concepts
    assert page.locator("#views tfoot td").all_inner_texts() == ["", "0.600", "0.540", "0.480"]
    assert page.locator("#failures td:last-child").all_inner_texts() == concepts

    page.click("nav button >> nth=1")
    shown = page.locator(".concept:visible")
    assert shown.locator("h2").inner_text() == "=1+1"
    assert [shown.locator(each).count() for each in (".curve", ".box", ".heat")] == [2, 3, 3]
    assert shown.locator(".heat:visible").count() == 0
    page.check(".show-heat")
    assert shown.locator(".heat:visible").count() == 3

    assert "Only 50,000 segments" in page.inner_text("#timeline")
    page.select_option("#timeline select", label="=1+1")
    page.click("#timeline-more")
    assert page.inner_text("#timeline-count").startswith("30 of 500 files")
    page.fill("#timeline input", "-0042.MP4")
    assert page.inner_text(".file > p .name") == f"/archive/{concepts[0]}-0042.mp4"
    assert page.locator(".track i").count() == 5
    second = page.locator(".track i >> nth=1")
    assert page.inner_text(".times").split(" · ")[1] == "14:00 to 14:20, 80%"
    assert second.evaluate("mark => parseFloat(mark.style.left)") == pytest.approx(23.33, abs=0.01)


@pytest.mark.parametrize(("count", "width"), [(2, 320), (3, 160)])
def test_a_report_with_many_hits_has_smaller_pictures(visit, monkeypatch, count, width):
    monkeypatch.setattr("shotindex.report.page.MANY_HITS", 2)
    data = replace(report_data(["car"]), hits=[hit(jpeg=jpeg(640, 480))] * count)
    images = visit(render_report(data)).locator(".frame img:not(.heat)")
    assert images.evaluate_all("all => all.map(each => each.naturalWidth)") == [width] * count


def test_a_report_with_little_or_nothing_in_it(visit):
    empty = pd.DataFrame()
    page = visit(
        render_report(ReportData("m", "", empty, empty, empty, [], empty, False, empty, {}, {}))
    )
    assert page.inner_text("#map") == "–"
    assert page.inner_text("#timeline-count") == "No detections."

    data = report_data(["car", "bus"])
    unknown = {
        "score": np.nan,
        "probability": None,
        "box": np.full(4, np.nan),
        "heat": np.zeros((2, 2)),
    }
    data = replace(
        data,
        concepts=data.concepts.assign(ap=[None, None], positives=0),
        views=data.views.assign(ap=np.nan),
        judged=data.judged.assign(present=False, probability=None),
        hits=[hit("bus", jpeg=jpeg(1, 1), end_s=0, **unknown)],
        timeline=data.timeline.assign(duration_s=None, start_s=0, end_s=0),
    )
    page = visit(render_report(data))
    assert "No AP" in page.inner_text(".concept:visible")
    assert "nan" not in page.inner_text("body").lower()
    assert page.inner_text(".file > p .muted") == "still"


def test_mistakes_go_by_the_threshold_and_are_counted(visit):
    probability = [0.9, 0.8, 0.35, 0.3, 0.2, 0.1, 0.05]
    present = [False, True, True, False, True, True, False]
    items = pd.DataFrame({"concept": "car", "present": present, "probability": probability})
    items = items.assign(score=probability)
    wrong = mistakes(items, {"car": 0.3})
    assert wrong[["kind", "probability"]].values.tolist() == [
        *(["miss", 0.1], ["miss", 0.2]),
        *(["false alarm", 0.9], ["false alarm", 0.3]),
    ]
    shown = [hit(kind=kind) for kind in ("miss", "miss", "false alarm", "unlabelled")]
    data = replace(report_data(["car"]), judged=items, hits=shown)
    page = visit(render_report(replace(data, thresholds={"car": 0.3}, unlabelled={"car": 1400})))
    assert page.inner_text(".verdict") == (
        "The threshold is 30%. On the test labels it finds 2 of 4, with 2 false alarms. "
        "It fires in 1,400 shots that no label covers."
    )
    headings = page.locator("h3.kind").evaluate_all("all => all.map(h => h.firstChild.data.trim())")
    assert headings == ["Found outside the labels: 1 of 1,400", "False alarms: 1 of 2", "Misses: 2"]
    assert page.inner_text(".chosen").split() == ["30%", "(now)", "2", "2", "2", "50%"]


def test_a_report_reads_on_a_phone_and_comes_back_as_it_was_left(visit):
    name = f"{'a_long_name_' * 8}.mp4"
    data = replace(report_data(["car", "bus"]), hits=[hit("bus", media=f"/archive/{name}")])
    page = visit(render_report(data))
    page.set_viewport_size({"width": 360, "height": 640})
    page.click("nav button >> nth=1")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.inner_text("figcaption").split("\n") == ["90%", "1:00.0 to 1:04.0", name]
    page.press(".mount", "Enter")
    assert page.inner_text("dialog p") == f"/archive/{name}, 1:00.0 to 1:04.0"
    page.keyboard.press("Escape")

    page.select_option("#timeline select", "bus")
    page.fill("#timeline input", "0001")
    page.goto("about:blank")
    page.go_back()
    assert page.inner_text(".concept:visible h2") == "bus"
    assert page.input_value("#timeline input") == "0001"
    assert page.locator(".lane > .name").all_inner_texts() == ["bus"]


def test_displays_put_boxes_on_frames_of_any_shape(visit):
    hits = [hit(AWKWARD[0], jpeg=jpeg(*size)) for size in ((64, 48), (30, 90), (200, 50))]
    overlay = Overlay(jpeg(), np.tile(hits[0].box, (2, 1)), np.eye(200), AWKWARD[0])
    displays = [
        Gallery(hits),
        Gallery([]),
        Curves(judged(AWKWARD, 30)),
        overlay,
        Overlays([overlay] * 2),
    ]
    page = visit("<meta charset=utf-8>" + "".join(each._repr_html_() for each in displays))
    counts = [page.locator(each).count() for each in ("script", ".box", ".heat", "svg")]
    assert counts == [0, 9, 6, 6]
    for at, aspect in enumerate((4 / 3, 1 / 3, 4)):
        x, y, width, height = page.locator(".frame").nth(at).bounding_box().values()
        box = list(page.locator(".box").nth(at).bounding_box().values())
        assert width / height == pytest.approx(aspect, rel=0.01)
        assert box == pytest.approx([x + width / 4, y + height / 2, width / 2, height / 2], abs=1)
