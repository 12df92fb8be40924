# shellcheck shell=sh disable=SC2034 # the variables are for the scripts that source this
# What the slow checks share: the release tarball, and clean Debian roots that go when they end.
. "${srcdir:-.}/tests/harness.sh"

: "${tarball:?run this through make}" "${version:?}"
packages=$builddir/packages
jobs=${JOBS:-$(nproc)}
unset MAKEFLAGS MAKELEVEL MFLAGS
chmod 755 "$tmp"

# unpack FOLDER: the release, as FOLDER/gpunn-VERSION.
unpack() {
    mkdir -p "$1"
    tar -C "$1" -xf "$tarball"
}

# The same as a Debian source tree. As Debian asks, debian/ is in a clone but not in a release.
unpack_debian() {
    unpack "$1"
    cp "$tarball" "$1/gpunn_$version.orig.tar.xz"
    cp -R "$srcdir/debian" "$1/gpunn-$version"
}

# new_root ROOT [MMDEBSTRAP-OPTION]...: only apt and what the options add. $SUITE names the release.
new_root() {
    need mmdebstrap unshare
    [ "$(id -u)" -eq 0 ] || {
        echo 'only root can make a clean root'
        exit 77
    }
    root=$1
    shift
    mmdebstrap --quiet --variant=apt "$@" "${SUITE:-bookworm}" "$root"
}

# inside ROOT SCRIPT [UNSHARE-OPTION]...: runs a shell script there. Of the environment, only the
# proxies and OpenBLAS's settings go along: there is no HOME. Mounts and processes end with it.
inside() {
    root=$1
    script=$2
    shift 2
    [ -d "$root/proc" ] || {
        echo 'there is no clean root'
        exit 77
    }
    # shellcheck disable=SC2046 # one word for each variable
    env -i $(env | grep -E '^(https?_proxy|OPENBLAS_[A-Z0-9_]*)=') PATH=/usr/sbin:/usr/bin:/sbin:/bin \
        DEBIAN_FRONTEND=noninteractive unshare --pid --fork --kill-child --mount-proc --root="$root" \
        "$@" sh -exc "$script" </dev/null
}

# lint_deb CHANGES. The one tag that is let through asks a first upload to close a Debian bug.
lint_deb() {
    need lintian
    lintian --allow-root --pedantic --fail-on error,warning \
        --suppress-tags initial-upload-closes-no-bugs "$1"
}
