"""A phantom with known ADC and enhancement returns them."""

import numpy as np
import pytest
import SimpleITK as sitk

from GliomaGraderLib import InputError, adc_map, grade
from GliomaGraderLib.core.geometry import Grid, voxels
from GliomaGraderLib.core.vocabulary import ADC_UNITS
from GliomaGraderLib.grading.demo import INTERVAL_S, TISSUES
from GliomaGraderLib.preprocessing.diffusion import fit_adc
from Testing.helpers import changed


def test_known_adc_enhancement_and_volume(phantom):
    result = grade(**phantom)
    enhancing, truth = result.regions["enhancing"], TISSUES["enhancing"]
    assert enhancing["volume_ml"] == pytest.approx((voxels(phantom["mask"]) == 3).sum() * 0.008)
    assert enhancing["adc"]["median"] == pytest.approx(truth.adc, rel=0.005)
    assert enhancing["adc"]["ratio_to_white_matter"] == pytest.approx(
        truth.adc / TISSUES["white"].adc, rel=0.01
    )
    assert enhancing["enhancement"]["relative"] == pytest.approx(truth.enhancement, abs=0.01)
    assert enhancing["enhancement"]["slope_per_s"] == pytest.approx(
        truth.enhancement / INTERVAL_S, rel=0.01
    )
    assert sum(enhancing["adc"]["histogram"]["counts"]) == (voxels(phantom["mask"]) == 3).sum()
    assert result.regions["whole"]["side"] == "left"
    assert result.grade["predicted"] == 4


def test_solid_leaves_out_necrosis_and_oedema(phantom):
    regions = grade(**phantom).regions
    assert (
        regions["solid"]["volume_ml"]
        == regions["enhancing"]["volume_ml"]
        < regions["core"]["volume_ml"]
    )


@pytest.mark.parametrize("labels", [(0, 1, 2, 1), (0, 2, 2, 2)])
def test_a_non_enhancing_tumour_has_one_solid_part_however_it_is_labelled(phantom, labels):
    regions = grade(
        **phantom | {"mask": changed(phantom["mask"], np.array(labels, "u1").take)}
    ).regions
    assert regions["solid"]["volume_ml"] == regions["whole"]["volume_ml"] > 0
    assert regions["enhancing"]["volume_ml"] == 0
    assert regions["enhancing"]["adc"]["mean"] is None


def test_a_slope_waits_for_an_interval(phantom):
    result = grade(**phantom | {"interval": None})
    assert result.regions["core"]["enhancement"]["slope_per_s"] is None
    assert result.regions["core"]["enhancement"]["relative"] > 0.5
    assert any("interval was not given" in note for note in result.notes)


def test_fit_is_least_squares_of_the_log_signal():
    b_values, signals = (
        [0, 0, 300, 1000, 1000],
        np.random.default_rng(0).uniform(200, 300, (5, 4, 1, 1)),
    )
    signals[:2] *= 3
    expected = -1e6 * np.polyfit(b_values, np.log(signals[..., 0, 0]), 1)[0]
    signals[3, 0] = 0
    assert fit_adc(signals, b_values).ravel() == pytest.approx([0, *expected[1:]], rel=1e-5)


@pytest.mark.parametrize("unit", ["mm2/s", "1e-3", "1e-6", "1e-9"])
def test_the_unit_of_a_map_is_inferred_and_recorded(phantom, unit):
    stored = adc_map(phantom.pop("dwi"), phantom.pop("b_values")) / ADC_UNITS[unit]
    result = grade(**phantom, adc=stored)
    assert result.regions["enhancing"]["adc"]["median"] == pytest.approx(950, rel=0.005)
    assert result.provenance["series"]["adc"]["unit"]["value"] == unit


def test_a_stated_unit_overrides_and_a_wrong_one_is_doubted(phantom):
    result = grade(
        adc=adc_map(phantom.pop("dwi"), phantom.pop("b_values")), adc_unit="1e-5", **phantom
    )
    assert result.regions["enhancing"]["adc"]["median"] == pytest.approx(9500, rel=0.005)
    assert any("implausible" in warning for warning in result.warnings)


def test_invalid_adc_voxels_are_counted_not_averaged(phantom):
    adc = adc_map(phantom.pop("dwi"), phantom.pop("b_values"))
    spoiled = changed(adc, lambda v: np.where(np.indices(v.shape)[2] % 4 == 0, np.float32(-500), v))
    found = grade(**phantom, adc=spoiled).regions["enhancing"]["adc"]
    assert found["mean"] == pytest.approx(950, rel=0.005)
    assert found["valid_fraction"] == pytest.approx(0.75, abs=0.03)


def test_b_values_in_the_wrong_order_are_refused(phantom):
    with pytest.raises(InputError, match="b-values"):
        grade(**phantom | {"b_values": phantom["b_values"][::-1]})


def test_a_dynamic_series_gives_the_steepest_rise(phantom):
    enhancing = voxels(phantom["mask"]) == 3
    frames = [
        changed(phantom["t1"], lambda v, r=r: v * (1 + r * enhancing).astype("f4"))
        for r in (0, 0, 0.6, 0.8, 0.85)
    ]
    found = grade(**phantom, dynamic=sitk.JoinSeries(frames), frame_times=[15]).regions["enhancing"]
    assert found["enhancement"]["wash_in"]["slope_per_s"] == pytest.approx(0.04, rel=1e-3)
    assert found["enhancement"]["wash_in"]["relative"] == pytest.approx(
        [0, 0, 0.6, 0.8, 0.85], abs=1e-3
    )


def test_the_maps_hold_the_known_values(phantom, tmp_path):
    grade(**phantom, out=tmp_path)
    inside = voxels(phantom["mask"]) == 3
    for name, expected in (("adc", 950), ("enhancement", 0.9)):
        written = sitk.Resample(sitk.ReadImage(tmp_path / f"{name}.nrrd"), phantom["mask"])
        assert np.median(voxels(written)[inside]) == pytest.approx(expected, rel=0.01)
    segmentation = sitk.ReadImage(tmp_path / "segmentation.seg.nrrd")
    assert Grid.of(segmentation).matches(Grid.of(phantom["t1c"]))
    assert np.array_equal(voxels(segmentation), voxels(phantom["mask"]))


def test_different_sequences_are_noted(phantom):
    result = grade(**phantom | {"t1": sitk.BinShrink(phantom["t1"], (1, 1, 3))})
    assert any("different sequences" in note for note in result.notes)


@pytest.mark.parametrize("background", [0, 100])
def test_a_small_noise_free_block_phantom(background):
    grid = Grid((48, 48, 40), (1, 1, 1), (0, 0, 0))
    kinds = np.zeros(grid.shape, np.uint8)
    kinds[2:-2, 2:-2, 2:-2], kinds[12:28, 12:28, 12:28], kinds[15:25, 15:25, 15:25] = 1, 2, 3

    def image(*values):
        return grid.image(np.array(values, "f4")[kinds])

    result = grade(
        t1=image(background, 100, 100, 100),
        t1c=image(3 * background, 300, 300, 540),
        flair=image(background, 100, 180, 180),
        adc=image(8 * background, 800, 1500, 1000),
        mask=image(0, 0, 2, 4),
    )
    assert result.regions["enhancing"]["enhancement"]["relative"] == pytest.approx(0.8)
    assert result.regions["enhancing"]["adc"]["ratio_to_white_matter"] == 1.25
    assert result.reason == "No brain was recognised in the T1c."
