"""The report of a training run or an evaluation."""

from collections.abc import Mapping
from typing import Any

from GliomaGraderLib.core.geometry import Array
from GliomaGraderLib.reporting.charts import Curve, line_chart
from GliomaGraderLib.reporting.page import page, section
from GliomaGraderLib.reporting.wording import class_title, html_list, html_paragraphs, html_table
from GliomaGraderLib.training.metrics import calibration_curve, roc_curve

Metrics = Mapping[str, Any]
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


def headline_rows(metrics: Metrics) -> list[list[str]]:
    titles = _HEADLINE | (
        {"kappa": "Quadratic kappa"} if metrics.get("kappa_weights") == "quadratic" else {}
    )
    return [
        ["", "Value (95% interval)"],
        *([title, figure(metrics, key)] for key, title in titles.items()),
    ]


def validation_report(title: str, metrics: Metrics, outcomes: tuple[Array, Array]) -> str:
    truth, probabilities = outcomes
    classes, titles = metrics["classes"], [class_title(label) for label in metrics["classes"]]
    present = [n for n in range(len(classes)) if (truth == n).any()]
    confusion = [
        ["True \\ predicted", *titles],
        *([t, *map(str, row)] for t, row in zip(titles, metrics["confusion"], strict=True)),
    ]
    by_class = [
        ["", "Recall", "AUC", "Among the plausible"],
        *(
            [
                titles[n],
                *(figure(metrics, f"{key}_{classes[n]}") for key in ("recall", "auc", "coverage")),
            ]
            for n in present
        ),
    ]
    roc = {titles[n]: roc_curve(truth == n, probabilities[:, n]) for n in present}
    calibration = {titles[n]: calibration_curve(truth, probabilities[:, n], n) for n in present}
    details = section("Confusion matrix", html_table(confusion)) + section(
        "By class", html_table(by_class)
    )
    return _page(title, metrics, details, roc, calibration)


def tissue_report(title: str, metrics: Metrics, outcomes: tuple[Array, Array]) -> str:
    tissues = {
        name: (held, p)
        for name, held, p in zip(metrics["classes"], *(o.T for o in outcomes), strict=True)
    }
    rows = [["", "Accuracy", "AUC", "Found", "Missed", "False", "Rightly absent"]]
    for name, (held, p) in tissues.items():
        counts = [
            ((p > 0.5) == said)[held == true].sum()
            for true, said in ((1, 1), (1, 0), (0, 1), (0, 0))
        ]
        rows.append(
            [
                name,
                figure(metrics, f"accuracy_{name}"),
                figure(metrics, f"auc_{name}"),
                *map(str, counts),
            ]
        )
    roc = {name: roc_curve(held, p) for name, (held, p) in tissues.items()}
    calibration = {
        name: calibration_curve(held.astype(int), p, 1) for name, (held, p) in tissues.items()
    }
    return _page(
        title,
        metrics,
        section(f"By tissue, over {metrics['slices']} slices", html_table(rows)),
        roc,
        calibration,
    )


def _page(
    title: str,
    metrics: Metrics,
    details: str,
    roc: Mapping[str, Curve],
    calibration: Mapping[str, Curve],
) -> str:
    compared = [
        [row["title"], *(figure(row, key) for key in _HEADLINE)]
        for row in metrics.get("comparisons", ())
    ]
    chosen = metrics.get("features_chosen", ())
    return page(
        title,
        html_paragraphs(
            [f"{metrics['method']} {metrics['patients']} patients; intervals by bootstrap."]
        ),
        section("Result", html_table(headline_rows(metrics))),
        details,
        '<div class="pair">',
        section("ROC", line_chart(roc, "1 − specificity", "Sensitivity", unit_square=True)),
        section(
            "Calibration, classes weighted equally",
            line_chart(calibration, "Predicted", "Observed", unit_square=True),
        ),
        "</div>",
        section(
            "Comparisons", html_table([["", *_HEADLINE.values()], *compared]) if compared else ""
        ),
        section(
            f"Chosen features: {len(chosen)} of {metrics.get('features_offered')}",
            html_paragraphs([", ".join(chosen)] if chosen else [], 'class="small"'),
        ),
        section(
            "Left out", html_list(f"{name}: {why}" for name, why in metrics["excluded"].items())
        ),
    )
