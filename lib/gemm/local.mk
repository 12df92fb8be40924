library_sources += lib/vendor/blas.c lib/vendor/blas.h lib/vendor/cublas.c lib/vendor/cublas.h
verify_sources += verify/gemm.c verify/gemm.h
