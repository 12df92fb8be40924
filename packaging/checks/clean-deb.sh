#!/bin/sh
# Builds the Debian packages twice in a clean root, then installs, tests and purges them in another.
. "${srcdir:-.}/packaging/checks/common.sh"

builder=$tmp/builder
user=$tmp/user
first=/build/first-builder
second=/srv/the/second-builder

prepare_builder() {
    new_root "$builder" --include=build-essential
    unpack_debian "$builder$first"
    unpack_debian "$builder$second"
    inside "$builder" "apt-get update -qq
        apt-get build-dep -qq --no-install-recommends $first/gpunn-$version"
    same "$(find "$builder/usr" "$builder/opt" -name 'libcud*' -o -name 'cudnn*' -o -name 'cuda_*' -o -name 'libnvrtc*')" ''
}

# builds FOLDER USER SET-UP: offline, and not as root.
builds() {
    inside "$builder" "chown -R $2 $1
        cd $1/gpunn-$version
        $3
        setpriv --reuid=$2 --regid=$2 --clear-groups dpkg-buildpackage --no-sign -J$jobs" --net
    mkdir -p "$packages"
    cp "$builder$1"/*.deb "$packages"
}

builds_agree() {
    for package in "$builder$first"/*.deb; do
        cmp "$package" "$builder$second/${package##*/}"
    done
}

holds_no_builder_path() {
    for package in "$builder$first"/*.deb; do
        dpkg-deb -R "$package" "$tmp/unpacked-${package##*/}"
    done
    fails grep -rl first-builder "$tmp"/unpacked-*
}

passes_lintian() {
    lint_deb "$builder$first"/*.changes
}

installs() {
    new_root "$user"
    mkdir "$user/srv/packages"
    cp "$builder$first"/*.deb "$user/srv/packages"
    rm "$user"/srv/packages/*dbgsym*
    inside "$user" 'apt-get update -qq; apt-get install -qq /srv/packages/*.deb' >"$tmp/install.log"
    verdict=$(inside "$user" 'gpunn-config --check --files-only --brief')
    grep -F "${verdict:?}" "$tmp/install.log"
}

# postinst_survives COMMAND: with that in the place of gpunn-config.
postinst_survives() {
    inside "$user" "cp /usr/bin/gpunn-config /tmp/real
        printf '#!/bin/sh\n%s\n' '$1' >/usr/bin/gpunn-config
        timeout 60 /var/lib/dpkg/info/gpunn-tools.postinst configure
        mv /tmp/real /usr/bin/gpunn-config"
}

passes_autopkgtest() {
    need autopkgtest
    unset srcdir builddir CC CXX NM
    status=0
    # shellcheck disable=SC2016 # for the inner shell
    unshare --mount sh -c 'mount -t proc proc "$1/proc" &&
        autopkgtest --no-built-binaries --output-dir="$3" "$2"/*.dsc -- chroot "$1"' \
        - "$user" "$builder$first" "$tmp/results" || status=$?
    [ $status -eq 0 ] || same $status 2 # some test was skipped
    for way in 'product.c builds and runs' 'Autoconf finds it'; do
        grep -Fx "pass: $way" "$tmp/results/installed-stdout"
    done
    grep -E '^(pass: CMake finds it|skip: CMake finds it: .*4\.4)' "$tmp/results/installed-stdout"
}

purges() {
    inside "$user" 'apt-get purge -qq "?name(gpunn)"; rm -r /srv/packages'
    same "$(find "$user" -iname '*gpunn*')" ''
}

check 'a clean root gets the build dependencies and no NVIDIA file' prepare_builder
check 'the packages build and pass their tests there' builds $first 1000 'umask 022'
if [ "$passed" -lt 2 ]; then # the rest needs those packages
    finish
    exit
fi
check 'they build in another folder, time zone and locale, for another user' builds $second 2000 \
    'umask 002; export TZ=GMT-14 LC_ALL=C.UTF-8 DEB_BUILD_OPTIONS=nocheck'
check 'the two builds are the same, bit for bit' builds_agree
check "they hold no path of the builder's" holds_no_builder_path
check 'lintian has no error or warning' passes_lintian
check 'they install in a second root, and print the verdict' installs
check 'a check that fails does not fail the installation' postinst_survives 'exit 1'
check 'a check that hangs does not hang it' postinst_survives 'trap "" TERM; sleep 600'
check 'the autopkgtests pass: pkg-config, CMake, Autoconf' passes_autopkgtest
check 'purging leaves nothing' purges
finish
