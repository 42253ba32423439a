import gzip
import json
import struct
from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st

from GliomaGraderLib import InputError, adc_map, grade
from GliomaGraderLib.core.geometry import Grid, voxels
from GliomaGraderLib.io import itk_names
from GliomaGraderLib.io.discovery import read_source
from GliomaGraderLib.io.series_words import kind_from_name
from GliomaGraderLib.io.volumes import read_volume, write_volume
from Testing.helpers import changed, rigid, volumes

SUFFIXES = [".nii", ".nii.gz", ".nrrd", ".mha"]
GRID = Grid((9, 8, 7), (1, 2, 3), (0, 0, 0)).moved(rigid((20, 30, -10), (5, 6, 7)))


@given(
    st.sampled_from(SUFFIXES),
    st.sampled_from(["u1", "i2", "u2", "i4", "f4", "f8"]),
    st.integers(0, 99),
)
def test_every_format_and_type_keeps_values_and_place(tmp_path_factory, suffix, kind, seed):
    values = np.random.default_rng(seed).uniform(0, 200, GRID.shape).astype(kind)
    write_volume(GRID.image(values), path := tmp_path_factory.mktemp("v") / f"Müller 患者{suffix}")
    image = read_volume(path).single()
    assert np.array_equal(voxels(image), values)
    assert Grid.of(image).matches(GRID)


@given(st.sampled_from(SUFFIXES), st.floats(0, 0.97))
def test_a_file_cut_anywhere_is_refused(tmp_path_factory, suffix, kept):
    path = tmp_path_factory.mktemp("v") / f"cut{suffix}"
    write_volume(GRID.image(np.random.default_rng(0).random(GRID.shape)), path)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError, match=r"cut\.\S+ is (truncated|empty)"):
        read_volume(path)


def test_names_that_itk_cannot_open_on_windows(tmp_path, monkeypatch):
    monkeypatch.setattr(itk_names, "ITK_NEEDS_ASCII", True)
    write_volume(GRID.image(np.ones(GRID.shape)), path := tmp_path / "患者" / "é.nrrd")
    assert sitk.GetArrayFromImage(read_volume(path).single()).sum() == 9 * 8 * 7


def patched_nifti(path, offset, packed):
    sitk.WriteImage(
        GRID.image(np.full(GRID.shape, 100, "i2")), plain := path.with_name("plain.nii")
    )
    content = plain.read_bytes()
    path.write_bytes(gzip.compress(content[:offset] + packed + content[offset + len(packed) :]))
    return path


@pytest.mark.parametrize("suffix", [".nhdr", ".mhd"])
@pytest.mark.parametrize("compressed", [False, True])
def test_detached_headers_too(tmp_path, monkeypatch, suffix, compressed):
    (folder := tmp_path / "患者").mkdir()
    sitk.WriteImage(GRID.image(np.ones(GRID.shape)), path := folder / f"é{suffix}", compressed)
    monkeypatch.setattr(itk_names, "ITK_NEEDS_ASCII", True)
    assert sitk.GetArrayFromImage(read_volume(path).single()).sum() == 9 * 8 * 7
    next(each for each in folder.iterdir() if each != path).unlink()
    with pytest.raises(InputError, match="names a file for its voxels that is missing"):
        read_volume(path)


def test_a_tiny_rescale_slope_is_applied(tmp_path):
    image = read_volume(
        patched_nifti(tmp_path / "A.NII.GZ", 112, struct.pack("<ff", 1e-5, 0))
    ).single()
    assert voxels(image).mean() == pytest.approx(1e-3)


def test_a_huge_header_is_refused_before_reading(tmp_path):
    with pytest.raises(InputError, match="30000 x 30000 x 30000 voxels, over the limit"):
        read_volume(
            patched_nifti(tmp_path / "a.nii.gz", 42, struct.pack("<3h", 30000, 30000, 30000))
        )


@pytest.mark.parametrize("suffix", [".nii.gz", ".nrrd"])
def test_nan_inside_the_brain_is_refused(phantom, tmp_path, suffix):
    spoiled = changed(phantom["t1c"], lambda v: np.where(voxels(phantom["mask"]) == 3, np.nan, v))
    sitk.WriteImage(spoiled, path := tmp_path / f"holes{suffix}")
    with pytest.raises(InputError, match=r"holes.* NaN"):
        grade(**phantom | {"t1c": path})


def test_nan_as_background_is_background(phantom):
    result = grade(
        **phantom | {"t1c": changed(phantom["t1c"], lambda v: np.where(v == 0, np.nan, v))}
    )
    assert result.regions == grade(**phantom).regions


def test_nrrd_gradients_are_repeated_as_stated(phantom, tmp_path):
    nrrd = sitk.Compose([phantom["dwi"][number] for number in (0, 0, 2, 2, 2)])
    nrrd["DWMRI_b-value"] = "1000"
    nrrd["DWMRI_gradient_0000"], nrrd["DWMRI_NEX_0000"] = "0 0 0", "2"
    nrrd["DWMRI_gradient_0002"], nrrd["DWMRI_NEX_0002"] = "0 1 0", "3"
    sitk.WriteImage(nrrd, tmp_path / "dwi.nrrd")
    assert read_source(tmp_path / "dwi.nrrd", "dwi").b_values == (0, 0, 1000, 1000, 1000)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda image: sitk.RealAndImaginaryToComplex(image, image), "complex voxels"),
        (lambda image: sitk.Compose([image] * 3), "3 volumes or colour channels"),
        (voxels, "a path or a SimpleITK.Image, not as ndarray"),
        (
            lambda i: replace(Grid.of(i), spacing_mm=(0.01, 2, 2)).image(voxels(i)),
            "0.01 x 2 x 2 mm",
        ),
    ],
)
def test_an_image_of_the_wrong_type_names_its_cause(phantom, change, cause):
    with pytest.raises(InputError, match=cause):
        grade(t1c=change(sitk.Cast(phantom["t1c"], sitk.sitkFloat32)))


def test_label_and_one_component_pixels_are_plain_values(phantom):
    for image in (sitk.LabelImageToLabelMap(phantom["mask"]), sitk.Compose([phantom["mask"]])):
        read = read_source(image, "mask").single()
        assert np.array_equal(voxels(read), voxels(phantom["mask"]))
        assert read.GetPixelID() == sitk.sitkUInt8


def test_numpy_scalars_are_plain_numbers(phantom):
    scalars = {"age": np.int64(54), "interval": np.float32(300), "treated": np.False_}
    stored = json.loads(grade(**phantom | scalars).to_json())["provenance"]
    assert (stored["age_years"]["value"], stored["interval_s"]["value"]) == (54, 300)


def test_every_form_of_dwi_gives_the_same_map(phantom, phantom_files, tmp_path):
    frames, b_values = phantom["dwi"], phantom["b_values"]
    nrrd = sitk.Compose(frames)
    nrrd["modality"], nrrd["DWMRI_b-value"] = "DWMRI", "1000"
    for number, b in enumerate(b_values):
        nrrd[f"DWMRI_gradient_{number:04}"] = f"{(b / 1000) ** 0.5} 0 0"
        sitk.WriteImage(frames[number], tmp_path / f"dwi_b{b}.mha")
    sitk.WriteImage(nrrd, tmp_path / "dwi.nrrd")
    expected = voxels(reference := adc_map(frames, b_values))
    for source in (
        phantom_files / "dwi.nii.gz",
        tmp_path / "dwi.nrrd",
        sorted(tmp_path.glob("*.mha")),
    ):
        found = adc_map(source)
        assert Grid.of(found).matches(Grid.of(reference))
        np.testing.assert_allclose(voxels(found), expected, atol=0.05)


@pytest.mark.parametrize(
    ("count", "b_values", "cause"),
    [
        (1, [1000], "single volume"),
        (2, [1000, 1000], "single b-value"),
        (2, None, "does not state"),
        (3, [0, 1000], "3 volumes but 2"),
        (2, [0, -5], "outside"),
    ],
)
def test_b_values_are_never_assumed(phantom, count, b_values, cause):
    with pytest.raises(InputError, match=cause):
        adc_map(phantom["dwi"][:count], b_values)


NAMES = {
    "t1": [
        "BraTS20_001_t1",
        "BraTS-GLI-00000-000-t1n",
        "sub-01_T1w",
        "AX T1 FLAIR",
        "T1 pre contrast",
        "t1_mprage_sag",
        "Proband7_C3_T1",
        "T1 ohne KM",
    ],
    "t1c": [
        "x_t1ce",
        "x-t1c",
        "sub-01_ce-gad_T1w",
        "Ax T1+C",
        "T1 post",
        "t1_tra_KM",
        "sT1W_3D_TFE Gd",
        "T1Gd",
        "preop T1c",
        "AXIAL T1 PÓS-CONTRASTE",
        "T1 après gadolinium",
        "sag 3d gre +c",
        "case_hdbet_native_t1c",
        "CT1_r2s_bet_reg",
        "t1ce_in_flair",
    ],
    "t2": ["x-t2w", "sub-01_T2w", "t2_tse_tra", "T2_N4_regtoFLAIR", "t2_to_t1c"],
    "flair": [
        "x-t2f",
        "UCSF-PDGM-0004_FLAIR",
        "t2_tirm_tra_dark-fluid",
        "T2 FLAIR +C",
        "x_native_fla",
        "flair_to_t1",
        "flair2t1",
        "sub-01_space-T1w_FLAIR",
    ],
    "adc": ["ep2d_diff_ADC", "dADC", "Apparent Diffusion Coefficient (mm2/s)"],
    "dwi": ["sub-01_dwi", "ep2d_diff_tra", "b1000"],
    "mask": ["x_seg", "x_tumor_segmentation", "MaskTumor", "brain_tumor_mask"],
    None: [
        "localizer",
        "T2*",
        "x_DTI_eddy_FA",
        "brainmask",
        "x_brain_segmentation",
        "SWI",
        "eADC",
        "x_ASL",
        "T1 sub",
        "GOLD_STANDARD_regtoFLAIR",
        "B0 map",
        "B0_fieldmap",
        "sub-01_phasediff",
    ],
}


@pytest.mark.parametrize(
    ("kind", "name"), [(kind, name) for kind, names in NAMES.items() for name in names]
)
def test_series_names(kind, name):
    assert kind_from_name(name) == kind


def test_a_folder_is_read_in_one_step_despite_its_label_and_our_own_output(phantom, phantom_files):
    for path in list(phantom_files.iterdir()):
        path.rename(path.with_name(f"post_C_{path.name}"))
    first = grade(phantom_files, out=phantom_files / "result")
    assert volumes(first) == volumes(grade(**phantom))
    assert first.provenance["series"]["adc"]["b_values"]["value"] == [0, 500, 1000]
    assert grade(phantom_files) == first


def test_an_ambiguous_folder_asks(phantom, phantom_files):
    sitk.WriteImage(phantom["flair"], phantom_files / "flair_2.nrrd")
    with pytest.raises(
        InputError, match=r"FLAIR could be flair.nii.gz or flair_2.nrrd: choose with --flair"
    ):
        grade(phantom_files)
    assert grade(phantom_files, flair=phantom_files / "flair_2.nrrd").status == "graded"
