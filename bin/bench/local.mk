bin_PROGRAMS += gpunn-bench
gpunn_bench_SOURCES = bin/bench/case.c bin/bench/case.h bin/bench/main.c bin/bench/operations.c \
	bin/bench/report.c bin/bench/report.h bin/bench/run.c bin/bench/run.h bin/bench/suite.c \
	bin/bench/suite.h bin/bench/timing.c bin/bench/timing.h bin/bench/build.h bin/bench/warm.c \
	bin/bench/warm.h $(bench_sources)
gpunn_bench_LDADD = libverify.la libgpunn.la

test_scripts += tests/bench.sh
