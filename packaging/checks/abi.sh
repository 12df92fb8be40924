#!/bin/sh
# Compares the library's ABI with the baseline. With "update", rewrites the baseline and Debian's
# symbols file instead.
. "${srcdir:-.}/tests/harness.sh"

library=$builddir/.libs/libgpunn.so
baseline=$srcdir/packaging/libgpunn.abi

describe() {
    need abidw
    readelf -S "$library" | grep -q debug_info || same 'a library built without -g' 'types to compare'
    abidw --suppressions "$srcdir/packaging/private-types.abignore" --exported-interfaces-only \
        --no-architecture --no-comp-dir-path --no-corpus-path --no-elf-needed --no-show-locs \
        --short-locs --type-id-style hash --out-file "$1" "$library"
}

is_unchanged() {
    describe "$tmp/now.abi"
    abidiff --harmless "$baseline" "$tmp/now.abi" || {
        echo 'If doc/packaging.md allows this change, record it with: make update-abi'
        exit 1
    }
}

update() {
    describe "$baseline"
    cd "$srcdir"
    dpkg-gensymbols -q -c0 -plibgpunn0 -v"${version:?}" -e"$library" -Odebian/libgpunn0.symbols
}

if [ "${1-}" = update ]; then
    check 'the baseline and the symbols file are rewritten' update
else
    check 'the ABI is that of the baseline' is_unchanged
fi
finish
