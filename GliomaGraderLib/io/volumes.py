"""NIfTI, NRRD and MHA files, three- or four-dimensional."""

import contextlib
import gzip
import math
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
import SimpleITK as sitk

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.geometry import Grid, voxels
from GliomaGraderLib.core.provenance import ValueSource
from GliomaGraderLib.core.sources import Acquisition, Volume
from GliomaGraderLib.io import nifti
from GliomaGraderLib.io.itk_names import DETACHED_SUFFIXES, data_file, itk_name
from GliomaGraderLib.io.paths import staged

MAX_FRAME_VOXELS = 300_000_000
MAX_SERIES_VOXELS = 1_000_000_000
SUFFIXES = (".seg.nrrd", ".seq.nrrd", ".nii.gz", ".nii", ".nrrd", ".nhdr", ".mha", ".mhd")
_DISK_BLOCK_BYTES = 65536
_READERS = {"nii": "NiftiImageIO", "nrrd": "NrrdImageIO", "nhdr": "NrrdImageIO"}
_DAMAGE = (RuntimeError, EOFError, zlib.error, gzip.BadGzipFile)
_AS_ITK_PLACES_MM = 0.01


class Acquired(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def acquisition(self) -> Acquisition: ...


def check_one_visit(series: Sequence[Acquired]) -> None:
    tagged = [each for each in series if each.acquisition.patient_key]
    names = ", ".join(each.name for each in tagged)
    check_one_patient([each.acquisition for each in tagged], names)
    if len({each.acquisition.study_date for each in tagged} - {""}) > 1:
        raise InputError(f"The series belong to studies of different days: {names}.")


def check_one_patient(acquisitions: Sequence[Acquisition], where: str) -> None:
    if len({each.patient_key for each in acquisitions if each.patient_key}) > 1:
        raise InputError(f"There is more than one patient in {where}.")


def suffix_of(path: Path) -> str:
    return next((suffix for suffix in SUFFIXES if path.name.lower().endswith(suffix)), "")


def stem_of(path: Path) -> str:
    return path.name[: len(path.name) - len(suffix_of(path))]


def read_volume(path: Path, transform: str | None = None) -> Volume:
    """`transform` chooses a NIfTI file's qform or sform."""
    _check_is_image_file(path)
    if "nii" in suffix_of(path):
        return _read_nifti(path, transform)
    if transform:
        raise InputError(f"{path} is no NIfTI file or DICOM folder, so #{transform} means nothing.")
    reader = read_header(path)
    header = {key: reader.GetMetaData(key) for key in reader.GetMetaDataKeys()}
    with _refusing_damage(path, "voxels"), itk_name(path) as name:
        image = sitk.ReadImage(name, imageIO=reader.GetImageIO())
    return Volume(str(path), split_frames(image, str(path)), header=header, path=path)


def read_header(path: Path) -> sitk.ImageFileReader:
    _check_is_image_file(path)
    reader = sitk.ImageFileReader()
    kind = suffix_of(path).removesuffix(".gz").rpartition(".")[2]
    reader.SetImageIO(_READERS.get(kind, "MetaImageIO"))
    with _refusing_damage(path, "header"), itk_name(path) as name:
        reader.SetFileName(name)
        reader.ReadImageInformation()
    check_size(str(path), reader.GetSize(), reader.GetNumberOfComponents())
    return reader


def read_grid(path: Path) -> Grid:
    return _spatial_grid(read_header(path))


def check_size(name: str, size: tuple[int, ...], components: int = 1) -> None:
    if len(size) < 3:
        raise InputError(f"{name} is a single picture, not a volume.")
    if math.prod(size[:3]) > MAX_FRAME_VOXELS or math.prod(size) * components > MAX_SERIES_VOXELS:
        raise InputError(
            f"{name} declares {' x '.join(map(str, size))} voxels, over the limit of "
            f"{MAX_FRAME_VOXELS:,} a volume and {MAX_SERIES_VOXELS:,} a series."
        )


def split_frames(image: sitk.Image, name: str = "An image") -> list[sitk.Image]:
    """The 3D scalar images in a 3D, 4D, vector or label image."""
    pixel_type = image.GetPixelIDTypeAsString()
    if "complex" in pixel_type:
        raise InputError(f"{name} holds complex voxels, not an MR magnitude image.")
    if "label" in pixel_type:
        return [sitk.LabelMapToLabel(image)]
    grid = _spatial_grid(image)
    if "vector" in pixel_type:
        values = np.moveaxis(
            voxels(image).reshape(-1, *grid.shape, image.GetNumberOfComponentsPerPixel()), -1, 1
        )
        return [grid.image(frame) for frame in values.reshape(-1, *grid.shape)]
    if image.GetDimension() > 3:
        return [grid.image(frame) for frame in voxels(image).reshape(-1, *grid.shape)]
    return [image]


def write_volume(image: sitk.Image, path: Path) -> None:
    if suffix_of(path) in ("", *DETACHED_SUFFIXES):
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


def _check_is_image_file(path: Path) -> None:
    if not path.is_file():
        raise InputError(f"{path} does not exist.")
    if not suffix_of(path):
        raise InputError(f"{path} is not a NIfTI, NRRD or MHA file, nor DICOM.")
    if path.stat().st_size == 0:
        raise InputError(f"{path} is empty.")


@contextlib.contextmanager
def _refusing_damage(path: Path, part: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        if (data := data_file(path)) and not data.exists():
            raise InputError(f"{path} names a file for its voxels that is missing.") from error
        raise InputError(f"{path} is truncated or damaged: its {part} cannot be read.") from error


def _read_nifti(path: Path, chosen: str | None) -> Volume:
    with _refusing_damage(path, "header"):
        header = nifti.read_nifti_header(path)
    check_size(str(path), header.size)
    if header.datatype not in nifti.TYPES:
        raise InputError(f"{path} holds colour or complex voxels, not an MR magnitude image.")
    if chosen and chosen not in header.grids:
        raise InputError(f"{path} has no transform named {chosen}.")
    name = chosen or header.preferred_transform
    grid = _nifti_grid(path, header.grids[name]) if name else read_grid(path)
    with _refusing_damage(path, "voxels"):
        frames = [grid.image(frame) for frame in nifti.nifti_frames(path, header)]
    if not header.disagrees:
        return Volume(str(path), frames, path=path)
    source = ValueSource.GIVEN if chosen else ValueSource.HEADER
    (unused,) = (each for key, each in header.grids.items() if key != name)
    return Volume(
        str(path),
        frames,
        path=path,
        transform={"value": name, "source": source},
        unused_grid=unused,
    )


def _nifti_grid(path: Path, stated: Grid) -> Grid:
    """ITK's own numbers where they agree, so that the grid is exactly the one that Slicer gets."""
    with contextlib.suppress(InputError):
        itk = read_grid(path)
        if itk.matches(stated, _AS_ITK_PLACES_MM):
            return itk
    return stated
