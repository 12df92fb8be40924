"""What differs between array libraries: exporting an array, making one, and the current stream.

None of them is imported here. A kind is made when its first array comes.
"""

import sys
from typing import Any

from ._context import HOST, Place, enter

# In the order of gpunn_type, which starts at 1.
TYPES = {
    "float16": "f16",
    "bfloat16": "bf16",
    "float32": "f32",
    "float64": "f64",
    "complex64": "complex-f32",
    "complex128": "complex-f64",
    "int8": "i8",
    "uint8": "u8",
    "int16": "i16",
    "uint16": "u16",
    "int32": "i32",
}
_DTYPES = ["", *TYPES]


class Kind:
    """Arrays of the array API standard, such as JAX's.

    They may be immutable, and their stream is private, so a call waits for its result.
    """

    def __init__(self, module: Any, array_class: Any) -> None:
        self.module = module
        self.array_class = array_class

    def refuse(self, array: object) -> TypeError:
        return TypeError(
            f"the arrays of a call must be of one kind, but a {self.module.__name__} array "
            f"comes with a {type(array).__module__}.{type(array).__qualname__}"
        )

    def fresh(self, array: Any) -> object:
        """A DLPack capsule of an array that `empty` made."""
        return array.__dlpack__()

    def read(self, array: Any) -> object:
        """A DLPack capsule of the caller's input."""
        if not isinstance(array, self.array_class):
            raise self.refuse(array)
        return self.fresh(array)

    def write(self, array: Any) -> object:
        """A DLPack capsule of the caller's output."""
        raise TypeError(f"gpunn does not write into {self.module.__name__} arrays")

    def empty(self, like: Any, shape: tuple[int, ...], strides: tuple[int, ...], code: int) -> Any:
        """A new array on the device of `like`. The strides are a wish; `code` is a gpunn_type."""
        dtype = getattr(self.module, _DTYPES[code])
        return self.module.empty(shape, dtype=dtype, device=like.device)

    def enter(self, device: int) -> Place:
        return enter(device, waits=True)

    def dtype_name(self, dtype: Any) -> str:
        return str(sys.modules["numpy"].dtype(dtype).name)

    def is_complex(self, array: Any) -> bool:
        return bool(array.dtype.kind == "c")

    def to_int32(self, array: Any) -> Any:
        return array if array.dtype == self.module.int32 else array.astype(self.module.int32)


class NumPy(Kind):
    def __init__(self, module: Any, array_class: Any) -> None:
        super().__init__(module, array_class)
        self.is_versioned = tuple(map(int, module.__version__.split(".")[:2])) >= (2, 1)

    def read(self, array: Any) -> object:
        if not isinstance(array, self.array_class):
            raise self.refuse(array)
        if self.is_versioned:
            return array.__dlpack__(max_version=(1, 0))
        # Before version 1, DLPack could not say that an array is read-only.
        return self.fresh(array if array.flags.writeable else array.copy())

    def write(self, array: Any) -> object:
        if isinstance(array, self.array_class) and not array.flags.writeable:
            raise ValueError("an output is read-only")
        return self.read(array)

    def empty(self, like: Any, shape: tuple[int, ...], strides: tuple[int, ...], code: int) -> Any:
        if len(shape) < 3 or strides[1] >= strides[-1]:
            return self.module.empty(shape, _DTYPES[code])
        channels_last = self.module.empty((shape[0], *shape[2:], shape[1]), _DTYPES[code])
        return self.module.moveaxis(channels_last, -1, 1)

    def enter(self, device: int) -> Place:
        return enter(device)


class CuPy(NumPy):
    def fresh(self, array: Any) -> object:
        return array.__dlpack__(stream=-1)  # the call is on the array's stream: nothing to order

    def read(self, array: Any) -> object:
        return Kind.read(self, array)

    def write(self, array: Any) -> object:
        return Kind.read(self, array)

    def empty(self, like: Any, shape: tuple[int, ...], strides: tuple[int, ...], code: int) -> Any:
        with like.device:
            return super().empty(like, shape, strides, code)

    def enter(self, device: int) -> Place:
        stream = self.module.cuda.get_current_stream(device)
        return enter(device, stream.ptr, stream)


class Torch(Kind):
    """Tensor.__dlpack__ and torch.cuda.current_stream would each cost as much as a launch."""

    def __init__(self, module: Any, array_class: Any) -> None:
        super().__init__(module, array_class)
        self.dtypes = [getattr(module, name, None) for name in _DTYPES]
        self.export = module.utils.dlpack.to_dlpack

    def fresh(self, array: Any) -> object:
        return self.export(array)

    def read(self, array: Any) -> object:
        if not isinstance(array, self.array_class):
            raise self.refuse(array)
        if array.requires_grad and self.module.is_grad_enabled():
            raise RuntimeError(
                "a tensor requires grad, but this function records none: "
                "use gpunn.torch, torch.no_grad() or detach()"
            )
        if array.is_conj() or array.is_neg():  # flags that DLPack cannot carry
            array = array.resolve_conj().resolve_neg()
        return self.export(array)

    def write(self, array: Any) -> object:
        capsule = self.read(array)
        if array.is_conj() or array.is_neg():
            raise ValueError("an output is a conjugated or negated view")
        if not array.is_inference():
            self.module.autograd.graph.increment_version(array)
        return capsule

    def empty(self, like: Any, shape: tuple[int, ...], strides: tuple[int, ...], code: int) -> Any:
        return like.new_empty_strided(shape, strides, dtype=self.dtypes[code])

    def enter(self, device: int) -> Place:
        if device == HOST:
            return enter(HOST)
        return enter(device, self.module._C._cuda_getCurrentRawStream(device))

    def dtype_name(self, dtype: Any) -> str:
        return str(dtype).removeprefix("torch.")

    def is_complex(self, array: Any) -> bool:
        return bool(array.is_complex())

    def to_int32(self, array: Any) -> Any:
        return array.int()


_KNOWN = (("torch", "Tensor", Torch), ("numpy", "ndarray", NumPy), ("cupy", "ndarray", CuPy))
_by_class: dict[type, Kind] = {}


def _new_kind(array: Any) -> Kind:
    for module_name, class_name, kind in _KNOWN:
        array_class = getattr(sys.modules.get(module_name), class_name, None)
        if array_class and isinstance(array, array_class):
            return kind(sys.modules[module_name], array_class)
    if hasattr(array, "__dlpack__") and hasattr(array, "__array_namespace__"):
        return Kind(array.__array_namespace__(), type(array))
    raise TypeError(
        f"gpunn takes NumPy, PyTorch, CuPy and JAX arrays, not a {type(array).__qualname__}"
    )


def kind_of(array: object) -> Kind:
    kind = _by_class.get(type(array))
    if kind is None:
        kind = _by_class[type(array)] = _new_kind(array)
    return kind
