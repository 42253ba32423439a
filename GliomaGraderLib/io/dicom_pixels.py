"""The stored values of DICOM files. No identifier reaches a temporary file."""

import tempfile
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pydicom
import SimpleITK as sitk
from pydicom.encaps import encapsulate, generate_frames
from pydicom.pixels import pixel_array
from pydicom.uid import MRImageStorage, MultiFrameGrayscaleWordSecondaryCaptureImageStorage

from GliomaGraderLib.core.geometry import Array
from GliomaGraderLib.io.dicom_files import DicomFile
from GliomaGraderLib.io.itk_names import itk_name

_FORMAT_TAGS = ("Rows", "Columns", "BitsAllocated", "BitsStored", "HighBit", "PixelRepresentation")
_JPEG_FRAME_MARKERS = (b"\xff\xc0", b"\xff\xc1", b"\xff\xc2", b"\xff\xc3")
_JPEG_BIT_DEPTHS = range(2, 17)


def stored_values(files: Iterable[DicomFile]) -> dict[DicomFile, Array]:
    """Each indexed by frame, row and column."""
    values = {}
    by_format = defaultdict(list)
    for file in files:
        if file.syntax.is_compressed:
            by_format[file.syntax, *map(file.header.get, _FORMAT_TAGS)].append(file)
        else:
            values[file] = _uncompressed(file)
    for alike in by_format.values():
        values |= zip(alike, _decompressed(alike), strict=True)
    return values


def save_bare(dataset: pydicom.Dataset, syntax: str, path: Path) -> None:
    """As an image of its own, with new UIDs and nothing of the original's file meta group."""
    bare = pydicom.Dataset(dataset)
    is_multiframe = (dataset.get("NumberOfFrames") or 1) > 1
    bare.SOPClassUID = (
        MultiFrameGrayscaleWordSecondaryCaptureImageStorage if is_multiframe else MRImageStorage
    )
    bare.SOPInstanceUID = pydicom.uid.generate_uid()
    bare.SeriesInstanceUID = pydicom.uid.generate_uid()
    bare.file_meta = pydicom.FileMetaDataset()
    bare.file_meta.TransferSyntaxUID = pydicom.uid.UID(syntax)
    bare.save_as(path, enforce_file_format=True)


def _frame_count(file: DicomFile) -> int:
    return int(file.header.get("NumberOfFrames") or 1)


def _described_as(file: DicomFile, dataset: pydicom.Dataset, frames: int) -> pydicom.Dataset:
    """With the file's pixel format, and no tag that would make a decoder rescale or invert."""
    for keyword in _FORMAT_TAGS:
        setattr(dataset, keyword, file.header.get(keyword))
    dataset.SamplesPerPixel = 1
    dataset.PhotometricInterpretation = "MONOCHROME2"
    dataset.NumberOfFrames = frames
    return dataset


def _uncompressed(file: DicomFile) -> Array:
    dataset = _described_as(file, file.rest(), _frame_count(file))
    dataset.file_meta = pydicom.FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = file.syntax
    values = pixel_array(dataset).reshape(_frame_count(file), dataset.Rows, dataset.Columns)
    return values.astype(values.dtype.newbyteorder("="), copy=False)


def _decompressed(files: Sequence[DicomFile]) -> list[Array]:
    """ITK has every JPEG codec, 12-bit and lossless too. One file for all frames is quickest."""
    counts = list(map(_frame_count, files))
    streams = [
        stream
        for file, count in zip(files, counts, strict=True)
        for stream in generate_frames(file.rest().PixelData, number_of_frames=count)
    ]
    for stream in streams:
        _check_jpeg_bit_depth(stream)
    dataset = _described_as(files[0], pydicom.Dataset(), len(streams))
    dataset.PixelData = encapsulate(streams)
    with tempfile.TemporaryDirectory() as scratch:
        save_bare(dataset, files[0].syntax, path := Path(scratch, "pixels.dcm"))
        with itk_name(path) as name:
            values = sitk.GetArrayFromImage(sitk.ReadImage(name, imageIO="GDCMImageIO"))
    stacked = values.reshape(sum(counts), dataset.Rows, dataset.Columns)
    return np.split(stacked, np.cumsum(counts)[:-1])


def _check_jpeg_bit_depth(stream: bytes) -> None:
    """On one that JPEG does not have, ITK's decoder takes the whole process down."""
    position = 2 if stream.startswith(b"\xff\xd8") else len(stream)
    while (marker := stream[position : position + 2]).startswith(b"\xff"):
        if marker in _JPEG_FRAME_MARKERS:
            if stream[position + 4] not in _JPEG_BIT_DEPTHS:
                raise ValueError("The JPEG stream states an impossible bit depth.")
            return
        position += 2 + int.from_bytes(stream[position + 2 : position + 4])
