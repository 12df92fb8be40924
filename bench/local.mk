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
