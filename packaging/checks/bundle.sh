#!/bin/sh
# Makes the bundles of doc/shipping.md, and moves them to a root that has nothing else.
. "${srcdir:-.}/packaging/checks/common.sh"

customer=$tmp/customer
PATH=$tmp/prefix/bin:$PATH

builds() {
    need patchelf jq
    unpack "$tmp"
    cd "$tmp/gpunn-$version"
    ./configure --quiet --prefix="$tmp/prefix" --disable-recorded-paths
    make -s -j "$jobs" install
    # shellcheck disable=SC2046 # flags are meant to be split into words
    compile c -o "$tmp/product" "$srcdir/tests/consumer/product.c" \
        $(PKG_CONFIG_PATH=$tmp/prefix/lib/pkgconfig pkg-config --cflags --libs gpunn)
    new_root "$customer"
}

# ships NAME [OPTION]: with a BLAS, since the CPU has to do the work where there is no GPU.
ships() {
    need gpunn-config patchelf jq
    "$srcdir/packaging/bundle" ${2:+"$2"} "$tmp/$1" "$tmp/product" "$tmp/prefix/bin/gpunn-config" \
        "$($CC -print-file-name=libblas.so.3)"
    mv "$tmp/$1" "$customer/opt/moved $1"
    inside "$customer" "'/opt/moved $1/bin/product'"
}

# uses_nvrtc_in FOLDER NAME: a full check, in which the probe loads it.
uses_nvrtc_in() {
    inside "$customer" "'/opt/moved $2/bin/gpunn-config' --check --require nvrtc --json" >"$tmp/report"
    same "$(dirname "$(jq -r .components.nvrtc.path "$tmp/report")")" "$1"
}

customer_installs_nvrtc() {
    same "$(find "$customer/opt/moved lean" -name 'libnv*')" ''
    mkdir -p "$customer/usr/local/cuda/lib64"
    cp "$customer/opt/moved whole"/lib/libnvrtc* "$customer/usr/local/cuda/lib64"
    uses_nvrtc_in /usr/local/cuda/lib64 lean
}

# Prints how often FFTW is loaded by a transform.
fftw_loads() {
    env "$@" LD_DEBUG=files gpunn-bench --device cpu --verify --case 'fft kind=c2c size=16' 2>&1 |
        grep -c 'calling init: .*libfftw3' || true
}

keeps_fftw_out() {
    same "$(find "$customer/opt" -name '*fftw*')" ''
    [ "$(fftw_loads)" -gt 0 ]
    same "$(fftw_loads GPUNN_DISABLE=fftw)" 0
}

check 'the release and a program build' builds
check 'a bundle runs after it is moved' ships whole
check 'it uses its own NVRTC' uses_nvrtc_in '/opt/moved whole/lib' whole
check "a bundle without NVIDIA's files runs" ships lean --without-nvrtc
check "it uses the customer's NVRTC" customer_installs_nvrtc
check 'no bundle holds FFTW, and GPUNN_DISABLE=fftw keeps it unloaded' keeps_fftw_out
finish
