#!/bin/sh
# gpunn-config from the outside: its command line, a moved install, flags and trees of links.
# shellcheck source=tests/harness.sh
. "${srcdir:-.}/tests/harness.sh"

# The tool runs from a copy of an install, in a folder with a space in its name.
prefix="$tmp/moved here"
mkdir -p "$prefix/lib/gpunn" "$prefix/include/gpunn"
cp -L "$builddir/.libs/libgpunn.so.0" "$prefix/lib"
cp "$builddir/bin/config/probe-0" "$prefix/lib/gpunn"
cp -R "$builddir/include/suffixed" "$srcdir/include/cudnn7" "$prefix/include/gpunn"
chmod -R u+w "$prefix"
cp "$builddir/.libs/gpunn-config" "$prefix"

config() {
    LD_PRELOAD="$tmp/libgpunn.so.0" "$prefix/gpunn-config" "$@"
}
ln -s "$prefix/lib/libgpunn.so.0" "$tmp"

# status COMMAND...: its exit status.
status() {
    if "$@" >"$tmp/out" 2>"$tmp/err"; then echo 0; else echo $?; fi
}

# library PATH [FLAG...]: a shared library with that soname, from the C on standard input.
library() {
    mkdir -p "${1%/*}"
    path=$1
    shift
    compile c -shared -fPIC -Wl,-soname,"${path##*/}" -o "$path" - "$@"
}

# CUDA 10 and cuDNN 7 as wheels would hold them, with suffixed headers and a hostile name.
old="$tmp/it's \$(old)"
make_old_install() {
    [ ! -d "$old" ] || return 0
    echo 'int cudaRuntimeGetVersion(void) { return 10020; }' | library "$old/lib/libcudart.so.10.2"
    echo 'int cudnnGetVersion(void) { return 7605; }' | library "$old/lib/libcudnn.so.7"
    mkdir "$old/include"
    echo '#define CUDART_VERSION 10020' >"$old/include/cuda_runtime_api.h"
    printf '#include "cudnn_version.h"\nint cudnnGetVersion(void);\n' >"$old/include/cudnn_v7.h"
    printf '#define CUDNN_MAJOR 7\n#define CUDNN_MINOR 6\n' >"$old/include/cudnn_version_v7.h"
    printf '#include <cudnn.h>\nint main(void) { return cudnnGetVersion() != 7000 + 100 * CUDNN_MINOR + 5; }\n' >"$tmp/user.c"
}

refuses_wrong_usage() {
    for arguments in '' --nonsense '--check extra' '--check --env' '--cflags cudnnn' '--pid x' \
        '--pid 0' '--check --require cudnnn' '--sysroot /no/such/root' '--for /no/such/file' \
        '--check --timeout 99999' '--check --json --brief' '--link-root' '--link-root x cublas'; do
        # shellcheck disable=SC2086
        same "$(status config $arguments): $arguments" "2: $arguments"
        test -s "$tmp/err"
        test ! -s "$tmp/out"
    done
}

exits_by_the_verdict() {
    need_64_bits 'a 32-bit check does not look at CUDA'
    mkdir -p "$tmp/root/usr/lib64"
    same "$(status config --check --sysroot "$tmp/root")" 0
    grep 'no NVIDIA card' "$tmp/out"
    same "$(status config --check --sysroot "$tmp/root" --require cuda --require cudnn)" 1
    : >"$tmp/root/usr/lib64/libcudnn.so.9"
    same "$(status config --check --sysroot "$tmp/root" --brief)" 1
    head -n 1 "$tmp/out" | grep '^error: /usr/lib64/libcudnn.so.9 is an empty file'
    same "$(status config --check --sysroot "$tmp/root" --verbose)" 1
    grep '^cublas: /usr/lib64 .*: not there' "$tmp/out"
    fails grep "$(printf '\033')" "$tmp/out"
}

json_keeps_odd_names_as_text() {
    need jq
    odd=$(printf '/a"b\\c\377\033')
    mkdir -p "$tmp/odd$odd"
    : >"$tmp/odd$odd/libcudnn.so.9"
    CUDNN_ROOT=$odd config --check --sysroot "$tmp/odd" --json --verbose >"$tmp/json" || true
    same "$(jq -c '[keys, .ok, (.findings[0] | keys, .severity, .component)]' "$tmp/json")" \
        '[["components","findings","host","ok"],false,["code","component","fix","message","severity"],"error","cudnn"]'
    jq -r '.findings[0].message' "$tmp/json" | grep -F '/a"b\c??/libcudnn.so.9'
}

follows_a_move() {
    same "$(config --prefix)" "$prefix"
    same "$(config --cflags)" "-I'$prefix/include'"
    mkdir "$tmp/home"
    (cd "$tmp/home" && HOME=$tmp/home XDG_CACHE_HOME='' config --check --json) >"$tmp/json" || true
    fails grep probe-missing "$tmp/json"
    same "$(ls -A "$tmp/home")" ''
}

flags_work() {
    make_old_install
    flags=$(CUDA_HOME=$old CUDNN_ROOT=$old config --cflags --libs "$1")
    eval "compile c -o \"\$tmp/user\" \"\$tmp/user.c\" $flags"
    "$tmp/user"
}

exports_are_quoted() {
    make_old_install
    exports=$(CUDA_HOME=$old config --env)
    unset LD_LIBRARY_PATH
    eval "$exports"
    same "$CUDA_HOME|$CUDNN_ROOT|$LD_LIBRARY_PATH" "$old|$old|$old/lib"
}

links_work() {
    make_old_install
    export CUDA_HOME="$old"
    for kind in cudnn7 '' cudnn7; do
        config --link-root "$tmp/tree/deep" $kind
        compile c -o "$tmp/user" "$tmp/user.c" -I"$tmp/tree/deep/include" -L"$tmp/tree/deep/lib64" -lcudnn -lcudart
        LD_LIBRARY_PATH=$tmp/tree/deep/lib64 "$tmp/user"
    done
    test -d "$tmp/tree/deep/bin"
    LD_LIBRARY_PATH=$tmp/tree/deep/lib64 config --link-root "$tmp/tree/deep"
    test ! -e "$tmp/tree/deep/include/gpunn_cudnn7.h"
    same "$(readlink "$tmp/tree/deep/lib64/libcudnn.so")" "$old/lib/libcudnn.so.7"
}

links_overwrite_nothing() {
    make_old_install
    export CUDA_HOME="$old"
    config --link-root "$tmp/mine"
    rm "$tmp/mine/include/cudnn.h"
    echo precious >"$tmp/mine/include/cudnn.h"
    same "$(status config --link-root "$tmp/mine")" 1
    grep -F include/cudnn.h "$tmp/err"
    same "$(cat "$tmp/mine/include/cudnn.h")" precious
    test -L "$tmp/mine/lib64/libcudnn.so"
    mkdir "$tmp/linked" "$tmp/elsewhere"
    ln -s ../elsewhere "$tmp/linked/lib64"
    same "$(status config --link-root "$tmp/linked")" 1
    same "$(ls -A "$tmp/linked")$(ls -A "$tmp/elsewhere")" lib64
}

# A library that the linker made, with symbol versions, and whose code must not run.
diagnoses_a_file() {
    echo 'libcublas.so.9.0 { global: *; };' >"$tmp/map"
    echo 'void cublasOld(void) {} void cublasNew(void) {}' | library "$tmp/blas/libcublas.so.9.0" -Wl,--version-script="$tmp/map"
    printf '#include <stdlib.h>\nvoid cublasNew(void);\n__attribute__((constructor)) void f(void) { cublasNew(); abort(); }\n' |
        library "$tmp/plugin.so" -L"$tmp/blas" -l:libcublas.so.9.0
    same "$(status config --for "$tmp/plugin.so")" 1
    grep 'needs libcublas.so.9.0 (cuBLAS of CUDA 9)' "$tmp/out"
    export LD_LIBRARY_PATH="$tmp/blas"
    same "$(status config --for "$tmp/plugin.so")" 0
    echo 'void cublasOld(void) {}' | library "$tmp/blas/libcublas.so.9.0" -Wl,--version-script="$tmp/map"
    same "$(status config --for "$tmp/plugin.so")" 1
    grep 'the symbol cublasNew' "$tmp/out"
}

files_only_loads_nothing() {
    need_64_bits 'a 32-bit check loads no driver'
    printf '#include <stdlib.h>\n__attribute__((constructor)) void f(void) { abort(); }\n' | library "$tmp/bad/libcuda.so.1"
    export LD_LIBRARY_PATH="$tmp/bad" GPUNN_DISABLE=nvrtc,cublas,cufft,fftw
    same "$(status config --check --files-only)" 0
    same "$(status config --check)" 1
    grep 'crashes' "$tmp/out"
}

refuses_overlong_lists() {
    need_64_bits 'a 32-bit check reads no hint for CUDA'
    for variable in PATH LD_LIBRARY_PATH CUDA_HOME; do
        (
            export "$variable=$(seq -s: -f /%g 4097):$PATH"
            same "$(status config --check --files-only)" 2
            grep "$variable has over 4096 entries" "$tmp/err"
        )
    done
    mkdir -p "$tmp/long/etc"
    seq -f /%g 4097 >"$tmp/long/etc/ld.so.conf"
    same "$(status config --check --sysroot "$tmp/long")" 2
    grep 'ld.so.conf.* has over 4096 entries' "$tmp/err"
    seq -f 'V%g {};' 4097 >"$tmp/versions"
    echo 'void f(void) {}' | library "$tmp/long/libmany.so" -Wl,--version-script="$tmp/versions"
    fails config --for "$tmp/long/libmany.so" >"$tmp/out" 2>&1
    grep '4096 dependencies or symbol versions' "$tmp/out"
}

check 'wrong usage gives status 2' refuses_wrong_usage
check 'the status follows the verdict' exits_by_the_verdict
check 'JSON keeps odd names as text' json_keeps_odd_names_as_text
check 'a moved install finds its probe, and the check writes nothing' follows_a_move
check 'the flags for cudnn work' flags_work cudnn
check 'the flags for cudnn7 work' flags_work cudnn7
check 'the exports are quoted' exports_are_quoted
check 'a tree of links works, and can be made again' links_work
check 'a tree of links overwrites nothing' links_overwrite_nothing
check '--for names a missing library and a missing symbol' diagnoses_a_file
check '--files-only loads nothing' files_only_loads_nothing
check 'a list past the limit is refused' refuses_overlong_lists
finish
