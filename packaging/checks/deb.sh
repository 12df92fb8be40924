#!/bin/sh
# Builds the Debian packages from the release tarball on this machine, and runs lintian on them.
. "${srcdir:-.}/packaging/checks/common.sh"

builds() {
    need dpkg-buildpackage dh
    unpack_debian "$tmp/deb"
    cd "$tmp/deb/gpunn-$version"
    PATH=/usr/sbin:/usr/bin:/sbin:/bin dpkg-buildpackage --no-sign -J"$jobs"
    mkdir -p "$packages"
    cp ../*.deb "$packages"
}

passes_lintian() {
    lint_deb "$tmp"/deb/*.changes
}

check 'the Debian packages build' builds
check 'lintian has no error or warning' passes_lintian
finish
