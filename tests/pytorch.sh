#!/bin/sh
# gpunn and PyTorch in one process on a GPU, in either order.
# shellcheck source=tests/harness.sh
. "${srcdir:-.}/tests/harness.sh"

shares_a_process() {
    need python3
    python3 -c 'import sys, torch; sys.exit(not torch.cuda.is_available())' || {
        echo 'there is no PyTorch with a GPU'
        exit 77
    }
    python3 "$srcdir/tests/discover/pytorch.py" "$builddir/.libs/libgpunn.so" "$1"
    env -u CUDA_HOME -u CUDA_PATH python3 "$srcdir/tests/discover/pytorch.py" "$builddir/.libs/libgpunn.so" "$1"
}

check 'PyTorch is loaded before gpunn' shares_a_process before
check 'PyTorch is loaded after gpunn' shares_a_process after
finish
