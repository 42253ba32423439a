import numpy as np
import pytest
import SimpleITK as sitk

from GliomaGraderLib import InputError, grade
from GliomaGraderLib.core.geometry import Grid, voxels
from GliomaGraderLib.core.vocabulary import Role
from GliomaGraderLib.io.label_schemes import role_from_segment_name
from GliomaGraderLib.io.masks import read_drawing
from Testing.helpers import changed, moved, rigid, volumes


@pytest.fixture(scope="module")
def expected(_phantom):
    return volumes(grade(**_phantom))


def relabelled(phantom, values):
    return changed(phantom["mask"], np.array([0, *values], "u1").take)


def layered(phantom, path, segments):
    image = sitk.Compose(
        [
            Grid.of(phantom["mask"]).image(np.isin(voxels(phantom["mask"]), v) * np.uint8(7))
            for v in segments.values()
        ]
    )
    for layer, name in enumerate(segments):
        for key, value in {"Name": name, "Layer": layer, "LabelValue": 7}.items():
            image[f"Segment{layer}_{key}"] = str(value)
    sitk.WriteImage(image, path)
    return phantom | {"mask": path, "labels": None}


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        ((1, 2, 4), None),
        ((1, 2, 3), None),
        ((3, 2, 4), "brats2013"),
        ((1, 2, 4), "BraTS2021"),
        ((2, 1, 3), "decathlon"),
        ((9, 5, 7), "enhancing=7, edema=5, necrosis=9"),
    ],
)
def test_label_schemes(phantom, expected, values, labels):
    result = grade(**phantom | {"mask": relabelled(phantom, values), "labels": labels})
    assert volumes(result) == expected
    assert any("were read as" in warning for warning in result.warnings) == (labels is None)


@pytest.mark.parametrize(
    "segments",
    [
        {"Whole tumour": (1, 2, 3), "Tumour core": (1, 3), "Enhancing": (3,)},
        {"Oedeme": (1, 2, 3), "Rehaussement": (1, 3), "Nekrose": (1,)},
        {"tumor": (1, 3), "edema": (2,), "ET": (3,)},
    ],
)
def test_overlapping_layers(phantom, expected, tmp_path, segments):
    assert volumes(grade(**layered(phantom, tmp_path / "a.seg.nrrd", segments))) == expected


def test_extra_segments_are_measured_apart(phantom, expected, tmp_path):
    segments = {"necrosis": (1,), "oedema": (2,), "enhancing": (3,), "hot spot": (1,)}
    result = grade(**layered(phantom, tmp_path / "a.seg.nrrd", segments))
    assert volumes(result) == expected
    assert result.other_regions["hot spot"]["adc"]["median"] == pytest.approx(2100, rel=0.01)


def test_anatomy_beside_an_unnamed_outline_is_no_tumour(phantom, tmp_path):
    study = layered(phantom, tmp_path / "a.seg.nrrd", {"Segment_1": (1, 3), "Brainstem": (2,)})
    roles = [segment.role for segment in read_drawing(study["mask"]).segments]
    assert roles == [Role.TUMOUR, Role.OTHER]


def test_an_unnamed_segment_around_a_named_part_is_the_outline(phantom, tmp_path):
    segments = {"Segment_1": (1, 2, 3), "Enhancing tumour": (3,), "Segment_2": (1,)}
    drawing = read_drawing(layered(phantom, tmp_path / "a.seg.nrrd", segments)["mask"])
    assert [each.role for each in drawing.segments] == [Role.TUMOUR, Role.ENHANCING, Role.OTHER]


def test_a_mask_on_another_grid_keeps_its_volume(phantom, expected):
    finer = sitk.DICOMOrient(
        sitk.Expand(phantom["mask"], (2, 2, 1), sitk.sitkNearestNeighbor), "PIR"
    )
    assert volumes(grade(**phantom | {"mask": finer})) == expected


@pytest.mark.parametrize(
    ("name", "role"),
    [
        ("Non-enhancing tumour", Role.NON_ENHANCING),
        ("nonenhancing", Role.NON_ENHANCING),
        ("Enhancing tumor core", Role.ENHANCING),
        ("Ödem", Role.OEDEMA),
        ("Peritumoral", Role.OEDEMA),
        ("Abnormal tumour", Role.TUMOUR),
        ("Contralateral white matter", Role.REFERENCE),
        ("Segment_1", None),
        ("Brainstem glioma", Role.TUMOUR),
        ("Intraventricular tumour", Role.TUMOUR),
        ("Tumorkern", Role.NON_ENHANCING),
        ("Non-enhancing FLAIR abnormality", Role.OEDEMA),
        *(
            (name, Role.OTHER)
            for name in (
                "Skull",
                "Brain stem",
                "Whole brain",
                "CSF",
                "Left eye",
                "Grey matter",
                "PTV 60",
                "Background",
                "non-tumour",
                "Tumour bed",
                "Enhancing vessel",
                "Arachnoid cyst",
                "Schädel",
                "ROI thalamus",
                "Haemorrhage",
            )
        ),
    ],
)
def test_segment_names(name, role):
    assert role_from_segment_name(name) == role


def test_bad_masks_name_their_cause(phantom):
    bad = {
        "does not look like a label map": {"mask": phantom["t1c"]},
        "mask image lies outside the T1c image": {
            "mask": moved(phantom["mask"], rigid((0, 0, 0), (0, 239, 0)))
        },
        "label 3, which 'brats2021' does not define": {"labels": "brats2021"},
        "must be one of": {"labels": "purple=3"},
        "no enhancement was stated": {"no_enhancement": True},
    }
    for cause, change in bad.items():
        with pytest.raises(InputError, match=cause):
            grade(**phantom | change)


def test_our_own_edited_segmentation_may_lack_enhancement(phantom, tmp_path):
    grade(**phantom, out=tmp_path)
    written = sitk.ReadImage(path := tmp_path / "segmentation.seg.nrrd")
    written[written == 3] = 1
    sitk.WriteImage(written, path)
    result = grade(**phantom | {"mask": path, "labels": None})
    assert (result.status, result.regions["enhancing"]["volume_ml"]) == ("graded", 0)
