#!/bin/sh
# Builds the RPMs from the release tarball, and runs rpmlint on them.
. "${srcdir:-.}/packaging/checks/common.sh"

builds() {
    need rpmbuild
    # Where rpm does not manage the system, it knows no build dependency and strips nothing, and
    # its script that compresses manual pages is run by the wrong shell.
    strip='find %{buildroot} -type f -executable -exec strip --strip-unneeded {} +'
    rpm -q rpm >/dev/null 2>&1 || set -- --nodeps --define '_build_id_links none' \
        --define '__os_install_post bash %{_rpmconfigdir}/brp-compress; '"$strip"
    rpmbuild "$@" --define "_topdir $tmp/rpm" --define "_smp_build_ncpus $jobs" -ta "$tarball"
    mkdir -p "$packages"
    cp "$tmp"/rpm/RPMS/*/*.rpm "$tmp"/rpm/SRPMS/*.rpm "$packages"
}

uses_the_library_folder_of_rpm() {
    need rpm
    rpm -qlp "$tmp"/rpm/RPMS/*/libgpunn-[0-9]*.rpm | grep -x "$(rpm -E '%_libdir')/libgpunn.so.0"
}

suggests_nvidia_only_when_asked() {
    need rpmspec
    same "$(rpm -qp --suggests "$tmp"/rpm/RPMS/*/*.rpm)" ''
    rpmspec --parse --with nvidia "$builddir/gpunn.spec" | grep -F libcuda.so.1
}

passes_rpmlint() {
    need rpmlint
    ls "$tmp"/rpm/RPMS/*/*.rpm
    rpmlint --strict --config "$srcdir/packaging/rpmlint.toml" "$tmp"/rpm/RPMS/*/*.rpm \
        "$tmp"/rpm/SRPMS/*.rpm
}

check 'the RPMs build and pass their tests' builds
check 'the library is in %_libdir' uses_the_library_folder_of_rpm
check "NVIDIA's libraries are suggested only with --with nvidia" suggests_nvidia_only_when_asked
check 'rpmlint is clean' passes_rpmlint
finish
