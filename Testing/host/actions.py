"""What a user does in the scene."""

import slicer
from vtk.util.numpy_support import vtk_to_numpy

from Testing.host.application import settle

FLAIR_ABNORMALITY = "Non-enhancing FLAIR abnormality"


def load(path):
    return slicer.modules.volumes.logic().AddArchetypeVolume(str(path), path.name.split(".")[0], 0)


def press(panel, button):
    assert button.enabled, button.text
    button.click()
    settle(panel)


def enter(panel, keyword, text):
    field = panel.study.fields.widgets[keyword]
    field.selectAll()
    field.insert(str(text))
    field._target.editingFinished.emit()


def choose(selector, key):
    selector.currentIndex = selector.findData(key)
    selector._target.activated.emit(selector.currentIndex)


def paint(segmentation, source, name, mask, erase=False):
    """Through Slicer's own segment editor logic."""
    editor, node = (
        slicer.vtkSlicerSegmentEditorLogic(),
        slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentEditorNode"),
    )
    segment = segmentation.GetSegmentation().GetSegmentIdBySegmentName(name)
    editor.SetMRMLScene(slicer.mrmlScene)
    editor.SetSegmentEditorNode(node)
    editor.SetSegmentationNode(segmentation)
    editor.SetSourceVolumeNode(source)
    editor.SetCurrentSegmentID(segment)
    editor.UpdateReferenceGeometryImage()
    editor.ResetModifierLabelmapToDefault()
    brush = editor.GetModifierLabelmap()
    vtk_to_numpy(brush.GetPointData().GetScalars())[:] = mask.ravel()
    mode = editor.ModificationModeRemove if erase else editor.ModificationModeAdd
    editor.ModifySegmentByLabelmap(segmentation, segment, brush, mode, False, False)
    slicer.mrmlScene.RemoveNode(node)


def rows(table):
    columns = [table.GetTable().GetColumn(n) for n in range(table.GetNumberOfColumns())]
    return [
        {column.GetName(): column.GetValue(row) for column in columns}
        for row in range(table.GetNumberOfRows())
    ]


def node_ids():
    return {node.GetID() for node in slicer.mrmlScene.GetNodes()}


def segment_names(node):
    segmentation = node.GetSegmentation()
    return [segmentation.GetSegment(key).GetName() for key in segmentation.GetSegmentIDs()]
