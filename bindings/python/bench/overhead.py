"""Prints the host's time for one call, on a small and a large input, beside the array library's.

On a GPU that is the time to queue the call. Usage: overhead.py numpy|torch|cupy|jax...
"""

import importlib
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import gpunn


def host_time(function: Callable[..., Any], arrays: list[Any], wait: Callable[[Any], Any]) -> float:
    """In microseconds. The bursts are short, so that the stream's queue never fills."""
    wait(function(*arrays))
    samples: list[float] = []
    for _ in range(9):
        start = time.perf_counter()
        burst = 10 if samples and min(samples) < 1000 else 1
        for _ in range(burst):
            result = function(*arrays)
        samples.append((time.perf_counter() - start) * 1e6 / burst)
        wait(result)
    return statistics.median(samples)


def measure(library: str) -> None:
    xp: Any = importlib.import_module("jax.numpy" if library == "jax" else library)
    put, wait = xp.asarray, lambda result: result.ravel()[0].item()
    if library == "torch" and xp.cuda.is_available():
        put = lambda array: xp.asarray(array, device="cuda")
    own_conv = xp.conv2d if library == "torch" else None
    for name, ours, theirs, shapes in (
        ("gemm", gpunn.gemm, xp.matmul, [(8, 8)] * 2),
        ("gemm", gpunn.gemm, xp.matmul, [(2048, 2048)] * 2),
        ("rfft", gpunn.rfft, xp.fft.rfft, [(64,)]),
        ("rfft", gpunn.rfft, xp.fft.rfft, [(1024, 4096)]),
        ("conv", gpunn.conv, own_conv, [(1, 8, 8, 8), (8, 8, 3, 3)]),
        ("conv", gpunn.conv, own_conv, [(32, 64, 56, 56), (64, 64, 3, 3)]),
    ):
        if theirs:
            arrays = [put(np.ones(shape, np.float32)) for shape in shapes]
            times = [f"{host_time(function, arrays, wait):.1f} us" for function in (ours, theirs)]
            print(f"{library} {name} {shapes[0]}: gpunn {times[0]}, its own {times[1]}")


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        measure(argument)
