"""The patients, and the part that each plays: to learn from, to choose by, or to report on."""

import csv
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from GliomaGraderLib.core.geometry import Array, Grid, resample
from GliomaGraderLib.networks.inputs import NETWORK_SERIES


class Part(StrEnum):
    TRAINING = "training"
    TUNING = "tuning"
    TEST = "test"


# Known hard cases of every site and grade, and the patients that the test suite grades.
_TUNING = (
    "UCSF-PDGM-004",
    "TCGA-06-0185",
    "TCGA-02-0009",
    "TCGA-02-0046",
    "TCGA-14-1825",
    "BraTS20_Training_005",
    "BraTS20_Training_024",
    "BraTS20_Training_044",
    "BraTS20_Training_057",
    "BraTS20_Training_135",
    "BraTS20_Training_136",
    "TCGA-CS-4942",
    "TCGA-CS-5396",
    "TCGA-CS-6186",
    "TCGA-CS-6666",
    "TCGA-DU-A5TR",
    "TCGA-CS-6290",
    "TCGA-CS-6667",
    "TCGA-DU-5854",
    "TCGA-DU-7018",
    "TCGA-DU-7306",
    "TCGA-DU-8166",
    "MS-Ljubljana-07",
)
# Fixed before any training: every fourth of the other high-grade brains and every second of the
# lower-grade ones, in the order of their sheets, and all the heads of one site.
_TEST = (
    "BraTS20_Training_004",
    "BraTS20_Training_010",
    "BraTS20_Training_023",
    "BraTS20_Training_033",
    "BraTS20_Training_037",
    "BraTS20_Training_047",
    "BraTS20_Training_056",
    "BraTS20_Training_145",
    "TCGA-02-0027",
    "TCGA-06-2570",
    "UPENN-GBM-00546",
    "UCSF-PDGM-209",
    "TCGA-CS-4941",
    "TCGA-CS-4944",
    "TCGA-CS-5395",
    "TCGA-CS-6188",
    "MS-Ljubljana-19",
)
_TEST_SITE = "TCGA-FG"
# The only study as scanned, which the test suite needs unseen.
NEVER_TRAINED = "TCGA-FG-6692"


@dataclass(frozen=True)
class Patient:
    id: str
    folder: Path
    has_skull: bool
    has_tumour: bool
    high_grade: bool | None
    grade: int | None
    age_years: float | None

    @property
    def key(self) -> str:
        """Names this patient's files in the work folder: some have both a head and a brain."""
        return f"{self.id}-{'head' if self.has_skull else 'brain'}"

    @property
    def part(self) -> Part:
        if self.id in _TEST or self.id.startswith(_TEST_SITE):
            return Part.TEST
        return Part.TUNING if self.id in _TUNING else Part.TRAINING

    def series(self) -> dict[str, sitk.Image]:
        paths = {name: self.folder / f"{name}.nii.gz" for name in NETWORK_SERIES}
        return {
            name: sitk.ReadImage(path, sitk.sitkFloat32)
            for name, path in paths.items()
            if path.exists()
        }

    def mask(self) -> sitk.Image:
        """The expert's tumour; empty where the mask marks plaques of multiple sclerosis."""
        return sitk.ReadImage(self.folder / "seg.nii.gz") * int(self.has_tumour)

    def regions(self, grid: Grid) -> Array:
        """The fraction of each voxel that is whole tumour, core and enhancing tumour."""
        mask = self.mask()
        labels = sitk.GetArrayFromImage(mask)
        regions = [labels > 0, np.isin(labels, (1, 4)), labels == 4]
        return np.stack([resample(Grid.of(mask).image(region), grid) for region in regions])

    def brain(self, work: Path) -> sitk.Image:
        if self.has_skull:
            return sitk.ReadImage(work / "brain_labels" / f"{self.id}.nii.gz")
        return sitk.BinaryFillhole(sitk.ReadImage(self.folder / "t1c.nii.gz") > 0)

    def anatomy_file(self, work: Path) -> Path:
        return work / "anatomy_labels" / f"{self.key}.nii.gz"


def patients(data: Path, *parts: Part) -> list[Patient]:
    """Those of the given parts, or everyone."""
    found = []
    for collection in ("brains", "heads", "more"):
        with (data / collection / "cases.csv").open(newline="", encoding="utf-8") as sheet:
            found += [_patient(data / collection, row) for row in csv.DictReader(sheet)]
    return [patient for patient in found if patient.part in (parts or Part)]


def _patient(collection: Path, row: dict[str, str]) -> Patient:
    parent = collection / row.get("folder", "")
    grade = int(row["grade"]) if row["grade"] else None
    group = row.get("brats_group")
    return Patient(
        id=row["id"],
        folder=parent / row["id"],
        has_skull=parent.name == "heads",
        has_tumour=parent.name != "no_tumour",
        high_grade=group == "HGG" if group else None if grade is None else grade == 4,
        grade=grade,
        age_years=float(row["age"]) if row["age"] else None,
    )
