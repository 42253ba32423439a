"""The report of a training run or an evaluation."""

from collections.abc import Mapping
from typing import TypeAlias

from sklearn.metrics import confusion_matrix, roc_curve

from GliomaGraderLib.core.geometry import Array
from GliomaGraderLib.reporting.charts import Curve, line_chart
from GliomaGraderLib.reporting.pages import render
from GliomaGraderLib.reporting.wording import class_title
from GliomaGraderLib.training.metrics import Metrics, calibration_curve

_Table: TypeAlias = list[list[str]]  # a header, then the cells
_HEADLINE = {
    "auc": "AUC, one against rest",
    "balanced_accuracy": "Balanced accuracy",
    "kappa": "Kappa",
    "accuracy": "Accuracy",
}
_PROPER_SCORES = {"log_loss": "Log loss", "brier": "Brier score"}
_BY_CLASS = {
    "recall": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "Positive predictive value",
    "npv": "Negative predictive value",
    "auc": "AUC",
    "coverage": "Not ruled out when true",
}
_OUTLINES = {
    "dice_whole": "Mean Dice, whole tumour",
    "dice_core": "Mean Dice, core",
    "dice_enhancing": "Mean Dice, enhancing",
    "same_class": "Same most probable class",
}


def figure(metrics: Metrics, key: str) -> str:
    """A value with its interval or its spread over repeats."""
    if metrics.get(key) is None:
        return "–"
    low, high = metrics.get("intervals", {}).get(key, (None, None))
    spread = f" ± {metrics[f'{key}_sd']:.2f}" if metrics.get(f"{key}_sd") is not None else ""
    return f"{metrics[key]:.2f}" + (spread if low is None else f" ({low:.2f} to {high:.2f})")


def headline_rows(metrics: Metrics) -> _Table:
    titles = _HEADLINE | (
        {"kappa": "Quadratic kappa"} if metrics.get("kappa_weights") == "quadratic" else {}
    )
    return _figure_rows(metrics, titles | _PROPER_SCORES)


def outline_rows(metrics: Metrics) -> _Table:
    """The automatic outlines beside the user's; empty if the user gave none."""
    return _figure_rows(metrics["outlines"], _OUTLINES) if "outlines" in metrics else []


def _figure_rows(metrics: Metrics, titles: Mapping[str, str]) -> _Table:
    return [
        ["", "Value (95% interval)"],
        *([title, figure(metrics, key)] for key, title in titles.items() if key in metrics),
    ]


def _outline_tables(metrics: Metrics) -> dict[str, _Table]:
    if (outlines := metrics.get("outlines")) is None:
        return {}
    tables = {
        f"Automatic outlines against yours, {outlines['patients']} patients": outline_rows(metrics)
    }
    if "given" in outlines:
        given, automatic = (headline_rows(outlines[name])[1:] for name in ("given", "automatic"))
        tables[f"The {outlines['graded_by_both']} who were graded by both"] = [
            ["", "Your outlines", "Automatic outlines"],
            *([*yours, ours[1]] for yours, ours in zip(given, automatic, strict=True)),
        ]
    return tables


def validation_report(title: str, metrics: Metrics, truth: Array, probabilities: Array) -> str:
    titles = [class_title(label) for label in metrics["classes"]]
    confusion = [["True \\ predicted", *titles]]
    by_class = [["", *titles]] + [
        [name, *(figure(metrics, f"{key}_{label}") for label in metrics["classes"])]
        for key, name in _BY_CLASS.items()
    ]
    roc = {}
    calibration = {}
    for number, name in enumerate(titles):
        confusion.append([name, *map(str, metrics["confusion"][number])])
        if (truth == number).any():
            roc[name] = _roc(truth == number, probabilities[:, number])
            calibration[name] = calibration_curve(truth, probabilities[:, number], number)
    tables = {
        "Confusion matrix": confusion,
        "Each class against the others": by_class,
    } | _outline_tables(metrics)
    return _page(title, metrics, tables, roc, calibration)


def tissue_report(title: str, metrics: Metrics, truth: Array, probabilities: Array) -> str:
    """`truth` and `probabilities` have a row for each slice, and a column for each tissue."""
    rows = [["", "Accuracy", "AUC", "Found", "Missed", "False", "Rightly absent"]]
    roc = {}
    calibration = {}
    for name, held, score in zip(metrics["classes"], truth.T, probabilities.T, strict=True):
        counts = confusion_matrix(held, score > 0.5, labels=[True, False]).ravel()
        scores = [figure(metrics, f"accuracy_{name}"), figure(metrics, f"auc_{name}")]
        rows.append([name, *scores, *map(str, counts)])
        roc[name] = _roc(held, score)
        calibration[name] = calibration_curve(held.astype(int), score, 1)
    tables = {f"By tissue, over {metrics['slices']} slices": rows}
    return _page(title, metrics, tables, roc, calibration)


def _roc(positive: Array, score: Array) -> Curve:
    false_positive_rate, sensitivity, _ = roc_curve(positive, score, drop_intermediate=False)
    return false_positive_rate.tolist(), sensitivity.tolist()


def _page(
    title: str,
    metrics: Metrics,
    tables: Mapping[str, _Table],
    roc: Mapping[str, Curve],
    calibration: Mapping[str, Curve],
) -> str:
    recalls = {f"recall_{each}": f"Sensitivity, {class_title(each)}" for each in metrics["classes"]}
    shown = _HEADLINE | {key: name for key, name in recalls.items() if key in metrics}
    compared = [
        [row["title"], *(figure(row, key) for key in shown)]
        for row in metrics.get("comparisons", ())
    ]
    return render(
        "training/templates/report.html",
        title=title,
        metrics=metrics,
        tables={"Result": headline_rows(metrics), **tables},
        roc=line_chart(roc, "1 − specificity", "Sensitivity", unit_square=True),
        calibration=line_chart(calibration, "Predicted", "Observed", unit_square=True),
        comparisons=[["", *shown.values()], *compared] if compared else [],
        left_out=[f"{name}: {why}" for name, why in metrics["excluded"].items()],
    )
