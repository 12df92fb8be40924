"""Times a training step of torchvision's models in f32, as they are and converted to gpunn, and
compares each one's gradients with those of an f64 run."""

import argparse
import copy
import importlib
import statistics
from collections.abc import Callable

import torch
from torch import Tensor, nn

import gpunn.torch

# PyTorch's default lets convolutions use TF32, but not matrix products.
WAYS = ("f32", "default", "gpunn")


def create(name: str, batch: int, layout: torch.memory_format) -> tuple[nn.Module, Tensor, Tensor]:
    torch.manual_seed(1)
    with torch.device("cuda"):
        model = importlib.import_module("torchvision.models").get_model(name)
        images, labels = torch.randn(batch, 3, 224, 224), torch.randint(1000, (batch,))
    return model.to(memory_format=layout), images.to(memory_format=layout), labels


def backward(model: nn.Module, images: Tensor, labels: Tensor, way: str) -> None:
    torch.backends.cudnn.allow_tf32 = way == "default"
    model.zero_grad()
    torch.autograd.backward(nn.functional.cross_entropy(model(images), labels))


def prepare(model: nn.Module, way: str) -> nn.Module:
    model = copy.deepcopy(model)
    return gpunn.torch.convert(model) if way == "gpunn" else model


def stepper(model: nn.Module, images: Tensor, labels: Tensor, way: str) -> Callable[[], None]:
    model = prepare(model, way)
    optimiser = torch.optim.SGD(model.parameters(), lr=1e-3, momentum=0.9)

    def step() -> None:
        backward(model, images, labels, way)
        optimiser.step()

    return step


def milliseconds(step: Callable[[], None], steps: int) -> float:
    """The median time from one step's end to the next, after one that plans."""
    marks = []
    for _ in range(steps + 1):
        step()
        marks.append(torch.Event("cuda", enable_timing=True))
        marks[-1].record()
    torch.cuda.synchronize()
    return statistics.median(marks[i].elapsed_time(marks[i + 1]) for i in range(steps))


def gradient_errors(model: nn.Module, images: Tensor, labels: Tensor) -> dict[str, float]:
    """The relative 2-norm of the difference from f64, over all parameters."""

    def gradient(way: str, dtype: torch.dtype) -> Tensor:
        own = prepare(model, way).to(dtype)
        torch.manual_seed(1)
        backward(own, images.to(dtype), labels, way)
        return torch.cat([p.grad.flatten() for p in own.parameters() if p.grad is not None])

    # Stochastic depth draws other numbers in f64.
    model = copy.deepcopy(model)
    for module in model.modules():
        module.training &= type(module).__name__ != "StochasticDepth"
    exact = gradient("f32", torch.float64)
    errors = {way: gradient(way, torch.float32) - exact for way in WAYS}
    return {way: float(error.norm() / exact.norm()) for way, error in errors.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=["resnet50", "convnext_tiny"])
    parser.add_argument("--batch", type=int, default=64)
    parser.add_argument("--steps", type=int, default=10)
    parser.add_argument("--channels-last", action="store_true")
    parser.add_argument("--autotune", action="store_true", help="set cudnn.benchmark")
    options = parser.parse_args()
    torch.backends.cudnn.benchmark = options.autotune
    layout = torch.channels_last if options.channels_last else torch.contiguous_format
    for name in options.models:
        model, images, labels = create(name, options.batch, layout)
        errors = gradient_errors(model, images[:16], labels[:16])
        for way in WAYS:
            time = milliseconds(stepper(model, images, labels, way), options.steps)
            print(f"{name} {way}: {time:.1f} ms, gradient error {errors[way]:.2e}")


if __name__ == "__main__":
    main()
