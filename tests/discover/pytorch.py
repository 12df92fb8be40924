"""Uses gpunn and PyTorch in one process, and compares what they compute on the GPU.

Usage: pytorch.py LIBGPUNN before|after, for when PyTorch is imported.
"""

import ctypes
import importlib
import os
import re
import sys
from typing import Any

F32, COMPLEX_F32 = 3, 5
Axes = ctypes.c_int64 * 8


class Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("type", ctypes.c_int),
        ("rank", ctypes.c_int),
        ("shape", Axes),
        ("strides", Axes),
    )


def describe(array: Any) -> Any:
    kind = COMPLEX_F32 if array.is_complex() else F32
    shape, strides = Axes(*array.shape), Axes(*array.stride())
    return ctypes.byref(Tensor(array.data_ptr(), kind, array.dim(), shape, strides))


def main(path: str, order: str) -> None:
    if order == "before":
        importlib.import_module("torch")
    os.environ["GPUNN_METHOD"] = "cublaslt,cudnn,cufft"
    gpunn = ctypes.CDLL(path)
    gpunn.gpunn_last_error.restype = ctypes.c_char_p

    def call(name: str, *arguments: Any) -> None:
        if getattr(gpunn, name)(*arguments) != 0:
            sys.exit(gpunn.gpunn_last_error().decode())

    # Each vendor library is loaded by its first use.
    context, memory = ctypes.c_void_p(), ctypes.c_void_p()
    call("gpunn_context_create", b"cuda", None, ctypes.byref(context))
    call("gpunn_memory_allocate", context, ctypes.c_size_t(3072), ctypes.byref(memory))
    for name, kind, rank, count in (
        ("gpunn_gemm", F32, 2, 3),
        ("gpunn_conv", F32, 4, 3),
        ("gpunn_fft", COMPLEX_F32, 2, 2),
    ):
        addresses = [(memory.value or 0) + 1024 * i for i in range(count)]
        tensors = [Tensor(at, kind, rank, Axes(4, 4, 1, 1), Axes(4, 1, 1, 1)) for at in addresses]
        call(name, context, None, *map(ctypes.byref, tensors))

    torch: Any = importlib.import_module("torch")
    torch.backends.cudnn.allow_tf32 = False
    a, b = torch.randn(2, 96, 96, device="cuda")
    image = torch.randn(2, 8, 20, 20, device="cuda")
    weights = torch.randn(16, 8, 3, 3, device="cuda")
    signal = torch.randn(4, 360, device="cuda", dtype=torch.complex64)
    for name, inputs, wanted in (
        ("gpunn_gemm", (a, b), a @ b),
        ("gpunn_conv", (image, weights), torch.nn.functional.conv2d(image, weights)),
        ("gpunn_fft", (signal,), torch.fft.fft(signal)),
    ):
        got = torch.full_like(wanted, float("nan"))
        call(name, context, None, *map(describe, inputs), describe(got))
        torch.testing.assert_close(got, wanted, rtol=1e-4, atol=1e-4)

    # With a hint gpunn follows it, and PyTorch then loads its own copy beside that one.
    with open("/proc/self/maps", encoding="utf-8") as maps:
        files = set(re.findall(r"/.*/lib(?:cudnn|cublas)[^/\n]*", maps.read()))
    for family in ("libcudnn", "libcublas"):
        folders = {os.path.dirname(file) for file in files if family in os.path.basename(file)}
        print(family, *folders)
        if len(folders) != 1 and "CUDA_HOME" not in os.environ:
            sys.exit(f"{family} comes from several installs")


if __name__ == "__main__":
    main(*sys.argv[1:])
