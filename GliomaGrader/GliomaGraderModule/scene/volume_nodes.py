"""Volume nodes of every kind as `Frames`, and back."""

import zlib
from collections.abc import Generator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import get_vtk_array_type, vtk_to_numpy

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.geometry import Array, Grid
from GliomaGraderLib.core.sources import Acquisition, Volume
from GliomaGraderLib.io.b_values import frame_labels, stated_b_values
from GliomaGraderLib.io.volumes import read_header, suffix_of
from GliomaGraderModule.scene import own_nodes, state
from GliomaGraderModule.scene.coordinates import grid_from_ras, ras_matrix, to_world
from GliomaGraderModule.worker.frames import Frames, slabs

_ACQUISITION = "GliomaGrader.Acquisition"
_READING = "GliomaGrader.Reading"
_LABELS = "MultiVolume.FrameLabels"
_LABEL_KIND = "MultiVolume.FrameIdentifyingDICOMTagName"


def frames_of(node: Any) -> Frames:
    """Views of the node's voxels, placed in the world. They last while the node is unchanged."""
    holder = _sequence_behind(node) or node
    frame_nodes = _frame_nodes(holder)
    name = f"'{node.GetName()}'"
    if not frame_nodes or not all(
        m.IsA("vtkMRMLVolumeNode") and m.GetImageData() for m in frame_nodes
    ):
        raise InputError(f"{name} holds no image.")
    arrays = [frame for each in frame_nodes for frame in _arrays(each.GetImageData())]
    if len({array.shape for array in arrays}) > 1:
        raise InputError(f"The frames of {name} differ in size.")
    ijk_to_ras = vtk.vtkMatrix4x4()
    frame_nodes[0].GetIJKToRASMatrix(ijk_to_ras)
    world = to_world(node) @ slicer.util.arrayFromVTKMatrix(ijk_to_ras)
    b_values, times_s = frame_labels(
        {key: holder.GetAttribute(key) or "" for key in (_LABELS, _LABEL_KIND)}
    )
    if holder.IsA("vtkMRMLDiffusionWeightedVolumeNode"):
        b_values = tuple(
            round(holder.GetBValue(n), 2) for n in range(holder.GetNumberOfGradients())
        )
    elif len(arrays) > 1 and not b_values and (path := file_of(holder)):
        b_values = stated_b_values(path, Volume(name, []))
    grid = grid_from_ras(world, arrays[0].shape)
    transform, notes = state.decoded(holder.GetAttribute(_READING)) or (None, ())
    acquisition = acquisition_of(holder)
    return Frames(name, grid, arrays, b_values, times_s, acquisition, transform, tuple(notes))


def modified_times(node: Any) -> list[int]:
    """VTK's own clock, which no two changes share."""
    return [each.GetImageData().GetMTime() for each in _frame_nodes(_sequence_behind(node) or node)]


def _frame_nodes(holder: Any) -> list[Any]:
    if not holder.IsA("vtkMRMLSequenceNode"):
        return [holder]
    return [holder.GetNthDataNode(n) for n in range(holder.GetNumberOfDataNodes())]


def file_with_dropped_frames(node: Any) -> Path | None:
    """Slicer up to 5.12.3 loads only the first frame of a 4D NIfTI, and says nothing."""
    if len(frames_of(node).arrays) > 1 or not (path := file_of(node)):
        return None
    if np.prod(read_header(path).GetSize()[3:]) <= 1:
        return None
    if node.GetParentTransformNode():
        raise InputError(
            f"Slicer loaded only the first frame of '{node.GetName()}': open the study's "
            "folder instead."
        )
    return path


def checksum(frames: Frames) -> Generator[None, None, str]:
    """Of the content and position, so that it survives saving the scene."""
    position = (np.round(frames.grid.corners_mm(), 2) + 0.0).tolist()
    value = zlib.crc32(repr((position, frames.b_values, frames.times_s)).encode())
    for array in frames.arrays:
        for slab in slabs(array):
            value = zlib.crc32(np.ascontiguousarray(array[slab]).data, value)
            yield
    return f"{value:08x}"


def add_frames(frames: Frames, title: str) -> Generator[None, None, Any]:
    """A new volume node, or a sequence node for several frames."""
    if len(frames.arrays) == 1:
        node = own_nodes.add("vtkMRMLScalarVolumeNode", title)
        yield from filling(node, frames)
    else:
        node = slicer.vtkMRMLSequenceNode()
        for number, array in enumerate(frames.arrays):
            frame = slicer.vtkMRMLScalarVolumeNode()
            yield from _copying(frame, frames.grid, array)
            node.SetDataNodeAtValue(frame, str(number))
        labels = frames.b_values or [1000 * time_s for time_s in frames.times_s or ()]
        if labels:
            node.SetAttribute(_LABELS, ",".join(map(str, labels)))
            node.SetAttribute(
                _LABEL_KIND, "Standard.B-value" if frames.b_values else "AcquisitionTime"
            )
        own_nodes.adopt(slicer.mrmlScene.AddNode(node), title)
    if frames.acquisition.patient_key:
        node.SetAttribute(_ACQUISITION, state.encoded(asdict(frames.acquisition)))
    if frames.transform or frames.notes:
        node.SetAttribute(_READING, state.encoded((frames.transform, frames.notes)))
    yield
    return node


def filling(node: Any, frames: Frames) -> Generator[None, None, None]:
    """A volume node that has no display yet gets one, with a first window."""
    (array,) = frames.arrays
    if node.GetDisplayNode() is None:
        node.CreateDefaultDisplayNodes()
        # Slicer's own choice would read every voxel, while the window waits.
        node.GetDisplayNode().SetAutoWindowLevel(False)
        sample = np.nan_to_num(array[::4, ::8, ::8])
        node.GetDisplayNode().SetWindowLevelMinMax(*np.percentile(sample, [0.1, 99.9]))
    yield from _copying(node, frames.grid, array)


def _copying(node: Any, grid: Grid, array: Array) -> Generator[None, None, None]:
    image = vtk.vtkImageData()
    image.SetDimensions(*grid.size)
    image.AllocateScalars(get_vtk_array_type(float if array.itemsize == 8 else array.dtype), 1)
    (target,) = _arrays(image)
    for slab in slabs(array):
        target[slab] = array[slab]
        yield
    node.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(ras_matrix(grid)))
    node.SetAndObserveImageData(image)


def _arrays(image: Any) -> list[Array]:
    values = vtk_to_numpy(image.GetPointData().GetScalars()).reshape(
        *image.GetDimensions()[::-1], -1
    )
    return list(np.moveaxis(values, -1, 0))


def _sequence_behind(node: Any) -> Any:
    """A series from the DICOM module is a scalar proxy that shows one frame of a sequence."""
    browser = slicer.modules.sequences.logic().GetFirstBrowserNodeForProxyNode(node)
    return browser.GetSequenceNode(node) if browser else None


def file_of(node: Any) -> Path | None:
    name = node.GetStorageNode() and node.GetStorageNode().GetFileName()
    return Path(name) if name and suffix_of(Path(name)) and Path(name).is_file() else None


def acquisition_of(node: Any) -> Acquisition:
    acquisition = Acquisition()
    database: Any = getattr(slicer, "dicomDatabase", None)
    if fields := state.decoded(node.GetAttribute(_ACQUISITION)):
        acquisition = Acquisition(**fields | {"files": tuple(map(Path, fields["files"]))})
    elif (uids := node.GetAttribute("DICOM.instanceUIDs")) and database:
        acquisition = Acquisition(
            files=tuple(Path(database.fileForInstance(uid)) for uid in uids.split())
        )
    present = acquisition.files and acquisition.files[0].is_file()
    return acquisition if present else replace(acquisition, files=())
