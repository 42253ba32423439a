"""One engine's features of four series by three regions, cropped, with a bin width of 25.

Run as a script by whichever Python has the engine: ENGINE STUDY PASSES. Prints the last pass's
CPU seconds. With IMAGE MASK in place of STUDY PASSES, it is the plain pyradiomics script.
"""

from __future__ import annotations

import logging
import os
import sys
import tempfile
import time
from importlib import import_module
from typing import Any

import numpy as np
import SimpleITK as sitk


def ours(images: list[Any], mask: Any) -> None:
    from GliomaGraderLib.core.geometry import Grid
    from GliomaGraderLib.features.standard import RegionRadiomics

    region = RegionRadiomics(mask, Grid(mask.shape[::-1], (1, 1, 1), (0, 0, 0)))
    for image in images:
        region.shape | region.of(image)


def pyradiomics(images: list[Any], mask: Any) -> None:
    extractor = import_module("radiomics.featureextractor").RadiomicsFeatureExtractor()
    _extract_each(extractor, images, mask)


def flash(images: list[Any], mask: Any) -> None:
    _extract_each(
        import_module("flash_radiomics").RadiomicsFeatureExtractor(backend="cpu", binWidth=25),
        images,
        mask,
    )


def numpyradiomics(images: list[Any], mask: Any) -> None:
    engine = import_module("numpyradiomics")
    engine.shape(mask, (1.0, 1.0, 1.0), extend=False)
    for image in images:
        for family in ("firstorder", "glcm", "gldm", "glrlm", "glszm", "ngtdm"):
            getattr(engine, family)(image, mask)


def pictologics(images: list[Any], mask: Any) -> None:
    engine = import_module("pictologics")
    features = import_module("pictologics.features")
    features.calculate_morphology_features(
        engine.Image(mask.astype(float), (1.0, 1.0, 1.0), (0.0, 0.0, 0.0))
    )
    for image in images:
        levels = np.where(mask, image // 25 - image[mask].min() // 25 + 1, 0).astype(float)
        features.calculate_intensity_features(image[mask].astype(float))
        features.calculate_all_texture_features(levels, mask.astype(float), int(levels.max()))


def _extract_each(extractor: Any, images: list[Any], mask: Any) -> None:
    for image in images:
        extractor.execute(
            sitk.GetImageFromArray(image), sitk.GetImageFromArray(mask.astype(np.uint8))
        )


def main(engine: str, study: str, passes: str) -> None:
    logging.disable()
    if not passes.isdecimal():
        import_module("radiomics.featureextractor").RadiomicsFeatureExtractor().execute(
            study, sitk.ReadImage(passes) > 0
        )
        return
    labels, *images = (
        sitk.GetArrayFromImage(sitk.ReadImage(f"{study}/{n}.nii.gz"))
        for n in ("seg", "t1", "t1c", "t2", "flair")
    )
    cropped = []
    for mask in (labels > 0, (labels == 1) | (labels == 4), labels == 4):
        box = tuple(slice(axis.min() - 1, axis.max() + 2) for axis in np.nonzero(mask))
        cropped.append(([image[box] for image in images], mask[box]))
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)  # flash-radiomics leaves its results in the working folder
        for _ in range(int(passes)):
            start = time.process_time()
            for region in cropped:
                globals()[engine](*region)
        print(time.process_time() - start)


if __name__ == "__main__":
    main(*sys.argv[1:])
