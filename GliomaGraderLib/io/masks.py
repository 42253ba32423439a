"""Label maps, .seg.nrrd files and DICOM SEG, read as a `Drawing`."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import SimpleITK as sitk

from GliomaGraderLib.core.drawing import Drawing, Segment, StoredSegment, fingerprint
from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.geometry import Grid, Mask, bounding_box, voxels
from GliomaGraderLib.core.sources import Source, Volume
from GliomaGraderLib.core.vocabulary import (
    AUTOMATIC_TAG,
    COLOURS,
    COMPLETE_TAG,
    CORRECTED_TAG,
    FOUND_TAG,
    GUESSED_TAG,
    LABELS,
    REVIEWED_TAG,
    ROLE_TAG,
    ROLE_TITLES,
    TUMOUR_ROLES,
    Role,
)
from GliomaGraderLib.io import discovery
from GliomaGraderLib.io.label_schemes import guess_scheme, parse_scheme, role_from_segment_name
from GliomaGraderLib.io.result_folder import SEGMENTATION, edited_segmentation

if TYPE_CHECKING:
    from GliomaGraderLib.io.dicom_index import DicomSeries

MAX_LABELS = 32  # an image with more values is a scan or a probability map
_LARGEST_TUMOUR_ML = 600  # no tumour reaches it, and no brain is as small
_LEAST_SHARE_HELD = 0.5  # of the named parts, by a segment that is their outline
_OUR_SCHEME = "brats2023"


def read_drawing(source: Source | Drawing | DicomSeries, labels: str | None = None) -> Drawing:
    if isinstance(source, Drawing):
        return source.tight()
    if isinstance(source, str | Path) and discovery.is_dicom_path(Path(source)):
        (source,) = discovery.named_series(Path(source), "mask")
    if getattr(source, "is_segmentation", False):
        from GliomaGraderLib.io.dicom_seg import read_dicom_seg

        return named_drawing(*read_dicom_seg(source), labels)  # type: ignore[arg-type]
    volume = discovery.read_source(source, "mask")
    if volume.path and _is_edited_output(volume.path):
        # An editor that drops the header leaves our label values.
        drawing = _volume_drawing(
            volume, labels or (None if _has_segments(volume) else _OUR_SCHEME)
        )
        note = f"Your edited {SEGMENTATION} was used."
        return replace(drawing, reviewed=True, notes=(note, *drawing.notes))
    return _volume_drawing(volume, labels)


def _is_edited_output(path: Path) -> bool:
    return path.name == SEGMENTATION and edited_segmentation(path.parent) is not None


def _has_segments(volume: Volume) -> bool:
    return any(re.fullmatch(r"Segment\d+_(Name|ID)", key) for key in volume.header)


def _volume_drawing(volume: Volume, labels: str | None) -> Drawing:
    if _has_segments(volume):
        drawing = named_drawing(volume.name, Grid.of(volume.frames[0]), _segments(volume), labels)
    else:
        drawing = _label_map_drawing(volume, labels)
    warnings = (*drawing.warnings, *volume.warnings("mask"))
    return replace(drawing, transform=volume.transform, warnings=warnings)


def named_drawing(
    name: str, grid: Grid, stored: Sequence[StoredSegment], labels: str | None = None
) -> Drawing:
    """Roles come from `labels` if given, else from the role tag, else from the name."""
    drawn = [segment for segment in stored if segment.mask.any()]
    if labels:
        if len({segment.value for segment in drawn}) < len(drawn):
            raise InputError(f"The layers of {name} share label values, so labels cannot apply.")
        return _schemed(name, grid, drawn, labels)
    roles = segment_roles(drawn)
    segments = [Segment(s.name, role, s.mask) for s, role in zip(drawn, roles, strict=True)]
    began_complete = any(COMPLETE_TAG in segment.tags for segment in drawn)
    # Erasing the enhancement that we found says that there is none.
    erased = any(FOUND_TAG in s.tags and s.tags.get(ROLE_TAG) == Role.ENHANCING for s in stored)
    guessed = any(GUESSED_TAG in segment.tags for segment in drawn)
    as_made = {segment.tags[AUTOMATIC_TAG] for segment in stored if AUTOMATIC_TAG in segment.tags}
    own = [(r, s.mask) for r, s in zip(roles, drawn, strict=True) if FOUND_TAG not in s.tags]
    automatic = bool(as_made) and as_made == {fingerprint(own)}
    accepted = any(REVIEWED_TAG in segment.tags for segment in stored)
    return Drawing(
        name,
        grid,
        segments,
        names_enhancement=erased,
        began_complete=began_complete,
        guessed=guessed,
        automatic=automatic,
        reviewed=accepted or (bool(as_made) and not automatic),
        warnings=() if accepted else _doubts(drawn),
    ).tight()


def is_anatomy(source: Volume | DicomSeries) -> bool:
    """Whether a mask that was merely found outlines the brain or organs, and no tumour."""
    if not isinstance(source, Volume):
        from GliomaGraderLib.io.dicom_seg import segment_names

        return set(map(role_from_segment_name, segment_names(source))) == {Role.OTHER}
    if _has_segments(source):
        names = [
            text for key, text in source.header.items() if re.fullmatch(r"Segment\d+_Name", key)
        ]
        is_tagged = any(ROLE_TAG in text for text in source.header.values())
        return not is_tagged and set(map(role_from_segment_name, names)) == {Role.OTHER}
    image = source.frames[0]
    return int(np.count_nonzero(voxels(image) > 0)) * Grid.of(image).voxel_ml > _LARGEST_TUMOUR_ML


def segment_roles(stored: Sequence[StoredSegment]) -> list[Role]:
    """An unknown name outlines the tumour if nothing else does, or if it holds what does."""
    known = [
        Role(each.tags[ROLE_TAG])
        if each.tags.get(ROLE_TAG) in list(Role)
        else role_from_segment_name(each.name)
        for each in stored
    ]
    if all(known):
        return list(filter(None, known))
    masses = [
        each.mask
        for each, role in zip(stored, known, strict=True)
        if role in TUMOUR_ROLES and role != Role.OEDEMA and FOUND_TAG not in each.tags
    ]
    named = np.logical_or.reduce([np.zeros_like(stored[0].mask), *masses])
    return [
        role or (Role.TUMOUR if _outlines(each.mask, named) else Role.OTHER)
        for each, role in zip(stored, known, strict=True)
    ]


def _outlines(mask: Mask, parts: Mask) -> bool:
    size = np.count_nonzero(parts)
    holds_them = np.count_nonzero(mask & parts) >= _LEAST_SHARE_HELD * size
    return bool(size == 0 or (holds_them and np.count_nonzero(mask) > size))


def _doubts(drawn: Sequence[StoredSegment]) -> tuple[str, ...]:
    """What we did to a drawing stays to be checked, however often it is graded."""
    doubts = {
        FOUND_TAG: "Part of the outline was found automatically.",
        CORRECTED_TAG: "The roles of the outline's parts were corrected from the images.",
    }
    tags = {tag for segment in drawn for tag in segment.tags}
    return tuple(f"{doubt} Please check." for tag, doubt in doubts.items() if tag in tags)


def segment_tags(
    parts: Mapping[Role, Mask], *, complete: bool, automatic: bool, reviewed: bool
) -> dict[str, str]:
    """What each segment that we make says about the whole segmentation."""
    tags = {
        tag: "1" for tag, holds in ((COMPLETE_TAG, complete), (REVIEWED_TAG, reviewed)) if holds
    }
    return tags | ({AUTOMATIC_TAG: fingerprint(parts.items())} if automatic else {})


def as_segmentation_file(labels: sitk.Image, tags: Mapping[str, str]) -> sitk.Image:
    """Our label map with the header that makes Slicer open it as named, coloured segments."""
    image = sitk.Image(labels)
    extent = " ".join(f"0 {length - 1}" for length in image.GetSize())
    image.SetMetaData("Segmentation_MasterRepresentation", "Binary labelmap")
    image.SetMetaData("Segmentation_ContainedRepresentationNames", "Binary labelmap|")
    image.SetMetaData("Segmentation_ReferenceImageExtentOffset", "0 0 0")
    for number, (role, value) in enumerate(LABELS.items()):
        fields = {
            "ID": role.value,
            "Name": ROLE_TITLES[role],
            "Color": " ".join(map(str, COLOURS[role])),
            "LabelValue": str(value),
            "Layer": "0",
            "Extent": extent,
            "Tags": "".join(f"{tag}:{text}|" for tag, text in {ROLE_TAG: role, **tags}.items()),
        }
        for key, text in fields.items():
            image.SetMetaData(f"Segment{number}_{key}", text)
    return image


def _segments(volume: Volume) -> list[StoredSegment]:
    header = volume.header
    found = []
    for prefix in sorted({key.split("_")[0] for key in header if re.match(r"Segment\d+_", key)}):
        # Files from before Slicer 4.11 have a layer per segment, and state neither field.
        layer = int(header.get(f"{prefix}_Layer", prefix.removeprefix("Segment")))
        if len(volume.frames) > 1 and layer >= len(volume.frames):
            raise InputError(f"{volume.name} names a layer that it does not hold.")
        values = voxels(volume.frames[min(layer, len(volume.frames) - 1)])
        value = int(header.get(f"{prefix}_LabelValue", 1))
        tags = dict(re.findall(r"([^|:]+):([^|]*)", header.get(f"{prefix}_Tags", "")))
        name = header.get(f"{prefix}_Name", prefix)
        found.append(StoredSegment(name, value, values == value, tags))
    return found


def _label_map_drawing(volume: Volume, labels: str | None) -> Drawing:
    image = volume.single()
    grid = Grid.of(image)
    values = voxels(image)
    if values.any():
        box = bounding_box(values)
        grid = grid.cropped(box)
        values = values[box]
    present = np.unique(values[values != 0])
    whole_numbers = np.round(present)
    if len(present) > MAX_LABELS or not np.allclose(present, whole_numbers.clip(min=1), atol=1e-2):
        raise InputError(
            f"{volume.name} does not look like a label map: it must hold at most {MAX_LABELS} "
            "different positive whole numbers, and no NaN."
        )
    values = np.round(values)
    stored = [
        StoredSegment(f"Label {value}", value, values == value, {}, is_named=False)
        for value in sorted({int(value) for value in whole_numbers})
    ]
    if labels:
        return _schemed(volume.name, grid, stored, labels)
    found = {segment.value for segment in stored}
    listed = ", ".join(map(str, sorted(found)))
    if scheme := guess_scheme(found):
        note = f"The mask's values ({listed}) were read as {scheme}; name the scheme to override."
        drawing = _schemed(volume.name, grid, stored, scheme)
        return replace(drawing, names_enhancement=False, guessed=True, warnings=(note,))
    if found == {1, 2}:
        note = "The mask's values were read as 1 tumour and 2 oedema; name the scheme to override."
        drawing = _schemed(volume.name, grid, stored, "tumour=1,oedema=2")
        return replace(drawing, guessed=True, warnings=(note,))
    note = f"The mask's values ({listed}) fit no known scheme and were read as one outline."
    outline = [Segment("Outline", Role.TUMOUR, values != 0)]
    warnings = (note,) if len(found) > 1 else ()
    return Drawing(volume.name, grid, outline, "one outline", warnings=warnings).tight()


def _schemed(name: str, grid: Grid, stored: Sequence[StoredSegment], labels: str) -> Drawing:
    scheme = parse_scheme(labels)
    if strays := sorted({segment.value for segment in stored} - set(scheme)):
        raise InputError(
            f"{name} holds the label {strays[0]}, which '{labels}' does not define "
            f"(other={strays[0]} would measure it apart from the tumour)."
        )
    segments = [Segment(s.name, scheme[s.value], s.mask, s.is_named) for s in stored]
    enhancing = Role.ENHANCING in scheme.values()
    return Drawing(name, grid, segments, labels, names_enhancement=enhancing).tight()
