#!/bin/sh
# Follows the README in fresh roots: from the release tarball as root, and from a clone of the
# latest commit as a user with sudo.
. "${srcdir:-.}/packaging/checks/common.sh"

from_tarball() {
    new_root "$tmp/release"
    unpack "$tmp/release/srv"
    inside "$tmp/release" "cd /srv/gpunn-$version
        ./quickstart
        test -f build/prefix/share/man/man7/gpunn.7
        ! command -v autoconf automake libtoolize lowdown"
}

as_user() {
    inside "$tmp/clone" "su --whitelist-environment=\$(env | cut -d= -f1 | paste -sd,) --login user -c '$1'"
}

from_clone() {
    need git
    git -C "$srcdir" bundle create "$tmp/gpunn.bundle" HEAD
    new_root "$tmp/clone" --include=git,passwd,sudo
    install -m 644 "$tmp/gpunn.bundle" "$tmp/clone/srv"
    inside "$tmp/clone" "useradd -m user; echo 'user ALL=NOPASSWD: ALL' >/etc/sudoers.d/user"
    as_user 'git clone -q /srv/gpunn.bundle gpunn && cd gpunn && ./quickstart'
}

check 'the tarball builds without Autotools' from_tarball
check './quickstart works in a clone, with only git installed' from_clone
check './quickstart test passes there, and leaves the clone clean' \
    as_user 'cd gpunn && ./quickstart test && ! git status --short | grep .'
finish
