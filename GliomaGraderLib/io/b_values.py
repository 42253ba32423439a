"""b-values that come with an image file."""

import re
from pathlib import Path

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.sources import Volume
from GliomaGraderLib.io.volumes import stem_of

UNWEIGHTED_UP_TO = 10  # s/mm²; scanners state a few for their b = 0 volumes
_MOST_REPEATS = 10_000  # more than a series has volumes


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
        return _nrrd_b_values(header, f"The diffusion fields of {path}")
    return frame_labels(header)[0]


def _nrrd_b_values(header: dict[str, str], what: str) -> tuple[float, ...] | None:
    """NRRD states the largest b-value, and the others through the gradients or B-matrices."""
    weights: list[float] = []
    for key in sorted(header):
        if field := re.fullmatch(r"DWMRI_(gradient|B-matrix)_(\d+)", key):
            parts = parse_numbers(header[key], what)
            # A matrix is stated as xx, xy, xz, yy, yz, zz; its trace is the weighting.
            trace = sum(parts[:1] + parts[3:4] + parts[5:])
            weight = sum(part**2 for part in parts) if field[1] == "gradient" else trace
            repeats = sum(parse_numbers(header.get(f"DWMRI_NEX_{field[2]}", "1"), what))
            weights += [weight] * int(min(repeats, _MOST_REPEATS))
    largest = sum(parse_numbers(header["DWMRI_b-value"], what))
    return tuple(round(largest * weight / (max(weights) or 1), 2) for weight in weights) or None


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
