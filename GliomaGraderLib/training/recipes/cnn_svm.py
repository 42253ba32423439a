"""Which tissues a slice holds: a 17-layer CNN's 4,096 features, and an SVM for each tissue."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier
from sklearn.svm import LinearSVC
from torch import nn

from GliomaGraderLib.core.geometry import Array

SOURCE = (
    "Latif et al. 2022, Glioma Tumors' Classification Using Deep-Neural-Network-Based Features "
    "with SVM Classifier"
)
FEATURES = 4096
_BATCH = 16
_LEARNING_RATE = 1e-4
COMPARISONS = {
    "Random forest": RandomForestClassifier(100, random_state=0),
    "Multi-layer perceptron": MLPClassifier((50,), max_iter=50, random_state=0),
    "Naive Bayes": GaussianNB(var_smoothing=1e-3),
}


def feature_network() -> nn.Sequential:
    def pool() -> nn.Module:
        return nn.MaxPool2d(3, 2)

    return nn.Sequential(
        nn.Conv2d(3, 96, 9, 4), nn.ReLU(), nn.BatchNorm2d(96), pool(),
        nn.Conv2d(96, 256, 7, 1, 2), nn.ReLU(), nn.BatchNorm2d(256), pool(),
        nn.Conv2d(256, 384, 3, 1, 1), nn.ReLU(),
        nn.Conv2d(384, 384, 3, 1, 1), nn.ReLU(),
        nn.Conv2d(384, 256, 3, 1, 1), nn.ReLU(), pool(),
        nn.Flatten(), nn.Linear(256 * 6 * 6, FEATURES), nn.ReLU(),
    )  # fmt: skip


@dataclass(frozen=True)
class TissueModel:
    network: nn.Sequential
    svms: list[tuple[Any, Any]]  # for each tissue: the SVM, and a logistic curve on its margin

    def probabilities(self, pictures: Array) -> Array:
        features = deep_features(self.network, pictures)
        margins = [(curve, svm.decision_function(features)[:, None]) for svm, curve in self.svms]
        return np.stack([curve.predict_proba(margin)[:, 1] for curve, margin in margins], axis=1)

    def to_onnx(self, example: Array) -> bytes:
        """A linear SVM and its curve are one more layer."""
        head = nn.Linear(FEATURES, len(self.svms))
        weights = [curve.coef_[0] * svm.coef_[0] for svm, curve in self.svms]
        biases = [
            curve.coef_[0, 0] * svm.intercept_[0] + curve.intercept_[0] for svm, curve in self.svms
        ]
        head.load_state_dict(
            {"weight": torch.tensor(np.array(weights)), "bias": torch.tensor(biases)}
        )
        graph = io.BytesIO()
        torch.onnx.export(
            nn.Sequential(self.network, head, nn.Sigmoid()).eval(),
            (torch.tensor(example, dtype=torch.float32),),
            graph,
            input_names=["inputs"],
            output_names=["probabilities"],
            dynamic_axes={"inputs": {0: "slices"}},
            opset_version=17,
            dynamo=False,
        )
        return graph.getvalue()


def fit(pictures: Array, tissues: Array, epochs: int, seed: int) -> TissueModel:
    network = _trained_network(pictures, tissues, epochs, seed)
    features = deep_features(network, pictures)
    strength = 10 / np.square(features - features.mean(axis=0)).sum(axis=1).mean()
    svms = []
    for held in tissues.T:
        # The dual solver does not converge on features that lie so far from the origin.
        svm = LinearSVC(C=strength, dual=False).fit(features, held)
        svms.append(
            (svm, LogisticRegression(C=0.1).fit(svm.decision_function(features)[:, None], held))
        )
    return TissueModel(network, svms)


def compared(
    model: TissueModel, pictures: Array, tissues: Array
) -> dict[str, Callable[[Array], Array]]:
    """The paper's other classifiers, on the same network's features."""
    features = deep_features(model.network, pictures)

    def predictor(estimator: Any) -> Callable[[Array], Array]:
        fitted = [clone(estimator).fit(features, held) for held in tissues.T]

        def predict(unseen: Array) -> Array:
            found = deep_features(model.network, unseen)
            return np.stack([each.predict_proba(found)[:, 1] for each in fitted], axis=1)

        return predict

    return {title: predictor(estimator) for title, estimator in COMPARISONS.items()}


def deep_features(network: nn.Module, pictures: Array) -> Array:
    with torch.no_grad():
        batches = torch.from_numpy(pictures).split(_BATCH)
        return np.concatenate([network.eval()(batch.float()).numpy() for batch in batches])


def _trained_network(pictures: Array, tissues: Array, epochs: int, seed: int) -> nn.Sequential:
    torch.manual_seed(seed)
    network = feature_network()
    classifier = nn.Sequential(network, nn.Linear(FEATURES, tissues.shape[1])).to(
        memory_format=torch.channels_last
    )
    optimiser = torch.optim.AdamW(classifier.parameters(), _LEARNING_RATE, fused=True)
    steps = epochs * -(-len(pictures) // _BATCH)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1.0, 0.05, steps)
    images = torch.from_numpy(pictures)
    targets = torch.from_numpy(tissues).float()
    for _ in range(epochs):
        for batch in torch.randperm(len(images)).split(_BATCH):
            shift = torch.randint(-16, 17, (2,)).tolist()
            shown = (
                images[batch].float().roll(shift, (2, 3)).flip([3] if torch.rand(1) < 0.5 else [])
            )
            loss = nn.functional.binary_cross_entropy_with_logits(classifier(shown), targets[batch])
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
    return network.eval()
