"""Scores against scikit-learn's, and intervals against how often they hold."""

import numpy as np
import pytest
from scipy import special, stats
from sklearn import metrics as reference

from GliomaGraderLib import evaluate
from GliomaGraderLib.training import evaluate as evaluation
from GliomaGraderLib.training import intervals, metrics


def test_scores_equal_scikit_learns():
    rng = np.random.default_rng(0)
    truth, stated = rng.integers(3, size=200), rng.dirichlet([1, 1, 1], 200)
    chosen = stated.argmax(axis=1)
    found = metrics.scores(truth, stated, ordered=True, classes=["a", "b", "c"])
    expected = {
        "auc": reference.roc_auc_score(truth, stated, multi_class="ovr"),
        "kappa": reference.cohen_kappa_score(truth, chosen, weights="quadratic"),
        "balanced_accuracy": reference.balanced_accuracy_score(truth, chosen),
        "log_loss": reference.log_loss(truth, stated),
        "brier": reference.brier_score_loss(truth, stated, scale_by_half=True),
        "recall_b": reference.recall_score(truth == 1, chosen == 1),
        "specificity_b": reference.recall_score(truth != 1, chosen != 1),
        "ppv_b": reference.precision_score(truth == 1, chosen == 1),
        "npv_b": reference.precision_score(truth != 1, chosen != 1),
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_four_of_four_is_not_certain():
    truth = np.repeat([0, 1], 4)
    found = metrics.summary(truth, np.eye(2)[truth] * 0.8 + 0.1, ["2", "4"], True, np.eye(2)[truth])
    assert found["intervals"]["recall_4"] == pytest.approx([0.025**0.25, 1], abs=1e-4)
    for name, (low, high) in found["intervals"].items():
        assert low <= found[name] <= high, name
        assert high - low > 0.2, name


def test_a_predictive_value_without_such_predictions_is_unknown():
    found = metrics.summary(np.array([0, 0, 1]), np.tile([0.7, 0.3], (3, 1)), ["2", "4"], True)
    assert (found["ppv_4"], found["intervals"]["ppv_4"]) == (None, [None, None])


@pytest.mark.parametrize(("count", "total"), [(0, 3), (2, 7), (40, 41)])
def test_proportions_and_their_means_get_the_exact_interval(count, total):
    exact = stats.binomtest(count, total).proportion_ci()
    assert intervals.proportion_interval(count, total) == pytest.approx(exact)
    outcomes = (np.arange(total) < count).astype(float)
    assert intervals.mean_interval(outcomes, 0, 1) == pytest.approx(exact, abs=0.03)


@pytest.mark.parametrize("separation", [1.0, 2.5])
def test_the_intervals_of_ten_patients_hold_the_truth(separation, monkeypatch):
    monkeypatch.setattr(intervals, "_DRAWS", 200)
    rng = np.random.default_rng(0)

    def cohort(patients):
        truth = (np.arange(patients) % 5 < 2).astype(int)
        second = special.expit(separation * (rng.normal(separation * (truth - 0.5))))
        return truth, np.stack([1 - second, second], axis=1)

    true = metrics.scores(*cohort(200_000), False, classes=["a", "b"])
    found = [metrics.summary(*cohort(10), ["a", "b"], False)["intervals"] for _ in range(100)]
    for name in ("auc", "balanced_accuracy", "kappa", "brier", "log_loss", "specificity_b"):
        held = [each[name][0] <= true[name] <= each[name][1] for each in found]
        assert np.mean(held) >= 0.9, name  # 95 % less two standard errors of 100 cohorts


def test_the_calibration_curve_is_at_the_cohorts_own_shares(data, tmp_path, monkeypatch):
    shown = []
    monkeypatch.setattr(evaluation, "validation_report", lambda *given: shown.extend(given) or "")
    evaluate(data / "tables/utsw.csv", target="idh", out=tmp_path)
    truth, mutant = shown[2], shown[3][:, 1]
    predicted, observed = metrics.calibration_curve(truth, mutant, 1)
    assert truth.mean() < 0.35
    assert (predicted[0], observed[0]) == pytest.approx(
        (mutant[mutant < 0.2].mean(), truth[mutant < 0.2].mean())
    )
