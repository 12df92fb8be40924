#!/bin/sh
# configure's search, on generated trees.
# shellcheck source=tests/harness.sh
. "${srcdir:-.}/tests/harness.sh"

# put FILE [TEXT]
put() {
    mkdir -p "$(dirname "$root$1")"
    printf '%b\n' "${2-}" >"$root$1"
}

start() {
    root=$(cd "$(mktemp -d "$tmp/a root-XXXXXX")" && pwd -P)
    processor=x86_64 target=x86_64-linux
}

runtime() {
    put "$1/libcudart.so.12"
    put "$2/cuda_runtime_api.h" '#define CUDART_VERSION 12040'
}

cudnn() {
    put "$1/libcudnn.so.9"
    put "$2/cudnn${3-}.h"
    put "$2/cudnn_version${3-}.h" '#define CUDNN_MAJOR 9\n#define CUDNN_MINOR 3\n#define CUDNN_PATCHLEVEL 0'
}

# finds WANTED KIND [HINT [VARIABLE=VALUE...]]: WANTED is "LIBDIR INCLUDEDIR VERSION".
finds() {
    wanted=$1 kind=$2 hint=${3-}
    shift $(($# < 3 ? $# : 3))
    env -i PATH="$PATH" MULTIARCH="$processor-linux-gnu" TARGETS="$target" OBJECT=/bin/sh SYSROOT="$root" "$@" \
        "$srcdir/build-aux/find-nvidia" "$srcdir/lib/discover/layouts.def" "$kind" "$hint" >"$tmp/found"
    same "$(sed -n "/^tried=/d; s|$root||; s/^[a-z]*=//p" "$tmp/found" | xargs)" "$wanted"
}

multiarch() {
    start
    cudnn /usr/lib/x86_64-linux-gnu /usr/include/x86_64-linux-gnu _v9
    for hint in '' "$root/usr" "$root/usr/include/" "\"$root/usr/lib/x86_64-linux-gnu\" " \
        "$root/usr/include/x86_64-linux-gnu/cudnn_v9.h"; do
        finds '/usr/lib/x86_64-linux-gnu /usr/include/x86_64-linux-gnu 9.3.0' cudnn "$hint"
    done
}

decoy() {
    start
    runtime /usr/lib/x86_64-linux-gnu /usr/include
    put /usr/lib/cuda/lib64/.keep
    finds '/usr/lib/x86_64-linux-gnu /usr/include 12.4' cuda "$root/usr/lib/cuda"
}

conda_and_wheels() {
    start
    runtime /env/targets/x86_64-linux/lib /env/targets/x86_64-linux/include
    finds '/env/targets/x86_64-linux/lib /env/targets/x86_64-linux/include 12.4' cuda '' CONDA_PREFIX="$root/env"
    wheels=/venv/lib/python3.12/site-packages/nvidia
    runtime $wheels/cuda_runtime/lib $wheels/cuda_runtime/include
    put $wheels/cufft/lib/libcufft.so.11
    cudnn $wheels/cudnn/lib $wheels/cudnn/include
    finds "$wheels/cuda_runtime/lib $wheels/cuda_runtime/include 12.4" cuda "$root/venv"
    finds "$wheels/cudnn/lib $wheels/cudnn/include 9.3.0" cudnn '' NVIDIA_CUDNN="$root$wheels"
}

separate_folders() {
    start
    cudnn /store/a/lib /store/b/include
    finds '/store/a/lib 9' cudnn '' CUDNN_LIBRARY="$root/store/a/lib/libcudnn.so.9"
    mkdir "$tmp/plain" && mv "$root/store" "$tmp/plain" && root=$tmp/plain
    finds '/store/a/lib /store/b/include 9.3.0' cudnn '' LDFLAGS="-L$root/store/a/lib" CPPFLAGS="-I$root/store/b/include"
}

matching_cudnn() {
    start
    cudnn /a/lib /a/include
    cudnn /usr/lib64 /usr/include
    put /a/lib/libcudnn_adv.so.9 libcublasLt.so.13
    finds '/usr/lib64 /usr/include 9.3.0' cudnn '' CUDNN_ROOT="$root/a" CUDA_MAJOR=12
}

cross_build() {
    start
    runtime /usr/local/cuda/targets/x86_64-linux/lib /usr/local/cuda/targets/x86_64-linux/include
    runtime /usr/local/cuda/targets/sbsa-linux/lib /usr/local/cuda/targets/sbsa-linux/include
    processor=aarch64 target='sbsa-linux aarch64-linux'
    finds '/usr/local/cuda/targets/sbsa-linux/lib /usr/local/cuda/targets/sbsa-linux/include 12.4' cuda
    put /other/lib/libcudnn.so.9 '\0177ELF\02\01\01\0\0\0\0\0\0\0\0\0\03\0\053\0'
    finds '' cudnn "$root/other"
    grep -Fx "tried=$root/other/lib" "$tmp/found"
}

check 'the multiarch folders, from a hint in each form' multiarch
check "Ubuntu's decoy root" decoy
check 'conda and wheels' conda_and_wheels
check 'headers apart from libraries' separate_folders
check 'a cuDNN for another CUDA is passed over' matching_cudnn
check "a cross build takes only its processor's files" cross_build
finish
