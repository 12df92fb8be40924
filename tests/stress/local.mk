# Every operation under random layouts, failing allocations and sharing.
sample_sources = tests/stress/samples.c tests/stress/samples.h bin/bench/case.c \
	bin/bench/operations.c $(bench_sources)

test_programs += tests/allocation tests/property tests/sharing
tests_allocation_SOURCES = tests/stress/allocation.c $(sample_sources)
tests_allocation_LDADD = $(internal_test_libs)
tests_allocation_LDFLAGS = -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=free \
	-Wl,--wrap=aligned_alloc,--wrap=posix_memalign
tests_property_SOURCES = tests/stress/property.c tests/scramble.h $(sample_sources)
tests_property_LDADD = $(internal_test_libs)
tests_sharing_SOURCES = tests/stress/sharing.c $(sample_sources)
tests_sharing_LDADD = $(internal_test_libs)

EXTRA_PROGRAMS += tests/fuzz
tests_fuzz_SOURCES = tests/stress/fuzz.c bin/bench/case.c bin/bench/operations.c bin/bench/suite.c \
	$(bench_sources)
tests_fuzz_LDADD = libverify.la libinternal.la
tests_fuzz_LDFLAGS = -fsanitize=fuzzer
EXTRA_DIST += tests/stress/fuzz

test_programs += tests/cpu_threads
tests_cpu_threads_SOURCES = tests/stress/cpu_threads.c tests/conv_cases.h $(sample_sources)
tests_cpu_threads_LDADD = $(internal_test_libs)

test_programs += tests/large
tests_large_SOURCES = tests/stress/large.c $(sample_sources)
tests_large_LDADD = $(internal_test_libs)
