"""NIfTI, NRRD and MHA files, three- or four-dimensional."""

import gzip
import math
import struct
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np
import SimpleITK as sitk

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.geometry import Array, Grid, voxels
from GliomaGraderLib.core.sources import Acquisition, Volume
from GliomaGraderLib.io.paths import itk_name, staged

MAX_FRAME_VOXELS = 300_000_000
MAX_SERIES_VOXELS = 1_000_000_000
SUFFIXES = (".seg.nrrd", ".seq.nrrd", ".nii.gz", ".nii", ".nrrd", ".nhdr", ".mha", ".mhd")
_DISK_BLOCK_BYTES = 65536
_READERS = {"nii": "NiftiImageIO", "nrrd": "NrrdImageIO", "nhdr": "NrrdImageIO"}
_NIFTI_TYPES = {
    2: "u1", 4: "i2", 8: "i4", 16: "f4", 64: "f8",
    256: "i1", 512: "u2", 768: "u4", 1024: "i8", 1280: "u8",
}  # fmt: skip


def check_one_patient(acquisitions: Sequence[Acquisition], where: str) -> None:
    if len({each.patient_key for each in acquisitions if each.patient_key}) > 1:
        raise InputError(f"There is more than one patient in {where}.")


def suffix_of(path: Path) -> str:
    return next((suffix for suffix in SUFFIXES if path.name.lower().endswith(suffix)), "")


def stem_of(path: Path) -> str:
    return path.name[: len(path.name) - len(suffix_of(path))]


def read_volume(path: Path) -> Volume:
    reader = read_header(path)
    header = {key: reader.GetMetaData(key) for key in reader.GetMetaDataKeys()}
    try:
        if "nii" in suffix_of(path):
            grid = _spatial_grid(reader)
            frames = [grid.image(frame) for frame in _nifti_frames(path, header, grid)]
        else:
            with itk_name(path) as name:
                frames = split_frames(sitk.ReadImage(name, imageIO=reader.GetImageIO()))
    except (RuntimeError, EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path} is truncated or damaged: its voxels cannot be read.") from error
    return Volume(str(path), frames, header=header)


def read_header(path: Path) -> sitk.ImageFileReader:
    if not path.is_file():
        raise InputError(f"{path} does not exist.")
    if not suffix_of(path):
        raise InputError(f"{path} is not a NIfTI, NRRD or MHA file, nor DICOM.")
    if path.stat().st_size == 0:
        raise InputError(f"{path} is empty.")
    reader = sitk.ImageFileReader()
    kind = suffix_of(path).removesuffix(".gz").rpartition(".")[2]
    reader.SetImageIO(_READERS.get(kind, "MetaImageIO"))
    try:
        with itk_name(path) as name:
            reader.SetFileName(name)
            reader.ReadImageInformation()
    except RuntimeError as error:
        raise InputError(f"{path} is truncated or damaged: its header cannot be read.") from error
    check_size(str(path), reader.GetSize(), reader.GetNumberOfComponents())
    return reader


def check_size(name: str, size: tuple[int, ...], components: int = 1) -> None:
    if len(size) < 3:
        raise InputError(f"{name} is a single picture, not a volume.")
    if math.prod(size[:3]) > MAX_FRAME_VOXELS or math.prod(size) * components > MAX_SERIES_VOXELS:
        raise InputError(
            f"{name} declares {' x '.join(map(str, size))} voxels, over the limit of "
            f"{MAX_FRAME_VOXELS:,} a volume and {MAX_SERIES_VOXELS:,} a series."
        )


def split_frames(image: sitk.Image) -> list[sitk.Image]:
    """The 3D scalar images in a 3D, 4D or vector image."""
    grid = _spatial_grid(image)
    if image.GetNumberOfComponentsPerPixel() > 1:
        return [grid.image(frame) for frame in np.moveaxis(voxels(image), -1, 0)]
    if image.GetDimension() > 3:
        return [grid.image(frame) for frame in voxels(image).reshape(-1, *grid.shape)]
    return [image]


def write_volume(image: sitk.Image, path: Path) -> None:
    if suffix_of(path) in ("", ".nhdr", ".mhd"):
        raise InputError(f"{path.name} must end in .nrrd, .nii, .nii.gz or .mha.")
    with staged(path.parent) as scratch:
        written = scratch / f"image{suffix_of(path)}"
        try:
            with itk_name(written) as name:
                sitk.WriteImage(image, name, path.suffix.lower() != ".nii", compressionLevel=1)
        except RuntimeError as error:
            _check_room(written)
            raise InputError(f"{path} cannot be written.") from error
        _check_room(written)
        written.replace(scratch / path.name)


def _check_room(path: Path) -> None:
    """ITK hides why a write failed, or that it did. A full disk refuses one block more."""
    with path.open("ab") as stream:
        length = stream.tell()
        stream.write(bytes(_DISK_BLOCK_BYTES))
        stream.flush()
        stream.truncate(length)


def _spatial_grid(image: sitk.Image | sitk.ImageFileReader) -> Grid:
    direction = np.reshape(image.GetDirection(), (image.GetDimension(), -1))[:3, :3]
    return Grid(
        image.GetSize()[:3], image.GetSpacing()[:3], image.GetOrigin()[:3], tuple(direction.ravel())
    )


def _nifti_frames(path: Path, header: dict[str, str], grid: Grid) -> Array:
    """ITK fills a file that was cut short with zeros, and turns NaN into 0, without a word."""
    if (code := int(header["datatype"])) not in _NIFTI_TYPES:
        raise InputError(f"{path} holds colour or complex voxels, not an MR magnitude image.")
    count = math.prod(int(header[f"dim[{n + 1}]"]) for n in range(int(header["dim[0]"])))
    dtype = np.dtype(_NIFTI_TYPES[code])
    offset = int(float(header["vox_offset"]))
    expected = offset + count * dtype.itemsize
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
        content = stream.read(expected + 1)  # the attempt to read past the end checks the CRC
    if len(content) < expected:
        raise EOFError
    order: Literal["<", ">"] = "<" if int.from_bytes(content[:4], "little") in (348, 540) else ">"
    stored = np.frombuffer(content, dtype.newbyteorder(order), count, offset)
    values = stored.astype(dtype, copy=False)
    # From the bytes: the header's text keeps six digits only.
    version_1 = struct.unpack_from(f"{order}i", content)[0] == 348
    slope, intercept = struct.unpack_from(
        f"{order}2{'f' if version_1 else 'd'}", content, 112 if version_1 else 176
    )
    if math.isfinite(slope) and slope != 0 and (slope, intercept) != (1, 0):
        values = values.astype(np.float32) * np.float32(slope) + np.float32(intercept)
    return values.reshape(-1, *grid.shape)
