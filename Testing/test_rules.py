"""What a user may be told."""

import json

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

from GliomaGraderLib import InputError, grade
from GliomaGraderLib.cohort.comparison import dice
from GliomaGraderLib.core.geometry import Grid, resample, voxels
from GliomaGraderLib.core.options import Images, Options
from GliomaGraderLib.grading.examination import Examiner
from GliomaGraderLib.grading.grader import Grader
from GliomaGraderLib.models.model import Model
from GliomaGraderLib.preprocessing.alignment import read_and_align
from Testing.helpers import centre_mm, changed, moved, rigid, volumes


def read_study(folder):
    return {
        name: sitk.ReadImage(folder / f"{name}.nii.gz", sitk.sitkFloat32)
        for name in ("t1", "t1c", "t2", "flair")
    }


@pytest.fixture(scope="module")
def ucsf(data):
    folder = data / "studies/UCSF-PDGM-004"
    examiner, mask = (
        Examiner(read_and_align(Images(folder=folder))),
        sitk.ReadImage(folder / "seg.nii.gz"),
    )

    def graded(relabel=None, **options):
        examination = examiner.examine(
            Options(
                mask=relabel and changed(mask, lambda v: relabel(v).astype("u1")),
                **{"age": 66} | options,
            )
        )
        return Grader(Model()).grade(examination), examination.case

    return graded


@pytest.fixture(scope="module")
def small(data):
    return read_study(data / "brains/UCSF-PDGM-004")


@pytest.fixture(scope="module")
def raw(data):
    images = read_study(data / "studies/TCGA-FG-6692")
    return images, grade(**images)


def test_the_expert_mask_gives_the_published_values(ucsf):
    result, _ = ucsf(lambda v: v)
    assert (volumes(result)["whole"], volumes(result)["enhancing"]) == (41.919, 15.672)
    assert (result.regions["whole"]["adc"]["mean"], result.regions["whole"]["adc"]["median"]) == (
        1214.1,
        1167.1,
    )
    assert result.grade["predicted"] == 4
    assert result.idh["mutant_probability"] < 0.1
    assert result.grade["drivers"][0]["input"] == "Enhancing volume"


def test_automatic_segmentation_matches_the_expert(ucsf, data):
    result, case = ucsf()
    expert = resample(
        sitk.ReadImage(data / "studies/UCSF-PDGM-004/seg.nii.gz"),
        case.segmentation.grid,
        nearest=True,
    )
    assert dice(case.masks["whole"], expert > 0) > 0.88
    assert dice(case.masks["enhancing"], expert == 4) > 0.8
    assert result.grade["predicted"] == 4


@pytest.mark.parametrize(
    "relabel",
    [
        lambda v: v > 0,
        lambda v: np.where(v == 4, 1, v),
        lambda v: (v > 0) * 255,
        lambda v: np.select([v == 1, v == 2, v == 4], [2, 3, 1]),
    ],
    ids=["outline", "tumour and oedema", "255", "unknown scheme"],
)
def test_enhancement_that_was_not_drawn_is_found(ucsf, relabel):
    result, _ = ucsf(relabel)
    assert volumes(result)["whole"] == 41.919
    assert volumes(result)["enhancing"] == pytest.approx(15.672, rel=0.2)
    assert result.grade["predicted"] == 4


@pytest.mark.parametrize(
    "relabel",
    [
        lambda v: np.isin(v, (1, 4)),
        lambda v: v * (v != 2),
        lambda v: v * (v == 4),
        lambda v: v == 4,
    ],
)
def test_an_enhancing_mass_gets_its_oedema(ucsf, relabel):
    result, _ = ucsf(relabel)
    assert volumes(result)["whole"] == pytest.approx(41.919, rel=0.2)
    assert any("FLAIR abnormality" in warning for warning in result.warnings)
    assert result.grade["predicted"] == 4


def test_stated_absence_of_enhancement_is_obeyed_doubted_and_keeps_grade_4_plausible(ucsf):
    result, _ = ucsf(lambda v: np.where(v == 4, 1, v), no_enhancement=True)
    assert volumes(result)["enhancing"] == 0
    assert result.grade["conclusion"] == "uncertain"
    assert 4 in result.grade["plausible"]
    assert any("seems to enhance, in or beside the left" in warning for warning in result.warnings)


def slab(v, thickness):
    middle = int(ndimage.center_of_mass(v == 4)[0])
    return v * (np.abs(np.arange(len(v)) - middle) < thickness / 2)[:, None, None]


def ball(v, label):
    centre = np.unravel_index(ndimage.distance_transform_cdt(v == label).argmax(), v.shape)
    return (
        sum(
            (axis - c) ** 2
            for axis, c in zip(np.ogrid[tuple(map(slice, v.shape))], centre, strict=True)
        )
        < 36
    )


@pytest.mark.parametrize(
    ("relabel", "cause"),
    [
        (lambda v: slab(v, 1), "one slice"),
        (lambda v: slab(v, 5), "only part"),
        (lambda v: ball(v, 4), "only part"),
        (lambda v: ball(v, 2), "only part"),
        (lambda v: np.roll(v, 90, axis=1), "brain|apart"),
    ],
    ids=["slice", "slab", "sample of the rim", "sample of oedema", "elsewhere"],
)
def test_a_partial_roi_is_measured_not_graded(ucsf, relabel, cause):
    result, _ = ucsf(relabel)
    assert (result.status, result.grade) == ("not_graded", None)
    assert any(part in result.reason for part in cause.split("|"))
    assert volumes(result)["whole"] > 0


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"age": 9}, "18 years"),
        ({"treated": True}, "treated"),
        ({"flair": None}, "needs a FLAIR"),
        ({"t1c": None, "age": None}, "needs a T1c"),
    ],
)
def test_outside_the_models_range_there_are_measurements_only(phantom, change, cause):
    result = grade(**phantom | change)
    assert (result.status, result.grade, result.idh) == ("not_graded", None, None)
    assert cause in result.reason
    assert result.regions["enhancing"]["adc"]["median"] == pytest.approx(950, rel=0.01)


def test_t1_given_twice_is_not_graded(phantom):
    assert (
        grade(**phantom | {"t1c": phantom["t1"] * 2.0}).reason
        == "The T1c is the same image as the T1."
    )


def test_without_a_t1c_an_outlines_enhancement_is_unknown(phantom):
    result = grade(**phantom | {"mask": phantom["mask"] > 0, "labels": None, "t1c": None})
    assert result.provenance["model"]["variant"] == "without contrast"
    assert volumes(result)["enhancing"] is None


def test_without_age_an_adult_is_assumed_and_said(phantom):
    result = grade(**phantom | {"age": None})
    assert result.provenance["model"]["variant"] == "without age"
    assert any("adult is assumed" in warning for warning in result.warnings)
    assert "Age" not in [driver["input"] for driver in result.grade["drivers"]]


@pytest.mark.parametrize("pair", [("t1", "t1c"), ("t1c", "flair"), ("t2", "flair")])
def test_swapped_series_are_not_graded(small, pair):
    result = grade(**small | dict(zip(pair, map(small.get, pair[::-1]), strict=True)))
    assert "swapped" in result.reason


def test_a_t1_without_contrast_is_not_taken_for_a_t1c(small):
    assert "without contrast agent" in grade(t1c=small["t1"], flair=small["flair"]).reason


@pytest.mark.parametrize("smoothing", [0, 4])
def test_noise_is_no_brain(small, smoothing):
    rng = np.random.default_rng(0)
    noise = {
        n: changed(image, lambda v: ndimage.gaussian_filter(rng.random(v.shape), smoothing))
        for n, image in small.items()
    }
    result = grade(**noise)
    assert result.reason == "No brain was recognised in the T1c."
    assert volumes(result)["whole"] is None


def test_separate_lesions_are_counted(small):
    both = {
        name: changed(
            image, lambda v: np.where(np.arange(v.shape[2]) < v.shape[2] / 2, v[..., ::-1], v)
        )
        for name, image in small.items()
    }
    whole = grade(**both).regions["whole"]
    assert (whole["lesions"], whole["side"]) == (2, "both")


def test_a_missing_t1_and_t2_are_tolerated(small):
    assert volumes(grade(t1c=small["t1c"], flair=small["flair"]))["enhancing"] == pytest.approx(
        15.672, rel=0.25
    )


@pytest.mark.parametrize("kind", ["dwi", "exponential", "anisotropy"])
def test_a_look_alike_is_not_taken_for_adc(data, small, kind):
    folder = data / "studies/UCSF-PDGM-004"
    adc = sitk.ReadImage(folder / "adc.nii.gz")
    image = {
        "dwi": lambda: sitk.ReadImage(folder / "dwi.nii.gz"),
        "exponential": lambda: changed(adc, lambda v: np.exp(-1000 * v) * (v > 0)),
        "anisotropy": lambda: changed(adc, lambda v: (5e-4 / v.clip(5e-4)) ** 3 * (v > 0)),
    }[kind]()
    with pytest.raises(InputError, match="not an ADC map"):
        grade(t1c=folder / "t1c.nii.gz", adc=image)


def test_a_raw_head_is_segmented(raw, data):
    images, result = raw
    assert volumes(result)["whole"] == pytest.approx(37.5, rel=0.3)
    assert 3 in result.grade["plausible"]
    brain = sitk.ReadImage(data / "studies/TCGA-FG-6692/brainmask_t1c.nii.gz")
    assert (
        dice(read_and_align(Images(t1c=images["t1c"])).brain.on(Grid.of(brain)), voxels(brain) > 0)
        > 0.94
    )


def test_orientation_and_gain_change_no_volume(raw):
    images, result = raw
    changes = zip(images.items(), ("RAS", "PIL", "SRA", "LPI"), (0.001, 37, 1.7, 400), strict=True)
    other = grade(
        **{name: sitk.DICOMOrient(image, code) * gain for (name, image), code, gain in changes}
    )
    assert volumes(other) == pytest.approx(volumes(result), rel=0.02)


def test_a_moved_flair_changes_volumes_little(raw):
    images, result = raw
    flair = moved(images["flair"], rigid((3, 0, 5), (5, -4, 3), centre_mm(images["flair"])))
    assert volumes(grade(**images | {"flair": flair})) == pytest.approx(volumes(result), rel=0.15)


def test_a_moved_thick_flair_changes_volumes_little(ucsf, data):
    folder = data / "studies/UCSF-PDGM-004"
    thick = sitk.BinShrink(sitk.ReadImage(folder / "flair.nii.gz"), (1, 1, 5))
    other = grade(
        folder, flair=moved(thick, rigid((3, 0, 5), (5, -4, 3), centre_mm(thick))), ignore_mask=True
    )
    assert volumes(other) == pytest.approx(volumes(ucsf()[0]), rel=0.15)


def test_the_result_holds_no_path_and_no_nan(phantom_files, tmp_path):
    grade(phantom_files.rename(tmp_path / "Zzsurname"), out=tmp_path / "out")
    assert not any(b"Zzsurname" in path.read_bytes() for path in (tmp_path / "out").iterdir())
    stored = json.loads((tmp_path / "out/result.json").read_text(), parse_constant=pytest.fail)
    assert stored["format"] == 1
    assert sum(stored["grade"]["probabilities"].values()) == pytest.approx(1)
