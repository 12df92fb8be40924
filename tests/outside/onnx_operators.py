"""Runs ONNX's tests of single operators through gpunn's calls by name.

Usage: onnx_operators.py LIBRARY DATA_FOLDER
"""

# mypy: ignore-errors

import ctypes
import os
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
from onnx.numpy_helper import to_array

NUMBERS, WORD, TENSOR, RESULT = 1, 3, 4, 5
UNSUPPORTED = 2
TYPES = {1: np.float16, 3: np.float32, 4: np.float64, 5: np.complex64, 11: np.int32}


class Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("type", ctypes.c_int),
        ("rank", ctypes.c_int),
        ("shape", ctypes.c_int64 * 8),
        ("strides", ctypes.c_int64 * 8),
    )


class Value(ctypes.Union):
    _fields_ = (("numbers", ctypes.c_double * 8), ("word", ctypes.c_char_p), ("tensor", Tensor))


class Argument(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("kind", ctypes.c_int),
        ("count", ctypes.c_int),
        ("value", Value),
    )


class LeftOut(Exception):
    """The test asks for something that gpunn does not offer."""


class Library:
    def __init__(self, path):
        self.c = ctypes.CDLL(path)
        self.c.gpunn_last_error.restype = ctypes.c_char_p
        self.c.gpunn_context_last_method.restype = ctypes.c_char_p
        self.context = ctypes.c_void_p()
        self.check(self.c.gpunn_context_create(None, None, ctypes.byref(self.context)))

    def check(self, status):
        if status == UNSUPPORTED and os.environ.get("GPUNN_METHOD"):
            raise LeftOut("the allowed methods decline it")
        if status != 0:
            raise AssertionError(self.c.gpunn_last_error().decode())

    def pinned(self, tensor):
        """Gives the tensor memory that either device can use, and returns that as an array."""
        dtype, shape = np.dtype(TYPES[tensor.type]), tensor.shape[: tensor.rank]
        size, memory = int(np.prod(shape)) * dtype.itemsize, ctypes.c_void_p()
        allocate = self.c.gpunn_memory_allocate_pinned
        self.check(allocate(self.context, ctypes.c_size_t(size), ctypes.byref(memory)))
        tensor.data = memory
        strides = [stride * dtype.itemsize for stride in tensor.strides[: tensor.rank]]
        buffer = (ctypes.c_char * size).from_address(memory.value)
        return np.ndarray(shape, dtype, buffer, strides=strides)

    def __call__(self, call, *wanted, **given):
        """Returns the arrays that `wanted` names, whether they are results or were updated."""
        given = {**dict.fromkeys(wanted), **given}
        names = [name for name in given if given[name] is not None or name in wanted]
        arguments, arrays = (Argument * len(names))(), {}
        for name, argument in zip(names, arguments, strict=True):
            value, tensor = given[name], argument.value.tensor
            argument.name, argument.kind = name.encode(), RESULT
            if isinstance(value, np.ndarray) and value.dtype != np.int64:
                codes = [code for code in TYPES if TYPES[code] == value.dtype]
                if not codes:
                    raise LeftOut(str(value.dtype))
                argument.kind, tensor.type, tensor.rank = TENSOR, codes[0], value.ndim
                for axis, length in enumerate(value.shape):
                    tensor.shape[axis] = length
                    tensor.strides[axis] = int(np.prod(value.shape[axis + 1 :]))
                arrays[name] = self.pinned(tensor)
                arrays[name][...] = value
            elif isinstance(value, str):
                argument.kind, argument.value.word = WORD, value.encode()
            elif value is not None:
                argument.kind, argument.count = NUMBERS, np.size(value)
                argument.value.numbers[: argument.count] = np.ravel(value).astype(float)
        if any(argument.kind == RESULT for argument in arguments):
            self.check(self.c.gpunn_dynamic_describe(call.encode(), arguments, len(names)))
        for name, argument in zip(names, arguments, strict=True):
            if argument.kind == RESULT:
                arrays[name] = self.pinned(argument.value.tensor)
        self.check(self.c.gpunn_dynamic_run(self.context, call.encode(), arguments, len(names)))
        self.check(self.c.gpunn_context_synchronize(self.context))
        return [arrays[name] for name in wanted]


gpunn = Library(sys.argv[1])


def padding(a, total):
    """The padding that is given, or else `total` shared out between the two ends."""
    mode = a.get("auto_pad", b"NOTSET")
    if mode.startswith(b"SAME"):
        before = (total + (mode == b"SAME_LOWER")) // 2
        return {"pad": before, "pad_end": total - before}
    pads = np.reshape(a.get("pads", [0, 0]), (2, -1))
    return {"pad": pads[0], "pad_end": pads[1]}


def geometry(a, x, window):
    stride, size = np.array(a.get("strides", 1)), np.array(x.shape[2:])
    span = (np.array(window) - 1) * a.get("dilations", 1) + 1
    total = np.maximum((size - 1) // stride * stride + span - size, 0)
    return {"stride": stride, **padding(a, total)}


def conv(a, x, w, b=None):
    more = {"dilation": a.get("dilations"), "groups": a.get("group")}
    return gpunn("conv", "output", input=x, filter=w, bias=b, **geometry(a, x, w.shape[2:]), **more)


def conv_transpose(a, x, w, b=None):
    stride, dilation = np.array(a.get("strides", 1)), a.get("dilations", 1)
    extra = a.get("output_padding", 0)
    size = np.array(x.shape[2:])
    full = (size - 1) * stride + (np.array(w.shape[2:]) - 1) * dilation + 1
    pads = padding(a, full + extra - size * stride)
    lengths = a.get("output_shape", full + extra - pads["pad"] - pads["pad_end"])
    shape = [x.shape[0], w.shape[1] * a.get("group", 1), *lengths]
    more = {"stride": stride, "dilation": dilation, "groups": a.get("group"), "shape": shape}
    return gpunn("conv_data_grad", "input_grad", output_grad=x, filter=w, bias=b, **pads, **more)


def gemm(a, x, y, c=None):
    x, y = x.T if a.get("transA") else x, y.T if a.get("transB") else y
    if c is None:
        return gpunn("gemm", "c", a=x, b=y, alpha=a.get("alpha"))
    c = np.broadcast_to(c, (x.shape[0], y.shape[1]))
    return gpunn("gemm", "c", a=x, b=y, c=c, alpha=a.get("alpha"), beta=a.get("beta", 1))


def parts(arrays):
    return [np.stack([array.real, array.imag], -1) for array in arrays]


def dft(a, x):
    signal = (x @ np.array([1, 1j])[: x.shape[-1]]).astype(np.complex64)
    call = "ifft" if a.get("inverse") else "fft"
    return parts(gpunn(call, "output", input=signal, axes=a.get("axis", 1)))


def stft(_, x, hop, window=None, length=None):
    window = np.ones(int(length), x.dtype) if window is None else window
    return parts(gpunn("stft", "output", input=x[..., 0], window=window, hop=int(hop)))


def pool(a, x):
    if np.any(np.array(a.get("dilations", 1)) != 1):
        raise LeftOut("dilated pooling")
    kind = "average_padded" if a.get("count_include_pad") else "average"
    more = {"kind": "max" if "Max" in a["operator"] else kind, "ceil_mode": a.get("ceil_mode")}
    if "Global" in a["operator"]:
        return gpunn("pool", "output", input=x, **more, **{"global": 1})
    window = a["kernel_shape"]
    return gpunn("pool", "output", input=x, window=window, **geometry(a, x, window), **more)


def batch_norm(a, x, scale, bias, mean, variance):
    given = {"input": x, "scale": scale, "bias": bias, "epsilon": a.get("epsilon")}
    if not a.get("training_mode"):
        return gpunn(
            "batch_norm", "output", mean=mean, variance=variance, statistics="fixed", **given
        )
    # ONNX's running variance is the biased one.
    kept = a.get("momentum", 0.9)
    y, new_mean, new_variance = gpunn("batch_norm", "output", "mean", "variance", **given)
    return y, kept * mean + (1 - kept) * new_mean, kept * variance + (1 - kept) * new_variance


def instance_norm(a, x, scale, bias):
    given = {"input": x, "scale": scale, "bias": bias, "epsilon": a.get("epsilon")}
    return gpunn("group_norm", "output", groups=x.shape[1], **given)


def layer_norm(a, x, scale, bias):
    epsilon, axes = a.get("epsilon", 1e-5), x.ndim - a.get("axis", -1) % x.ndim
    given = {"input": x, "scale": scale, "bias": bias, "epsilon": epsilon, "axes": axes}
    y, mean, variance = gpunn("layer_norm", "output", "mean", "variance", **given)
    ones = (..., *[None] * axes)
    return y, mean[ones], (variance[ones] + epsilon) ** -0.5


def lrn(a, x):
    more = {"alpha": a.get("alpha"), "beta": a.get("beta"), "k": a.get("bias", 1)}
    return gpunn("lrn", "output", input=x, length=a["size"], **more)


def softmax(a, x):
    return gpunn("softmax", "output", input=x, axis=a.get("axis"), log="Log" in a["operator"])


def activate(a, x):
    name = a["operator"].lower().replace("leaky", "leaky_")
    return gpunn("activate", "output", input=x, activation=name, slope=a.get("alpha"))


OPERATORS = {
    "Conv": conv,
    "ConvTranspose": conv_transpose,
    "Gemm": gemm,
    "MatMul": gemm,
    "DFT": dft,
    "STFT": stft,
    **dict.fromkeys(["MaxPool", "AveragePool", "GlobalMaxPool", "GlobalAveragePool"], pool),
    "BatchNormalization": batch_norm,
    "InstanceNormalization": instance_norm,
    "LayerNormalization": layer_norm,
    "LRN": lrn,
    **dict.fromkeys(["Softmax", "LogSoftmax"], softmax),
    **dict.fromkeys(["Relu", "LeakyRelu", "Sigmoid", "Tanh"], activate),
}


def load(folder, kind):
    files = sorted(folder.glob(f"test_data_set_0/{kind}_*.pb"))
    return [to_array(onnx.load_tensor(str(file))) for file in files]


def run(folder, graph):
    """The tolerances are those of ONNX's own runner."""
    node = graph.node[0]
    values = {tensor.name: to_array(tensor) for tensor in graph.initializer}
    fed = [item.name for item in graph.input if item.name not in values]
    values.update(zip(fed, load(folder, "input"), strict=True))
    attributes = {item.name: onnx.helper.get_attribute_value(item) for item in node.attribute}
    attributes["operator"] = node.op_type
    results = OPERATORS[node.op_type](attributes, *map(values.get, node.input))
    outputs = load(folder, "output")
    if len(results) < len(outputs):
        raise LeftOut("the indices of maxima")
    for got, wanted in zip(results, outputs, strict=True):
        assert got.shape == wanted.shape, f"the shape is {got.shape}, not {wanted.shape}"
        np.testing.assert_allclose(got, wanted, 1e-3, 1e-7)


def main():
    passed, methods, failed, left_out = Counter(), Counter(), 0, 0
    for model in sorted(Path(sys.argv[2]).glob("*/test_*/model.onnx")):
        graph = onnx.load(str(model)).graph
        if len(graph.node) != 1 or graph.node[0].op_type not in OPERATORS:
            continue
        try:
            run(model.parent, graph)
            passed[graph.node[0].op_type] += 1
            methods[gpunn.c.gpunn_context_last_method(gpunn.context).decode()] += 1
        except LeftOut as reason:
            left_out += 1
            print(f"left out: {model.parent.name}: {reason}")
        except AssertionError as error:
            failed += 1
            print(f"FAIL: {model.parent.name}: {error}")
    print(f"operators: {dict(passed)}\nmethods: {dict(methods)}")
    print(f"onnx: {passed.total()} passed, {failed} failed, {left_out} skipped")
    return failed > 0 or not passed


sys.exit(main())
