# What other build systems use to find gpunn.
aclocaldir = $(datadir)/aclocal
dist_aclocal_DATA = packaging/gpunn.m4
cmakedir = $(libdir)/cmake/gpunn
cmake_DATA = packaging/gpunnConfig.cmake packaging/gpunnConfigVersion.cmake

completionsdir = $(datadir)/bash-completion/completions
nodist_completions_DATA = packaging/gpunn-bench packaging/gpunn-config
$(nodist_completions_DATA): packaging/completion.bash
	$(AM_V_GEN)$(MKDIR_P) packaging && cat $< >$@
CLEANFILES += $(nodist_completions_DATA)

# The slow checks, which doc/packaging.md describes. Packages are left in ./packages.
tarball_checks = bundle clang clean-deb cross deb quickstart rpm
run_check = $(script_environment) tarball='$(abs_builddir)/$(distdir).tar.xz' version=$(VERSION) \
	$(SHELL) $<

$(tarball_checks:%=check-%): check-%: packaging/checks/%.sh dist
	@$(run_check)
check-abi: packaging/checks/abi.sh libgpunn.la
	@$(run_check)
update-abi: packaging/checks/abi.sh libgpunn.la
	@$(run_check) update
.PHONY: $(tarball_checks:%=check-%) check-abi update-abi

clean-local:
	rm -rf packages

EXTRA_DIST += $(tarball_checks:%=packaging/checks/%.sh) packaging/checks/abi.sh \
	packaging/checks/common.sh packaging/bundle packaging/completion.bash packaging/libgpunn.abi \
	packaging/rpmlint.toml debian/changelog debian/clean debian/control debian/copyright \
	debian/gpunn-tools.install debian/gpunn-tools.postinst debian/libgpunn-dev.install \
	debian/libgpunn0.install debian/libgpunn0.symbols debian/not-installed debian/rules \
	debian/source/format debian/tests/control debian/tests/gpu debian/tests/no-driver
