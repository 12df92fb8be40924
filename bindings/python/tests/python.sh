#!/bin/sh
# Installs the module in each way that the guide gives, and tests it outside the source folder.
# $PYTHON needs pip, pytest, NumPy and SciPy. PyTorch, CuPy and JAX each add tests.
. "${srcdir:-.}/bindings/common.sh"

python=${PYTHON:-python3}
export PIP_DISABLE_PIP_VERSION_CHECK=1 PYTHONDONTWRITEBYTECODE=1

# installs FOLDER SOURCE
installs() {
    need "$python"
    "$python" -m pip install --target "$1" "$2"
    PYTHONPATH=$1 "$python" -c 'import gpunn; print(gpunn.library_version)' >version
    same "$(cat version)" "$(pkg-config --modversion gpunn)"
}

from_wheel() {
    need "$python"
    "$python" -m pip wheel --wheel-dir wheels copy/bindings/python
    installs from-wheel wheels/gpunn-*-cp310-abi3-*.whl
    ls from-wheel/gpunn/_core.abi3.so from-wheel/gpunn/_core.pyi from-wheel/gpunn/py.typed
}

from_git() {
    need git
    git -C copy init -q
    git -C copy add .
    git -C copy -c user.name=test -c user.email=test@example.invalid commit -qm test
    installs from-git "git+file://$tmp/copy#subdirectory=bindings/python"
}

without_the_library() {
    need "$python"
    says 'install libgpunn-dev' env PKG_CONFIG_PATH= PKG_CONFIG_LIBDIR="$tmp" \
        "$python" -m pip wheel ./copy/bindings/python
}

with_module() {
    need "$python"
    PYTHONPATH=$tmp/from-wheel "$python" "$@"
}

check 'pip installs it from a git URL' from_git
check 'pip installs it from the folder' installs from-folder ./copy/bindings/python
check 'pip installs it from a wheel for the stable ABI' from_wheel
check 'a build without libgpunn says what to install' without_the_library
check "the guide's example runs" with_module -c "$(example python python.md)"
suite 'pytest passes' with_module -m pytest -q -p no:cacheprovider copy/bindings/python/tests
finish
