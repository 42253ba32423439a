"""Location, lesions, the ADC hot spot, mismatch and the summary, against known answers."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from GliomaGraderLib import Result, grade
from GliomaGraderLib.core.geometry import Grid, voxels
from GliomaGraderLib.grading.demo import synthetic_study
from GliomaGraderLib.measurements.hot_spot import hot_spot
from GliomaGraderLib.measurements.size import callipers, extents
from GliomaGraderLib.reporting import comparison, tables
from GliomaGraderLib.reporting.plain_text import plain_text
from GliomaGraderLib.reporting.rows import result_row
from Testing.helpers import changed, rigid
from tools.comparison_figures import figures

BOX = Grid((60, 60, 40), (1.0, 1.0, 1.5), (-30.0, -30.0, -30.0))


def points_mm(grid):
    return grid.points_mm(np.moveaxis(np.indices(grid.shape), 0, -1))


def ball(grid, centre_mm, radii_mm):
    return np.linalg.norm((points_mm(grid) - centre_mm) / radii_mm, axis=-1) <= 1


@given(st.tuples(*[st.floats(-9, 9)] * 3), st.floats(0, 360))
def test_the_hot_spot_is_the_planted_one_and_not_an_artefact(centre_mm, degrees):
    whole = ball(BOX, (0, 0, 0), 26)
    adc = np.where(whole, 1400, 750).astype("f4")  # normal brain is lower than the tumour
    adc[ball(BOX, centre_mm, 5)] = 820
    adc[ball(BOX, (0, 19, 0), 3)] = 0
    adc[ball(BOX, (0, -19, 0), 3)] = 150  # blood
    motion = rigid((0, 0, degrees), (40, 0, 9))
    grid = BOX.moved(motion)
    found = hot_spot(grid.image(adc), whole, whole, grid)
    assert found["mean"] == 820
    assert np.linalg.norm(found["centre_mm"] - (motion @ [*centre_mm, 1])[:3]) < 2


def test_the_hot_spot_stays_in_solid_tumour_and_needs_room():
    whole = ball(BOX, (0, 0, 0), 26)
    necrosis = ball(BOX, (0, 0, 0), 8)
    adc = BOX.image(np.where(necrosis, 500, 1100).astype("f4"))
    assert hot_spot(adc, whole & ~necrosis, whole, BOX)["mean"] == 1100
    assert hot_spot(adc, ball(BOX, (0, 0, 0), 2.5), whole, BOX) is None


@given(st.floats(0, 180), st.permutations(range(3)))
def test_callipers_lie_on_an_ellipsoids_axes(degrees, order):
    turn = rigid((0, 0, degrees), (0, 0, 0))[:3, :3]
    direction = np.eye(3)[:, order]
    grid = Grid((64,) * 3, (0.8,) * 3, (-25.2,) * 3, tuple(direction.ravel()))
    mask = np.linalg.norm(points_mm(grid) @ turn / (20, 12, 8), axis=-1) <= 1
    found = callipers(mask, grid)
    assert list(found.diameters.values()) == pytest.approx([40, 24], abs=1.3)
    spans_mm = found.ends_mm[:, 1] - found.ends_mm[:, 0]
    assert np.linalg.norm(spans_mm, axis=1) == pytest.approx(
        list(found.diameters.values()), abs=0.1
    )
    assert spans_mm[0] @ spans_mm[1] == pytest.approx(0, abs=1e-6)
    assert np.linalg.norm(found.ends_mm @ turn / (20, 12, 8), axis=-1) == pytest.approx(1, abs=0.15)
    size = extents(ball(grid, (0, 0, 0), (20, 12, 8)), grid)
    assert list(size.values()) == pytest.approx([24, 40, 16], abs=0.9)


@pytest.fixture(scope="module")
def two_lesions():
    study = synthetic_study(spacing_mm=2)
    grid = Grid.of(study["mask"])
    nodule, around = (ball(grid, (-30, 40, 20), radii) for radii in ((3.2, 3.2, 12), (8, 8, 15)))
    study["mask"] = changed(
        study["mask"], lambda v: np.where(nodule, 3, np.where(around, 2, v)).astype("u1")
    )
    study["t1c"] = changed(study["t1c"], lambda v: np.where(nodule, 1450, v).astype("f4"))
    study["flair"] = changed(study["flair"], lambda v: np.where(around, 540, v).astype("f4"))
    study["dwi"] = [
        changed(image, lambda v, b=b: np.where(around, 900 * np.exp(-b * 1400e-6), v).astype("f4"))
        for image, b in zip(study["dwi"], study["b_values"], strict=True)
    ]
    return grade(**study | {"interval": None})


def test_each_lesion_has_its_row(two_lesions):
    mass, nodule = two_lesions.findings["lesions"]
    assert (mass["side"], mass["measured_on"], mass["measurable"]) == ("left", "enhancing", True)
    assert mass["diameters"]["longest_mm"] == pytest.approx(2 * 17 * 1.15, abs=3.5)
    assert (nodule["side"], nodule["measurable"]) == ("right", False)
    assert tables.lesion_rows(two_lesions)[1][1] == "left frontal lobe"
    assert two_lesions.findings["reach"]["across_midline"] is False
    assert two_lesions.findings["adc_hot_spot"]["mean"] == pytest.approx(950, rel=0.04)


def test_the_summary_and_a_box_without_routine_notes(two_lesions):
    summary = two_lesions.findings["summary"]
    assert summary.startswith("Enhancing lesion in the left frontal lobe, ")
    assert "1 further lesion is outlined" in summary
    assert 2 <= summary.count(". ") + 1 <= 3
    assert two_lesions.warnings == []
    assert any("interval" in note for note in two_lesions.notes)
    assert result_row(two_lesions)["summary"] == summary
    assert " ".join(summary.split()) in " ".join(plain_text(two_lesions).split())
    assert comparison.published_lines(two_lesions) == []


def test_long_segment_names_keep_their_columns(two_lesions):
    region = two_lesions.regions["core"]
    named = {"A hot spot next to the ventricle": region, "Another long name for a region": region}
    text = plain_text(Result.from_dict(two_lesions.to_dict() | {"other_regions": named}))
    header, volumes = (
        next(x for x in text.splitlines() if key in x) for key in ("A hot", "Volume")
    )
    assert "ventricle  Another" in header
    assert len(header) == len(volumes)


def test_an_roi_that_fails_its_checks_is_not_called_a_lesion(phantom):
    result = grade(**phantom | {"mask": changed(phantom["mask"], lambda v: v[..., ::-1])})
    assert result.findings["summary"].startswith("The ROI measures")
    assert "nhanc" not in result.findings["summary"]


@pytest.fixture(scope="module")
def quiet():
    """A tumour without enhancement, labelled as oedema, with mismatch in its centre."""
    study = synthetic_study(spacing_mm=2, noise=0.005)
    labels = voxels(study["mask"]).copy()
    mismatched = (labels == 1) | (labels == 3)

    def painted(image, tumour, centre):
        return changed(
            image, lambda v: np.select([mismatched, labels > 0], [centre, tumour], v).astype("f4")
        )

    return mismatched.sum() / (labels > 0).sum(), study | {
        "t1": painted(study["t1"], 470, 450),
        "t1c": painted(study["t1c"], 800, 765),
        "flair": painted(study["flair"], 540, 400),
        "t2": painted(study["dwi"][0], 800, 1150),
        "mask": changed(study["mask"], lambda v: (2 * (v > 0)).astype("u1")),
    }


def test_a_quiet_tumour_is_solid_throughout_and_has_its_mismatch(quiet, tmp_path):
    share, study = quiet
    result = grade(**study, out=tmp_path)
    assert result.findings["mismatch_fraction"] == pytest.approx(share, abs=0.01)
    assert (tmp_path / "mismatch.nrrd").exists()
    assert result.findings["summary"].startswith("Non-enhancing lesion in the left frontal lobe")
    assert result.regions["solid"]["volume_ml"] == result.regions["whole"]["volume_ml"]
    assert tables.measurement_rows(result)[0] == ["", "Whole tumour", "Solid", "Enhancing"]
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "a mismatch of over 25%" in page
    assert "Thust" in page
    assert "Oedema" not in page


@pytest.mark.parametrize("fault", ["z-scored", "proton density", "enhancing"])
def test_mismatch_is_withheld_where_it_would_mislead(quiet, phantom, fault):
    _, study = quiet
    changes = {
        "z-scored": {"t2": changed(study["t2"], lambda v: (v - v.mean()) / v.std())},
        "proton density": {
            "t2": changed(study["t2"], lambda v: v.clip(max=560)),
            "trust_series": True,
        },
        "enhancing": phantom,
    }
    assert grade(**study | changes[fault]).findings["mismatch_fraction"] is None


@pytest.mark.parametrize(
    ("patient", "cyst_from", "cyst_to"), [("TCGA-CS-6666", 0.2, 0.4), ("TCGA-CS-4944", 0, 0.02)]
)
def test_real_cysts_are_not_solid(data, patient, cyst_from, cyst_to):
    assert cyst_from <= grade(data / "brains" / patient).findings["necrotic_share"] <= cyst_to


@pytest.mark.parametrize(("patient", "central"), [("TCGA-02-0011", True), ("TCGA-02-0006", False)])
def test_the_reach_of_a_thalamic_and_of_a_superficial_tumour(data, patient, central):
    assert set(grade(data / "brains" / patient).findings["core_reach"].values()) == {central}


def test_the_comparison_figures_are_those_of_the_tables(data):
    assert json.loads(comparison.FIGURES.read_text("utf-8")) == figures(data / "tables")
