import ast
import re
import subprocess
import sys
import types
from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk
import slicer

import GliomaGraderLib
from GliomaGraderLib import InputError, grade
from GliomaGraderLib.core.drawing import Segment
from GliomaGraderLib.core.geometry import voxels
from GliomaGraderLib.core.vocabulary import Role
from GliomaGraderLib.grading.demo import synthetic_study
from GliomaGraderLib.io.masks import read_drawing
from Testing.dicom_writer import TIMING, write_export, write_series
from Testing.helpers import (
    ROOT,
    assert_documented,
    changed,
    defaults_of,
    rigid,
    save_study,
    synthetic_cohort,
    volumes,
)
from Testing.host import application
from Testing.host.actions import FLAIR_ABNORMALITY, load, node_ids, paint, rows, segment_names


@pytest.fixture
def nodes(scene, phantom_files):
    found = {name: load(phantom_files / f"{name}.nii.gz") for name in ("t1", "t1c", "flair")}
    return found | {
        "mask": slicer.modules.volumes.logic().AddArchetypeVolume(
            str(phantom_files / "mask.nii.gz"), "mask", 1
        )
    }


def under(node, matrix):
    """Moves the node's own geometry away, and puts it back with a parent transform."""
    node.ApplyTransformMatrix(slicer.util.vtkMatrixFromArray(np.linalg.inv(matrix)))
    transform = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    transform.SetMatrixTransformToParent(slicer.util.vtkMatrixFromArray(matrix))
    node.SetAndObserveTransformNodeID(transform.GetID())


def test_nodes_give_the_librarys_result(logic, nodes, phantom_files):
    files = {name: phantom_files / f"{name}.nii.gz" for name in nodes}
    assert logic.grade(**nodes, age=50) == grade(**files, age=50)


def test_parent_transforms_are_applied_and_no_node_changes(logic):
    keywords = logic.load_demo()
    expected = logic.grade(**keywords)
    for name in ("flair", "mask", "t1c"):
        under(keywords[name], rigid((30, 0, 50), (200, 10, 0)))
    modified = {name: keywords[name].GetImageData().GetMTime() for name in ("flair", "t1c")}
    found = logic.grade(**keywords)
    assert volumes(found) == volumes(expected)
    assert found.regions["whole"]["adc"] == expected.regions["whole"]["adc"]
    assert {name: keywords[name].GetImageData().GetMTime() for name in modified} == modified
    assert keywords["mask"].GetParentTransformNode() is not None


def test_a_non_linear_transform_is_refused(logic, scene, nodes):
    import vtk

    warp = scene.AddNewNodeByClass("vtkMRMLTransformNode")
    warp.SetAndObserveTransformToParent(vtk.vtkThinPlateSplineTransform())
    nodes["flair"].SetAndObserveTransformNodeID(warp.GetID())
    before = node_ids()
    with pytest.raises(InputError, match="'flair' is under a non-linear transform"):
        logic.grade(**nodes)
    assert node_ids() == before


@pytest.mark.parametrize(
    "form", ["sequence", "proxy", "diffusion", "multi-volume", "separate", "first frame only"]
)
def test_every_kind_of_dwi_node(logic, scene, nodes, phantom, phantom_files, form):
    from GliomaGraderLib.core.geometry import Grid
    from GliomaGraderModule.scene.coordinates import ras_matrix

    def fill(node, grid, array):
        node.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(ras_matrix(grid)))
        slicer.util.updateVolumeFromArray(node, array)

    def scalar(image):
        fill(
            node := scene.AddNewNodeByClass("vtkMRMLScalarVolumeNode"),
            Grid.of(image),
            voxels(image),
        )
        return node

    path, typed = phantom_files / "dwi.nii.gz", None
    if form in ("sequence", "proxy"):
        dwi = slicer.modules.sequences.logic().AddSequence(str(path))
        if form == "proxy":
            (phantom_files / "dwi.bval").unlink()
            dwi.SetAttribute("MultiVolume.FrameLabels", "0,1000000500,1000001000")
            dwi.SetAttribute("MultiVolume.FrameIdentifyingDICOMTagName", "GE.B-value")
            browser = scene.AddNewNodeByClass("vtkMRMLSequenceBrowserNode")
            browser.SetAndObserveMasterSequenceNodeID(dwi.GetID())
            slicer.modules.sequences.logic().UpdateProxyNodesFromSequences(browser)
            dwi = browser.GetProxyNode(dwi)
    elif form in ("diffusion", "multi-volume"):
        # A multi-volume node, which slicer-core lacks, is also a volume with a component a frame.
        dwi = scene.AddNewNodeByClass(
            f"vtkMRML{'DiffusionWeighted' if form == 'diffusion' else 'Vector'}VolumeNode"
        )
        fill(dwi, Grid.of(phantom["t1"]), np.stack([voxels(frame) for frame in phantom["dwi"]], -1))
        if form == "diffusion":
            dwi.SetNumberOfGradients(3)
            for number, b in enumerate(phantom["b_values"]):
                dwi.SetBValue(number, b)
        else:
            dwi.SetAttribute("MultiVolume.FrameLabels", "0.0,500.0,1000.0")
            dwi.SetAttribute("MultiVolume.FrameIdentifyingDICOMTagName", "Siemens.B-value")
    elif form == "separate":
        dwi, typed = [scalar(image) for image in phantom["dwi"]], phantom["b_values"]
    else:
        dwi = scalar(phantom["dwi"][0])
        dwi.AddDefaultStorageNode(str(path))
    result = logic.grade(**nodes, dwi=dwi, b_values=typed)
    assert result.regions["enhancing"]["adc"]["median"] == pytest.approx(950, rel=0.005)


def test_a_seg_nrrd_means_the_same_in_slicer_and_in_the_library(logic, nodes, phantom, tmp_path):
    expected = volumes(grade(**phantom, out=tmp_path))
    loaded = slicer.modules.segmentations.logic().LoadSegmentationFromFile(
        str(tmp_path / "segmentation.seg.nrrd")
    )
    assert segment_names(loaded) == ["Non-enhancing core", FLAIR_ABNORMALITY, "Enhancing tumour"]
    outline = loaded.GetSegmentation().AddEmptySegment("", "Whole tumour")
    slicer.util.updateSegmentBinaryLabelmapFromArray(
        (voxels(phantom["mask"]) > 0).astype("u1"), loaded, outline, nodes["t1c"]
    )
    assert volumes(logic.grade(**nodes | {"mask": loaded})) == expected
    loaded.GetStorageNode().SetFileName(str(layered := tmp_path / "layered.seg.nrrd"))
    assert loaded.GetStorageNode().WriteData(loaded)
    assert sitk.ReadImage(layered).GetNumberOfComponentsPerPixel() == 2
    assert volumes(grade(**phantom | {"mask": layered, "labels": None})) == expected


def test_found_enhancement_is_a_segment_that_can_be_corrected(logic, scene, data):
    study = logic.load_study(data / "brains/UCSF-PDGM-004")
    outline = (
        sum(
            slicer.util.arrayFromSegmentBinaryLabelmap(study["mask"], key, study["t1c"])
            for key in study["mask"].GetSegmentation().GetSegmentIDs()
        )
        > 0
    )
    study["mask"] = own = scene.AddNewNodeByClass("vtkMRMLSegmentationNode")
    own.SetReferenceImageGeometryParameterFromVolumeNode(study["t1c"])
    key = own.GetSegmentation().AddEmptySegment()
    slicer.util.updateSegmentBinaryLabelmapFromArray(outline.astype("u1"), own, key, study["t1c"])
    first = logic.grade(**study)
    assert segment_names(own) == ["Segment_1", "Enhancing tumour (found)"]
    assert np.array_equal(
        slicer.util.arrayFromSegmentBinaryLabelmap(own, key, study["t1c"]) > 0, outline
    )
    assert not logic.is_outdated()
    assert volumes(logic.grade(**study)) == volumes(first)
    paint(own, study["t1c"], "Enhancing tumour (found)", outline, erase=True)
    assert logic.is_outdated()
    assert volumes(logic.grade(**study))["enhancing"] == 0
    assert logic.segment(**study) is not own
    assert len(segment_names(own)) == 2


def test_one_row_a_study_and_maps_and_a_plot(logic, nodes):
    from GliomaGraderModule.scene import state

    logic.grade(**nodes, id="=first")
    (first,) = rows(state.node_for("table"))
    demo = logic.load_demo()
    logic.grade(**demo)
    before = slicer.mrmlScene.GetNumberOfNodes()
    logic.grade(**demo | {"age": 40})
    assert slicer.mrmlScene.GetNumberOfNodes() == before
    assert [rows(state.node_for("table"))[0], len(rows(state.node_for("table")))] == [first, 2]
    assert (first["id"], first["whole_adc_mean"]) == ("'=first", "")
    assert state.node_for("charts").GetNumberOfPlotSeriesNodes() == 2
    adc = slicer.util.arrayFromVolume(slicer.util.getNode("ADC map*"))
    study = synthetic_study()
    fitted = GliomaGraderLib.adc_map(study["dwi"], study["b_values"])
    assert np.array_equal(adc, voxels(fitted))


def test_batch_over_the_dicom_database(logic, phantom, tmp_path, monkeypatch):
    files = [
        str(p)
        for p in write_export(
            tmp_path / "db", {n: phantom[n] for n in ("t1", "t1c", "flair")}
        ).rglob("IM*")
    ]
    database = types.SimpleNamespace(
        isOpen=True,
        patients=lambda: ("1",),
        studiesForPatient=lambda _: ("1.2",),
        seriesForStudy=lambda _: ("1.3",),
        filesForSeries=lambda _: files,
    )
    monkeypatch.setattr(slicer, "dicomDatabase", database, raising=False)
    (row,) = logic.batch(out=tmp_path / "out")
    assert (row["age"], row["conclusion"]) == (63, "grade_4")
    assert row["enhancing_ml"] == pytest.approx(volumes(grade(**phantom))["enhancing"], rel=0.2)


def test_a_refused_installation_gives_directions_and_pins_slicers_packages(
    logic, nodes, monkeypatch
):
    def refuse(requirements, constraints, **options):
        assert f"numpy=={np.__version__}" in constraints.read_text()
        raise RuntimeError("User declined package installation")

    monkeypatch.setattr(
        slicer.packaging, "pip_check", lambda requirement: requirement.name != "onnxruntime"
    )
    monkeypatch.setattr(slicer.packaging, "pip_ensure", refuse)
    with pytest.raises(InputError) as refusal:
        logic.grade(**nodes)
    advised = ast.literal_eval(re.search(r"pip_install\((\[.*\])\)", str(refusal.value))[1])
    assert advised[0].startswith("onnxruntime>=")
    assert f"numpy=={np.__version__}" in advised


def test_the_worker_starts_anew_after_an_installation(logic, monkeypatch):
    installed = []
    monkeypatch.setattr(
        slicer.packaging, "pip_check", lambda each: each.name != "onnxruntime" or installed
    )
    monkeypatch.setattr(
        slicer.packaging, "pip_ensure", lambda missing, **_: installed.extend(missing)
    )
    before = logic.session.runner.worker
    logic.session.require()
    assert before.process.poll() is not None


def test_sample_data_and_the_self_test(scene, monkeypatch):
    monkeypatch.setattr(slicer.util, "mainWindow", lambda: None)
    from GliomaGrader import GliomaGrader, GliomaGraderTest

    GliomaGrader(parent := types.SimpleNamespace())
    slicer.app._target.startupCompleted.emit()
    application.sample_data[-1](None)
    assert slicer.util.getNode("T1c, synthetic*") is not None
    assert not parent.icon.isNull()
    GliomaGraderTest().runTest()


def test_the_module_file_imports_nothing_heavy():
    code = (
        "from Testing.host.application import *; start(); import GliomaGrader; print(*sys.modules)"
    )
    loaded = subprocess.check_output(
        [sys.executable, "-c", f"import sys; sys.path.insert(0, 'GliomaGrader'); {code}"],
        cwd=ROOT,
        text=True,
    )
    assert not {"SimpleITK", "scipy", "sklearn", "onnxruntime", "GliomaGraderLib"} & set(
        loaded.split()
    )


def test_the_worker_ends_with_its_parent(logic):
    worker = logic.session.runner.worker
    worker.process.stdin.close()
    worker.process.wait(60)
    assert not worker.folder.exists()


def test_the_console_recipes_run(scene, data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "study").symlink_to(data / "brains/UCSF-PDGM-004")
    synthetic_cohort(tmp_path / "cohort", [2, 4] * 5)
    names = {"slicer": slicer}
    recipes = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/console.md").read_text("utf-8"), re.S
    )
    for recipe in recipes:
        exec(recipe, names)
    assert len(recipes) >= 5
    assert (tmp_path / "my-model/card.json").exists()


def test_volumes_from_the_dicom_module_bring_their_age_and_interval(
    logic, nodes, phantom, tmp_path, monkeypatch
):
    monkeypatch.setattr(
        slicer,
        "dicomDatabase",
        types.SimpleNamespace(fileForInstance=lambda uid: files[uid]),
        raising=False,
    )
    files = {}
    for number, name in enumerate(("t1", "t1c")):
        own = {
            f"{number}.{n}": str(path)
            for n, path in enumerate(write_series(tmp_path, [phantom[name]], number, TIMING[name]))
        }
        nodes[name].SetAttribute("DICOM.instanceUIDs", " ".join(own))
        files |= own
    record = logic.grade(**nodes).provenance
    assert (record["age_years"]["value"], record["interval_s"]["value"]) == (63, 750)


def test_each_method_is_documented(logic):
    methods = [name for name in vars(type(logic)) if not name.startswith("_")]
    assert {"load_study", "grade", "train"} <= set(methods)
    for name in methods:
        assert_documented(getattr(logic, name))


@pytest.mark.parametrize(
    ("method", "function", "differing"),
    [
        ("grade", "grade", []),
        ("segment", "grade", ["out", "dicom"]),
        ("features", "grade", ["out", "dicom", "feature_set"]),
        ("batch", "batch", ["cohort"]),
        ("train", "train", []),
        ("evaluate", "evaluate", []),
        ("cohort_features", "cohort_features", []),
    ],
)
def test_a_method_has_the_librarys_keywords_and_defaults(logic, method, function, differing):
    def shared(defaults):
        return {name: v for name, v in defaults.items() if name not in ("progress", *differing)}

    assert shared(defaults_of(getattr(logic, method))) == shared(
        defaults_of(getattr(GliomaGraderLib, function))
    )


def test_a_label_maps_segments_are_named_by_role_and_a_users_names_stay(scene, phantom):
    from GliomaGraderModule.scene.new_segments import add_drawing

    drawing = read_drawing(phantom["mask"], "brats2023")
    own = Segment("Label for the biopsy", Role.OTHER, drawing.segments[0].mask)
    node = add_drawing(replace(drawing, segments=[*drawing.segments, own]), None)
    assert segment_names(node) == [
        "Non-enhancing core",
        FLAIR_ABNORMALITY,
        "Enhancing tumour",
        "Label for the biopsy",
    ]


def test_a_mask_in_an_unknown_scheme_is_put_right_in_a_new_node(logic, phantom, tmp_path):
    from GliomaGraderModule.scene import state

    scrambled = changed(phantom["mask"], np.array([0, 2, 3, 1], "u1").take)
    study = logic.load_study(folder := save_study(phantom | {"mask": scrambled}, tmp_path / "s"))
    key = study["mask"].GetSegmentation().AddEmptySegment("", "hot spot")
    spot = (voxels(phantom["mask"]) == 1).astype("u1")
    slicer.util.updateSegmentBinaryLabelmapFromArray(spot, study["mask"], key, study["t1c"])
    before = segment_names(study["mask"])
    result = logic.grade(**study)
    assert volumes(result) == volumes(grade(folder)) == volumes(grade(**phantom))
    assert result.provenance["mask"]["labels_source"] == "inferred from the values"
    assert segment_names(study["mask"]) == before
    assert (corrected := state.node_for("mask")).GetName() == f"Tumour, corrected ({result.id})"
    assert not logic.is_outdated()
    again = logic.grade(**study | {"mask": corrected})
    assert (volumes(again), again.provenance["segmentation"]) == (volumes(result), "drawn")
    assert again.other_regions == result.other_regions != {}


def test_segmenting_without_contrast_makes_no_enhancing_segment(logic):
    study = logic.load_demo(with_mask=False)
    outlined = logic.segment(flair=study["flair"])
    assert segment_names(outlined) == [FLAIR_ABNORMALITY, "Non-enhancing core"]
    assert volumes(logic.grade(**study, mask=outlined))["enhancing"] > 10
