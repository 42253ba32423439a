"""Features of a histogram or a texture matrix, under pyradiomics' names."""

from collections.abc import Iterable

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


def entropy(probabilities: Array) -> float:
    used = probabilities[probabilities > 0]
    return float(-(used * np.log2(used)).sum()) + 0.0


def mean_of(each: Iterable[Features]) -> Features:
    rows = list(each)
    return {name: sum(row[name] for row in rows) / len(rows) for name in rows[0]}


def first_order(values: Array, histogram: Array, voxel_mm3: float) -> Features:
    low, p10, p25, median, p75, p90, high = np.percentile(values, [0, 10, 25, 50, 75, 90, 100])
    centred = values - values.mean()
    squares = centred * centred
    variance = squares.mean() if high > low else 0.0
    robust = values[(values >= p10) & (values <= p90)]
    energy = values @ values
    shares = histogram / len(values)
    return {
        "10Percentile": p10,
        "90Percentile": p90,
        "Energy": energy,
        "Entropy": entropy(shares),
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
    """Of one symmetric matrix, whose rows and columns are `levels`."""
    rows, columns = np.nonzero(counts)
    p = counts[rows, columns] / counts.sum()
    i = levels[rows]
    j = levels[columns]
    top = levels[-1]
    marginal = np.bincount(rows, p, len(levels))
    by_sum = np.bincount(i + j, p)
    by_difference = np.bincount(np.abs(i - j), p)
    mean = marginal @ levels
    variance = marginal @ (levels - mean) ** 2
    from_mean = np.arange(len(by_sum)) - 2 * mean
    k = np.arange(len(by_difference))
    mean_difference = by_difference @ k
    own = entropy(marginal)
    joint = entropy(p)
    information = max(2 * own - joint, 0.0)
    features = {
        "Autocorrelation": p @ (i * j),
        "ClusterProminence": by_sum @ from_mean**4,
        "ClusterShade": by_sum @ from_mean**3,
        "ClusterTendency": by_sum @ from_mean**2,
        "Contrast": by_difference @ k**2,
        "Correlation": p @ ((i - mean) * (j - mean)) / variance if own else 1.0,
        "DifferenceAverage": mean_difference,
        "DifferenceEntropy": entropy(by_difference),
        "DifferenceVariance": by_difference @ (k - mean_difference) ** 2,
        "Id": by_difference @ (1 / (1 + k)),
        "Idm": by_difference @ (1 / (1 + k**2)),
        "Idmn": by_difference @ (1 / (1 + (k / top) ** 2)),
        "Idn": by_difference @ (1 / (1 + k / top)),
        "Imc1": -information / own if own else 0.0,
        "Imc2": np.sqrt(-np.expm1(-2 * information)),
        "InverseVariance": by_difference[1:] @ (1 / k[1:] ** 2),
        "JointAverage": mean,
        "JointEnergy": p @ p,
        "JointEntropy": joint,
        "MaximumProbability": p.max(),
        "SumAverage": 2 * mean,
        "SumEntropy": entropy(by_sum),
        "SumSquares": variance,
    }
    return features | ({"MCC": _maximal_correlation(counts)} if with_mcc else {})


def _maximal_correlation(counts: Array) -> float:
    """The defining matrix is the square of one that is similar to this symmetric one."""
    if len(counts) == 1:
        return 1.0
    scale = 1 / np.sqrt(np.maximum(counts.sum(axis=1), 1))
    return float(np.sort(np.abs(np.linalg.eigvalsh(counts * scale * scale[:, None])))[-2])


def size_features(sizes: Sizes, family: str) -> Features:
    """Of run lengths (glrlm), zone sizes (glszm) or dependence counts (gldm)."""
    short, long, kind, size = _FAMILIES[family]
    total = sizes.count.sum()
    p = sizes.count / total
    level = sizes.level.astype(float)
    extent = sizes.size.astype(float)
    high = level**2
    large = extent**2
    by_level = np.bincount(sizes.level, p)
    by_size = np.bincount(np.unique(sizes.size, return_inverse=True)[1], p)
    unit = "" if family == "gldm" else kind
    features = {
        "GrayLevelNonUniformity": by_level @ by_level * total,
        "GrayLevelVariance": p @ (level - p @ level) ** 2,
        f"HighGrayLevel{unit}Emphasis": p @ high,
        f"LowGrayLevel{unit}Emphasis": p @ (1 / high),
        f"{long}Emphasis": p @ large,
        f"{long}HighGrayLevelEmphasis": p @ (large * high),
        f"{long}LowGrayLevelEmphasis": p @ (large / high),
        f"{short}Emphasis": p @ (1 / large),
        f"{short}HighGrayLevelEmphasis": p @ (high / large),
        f"{short}LowGrayLevelEmphasis": p @ (1 / (large * high)),
        f"{size}NonUniformity": by_size @ by_size * total,
        f"{size}NonUniformityNormalized": by_size @ by_size,
        f"{kind}Entropy": entropy(p),
        f"{kind}Variance": p @ (extent - p @ extent) ** 2,
    }
    if family != "gldm":
        features["GrayLevelNonUniformityNormalized"] = by_level @ by_level
        features[f"{kind}Percentage"] = 1 / (p @ extent)
    return features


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
