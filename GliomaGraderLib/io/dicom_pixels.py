"""The stored values of a DICOM file. No identifier reaches a temporary file."""

import tempfile
from pathlib import Path

import pydicom
import SimpleITK as sitk
from pydicom.pixels import pixel_array
from pydicom.uid import MRImageStorage, MultiFrameGrayscaleWordSecondaryCaptureImageStorage

from GliomaGraderLib.core.geometry import Array
from GliomaGraderLib.io.dicom_files import read_dataset
from GliomaGraderLib.io.itk_names import itk_name

_PIXEL_TAGS = [
    "SamplesPerPixel", "PhotometricInterpretation", "NumberOfFrames", "Rows", "Columns",
    "BitsAllocated", "BitsStored", "HighBit", "PixelRepresentation", "PixelData", "FloatPixelData",
]  # fmt: skip


def stored_values(path: Path) -> Array:
    """Indexed by frame, row and column."""
    dataset = read_dataset(path, specific_tags=_PIXEL_TAGS)
    is_compressed = dataset.file_meta.TransferSyntaxUID.is_compressed
    values = _decompressed(dataset) if is_compressed else pixel_array(dataset)
    native = values.astype(values.dtype.newbyteorder("="), copy=False)
    return native.reshape(dataset.get("NumberOfFrames") or 1, dataset.Rows, dataset.Columns)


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


def _decompressed(dataset: pydicom.Dataset) -> Array:
    """ITK has every JPEG codec, 12-bit and lossless too. It sees no tag that would rescale."""
    if "PixelData" not in dataset:
        raise EOFError
    dataset.PhotometricInterpretation = "MONOCHROME2"
    with tempfile.TemporaryDirectory() as scratch:
        save_bare(dataset, dataset.file_meta.TransferSyntaxUID, path := Path(scratch, "pixels.dcm"))
        with itk_name(path) as name:
            return sitk.GetArrayFromImage(sitk.ReadImage(name, imageIO="GDCMImageIO"))
