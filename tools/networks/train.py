"""Train one network, seeded and resumable, and write it as ONNX.

python -m tools.networks.train tumour DATA WORK --steps 7000 --on training --name first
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
from tools.networks.anatomy_task import AnatomyTask
from tools.networks.architectures import DeepMedic, SeriesNet, UNet
from tools.networks.brain_task import BrainTask
from tools.networks.patients import NEVER_TRAINED, Part, Patient, patients
from tools.networks.series_task import SeriesTask
from tools.networks.tumour_task import Idea, TumourTask

CHECKPOINT_STEPS = 250
LEARNING_RATE = 3e-3
# Batches of three patches give noisy statistics; the last steps adapt to the fixed ones.
FREEZE_STATISTICS_FROM = 0.7


class Task(Protocol):
    channels: int
    outputs: int

    def batch(self, rng: Generator) -> tuple[Array, Array]: ...

    def loss(self, logits: Tensor, target: Tensor) -> Tensor: ...


def build(
    name: str, learners: list[Patient], work: Path, without: list[Idea]
) -> tuple[Task, nn.Module]:
    if name == "brain":
        brain = BrainTask(learners, work)
        return brain, UNet(brain.channels, brain.outputs, (8, 16, 32, 64))
    if name == "series":
        series = SeriesTask(learners, work)
        return series, SeriesNet(series.channels, series.outputs)
    if name == "anatomy":
        anatomy = AnatomyTask(learners, work)
        return anatomy, UNet(anatomy.channels, anatomy.outputs, (16, 32, 48, 64))
    tumour = TumourTask(learners, work, without)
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
    task: Task, network: nn.Module, steps: int, seed: int, checkpoint: Path, rate: float
) -> Iterator[tuple[int, float]]:
    """Yields the step and mean loss at each checkpoint."""
    network.to(memory_format=torch.channels_last_3d)
    optimiser, done = Optimiser(network), 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, weights_only=True)
        network.load_state_dict(saved["network"])
        for part, state in zip(optimiser.parts, saved["optimiser"], strict=True):
            part.load_state_dict(state)
        done = saved["step"]
    losses = []
    for step in range(done + 1, steps + 1):
        progress = step / steps
        network.train(progress < FREEZE_STATISTICS_FROM)
        if step == round(FREEZE_STATISTICS_FROM * steps):
            _settle_statistics(task, network, seed)
        # One generator per step makes a resumed run equal to an unbroken one.
        image, target = task.batch(np.random.default_rng([seed, step]))
        loss = task.loss(_forward(network, image), torch.from_numpy(target))
        network.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        optimiser.step(rate * min(step / 50, 1.005 - progress))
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


def _tensor(image: Array) -> Tensor:
    return torch.from_numpy(image).contiguous(memory_format=torch.channels_last_3d)


def _forward(network: nn.Module, image: Array) -> Tensor:
    with torch.autocast("cpu"):
        logits = network(_tensor(image))
    return torch.as_tensor(logits).float().contiguous()


def _settle_statistics(task: Task, network: nn.Module, seed: int) -> None:
    batches = (task.batch(np.random.default_rng([seed, 0, n]))[0] for n in range(60))
    with torch.autocast("cpu"):
        torch.optim.swa_utils.update_bn((_tensor(image) for image in batches), network)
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
        "network", choices=["brain", "series", "anatomy", "tumour", "tumour-deepmedic"]
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path, help="holds labels, checkpoints and results")
    parser.add_argument("--name", required=True, help="writes WORK/NAME/NETWORK.onnx")
    parser.add_argument("--steps", type=int, required=True)
    parser.add_argument("--on", nargs="+", type=Part, choices=list(Part), required=True)
    parser.add_argument("--after", metavar="NAME", help="start from that run's weights")
    parser.add_argument("--without", nargs="+", type=Idea, choices=list(Idea), default=[])
    parser.add_argument("--rate", type=float, default=LEARNING_RATE)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()
    torch.set_num_threads(arguments.threads)
    torch.manual_seed(arguments.seed)
    learners = [p for p in patients(arguments.data, *arguments.on) if p.id != NEVER_TRAINED]
    task, network = build(arguments.network, learners, arguments.work, arguments.without)
    checkpoint = arguments.work / arguments.name / f"{arguments.network}.pt"
    checkpoint.parent.mkdir(exist_ok=True)
    if arguments.after:
        earlier = arguments.work / arguments.after / checkpoint.name
        network.load_state_dict(torch.load(earlier, weights_only=True)["network"])
    progress = train(task, network, arguments.steps, arguments.seed, checkpoint, arguments.rate)
    for step, loss in progress:
        print(f"step {step} loss {loss:.4f} cpu {time.process_time():.0f} s", flush=True)
    export(network, task.channels, checkpoint.with_suffix(".onnx"))


if __name__ == "__main__":
    main()
