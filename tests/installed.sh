#!/bin/sh
# Uses an installed gpunn as its users do: through pkg-config, gpunn-config, CMake and Autoconf.
# `make installcheck` and the packages' tests run this. For a private prefix, set PATH,
# PKG_CONFIG_PATH, CMAKE_PREFIX_PATH and ACLOCAL_PATH.
# shellcheck disable=SC2046 # flags are meant to be split into words
. "${srcdir:-.}/tests/harness.sh"

unset LD_LIBRARY_PATH LD_RUN_PATH LIBRARY_PATH MAKEFLAGS MAKELEVEL MFLAGS
consumer=$srcdir/tests/consumer
libdir=$(pkg-config --variable=libdir gpunn) || exit 99
version=$(pkg-config --modversion gpunn)
cd "$tmp" || exit 99

# runs SOURCE FLAG...
runs() {
    compile c -o program "$@" -lm
    ./program
}

# tests/train.sh trains with it.
train_builds() {
    pkg-config --print-errors --exists zlib || exit 77
    compile c -o program "$srcdir/doc/examples/train.c" $(pkg-config --cflags --libs gpunn zlib) -lm
    ./program --help
}

flags_agree() {
    same "$(gpunn-config --cflags | xargs) $(gpunn-config --libs | xargs)" \
        "$(pkg-config --cflags gpunn | xargs) $(pkg-config --libs gpunn | xargs)"
    gpunn-config --version | grep -F "$version"
}

run_path_suits_the_prefix() {
    case $libdir in
    /usr/lib | /usr/lib64 | /usr/lib/*-linux-*)
        same "$(pkg-config --cflags --libs gpunn | xargs)" -lgpunn
        wanted=
        ;;
    *) wanted=$libdir ;;
    esac
    same "$(dynamic 'RPATH|RUNPATH' "$libdir/libgpunn.so")" ''
    compile c -o program "$consumer/product.c" $(pkg-config --cflags --libs gpunn)
    for file in program "$(command -v gpunn-config)" "$(command -v gpunn-bench)"; do
        if [ -z "$wanted" ] || dynamic NEEDED "$file" | grep -q libgpunn; then
            same "$(dynamic 'RPATH|RUNPATH' "$file")" "$wanted"
        fi
    done
}

through_cmake() {
    need cmake
    printf '4.4\n%s\n' "$(cmake --version | sed -n 's/^cmake version //p')" | sort -CV || {
        echo 'CMake is older than 4.4'
        exit 77
    }
    cmake -S "$consumer" -B cmake -DWANTED="${version%.*}"
    cmake --build cmake
    cmake/product
    fails cmake -S "$consumer" -B cmake -DWANTED=999 2>refusal
    grep -F "version: $version" refusal
}

through_autoconf() {
    need autoreconf aclocal
    cp -R "$consumer" autoconf
    chmod -R u+w autoconf
    cd autoconf
    autoreconf -i
    ./configure
    make
    ./product
    fails ./configure WANTED=999
    fails ./configure --with-gpunn="$tmp" 2>refusal
    grep -F "$tmp" refusal
    PKG_CONFIG_PATH='' ./configure --with-gpunn="$(gpunn-config --prefix)"
    make clean all
    ./product
}

# old_cudnn_source LANGUAGE: builds it; the check that follows runs it.
old_cudnn_source() {
    rm -f old
    gpunn-config --cflags --libs cuda cudnn || exit 77
    eval "compile $1 -o old \"\$consumer/cudnn7.c\" $(gpunn-config --cflags --libs cudnn7)"
}

old_cudnn_program() {
    [ -x old ] || {
        echo 'it was not built'
        exit 77
    }
    ./old
}

for example in "$consumer/product.c" "$srcdir"/doc/examples/*.c; do
    [ "${example##*/}" != train.c ] || continue
    check "${example##*/} builds and runs" runs "$example" $(pkg-config --cflags --libs gpunn)
done
check 'train.c builds' train_builds
check 'gpunn-config and pkg-config agree' flags_agree
check 'there is a run path for a private prefix, and none under /usr' run_path_suits_the_prefix
check 'gpunn-config --check passes' gpunn-config --check
check 'gpunn-bench verifies a case' gpunn-bench --verify --case 'gemm m=5 n=6 k=7'
check 'CMake finds it' through_cmake
check 'Autoconf finds it' through_autoconf
for language in c c++; do
    check "cuDNN 7 source builds as $language" old_cudnn_source $language
    check "cuDNN 7 source runs as $language" old_cudnn_program
done
finish
