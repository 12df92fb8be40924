"""Fourier and cosine transforms, convolution through the FFT, and spectrograms."""

from collections.abc import Sequence
from typing import Any, Literal, Protocol

from ._call import Array, call, one
from ._kinds import kind_of

Norm = Literal["backward", "ortho", "forward"] | None
Mode = Literal["full", "same", "valid", "causal", "circular"]
Center = bool | Literal["zeros", "reflect"]
Lengths = Sequence[int] | None


def _transform(
    name: str, a: Any, s: Lengths, axes: Lengths, norm: Norm, out: Any, **options: Any
) -> Any:
    """Cuts or pads the input to the lengths `s`, as NumPy does, and transforms it."""
    kind = kind_of(a)
    if axes is None:
        axes = range(-(a.ndim if s is None else len(s)), 0)
    axes, lengths = tuple(axes), None if s is None else list(s)
    if lengths is not None and min(lengths, default=0) < 1:
        raise ValueError(f"the lengths are {lengths}, but each must be 1 or more")
    if lengths and name == "irfft":
        options["lengths"] = lengths[-1]
        lengths[-1] = lengths[-1] // 2 + 1
    widens = name in ("fft", "ifft", "irfft") and not kind.is_complex(a)
    if lengths and lengths == [a.shape[axis] for axis in axes if -a.ndim <= axis < a.ndim]:
        lengths = None
    if lengths or widens:
        inputs = {"source": a}
        a = one(
            "resize", inputs, "destination", None, axes=axes, lengths=lengths, as_complex=widens
        )
    return one(name, {"input": a}, "output", out, axes=axes, norm=norm, **options)


class _OneAxis(Protocol):
    def __call__(
        self,
        a: Array,
        n: int | None = None,
        axis: int = -1,
        norm: Norm = None,
        out: Array | None = None,
    ) -> Array: ...


class _ManyAxes(Protocol):
    def __call__(
        self,
        a: Array,
        s: Lengths = None,
        axes: Lengths = ...,
        norm: Norm = None,
        out: Array | None = None,
    ) -> Array: ...


def _like_numpy(name: str) -> tuple[_OneAxis, _ManyAxes, _ManyAxes]:
    """NumPy's three forms of a transform: on one axis, on the last two, and on all."""

    def one_axis(
        a: Any, n: int | None = None, axis: int = -1, norm: Norm = None, out: Any = None
    ) -> Any:
        return _transform(name, a, None if n is None else (n,), (axis,), norm, out)

    def two_axes(
        a: Any, s: Lengths = None, axes: Lengths = (-2, -1), norm: Norm = None, out: Any = None
    ) -> Any:
        return _transform(name, a, s, axes, norm, out)

    def all_axes(
        a: Any, s: Lengths = None, axes: Lengths = None, norm: Norm = None, out: Any = None
    ) -> Any:
        return _transform(name, a, s, axes, norm, out)

    for function, suffix in ((one_axis, ""), (two_axes, "2"), (all_axes, "n")):
        function.__name__ = function.__qualname__ = name + suffix
        function.__doc__ = f"As numpy.fft.{name}{suffix}, on up to three axes."
    return one_axis, two_axes, all_axes


fft, fft2, fftn = _like_numpy("fft")
ifft, ifft2, ifftn = _like_numpy("ifft")
rfft, rfft2, rfftn = _like_numpy("rfft")
irfft, irfft2, irfftn = _like_numpy("irfft")


def dctn(
    x: Array, type: int = 2, s: Lengths = None, axes: Lengths = None, norm: Norm = None
) -> Array:
    """As scipy.fft.dctn, of type 2 or 3, on up to three axes."""
    result: Array = _transform("dct", x, s, axes, norm, None, type=type)
    return result


def idctn(
    x: Array, type: int = 2, s: Lengths = None, axes: Lengths = None, norm: Norm = None
) -> Array:
    """As scipy.fft.idctn."""
    result: Array = _transform("idct", x, s, axes, norm, None, type=type)
    return result


def dct(x: Array, type: int = 2, n: int | None = None, axis: int = -1, norm: Norm = None) -> Array:
    """As scipy.fft.dct."""
    return dctn(x, type, None if n is None else (n,), (axis,), norm)


def idct(x: Array, type: int = 2, n: int | None = None, axis: int = -1, norm: Norm = None) -> Array:
    """As scipy.fft.idct."""
    return idctn(x, type, None if n is None else (n,), (axis,), norm)


def fftconv(
    x: Array,
    taps: Array,
    mode: Mode = "full",
    *,
    ndim: int = 1,
    correlate: bool = False,
    taps_shape: Lengths = None,
    history: Array | None = None,
    out: Array | None = None,
) -> Array:
    """As scipy.signal.fftconvolve on the last `ndim` axes. The others broadcast.

    With `taps_shape`, the lengths of the filtered axes, `taps` is from fftconv_spectrum. `history`
    holds the samples before x in a causal stream, starts as zeros, and is brought up to date.
    """
    result: Array = call(
        "fftconv", {"input": x, "filter": taps}, {"output": out}, {"history": history},
        mode=mode, axis_count=ndim, correlate=correlate, taps=taps_shape,
    )[0]  # fmt: skip
    return result


def fftconv_spectrum(x: Array, taps: Array, mode: Mode = "full", *, ndim: int = 1) -> Array:
    """Transforms the taps once, for many calls of fftconv on inputs like x."""
    inputs: dict[str, Array | None] = {"input": x, "filter": taps}
    return one("fftconv_spectrum", inputs, "spectrum", None, mode=mode, axis_count=ndim)


def _center_word(center: Center) -> str:
    return center if isinstance(center, str) else "reflect" if center else "none"


def stft(
    x: Array,
    window: Array,
    hop_length: int | None = None,
    n_fft: int | None = None,
    *,
    center: Center = False,
    norm: Norm = None,
    power: bool = False,
    history: Array | None = None,
    position: int = 0,
    out: Array | None = None,
) -> Array:
    """[..., samples] to [..., frames, bins], or to the squared magnitudes with `power`.

    The hop is half the window by default. center=True mirrors the ends, as torch.stft does. For a
    stream, `history` holds the len(window) - 1 samples before x, which starts at `position`.
    """
    result: Array = call(
        "stft", {"input": x, "window": window}, {"output": out}, {"history": history},
        hop=hop_length, fft_length=n_fft, center=_center_word(center), norm=norm, power=power,
        position=position,
    )[0]  # fmt: skip
    return result


def istft(
    spectra: Array,
    window: Array,
    hop_length: int | None = None,
    n_fft: int | None = None,
    *,
    center: Center = False,
    norm: Norm = None,
    length: int | None = None,
    return_complex: bool = False,
    out: Array | None = None,
) -> Array:
    """The least-squares inverse of stft."""
    return one(
        "istft", {"input": spectra, "window": window}, "output", out,
        hop=hop_length, fft_length=n_fft, center=_center_word(center), norm=norm, lengths=length,
        as_complex=return_complex,
    )  # fmt: skip
