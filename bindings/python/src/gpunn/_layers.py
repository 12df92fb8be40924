"""Copies, arithmetic and the other layers of a network. Images are [n, c, spatial...]."""

from collections.abc import Sequence
from typing import Any, Literal

from ._call import Activation, Array, Ints, call, one, type_word
from ._kinds import kind_of
from ._products import Padding, pads


def copy(x: Array, dtype: object = None, *, scale: float = 1, out: Array | None = None) -> Array:
    """scale * x, between any types and strides. Integers round to nearest even and saturate."""
    return one("copy", {"source": x}, "destination", out, scale=scale, type=type_word(x, dtype))


def add(a: Array, b: Array, *, alpha: float = 1, out: Array | None = None) -> Array:
    """a + alpha * b, as torch.add."""
    return one("add", {"a": a, "b": b}, "output", out, gamma=alpha)


def multiply(a: Array, b: Array, *, out: Array | None = None) -> Array:
    """a * b."""
    return one("multiply", {"a": a, "b": b}, "output", out)


def sum(a: Array, axis: Ints | None = None, *, keepdims: bool = False) -> Array:
    """As numpy.sum."""
    ndim = len(getattr(a, "shape", ()))
    axes = tuple(range(ndim) if axis is None else axis if isinstance(axis, Sequence) else [axis])
    total: Any = one("sum", {"a": a}, "output", None, axes=axes)
    result: Array = total if keepdims else total.squeeze(axes)
    return result


def activate(
    x: Array, activation: Activation = "relu", slope: float = 0.01, *, out: Array | None = None
) -> Array:
    """The activation of each element. `slope` is that of "leaky_relu"."""
    return one("activate", {"input": x}, "output", out, activation=activation, slope=slope)


def activate_grad(
    x: Array, grad: Array, activation: Activation = "relu", slope: float = 0.01
) -> Array:
    """The gradient of activate's x."""
    inputs: dict[str, Array | None] = {"input": x, "output_grad": grad}
    return one("activate_grad", inputs, "input_grad", None, activation=activation, slope=slope)


def dropout(x: Array, p: float = 0.5, *, seed: int, out: Array | None = None) -> Array:
    """0 or x / (1 - p). The same call on the result's gradient gives that of x."""
    signed = (seed + 2**63) % 2**64 - 2**63
    return one("dropout", {"input": x}, "output", out, probability=p, seed=signed)


def softmax(x: Array, axis: int = -1, *, out: Array | None = None) -> Array:
    """exp(x) / sum(exp(x))."""
    return one("softmax", {"input": x}, "output", out, axis=axis)


def log_softmax(x: Array, axis: int = -1, *, out: Array | None = None) -> Array:
    """The logarithm of softmax."""
    return one("softmax", {"input": x}, "output", out, axis=axis, log=True)


def softmax_grad(y: Array, grad: Array, axis: int = -1, *, log: bool = False) -> Array:
    """The gradient of x, from y, which is softmax(x) or log_softmax(x)."""
    inputs: dict[str, Array | None] = {"output": y, "output_grad": grad}
    return one("softmax_grad", inputs, "input_grad", None, axis=axis, log=log)


def cross_entropy(logits: Array, labels: Array, axis: int = 1) -> tuple[Array, Array]:
    """Each label's loss, and the logits' gradient of their sum. A negative label is ignored."""
    inputs = {"logits": logits, "labels": kind_of(labels).to_int32(labels)}
    loss, grad = call(
        "softmax_cross_entropy", inputs, {"loss": None, "logits_grad": None}, axis=axis
    )
    return loss, grad


def batch_norm(
    x: Array,
    running_mean: Array | None,
    running_var: Array | None,
    weight: Array | None = None,
    bias: Array | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
    *,
    activation: Activation | None = None,
) -> Array:
    """As torch.nn.functional.batch_norm. Training updates the running statistics."""
    inputs = {"input": x, "scale": weight, "bias": bias}
    running = {"running_mean": running_mean, "running_variance": running_var} if training else {}
    if not training:
        inputs.update(mean=running_mean, variance=running_var)
    result: Array = call(
        "batch_norm", inputs, {"output": None}, running, epsilon=eps, momentum=momentum,
        activation=activation, statistics="computed" if training else "fixed",
    )[0]  # fmt: skip
    return result


def _trailing_axes(x: Any, normalized_shape: Ints) -> int:
    shape = normalized_shape if isinstance(normalized_shape, Sequence) else [normalized_shape]
    if tuple(x.shape[-len(shape) :]) != tuple(shape):
        raise ValueError(f"x has the shape {tuple(x.shape)}, which does not end in {tuple(shape)}")
    return len(shape)


def layer_norm(
    x: Array,
    normalized_shape: Ints,
    weight: Array | None = None,
    bias: Array | None = None,
    eps: float = 1e-5,
) -> Array:
    """As torch.nn.functional.layer_norm."""
    inputs = {"input": x, "scale": weight, "bias": bias}
    axes = _trailing_axes(x, normalized_shape)
    return one("layer_norm", inputs, "output", None, axes=axes, epsilon=eps)


def group_norm(
    x: Array,
    num_groups: int,
    weight: Array | None = None,
    bias: Array | None = None,
    eps: float = 1e-5,
) -> Array:
    """As torch.nn.functional.group_norm."""
    inputs = {"input": x, "scale": weight, "bias": bias}
    return one("group_norm", inputs, "output", None, groups=num_groups, epsilon=eps)


def _norm_grad(name: str, x: Any, grad: Any, weight: Any, **options: Any) -> tuple[Any, Any, Any]:
    inputs = {"input": x, "scale": weight}
    mean, variance = call(name, inputs, {"mean": None, "variance": None}, **options)
    inputs.update(output_grad=grad, mean=mean, variance=variance)
    grads = dict.fromkeys(("input_grad", "scale_grad", "bias_grad"))
    x_grad, weight_grad, bias_grad = call(name + "_grad", inputs, grads, **options)
    return x_grad, weight_grad, bias_grad


def batch_norm_grad(
    x: Array, grad: Array, weight: Array | None = None, eps: float = 1e-5
) -> tuple[Array, Array, Array]:
    """The gradients of x, the weight and the bias, in training."""
    return _norm_grad("batch_norm", x, grad, weight, epsilon=eps)


def layer_norm_grad(
    x: Array, grad: Array, normalized_shape: Ints, weight: Array | None = None, eps: float = 1e-5
) -> tuple[Array, Array, Array]:
    """The gradients of x, the weight and the bias."""
    axes = _trailing_axes(x, normalized_shape)
    return _norm_grad("layer_norm", x, grad, weight, axes=axes, epsilon=eps)


def group_norm_grad(
    x: Array, grad: Array, num_groups: int, weight: Array | None = None, eps: float = 1e-5
) -> tuple[Array, Array, Array]:
    """The gradients of x, the weight and the bias."""
    return _norm_grad("group_norm", x, grad, weight, groups=num_groups, epsilon=eps)


def local_response_norm(
    x: Array,
    size: int,
    alpha: float = 1e-4,
    beta: float = 0.75,
    k: float = 1,
    *,
    grad: Array | None = None,
) -> Array:
    """As torch.nn.functional.local_response_norm. Given the result's `grad`, the gradient of x."""
    options = {"length": size, "before": size // 2, "alpha": alpha, "beta": beta, "k": k}
    return _forward_or_grad("lrn", x, grad, options)


def _forward_or_grad(name: str, x: Array, grad: Array | None, options: dict[str, Any]) -> Array:
    if grad is None:
        return one(name, {"input": x}, "output", None, **options)
    return one(name + "_grad", {"input": x, "output_grad": grad}, "input_grad", None, **options)


def max_pool(
    x: Array,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Padding = 0,
    *,
    ceil_mode: bool = False,
    grad: Array | None = None,
) -> Array:
    """As torch.nn.functional.max_pool1d, 2d and 3d. Given the result's `grad`, the gradient of x."""
    options = {"window": kernel_size, "stride": stride, "ceil_mode": ceil_mode, **pads(padding)}
    return _forward_or_grad("pool", x, grad, options)


def avg_pool(
    x: Array,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Padding = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    *,
    grad: Array | None = None,
) -> Array:
    """As torch.nn.functional.avg_pool1d, 2d and 3d. Given the result's `grad`, the gradient of x."""
    options = {"window": kernel_size, "stride": stride, "ceil_mode": ceil_mode, **pads(padding)}
    options["kind"] = "average_padded" if count_include_pad else "average"
    return _forward_or_grad("pool", x, grad, options)


def interpolate(
    x: Array,
    size: Ints,
    *,
    mode: Literal["nearest", "linear", "bilinear", "trilinear"] = "nearest",
    align_corners: bool = False,
    grad: Array | None = None,
) -> Array:
    """As torch.nn.functional.interpolate. Given the result's `grad`, the gradient of x."""
    kind: str = mode
    if mode in ("linear", "bilinear", "trilinear"):
        kind = "linear_aligned" if align_corners else "linear"
    if grad is None:
        return one("upsample", {"input": x}, "output", None, kind=kind, lengths=size)
    lengths = getattr(x, "shape", ())[2:]
    return one(
        "upsample_grad", {"output_grad": grad}, "input_grad", None, kind=kind, lengths=lengths
    )
