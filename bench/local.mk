# What libgpunn adds to the outside libraries' own calls. Unlike the library, these programs need
# those libraries' development files, so they are built only when asked for:
#     make bench/overhead-gpu bench/overhead-cpu
EXTRA_PROGRAMS = bench/overhead-cpu bench/overhead-gpu
CLEANFILES += $(EXTRA_PROGRAMS)

overhead_sources = bench/copy.c bench/overhead.c bench/overhead.h bench/problems.c bench/problems.h

bench_overhead_cpu_SOURCES = $(overhead_sources) bench/blas.c bench/cpu.c bench/fftw.c
bench_overhead_cpu_LDADD = libverify.la libgpunn.la -lblas -lfftw3 -lfftw3f

bench_overhead_gpu_SOURCES = $(overhead_sources) bench/cublaslt.c bench/cudnn.c bench/cufft.c \
	bench/gpu.c
bench_overhead_gpu_CPPFLAGS = $(AM_CPPFLAGS) -isystem '$(cuda_includedir)' \
	-isystem '$(cudnn_includedir)'
bench_overhead_gpu_LDFLAGS = -L$(cuda_libdir) -R$(cuda_libdir) -L$(cudnn_libdir) -R$(cudnn_libdir)
bench_overhead_gpu_LDADD = libverify.la libgpunn.la -lcublasLt -lcudnn -lcufft

# How the speed of f32 GEMM depends on the data, and on the size.
EXTRA_PROGRAMS += bench/families
bench_families_SOURCES = bench/families.c bin/bench/timing.c bin/bench/timing.h
bench_families_LDADD = libverify.la libgpunn.la
EXTRA_DIST += bench/plot-gemm

# The rate of convolution on the CPU, beside the BLAS's.
EXTRA_PROGRAMS += bench/conv-rate
bench_conv_rate_SOURCES = bench/conv_rate.c bin/bench/case.c bin/bench/operations.c \
	bin/bench/suite.c $(bench_sources)
bench_conv_rate_LDADD = libverify.la libgpunn.la

# The vendor's solver routines, as a baseline for gpunn-bench.
EXTRA_PROGRAMS += bench/solvers
bench_solvers_SOURCES = bench/solvers.c
bench_solvers_LDADD = libverify.la libinternal.la
