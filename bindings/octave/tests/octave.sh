#!/bin/sh
# Builds the gateway without a C++ compiler, and tests it in Octave.
. "${srcdir:-.}/bindings/common.sh"

binding="$tmp/a user's folder"
mv copy/bindings/octave "$binding"
rm -f "$binding"/private/*.mex

octave() {
    need octave-cli mkoctfile
    octave-cli --quiet --norc --no-history --path "$binding" "$@"
}

builds() {
    need octave-cli mkoctfile
    says 'Run gpunn_build' octave --eval 'gpunn_gemm(1, 1)'
    PKG_CONFIG_PATH='' PKG_CONFIG_LIBDIR=$tmp says 'install libgpunn-dev' octave --eval gpunn_build
    CXX=false octave --eval 'gpunn_build; assert(gpunn_gemm(2, 3), 6)'
}

is_missing() {
    need octave-cli mkoctfile
    LC_ALL=C sed -i 's/libgpunn\.so\.0/libgpunn.so.X/' "$binding/private/gpunn_mex.mex"
    says 'Install or upgrade libgpunn0' octave --eval 'gpunn_gemm(1, 1)'
}

check 'it builds with only a C compiler' builds
check "the guide's example runs" octave --eval "$(example matlab octave.md)"
suite 'the tests pass' octave "$binding/tests/run_tests.m"
check 'a missing library says what to install' is_missing
finish
