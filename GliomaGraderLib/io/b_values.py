"""b-values that come with an image file."""

import re
from pathlib import Path

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.sources import Volume
from GliomaGraderLib.io.volumes import stem_of


def parse_numbers(text: str, what: str) -> tuple[float, ...]:
    try:
        return tuple(float(part) for part in re.split(r"[\s,;|]+", text.strip(" \t\r\n[]")) if part)
    except ValueError:
        raise InputError(f"{what} must be numbers separated by spaces.") from None


def stated_b_values(path: Path, volume: Volume) -> tuple[float, ...] | None:
    """From a .bval file beside the image, or from a DWI NRRD or multi-volume header."""
    stem = stem_of(path).lower()
    for sibling in path.parent.iterdir():
        if sibling.name.lower() in (f"{stem}.bval", f"{stem}.bvals"):
            text = sibling.read_text(encoding="utf-8-sig", errors="replace")
            return parse_numbers(text, f"The b-values in {sibling}")
    header = volume.header
    if "DWMRI_b-value" in header:
        # NRRD states the largest b-value, and the others through the gradients' lengths.
        gradients = sorted(key for key in header if key.startswith("DWMRI_gradient_"))
        squares = [sum(float(part) ** 2 for part in header[key].split()) for key in gradients]
        longest = max(squares, default=0) or 1
        return tuple(round(float(header["DWMRI_b-value"]) * s / longest, 2) for s in squares)
    return frame_labels(header)[0]


def frame_labels(
    attributes: dict[str, str],
) -> tuple[tuple[float, ...] | None, tuple[float, ...] | None]:
    """The b-values, or else the times in seconds, that Slicer's DICOM import gave the frames."""
    tag = attributes.get("MultiVolume.FrameIdentifyingDICOMTagName", "")
    is_b_value = tag.endswith(".B-value")
    is_time = tag.endswith("Time")
    if not (is_b_value or is_time) or "MultiVolume.FrameLabels" not in attributes:
        return None, None
    labels = parse_numbers(attributes["MultiVolume.FrameLabels"], "The frame labels")
    if is_b_value:
        return tuple(label % 1e9 for label in labels), None  # GE adds 10^9
    is_clock = tag in ("AcquisitionTime", "TriggerTime", "SeriesTime", "ContentTime")
    return None, tuple((label - labels[0]) / 1000 for label in labels) if is_clock else None
