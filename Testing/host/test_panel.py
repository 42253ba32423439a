import csv

import numpy as np
import pytest
import SimpleITK as sitk
import slicer

from GliomaGraderLib import grade
from GliomaGraderLib.core.geometry import voxels
from Testing.dicom_writer import TIMING, write_export, write_series
from Testing.helpers import RELEASES, changed, synthetic_cohort, volumes
from Testing.host.actions import (
    FLAIR_ABNORMALITY,
    choose,
    enter,
    load,
    node_ids,
    paint,
    press,
    rows,
    segment_names,
)
from Testing.host.application import settle


@pytest.fixture
def state(scene):
    from GliomaGraderModule.scene import state

    return state


@pytest.fixture
def demo(panel, logic):
    keywords = logic.load_demo()
    settle(panel)
    return keywords


def test_draw_grade_save_and_reopen(panel, scene, state, data, tmp_path):
    folder = data / "studies/UCSF-PDGM-004"
    files = {name: folder / f"{name}.nii.gz" for name in ("t1", "t1c", "flair", "adc")}
    nodes = {name: load(path) for name, path in files.items()}
    assert not panel.grade.enabled
    assert "Choose the study" in panel.grade.toolTip
    press(panel, panel.study.propose)
    enter(panel, "age", 66)
    press(panel, panel.draw)
    for role in ("enhancing", "non_enhancing", "oedema"):
        choose(panel.outline.add, role)
    drawn, expert = (
        panel.outline.editor.widget.segmentationNode(),
        sitk.ReadImage(folder / "seg.nii.gz"),
    )
    for name, value in (("Enhancing tumour", 4), ("Non-enhancing core", 1), (FLAIR_ABNORMALITY, 2)):
        paint(drawn, nodes["t1c"], name, voxels(expert) == value)
    press(panel, panel.grade)
    assert volumes(state.result()) == {"whole": 41.919, "core": 23.265, "enhancing": 15.672}

    erased = (voxels(expert) == 2) & (np.arange(155) % 10 == 0)[:, None, None]
    paint(drawn, nodes["t1c"], FLAIR_ABNORMALITY, erased, erase=True)
    settle(panel)
    assert "Out of date" in panel.result.notice.text
    assert rows(state.node_for("table"))[0]["status"] == "out of date"
    assert not panel.result.save.enabled
    press(panel, panel.grade)
    expected = grade(**files, mask=changed(expert, lambda v: v * ~erased), age=66)

    def check():
        whole, (row,) = expected.regions["whole"], rows(state.node_for("table"))
        assert (state.result().regions, state.result().grade) == (expected.regions, expected.grade)
        assert (row["status"], row["grade"], float(row["whole_ml"])) == (
            "graded",
            "4",
            round(whole["volume_ml"], 2),
        )
        assert float(row["whole_adc_mean"]) == round(whole["adc"]["mean"])
        assert state.node_for("table").GetColumnUnitLabel("whole_adc_mean") == "10⁻⁶ mm²/s"
        assert f"\n{whole['volume_ml']:.1f}\n" in panel.result.text.plainText
        assert panel.result.bars["4"].value == round(100 * expected.grade["probabilities"]["4"])
        assert "had grade 4" in panel.result.text.plainText
        assert (panel.result.notice.text, panel.result.text.enabled) == ("", True)

    check()
    assert scene.WriteToMRB(str(tmp_path / "scene.mrb"))
    scene.Clear(0)
    settle(panel)
    assert panel.result.text.plainText == ""
    assert scene.ReadFromMRB(str(tmp_path / "scene.mrb"), True)
    settle(panel)
    check()
    press(panel, panel.grade)
    check()


def test_three_actions_from_a_raw_dicom_folder(panel, state, answers, data, tmp_path):
    source = data / "studies/TCGA-FG-6692"
    export = write_export(
        tmp_path / "export", {name: sitk.ReadImage(source / f"{name}.nii.gz") for name in TIMING}
    )
    answers += [export, tmp_path]
    press(panel, panel.study.open)
    assert "T1c: proposed from DICOM series 3" in panel.study.proposal.text
    assert panel.study.fields.widgets["age"].placeholderText == "63, from DICOM"
    press(panel, panel.segment)
    assert segment_names(state.node_for("mask")) == [
        "Enhancing tumour",
        FLAIR_ABNORMALITY,
        "Non-enhancing core",
    ]
    press(panel, panel.grade)
    assert volumes(state.result()) == pytest.approx(volumes(grade(export)), rel=0.005)
    assert state.result().provenance["interval_s"]["value"] == 750
    press(panel, panel.views)
    layers = [
        slicer.app.layoutManager().sliceWidget(n).sliceLogic().GetSliceCompositeNode()
        for n in ("Red", "Green", "Yellow", "Slice4")
    ]
    shown = [
        slicer.mrmlScene.GetNodeByID(each.GetBackgroundVolumeID()).GetName() for each in layers
    ]
    assert [name.removesuffix(f" ({state.result().id})") for name in shown[1:]] == [
        "FLAIR aligned",
        "T2 aligned",
        "Enhancement map",
    ]
    assert all(each.GetLinkedControl() for each in layers)
    plane = slicer.util.arrayFromVTKMatrix(
        slicer.util.getNode("vtkMRMLSliceNodeGreen").GetSliceToRAS()
    )
    ends_ras = np.multiply(state.result().findings["lesions"][0]["callipers_mm"], (-1, -1, 1))
    assert (ends_ras - plane[:3, 3]) @ plane[:3, 2] == pytest.approx(0, abs=0.1)
    assert state.node_for("mask").GetSegmentation().ContainsRepresentation("Closed surface")
    panel.result.dicom.checked = True
    press(panel, panel.result.save)
    (report,) = tmp_path.glob("GliomaGrader-*/report.html")
    assert answers.opened == [str(report)]
    assert report.with_name("measurements.dcm").exists()


def test_an_ambiguous_folder_is_left_to_the_user(panel, state, answers, phantom, tmp_path):
    write_export(tmp_path, {name: phantom[name] for name in ("t1", "t1c", "flair")})
    write_series(tmp_path, [phantom["flair"]], 9, TIMING["flair"])
    answers.append(tmp_path)
    press(panel, panel.study.open)
    assert "Please choose the FLAIR" in panel.study.proposal.text
    assert state.node_for("flair") is None
    assert "Needs a FLAIR" in panel.segment.toolTip


def test_bad_input_is_one_sentence_and_leaves_the_scene(panel, demo):
    enter(panel, "b_values", "0 1000")
    before = node_ids()
    press(panel, panel.grade)
    assert "has 3 volumes but 2 b-values" in panel.status.message.text
    assert node_ids() == before


def test_an_option_outdates_the_result_and_its_return_restores_it(panel, demo):
    press(panel, panel.grade)
    for age, outdated in ((30, True), (demo["age"], False)):
        enter(panel, "age", age)
        settle(panel)
        assert panel.watcher.outdated == outdated


def test_another_t1c_inherits_neither_outline_nor_age(panel, state, demo):
    press(panel, panel.grade)
    panel.study.fields.widgets["t1c"].setCurrentNode(demo["t1"])
    settle(panel)
    assert (state.result(), panel.result.text.plainText) == (None, "")
    assert not {"mask", "age", "id"} & set(state.inputs())
    assert rows(state.node_for("table"))[0]["status"] == "graded"
    panel.study.fields.widgets["t1c"].setCurrentNode(demo["t1c"])
    settle(panel)
    assert (state.result().id, state.node_for("mask"), panel.watcher.outdated) == (
        demo["id"],
        demo["mask"],
        False,
    )


@pytest.mark.parametrize(("typed", "cause"), [("200", "impossible"), ("6o", "must be a number")])
def test_an_age_that_is_refused_stops_the_grade(panel, state, demo, typed, cause):
    enter(panel, "age", typed)
    press(panel, panel.grade)
    assert cause in panel.status.message.text
    assert (state.result(), panel.study.fields.widgets["age"].text) == (None, typed)


def test_roles_are_assignable(panel, state, demo):
    key = demo["mask"].GetSegmentation().GetSegmentIdBySegmentName("Non-enhancing core")
    demo["mask"].GetSegmentation().GetSegment(key).SetName("<i>壊死</i>")
    settle(panel)
    choose(panel.outline.roles[key], "other")
    press(panel, panel.grade)
    assert state.result().other_regions["<i>壊死</i>"]["adc"]["median"] == pytest.approx(
        2100, rel=0.01
    )
    assert "<i>壊死</i>" in panel.result.text.plainText


def start_grading(panel):
    import qt

    panel.grade.click()
    runner = panel.session.runner
    while not (runner._worker and (runner._worker.folder / "request").exists()):
        qt.QApplication.processEvents()
    assert panel.status.cancel.visible
    return runner._worker


@pytest.mark.parametrize("how", ["cancel", "close"])
def test_an_interrupted_run_leaves_no_process_or_file(panel, scene, state, demo, logic, how):
    worker = start_grading(panel)
    panel.status.cancel.click() if how == "cancel" else scene.Clear(0)
    settle(panel)
    assert worker.process.poll() is not None
    assert not worker.folder.exists()
    assert (state.result(), panel.status.cancel.visible) == (None, False)
    assert logic.grade(**logic.load_demo()).status == "graded"


def test_a_node_deleted_during_a_run(panel, scene, state, demo):
    start_grading(panel)
    scene.RemoveNode(demo["t1"])
    settle(panel)
    assert "no longer in the scene" in panel.status.message.text
    assert (
        state.result(),
        state.node_for("t1"),
        panel.study.fields.widgets["t1"].currentNode(),
    ) == (None, None, None)


def test_a_dead_worker_is_reported_and_replaced(panel, state, demo):
    start_grading(panel).process.kill()
    settle(panel)
    assert "failed" in panel.status.message.text
    press(panel, panel.grade)
    assert state.result().status == "graded"


def review(panel, state, out):
    """Accepts one case and corrects the next; then, as after a restart, goes on with the third."""
    press(panel, panel.research.review)
    accepted = state.label()
    assert "Case 1 of 10" in panel.review.case.text
    assert state.result().id == accepted
    press(panel, panel.review.accept)
    corrected, t1c = state.label(), state.node_for("t1c")
    slices = np.indices(slicer.util.arrayFromVolume(t1c).shape)[0] % 8 == 0
    paint(state.node_for("mask"), t1c, FLAIR_ABNORMALITY, slices, erase=True)
    press(panel, panel.grade)
    whole_ml = volumes(state.result())["whole"]
    press(panel, panel.review.skip)
    skipped = state.label()
    press(panel, panel.review.end)
    assert "2 of the batch&#x27;s 10 cases" in panel.status.message.text
    table = {
        row["id"]: row
        for row in csv.DictReader((out / "results.csv").read_text("utf-8-sig").splitlines())
    }
    assert {name for name, row in table.items() if row["reviewed"] == "True"} == {
        accepted,
        corrected,
    }
    assert float(table[corrected]["whole_ml"]) == whole_ml
    panel.session.runner.stop()
    press(panel, panel.research.review)
    assert state.label() == skipped


def test_features_batch_review_and_training(panel, state, demo, answers, tmp_path):
    research = panel.research
    research.feature_set.currentIndex = research.feature_set.findData("gg-cad")
    press(panel, research.extract)
    assert len(rows(slicer.util.getNode("gg-cad features"))) == 1099
    research.cohort.text = str(synthetic_cohort(tmp_path / "cohort", [2, 4] * 5))
    research.recipe.currentIndex = research.recipe.findData("volumes")
    answers += [tmp_path / name for name in ("graded", "graded", "graded", "model", "model")]
    press(panel, research.batch)
    assert [row["id"] for row in rows(state.node_for("cohort"))] == [f"{n:03}" for n in range(10)]
    review(panel, state, tmp_path / "graded")
    press(panel, research.train)
    assert "10" in research.notes.text
    press(panel, panel.study.browse_model)
    press(panel, panel.grade)
    assert list(panel.result.bars) == ["2", "4"]


def test_importing_a_scene_brings_its_result_and_keeps_our_nodes(
    panel, scene, state, demo, logic, tmp_path
):
    press(panel, panel.grade)
    saved = state.result()
    assert scene.WriteToMRB(str(tmp_path / "scene.mrb"))
    logic.grade(**logic.load_demo() | {"age": 30})
    before = node_ids()
    assert scene.ReadFromMRB(str(tmp_path / "scene.mrb"), False)
    settle(panel)
    assert before <= node_ids()
    assert (state.result(), panel.watcher.outdated) == (saved, False)
    assert state.node_for("t1c").GetID() not in before
    assert panel.study.fields.widgets["t1c"].currentNode() is state.node_for("t1c")


@pytest.mark.parametrize(
    ("release", "volumes_ml", "surroundings"),
    [
        ("0.1.0", {"whole": 67.008, "core": 21.504, "enhancing": 17.408}, "Oedema"),
        ("0.2.0", {"whole": 64.0, "core": 20.736, "enhancing": 16.32}, FLAIR_ABNORMALITY),
    ],
)
def test_a_stored_scene_opens_whole_and_up_to_date(
    panel, scene, state, release, volumes_ml, surroundings
):
    assert scene.ReadFromMRB(str(RELEASES / release / "scene.mrb"), True)
    settle(panel)
    assert "WHO grade 4" in panel.result.headline.text
    assert not panel.watcher.outdated
    assert volumes(state.result()) == volumes_ml
    assert [row["status"] for row in rows(state.node_for("table"))] == ["graded"]
    assert segment_names(state.node_for("mask")) == [
        "Non-enhancing core",
        surroundings,
        "Enhancing tumour",
    ]
    assert state.request().options.age == 62
    press(panel, panel.grade)
    assert state.result().provenance["series"]["adc"]["b_values"]["value"] == [0, 500, 1000]
    assert volumes(state.result())["whole"] == volumes_ml["whole"]
    assert len(rows(state.node_for("table"))) == 1
    enter(panel, "age", 30)
    settle(panel)
    assert panel.watcher.outdated
