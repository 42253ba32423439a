import numpy as np
import pytest
import SimpleITK as sitk

from GliomaGraderLib import InputError, grade
from GliomaGraderLib.core.geometry import Grid, resample
from GliomaGraderLib.core.options import Images
from GliomaGraderLib.preprocessing.alignment import read_and_align
from Testing.helpers import centre_mm, changed, moved, rigid, volumes

EIGHT = 8 / np.sqrt(3)


@pytest.fixture(scope="module")
def ucsf(data):
    return {
        name: sitk.ReadImage(data / "studies/UCSF-PDGM-004" / f"{name}.nii.gz")
        for name in ("t1c", "flair", "t1", "adc")
    }


def worst_error_mm(aligned, name, misplacement):
    points = np.c_[aligned.brain.points_mm(), np.ones(aligned.brain.mask.sum())].T
    return np.linalg.norm(
        (aligned.motions[name].matrix @ misplacement @ points - points)[:3], axis=0
    ).max()


@pytest.mark.parametrize("signs", [(1, 1, 1), (-1, 1, -1)])
def test_eight_degrees_and_eight_millimetres_are_recovered_on_a_phantom(phantom, signs):
    matrix = rigid(np.multiply(signs, EIGHT), np.multiply(signs[::-1], -EIGHT))
    aligned = read_and_align(Images(t1c=phantom["t1c"], flair=moved(phantom["flair"], matrix)))
    assert worst_error_mm(aligned, "flair", matrix) < 1


@pytest.mark.parametrize("name", ["flair", "t1"])
def test_eight_degrees_and_eight_millimetres_are_recovered_on_a_patient(ucsf, name):
    matrix = rigid((EIGHT, -EIGHT, EIGHT), (EIGHT, EIGHT, -EIGHT), centre_mm(ucsf["t1c"]))
    grid = Grid.of(ucsf[name])
    displaced = grid.image(resample(moved(ucsf[name], matrix), grid))
    aligned = read_and_align(Images(t1c=ucsf["t1c"], **{name: displaced}))
    assert worst_error_mm(aligned, name, matrix) < 1


def test_aligned_series_stay_where_they_are(ucsf):
    motions = read_and_align(Images(**ucsf)).motions
    assert {name: (m.converged, m.moves) for name, m in motions.items()} == dict.fromkeys(
        ("t1", "flair", "adc"), (True, False)
    )


def test_a_displaced_adc_map_is_aligned(data, ucsf):
    displaced = moved(ucsf["adc"], rigid((0, 3, 6), (9, -5, 4), centre_mm(ucsf["adc"])))
    result = grade(**ucsf | {"adc": displaced}, mask=data / "studies/UCSF-PDGM-004/seg.nii.gz")
    assert result.regions["whole"]["adc"]["mean"] == pytest.approx(1214.1, rel=0.02)


def test_another_patients_flair_is_noticed(data, ucsf):
    other = sitk.ReadImage(data / "studies/TCGA-06-0185/flair.nii.gz")
    result = grade(
        t1c=ucsf["t1c"],
        flair=moved(other, rigid((0, 0, 0), centre_mm(ucsf["t1c"]) - centre_mm(other))),
    )
    assert result.status == "not_graded"
    assert "Aligning the FLAIR failed" in result.reason


def test_series_that_do_not_overlap_are_refused(phantom):
    with pytest.raises(InputError, match="FLAIR image and the T1c image do not overlap"):
        grade(**phantom | {"flair": moved(phantom["flair"], rigid((0, 0, 0), (500, 0, 0)))})


def test_a_mask_moves_with_the_series_that_it_was_drawn_on(phantom):
    matrix = rigid((0, 0, 6), (7, 3, -4))
    result = grade(**phantom | {name: moved(phantom[name], matrix) for name in ("flair", "mask")})
    assert volumes(result) == volumes(grade(**phantom))
    assert result.regions["enhancing"]["adc"]["median"] == pytest.approx(950, rel=0.005)
    assert result.regions["enhancing"]["adc"]["p90"] < 1000


def test_the_type_that_holds_an_image_changes_nothing(phantom):
    def held_as(dtype):
        names = ("t1", "t1c", "flair")
        return phantom | {n: changed(phantom[n], lambda v: v.round().astype(dtype)) for n in names}

    assert grade(**held_as("u2")) == grade(**held_as("f4"))
