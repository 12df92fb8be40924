"""Builds the extension against the libgpunn that pkg-config finds."""

import shlex
import subprocess

from setuptools import Extension, setup

MISSING = """\
gpunn needs libgpunn's development files, and pkg-config to find them: install libgpunn-dev
(Debian, Ubuntu) or libgpunn-devel (Fedora). For a copy under a prefix of your own, set
PKG_CONFIG_PATH=PREFIX/lib/pkgconfig."""


def pkg_config(option: str) -> list[str]:
    try:
        return shlex.split(subprocess.check_output(["pkg-config", option, "gpunn"], text=True))
    except (OSError, subprocess.CalledProcessError):
        raise SystemExit(MISSING) from None


core = Extension(
    "gpunn._core",
    ["src/core.c", "src/arguments.c"],
    depends=["src/arguments.h", "src/dlpack.h"],
    extra_compile_args=[*pkg_config("--cflags"), "-fvisibility=hidden"],
    extra_link_args=pkg_config("--libs"),
    py_limited_api=True,
)
setup(
    version=pkg_config("--modversion")[0],
    license="MIT",
    ext_modules=[core],
    options={"bdist_wheel": {"py_limited_api": "cp310"}},
)
