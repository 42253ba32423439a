"""The report in a real browser: its viewer by mouse, keyboard and touch, and on paper."""

import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright
from scipy import ndimage

from GliomaGraderLib import grade
from GliomaGraderLib.core.drawing import Segment
from GliomaGraderLib.core.geometry import Grid, resample
from GliomaGraderLib.core.options import Request
from GliomaGraderLib.core.vocabulary import Role
from GliomaGraderLib.grading.demo import TISSUES, synthetic_study
from GliomaGraderLib.grading.examination import examine
from GliomaGraderLib.io.masks import read_drawing
from GliomaGraderLib.reporting.display import Display
from Testing.helpers import moved, rigid

NAME = "</script><b>spot"
HOT_SPOT, ENHANCING = (255, 89, 230), (230, 76, 38)


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """A tilted synthetic study, whose FLAIR had to be aligned."""
    study = synthetic_study(spacing_mm=2)
    tilt = rigid((12, 0, 5), (5, 0, 30))
    study |= {name: moved(study[name], tilt) for name in ("t1", "t1c", "mask")}
    study["dwi"] = [moved(frame, tilt) for frame in study["dwi"]]
    study["t2"] = study["dwi"][0]
    study["flair"] = moved(study["flair"], rigid((0, 0, 0), (7, 0, 0)) @ tilt)
    drawing = read_drawing(study["mask"], study.pop("labels"))
    extra = Segment(NAME, Role.OTHER, drawing.segments[0].mask)
    study["mask"] = replace(drawing, segments=[*drawing.segments, extra])
    folder = tmp_path_factory.mktemp("report")
    return grade(**study, out=folder), (folder / "report.html").as_uri()


@pytest.fixture(scope="module")
def browser(needs):
    needs(chromium := shutil.which("chromium"), "Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser, written):
    context = browser.new_context(
        has_touch=True, offline=True, viewport={"width": 900, "height": 1200}
    )
    page = context.new_page()
    problems = []
    page.on("pageerror", problems.append)
    page.on("request", lambda r: r.url.startswith(("file:", "data:")) or problems.append(r.url))
    page.goto(written[1])
    expect(page.locator("canvas")).to_be_visible(timeout=30_000)
    yield page
    context.close()
    assert problems == []


def picture(page):
    text = page.evaluate(
        "document.querySelector('canvas').getContext('2d').getImageData(0, 0, 560, 560).data.join()"
    )
    return np.array(text.split(","), int).reshape(560, 560, 4)[..., :3]


def where(image, colour):
    return np.argwhere(np.abs(image - colour).max(axis=-1) < 12)


def position(page):
    text = page.locator("#position").inner_text()
    layer, plane, number, zoom = re.match(
        r"(.*), (\w+), slice (\d+) .*zoom ([\d.]+)\.", text
    ).groups()
    return layer, plane, int(number), float(zoom)


def test_it_opens_on_the_enhancement_and_every_series_lies_under_the_outline(page):
    assert position(page)[:2] == ("T1c", "axial")
    rim = where(picture(page), ENHANCING)
    assert rim[:, 1].min() > 280  # the patient's left is on the right
    page.get_by_label("Outlines").uncheck()
    page.get_by_label("Measurements").uncheck()
    row, column = rim.mean(axis=0).astype(int)
    edge = rim[rim[:, 1].argmin()]
    seen = {}
    for title in ("T1c", "T1", "FLAIR", "T2", "Subtraction", "ADC"):
        page.get_by_role("button", name=title, exact=True).click()
        grey = picture(page)
        assert not len(where(grey, ENHANCING))
        seen[title] = (
            grey[row, column, 0],
            grey[edge[0], edge[1] + 9, 0],
            grey[edge[0], edge[1] - 6, 0],
        )
    adc = [TISSUES[tissue].adc for tissue in ("necrosis", "enhancing", "oedema")]
    assert np.multiply(seen["ADC"], 3000 / 255) == pytest.approx(adc, rel=0.12)
    assert np.multiply(seen["Subtraction"][:2], 1.2 / 255) == pytest.approx(
        [0, 0.9 * 450 / 600], abs=0.1
    )
    assert seen["FLAIR"][0] < seen["FLAIR"][1] < seen["FLAIR"][2]


def test_by_mouse(page):
    _, _, start, _ = position(page)
    page.locator("canvas").hover()
    page.mouse.wheel(0, -120)
    expect(page.locator("#position")).to_contain_text(f"slice {start + 1} ")
    page.get_by_role("button", name="ADC hot spot").click()
    assert position(page)[0] == "ADC"
    ring = where(picture(page)[:500], HOT_SPOT)
    page.get_by_label("Zoom in").click(click_count=2)
    zoomed = where(picture(page)[:500], HOT_SPOT)
    assert np.ptp(zoomed, axis=0) == pytest.approx(1.96 * np.ptp(ring, axis=0), rel=0.15)
    assert zoomed.mean(axis=0) == pytest.approx((280, 280), abs=3)
    page.get_by_role("button", name="Key slice").click()
    assert position(page)[:3] == ("T1c", "axial", start)


def test_by_keyboard(page):
    _, _, start, _ = position(page)
    page.locator("canvas").focus()
    for key in ("ArrowDown", "ArrowDown", "ArrowRight", "+"):
        page.keyboard.press(key)
    assert position(page) == ("T1", "axial", start - 2, 1.4)
    for key, plane in (("c", "coronal"), ("s", "sagittal")):
        page.keyboard.press(key)
        assert position(page)[1] == plane
        assert len(where(picture(page), ENHANCING)) > 100
    page.keyboard.press("o")
    assert not len(where(picture(page), ENHANCING))


def test_by_touch(page):
    _, _, start, _ = position(page)
    box = page.locator("canvas").bounding_box()
    touches = page.context.new_cdp_session(page)

    def gesture(*moments):
        for kind, fingers in zip(
            ("touchStart", "touchMove", "touchEnd"), (*moments, []), strict=True
        ):
            points = [
                {"x": box["x"] + x, "y": box["y"] + y, "id": n} for n, (x, y) in enumerate(fingers)
            ]
            touches.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    gesture([(200, 300)], [(200, 268)])
    assert position(page)[2] == start + 5
    gesture([(200, 200), (300, 200)], [(150, 200), (350, 200)])
    assert position(page)[2:] == (start + 5, 2.0)


def test_the_summary_is_copied_and_a_segments_name_stays_text(page, written):
    page.context.grant_permissions(["clipboard-read"])
    page.get_by_role("button", name="Copy").click()
    assert page.evaluate("navigator.clipboard.readText()").strip() == written[0].findings["summary"]
    expect(page.get_by_label(NAME)).to_be_checked()


def test_without_scripts_and_on_paper_the_first_page_has_what_matters(browser, written):
    context = browser.new_context(
        java_script_enabled=False, viewport={"width": 688, "height": 1016}
    )
    page = context.new_page()  # as large as A4 within its margins
    page.goto(written[1])
    expect(page.locator("canvas")).to_be_hidden()
    assert page.get_by_alt_text("T1c, axial").bounding_box()["width"] > 320
    page.emulate_media(media="print")
    for text in (
        "WHO grade 4 likely",
        "supplied by the user",
        "cannot tell one",
        "Enhancing lesion in",
        "RANO",
    ):
        expect(page.get_by_text(text).first).to_be_in_viewport(ratio=1)
    assert 1 <= len(re.findall(rb"/Type\s*/Page\b", page.pdf(format="A4"))) <= 2
    context.close()


def test_a_large_noisy_study_stays_under_5_mb(tmp_path):
    study = synthetic_study(spacing_mm=2)
    grid = Grid.around(Grid.of(study["t1"]).corners_mm(), 0.8)
    noise = np.random.default_rng(0).uniform(0.6, 1.4, grid.shape).astype("f4")
    study["t2"] = study["dwi"][0]
    study |= {n: grid.image(resample(study[n], grid) * noise) for n in ("t1", "t1c", "t2", "flair")}
    grade(**study, no_registration=True, out=tmp_path)
    assert (tmp_path / "report.html").stat().st_size < 5_000_000


def test_nothing_far_from_the_brain_is_shown(data):
    examination = examine(Request.from_keywords({"t1c": data / "studies/TCGA-FG-6692/t1c.nii.gz"}))
    aligned = examination.aligned
    grid = aligned.reference_grid
    shown = Display(aligned, None).shown_on(grid)
    from_brain_mm = ndimage.distance_transform_edt(~aligned.brain.on(grid), grid.spacing_mm[::-1])
    assert shown[from_brain_mm == 0].all()
    assert from_brain_mm[shown].max() < 15
