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
    return [
        ["", "Value (95% interval)"],
        *([title, figure(metrics, key)] for key, title in titles.items()),
    ]


def validation_report(title: str, metrics: Metrics, truth: Array, probabilities: Array) -> str:
    titles = [class_title(label) for label in metrics["classes"]]
    confusion = [["True \\ predicted", *titles]]
    by_class = [["", "Recall", "AUC", "Among the plausible"]]
    roc = {}
    calibration = {}
    for number, (name, label) in enumerate(zip(titles, metrics["classes"], strict=True)):
        confusion.append([name, *map(str, metrics["confusion"][number])])
        if (truth == number).any():
            keys = (f"recall_{label}", f"auc_{label}", f"coverage_{label}")
            by_class.append([name, *(figure(metrics, key) for key in keys)])
            roc[name] = _roc(truth == number, probabilities[:, number])
            calibration[name] = calibration_curve(truth, probabilities[:, number], number)
    tables = {"Confusion matrix": confusion, "By class": by_class}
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
    compared = [
        [row["title"], *(figure(row, key) for key in _HEADLINE)]
        for row in metrics.get("comparisons", ())
    ]
    return render(
        "training/templates/report.html",
        title=title,
        metrics=metrics,
        tables={"Result": headline_rows(metrics), **tables},
        roc=line_chart(roc, "1 − specificity", "Sensitivity", unit_square=True),
        calibration=line_chart(calibration, "Predicted", "Observed", unit_square=True),
        comparisons=[["", *_HEADLINE.values()], *compared] if compared else [],
        left_out=[f"{name}: {why}" for name, why in metrics["excluded"].items()],
    )
