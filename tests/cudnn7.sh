#!/bin/sh
# The cudnn7 header against a stand-in for cuDNN. installed.sh tries it on the real one.
. "${srcdir:-.}/tests/harness.sh"

# chooses LANGUAGE STANDARD MAJOR
chooses() {
    compile "$1" -std="$2" -pedantic -DSTAND_IN_MAJOR="$3" -I"$srcdir/include" \
        -I"$srcdir/tests/cudnn7" -o "$tmp/choice" "$srcdir/tests/cudnn7/choice.c"
    "$tmp/choice"
}

adds_nothing_to_7() {
    set -- c -E -P -DSTAND_IN_MAJOR=7 -I"$srcdir/tests/cudnn7"
    compile "$@" -o "$tmp/with" "$srcdir/include/cudnn7/gpunn_cudnn7.h"
    compile "$@" -o "$tmp/without" "$srcdir/tests/cudnn7/cudnn.h"
    diff -B "$tmp/with" "$tmp/without"
}

for major in 8 9; do
    check "C gets cuDNN 7's choices from cuDNN $major" chooses c c99 $major
    check "C++ gets cuDNN 7's choices from cuDNN $major" chooses c++ c++11 $major
done
check 'it compiles as C89' compile c -std=c89 -pedantic -fsyntax-only -I"$srcdir/tests/cudnn7" \
    -include "$srcdir/include/cudnn7/gpunn_cudnn7.h" /dev/null
check 'it adds nothing to cuDNN 7' adds_nothing_to_7
finish
