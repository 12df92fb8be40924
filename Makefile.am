# Each folder's local.mk adds its files to the lists that are started here.
ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -include config.h -I$(srcdir)/include -I$(srcdir)/lib -I$(srcdir) --embed-dir=$(srcdir) \
	$(DEPS_CFLAGS)
AM_CFLAGS = -std=c23 -Wall -Wextra -Wshadow -Wmissing-prototypes $(WERROR) -fvisibility=hidden \
	$(float_flags) $(CHECK_CFLAGS)
# Loops with comparisons and roots can then be vectorised. None of these changes a result.
float_flags = -ffp-contract=off -fno-math-errno -fno-trapping-math

library_sources =
kernel_files =
verify_sources =
test_programs =
test_scripts =
bin_PROGRAMS =
pkglibexec_PROGRAMS =
noinst_PROGRAMS =
noinst_LTLIBRARIES =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = quickstart .clang-format .clang-tidy build-aux/lint build-aux/nvrtc-builtins.cuh
lint_flags =
install_steps =
families = check
examples =
dist_doc_DATA =
bench_sources =

pkginclude_HEADERS = include/gpunn/check.h include/gpunn/context.h include/gpunn/memory.h \
	include/gpunn/status.h include/gpunn/stream.h include/gpunn/tensor.h
include_HEADERS = include/gpunn.h
pkgconfig_DATA = gpunn.pc
cudnn7dir = $(pkgincludedir)/cudnn7
cudnn7_HEADERS = include/cudnn7/gpunn_cudnn7.h

include lib/local.mk
include lib/core/local.mk
include lib/device/local.mk
include lib/discover/local.mk
include lib/check/local.mk
include lib/gemm/local.mk
include lib/conv/local.mk
include lib/conv/dense/local.mk
include lib/conv/depthwise/local.mk
include lib/conv/thin/local.mk
include lib/fft/local.mk
include lib/solve/local.mk
include lib/layers/local.mk
include bin/config/local.mk
include bin/bench/local.mk
include bench/local.mk
include verify/local.mk
include tests/discover/local.mk
include tests/stress/local.mk
include tests/local.mk
include bindings/local.mk
include doc/local.mk
include doc/man.mk
include packaging/local.mk

install-data-local: $(install_steps)
uninstall-local: $(install_steps:%=un%)
install-data-hook:
	@echo; echo 'gpunn is installed. To check this machine, run: $(bindir)/gpunn-config --check'

# For scripts: `make -s print-NAME` prints a variable.
print-%:
	@: $(info $($*))

# build-aux/lint runs in the source folder. A local.mk adds to lint_flags what its files need.
all_lint_flags = $(DEFS) -I$(abs_builddir) $(subst -I$(srcdir),-I.,$(AM_CPPFLAGS)) $(AM_CFLAGS) \
	$(lint_flags) -isystem $(or $(CUDA_HOME),/usr/local/cuda)/include
lint:
	BUILD=$(abs_builddir) $(srcdir)/build-aux/lint
.PHONY: lint $(install_steps) $(install_steps:%=un%)
