"""Train one network, seeded and resumable, and write it as ONNX.

python -m tools.networks.train tumour DATA WORK --steps 21000
"""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from GliomaGraderLib.core.geometry import Array
from tools.networks.architectures import DeepMedic, SeriesNet, UNet
from tools.networks.brain_task import BrainTask
from tools.networks.patients import patients
from tools.networks.series_task import SeriesTask
from tools.networks.tumour_task import TumourTask

CHECKPOINT_STEPS = 250
LEARNING_RATE = 3e-3
REFINING_RATE = 7e-4
# Batches of three patches give noisy statistics; the last steps adapt to the fixed ones.
FREEZE_STATISTICS_FROM = 0.7


class Task(Protocol):
    channels: int
    outputs: int

    def batch(self, rng: Generator) -> tuple[Array, Array]: ...

    def loss(self, logits: Tensor, target: Tensor) -> Tensor: ...


def build(name: str, data: Path, work: Path) -> tuple[Task, nn.Module]:
    training = [patient for patient in patients(data) if not patient.left_out]
    if name == "brain":
        brain = BrainTask(training, work)
        return brain, UNet(brain.channels, brain.outputs, (8, 16, 32, 64))
    if name == "series":
        series = SeriesTask(training, work)
        return series, SeriesNet(series.channels, series.outputs)
    tumour = TumourTask(training, work, sensitive=name == "tumour-sensitive")
    if name == "tumour-deepmedic":
        return tumour, DeepMedic(tumour.channels, tumour.outputs)
    return tumour, UNet(tumour.channels, tumour.outputs, (16, 32, 64, 96))


class Optimiser:
    """Muon for the inner kernels, which it needs as matrices, and AdamW for the rest."""

    def __init__(self, network: nn.Module) -> None:
        parameters = list(network.parameters())
        self.kernels = [p for p in parameters if p.dim() == 5 and min(p.shape[:2]) >= 8]
        self.matrices = [self._as_matrix(kernel.data) for kernel in self.kernels]
        others = [p for p in parameters if all(p is not kernel for kernel in self.kernels)]
        self.parts: list[torch.optim.Optimizer] = [
            torch.optim.Muon(self.matrices, weight_decay=0.05, adjust_lr_fn="match_rms_adamw"),
            torch.optim.AdamW(others, weight_decay=0.0),
        ]

    @staticmethod
    def _as_matrix(kernel: Tensor) -> Tensor:
        return kernel.permute(0, 2, 3, 4, 1).view(len(kernel), -1)

    def step(self, rate: float) -> None:
        for kernel, matrix in zip(self.kernels, self.matrices, strict=True):
            assert kernel.grad is not None
            matrix.grad = self._as_matrix(kernel.grad)
        for part in self.parts:
            part.param_groups[0]["lr"] = rate
            part.step()


def train(
    task: Task, network: nn.Module, steps: int, seed: int, checkpoint: Path, *, refine: bool = False
) -> Iterator[tuple[int, float]]:
    """Yields the step and mean loss at each checkpoint. `refine` continues a trained network."""
    network.to(memory_format=torch.channels_last_3d)
    optimiser = Optimiser(network)
    done = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, weights_only=True)
        network.load_state_dict(saved["network"])
        for part, state in zip(optimiser.parts, saved["optimiser"], strict=True):
            part.load_state_dict(state)
        done = saved["step"]
    losses = []
    for step in range(done + 1, steps + 1):
        progress = step / steps
        network.train(not refine and progress < FREEZE_STATISTICS_FROM)
        if not refine and step == round(FREEZE_STATISTICS_FROM * steps):
            _settle_statistics(task, network, seed)
        # One generator per step makes a resumed run equal to an unbroken one.
        image, target = task.batch(np.random.default_rng([seed, step]))
        loss = task.loss(_forward(network, image), torch.from_numpy(target))
        network.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        optimiser.step(
            (REFINING_RATE if refine else LEARNING_RATE) * min(step / 50, 1.005 - progress)
        )
        losses.append(loss.item())
        if step % CHECKPOINT_STEPS == 0 or step == steps:
            states = [part.state_dict() for part in optimiser.parts]
            partial = checkpoint.with_suffix(".partial")
            torch.save(
                {"network": network.state_dict(), "optimiser": states, "step": step}, partial
            )
            partial.replace(checkpoint)
            yield step, float(np.mean(losses))
            losses.clear()


def _forward(network: nn.Module, image: Array) -> Tensor:
    with torch.autocast("cpu"):
        logits = network(torch.from_numpy(image).contiguous(memory_format=torch.channels_last_3d))
    return torch.as_tensor(logits).float().contiguous()


def _settle_statistics(task: Task, network: nn.Module, seed: int) -> None:
    batches = (task.batch(np.random.default_rng([seed, 0, n]))[0] for n in range(60))
    torch.optim.swa_utils.update_bn((torch.from_numpy(image) for image in batches), network)
    network.eval()


def export(network: nn.Module, channels: int, target: Path) -> None:
    torch.onnx.export(
        network.eval(),
        (torch.zeros(1, channels, 32, 32, 32),),
        target,
        input_names=["image"],
        output_names=["logits"],
        dynamic_axes={"image": {2: "k", 3: "j", 4: "i"}},
        opset_version=17,
        dynamo=False,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "network", choices=["brain", "series", "tumour", "tumour-sensitive", "tumour-deepmedic"]
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path, help="holds brain_labels/, checkpoints and results")
    parser.add_argument("--steps", type=int, required=True)
    parser.add_argument("--stop-at", type=int, metavar="STEP", help="end the schedule early")
    parser.add_argument("--refine", type=Path, metavar="CHECKPOINT", help="start from this")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()
    torch.set_num_threads(arguments.threads)
    torch.manual_seed(arguments.seed)
    task, network = build(arguments.network, arguments.data, arguments.work)
    checkpoint = arguments.work / f"{arguments.network}-{arguments.steps}.pt"
    if refine := arguments.refine is not None:
        network.load_state_dict(torch.load(arguments.refine, weights_only=True)["network"])
    for step, loss in train(
        task, network, arguments.steps, arguments.seed, checkpoint, refine=refine
    ):
        print(f"step {step} loss {loss:.4f} cpu {time.process_time():.0f} s", flush=True)
        if arguments.stop_at and step >= arguments.stop_at:
            break
    export(network, task.channels, checkpoint.with_suffix(".onnx"))


if __name__ == "__main__":
    main()
