#!/bin/sh
# Builds the release, tests included, with clang and with warnings as errors. Its warnings do
# not depend on optimisation.
. "${srcdir:-.}/packaging/checks/common.sh"

builds() {
    need clang-22 clang++-22
    unpack "$tmp"
    cd "$tmp/gpunn-$version"
    ./configure --quiet --enable-werror CC=clang-22 CXX=clang++-22 CFLAGS=-O0
    make -s -j "$jobs" check VERBOSE=1 TESTS='tests/cudnn7.sh tests/linkage.sh'
}

check 'clang builds it without a warning' builds
finish
