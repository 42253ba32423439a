"""Rigid registration by mutual information over a few thousand points of the brain.

A series is moved by changing its header, so no voxel is interpolated before it is measured.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from GliomaGraderLib.core.geometry import Array, Grid, coarsened, voxels
from GliomaGraderLib.networks.brain import Brain

MIN_OVERLAP = 0.1  # of the brain; less is too little to align by or to measure in
_STILL = np.eye(4)
_BINS = 24
_POINTS = 12_000
_COARSE_POINTS = 3_000
_SPACING_MM = 2.0
_LEVER_MM = 55.0  # turns rotations into the displacement of a typical point of the brain
_FINE_STEPS_MM = (1.5, 0.75, 0.35, 0.15)
_SLIDES_MM = (-12.0, 12.0)
_CONFIRMATIONS = 2  # searches from afar that end at the header's position, after which it stands
_PROBE_MM = 2.0  # if no move of this size helps, the header's position needs no search
# A smaller move or gain in information is within the search's own error: the header is kept.
_WORTHWHILE_MM = 1.0
_WORTHWHILE_GAIN = 1.06
_PROBES = 3000
_FEWEST_PROBES = 100  # with fewer in both images, edges agree by chance
_BESIDE_MM = 7.0  # about half a gyrus: far enough for edges to stop matching
# Levels of `Registration._agreement`, which is about 1 for a wrong alignment.
_AGREES_AT_REST = 1.05  # enough where both the header and the search leave a series in place
_AGREES = 1.15  # enough to move a series
_SURELY_AGREES = 1.25  # enough to try no other start


@dataclass(frozen=True)
class Motion:
    matrix: Array  # 4 x 4, from where the series lies to where it belongs
    shift_mm: float = 0.0
    rotation_degrees: float = 0.0
    overlap: float = 1.0  # the fraction of the brain that the series covers
    converged: bool = True
    confirmed: bool = False  # its edges were seen to follow those inside the reference's brain

    @property
    def moves(self) -> bool:
        return self.shift_mm > 0 or self.rotation_degrees > 0


class _Smoothed:
    """An image that can be sampled anywhere, scaled to histogram bins."""

    def __init__(self, image: sitk.Image, sigma_mm: float) -> None:
        small = coarsened(image, max(_SPACING_MM, sigma_mm))
        self.grid = Grid.of(small)
        sigmas = sigma_mm / np.array(self.grid.spacing_mm[::-1])
        values = ndimage.gaussian_filter(
            voxels(small), sigmas, output=np.float32, mode="nearest", truncate=2.5
        )
        sample = values.ravel()[::7]
        tissue = sample[sample >= sample.mean()]
        low, high = np.percentile(sample, 1), np.percentile(tissue, 99)
        self.bins = np.clip((values - low) / (high - low or 1), 0, 1) * np.float32(_BINS - 1.001)
        to_indices = np.linalg.inv(self.grid.steps_mm)[::-1]
        self._to_indices = np.c_[to_indices, -to_indices @ self.grid.origin_mm]
        self._last = np.array(self.bins.shape, np.float32)[:, None] - 1
        self._strides = np.array(self.bins.strides) // self.bins.itemsize
        self._corners = (self._strides @ np.indices((2, 2, 2)).reshape(3, -1))[:, None]

    def at(self, points_mm: Array, motion: Array = _STILL) -> Array:
        """Interpolated linearly, and NaN outside the image. The points are moved first.

        Written out, because a search spends most of its time here, and scipy takes twice as long.
        """
        matrix = (self._to_indices @ motion).astype(np.float32)
        position = matrix[:, :3] @ points_mm.T + matrix[:, 3:]
        inside = ((position >= 0) & (position <= self._last)).all(axis=0)
        lower = np.minimum(np.floor(position), self._last - 1)
        position -= lower
        corners = self.bins.take(self._strides @ lower.astype(np.intp) + self._corners, mode="clip")
        for share in position:
            low, high = np.split(corners, 2)
            corners = low + share * (high - low)
        return np.where(inside, corners[0], np.float32(np.nan))

    def gradients(self, points_mm: Array) -> Array:
        steps_mm = np.eye(3) * _SPACING_MM
        return np.stack(
            [self.at(points_mm + step) - self.at(points_mm - step) for step in steps_mm], 1
        )

    def centre_mm(self) -> Array:
        return self.grid.points_mm(ndimage.center_of_mass(self.bins >= self.bins.mean()))


class _Match:
    """Mutual information as a function of a pose: three shifts and three rotations, all in mm."""

    def __init__(self, fixed: Array, moving: _Smoothed, points_mm: Array, pivot_mm: Array) -> None:
        self.rows = np.nan_to_num(fixed).round().astype(np.intp) * _BINS
        self.moving = moving
        self.points_mm = np.asfortranarray(points_mm, np.float32)
        self.pivot_mm = pivot_mm
        self._tried: dict[tuple[float, ...], float] = {}  # a search often comes back to a pose

    def matrix(self, pose: Array) -> Array:
        rotation = sitk.Euler3DTransform((0, 0, 0), *(pose[3:] / _LEVER_MM)).GetMatrix()
        matrix = np.eye(4)
        matrix[:3, :3] = np.reshape(rotation, (3, 3))
        matrix[:3, 3] = self.pivot_mm - matrix[:3, :3] @ self.pivot_mm + pose[:3]
        return matrix

    def values(self, pose: Array) -> Array:
        return self.moving.at(self.points_mm, self.matrix(pose))

    def overlap(self, pose: Array) -> float:
        return float(np.isfinite(self.values(pose)).mean())

    def information(self, pose: Array) -> float:
        if (key := tuple(pose.round(6))) not in self._tried:
            self._tried[key] = self._information(pose)
        return self._tried[key]

    def _information(self, pose: Array) -> float:
        values = self.values(pose)
        inside = np.isfinite(values)
        if (count := np.count_nonzero(inside)) < MIN_OVERLAP * inside.size:
            return 0.0
        values = values[inside]
        lower = values.astype(np.intp)
        cells = self.rows[inside] + lower
        share = values - lower
        joint = np.bincount(cells, 1 - share, _BINS**2) + np.bincount(cells + 1, share, _BINS**2)
        joint = joint.reshape(_BINS, _BINS) / count
        independent = np.outer(joint.sum(axis=1), joint.sum(axis=0))
        used = joint > 0
        # Few points give information by chance, which would reward leaving the image.
        chance = used.sum() / (4 * count)
        return float((joint[used] * np.log(joint[used] / independent[used])).sum() - chance)

    def climb(self, pose: Array, steps_mm: tuple[float, ...]) -> Array:
        """Compass search: take any single step that helps, then halve the step."""
        best = self.information(pose)
        for step_mm in steps_mm:
            for _ in range(12):
                before = best
                for move in np.eye(6) * step_mm:
                    for trial in (pose + move, pose - move):
                        if (score := self.information(trial)) > best:
                            pose = trial
                            best = score
                            break
                if best == before:
                    break
        return pose

    def around(self, pose: Array, distance_mm: float) -> list[float]:
        moves = np.eye(6) * distance_mm
        return [self.information(pose + move) for move in (*moves, *-moves)]


class Registration:
    """Aligns any number of series to one reference.

    Without `has_anatomy` (a phantom), only the outline can confirm an alignment.
    """

    def __init__(self, reference: sitk.Image, brain: Brain, *, has_anatomy: bool) -> None:
        with_edge = ndimage.binary_dilation(brain.mask)
        brain_mm = brain.grid.points_mm(np.argwhere(with_edge))
        deep = brain.deep[with_edge]
        rng = np.random.default_rng(0)
        chosen = rng.integers(len(brain_mm), size=_POINTS)
        self.points_mm = brain_mm[chosen] + rng.uniform(-1.5, 1.5, (_POINTS, 3))
        self.pivot_mm = brain_mm.mean(axis=0)
        self.reference = reference
        self.has_anatomy = has_anatomy
        fixed = _Smoothed(reference, 1.0)
        self.fine = fixed.at(self.points_mm)
        # Any two heads have a similar outline; only one patient's agree on the inside.
        self.probes_mm = (self.points_mm[deep[chosen]] if has_anatomy else self.points_mm)[:_PROBES]
        self.edges = fixed.gradients(self.probes_mm)

    def locate(self, image: sitk.Image, *, search: bool) -> Motion:
        match = _Match(self.fine, _Smoothed(image, 1.0), self.points_mm, self.pivot_mm)
        still = pose = np.zeros(6)
        if not search or match.overlap(still) == 0:
            return Motion(np.eye(4), overlap=match.overlap(still))
        at_rest = match.information(still)
        agreement = self._agreement(match, still)
        converged = agreement > _AGREES_AT_REST
        if agreement < _AGREES or max(match.around(still, _PROBE_MM)) > at_rest:
            found = self._search(image, match, agreement)
            far = np.linalg.norm(found) > _WORTHWHILE_MM
            if far and match.information(found) > _WORTHWHILE_GAIN * at_rest:
                there = self._agreement(match, found)
                if there > max(agreement, _AGREES):
                    pose = found
                    converged = True
                else:
                    converged = agreement >= _AGREES
        centres_mm = [Grid.of(each).corners_mm().mean(axis=0) for each in (image, self.reference)]
        if not self.has_anatomy and np.linalg.norm(np.subtract(*centres_mm)) < _BESIDE_MM:
            converged = True  # nothing to align by, and nothing to suggest that it is needed
        return Motion(
            np.linalg.inv(match.matrix(pose)),
            shift_mm=float(np.linalg.norm(pose[:3])),
            rotation_degrees=float(np.degrees(np.linalg.norm(pose[3:]) / _LEVER_MM)),
            overlap=match.overlap(pose),
            converged=converged,
            confirmed=converged and self.has_anatomy,
        )

    def _search(self, image: sitk.Image, fine: _Match, agreement_at_rest: float) -> Array:
        if agreement_at_rest >= _AGREES:
            return fine.climb(np.zeros(6), _FINE_STEPS_MM)
        fixed = self._coarse_reference
        moving = _Smoothed(image, 4.0)
        points_mm = self.points_mm[:_COARSE_POINTS]
        coarse = _Match(fixed.at(points_mm), moving, points_mm, self.pivot_mm)
        centred = np.r_[moving.centre_mm() - fixed.centre_mm(), 0, 0, 0]
        found = []
        starts = [(np.zeros(6), (6, 3)), (centred, (12, 6, 3)), (np.zeros(6), ())]
        # Between two series, a patient slides along the table more than in any other way.
        starts += [(np.array([0, 0, slide_mm, 0, 0, 0]), (3,)) for slide_mm in _SLIDES_MM]
        for start, steps_mm in starts:
            found.append(fine.climb(coarse.climb(start, steps_mm), _FINE_STEPS_MM))
            if self._agreement(fine, found[-1]) > _SURELY_AGREES:
                return found[-1]
            came_back = [pose for pose in found if np.linalg.norm(pose) < _WORTHWHILE_MM]
            if len(came_back) == _CONFIRMATIONS and agreement_at_rest > _AGREES_AT_REST:
                break
        return max(found, key=fine.information)

    @cached_property
    def _coarse_reference(self) -> _Smoothed:
        return _Smoothed(self.reference, 4.0)

    def _agreement(self, match: _Match, pose: Array) -> float:
        """How much more parallel the two images' edges are here than a little way off.

        Unlike mutual information, this is blind to a shared bias field. Two scans of one patient
        give 1.1 to 3; scans of two patients, or a wrong alignment, about 1.
        """
        matrix = match.matrix(pose)
        parallel = []
        for shift_mm in (np.zeros(3), *(_BESIDE_MM * np.eye(3)), *(-_BESIDE_MM * np.eye(3))):
            points_mm = (self.probes_mm + shift_mm) @ matrix[:3, :3].T + matrix[:3, 3]
            theirs = match.moving.gradients(points_mm) @ matrix[:3, :3]
            both = np.isfinite(theirs + self.edges).all(axis=1)
            if both.sum() < _FEWEST_PROBES:
                return 0.0
            a, b = _softly_normalised(self.edges[both]), _softly_normalised(theirs[both])
            parallel.append(np.mean((a * b).sum(axis=1) ** 2))
        return float(parallel[0] / (np.mean(parallel[1:]) + 1e-9))


def _softly_normalised(gradients: Array) -> Array:
    """Edges get a length near 1, and noise much less."""
    squares = (gradients * gradients).sum(axis=1, keepdims=True)
    return np.asarray(gradients / np.sqrt(squares + np.median(squares) + 1e-6))
