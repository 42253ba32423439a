"""The 107 standard radiomics features, with the names and values of pyradiomics."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
import SimpleITK as sitk

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.geometry import Array, Grid, Mask, bounding_box, regridded, voxels
from GliomaGraderLib.core.sources import PathLike, Source
from GliomaGraderLib.core.vocabulary import DEFAULT_BIN_WIDTH, Role
from GliomaGraderLib.features import statistics, texture
from GliomaGraderLib.features.shape import shape_features
from GliomaGraderLib.features.statistics import Features
from GliomaGraderLib.io.discovery import read_source
from GliomaGraderLib.io.masks import read_drawing
from GliomaGraderLib.io.volumes import check_size

_LEAST_SHARE_INSIDE = 0.99  # shape and texture of a region that was cut off would mislead


class RegionRadiomics:
    """One region, for any number of series on its grid: shape and neighbours are found once."""

    def __init__(self, mask: Mask, grid: Grid, *, per_slice: bool = False) -> None:
        self.box = bounding_box(mask)
        self.mask = mask[self.box]
        self._inside = np.flatnonzero(self.mask)
        self.spacing_kji = np.array(grid.spacing_mm[::-1])
        self.region = texture.Region(
            self.mask, texture.OFFSETS_IN_PLANE if per_slice else texture.OFFSETS_3D
        )

    @cached_property
    def shape(self) -> Features:
        return _named({"shape": shape_features(self.mask, self.spacing_kji)})

    def of(
        self, image: Array, bin_width: float = DEFAULT_BIN_WIDTH, bin_count: int | None = None
    ) -> Features:
        """The 93 features of intensity and texture."""
        values = image[self.box].take(self._inside)
        return self.of_voxels(values, bin_width, bin_count)

    def of_voxels(self, values: Array, bin_width: float, bin_count: int | None = None) -> Features:
        exact = values.astype(float, copy=False)
        if bin_count is None:
            grey = texture.Texture(self.region, texture.levels_of_width(exact, bin_width))
        else:
            grey = texture.Texture(self.region, texture.levels_of_count(exact, bin_count))
        if not len(pairs := grey.cooccurrences()):
            raise InputError("The region has no two neighbouring voxels, so it has no texture.")
        return _named(
            {
                "firstorder": statistics.first_order(
                    values, grey.histogram, self.spacing_kji.prod()
                ),
                "glcm": statistics.cooccurrence(pairs, grey.present),
                "gldm": statistics.size_features(grey.dependences(), "gldm"),
                "glrlm": statistics.size_features(grey.runs(), "glrlm"),
                "glszm": statistics.size_features(grey.zones(), "glszm"),
                "ngtdm": statistics.tone_difference(grey),
            }
        )


def radiomics(
    image: Source,
    mask: Source,
    *,
    bin_width: float = DEFAULT_BIN_WIDTH,
    bin_count: int | None = None,
    per_slice: bool = False,
    resample_mm: float | None = None,
    parameters: PathLike | None = None,
) -> Features:
    """The 107 standard radiomics features of a region, with pyradiomics' names and values.

    Args:
        image: A path or a `SimpleITK.Image`.
        mask: All its non-zero voxels are the region. It may be on any grid.
        bin_width: The width of a grey level.
        bin_count: A fixed number of grey levels, instead of a width.
        per_slice: Take neighbours within the slice only, like pyradiomics' `force2D`.
        resample_mm: First resample both to this isotropic spacing.
        parameters: A pyradiomics parameter file, whose features are added; one of the 107 names
            gets the prefix `pyradiomics_`. It needs pyradiomics.

    Returns:
        Each feature's value, by its name.

    Raises:
        InputError: An image cannot be read, the region is empty or lies outside the image, or
            there would be too many grey levels.

    Example:
        >>> features = radiomics("study/t1c.nii.gz", "study/mask.nii.gz", bin_width=25)
        >>> contrast = features["original_glcm_Contrast"]
    """
    volume = read_source(image, "input")
    drawing = read_drawing(mask)
    source = volume.single()
    if not drawing.segments:
        raise InputError(f"{drawing.name} is empty: it has no non-zero voxel.")
    drawn = drawing.union(*Role)
    whole = Grid.of(source)
    drawing.share_inside(whole, volume.name, at_least=_LEAST_SHARE_INSIDE)
    box = whole.box_around(drawing.grid.corners_mm(), margin_mm=3 * max(whole.spacing_mm))
    grid = whole.cropped(box)
    values = voxels(source)[box]
    if resample_mm is not None:
        grid, values = _resampled(grid, values, resample_mm)
    region_mask = regridded(drawn, drawing.grid, grid)
    if not np.isfinite(values[region_mask]).all():
        raise InputError(f"{volume.name} has NaN or infinite voxels inside the mask.")
    if region_mask.sum() < 2:
        raise InputError(f"{drawing.name} covers fewer than two voxels of {volume.name}.")
    region = RegionRadiomics(region_mask, grid, per_slice=per_slice)
    features = region.shape | region.of(values, bin_width, bin_count)
    if parameters is not None:
        from GliomaGraderLib.features import pyradiomics

        on_image = whole.image(regridded(drawn, drawing.grid, whole))
        added = pyradiomics.extract(source, on_image, pyradiomics.read_parameters(parameters))
        features = with_added(features, added)
    return features


def with_added(features: Features, added: Features) -> Features:
    """A parameter file has settings of its own, so its features of our names stand beside ours."""
    return features | {
        f"pyradiomics_{name}" if name in features else name: value for name, value in added.items()
    }


def _resampled(grid: Grid, values: Array, spacing_mm: float) -> tuple[Grid, Array]:
    if not spacing_mm > 0:
        raise InputError(f"The resampling spacing must be above 0 mm, not {spacing_mm:g}.")
    steps = spacing_mm / np.array(grid.spacing_mm)
    size = tuple(np.ceil(grid.size / steps).astype(int).tolist())
    check_size(f"Resampling to {spacing_mm:g} mm", size)
    origin_mm = tuple(grid.points_mm(steps[::-1] / 2 - 0.5).tolist())
    spacing = (spacing_mm,) * 3
    image = sitk.Resample(
        grid.image(values.astype(float)),
        size,
        sitk.Transform(),
        sitk.sitkBSpline,
        origin_mm,
        spacing,
        grid.direction,
    )
    return Grid.of(image), sitk.GetArrayFromImage(image)


def _named(families: Mapping[str, Features]) -> Features:
    return {
        f"original_{family}_{name}": float(features[name])
        for family, features in families.items()
        for name in sorted(features)
    }
