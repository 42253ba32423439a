"""Writes images as a hospital would export them. The identifiers are dummies."""

import numpy as np
from pydicom import Dataset, FileMetaDataset, dcmread
from pydicom.uid import (
    BasicTextSRStorage,
    EnhancedMRImageStorage,
    ExplicitVRLittleEndian,
    MRImageStorage,
    RLELossless,
    generate_uid,
)

from GliomaGraderLib.core.geometry import Grid, voxels

IDENTIFIERS = {
    "PatientName": "Zzsurname^Zzgiven",
    "PatientID": "MRN7734120",
    "PatientBirthDate": "19570314",
}
_STUDY = {
    **IDENTIFIERS,
    "PatientSex": "M",
    "StudyDate": "20200601",
    "StudyTime": "100000",
    "AccessionNumber": "ACC5519",
    "StudyID": "1",
    "StudyInstanceUID": generate_uid(),
    "FrameOfReferenceUID": generate_uid(),
    "Manufacturer": "Test",
}
TIMING = {
    "t1": {"RepetitionTime": 500, "EchoTime": 12, "AcquisitionTime": "101000"},
    "t1c": {"RepetitionTime": 500, "EchoTime": 12, "AcquisitionTime": "102230"},
    "t2": {"RepetitionTime": 4000, "EchoTime": 100, "AcquisitionTime": "101300"},
    "flair": {
        "RepetitionTime": 9000,
        "EchoTime": 120,
        "InversionTime": 2500,
        "AcquisitionTime": "101600",
    },
}


def _save(folder, storage, tags, rng, pixels=None, compressed=False):
    dataset = Dataset()
    dataset.update(_STUDY | {"SOPClassUID": storage, "SOPInstanceUID": generate_uid()} | tags)
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    if pixels is not None:
        dataset.set_pixel_data(pixels, "MONOCHROME2", 16)
        if compressed:
            dataset.compress(RLELossless)
    path = folder / f"D{rng.integers(3)}" / f"IM{rng.integers(10**12)}"
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)
    return path


def write_series(folder, frames, number, tags, each_frame=({},), compressed=False):
    """Files without extensions, scattered over subfolders; returns them in slice order."""
    rng, grid, paths = np.random.default_rng([number, len(tags)]), Grid.of(frames[0]), []
    series = {
        "Modality": "MR",
        "SeriesInstanceUID": generate_uid(),
        "SeriesNumber": number,
        "ImageType": ["ORIGINAL", "PRIMARY", "M"],
        "ScanningSequence": "SE",
        "PatientPosition": "HFS",
        "PixelSpacing": [round(step, 6) for step in grid.spacing_mm[1::-1]],
        "SliceThickness": round(grid.spacing_mm[2], 6),
        "ImageOrientationPatient": np.reshape(grid.direction, (3, 3))
        .T[:2]
        .ravel()
        .round(8)
        .tolist(),
    }
    for frame, own in zip(frames, each_frame, strict=True):
        for k, plane in enumerate(voxels(frame)):
            place = {
                "ImagePositionPatient": grid.points_mm([k, 0, 0]).round(5).tolist(),
                "InstanceNumber": len(paths) + 1,
            }
            pixels = plane.round().clip(0, 30000).astype(np.int16)
            paths.append(
                _save(folder, MRImageStorage, series | tags | own | place, rng, pixels, compressed)
            )
    return paths


def write_export(folder, images):
    """With no series descriptions, a localiser, a report and a stray text file."""
    for number, (name, image) in enumerate(images.items(), 2):
        write_series(folder, [image], number, TIMING[name], compressed=name == "t2")
    scout = {"ImageType": ["ORIGINAL", "PRIMARY", "LOCALIZER"], "RepetitionTime": 20, "EchoTime": 5}
    write_series(folder, [images["t1"][:, :, :3]], 1, scout)
    report = {"Modality": "SR", "SeriesInstanceUID": generate_uid(), "SeriesNumber": 99}
    _save(folder, BasicTextSRStorage, report, np.random.default_rng(99))
    (folder / "README").write_text("exported")
    return folder


def rewrite(paths, change):
    """`change` gets each file's dataset and its number, and returns tags to set, if any."""
    for number, path in enumerate(paths):
        dataset = dcmread(path)
        dataset.update(change(dataset, number) or {})
        dataset.save_as(path)


def as_item(**tags):
    item = Dataset()
    item.update(tags)
    return [item]


def to_enhanced(paths, **tags):
    """Replaces classic files by one enhanced file, which states everything for each frame."""
    slices = [dcmread(path) for path in paths]
    kept = {keyword: slices[0].get(keyword) for keyword in ("Modality", "SeriesNumber")}
    frames = []
    for each in slices:
        frames += as_item(
            PlanePositionSequence=as_item(ImagePositionPatient=each.ImagePositionPatient),
            PlaneOrientationSequence=as_item(ImageOrientationPatient=each.ImageOrientationPatient),
            PixelMeasuresSequence=as_item(
                PixelSpacing=each.PixelSpacing, SliceThickness=each.SliceThickness
            ),
            MREchoSequence=as_item(EffectiveEchoTime=float(each.EchoTime)),
            FrameContentSequence=as_item(
                FrameAcquisitionDateTime=each.StudyDate + each.get("AcquisitionTime", "100000")
            ),
        )
        if "DiffusionBValue" in each:
            frames[-1].MRDiffusionSequence = as_item(DiffusionBValue=each.DiffusionBValue)
    timing = as_item(RepetitionTime=slices[0].RepetitionTime)
    kept |= {
        "SeriesInstanceUID": generate_uid(),
        "ImageType": ["ORIGINAL", "PRIMARY", "T1", "NONE"],
        "SharedFunctionalGroupsSequence": as_item(MRTimingAndRelatedParametersSequence=timing),
        "PerFrameFunctionalGroupsSequence": frames,
    }
    for path in paths:
        path.unlink()
    pixels = np.stack([each.pixel_array for each in slices])
    rng = np.random.default_rng(slices[0].SeriesNumber)
    return _save(paths[0].parents[1], EnhancedMRImageStorage, kept | tags, rng, pixels)
