#!/bin/bash
# The manual pages are well formed and complete, and bash completes the tools' arguments.
. "${srcdir:-.}/tests/harness.sh"

# Prints the path of a page, which a release holds in the source folder.
find_page() {
    for folder in "$builddir" "$srcdir"; do
        [ ! -f "$folder/doc/man/$1" ] || { echo "$folder/doc/man/$1" && return; }
    done
    echo 'lowdown is not installed' >&2
    exit 77
}

is_well_formed() {
    need mandoc
    page=$(find_page "$1")
    mandoc -T lint -W error "$page"
    mandoc -T ascii "$page" | sed 's/.\x08//g' | grep -A 1 -x NAME | grep -E "^ +${1%.*} - ."
}

describes_each_option() {
    page=$(find_page "$1.1")
    options=$("$builddir/$1" --help | grep -oE -e '--[a-z][a-z-]*')
    for option in $options; do
        sed 's/\\-/-/g' "$page" | grep -qe "$option" || same "no $option" "$option"
    done
}

# completes WANTED TOOL WORD...
completes() {
    . "$srcdir/packaging/completion.bash"
    COMP_WORDS=("$builddir/$2" "${@:3}")
    COMP_CWORD=$(($# - 2))
    _gpunn "${COMP_WORDS[0]}" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}" || true
    same "${COMPREPLY[*]}" "$1"
}

for page in gpunn-bench.1 gpunn-config.1 gpunn_{check,conv,fft,gemm}.3 gpunn.7; do
    check "$page is well formed" is_well_formed "$page"
done
check 'gpunn-config(1) describes each option' describes_each_option gpunn-config
check 'gpunn-bench(1) describes each option' describes_each_option gpunn-bench
check 'an option completes' completes --sysroot gpunn-config --sys
check 'a library completes' completes 'cudnn cudnn7' gpunn-config --cflags cudn
check 'a list completes' completes cuda,cudnn gpunn-config --require cuda,cudn
check 'a value completes after =' completes measure gpunn-bench --plan = m
check 'a file is left to bash' completes '' gpunn-bench --verify su
finish
