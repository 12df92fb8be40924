"""The one path from a Python function to the library."""

from collections.abc import Sequence
from typing import Any, Literal, TypeVar

from . import _core
from ._kinds import TYPES, kind_of

Array = TypeVar("Array")
Ints = int | Sequence[int]
Activation = Literal["identity", "relu", "gelu", "silu", "leaky_relu", "sigmoid", "tanh", "mish"]


def call(
    name: str,
    inputs: dict[str, Any],
    outputs: dict[str, Any],
    updated: dict[str, Any] | None = None,
    /,
    **options: Any,
) -> list[Any]:
    """Makes any call of the library, with its tensors and fields under their names in C.

    An output that is None is allocated, as an array of the first input's kind. Whatever else is
    None is left out. `updated` has the arrays that are both read and written. Returns the outputs.
    """
    like = next(iter(inputs.values()))
    return _core.call(name, kind_of(like), like, inputs, outputs, updated or {}, options)


def one(
    name: str, inputs: dict[str, Array | None], output: str, out: Any, /, **options: Any
) -> Array:
    """A call with one output."""
    like = next(iter(inputs.values()))
    result: Array = _core.call(name, kind_of(like), like, inputs, {output: out}, {}, options)[0]
    return result


def type_word(like: object, dtype: object) -> str | None:
    """The library's word for a dtype of the array's kind."""
    if dtype is None:
        return None
    name = kind_of(like).dtype_name(dtype)
    if name not in TYPES:
        raise TypeError(f"gpunn lacks the type {name}; it has {', '.join(TYPES)}")
    return TYPES[name]
