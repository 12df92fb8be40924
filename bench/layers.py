#!/usr/bin/env python3
# mypy: allow-untyped-calls
"""Times a file of layer cases in PyTorch on a GPU, and prints a baseline for gpunn-bench.

    bench/layers.py bench/layers.cases >layers.tsv
    gpunn-bench --baseline layers.tsv bench/layers.cases

The tensors must be larger than the card's cache, since calls do not rotate among copies.
"""

import argparse
import itertools
import statistics
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

TYPES = {"f16": torch.float16, "bf16": torch.bfloat16, "f32": torch.float32, "f64": torch.float64}
CALLS, SAMPLES = 4, 5


class Case:
    """One line, with its input and the tensors that get gradients."""

    def __init__(self, line: str) -> None:
        self.name, *pairs = line.lower().split()
        self.keys = dict(pair.split("=") for pair in pairs)
        self.backward = self.keys.get("pass") == "data-grad" or self.name == "cross-entropy"
        self.type = TYPES[self.keys.get("type", "f32")]
        self.size = [int(length) for length in self.keys.get("size", "").split("x") if length]
        self.shape = [int(self.keys["n"]), int(self.keys["c"]), *self.size]
        self.leaves: list[Tensor] = []
        self.x = self.leaf(self.image(self.shape))

    def image(self, shape: list[int]) -> Tensor:
        if self.keys.get("layout") == "nhwc":
            stored = [shape[0], *shape[2:], shape[1]]
            return torch.randn(stored, device="cuda", dtype=self.type).movedim(-1, 1)
        return torch.randn(shape, device="cuda", dtype=self.type)

    def leaf(self, tensor: Tensor) -> Tensor:
        self.leaves.append(tensor.requires_grad_(self.backward))
        return tensor

    def each_axis(self, key: str, default: str = "1") -> list[int]:
        values = [int(value) for value in self.keys.get(key, default).split("x")]
        return values * (len(self.size) // len(values))

    def activate(self, x: Tensor, in_place: bool = False) -> Any:
        name = self.keys.get("activation", "none").replace("-", "_")
        if name == "none":
            return x
        return x.relu_() if name == "relu" and in_place else getattr(functional, name)(x)


def arithmetic(case: Case) -> Callable[[], Any]:
    per = case.keys.get("per", "element")
    kept = {"element": range(len(case.shape)), "channel": [1], "sample": [0], "tensor": []}[per]
    shape = [length if axis in kept else 1 for axis, length in enumerate(case.shape)]
    if case.name == "sum":
        return lambda: case.x.sum([axis for axis in range(len(shape)) if axis not in kept])
    other = case.image(shape)
    return lambda: case.x + other if case.name == "add" else case.x * other


def normalisation(case: Case) -> Callable[[], Any]:
    x, batch = case.x, case.name.startswith("batch")
    kind = torch.promote_types(case.type, torch.float32) if batch else case.type
    shape = case.shape[1:] if case.name == "layer-norm" else case.shape[1:2]
    scale, bias, mean, variance = (torch.rand(shape, device="cuda", dtype=kind) for _ in range(4))
    case.leaf(scale)
    case.leaf(bias)
    residual = case.leaf(case.image(case.shape)) if case.keys.get("residual") == "yes" else None

    def call() -> Any:
        if batch:
            y = functional.batch_norm(x, mean, variance, scale, bias, case.name == "batch-norm")
        elif case.name == "layer-norm":
            y = functional.layer_norm(x, shape, scale, bias)
        else:
            y = functional.group_norm(x, int(case.keys["groups"]), scale, bias)
        return case.activate(y if residual is None else y.add_(residual), in_place=True)

    return call


def pooling(case: Case) -> Callable[[], Any]:
    kind = "max" if case.name == "max-pool" else "avg"
    window = case.each_axis("filter")
    if kind == "avg" and window == case.size:
        return lambda: case.x.mean(list(range(2, len(case.shape))), keepdim=True)
    pool = getattr(functional, f"{kind}_pool{len(case.size)}d")
    return lambda: pool(case.x, window, case.each_axis("stride"), case.each_axis("pad", "0"))


def upsampling(case: Case) -> Callable[[], Any]:
    linear = ["linear", "bilinear", "trilinear"][len(case.size) - 1]
    size = [a * b for a, b in zip(case.size, case.each_axis("factor"), strict=True)]
    mode = linear if case.name == "upsample-linear" else "nearest"
    return lambda: functional.interpolate(case.x, size, mode=mode)


def forward_pass(case: Case) -> Callable[[], Any]:
    families = {"norm": normalisation, "pool": pooling, "upsample": upsampling}
    for word, family in families.items():
        if word in case.name:
            return family(case)
    if case.name in ("add", "multiply", "sum"):
        return arithmetic(case)
    x = case.x
    labels = torch.randint(case.shape[1], [case.shape[0], *case.size], device="cuda")
    return {
        "scale": lambda: x * 0.75,
        "activate": lambda: case.activate(x),
        "dropout": lambda: functional.dropout(x, 0.5),
        "softmax": lambda: x.softmax(1),
        "log-softmax": lambda: x.log_softmax(1),
        "cross-entropy": lambda: functional.cross_entropy(x, labels, reduction="none"),
        "lrn": lambda: functional.local_response_norm(x, int(case.keys["length"]), k=2),
    }[case.name]


def whole_call(case: Case) -> Callable[[], Any]:
    """The cross-entropy includes its gradient. Any other gradient is timed alone."""
    forward = forward_pass(case)
    if not case.backward:
        return forward
    y = forward()
    grad = case.image(list(y.shape))
    if case.name == "cross-entropy":
        return lambda: torch.autograd.grad(forward(), case.leaves, grad)
    return lambda: torch.autograd.grad(y, case.leaves, grad, retain_graph=True)


def microseconds(call: Callable[[], Any]) -> float:
    """The median over replays of a CUDA graph, so that Python's own time is left out."""
    call()
    graph = torch.cuda.CUDAGraph()
    graph.capture_begin()
    for _ in range(CALLS):
        call()
    graph.capture_end()
    marks = [torch.cuda.Event(enable_timing=True) for _ in range(SAMPLES + 1)]
    for mark in marks:
        graph.replay()
        mark.record()
    torch.cuda.synchronize()
    times = [start.elapsed_time(end) for start, end in itertools.pairwise(marks)]
    return float(statistics.median(times)) * 1000 / CALLS


def main() -> None:
    parser = argparse.ArgumentParser(description="Time layer cases in PyTorch.")
    parser.add_argument("cases", type=Path)
    print("case\tpytorch_us")
    with torch.cuda.stream(torch.cuda.Stream()):
        for text in parser.parse_args().cases.read_text().splitlines():
            if line := " ".join(text.partition("#")[0].split()):
                print(f"{line}\t{microseconds(whole_call(Case(line))):.2f}", flush=True)
                torch.cuda.empty_cache()


if __name__ == "__main__":
    main()
