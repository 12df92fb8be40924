# shellcheck shell=sh
# What test scripts share. A script sources this, calls check and skip, and ends with finish.
# It gives them $srcdir and $builddir as absolute paths, and an empty folder $tmp.

srcdir=$(cd "${srcdir:-.}" && pwd)
builddir=$(cd "${builddir:-.}" && pwd)
tmp=$(mktemp -d) || exit 99
trap 'rm -rf "$tmp"' EXIT
trap 'exit 99' HUP INT TERM
passed=0 failed=0 skipped=0

# check NAME COMMAND...: runs COMMAND in a subshell under `set -e`. Status 77 skips the test.
# Its output is shown only if it fails.
check() {
    check_name=$1
    shift
    (
        set -e
        "$@"
    ) >"$tmp/.output" 2>&1
    case $? in
    0)
        passed=$((passed + 1))
        echo "pass: $check_name"
        ;;
    77) skip "$check_name" "$(tail -n 1 "$tmp/.output")" ;;
    *)
        failed=$((failed + 1))
        echo "FAIL: $check_name"
        sed 's/^/    /' "$tmp/.output"
        ;;
    esac
}

# skip NAME REASON
skip() {
    skipped=$((skipped + 1))
    echo "skip: $1: $2"
}

finish() {
    echo "$(basename "$0" .sh): $passed passed, $failed failed, $skipped skipped"
    [ $failed -eq 0 ] || return 1
    [ $passed -gt 0 ] || return 77
}

# The rest is for use inside a check.

# need PROGRAM...: skips the test unless each is installed.
need() {
    for needed; do
        command -v "${needed%% *}" >/dev/null || {
            echo "${needed:-a compiler} is not installed"
            exit 77
        }
    done
}

# need_64_bits REASON: skips the test in a 32-bit build.
need_64_bits() {
    grep -q '^#define SIZEOF_VOID_P 8$' "$builddir/config.h" || {
        echo "$1"
        exit 77
    }
}

# same GOT WANTED
same() {
    [ "$1" = "$2" ] || {
        printf 'got:    %s\nwanted: %s\n' "$1" "$2"
        exit 1
    }
}

# fails COMMAND...: `! COMMAND` would not stop a test under `set -e`.
fails() {
    if "$@"; then
        echo "this should have failed: $*"
        exit 1
    fi
}

# compile c|c++ ARGUMENT...: the configured compiler, with warnings as errors.
compile() {
    if [ "$1" = c ]; then compiler=${CC-cc}; else compiler=${CXX-c++}; fi
    need "$compiler"
    $compiler -Wall -Wextra -Werror -x "$@"
}

# dynamic TAG FILE: the values of an ELF file's dynamic entries, such as NEEDED.
dynamic() {
    LC_ALL=C readelf -d "$2" >"$tmp/.dynamic"
    sed -En "s/.*\(($1)\).*\[(.*)\]/\2/p" "$tmp/.dynamic"
}
