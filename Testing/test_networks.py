"""What the bundled networks must do. They learned from these patients: the cards have figures."""

import numpy as np
import pytest
import SimpleITK as sitk

from GliomaGraderLib import grade
from GliomaGraderLib.cohort.comparison import dice
from GliomaGraderLib.core.geometry import Grid, regridded, voxels
from GliomaGraderLib.core.options import Options
from GliomaGraderLib.grading.demo import AVERAGE_BRAIN, TISSUES, synthetic_study, without_mask
from GliomaGraderLib.measurements import location
from Testing.helpers import moved, rigid, volumes
from tools.networks.alterations import mirrored_healthy, poor_scans
from tools.networks.evaluate import examiner_of, is_accepted, outline_scores
from tools.networks.patients import NEVER_TRAINED, Part, patients


@pytest.fixture(scope="module")
def called(data):
    return lambda name: next(each for each in patients(data) if each.id == name)


def test_no_patient_plays_two_parts(data):
    ids = [{each.id for each in patients(data, part)} for part in Part]
    assert sum(map(len, ids)) == len(set.union(*ids))
    assert NEVER_TRAINED not in ids[0]


def test_the_demo_is_outlined_automatically_and_gives_its_known_values():
    study = synthetic_study()
    case = examiner_of({n: study[n] for n in ("t1", "t1c", "flair")}).examine(Options()).case
    found = regridded(case.segmentation.labels, case.segmentation.grid, Grid.of(study["mask"]))
    assert dice(found > 0, voxels(study["mask"]) > 0) > 0.9
    assert dice(found == 3, voxels(study["mask"]) == 3) > 0.9
    result, truth = grade(**without_mask(study)), TISSUES["enhancing"]
    assert (result.grade["conclusion"], result.warnings) == ("grade_4", [])
    assert (result.regions["whole"]["side"], result.findings["main_lobe"]) == ("left", "frontal")
    assert result.regions["enhancing"]["adc"]["median"] == pytest.approx(truth.adc, rel=0.01)
    assert AVERAGE_BRAIN.stat().st_size < 3e6


@pytest.mark.parametrize(
    ("name", "expert_ml"), [("TCGA-DU-A5TR", 2.0), ("TCGA-14-1825", 47.1), ("TCGA-CS-5396", 89.5)]
)
def test_faint_enhancement_is_found_with_or_without_t2(called, name, expert_ml):
    series = called(name).series()
    with_t2, without = (volumes(grade(**series | t2))["enhancing"] for t2 in ({}, {"t2": None}))
    assert expert_ml / 2 < with_t2 < 2 * expert_ml
    assert without == pytest.approx(with_t2, rel=0.2)


@pytest.mark.parametrize("names", [("flair",), ("flair", "t1"), ("flair", "t2")])
def test_without_contrast_the_tumour_is_found_and_enhancement_is_unknown(called, names):
    patient = called("TCGA-06-0185")
    examination = examiner_of({n: patient.series()[n] for n in names}).examine(Options())
    assert outline_scores(patient, examination)["whole"] > 0.85
    assert "enhancing" not in examination.case.regions


def test_no_tumour_is_found_in_multiple_sclerosis_or_a_healthy_hemisphere(data, called):
    plaques = [each.series() for each in patients(data) if not each.has_tumour]
    mirrored = [mirrored_healthy(called(name)) for name in ("UCSF-PDGM-004", "TCGA-CS-4942")]
    for series in (*plaques, *mirrored):
        result = grade(**series)
        assert result.findings is None
        assert "No tumour was found" in result.reason
        assert "draw an ROI" in result.reason


def test_a_tumour_of_the_cerebellum_is_found_and_placed():
    study = synthetic_study(core_radius_mm=8, centre_mm=(-22, 56, -32))
    result = grade(**without_mask(study))
    assert (result.regions["whole"]["side"], result.findings["main_lobe"]) == (
        "right",
        "cerebellum",
    )


@pytest.mark.parametrize("name", ["TCGA-CS-4942", "BraTS20_Training_135"])
def test_poor_scans_are_still_recognised(called, name):
    series = called(name).series()
    for kind in ("t1c", "flair"):
        scans = {"as it is": series[kind], **poor_scans(series[kind])}
        assert [title for title, scan in scans.items() if not is_accepted(kind, scan)] == []


@pytest.mark.parametrize(
    ("point_mm", "side", "lobe"),
    [
        ((25, -35, 25), "left", "frontal"),
        ((-50, 10, -15), "right", "temporal"),
        ((30, 50, 45), "left", "parietal"),
        ((-15, 82, 0), "right", "occipital"),
        ((35, -4, 0), "left", "insula"),
        ((-11, 17, 6), "right", "deep"),
        ((25, 58, -32), "left", "cerebellum"),
        ((-5, 25, -28), "right", "brainstem"),
    ],
)
def test_landmarks_of_a_tilted_brain(tilted, point_mm, side, lobe):
    matrix, anatomy = tilted
    points_mm = (matrix @ [*point_mm, 1])[None, :3]
    assert location.side(points_mm, anatomy) == side
    assert location.lobe_shares(points_mm, anatomy)[lobe] == 1


@pytest.mark.parametrize(("x_mm", "expected"), [(25, "left"), (-25, "right"), (2, "both")])
def test_side_is_the_patients(tilted, x_mm, expected):
    matrix, anatomy = tilted
    cube_mm = np.random.default_rng(0).uniform(-10, 10, (500, 3)) + np.array([x_mm, 0, 25])
    assert location.side(cube_mm @ matrix[:3, :3].T + matrix[:3, 3], anatomy) == expected


@pytest.fixture(scope="module")
def tilted(_phantom):
    matrix = rigid((8, -6, 14), (30, -20, 55))
    series = {name: moved(_phantom[name], matrix) for name in ("t1c", "flair")}
    return matrix, examiner_of(series).evidence.anatomy


def test_a_raw_heads_lobe_and_side_follow_a_mirror(data):
    folder = data / "studies/TCGA-FG-6692"
    series = {name: sitk.ReadImage(folder / f"{name}.nii.gz") for name in ("t1c", "flair")}
    mirror = np.diag([-1.0, 1, 1, 1])
    result, mirrored = grade(**series), grade(**{n: moved(v, mirror) for n, v in series.items()})
    assert {result.regions["whole"]["side"], mirrored.regions["whole"]["side"]} == {"left", "right"}
    assert result.findings["main_lobe"] == mirrored.findings["main_lobe"]
    assert sum(result.findings["lobes"].values()) == pytest.approx(1, abs=0.005)
