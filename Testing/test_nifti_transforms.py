"""A NIfTI file has two transforms, and either may be stale or sheared."""

import struct

import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st

from GliomaGraderLib import grade
from GliomaGraderLib.core.geometry import Grid, resample, voxels
from GliomaGraderLib.grading.demo import synthetic_study
from GliomaGraderLib.io.discovery import read_source
from GliomaGraderLib.io.nifti import read_nifti_header
from Testing.helpers import moved, rigid

GRID = Grid((20, 18, 16), (2, 2, 2), (4, 5, 6))
VALUES = np.random.default_rng(0).integers(1, 999, GRID.shape).astype("i2")
CODES, QFORM_Y, SFORM_XX, SFORM_XZ = 252, 272, 280, 288


def saved(path, image, *patches):
    sitk.WriteImage(image, path)
    content = bytearray(path.read_bytes())
    for offset, layout, *values in patches:
        struct.pack_into(layout, content, offset, *values)
    path.write_bytes(content)
    return path


def with_stale_qform(path, image):
    """It puts the image 12 mm further back."""
    return saved(path, image, (CODES, "<2h", 1, 2), (QFORM_Y, "<f", -image.GetOrigin()[1] - 12))


@given(st.tuples(*[st.integers(-180, 180)] * 3), st.booleans())
def test_both_transforms_are_read_as_itk_writes_them(tmp_path_factory, degrees, mirrored):
    image = moved(GRID.image(VALUES)[:, :, :: -1 if mirrored else 1], rigid(degrees, (1, 2, 3)))
    header = read_nifti_header(saved(tmp_path_factory.mktemp("v") / "a.nii", image))
    assert [grid.matches(Grid.of(image), 0.1) for grid in header.grids.values()] == [True, True]


def test_the_sform_is_used_unless_the_other_is_named(tmp_path):
    path = with_stale_qform(tmp_path / "a.nii", GRID.image(VALUES))
    assert read_source(path, "t1").single().GetOrigin() == (4, 5, 6)
    assert read_source(f"{path}#qform", "t1").single().GetOrigin() == (4, 17, 6)


def test_an_sform_that_scales_to_a_template_would_falsify_volumes(tmp_path):
    path = saved(
        tmp_path / "a.nii", GRID.image(VALUES), (CODES, "<2h", 1, 4), (SFORM_XX, "<f", -2.3)
    )
    assert Grid.of(read_source(path, "t1").single()).matches(GRID)


@pytest.mark.parametrize("mask_shift_mm", [0, 12], ids=["mask by the sform", "mask by the qform"])
def test_a_disagreement_is_said_and_does_not_move_the_mask(tmp_path, mask_shift_mm):
    study = synthetic_study(spacing_mm=4)
    mask = moved(study["mask"], rigid((0, 0, 0), (0, mask_shift_mm, 0)))
    path = with_stale_qform(tmp_path / "t1c.nii", study["t1c"])
    result = grade(**study | {"t1c": path, "mask": mask})
    assert result.regions == grade(**study).regions
    assert any("T1c's qform and sform disagree" in warning for warning in result.warnings)
    recorded = result.provenance["series"]["t1c"]["transform"]
    assert recorded == {"value": "sform", "source": "inferred from the header"}


def test_a_slight_shear_keeps_the_voxels(tmp_path):
    path = saved(
        tmp_path / "a.nii", GRID.image(VALUES), (CODES, "<2h", 0, 2), (SFORM_XZ, "<f", 0.005)
    )
    image = read_source(path, "t1").single()
    assert np.array_equal(voxels(image), VALUES)
    assert Grid.of(image).matches(GRID, 0.05)


@pytest.mark.parametrize("kind", ["t1", "mask"])
def test_a_true_shear_is_undone(tmp_path, kind):
    path = saved(tmp_path / "a.nii", GRID.image(VALUES), (SFORM_XZ, "<f", -2))
    image = read_source(path, kind).single()
    assert image.GetDirection() == GRID.direction
    for k in (0, 7, 15):
        plane = GRID.cropped(np.s_[k : k + 1, 0:18, k : k + 20])
        np.testing.assert_allclose(resample(image, plane)[0], VALUES[k], atol=0.01)
