"""The `kind` fixture runs a test with each array library, on the CPU and on the GPU."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np
import pytest

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


@dataclass
class Kind:
    name: str
    put: Any  # from NumPy
    get: Any  # to NumPy

    def close(self, got, wanted, tolerance=None):
        """`got` is of this kind, and has NumPy's `wanted` within its type's rounding."""
        model = self.put(np.zeros(1, np.float32))
        assert type(got) is type(model) and got.device == model.device
        got, wanted = self.get(got), np.asarray(wanted)
        assert got.shape == wanted.shape
        assert np.iscomplexobj(got) == np.iscomplexobj(wanted)
        tolerance = tolerance or 100 * np.finfo(got.dtype).eps
        np.testing.assert_allclose(got, wanted, 0, tolerance * np.abs(wanted).max(initial=1))


def torch_on(device):
    torch = pytest.importorskip("torch")
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("PyTorch has no GPU")
    return torch


def make_kind(name):
    library, _, device = name.partition("-")
    if library == "numpy":
        return Kind(name, np.array, np.asarray)
    if library == "torch":
        torch = torch_on(device)
        return Kind(name, lambda a: torch.tensor(a, device=device), lambda t: t.cpu().numpy())
    if library == "cupy":
        cupy = pytest.importorskip("cupy")
        return Kind(name, cupy.asarray, cupy.asnumpy)
    jax = pytest.importorskip("jax")
    jax.config.update("jax_enable_x64", True)
    try:
        place = jax.devices(device)[0]
    except RuntimeError:
        pytest.skip("JAX has no GPU")
    return Kind(name, lambda a: jax.device_put(a, place), np.asarray)


@pytest.fixture(
    scope="session", params=["numpy", "torch-cpu", "jax-cpu", "torch-cuda", "cupy-cuda", "jax-cuda"]
)
def kind(request):
    return make_kind(request.param)


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    torch_on(request.param)
    return request.param


@pytest.fixture
def random():
    generator = np.random.default_rng(1)

    def make(*shape, dtype=np.float32):
        values = generator.standard_normal(shape)
        if np.dtype(dtype).kind == "c":
            values = values + 1j * generator.standard_normal(shape)
        return values.astype(dtype)

    return make
