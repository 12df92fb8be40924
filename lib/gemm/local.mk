library_sources += lib/gemm/blas.c lib/gemm/cublaslt.c lib/gemm/gemm.c lib/gemm/gemm.h \
	lib/gemm/portable.c lib/gemm/product.c \
	lib/vendor/blas.c lib/vendor/blas.h lib/vendor/cublas.c lib/vendor/cublas.h
kernel_files += lib/gemm/portable.cu lib/gemm/portable.h lib/gemm/product.cuh lib/gemm/product.h
verify_sources += verify/gemm.c verify/gemm.h

test_programs += tests/gemm
tests_gemm_SOURCES = tests/gemm.c
tests_gemm_LDADD = $(test_libs)
