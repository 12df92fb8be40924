from typing import Any

from ._kinds import Kind

library_version: str

def call(
    name: str,
    kind: Kind,
    like: object,
    inputs: dict[str, Any],
    outputs: dict[str, Any],
    updated: dict[str, Any],
    options: dict[str, Any],
    /,
) -> list[Any]:
    """Makes a call by name. Returns the outputs, with an array like `like` for each None."""

def check(require: str | None, for_file: str | None, files_only: bool, timeout: int, /) -> str:
    """The report of gpunn_check, as JSON."""

def create_context(device: str, /) -> object:
    """A capsule that owns a gpunn_context."""

def last_choice(context: object, /) -> tuple[str, str]:
    """The latest method's name, and why it was chosen."""
