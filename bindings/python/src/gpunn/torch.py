"""PyTorch's convolution and linear layers on gpunn, with autograd of any order."""

from collections.abc import Sequence
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from ._call import Ints, one
from ._products import Padding, pads

__all__ = ["conv", "conv_transpose", "convert", "linear"]

# The fields of gpunn_conv_params.
Geometry = dict[str, Any]
Gradients = tuple[Tensor | None, ...]


def _apply(function: Any, *arguments: Any) -> Tensor:
    """Records the function only where autograd is on, which in a backward pass is rare."""
    run = function.apply if torch.is_grad_enabled() else function.run
    if torch.compiler.is_compiling():  # which would trace the choice of stream
        run = torch.compiler.disable(run)  # type: ignore[no-untyped-call]
    result: Tensor = run(*arguments)
    return result


def _bias_grad(grad: Tensor) -> Tensor:
    if torch.is_grad_enabled() or grad.is_complex():
        return grad.sum([0, *range(2, grad.dim())])
    return one("conv_bias_grad", {"output_grad": grad}, "bias_grad", None)


_CHANNELS_LAST = {4: torch.channels_last, 5: torch.channels_last_3d}


def _layout(image: Tensor) -> torch.memory_format | None:
    return torch.contiguous_format if image.is_contiguous() else _CHANNELS_LAST.get(image.dim())


def _in_layout(grad: Tensor, layout: torch.memory_format | None) -> Tensor:
    """As in PyTorch, a gradient takes its image's layout, so that no other spreads backward."""
    return grad if layout is None else grad.contiguous(memory_format=layout)


class _Bilinear(torch.autograd.Function):
    """run(a, b, bias, ...) is linear in a and in b, so each one's gradient is of the same family."""

    @staticmethod
    def save(ctx: Any, a: Tensor, b: Tensor, geometry: Geometry | None = None) -> None:
        needs_a, needs_b = ctx.needs_input_grad[:2]
        ctx.save_for_backward(a if needs_b else None, b if needs_a else None)
        ctx.shapes, ctx.geometry = (a.shape, b.shape), geometry


class _Conv(_Bilinear):
    @staticmethod
    def run(x: Tensor, weight: Tensor, bias: Tensor | None, geometry: Geometry) -> Tensor:
        return one("conv", {"input": x, "filter": weight, "bias": bias}, "output", None, **geometry)

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Any, geometry: Geometry) -> Tensor:
        _Bilinear.save(ctx, x, weight, geometry)
        y = _Conv.run(x, weight, bias, geometry)
        ctx.layout = _layout(y)
        return y

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> Gradients:
        (x, weight), needs = ctx.saved_tensors, ctx.needs_input_grad
        grad = _in_layout(grads[0], ctx.layout)
        of_x, of_weight = ({"shape": shape} for shape in ctx.shapes)
        return (
            _apply(_DataGrad, grad, weight, None, ctx.geometry, of_x) if needs[0] else None,
            _apply(_FilterGrad, x, grad, ctx.geometry, of_weight) if needs[1] else None,
            _bias_grad(grad) if needs[2] else None,
            None,
        )


class _DataGrad(_Bilinear):
    @staticmethod
    def run(y: Tensor, weight: Tensor, bias: Any, geometry: Geometry, size: Geometry) -> Tensor:
        inputs: dict[str, Tensor | None] = {"output_grad": y, "filter": weight, "bias": bias}
        return one("conv_data_grad", inputs, "input_grad", None, **geometry, **size)

    @staticmethod
    def forward(
        ctx: Any, y: Tensor, weight: Tensor, bias: Any, geometry: Geometry, size: Geometry
    ) -> Tensor:
        _Bilinear.save(ctx, y, weight, geometry)
        x = _DataGrad.run(y, weight, bias, geometry, size)
        ctx.layout = _layout(x)
        return x

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> Gradients:
        (y, weight), needs = ctx.saved_tensors, ctx.needs_input_grad
        grad = _in_layout(grads[0], ctx.layout)
        of_weight = {"shape": ctx.shapes[1]}
        return (
            _apply(_Conv, grad, weight, None, ctx.geometry) if needs[0] else None,
            _apply(_FilterGrad, grad, y, ctx.geometry, of_weight) if needs[1] else None,
            _bias_grad(grad) if needs[2] else None,
            None,
            None,
        )


class _FilterGrad(_Bilinear):
    @staticmethod
    def run(x: Tensor, y: Tensor, geometry: Geometry, size: Geometry) -> Tensor:
        inputs: dict[str, Tensor | None] = {"input": x, "output_grad": y}
        return one("conv_filter_grad", inputs, "filter_grad", None, **geometry, **size)

    @staticmethod
    def forward(ctx: Any, x: Tensor, y: Tensor, geometry: Geometry, size: Geometry) -> Tensor:
        _Bilinear.save(ctx, x, y, geometry)
        return _FilterGrad.run(x, y, geometry, size)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> Gradients:
        (x, y), (grad,), needs = ctx.saved_tensors, grads, ctx.needs_input_grad
        of_x = {"shape": ctx.shapes[0]}
        return (
            _apply(_DataGrad, y, grad, None, ctx.geometry, of_x) if needs[0] else None,
            _apply(_Conv, x, grad, None, ctx.geometry) if needs[1] else None,
            None,
            None,
        )


class _Linear(_Bilinear):
    @staticmethod
    def run(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        return one("gemm", {"a": x, "b": weight.t(), "bias": bias}, "c", None)

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        _Bilinear.save(ctx, x, weight)
        return _Linear.run(x, weight, bias)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> Gradients:
        (x, weight), (grad,), needs = ctx.saved_tensors, grads, ctx.needs_input_grad
        return (
            _apply(_Linear, grad, weight.mH, None) if needs[0] else None,
            _apply(_Linear, grad.t(), x.mH, None) if needs[1] else None,
            _bias_grad(grad) if needs[2] else None,
        )


def _autocast(*tensors: Tensor | None) -> Sequence[Any]:
    """Casts as PyTorch does for its own layers under torch.autocast."""
    device = "cuda" if tensors[0] is not None and tensors[0].is_cuda else "cpu"
    if not torch.is_autocast_enabled(device):
        return tensors
    dtype = torch.get_autocast_dtype(device)
    return [
        t.to(dtype) if t is not None and t.is_floating_point() and t.dtype != torch.float64 else t
        for t in tensors
    ]


def _convolve(function: Any, x: Tensor, weight: Tensor, bias: Tensor | None, *rest: Any) -> Tensor:
    if x.dim() == weight.dim() - 1:  # one image, without a batch axis
        return _convolve(function, x.unsqueeze(0), weight, bias, *rest).squeeze(0)
    return _apply(function, *_autocast(x, weight, bias), *rest)


def conv(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Ints = 1,
    padding: Padding = 0,
    dilation: Ints = 1,
    groups: int = 1,
) -> Tensor:
    """As torch.nn.functional.conv1d, 2d and 3d."""
    geometry = {"stride": stride, "dilation": dilation, "groups": groups, **pads(padding)}
    return _convolve(_Conv, x, weight, bias, geometry)


def conv_transpose(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Ints = 1,
    padding: Padding = 0,
    output_padding: Ints = 0,
    groups: int = 1,
    dilation: Ints = 1,
) -> Tensor:
    """As torch.nn.functional.conv_transpose1d, 2d and 3d."""
    geometry = {"stride": stride, "dilation": dilation, "groups": groups, **pads(padding)}
    return _convolve(_DataGrad, x, weight, bias, geometry, {"output_padding": output_padding})


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """As torch.nn.functional.linear."""
    if x.dim() == 2:
        return _apply(_Linear, *_autocast(x, weight, bias))
    rows = x.reshape(x.shape[:-1].numel(), x.shape[-1])
    return linear(rows, weight, bias).view(*x.shape[:-1], weight.shape[0])


class _ConvLayer(nn.modules.conv._ConvNd):
    def forward(self, input: Tensor) -> Tensor:
        ends = self._reversed_padding_repeated_twice
        padding: Any = self.padding
        if self.padding_mode != "zeros":
            input, padding = nn.functional.pad(input, ends, mode=self.padding_mode), 0
        elif isinstance(padding, str):
            padding = list(zip(ends[-2::-2], ends[::-2], strict=True))
        return conv(input, self.weight, self.bias, self.stride, padding, self.dilation, self.groups)


class _ConvTransposeLayer(nn.modules.conv._ConvTransposeNd):
    def forward(self, input: Tensor, output_size: list[int] | None = None) -> Tensor:
        layer: Any = self
        extra = layer._output_padding(
            input, output_size, self.stride, self.padding, self.kernel_size, len(self.kernel_size),
            self.dilation,
        )  # fmt: skip
        return conv_transpose(
            input, self.weight, self.bias, self.stride, layer.padding, extra, self.groups,
            self.dilation,
        )  # fmt: skip


class Conv1d(_ConvLayer, nn.Conv1d):
    """torch.nn.Conv1d on gpunn."""


class Conv2d(_ConvLayer, nn.Conv2d):
    """torch.nn.Conv2d on gpunn."""


class Conv3d(_ConvLayer, nn.Conv3d):
    """torch.nn.Conv3d on gpunn."""


class ConvTranspose1d(_ConvTransposeLayer, nn.ConvTranspose1d):
    """torch.nn.ConvTranspose1d on gpunn."""


class ConvTranspose2d(_ConvTransposeLayer, nn.ConvTranspose2d):
    """torch.nn.ConvTranspose2d on gpunn."""


class ConvTranspose3d(_ConvTransposeLayer, nn.ConvTranspose3d):
    """torch.nn.ConvTranspose3d on gpunn."""


class Linear(nn.Linear):
    """torch.nn.Linear on gpunn."""

    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)


_LAYERS = (Conv1d, Conv2d, Conv3d, ConvTranspose1d, ConvTranspose2d, ConvTranspose3d, Linear)
_REPLACEMENTS = {layer.__bases__[-1]: layer for layer in _LAYERS}

Model = TypeVar("Model", bound=nn.Module)


def convert(model: Model) -> Model:
    """Moves the model's convolution and linear layers to gpunn, in place, and returns it.

    Parameters, hooks and the state dict stay as they are, and so does any optimiser of them.
    A subclass of those layers is left alone, since it may compute something else.
    """
    for module in model.modules():
        module.__class__ = _REPLACEMENTS.get(type(module), type(module))
    return model
