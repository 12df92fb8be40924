#!/bin/sh
# The reference BLAS's level-3 testers (Debian: libblas-test) on the four GEMMs, with their own input
# files but larger sizes. Their error exits belong to the Fortran interface, and are left out.
#
# It runs on the CPU unless GPUNN_DEVICE is set. GPUNN_METHOD forces a method for the calls that it
# takes, and the log counts each method's calls.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=tests/harness.sh
. "${srcdir:-.}/tests/harness.sh"

export GPUNN_DEVICE="${GPUNN_DEVICE:-cpu}"
sizes=${GPUNN_TEST_BLAS_SIZES:-0 1 2 3 9 33 65} # the testers take up to 9, of up to 65
adapter=$builddir/tests/outside/.libs/blas.so
cd "$tmp" || exit 99

passes() {
    for tester in /usr/lib/*/blas/xblat3"$1"; do
        need "$tester"
    done
    [ -f "$adapter" ] || {
        echo "this build has no shared libraries"
        exit 77
    }
    count=$(echo "$sizes" | wc -w)
    sed -E -e '/TEST ERROR EXITS/s/^T/F/' -e '/^.GEMM /!s/^([A-Z0-9]+ +)T PUT/\1F PUT/' \
        -e "/NUMBER OF VALUES OF N/s/^[0-9]+/$count/" -e "/[0-9] +VALUES OF N/s/.*/$sizes/" \
        "${tester%/*}/$1blat3.in" >input
    # A sanitizer's runtime must come first.
    runtime=$(dynamic NEEDED "$adapter" | sed -n '/^lib[at]san/p')
    LD_PRELOAD="$runtime $adapter" "$tester" <input >"$1.methods"
    cat "$1blat3.out"
    calls=$(sed -n 's/.*GEMM *PASSED THE COMPUTATIONAL TESTS ( *\([0-9]*\) CALLS).*/\1/p' "$1blat3.out")
    same "$calls" $((81 * count * count * count))
    same "$(grep -c '^method ' "$1.methods")" "$calls"
}

for type in s d c z; do
    check "${type}gemm" passes $type
    [ ! -f $type.methods ] || sort $type.methods | uniq -c
done
finish
