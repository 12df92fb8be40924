"""The FFT family against NumPy and SciPy."""

import numpy as np
import pytest
import scipy.fft
from scipy import signal

import gpunn

FORMS = [
    ("", {}),
    ("", {"n": 5, "axis": 0, "norm": "ortho"}),
    ("", {"n": 15, "norm": "forward"}),
    ("2", {}),
    ("n", {}),
    ("n", {"s": (4, 9), "axes": (2, 0)}),
]


@pytest.mark.parametrize("suffix, options", FORMS)
@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft"])
def test_transforms(kind, random, name, suffix, options):
    x = random(6, 4, 10, dtype=np.float32 if name in ("fft", "rfft") else np.complex64)
    got = getattr(gpunn, name + suffix)(kind.put(x), **options)
    kind.close(got, getattr(np.fft, name + suffix)(x, **options))


@pytest.mark.parametrize("options", [{}, {"type": 3, "norm": "ortho"}])
@pytest.mark.parametrize("name", ["dct", "idct", "dctn", "idctn"])
def test_cosine_transforms(kind, random, name, options):
    x = random(6, 8, dtype=np.float64)
    kind.close(getattr(gpunn, name)(kind.put(x), **options), getattr(scipy.fft, name)(x, **options))


@pytest.mark.parametrize("ndim", [1, 2])
@pytest.mark.parametrize("mode", ["full", "same", "valid"])
def test_fftconv(kind, random, mode, ndim):
    x, taps = random(3, 12, 40), random(*(4, 7)[-ndim:])
    wanted = signal.fftconvolve(x, taps[(None,) * (3 - ndim)], mode, axes=range(-ndim, 0))
    kind.close(gpunn.fftconv(kind.put(x), kind.put(taps), mode, ndim=ndim), wanted)


def test_fftconv_streams_with_a_spectrum(random):
    x, taps, history = random(96), random(9), np.zeros(8, np.float32)
    spectrum = gpunn.fftconv_spectrum(x[:32], taps, "causal")
    blocks = [
        gpunn.fftconv(block, spectrum, "causal", taps_shape=[9], history=history)
        for block in np.split(x, 3)
    ]
    np.testing.assert_allclose(np.concatenate(blocks), signal.lfilter(taps, 1, x), 0, 1e-5)


def test_stft_and_its_inverse(kind, random):
    x, window = random(2, 64), signal.get_window("hann", 16).astype(np.float32)
    padded = np.pad(x, [(0, 0), (8, 8)], "reflect")
    wanted = np.fft.rfft(np.lib.stride_tricks.sliding_window_view(padded, 16, -1)[:, ::4] * window)
    spectra = gpunn.stft(kind.put(x), kind.put(window), 4, center=True)
    kind.close(spectra, wanted)
    kind.close(
        gpunn.stft(*map(kind.put, (x, window)), 4, center=True, power=True), abs(wanted) ** 2
    )
    kind.close(gpunn.istft(spectra, kind.put(window), 4, center=True), x)
    kind.close(gpunn.istft(spectra, kind.put(window), 4, center=True, length=50), x[:, :50])
