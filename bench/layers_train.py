#!/usr/bin/env python3
# mypy: allow-untyped-calls
"""Times one training step of doc/examples/train.c's network in PyTorch on a GPU.

The batch is already on the card and the loss is not read, both of which favour PyTorch.
"""

import itertools
import time
from collections.abc import Callable

import torch
from torch import Tensor, nn

BATCH, WIDTH, STEPS = 128, 32, 40


def make_step(layout: torch.memory_format) -> Callable[[], None]:
    units = nn.ModuleList()
    inputs = 1
    for index in range(9):
        channels = WIDTH << index // 3
        conv = nn.Conv2d(inputs, channels, 3, 2 if index in (3, 6) else 1, 1, bias=False)
        units.append(nn.Sequential(conv, nn.BatchNorm2d(channels)))
        inputs = channels
    linear = nn.Linear(inputs, 10)
    model = nn.ModuleList([units, linear]).cuda().to(memory_format=layout)
    optimiser = torch.optim.SGD(model.parameters(), 0.01, 0.9, weight_decay=5e-4, fused=True)
    images = torch.rand(BATCH, 1, 28, 28, device="cuda").to(memory_format=layout)
    labels = torch.randint(10, [BATCH], device="cuda")

    def step() -> None:
        outputs: list[Tensor] = [images]
        for index, unit in enumerate(units):
            sums = unit(outputs[-1])
            outputs.append((sums.add_(outputs[-2]) if index % 3 == 2 else sums).relu_())
        optimiser.zero_grad()
        nn.functional.cross_entropy(linear(outputs[-1].mean([2, 3])), labels).backward()
        optimiser.step()

    return step


def milliseconds(step: Callable[[], None]) -> float:
    for _ in range(3):
        step()
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(STEPS):
        step()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) * 1000 / STEPS


def main() -> None:
    torch.backends.cudnn.benchmark = True
    layouts = {"nchw": torch.contiguous_format, "nhwc": torch.channels_last}
    print("precision\tlayout\teager_ms\tgraph_ms")
    for precision, layout in itertools.product(["f32", "tf32"], layouts):
        torch.backends.cudnn.allow_tf32 = precision == "tf32"
        torch.backends.cuda.matmul.allow_tf32 = precision == "tf32"
        with torch.cuda.stream(torch.cuda.Stream()):
            step = make_step(layouts[layout])
            eager = milliseconds(step)
            graph = torch.cuda.CUDAGraph()
            graph.capture_begin()
            step()
            graph.capture_end()
            replayed = milliseconds(graph.replay)
        print(f"{precision}\t{layout}\t{eager:.3f}\t{replayed:.3f}", flush=True)


if __name__ == "__main__":
    main()
