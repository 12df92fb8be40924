# What other build systems use to find gpunn.
aclocaldir = $(datadir)/aclocal
dist_aclocal_DATA = packaging/gpunn.m4
cmakedir = $(libdir)/cmake/gpunn
cmake_DATA = packaging/gpunnConfig.cmake packaging/gpunnConfigVersion.cmake

completionsdir = $(datadir)/bash-completion/completions
install-completions:
	$(MKDIR_P) '$(DESTDIR)$(completionsdir)'
	$(INSTALL_DATA) $(srcdir)/packaging/completion.bash '$(DESTDIR)$(completionsdir)/gpunn-config'
	cd '$(DESTDIR)$(completionsdir)' && rm -f gpunn-bench && $(LN_S) gpunn-config gpunn-bench
uninstall-completions:
	rm -f '$(DESTDIR)$(completionsdir)/gpunn-config' '$(DESTDIR)$(completionsdir)/gpunn-bench'
install_steps += install-completions

# The slow checks, which doc/packaging.md describes. Packages are left in ./packages.
tarball_checks = bundle clang clean-deb cross deb quickstart rpm
run_check = $(script_environment) tarball='$(abs_builddir)/$(distdir).tar.xz' version=$(VERSION) \
	$(SHELL) $<

$(tarball_checks:%=check-%): check-%: packaging/checks/%.sh dist
	@$(run_check)
# The programs that try the library's bookkeeping more than its arithmetic.
SANITIZED = $(filter $(addprefix tests/,allocation calls conv_errors copy cpu_threads dynamic faults \
	fft_planning layers_calls layouts prepared property settings sharing solve_rules tensor),$(test_programs))
check-address: packaging/checks/sanitizers.sh dist
	@$(run_check) address,undefined $(SANITIZED)
# ThreadSanitizer cannot see how OpenBLAS orders its own threads.
check-threads: packaging/checks/sanitizers.sh dist
	@OPENBLAS_NUM_THREADS=1 $(run_check) thread $(filter tests/cpu_threads tests/sharing,$(test_programs))
check-abi: packaging/checks/abi.sh libgpunn.la
	@$(run_check)
update-abi: packaging/checks/abi.sh libgpunn.la
	@$(run_check) update
.PHONY: $(tarball_checks:%=check-%) check-abi check-address check-threads update-abi

clean-local:
	rm -rf packages

EXTRA_DIST += $(tarball_checks:%=packaging/checks/%.sh) packaging/checks/abi.sh gpunn.spec \
	packaging/checks/common.sh packaging/bundle packaging/completion.bash packaging/libgpunn.abi \
	packaging/private-types.abignore packaging/rpmlint.toml packaging/checks/sanitizers.sh
