#!/bin/sh
# One build against real older stacks, which it installs from conda-forge and PyPI into $STACKS
# (8 GB): every library loads, the declarations agree, and every kernel compiles. It needs no GPU.
# shellcheck source=tests/harness.sh
. "${srcdir:-.}/tests/harness.sh"
stacks=${STACKS:-${XDG_CACHE_HOME:-$HOME/.cache}/gpunn-stacks}

install_11_8() {
    micromamba create -qy -p "$1" -c conda-forge cudatoolkit=11.8 cudnn=8.9.7.29
}

# conda-forge's CUDA 11 has no headers, and NVIDIA's wheels do.
add_headers_11_8() {
    need python3
    python3 -m pip install -q --no-deps --target "$tmp/wheels" nvidia-cuda-runtime-cu11==11.8.89 \
        nvidia-cuda-nvcc-cu11==11.8.89 nvidia-cuda-nvrtc-cu11==11.8.89 nvidia-cublas-cu11==11.11.3.6 \
        nvidia-cufft-cu11==10.9.0.58 nvidia-cusolver-cu11==11.4.1.48 nvidia-cusparse-cu11==11.7.5.86
    cp -R "$tmp"/wheels/nvidia/*/include "$1"
}

install_12_9() {
    micromamba create -qy -p "$1" -c conda-forge cuda-version=12.9 cuda-nvcc-tools cuda-nvcc-impl \
        cuda-cudart-dev cuda-driver-dev libcublas-dev libcufft-dev libcusolver-dev libcusparse-dev \
        cuda-nvrtc-dev cudnn=9.10.2.21
}

installs() {
    [ -d "$CUDA_HOME/conda-meta" ] || need micromamba
    [ -d "$CUDA_HOME/conda-meta" ] || CONDA_OVERRIDE_CUDA=$1 "install_${1%.*}_${1#*.}" "$CUDA_HOME"
    [ "$1" != 11.8 ] || [ -f "$CUDA_HOME/include/cuda.h" ] || add_headers_11_8 "$CUDA_HOME"
}

loads() {
    "$builddir/gpunn-config" --check --require nvrtc,cublas,cufft,cusolver,cudnn
    "$builddir/tests/load" nvrtc cublas cufft cusolver cudnn | tee "$tmp/loaded"
    same "$(grep -cF " $CUDA_HOME/" "$tmp/loaded")" 5
}

# What the program has loaded beats the hint, and draws the other libraries to its CUDA.
follows_the_program() {
    CUDA_HOME=$stacks/12.9 LD_LIBRARY_PATH=$stacks/11.8/lib "$builddir/tests/load" \
        +libcublasLt.so.11 cublas nvrtc cudnn | tee "$tmp/loaded"
    same "$(grep -cF " $stacks/11.8/" "$tmp/loaded")" 3
}

# passes TEST: with no failure, and nothing of NVIDIA's skipped.
passes() {
    "$@" >"$tmp/log" || { cat "$tmp/log" && false; }
    fails grep -E '^skip: (driver|NVRTC|cu|a .*cuDNN)' "$tmp/log"
}

export srcdir builddir CUDA_HOME
for release in 11.8 12.9; do
    CUDA_HOME=$stacks/$release
    check "CUDA $release installs" installs $release
    check "CUDA $release: each library loads" loads
    check "CUDA $release: the declarations agree" passes "$srcdir/tests/declarations.sh"
    check "CUDA $release: a damaged cuDNN is survived" passes "$srcdir/tests/loader.sh"
    check "CUDA $release: each kernel compiles" passes "$builddir/tests/kernels"
done
check 'a library that the program has loaded decides' follows_the_program
finish
