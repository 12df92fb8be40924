#!/bin/sh
# Cross-builds the release for aarch64 and 32-bit x86 in a clean x86-64 root, and runs its tests.
# $ARCHITECTURES narrows it to arm64 or i386.
. "${srcdir:-.}/packaging/checks/common.sh"

cross=$tmp/cross
architectures=${ARCHITECTURES:-arm64 i386}

prepare() {
    include=make,mount,gcc,clang-22,libc6-dev,qemu-user-static
    for architecture in $architectures; do
        include=$include,crossbuild-essential-$architecture
        for package in check pkgconf libblas-dev libelf-dev libfftw3-dev libjansson-dev \
            liblapack-dev libxxhash-dev; do
            include=$include,$package:$architecture
        done
    done
    new_root "$cross" --architectures="amd64 $architectures" --include="$include"
    unpack "$cross/srv"
}

# builds TRIPLET: while nothing can run a foreign program. Debian 12's cross GCC is too old, and
# gives only the linker and the C library.
builds() {
    inside "$cross" "mkdir /srv/$1; cd /srv/$1
        ../gpunn-$version/configure --quiet --enable-werror --build=x86_64-linux-gnu --host=$1 \
            CC='clang-22 --target=$1'
        make -s -j $jobs check TESTS="
}

# The tests start other programs, so the kernel has to hand those to qemu. From Linux 6.7 on, a user
# namespace has a table of its own for that, and the machine's stays as it is.
passes_under_qemu() {
    inside "$cross" "mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
        cat /usr/lib/binfmt.d/qemu-aarch64.conf >/proc/sys/fs/binfmt_misc/register
        CK_TIMEOUT_MULTIPLIER=30 make -s -j $jobs -C /srv/aarch64-linux-gnu check VERBOSE=1" \
        --map-root-user
}

says_why_no_cuda() {
    inside "$cross" 'make -s -C /srv/i686-linux-gnu install; /usr/local/bin/gpunn-config --check' >"$tmp/report"
    grep 32-bit "$tmp/report"
}

check 'a clean root gets the cross compilers' prepare
for architecture in $architectures; do
    if [ "$architecture" = arm64 ]; then
        check 'it builds for aarch64' builds aarch64-linux-gnu
        check 'the tests pass under qemu' passes_under_qemu
    else
        check 'it builds for 32-bit x86' builds i686-linux-gnu
        check 'the tests pass there' inside "$cross" \
            "make -s -j $jobs -C /srv/i686-linux-gnu check VERBOSE=1"
        check '--check says why CUDA cannot work there' says_why_no_cuda
    fi
done
finish
