"""pyradiomics itself, where it is installed, for the filters that we do not have."""

import logging
import tempfile
from importlib.util import find_spec
from pathlib import Path

import SimpleITK as sitk

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.sources import PathLike
from GliomaGraderLib.features.statistics import Features


def read_parameters(path: PathLike) -> str:
    _require()
    try:
        return Path(path).read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise InputError(f"The parameter file {path} cannot be read.") from error


def extract(image: sitk.Image, mask: sitk.Image, parameters: str) -> Features:
    """`parameters` is the text of a parameter file, so that a model card can hold it."""
    _require()
    from radiomics import featureextractor, setVerbosity

    setVerbosity(logging.ERROR)
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "parameters.yaml")
        file.write_text(parameters, encoding="utf-8")
        try:
            found = featureextractor.RadiomicsFeatureExtractor(str(file)).execute(
                image, mask, label=1
            )
        except Exception as error:  # its validators raise many unrelated types
            cause = " ".join(str(error).split())
            raise InputError(
                f"pyradiomics refused the parameter file or the region: {cause}"
            ) from error
    return {
        name: float(value) for name, value in found.items() if not name.startswith("diagnostics_")
    }


def _require() -> None:
    if find_spec("radiomics") is None:
        raise InputError(
            "A parameter file needs pyradiomics: install the SlicerRadiomics extension in Slicer, "
            "or elsewhere pyradiomics 3.0.1 on Python 3.11 (see docs/radiomics.md)."
        )
