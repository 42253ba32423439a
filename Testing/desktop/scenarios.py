"""What a radiologist does in desktop Slicer, and must see. Each runs there, in an empty scene."""

import tempfile
from pathlib import Path

import numpy as np
import qt
import SampleData
import slicer

import GliomaGraderLib
from GliomaGraderLib.core.vocabulary import Role
from GliomaGraderModule.scene import segments, state
from Testing.desktop.user import PANEL_WIDTH

SAMPLE_CENTRE_RAS = (-27, 16, 26)
QUIET_CENTRE_RAS = (27, -10, 26)
YELLOW = (240, 227, 66)  # the outline of the FLAIR abnormality


def _sample(user):
    source = SampleData.SampleDataLogic().sourceForSampleName("SyntheticGlioma")
    source.customDownloader(source)
    user.wait()
    return user.panel


def _open(user, folder):
    user.turn_to(user.panel.study)
    user.click(user.panel.study.open, folder=folder)
    return user.panel


def _titles(user):
    return [name.partition(" (")[0] for name in user.shown()]


def _volumes_ml():
    drawing = segments.drawing_now(state.segmentation())
    return {each.name: each.mask.sum() * drawing.grid.voxel_ml for each in drawing.segments}


def _assert_images_show(user):
    """Neither black nor burnt white, and round things are round."""
    for view in user.views():
        grey = user.pixels(view).min(axis=-1)
        assert 0.01 < np.mean(grey > 40) < 0.9
        assert np.mean(grey > 250) < 0.04
        node = view.mrmlSliceNode()
        pixel_mm = np.divide(node.GetFieldOfView()[:2], node.GetDimensions()[:2])
        assert abs(pixel_mm[0] / pixel_mm[1] - 1) < 0.01


def _plotted_chart():
    return slicer.mrmlScene.GetSingletonNode("PlotView1", "vtkMRMLPlotViewNode").GetPlotChartNode()


def the_tutorial_step_by_step(user, studies):
    assert "qt-scripted-modules" in GliomaGraderLib.__file__
    panel = _sample(user)
    assert _titles(user) == ["T1c, synthetic", "FLAIR, synthetic", "ADC map", "Enhancement map"]
    _assert_images_show(user)

    user.click(panel.segment)
    assert "mL outlined" in panel.status.message.text
    for view in user.views():
        assert (np.abs(user.pixels(view) - YELLOW).max(axis=-1) < 25).sum() > 50

    user.click(panel.grade)
    result = panel.result
    assert "WHO grade 4 likely" in result.headline.text
    assert user.dock.width == PANEL_WIDTH
    assert all(map(user.sees, (result.headline, *result.bars.values(), result.text, result.save)))
    assert result.text.height > 80
    assert _plotted_chart().GetXAxisTitle() == "ADC, 1e-6 mm²/s"
    assert state.node_for("hot_spot").GetNthControlPointLabel(0).startswith("ADC 9")

    user.click(result.copy)
    assert qt.QApplication.clipboard().text() == state.result().findings["summary"]
    with tempfile.TemporaryDirectory() as out:
        user.click(result.save, folder=out)
        (report,) = Path(out).glob("GliomaGrader-synthetic-demo-*/report.html")
        assert user.opened == [str(report)]
        assert "The outlines are automatic" in report.read_text("utf-8")


def the_table_is_readable_and_the_views_come_back_whole(user, studies):
    panel = _sample(user)
    user.click(panel.grade)
    user.click(panel.result.table)
    model = slicer.app.layoutManager().tableWidget(0).tableView().model()
    cells = {
        model.headerData(n, qt.Qt.Horizontal): model.data(model.index(0, n))
        for n in range(model.columnCount())
    }
    assert len(cells["Whole tumour: volume [mL]"].partition(".")[2]) == 2
    assert cells["Enhancing: median ADC [10⁻⁶ mm²/s]"].isdecimal()
    user.click(panel.views)
    assert len(user.views()) == 4
    _assert_images_show(user)


def a_displaced_flair_is_aligned_at_opening_and_shown_in_the_scans_plane(user, studies):
    panel = _open(user, studies / "export")
    assert _titles(user) == ["t1c", "FLAIR aligned", "t1", "Enhancement map"]
    assert panel.study.fields.widgets["age"].placeholderText == "63, from DICOM"
    _assert_images_show(user)
    t1c, flair, *_ = (user.pixels(view).min(axis=-1)[:200, :400] > 30 for view in user.views())
    assert (t1c & flair).sum() > 0.9 * t1c.sum()
    normal = slicer.util.arrayFromVTKMatrix(user.views()[2].mrmlSliceNode().GetSliceToRAS())[:3, 2]
    assert abs(np.degrees(np.arccos(normal[2])) - 14) < 0.1
    assert not slicer.app.layoutManager().threeDWidget(0).visible


def one_drawn_outline_of_a_quiet_tumour_stays_a_lower_grade(user, studies):
    panel = _open(user, studies / "quiet")
    user.type(panel.study.fields.widgets["age"], "31")
    user.click(panel.draw)
    assert list(segments.roles_of(state.segmentation()).values()) == [Role.TUMOUR]
    user.paint("Green", [QUIET_CENTRE_RAS], diameter_mm=42)
    user.click(panel.grade)
    assert "Lower grade" in panel.result.headline.text
    assert state.result().provenance["age_years"]["value"] == 31


def an_unnamed_outline_survives_a_dab_and_grading_again_keeps_its_note(user, studies):
    panel = _sample(user)
    user.click(panel.draw)
    key = state.segmentation().GetSegmentation().AddEmptySegment()
    panel.outline.editor.widget.setCurrentSegmentID(key)
    user.paint("Red", [SAMPLE_CENTRE_RAS], diameter_mm=52)
    assert panel.outline.roles[key].currentText == "tumour outline"
    for _ in range(2):
        user.click(panel.grade)
        assert "Please check" in panel.result.text.plainText
        assert _plotted_chart() is state.node_for("charts") is not None
    whole_ml = state.result().regions["whole"]["volume_ml"]

    user.click(panel.draw)
    user.choose(panel.outline.add, "enhancing tumour")
    user.paint("Red", [np.add(SAMPLE_CENTRE_RAS, (13, 0, 0))], diameter_mm=4)
    assert panel.outline.roles[key].currentText == "tumour outline"
    user.click(panel.grade)
    assert state.result().regions["whole"]["volume_ml"] == whole_ml


def a_hot_spot_is_not_cut_out_of_the_tumour(user, studies):
    panel = _sample(user)
    user.click(panel.segment)
    before_ml = _volumes_ml()
    user.click(panel.draw)
    user.choose(panel.outline.add, "measure only, such as a hot spot")
    user.paint("Red", [np.add(SAMPLE_CENTRE_RAS, (13, 0, 0))], diameter_mm=8)
    after_ml = _volumes_ml()
    assert after_ml.pop("Hot spot") > 0.1
    assert after_ml == before_ml


def a_folded_editor_takes_no_stroke_and_no_key(user, studies):
    panel = _sample(user)
    user.click(panel.draw)
    editor = panel.outline.editor.widget
    assert "1" in user.shortcuts()
    for fold in (
        lambda: panel.outline.editor_box.setChecked(False),
        lambda: user.turn_to(panel.study),
    ):
        user.click(panel.draw)
        editor.setActiveEffectByName("Paint")
        fold()
        user.stroke("Red", [SAMPLE_CENTRE_RAS])
        assert (editor.activeEffect(), _volumes_ml()) == (None, {})
        assert "1" not in user.shortcuts()


def a_saved_scene_opens_as_it_was_and_closing_starts_afresh(user, studies):
    panel = _sample(user)
    user.click(panel.grade)
    user.click(panel.draw)
    shown, result = user.shown(), state.result()
    with tempfile.TemporaryDirectory() as folder:
        assert slicer.util.saveScene(path := str(Path(folder, "scene.mrb")))
        slicer.mrmlScene.Clear(0)
        user.wait()
        assert user.sees(panel.study.open)
        slicer.util.loadScene(path)
        user.wait()
    assert (user.shown(), state.result(), panel.watcher.outdated) == (shown, result, False)
    assert user.sees(panel.result.headline)


def two_patients_in_one_scene_are_never_mixed(user, studies):
    panel = _open(user, studies / "export")
    user.click(panel.grade)
    first, first_shown, first_outlines = state.result(), user.shown(), state.segmentation()
    assert all(name.endswith(f"({first.id})") for name in first_shown)

    for name in ("t1c", "flair"):
        slicer.util.loadVolume(str(studies / "quiet" / f"{name}.nii.gz"))
    user.turn_to(panel.study)
    user.click(panel.study.propose)
    assert (user.shown(), state.node_for("t1"), state.result()) == (["t1c", "flair"], None, None)
    assert panel.result.text.plainText == ""
    assert not first_outlines.GetDisplayNode().GetVisibility()

    user.choose(panel.chooser.widget, f"{first.id} · export")
    assert (state.result(), user.shown(), panel.watcher.outdated) == (first, first_shown, False)
    assert first_outlines.GetDisplayNode().GetVisibility()
    assert user.sees(panel.widget)


def an_age_from_the_dicom_module_is_shown(user, studies):
    from DICOMLib import DICOMUtils

    with (
        tempfile.TemporaryDirectory() as folder,
        DICOMUtils.TemporaryDICOMDatabase(folder) as database,
    ):
        DICOMUtils.importDicom(str(studies / "export"), database)
        (patient,) = database.patients()
        (study,) = database.studiesForPatient(patient)
        series = {
            database.fileValue(database.filesForSeries(uid)[0], "0020,0011"): uid
            for uid in database.seriesForStudy(study)
        }
        for number, name in (("3", "T1 post"), ("4", "FLAIR")):
            (loaded,) = DICOMUtils.loadSeriesByUID([series[number]])
            slicer.mrmlScene.GetNodeByID(loaded).SetName(name)
        user.click(user.panel.study.propose)
    assert user.panel.study.fields.widgets["age"].placeholderText == "63, from DICOM"


def research_shows_its_progress_its_errors_and_can_be_cancelled(user, studies):
    panel = user.panel
    user.turn_to(panel.research)
    user.type(panel.research.cohort, str(studies / "cohort"))
    with tempfile.TemporaryDirectory() as out:
        user.click(panel.research.batch, folder=out, wait=False)
        assert user.sees(panel.status.progress)
        user.click(panel.status.cancel)
        assert not panel.session.runner.busy
        panel.research.target.text = "absent"
        user.click(panel.research.evaluate, folder=out)
    assert "absent" in panel.status.message.text
    assert user.sees(panel.status.message)
    assert user.dock.width == PANEL_WIDTH
