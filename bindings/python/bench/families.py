"""Times calls of each family through Python beside PyTorch's own, on the CPU or a GPU.

python families.py [DEVICE]
"""

import statistics
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional, grad

import gpunn

Call = Callable[[], object]
Row = tuple[str, Call, Call]


def seconds(call: Call) -> float:
    """The least time of the calls in a fifth of a second, which other programs only ever raise."""
    call()
    time.sleep(0.1)  # the other library's threads spin for a while after their last work
    samples: list[float] = []
    while len(samples) < 3 or sum(samples) < 0.2:
        start = time.perf_counter()
        call()
        if torch.get_default_device().type == "cuda":
            torch.cuda.synchronize()
        samples.append(time.perf_counter() - start)
    return min(samples)


def pair(
    name: str, ours: Callable[..., object], theirs: Callable[..., object], *given: object
) -> Row:
    return name, partial(ours, *given), partial(theirs, *given)


def images() -> Iterator[tuple[str, Tensor]]:
    x = torch.randn(16, 64, 56, 56)
    yield "nchw", x
    yield "nhwc", x.contiguous(memory_format=torch.channels_last)


def products() -> Iterator[Row]:
    for a, b in [
        ((512, 512),) * 2,
        ((1, 2048), (2048, 2048)),
        ((20000, 4, 4),) * 2,
        ((64,) * 3,) * 2,
    ]:
        yield pair(f"{a} by {b}", gpunn.gemm, torch.matmul, torch.randn(a), torch.randn(b))


def convolutions() -> Iterator[Row]:
    for layout, x in images():
        for taps, stride, groups in [(3, 1, 1), (1, 1, 1), (3, 1, 8), (3, 2, 64), (7, 1, 64)]:
            name = f"{taps}x{taps}, stride {stride}, {groups} groups, {layout}"
            w = torch.randn(64, 64 // groups, taps, taps)
            rest = (stride, taps // 2, 1, groups)
            y = torch.conv2d(x, w, None, *rest)
            yield pair(name, gpunn.conv, torch.conv2d, x, w, None, *rest)
            yield pair(
                f"{name}, data", gpunn.conv_data_grad, grad.conv2d_input, x.shape, w, y, *rest
            )
            yield pair(
                f"{name}, filter", gpunn.conv_filter_grad, grad.conv2d_weight, x, w.shape, y, *rest
            )


def transforms() -> Iterator[Row]:
    square = torch.randn(1024, 1024, dtype=torch.complex64)
    yield pair("fft", gpunn.fft, torch.fft.fft, square)
    yield pair("fft of 1009", gpunn.fft, torch.fft.fft, square[:256, :1009].contiguous())
    yield pair("fft2", gpunn.fft2, torch.fft.fft2, square)
    yield pair("rfft", gpunn.rfft, torch.fft.rfft, square.real.contiguous())
    yield pair("irfft", gpunn.irfft, torch.fft.irfft, square[:, :513].contiguous())
    signal, window = torch.randn(4, 500000), torch.hann_window(512)
    theirs = partial(torch.stft, signal, 512, 128, window=window, center=False, return_complex=True)
    yield "stft", partial(gpunn.stft, signal, window, 128), theirs


def solvers() -> Iterator[Row]:
    for batch, n in [(10000, 4), (300, 32), (1, 512)]:
        root = torch.randn(batch, n, n)
        a = root @ root.mT + torch.eye(n)
        for name in ["cholesky", "inv", "qr", "eigh", "svd"]:
            yield pair(
                f"{name}, {batch} of {n}", getattr(gpunn, name), getattr(torch.linalg, name), a
            )


def layers() -> Iterator[Row]:
    scale = torch.rand(64)
    for layout, x in images():
        yield pair(f"add, {layout}", gpunn.add, torch.add, x, x.clone())
        yield pair(f"sum, {layout}", gpunn.sum, torch.sum, x, (0, 2, 3))
        yield pair(f"softmax, {layout}", gpunn.softmax, torch.softmax, x, 1)
        for name, given in {
            "batch_norm": (None, None, scale, scale, True),
            "group_norm": (8, scale, scale),
            "local_response_norm": (5,),
        }.items():
            yield pair(
                f"{name}, {layout}", getattr(gpunn, name), getattr(functional, name), x, *given
            )
        yield pair(f"max_pool, {layout}", gpunn.max_pool, functional.max_pool2d, x, 3, 2, 1)
        yield pair(f"avg_pool, {layout}", gpunn.avg_pool, functional.avg_pool2d, x, 2)
        ours = partial(gpunn.interpolate, mode="bilinear")
        linear = partial(functional.interpolate, mode="bilinear")
        yield pair(f"interpolate, {layout}", ours, linear, x[:4], (112, 112))
    rows = torch.randn(4096, 768)
    yield pair("layer_norm", gpunn.layer_norm, functional.layer_norm, rows, (768,))
    for name in ["relu", "gelu", "tanh", "silu"]:
        theirs = partial(getattr(functional, name), rows)
        yield name, partial(gpunn.activate, rows, name), theirs  # type: ignore[arg-type]


def main() -> None:
    torch.set_default_device(sys.argv[1] if len(sys.argv) > 1 else "cpu")
    torch.backends.cudnn.allow_tf32 = False
    for family in [products, convolutions, transforms, solvers, layers]:
        speedups = []
        for name, ours, theirs in family():
            own, peer = seconds(ours), seconds(theirs)
            speedups.append(peer / own)
            print(
                f"{name:44}{1e6 * own:10.0f} us{1e6 * peer:10.0f} us{peer / own:8.2f}x", flush=True
            )
        mean = statistics.geometric_mean(speedups)
        print(
            f"{family.__name__}: {len(speedups)} cases, mean {mean:.2f}x, worst {min(speedups):.2f}x"
        )


if __name__ == "__main__":
    main()
