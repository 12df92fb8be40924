"""GEMM and convolution against NumPy and SciPy."""

import numpy as np
import pytest
from scipy import signal

import gpunn


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex64])
def test_gemm_broadcasts_and_takes_views(kind, random, dtype):
    a, b = random(2, 1, 7, 5, dtype=dtype), random(3, 7, 6, dtype=dtype)
    got = gpunn.gemm(kind.put(a).swapaxes(-1, -2), kind.put(b)[..., ::2])
    assert kind.get(got).dtype == dtype
    kind.close(got, a.swapaxes(-1, -2) @ b[..., ::2])


def test_gemm_epilogue(kind, random):
    a, b, bias = random(4, 5), random(5, 6), random(6)
    got = gpunn.gemm(kind.put(a), kind.put(b), alpha=2, bias=kind.put(bias), activation="relu")
    kind.close(got, np.maximum(2 * a @ b + bias, 0))


def test_gemm_complex_factors(random):
    a, b, c = (random(3, 3, dtype=np.complex128) for _ in range(3))
    wanted = 2j * a @ b + (1 - 1j) * c
    assert gpunn.gemm(a, b, alpha=2j, beta=1 - 1j, out=c) is c
    np.testing.assert_allclose(c, wanted)


def test_gemm_widens_halves(kind, random):
    a = random(8, 8, dtype=np.float16)
    got = gpunn.gemm(kind.put(a), kind.put(a), dtype=kind.put(random(1)).dtype)
    kind.close(got, a.astype(float) @ a.astype(float))


def test_gemm_of_empty_matrices(kind, random):
    kind.close(gpunn.gemm(kind.put(random(3, 0)), kind.put(random(0, 2))), np.zeros((3, 2)))
    kind.close(gpunn.gemm(kind.put(random(0, 3)), kind.put(random(3, 2))), np.zeros((0, 2)))


def correlate(x, w, stride=1, pads=0, dilation=1, groups=1):
    axes = x.ndim - 2
    x = np.pad(x.astype(float), [(0, 0), (0, 0), *np.broadcast_to(pads, (axes, 2))])
    spread = np.zeros((*w.shape[:2], *(dilation * (n - 1) + 1 for n in w.shape[2:])))
    spread[(..., *[slice(None, None, dilation)] * axes)] = w
    parts = [np.split(image, groups) for image in x]
    y = [
        [signal.correlate(p[k * groups // len(w)], f, "valid")[0] for k, f in enumerate(spread)]
        for p in parts
    ]
    return np.array(y)[(..., *(slice(None, None, s) for s in np.broadcast_to(stride, axes)))]


@pytest.mark.parametrize("image", [(11,), (9, 8), (6, 7, 5)])
def test_conv(kind, random, image):
    x, w = random(2, 4, *image), random(6, 2, *[3] * len(image))
    got = gpunn.conv(kind.put(x), kind.put(w), stride=2, padding=1, dilation=2, groups=2)
    kind.close(got, correlate(x, w, 2, 1, 2, 2))


@pytest.mark.parametrize(
    "padding, pads",
    [("same", [(1, 1), (1, 2)]), ("valid", 0), ((2, 0), [(2, 2), (0, 0)]), ([(0, 1), (2, 0)],) * 2],
)
def test_conv_padding(random, padding, pads):
    x, w = random(1, 2, 7, 8), random(3, 2, 3, 4)
    np.testing.assert_allclose(gpunn.conv(x, w, padding=padding), correlate(x, w, 1, pads), 0, 1e-5)


def test_conv_epilogue(kind, random):
    x, w, bias, residual = random(1, 2, 6, 6), random(3, 2, 3, 3), random(3), random(1, 3, 2, 4)
    got = gpunn.conv(
        *map(kind.put, (x, w, bias)), (2, 1), residual=kind.put(residual), activation="tanh"
    )
    kind.close(got, np.tanh(correlate(x, w, (2, 1)) + bias[:, None, None] + residual))


def test_conv_keeps_channels_last(random):
    x, w = random(2, 6, 7, 4).transpose(0, 3, 1, 2), random(5, 4, 3, 3)
    got = gpunn.conv(x, w)
    assert got.transpose(0, 2, 3, 1).flags.c_contiguous
    np.testing.assert_allclose(got, correlate(x, w), 0, 1e-5)


def test_conv_gradients_are_its_adjoints(kind, random):
    x, w, y = (random(*shape, dtype=float) for shape in [(2, 4, 8, 7), (6, 2, 3, 3), (2, 6, 4, 4)])
    geometry = {"stride": 2, "padding": 1, "groups": 2}
    wanted = np.vdot(correlate(x, w, 2, 1, 1, 2), y)
    x_grad = gpunn.conv_data_grad(x.shape, kind.put(w), kind.put(y), **geometry)
    w_grad = gpunn.conv_filter_grad(kind.put(x), w.shape, kind.put(y), **geometry)
    assert np.vdot(kind.get(x_grad), x) == pytest.approx(wanted)
    assert np.vdot(kind.get(w_grad), w) == pytest.approx(wanted)
    transposed = gpunn.conv_transpose(kind.put(y), kind.put(w), output_padding=(1, 0), **geometry)
    kind.close(transposed, kind.get(x_grad))
    kind.close(gpunn.conv_bias_grad(kind.put(y)), y.sum((0, 2, 3)))
