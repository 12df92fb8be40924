"""Each thread's contexts, their settings, and the diagnosis."""

import json
import os
import threading
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

from . import _core

HOST = -1

Precision = Literal["default", "accurate", "ieee", "fast"]
_PRECISIONS: tuple[Precision, ...] = ("default", "accurate", "ieee", "fast")
_precision = 0

# A context, its stream, the precision, and whether the call must wait for its result.
Place = tuple[object, int, int, bool]


class _Device:
    """A context, and what keeps its streams alive: it may leave one only while that exists."""

    def __init__(self, index: int) -> None:
        self.context = _core.create_context("cpu" if index == HOST else f"cuda:{index}")
        self.stream = 0
        self.owners: tuple[object, object] = (None, None)


class _Thread(threading.local):
    def __init__(self) -> None:
        self.devices: dict[int, _Device] = {}
        self.latest: _Device | None = None


_thread = _Thread()


def enter(index: int, stream: int = 0, owner: object = None, waits: bool = False) -> Place:
    device = _thread.devices.get(index)
    if device is None:
        device = _thread.devices[index] = _Device(index)
    if stream != device.stream:
        device.stream, device.owners = stream, (device.owners[1], owner)
    _thread.latest = device
    return device.context, stream, _precision, waits


def set_precision(precision: Precision) -> Precision:
    """Sets how float32 is multiplied, for all threads, and returns the former setting.

    "accurate" has float32's error bound, "ieee" uses plain multiply-adds only, and "fast" allows
    TF32. "default" follows GPUNN_PRECISION, and is otherwise "accurate".
    """
    global _precision
    if precision not in _PRECISIONS:
        raise ValueError(f"the precision is {precision!r}, but it must be one of {_PRECISIONS}")
    former, _precision = _PRECISIONS[_precision], _PRECISIONS.index(precision)
    return former


class Choice(NamedTuple):
    method: str
    reason: str


def last_choice() -> Choice:
    """The method that this thread's latest call used, and why."""
    device = _thread.latest
    return Choice(*_core.last_choice(device.context)) if device else Choice("", "")


def check(
    require: str | Iterable[str] | None = None,
    *,
    for_file: str | os.PathLike[str] | None = None,
    files_only: bool = False,
    timeout: int = 10,
) -> dict[str, Any]:
    """Examines the machine as this interpreter sees it, and returns `gpunn-config --check --json`.

    A broken install raises nothing: "ok" is false, and the first of "findings" has its cause and
    its fix. `require` names what must work, such as "cuda" or "cudnn".
    """
    names = require if require is None or isinstance(require, str) else ",".join(require)
    path = None if for_file is None else os.fspath(for_file)
    report: dict[str, Any] = json.loads(_core.check(names, path, files_only, timeout))
    return report
