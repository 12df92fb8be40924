"""Importing the module in a new interpreter."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import torch_on

import gpunn


def run(code, **options):
    return subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=False, **options
    )


def test_it_imports_no_array_library():
    result = run("import gpunn, sys; print({'numpy', 'torch', 'cupy', 'jax'} & set(sys.modules))")
    assert result.stdout == "set()\n", result.stderr


def test_a_missing_library_says_what_to_install(tmp_path):
    shutil.copytree(Path(gpunn.__file__).parent, tmp_path / "gpunn")
    core = tmp_path / "gpunn" / Path(gpunn._core.__file__).name
    core.write_bytes(core.read_bytes().replace(b"libgpunn.so.0", b"libgpunn.so.X"))
    message = run("import gpunn", cwd=tmp_path).stderr.splitlines()[-1]
    assert re.match("ImportError: .*cannot open shared object.*Install.*libgpunn0", message)


FIRST_USE = """
import cupy, gpunn
a = cupy.ones((2, 8, 8, 8), "f")
assert gpunn.gemm(a, a).get().max() == 8 and gpunn.conv(a, a).get().max() == 512
"""

WITH_TORCH = """
import torch, gpunn
a = torch.ones(2, 8, 8, 8, device="cuda")
assert gpunn.gemm(a, a).equal(a @ a) and gpunn.conv(a, a).equal(torch.conv2d(a, a))
print(open("/proc/self/maps").read())
"""


@pytest.mark.parametrize("first", ["", FIRST_USE], ids=["after", "before"])
def test_it_shares_the_cuda_wheels_of_torch(first):
    torch_on("cuda")
    pytest.importorskip("cupy")
    unhinted = {name: value for name, value in os.environ.items() if not name.startswith("CUDA_")}
    result = run(first + WITH_TORCH, env={**unhinted, "GPUNN_METHOD": "cublaslt,cudnn"})
    files = set(re.findall(r"/\S*/lib(?:cudnn|cublas)\S*", result.stdout))
    assert files and all("-packages/" in file for file in files), (files, result.stderr)
