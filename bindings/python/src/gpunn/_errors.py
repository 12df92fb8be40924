"""An exception for each status of the library. Each carries the library's message."""


class Error(Exception):
    """A call of libgpunn failed."""


class InvalidError(Error, ValueError):
    """An argument or a setting breaks a rule."""


class UnsupportedError(Error, NotImplementedError):
    """No allowed method accepts the problem."""


class NotInstalledError(Error, RuntimeError):
    """A library or a card is missing or unusable. `gpunn.check()` says more."""


class OutOfMemoryError(Error, MemoryError):
    """The host or the device is out of memory."""


class DeviceError(Error, RuntimeError):
    """The driver or a vendor library reported a fault."""


class LinAlgError(Error, ValueError):
    """A matrix has no such factorisation or solution."""


_BY_STATUS: dict[int, type[Error]] = {
    1: InvalidError,
    2: UnsupportedError,
    3: NotInstalledError,
    4: OutOfMemoryError,
    5: DeviceError,
    6: LinAlgError,
}


def for_status(status: int) -> type[Error]:
    return _BY_STATUS.get(status, Error)
