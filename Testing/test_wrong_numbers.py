"""A number that cannot be right is withheld, with the reason."""

from itertools import permutations

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

from GliomaGraderLib import InputError, adc_map, grade
from GliomaGraderLib.core.geometry import voxels
from Testing.helpers import changed, volumes


@pytest.fixture
def with_map(phantom):
    adc = adc_map(phantom.pop("dwi"), phantom.pop("b_values"))
    return lambda change, **more: grade(**phantom, adc=changed(adc, change), **more)


@pytest.mark.parametrize(
    "normalised",
    [
        lambda v: np.where(v > 0, (v - v[v > 0].mean()) / v[v > 0].std(), 0),
        lambda v: (v - v.mean()) / v.std(),
        lambda v: v + 1000,
    ],
    ids=["z-score in the brain", "z-score of the volume", "offset"],
)
def test_intensities_without_a_true_zero_give_no_relative_enhancement(
    phantom, tmp_path, normalised
):
    series = {name: changed(phantom[name], normalised) for name in ("t1", "t1c", "flair")}
    result = grade(**phantom | series, out=tmp_path)
    assert {region["enhancement"]["relative"] for region in result.regions.values()} == {None}
    assert any("no true zero" in warning for warning in result.warnings)
    assert not (tmp_path / "enhancement.nrrd").exists()
    assert volumes(result) == volumes(grade(**phantom))


def test_another_series_as_t1_gives_no_relative_enhancement(phantom):
    result = grade(**phantom | {"t1": phantom["dwi"][0]})
    assert (result.status, result.regions["core"]["enhancement"]["relative"]) == ("graded", None)
    assert "The image given as T1 looks like a T2." in result.warnings


@pytest.mark.parametrize("order", list(permutations((0, 500, 1000)))[1:])
def test_b_values_in_any_wrong_order_are_refused(phantom, order):
    with pytest.raises(InputError, match="wrong order"):
        adc_map(phantom["dwi"], order)


def test_a_background_that_does_not_darken_hides_neither_right_nor_wrong_b_values(phantom):
    frames = [changed(frame, lambda v: np.where(v > 0, v, 300)) for frame in phantom["dwi"]]
    enhancing = voxels(phantom["mask"]) == 3
    adc = adc_map(frames, (0, 500, 1000))
    assert np.median(voxels(adc)[enhancing]) == pytest.approx(950, rel=0.005)
    with pytest.raises(InputError, match="wrong order"):
        adc_map(frames, (0, 1000, 500))


def test_a_scanners_b_0_volume_typed_last_is_refused(archive):
    with pytest.raises(InputError, match="wrong order"):
        adc_map(archive("siemens_xa30_enhanced") / "dicom/dwi", [2500] * 20 + [0])


def test_b_values_of_the_wrong_size_give_no_adc(phantom):
    with pytest.raises(InputError, match="no tissue has"):
        adc_map(phantom["dwi"], (0, 50, 100))
    result = grade(**phantom | {"b_values": (0, 200, 400)})
    assert result.regions["whole"]["adc"]["mean"] is None
    assert any("ADC" in warning and "b-values" in warning for warning in result.warnings)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda v: (v / v.max() * 255).astype("u1"), "8-bit"),
        (lambda v: v / v.max(), "no brain's ADC in any unit"),
        (lambda v: np.where(v > 0, (v - v[v > 0].mean()) / v[v > 0].std(), 0), "no positive value"),
    ],
    ids=["8 bits", "0 to 1", "z-score"],
)
def test_a_rescaled_map_gives_no_adc_and_stops_nothing(with_map, change, cause):
    result = with_map(change)
    assert (result.status, result.regions["whole"]["adc"]["mean"]) == ("graded", None)
    assert any(cause in warning for warning in result.warnings)


def test_an_8_bit_map_is_used_once_its_unit_is_stated(with_map):
    result = with_map(lambda v: (v / 10).round().clip(max=255).astype("u1"), adc_unit="1e-5")
    assert result.regions["enhancing"]["adc"]["median"] == 950


def test_a_background_near_zero_is_no_valid_adc(data):
    folder = data / "studies/UCSF-PDGM-004"
    t1c, adc, mask = (
        sitk.ReadImage(folder / f"{name}.nii.gz")[::2, ::2, ::2] for name in ("t1c", "adc", "seg")
    )
    generous = changed(mask, lambda v: ndimage.binary_dilation(v, iterations=2).astype("u1"))
    zeroed = changed(adc, lambda v: np.where(v < 1e-6, 0, v))
    assert (voxels(zeroed) != voxels(adc)).any()
    found, expected = (grade(t1c=t1c, adc=a, mask=generous).regions["whole"] for a in (adc, zeroed))
    assert found["adc"] == expected["adc"]
    assert found["adc"]["valid_fraction"] < 0.98
