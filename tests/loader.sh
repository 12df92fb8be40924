#!/bin/sh
# The loader in a running program: with libraries built here, and with damaged copies of a real cuDNN.
# shellcheck source=tests/harness.sh
. "${srcdir:-.}/tests/harness.sh"
load=$builddir/tests/load

# blas FOLDER INDEX-TYPE: its version is whatever the lsame_ that it gets returns.
blas() {
    mkdir -p "$1"
    compile c -shared -fPIC -Wl,-soname,libblas.so.3 -o "$1/libblas.so.3" - <<END
void sgemm_(void) {} void dgemm_(void) {} void cgemm_(void) {} void zgemm_(void) {}
const char *lsame_(void) { return "OpenBLAS own"; }
const char *openblas_get_config(void) { return lsame_(); }
double ddot_(const $2 *n) { return *n > 0; }
END
}

isolates_the_blas() {
    blas "$tmp/narrow" int
    echo 'const char *lsame_(void) { return "OpenBLAS host"; }' | compile c -shared -fPIC -o "$tmp/host.so" -
    same "$(LD_LIBRARY_PATH=$tmp/narrow "$load" "+$tmp/host.so" blas)" "blas own $tmp/narrow/libblas.so.3"
}

declines_wide_indices() {
    blas "$tmp/wide" 'long long'
    LD_LIBRARY_PATH=$tmp/wide "$load" blas | tee "$tmp/out"
    grep -v '^blas own' "$tmp/out" | grep '^blas '
}

ignores_the_current_folder() {
    blas "$tmp/here" int
    (cd "$tmp/here" && LD_LIBRARY_PATH=.: "$load" blas) | tee "$tmp/out"
    grep -v '^blas own' "$tmp/out" | grep '^blas '
}

takes_the_folder_beside() {
    blas "$tmp/bundle" int
    blas "$tmp/other" int
    cp "$load" "$tmp/bundle"
    same "$(LD_LIBRARY_PATH=$tmp/other "$tmp/bundle/load" blas)" "blas own $tmp/bundle/libblas.so.3"
}

turns_libraries_off() {
    GPUNN_DISABLE=' FFTW, cudnn' LD_DEBUG=files "$load" fftw fftwf cudnn >"$tmp/out" 2>"$tmp/files"
    same "$(grep -c 'turned off' "$tmp/out")" 3
    fails grep -E 'libfftw|libcudnn' "$tmp/files"
    "$load" -fftw fftw | grep 'turned off'
    "$load" blas -blas | grep 'already in use'
    GPUNN_DISABLE=fftx "$load" fftw | grep "'fftx'"
}

# real_cudnn FOLDER: links to the installed cuDNN's files, under their sonames.
real_cudnn() {
    front=$("$load" cudnn | sed -n 's/^cudnn [0-9.]* //p')
    [ -n "$front" ] || {
        echo 'cuDNN is not installed'
        exit 77
    }
    mkdir "$1"
    ln -s "${front%/*}"/libcudnn_*.so.[0-9] "$1"
    rm -f "$1"/libcudnn.so.*
    cp -L "${front%/*}"/libcudnn.so.[0-9] "$1"
}

# survives COMMAND: after COMMAND has damaged $part, the sound install is loaded instead.
survives() {
    folder=$(mktemp -u "$tmp/cudnn-XXXXXX")
    real_cudnn "$folder"
    CUDNN_ROOT=$folder "$builddir/gpunn-config" --check --files-only | grep -F "$folder"
    for part in "$folder"/libcudnn_cnn*; do
        head -c 100000 "$part" >"$tmp/start"
        rm "$part"
        eval "$1"
    done
    CUDNN_ROOT=$folder "$load" cudnn | grep -Fx "$("$load" cudnn)"
}

check "a host program's symbols do not reach the BLAS" isolates_the_blas
check 'a BLAS with 64-bit indices is passed over' declines_wide_indices
check 'nothing is taken from the current folder' ignores_the_current_folder
check 'the folder beside the library comes first' takes_the_folder_beside
check 'libraries can be turned off' turns_libraries_off
check 'a cuDNN without a part does not abort' survives :
# shellcheck disable=SC2016
check 'a truncated cuDNN does not crash' survives 'cp "$tmp/start" "$part"'
finish
