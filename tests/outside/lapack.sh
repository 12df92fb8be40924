#!/bin/sh
# LAPACK's testers (Debian: liblapack-test) on our solvers, with their own input files, cut to the
# paths that we offer, one block size and larger sizes. Error exits belong to the Fortran interface,
# and triangular types past 10 to xLATRS.
#
# It runs on the CPU unless GPUNN_DEVICE is set. A forced method needs a second one for the sizes
# and types that it declines, as in GPUNN_METHOD=blocked,cusolver. The log counts each one's calls.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=tests/harness.sh
. "${srcdir:-.}/tests/harness.sh"

export GPUNN_DEVICE="${GPUNN_DEVICE:-cpu}" OPENBLAS_NUM_THREADS=1
sizes=${GPUNN_TEST_LAPACK_SIZES:-1 2 3 10 35} # the testers take up to 12, of up to 132
count=$(echo "$sizes" | wc -w)
adapter=$builddir/tests/outside/.libs/lapack.so
cd "$tmp" || exit 99

# passes LOG TESTER INPUT PATHS: each of so many paths must report that all its tests passed.
passes() {
    for tester in /usr/lib/*/lapack/"$2"; do
        need "$tester"
    done
    [ -f "$adapter" ] || {
        echo "this build has no shared libraries"
        exit 77
    }
    sed -E -e '/error exits/s/^T/F/' -e "/Number of values of [MN]\$/s/^[0-9]+/$count/" \
        -e "/Values of [MN]( \\(|\$)/s/.*/$sizes/" -e '/Number of (values of NB|parameter)/s/^[0-9]+/1/' \
        -e 's/^([SDCZ]TR) .*/\1 10\n1 2 3 4 5 6 7 8 9 10/' \
        -e '/^[SDCZ](GE|PO|TR|QR|LS|EP|VD)( |$)/b' -e '/^[SDCZ][A-Z][A-Z0-9]( |$)/d' \
        "${tester%/*}/$3" >input
    # A sanitizer's runtime must come first.
    runtime=$(dynamic NEEDED "$adapter" | sed -n '/^lib[at]san/p')
    LD_PRELOAD="$runtime $adapter" "$tester" <input >"$1" 2>"$1.calls"
    grep -v '^method ' "$1.calls" | cat "$1" - >report
    cat report
    fails grep -Ei 'fail|\*\*\*|info *=' report
    same "$(grep -c 'All tests for' report)" "$4"
    grep -q '^method ' "$1.calls"
}

for type in ${GPUNN_TEST_LAPACK_TYPES:-s d c z}; do
    check "$type: linear equations" passes "$type.1" "xlintst$type" "${type}test.in" 7
    check "$type: symmetric eigenvalues" passes "$type.2" "xeigtst$type" sep.in 2
    check "$type: singular values" passes "$type.3" "xeigtst$type" svd.in 2
    [ ! -f "$type.1" ] || cat "$type".?.calls | sort | uniq -c
done
finish
