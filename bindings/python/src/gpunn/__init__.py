"""Convolution, GEMM, FFT and solvers for NumPy, PyTorch, CuPy and JAX arrays.

Each function runs where its arrays are, on their library's current stream, and returns arrays of
their kind. gpunn.torch has layers with autograd.
"""

import importlib
from types import ModuleType

try:
    from ._core import library_version
except ImportError as error:
    raise ImportError(
        f"gpunn cannot load libgpunn.so.0 ({error}). Install or upgrade libgpunn0 (Debian, Ubuntu) "
        "or libgpunn (Fedora), or name the folder of your own copy in LD_LIBRARY_PATH."
    ) from error

from ._call import call
from ._context import Choice, check, last_choice, set_precision
from ._errors import (
    DeviceError,
    Error,
    InvalidError,
    LinAlgError,
    NotInstalledError,
    OutOfMemoryError,
    UnsupportedError,
)
from ._layers import (
    activate,
    activate_grad,
    add,
    avg_pool,
    batch_norm,
    batch_norm_grad,
    copy,
    cross_entropy,
    dropout,
    group_norm,
    group_norm_grad,
    interpolate,
    layer_norm,
    layer_norm_grad,
    local_response_norm,
    log_softmax,
    max_pool,
    multiply,
    softmax,
    softmax_grad,
    sum,
)
from ._linalg import (
    cholesky,
    eigh,
    eigvalsh,
    inv,
    lstsq,
    lu_factor,
    qr,
    solve,
    solve_triangular,
    svd,
    svdvals,
)
from ._products import conv, conv_bias_grad, conv_data_grad, conv_filter_grad, conv_transpose, gemm
from ._signal import (
    dct,
    dctn,
    fft,
    fft2,
    fftconv,
    fftconv_spectrum,
    fftn,
    idct,
    idctn,
    ifft,
    ifft2,
    ifftn,
    irfft,
    irfft2,
    irfftn,
    istft,
    rfft,
    rfft2,
    rfftn,
    stft,
)

__all__ = [
    "Choice", "DeviceError", "Error", "InvalidError", "LinAlgError", "NotInstalledError",
    "OutOfMemoryError", "UnsupportedError", "activate", "activate_grad", "add", "avg_pool",
    "batch_norm", "batch_norm_grad", "call", "check", "cholesky", "conv", "conv_bias_grad",
    "conv_data_grad", "conv_filter_grad", "conv_transpose", "copy", "cross_entropy", "dct", "dctn",
    "dropout", "eigh", "eigvalsh", "fft", "fft2", "fftconv", "fftconv_spectrum", "fftn", "gemm",
    "group_norm", "group_norm_grad", "idct", "idctn", "ifft", "ifft2", "ifftn", "interpolate",
    "inv", "irfft", "irfft2", "irfftn", "istft", "last_choice", "layer_norm", "layer_norm_grad",
    "library_version", "local_response_norm", "log_softmax", "lstsq", "lu_factor", "max_pool",
    "multiply", "qr", "rfft", "rfft2", "rfftn", "set_precision", "softmax", "softmax_grad", "solve",
    "solve_triangular", "stft", "sum", "svd", "svdvals",
]  # fmt: skip


def __getattr__(name: str) -> ModuleType:
    """Imports gpunn.torch, and so PyTorch, only when it is used."""
    if name == "torch":
        return importlib.import_module(".torch", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
