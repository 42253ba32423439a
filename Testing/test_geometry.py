import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st

from GliomaGraderLib.core.geometry import (
    Grid,
    bounding_box,
    coarsened,
    regridded,
    resample,
    upright,
    voxels,
)
from GliomaGraderLib.measurements.size import axial_diameters, lesion_count
from Testing.helpers import rigid


def triples(low, high):
    return st.tuples(*[st.floats(low, high)] * 3)


grids = st.builds(
    lambda size, spacing, degrees, shift: Grid(size, spacing, (0, 0, 0)).moved(
        rigid(degrees, shift)
    ),
    st.tuples(*[st.integers(3, 9)] * 3),
    triples(0.4, 6),
    triples(-180, 180),
    triples(-200, 200),
)


def labels_on(grid):
    return np.random.default_rng(0).integers(0, 4, grid.shape, np.uint8)


@given(grids)
def test_points_agree_with_simpleitk(grid):
    expected = grid.image(labels_on(grid)).TransformIndexToPhysicalPoint((2, 1, 0))
    assert grid.points_mm([0, 1, 2]) == pytest.approx(expected, abs=1e-6)
    assert grid.indices_kji(expected) == pytest.approx([0, 1, 2], abs=1e-6)


@given(grids)
def test_turning_upright_moves_no_voxel(grid):
    turned = upright(grid.image(labels_on(grid)))
    assert Grid.of(turned).shares_lattice(grid)
    assert np.array_equal(regridded(voxels(turned).copy(), Grid.of(turned), grid), labels_on(grid))


@given(grids)
def test_a_crop_keeps_its_place(grid):
    box = (slice(1, 3), slice(0, 2), slice(2, 3))
    assert np.array_equal(regridded(labels_on(grid), grid, grid.cropped(box)), labels_on(grid)[box])


def test_bounding_box_has_its_margin_within_the_array():
    mask = np.zeros((5, 6, 7), bool)
    mask[0, 2:4, 5] = True
    assert bounding_box(mask, 1) == (slice(0, 2), slice(1, 5), slice(4, 7))


def ellipsoid(grid, centre_mm, radii_mm, degrees=0):
    points = grid.points_mm(np.moveaxis(np.indices(grid.shape), 0, -1)) - centre_mm
    return (
        np.linalg.norm(points @ rigid((0, 0, degrees), (0, 0, 0))[:3, :3] / radii_mm, axis=-1) <= 1
    )


GRID = Grid((140, 140, 30), (0.8, 0.8, 3), (-56, -56, -45))


@pytest.mark.parametrize("degrees", [0, 25, 60])
@pytest.mark.parametrize("orientation", ["LPS", "SAR"])
def test_rano_diameters_are_axial_whatever_the_storage_order(degrees, orientation):
    image = sitk.DICOMOrient(
        GRID.image(ellipsoid(GRID, (0, 0, 0), (25, 12, 40), degrees)), orientation
    )
    found = axial_diameters(voxels(image) > 0, Grid.of(image))
    assert found == pytest.approx({"longest_mm": 50, "perpendicular_mm": 24}, abs=1.2)


def test_a_diameter_does_not_span_two_lesions():
    mask = ellipsoid(GRID, (-30, 0, 0), 10) | ellipsoid(GRID, (30, 0, 0), 6)
    assert axial_diameters(mask, GRID)["longest_mm"] == pytest.approx(20, abs=1.2)
    assert lesion_count(mask, GRID) == 2


@given(st.tuples(*[st.sampled_from([0.4, 0.7, 1.1, 5.0])] * 3), st.sampled_from(["u1", "i2", "f4"]))
def test_block_means_are_those_of_itk_on_floats(spacing_mm, dtype):
    values = np.random.default_rng(0).integers(0, 255, (11, 13, 17)).astype(dtype)
    grid = Grid((17, 13, 11), spacing_mm, (3.0, -2.0, 8.0)).moved(rigid((10, 20, 30), (0, 0, 0)))
    found = coarsened(grid.image(values), 2.0)
    factors = np.round(np.divide(found.GetSpacing(), spacing_mm)).astype(int).tolist()
    expected = sitk.BinShrink(grid.image(values.astype("f4")), factors)
    assert Grid.of(found).matches(Grid.of(expected))
    assert voxels(found) == pytest.approx(voxels(expected), rel=1e-5)


@given(st.integers(0, 10_000))
def test_interpolating_between_parallel_grids_gives_itks_values(seed):
    rng = np.random.default_rng(seed)
    direction = tuple(rigid(rng.uniform(-90, 90, 3), (0, 0, 0))[:3, :3].ravel())
    source, target = (
        Grid(
            tuple(rng.integers(1, 12, 3).tolist()),
            tuple(rng.uniform(0.5, 3, 3)),
            tuple(rng.uniform(-3, 3, 3)),
            direction,
        )
        for _ in range(2)
    )
    image = source.image(rng.uniform(0, 255, source.shape).astype(rng.choice(["u1", "i2", "f8"])))
    like = target.image(np.zeros(target.shape, "f4"))
    expected = sitk.Resample(image, like, sitk.Transform(), sitk.sitkLinear, -1, sitk.sitkFloat32)
    assert resample(image, target, outside=-1) == pytest.approx(voxels(expected), abs=1e-3)
