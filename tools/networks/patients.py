"""The training patients, and which of them are left out for validation."""

import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from GliomaGraderLib.core.geometry import Array, Grid, resample
from GliomaGraderLib.networks.inputs import NETWORK_SERIES

# Chosen before any training: every site, all three grades, and the patients of `studies/`.
LEFT_OUT_BRAINS = (
    "UCSF-PDGM-004",
    "TCGA-06-0185",
    "TCGA-02-0009",
    "TCGA-02-0046",
    "TCGA-14-1825",
    "BraTS20_Training_005",
    "BraTS20_Training_024",
    "BraTS20_Training_044",
    "BraTS20_Training_057",
    "BraTS20_Training_136",
    "TCGA-CS-4942",
    "TCGA-CS-5396",
    "TCGA-CS-6186",
    "TCGA-DU-A5TR",
)
LEFT_OUT_SITE = "TCGA-FG"


@dataclass(frozen=True)
class Patient:
    id: str
    folder: Path
    has_skull: bool
    high_grade: bool
    grade: int | None
    age_years: float | None

    @property
    def left_out(self) -> bool:
        return self.id in LEFT_OUT_BRAINS or self.id.startswith(LEFT_OUT_SITE)

    def series(self) -> dict[str, sitk.Image]:
        paths = {name: self.folder / f"{name}.nii.gz" for name in NETWORK_SERIES}
        return {
            name: sitk.ReadImage(path, sitk.sitkFloat32)
            for name, path in paths.items()
            if path.exists()
        }

    def mask(self) -> sitk.Image:
        return sitk.ReadImage(self.folder / "seg.nii.gz")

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


def patients(data: Path) -> list[Patient]:
    found = []
    for collection in ("brains", "heads"):
        with (data / collection / "cases.csv").open(newline="", encoding="utf-8") as sheet:
            found += [
                Patient(
                    id=row["id"],
                    folder=data / collection / row["id"],
                    has_skull=collection == "heads",
                    high_grade=row.get("brats_group") == "HGG",
                    grade=int(row["grade"]) if row["grade"] else None,
                    age_years=float(row["age"]) if row["age"] else None,
                )
                for row in csv.DictReader(sheet)
            ]
    return found
