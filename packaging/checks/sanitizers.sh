#!/bin/sh
# Usage: sanitizers.sh SANITIZERS TEST...
# Builds the release with those sanitizers, and runs those test programs on the CPU.
. "${srcdir:-.}/packaging/checks/common.sh"

passes() {
    unpack "$tmp"
    cd "$tmp/gpunn-$version"
    # At -O0 the build is the shortest, and these programs do little arithmetic.
    ./configure --quiet CC="$CC" CFLAGS="-O0 -g1 -fsanitize=$1 -fno-sanitize-recover=all"
    shift
    export CK_RUN_CASE=cpu CK_TIMEOUT_MULTIPLIER=10 TSAN_OPTIONS=halt_on_error=1
    export ASAN_OPTIONS=allocator_may_return_null=1 UBSAN_OPTIONS=print_stacktrace=1
    make -s -j "$jobs" check-TESTS VERBOSE=1 check_PROGRAMS="$*" TESTS="$*"
    printf '%s.log\n' "$@" | xargs tests/count
}

check "the tests pass with -fsanitize=$1" passes "$@"
finish
