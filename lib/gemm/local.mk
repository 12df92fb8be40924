families += gemm
pkginclude_HEADERS += include/gpunn/gemm.h
dist_doc_DATA += doc/gemm.md doc/gemm-error.svg doc/gemm-speed.svg
examples += doc/examples/gemm.c

library_sources += lib/gemm/blas.c lib/gemm/cublaslt.c lib/gemm/epilogue.c lib/gemm/fused.c \
	lib/gemm/gemm.c lib/gemm/gemm.h lib/gemm/portable.c lib/gemm/product.c lib/gemm/repack.c \
	lib/gemm/rule.c lib/gemm/side.c lib/gemm/small.c lib/gemm/split.c \
	lib/gemm/split_schedule.c lib/gemm/split_schedule.h lib/gemm/stream.c lib/gemm/tiny.c \
	lib/vendor/blas.c lib/vendor/blas.h lib/vendor/cublas.c lib/vendor/cublas.h
kernel_files += lib/gemm/fused.cu lib/gemm/fused.h lib/gemm/fused_output.cuh \
	lib/gemm/fused_split.cuh lib/gemm/patch.cuh lib/gemm/portable.cu lib/gemm/portable.h \
	lib/gemm/product.cuh lib/gemm/product.h lib/gemm/side.cuh lib/gemm/side.h \
	lib/gemm/small.cu lib/gemm/small.h lib/gemm/split.h lib/gemm/split_multiply.cu \
	lib/gemm/split_operands.cu lib/gemm/split_output.cuh lib/gemm/split_repair.cu \
	lib/gemm/split_wide.cu lib/gemm/stream.cu lib/gemm/stream.h lib/gemm/stream_patch.cuh \
	lib/gemm/tiny.cu lib/gemm/wide.cuh
verify_sources += verify/families.c verify/families.h verify/gemm.c verify/gemm.h

test_programs += tests/gemm
tests_gemm_SOURCES = tests/gemm.c
tests_gemm_LDADD = $(test_libs)

test_programs += tests/accuracy
tests_accuracy_SOURCES = tests/accuracy.c
tests_accuracy_LDADD = $(test_libs)

test_programs += tests/gemm_planning
tests_gemm_planning_SOURCES = tests/gemm_planning.c
tests_gemm_planning_LDADD = $(test_libs)

# -rpath makes libtool build a module that is not installed.
test_scripts += tests/outside/blas.sh
noinst_LTLIBRARIES += tests/outside/blas.la
tests_outside_blas_la_SOURCES = tests/outside/blas.c
tests_outside_blas_la_LDFLAGS = -module -avoid-version -rpath $(pkglibexecdir)
tests_outside_blas_la_LIBADD = libgpunn.la
