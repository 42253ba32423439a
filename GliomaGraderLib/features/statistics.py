"""Features of a histogram or a texture matrix, under pyradiomics' names."""

from collections.abc import Mapping

import numpy as np

from GliomaGraderLib.core.geometry import Array
from GliomaGraderLib.features.texture import Sizes, Texture

Features = dict[str, float]

# How each family spells small, large, its unit and its size.
_FAMILIES = {
    "glrlm": ("ShortRun", "LongRun", "Run", "RunLength"),
    "glszm": ("SmallArea", "LargeArea", "Zone", "SizeZone"),
    "gldm": ("SmallDependence", "LargeDependence", "Dependence", "Dependence"),
}


def _entropy(probabilities: Array) -> Array:
    """Along the last axis."""
    return np.asarray(0.0 - np.vecdot(probabilities, np.log2(probabilities + (probabilities == 0))))


def _means(by_direction: Mapping[str, Array]) -> Features:
    means = np.array(list(by_direction.values())).mean(axis=1)
    return dict(zip(by_direction, means.tolist(), strict=True))


def _ratio(numerator: Array, denominator: Array, undefined: float) -> Array:
    """Over 0, it has the value that pyradiomics gives it."""
    otherwise = np.full_like(numerator, undefined)
    return np.asarray(np.divide(numerator, denominator, out=otherwise, where=denominator != 0))


def first_order(values: Array, histogram: Array, voxel_mm3: float) -> Features:
    values = np.sort(values).astype(float)  # a scanner's integers sort far faster
    ranks = (len(values) - 1) * np.array([0, 0.1, 0.25, 0.5, 0.75, 0.9, 1])
    below = values[ranks.astype(int)]
    above = values[np.ceil(ranks).astype(int)]
    low, p10, p25, median, p75, p90, high = below + (above - below) * (ranks % 1)
    centred = values - values.mean()
    squares = centred * centred
    variance = squares.mean() if high > low else 0.0
    robust = values[values.searchsorted(p10) : values.searchsorted(p90, side="right")]
    energy = values @ values
    shares = histogram / len(values)
    return {
        "10Percentile": p10,
        "90Percentile": p90,
        "Energy": energy,
        "Entropy": float(_entropy(shares)),
        "InterquartileRange": p75 - p25,
        "Kurtosis": squares @ squares / len(values) / variance**2 if variance else 0.0,
        "Maximum": high,
        "MeanAbsoluteDeviation": np.abs(centred).mean(),
        "Mean": values.mean(),
        "Median": median,
        "Minimum": low,
        "Range": high - low,
        "RobustMeanAbsoluteDeviation": np.abs(robust - robust.mean()).mean()
        if robust.size
        else 0.0,
        "RootMeanSquared": np.sqrt(energy / len(values)),
        "Skewness": squares @ centred / len(values) / variance**1.5 if variance else 0.0,
        "TotalEnergy": energy * voxel_mm3,
        "Uniformity": shares @ shares,
        "Variance": variance,
    }


def cooccurrence(counts: Array, levels: Array, *, with_mcc: bool = True) -> Features:
    """The mean over symmetric matrices, whose rows and columns are `levels`."""
    top = levels[-1]
    cells = np.flatnonzero(counts.any(axis=0))
    i, j = (levels[index] for index in np.divmod(cells, len(levels)))
    totals = counts.sum(axis=(1, 2))[:, None]
    p = counts.reshape(len(counts), -1)[:, cells] / totals
    marginal = counts.sum(axis=2) / totals
    by_sum, by_difference = (
        np.array([np.bincount(n, row) for row in p]) for n in (i + j, abs(i - j))
    )
    mean = marginal @ levels
    variance = np.vecdot(marginal, (levels - mean[:, None]) ** 2)
    from_mean = np.arange(by_sum.shape[1]) - 2 * mean[:, None]
    squares = from_mean * from_mean
    tendency = np.vecdot(by_sum, squares)
    k = np.arange(by_difference.shape[1])
    contrast = by_difference @ k**2
    mean_difference = by_difference @ k
    own = _entropy(marginal)
    joint = _entropy(p)
    information = np.maximum(2 * own - joint, 0.0)
    features = {
        "Autocorrelation": p @ (i * j),
        "ClusterProminence": np.vecdot(by_sum, squares * squares),
        "ClusterShade": np.vecdot(by_sum, squares * from_mean),
        "ClusterTendency": tendency,
        "Contrast": contrast,
        "Correlation": _ratio((tendency - contrast) / 4, variance, undefined=1.0),
        "DifferenceAverage": mean_difference,
        "DifferenceEntropy": _entropy(by_difference),
        "DifferenceVariance": np.vecdot(by_difference, (k - mean_difference[:, None]) ** 2),
        "Id": by_difference @ (1 / (1 + k)),
        "Idm": by_difference @ (1 / (1 + k**2)),
        "Idmn": by_difference @ (1 / (1 + (k / top) ** 2)),
        "Idn": by_difference @ (1 / (1 + k / top)),
        "Imc1": _ratio(-information, own, undefined=0.0),
        "Imc2": np.sqrt(-np.expm1(-2 * information)),
        "InverseVariance": by_difference[:, 1:] @ (1 / k[1:] ** 2),
        "JointAverage": mean,
        "JointEnergy": np.vecdot(p, p),
        "JointEntropy": joint,
        "MaximumProbability": p.max(axis=1),
        "SumAverage": 2 * mean,
        "SumEntropy": _entropy(by_sum),
        "SumSquares": variance,
    }
    if with_mcc:
        features["MCC"] = np.array([_maximal_correlation(each) for each in counts])
    return _means(features)


def _maximal_correlation(counts: Array) -> float:
    """The defining matrix is the square of one that is similar to this symmetric one."""
    if len(counts) == 1:
        return 1.0
    scale = 1 / np.sqrt(np.maximum(counts.sum(axis=1), 1))
    return float(np.sort(np.abs(np.linalg.eigvalsh(counts * scale * scale[:, None])))[-2])


def size_features(sizes: Sizes, family: str) -> Features:
    """Of run lengths (glrlm), zone sizes (glszm) or dependence counts (gldm), over directions."""
    short, long, kind, size = _FAMILIES[family]
    total = sizes.counts.sum(axis=(1, 2))
    p = sizes.counts / total[:, None, None]
    level = sizes.levels.astype(float)
    extent = sizes.sizes.astype(float)
    high = level**2
    large = extent**2
    by_level = p.sum(axis=2)
    by_size = p.sum(axis=1)
    mean_extent = by_size @ extent
    level_uniformity = np.vecdot(by_level, by_level)
    size_uniformity = np.vecdot(by_size, by_size)
    unit = "" if family == "gldm" else kind
    features = {
        "GrayLevelNonUniformity": level_uniformity * total,
        "GrayLevelVariance": np.vecdot(by_level, (level - (by_level @ level)[:, None]) ** 2),
        f"HighGrayLevel{unit}Emphasis": by_level @ high,
        f"LowGrayLevel{unit}Emphasis": by_level @ (1 / high),
        f"{long}Emphasis": by_size @ large,
        f"{long}HighGrayLevelEmphasis": p @ large @ high,
        f"{long}LowGrayLevelEmphasis": p @ large @ (1 / high),
        f"{short}Emphasis": by_size @ (1 / large),
        f"{short}HighGrayLevelEmphasis": p @ (1 / large) @ high,
        f"{short}LowGrayLevelEmphasis": p @ (1 / large) @ (1 / high),
        f"{size}NonUniformity": size_uniformity * total,
        f"{size}NonUniformityNormalized": size_uniformity,
        f"{kind}Entropy": _entropy(p.reshape(len(p), -1)),
        f"{kind}Variance": np.vecdot(by_size, (extent - mean_extent[:, None]) ** 2),
    }
    if family != "gldm":
        features["GrayLevelNonUniformityNormalized"] = level_uniformity
        features[f"{kind}Percentage"] = 1 / mean_extent
    return _means(features)


def tone_difference(texture: Texture) -> Features:
    level = texture.present
    s = texture.tone_differences()
    count = len(texture.levels)
    kinds = len(level)
    p = texture.histogram[level] / count
    distance = np.abs(level[:, None] - level)
    both = p[:, None] + p
    spread = np.abs((level * p)[:, None] - level * p).sum()
    return {
        "Busyness": p @ s / spread if spread else 0.0,
        "Coarseness": 1 / (p @ s) if p @ s else 1e6,
        "Complexity": (distance * ((p * s)[:, None] + p * s) / both).sum() / count,
        "Contrast": p @ distance**2 @ p * s.sum() / count / max(kinds * (kinds - 1), 1),
        "Strength": (both * distance**2).sum() / s.sum() if s.sum() else 0.0,
    }
