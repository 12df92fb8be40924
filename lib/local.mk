# The library. Tests of its inside link libinternal.la, which hides nothing.
lib_LTLIBRARIES = libgpunn.la
libgpunn_la_SOURCES =
libgpunn_la_LIBADD = libinternal.la
libgpunn_la_LDFLAGS = -version-info 0:0:0 -no-undefined -Wl,-z,defs -Wl,-z,nodelete \
	-Wl,--version-script=$(srcdir)/lib/libgpunn.map
EXTRA_libgpunn_la_DEPENDENCIES = lib/libgpunn.map

noinst_LTLIBRARIES += libinternal.la
libinternal_la_SOURCES = lib/operations.c $(library_sources)
nodist_libinternal_la_SOURCES = lib/embedded.c
libinternal_la_LIBADD = $(DEPS_LIBS)

kernel_files += lib/kernel/async.cuh lib/kernel/base.h lib/kernel/divider.h lib/kernel/fma_tile.cuh \
	lib/kernel/guard.cuh lib/kernel/mma.cuh lib/kernel/split.cuh lib/kernel/split.h \
	lib/kernel/ring.cuh lib/kernel/split_tile.cuh lib/kernel/types.cuh

# The checksum is for compiler caches, which can miss a change behind #embed.
lib/embedded.c: build-aux/embed.awk $(kernel_files) Makefile
	$(AM_V_GEN)$(MKDIR_P) lib && \
	(cd $(srcdir) && $(AWK) -f build-aux/embed.awk $(kernel_files) && \
		echo "/* $$(cat $(kernel_files) | cksum) */") >$@.tmp && mv $@.tmp $@

CLEANFILES += lib/embedded.c
EXTRA_DIST += build-aux/embed.awk lib/libgpunn.map $(kernel_files)
