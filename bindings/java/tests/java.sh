#!/bin/sh
# Builds the jar and tests it, also against libraries that are missing or do not match.
. "${srcdir:-.}/bindings/common.sh"

build=$tmp/copy/bindings/java/build
libdir=$(pkg-config --variable=libdir gpunn)

builds() {
    need javac jar
    make -s -C copy/bindings/java programs install WERROR=-Werror prefix="$tmp/prefix"
    javap -v -cp "$build/gpunn.jar" gpunn.Context | grep -x '  major version: 52'
    fails sh -c "jar tf '$build/gpunn.jar' | grep -E '\.(so|dll|dylib)'"
    {
        echo 'import gpunn.*; import java.util.*; class Example { public static void main(String[] s) {'
        example java java.md
        echo '}}'
    } >Example.java
    javac -cp "$build/gpunn.jar" -d "$build/programs" Example.java
}

run() {
    need java
    java -cp "$build/gpunn.jar:$build/programs" "$@"
}

from_its_own_prefix() {
    ln -s "$libdir" prefix/lib
    java=$(command -v java) || need java
    env PATH= "$java" -cp "prefix/share/java/gpunn.jar:$build/programs" Example
}

# refuses VERSION MESSAGE: a library that has only its version.
refuses() {
    need java
    echo "const char *gpunn_version(void) { return \"$1\"; }" >"$1.c"
    compile c -shared -fPIC -o "$1.so" "$1.c"
    says "gpunn.jar [0-9.]+ does not match libgpunn $1 in .*$2" run -Dgpunn.library="$1.so" Example
}

is_missing() {
    need java
    says 'No such file.* Install libgpunn0' run -Dgpunn.library="$tmp" Example
}

check 'it builds for Java 8, without native code' builds
check "the guide's example runs, with the library of gpunn-config" run Example
check 'an installed jar finds the library of its prefix' from_its_own_prefix
check 'a missing library says what to install' is_missing
check 'an older library says so' refuses 0.0.9 'one release'
check 'a library of another major version says so' refuses 1.5.0 'one release'
check 'a library that lacks a function says so' refuses 0.99.0 'undefined symbol'
suite 'the tests pass' run Runner
finish
