import csv
import itertools
import json
import os
import subprocess
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

from GliomaGraderLib import InputError, radiomics
from GliomaGraderLib.core.geometry import Grid, voxels
from GliomaGraderLib.core.options import Request
from GliomaGraderLib.features import adc_slices, gg_cad, hog, normalised
from GliomaGraderLib.features.catalogue import feature_set
from GliomaGraderLib.grading.examination import examine
from GliomaGraderLib.preprocessing import bias, intensity
from Testing.helpers import changed

MESH = ("MeshVolume", "SurfaceArea", "Sphericity", "SurfaceVolumeRatio")


def mismatches(found, expected):
    assert set(found) == set(expected)
    # pyradiomics' guards against log(0) leave about 1e-8 where the value is 0.
    return {
        name: (found[name], value)
        for name, value in expected.items()
        if found[name] != pytest.approx(value, rel=0.005 if name.endswith(MESH) else 1e-6, abs=1e-7)
    }


def pair(values, mask, spacing_mm=(1, 1, 1)):
    grid = Grid(values.shape[::-1], spacing_mm, (0, 0, 0))
    return grid.image(values), grid.image(mask)


@pytest.mark.parametrize("series", ["t1", "t1c", "t2", "flair"])
def test_all_107_match_the_reference_patient(data, series):
    folder = data / "studies/TCGA-06-0185"
    rows = list(
        csv.DictReader((data / "reference/pyradiomics_TCGA-06-0185.csv").read_text().splitlines())
    )
    image, labels = (sitk.ReadImage(folder / f"{name}.nii.gz") for name in (series, "seg"))
    for region, mask in {
        "whole": labels > 0,
        "core": (labels == 1) | (labels == 4),
        "enhancing": labels == 4,
    }.items():
        assert not mismatches(
            radiomics(image, mask),
            {row["feature"]: float(row[f"{series}_{region}"]) for row in rows},
        )


def random_regions():
    for seed, kind in enumerate(
        [
            "anisotropic",
            "slice",
            "disconnected",
            "holes",
            "edge",
            "constant",
            "negative",
            "count",
            "2d",
        ]
        * 2
    ):
        rng, shape = np.random.default_rng(seed), (14, 22, 25)
        values = ndimage.gaussian_filter(rng.normal(300, 400, shape), 0.8)
        field = ndimage.gaussian_filter(rng.normal(size=shape), 2)
        mask = field > np.quantile(field, 0.85 if kind == "disconnected" else 0.4)
        mask &= np.pad(np.ones(np.subtract(shape, 4), bool), 2) | (kind == "edge")
        if kind == "slice":
            mask[np.arange(14) != 7] = False
        if kind == "holes":
            mask &= rng.random(shape) > 0.08
        values = {"constant": np.full(shape, 80.0), "negative": values - 450}.get(kind, values)
        spacing = (0.7, 1.1, 4.0) if kind == "anisotropic" or seed > 8 else (1, 1, 1)
        ours, theirs = {
            "count": ({"bin_count": 16}, {"binCount": 16}),
            "2d": ({"per_slice": True}, {"force2D": True}),
        }.get(kind, ({}, {}))
        yield f"{kind}-{seed}", *pair(values, mask, spacing), ours, theirs


def test_all_107_match_real_pyradiomics_on_awkward_regions(needs, tmp_path):
    needs(
        python := os.environ.get("PYRADIOMICS_PYTHON"),
        "set PYRADIOMICS_PYTHON to a Python with pyradiomics 3.1.0",
    )
    cases = list(random_regions())
    for name, image, mask, _, settings in cases:
        (tmp_path / name).mkdir()
        sitk.WriteImage(image, tmp_path / name / "image.nrrd")
        sitk.WriteImage(mask, tmp_path / name / "mask.nrrd")
        (tmp_path / name / "settings.json").write_text(json.dumps(settings))
    subprocess.run(
        [python, Path(__file__).with_name("pyradiomics_reference.py"), tmp_path], check=True
    )
    differences = {
        name: mismatches(
            radiomics(image, mask, **options),
            json.loads((tmp_path / name / "features.json").read_text()),
        )
        for name, image, mask, options, _ in cases
    }
    assert {name: found for name, found in differences.items() if found} == {}


# Ours, and the IBSI tag that has the same definition.
IBSI = {
    ("shape", "morph_{}"): """
        MeshVolume:volume VoxelVolume:vol_approx SurfaceArea:area_mesh SurfaceVolumeRatio:av
        Sphericity:sphericity Maximum3DDiameter:diam Elongation:pca_elongation
        Flatness:pca_flatness
    """,
    ("firstorder", "stat_{}"): """
        Mean:mean Variance:var Skewness:skew Median:median Minimum:min 10Percentile:p10
        90Percentile:p90 Maximum:max InterquartileRange:iqr Range:range MeanAbsoluteDeviation:mad
        RobustMeanAbsoluteDeviation:rmad Energy:energy RootMeanSquared:rms
    """,
    ("firstorder", "ih_{}"): """
        Entropy:entropy Uniformity:uniformity
    """,
    ("glcm", "cm_{}_3D_avg"): """
        MaximumProbability:joint_max JointAverage:joint_avg SumSquares:joint_var
        JointEntropy:joint_entr DifferenceAverage:diff_avg DifferenceVariance:diff_var
        DifferenceEntropy:diff_entr SumAverage:sum_avg SumEntropy:sum_entr JointEnergy:energy
        Contrast:contrast Id:inv_diff Idn:inv_diff_norm Idm:inv_diff_mom Idmn:inv_diff_mom_norm
        InverseVariance:inv_var Correlation:corr Autocorrelation:auto_corr
        ClusterTendency:clust_tend ClusterShade:clust_shade ClusterProminence:clust_prom
        Imc1:info_corr1 Imc2:info_corr2
    """,
    ("glrlm", "rlm_{}_3D_avg"): """
        ShortRunEmphasis:sre LongRunEmphasis:lre LowGrayLevelRunEmphasis:lgre
        HighGrayLevelRunEmphasis:hgre ShortRunLowGrayLevelEmphasis:srlge
        ShortRunHighGrayLevelEmphasis:srhge LongRunLowGrayLevelEmphasis:lrlge
        LongRunHighGrayLevelEmphasis:lrhge GrayLevelNonUniformity:glnu
        GrayLevelNonUniformityNormalized:glnu_norm RunLengthNonUniformity:rlnu
        RunLengthNonUniformityNormalized:rlnu_norm RunPercentage:r_perc GrayLevelVariance:gl_var
        RunVariance:rl_var RunEntropy:rl_entr
    """,
    ("glszm", "szm_{}_3D"): """
        SmallAreaEmphasis:sze LargeAreaEmphasis:lze LowGrayLevelZoneEmphasis:lgze
        HighGrayLevelZoneEmphasis:hgze SmallAreaLowGrayLevelEmphasis:szlge
        SmallAreaHighGrayLevelEmphasis:szhge LargeAreaLowGrayLevelEmphasis:lzlge
        LargeAreaHighGrayLevelEmphasis:lzhge GrayLevelNonUniformity:glnu
        GrayLevelNonUniformityNormalized:glnu_norm SizeZoneNonUniformity:zsnu
        SizeZoneNonUniformityNormalized:zsnu_norm ZonePercentage:z_perc GrayLevelVariance:gl_var
        ZoneVariance:zs_var ZoneEntropy:zs_entr
    """,
    ("gldm", "ngl_{}_3D"): """
        SmallDependenceEmphasis:lde LargeDependenceEmphasis:hde LowGrayLevelEmphasis:lgce
        HighGrayLevelEmphasis:hgce SmallDependenceLowGrayLevelEmphasis:ldlge
        SmallDependenceHighGrayLevelEmphasis:ldhge LargeDependenceLowGrayLevelEmphasis:hdlge
        LargeDependenceHighGrayLevelEmphasis:hdhge GrayLevelNonUniformity:glnu
        DependenceNonUniformity:dcnu DependenceNonUniformityNormalized:dcnu_norm
        GrayLevelVariance:gl_var DependenceVariance:dc_var DependenceEntropy:dc_entr
    """,
    ("ngtdm", "ngt_{}_3D"): """
        Coarseness:coarseness Contrast:contrast Busyness:busyness Complexity:complexity
        Strength:strength
    """,
}


def test_the_ibsi_phantom(data):
    folder = data / "reference/ibsi_phantom/nifti"
    found = radiomics(folder / "image/phantom.nii.gz", folder / "mask/mask.nii.gz", bin_width=1)
    rows = {
        row["tag"]: row
        for row in csv.DictReader(
            (data / "reference/ibsi_values.csv").read_text("utf-8-sig").splitlines()
        )
    }
    ours = {
        pattern.format(tag): found[f"original_{family}_{name}"]
        for (family, pattern), words in IBSI.items()
        for name, tag in (word.split(":") for word in words.split())
    }
    ours["stat_kurt"] = found["original_firstorder_Kurtosis"] - 3
    for tag, name in (("maj", "Major"), ("min", "Minor"), ("least", "Least")):
        ours[f"morph_pca_{tag}_axis"] = found[f"original_shape_{name}AxisLength"] * np.sqrt(74 / 73)
    # The reference values are published to three significant digits.
    off = {
        tag: value
        for tag, value in ours.items()
        if abs(float(f"{value:.3g}") - float(rows[tag]["reference value"]))
        > float(rows[tag]["tolerance"] or 0) + 1e-12
    }
    assert off == {}
    assert len(ours) == 102


def test_degenerate_regions():
    values, mask = np.arange(4.0**3).reshape(4, 4, 4), np.zeros((4, 4, 4), bool)
    with pytest.raises(InputError, match="is empty"):
        radiomics(*pair(values, mask))
    mask[0, 0, 0] = True
    with pytest.raises(InputError, match="fewer than two"):
        radiomics(*pair(values, mask))
    mask[3, 3, 3] = True
    with pytest.raises(InputError, match="no two neighbouring"):
        radiomics(*pair(values, mask))
    with pytest.raises(InputError, match="grey levels, over the limit"):
        radiomics(*pair(values, ~mask), bin_width=1e-6)
    constant = radiomics(*pair(values * 0 + 0.1, ~mask))
    assert np.isfinite(list(constant.values())).all()
    assert constant["original_glcm_Correlation"] == 1


def test_resampling_keeps_volume_and_mean(phantom):
    native, finer = (radiomics(phantom["t1c"], phantom["mask"], resample_mm=mm) for mm in (None, 1))
    assert finer["original_shape_VoxelVolume"] == native["original_shape_VoxelVolume"]
    assert finer["original_firstorder_Mean"] == pytest.approx(
        native["original_firstorder_Mean"], rel=0.01
    )
    assert finer["original_firstorder_Energy"] == pytest.approx(
        8 * native["original_firstorder_Energy"], rel=0.02
    )


@pytest.mark.skipif(find_spec("radiomics") is not None, reason="pyradiomics is installed")
def test_a_parameter_file_without_pyradiomics_says_how_to_get_it(phantom):
    with pytest.raises(InputError, match="SlicerRadiomics"):
        radiomics(phantom["t1c"], phantom["mask"], parameters="any.yaml")


def test_hog_equals_the_algorithm_as_loops():
    roi = np.random.default_rng(0).normal(size=(3, 32, 32))
    padded, cells = np.pad(roi, 1), np.zeros((4, 4, 9))
    for k, j, i in itertools.product(range(1, 4), range(1, 33), range(1, 33)):
        ahead = np.array([padded[k + 1, j, i], padded[k, j + 1, i], padded[k, j, i + 1]])
        behind = np.array([padded[k - 1, j, i], padded[k, j - 1, i], padded[k, j, i - 1]])
        lengths = np.linalg.norm(ahead) * np.linalg.norm(behind)
        angle = np.arccos(ahead @ behind / lengths) if lengths else 0
        cells[(j - 1) // 8, (i - 1) // 8, int(angle / np.pi * 9)] += np.linalg.norm(ahead - behind)
    expected = [
        cells[row, column] / cells[row + down, column + across].sum()
        for row in (1, 2)
        for column in (1, 2)
        for down in (-1, 0, 1)
        for across in (-1, 0, 1)
        if down or across
    ]
    assert hog.hog(roi) == pytest.approx(np.concatenate(expected))


def test_gg_cad_texture_on_a_worked_example():
    # Levels 1 and 256. Of eleven pairs, five differ. Runs: 4 along rows, 4 down columns.
    found = gg_cad.appearance(
        np.array([[[0.0, 0, 9], [0, 9, 9]]]), np.ones((1, 2, 3), bool), (5, 2, 2)
    )
    assert len(found) == 288 + 26 + 6 + 12
    assert found["glcm_Dissimilarity"] == pytest.approx(255 * 5 / 11)
    assert found["glcm_ASM"] == pytest.approx((6**2 + 6**2 + 5**2 + 5**2) / 22**2)
    assert found["glrlm_LongRunEmphasis"] == (4 * 1 + 4 * 4) / 8
    assert (found["histogram_Entropy"], found["histogram_cdf4"], found["histogram_p100"]) == (
        1,
        0.5,
        9,
    )


def test_gg_cad_pairs_each_voxel_with_18_neighbours_and_a_stored_model_with_4():
    # One bright voxel in the middle of 27, among which are 126 such pairs, or 36 within a slice.
    values = np.zeros((3, 3, 3))
    values[1, 1, 1] = 1
    now, stored = (
        gg_cad.appearance(values, values >= 0, (2, 2, 2), *reach_mm)["glcm_Dissimilarity"]
        for reach_mm in ([], [2**0.5])
    )
    assert (now, stored) == pytest.approx((255 * 18 / 126, 255 * 4 / 36))


def test_a_gg_cad_card_without_a_neighbourhood_gets_the_earlier_one(phantom):
    case = examine(Request.from_keywords(phantom)).case
    stored, earlier, now = (
        feature_set("gg-cad").sample(case, settings).columns["t1c_glcm_Contrast"]
        for settings in ({}, {"neighbour_mm": 2**0.5}, feature_set("gg-cad").current)
    )
    assert stored == earlier != now


def test_adc_slice_features_on_a_worked_example():
    found = adc_slices.slice_features(np.array([[1000.0, 1100, 1000]] * 3), np.ones((3, 3), bool))
    assert len(found) == 14
    assert found["adc_mean"] == pytest.approx(3100 / 3)
    assert found["adc_glcm_contrast"] == 3  # two levels apart in three of four directions


def test_zone_features_on_a_worked_example():
    found = normalised.glszm_features(np.array([1, 1, 2, 3, 1, 2]), np.ones((1, 2, 3), bool))
    assert len(found) == 13
    assert (found["ZonePercentage"], found["LargeAreaEmphasis"]) == pytest.approx(
        (0.5, (9 + 4 + 1) / 3)
    )


@pytest.mark.parametrize(
    ("name", "count"),
    [("gg-cad", 1099), ("adc-slices", 16), ("glszm", 13), ("radiomics", 107 * 12)],
)
def test_each_set_extracts_from_a_real_study(data, name, count):
    request = Request.from_keywords(
        {"folder": data / "studies/UCSF-PDGM-004", "age": 66, "sex": "M"}
    )
    columns = feature_set(name).of(examine(request).case, {})
    assert len(columns) == count
    assert all(np.isfinite(values).all() for values in columns.values())


@pytest.mark.parametrize("series", ["t1c", "flair"])
def test_n4_gives_itks_field(data, series):
    image = sitk.ReadImage(data / f"studies/TCGA-06-0185/{series}.nii.gz", sitk.sitkFloat32)
    small = sitk.Shrink(image, (6, 7, 5))
    n4 = sitk.N4BiasFieldCorrectionImageFilter()
    n4.SetMaximumNumberOfIterations(bias.ITERATIONS)
    n4.Execute(small, small > 0)
    brain = voxels(small) > 0
    expected = sitk.GetArrayFromImage(n4.GetLogBiasFieldAsImage(small))[brain]
    assert expected.std() > 0.02
    assert bias.log_bias_field(voxels(small))[brain] == pytest.approx(expected, abs=5e-4)


def test_n4_removes_a_bias_field(phantom):
    biased = changed(
        phantom["t1"], lambda v: v * np.linspace(0.7, 1.3, v.shape[1], dtype="f4")[:, None]
    )
    white = (voxels(phantom["t1"]) > 550) & (voxels(phantom["mask"]) == 0)
    corrected = bias.n4_corrected(voxels(biased), voxels(biased) > 0, Grid.of(biased))
    left, applied = (v[white] / voxels(phantom["t1"])[white] for v in (corrected, voxels(biased)))
    assert left.std() < 0.35 * applied.std()


@pytest.mark.parametrize(
    ("learn", "apply", "tolerance"),
    [
        (intensity.learn_reference_histogram, intensity.histogram_matched, 0.02),
        (intensity.learn_nyul_scale, intensity.nyul_normalised, 3),
    ],
)
def test_a_learned_scale_undoes_gain_and_gamma(learn, apply, tolerance):
    scan = np.random.default_rng(0).normal(100, 15, 20_000)
    scans = [scan, 7 * scan**1.4]
    marks = [intensity.landmarks(each) for each in scans]
    first, second = (apply(each, own, learn(marks)) for each, own in zip(scans, marks, strict=True))
    assert np.percentile(np.abs(first - second), 98) < tolerance
    assert first.std() > 10 * tolerance
