#!/bin/sh
# What the shared library needs and exports, and that each public header compiles alone.
. "${srcdir:-.}/tests/harness.sh"

library=$builddir/.libs/libgpunn.so

links_only_its_helpers() {
    dynamic NEEDED "$library" >"$tmp/needed"
    grep '^libc\.' "$tmp/needed"
    fails grep -vE '^(ld[-6].*|lib(c|m|mvec|dl|pthread|rt|gcc_s|atomic|[a-z]*san|elf|jansson|xxhash))\.so' \
        "$tmp/needed"
}

exports_what_the_headers_declare() {
    awk -v names=1 -f "$srcdir/build-aux/prototypes.awk" "$srcdir"/include/gpunn/*.h |
        sed 's/$/@@GPUNN_0/' | sort >"$tmp/declared"
    grep -q '^gpunn_version@' "$tmp/declared"
    fails grep -v '^gpunn_' "$tmp/declared"
    ${NM:-nm} -D --defined-only "$library" | awk '$3 != "GPUNN_0" { print $3 }' | sort >"$tmp/exported"
    diff "$tmp/declared" "$tmp/exported"
}

notes_what_it_loads() {
    readelf -W -p .note.dlopen "$library" >"$tmp/note"
    for name in cuda nvrtc cublasLt cufft cusolver cudnn blas lapack fftw3 fftw3f; do
        grep -q "\"lib$name\.so\.[0-9]" "$tmp/note" || same "no lib$name" "lib$name"
    done
}

# header_compiles LANGUAGE STANDARD HEADER. The initialisers are macros, so they have to be used.
header_compiles() {
    {
        echo "#include <$3>"
        echo "#include <$3>"
        sed -En 's/^#define (GPUNN_[A-Z_]+_INIT)\b.*/\1/p' "$srcdir/include/$3" | while read -r macro; do
            type=$(grep -A 1 "^#define $macro" "$srcdir/include/$3" | grep -oE 'sizeof\([a-z_]+' | head -n 1)
            echo "${type#sizeof(} value_of_$macro = $macro;"
        done
    } >"$tmp/header"
    compile "$1" -std="$2" -pedantic -Wundef -fsyntax-only -I"$srcdir/include" "$tmp/header"
}

check 'DT_NEEDED names no NVIDIA library, BLAS or FFTW' links_only_its_helpers
check 'the exports are the gpunn_ functions of the headers' exports_what_the_headers_declare
check '.note.dlopen lists each library that is loaded at run time' notes_what_it_loads
for header in "$srcdir"/include/gpunn.h "$srcdir"/include/gpunn/*.h; do
    header=${header#"$srcdir"/include/}
    check "$header compiles alone as C99" header_compiles c c99 "$header"
    check "$header compiles alone as C++11" header_compiles c++ c++11 "$header"
done
finish
