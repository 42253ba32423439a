"""NIfTI files, read here because ITK hides what is wrong with them.

It fills a file that was cut short with zeros, turns NaN into 0, chooses between two transforms
without a word, and cannot open a file whose only transform is sheared.
"""

import gzip
import math
import struct
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from GliomaGraderLib.core.geometry import Array, Grid

_TRANSFORMS = ("qform", "sform")
TYPES = {
    2: "u1", 4: "i2", 8: "i4", 16: "f4", 64: "f8",
    256: "i1", 512: "u2", 768: "u4", 1024: "i8", 1280: "u8",
}  # fmt: skip
# By the header's length, which tells NIfTI-1 from NIfTI-2: each field's offset and format.
_LAYOUTS = {
    348: {
        "dim": (40, "8h"), "datatype": (70, "h"), "pixdim": (76, "8f"), "offset": (108, "f"),
        "scaling": (112, "2f"), "units": (123, "B"), "codes": (252, "2h"),
        "quaternion": (256, "6f"), "rows": (280, "12f"),
    },
    540: {
        "dim": (16, "8q"), "datatype": (12, "h"), "pixdim": (104, "8d"), "offset": (168, "q"),
        "scaling": (176, "2d"), "units": (500, "i"), "codes": (344, "2i"),
        "quaternion": (352, "6d"), "rows": (400, "12d"),
    },
}  # fmt: skip
_MM_PER_UNIT = {1: 1000.0, 3: 0.001}  # metres and micrometres; any other code means millimetres
_RAS_TO_LPS = np.array([[-1], [-1], [1]])
_HALF_TURN = 1e-7  # below it, the quaternion's first part is only rounding
SAME_PLACE_MM = 0.5  # a quaternion in single precision can be that far off near a half turn
_SAME_SIZE = 0.02  # relative difference in a voxel's volume


@dataclass(frozen=True)
class NiftiHeader:
    size: tuple[int, ...]
    datatype: int
    byte_order: str
    data_offset: int
    scaling: tuple[float, ...]  # slope and intercept
    grids: dict[str, Grid]  # by the name of each transform that is set

    @property
    def disagrees(self) -> bool:
        """Whether both transforms are set, and put the image in different places."""
        return len(self.grids) == 2 and not self.grids["qform"].matches(
            self.grids["sform"], SAME_PLACE_MM
        )

    @property
    def preferred_transform(self) -> str | None:
        """Tools that align images update the sform. One that scales it has left patient space."""
        if len(self.grids) < 2:
            return next(iter(self.grids), None)
        qform_ml, sform_ml = (self.grids[name].voxel_ml for name in _TRANSFORMS)
        return "sform" if math.isclose(qform_ml, sform_ml, rel_tol=_SAME_SIZE) else "qform"


def read_nifti_header(path: Path) -> NiftiHeader:
    """Raises `EOFError` for a file that has none."""
    with _opened(path) as stream:
        content = stream.read(max(_LAYOUTS))
    order = "<" if int.from_bytes(content[:4], "little") in _LAYOUTS else ">"
    length = int.from_bytes(content[:4], "little" if order == "<" else "big")
    if length not in _LAYOUTS or len(content) < length:
        raise EOFError
    fields = {
        name: struct.unpack_from(order + layout, content, offset)
        for name, (offset, layout) in _LAYOUTS[length].items()
    }
    size = fields["dim"][1 : fields["dim"][0] + 1]
    if min(size, default=0) < 1 or not math.isfinite(fields["offset"][0]):
        raise EOFError
    matrices = (_qform(fields["quaternion"], fields["pixdim"]), np.reshape(fields["rows"], (3, 4)))
    mm_per_unit = _MM_PER_UNIT.get(fields["units"][0] % 8, 1.0)
    grids = {
        name: Grid.of_steps(size[:3], lps[:, :3], lps[:, 3])
        for name, code, ras in zip(_TRANSFORMS, fields["codes"], matrices, strict=True)
        if code > 0 and np.isfinite(ras).all() and np.linalg.det(ras[:, :3])
        for lps in [ras * _RAS_TO_LPS * mm_per_unit]
    }
    data_offset = max(int(fields["offset"][0]), length + 4)
    return NiftiHeader(size, fields["datatype"][0], order, data_offset, fields["scaling"], grids)


def nifti_frames(path: Path, header: NiftiHeader) -> Array:
    """Raises `EOFError` for a file that was cut short."""
    count = math.prod(header.size)
    dtype = np.dtype(TYPES[header.datatype])
    expected = header.data_offset + count * dtype.itemsize
    content = _first_bytes(path, expected)
    stored = np.frombuffer(
        content, header.byte_order + TYPES[header.datatype], count, header.data_offset
    )
    values = stored.astype(dtype, copy=False)
    slope, intercept = header.scaling
    if math.isfinite(slope) and slope != 0 and (slope, intercept) != (1, 0):
        values = values.astype(np.float32) * np.float32(slope) + np.float32(intercept)
    return values.reshape(-1, *header.size[2::-1])


def _first_bytes(path: Path, count: int) -> Array:
    from isal import igzip, isal_zlib  # three times as fast as gzip, but not bundled with Slicer

    content = np.empty(count, np.uint8)
    try:
        with _opened(path, igzip.open) as stream:
            if stream.readinto(content) < count:
                raise EOFError
            stream.read(1)  # the attempt to read past the end checks the CRC
    except isal_zlib.error as error:
        raise EOFError from error
    return content


def _opened(path: Path, unpacker: Callable[[Path], Any] = gzip.open) -> Any:
    """By its content: browsers unpack a download and keep its name."""
    with path.open("rb") as stream:
        is_packed = stream.read(2) == b"\x1f\x8b"
    return unpacker(path) if is_packed else path.open("rb")


def _qform(quaternion: tuple[float, ...], pixdim: tuple[float, ...]) -> Array:
    b, c, d, *offset = quaternion
    rest = 1 - (b * b + c * c + d * d)
    a = math.sqrt(rest) if rest > _HALF_TURN else 0.0
    cross = np.array([[0, -d, c], [d, 0, -b], [-c, b, 0]])
    rotation = np.eye(3) + 2 * (a * cross + cross @ cross) / (a * a + b * b + c * c + d * d)
    steps = np.abs(pixdim[1:4]) * (1, 1, -1 if pixdim[0] < 0 else 1)
    return np.column_stack([rotation * steps, offset])
