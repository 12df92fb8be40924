#!/bin/sh
# Compares the lists in lib/vendor with the real headers and libraries, where those are installed:
# each type's size and kind, each constant, each prototype and each exported name.
# shellcheck source=tests/harness.sh
. "${srcdir:-.}/tests/harness.sh"
config=$builddir/gpunn-config
since_cudnn_9=CUDNN_NUMERICAL_NOTE_STRICT_NAN_PROP

# items HEADER PREFIX: the header's lists, one item to a line, with | between its fields.
items() {
    cat <<END >"$tmp/items.c"
#define GN_REAL_HEADERS
#include "vendor/$1"
#define T(name, type) @type|name|type
#define S(name, type) @struct|name|type
#define C(name, value) @constant|name|value
#define F(need, result, name, parameters) @need|name|result parameters
END
    for list in TYPES:T STRUCTS:S CONSTANTS:C FUNCTIONS:F; do
        printf '#ifdef %s\n%s(%s)\n#endif\n' "$2_${list%:*}" "$2_${list%:*}" "${list#*:}"
    done >>"$tmp/items.c"
    compile c -std=c23 -E -P -I"$srcdir/include" -I"$srcdir/lib" "$tmp/items.c" >"$tmp/items.i"
    tr '@' '\n' <"$tmp/items.i" | grep -E '^(type|struct|constant|REQUIRED|OPTIONAL)\|'
}

# assertions: C for each item. An optional function may be absent from an older release.
assertions() {
    while IFS='|' read -r kind name ours; do
        case $kind in
        type | struct)
            echo "_Static_assert(sizeof($name) == sizeof($ours), \"the size of $name\");"
            [ "$kind" = struct ] ||
                echo "_Static_assert(KIND($name) == KIND($ours), \"the kind of $name\");"
            ;;
        constant)
            if [ "$name" != "$since_cudnn_9" ] || grep -qw cudnnGraphVersionCheck "$tmp/real.i"; then
                echo "_Static_assert($name == ($ours), \"the value of $name\");"
            fi
            ;;
        *)
            if [ "$kind" = REQUIRED ] || grep -qw "$name" "$tmp/real.i"; then
                echo "_Static_assert(__builtin_types_compatible_p(__typeof__($name), $ours), \"$name\");"
            fi
            ;;
        esac
    done
}

# compares HEADER PREFIX LIBRARY-FILE FLAGS REAL-HEADER...
compares() {
    header=$1 prefix=$2 library=$3 flags=$4
    shift 4
    items "$header" "$prefix" >"$tmp/items"
    { echo '#include <complex.h>' && printf '#include <%s>\n' "$@"; } >"$tmp/real.c"
    eval "compile c -std=c23 -E $flags \"\$tmp/real.c\"" >"$tmp/real.i" || {
        echo "$1 is not installed, or needs a header that is not"
        exit 77
    }
    {
        cat "$tmp/real.c"
        echo '#define GN_REAL_HEADERS'
        echo "#include \"vendor/$header\""
        echo '#define KIND(type) __builtin_classify_type(*(type *)0)'
        assertions <"$tmp/items"
    } >"$tmp/compare.c"
    eval "compile c -std=c23 -fsyntax-only -w $flags -I\"\$srcdir/include\" -I\"\$srcdir/lib\" \"\$tmp/compare.c\""

    [ -n "$library" ] || return 0
    ${NM:-nm} -D --defined-only "$library" | sed 's/.* //; s/@.*//' >"$tmp/exported"
    sed -n 's/^REQUIRED|\([^|]*\)|.*/\1/p' "$tmp/items" >"$tmp/required"
    test -s "$tmp/required"
    same "$(grep -Fvxf "$tmp/exported" "$tmp/required")" ''
}

# path_of NAME: the file of a component of the report.
path_of() {
    "$config" --check --files-only | sed -n "s|^  $1 [^/]*\(/.*\) (through .*|\1|p"
}

# nvidia NAME HEADER PREFIX REAL-HEADER...
nvidia() {
    name=$1 header=$2 prefix=$3
    shift 3
    "$config" --cflags "$name" >"$tmp/flags" || exit 77
    library=$(path_of "$name")
    case $name:$prefix in
    cublas:GN_CUBLAS) library=${library%/*}/libcublasLt${library##*/libcublas} ;;
    cuda:*)
        library=$(path_of driver)
        runtime=$(path_of cudart)
        [ -n "$library" ] || [ ! -f "${runtime%/*}/stubs/libcuda.so" ] || library=${runtime%/*}/stubs/libcuda.so
        ;;
    esac
    compares "$header" "$prefix" "$library" "$(cat "$tmp/flags")" "$@"
}

# A comparison that could not fail would prove nothing.
notices_a_wrong_list() {
    mkdir -p "$tmp/include/vendor"
    printf 'typedef long real_t;\nenum { REAL = 1 };\nint real(long);\n' >"$tmp/include/real.h"
    set +e
    outcome=
    for list in 'TYPES(T) T(real_t, double)' 'CONSTANTS(C) C(REAL, 2)' \
        'FUNCTIONS(F) F(REQUIRED, int, real, (int))' 'FUNCTIONS(F) F(REQUIRED, int, real, (long))'; do
        echo "#define GN_X_$list" >"$tmp/include/vendor/x.h"
        # shellcheck disable=SC2016
        (set -e; srcdir=$tmp; compares x.h GN_X '' '-I"$tmp/include"' real.h)
        outcome=$outcome$?
    done
    same "$outcome" 1110
}

check 'a wrong list is noticed' notices_a_wrong_list
check driver nvidia cuda driver.h GN_DRIVER cuda.h
check NVRTC nvidia nvrtc nvrtc.h GN_NVRTC nvrtc.h
check cuBLASLt nvidia cublas cublas.h GN_CUBLAS cublasLt.h
check cuBLAS nvidia cublas cusolver.h GN_BATCHED cublas_v2.h
check cuFFT nvidia cufft cufft.h GN_CUFFT cufft.h cufftXt.h
check cuSOLVER nvidia cusolver cusolver.h GN_CUSOLVER cusolverDn.h
check cuDNN nvidia cudnn cudnn.h GN_CUDNN cudnn.h cuda.h
check FFTW compares fftw.h GN_FFTW '' '' fftw3.h
check 'FFTW for f32' compares fftw.h GN_FFTWF '' '' fftw3.h
finish
