#!/bin/sh
# ONNX's tests of single operators (Debian: libonnx-testdata and python3-onnx).
#
# It runs on the CPU unless GPUNN_DEVICE is set. GPUNN_METHOD forces a method, and the tests that it
# declines are then skipped. The log counts each operator's and each method's tests.
# shellcheck source=tests/harness.sh
. "${srcdir:-.}/tests/harness.sh"

export GPUNN_DEVICE="${GPUNN_DEVICE:-cpu}" GPUNN_CACHE_DIR="${GPUNN_CACHE_DIR:-$tmp}"
python=${ONNX_PYTHON:-/usr/bin/python3}
data=${ONNX_TESTDATA:-/usr/share/libonnx-testdata/data}
library=$builddir/.libs/libgpunn.so

if [ ! -d "$data" ] || ! "$python" -c 'import onnx' 2>/dev/null; then
    skip 'ONNX operators' 'libonnx-testdata or python3-onnx is not installed'
elif dynamic NEEDED "$library" | grep -q 'san\.so' ||
    ! "$python" -c 'import ctypes, sys; ctypes.CDLL(sys.argv[1])' "$library" 2>/dev/null; then
    skip 'ONNX operators' 'Python cannot load this build of the library'
else
    "$python" -B "$srcdir/tests/outside/onnx_operators.py" "$library" "$data"
    exit
fi
finish
