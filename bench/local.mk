# What libgpunn adds to the outside libraries' own calls. Unlike the library, these programs need
# those libraries' development files, so they are built only when asked for:
#     make bench/overhead-gpu bench/overhead-cpu
EXTRA_PROGRAMS = bench/overhead-cpu bench/overhead-gpu
CLEANFILES += $(EXTRA_PROGRAMS)

overhead_sources = bench/copy.c bench/overhead.c bench/overhead.h bench/problems.c bench/problems.h \
	bench/require.h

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
job_sources = bench/job.h bench/require.h bin/bench/case.c bin/bench/operations.c bin/bench/suite.c \
	$(bench_sources)
bench_conv_rate_SOURCES = bench/conv_rate.c $(job_sources)
bench_conv_rate_LDADD = libverify.la libgpunn.la

# The spread of a call's time on a frozen context.
EXTRA_PROGRAMS += bench/latency
bench_latency_SOURCES = bench/latency.c $(job_sources)
bench_latency_LDADD = libverify.la libgpunn.la
EXTRA_DIST += bench/latency.cases

# From a process's start to its first result, beside the vendor's libraries.
first_vendors = bench/first-conv bench/first-fft bench/first-gemm
first_conv_flags = -DFIRST_CONV -isystem '$(cudnn_includedir)' -L$(cudnn_libdir) \
	-Wl,-rpath,$(cudnn_libdir) -lcudnn
first_fft_flags = -lcufft
first_gemm_flags = -DFIRST_GEMM -lcublas
$(first_vendors): bench/first-%: bench/first_vendor.c bench/first.h
	$(AM_V_CCLD)$(CC) -I$(srcdir) -isystem '$(cuda_includedir)' $(AM_CFLAGS) $(CFLAGS) -o $@ $< \
		$(LDFLAGS) -L$(cuda_libdir) -Wl,-rpath,$(cuda_libdir) $(first_$*_flags) -lcudart
EXTRA_PROGRAMS += bench/first
bench_first_SOURCES = bench/first.c bench/first.h bench/require.h
bench_first_LDADD = libgpunn.la
bench_first_LDFLAGS = -no-install
bench-startup: bench/first$(EXEEXT) $(first_vendors)
	@$(srcdir)/bench/startup bench
.PHONY: bench-startup
CLEANFILES += $(first_vendors)
EXTRA_DIST += bench/first_vendor.c bench/startup

# The vendor's solver routines, as a baseline for gpunn-bench.
EXTRA_PROGRAMS += bench/solvers
bench_solvers_SOURCES = bench/solvers.c
bench_solvers_LDADD = libverify.la libinternal.la
