"""What the tumour network is asked to get right."""

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor
from torch.nn import functional

from GliomaGraderLib.core.geometry import Array

# A speck must not count as much as a nodule of 0.5 mL with its surroundings.
_SMALLEST_FOCUS_VOXELS = 600


def region_loss(logits: Tensor, target: Tensor) -> Tensor:
    """Cross-entropy and Dice, wherever the target is known (not NaN)."""
    known = (~target.isnan()).float()
    target = target.nan_to_num()
    entropy = functional.binary_cross_entropy_with_logits(logits, target, known)
    probability = logits.sigmoid() * known
    overlap = (probability * target).sum((2, 3, 4))
    total = (probability.square() + target.square()).sum((2, 3, 4))
    pooled = (2 * overlap.sum(0) + 20) / (total.sum(0) + 20)
    # Per patch too, so that small tumours count; the constant keeps empty patches gentle.
    each = (2 * overlap + 100) / (total + 100)
    return torch.as_tensor(2 * entropy + 1 - (pooled.mean() + each.mean()) / 2)


def focus_weights(enhancing: Array) -> Array:
    """Weights that give each enhancing focus, with its surroundings, about the same total."""
    foci, _ = ndimage.label(ndimage.maximum_filter(enhancing > 0.5, 3))
    weights = 1 / np.maximum(np.bincount(foci.ravel()), _SMALLEST_FOCUS_VOXELS)
    weights[0] = 0
    total = max(float(weights @ np.bincount(foci.ravel())), 1.0)
    return np.asarray((weights / total).astype(np.float32)[foci] * ~np.isnan(enhancing))


def focus_loss(logits: Tensor, enhancing: Tensor, weights: Tensor) -> Tensor:
    entropy = functional.binary_cross_entropy_with_logits(
        logits, enhancing.nan_to_num(), weights, reduction="sum"
    )
    return entropy / len(logits)


def disagreement(logits: Tensor, other_logits: Tensor) -> Tensor:
    """One less the soft Dice between two opinions of one patch, averaged over the regions."""
    one, other = logits.sigmoid(), other_logits.sigmoid()
    total = (one.square() + other.square()).sum((1, 2, 3))
    return ((one - other).square().sum((1, 2, 3)) / (total + 100)).mean()
