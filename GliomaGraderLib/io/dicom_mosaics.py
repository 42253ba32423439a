"""The slices of Siemens' mosaics and UIH's grids, which dcm2niix knows how to place."""

import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

import dcm2niix
import pydicom
import SimpleITK as sitk
from pydicom.uid import ExplicitVRLittleEndian

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.geometry import Array
from GliomaGraderLib.io.dicom_frames import Frame
from GliomaGraderLib.io.dicom_pixels import save_bare
from GliomaGraderLib.io.volumes import read_volume

# All that dcm2niix gets to see, so that its temporary files name nobody.
_LAYOUT_TAGS = (
    "ImageType", "Modality", "Manufacturer", "SliceThickness", "SpacingBetweenSlices",
    "AcquisitionMatrix", "NumberOfPhaseEncodingSteps", "PatientPosition", "ImagePositionPatient",
    "ImageOrientationPatient", "PixelSpacing",
    0x00190010, 0x0019100A, 0x00191029, 0x00290010, 0x00291010,  # Siemens' slices and normal
    0x00650010, 0x00651050, 0x00651051,  # UIH's slices and their positions
)  # fmt: skip


def unpacked_mosaics(sheets: Mapping[Frame, Array], name: str) -> dict[Frame, sitk.Image]:
    """Each is converted as a series of its own, so dcm2niix decides neither order nor scale."""
    with tempfile.TemporaryDirectory() as scratch:
        for number, (frame, values) in enumerate(sheets.items(), 1):
            sheet = pydicom.Dataset()
            sheet.update(
                {frame.header[t].tag: frame.header[t] for t in _LAYOUT_TAGS if t in frame.header}
            )
            sheet.SeriesNumber = number
            sheet.set_pixel_data(values, "MONOCHROME2", 8 * values.itemsize)
            save_bare(sheet, ExplicitVRLittleEndian, Path(scratch, f"{number}.dcm"))
        # Relative paths: on Windows, dcm2niix takes ASCII only.
        options = "-g i -b n -z n -l o -y n -f %s -o . ."
        subprocess.run(
            [dcm2niix.bin, *options.split()], cwd=scratch, capture_output=True, check=False
        )
        written = [Path(scratch, f"{number}.nii") for number in range(1, len(sheets) + 1)]
        if not all(path.exists() for path in written):
            raise InputError(f"The mosaics of {name} cannot be unpacked.")
        volumes = [read_volume(path).single() for path in written]
    if min(volume.GetDepth() for volume in volumes) == 1:
        raise InputError(f"The slice count of the mosaic {name} has been removed.")
    return dict(zip(sheets, volumes, strict=True))
