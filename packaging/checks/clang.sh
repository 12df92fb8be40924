#!/bin/sh
# Builds the release, tests included, with clang and with warnings as errors.
. "${srcdir:-.}/packaging/checks/common.sh"

builds() {
    need clang clang++
    unpack "$tmp"
    cd "$tmp/gpunn-$version"
    ./configure --quiet --enable-werror CC=clang CXX=clang++
    make -s -j "$jobs" check VERBOSE=1 TESTS='tests/cudnn7.sh tests/linkage.sh'
}

check 'clang builds it without a warning' builds
finish
