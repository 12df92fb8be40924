"""Matrix products and convolutions."""

from collections.abc import Sequence
from typing import Any, Literal

from ._call import Activation, Array, Ints, one, type_word

# A number for all spatial axes, one for each, or a (before, after) pair for each.
Padding = Ints | Sequence[tuple[int, int]]


def pads(padding: Padding | str) -> dict[str, Any]:
    if isinstance(padding, str):
        return {"padding": padding}
    if isinstance(padding, (tuple, list)) and padding and isinstance(padding[0], (tuple, list)):
        before, after = zip(*padding, strict=True)
        return {"pad": before, "pad_end": after}
    return {"pad": padding}


def _scaling(alpha: complex, beta: complex) -> dict[str, float]:
    factors = {"alpha": alpha.real, "beta": beta.real}
    if alpha.imag or beta.imag:
        factors.update(alpha_imag=alpha.imag, beta_imag=beta.imag)
    return factors


def gemm(
    a: Array,
    b: Array,
    *,
    alpha: complex = 1,
    beta: complex = 0,
    bias: Array | None = None,
    activation: Activation | None = None,
    slope: float | None = None,
    dtype: object = None,
    out: Array | None = None,
) -> Array:
    """activation(alpha * a @ b + beta * out + bias). The leading axes broadcast.

    `dtype` may be float32 for 16-bit inputs.
    """
    return one(
        "gemm", {"a": a, "b": b, "bias": bias}, "c", out,
        activation=activation, slope=slope, type=type_word(a, dtype), **_scaling(alpha, beta),
    )  # fmt: skip


def conv(
    x: Array,
    weight: Array,
    bias: Array | None = None,
    stride: Ints = 1,
    padding: Padding | Literal["valid", "same"] = 0,
    dilation: Ints = 1,
    groups: int = 1,
    *,
    residual: Array | None = None,
    activation: Activation | None = None,
    slope: float | None = None,
    out: Array | None = None,
) -> Array:
    """activation(convolution + bias + residual), as torch.nn.functional.conv1d, 2d and 3d.

    x is [n, c, spatial...] and weight is [k, c / groups, spatial...], in any layout.
    """
    return one(
        "conv", {"input": x, "filter": weight, "bias": bias, "residual": residual}, "output", out,
        stride=stride, dilation=dilation, groups=groups, activation=activation, slope=slope,
        **pads(padding),
    )  # fmt: skip


def conv_transpose(
    x: Array,
    weight: Array,
    bias: Array | None = None,
    stride: Ints = 1,
    padding: Padding = 0,
    output_padding: Ints = 0,
    groups: int = 1,
    dilation: Ints = 1,
    *,
    out: Array | None = None,
) -> Array:
    """As torch.nn.functional.conv_transpose1d, 2d and 3d. weight is [c, k / groups, spatial...]."""
    return one(
        "conv_data_grad", {"output_grad": x, "filter": weight, "bias": bias}, "input_grad", out,
        stride=stride, dilation=dilation, groups=groups, output_padding=output_padding,
        **pads(padding),
    )  # fmt: skip


def conv_data_grad(
    input_shape: Sequence[int],
    weight: Array,
    grad: Array,
    stride: Ints = 1,
    padding: Padding = 0,
    dilation: Ints = 1,
    groups: int = 1,
    *,
    out: Array | None = None,
) -> Array:
    """The gradient of conv's x, as torch.nn.grad.conv2d_input."""
    return one(
        "conv_data_grad", {"output_grad": grad, "filter": weight}, "input_grad", out,
        shape=input_shape, stride=stride, dilation=dilation, groups=groups, **pads(padding),
    )  # fmt: skip


def conv_filter_grad(
    x: Array,
    weight_shape: Sequence[int],
    grad: Array,
    stride: Ints = 1,
    padding: Padding = 0,
    dilation: Ints = 1,
    groups: int = 1,
    *,
    out: Array | None = None,
) -> Array:
    """The gradient of conv's weight, as torch.nn.grad.conv2d_weight."""
    return one(
        "conv_filter_grad", {"input": x, "output_grad": grad}, "filter_grad", out,
        shape=weight_shape, stride=stride, dilation=dilation, groups=groups, **pads(padding),
    )  # fmt: skip


def conv_bias_grad(grad: Array, *, out: Array | None = None) -> Array:
    """The sum of each channel."""
    return one("conv_bias_grad", {"output_grad": grad}, "bias_grad", out)
